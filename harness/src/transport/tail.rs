//! The end of what a process writes beside its messages. A server blocks if that is not drained.

use std::{cell::RefCell, collections::VecDeque, rc::Rc};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    task::{JoinHandle, spawn_local},
};

const BYTES: usize = 4096;
const LINES: usize = 12;

#[derive(Clone, Default)]
pub struct Tail(Rc<RefCell<Kept>>);

#[derive(Default)]
struct Kept {
    end: VecDeque<u8>,
    total: u64,
}

impl Tail {
    /// Returns the task that reads the stream to its end.
    pub fn drain(&self, mut stream: impl AsyncRead + Unpin + 'static) -> JoinHandle<()> {
        let kept = self.0.clone();
        spawn_local(async move {
            let mut buffer = vec![0; 16 << 10];
            while let Ok(count @ 1..) = stream.read(&mut buffer).await {
                let Kept { end, total } = &mut *kept.borrow_mut();
                *total += count as u64;
                end.extend(&buffer[count.saturating_sub(BYTES)..count]);
                end.drain(..end.len().saturating_sub(BYTES));
            }
        })
    }

    /// The bytes that have been written, kept or not.
    pub fn total(&self) -> u64 {
        self.0.borrow().total
    }

    pub fn last_lines(&self) -> String {
        let bytes: Vec<u8> = self.0.borrow().end.iter().copied().collect();
        let text = String::from_utf8_lossy(&bytes);
        // The first line of a full buffer is a fragment, and may be one of a secret.
        let lines: Vec<_> = text.trim_end().lines().skip(usize::from(bytes.len() >= BYTES)).collect();
        lines[lines.len().saturating_sub(LINES)..].join("\n")
    }
}
