//! Arguments as a form: a flat list of slots, some of which the caller fills in.

use super::{
    Pool, Roles,
    draw::draw,
    plan::{Choice, Plan},
    safety::MARK,
};
use arbitrary::Unstructured;
use mcproof_model::{things::field_of, wire};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

const MAX_SLOTS: usize = 48;

/// Values by the JSON pointers of their places in the arguments.
pub type Filling = BTreeMap<String, Value>;

/// A place for one string, number or flag. In a list, it is the first item's.
#[derive(Clone, Debug)]
pub struct Slot {
    pub pointer: String,
    /// Every call has it.
    pub is_needed: bool,
    /// Values that are valid and safe, the most ordinary first.
    pub values: Vec<Value>,
    /// It takes only those values, as an enum or a flag does.
    pub is_closed: bool,
    pub is_text: bool,
    pub roles: Roles,
}

impl Slot {
    pub fn name(&self) -> &str {
        field_of(&self.pointer)
    }

    /// Whether any word is valid and safe there.
    pub fn takes_any_word(&self) -> bool {
        !self.is_closed && self.values.iter().any(|value| value == MARK)
    }
}

pub fn slots(plan: &Plan) -> Vec<Slot> {
    let mut slots = Vec::new();
    collect(plan, String::new(), true, &mut slots);
    slots
}

fn collect(plan: &Plan, pointer: String, is_needed: bool, slots: &mut Vec<Slot>) {
    match plan {
        _ if slots.len() >= MAX_SLOTS => {}
        Plan::Choice(Choice { values, roles, pool_key, is_text, .. }) => slots.push(Slot {
            pointer,
            is_needed,
            values: values.clone(),
            is_closed: pool_key.is_none(),
            is_text: *is_text,
            roles: *roles,
        }),
        Plan::Object(properties) => {
            for property in properties {
                let is_needed = is_needed && (property.is_required || property.must_be_given);
                collect(&property.plan, pointer.clone() + &wire::pointer_step(&property.name), is_needed, slots);
            }
        }
        Plan::Array { leading, item, .. } => collect(leading.first().unwrap_or(item), pointer + "/0", is_needed, slots),
        Plan::Union(branches) => {
            branches.iter().take(1).for_each(|first| collect(first, pointer.clone(), is_needed, slots))
        }
    }
}

/// The value with the filling in its places, and ordinary values wherever else one is needed.
pub fn fill(plan: &Plan, pointer: &str, filling: &Filling, pool: &Pool) -> Option<Value> {
    let is_filled = |pointer: &str| {
        let is_at_or_below =
            |place: &String| place.strip_prefix(pointer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        filling.keys().any(is_at_or_below)
    };
    if let Some(value) = filling.get(pointer) {
        return Some(value.clone());
    }

    match plan {
        Plan::Object(properties) => {
            let mut members = Map::new();
            for property in properties {
                let inner = pointer.to_owned() + &wire::pointer_step(&property.name);
                if property.is_required || property.must_be_given || is_filled(&inner) {
                    members.insert(property.name.clone(), fill(&property.plan, &inner, filling, pool)?);
                }
            }
            Some(members.into())
        }
        Plan::Array { leading, item, lengths } if is_filled(pointer) => {
            let plans = leading.iter().chain(std::iter::repeat_n(&**item, lengths[0]));
            plans.enumerate().map(|(index, plan)| fill(plan, &format!("{pointer}/{index}"), filling, pool)).collect()
        }
        Plan::Union(branches) if is_filled(pointer) => fill(branches.first()?, pointer, filling, pool),
        _ => draw(plan, &mut Unstructured::new(&[]), pool),
    }
}
