//! Joins the reference server to stdin and stdout.

use super::{Exit, STDIO_CONNECTION, clock::Clock};
use crate::{trace::Tracer, transport::Splitter};
use bytes::Bytes;
use mcproof_model::{
    Caller, ConnectionId, EventKind, Frame,
    reference::{Health, Output, Server},
};
use std::{
    io::{self, BufRead, BufReader, Read, Write},
    sync::Arc,
};
use tokio::sync::mpsc;

const CLIENT: ConnectionId = ConnectionId(STDIO_CONNECTION);
/// How many messages are read before the server has taken them.
pub const READ_AHEAD: usize = 256;
const STDIN_BUFFER: usize = 64 << 10;

pub async fn serve_on_stdio(server: Server, tracer: Option<Arc<Tracer>>) -> io::Result<Exit> {
    // A read of Tokio's own stdin cannot be given up, and would keep a crashed server from exiting.
    let (sender, frames) = mpsc::channel(READ_AHEAD);
    let input_tracer = tracer.clone();
    std::thread::spawn(move || read_stdin(&sender, input_tracer.as_deref()));

    serve(server, frames, async |lines| write_stdout(lines, tracer.as_deref())).await
}

/// Serves one client until its messages end. `write` is given whole lines.
pub async fn serve(
    mut server: Server,
    mut frames: mpsc::Receiver<Frame>,
    mut write: impl AsyncFnMut(&[u8]) -> io::Result<()>,
) -> io::Result<Exit> {
    let clock = Clock::start();
    server.open(CLIENT, Caller::First);

    let mut batch = Vec::new();
    let mut leaked = Vec::new();
    loop {
        if server.health() == Health::Crashed {
            return Ok(Exit::Crashed);
        }

        let outputs = tokio::select! {
            count = frames.recv_many(&mut batch, READ_AHEAD) => {
                if count == 0 {
                    break;
                }
                batch.drain(..).flat_map(|frame| server.receive(CLIENT, &frame, clock.now())).collect()
            }
            () = clock.wait_for(server.next_deadline()) => server.tick(clock.now()),
        };
        leaked.resize_with(server.leaked_files(), || std::env::current_exe().and_then(std::fs::File::open));
        write(&as_lines(&outputs)).await?;
    }

    let written = write(&as_lines(&server.close(CLIENT, clock.now()))).await;
    if !server.exits_at_end_of_input() {
        clock.wait_for(None).await;
    }
    written.map(|()| Exit::Normal)
}

fn as_lines(outputs: &[Output]) -> Vec<u8> {
    let mut lines = Vec::new();
    for output in outputs {
        lines.append(&mut output.bytes());
        lines.push(b'\n');
    }
    lines
}

fn read_stdin(frames: &mpsc::Sender<Frame>, tracer: Option<&Tracer>) {
    let mut input = BufReader::with_capacity(STDIN_BUFFER, io::stdin());
    while let Some(frame) = read_frame(&mut input) {
        if let Some(tracer) = tracer {
            tracer.observe(STDIO_CONNECTION, &EventKind::Sent(frame.clone(), None));
        }
        if frames.blocking_send(frame).is_err() {
            break;
        }
    }

    if let Some(tracer) = tracer {
        tracer.observe(STDIO_CONNECTION, &EventKind::Closing);
    }
}

/// Returns `None` at the end of the input.
fn read_frame(input: &mut impl BufRead) -> Option<Frame> {
    let mut line = Vec::new();
    let length = input.take(Frame::LIMIT as u64).read_until(b'\n', &mut line).ok()?;
    if length == 0 {
        return None;
    }

    if length == Frame::LIMIT && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
        return Some(Frame::too_large(&line));
    }
    Some(Frame::read(Bytes::from(line)))
}

fn write_stdout(lines: &[u8], tracer: Option<&Tracer>) -> io::Result<()> {
    // A fault may break the framing, so the trace gets the frames that a client would read.
    if let Some(tracer) = tracer {
        let mut splitter = Splitter::default();
        splitter.buffer.extend_from_slice(lines);
        for frame in splitter.frames(true) {
            tracer.observe(STDIO_CONNECTION, &EventKind::Received(frame, None));
        }
    }

    let mut stdout = io::stdout().lock();
    stdout.write_all(lines)?;
    stdout.flush()
}
