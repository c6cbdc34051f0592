//! Findings as every format shows them: one cause once, whatever the revisions, and the most serious first.

use crate::{
    Finding, Report,
    text::{count, head, inert, some_of},
};
use mcproof_model::{Level, Side};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

/// Different complaints under one rule of advice that are spelled out.
const COMPLAINTS: usize = 4;

/// What every format says of a stale entry.
pub const STALE: &str = "The rule now passes there. Remove the entry, or run again with --update-baseline.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Fails,
    /// The baseline lists it.
    Known,
    /// Its level is not one that fails the run.
    Lesser,
    Advice,
}

impl Weight {
    pub fn of(finding: &Finding, report: &Report) -> Self {
        match () {
            () if report.fails_for(finding) => Self::Fails,
            () if report.is_gated(finding) => Self::Known,
            () if finding.level == Level::Advice => Self::Advice,
            () => Self::Lesser,
        }
    }

    pub fn word(self) -> &'static str {
        ["fail", "known", "warn", "advice"][self as usize]
    }
}

/// One finding, in every run in which it was seen; or all the advice of one rule.
pub struct Group<'a> {
    /// In the newest of the revisions.
    pub finding: &'a Finding,
    pub weight: Weight,
    pub seen: Vec<&'a Finding>,
}

pub fn grouped(report: &Report) -> Vec<Group<'_>> {
    group(report, &report.findings)
}

/// Groups some of a report's findings.
pub fn group<'a>(report: &Report, findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Group<'a>> {
    let kind = |finding: &'a Finding| (Weight::of(finding, report), finding.level, finding.side, &finding.rule);
    let mut sorted: Vec<_> = findings.into_iter().collect();
    sorted.sort_by_key(|finding| (kind(finding), Reverse(finding.revision)));
    let mut groups: Vec<Group> = Vec::new();
    for kin in sorted.chunk_by(|a, b| kind(a) == kind(b)) {
        let (first, weight) = (groups.len(), Weight::of(kin[0], report));
        for &finding in kin {
            let is_alike = |group: &&mut Group| {
                let is_elsewhere =
                    group.seen.iter().all(|seen| (seen.revision, &seen.origin) != (finding.revision, &finding.origin));
                weight == Weight::Advice || is_elsewhere && group.finding.undated() == finding.undated()
            };
            match groups[first..].iter_mut().find(is_alike) {
                Some(group) => group.seen.push(finding),
                None => groups.push(Group { finding, weight, seen: vec![finding] }),
            }
        }
    }
    groups
}

/// Those of one weight, from all of them in order.
pub fn weighing<'a, 'b>(groups: &'a [Group<'b>], weight: Weight) -> &'a [Group<'b>] {
    let rest = &groups[groups.partition_point(|group| group.weight < weight)..];
    &rest[..rest.partition_point(|group| group.weight == weight)]
}

impl<'a> Group<'a> {
    /// `2025-11-25, 2026-07-28`, with the transport in a report of several jobs.
    pub fn places(&self) -> String {
        let place = |finding: &&Finding| match &finding.origin {
            Some(origin) => format!("{} {}", finding.revision, origin.transport.name()),
            None => finding.revision.to_string(),
        };
        Vec::from_iter(self.seen.iter().map(place).collect::<BTreeSet<_>>()).join(", ")
    }

    /// `client; must; 2026-07-28`
    pub fn setting(&self) -> String {
        let side = if self.finding.side == Side::Client { "client; " } else { "" };
        format!("{side}{}; {}", self.finding.level, self.places())
    }

    /// What it was seen on, unless the message says it all, and which of that is not in the baseline. Each with a label.
    pub fn subjects(&self) -> impl Iterator<Item = (&'static str, BTreeSet<&'a String>)> {
        let mut all: BTreeSet<_> = self.seen.iter().flat_map(|seen| &seen.subjects).collect();
        if self.weight == Weight::Advice || all.len() == 1 && all.iter().all(|own| self.finding.message.contains(*own))
        {
            all.clear();
        }
        let new = self.seen.iter().flat_map(|seen| &seen.known).flat_map(|known| &known.new_on).collect();
        [("Seen on", all), ("New on", new)].into_iter().filter(|(_, subjects)| !subjects.is_empty())
    }

    /// The message; or for advice, a line for each complaint with what it was made of. Inert.
    pub fn lines(&self) -> Vec<String> {
        if self.weight != Weight::Advice {
            return vec![inert(&self.finding.message)];
        }
        let mut complaints: BTreeMap<String, (&str, BTreeSet<&String>)> = BTreeMap::new();
        for seen in &self.seen {
            let (_, subjects) = complaints.entry(seen.undated()).or_insert((&seen.message, BTreeSet::new()));
            subjects.extend(&seen.subjects);
        }
        let lines = complaints.values().take(COMPLAINTS).map(|(message, subjects)| {
            let message = head(&inert(message), 300);
            match some_of(subjects, 6) {
                none if none.is_empty() => message,
                subjects => format!("{}: {subjects}", message.trim_end_matches('.')),
            }
        });
        let more = complaints.len().checked_sub(COMPLAINTS).filter(|more| *more > 0);
        lines.chain(more.map(|more| format!("{more} more, in the JSON report"))).collect()
    }

    /// Why the baseline lists it.
    pub fn reason(&self) -> Option<String> {
        let known = self.seen.iter().filter(|seen| seen.is_known()).flat_map(|seen| &seen.known);
        let reasons: BTreeSet<_> = known.flat_map(|known| &known.reasons).collect();
        let words: Vec<_> = reasons.into_iter().flat_map(|reason| reason.split_whitespace()).collect();
        (!words.is_empty()).then(|| inert(&words.join(" ")))
    }
}

/// `2 findings to fix, 1 known failure`
pub fn outcome(report: &Report, groups: &[Group]) -> String {
    let scenarios = report.failed_scenarios().filter(|scenario| scenario.fails()).count();
    let number = |weight| weighing(groups, weight).len();
    let parts = [
        (number(Weight::Fails), "finding", " to fix"),
        (scenarios, "scenario", " failed"),
        (report.stale().count(), "stale baseline entry", ""),
        (number(Weight::Known) + report.failed_scenarios().count() - scenarios, "known failure", ""),
        (number(Weight::Lesser), "lesser finding", ""),
        (number(Weight::Advice), "piece", " of advice"),
    ];
    let parts = parts.into_iter().filter(|(number, ..)| *number > 0);
    let parts: Vec<_> = parts.map(|(number, noun, rest)| count(number, noun) + rest).collect();
    if parts.is_empty() { "no findings".into() } else { parts.join(", ") }
}
