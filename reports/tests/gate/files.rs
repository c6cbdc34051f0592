//! JSON reports that are read back. `UPDATE_DOCS=1` rewrites the published schema.

use crate::*;
use mcproof_reports::Format;
use pretty_assertions::assert_eq;
use serde_json::Value;

/// Written by version 0.1.0, and never to be changed.
const RELEASED: &str = include_str!("../released.json");

#[test]
fn the_published_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/report.schema.json");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, json::schema()).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), json::schema(), "run this test with UPDATE_DOCS=1");
}

#[test]
fn the_schema_accepts_reports_and_refuses_others() {
    let schema = jsonschema::validator_for(&serde_json::from_str(&json::schema()).unwrap()).unwrap();
    let is_valid = |text: &str| schema.is_valid(&serde_json::from_str(text).unwrap());
    assert!(
        [RELEASED, include_str!("../sample.json"), &json::render(&shard(1, 2, failing(&["a"])))].map(is_valid)
            == [true; 3]
    );
    for (old, new) in [("\"pass\"", "\"ok\""), ("\"2026-07-28\"", "\"2026\""), ("\"format\": 1", "\"format\": 2")] {
        assert!(!is_valid(&RELEASED.replace(old, new)), "{new}");
    }
}

#[test]
fn a_released_report_opens_whole() {
    fn assert_within(old: &Value, new: &Value) {
        match old {
            Value::Object(members) => members.iter().for_each(|(key, member)| assert_within(member, &new[key])),
            Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| assert_within(item, &new[index])),
            _ => assert_eq!(old, new),
        }
    }
    let report = json::parse(RELEASED).unwrap();
    assert_within(&serde_json::from_str(RELEASED).unwrap(), &serde_json::to_value(&report).unwrap());
    assert_holds(&Format::Badge.render(&report), "3 rules broken · 11 tools not called");
    for format in Format::ALL.into_iter().filter(|format| ![Format::Badge, Format::Lcov].contains(format)) {
        assert_holds(&format.render(&report), "Progress went from 1 to 1.");
    }
}

#[test]
fn comments_and_line_endings_do_not_matter() {
    let saved = format!("// Ours.\r\n{}\r\n\r\n", RELEASED.replace(",\n", ", /* so */ \t\r\n"));
    assert_eq!(json::parse(&saved), json::parse(RELEASED));
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    for (old, new, cause) in [
        ("\"format\": 1", "\"format\": 7", "the file has format 7"),
        ("\"transport\": \"stdio\"", "\"transport\": \"pipe\"", "unknown variant `pipe`"),
        ("\"requests\": 819", "\"requests\": \"819\"", "expected u64"),
        ("\"interrupted\": false", "\"interrupted\" false", "colon"),
    ] {
        let source = RELEASED.replacen(old, new, 1);
        let mistake = json::parse(&source).unwrap_err();
        assert_holds(&mistake.message, cause);
        assert_eq!(
            source[..mistake.offset].matches('\n').count(),
            source[..source.find(new).unwrap()].matches('\n').count()
        );
    }
    assert!(json::parse(&"[".repeat(100_000)).is_err() && json::parse("").is_err());
}
