//! Reads again the lines that findings cite. Nothing has to be kept meanwhile, however far back they lie.

use super::{Source, desk::States};
use crate::{
    client::{MAX_EXCHANGES, facts, json_of, show},
    secrets::Secrets,
    trace::{Entry, Lines, Record, is_masked, is_masked_value, parse},
};
use mcproof_model::{ConnectionId, Event, EventKind, Evidence, Finding, mirror};
use mcproof_reports::{self as report, Exchange};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub struct Excerpts<'a> {
    /// False if a trace was a pipe.
    pub is_whole: bool,
    sources: &'a [Source<'a>],
    /// By mark and place: the event, abridged around the place, and whether a mask stands there.
    shown: BTreeMap<(u64, Option<String>), (Option<Exchange>, bool)>,
}

fn key(evidence: &Evidence) -> (u64, Option<String>) {
    (evidence.mark.0, evidence.place.clone())
}

fn cited(finding: &Finding) -> &[Evidence] {
    &finding.evidence[finding.evidence.len().saturating_sub(MAX_EXCHANGES)..]
}

impl<'a> Excerpts<'a> {
    pub fn fetch<'b>(sources: &'a [Source], findings: impl Iterator<Item = &'b Finding>) -> Self {
        let mut wanted: BTreeSet<_> = findings.flat_map(cited).map(key).collect();
        let mut excerpts = Self { is_whole: true, sources, shown: BTreeMap::new() };
        for source in sources.iter().rev() {
            let own = wanted.split_off(&(source.base + 1, None));
            excerpts.is_whole &= own.is_empty() || excerpts.read(source, own).is_some();
        }
        excerpts
    }

    fn read(&mut self, source: &Source, mut wanted: BTreeSet<(u64, Option<String>)>) -> Option<()> {
        let mut lines = source.path.is_file().then(|| Lines::open(source.path))?.ok()?;
        while !wanted.is_empty() {
            let (number, line) = lines.advance().ok()??;
            while wanted.first().is_some_and(|(mark, _)| *mark <= source.base + number) {
                let (mark, place) = wanted.pop_first()?;
                if let Record { at, connection, entry: Entry::Event(kind), .. } = parse(line).ok()? {
                    let event = Event { mark: Default::default(), at, connection: ConnectionId(connection), kind };
                    let shown = (show(&event, place.clone(), &Secrets::default()), has_mask(&event, place.as_deref()));
                    self.shown.insert((mark, place), shown);
                }
            }
        }
        Some(())
    }

    /// Whether what the finding points at is not what was sent.
    pub fn is_masked(&self, finding: &Finding) -> bool {
        cited(finding).iter().filter_map(|evidence| self.shown.get(&key(evidence))).any(|(_, is_masked)| *is_masked)
    }

    pub fn describe(&self, finding: &Finding, states: &States) -> report::Finding {
        let exchange = |evidence: &Evidence| {
            let state = states.get(&evidence.mark.0).copied().map(facts).unwrap_or_default();
            Some(Exchange { state, ..self.shown.get(&key(evidence))?.0.clone()? })
        };
        let last = finding.evidence.last().map(|evidence| evidence.mark).unwrap_or_default();
        report::Finding {
            exchange: cited(finding).iter().filter_map(exchange).collect(),
            line: self.sources.iter().rfind(|source| source.base < last.0).map(|source| source.locate(last)),
            ..finding.into()
        }
    }
}

fn has_mask(event: &Event, place: Option<&str>) -> bool {
    match (place, &event.kind) {
        (Some(pointer), _) if pointer.starts_with('/') => {
            let value = json_of(event).pointer(pointer).unwrap_or(&Value::Null);
            // A schema with alternatives is broken at the object that holds the wrong value.
            let is_checked_whole = pointer.contains("/structuredContent");
            is_masked(pointer) || is_masked_value(value) || is_checked_whole && holds_mask(value)
        }
        (Some(name), EventKind::Sent(_, Some(http))) if name.starts_with("mcp-") => {
            is_masked(mirror::header(&http.headers, name))
        }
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
