//! JSON Schema as tools use it: dialects, how arguments fit, and the limits.

use mcproof_model::{
    Revision::*,
    limits,
    schema::{Fit, Schema, Schemas},
};
use serde_json::{Value, json};

const DRAFT_4: &str = "http://json-schema.org/draft-04/schema#";
const DRAFT_6: &str = "http://json-schema.org/draft-06/schema#";
const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
const DRAFT_2019: &str = "https://json-schema.org/draft/2019-09/schema";

fn schema(source: Value) -> Schema {
    Schema::new(source, V2025_11_25)
}

#[test]
fn a_schema_is_judged_in_its_own_dialect() {
    let tuple = |dialect: Value| json!({"$schema": dialect, "items": [{}]});
    for dialect in [DRAFT_4, DRAFT_6, DRAFT_7, DRAFT_2019] {
        assert!(schema(tuple(dialect.into())).defect().is_none(), "{dialect}");
    }
    assert!(schema(json!({"$schema": DRAFT_4, "minimum": 1, "exclusiveMinimum": true})).defect().is_none());
    assert_eq!(schema(json!({"items": [{}]})).defect().unwrap().pointer, "/items");
    assert!(Schema::new(json!({"items": [{}]}), V2025_06_18).defect().is_none(), "there is no default yet");
    assert!(Schema::new(json!({"type": 1}), V2025_06_18).defect().is_some());
    assert!(schema(json!({"pattern": "(?<"})).defect().is_none(), "another engine may read it");
}

#[test]
fn a_pattern_that_cannot_be_read_is_no_defect_and_hides_none() {
    let unreadable = json!({"pattern": "(?P<n>x)("});
    for dialect in [DRAFT_4, DRAFT_6, DRAFT_7, DRAFT_2019] {
        let nested = json!({"$schema": dialect, "items": unreadable, "patternProperties": {"(": {}}});
        assert!(schema(nested).defect().is_none(), "{dialect}");

        let beside = json!({"$schema": dialect, "properties": {"a": unreadable, "b": {"type": "strnig"}}});
        assert_eq!(schema(beside).defect().unwrap().pointer, "/properties/b/type", "{dialect}");
    }
}

#[test]
fn a_reference_into_the_same_document_leads_somewhere() {
    let definitions = json!({
        "a b": {},
        "named": {"$anchor": "here"},
        "inner": {"$id": "https://example.com/inner", "$defs": {"own": {}}, "items": {"$ref": "#/$defs/own"}},
    });
    for (reference, dangles) in [
        ("#", false),
        ("#/$defs/a%20b", false),
        ("#here", false),
        ("https://example.com/elsewhere#/$defs/a", false),
        ("#/$defs/missing", true),
        ("#/$defs/own", true),
        ("#nowhere", true),
    ] {
        let tool = schema(json!({"$defs": definitions, "anyOf": [{"$ref": reference}]}));
        assert_eq!(
            tool.defect().map(|defect| defect.pointer.as_str()),
            dangles.then_some("/anyOf/0/$ref"),
            "{reference}"
        );
    }

    let data = json!({"$ref": "#/missing"});
    assert!(schema(json!({"default": data, "x-example": data, "properties": {"$ref": {}}})).defect().is_none());
}

