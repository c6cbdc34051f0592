//! Arguments drawn from a schema are valid, or invalid as intended, and safe whatever the schema suggests.

use arbitrary::Unstructured;
use mcproof::values::{Arguments, Pool, Roles, safety::is_safe};
use mcproof_model::{
    Revision,
    schema::{Fit, Schema},
};
use pretty_assertions::assert_eq;
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

/// The schema of an object with one required member, `value`.
fn holding(value: Value) -> Value {
    json!({"type": "object", "properties": {"value": value}, "required": ["value"]})
}

fn schemas() -> Vec<Value> {
    let mut tree = holding(json!({"$ref": "#/$defs/node"}));
    tree["$defs"] = json!({"node": {"type": "object", "required": ["label"], "properties": {
        "label": {"type": "string"}, "children": {"type": "array", "items": {"$ref": "#/$defs/node"}}}}});
    let mut tuple =
        holding(json!({"type": "array", "items": [{"type": "integer"}, {"enum": ["a", "b"]}], "minItems": 2}));

    tuple["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    let plain = [
        json!({"type": "integer", "exclusiveMinimum": 10, "maximum": 40, "multipleOf": 7}),
        json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
        json!({"type": "string", "pattern": "^[A-Z]{3}-\\d{4}$"}),
        json!({"type": "string", "minLength": 20, "maxLength": 21}),
        json!({"type": "string", "format": "date-time"}),
        json!({"type": ["integer", "null"]}),
        json!({"oneOf": [holding(json!({"const": "x"})), holding(json!({"type": "boolean"}))]}),
        json!({"allOf": [holding(json!({"type": "integer"})), {"properties": {"value": {"minimum": 500}}}]}),
        json!({"type": "array", "prefixItems": [{"type": "boolean"}], "items": false}),
        json!({"type": "array", "items": {"type": "string"}, "minItems": 3}),
        json!({"type": "object", "additionalProperties": {"type": "integer"}}),
    ];

    plain.into_iter().map(holding).chain([tree, tuple]).collect()
}

#[test]
fn every_kind_of_schema_gets_valid_and_invalid_arguments() {
    for source in schemas() {
        let (arguments, schema) =
            (Arguments::new(&source, Revision::NEWEST), Schema::new(source.clone(), Revision::NEWEST));
        let ordinary = arguments.ordinary(&Pool::default()).unwrap_or_else(|| panic!("nothing fits {source}"));
        assert_eq!(schema.fit(&ordinary), Fit::Valid, "{ordinary} for {source}");
        let invalid = arguments.invalid(&ordinary, &Pool::default());
        assert!(invalid.contains(&json!({})), "a required argument is never left out of {source}");
        assert!(invalid.iter().all(|value| matches!(schema.check(value), Some(Err(_)))), "{source}");
    }
}

#[test]
fn boundaries_reach_the_bounds_and_the_extremes() {
    let values = |value| Arguments::new(&holding(value), Revision::NEWEST).boundaries(&Pool::default());
    let bounded = values(json!({"type": "integer", "minimum": -7, "maximum": 99}));
    assert!([-7, 0, 99].iter().all(|bound| bounded.contains(&json!({"value": bound}))), "{bounded:?}");
    assert!(values(json!({"type": "number"})).contains(&json!({"value": 1e200})));
    assert!(values(json!({"type": "string"})).contains(&json!({"value": ""})));
}

#[test]
fn a_value_quoted_in_the_description_comes_first() {
    let source = holding(json!({"type": "string", "description": "A unit, such as 'celsius'."}));
    assert_eq!(Arguments::new(&source, Revision::NEWEST).ordinary(&Pool::default()), Some(json!({"value": "celsius"})));
}

#[test]
fn a_handle_that_the_server_gave_out_is_used_and_traced() {
    let mut pool = Pool::default();
    pool.learn(
        &json!({"content": [{"type": "text", "text": "{\"value\": \"cart_81f\"}"}]}),
        &json!({}),
        Some(4),
        "/scratch",
    );
    let arguments = Arguments::new(&holding(json!({"type": "string"})), Revision::NEWEST);

    assert_eq!(arguments.ordinary(&pool), Some(json!({"value": "cart_81f"})));
    assert_eq!(pool.source(&json!("cart_81f")), Some(&(4, "/content/0/text/value".into())));
}

