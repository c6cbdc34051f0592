//! Keeps the last lines that a process writes to stderr. The rest is read too, or the process would block.

use super::stderr::names_error;
use std::{cell::RefCell, collections::VecDeque, rc::Rc};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    task::{JoinHandle, spawn_local},
};

const KEPT_BYTES: usize = 16 << 10;
const SHOWN_LINES: usize = 12;
const READ_BUFFER: usize = 16 << 10;

#[derive(Clone, Default)]
pub struct Tail(Rc<RefCell<Kept>>);

#[derive(Default)]
struct Kept {
    end: VecDeque<u8>,
    total: u64,
    /// The total when the unread part was last taken.
    read: u64,
}

impl Tail {
    /// Returns the task that reads the stream to its end.
    pub fn drain(&self, mut stream: impl AsyncRead + Unpin + 'static) -> JoinHandle<()> {
        let kept = self.0.clone();
        spawn_local(async move {
            let mut buffer = vec![0; READ_BUFFER];
            while let Ok(count @ 1..) = stream.read(&mut buffer).await {
                let Kept { end, total, .. } = &mut *kept.borrow_mut();
                *total += count as u64;
                end.extend(&buffer[count.saturating_sub(KEPT_BYTES)..count]);
                end.drain(..end.len().saturating_sub(KEPT_BYTES));
            }
        })
    }

    /// The bytes that have been written, kept or not.
    pub fn total(&self) -> u64 {
        self.0.borrow().total
    }

    /// What is kept of all that has been written since the last call.
    pub fn take_unread(&self) -> String {
        let Kept { end, total, read } = &mut *self.0.borrow_mut();
        let unread = usize::try_from(*total - std::mem::replace(read, *total)).unwrap_or(usize::MAX);

        let end = end.make_contiguous();
        String::from_utf8_lossy(&end[end.len().saturating_sub(unread)..]).into_owned()
    }

    /// The first of them is the line that names the error, where a long stack has followed that.
    pub fn last_lines(&self) -> String {
        let bytes: Vec<u8> = self.0.borrow().end.iter().copied().collect();
        let text = String::from_utf8_lossy(&bytes);

        // The first line of a full buffer is a fragment. It may hold half of a secret, which would not be masked.
        let fragments = if bytes.len() >= KEPT_BYTES { 1 } else { 0 };
        let lines: Vec<_> = text.trim_end().lines().skip(fragments).collect();
        let first = lines.len().saturating_sub(SHOWN_LINES);

        match lines.iter().rposition(|line| names_error(line)) {
            Some(error) if error < first => [&[lines[error], "…"], &lines[first + 2..]].concat().join("\n"),
            _ => lines[first..].join("\n"),
        }
    }
}
