//! A schema, digested once into the choices that a value for it consists of.

use super::{
    Destroyer,
    ownership::Ownership,
    roles::{Role, Roles},
    safety::{is_safe, is_safe_choice, is_safe_suggestion},
    scalars,
};
use mcproof_model::{Revision, schema::Schema, wire};
use serde_json::{Map, Value, json};

/// Recursive and exploding schemas are cut off here.
const MAX_DEPTH: usize = 8;
const MAX_NODES: usize = 400;
const MAX_ITEMS: usize = 20;
const MAX_CHOICES: usize = 64;
/// A number that can be no larger than this is a setting, such as a priority, and no id.
const LARGEST_SETTING: f64 = 10.0;

#[derive(Debug)]
pub enum Plan {
    Choice(Scalar),
    Object(Vec<Property>),
    Array { leading: Vec<Plan>, item: Box<Plan>, lengths: Vec<usize> },
    Union(Vec<Plan>),
}

#[derive(Debug, Default)]
pub struct Scalar {
    /// Values that are valid and safe.
    pub values: Vec<Value>,
    pub roles: Roles,
    /// The name under which the server may have said more such values.
    pub key: Option<String>,
    /// Whether the parameter takes text. Otherwise it takes numbers, or only the values above.
    pub is_text: bool,
    /// Where the tool is kept to this run's own things.
    pub ownership: Option<Ownership>,
    pub must_be_given: bool,
}

#[derive(Debug)]
pub struct Property {
    pub name: String,
    pub plan: Plan,
    pub is_required: bool,
    /// What its plan says, whether or not the schema requires it.
    pub must_be_given: bool,
}

pub struct Planner<'a> {
    root: &'a Value,
    revision: Revision,
    destroyer: Option<&'a Destroyer>,
    nodes: usize,
}

/// Where in the arguments a schema stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    name: &'a str,
    /// The name of the object that it is a member of, or of the tool.
    owner: &'a str,
    depth: usize,
}

impl Place<'_> {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

impl Plan {
    /// Those of the strings or numbers that it is for.
    pub fn roles(&self) -> Option<Roles> {
        match self {
            Self::Choice(scalar) => Some(scalar.roles),
            Self::Array { item, .. } => item.roles(),
            Self::Union(branches) => branches.first()?.roles(),
            Self::Object(_) => None,
        }
    }
}

fn one_of(values: Vec<Value>) -> Plan {
    Plan::Choice(Scalar { values, ..Scalar::default() })
}

