//! What mcproof says when a server asks, and what it makes of fixtures.

use crate::run::{BINARY, LEGACY, MODERN, assert_contains, mcproof};
use mcproof_model::Verdict;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use std::collections::BTreeSet;

cases![
    only_a_read_only_tool_has_its_form_accepted,
    a_scenario_says_how_to_answer,
    every_fixture_rule_passes_on_the_reference_server,
    a_missing_fixture_is_not_exercised,
    without_the_suite_a_fixture_is_not_called,
];

fn tool(name: &str, is_read_only: bool) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": is_read_only}})
}

/// The actions with which this command answers a form that the tool sends at every call.
fn form_actions(command: &str, is_read_only: bool) -> BTreeSet<String> {
    let form = json!({"type": "object", "properties": {"sure": {"type": "boolean"}}, "required": ["sure"]});
    let script = json!({
        "tools/list": {"tools": [tool("wipe", is_read_only)]},
        "tools/call": {"content": []},
        "asks": {"message": "Are you sure?", "requestedSchema": form},
    });

    let received = mcproof(&format!("{command} --call all --revision {LEGACY}")).on_mock(&script).received();
    received.iter().filter_map(|message| message["result"]["action"].as_str()).map(String::from).collect()
}

fn only_a_read_only_tool_has_its_form_accepted() {
    assert_eq!(Vec::from_iter(form_actions("check", true)), ["accept", "cancel", "decline"]);
    assert_eq!(Vec::from_iter(form_actions("check", false)), ["cancel", "decline"]);

    // The fuzzer seldom cancels, and what it calls depends on how fast the tool has been. So one run may miss it.
    let fuzz = |seed| form_actions(&format!("fuzz --steps 2000 --seed {seed}"), false);
    let actions: BTreeSet<_> = (1..=4).flat_map(fuzz).collect();
    assert_eq!(Vec::from_iter(actions), ["cancel", "decline"]);
}

fn a_scenario_says_how_to_answer() {
    let scenario = r#"
steps:
  - call: ask_name
    form: {name: Ada}
    expect: {content: [{text: 'The user said: {"name":"Ada"}'}]}
  - call: ask_name
    expect: {isError: true}
  - call: ask_name
    input: accept
    form: false
    expect: {isError: true}
"#;
    let report = mcproof("replay a.yaml").file("a.yaml", scenario).on_reference(&[]).exits(0).report();

    assert_eq!(report.scenarios.len(), 2);
}

fn fixture_verdicts(run: &mcproof_reports::Run) -> Vec<Verdict> {
    let verdicts = run.verdicts.iter().filter(|(rule, _)| rule.starts_with("fixture/")).map(|(_, verdict)| *verdict);
    verdicts.filter(|verdict| *verdict != Verdict::NotApplicable).collect()
}

fn every_fixture_rule_passes_on_the_reference_server() {
    let report = mcproof("check --suite fixture").on(&[BINARY, "serve", "--suite", "fixture"]).exits(0).report();
    assert_eq!(
        report.runs.iter().map(fixture_verdicts).collect::<Vec<_>>(),
        [vec![Verdict::Pass; 5], vec![Verdict::Pass; 6]]
    );
    assert_eq!(
        (report.runs[1].revision.date(), report.runs[1].verdicts["mrtr/state-integrity"]),
        (MODERN, Verdict::Pass)
    );
}

fn partial_server() -> Value {
    let tools = [tool("test_simple_text", true), tool("test_everything_else", true)];
    json!({"tools/list": {"tools": tools}, "tools/call": {"content": [{"type": "text", "text": "Hello."}]}})
}

fn a_missing_fixture_is_not_exercised() {
    let done = mcproof("check --suite fixture").on_mock(&partial_server()).exits(0);
    assert_eq!(fixture_verdicts(&done.report().runs[0]), [Verdict::NotExercised; 5]);
    assert_contains(&done.report().notes.concat(), "these fixtures are missing: test_image_content, ");

    let names: Vec<_> = done.params("tools/call").into_iter().map(|mut call| call["name"].take()).collect();
    assert!(names.contains(&json!("test_simple_text")) && !names.contains(&json!("test_everything_else")));
}

fn without_the_suite_a_fixture_is_not_called() {
    let done = mcproof("check").on_mock(&partial_server()).exits(0);
    assert!(done.params("tools/call").iter().all(|call| call["name"] != "test_simple_text"));
}
