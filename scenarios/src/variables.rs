//! `${name}` in a step's values. `$${` stands for the text `${`.

use crate::Step;
use serde_json::Value;

/// The variables that every scenario has, beside `env.NAME`.
pub const BUILT_IN: [&str; 6] = ["tmp", "canary", "encoded-canary", "absent", "revision", "offered"];
pub const ENVIRONMENT: &str = "env.";

/// Splits text into literal pieces, each followed by the name of a variable or by nothing.
fn pieces(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (piece, name, after) = match rest.split_once("${") {
            _ if rest.is_empty() => return None,
            Some((before, after)) if before.ends_with('$') => (&rest[..before.len() + 2], None, after),
            Some((before, after)) => {
                after.split_once('}').map_or((rest, None, ""), |(name, after)| (before, Some(name), after))
            }
            None => (rest, None, ""),
        };
        rest = after;
        Some((piece, name))
    })
}

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).filter_map(|(_, name)| name)
}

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

/// Makes text from elsewhere stand for itself in a step.
pub fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

fn expand(value: &mut Value, lookup: &impl Fn(&str) -> Option<Value>, is_final: bool) {
    let Some(text) = value.as_str().filter(|text| text.contains("${")).map(str::to_owned) else { return };
    let mut expanded = String::new();
    for (piece, name) in pieces(&text) {
        expanded += &if is_final { piece.replace("$${", "${") } else { piece.to_owned() };
        match (name, name.and_then(lookup)) {
            // A variable that stands alone keeps its type.
            (Some(name), Some(found)) if name.len() + 3 == text.len() => return *value = found,
            (_, Some(Value::String(found))) => expanded += &found,
            (_, Some(found)) => expanded += &found.to_string(),
            (Some(name), None) => expanded += &format!("${{{name}}}"),
            (None, None) => {}
        }
    }
    *value = expanded.into();
}

/// Puts in the variables that are known, whose values may name others, and leaves the rest for later.
pub fn bind(step: &mut Step, lookup: &impl Fn(&str) -> Option<Value>) {
    each_text_in(step, &mut |text| expand(text, lookup, false));
}

/// The same for one value.
pub fn bind_value(value: &mut Value, lookup: &impl Fn(&str) -> Option<Value>) {
    each_text(value, &mut |text| expand(text, lookup, false));
}

/// Gives a value as it is to be sent.
pub fn resolve(value: &Value, lookup: &impl Fn(&str) -> Option<Value>) -> Value {
    let mut value = value.clone();
    each_text(&mut value, &mut |text| expand(text, lookup, true));
    value
}
