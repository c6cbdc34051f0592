//! Makes valid and invalid arguments for one tool, prompt or template.

use super::{
    Destroyer, Pool,
    draw::draw,
    plan::Plan,
    planner,
    roles::{Role, Roles},
    safety::{MARK, is_safe, wrong_types},
    scalars::MAX_TEXT_LENGTH,
    slots::{self, Filling, Slot},
};
use arbitrary::Unstructured;
use mcproof_model::{
    Revision,
    schema::{Fit, Schema},
    wire,
};
use serde_json::{Map, Value, json};
use std::cmp::Reverse;

/// How many values [`Arguments::boundaries`] gives at most.
const MAX_BOUNDARIES: u8 = 10;
/// How many choices are made the same way in one of those values. Any further ones are the most ordinary.
const BOUNDARY_BYTES: usize = 512;
/// Only this many parameters of a tool are given invalid values.
const MAX_INVALID_PARAMETERS: usize = 32;

#[derive(Debug)]
pub struct Arguments {
    schema: Schema,
    plan: Plan,
    is_read_only: bool,
}

impl Arguments {
    pub fn new(schema: &Value, revision: Revision) -> Self {
        Self {
            plan: planner::plan(schema, "", revision, None),
            schema: Schema::new(schema.clone(), revision),
            is_read_only: false,
        }
    }

    /// With a destroyer, the tool gets only ids that this run has created.
    pub fn of_tool(tool: &Value, revision: Revision, destroyer: Option<&Destroyer>) -> Self {
        let schema = &tool["inputSchema"];
        Self {
            plan: planner::plan(schema, wire::text(&tool["name"]), revision, destroyer),
            schema: Schema::new(schema.clone(), revision),
            is_read_only: tool["annotations"]["readOnlyHint"] == true,
        }
    }

