//! Writes the advice, with one entry for each rule.

use super::page::{BOLD, DIM, PLAIN, Page, paint};
use crate::{groups::Group, text};
use mcproof_model::Side;

pub fn write(page: &mut Page, groups: &[Group]) {
    if groups.is_empty() {
        return;
    }

    page.heading("Advice (`mcproof explain RULE` says why)");
    for group in groups {
        write_with_fix(page, group);
    }
}

fn title(group: &Group) -> String {
    let side = if group.finding.side == Side::Client { " (client)" } else { "" };
    text::inert(&group.finding.rule) + side
}

fn write_with_fix(page: &mut Page, group: &Group) {
    page.line(format_args!("  {}", paint(BOLD, title(group))));
    for line in group.lines() {
        page.paragraph(4, PLAIN, &line);
    }

    if let Some(fix) = group.finding.fix() {
        page.paragraph(4, DIM, &format!("Fix: {fix}"));
    }
}
