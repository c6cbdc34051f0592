//! Baselines: the failures that a project knows of, so that only a new one fails its gate.

mod cover;
mod entry;
mod outage;
mod subject;

pub(crate) use cover::Cover;
pub(crate) use entry::{Entry, SCENARIO};

use crate::{Comparison, Outcome, ParseError, Report, Stale, text};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use toml_edit::{Document, DocumentMut, Item, Value, ser::ValueSerializer};

const FORMAT: u32 = 1;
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
    /// The indices of the entries that were added while the run went on.
    recent: BTreeSet<usize>,
}

/// A baseline's next text, with how many entries it has gained and lost.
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
        let mistake = |message: &str, span: Option<std::ops::Range<usize>>| ParseError {
            message: message.into(),
            offset: span.map_or(0, |span| span.start),
        };
        let document = Document::parse(source).map_err(|error| mistake(error.message(), error.span()))?;
        if document.is_empty() {
            return Self::parse(format!("{}\n{HEADER}", source.trim_end()).trim_start());
        }
        let file: File = toml_edit::de::from_str(source).map_err(|error| mistake(error.message(), error.span()))?;
        let (mut lines, mut counted) = (Vec::new(), 0);
        if let Some(known) = document.get(KNOWN) {
            let tables = known.as_array_of_tables();
            for table in tables.ok_or_else(|| mistake("begin each entry with a line `[[known]]`", known.span()))? {
                let start = table.span().map_or(counted, |span| span.start);
                lines.push(lines.last().unwrap_or(&1) + source[counted..start].matches('\n').count());
                counted = start;
            }
        }
        Ok(Self { source: source.into(), entries: file.known, lines, recent: BTreeSet::new() })
    }

    /// As a later state of the baseline with which a run began. That run cannot call an entry stale that is newer.
    pub fn changed_since(self, at_start: &Self) -> Self {
        let old: BTreeSet<_> = at_start.entries.iter().map(Entry::describe).collect();
        let recent = (0..self.entries.len()).filter(|index| !old.contains(&self.entries[*index].describe())).collect();
        Self { recent, ..self }
    }

    /// Marks the report's known failures, and lists the stale entries in it. `file` is what to call the baseline.
    pub fn apply(&self, file: &str, report: &mut Report) {
        let mut cover = Cover::new(&self.entries);
        let findings: Vec<_> = report.findings.iter().map(|finding| cover.finding(finding, report)).collect();
        let scenarios = report
            .scenarios
            .iter()
            .map(|scenario| (scenario.outcome == Outcome::Failed).then(|| cover.scenario(scenario, report)).flatten());
        let scenarios: Vec<_> = scenarios.collect();
        report.findings.iter_mut().zip(findings).for_each(|(finding, known)| finding.known = known);
        report.scenarios.iter_mut().zip(scenarios).for_each(|(scenario, known)| scenario.known = known);
        let stale = cover.unseen().filter(|(index, entry)| !self.recent.contains(index) && entry.was_retried(report));
        let stale = stale.map(|(index, entry)| Stale { line: self.lines[index], entry: entry.describe() }).collect();
        report.baseline = Some(Comparison { file: file.into(), stale });
    }

    /// The text that would let a report pass, once `apply` has judged it. All else in it stays as it is.
    pub fn update(&self, report: &Report) -> Update {
        let stale: BTreeSet<_> = report.stale().map(|(_, stale)| stale.line).collect();
        let findings = report.findings.iter().filter(|finding| report.fails_for(finding)).flat_map(|finding| {
            Entry::for_finding(report, finding, finding.known.as_ref().map_or(&finding.subjects, |known| &known.new_on))
        });
        let scenarios = report.scenarios.iter().filter(|scenario| scenario.fails());
        let mut new: Vec<_> = findings.chain(scenarios.map(|scenario| Entry::for_scenario(report, scenario))).collect();
        new.sort_by_cached_key(Entry::describe);
        new.dedup_by_key(|entry| entry.describe());

        let mut document: DocumentMut = self.source.parse().expect("it has been parsed before");
        let old = document.remove(KNOWN).and_then(|known| known.into_array_of_tables().ok()).unwrap_or_default();
        let (mut tables, mut orphans) = (Vec::new(), String::new());
        for (mut table, line) in old.into_iter().zip(&self.lines) {
            let above = table.decor().prefix().and_then(|raw| raw.as_str()).unwrap_or_default().to_owned();
            if stale.contains(line) {
                orphans += &detached(&above);
            } else {
                table.decor_mut().set_prefix(std::mem::take(&mut orphans) + &above);
                tables.push(table);
            }
        }
        document.insert(KNOWN, Item::ArrayOfTables(tables.into_iter().collect()));
        document.set_trailing(orphans + document.trailing().as_str().unwrap_or_default());
        let mut source = document.to_string().replace("\r\n", "\n");
        source.extend(new.iter().map(|entry| format!("\n[[{KNOWN}]]\n{}", table(entry))));
        if self.source.contains("\r\n") {
            source = source.replace('\n', "\r\n");
        }
        Update { source, added: new.len(), removed: stale.len() }
    }
}

/// Of the comments above an entry, those that a blank line sets apart from it.
fn detached(above: &str) -> String {
    let lines: Vec<_> = above.split_inclusive('\n').filter(|line| line.ends_with('\n')).collect();
    lines[..lines.iter().rposition(|line| line.trim().is_empty()).unwrap_or(0)].concat()
}

/// Written here, since `toml_edit` leaves bidi overrides and C1 controls as they are.
fn table(entry: &Entry) -> String {
    fn escape(c: char) -> String {
        match c {
            '"' | '\\' => format!("\\{c}"),
            _ if text::is_active(c) => format!("\\U{:08x}", u32::from(c)),
            _ => c.into(),
        }
    }
    fn write(value: &Value) -> String {
        let join = |parts: Vec<String>| parts.join(", ");
        match value {
            Value::String(text) => format!("\"{}\"", text.value().chars().map(escape).collect::<String>()),
            Value::Array(items) => format!("[{}]", join(items.iter().map(write).collect())),
            Value::InlineTable(table) => format!("{{ {} }}", join(table.iter().map(member).collect())),
            other => other.to_string(),
        }
    }
    fn member((key, value): (&str, &Value)) -> String {
        format!("{key} = {}", write(value))
    }
    let value = entry.serialize(ValueSerializer::new()).expect("an entry is plain data");
    value.as_inline_table().into_iter().flatten().map(|own| member(own) + "\n").collect()
}
