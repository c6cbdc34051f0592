//! Whether items and their parameters are described at all.

use super::Listed;
use crate::{
    ListKind,
    naming::{self, words},
    rule::prelude::*,
    rules::Judge,
    wire::{self, text},
};
use foldhash::HashSet;
use serde_json::Value;

/// References that are followed for one parameter, since they may form a cycle.
const MAX_REFERENCES: u8 = 8;
const ALTERNATIVES: [&str; 3] = ["anyOf", "oneOf", "allOf"];
/// Keywords that name a parameter's values or their form.
const SELF_EXPLAINING: [&str; 4] = ["enum", "const", "format", "examples"];
/// What stands where a description was never written.
const PLACEHOLDERS: &str = "TODO TBD todo None null undefined";

/// The server's instructions may explain a parameter once for all its tools.
pub(super) fn on_greeting(judge: &mut Judge, greeting: &Value) {
    judge.advisor.instructions.get_or_insert_with(|| vocabulary(text(&greeting["instructions"])).collect());
}

pub static DESCRIBED: Rule = Rule {
    id: "design/description-present",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Suite,
    summary: "Each tool, prompt and template has a description that says more than its name. The model picks tools by \
              it, and the user picks the others.",
    fix: "Say what it does, what it returns and when to use it.",
};

pub(super) fn on_item(judge: &mut Judge, kind: ListKind, key: &str, item: &Value) {
    // Resources are data, and often too many to describe one by one.
    if kind == ListKind::Resources {
        return;
    }

    let description = text(&item["description"]);
    let description_words: HashSet<_> = vocabulary(description).collect();
    let name_words: HashSet<_> = vocabulary(text(&item["name"])).collect();

    let listed = Listed { kind, name: key };
    let noun = kind.name().trim_end_matches('s');
    if description_words.is_empty() || naming::is_among(description.trim(), PLACEHOLDERS) {
        listed.advise(judge, &DESCRIBED, &format!("A {noun} has no description."));
    } else if description_words.is_subset(&name_words) {
        listed.advise(judge, &DESCRIBED, &format!("A {noun}'s description only repeats its name."));
    } else {
        judge.pass(&DESCRIBED);
    }

    on_parameters(judge, listed, item, &description_words);
}

pub static PARAMETERS_DESCRIBED: Rule = Rule {
    id: "design/parameters-described",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::ServerThat("has a tool or prompt with a parameter"),
    summary: "Each parameter of a tool or prompt is described, in its own definition, its owner's description or the \
              server's instructions. Otherwise its form, unit and meaning are guessed.",
    fix: "Give each a `description`, with its form or unit.",
};

/// Judges the properties of a tool's input schema, or the arguments of a prompt.
fn on_parameters(judge: &mut Judge, owner: Listed, item: &Value, description_words: &HashSet<String>) {
    let schema = &item["inputSchema"];
    let properties = wire::members(&schema["properties"]).map(|(name, property)| (name.as_str(), property));
    let arguments = wire::items(&item["arguments"]).iter().map(|argument| (text(&argument["name"]), argument));

    for (name, parameter) in properties.chain(arguments) {
        // A switch such as `includeHidden` says all that there is to say.
        let is_switch = parameter["type"] == "boolean" && words(name).count() > 1;
        let is_named_in = |prose: &HashSet<String>| vocabulary(name).all(|word| prose.contains(&word));
        let mut references_left = MAX_REFERENCES;
        let is_described = is_switch
            || explains_itself(parameter, schema, &mut references_left)
            || is_named_in(description_words)
            || judge.advisor.instructions.as_ref().is_some_and(is_named_in);

        let listed = Listed { kind: owner.kind, name: &format!("{}.{name}", owner.name) };
        listed.check(judge, &PARAMETERS_DESCRIBED, is_described, "A parameter has no description.");
    }
}

/// Words without their plural or third-person `s`. A name may stand in Chinese text with no space around it.
fn vocabulary(text: &str) -> impl Iterator<Item = String> {
    let mut spaced = String::new();
    for character in text.chars() {
        if spaced.ends_with(|last: char| last.is_ascii() != character.is_ascii()) {
            spaced.push(' ');
        }
        spaced.push(character);
    }

    words(&spaced).map(without_final_s).collect::<Vec<_>>().into_iter()
}

/// Short words such as "its" and "has" are left as they are.
fn without_final_s(mut word: String) -> String {
    if word.len() > 3 && word.ends_with('s') {
        word.pop();
    }
    word
}

/// Whether the schema has a description, names its values or their form, or is made of parts that do.
fn explains_itself(schema: &Value, root: &Value, references_left: &mut u8) -> bool {
    let has_description = !text(&schema["description"]).trim().is_empty();
    if has_description || SELF_EXPLAINING.iter().any(|key| schema.get(key).is_some()) {
        return true;
    }

    if let Some(reference) = schema["$ref"].as_str() {
        // What cannot be looked at gets the benefit of the doubt.
        if *references_left == 0 {
            return true;
        }
        *references_left -= 1;
        let target = reference.strip_prefix('#').and_then(|pointer| root.pointer(pointer));
        return target.is_none_or(|target| explains_itself(target, root, references_left));
    }

    if variants(schema).any(|variant| explains_itself(variant, root, references_left)) {
        return true;
    }
    let mut properties = wire::members(&schema["properties"]).peekable();
    properties.peek().is_some() && properties.all(|(_, property)| explains_itself(property, root, references_left))
}

/// The schemas that say more about the same value, or about its items.
pub(super) fn variants(schema: &Value) -> impl Iterator<Item = &Value> {
    ALTERNATIVES.iter().flat_map(|key| wire::items(&schema[key])).chain(schema.get("items"))
}
