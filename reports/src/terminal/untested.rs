//! Writes the parts of the summary that say what was not tested, and how to test it.

use super::{
    Detail,
    page::{DIM, PLAIN, Page, WARNING},
};
use crate::{
    Report, failed_calls,
    text::{self, count, inert, some_of},
};
use mcproof_model::{
    Verdict,
    rules::{app, design::CAN_SUCCEED},
};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

const MAX_REASON_WIDTH: usize = 400;
/// How many ways to exercise more rules are shown, and how many rules are named for each.
const MAX_REMEDIES: usize = 4;
const MAX_RULES_PER_REMEDY: usize = 3;
/// The columns that remain for a remedy after its number.
const REMEDY_WIDTH: usize = text::WIDTH - "  999  ".len();
const MAX_LEFT_OUT_NAMED: usize = 5;
/// How many groups of failed calls are shown.
const MIN_FAILED_CALLS: usize = 2;
const MAX_FAILED_CALLS: usize = 8;

/// Each rule that has this verdict in some run, with the first reason that a run gives.
fn reasons(report: &Report, verdict: Verdict) -> BTreeMap<&str, &str> {
    let mut reasons = BTreeMap::new();
    for (id, reason) in report.runs.iter().flat_map(|run| run.reasons_for(verdict)) {
        reasons.entry(id).or_insert(reason);
    }
    reasons
}

/// Refusals are routine for a tool that also succeeds, so at most the commonest of those are shown.
pub fn write_failed_calls(page: &mut Page, report: &Report, detail: Detail) {
    let all = failed_calls::explanations(report);
    let telling = all.iter().filter(|explanation| !explanation.has_tool_succeeded).count();
    let least = if detail == Detail::Verbose { MIN_FAILED_CALLS } else { 0 };
    let shown = &all[..all.len().min(telling.clamp(least, MAX_FAILED_CALLS))];
    if shown.is_empty() {
        return;
    }

    page.heading("Calls that failed");
    for explanation in shown {
        page.paragraph(2, PLAIN, &explanation.sentence);
        if let Some(example) = &explanation.example {
            page.paragraph(4, DIM, &format!("for example with {example}"));
        }
    }
    if shown.len() < all.len() {
        page.paragraph(2, DIM, &format!("The JSON and HTML reports have {} more.", all.len() - shown.len()));
    }
}

pub fn write_inconclusive(page: &mut Page, report: &Report) {
    let mut reasons = reasons(report, Verdict::Inconclusive);

    // Ids are passed from tool to tool in one revision only, so a tool may succeed in no other.
    if report.allowed_tools().values().all(|tool| tool.successes > 0) {
        reasons.remove(CAN_SUCCEED.id);
    }
    if reasons.is_empty() {
        return;
    }

    page.heading("Inconclusive");
    for (id, reason) in reasons {
        page.paragraph(2, WARNING, id);
        page.paragraph(4, PLAIN, &text::head(reason, MAX_REASON_WIDTH));
    }
}

/// Groups the rules by what the user could do to exercise them, with the largest group first.
pub fn write_not_exercised(page: &mut Page, report: &Report) {
    let mut reasons = reasons(report, Verdict::NotExercised);

    // What a server's tools do is tested in one revision for all.
    let is_tested =
        |id: &str| report.runs.iter().any(|run| run.verdicts.get(id).is_some_and(|verdict| *verdict >= Verdict::Pass));
    reasons.retain(|id, _| !app::RULES.iter().any(|rule| rule.id == *id && is_tested(id)));
    if reasons.is_empty() {
        return;
    }

    let mut by_remedy: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut without_remedy = 0;
    for (id, reason) in reasons {
        match remedy(reason) {
            Some(remedy) => by_remedy.entry(remedy).or_default().push(id),
            None => without_remedy += 1,
        }
    }
    let mut remedies: Vec<_> = by_remedy.into_iter().collect();
    remedies.sort_by_key(|(_, ids)| Reverse(ids.len()));

    page.heading("Not exercised (`mcproof explain RULE` says what one needs)");
    let (shown, others) = remedies.split_at(remedies.len().min(MAX_REMEDIES));
    for (remedy, ids) in shown {
        write_row(page, ids.len(), &remedy_with_rules(remedy, ids));
    }
    if !others.is_empty() {
        let rules = others.iter().map(|(_, ids)| ids.len()).sum();
        write_row(page, rules, "needs something else, given in the JSON report");
    }
    if without_remedy > 0 {
        write_row(page, without_remedy, "needs behaviour that this server did not show");
    }
}

/// Returns `None` if only a different server could exercise the rule. A report stores its reasons as text, so this goes
/// by their words.
fn remedy(reason: &str) -> Option<&str> {
    if reason.starts_with("needs a server that") {
        None
    } else if reason.starts_with("needs --call with a tool that") {
        Some("needs --call with a tool of a certain kind")
    } else {
        Some(reason)
    }
}

/// The remedy, with as many of its rules as fit on the line.
fn remedy_with_rules(remedy: &str, ids: &[&str]) -> String {
    let remedy = inert(remedy);

    for named in (1..=MAX_RULES_PER_REMEDY).rev() {
        let line = format!("{remedy} ({})", some_of(ids, named));
        if text::width(&line) <= REMEDY_WIDTH {
            return line;
        }
    }
    remedy
}

fn write_row(page: &mut Page, rules: usize, remedy: &str) {
    page.line(format_args!("  {rules:>3}  {}", text::head(remedy, REMEDY_WIDTH)));
}

pub fn write_left_out(page: &mut Page, report: &Report) {
    let tools: BTreeSet<_> = report.runs.iter().flat_map(|run| &run.tools_left_out).collect();
    let reads: BTreeSet<_> = report.runs.iter().flat_map(|run| &run.reads_left_out).collect();
    if tools.is_empty() && reads.is_empty() {
        return;
    }

    page.heading("Left out for safety");
    let was_given = |call: &str| report.jobs.iter().any(|job| job.call.contains(call));

    if !tools.is_empty() {
        let names = some_of(&tools, MAX_LEFT_OUT_NAMED);
        page.paragraph(2, PLAIN, &format!("{} not called: {names}", count(tools.len(), "tool")));

        if !was_given("all") {
            let narrower = ["read-only", "NAME"].into_iter().filter(|call| !was_given(call));
            let options: Vec<_> = narrower.map(|call| format!("--call {call}")).collect();
            page.paragraph(4, DIM, &format!("Allow tools with {} or --call all.", options.join(", ")));
        }
    }

    if !reads.is_empty() {
        let number = count(reads.len(), "read");
        let names = some_of(&reads, MAX_LEFT_OUT_NAMED);
        page.paragraph(2, PLAIN, &format!("{number} skipped, where the name suggests a write: {names}"));

        if !was_given("all") {
            page.paragraph(4, DIM, "Include these resources and prompts with --call all.");
        }
    }
}
