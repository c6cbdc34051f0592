//! Writes JUnit XML, with a suite for each run and a case for each rule that applies. Only a `pass` counts as a
//! success.

use crate::{
    Outcome, Report, Run, ScenarioResult,
    claim::Claim,
    failed_calls,
    groups::{self, Group, STALE_HINT, Severity},
    terminal::describe,
    text::{inert, inert_lines},
};
use mcproof_model::Verdict;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use std::{collections::BTreeSet, time::Duration};

pub fn render(report: &Report) -> String {
    let mut junit = quick_junit::Report::new("mcproof");
    junit.set_time(Duration::try_from_secs_f64(report.seconds).unwrap_or_default());
    junit.add_test_suites(report.runs.iter().map(|run| suite_of_run(report, run)));

    let scenarios = report.scenarios.iter().map(scenario_case).collect();
    for (name, cases) in [("scenarios", scenarios), ("run", general_cases(report))] {
        if !cases.is_empty() {
            junit.add_test_suite(suite(name, cases));
        }
    }

    let failed: Vec<_> = failed_calls::explanations(report).iter().map(|group| group.in_one_line()).collect();
    if let Some(first) = junit.test_suites.first_mut().filter(|_| !failed.is_empty()) {
        first.set_system_out(failed.join("\n"));
    }

    junit.to_string().expect("writing to memory cannot fail")
}

fn suite(name: &str, cases: Vec<TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(name);
    for mut case in cases {
        // JUnit readers identify a case by its class and name, and ignore its suite.
        case.set_classname(format!("mcproof.{name}"));
        suite.add_test_case(case);
    }
    suite
}

fn passed_case(name: &str) -> TestCase {
    TestCase::new(inert(name), TestCaseStatus::success())
}

fn case(name: &str, mut status: TestCaseStatus, message: &str, detail: &str) -> TestCase {
    status.set_message(inert(message));
    if !detail.is_empty() {
        status.set_description(inert_lines(detail));
    }
    TestCase::new(inert(name), status)
}

fn failure() -> TestCaseStatus {
    TestCaseStatus::non_success(NonSuccessKind::Failure)
}

/// The broken rules come first, with the most serious at the top.
fn suite_of_run(report: &Report, run: &Run) -> TestSuite {
    let mut groups = groups::group(report, report.findings.iter().filter(|finding| finding.is_from(run)));
    groups.sort_by_key(|group| &group.finding.rule);
    let mut by_rule: Vec<_> = groups.chunk_by(|one, next| one.finding.rule == next.finding.rule).collect();
    by_rule.sort_by_key(|groups| groups[0].severity);
    let mut cases: Vec<_> = by_rule.into_iter().map(broken_rule_case).collect();

    let broken: BTreeSet<_> = groups.iter().map(|group| &group.finding.rule).collect();
    for (id, verdict) in run.verdicts.iter().filter(|(id, _)| !broken.contains(id)) {
        match verdict {
            Verdict::NotApplicable => {}
            Verdict::Pass => cases.push(passed_case(id)),
            _ => {
                let message = format!("{}{}", verdict.name(), run.reason_suffix(id));
                cases.push(case(id, TestCaseStatus::skipped(), &message, ""));
            }
        }
    }

    let mut suite = suite(&run.title(), cases);
    for (side, name) in [("server", &run.server), ("client", &run.client)] {
        if let Some(name) = name {
            suite.add_property((side.to_owned(), inert(name)));
        }
    }
    suite
}

/// Takes the findings of one rule, with the most serious first.
fn broken_rule_case(groups: &[Group]) -> TestCase {
    let Group { finding, severity, .. } = &groups[0];
    let (mut status, prefix) = match severity {
        Severity::Fails => (failure(), ""),
        Severity::Known => (TestCaseStatus::skipped(), "known failure: "),
        Severity::Lesser => (TestCaseStatus::skipped(), "broken, but does not fail the run: "),
        Severity::Advice => (TestCaseStatus::skipped(), "advice: "),
    };
    if *severity == Severity::Fails {
        status.set_type(finding.level.name());
    }

    let detail = |group: &Group| match group.severity {
        Severity::Advice => group.lines().join("\n"),
        _ => describe(group),
    };
    let details: Vec<_> = groups.iter().map(detail).collect();
    case(&finding.rule, status, &format!("{prefix}{}", finding.message), &details.join("\n\n"))
}

fn scenario_case(scenario: &ScenarioResult) -> TestCase {
    let name = format!("{} ({}, {})", scenario.name, scenario.file, scenario.revision);
    let detail = scenario.detail_text();
    let first_line = detail.lines().next().unwrap_or_default();

    match scenario.outcome {
        Outcome::Passed => passed_case(&name),
        Outcome::Failed if scenario.fails() => case(&name, failure(), first_line, detail),
        Outcome::Failed => case(&name, TestCaseStatus::skipped(), &format!("known failure: {first_line}"), detail),
        Outcome::Skipped => case(&name, TestCaseStatus::skipped(), first_line, ""),
    }
}

/// The cases for the run as a whole: stale entries, an early end, and whatever was left out.
fn general_cases(report: &Report) -> Vec<TestCase> {
    let mut cases = Vec::new();

    for (file, stale) in report.stale() {
        let message = format!("{file}:{}: {STALE_HINT}", stale.line);
        cases.push(case(&format!("stale entry: {}", stale.entry), failure(), &message, ""));
    }

    let mut caveats = Claim::of(report).caveats.into_iter();
    if report.is_unfinished()
        && let Some(early_end) = caveats.next()
    {
        let error = TestCaseStatus::non_success(NonSuccessKind::Error);
        cases.push(case(&early_end.brief, error, &early_end.sentence, &report.notes.join("\n")));
    }
    cases.extend(caveats.map(|caveat| case(&caveat.brief, TestCaseStatus::skipped(), &caveat.sentence, "")));
    cases
}
