//! Compares two reports. A failure counts as fixed under the same conditions that make a baseline's entry stale.

use crate::{
    Finding, Outcome, Report, Run, ScenarioResult,
    baseline::{Entry, Matcher, SCENARIO_RULE},
    groups::MAX_SUBJECTS_SHOWN,
    text::some_of,
};
use mcproof_model::{Level, Revision, Verdict, rules};
use serde::Serialize;
use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

/// How many tools are named where the cost of the list has changed.
const MAX_TOOLS_SHOWN: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Diff {
    /// Failures that only the new report has.
    pub regressions: Vec<Change>,
    /// Failures that were provoked again in the same way, and are gone.
    pub fixes: Vec<Change>,
    /// Failures that the new report neither shows nor disproves.
    pub not_seen_again: Vec<Change>,
    /// Runs, rules, tools and scenarios that only the old report tested.
    pub lost_coverage: Vec<Change>,
    pub gained_coverage: Vec<Change>,
    /// Runs whose list of tools costs a different number of tokens.
    pub context: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// A rule's id, or a tool, scenario or run.
    pub what: String,
    /// For example, `2026-07-28 over stdio`.
    pub run: String,
    /// The level of the finding or the rule.
    pub level: Option<Level>,
    pub detail: String,
    /// Whether it makes the exit status 1.
    pub fails: bool,
}

impl Change {
    /// A change with no level and no detail, which does not fail the comparison.
    fn new(what: impl Into<String>, run: impl Into<String>) -> Self {
        Self { what: what.into(), run: run.into(), level: None, detail: String::new(), fails: false }
    }

    fn failing(what: impl Into<String>, run: impl Into<String>) -> Self {
        Self { fails: true, ..Self::new(what, run) }
    }
}

impl Diff {
    pub fn between(old: &Report, new: &Report) -> Self {
        let mut diff = Self {
            lost_coverage: tested_only_in(old, new),
            gained_coverage: tested_only_in(new, old),
            context: new.runs.iter().filter_map(|run| cost_change(counterpart(run, old)?, run)).collect(),
            ..Self::default()
        };
        for gain in &mut diff.gained_coverage {
            gain.fails = false;
        }

        let only_in_old = old.runs.iter().filter(|run| counterpart(run, new).is_none());
        let runs: Vec<_> = new.runs.iter().chain(only_in_old).collect();
        for level in Level::ALL {
            for run in &runs {
                diff.compare_findings(run, level, old, new);
            }
        }
        diff.compare_scenarios(old, new);

        diff.regressions.sort_by_key(|change| !change.fails);
        diff
    }

    pub fn fails(&self) -> bool {
        self.regressions.iter().chain(&self.lost_coverage).any(|change| change.fails)
    }

    /// Treats the old findings of one run and level as a baseline for the new ones.
    fn compare_findings(&mut self, run: &Run, level: Level, old: &Report, new: &Report) {
        let mut entries = Vec::new();
        for finding in findings_in(old, run, level) {
            entries.extend(Entry::for_finding(old, finding, &finding.subjects));
        }
        let mut matcher = Matcher::new(&entries, new);

        for finding in findings_in(new, run, level) {
            let new_subjects = match matcher.match_finding(finding) {
                Some(known) if known.new_on.is_empty() => continue,
                Some(known) => known.new_on,
                None => finding.subjects.clone(),
            };
            self.regressions.push(Change {
                level: Some(level),
                detail: describe_regression(finding, &new_subjects, counterpart(run, old)),
                fails: new.is_gated(finding),
                ..Change::new(&finding.rule, run.title())
            });
        }

        for (_, entry) in matcher.unmatched() {
            let subject_and_cause = [&entry.subject, &entry.cause].into_iter().filter(|part| !part.is_empty());
            let detail = some_of(subject_and_cause, 2);
            let change = Change { level: Some(level), detail, ..Change::new(&entry.rule, run.title()) };

            if entry.was_retested(new) {
                self.fixes.push(change);
            } else {
                self.not_seen_again.push(change);
            }
        }
    }

    fn compare_scenarios(&mut self, old: &Report, new: &Report) {
        let old_outcomes = scenario_outcomes(old);

        for scenario in &new.scenarios {
            let failed_before = old_outcomes.get(&scenario_key(scenario)) == Some(&Outcome::Failed);
            let change = Change::new(SCENARIO_RULE, scenario.revision.date());
            match scenario.outcome {
                Outcome::Failed if !failed_before => {
                    self.regressions.push(Change { detail: scenario.detail_text().into(), fails: true, ..change });
                }
                Outcome::Passed if failed_before => self.fixes.push(Change { detail: scenario.file.clone(), ..change }),
                _ => {}
            }
        }
    }
}

/// The run of the same side, revision and transport in a report.
fn counterpart<'a>(run: &Run, report: &'a Report) -> Option<&'a Run> {
    report.runs.iter().find(|other| other.corresponds_to(run))
}

