//! The report for a person at a terminal: findings, most serious first, then one summary.

mod coverage;
mod exchange;
mod findings;
mod page;
mod summary;

use crate::Report;

/// Holds colour escapes, which the caller strips where they are unwanted.
pub fn render(report: &Report) -> String {
    let mut page = page::Page::default();
    let groups = findings::grouped(report);
    findings::write(&mut page, &groups);
    summary::write(&mut page, report, &groups);
    page.finish()
}
