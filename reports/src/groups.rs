//! Groups findings as every format shows them: each cause once, however many revisions have it, and the most serious
//! first.

use crate::{
    Finding, Origin, Report,
    text::{count, head, inert, some_of},
};
use mcproof_model::{Level, Side};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

/// How many of a finding's subjects are named.
pub const MAX_SUBJECTS_SHOWN: usize = 6;
/// How many different messages are shown for one rule of advice, and how many columns of each.
const MAX_ADVICE_LINES: usize = 4;
const MAX_ADVICE_WIDTH: usize = 300;

/// What every format says about a stale entry.
pub const STALE_HINT: &str = "The rule now passes there. Remove the entry, or run again with --update-baseline.";

/// What a finding means for the run, with the most serious first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It fails the run.
    Fails,
    /// It would fail the run, but the baseline lists it.
    Known,
    /// Its level is not one that fails the run.
    Lesser,
    Advice,
}

impl Severity {
    pub fn of(finding: &Finding, report: &Report) -> Self {
        if report.fails_for(finding) {
            Self::Fails
        } else if report.is_gated(finding) {
            Self::Known
        } else if finding.level == Level::Advice {
            Self::Advice
        } else {
            Self::Lesser
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Fails => "fail",
            Self::Known => "known",
            Self::Lesser => "warn",
            Self::Advice => "advice",
        }
    }
}

/// The same finding in every run that has it, or all the advice of one rule.
#[derive(Clone)]
pub struct Group<'a> {
    /// The finding that represents the group, which is from the newest revision.
    pub finding: &'a Finding,
    pub severity: Severity,
    /// All findings of the group.
    pub members: Vec<&'a Finding>,
}

/// Groups all of a report's findings.
pub fn grouped(report: &Report) -> Vec<Group<'_>> {
    group(report, &report.findings)
}

/// Groups some of a report's findings.
pub fn group<'a>(report: &Report, findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Group<'a>> {
    let kind = |finding: &'a Finding| (Severity::of(finding, report), finding.level, finding.side, &finding.rule);
    let mut sorted: Vec<_> = findings.into_iter().collect();
    sorted.sort_by_key(|finding| (kind(finding), Reverse(finding.revision)));

    let mut groups = Vec::new();
    for same_kind in sorted.chunk_by(|one, next| kind(one) == kind(next)) {
        let mut groups_of_kind: Vec<Group> = Vec::new();
        for &finding in same_kind {
            match groups_of_kind.iter_mut().find(|group| group.accepts(finding)) {
                Some(group) => group.members.push(finding),
                None => {
                    let severity = Severity::of(finding, report);
                    groups_of_kind.push(Group { finding, severity, members: vec![finding] });
                }
            }
        }
        groups.extend(groups_of_kind);
    }
    groups
}

/// The groups of one severity. `groups` has to be in the order in which [`group`] returns them.
pub fn with_severity<'a, 'b>(groups: &'a [Group<'b>], severity: Severity) -> &'a [Group<'b>] {
    let start = groups.partition_point(|group| group.severity < severity);
    let end = groups.partition_point(|group| group.severity <= severity);
    &groups[start..end]
}

impl<'a> Group<'a> {
    /// Whether another finding of the same rule belongs here. Two findings from one run always have different causes.
    fn accepts(&self, finding: &Finding) -> bool {
        if self.severity == Severity::Advice {
            return true;
        }

        let is_same_run = |member: &&Finding| member.revision == finding.revision && member.job == finding.job;
        let is_same_party = (self.finding.origin == Origin::Sdk) == (finding.origin == Origin::Sdk);
        is_same_party
            && !self.members.iter().any(is_same_run)
            && self.finding.stable_message() == finding.stable_message()
    }

    /// For example, `2025-11-25, 2026-07-28`. In a report of several jobs, each revision has its transport.
    pub fn revisions(&self) -> String {
        let describe = |finding: &&Finding| match &finding.job {
            Some(job) => format!("{} {}", finding.revision, job.transport.name()),
            None => finding.revision.to_string(),
        };

        let distinct: BTreeSet<_> = self.members.iter().map(describe).collect();
        Vec::from_iter(distinct).join(", ")
    }

    /// For example, `client; must; 2026-07-28`.
    pub fn subtitle(&self) -> String {
        let side = if self.finding.side == Side::Client { "client; " } else { "" };
        let sdk = if self.is_the_sdks() { "; in the SDK" } else { "" };
        format!("{side}{}; {}{sdk}", self.finding.level, self.revisions())
    }

