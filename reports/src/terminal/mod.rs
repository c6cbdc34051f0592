//! Writes the report for a person at a terminal: the author's findings first, then the rest, then one summary.
//!
//! The text contains colour escapes, which the caller strips where they are not wanted.

mod advice;
mod asides;
mod coverage;
mod difference;
mod exchange;
mod findings;
mod fuzzing;
mod page;
mod servers;
mod summary;
mod untested;

pub use difference::render as difference;
pub use servers::render as servers;

use crate::{
    Format, Report,
    groups::{Group, Severity, grouped, with_severity},
    text,
};
use page::{PLAIN, Page};

/// How much is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// What the author can act on, and a line for each other kind of thing.
    Brief,
    Verbose,
}

pub fn render(report: &Report) -> String {
    render_beside(report, &[], Detail::Verbose)
}

/// Like [`render`], for a run that also writes these formats. It does not suggest a format that is already written.
pub fn render_beside(report: &Report, written: &[Format], detail: Detail) -> String {
    let groups = grouped(report);
    let is_shown = |group: &Group| detail == Detail::Verbose || !asides::is_aside(group);
    let (shown, asides): (Vec<_>, Vec<_>) = groups.iter().cloned().partition(is_shown);

    let mut page = Page::default();
    for group in with_severity(&shown, Severity::Fails) {
        findings::write_in_full(&mut page, group);
    }
    asides::write_failures(&mut page, &asides);
    findings::write_lesser(&mut page, &shown, written.contains(&Format::Html));
    advice::write(&mut page, with_severity(&shown, Severity::Advice));
    asides::write_lesser(&mut page, &asides);
    summary::write(&mut page, report, &groups, detail);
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
