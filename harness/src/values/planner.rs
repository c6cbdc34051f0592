//! Turns a JSON Schema into a [`Plan`].

use super::{
    Destroyer,
    ownership::Ownership,
    plan::{Choice, Plan, Property},
    roles::{Role, Roles},
    safety::{MARK, is_safe, is_safe_choice, is_safe_suggestion},
    scalars,
};
use mcproof_model::{Revision, schema::Schema, wire};
use serde_json::{Map, Value, json};

// Recursive and exploding schemas are cut off at these limits.
const MAX_DEPTH: usize = 8;
const MAX_NODES: usize = 400;
const MAX_ITEMS: usize = 20;
const MAX_CHOICES: usize = 64;
const MAX_BRANCHES: usize = 16;
/// JSON Schema has this many types, so a longer list of them repeats itself.
const MAX_TYPES: usize = 7;

/// A list with no `maxItems` gets up to this many items more than it needs.
const EXTRA_ITEMS: usize = 3;
/// A number that can be no larger than this is a setting, such as a priority, and not an id.
const LARGEST_SETTING: f64 = 10.0;

/// Plans the arguments of a tool. With a destroyer, the tool gets only ids that this run has created.
pub fn plan(schema: &Value, tool: &str, revision: Revision, destroyer: Option<&Destroyer>) -> Plan {
    let mut planner = Planner { root: schema, revision, destroyer, nodes: 0 };

    let mut root = planner.flatten(schema, 0);
    root["type"] = "object".into();
    planner.plan(&root, Place { name: tool, owner: "", depth: 0 })
}

struct Planner<'a> {
    /// The whole schema, in which `$ref`s are looked up.
    root: &'a Value,
    revision: Revision,
    destroyer: Option<&'a Destroyer>,
    /// How many subschemas have been visited.
    nodes: usize,
}

/// Where in the arguments a subschema applies.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The name of the parameter.
    name: &'a str,
    /// The name of the object that the parameter is a member of, or of the tool.
    owner: &'a str,
    depth: usize,
}

impl Place<'_> {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

