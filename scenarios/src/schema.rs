//! The format as a JSON Schema, for editors. It is made from the grammar, and knows all that the parser does except
//! which names earlier steps have given.

use crate::{FORMAT, Key, Pick, Requirement, Verb, grammar::Kind};
use mcproof_model::{LogLevel, Revision, waits};
use serde_json::{Map, Value, json};

/// The schema is in draft 7, which editors know best.
pub fn schema() -> String {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "mcproof scenario",
        "type": "object",
        "required": ["steps"],
        "additionalProperties": false,
        "properties": {
            "name": {"description": "Defaults to the name of the file"},
            "about": {"description": "Text for people"},
            "format": {"const": FORMAT},
            "revision": {"description": "Run only in this revision", "enum": Revision::ALL.map(Revision::date)},
            "requires": value(Kind::Requirements),
            "for-all": {
                "description": "Makes it a property: the JSON Schema of each variable whose values are generated",
                "type": "object",
                "additionalProperties": {"type": "object"},
            },
            "steps": reference("steps"),
        },
        "definitions": definitions(),
    });
    format!("{schema:#}\n")
}

fn definitions() -> Value {
    let bare_verbs: Vec<_> = Verb::ALL.iter().filter(|verb| verb.may_stand_alone()).map(|verb| verb.word()).collect();
    let mut steps: Vec<_> = Verb::ALL.iter().map(|verb| step(*verb)).collect();
    steps.push(json!({"enum": bare_verbs}));

    let conditions: Vec<_> = Requirement::words().flat_map(|word| [word.to_owned(), format!("no {word}")]).collect();
    let revision = Revision::ALL.map(Revision::date).join("|");
    let range = format!(r"^(no )?({revision})\.\.({revision})?$");

    let mut definitions = json!({
        "step": {"anyOf": steps},
        "steps": {"type": "array", "minItems": 1, "items": reference("step")},
        "variable": {"type": "string", "pattern": r"^\$\{.*\}$"},
        "condition": {"anyOf": [{"enum": conditions}, {"type": "string", "pattern": range}]},
    });
    for key in Key::ALL.iter().filter(|key| **key != Key::Steps) {
        definitions[key.word()] = value(key.kind());
    }
    definitions
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

fn step(verb: Verb) -> Value {
    let keys = verb.keys();
    let mut properties: Map<_, _> = keys.iter().map(|key| (key.word().into(), reference(key.word()))).collect();
    let subject = if verb == Verb::Batch { steps_of_a_batch() } else { value(verb.subject_kind()) };
    properties.insert(verb.word().into(), subject);

    let mut required = vec![verb.word()];
    if keys.contains(&Key::Steps) {
        required.push(Key::Steps.word());
    }

    let mut step =
        json!({"type": "object", "required": required, "additionalProperties": false, "properties": properties});
    if keys.contains(&Key::Expect) {
        step["not"] = clashing_options(verb);
    }
    step
}

fn steps_of_a_batch() -> Value {
    let verbs = Verb::ALL.iter().filter(|verb| verb.fits_in_batch()).map(|verb| verb.word());
    let steps: Vec<_> =
        verbs.map(|word| json!({"anyOf": [{"const": word}, {"type": "object", "required": [word]}]})).collect();
    json!({"allOf": [reference("steps"), {"items": {"anyOf": steps}}]})
}

/// Matches a step with two options that rule each other out.
fn clashing_options(verb: Verb) -> Value {
    let mut pairs = Vec::new();
    // A request that is left in flight has no response to read.
    if verb.keys().contains(&Key::As) && verb != Verb::Subscribe {
        pairs.extend([Key::Expect, Key::ExpectError, Key::Save].map(|key| [Key::As, key]));
    }
    pairs.push([Key::Expect, Key::ExpectError]);

    let clashes: Vec<_> = pairs.into_iter().map(|pair| json!({"required": pair.map(Key::word)})).collect();
    json!({"anyOf": clashes})
}

fn value(kind: Kind) -> Value {
    let literal = match kind {
        Kind::Any | Kind::NewConnection | Kind::Connection | Kind::NewRequest | Kind::Request | Kind::Awaited => {
            return json!({});
        }
        Kind::Steps => return reference("steps"),
        Kind::Text => return json!({"type": "string"}),
        Kind::Requirements => {
            return json!({"anyOf": [reference("condition"), {"type": "array", "items": reference("condition")}]});
        }
        Kind::Pick => return json!({"anyOf": [{"enum": Pick::WORDS}, {"type": "array"}]}),

        // These may also be given as a variable.
        Kind::Nothing => json!({"type": "null"}),
        Kind::Flag => json!({"type": "boolean"}),
        Kind::Count => json!({"type": "integer", "minimum": 0}),
        Kind::Map => json!({"type": "object"}),
        Kind::MaybeMap => json!({"type": ["object", "null"]}),
        Kind::MapOrFlag => json!({"type": ["object", "boolean"]}),
        Kind::Time => json!({"anyOf": [
            {"type": "string", "pattern": r"^(0|( *[0-9.]+ *[a-zA-Zµ]+)+ *)$"},
            {"const": 0},
            {"enum": waits::BY_NAME.map(|(name, _)| name)},
        ]}),
        Kind::Words(words) => json!({"enum": words}),
        Kind::Level => json!({"enum": LogLevel::NAMES}),
        Kind::Pointers => json!({"type": "object", "additionalProperties": place()}),
        Kind::Headers => json!({
            "type": "object",
            "propertyNames": {"pattern": "^[A-Za-z0-9_.-]+$"},
            "additionalProperties": {"type": ["string", "null"]},
        }),
    };
    json!({"anyOf": [literal, reference("variable")]})
}

/// A part of a response, as `save` names it.
fn place() -> Value {
    let pointer = json!({"type": "string", "pattern": "^(/|$)"});
    let properties = json!({"at": pointer, "pattern": {"type": "string"}, "type": {"enum": ["string", "number"]}});
    json!({"anyOf": [pointer, {"type": "object", "required": ["at"], "additionalProperties": false, "properties": properties}]})
}
