//! Commands that are no servers, servers that crash, and servers whose timing must not sway a verdict.

use crate::{
    run::{assert_contains, failing_findings, mcproof},
    simulated,
};
use mcproof_model::Verdict;
use pretty_assertions::assert_eq;
use serde_json::json;

cases![
    a_missing_program,
    a_command_in_quotes,
    a_file_that_cannot_be_run,
    a_program_that_exits_at_once,
    only_the_tail_of_stderr_is_shown,
    a_program_that_never_answers,
    a_program_that_echoes,
    a_program_that_is_no_server,
    a_program_that_floods,
    every_command_gives_up_alike,
    a_crash_is_one_finding_and_the_run_goes_on,
    two_triggers_are_two_findings,
    text_that_comes_out_at_exit_is_blamed_on_no_message,
    a_hang_is_one_finding,
    a_clock_that_shows_whole_seconds_leaves_no_doubt,
    roots_that_are_asked_for_late_are_still_changed,
];

const IMPATIENT: &str = "check --startup-timeout 2s --timeout 1s";

fn a_missing_program() {
    mcproof("check").on(&["./no-such-server"]).gives_up(&["the program `./no-such-server` was not found"]);
}

fn a_command_in_quotes() {
    mcproof("check").on(&["python server.py"]).gives_up(&["without quotes"]);
}

fn a_file_that_cannot_be_run() {
    mcproof("check").file("server.py", "").on(&["./server.py"]).gives_up(&["could not be started", "ermission"]);
}

fn a_program_that_exits_at_once() {
    let done = mcproof("check").on(&["sh", "-c", "echo 'No module named mcp' >&2; exit 7"]);
    done.gives_up(&["exited with status 7 before it answered `initialize`", "stderr:\nNo module named mcp"]);
}

fn only_the_tail_of_stderr_is_shown() {
    let script = "i=0; while [ $i -lt 9000 ]; do i=$((i+1)); echo \"line $i of many\"; done >&2; exit 1";
    let done = mcproof("check").on(&["sh", "-c", script]).gives_up(&["line 8999 of many\nline 9000 of many"]);
    assert!(done.stderr.lines().count() < 20, "{}", done.stderr);
}

fn a_program_that_never_answers() {
    let done = mcproof(IMPATIENT).on(&["sh", "-c", "echo 'waiting for the database' >&2; sleep 120"]);
    done.gives_up(&["did not answer `initialize` in 2s", "--startup-timeout", "waiting for the database"]);
}

fn a_program_that_echoes() {
    mcproof(IMPATIENT).on(&["cat"]).gives_up(&["did not answer `initialize` as an MCP server would"]);
}

fn a_program_that_is_no_server() {
    let done = mcproof(IMPATIENT).on(&["sh", "-c", "while read -r line; do echo 'unknown command'; done"]);
    done.gives_up(&["as an MCP server would; it sent \"unknown command\""]);
}

fn a_program_that_floods() {
    mcproof(IMPATIENT).on(&["sh", "-c", "while :; do echo y; done"]).gives_up(&["it sent \"y\""]);
}

fn every_command_gives_up_alike() {
    for command in ["fuzz", "replay a.yaml"] {
        mcproof(command).file("a.yaml", "steps: [ping]").on(&["sh", "-c", "exit 7"]).gives_up(&["status 7"]);
    }
}

fn a_crash_is_one_finding_and_the_run_goes_on() {
    let script = json!({
        "stderr": "about to fall over",
        "resources/list": {"resources": [{"name": "a", "uri": "mock://a"}, {"name": "b", "uri": "mock://b"}]},
        "resources/templates/list": "crash",
    });
    let done = mcproof("check").on_mock(&script).exits(1);
    let report = done.report();

    assert_eq!(failing_findings(&report), [("robustness/no-crash", "resources/templates/list")]);

    let crash = report.findings.iter().find(|finding| finding.rule == "robustness/no-crash").unwrap();
    assert_contains(&crash.message, "exited with status 3");
    assert_eq!(crash.stderr.as_deref(), Some("about to fall over"));
    assert_eq!(report.runs[0].verdicts["jsonrpc/unknown-method-code"], mcproof_model::Verdict::Pass);
}

fn text_that_comes_out_at_exit_is_blamed_on_no_message() {
    let server = ["sh", "-c", r#""$0" "$1" script; echo Starting"#, &crate::run::this_program(), crate::mock::ROLE];
    let done = mcproof("check").file("script", "{}").on(&server).exits(1);
    let report = done.report();
    assert_eq!(failing_findings(&report), [("stdio/stdout-only-mcp", "end-of-input")]);

    let banner = report.findings.iter().find(|finding| finding.rule == "stdio/stdout-only-mcp").unwrap();
    let reproducer = done.read(banner.reproducer.as_ref().unwrap());
    assert!(reproducer.ends_with("steps:\n  - ping\n"), "{reproducer}");
}

fn two_triggers_are_two_findings() {
    let faults = ["--fault", "robustness/no-crash:invalid-utf8", "--fault", "robustness/no-crash"];
    let report = mcproof("check --revision 2025-11-25").on_reference(&faults).exits(1).report();
    assert_eq!(
        failing_findings(&report),
        [("robustness/no-crash", "invalid-json"), ("robustness/no-crash", "invalid-utf8")]
    );
}

fn a_hang_is_one_finding() {
    let out = tempfile::tempdir().unwrap();
    let client = ["check", "--revision", "2026-07-28", "--out", out.path().to_str().unwrap()];
    let server = ["--", "mcproof", "serve", "--fault", "robustness/no-hang"];
    let report = simulated::run(&[client, server].concat()).unwrap();

    assert!(report.fails());
    assert_eq!(failing_findings(&report).iter().map(|(rule, _)| *rule).collect::<Vec<_>>(), ["robustness/no-hang"]);
}

fn roots_that_are_asked_for_late_are_still_changed() {
    let tools = json!({"tools": [{"name": "a", "inputSchema": {"type": "object"}}]});
    let script = json!({"roots": "late", "tools/list": tools, "tools/call": {"content": []}});
    let done = mcproof("check --call all --revision 2025-11-25 --only scenario:roots").on_mock(&script);
    assert!(done.report().findings.iter().any(|found| found.rule == "roots/server-relists"), "{}", done.stdout);
}

fn a_clock_that_shows_whole_seconds_leaves_no_doubt() {
    let tool = json!({"name": "now", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    let script = json!({"tools/list": {"tools": [tool]}, "prompts/list": {"prompts": []}, "tools/call": "clock"});
    let steps = "steps: [call: now, list: prompts, wait: 1s, call: now]";
    let done = mcproof("replay ticks.yaml --call all").file("ticks.yaml", steps).on_mock(&script).exits(0);

    assert!(done.params("tools/call").len() > 2, "there was no control experiment");
    assert_ne!(done.report().runs[0].verdicts["invariant/reads-do-not-mutate"], Verdict::Inconclusive);
}
