//! Writes how much of the model and of the server a fuzz run reached.

use super::{
    Detail,
    page::{DIM, PLAIN, Page, WARNING, paint},
};
use crate::{
    Fuzz, Report,
    text::{self, WIDTH, count, inert, some_of},
};
use mcproof_model::Verdict;
use std::collections::{BTreeMap, BTreeSet};

const MAX_TOOLS_SHOWN: usize = 30;
const MAX_FIRST_COLUMN_WIDTH: usize = 40;
/// The spaces before and between the two columns of a table.
const TABLE_SPACING: usize = 4;

pub fn write(page: &mut Page, report: &Report, fuzz: &Fuzz, detail: Detail) {
    page.heading("Fuzzing");

    let sequences = count(fuzz.sequences, "sequence");
    let steps = count(fuzz.steps, "step");
    let rate = if report.seconds > 0.0 { report.requests as f64 / report.seconds } else { 0.0 };
    page.line(format_args!("  Seed {}: {sequences}, {steps}, {rate:.0} requests a second", fuzz.seed));

    let transitions = count(fuzz.transitions.values().map(BTreeMap::len).sum::<usize>(), "transition");
    let exercised = rules_with_at_least(report, Verdict::Pass);
    let applicable = count(rules_with_at_least(report, Verdict::NotExercised), "rule");
    page.line(format_args!("  Covered {transitions}, and {exercised} of the {applicable} that apply"));

    let rows = fuzz.transitions.iter().map(|(trigger, reactions)| {
        let reactions: Vec<_> = reactions.iter().map(|(reaction, times)| format!("{reaction} ×{times}")).collect();
        (trigger.as_str(), reactions.join(", "))
    });
    if detail == Detail::Verbose {
        write_table(page, ["Step", "How the server reacted"], rows.collect());
    }

    write_tools(page, report);
}

/// How many rules have this verdict, or one that says more, in some run.
fn rules_with_at_least(report: &Report, least: Verdict) -> usize {
    let verdicts = report.runs.iter().flat_map(|run| &run.verdicts);
    let ids: BTreeSet<_> = verdicts.filter(|(_, verdict)| **verdict >= least).map(|(id, _)| id).collect();
    ids.len()
}

fn write_tools(page: &mut Page, report: &Report) {
    let tools = report.allowed_tools();

    let rows = tools.iter().map(|(name, tool)| (*name, format!("{} of {}", tool.successes, tool.calls)));
    write_table(page, ["Tool", "Valid calls that succeeded"], rows.take(MAX_TOOLS_SHOWN).collect());
    if tools.len() > MAX_TOOLS_SHOWN {
        page.paragraph(2, DIM, &format!("and {} more, given in the JSON report", tools.len() - MAX_TOOLS_SHOWN));
    }

    let never_succeeded: Vec<_> = tools.iter().filter(|(_, tool)| tool.successes == 0).map(|(name, _)| name).collect();
    if !never_succeeded.is_empty() {
        let hint = "Their results went unchecked. A scenario file can call them with arguments that work.";
        page.gap();
        page.paragraph(2, WARNING, &format!("Never succeeded: {}", some_of(never_succeeded, MAX_TOOLS_SHOWN)));
        page.paragraph(2, PLAIN, hint);
    }
}

/// Writes a table of two columns, and wraps the second. It writes nothing if there are no rows.
fn write_table(page: &mut Page, [first_title, second_title]: [&str; 2], rows: Vec<(&str, String)>) {
    let names: Vec<_> = rows.iter().map(|(name, _)| text::head(&inert(name), MAX_FIRST_COLUMN_WIDTH)).collect();
    let Some(widest_name) = names.iter().map(|name| text::width(name)).max() else { return };
    let first_width = widest_name.max(first_title.len());

    page.gap();
    page.line(paint(DIM, format_args!("  {first_title:first_width$}  {second_title}")));

    for (mut name, (_, cell)) in names.into_iter().zip(rows) {
        for line in text::wrap(&inert(&cell), WIDTH - first_width - TABLE_SPACING) {
            let padding = " ".repeat(first_width - text::width(&name));
            page.line(format_args!("  {name}{padding}  {line}"));
            name.clear();
        }
    }
}
