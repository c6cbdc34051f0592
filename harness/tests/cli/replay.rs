//! Scenario files from end to end.

use crate::run::{Finished, LEGACY, MODERN, assert_contains, failing_findings, mcproof};
use mcproof_reports::Outcome;
use pretty_assertions::assert_eq;

cases![
    saved_values_keep_their_type,
    a_failed_expectation_names_its_line,
    a_failed_expect_error_names_its_line,
    a_notification_is_awaited,
    a_notification_that_never_comes_fails,
    requests_stay_in_flight,
    connections_are_told_apart,
    an_unmet_requirement_skips,
    the_cache_follows_its_clock_and_notifications,
    a_folder_is_run_in_order_on_fresh_servers,
    a_mistake_stops_everything_before_the_server_starts,
    files_that_cannot_be_read,
    a_reproducer_fails_until_the_server_is_mended,
    a_reproducer_awaits_a_task_instead_of_polling_it_once,
];

/// The first step is on line 2.
fn replay(steps: &str) -> Finished {
    mcproof("replay a.yaml").file("a.yaml", format!("steps:{steps}")).on_reference(&[])
}

#[track_caller]
fn assert_passes(done: Finished) {
    let scenarios = done.exits(0).report().scenarios;
    let outcomes: Vec<_> = scenarios.iter().map(|scenario| (scenario.revision.date(), scenario.outcome)).collect();
    assert_eq!(outcomes, [(LEGACY, Outcome::Passed), (MODERN, Outcome::Passed)]);
}

#[track_caller]
fn assert_fails(done: Finished, detail: &str) {
    let done = done.exits(1);
    for scenario in done.report().scenarios {
        assert_eq!(scenario.outcome, Outcome::Failed);
        assert_contains(&scenario.detail.unwrap(), detail);
    }

    assert_contains(&done.stdout, detail.split(' ').next().unwrap());
}

fn saved_values_keep_their_type() {
    assert_passes(replay(
        r#"
  - call: add
    arguments: {a: 2, b: 3}
    save: {sum: /structuredContent/sum, again: /content/0/text/sum}
  - call: add
    arguments: {a: "${sum}", b: "${again}"}
    expect: {structuredContent: {sum: 10}}
  - read: ref://squares/${sum}
    expect: {contents: [{text: "25"}]}
  - call: echo
    arguments: {text: "$${sum} is ${sum}"}
    save: {said: /content/0/text}
    expect: {content: [{text: "$${sum} is 5"}]}
  - call: echo
    arguments: {text: "${said}"}
    expect: {content: [{text: "$${sum} is 5"}]}"#,
    ));
}

fn a_failed_expectation_names_its_line() {
    let steps = "
  - ping
  - call: add
    arguments: {a: 2, b: 2}
    expect: {structuredContent: {sum: 5}}";

    assert_fails(replay(steps), "a.yaml:3: expected result.structuredContent.sum to be 5, but it is 4");
    assert_fails(replay("\n  - request: no/such\n    expect: {}"), "a.yaml:2: expected a result, but the server");
    assert_fails(replay("\n  - list: tools\n    save: {a: /nothing}"), "a.yaml:2: there is nothing at /nothing");
}

fn a_failed_expect_error_names_its_line() {
    let steps = "
  - request: no/such
    expect-error: -32601
  - request: no/such
    expect-error: -32602";

    assert_fails(replay(steps), "a.yaml:4: expected error.code to be -32602, but it is -32601");
    assert_fails(replay("\n  - list: tools\n    expect-error:"), "a.yaml:2: expected an error, but the server");
}

