//! The model's output: findings, one for each cause, and how every rule has fared.

use crate::{
    Capabilities, Finding, Level, Revision, Rule, Side, Transport, failed_calls::FailedCalls, outage::Outages,
    wordings::Wordings,
};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// Bounds on what a server that fails in endless ways can make the ledger hold.
pub const MAX_FINDINGS_PER_RULE: usize = 20;
pub const MAX_SUBJECTS: usize = 1000;

// In order of precedence: a later verdict replaces an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    NotApplicable,
    NotExercised,
    Pass,
    Inconclusive,
    Fail,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::NotApplicable => "not-applicable",
            Self::NotExercised => "not-exercised",
            Self::Pass => "pass",
            Self::Inconclusive => "inconclusive",
            Self::Fail => "fail",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    verdicts: HashMap<&'static Rule, Verdict>,
    /// Why each inconclusive rule is so.
    doubts: HashMap<&'static Rule, String>,
    findings: Vec<Finding>,
    /// The indices of findings whose next sighting is a finding of its own.
    reopened: Vec<usize>,
    pub(crate) outages: Outages,
    pub failed_calls: FailedCalls,
    pub wordings: Wordings,
}

impl Ledger {
    /// Records a verdict unless a worse one stands.
    pub(crate) fn raise(&mut self, rule: &'static Rule, verdict: Verdict) {
        let standing = self.verdicts.entry(rule).or_insert(verdict);
        *standing = verdict.max(*standing);
    }

    /// Records that the rule may be broken. Only the first reason is kept.
    pub(crate) fn doubt(&mut self, rule: &'static Rule, why: String) {
        self.raise(rule, Verdict::Inconclusive);
        self.doubts.entry(rule).or_insert(why);
    }

    pub(crate) fn record(&mut self, finding: Finding) {
        // A finding below its rule's level does not prove the clause broken.
        if finding.rule.level(finding.revision) == Some(finding.level) {
            self.raise(finding.rule, Verdict::Fail);
        } else {
            self.doubt(finding.rule, finding.message.clone());
        }
        self.keep(finding);
    }

    /// Adds the finding, or only its subjects where one with the same cause stands.
    fn keep(&mut self, finding: Finding) {
        if let Some(index) = self.findings.iter().rposition(|known| known.has_same_cause(&finding))
            && !self.reopened.contains(&index)
        {
            let subjects = &mut self.findings[index].subjects;
            let room = MAX_SUBJECTS.saturating_sub(subjects.len());
            subjects.extend(finding.subjects.into_iter().take(room));
            return;
        }

        let of_same_rule = self.findings.iter().filter(|known| known.rule == finding.rule).count();
        if of_same_rule < MAX_FINDINGS_PER_RULE {
            self.findings.push(finding);
        }
    }

    /// Has the next sighting of this finding's cause recorded as a finding of its own.
    pub(crate) fn reopen(&mut self, index: usize) {
        self.reopened.push(index);
    }

    /// Makes advice of a finding. A rule that has no graver one becomes inconclusive.
    pub(crate) fn demote(&mut self, index: usize, why: &str) {
        let finding = &mut self.findings[index];
        finding.level = Level::Advice;
        finding.message = format!("{} {why}", finding.message);

        let (rule, message) = (finding.rule, finding.message.clone());
        if self.findings.iter().all(|other| other.rule != rule || other.level == Level::Advice) {
            self.verdicts.insert(rule, Verdict::Inconclusive);
            self.doubts.insert(rule, message);
        }
    }

    /// Adds what another ledger says of one side.
    pub fn absorb(&mut self, other: &Self, side: Side) {
        if side == Side::Server {
            self.outages.absorb(&other.outages);
            self.failed_calls.absorb(&other.failed_calls);
            self.wordings.absorb(&other.wordings);
        }

        for (&rule, &verdict) in other.verdicts.iter().filter(|(rule, _)| rule.side == side) {
            self.raise(rule, verdict);
        }
        for (&rule, why) in other.doubts.iter().filter(|(rule, _)| rule.side == side) {
            self.doubts.entry(rule).or_insert_with(|| why.clone());
        }
        for finding in other.findings.iter().filter(|finding| finding.rule.side == side) {
            self.keep(finding.clone());
        }
    }

    /// Takes back the findings whose evidence cannot be trusted. A rule that has no other becomes inconclusive.
    pub fn retract(&mut self, why: &str, is_unsound: impl Fn(&Finding) -> bool) {
        let retracted: Vec<_> = self.findings.extract_if(.., |finding| is_unsound(finding)).collect();
        for Finding { rule, message, .. } in retracted {
            if self.findings.iter().all(|standing| standing.rule != rule) {
                self.verdicts.insert(rule, Verdict::Inconclusive);
                self.doubts.insert(rule, format!("{message} {why}"));
            }
        }
    }

    /// In the order in which they were first seen.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// A sentence for each list, and for reading, getting prompts and calling tools, if it always failed inside.
    pub fn outages(&self) -> Vec<String> {
        self.outages.sentences().collect()
    }

    pub(crate) fn take_findings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.findings)
    }

    pub fn was_exercised(&self, rule: &'static Rule) -> bool {
        self.verdicts.contains_key(rule)
    }

    /// How many of the server's rules have a verdict.
    pub fn exercised(&self) -> usize {
        self.verdicts.keys().filter(|rule| rule.side == Side::Server).count()
    }

    /// The rule's verdict, with the reason where it is neither a pass nor a failure.
    pub fn verdict(
        &self,
        rule: &'static Rule,
        revision: Revision,
        transport: Transport,
        offers: Option<Capabilities>,
    ) -> (Verdict, Option<String>) {
        let is_unoffered = match (rule.need.capability(), offers) {
            (Some(needed), Some(offers)) => !offers.has(needed.during(revision)),
            _ => false,
        };

        match self.verdicts.get(rule) {
            Some(Verdict::Inconclusive) => (Verdict::Inconclusive, self.doubts.get(rule).cloned()),
            Some(Verdict::Fail) => (Verdict::Fail, None),
            _ if rule.level_on(revision, transport).is_none() => (Verdict::NotApplicable, None),
            Some(&verdict) => (verdict, None),
            None if is_unoffered => (Verdict::NotApplicable, None),
            None => (Verdict::NotExercised, Some(rule.need.advice())),
        }
    }
}
