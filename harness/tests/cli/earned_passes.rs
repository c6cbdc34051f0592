//! PASSED is said only of a server that was tested, and a slow server is not blamed for being slow.

use crate::{
    http_mock::{HttpMock, Reply, response},
    run::{BINARY, LEGACY, MODERN, assert_contains, failing_findings, mcproof, revisions},
};
use mcproof_model::wire;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

cases![
    a_feature_that_always_fails_inside_leaves_the_run_unfinished,
    a_list_that_only_a_gateway_answers_leaves_the_run_unfinished,
    a_tool_that_refuses_on_purpose_has_been_tested,
    a_template_may_turn_down_every_guess,
    a_scenario_may_expect_a_failure,
    the_first_answer_over_http_gets_the_time_of_a_start,
    an_era_that_times_out_leaves_the_run_unfinished,
    an_era_that_the_server_declines_is_not_judged,
    a_server_that_answers_after_a_long_call_has_not_hung,
    a_fuzzer_does_not_pass_a_server_that_hangs_as_its_time_ends,
    a_slow_start_is_not_taken_from_the_time_for_fuzzing,
];

const LISTS: &str = "--only scenario:server/lists";

fn working() -> Value {
    json!({
        "tools/list": {"tools": [{"name": "a", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": []},
        "resources/list": {"resources": [{"name": "a", "uri": "mock://a"}]},
        "resources/read": {"contents": [{"uri": "mock://a", "text": "a"}]},
        "prompts/list": {"prompts": [{"name": "a"}]},
        "prompts/get": {"messages": []},
    })
}

/// The working script, with another answer to one method.
fn with(method: &str, answer: Value) -> Value {
    let mut script = working();
    script[method] = answer;
    script
}

fn failed_call(text: &str) -> Value {
    with("tools/call", json!({"isError": true, "content": [{"type": "text", "text": text}]}))
}

/// The mock is no model of good behaviour, so only a crash or a hang fails these runs.
fn lenient(command: &str) -> crate::run::Run {
    mcproof(&format!("{command} --call all --fail-on robustness --revision {LEGACY}"))
}

fn a_feature_that_always_fails_inside_leaves_the_run_unfinished() {
    lenient("check").on_mock(&working()).exits(0);

    for method in ["tools/list", "tools/call", "resources/list", "resources/read", "prompts/list", "prompts/get"] {
        let done = lenient("check --report badge=badge.svg").on_mock(&with(method, "outage".into())).exits(2);
        assert_contains(&done.report().notes.join("\n"), &format!("Every `{method}` failed inside the server"));
        assert_contains(&done.stdout, "database");
        assert!(!done.stdout.contains("PASSED") && !done.read("badge.svg").contains("passed"), "{method}");
    }

    for text in ["'NoneType' object has no attribute 'execute'", "connect ECONNREFUSED", "Error executing tool a"] {
        lenient("check").on_mock(&failed_call(text)).exits(2);
    }

    let fuzzed = lenient("fuzz --seed 1 --steps 200 --trace trace.jsonl").on_mock(&with("tools/call", "outage".into()));
    let trace = fuzzed.exits(2).read("trace.jsonl");
    mcproof("audit trace.jsonl --fail-on robustness").file("trace.jsonl", trace).finish().exits(2);

    let preview = lenient("check --dry-run").on_mock(&json!({"tools/list": "outage"}));
    assert_contains(&preview.stdout, "Could not list");
}

fn a_list_that_only_a_gateway_answers_leaves_the_run_unfinished() {
    let mock = HttpMock::start(|request| {
        if request.is("prompts/list") { Reply::Raw(response(502, "", "Bad gateway")) } else { Reply::Forward }
    });
    let done = mcproof(&format!("check {LISTS}")).at(&mock.url("/mcp")).exits(2);

    assert_contains(&done.report().notes.join("\n"), "Every `prompts/list` failed");
}

fn a_tool_that_refuses_on_purpose_has_been_tested() {
    for text in ["Error executing tool a: there is no such note", "name 'mcproof' is not defined"] {
        lenient("check").on_mock(&failed_call(text)).exits(0);
    }
}

fn a_template_may_turn_down_every_guess() {
    let with_template_only = |answer: &str| {
        let mut script = with("resources/read", answer.into());
        script["resources/list"] = json!({"resources": []});
        script["resources/templates/list"] =
            json!({"resourceTemplates": [{"name": "a", "uriTemplate": "mock://{id}"}]});
        script
    };

    lenient("check").on_mock(&with_template_only("throw")).exits(0);
    lenient("check").on_mock(&with_template_only("outage")).exits(2);
    lenient("check").on_mock(&with("resources/read", "throw".into())).exits(2);
}

fn a_scenario_may_expect_a_failure() {
    let scenario = "steps:\n  - call: a\n    expect-error: {code: -32603}\n";
    lenient("replay a.yaml").file("a.yaml", scenario).on_mock(&with("tools/call", "outage".into())).exits(0);
}

fn the_first_answer_over_http_gets_the_time_of_a_start() {
    let is_warm = AtomicBool::new(false);
    let mock = HttpMock::start(move |_| {
        if is_warm.swap(true, Ordering::Relaxed) { Reply::Forward } else { Reply::Delay(Duration::from_secs(3)) }
    });
    let done = mcproof(&format!("check {LISTS} --timeout 2s")).at(&mock.url("/mcp")).exits(0);

    assert_eq!(revisions(&done.report()), [LEGACY, MODERN]);
}

fn an_era_that_times_out_leaves_the_run_unfinished() {
    let slow = HttpMock::start(|request| {
        if request.is("server/discover") { Reply::Delay(Duration::from_secs(4)) } else { Reply::Forward }
    });
    let unavailable = HttpMock::start(|request| {
        if request.is("initialize") { Reply::Raw(response(503, "", "Starting")) } else { Reply::Forward }
    });

    for (mock, tested, dropped) in [(slow, LEGACY, MODERN), (unavailable, MODERN, LEGACY)] {
        let done = mcproof(&format!("check {LISTS} --timeout 2s")).at(&mock.url("/mcp")).exits(2);
        assert_eq!(revisions(&done.report()), [tested]);
        assert_contains(&done.report().notes.join("\n"), &format!("{dropped} was not tested"));
        mcproof(&format!("check {LISTS} --revision {tested}")).at(&mock.url("/mcp")).exits(0);
    }
}

fn an_era_that_the_server_declines_is_not_judged() {
    let mock = HttpMock::start(|request| {
        if request.header("mcp-protocol-version") != Some(MODERN) {
            return Reply::Forward;
        }
        let id = serde_json::from_slice::<Value>(&request.body).unwrap()["id"].take();
        let (status, message) = if request.is("server/discover") {
            (200, wire::result(id, json!({"resultType": "complete", "supportedVersions": [LEGACY]})))
        } else {
            (400, wire::error(id, -32022, "Unsupported protocol version"))
        };
        Reply::Raw(response(status, "content-type: application/json\r\n", &message.to_string()))
    });
    let done = mcproof(&format!("check {LISTS}")).at(&mock.url("/mcp")).exits(0);

    assert_eq!(revisions(&done.report()), [LEGACY]);
}

fn a_server_that_answers_after_a_long_call_has_not_hung() {
    let run = lenient("replay a.yaml --timeout 500ms").file("a.yaml", "steps: [call: a, ping]");
    let report = run.on_mock(&with("tools/call", "slow".into())).exits(0).report();
    assert_eq!(failing_findings(&report), []);
    assert_eq!(report.runs[0].tools["a"].successes, 1);
}

fn a_fuzzer_does_not_pass_a_server_that_hangs_as_its_time_ends() {
    let run = lenient("fuzz --seed 1 --time 2s --timeout 3s --startup-timeout 5s");
    let report = run.on_mock(&with("tools/call", "hang".into())).exits(1).report();
    assert_eq!(failing_findings(&report)[0].0, "robustness/no-hang");
}

fn a_slow_start_is_not_taken_from_the_time_for_fuzzing() {
    let server = ["sh", "-c", "sleep 3; exec \"$0\" serve", BINARY];
    let report = mcproof(&format!("fuzz --time 2s --revision {MODERN}")).on(&server).exits(0).report();
    assert_ne!(report.fuzz.unwrap().steps, 0);
}
