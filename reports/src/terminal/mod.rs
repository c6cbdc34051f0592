//! Writes the report for a person at a terminal: findings with the most serious first, then advice, then one summary.
//!
//! The text contains colour escapes, which the caller strips where they are not wanted.

mod advice;
mod coverage;
mod difference;
mod exchange;
mod findings;
mod fuzzing;
mod page;
mod summary;
mod untested;

pub use difference::render as difference;

use crate::{
    Format, Report,
    groups::{Group, Severity, grouped, with_severity},
    text,
};
use page::{PLAIN, Page};

pub fn render(report: &Report) -> String {
    render_beside(report, &[])
}

/// Like [`render`], for a run that also writes these formats. It does not suggest a format that is already written.
pub fn render_beside(report: &Report, written: &[Format]) -> String {
    let groups = grouped(report);

    let mut page = Page::default();
    findings::write(&mut page, &groups, written.contains(&Format::Html));
    advice::write(&mut page, with_severity(&groups, Severity::Advice), report.fails());
    summary::write(&mut page, report, &groups);
    page.finish()
}

/// Only what fails the run or left it unfinished. This is the message of a failed test case.
pub fn failures(report: &Report) -> String {
    let mut page = Page::default();
    for group in with_severity(&grouped(report), Severity::Fails) {
        findings::write_in_full(&mut page, group);
    }
    summary::write_scenarios(&mut page, report);
    summary::write_stale_entries(&mut page, report);

    if report.is_unfinished() {
        for note in &report.notes {
            page.paragraph(0, PLAIN, note);
        }
    }
    page.finish()
}

/// One finding in full and without colours, for the formats that carry plain text.
pub(crate) fn describe(group: &Group) -> String {
    let mut page = Page::default();
    findings::write_in_full(&mut page, group);
    text::without_colours(page.finish().trim_end())
}

/// Like [`describe`] without its first line, for the formats that have a title of their own.
pub(crate) fn describe_untitled(group: &Group) -> String {
    let description = describe(group);
    let (_title, rest) = description.split_once('\n').unwrap_or_default();
    rest.into()
}
