//! `${name}` in a step's values. `$${` stands for the text `${`.
//!
//! Variables are put in at two times. Those of an `each` are bound as it picks each item, so that the step is recorded
//! with its values. All others are resolved as the step is sent, so that a reproducer still has `${tmp}` and the like.

use crate::{Items, Operation, Step};
use serde_json::Value;

/// The variables that every scenario has, beside `env.NAME`.
pub const BUILT_IN: [&str; 7] = ["tmp", "mark", "canary", "encoded-canary", "absent", "revision", "offered"];
pub const ENVIRONMENT: &str = "env.";

const OPENING: &str = "${";
const ESCAPED_OPENING: &str = "$${";

/// Makes text from elsewhere stand for itself in a step.
pub fn escape(text: &str) -> String {
    text.replace(OPENING, ESCAPED_OPENING)
}

/// The names of the variables in a text.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    segments(text).filter_map(|segment| segment.variable)
}

/// Puts in the variables that are known, whose values may name others, and leaves the rest for later.
pub fn bind(step: &mut Step, lookup: &dyn Fn(&str) -> Option<Value>) {
    step.edit_values(&mut |_, value| each_text(value, &mut |text| expand(text, lookup, Escapes::Keep)));

    // An inner `each` gives its own variables their values later.
    let shadowed = match &step.operation {
        Operation::Each { items, .. } => items.known().map_or(&[][..], Items::variables),
        _ => &[],
    };
    for inner in step.steps_mut() {
        bind(inner, &|name| if shadowed.contains(&name) { None } else { lookup(name) });
    }
}

/// Gives a value as it is to be sent.
pub fn resolve(value: &Value, lookup: &impl Fn(&str) -> Option<Value>) -> Value {
    let mut value = value.clone();
    each_text(&mut value, &mut |text| expand(text, lookup, Escapes::Remove));
    value
}

/// Changes every string in the value.
pub fn each_text(value: &mut Value, change: &mut impl FnMut(&mut Value)) {
    match value {
        Value::String(_) => change(value),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(members) => members.values_mut().for_each(|member| each_text(member, change)),
        _ => {}
    }
}

/// Changes every string in the step and in the steps inside it.
pub fn each_text_in(step: &mut Step, change: &mut impl FnMut(&mut Value)) {
    step.edit_values(&mut |_, value| each_text(value, change));
    step.steps_mut().iter_mut().for_each(|inner| each_text_in(inner, change));
}

/// Literal text, and the variable that follows it, if one does.
struct Segment<'a> {
    literal: &'a str,
    variable: Option<&'a str>,
}

fn segments(mut text: &str) -> impl Iterator<Item = Segment<'_>> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (segment, rest) = first_segment(text);
        text = rest;
        Some(segment)
    })
}

fn first_segment(text: &str) -> (Segment<'_>, &str) {
    if let Some((before, after)) = text.split_once(OPENING) {
        let is_escaped = before.ends_with('$');
        if is_escaped {
            return (Segment { literal: &text[..before.len() + OPENING.len()], variable: None }, after);
        }
        if let Some((name, rest)) = after.split_once('}') {
            return (Segment { literal: before, variable: Some(name) }, rest);
        }
    }
    (Segment { literal: text, variable: None }, "")
}

/// What becomes of `$${`.
#[derive(Clone, Copy)]
enum Escapes {
    /// The text will be expanded again.
    Keep,
    Remove,
}

fn expand(value: &mut Value, lookup: &dyn Fn(&str) -> Option<Value>, escapes: Escapes) {
    if let Some(text) = value.as_str()
        && text.contains(OPENING)
    {
        *value = expanded(text, lookup, escapes);
    }
}

fn expanded(text: &str, lookup: &dyn Fn(&str) -> Option<Value>, escapes: Escapes) -> Value {
    let mut expanded = String::new();
    for Segment { literal, variable } in segments(text) {
        match escapes {
            Escapes::Keep => expanded += literal,
            Escapes::Remove => expanded += &literal.replace(ESCAPED_OPENING, OPENING),
        }

        let Some(name) = variable else { continue };
        let stands_alone = name.len() + "${}".len() == text.len();
        match lookup(name) {
            // A variable that stands alone keeps its type.
            Some(found) if stands_alone => return found,
            Some(Value::String(found)) => expanded += &found,
            Some(found) => expanded += &found.to_string(),
            None => expanded += &format!("${{{name}}}"),
        }
    }
    expanded.into()
}