fn a_notification_is_awaited() {
    let scenario = "steps:
  - subscribe: {resourceSubscriptions: [ref://note]}
  - call: set_note
    arguments: {text: hello}
  - await: notifications/resources/updated
    expect: {uri: ref://note}
    save: {uri: /uri}
  - read: ${uri}
    expect: {contents: [{text: hello}]}";

    assert_passes(mcproof("replay a.yaml").file("a.yaml", scenario).on_reference(&[]));
    assert_passes(mcproof("replay a.yaml").file("a.yaml", scenario).on_reference_at("/mcp", &[]));
}

fn a_notification_that_never_comes_fails() {
    let run = mcproof("replay a.yaml --timeout 1s").file("a.yaml", "steps:\n  - await: notifications/message");
    assert_fails(run.on_reference(&[]), "a.yaml:2: no `notifications/message` came in 1s");
}

fn requests_stay_in_flight() {
    assert_passes(replay(
        "
  - call: slow
    as: first
  - call: echo
    arguments: {text: two}
    as: second
  - call: echo
    arguments: {text: three}
    as: third
  - await: third
    expect: {content: [{text: three}]}
  - await: first
    expect: {content: [{type: text}]}
  - await: second
    expect: {content: [{text: two}]}",
    ));
}

fn connections_are_told_apart() {
    let scenario = |count| {
        format!(
            "steps:
  - connect: writer
  - connect: reader
  - call: increment
    on: writer
  - read: ref://counter
    on: writer
    expect: {{contents: [{{text: '1'}}]}}
  - read: ref://counter
    on: reader
    expect: {{contents: [{{text: '{count}'}}]}}"
        )
    };

    // On stdio each has a process of its own. On HTTP they share one.
    assert_passes(mcproof("replay a.yaml").file("a.yaml", scenario(0)).on_reference(&[]));
    assert_passes(mcproof("replay a.yaml").file("a.yaml", scenario(1)).on_reference_at("/mcp", &[]));
}

fn an_unmet_requirement_skips() {
    let scenario = "requires: [tools, modern]\nsteps:\n  - list: tools\n    when: http\n    expect-error:";
    let report = mcproof("replay a.yaml").file("a.yaml", scenario).on_reference(&[]).exits(0).report();
    let outcomes: Vec<_> = report.scenarios.iter().map(|result| (result.outcome, result.detail.as_deref())).collect();
    assert_eq!(outcomes, [(Outcome::Skipped, Some("a.yaml: it requires `modern`")), (Outcome::Passed, None)]);
}

fn the_cache_follows_its_clock_and_notifications() {
    let read = |count| format!("{{read: 'ref://counter', cached: true, expect: {{contents: [text: '{count}']}}}}");
    let steps = [
        &read(0),
        "call: increment",
        &read(0),
        "advance: 1h",
        &read(1),
        "subscribe: {resourceSubscriptions: [ref://counter]}",
        "call: increment",
        "await: notifications/resources/updated",
        &read(2),
    ];
    let scenario = format!("revision: {MODERN}\nsteps:\n  - {}", steps.join("\n  - "));
    let report = mcproof("replay a.yaml").file("a.yaml", scenario).on_reference(&[]).exits(0).report();

    assert_eq!(
        report.scenarios[0].log[..3],
        [
            "line 3: read ref://counter was fetched from the server",
            "line 5: read ref://counter was served from the cache",
            "line 7: read ref://counter was fetched from the server",
        ]
    );
}

fn a_folder_is_run_in_order_on_fresh_servers() {
    let scenario = "steps: [{call: increment, expect: {structuredContent: {count: 1}}}]";
    let run = mcproof(&format!("replay all --revision {MODERN}")).file("all/notes.txt", "not a scenario");
    let report = run.file("all/b/c.yml", scenario).file("all/a.yaml", scenario).on_reference(&[]).exits(0).report();
    let played: Vec<_> = report.scenarios.iter().map(|result| (result.file.as_str(), result.name.as_str())).collect();

    assert_eq!(played, [("all/a.yaml", "a"), ("all/b/c.yml", "c")]);
}

fn a_mistake_stops_everything_before_the_server_starts() {
    let run = mcproof("replay a.yaml b.yaml").file("a.yaml", "steps: [ping]").file("b.yaml", "steps:\n  - cal: add\n");
    let done = run.on(&["sh", "-c", ": > started"]).gives_up(&["b.yaml:2:5", "did you mean `call`?"]);
    assert!(!done.path("started").exists());
}

fn files_that_cannot_be_read() {
    mcproof("replay a.yaml").on_reference(&[]).gives_up(&["could not read a.yaml"]);
    mcproof("replay tmp").on_reference(&[]).gives_up(&["tmp holds no .yaml files"]);
    mcproof("replay a.yaml").file("a.yaml", b"name: caf\xe9").on_reference(&[]).gives_up(&["save it as UTF-8"]);
}

fn a_reproducer_fails_until_the_server_is_mended() {
    let fault = ["--fault", "jsonrpc/unknown-method-is-error"];
    let found = mcproof(&format!("check --revision {MODERN}")).on_reference(&fault).exits(1);
    let reproducer = found.read(found.report().findings[0].reproducer.as_ref().unwrap());
    let again = || mcproof("replay a.yaml").file("a.yaml", &reproducer);

    assert_eq!(failing_findings(&again().on_reference(&fault).exits(1).report()), [(fault[1], "unknown-method")]);
    again().on_reference(&[]).exits(0);
}

fn a_reproducer_awaits_a_task_instead_of_polling_it_once() {
    let check = mcproof(&format!("check --revision {MODERN} --call job --only scenario:life-cycle"));
    let found = check.on_reference(&["--fault", "tasks/durable-on-creation"]).exits(1);
    let reproducer = found.read(found.report().findings[0].reproducer.as_ref().unwrap());
    assert!(reproducer.ends_with("    as: job\n  - await: job\n"), "{reproducer}");
}
