//! Writes the summary: the verdicts of each run, what was left untested, and the result.

use super::{
    coverage, fuzzing,
    page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARNING, paint},
    untested,
};
use crate::{
    Outcome, Report, Run, claim,
    groups::{self, Group, STALE_HINT},
    text::{self, count, inert, some_of},
};
use mcproof_model::{Side, Verdict};
use std::cmp::Reverse;

/// How many columns are shown of the name of a server or a client, and of a tool.
const MAX_NAME_WIDTH: usize = 60;
const MAX_TOOL_NAME_WIDTH: usize = 30;
/// How many of the tools that cost the most tokens are named.
const COSTLIEST_TOOLS: usize = 3;

pub fn write(page: &mut Page, report: &Report, groups: &[Group]) {
    page.heading("Summary");
    for run in &report.runs {
        page.line(format_args!("  {}, revision {} over {}", judged_party(run), run.revision, run.transport.name()));
        write_verdict_counts(page, run);
        write_context_cost(page, run);
    }
    for caveat in report.jobs.iter().flat_map(claim::restrictions) {
        page.paragraph(2, WARNING, &caveat.sentence);
    }

    untested::write_failed_calls(page, report);
    untested::write_inconclusive(page, report);
    // A replay or an audit is meant to exercise only what is in its files.
    if !matches!(report.command.as_str(), "replay" | "audit") {
        untested::write_not_exercised(page, report);
        untested::write_left_out(page, report);
    }

    write_scenarios(page, report);
    if let Some(fuzz) = &report.fuzz {
        fuzzing::write(page, report, fuzz);
    }
    // Where no tool may be called, nearly every handler would be listed.
    if report.command != "replay" && !report.allowed_tools().is_empty() {
        coverage::write(page, &report.coverage);
    }
    write_notes(page, report);
    write_stale_entries(page, report);
    write_result(page, report, groups);
}

/// The name of the server or the client that a run has judged.
fn judged_party(run: &Run) -> String {
    let shown = |name: &str| text::head(&inert(name), MAX_NAME_WIDTH);
    match run.side {
        Side::Server => run.server.as_deref().map_or("An unnamed server".into(), shown),
        Side::Client => run.client.as_deref().map_or("An unnamed client".into(), |name| shown(name) + " (client)"),
    }
}

fn write_verdict_counts(page: &mut Page, run: &Run) {
    let mut counts = Vec::new();
    let mut add = |wanted: Verdict, word: &str, style| {
        let number = run.verdicts.values().filter(|verdict| **verdict == wanted).count();
        if number > 0 {
            counts.push(paint(style, format_args!("{number} {word}")));
        }
    };
    add(Verdict::Pass, "passed", GOOD);
    add(Verdict::Fail, "failed", BAD);
    add(Verdict::Inconclusive, "inconclusive", WARNING);
    add(Verdict::NotExercised, "not exercised", PLAIN);
    add(Verdict::NotApplicable, "not applicable", DIM);

    page.line(format_args!("    rules: {}", counts.join(", ")));
}

fn write_context_cost(page: &mut Page, run: &Run) {
    let Some(cost) = run.context.as_ref().filter(|cost| !cost.tools.is_empty()) else { return };

    let mut tools: Vec<_> = cost.tools.iter().collect();
    tools.sort_by_key(|(_, tokens)| Reverse(**tokens));
    tools.truncate(COSTLIEST_TOOLS);
    let costs = tools.iter().map(|(name, tokens)| format!("{} {tokens}", text::head(name, MAX_TOOL_NAME_WIDTH)));
    let costliest = some_of(costs, COSTLIEST_TOOLS);

    let all_tools = count(cost.tools.len(), "tool");
    page.paragraph(4, PLAIN, &format!("context: about {} tokens for {all_tools} (most: {costliest})", cost.tokens));
}

pub fn write_scenarios(page: &mut Page, report: &Report) {
    if report.scenarios.is_empty() {
        return;
    }

    page.heading("Scenarios");
    for scenario in &report.scenarios {
        let outcome = match scenario.outcome {
            Outcome::Passed => paint(GOOD, "passed "),
            Outcome::Failed if scenario.known.is_some() => paint(WARNING, "known  "),
            Outcome::Failed => paint(BAD, "FAILED "),
            Outcome::Skipped => paint(WARNING, "skipped"),
        };
        let origin = paint(DIM, format_args!("({}, {})", inert(&scenario.file), scenario.revision));
        page.line(format_args!("  {outcome} {} {origin}", inert(&scenario.name)));

        for entry in &scenario.log {
            page.field("", entry);
        }
        if let Some(detail) = &scenario.detail {
            page.verbatim("", detail);
        }
    }
}

fn write_notes(page: &mut Page, report: &Report) {
    if report.notes.is_empty() {
        return;
    }

    page.heading("Notes");
    for note in &report.notes {
        page.paragraph(2, PLAIN, note);
    }
}

pub fn write_stale_entries(page: &mut Page, report: &Report) {
    if !report.has_stale_entries() {
        return;
    }

    page.heading("Stale entries in the baseline");
    for (file, stale) in report.stale() {
        page.paragraph(2, BAD, &format!("{file}:{}: {}", stale.line, stale.entry));
    }
    page.paragraph(2, PLAIN, STALE_HINT);
}

fn write_result(page: &mut Page, report: &Report, groups: &[Group]) {
    let result = if report.fails() {
        paint(BAD, if report.interrupted { "FAILED, and interrupted" } else { "FAILED" })
    } else if report.interrupted {
        paint(WARNING, "INTERRUPTED")
    } else if report.ended_early {
        paint(WARNING, "UNFINISHED")
    } else {
        paint(GOOD, "PASSED")
    };
    let totals = groups::totals(report, groups);
    let effort = format!("({})", report.effort());

    page.gap();
    page.line(format_args!("{result}: {} {}", paint(BOLD, totals), paint(DIM, effort)));
}