impl Planner<'_> {
    fn plan(&mut self, schema: &Value, place: Place) -> Plan {
        if *schema == false {
            return Plan::one_of(Vec::new());
        }
        if place.depth > MAX_DEPTH || self.nodes > MAX_NODES {
            // A path must not fall back on its default just because the planner has given up.
            let must_be_given = Roles::of_name(place.name).is_surely_path();
            return Plan::Choice(Choice { must_be_given, ..Choice::default() });
        }

        let schema = self.flatten(schema, 0);
        let roles = Roles::of_parameter(place.name, &schema, place.owner);

        if let Some(value) = schema.get("const") {
            return self.fixed_choice(vec![value.clone()], roles, place);
        }
        if let Some(values) = schema["enum"].as_array() {
            return self.fixed_choice(values.clone(), roles, place);
        }

        let branches = self.branches(&schema, roles);
        if !branches.is_empty() {
            return self.union(branches, place);
        }

        match wire::text(&schema["type"]) {
            "object" => self.object(&schema, place),
            "array" => self.array(&schema, place),
            "string" => self.open_choice(&schema, scalars::texts(&schema, roles), roles, place),
            "number" | "integer" => self.open_choice(&schema, scalars::numbers(&schema, roles), roles, place),
            "boolean" => {
                let default = schema["default"] == true;
                Plan::one_of(vec![json!(default), json!(!default)])
            }
            _ => Plan::one_of(vec![Value::Null]),
        }
    }

    /// Folds `$ref` and `allOf` into one schema. Only references within the document are followed.
    fn flatten(&mut self, schema: &Value, depth: usize) -> Value {
        let mut flat = Value::Object(schema.as_object().cloned().unwrap_or_default());
        self.nodes += 1;

        if depth < MAX_DEPTH && self.nodes < MAX_NODES {
            let referred = schema["$ref"].as_str().and_then(|target| self.root.pointer(target.strip_prefix('#')?));
            for part in referred.into_iter().chain(wire::items(&schema["allOf"])) {
                merge(&mut flat, &self.flatten(part, depth + 1));
            }
        }
        without(flat, &["$ref", "allOf", "$defs", "definitions"])
    }

    /// The alternatives that a schema allows, each as a schema of its own. Empty if the schema has a single type.
    fn branches(&mut self, schema: &Value, roles: Roles) -> Vec<Value> {
        if let Some(keyword) = ["anyOf", "oneOf"].into_iter().find(|keyword| schema[keyword].is_array()) {
            let shared = without(schema.clone(), &[keyword]);
            let mut branches = Vec::new();
            for branch in wire::items(&schema[keyword]).iter().take(MAX_BRANCHES) {
                let mut branch = self.flatten(branch, 0);
                merge(&mut branch, &shared);
                branches.push(branch);
            }
            return branches;
        }

        match schema.get("type") {
            Some(Value::Array(types)) => {
                types.iter().take(MAX_TYPES).map(|name| with_type(schema, name.clone())).collect()
            }
            Some(_) => Vec::new(),
            None => types_to_try(schema, roles).iter().map(|name| with_type(schema, json!(name))).collect(),
        }
    }

    fn union(&mut self, mut branches: Vec<Value>, place: Place) -> Plan {
        let is_null = |branch: &Value| branch["type"] == "null";
        branches.sort_by_key(is_null);
        let mut plans: Vec<_> = branches.iter().map(|branch| self.plan(branch, place.deeper())).collect();

        // `null` stands for the default, so a parameter that must be given cannot have it.
        if plans.iter().any(Plan::must_be_given) {
            plans.truncate(branches.iter().filter(|branch| !is_null(branch)).count());
        }
        Plan::Union(plans)
    }

    /// Plans an `enum` or a `const`.
    fn fixed_choice(&self, mut values: Vec<Value>, roles: Roles, place: Place) -> Plan {
        let is_path = roles.is_surely_path() && values.iter().any(Value::is_string);
        values.retain(|value| is_safe_choice(value, roles) && !(is_path && value.is_null()));
        values.truncate(MAX_CHOICES);

        // Where the parameter names a thing, the values on offer are the user's own things.
        let ownership = self.ownership(place).filter(|ownership| ownership.names_a_thing);
        if ownership.is_some() {
            values.clear();
        }

        let must_be_given = is_path || ownership.is_some();
        Plan::Choice(Choice { values, roles, ownership, must_be_given, ..Choice::default() })
    }

    /// Plans a string or a number. What the schema suggests comes before mcproof's own values.
    fn open_choice(&self, schema: &Value, own_values: Vec<Value>, roles: Roles, place: Place) -> Plan {
        let mut candidates = scalars::suggested(schema);
        candidates.retain(|value| is_safe_suggestion(value, roles));
        candidates.extend(own_values);

        let ownership = self.ownership(place).filter(|ownership| ownership.names_a_thing || may_be_id(schema, roles));
        if let Some(ownership) = &ownership {
            candidates.extend(scalars::naming_nothing(schema));
            candidates.retain(|value| ownership.allows_made_up(value));
        }

        let is_text = schema["type"] == "string";
        let subschema = without(schema.clone(), &["$schema", "$id"]);
        let validator = Schema::new(subschema, self.revision.min(Revision::V2025_06_18));
        let is_valid = |value: &Value| validator.check(value).is_none_or(|checked| checked.is_ok());

        let mut values: Vec<Value> = Vec::new();
        for value in candidates {
            if value.is_string() == is_text && !values.contains(&value) && is_safe(&value, roles) && is_valid(&value) {
                values.push(value);
            }
        }

        let is_path = is_text && roles.is_surely_path();
        let must_be_given = is_path || ownership.as_ref().is_some_and(|ownership| ownership.names_a_thing);
        Plan::Choice(Choice { values, roles, pool_key: Some(place.name.into()), is_text, ownership, must_be_given })
    }

    fn ownership(&self, place: Place) -> Option<Ownership> {
        Some(self.destroyer?.ownership_of(place.name, place.owner))
    }

    fn object(&mut self, schema: &Value, place: Place) -> Plan {
        let required: Vec<_> = wire::items(&schema["required"]).iter().map(wire::text).collect();
        let additional = schema.get("additionalProperties").filter(|additional| additional.is_object());

        let mut members: Vec<_> =
            wire::members(&schema["properties"]).map(|(name, schema)| (name.as_str(), schema)).collect();
        for name in &required {
            if schema["properties"].get(name).is_none() {
                members.push((name, additional.unwrap_or(&Value::Null)));
            }
        }
        if let Some(additional) = additional {
            members.push((MARK, additional));
        }

        // Required members are planned first, in case the planner reaches its limits.
        members.sort_by_key(|(name, _)| !required.contains(name));

        let mut properties = Vec::new();
        for (name, schema) in members {
            let plan = self.plan(schema, Place { name, owner: place.name, depth: place.depth + 1 });
            properties.push(Property {
                name: name.into(),
                is_required: required.contains(&name),
                must_be_given: plan.must_be_given(),
                plan,
            });
        }
        Plan::Object(properties)
    }

    fn array(&mut self, schema: &Value, place: Place) -> Plan {
        let leading = wire::items(schema.get("prefixItems").unwrap_or(&schema["items"]));
        let leading: Vec<_> = leading.iter().take(MAX_ITEMS).map(|item| self.plan(item, place.deeper())).collect();

        // The description of a list also says what its items are.
        let mut item = schema["items"].clone();
        if item.is_object() && item.get("description").is_none() {
            item["description"] = wire::text(&schema["description"]).into();
        }
        let item = self.plan(&item, place.deeper());

        let may_be_empty = matches!(item, Plan::Object(_)) || !item.must_be_given();
        let lengths = lengths(schema, leading.len(), may_be_empty);
        Plan::Array { leading, item: Box::new(item), lengths }
    }
}

