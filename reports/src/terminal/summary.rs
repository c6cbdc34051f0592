//! Writes the summary: the verdicts of each run, what was left untested, and the result.

use super::{
    Detail, coverage, fuzzing,
    page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARNING, paint},
    untested,
};
use crate::{
    Outcome, Report, Run, claim,
    groups::{self, Group, STALE_HINT, Severity},
    text::{self, count, inert, some_of},
};
use anstyle::Style;
use mcproof_model::{Side, Verdict};
use std::{cmp::Reverse, collections::BTreeSet};

/// How many columns are shown of the name of a server or a client, and of a tool.
const MAX_NAME_WIDTH: usize = 60;
const MAX_TOOL_NAME_WIDTH: usize = 30;
/// How many of the tools that cost the most tokens are named.
const COSTLIEST_TOOLS: usize = 3;

pub fn write(page: &mut Page, report: &Report, groups: &[Group], detail: Detail) {
    page.heading("Summary");
    for run in &report.runs {
        page.line(format_args!("  {}, revision {} over {}", judged_party(run), run.revision, run.transport.name()));
        write_verdict_counts(page, report, run);
        if detail == Detail::Verbose {
            write_context_cost(page, run);
        }
    }
    for caveat in report.jobs.iter().flat_map(claim::restrictions) {
        page.paragraph(2, WARNING, &caveat.sentence);
    }

    // A replay or an audit is meant to exercise only what is in its files.
    let is_whole = !matches!(report.command.as_str(), "replay" | "audit");
    untested::write_failed_calls(page, report, detail);
    if detail == Detail::Verbose {
        untested::write_inconclusive(page, report);
    }
    if is_whole && detail == Detail::Verbose {
        untested::write_not_exercised(page, report);
    }
    if is_whole {
        untested::write_left_out(page, report);
    }

    write_scenarios(page, report);
    if let Some(fuzz) = &report.fuzz {
        fuzzing::write(page, report, fuzz, detail);
    }
    // Where no tool may be called, nearly every handler would be listed.
    if is_whole && !report.allowed_tools().is_empty() {
        coverage::write(page, &report.coverage);
    }
    write_notes(page, report);
    write_stale_entries(page, report);

    page.gap();
    write_options(page, groups, detail);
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

/// A broken rule counts as failed only if it fails the run, so that these numbers agree with the result.
fn write_verdict_counts(page: &mut Page, report: &Report, run: &Run) {
    let number_of = |wanted| run.verdicts.values().filter(|verdict| **verdict == wanted).count();
    let failing = report.findings.iter().filter(|finding| finding.is_from(run) && report.fails_for(finding));
    let failing: BTreeSet<_> = failing.map(|finding| &finding.rule).collect();
    let failed = failing.iter().filter(|id| run.verdicts.get(**id) == Some(&Verdict::Fail)).count();

    let counts = [
        (number_of(Verdict::Pass), "passed", GOOD),
        (failed, "failed", BAD),
        (number_of(Verdict::Fail) - failed, "warned of", WARNING),
        (number_of(Verdict::Inconclusive), "inconclusive", WARNING),
        (number_of(Verdict::NotExercised), "not exercised", PLAIN),
        (number_of(Verdict::NotApplicable), "not applicable", DIM),
    ];
    let shown = counts.iter().filter(|(number, ..)| *number > 0);
    let shown: Vec<_> = shown.map(|(number, word, style)| paint(*style, format_args!("{number} {word}"))).collect();
    page.line(format_args!("    rules: {}", shown.join(", ")));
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

/// Offers the options that would help with this result.
fn write_options(page: &mut Page, groups: &[Group], detail: Detail) {
    let mut offers = Vec::new();
    if groups.iter().any(|group| group.severity == Severity::Fails && group.is_the_sdks()) {
        offers.push("With --ignore-sdk, the SDK does not fail the run.");
    }
    if detail == Detail::Brief {
        offers.push("--verbose shows every finding, and what was not tested.");
    }

    if !offers.is_empty() {
        page.paragraph(0, DIM, &offers.join(" "));
    }
}

pub fn result(report: &Report) -> (Style, &'static str) {
    if report.fails() {
        (BAD, if report.interrupted { "FAILED, and interrupted" } else { "FAILED" })
    } else if report.interrupted {
        (WARNING, "INTERRUPTED")
    } else if report.ended_early {
        (WARNING, "UNFINISHED")
    } else {
        (GOOD, "PASSED")
    }
}

fn write_result(page: &mut Page, report: &Report, groups: &[Group]) {
    let (style, word) = result(report);
    let totals = groups::totals(report, groups);
    let effort = format!("({})", report.effort());

    page.line(format_args!("{}: {} {}", paint(style, word), paint(BOLD, totals), paint(DIM, effort)));
}
