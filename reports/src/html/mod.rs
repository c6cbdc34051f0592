//! Writes the certificate, which is one HTML page with no script and no other files.
//!
//! This module gathers what the page shows and makes it inert. The templates lay it out, and escape it for HTML.

mod facts;
mod finding;
mod matrix;
mod message;

use crate::{
    Outcome, Report, ToolCalls,
    claim::{Claim, Standing, Tally},
    failed_calls,
    groups::{self, Severity},
    hosts,
    text::{self, count, inert, inert_lines},
};
use askama::Template;
use facts::Fact;
use finding::Card;
use matrix::Matrix;
use mcproof_model::{Level, Revision, Side, Verdict, hosts::Effect};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

/// The levels that get a bar, in the order in which they are shown.
const LEVELS_WITH_BARS: [Level; 5] = [Level::Must, Level::Robustness, Level::Invariant, Level::App, Level::Should];
const MAX_REASON_WIDTH: usize = 600;

/// Each reason, with the ids of the rules that have it.
type RulesByReason = Vec<(String, BTreeSet<String>)>;

#[derive(Template)]
#[template(path = "certificate.html")]
struct Certificate<'a> {
    report: &'a Report,
    server: String,
    claim: Claim,
    /// The sentences under the server's name.
    lead: String,
    levels: Vec<(Level, Tally)>,
    facts: Vec<Fact>,
    hosts: Vec<hosts::Standing>,
    findings: Vec<Card>,
    advice: Vec<Card>,
    untested_revisions: String,
    inconclusive: RulesByReason,
    not_exercised: RulesByReason,
    matrices: Vec<Matrix>,
    /// There are so many runs that no screen has room for a word in each column.
    is_crowded: bool,
    tools: BTreeMap<&'a str, ToolCalls>,
    failed_calls: Vec<failed_calls::Explanation>,
}

pub fn render(report: &Report) -> String {
    let groups = groups::grouped(report);
    let claim = Claim::of(report);

    let cards = groups.iter().enumerate().map(|(index, group)| Card::new(index, group));
    let (advice, findings) = cards.partition(|card| card.severity == Severity::Advice);

    let mut levels: Vec<_> = LEVELS_WITH_BARS.map(|level| (level, Tally::of(report, level))).into();
    levels.retain(|(_, tally)| tally.total() > 0);

    let is_untested = |revision: &Revision| report.runs.iter().all(|run| run.revision != *revision);
    let untested_revisions: Vec<_> = Revision::ALL.into_iter().filter(is_untested).map(Revision::date).collect();

    let certificate = Certificate {
        report,
        server: report.server(),
        lead: lead(report, &claim),
        claim,
        levels,
        facts: facts::of(report),
        hosts: hosts::standings(report),
        findings,
        advice,
        untested_revisions: untested_revisions.join(", "),
        inconclusive: rules_by_reason(report, Verdict::Inconclusive),
        not_exercised: rules_by_reason(report, Verdict::NotExercised),
        matrices: Side::ALL.into_iter().filter_map(|side| Matrix::new(report, side, &groups)).collect(),
        is_crowded: report.runs.iter().filter(|run| run.side == Side::Server).count() > Revision::ALL.len(),
        tools: report.tools(),
        failed_calls: failed_calls::explanations(report),
    };
    certificate.render().expect("nothing in the template can fail") + "\n"
}

fn lead(report: &Report, claim: &Claim) -> String {
    let standing = match claim.standing {
        Standing::Failed => return lead_of_failure(report, claim),
        Standing::Unfinished => "The run did not reach its end, so it certifies nothing.",
        Standing::Partial => "No requirement was broken in what was run, but that was not the whole suite.",
        Standing::Passed => "The whole suite ran, and no requirement that it exercised was broken.",
    };

    let shoulds = report.findings.iter().filter(|finding| finding.level == Level::Should);
    let not_followed: BTreeSet<_> = shoulds.map(|finding| &finding.rule).collect();
    if not_followed.is_empty() {
        return standing.into();
    }
    format!("{standing} {} not followed.", count(not_followed.len(), "recommendation"))
}

fn lead_of_failure(report: &Report, claim: &Claim) -> String {
    let has_known_failure = report.findings.iter().any(|finding| Severity::of(finding, report) == Severity::Known)
        || report.scenarios.iter().any(|scenario| scenario.known.is_some());

    let remark = if has_known_failure { " That includes what the project's baseline lists as known." } else { "" };
    format!("{}.{remark}", claim.failures.join(", "))
}

/// The rules that have this verdict, with the most common reason first.
fn rules_by_reason(report: &Report, verdict: Verdict) -> RulesByReason {
    let mut reasons: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for run in &report.runs {
        let side = if run.side == Side::Client { " (client)" } else { "" };
        for (id, reason) in run.reasons_for(verdict) {
            reasons.entry(text::head(&inert(reason), MAX_REASON_WIDTH)).or_default().insert(inert(id) + side);
        }
    }

    let mut reasons: Vec<_> = reasons.into_iter().collect();
    reasons.sort_by_key(|(_, ids)| Reverse(ids.len()));
    reasons
}

/// For example, `not exercised`.
fn verdict_in_words(verdict: &Verdict) -> String {
    verdict.name().replace('-', " ")
}

/// Splits a sentence at its backticks, and says for each piece whether it is code.
fn spans(sentence: &str) -> impl Iterator<Item = (&str, bool)> {
    sentence.split('`').zip([false, true].into_iter().cycle())
}
