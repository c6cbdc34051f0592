//! A baseline lists the failures that a project already knows of, so that only a new one fails the run.

mod edit;
mod entry;
mod matcher;
mod retest;
mod subject;

pub(crate) use entry::{Entry, SCENARIO_RULE};
pub(crate) use matcher::Matcher;

use crate::{Comparison, ParseError, Report, Stale};
use serde::Deserialize;
use std::{collections::BTreeSet, ops::Range};
use toml_edit::Document;

/// The version of the baseline's format.
const FORMAT: u32 = 1;
/// The name of the array of tables that holds the entries.
const KNOWN: &str = "known";
const HEADER: &str =
    "# Failures that do not fail mcproof's gate. --update-baseline keeps reasons and comments.\nformat = 1\n";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format", deserialize_with = "crate::parse_error::format::<FORMAT, _>")]
    _format: u32,
    #[serde(default)]
    known: Vec<Entry>,
}

pub struct Baseline {
    source: String,
    entries: Vec<Entry>,
    /// The line of each entry.
    lines: Vec<usize>,
    /// The indices of the entries that somebody else added during the run.
    recent: BTreeSet<usize>,
}

/// The new text of a baseline, and how many entries it has gained and lost.
pub struct Update {
    pub source: String,
    pub added: usize,
    pub removed: usize,
}

impl Default for Baseline {
    fn default() -> Self {
        Self { source: HEADER.into(), entries: Vec::new(), lines: Vec::new(), recent: BTreeSet::new() }
    }
}

impl Baseline {
    /// A text with nothing but comments is a baseline with no entries.
    pub fn parse(source: &str) -> Result<Self, ParseError> {
        let document = Document::parse(source).map_err(|error| error_at(error.span(), error.message()))?;
        if document.is_empty() {
            return Self::parse(format!("{}\n{HEADER}", source.trim_end()).trim_start());
        }

        let file: File = toml_edit::de::from_str(source).map_err(|error| error_at(error.span(), error.message()))?;
        let lines = entry_lines(&document, source)?;
        Ok(Self { source: source.into(), entries: file.known, lines, recent: BTreeSet::new() })
    }

    /// Marks the entries that were not yet in the baseline with which the run began. The run cannot call those stale.
    pub fn changed_since(self, at_start: &Self) -> Self {
        let old: BTreeSet<_> = at_start.entries.iter().map(Entry::describe).collect();
        let recent = (0..self.entries.len()).filter(|index| !old.contains(&self.entries[*index].describe())).collect();
        Self { recent, ..self }
    }

    /// Marks the report's known failures, and lists the stale entries in it. `file` is the baseline's name in the
    /// report.
    pub fn apply(&self, file: &str, report: &mut Report) {
        let mut matcher = Matcher::new(&self.entries, report);
        let findings: Vec<_> = report.findings.iter().map(|finding| matcher.match_finding(finding)).collect();
        let scenarios: Vec<_> = report.scenarios.iter().map(|scenario| matcher.match_scenario(scenario)).collect();

        let mut stale = Vec::new();
        for (index, entry) in matcher.unmatched() {
            if !self.recent.contains(&index) && entry.was_retested(report) {
                stale.push(Stale { line: self.lines[index], entry: entry.describe() });
            }
        }

        for (finding, known) in report.findings.iter_mut().zip(findings) {
            finding.known = known;
        }
        for (scenario, known) in report.scenarios.iter_mut().zip(scenarios) {
            scenario.known = known;
        }
        report.baseline = Some(Comparison { file: file.into(), stale });
    }

    /// The text of the baseline with which the report would pass. Call [`apply`](Self::apply) first.
    pub fn update(&self, report: &Report) -> Update {
        let stale_lines: BTreeSet<_> = report.stale().map(|(_, stale)| stale.line).collect();
        let removed = (0..self.lines.len()).filter(|index| stale_lines.contains(&self.lines[*index])).collect();
        let added = missing_entries(report);

        Update { source: edit::rewrite(&self.source, &removed, &added), added: added.len(), removed: stale_lines.len() }
    }
}

fn error_at(span: Option<Range<usize>>, message: &str) -> ParseError {
    ParseError { message: message.into(), offset: span.map_or(0, |span| span.start) }
}

/// The line on which each entry begins.
fn entry_lines(document: &Document<&str>, source: &str) -> Result<Vec<usize>, ParseError> {
    let Some(known) = document.get(KNOWN) else { return Ok(Vec::new()) };
    let Some(tables) = known.as_array_of_tables() else {
        return Err(error_at(known.span(), "begin each entry with a line `[[known]]`"));
    };

    let mut lines = Vec::new();
    let mut line = 1;
    let mut offset = 0;
    for table in tables {
        let start = table.span().map_or(offset, |span| span.start);
        line += source[offset..start].matches('\n').count();
        offset = start;
        lines.push(line);
    }
    Ok(lines)
}

/// An entry for each failure that still fails the run.
fn missing_entries(report: &Report) -> Vec<Entry> {
    let mut entries = Vec::new();
    for finding in report.findings.iter().filter(|finding| report.fails_for(finding)) {
        let new_subjects = finding.known.as_ref().map_or(&finding.subjects, |known| &known.new_on);
        entries.extend(Entry::for_finding(report, finding, new_subjects));
    }
    for scenario in report.scenarios.iter().filter(|scenario| scenario.fails()) {
        entries.push(Entry::for_scenario(report, scenario));
    }

    entries.sort_by_cached_key(Entry::describe);
    entries.dedup_by_key(|entry| entry.describe());
    entries
}