impl<'a> Planner<'a> {
    pub fn plan(root: &'a Value, tool: &str, revision: Revision, destroyer: Option<&'a Destroyer>) -> Plan {
        let mut planner = Self { root, revision, destroyer, nodes: 0 };
        let mut root = planner.flatten(root, 0);
        root["type"] = "object".into();
        planner.node(&root, Place { name: tool, owner: "", depth: 0 })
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

    fn node(&mut self, schema: &Value, place: Place) -> Plan {
        if place.depth > MAX_DEPTH || self.nodes > MAX_NODES || *schema == false {
            // The budget must not be what leaves a path to its default.
            let must_be_given = *schema != false && Roles::of_name(place.name).is_surely_path();
            return Plan::Choice(Scalar { must_be_given, ..Scalar::default() });
        }

        let schema = self.flatten(schema, 0);
        let roles = Roles::of_parameter(place.name, &schema, place.owner);
        if let Some(values) =
            schema.get("const").map(|value| vec![value.clone()]).or(schema["enum"].as_array().cloned())
        {
            return self.fixed_choice(values, roles, place);
        }

        let mut branches = Vec::new();
        if let Some(key) = ["anyOf", "oneOf"].into_iter().find(|key| schema[key].is_array()) {
            for branch in wire::items(&schema[key]).iter().take(16) {
                let mut merged = self.flatten(branch, 0);
                merge(&mut merged, &without(schema.clone(), &[key]));
                branches.push(merged);
            }
        } else if let Some(types) = schema["type"].as_array() {
            branches.extend(types.iter().take(7).map(|kind| with_type(&schema, kind.clone())));
        } else if schema.get("type").is_none() {
            let implied = [("properties", "object"), ("items", "array"), ("minimum", "number")]
                .into_iter()
                .find(|(key, _)| schema.get(key).is_some());
            // As a path, a number is an open file, and as a process id, `true` is 1.
            let any = match () {
                () if roles.may_be_path() => vec!["string"],
                () if roles.has(Role::Target) => vec!["number"],
                () => vec!["string", "number", "null", "boolean"],
            };
            let kinds = implied.map_or(any, |(_, kind)| vec![kind]);
            branches.extend(kinds.into_iter().map(|kind| with_type(&schema, kind.into())));
        }
        if !branches.is_empty() {
            branches.sort_by_key(|branch| branch["type"] == "null");
            let mut plans: Vec<_> = branches.iter().map(|branch| self.node(branch, place.deeper())).collect();
            // `null` stands for the default.
            if plans.iter().any(Plan::must_be_given) {
                plans.truncate(branches.iter().filter(|branch| branch["type"] != "null").count());
            }
            return Plan::Union(plans);
        }

        match wire::text(&schema["type"]) {
            "object" => self.object(&schema, place),
            "array" => self.array(&schema, place),
            "string" => self.open_choice(&schema, scalars::texts(&schema, roles), roles, place),
            "number" | "integer" => self.open_choice(&schema, scalars::numbers(&schema, roles), roles, place),
            "boolean" => one_of(vec![json!(schema["default"] == true), json!(schema["default"] != true)]),
            _ => one_of(vec![Value::Null]),
        }
    }

    fn fixed_choice(&self, mut values: Vec<Value>, roles: Roles, place: Place) -> Plan {
        let is_path = roles.is_surely_path() && values.iter().any(Value::is_string);
        values.retain(|value| is_safe_choice(value, roles) && !(is_path && value.is_null()));
        values.truncate(MAX_CHOICES);

        // A list of names to choose from is a list of the user's things.
        let ownership = self.ownership(place).filter(|ownership| ownership.names_a_thing);
        if ownership.is_some() {
            values.clear();
        }
        let must_be_given = is_path || ownership.is_some();
        Plan::Choice(Scalar { values, roles, ownership, must_be_given, ..Scalar::default() })
    }

    /// Takes what the schema suggests, and then mcproof's own values.
    fn open_choice(&self, schema: &Value, own: Vec<Value>, roles: Roles, place: Place) -> Plan {
        let is_text = schema["type"] == "string";
        let mut candidates = scalars::suggested(schema);
        candidates.retain(|value| is_safe_suggestion(value, roles));
        candidates.extend(own);

        let ownership = self.ownership(place).filter(|ownership| ownership.names_a_thing || may_be_id(schema, roles));
        if let Some(ownership) = &ownership {
            candidates.extend(scalars::naming_nothing(schema));
            candidates.retain(|value| ownership.allows_made_up(value));
        }

        let validator =
            Schema::new(without(schema.clone(), &["$schema", "$id"]), self.revision.min(Revision::V2025_06_18));
        let mut values: Vec<Value> = Vec::new();
        for value in candidates {
            if value.is_string() == is_text
                && !values.contains(&value)
                && is_safe(&value, roles)
                && validator.check(&value).is_none_or(|checked| checked.is_ok())
            {
                values.push(value);
            }
        }

        let must_be_given =
            is_text && roles.is_surely_path() || ownership.as_ref().is_some_and(|ownership| ownership.names_a_thing);
        Plan::Choice(Scalar { values, roles, key: Some(place.name.into()), is_text, ownership, must_be_given })
    }

    fn ownership(&self, place: Place) -> Option<Ownership> {
        Some(self.destroyer?.limit(place.name, place.owner))
    }

    fn object(&mut self, schema: &Value, place: Place) -> Plan {
        let required: Vec<_> = wire::items(&schema["required"]).iter().map(wire::text).collect();
        let other = schema.get("additionalProperties").filter(|other| other.is_object());
        let mut members: Vec<_> =
            wire::members(&schema["properties"]).map(|(name, schema)| (name.as_str(), schema)).collect();
        members.extend(
            required
                .iter()
                .filter(|name| schema["properties"].get(name).is_none())
                .map(|name| (*name, other.unwrap_or(&Value::Null))),
        );
        members.extend(other.map(|other| ("mcproof", other)));
        // What is required is planned first, in case the budget runs out.
        members.sort_by_key(|(name, _)| !required.contains(name));
        let property = |(name, schema): (&str, &Value)| {
            let plan = self.node(schema, Place { name, owner: place.name, depth: place.depth + 1 });
            Property {
                name: name.into(),
                is_required: required.contains(&name),
                must_be_given: plan.must_be_given(),
                plan,
            }
        };
        Plan::Object(members.into_iter().map(property).collect())
    }

    fn array(&mut self, schema: &Value, place: Place) -> Plan {
        let bound = |key: &str| schema[key].as_u64().map(|bound| bound.min(MAX_ITEMS as u64) as usize);
        let leading = wire::items(schema.get("prefixItems").unwrap_or(&schema["items"]));
        let leading: Vec<_> = leading.iter().take(MAX_ITEMS).map(|item| self.node(item, place.deeper())).collect();

        // What describes the list describes its items.
        let mut item = schema["items"].clone();
        if item.is_object() && item.get("description").is_none() {
            item["description"] = wire::text(&schema["description"]).into();
        }
        let item = self.node(&item, place.deeper());

        let may_be_empty = matches!(item, Plan::Object(_)) || !item.must_be_given();
        let least = bound("minItems").unwrap_or(0).max(usize::from(!may_be_empty)).saturating_sub(leading.len());
        let most = bound("maxItems")
            .map_or(if leading.is_empty() { least + 3 } else { 0 }, |most| most.saturating_sub(leading.len()))
            .max(least);
        let lengths = vec![1.clamp(least, most), least, 2.clamp(least, most), most];
        Plan::Array { leading, item: Box::new(item), lengths }
    }
}

/// Whether a parameter could pick one of the user's things, although its name does not say so.
fn may_be_id(schema: &Value, roles: Roles) -> bool {
    if schema["type"] == "string" {
        let is_moment = ["date", "date-time", "time", "duration"].contains(&wire::text(&schema["format"]));
        return !is_moment && !roles.has(Role::Zone);
    }
    let is_setting = schema["maximum"].as_f64().is_some_and(|maximum| maximum <= LARGEST_SETTING);
    !is_setting && !roles.has(Role::Time) && !roles.has(Role::Amount)
}

fn with_type(schema: &Value, kind: Value) -> Value {
    let mut schema = schema.clone();
    schema["type"] = kind;
    schema
}

fn without(mut schema: Value, keys: &[&str]) -> Value {
    if let Some(members) = schema.as_object_mut() {
        members.retain(|key, _| !keys.contains(&key.as_str()));
    }
    schema
}

/// Adds what the other schema says and this one does not. The validator has the last word on the result.
fn merge(schema: &mut Value, other: &Value) {
    for (key, value) in wire::members(other) {
        match (key.as_str(), &mut schema[key]) {
            (_, slot @ Value::Null) => *slot = value.clone(),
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
            _ => _ = properties.insert(name.clone(), other.clone()),
        }
    }
}
