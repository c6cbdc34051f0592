//! Tests the formats, baselines, merging and comparing. The helpers in this file put together the reports.

mod baseline;
mod claims;
mod diff;
mod files;
mod merge;
mod origins;

use mcproof_model::{Transport, Verdict};
use mcproof_reports::{Finding, Report, Shards, json};
use serde_json::json;

const RULE: &str = "progress/increases";

/// A whole `check` in which every rule passed, and the tools `a` and `b` worked.
fn clean() -> Report {
    let calls = json!({"calls": 2, "successes": 2});
    let report = json!({
        "format": 1, "version": "1.0.0", "command": "check", "target": "./server",
        "jobs": [{"command": "check", "transports": ["stdio"], "revisions": ["2026-07-28"], "call": ["a", "b"]}],
        "fail_on": ["must", "invariant", "robustness"], "requests": 9, "seconds": 1, "interrupted": false,
        "runs": [{
            "revision": "2026-07-28", "transport": "stdio", "server": "notes 1",
            "verdicts": {RULE: "pass", "robustness/no-crash": "pass", "cache/hints-present": "pass"},
            "reasons": {}, "tools": {"a": calls, "b": calls}, "tools_left_out": [], "reads_left_out": [],
        }],
        "findings": [],
    });
    json::parse(&report.to_string()).unwrap()
}

fn with(mut report: Report, change: impl FnOnce(&mut Report)) -> Report {
    change(&mut report);
    report
}

/// Adds a finding, and returns its index.
fn add(report: &mut Report, rule: &str, subjects: &[&str]) -> usize {
    let level = mcproof_model::rules::find(rule).unwrap().level(report.runs[0].revision);
    let finding = json!({
        "rule": rule, "level": level, "revision": report.runs[0].revision, "message": "It is wrong.",
        "trigger": "tools/call", "subjects": subjects, "exchange": [],
    });
    report.findings.push(serde_json::from_value::<Finding>(finding).unwrap());
    judge(report, rule, Verdict::Fail);
    report.findings.len() - 1
}

fn with_finding(mut report: Report, rule: &str, subjects: &[&str]) -> Report {
    add(&mut report, rule, subjects);
    report
}

fn judge(report: &mut Report, rule: &str, verdict: Verdict) {
    report.runs[0].verdicts.insert(rule.into(), verdict);
}

/// [`RULE`] fails on these subjects.
fn failing(subjects: &[&str]) -> Report {
    with_finding(clean(), RULE, subjects)
}

fn crashing(triggers: &[&str]) -> Report {
    with(clean(), |report| {
        for trigger in triggers {
            let index = add(report, "robustness/no-crash", &[]);
            report.findings[index].trigger = trigger.to_string();
            report.findings[index].cause = trigger.to_string();
        }
    })
}

/// The same report as if this command had made it.
fn by(command: &str, report: Report) -> Report {
    with(report, |report| {
        report.command = command.into();
        report.jobs[0].command = command.into();
    })
}

fn on_http(mut report: Report) -> Report {
    report.runs[0].transport = Transport::Http;
    report.jobs[0].transports = vec![Transport::Http];
    report
}

fn shard(number: u16, count: u16, report: Report) -> Report {
    with(report, |report| report.jobs[0].shards = Some(Shards { count, present: [number].into() }))
}

/// A `replay` of one scenario file, `a.yaml`.
fn replayed(outcome: &str) -> Report {
    let scenario = json!({"name": "n", "file": "a.yaml", "revision": "2026-07-28", "outcome": outcome});
    with(by("replay", clean()), |report| report.scenarios.push(serde_json::from_value(scenario).unwrap()))
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
