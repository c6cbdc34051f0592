//! Reads again the lines that findings cite. So no message has to be kept meanwhile, however far back it lies.

use super::{Trace, results::CitedStates};
use crate::{
    monitor::{evidence, json_of},
    secrets::Secrets,
    trace::{Entry, Lines, Record, is_masked, is_masked_value, parse},
};
use mcproof_model::{ConnectionId, Event, EventKind, Evidence, Finding, Mark, mirror};
use mcproof_reports::{self as report, Exchange};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// A place in a line. Unlike [`Evidence`], it can be a key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Citation {
    mark: u64,
    place: Option<String>,
}

impl From<&Evidence> for Citation {
    fn from(evidence: &Evidence) -> Self {
        Self { mark: evidence.mark.0, place: evidence.place.clone() }
    }
}

struct Excerpt {
    /// `None` for an event that timelines do not show.
    shown: Option<Exchange>,
    /// The trace has a mask at the cited place, and not what was sent.
    is_masked: bool,
}

pub struct Excerpts<'a> {
    traces: &'a [Trace<'a>],
    by_citation: BTreeMap<Citation, Excerpt>,
    is_whole: bool,
}

impl<'a> Excerpts<'a> {
    pub fn read<'b>(traces: &'a [Trace], findings: impl Iterator<Item = &'b Finding>) -> Self {
        let mut wanted: BTreeSet<_> = findings.flat_map(evidence::shown).map(Citation::from).collect();
        let mut excerpts = Self { traces, by_citation: BTreeMap::new(), is_whole: true };

        for trace in traces.iter().rev() {
            let in_this_trace = wanted.split_off(&Citation { mark: trace.mark_of(1).0, place: None });
            if !in_this_trace.is_empty() && excerpts.read_trace(trace, in_this_trace).is_none() {
                excerpts.is_whole = false;
            }
        }
        excerpts
    }

    /// Returns `None` if the trace cannot be read again as far as the last citation.
    fn read_trace(&mut self, trace: &Trace, mut wanted: BTreeSet<Citation>) -> Option<()> {
        if !trace.path.is_file() {
            return None;
        }
        let mut lines = Lines::open(trace.path).ok()?;

        while !wanted.is_empty() {
            let (number, line) = lines.advance().ok()??;
            while wanted.first().is_some_and(|citation| citation.mark <= trace.mark_of(number).0) {
                let citation = wanted.pop_first()?;
                let Record { at, connection, entry: Entry::Event(kind), .. } = parse(line).ok()? else { continue };

                let event = Event { mark: Mark(citation.mark), at, connection: ConnectionId(connection), kind };
                let excerpt = Excerpt {
                    // The secrets were masked when the trace was written.
                    shown: evidence::excerpt(&event, citation.place.clone(), &Secrets::default()),
                    is_masked: citation.place.as_deref().is_some_and(|place| has_mask_at(&event, place)),
                };
                self.by_citation.insert(citation, excerpt);
            }
        }
        Some(())
    }

    /// Whether every trace could be read again. A pipe cannot.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// Whether a finding points at a mask, and so may only be about the masking.
    pub fn is_masked(&self, finding: &Finding) -> bool {
        let mut excerpts = evidence::shown(finding).iter().filter_map(|cited| self.by_citation.get(&cited.into()));
        excerpts.any(|excerpt| excerpt.is_masked)
    }

    /// The finding as a report has it, with its timeline and the line at which it was made.
    pub fn describe(&self, finding: &Finding, states: &CitedStates) -> report::Finding {
        let exchange = evidence::timeline(finding, |cited| {
            let shown = self.by_citation.get(&cited.into())?.shown.clone()?;
            Some((shown, states.get(&cited.mark.0).copied()))
        });

        let last = finding.evidence.last().map(|cited| cited.mark).unwrap_or_default();
        let line = self.traces.iter().rfind(|trace| trace.base < last.0).map(|trace| trace.locate(last));
        report::Finding { exchange, line, ..finding.into() }
    }
}

/// `place` is a JSON pointer or the name of a header.
fn has_mask_at(event: &Event, place: &str) -> bool {
    if place.starts_with('/') {
        let value = json_of(event).pointer(place).unwrap_or(&Value::Null);
        // A schema with alternatives is broken at the object that holds the wrong value.
        let is_checked_whole = place.contains("/structuredContent");
        return is_masked(place) || is_masked_value(value) || (is_checked_whole && holds_mask(value));
    }

    match &event.kind {
        EventKind::Sent(_, Some(http)) if place.starts_with("mcp-") => is_masked(mirror::header(&http.headers, place)),
        _ => false,
    }
}

fn holds_mask(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_mask),
        Value::Object(members) => members.iter().any(|(name, member)| is_masked(name) || holds_mask(member)),
        value => is_masked_value(value),
    }
}
