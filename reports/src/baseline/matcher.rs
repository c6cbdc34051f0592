//! Matches the failures of a report with the entries of a baseline.

use super::entry::{Entry, EntryKey, SCENARIO_RULE};
use crate::{Finding, Known, Outcome, Report, ScenarioResult, text::fits};
use mcproof_model::Side;
use std::collections::{BTreeSet, HashMap};

/// Looks up the failures of one report, and remembers which entries they have matched.
pub struct Matcher<'a> {
    entries: &'a [Entry],
    report: &'a Report,
    /// The indices of the entries.
    by_key: HashMap<EntryKey<'a>, Vec<usize>>,
    /// For each entry, whether its failure is still there.
    is_still_failing: Vec<bool>,
}

impl<'a> Matcher<'a> {
    pub fn new(entries: &'a [Entry], report: &'a Report) -> Self {
        let mut by_key: HashMap<_, Vec<_>> = HashMap::new();
        for (index, entry) in entries.iter().enumerate() {
            by_key.entry(entry.key()).or_default().push(index);
        }
        Self { entries, report, by_key, is_still_failing: vec![false; entries.len()] }
    }

    /// Returns `None` if no entry covers any subject of the finding.
    pub fn match_finding(&mut self, finding: &Finding) -> Option<Known> {
        let key = EntryKey { rule: &finding.rule, side: finding.side, revision: finding.revision };
        self.match_failure(key, &finding.cause, &finding.subjects)
    }

    /// Returns `None` if the scenario did not fail, or if no entry covers it.
    pub fn match_scenario(&mut self, scenario: &ScenarioResult) -> Option<Known> {
        if scenario.outcome != Outcome::Failed {
            return None;
        }

        let key = EntryKey { rule: SCENARIO_RULE, side: Side::Server, revision: scenario.revision };
        self.match_failure(key, "", &[scenario.path()])
    }

    fn match_failure(&mut self, key: EntryKey, cause: &str, subjects: &[String]) -> Option<Known> {
        let subjects: BTreeSet<_> = subjects.iter().map(String::as_str).collect();
        let mut new_on = subjects.clone();
        let mut reasons = BTreeSet::new();
        let mut is_known = false;

        for &index in self.by_key.get(&key)? {
            let entry = &self.entries[index];
            if !matches_cause(entry, cause, self.report) {
                continue;
            }

            // A finding with subjects does not say whether it also occurred without one. So a smaller run may show it
            // without the entry's subject, and a larger run may show it with subjects where the entry has none.
            let matched = matching_subjects(entry, &subjects);
            let covers = if subjects.is_empty() {
                fits(&entry.subject, "") || !entry.was_retested(self.report)
            } else {
                !matched.is_empty()
            };
            self.is_still_failing[index] |= covers || entry.subject.is_empty();

            if covers {
                is_known = true;
                reasons.insert(entry.reason.trim());
                for subject in matched {
                    new_on.remove(subject);
                }
            }
        }

        if !is_known {
            return None;
        }
        Some(Known {
            reasons: reasons.into_iter().filter(|reason| !reason.is_empty()).map(String::from).collect(),
            new_on: new_on.into_iter().map(String::from).collect(),
        })
    }

    /// The entries that no failure has matched so far, with their indices.
    pub fn unmatched(&self) -> impl Iterator<Item = (usize, &'a Entry)> {
        self.entries.iter().enumerate().filter(|(index, _)| !self.is_still_failing[*index])
    }
}

fn matches_cause(entry: &Entry, cause: &str, report: &Report) -> bool {
    // A report without jobs is from a version that did not record causes.
    let is_cause_unknown = report.jobs.is_empty() && cause.is_empty();
    entry.cause.is_empty() || is_cause_unknown || fits(&entry.cause, cause)
}

fn matching_subjects<'s>(entry: &Entry, subjects: &BTreeSet<&'s str>) -> Vec<&'s str> {
    // Most entries name one subject exactly, and looking that up keeps a large baseline fast.
    if !entry.subject.contains('*') {
        return subjects.get(entry.subject.as_str()).copied().into_iter().collect();
    }
    subjects.iter().copied().filter(|subject| fits(&entry.subject, subject)).collect()
}