/// The findings of one level in a report's counterpart of the run.
fn findings_in<'a>(report: &'a Report, run: &Run, level: Level) -> Vec<&'a Finding> {
    if counterpart(run, report).is_none() {
        return Vec::new();
    }
    report.findings.iter().filter(|finding| finding.level == level && finding.is_from(run)).collect()
}

fn describe_regression(finding: &Finding, new_subjects: &[String], old_run: Option<&Run>) -> String {
    let mut detail = String::new();
    if !new_subjects.is_empty() {
        detail += &format!("On {}. ", some_of(new_subjects, MAX_SUBJECTS_SHOWN));
    }
    detail += &finding.message;

    let old_verdict = old_run.and_then(|run| run.verdicts.get(&finding.rule));
    if !old_verdict.is_some_and(is_decided) {
        detail += &format!(" Before, the rule was {}.", old_verdict.map_or("not tested", |verdict| verdict.name()));
    }
    detail
}

fn is_decided(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Pass | Verdict::Fail)
}

fn scenario_key(scenario: &ScenarioResult) -> (String, Revision) {
    (scenario.path(), scenario.revision)
}

fn scenarios_that_ran(report: &Report) -> impl Iterator<Item = &ScenarioResult> {
    report.scenarios.iter().filter(|scenario| scenario.outcome != Outcome::Skipped)
}

fn scenario_outcomes(report: &Report) -> HashMap<(String, Revision), Outcome> {
    scenarios_that_ran(report).map(|scenario| (scenario_key(scenario), scenario.outcome)).collect()
}

/// What the first report tested and the other did not.
fn tested_only_in(report: &Report, other: &Report) -> Vec<Change> {
    let mut changes = Vec::new();

    if other.is_unfinished() && !report.is_unfinished() {
        let detail = "unfinished in the other report".into();
        changes.push(Change { detail, ..Change::failing("the end of the run", "") });
    }

    for run in &report.runs {
        match counterpart(run, other) {
            Some(other_run) => {
                changes.extend(rules_decided_only_in(run, other_run));
                changes.extend(tools_working_only_in(run, other_run));
            }
            None => changes.push(Change::failing("the whole run", run.title())),
        }
    }

    let other_outcomes = scenario_outcomes(other);
    for scenario in scenarios_that_ran(report) {
        if !other_outcomes.contains_key(&scenario_key(scenario)) {
            changes.push(Change::failing(format!("the scenario {}", scenario.file), scenario.revision.date()));
        }
    }
    changes
}

fn rules_decided_only_in(run: &Run, other: &Run) -> Vec<Change> {
    let mut changes = Vec::new();

    for (id, verdict) in &run.verdicts {
        let other_verdict = other.verdicts.get(id);
        if !is_decided(verdict) || other_verdict.is_some_and(is_decided) {
            continue;
        }

        let other_name = other_verdict.map_or("no verdict", |verdict| verdict.name());
        let detail = format!("{} in one report, {other_name} in the other{}", verdict.name(), other.reason_suffix(id));
        let level = rules::of(run.side).find(|rule| rule.id == id).and_then(|rule| rule.level(run.revision));
        changes.push(Change { level, detail, fails: level != Some(Level::Advice), ..Change::new(id, run.title()) });
    }
    changes
}

fn tools_working_only_in(run: &Run, other: &Run) -> Vec<Change> {
    let has_worked = |run: &Run, name: &str| run.tools.get(name).is_some_and(|tool| tool.successes > 0);

    let names = run.tools.keys().filter(|name| has_worked(run, name) && !has_worked(other, name));
    names.map(|name| Change::failing(format!("the tool {name}"), run.title())).collect()
}

/// How the cost of the tools in tokens has changed. Returns `None` if either run lacks a cost, or if no tool's cost has
/// changed. This never fails the comparison, because `--max-context-tokens` is there for that.
fn cost_change(old: &Run, new: &Run) -> Option<Change> {
    let (before, after) = old.context.as_ref().zip(new.context.as_ref())?;
    let growth = |from: u64, to: u64| i128::from(to) - i128::from(from);

    let mut tools = Vec::new();
    for name in before.tools.keys().chain(after.tools.keys()).collect::<BTreeSet<_>>() {
        let (tokens, remark) = match (before.tools.get(name), after.tools.get(name)) {
            (Some(from), Some(to)) => (growth(*from, *to), ""),
            (Some(from), None) => (growth(*from, 0), " (gone)"),
            (None, to) => (growth(0, to.copied().unwrap_or_default()), " (new)"),
        };
        if tokens != 0 {
            tools.push((tokens, format!("{tokens:+} {name}{remark}")));
        }
    }
    if tools.is_empty() {
        return None;
    }

    tools.sort_by_key(|(tokens, _)| Reverse(tokens.abs()));
    let detail = some_of(tools.iter().map(|(_, text)| text), MAX_TOOLS_SHOWN);
    let what = format!("{} to {} tokens ({:+})", before.tokens, after.tokens, growth(before.tokens, after.tokens));
    Some(Change { detail, ..Change::new(what, new.title()) })
}
