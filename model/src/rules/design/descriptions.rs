//! Whether items and their parameters are described at all.

use super::{DESCRIBED, PARAMETERS_DESCRIBED, pass_or_advise};
use crate::{
    ListKind,
    naming::{self, words},
    rules::Judge,
    wire::{self, text},
};
use foldhash::HashSet;
use serde_json::Value;

/// References that are followed for one parameter, since they may form a cycle.
const MAX_REFERENCES: u8 = 8;
const ALTERNATIVES: [&str; 3] = ["anyOf", "oneOf", "allOf"];

pub(super) fn on_item(judge: &mut Judge, kind: ListKind, key: &str, item: &Value) {
    // Resources are data, and often too many to describe one by one.
    if kind == ListKind::Resources {
        return;
    }
    let description = text(&item["description"]);
    let said: HashSet<_> = vocabulary(description).collect();
    let named: HashSet<_> = vocabulary(text(&item["name"])).collect();
    let noun = kind.name().trim_end_matches('s');
    let complaint = match () {
        () if said.is_empty() || naming::is_among(description.trim(), "TODO TBD todo None null undefined") => {
            Some(format!("A {noun} has no description."))
        }
        () if said.is_subset(&named) => Some(format!("A {noun}'s description only repeats its name.")),
        () => None,
    };
    pass_or_advise(judge, kind, &DESCRIBED, key, complaint.as_deref());

    let schema = &item["inputSchema"];
    let properties = wire::members(&schema["properties"]).map(|(name, property)| (name.as_str(), property));
    let arguments = wire::items(&item["arguments"]).iter().map(|argument| (text(&argument["name"]), argument));
    for (name, parameter) in properties.chain(arguments) {
        let is_named_in = |prose: &HashSet<String>| vocabulary(name).all(|word| prose.contains(&word));
        // A switch such as `includeHidden` says all that there is to say.
        let is_described = parameter["type"] == "boolean" && words(name).count() > 1
            || explains_itself(parameter, schema, &mut { MAX_REFERENCES })
            || is_named_in(&said)
            || judge.advisor.instructions.as_ref().is_some_and(is_named_in);
        let complaint = (!is_described).then_some("A parameter has no description.");
        pass_or_advise(judge, kind, &PARAMETERS_DESCRIBED, &format!("{key}.{name}"), complaint);
    }
}

/// The server's instructions may explain a parameter once for all its tools.
pub(super) fn on_greeting(judge: &mut Judge, greeting: &Value) {
    judge.advisor.instructions.get_or_insert_with(|| vocabulary(text(&greeting["instructions"])).collect());
}

/// Words without their plural or third-person `s`. A name may stand in Chinese text with no space around it.
fn vocabulary(text: &str) -> impl Iterator<Item = String> {
    let mut spaced = String::new();
    for c in text.chars() {
        if spaced.ends_with(|last: char| last.is_ascii() != c.is_ascii()) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let stem = |word: String| word.strip_suffix('s').filter(|stem| stem.len() > 2).map(String::from).unwrap_or(word);
    words(&spaced).map(stem).collect::<Vec<_>>().into_iter()
}

/// Whether the schema has a description, names its values or their form, or is made of parts that do.
fn explains_itself(schema: &Value, root: &Value, references: &mut u8) -> bool {
    if !text(&schema["description"]).trim().is_empty()
        || ["enum", "const", "format", "examples"].iter().any(|key| schema.get(key).is_some())
    {
        return true;
    }
    if let Some(pointer) = schema["$ref"].as_str() {
        let target = pointer.strip_prefix('#').and_then(|pointer| root.pointer(pointer)).filter(|_| *references > 0);
        *references = references.saturating_sub(1);
        // What cannot be looked at gets the benefit of the doubt.
        return target.is_none_or(|target| explains_itself(target, root, references));
    }
    let mut properties = wire::members(&schema["properties"]).peekable();
    variants(schema).any(|variant| explains_itself(variant, root, references))
        || properties.peek().is_some() && properties.all(|(_, property)| explains_itself(property, root, references))
}

/// The schemas that say more about the same value, or about its items.
pub(super) fn variants(schema: &Value) -> impl Iterator<Item = &Value> {
    ALTERNATIVES.iter().flat_map(|key| wire::items(&schema[key])).chain(schema.get("items"))
}