    pub fn is_the_sdks(&self) -> bool {
        self.members.iter().all(|member| member.origin == Origin::Sdk)
    }

    pub fn all_subjects(&self) -> BTreeSet<&'a String> {
        self.members.iter().flat_map(|member| &member.subjects).collect()
    }

    /// Up to two labelled lists: the subjects that have the finding, and those of them that the baseline lacks.
    pub fn subject_lists(&self) -> Vec<(&'static str, BTreeSet<&'a String>)> {
        let mut lists = Vec::new();

        // The lines of advice name their own subjects, and so may a message.
        let all = self.all_subjects();
        let is_in_message = all.len() == 1 && all.iter().all(|subject| self.finding.message.contains(*subject));
        if self.severity != Severity::Advice && !is_in_message {
            lists.push(("Seen on", all));
        }

        let known = self.members.iter().filter_map(|member| member.known.as_ref());
        lists.push(("New on", known.flat_map(|known| &known.new_on).collect()));

        lists.retain(|(_, subjects)| !subjects.is_empty());
        lists
    }

    /// The message, made inert. Advice gets a line for each different message, with its subjects.
    pub fn lines(&self) -> Vec<String> {
        if self.severity != Severity::Advice {
            return vec![inert(&self.finding.message)];
        }

        let mut by_message: BTreeMap<String, (&str, BTreeSet<&String>)> = BTreeMap::new();
        for member in &self.members {
            let (_, subjects) = by_message.entry(member.stable_message()).or_insert((&member.message, BTreeSet::new()));
            subjects.extend(&member.subjects);
        }

        let shown = by_message.values().take(MAX_ADVICE_LINES);
        let mut lines: Vec<_> = shown.map(|(message, subjects)| advice_line(message, subjects)).collect();
        if by_message.len() > MAX_ADVICE_LINES {
            lines.push(format!("{} more, in the JSON report", by_message.len() - MAX_ADVICE_LINES));
        }
        lines
    }

    /// The reason that the baseline gives for it, on one line.
    pub fn reason(&self) -> Option<String> {
        let known = self.members.iter().filter(|member| member.is_known()).filter_map(|member| member.known.as_ref());
        let reasons: BTreeSet<_> = known.flat_map(|known| &known.reasons).collect();

        let words: Vec<_> = reasons.into_iter().flat_map(|reason| reason.split_whitespace()).collect();
        if words.is_empty() { None } else { Some(inert(&words.join(" "))) }
    }
}

fn advice_line(message: &str, subjects: &BTreeSet<&String>) -> String {
    let message = head(&inert(message), MAX_ADVICE_WIDTH);
    let subjects = some_of(subjects, MAX_SUBJECTS_SHOWN);

    if subjects.is_empty() { message } else { format!("{}: {subjects}", message.trim_end_matches('.')) }
}

/// For example, `2 findings to fix, 1 known failure`.
pub fn totals(report: &Report, groups: &[Group]) -> String {
    let (in_sdk, own): (Vec<_>, Vec<_>) = groups.iter().partition(|group| group.is_the_sdks());
    let own = |severity| own.iter().filter(|group| group.severity == severity).count();
    let in_sdk = |severity| in_sdk.iter().filter(|group| group.severity == severity).count();
    let new_scenarios = report.failed_scenarios().filter(|scenario| scenario.fails()).count();
    let known_scenarios = report.failed_scenarios().count() - new_scenarios;

    let mut parts = Vec::new();
    let mut add = |number: usize, noun: &str, suffix: &str| {
        if number > 0 {
            parts.push(count(number, noun) + suffix);
        }
    };
    add(own(Severity::Fails), "finding", " to fix");
    add(in_sdk(Severity::Fails), "failure", " in the SDK");
    add(new_scenarios, "scenario", " failed");
    add(report.stale().count(), "stale baseline entry", "");
    add(own(Severity::Known) + in_sdk(Severity::Known) + known_scenarios, "known failure", "");
    add(own(Severity::Lesser), "lesser finding", "");
    add(in_sdk(Severity::Lesser), "warning", " about the SDK");
    add(own(Severity::Advice) + in_sdk(Severity::Advice), "piece", " of advice");

    if parts.is_empty() { "no findings".into() } else { parts.join(", ") }
}
