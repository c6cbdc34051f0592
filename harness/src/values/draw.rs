//! Draws a value from a plan. One byte decides each choice, and bytes that are all zero give the most ordinary value.

use super::{
    Pool,
    ownership::Ownership,
    plan::{Choice, Plan, Property},
    safety::is_safe,
};
use arbitrary::Unstructured;
use mcproof_model::things::id_as_text;
use serde_json::{Map, Value};

/// A byte from this value up prefers a value from the pool, and its remainder says which one.
const FIRST_POOL_BYTE: usize = 128;
/// An optional parameter is left out one time in this many.
const OMISSION_ODDS: usize = 3;

/// Returns `None` if something that the value needs has no safe value.
pub fn draw(plan: &Plan, bytes: &mut Unstructured, pool: &Pool) -> Option<Value> {
    let byte = next_byte(bytes);

    match plan {
        Plan::Choice(choice) => draw_choice(choice, byte, pool),
        Plan::Object(properties) => draw_object(properties, bytes, pool),
        Plan::Array { leading, item, lengths } => {
            let mut items: Vec<_> = leading.iter().map(|plan| draw(plan, bytes, pool)).collect::<Option<_>>()?;
            let length = lengths[byte % lengths.len()];
            items.extend((0..length).filter_map(|_| draw(item, bytes, pool)));

            if items.is_empty() && plan.must_be_given() {
                return None;
            }
            Some(items.into())
        }
        Plan::Union(branches) => {
            // If the chosen branch has no value, the others are tried in turn.
            let (earlier, from_chosen) = branches.split_at(byte.checked_rem(branches.len())?);
            from_chosen.iter().chain(earlier).find_map(|branch| draw(branch, bytes, pool))
        }
    }
}

fn next_byte(bytes: &mut Unstructured) -> usize {
    bytes.arbitrary::<u8>().unwrap_or_default().into()
}

fn draw_object(properties: &[Property], bytes: &mut Unstructured, pool: &Pool) -> Option<Value> {
    let mut members = Map::new();

    for property in properties {
        let is_needed = property.is_required || property.must_be_given;
        if !is_needed && next_byte(bytes).is_multiple_of(OMISSION_ODDS) {
            continue;
        }

        if let Some(value) = draw(&property.plan, bytes, pool) {
            members.insert(property.name.clone(), value);
        } else if is_needed {
            return None;
        }
    }
    Some(members.into())
}

fn draw_choice(choice: &Choice, byte: usize, pool: &Pool) -> Option<Value> {
    draw_from_pool(choice, byte, pool).or_else(|| nth_wrapping(&choice.values, byte).cloned())
}

/// A value that the server has returned under the parameter's name. The most ordinary choice prefers such a value,
/// and so do half of the random ones.
fn draw_from_pool(choice: &Choice, byte: usize, pool: &Pool) -> Option<Value> {
    let key = choice.pool_key.as_ref()?;
    let prefers_pool = byte == 0 || byte >= FIRST_POOL_BYTE;
    let index = byte % FIRST_POOL_BYTE;

    match &choice.ownership {
        Some(ownership) if ownership.names_a_thing && (prefers_pool || choice.values.is_empty()) => {
            created_id(choice, ownership, index, pool)
        }
        None if prefers_pool => {
            pool.recall(key, choice.roles, index).filter(|value| value.is_string() == choice.is_text).cloned()
        }
        _ => None,
    }
}

/// The id of a thing that this run has created, in the type that the parameter takes.
fn created_id(choice: &Choice, ownership: &Ownership, index: usize, pool: &Pool) -> Option<Value> {
    let ids: Vec<_> = pool.created.ids(ownership).collect();
    let text = id_as_text(nth_wrapping(&ids, index)?);
    let id = if choice.is_text { Value::from(text) } else { Value::from(text.parse::<i64>().ok()?) };

    is_safe(&id, choice.roles).then_some(id)
}

/// Returns `None` only if there are no items.
fn nth_wrapping<T>(items: &[T], index: usize) -> Option<&T> {
    items.get(index.checked_rem(items.len())?)
}
