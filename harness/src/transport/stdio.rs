//! The stdio transport: a line for each message.

use super::{Inbound, Outbox};
use bytes::{Bytes, BytesMut};
use mcproof_model::{ConnectionId, EventKind, Frame, framing::Framer, limits::BULKY};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::mpsc,
    task::{JoinHandle, spawn_local},
};

const READ_SIZE: usize = 64 << 10;
const MAX_LINES_PER_WRITE: usize = 1024;

/// The writing end. Dropping it closes the server's stdin.
pub struct Pipe(mpsc::UnboundedSender<Bytes>);

impl Pipe {
    /// Starts a task for each direction. Returns the pipe, and the task that reads the server's output.
    pub fn attach(
        input: impl AsyncWrite + Unpin + 'static,
        output: impl AsyncRead + Unpin + 'static,
        connection: ConnectionId,
        outbox: Outbox,
    ) -> (Self, JoinHandle<()>) {
        let (sender, lines) = mpsc::unbounded_channel();
        spawn_local(write(input, lines));
        (Self(sender), spawn_local(read(output, connection, outbox)))
    }

    /// Never blocks, so a server that does not read cannot stop the client.
    pub fn send(&self, line: Bytes) {
        self.0.send(line).ok();
    }
}

/// Everything that is waiting goes out in one write.
async fn write(mut input: impl AsyncWrite + Unpin, mut lines: mpsc::UnboundedReceiver<Bytes>) {
    let mut waiting = Vec::new();
    let mut buffer = Vec::new();

    while lines.recv_many(&mut waiting, MAX_LINES_PER_WRITE).await > 0 {
        buffer.clear();
        for line in waiting.drain(..) {
            buffer.extend_from_slice(&line);
            buffer.push(b'\n');
        }
        if input.write_all(&buffer).await.is_err() {
            return;
        }
    }
}

async fn read(mut output: impl AsyncRead + Unpin, connection: ConnectionId, outbox: Outbox) {
    let mut splitter = Splitter::default();
    loop {
        let buffer = &mut splitter.buffer;
        if buffer.capacity() - buffer.len() < READ_SIZE / 4 {
            buffer.reserve(READ_SIZE);
        }
        let is_over = !matches!(output.read_buf(buffer).await, Ok(1..));

        // Waiting for an empty outbox means that only one large message at a time is held as parsed JSON.
        if buffer.len() > BULKY {
            outbox.reserve_many(outbox.max_capacity()).await.ok();
        }

        let frames = splitter.frames(is_over);
        if !frames.is_empty() {
            let events = frames.into_iter().map(|frame| EventKind::Received(frame, None)).collect();
            if outbox.send(Inbound::Events(connection, events)).await.is_err() {
                return;
            }
        }
        if is_over {
            return;
        }
    }
}

/// Cuts the bytes that are put in its buffer into frames.
#[derive(Default)]
pub struct Splitter {
    pub buffer: BytesMut,
    /// Recovers a message that is spread over several lines, or shares its line.
    framer: Framer,
    /// Each line is a frame, and the framer is not used.
    is_by_line: bool,
    /// This much of the buffer is known to hold no newline.
    searched: usize,
    /// The line at hand is too long, and the rest of it is thrown away.
    is_skipping: bool,
}

impl Splitter {
    /// A splitter that recovers no misframed message.
    pub fn by_line() -> Self {
        Self { is_by_line: true, ..Self::default() }
    }

    /// Takes the whole frames out of the buffer. Once the input `is_over`, what is left is a frame too.
    pub fn frames(&mut self, is_over: bool) -> Vec<Frame> {
        let mut frames = Vec::new();
        while let Some(line) = self.take_line() {
            if self.is_skipping {
                self.is_skipping = false;
            } else {
                self.push_line(line, &mut frames);
            }
        }

        if self.buffer.len() > Frame::LIMIT && !self.is_skipping {
            frames.push(Frame::too_large(&self.buffer));
            self.is_skipping = true;
        }
        if self.is_skipping {
            self.buffer = BytesMut::new();
        }
        self.searched = self.buffer.len();

        if is_over {
            if !self.buffer.is_empty() {
                let unfinished = self.buffer.split().freeze();
                self.push_line(unfinished, &mut frames);
            }
            self.framer.flush(&mut frames);
        }
        frames
    }

    /// The next whole line, without its newline.
    fn take_line(&mut self) -> Option<Bytes> {
        let length = self.searched + memchr::memchr(b'\n', &self.buffer[self.searched..])?;
        let line = self.buffer.split_to(length + 1).freeze();
        self.searched = 0;

        // The rest of the buffer shares the line's allocation, and must not keep a large one alive.
        if line.len() > BULKY {
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        Some(line.slice(..length))
    }

    fn push_line(&mut self, line: Bytes, frames: &mut Vec<Frame>) {
        if self.is_by_line {
            frames.push(Frame::read(line));
        } else {
            self.framer.push(line, frames);
        }
    }
}
