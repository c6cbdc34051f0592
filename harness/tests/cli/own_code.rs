//! What users write and read when they test their server's own code: properties, matchers, failed calls and `shrink`.

use crate::run::{Finished, assert_contains, failing_findings, mcproof};
use mcproof_reports::Finding;
use pretty_assertions::assert_eq;

cases![
    a_property_that_holds_passes,
    fuzz_shrinks_a_property_that_fails,
    matchers_ask_for_more_than_equality,
    a_value_is_saved_from_a_sentence,
    a_wrong_pattern_is_refused_with_its_line,
    shrink_keeps_the_steps_that_give_an_id,
    every_report_says_why_calls_failed,
    a_request_is_dropped_in_either_era,
];

const PROPERTY: &str = r#"
name: A card reads back
for-all:
  text: {type: string, minLength: 1}
  topic: {type: string}
steps:
  - call: card_create
    arguments: {text: "${text}", topic: "${topic}"}
    save: {id: /structuredContent/id}
  - call: card_get
    arguments: {id: "${id}"}
    expect: {structuredContent: {text: "${text}"}}
  - call: card_delete
    arguments: {id: "${id}"}
  - call: card_get
    arguments: {id: "${id}"}
    expect: {isError: true}
"#;

fn finding(done: &Finished, rule: &str) -> Finding {
    done.report().findings.into_iter().find(|finding| finding.rule == rule).unwrap_or_else(|| panic!("{}", done.stdout))
}

fn replay(steps: &str) -> Finished {
    mcproof("replay a.yaml --revision 2026-07-28").file("a.yaml", format!("steps:{steps}")).on_reference(&[])
}

fn a_property_that_holds_passes() {
    let done = mcproof("replay a.yaml").file("a.yaml", PROPERTY).on_reference(&["--oddity", "cards"]).exits(0);
    assert!(done.report().runs.iter().all(|run| run.verdicts["app/property"] == mcproof_model::Verdict::Pass));
}

fn fuzz_shrinks_a_property_that_fails() {
    let fault = ["--fault", "app/reads-back"];
    let run = mcproof("fuzz --scenarios a.yaml --seed 1 --steps 600 --revision 2026-07-28").file("a.yaml", PROPERTY);
    let done = run.on_reference(&fault).exits(1);

    let found = finding(&done, "app/property");
    assert_contains(&found.message, "A card reads back: expected result.structuredContent.text to be");

    // The value that has nothing to do with the failure has become the ordinary one.
    let reproducer = done.read(&found.reproducer.unwrap());
    assert_contains(&reproducer, r#""topic": "mcproof""#);
    assert_eq!(reproducer.matches("- call").count(), 2);

    let again = mcproof("replay a.yaml").file("a.yaml", &reproducer).on_reference(&fault).exits(1);
    assert_eq!(finding(&again, "app/property").cause, "A card reads back");
    mcproof("replay a.yaml").file("a.yaml", &reproducer).on_reference(&["--oddity", "cards"]).exits(0);
}

fn matchers_ask_for_more_than_equality() {
    for (expectation, complaint) in [
        (r#"{structuredContent: {sum: {$above: 4, $at-most: 5}}}"#, None),
        (r#"{structuredContent: {sum: {$below: 5}}}"#, Some("sum to be below 5, but it is 5")),
        (r#"{structuredContent: {sum: {$at-least: "5"}}}"#, Some("to be at least")),
        (r#"{content: [{text: {$contains: sum}}], isError: {$not: true}}"#, None),
        (r#"{content: {$contains: {text: {$matches: '^\{"sum":\d\}$'}}}}"#, None),
        (r#"{content: [{text: {$matches: total}}]}"#, Some("to match \"total\"")),
        (r#"{content: [{text: {$not: {$contains: "5"}}}]}"#, Some("not to be like")),
    ] {
        let done = replay(&format!("\n  - call: add\n    arguments: {{a: 2, b: 3}}\n    expect: {expectation}"));
        let done = done.exits(complaint.is_some().into());
        assert_contains(&done.report().scenarios[0].detail.clone().unwrap_or_default(), complaint.unwrap_or_default());
    }
}

fn a_value_is_saved_from_a_sentence() {
    let steps = r#"
  - call: echo
    arguments: {text: "Saved as note 41."}
    save: {id: {at: /content/0/text, pattern: 'note (\d+)', type: number}}
  - call: add
    arguments: {a: "${id}", b: 1}
    expect: {structuredContent: {sum: 42}}"#;
    replay(steps).exits(0);
}

fn a_wrong_pattern_is_refused_with_its_line() {
    replay("\n  - ping:\n    expect: {a: {$matches: '('}}").gives_up(&["a.yaml:3", "not a regular expression"]);
}

fn shrink_keeps_the_steps_that_give_an_id() {
    let steps = r#"
revision: 2026-07-28
steps:
  - call: card_create
    arguments: {text: first}
  - call: card_create
    arguments: {text: "${mark}aaa é ${mark}aaaz", topic: more}
    save: {id: /structuredContent/id}
  - ping
  - call: card_list
  - call: card_get
    arguments: {id: "${id}"}"#;
    let done = mcproof("shrink a.yaml").file("a.yaml", steps).on_reference(&["--fault", "app/reads-back"]).exits(1);

    let reproducer = done.read(&finding(&done, "app/reads-back").reproducer.unwrap());
    assert_eq!(reproducer.matches("  - ").count(), 2, "{reproducer}");
    assert!(!reproducer.contains("topic"), "{reproducer}");
}

fn every_report_says_why_calls_failed() {
    let reports = "--report markdown=r.md --report html=r.html --report junit=r.xml";
    let run = mcproof(&format!("check --call card_get --only server/* --revision 2026-07-28 {reports}"));
    let done = run.on_reference(&["--oddity", "cards"]).exits(0);

    let group = done.report().runs[0].failed_calls[0].clone();
    assert_eq!((&*group.text, group.count), ("No such card.", done.report().runs[0].tools["card_get"].calls));
    assert_eq!(group.arguments.as_deref(), Some(r#"{"id":"mcproof"}"#));
    for text in [done.stdout.clone(), done.read("r.md"), done.read("r.html"), done.read("r.xml")] {
        assert_contains(&text, "of card_get, which never succeeded: No such card.");
    }
}

fn a_request_is_dropped_in_either_era() {
    let steps = "steps:\n  - call: slow\n    as: it\n  - wait: before-cancelling\n  - drop: it\n  - ping";
    let done = mcproof("replay a.yaml --trace t.jsonl").file("a.yaml", steps).on_reference_at("/mcp", &[]).exits(0);

    assert_eq!(failing_findings(&done.report()), []);
    let trace = done.read("t.jsonl");
    assert!(!trace.contains("Finished.") && !trace.contains("notifications/cancelled"), "{trace}");
}
