//! The latest events, from which a finding's evidence is taken. Bounded, so that a long run stays flat.

use mcproof_model::{Event, Mark, What};
use std::{collections::VecDeque, rc::Rc};

const MAX_EVENTS: usize = 1500;
const MAX_BYTES: usize = 2 << 20;
/// Kept however large they are, so that a large response can still be shown beside its request.
const MIN_EVENTS: usize = 8;

pub struct Entry {
    pub event: Rc<Event>,
    pub position: usize,
    pub is_own: bool,
}

#[derive(Default)]
pub struct Journal {
    entries: VecDeque<Entry>,
    forgotten: u64,
    bytes: usize,
}

fn size(event: &Event) -> usize {
    match &event.what {
        What::Sent(frame, _) | What::Received(frame, _) => frame.bytes.len(),
        _ => 0,
    }
}

impl Journal {
    pub fn next_mark(&self) -> Mark {
        Mark(self.forgotten + self.entries.len() as u64)
    }

    pub fn push(&mut self, event: Rc<Event>, position: usize, is_own: bool) {
        self.bytes += size(&event);
        self.entries.push_back(Entry { event, position, is_own });
        while self.entries.len() > MAX_EVENTS || self.bytes > MAX_BYTES && self.entries.len() > MIN_EVENTS {
            self.bytes -= self.entries.pop_front().map_or(0, |entry| size(&entry.event));
            self.forgotten += 1;
        }
    }

    pub fn get(&self, mark: Mark) -> Option<&Entry> {
        self.entries.get(usize::try_from(mark.0.checked_sub(self.forgotten)?).ok()?)
    }

    /// The newest first.
    pub fn events(&self) -> impl Iterator<Item = &Rc<Event>> {
        self.entries.iter().rev().map(|entry| &entry.event)
    }
}
