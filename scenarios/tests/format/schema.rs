//! The JSON Schema for editors says what the parser says.

use mcproof_scenarios::{Key, Verb, parse, schema, suite};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

fn validator() -> jsonschema::Validator {
    jsonschema::validator_for(&serde_json::from_str(&schema()).unwrap()).unwrap()
}

#[test]
fn the_published_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/scenario.schema.json");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, schema()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|published| published == schema());
    assert!(is_current, "{path} is out of date: run `UPDATE_DOCS=1 cargo test --workspace --test format schema`");
}

#[test]
fn it_accepts_the_built_in_suite() {
    let validator = validator();
    for built_in in suite::all() {
        let options = serde_saphyr::options! { strict_booleans: true };
        let document: Value = serde_saphyr::from_str_with_options(built_in.source, options).unwrap();
        assert!(validator.is_valid(&document), "{}", built_in.path);
    }
}

#[test]
fn it_agrees_with_the_parser_on_each_verb_and_option() {
    let values = json!([
        null, true, 0, 3, -1, "main", "tools", "tool", "5s", "debug", "none", "other", "no legacy", "2025-06-18..",
        "in-flight", "${tmp}", {}, {"a": "/b"}, {"a b": 1}, ["ping"], [{"wait": "1s"}], ["stdio"],
    ]);
    let (validator, values) = (validator(), values.as_array().unwrap());
    let mut disagreements = Vec::new();
    let mut is_accepted = |step: Value| {
        let document = json!({"steps": [{"ping": null, "as": "main"}, step]});
        let parsed = parse(&document.to_string());
        // Which names have been given is beyond a schema.
        let is_about_names = parsed
            .as_ref()
            .is_err_and(|error| error.message.ends_with("an earlier request") || error.message.ends_with("has opened"));
        if parsed.is_ok() != validator.is_valid(&document) && !is_about_names {
            disagreements.push(document["steps"][1].to_string());
        }
        parsed.is_ok()
    };
    let mut tried = Vec::new();
    for verb in Verb::ALL.iter().map(|verb| verb.word()) {
        is_accepted(verb.into());
        let steps = values.iter().flat_map(|value| [json!({verb: value}), json!({verb: value, "steps": ["ping"]})]);
        let valid: Vec<_> = steps.filter(|step| is_accepted(step.clone())).collect();
        let with = |step: &Value, key: &Key, value: &Value| {
            let mut step = step.clone();
            step[key.word()] = value.clone();
            step
        };
        for key in Key::ALL {
            // Once a value of an option is known, it alone is tried on the other verbs.
            match tried.iter().find(|(known, _)| known == &key) {
                Some((_, value)) => _ = is_accepted(with(&valid[0], key, value)),
                None => {
                    let good: Vec<_> = values.iter().filter(|value| is_accepted(with(&valid[0], key, value))).collect();
                    tried.extend(good.first().map(|value| (key, (*value).clone())));
                }
            }
        }
        for (a, b) in [(Key::As, Key::Expect), (Key::As, Key::Save), (Key::Expect, Key::ExpectError)] {
            is_accepted(with(&with(&valid[0], &a, &json!({})), &b, &json!({})));
        }
    }
    assert_eq!(tried.len(), Key::ALL.len(), "an option has no valid sample");
    assert_eq!(disagreements, [""; 0]);
}