#[test]
fn only_ascii_makes_up_a_word_in_a_pattern() {
    for (pattern, text, matches) in [
        (r"\bcaf\b", "café", true),
        (r"\bcaf\b", "cafe", false),
        (r"^é\B$", "é", true),
        (r"^e\B$", "e", false),
        (r"^(?=\w)\w+\b", "café", true),
        (r"^[\b]\b$", "\u{8}", false),
        (r"^[\b]\\b$", "\u{8}\\b", true),
    ] {
        assert_eq!(schema(json!({"pattern": pattern})).check(&json!(text)).unwrap().is_ok(), matches, "{pattern}");

        let by_name = schema(json!({"patternProperties": {pattern: {}}, "additionalProperties": false}));
        assert_eq!(by_name.check(&json!({text: 1})).unwrap().is_ok(), matches, "{pattern}");
    }

    let mismatch = schema(json!({"pattern": r"\ba"})).check(&json!("b")).unwrap().unwrap_err();
    assert_eq!(mismatch.message, r#""b" does not match "\ba""#);
}

#[test]
fn what_a_string_is_said_to_hold_is_not_asserted() {
    let encoded = json!({"contentEncoding": "base64", "contentMediaType": "application/json"});
    let source = json!({"$schema": DRAFT_7, "properties": {"a": encoded, "contentEncoding": {"type": "string"}}});
    assert!(schema(source.clone()).check(&json!({"a": "not base64"})).unwrap().is_ok());
    assert!(schema(source).check(&json!({"contentEncoding": 1})).unwrap().is_err());
}

#[test]
fn a_dialect_that_is_not_known_decides_nothing() {
    let strange = schema(json!({"$schema": "https://example.com/own", "type": 1}));
    assert!(!strange.has_known_dialect() && strange.defect().is_none() && strange.check(&json!(1)).is_none());
    assert_eq!(strange.fit(&json!({})), Fit::Unknown);
    assert!(schema(json!({})).has_known_dialect());
}

#[test]
fn only_what_no_validator_repairs_is_invalid() {
    let tool = schema(json!({
        "properties": {
            "name": {"type": "string"},
            "size": {"type": "integer", "default": 1, "maximum": 9},
            "free": {},
            "list": {"type": "array"},
            "inner": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
        },
        "required": ["name", "size", "free"],
    }));
    let but = |key: &str, value: Option<Value>| {
        let mut arguments = json!({"name": "a", "size": 1, "free": 1});
        arguments.as_object_mut().unwrap().remove(key);
        value.into_iter().for_each(|value| arguments[key] = value);
        tool.fit(&arguments)
    };
    for (key, value, expected) in [
        ("list", None, Fit::Valid),
        ("name", None, Fit::Invalid),
        ("name", Some(json!({})), Fit::Invalid),
        ("name", Some(json!(5)), Fit::Repairable),
        ("size", None, Fit::Repairable),
        ("size", Some(json!(10)), Fit::Repairable),
        ("free", None, Fit::Repairable),
        ("list", Some(json!({})), Fit::Repairable),
        ("inner", Some(json!({})), Fit::Repairable),
        ("inner", Some(json!({"name": {}})), Fit::Repairable),
    ] {
        assert_eq!(but(key, value.clone()), expected, "{key}: {value:?}");
    }
}

#[test]
fn a_member_that_another_calls_for_is_a_matter_of_dialect() {
    let properties = json!({"b": {"type": "string"}, "c": {"type": "string", "default": ""}});
    let fit = |mut source: Value, revision| {
        source["properties"] = properties.clone();
        Schema::new(source, revision).fit(&json!({"a": 1}))
    };
    assert_eq!(fit(json!({"dependentRequired": {"a": ["b"]}}), V2025_11_25), Fit::Dialectal);
    assert_eq!(fit(json!({"dependentRequired": {"a": ["c"]}}), V2025_11_25), Fit::Repairable);
    assert_eq!(fit(json!({"$schema": DRAFT_7, "dependencies": {"a": ["b"]}}), V2025_11_25), Fit::Dialectal);
    assert!(Schema::new(json!({}), V2025_06_18).dependency_keywords().is_empty());
}

#[test]
fn a_value_that_breaks_a_schema_is_told_where() {
    let numbers = schema(json!({"items": {"type": "number"}}));
    assert!(matches!(numbers.check(&json!([1])), Some(Ok(()))));
    assert_eq!(numbers.check(&json!([1, "a"])).unwrap().unwrap_err().pointer, "/1");
    assert_eq!(numbers.source()["items"]["type"], "number");
}

#[test]
fn a_pattern_that_takes_too_long_decides_nothing() {
    let (slow, text) = (json!({"pattern": "^(?=a)(a+)+\\1$"}), json!(format!("{}!", "a".repeat(40))));
    assert!(schema(slow.clone()).check(&text).is_none());
    assert!(schema(json!({"anyOf": [slow, {"type": "null"}]})).check(&text).is_none());
    assert!(schema(json!({"anyOf": [{"type": "null"}]})).check(&text).unwrap().is_err());
}

/// Definitions that each lead to the next in so many ways.
fn chain(length: usize, ways: usize, reference: impl Fn(usize) -> Value) -> Value {
    let link = |at| (format!("d{at}"), json!({"$anchor": format!("a{at}"), "allOf": vec![reference(at + 1); ways]}));
    let mut links: Value = (0..length).map(link).collect();
    links[format!("d{length}")] = json!({"$anchor": format!("a{length}"), "required": ["a"]});
    json!({"$defs": links, "allOf": [reference(0)], "properties": {"a": {"type": "string"}}})
}

fn by_pointer(at: usize) -> Value {
    json!({"$ref": format!("#/$defs/d{at}")})
}

#[test]
fn each_limit_is_named_and_nothing_below_it() {
    let patterns =
        |count| json!({"anyOf": vec![json!({"pattern": "a"}); count], "patternProperties": {"a": {}, "b": {}}});
    let values = |count| json!({"$ref": "#/enum", "enum": vec![0; count]});
    for (source, excess) in [
        (values(limits::SCHEMA_VALUES - 3), None),
        (values(limits::SCHEMA_VALUES - 2), Some("is too large")),
        (patterns(limits::SCHEMA_PATTERNS - 2), None),
        (patterns(limits::SCHEMA_PATTERNS - 1), Some("has too many patterns")),
        (chain(80, 1, by_pointer), None),
        (chain(90, 1, by_pointer), Some("leads too deep through its references")),
        (chain(90, 1, |at| json!({"$ref": format!("#a{at}")})), Some("leads too deep through its references")),
    ] {
        assert_eq!(schema(source).excess(), excess);
    }
    assert!(schema(patterns(limits::SCHEMA_PATTERNS)).check(&json!(1)).is_none());
}

#[test]
fn where_references_multiply_a_mismatch_has_no_place() {
    let is_placed = |source| schema(source).check(&json!({"a": {}})).unwrap().is_err_and(|why| why.pointer == "/a");
    let tree = |ways: &[&str]| {
        let mut properties: Value = ways.iter().map(|way| (*way, json!({"$ref": "#"}))).collect();
        properties["a"] = json!({"type": "string"});
        json!({"properties": properties})
    };
    assert!(is_placed(chain(4, 2, by_pointer)) && is_placed(tree(&["left"])));
    assert!(!is_placed(chain(18, 2, by_pointer)) && !is_placed(tree(&["left", "right"])));
    let sources = [chain(4, 2, by_pointer), tree(&["left", "right"]), chain(18, 2, by_pointer)];
    assert_eq!(sources.map(|source| schema(source).is_multiplying()), [false, false, true]);
    assert_eq!(schema(tree(&["left", "right"])).fit(&json!({"a": {}})), Fit::Repairable);
}

#[test]
fn the_store_is_emptied_by_a_server_that_keeps_inventing_schemas() {
    let mut store = Schemas::default();
    let (first, _) = store.keep(&json!({"type": "object"}), V2025_11_25);
    let mut keep_large = |number: usize| {
        store.keep(&json!({"enum": vec![number; 90_000]}), V2025_11_25);
        store.get(first).is_some()
    };
    assert_eq!([0, 0, 1, 2, 3, 4, 5, 6].map(&mut keep_large), [true, true, true, true, true, true, true, false]);
}
