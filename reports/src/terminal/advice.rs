//! Writes the advice, with one entry for each rule.

use super::page::{BOLD, DIM, PLAIN, Page, paint};
use crate::{groups::Group, text};
use mcproof_model::Side;

/// How many subjects fit in an entry of one line.
const MAX_SUBJECTS_IN_LINE: usize = 3;

/// If the run fails, each entry gets only one line, so that the failures stay on the screen.
pub fn write(page: &mut Page, groups: &[Group], run_fails: bool) {
    if groups.is_empty() {
        return;
    }

    page.heading("Advice (`mcproof explain RULE` says why)");
    for group in groups {
        if run_fails {
            write_one_line(page, group);
        } else {
            write_with_fix(page, group);
        }
    }
}

fn title(group: &Group) -> String {
    let side = if group.finding.side == Side::Client { " (client)" } else { "" };
    text::inert(&group.finding.rule) + side
}

fn write_one_line(page: &mut Page, group: &Group) {
    let subjects = group.all_subjects();
    let about = if subjects.is_empty() {
        text::inert(&group.finding.message)
    } else {
        text::some_of(subjects, MAX_SUBJECTS_IN_LINE)
    };

    let start = format!("  {}  ", title(group));
    let room = text::WIDTH.saturating_sub(text::width(&start));
    page.line(start + &paint(DIM, text::head(&about, room)));
}

fn write_with_fix(page: &mut Page, group: &Group) {
    page.line(format_args!("  {}", paint(BOLD, title(group))));
    for line in group.lines() {
        page.paragraph(4, PLAIN, &line);
    }

    if let Some(rule) = group.finding.declaration() {
        page.paragraph(4, DIM, &format!("Fix: {}", rule.fix));
    }
}
