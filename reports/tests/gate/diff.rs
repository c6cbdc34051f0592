//! Comparing two reports.

use crate::*;
use mcproof_reports::{Diff, terminal};
use pretty_assertions::assert_eq;

/// A line for each change, and whether the new report is worse.
fn changes(old: Report, new: Report) -> (Vec<String>, bool) {
    let diff = Diff::between(&old, &new);
    let kinds = [
        ("new", &diff.regressions),
        ("fixed", &diff.fixes),
        ("unseen", &diff.not_seen_again),
        ("lost", &diff.lost_coverage),
    ];
    let lines = kinds
        .iter()
        .flat_map(|(kind, all)| all.iter().map(move |change| format!("{kind} {}: {}", change.what, change.detail)));
    assert_all_shown(&diff);
    (lines.collect(), diff.fails())
}

fn assert_all_shown(diff: &Diff) {
    let text = terminal::difference(diff);
    diff.regressions
        .iter()
        .chain(&diff.fixes)
        .chain(&diff.lost_coverage)
        .for_each(|change| assert_holds(&text, &change.what));
}

fn just(lines: &[&str], fails: bool) -> (Vec<String>, bool) {
    (lines.iter().map(|line| line.to_string()).collect(), fails)
}

#[test]
fn findings_are_compared_by_subject_and_cause() {
    assert_eq!(changes(failing(&["a"]), failing(&["a"])), just(&[], false));
    let moved = ["new progress/increases: On b. It is wrong.", "fixed progress/increases: a"];
    assert_eq!(changes(failing(&["a"]), failing(&["b"])), just(&moved, true));
    assert_eq!(changes(crashing(&["x", "y"]), crashing(&["y"])), just(&["fixed robustness/no-crash: x"], false));
    let lesser = with_finding(clean(), "prompts/unknown-name-code", &[]);
    let line = "new prompts/unknown-name-code: It is wrong. Before, the rule was not tested.";
    assert_eq!(changes(clean(), lesser), just(&[line], false));
}

#[test]
fn a_failure_that_was_not_provoked_again_is_not_fixed() {
    assert_eq!(
        changes(by("fuzz", failing(&["a"])), by("fuzz", clean())),
        just(&["unseen progress/increases: a"], false)
    );
    let narrower = with(clean(), |report| {
        judge(report, RULE, Verdict::NotExercised);
        report.runs[0].tools.remove("a");
    });
    let lines = [
        "unseen progress/increases: a",
        "lost progress/increases: fail in one report, not-exercised in the other",
        "lost the tool a: ",
    ];
    assert_eq!(changes(failing(&["a"]), narrower.clone()), just(&lines, true));
    assert_eq!(Diff::between(&narrower, &clean()).gained_coverage.len(), 2);
    assert!(!Diff::between(&narrower, &clean()).fails());
}

#[test]
fn a_missing_run_or_scenario_is_lost_coverage() {
    let elsewhere = with(clean(), |report| report.runs[0].revision = mcproof_model::Revision::V2025_11_25);
    assert_eq!(changes(clean(), elsewhere), just(&["lost the whole run: "], true));
    assert_eq!(changes(replayed("passed"), replayed("skipped")), just(&["lost the scenario a.yaml: "], true));
    assert_eq!(changes(replayed("passed"), replayed("failed")), just(&["new scenario/expectations: "], true));
    assert_eq!(changes(replayed("failed"), replayed("passed")), just(&["fixed scenario/expectations: a.yaml"], false));
}

#[test]
fn the_growth_of_the_context_is_shown_by_tool() {
    let costing = |tools: &[(&str, u64)]| {
        let tools: std::collections::BTreeMap<_, _> = tools.iter().copied().collect();
        let cost = serde_json::json!({"tokens": tools.values().sum::<u64>(), "tools": tools});
        with(clean(), |report| report.runs[0].context = serde_json::from_value(cost).unwrap())
    };
    let (old, new) = (costing(&[("a", 10), ("b", 20), ("c", 5)]), costing(&[("a", 10), ("b", 27), ("d", 90)]));
    let diff = Diff::between(&old, &new);
    let text = terminal::difference(&diff);
    assert_holds(&text, "35 to 127 tokens (+92)");
    assert_holds(&text, "+90 d (new), +7 b, -5 c (gone)");
    assert!(!diff.fails());
    assert_eq!([Diff::between(&old, &old).context, Diff::between(&clean(), &new).context], [[], []]);
}

#[test]
fn advice_that_is_no_longer_exercised_fails_nothing() {
    let advised = with(clean(), |report| judge(report, "design/few-tools", Verdict::Pass));
    assert_eq!(
        changes(advised, clean()),
        just(&["lost design/few-tools: pass in one report, no verdict in the other"], false)
    );
}

#[test]
fn a_report_from_before_causes_can_be_compared_either_way() {
    let old = with(crashing(&["x"]), |report| (report.jobs, report.findings[0].cause) = Default::default());
    assert_eq!(changes(old.clone(), crashing(&["x"])), just(&[], false));
    assert_eq!(changes(crashing(&["x"]), old), just(&[], false));
}
