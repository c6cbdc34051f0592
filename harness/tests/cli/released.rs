//! Files as released versions wrote or read them. Each still opens and means the same. None is ever to be changed.

use crate::run::{
    BINARY, Finished, LEGACY, MODERN, Run, assert_contains, count_passes, failing_findings, mcproof, revisions,
};
use mcproof_model::Side;
use mcproof_reports::{Outcome, Report};
use pretty_assertions::assert_eq;
use serde_json::Value;
use std::{collections::BTreeSet, fs, path::Path};

cases![
    the_scenario_passes,
    each_reproducer_shows_its_fault_and_no_other,
    the_traces_get_their_verdicts,
    the_report_keeps_every_member,
    the_baseline_covers_the_report,
    the_baseline_covers_its_faults_until_they_are_mended,
    the_settings_allow_the_same_calls,
];

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/0.1.0");
const FAULTS: [&str; 3] = ["jsonrpc/response-id-matches", "progress/increases", "resources/updated-sent"];

/// The files are copied to `old/`.
fn with_files(words: &str) -> Run {
    let files = ["", "reproducers"].into_iter().flat_map(|folder| Path::new(FOLDER).join(folder).read_dir().unwrap());
    files.map(|file| file.unwrap().path()).filter(|path| path.is_file()).fold(mcproof(words), |run, path| {
        run.file(&format!("old/{}", path.strip_prefix(FOLDER).unwrap().display()), fs::read(&path).unwrap())
    })
}

fn broken(report: &Report) -> Vec<&str> {
    let rules: BTreeSet<_> = report.findings.iter().map(|finding| finding.rule.as_str()).collect();
    rules.into_iter().filter(|rule| !rule.starts_with("design/")).collect()
}

fn the_scenario_passes() {
    let report = with_files("replay old/scenario.yaml").on_reference(&[]).exits(0).report();
    assert_eq!(Vec::from_iter(report.scenarios.iter().map(|scenario| scenario.outcome)), [Outcome::Passed; 2]);
}

fn each_reproducer_shows_its_fault_and_no_other() {
    let replay = |server: &[&str]| with_files("replay old/reproducers").on_reference(server).report();
    for fault in FAULTS {
        assert_eq!(broken(&replay(&["--fault", fault])), [fault]);
    }

    let correct = replay(&[]);
    assert_eq!((broken(&correct), correct.scenarios.len()), (vec![], FAULTS.len()));
}

fn the_traces_get_their_verdicts() {
    let recorded = with_files("audit old/recorded.jsonl").finish().exits(1).report();
    let runs: Vec<_> = recorded.runs.iter().map(|run| (run.side, run.revision.date())).collect();
    assert_eq!(runs, [(Side::Server, LEGACY), (Side::Client, LEGACY)]);
    assert_eq!(failing_findings(&recorded), [("invariant/listed-before-called", "tools/call")]);

    let driven = with_files("audit old/driven.jsonl").finish().exits(0).report();
    assert_eq!((revisions(&driven), driven.requests, broken(&driven)), (vec![LEGACY, MODERN], 16, vec![]));
    assert!(driven.runs.iter().all(|run| run.side == Side::Server && count_passes(run) > 30));
}

fn merge(options: &str) -> Finished {
    with_files(&format!("merge old/report.json --report json=report.json {options}")).finish()
}

fn the_report_keeps_every_member() {
    let done = merge("").exits(0);
    let [old, new] = ["old/report.json", "report.json"].map(|name| serde_json::from_str::<Value>(&done.read(name)));
    let (old, mut new) = (old.unwrap(), new.unwrap());
    for finding in new["findings"].as_array_mut().unwrap() {
        assert_eq!(finding.as_object_mut().unwrap().remove("origin").unwrap(), "unknown");
    }
    for (member, value) in old.as_object().unwrap() {
        assert_eq!(&new[member], value, "{member}");
    }

    with_files("diff old/report.json old/report.json").finish().exits(0);
}

fn the_baseline_covers_the_report() {
    let done = merge("--baseline old/baseline.toml --update-baseline").exits(0);
    assert_contains(&done.stderr, "0 added, 0 removed");
}

fn the_baseline_covers_its_faults_until_they_are_mended() {
    let check = || with_files(&format!("check --revision {LEGACY} --call all --baseline old/baseline.toml"));
    let faults = FAULTS.map(|fault| ["--fault", fault]).concat();
    assert_eq!(broken(&check().on_reference(&faults).exits(0).report()), FAULTS);

    let mended = check().on_reference(&[]).exits(1);
    assert_eq!(mended.report().stale().count(), mended.read("old/baseline.toml").matches("[[known]]").count());
}

fn the_settings_allow_the_same_calls() {
    let path = Path::new(BINARY).parent().unwrap().to_str().unwrap();
    let plan = with_files("check --dry-run --config old/options.toml").env("PATH", path).finish().exits(0).stdout;
    let (called, left_out) = plan.split_once("Would not call").unwrap();
    assert_contains(called, "\n  add {");
    assert_contains(called, "\n  set_note {\"text\":\"hello\"}");
    assert_contains(left_out, "\n  increment\n");
}
