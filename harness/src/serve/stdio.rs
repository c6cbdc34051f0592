//! Joins the reference server to stdin and stdout.

use super::{Clock, crash, finish};
use crate::{trace::Tracer, transport::Splitter};
use bytes::Bytes;
use mcproof_model::{
    Caller, ConnectionId, EventKind, Frame,
    reference::{Health, Output, Server},
};
use std::{
    io::{self, BufRead, BufReader, Read, Write},
    process::ExitCode,
    sync::Arc,
};
use tokio::sync::mpsc;

const CLIENT: ConnectionId = ConnectionId(0);
const READ_AHEAD: usize = 256;

pub async fn serve(mut server: Server, tracer: Option<Arc<Tracer>>) -> Result<ExitCode, String> {
    let (sender, mut frames) = mpsc::channel(READ_AHEAD);
    // A read of tokio's own stdin cannot be given up, and would keep a crashed server from exiting.
    let heard = tracer.clone();
    std::thread::spawn(move || {
        let mut input = BufReader::with_capacity(64 << 10, io::stdin());
        let hear =
            |frame: &Frame| heard.iter().for_each(|tracer| tracer.observe(0, &EventKind::Sent(frame.clone(), None)));
        while read_frame(&mut input).inspect(hear).is_some_and(|frame| sender.blocking_send(frame).is_ok()) {}
        heard.iter().for_each(|tracer| tracer.observe(0, &EventKind::Closing));
    });
    let tracer = tracer.as_deref();
    let clock = Clock::start();
    server.open(CLIENT, Caller::First);
    let mut batch = Vec::new();
    while server.health() != Health::Crashed {
        let outputs = tokio::select! {
            count = frames.recv_many(&mut batch, READ_AHEAD) => match count {
                0 => return end_of_input(server, &clock, tracer).await,
                _ => batch.drain(..).flat_map(|frame| server.receive(CLIENT, &frame, clock.now())).collect(),
            },
            () = clock.wait_for(server.next_deadline()) => server.tick(clock.now()),
        };
        if let failed @ Err(_) = write(&outputs, tracer) {
            return finish(failed);
        }
    }
    crash()
}

async fn end_of_input(mut server: Server, clock: &Clock, tracer: Option<&Tracer>) -> Result<ExitCode, String> {
    let written = write(&server.close(CLIENT, clock.now()), tracer);
    if !server.exits_at_end_of_input() {
        clock.wait_for(None).await;
    }
    finish(written)
}

/// `None` at the end of the input.
fn read_frame(input: &mut impl BufRead) -> Option<Frame> {
    let mut line = Vec::new();
    input.take(Frame::LIMIT as u64).read_until(b'\n', &mut line).ok().filter(|length| *length > 0)?;
    if line.len() == Frame::LIMIT && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
        return Some(Frame::too_large(&line));
    }
    Some(Frame::read(Bytes::from(line)))
}

fn write(outputs: &[Output], tracer: Option<&Tracer>) -> io::Result<()> {
    let mut lines = Vec::new();
    for output in outputs {
        lines.append(&mut output.bytes());
        lines.push(b'\n');
    }
    if let Some(tracer) = tracer {
        let mut splitter = Splitter::default();
        splitter.buffer.extend_from_slice(&lines);
        splitter.frames(true).into_iter().for_each(|frame| tracer.observe(0, &EventKind::Received(frame, None)));
    }
    let mut stdout = io::stdout().lock();
    stdout.write_all(&lines).and_then(|()| stdout.flush())
}
