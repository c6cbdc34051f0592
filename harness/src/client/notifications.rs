//! The latest notifications of a connection, kept until an `await` step takes them.

use serde_json::Value;
use std::collections::VecDeque;

const MAX_NOTIFICATIONS: usize = 256;
const MAX_BYTES: usize = 1 << 20;

struct Kept {
    message: Value,
    /// The length of the frame that it came in.
    bytes: usize,
}

#[derive(Default)]
pub struct Notifications {
    /// The oldest first.
    queue: VecDeque<Kept>,
    bytes: usize,
}

impl Notifications {
    /// Adds a notification, and drops the oldest to make room. The newest is kept however large it is.
    pub fn push(&mut self, message: Value, bytes: usize) {
        self.queue.push_back(Kept { message, bytes });
        self.bytes += bytes;

        while self.queue.len() > MAX_NOTIFICATIONS || (self.bytes > MAX_BYTES && self.queue.len() > 1) {
            self.remove(0);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        self.queue.iter().map(|kept| &kept.message)
    }

    /// Takes the oldest notification that fits.
    pub fn take(&mut self, fits: impl Fn(&Value) -> bool) -> Option<Value> {
        let index = self.iter().position(fits)?;
        self.remove(index)
    }

    fn remove(&mut self, index: usize) -> Option<Value> {
        let kept = self.queue.remove(index)?;
        self.bytes -= kept.bytes;
        Some(kept.message)
    }
}
