//! Matches failures with entries.

use super::entry::{Entry, SCENARIO};
use crate::{Finding, Known, Report, ScenarioResult, text::fits};
use mcproof_model::{Revision, Side};
use std::collections::{BTreeSet, HashMap};

/// Entries, and which of them a report has shown to be failing still.
pub struct Cover<'a> {
    entries: &'a [Entry],
    by_key: HashMap<(&'a str, Side, Revision), Vec<usize>>,
    recurred: Vec<bool>,
}

impl<'a> Cover<'a> {
    pub fn new(entries: &'a [Entry]) -> Self {
        let mut by_key: HashMap<_, Vec<_>> = HashMap::new();
        entries.iter().enumerate().for_each(|(index, entry)| by_key.entry(entry.key()).or_default().push(index));
        Self { entries, by_key, recurred: vec![false; entries.len()] }
    }

    pub fn finding(&mut self, finding: &Finding, report: &Report) -> Option<Known> {
        self.failure((&finding.rule, finding.side, finding.revision), &finding.cause, &finding.subjects, report)
    }

    pub fn scenario(&mut self, scenario: &ScenarioResult, report: &Report) -> Option<Known> {
        self.failure((SCENARIO, Side::Server, scenario.revision), "", &[scenario.path()], report)
    }

    /// `None` if no entry covers any of it.
    fn failure(
        &mut self,
        key: (&str, Side, Revision),
        cause: &str,
        subjects: &[String],
        report: &Report,
    ) -> Option<Known> {
        let (all, mut reasons): (BTreeSet<_>, _) = (subjects.iter().map(String::as_str).collect(), BTreeSet::new());
        let (mut new_on, mut is_covered) = (all.clone(), false);
        for &index in self.by_key.get(&key)? {
            let entry = &self.entries[index];
            // A report without jobs is from before causes were recorded.
            if !(entry.cause.is_empty() || report.jobs.is_empty() && cause.is_empty() || fits(&entry.cause, cause)) {
                continue;
            }
            let named: Vec<_> = match entry.subject.contains('*') {
                true => all.iter().filter(|subject| fits(&entry.subject, subject)).collect(),
                false => all.get(entry.subject.as_str()).into_iter().collect(),
            };
            // A finding does not list that it was also seen on nothing in particular. So a narrower run can show it
            // without the entry's subject, and a wider one with subjects where the entry has none.
            let covers =
                !named.is_empty() || all.is_empty() && (fits(&entry.subject, "") || !entry.was_retried(report));
            self.recurred[index] |= covers || entry.subject.is_empty();
            if covers {
                is_covered = true;
                named.into_iter().for_each(|subject| _ = new_on.remove(subject));
                reasons.extend(Some(entry.reason.trim()).filter(|reason| !reason.is_empty()));
            }
        }
        let owned = |texts: BTreeSet<&str>| texts.into_iter().map(String::from).collect();
        is_covered.then(|| Known { reasons: owned(reasons), new_on: owned(new_on) })
    }

    /// The entries that no failure has matched, with their indices.
    pub fn unseen(&self) -> impl Iterator<Item = (usize, &'a Entry)> {
        self.entries.iter().enumerate().filter(|(index, _)| !self.recurred[*index])
    }
}
