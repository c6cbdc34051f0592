//! What mcproof says when a server asks, and what it makes of fixtures.

use crate::run::{BINARY, LEGACY, MODERN, assert_contains, mcproof};
use mcproof_model::Verdict;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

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

fn only_a_read_only_tool_has_its_form_accepted() {
    let form = json!({"type": "object", "properties": {"sure": {"type": "boolean"}}, "required": ["sure"]});
    for (command, is_read_only) in [("check", true), ("check", false), ("fuzz --steps 2000 --seed 1", false)] {
        let script = json!({
            "tools/list": {"tools": [tool("wipe", is_read_only)]},
            "tools/call": {"content": []},
            "asks": {"message": "Are you sure?", "requestedSchema": form},
        });
        let done = mcproof(&format!("{command} --call all --revision {LEGACY}")).on_mock(&script);
        let actions: Vec<_> = done.received().into_iter().map(|message| message["result"]["action"].clone()).collect();
        assert!(actions.contains(&json!("decline")) && actions.contains(&json!("cancel")), "{command}: {actions:?}");
        assert_eq!(actions.contains(&json!("accept")), is_read_only, "{command}");
    }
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
