//! What has changed between two reports. A failure is fixed on the terms on which a baseline's entry is stale.

use crate::{
    Finding, Outcome, Report, Run, ScenarioResult,
    baseline::{Cover, Entry, SCENARIO},
    growth,
    text::some_of,
};
use mcproof_model::{Level, Verdict, rules};
use serde::Serialize;
use std::collections::HashMap;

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
    /// Runs whose list of tools costs another number of tokens.
    pub context: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// A rule's id, or a tool, scenario or run.
    pub what: String,
    /// `2026-07-28 over stdio`
    pub run: String,
    /// That of the finding or the rule.
    pub level: Option<Level>,
    pub detail: String,
    /// Whether it makes the exit status 1.
    pub fails: bool,
}

fn change(what: &str, run: &str, detail: impl Into<String>, fails: bool) -> Change {
    Change { what: what.into(), run: run.into(), level: None, detail: detail.into(), fails }
}

fn twin<'a>(run: &Run, other: &'a Report) -> Option<&'a Run> {
    other.runs.iter().find(|own| own.title() == run.title())
}

impl Diff {
    pub fn between(old: &Report, new: &Report) -> Self {
        let mut diff = Self { lost_coverage: lost(old, new), gained_coverage: lost(new, old), ..Self::default() };
        diff.gained_coverage.iter_mut().for_each(|change| change.fails = false);
        let only_old = old.runs.iter().filter(|run| twin(run, new).is_none());
        for level in Level::ALL {
            new.runs.iter().chain(only_old.clone()).for_each(|run| diff.findings(run, level, old, new));
        }
        diff.scenarios(old, new);
        diff.context = new.runs.iter().filter_map(|run| growth::between(twin(run, old)?, run)).collect();
        diff.regressions.sort_by_key(|change| !change.fails);
        diff
    }

    pub fn fails(&self) -> bool {
        self.regressions.iter().chain(&self.lost_coverage).any(|change| change.fails)
    }

    fn findings<'a>(&mut self, run: &Run, level: Level, old: &'a Report, new: &'a Report) {
        let own = |report: &'a Report| {
            let is_own = |finding: &&Finding| finding.level == level && finding.is_from(run);
            report.findings.iter().filter(is_own).filter(|_| twin(run, report).is_some()).collect::<Vec<_>>()
        };
        let entries: Vec<_> =
            own(old).into_iter().flat_map(|finding| Entry::for_finding(old, finding, &finding.subjects)).collect();
        let (mut cover, title) = (Cover::new(&entries), run.title());
        let on = |subjects: &[String]| match subjects {
            [] => String::new(),
            _ => format!("On {}. ", some_of(subjects, 6)),
        };
        for finding in own(new) {
            let subjects = match cover.finding(finding, new) {
                Some(known) if known.new_on.is_empty() => continue,
                known => known.map_or(finding.subjects.clone(), |known| known.new_on),
            };
            let before = match twin(run, old).and_then(|run| run.verdicts.get(&finding.rule)) {
                Some(Verdict::Pass | Verdict::Fail) => String::new(),
                verdict => format!(" Before, the rule was {}.", verdict.map_or("not tested", |own| own.name())),
            };
            let detail = format!("{}{}{before}", on(&subjects), finding.message);
            let fails = new.is_gated(finding);
            self.regressions.push(Change { level: Some(level), ..change(&finding.rule, &title, detail, fails) });
        }
        for (_, entry) in cover.unseen() {
            let list = if entry.was_retried(new) { &mut self.fixes } else { &mut self.not_seen_again };
            let detail = [&entry.subject, &entry.cause].into_iter().filter(|part| !part.is_empty());
            list.push(Change { level: Some(level), ..change(&entry.rule, &title, some_of(detail, 2), false) });
        }
    }

    fn scenarios(&mut self, old: &Report, new: &Report) {
        let before = outcomes(old);
        for scenario in &new.scenarios {
            let (has_failed, run) = (before.get(&key(scenario)) == Some(&Outcome::Failed), scenario.revision.date());
            match scenario.outcome {
                Outcome::Failed if !has_failed => {
                    self.regressions.push(change(SCENARIO, run, scenario.detail.clone().unwrap_or_default(), true));
                }
                Outcome::Passed if has_failed => self.fixes.push(change(SCENARIO, run, &scenario.file, false)),
                _ => {}
            }
        }
    }
}

fn key(scenario: &ScenarioResult) -> (String, &'static str) {
    (scenario.path(), scenario.revision.date())
}

/// Of the scenarios that ran.
fn outcomes(report: &Report) -> HashMap<(String, &'static str), Outcome> {
    let ran = report.scenarios.iter().filter(|scenario| scenario.outcome != Outcome::Skipped);
    ran.map(|scenario| (key(scenario), scenario.outcome)).collect()
}

/// What one report tested and the other did not.
fn lost(one: &Report, other: &Report) -> Vec<Change> {
    let is_decided = |verdict: &Verdict| matches!(verdict, Verdict::Pass | Verdict::Fail);
    let mut changes = Vec::new();
    if other.is_unfinished() && !one.is_unfinished() {
        changes.push(change("the end of the run", "", "unfinished in the other report", true));
    }
    for run in &one.runs {
        let title = run.title();
        let Some(twin) = twin(run, other) else {
            changes.push(change("the whole run", &title, "", true));
            continue;
        };
        for (id, verdict) in run.verdicts.iter().filter(|(_, verdict)| is_decided(verdict)) {
            let theirs = twin.verdicts.get(id);
            if !theirs.is_some_and(is_decided) {
                let reason = twin.reasons.get(id).map_or(String::new(), |reason| format!(": {reason}"));
                let theirs = theirs.map_or("no verdict", |own| own.name());
                let detail = format!("{} in one report, {theirs} in the other{reason}", verdict.name());
                let level = rules::of(run.side).find(|rule| rule.id == id).and_then(|rule| rule.level(run.revision));
                changes.push(Change { level, ..change(id, &title, detail, level != Some(Level::Advice)) });
            }
        }
        let has_worked = |run: &Run, name: &str| run.tools.get(name).is_some_and(|tool| tool.successes > 0);
        let tools = run.tools.keys().filter(|name| has_worked(run, name) && !has_worked(twin, name));
        changes.extend(tools.map(|name| change(&format!("the tool {name}"), &title, "", true)));
    }
    let ran = outcomes(other);
    let scenarios = one.scenarios.iter().filter(|own| own.outcome != Outcome::Skipped && !ran.contains_key(&key(own)));
    changes.extend(scenarios.map(|own| change(&format!("the scenario {}", own.file), own.revision.date(), "", true)));
    changes
}
