//! The latest events, from which a finding's evidence is taken. Bounded, so that a long run stays flat.

use mcproof_model::{Event, EventKind, Frame, Mark, Snapshot, Unreadable};
use std::collections::VecDeque;

const MAX_EVENTS: usize = 2000;
const MAX_BYTES: usize = 2 << 20;
/// Kept however large they are, so that a large response can still be shown beside its request.
const MIN_EVENTS: usize = 8;

pub struct Entry {
    /// Its frame has only its bytes: parsed JSON is ten times their size, and slow to free once it is cold.
    pub event: Event,
    pub position: usize,
    pub is_own: bool,
    /// The model's state after it.
    pub state: Option<Snapshot>,
}

#[derive(Default)]
pub struct Journal {
    entries: VecDeque<Entry>,
    forgotten: u64,
    bytes: usize,
}

fn size(event: &Event) -> usize {
    match &event.kind {
        EventKind::Sent(frame, _) | EventKind::Received(frame, _) => frame.bytes.len(),
        _ => 0,
    }
}

impl Journal {
    pub fn next_mark(&self) -> Mark {
        Mark(self.forgotten + self.entries.len() as u64)
    }

    pub fn push(&mut self, event: &Event, position: usize, is_own: bool, state: Option<Snapshot>) {
        let unparsed =
            |frame: &Frame| Frame { bytes: frame.bytes.clone(), json: Err(Unreadable::Blank), is_misframed: false };
        let kind = match &event.kind {
            EventKind::Sent(frame, http) => EventKind::Sent(unparsed(frame), http.clone()),
            EventKind::Received(frame, via) => EventKind::Received(unparsed(frame), via.clone()),
            other => other.clone(),
        };
        if size(event) > MAX_BYTES {
            self.clip();
        }
        self.bytes += size(event);
        self.entries.push_back(Entry { event: Event { kind, ..*event }, position, is_own, state });
        while self.entries.len() > MAX_EVENTS || self.bytes > MAX_BYTES && self.entries.len() > MIN_EVENTS {
            self.bytes -= self.entries.pop_front().map_or(0, |entry| size(&entry.event));
            self.forgotten += 1;
        }
    }

    /// Keeps only the beginning of each large frame, to make room for another.
    fn clip(&mut self) {
        for entry in self.entries.iter_mut().filter(|entry| size(&entry.event) > MAX_BYTES) {
            if let EventKind::Sent(frame, _) | EventKind::Received(frame, _) = &mut entry.event.kind {
                let whole = std::mem::replace(frame, Frame::too_large(&frame.bytes));
                self.bytes -= whole.bytes.len() - frame.bytes.len();
            }
        }
    }

    pub fn get(&self, mark: Mark) -> Option<&Entry> {
        self.entries.get(usize::try_from(mark.0.checked_sub(self.forgotten)?).ok()?)
    }

    /// The HTTP request in whose response a frame came.
    pub fn request_of(&self, frame: &Entry) -> Option<&Entry> {
        let EventKind::Received(_, Some(via)) = &frame.event.kind else { return None };
        self.entries
            .iter()
            .rfind(|entry| matches!(&entry.event.kind, EventKind::Sent(_, Some(http)) if http.stream == via.stream))
    }

    /// The newest first.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.entries.iter().rev().map(|entry| &entry.event)
    }
}
