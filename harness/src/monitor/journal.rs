//! The latest events of a run, from which a finding's evidence is taken. It is bounded, so that a long run's memory
//! stays flat.

use super::{Initiator, Origin, bytes_of};
use mcproof_model::{Event, EventKind, Finding, Frame, Mark, Snapshot, Unreadable};
use std::collections::VecDeque;

const MAX_BYTES: usize = 2 << 20;
/// This many entries are kept however large they are, so that a large response can be shown beside its request.
const MIN_ENTRIES: usize = 8;

/// What a journal keeps of each event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// The event itself, and the model's state after it.
    EventsAndStates,
    /// Only the state, since the event can be read again from a trace.
    StatesOnly,
}

impl Retention {
    fn max_entries(self) -> usize {
        match self {
            Self::EventsAndStates => 2000,
            Self::StatesOnly => 512,
        }
    }
}

pub struct Entry {
    mark: Mark,
    event: Option<Event>,
    origin: Origin,
    state: Option<Snapshot>,
}

impl Entry {
    /// The event, if the journal keeps events. Its frame has bytes but no JSON.
    pub fn event(&self) -> Option<&Event> {
        self.event.as_ref()
    }

    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// The state of the connection after the event. `None` once the connection is closed.
    pub fn state(&self) -> Option<Snapshot> {
        self.state
    }

    fn size(&self) -> usize {
        self.event().map_or(0, |event| bytes_of(event).len())
    }
}

pub struct Journal {
    retention: Retention,
    /// In the order of their marks.
    entries: VecDeque<Entry>,
    bytes: usize,
}

impl Journal {
    pub(super) fn new(retention: Retention) -> Self {
        Self { retention, entries: VecDeque::new(), bytes: 0 }
    }

    /// The mark for the next event of a live run.
    pub fn next_mark(&self) -> Mark {
        Mark(self.entries.back().map_or(0, |latest| latest.mark.0 + 1))
    }

    pub(super) fn push(&mut self, event: &Event, origin: Origin, state: Option<Snapshot>) {
        let kept = match self.retention {
            Retention::EventsAndStates => Some(without_json(event)),
            Retention::StatesOnly => None,
        };
        let entry = Entry { mark: event.mark, event: kept, origin, state };

        if entry.size() > MAX_BYTES {
            self.clip_large_frames();
        }
        self.bytes += entry.size();

        // An audit may show an earlier line again, to a connection that has only just been opened.
        let previous = self.entries.iter().rposition(|other| other.mark.0 <= event.mark.0);
        self.entries.insert(previous.map_or(0, |index| index + 1), entry);

        while self.is_too_large() {
            self.bytes -= self.entries.pop_front().map_or(0, |oldest| oldest.size());
        }
    }

    fn is_too_large(&self) -> bool {
        let count = self.entries.len();
        count > self.retention.max_entries() || (self.bytes > MAX_BYTES && count > MIN_ENTRIES)
    }

    /// Keeps only the beginning of each large frame, to make room for another.
    fn clip_large_frames(&mut self) {
        for event in self.entries.iter_mut().filter_map(|entry| entry.event.as_mut()) {
            if let EventKind::Sent(frame, _) | EventKind::Received(frame, _) = &mut event.kind
                && frame.bytes.len() > MAX_BYTES
            {
                let beginning = Frame::too_large(&frame.bytes);
                self.bytes -= frame.bytes.len() - beginning.bytes.len();
                *frame = beginning;
            }
        }
    }

    /// The entry with this mark. One line of a trace can lead to several events, and then this is the last of them.
    pub fn get(&self, mark: Mark) -> Option<&Entry> {
        let end = self.entries.partition_point(|entry| entry.mark.0 <= mark.0);
        self.entries.get(end.checked_sub(1)?).filter(|entry| entry.mark.0 == mark.0)
    }

    /// The events, the newest first.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.entries.iter().rev().filter_map(Entry::event)
    }

    /// The positions of the steps that led to the events which a finding cites.
    pub(super) fn steps_cited_by(&self, finding: &Finding) -> Vec<usize> {
        let entries = finding.evidence.iter().filter_map(|cited| self.get(cited.mark));
        let origins = entries.map(|entry| self.http_request_of(entry).unwrap_or(entry).origin);
        origins.filter(|origin| origin.initiator == Initiator::Step).map(|origin| origin.position).collect()
    }

    /// The HTTP request in whose response a message came.
    fn http_request_of(&self, message: &Entry) -> Option<&Entry> {
        let EventKind::Received(_, Some(via)) = &message.event()?.kind else { return None };
        let is_request =
            |event: &Event| matches!(&event.kind, EventKind::Sent(_, Some(http)) if http.stream == via.stream);

        self.entries.iter().rfind(|entry| entry.event().is_some_and(is_request))
    }
}

/// Parsed JSON is ten times the size of its bytes, and slow to free once it has left the processor's cache.
fn without_json(event: &Event) -> Event {
    let unparsed =
        |frame: &Frame| Frame { bytes: frame.bytes.clone(), json: Err(Unreadable::Blank), is_misframed: false };
    let kind = match &event.kind {
        EventKind::Sent(frame, http) => EventKind::Sent(unparsed(frame), http.clone()),
        EventKind::Received(frame, via) => EventKind::Received(unparsed(frame), via.clone()),
        other => other.clone(),
    };

    Event { kind, ..*event }
}
