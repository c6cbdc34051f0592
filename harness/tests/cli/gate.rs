//! The gate as CI uses it: reports, baselines, selections and `diff`.

use crate::run::{Finished, MODERN, Run, assert_contains, failing_findings, mcproof};
use mcproof_model::Verdict;
use mcproof_reports::Format;
use pretty_assertions::assert_eq;
use serde_json::json;
use std::fs;

cases![
    one_run_writes_every_format,
    a_format_has_stdout_to_itself,
    a_server_that_cannot_be_tested_leaves_no_passing_report,
    a_report_that_cannot_be_written_costs_no_other,
    a_baseline_follows_a_bug_from_found_to_fixed,
    a_mistake_in_a_file_is_shown_before_any_run,
    only_and_skip_select_rules_and_scenarios,
    diff_fails_on_a_regression,
    no_hint_asks_for_what_was_given,
];

const BASELINE: &str = "known.toml";
const PROGRESS: [&str; 2] = ["--fault", "progress/increases"];

fn check(options: &str) -> Run {
    mcproof(&format!("check --revision {MODERN} {options}"))
}

fn one_run_writes_every_format() {
    let options = Format::ALL.map(|format| format!("--report {0}=out/{0}", format.name())).join(" ");
    let done = check(&format!("--call report --env PLACE=private {options}")).on_reference(&PROGRESS).exits(1);
    let report = done.whole_report();
    for format in Format::ALL {
        assert_eq!(done.read(&format!("out/{}", format.name())), format.render(&report));
    }

    assert_eq!(fs::read_dir(done.path("out")).unwrap().count(), Format::ALL.len());
    assert_contains(&report.jobs[0].options, "--call report --env PLACE=... -- ");

    let states: Vec<_> = done.report().findings[0].exchange.iter().map(|event| event.state[..3].join(", ")).collect();
    assert_contains(&states[0], "stateless, in flight: tools/call");
    assert_contains(states.last().unwrap(), "progress: 1");
}

fn a_format_has_stdout_to_itself() {
    let done = check("--only ids --report github=-").on_reference(&["--fault", "jsonrpc/response-id-matches"]).exits(1);
    assert!(done.stdout.starts_with("::error title=") && done.stdout.lines().all(|line| line.starts_with("::")));
    assert_contains(&done.stderr, "FAILED: 1 finding to fix");
}

fn a_server_that_cannot_be_tested_leaves_no_passing_report() {
    let run = check("--report badge=badge.svg --report junit=junit.xml").file("badge.svg", "passed");
    let done = run.on(&["sh", "-c", "echo no database >&2"]).gives_up(&["no database"]);
    assert_contains(&done.read("badge.svg"), "unfinished · not tested");
    assert_contains(done.read("junit.xml").split_once("<error").unwrap().1, "no database");
}

fn a_report_that_cannot_be_written_costs_no_other() {
    let run = check("--only ids --report html=taken/page.html --report badge=link.svg")
        .file("taken", "")
        .file("real.svg", "");
    let run = run.prepare(|folder| std::os::unix::fs::symlink("real.svg", folder.join("link.svg")).unwrap());
    let done = run.on_reference(&[]).exits(2);

    assert_contains(&done.stderr, "could not write taken/page.html");
    assert_contains(&done.read("real.svg"), "partial");
    check("--baseline same --report html=./same").file("same", "").on_reference(&[]).gives_up(&["two outputs"]);
}

fn a_baseline_follows_a_bug_from_found_to_fixed() {
    let first =
        check(&format!("--call report --baseline {BASELINE} --update-baseline")).on_reference(&PROGRESS).exits(0);
    assert_contains(&first.stderr, "1 added, 0 removed");

    let written = first.read(BASELINE).replace("reason = \"\"", "reason = \"In the SDK\" # ours");
    let saved = format!("\u{feff}{}", written.replace('\n', " \r\n"));
    let again = |options: &str, server: &[&str]| {
        check(&format!("--baseline {BASELINE} {options}")).file(BASELINE, &saved).on_reference(server)
    };

    let known = again("--call report --update-baseline --report badge=badge.svg", &PROGRESS).exits(0);
    assert_contains(&known.stdout, "Reason  In the SDK");
    assert_contains(&known.read("badge.svg"), "1 rule broken");
    assert_eq!(known.read(BASELINE), saved);

    let worse = again("--call report", &[&PROGRESS[..], &["--fault", "jsonrpc/unknown-method-is-error"]].concat());
    assert_contains(&worse.exits(1).stdout, "1 finding to fix, 1 known failure");
    again("--call add", &[]).exits(0);
    assert_contains(
        &again("--call report", &[]).exits(1).stdout,
        "known.toml:4: progress/increases in 2026-07-28 on report",
    );
    assert!(!again("--call report --update-baseline", &[]).exits(0).read(BASELINE).contains("[[known]]"));
}

