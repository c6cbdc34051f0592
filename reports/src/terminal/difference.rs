//! Writes the comparison of two reports for a person at a terminal.

use super::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARNING, paint};
use crate::{
    Change, Diff,
    text::{self, count, inert, some_of},
};
use anstyle::Style;
use mcproof_model::Level;
use std::collections::BTreeSet;

/// How many changes in a section are described, and how many of the others are named.
const MAX_DESCRIBED: usize = 25;
const MAX_NAMED: usize = 12;

const MAX_TITLE_WIDTH: usize = 80;
const MAX_DETAIL_WIDTH: usize = 600;

pub fn render(diff: &Diff) -> String {
    let mut page = Page::default();
    let not_seen_again = "Not seen again, but not provoked in the same way either";

    write_section(&mut page, "Regressions", &diff.regressions, WARNING, MAX_DESCRIBED);
    write_section(&mut page, "Lost coverage", &diff.lost_coverage, WARNING, MAX_DESCRIBED);
    write_section(&mut page, "Fixed", &diff.fixes, GOOD, MAX_DESCRIBED);
    write_section(&mut page, not_seen_again, &diff.not_seen_again, PLAIN, MAX_DESCRIBED);
    write_section(&mut page, "Gained coverage", &diff.gained_coverage, PLAIN, 0);
    write_section(&mut page, "What the list of tools costs", &diff.context, PLAIN, MAX_DESCRIBED);

    let result = if diff.fails() { paint(BAD, "WORSE") } else { paint(GOOD, "NO WORSE") };
    let totals = format!(
        "{}, {} fixed, coverage lost in {} and gained in {}",
        count(diff.regressions.len(), "regression"),
        diff.fixes.len(),
        count(diff.lost_coverage.len(), "place"),
        diff.gained_coverage.len()
    );
    page.gap();
    page.line(format_args!("{result}: {}", paint(BOLD, totals)));
    page.finish()
}

/// Describes the first changes, and only names the others and the advice.
fn write_section(page: &mut Page, heading: &str, changes: &[Change], style: Style, max_described: usize) {
    if changes.is_empty() {
        return;
    }
    page.heading(heading);

    let (advice, others): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.level == Some(Level::Advice) && !change.fails);
    let (described, named) = others.split_at(others.len().min(max_described));

    for change in described {
        write_change(page, change, style);
    }
    write_names(page, if described.is_empty() { "" } else { "Also: " }, named);
    write_names(page, "Advice: ", &advice);
}

fn write_change(page: &mut Page, change: &Change, style: Style) {
    let style = if change.fails { BAD } else { style };
    let title = text::head(&inert(&change.what), MAX_TITLE_WIDTH);

    let mut level_and_run = vec![change.level.map_or("", Level::name), &change.run];
    level_and_run.retain(|part| !part.is_empty());
    page.line(format_args!("  {} {}", paint(style, title), paint(DIM, level_and_run.join("; "))));

    if !change.detail.is_empty() {
        page.paragraph(4, PLAIN, &text::head(&change.detail, MAX_DETAIL_WIDTH));
    }
}

fn write_names(page: &mut Page, label: &str, changes: &[&Change]) {
    let names: BTreeSet<_> = changes.iter().map(|change| &change.what).collect();
    if !names.is_empty() {
        page.paragraph(2, PLAIN, &format!("{label}{}", some_of(names, MAX_NAMED)));
    }
}
