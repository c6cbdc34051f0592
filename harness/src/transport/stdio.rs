//! The stdio transport: a line for each message.

use super::{Inbound, Outbox};
use bytes::{Bytes, BytesMut};
use mcproof_model::{ConnectionId, EventKind, Frame, framing::Framer, limits::BULKY};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::mpsc,
    task::{JoinHandle, spawn_local},
};

const CHUNK: usize = 64 << 10;

/// The writing end. Dropping it closes the server's stdin.
pub struct Pipe(mpsc::UnboundedSender<Bytes>);

impl Pipe {
    /// Also returns the task that reads.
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
        _ = self.0.send(line);
    }
}

/// Everything that is waiting goes out in one write.
async fn write(mut input: impl AsyncWrite + Unpin, mut lines: mpsc::UnboundedReceiver<Bytes>) {
    let (mut waiting, mut buffer) = (Vec::new(), Vec::new());
    while lines.recv_many(&mut waiting, 1024).await > 0 {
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
        if buffer.capacity() - buffer.len() < CHUNK / 4 {
            buffer.reserve(CHUNK);
        }
        let is_over = !matches!(output.read_buf(buffer).await, Ok(1..));
        // Large messages are parsed one at a time.
        if buffer.len() > BULKY {
            _ = outbox.reserve_many(outbox.max_capacity()).await;
        }
        let events: Vec<_> =
            splitter.frames(is_over).into_iter().map(|frame| EventKind::Received(frame, None)).collect();
        if !events.is_empty() && outbox.send(Inbound::Events(connection, events)).await.is_err() || is_over {
            return;
        }
    }
}

/// Cuts the bytes that are put in its buffer into frames.
#[derive(Default)]
pub struct Splitter {
    pub buffer: BytesMut,
    framer: Framer,
    is_by_line: bool,
    searched: usize,
    is_skipping: bool,
}

impl Splitter {
    /// One that recovers no misframed message.
    pub fn by_line() -> Self {
        Self { is_by_line: true, ..Self::default() }
    }

    pub fn frames(&mut self, is_over: bool) -> Vec<Frame> {
        let Self { buffer, framer, is_by_line, searched, is_skipping } = self;
        let mut frames = Vec::new();
        let mut push = |line, frames: &mut Vec<_>| match is_by_line {
            true => frames.push(Frame::read(line)),
            false => framer.push(line, frames),
        };
        while let Some(end) = memchr::memchr(b'\n', &buffer[*searched..]) {
            let line = buffer.split_to(*searched + end + 1).freeze();
            // What follows a long line must not keep its memory.
            if line.len() > BULKY {
                *buffer = BytesMut::from(&buffer[..]);
            }
            if !std::mem::take(is_skipping) {
                push(line.slice(..line.len() - 1), &mut frames);
            }
            *searched = 0;
        }
        if buffer.len() > Frame::LIMIT || *is_skipping {
            frames.extend((!*is_skipping).then(|| Frame::too_large(buffer)));
            (*buffer, *is_skipping) = (BytesMut::new(), true);
        }
        *searched = buffer.len();
        if is_over {
            if !buffer.is_empty() {
                push(buffer.split().freeze(), &mut frames);
            }
            framer.flush(&mut frames);
        }
        frames
    }
}