fn a_mistake_in_a_file_is_shown_before_any_run() {
    let wrong = "format = 1\r\n\r\n[[known]]\r\nrule = \"progress/increase\"\r\n";
    let done = check("--baseline known.toml --update-baseline").file(BASELINE, wrong).on_mock(&json!({}));
    let done = done.gives_up(&["known.toml:4:8", "did you mean `progress/increases`?"]);
    assert_eq!((done.read(BASELINE).as_str(), done.path("received.jsonl").exists()), (wrong, false));
    check("--baseline known.toml").on_reference(&[]).gives_up(&["--update-baseline makes one"]);
    check("--update-baseline").on_reference(&[]).gives_up(&["needs --baseline"]);
    check("--shard 0/2").on_reference(&[]).gives_up(&["counting from 1"]);

    let report = "\u{feff}{\n  // Ours.\n  \"format\": 1,\n  \"requests\": \"\u{1b}[2J\"\n}";
    let done =
        mcproof("diff a.json a.json").file("a.json", report).finish().gives_up(&["a.json:4:", "not a JSON report"]);
    assert!(!done.stderr.contains('\u{1b}'));
}

fn only_and_skip_select_rules_and_scenarios() {
    let (ids, unknown) = ("jsonrpc/response-id-matches", "jsonrpc/unknown-method-is-error");
    let select = |options| check(options).on_reference(&["--fault", ids, "--fault", unknown]);
    let broken =
        |done: &Finished| failing_findings(&done.report()).iter().map(|(rule, _)| *rule).collect::<Vec<_>>().join(" ");
    let skipped = select("--skip jsonrpc/response-* --skip host").exits(1);

    assert_eq!((broken(&skipped).as_str(), skipped.report().runs[0].verdicts[ids]), (unknown, Verdict::NotExercised));
    assert_eq!(fs::read_dir(skipped.path(".mcproof/reproducers")).unwrap().count(), 1);

    let scenario = select("--only basic/ids").exits(1);
    assert_eq!(broken(&scenario), ids);
    assert_contains(&scenario.stdout, "The run was limited by --only basic/ids.");

    let group = select("--only cache").exits(0).report();
    let passed: Vec<_> = group.runs[0].verdicts.iter().filter(|(_, verdict)| **verdict == Verdict::Pass).collect();
    assert!(!passed.is_empty() && passed.iter().all(|(id, _)| id.starts_with("cache/")));
    select("--skip progres/increases").gives_up(&["did you mean `progress/increases`?"]);
    select("--only cache --skip cache").gives_up(&["nothing to test"]);

    let files = mcproof("replay . --skip bad").file("good.yaml", "steps: [ping]");
    let done = files.file("bad.yaml", "steps: [{ping: null, expect: {a: 1}}]").on_reference(&[]).exits(0);
    assert!(done.report().scenarios.iter().all(|scenario| scenario.file.ends_with("good.yaml")));
}

fn diff_fails_on_a_regression() {
    let [good, bad] = [&[][..], &PROGRESS].map(|server| check("--call report").on_reference(server).json());
    let diff = |words| mcproof(words).file("good", &good).file("bad", &bad).finish();
    assert_contains(&diff("diff good bad").exits(1).stdout, "Regressions\n  progress/increases");

    let fixed: serde_json::Value = serde_json::from_str(&diff("diff bad good --json").exits(0).stdout).unwrap();
    assert_eq!(fixed["fixes"][0]["what"], "progress/increases");

    let untested = check("").on(&["false"]).json();
    assert_contains(&mcproof("diff a a").file("a", untested).finish().exits(2).stderr, "did not finish");
}

fn no_hint_asks_for_what_was_given() {
    let script = json!({
        "tools/list": {"tools": [{"name": "a", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": []},
    });
    let hints = |options: &str| {
        let done = mcproof(&format!("check {options}")).on_mock(&script);
        let summary = done.stdout.split_once("Summary").unwrap().1.to_owned();
        done.report().runs[0].reasons.values().fold(summary, |all, reason| all + reason)
    };

    assert_contains(&hints(""), "Allow tools with --call read-only, --call NAME or --call all.");
    assert_contains(&hints("--call read-only"), "Allow tools with --call NAME or --call all.");

    let all = hints("--call all");
    assert!(!all.contains("--call") && !all.contains("a full `check`"), "{all}");
}