/// How many items to put after the leading ones: an ordinary number, the fewest, a few, and the most.
fn lengths(schema: &Value, leading: usize, may_be_empty: bool) -> Vec<usize> {
    let bound = |keyword: &str| schema[keyword].as_u64().map(|bound| bound.min(MAX_ITEMS as u64) as usize);

    let shortest_safe = if may_be_empty { 0 } else { 1 };
    let fewest = bound("minItems").unwrap_or(0).max(shortest_safe).saturating_sub(leading);
    let most = match bound("maxItems") {
        Some(most) => most.saturating_sub(leading).max(fewest),
        None if leading == 0 => fewest + EXTRA_ITEMS,
        None => fewest,
    };

    vec![1.clamp(fewest, most), fewest, 2.clamp(fewest, most), most]
}

/// The types for a schema that names none.
fn types_to_try(schema: &Value, roles: Roles) -> &'static [&'static str] {
    let has = |keyword: &str| schema.get(keyword).is_some();

    if has("properties") {
        &["object"]
    } else if has("items") {
        &["array"]
    } else if has("minimum") {
        &["number"]
    } else if roles.may_be_path() {
        // A number in place of a path can be taken for an open file descriptor.
        &["string"]
    } else if roles.has(Role::Target) {
        // `true` in place of a process id can be taken for 1.
        &["number"]
    } else {
        &["string", "number", "null", "boolean"]
    }
}

/// Whether a parameter could pick one of the user's things, although its name does not say so.
fn may_be_id(schema: &Value, roles: Roles) -> bool {
    if schema["type"] == "string" {
        let is_about_time = ["date", "date-time", "time", "duration"].contains(&wire::text(&schema["format"]));
        return !is_about_time && !roles.has(Role::Zone);
    }

    let is_setting = schema["maximum"].as_f64().is_some_and(|maximum| maximum <= LARGEST_SETTING);
    !is_setting && !roles.has(Role::Time) && !roles.has(Role::Amount)
}

fn with_type(schema: &Value, name: Value) -> Value {
    let mut schema = schema.clone();
    schema["type"] = name;
    schema
}

fn without(mut schema: Value, keywords: &[&str]) -> Value {
    if let Some(members) = schema.as_object_mut() {
        members.retain(|keyword, _| !keywords.contains(&keyword.as_str()));
    }
    schema
}

/// Adds what the other schema says and this one does not. The result is only approximate, which is enough because
/// the validator checks every value that is drawn.
fn merge(schema: &mut Value, other: &Value) {
    for (keyword, value) in wire::members(other) {
        match (keyword.as_str(), &mut schema[keyword]) {
            (_, absent @ Value::Null) => *absent = value.clone(),
            ("required", Value::Array(required)) => required.extend_from_slice(wire::items(value)),
            ("properties", Value::Object(properties)) => merge_properties(properties, value),
            _ => {}
        }
    }
}

fn merge_properties(properties: &mut Map<String, Value>, others: &Value) {
    for (name, other) in wire::members(others) {
        match properties.get_mut(name) {
            Some(property) if property.is_object() => merge(property, other),
            _ => {
                properties.insert(name.clone(), other.clone());
            }
        }
    }
}