    /// For a prompt or a template, whose parameters are all strings. Each is given as its name, its description and
    /// whether it is required.
    pub fn of_strings<'a>(parameters: impl Iterator<Item = (&'a str, &'a Value, bool)>) -> Self {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for (name, description, is_required) in parameters {
            properties.insert(name.into(), json!({"type": "string", "description": wire::text(description)}));
            if is_required {
                required.push(name);
            }
        }

        required.sort_unstable();
        required.dedup();
        Self::new(&json!({"type": "object", "properties": properties, "required": required}), Revision::NEWEST)
    }

    pub fn schema(&self) -> &Value {
        self.schema.source()
    }

    /// Arguments that the validator accepts, if these bytes lead to any.
    pub fn valid(&self, bytes: &mut Unstructured, pool: &Pool) -> Option<Value> {
        draw(&self.plan, bytes, pool).filter(|value| self.accepts(value))
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.schema.fit(value) <= Fit::Unknown
    }

    pub fn slots(&self) -> Vec<Slot> {
        slots::slots(&self.plan)
    }

    /// The fewest arguments that have this filling, if the validator accepts them.
    pub fn filled(&self, filling: &Filling, pool: &Pool) -> Option<Value> {
        slots::fill(&self.plan, "", filling, pool).filter(|value| self.accepts(value))
    }

    /// The most ordinary valid arguments.
    pub fn ordinary(&self, pool: &Pool) -> Option<Value> {
        (0..MAX_BOUNDARIES).find_map(|index| self.with_every_choice(index, pool))
    }

    /// A few different sets of valid arguments: the ordinary one first, then ones at the edges of the schema.
    pub fn boundaries(&self, pool: &Pool) -> Vec<Value> {
        let mut values = Vec::new();
        for value in (0..MAX_BOUNDARIES).filter_map(|index| self.with_every_choice(index, pool)) {
            if !values.contains(&value) {
                values.push(value);
            }
        }
        values
    }

    /// The arguments in which every choice takes the option with this index.
    fn with_every_choice(&self, index: u8, pool: &Pool) -> Option<Value> {
        self.valid(&mut Unstructured::new(&[index; BOUNDARY_BYTES]), pool)
    }

    /// Whether these arguments give every parameter that must be given, and name none of the user's data. A parameter
    /// is also harmless if one of the user's examples has the same value for it, or leaves it out too.
    pub fn are_harmless(&self, arguments: &Value, examples: &[Value], pool: &Pool) -> bool {
        let Plan::Object(properties) = &self.plan else {
            return examples.contains(arguments) || self.plan.admits(arguments, pool);
        };

        properties.iter().all(|property| {
            let member = arguments.get(&property.name);
            property.admits(member, pool) || examples.iter().any(|example| example.get(&property.name) == member)
        })
    }

    /// Arguments whose only flaw is that one of them depends on another, which is missing.
    pub fn unmet_dependency(&self, pool: &Pool) -> Option<Value> {
        let keywords = self.schema.dependency_keywords();
        if keywords.iter().all(|keyword| self.schema().get(keyword).is_none()) {
            return None;
        }

        let boundaries = self.boundaries(pool);
        boundaries.iter().flat_map(without_each_member).find(|value| self.schema.fit(value) == Fit::Dialectal)
    }

    /// Variations of valid arguments that are each invalid in one way, as the validator confirms. The most clearly
    /// invalid ones come first.
    pub fn invalid(&self, valid: &Value, pool: &Pool) -> Vec<Value> {
        let mut candidates: Vec<_> = without_each_member(valid).collect();
        for (name, schema) in wire::members(&self.schema()["properties"]).take(MAX_INVALID_PARAMETERS) {
            for wrong in self.wrong_values(name, schema) {
                let mut candidate = valid.clone();
                candidate[name] = wrong;
                candidates.push(candidate);
            }
        }
        candidates.retain(|candidate| self.are_harmless(candidate, std::slice::from_ref(valid), pool));

        let mut judged: Vec<_> = candidates.into_iter().map(|value| (self.schema.fit(&value), value)).collect();
        judged.retain(|(fit, _)| *fit > Fit::Unknown);
        judged.sort_by_key(|(fit, _)| Reverse(*fit));
        judged.into_iter().map(|(_, value)| value).collect()
    }

    /// Safe values that one parameter's schema may refuse.
    fn wrong_values(&self, name: &str, schema: &Value) -> Vec<Value> {
        let roles = self.roles_of(name);

        let [path_in_scratch, unused_name] = wrong_types();
        let may_be_written_to = roles.may_be_path() && !self.is_read_only;
        let mut values = vec![if may_be_written_to { path_in_scratch } else { unused_name }];

        // A server may read any of these as 0, which as a process id means the server's whole process group.
        if !roles.has(Role::Target) {
            values.extend([json!(MARK), json!(""), json!(0.5), json!([]), Value::Null]);
        }

        if let Some(minimum) = schema["minimum"].as_f64() {
            values.push(json!(minimum - 1.0));
        }
        if let Some(maximum) = schema["maximum"].as_f64() {
            values.push(json!(maximum + 1.0));
        }
        if let Some(max_length) = schema["maxLength"].as_u64()
            && max_length < MAX_TEXT_LENGTH as u64
        {
            values.push(json!("a".repeat(max_length as usize + 1)));
        }

        values.retain(|value| is_safe(value, roles));
        values
    }

    fn roles_of(&self, name: &str) -> Roles {
        let Plan::Object(properties) = &self.plan else { return Roles::of_name(name) };

        let property = properties.iter().find(|property| property.name == name);
        property.and_then(|property| property.plan.roles()).unwrap_or_else(|| Roles::of_name(name))
    }
}

/// Copies of the object, each of which lacks one of its members.
fn without_each_member(object: &Value) -> impl Iterator<Item = Value> {
    wire::members(object).map(move |(left_out, _)| {
        let kept = wire::members(object).filter(|(name, _)| *name != left_out);
        kept.map(|(name, value)| (name.clone(), value.clone())).collect()
    })
}
