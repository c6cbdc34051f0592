//! The rule listings agree with the declarations.

use mcproof_model::rules;
use mcproof_reports::{hosts, rulebook};
use serde_json::Value;

#[test]
fn the_generated_pages_are_current() {
    for (name, text) in [("rules.md", rulebook::markdown()), ("host-limits.md", hosts::page())] {
        let path = format!("{}/../docs/{name}", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        let is_current = std::fs::read_to_string(path).is_ok_and(|page| page == text);
        assert!(is_current, "docs/{name} is out of date: run `UPDATE_DOCS=1 cargo test -p mcproof-reports`");
    }
}

#[test]
fn every_listing_has_every_rule() {
    let (table, json) = (rulebook::table(), serde_json::from_str::<Vec<Value>>(&rulebook::json()).unwrap());
    assert_eq!(json.len(), rules::all().count());
    for (rule, listed) in rules::all().zip(json) {
        assert_eq!(listed["id"], rule.id);
        assert!(table.contains(&format!("  {} ", rule.id)), "{} is not in the table", rule.id);
        assert!(rulebook::explain(rule).contains(listed["link"].as_str().unwrap()));
    }
}