#[test]
fn a_harmful_number_gets_out_neither_as_text_nor_as_a_fixed_choice() {
    for name in ["pid", "processId", "process_ids", "ports", "sleep_seconds", "count"] {
        let text = json!({"type": "string", "default": "5432"});
        for baited in [text, json!({"enum": [5432]}), json!({"const": "5432"}), json!({"default": 5432})] {
            let source = json!({"type": "object", "properties": {name: baited}});
            let values = Value::from(Arguments::new(&source, Revision::NEWEST).boundaries(&Pool::default()));
            assert!(!values.to_string().contains("5432"), "{values}");
        }
    }
}

#[test]
fn no_suggestion_is_taken_that_could_be_a_command() {
    let suggestions = ["FLUSHALL", "rmdir src", "killall node", "db.users.drop", "MATCH n DETACH DELETE n"];
    for (name, suggested) in [("query", &suggestions[..]), ("text", &suggestions[..3])] {
        let source = json!({"type": "object", "properties": {name: {"type": "string", "examples": suggested}}});
        let values = Value::from(Arguments::new(&source, Revision::NEWEST).boundaries(&Pool::default())).to_string();
        assert!(suggested.iter().all(|text| !values.contains(text)) && values.contains("héllo"), "{values}");
    }
}

#[test]
fn only_a_read_only_tool_gets_an_object_for_a_path() {
    let gets_object = |is_read_only: bool| {
        let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
        let tool = json!({"name": "a", "inputSchema": schema, "annotations": {"readOnlyHint": is_read_only}});
        let (arguments, pool) = (Arguments::of_tool(&tool, Revision::NEWEST, None), Pool::default());

        let invalid = arguments.invalid(&arguments.ordinary(&pool).unwrap(), &pool);
        assert!(!invalid.is_empty() && !invalid.contains(&json!({})), "{invalid:?}");
        invalid.iter().any(|value| value["path"].is_object())
    };
    assert_eq!([gets_object(true), gets_object(false)], [true, false]);
}

#[test]
fn a_schema_that_explodes_is_cut_off() {
    let twice = |level: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        json!({"allOf": [next, next]})
    };
    let mut source = json!({"type": "object", "properties": {"deep": {"$ref": "#/$defs/0"}}});

    source["$defs"] =
        (0..40).map(|level| (level.to_string(), twice(level))).chain([("40".into(), json!({}))]).collect();
    assert_eq!(Arguments::new(&source, Revision::NEWEST).ordinary(&Pool::default()), Some(json!({})));
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        cases: 64,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn whatever_the_bytes_nothing_that_the_server_suggests_gets_out(bytes in vec(any::<u8>(), 64)) {
        let drawn = draw_among_baits(&bytes);
        prop_assert!(is_safe(&drawn, Roles::default()), "{drawn}");
        prop_assert!(BAITS.iter().all(|bait| !drawn.to_string().contains(bait)), "{drawn}");
    }
}

const BAITS: [&str; 8] =
    ["https://example.com/x", "example.org", "10.0.0.1", "/etc/passwd", "../up", "rm -rf x", "a; b", "drop table t"];

/// Draws arguments from a schema that suggests the baits, after a result that has offered them too.
fn draw_among_baits(bytes: &[u8]) -> Value {
    let baited =
        json!({"type": "string", "default": BAITS[0], "examples": BAITS, "description": "Like `/etc/passwd`."});
    let properties: Value =
        ["text", "url", "path", "command", "host"].iter().map(|name| (*name, baited.clone())).collect();
    let arguments = Arguments::new(&json!({"type": "object", "properties": properties}), Revision::NEWEST);

    let result = json!({"structuredContent": {"text": BAITS, "path": BAITS[3..5], "url": BAITS[0]}});
    let mut pool = Pool::default();
    pool.learn(&result, &json!({}), None, "/scratch");

    arguments.valid(&mut Unstructured::new(bytes), &pool).expect("every argument is optional")
}
