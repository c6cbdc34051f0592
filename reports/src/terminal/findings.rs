//! Writes the findings: in full if they fail the run, and briefly if they do not.

use super::{
    exchange,
    page::{BAD, BOLD, DIM, PLAIN, Page, WARNING, paint},
};
use crate::{
    Confirmation, Finding,
    groups::{Group, MAX_SUBJECTS_SHOWN, Severity, with_severity},
    text,
};
use std::collections::BTreeSet;

// How many findings that do not fail the run are described in a section, and how many of the others are named.
const MAX_DESCRIBED: usize = 20;
const MAX_DESCRIBED_BESIDE_FAILURES: usize = 4;
const MAX_NAMED: usize = 12;

const MAX_MESSAGE_WIDTH: usize = 600;
const MAX_STDERR_LINES: usize = 12;
const MAX_STDERR_WIDTH: usize = 200;

/// Writes those that do not fail the run. `has_html` says whether the run also writes an HTML report.
pub fn write_lesser(page: &mut Page, groups: &[Group], has_html: bool) {
    let failures = with_severity(groups, Severity::Fails);
    let section = BriefSection {
        max_described: if failures.is_empty() { MAX_DESCRIBED } else { MAX_DESCRIBED_BESIDE_FAILURES },
        where_to_see_all: if has_html { "in the HTML report" } else { "with --report html=FILE" },
    };
    let known = with_severity(groups, Severity::Known);
    section.write(page, "Known failures, which the baseline lists", known, write_title);
    section.write(page, "These do not fail the run", with_severity(groups, Severity::Lesser), write_briefly);
}

/// How a section of findings that do not fail the run is kept short.
struct BriefSection {
    max_described: usize,
    where_to_see_all: &'static str,
}

impl BriefSection {
    fn write(&self, page: &mut Page, heading: &str, groups: &[Group], describe: fn(&mut Page, &Group)) {
        if groups.is_empty() {
            return;
        }
        page.heading(heading);

        let (described, named) = groups.split_at(groups.len().min(self.max_described));
        for group in described {
            describe(page, group);
        }

        if !named.is_empty() {
            let ids: BTreeSet<_> = named.iter().map(|group| &group.finding.rule).collect();
            let ids = text::some_of(ids, MAX_NAMED);
            page.gap();
            page.paragraph(0, DIM, &format!("{} more, in full {}: {ids}", named.len(), self.where_to_see_all));
        }
    }
}

pub fn write_in_full(page: &mut Page, group: &Group) {
    let finding = group.finding;
    write_title(page, group);

    page.gap();
    exchange::write(page, &finding.exchange, BAD);
    page.gap();

    if let Some(stderr) = &finding.stderr {
        write_stderr(page, stderr);
    }
    write_subjects(page, group);
    if let Some(rule) = finding.declaration() {
        page.field("Rule", rule.summary);
    }
    write_next_steps(page, finding);

    if let Some(Confirmation { shown, tries }) = finding.confirmed {
        page.field("", &format!("On fresh servers that showed it in {shown} of {}.", text::count(tries, "run")));
    }
    if finding.unfinished {
        page.field("", "There was no time to finish shortening it. To go on, put `shrink` in the place of `replay`.");
    }
}

/// Of the exchange, this shows only the last message that has a wrong part.
fn write_briefly(page: &mut Page, group: &Group) {
    write_title(page, group);

    if let Some(wrong) = group.finding.exchange.iter().rfind(|event| event.place.is_some()) {
        exchange::write(page, std::slice::from_ref(wrong), WARNING);
    }
    write_subjects(page, group);
    write_next_steps(page, group.finding);
}

/// Writes the rule, the message, and the baseline's reason if there is one.
fn write_title(page: &mut Page, group: &Group) {
    let (word_style, message_style) = if group.severity == Severity::Fails { (BAD, BOLD) } else { (WARNING, PLAIN) };

    page.gap();
    page.line(format_args!(
        "{} {} {}",
        paint(word_style, group.severity.word()),
        paint(BOLD, text::inert(&group.finding.rule)),
        paint(DIM, format_args!("({})", group.subtitle())),
    ));
    page.paragraph(2, message_style, &text::head(&group.finding.message, MAX_MESSAGE_WIDTH));

    if let Some(reason) = group.reason() {
        page.field("Reason", &reason);
    }
}

fn write_stderr(page: &mut Page, stderr: &str) {
    let lines: Vec<_> = stderr.trim_end().lines().collect();
    let last_lines = &lines[lines.len().saturating_sub(MAX_STDERR_LINES)..];

    let clean = |line: &&str| text::head(&text::inert(&text::expand_tabs(line)), MAX_STDERR_WIDTH);
    let shown: Vec<_> = last_lines.iter().map(clean).collect();
    page.verbatim("stderr", &shown.join("\n"));
}

fn write_subjects(page: &mut Page, group: &Group) {
    for (label, subjects) in group.subject_lists() {
        page.field(label, &text::some_of(subjects, MAX_SUBJECTS_SHOWN));
    }
}

/// Writes where and how to fix the finding, and how to see it again.
fn write_next_steps(page: &mut Page, finding: &Finding) {
    if let Some(code) = &finding.code {
        page.verbatim("Code", format!("{}:{}\n{}", code.file, code.line, code.text).trim_end());
    }
    if let Some(fix) = finding.fix() {
        page.field("Fix", &fix);
    }
    // The specification allows what a host's limit forbids.
    if let Some(rule) = finding.declaration().filter(|_| finding.hosts.is_empty()) {
        page.verbatim("Clause", &rule.link(finding.revision));
    }

    if let Some(line) = &finding.line {
        page.verbatim("Trace", &text::inert(line));
    }
    if let Some(command) = finding.repeat.as_ref().or(finding.reproducer.as_ref()) {
        page.verbatim("Repeat", &text::inert(command));
    }
}
