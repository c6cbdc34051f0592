//! Bounds what HTTP responses hold in memory, each by itself and all together.

use bytes::Bytes;
use mcproof_model::{Frame, limits::BULKY};
use std::{cell::Cell, io};
use tokio::sync::{Semaphore, SemaphorePermit};

/// Counts the bytes of one body, or of one event after another.
pub struct Meter<'a> {
    bytes: Cell<usize>,
    bulky_slots: &'a Semaphore,
    /// Held while a bulky message is read.
    permit: Cell<Option<SemaphorePermit<'a>>>,
}

impl<'a> Meter<'a> {
    pub fn new(bulky_slots: &'a Semaphore) -> Self {
        Self { bytes: Cell::new(0), bulky_slots, permit: Cell::new(None) }
    }

    /// Passes a chunk on. A message that grows large first waits for its turn.
    pub async fn count(&self, chunk: hyper::Result<Bytes>) -> io::Result<Bytes> {
        let chunk = chunk.map_err(io::Error::other)?;

        let before = self.bytes.replace(self.bytes.get() + chunk.len());
        if before <= BULKY && self.bytes.get() > BULKY {
            self.permit.set(Box::pin(self.bulky_slots.acquire()).await.ok());
        }

        if self.is_exceeded() { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(chunk) }
    }

    pub fn is_exceeded(&self) -> bool {
        self.bytes.get() > Frame::LIMIT
    }

    /// Begins the count of the next event.
    pub fn reset(&self) {
        self.bytes.set(0);
        self.permit.set(None);
    }
}
