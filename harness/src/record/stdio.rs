//! The stdio proxy: a thread for each direction, which passes on every byte as it comes.

use super::{EXIT_AFTER_SIGNAL, exit_code, pipe};
use crate::{
    Error,
    launcher::{Group, describe_exit},
    signals::Signals,
    trace::Tracer,
    transport::Splitter,
};
use mcproof_model::{EventKind, Frame};
use std::{
    io::{self, PipeReader, PipeWriter, Read, Write},
    process::ExitCode,
    sync::Arc,
    thread,
    time::Duration,
};
use tokio::{sync::oneshot, time::timeout};

const READ_SIZE: usize = 64 << 10;
/// How long the rest of the server's output is passed on after its exit. A process that has left the server's group
/// may hold the pipe open for ever.
const RELAY_AFTER_EXIT: Duration = Duration::from_millis(1500);
/// A trace numbers its connections, and a pipe has only one.
const CONNECTION: u32 = 0;

pub async fn record(command: &[String], tracer: Arc<Tracer>, mut signals: Signals) -> Result<ExitCode, Error> {
    let (servers_stdin, to_server) = pipe()?;
    let (from_server, servers_stdout) = pipe()?;
    let mut server = Group::start(&command[0], None, |process| {
        process.args(&command[1..]).stdin(servers_stdin).stdout(servers_stdout);
    })?;

    let input_tracer = tracer.clone();
    thread::spawn(move || relay_input(to_server, &input_tracer));

    let output_tracer = tracer.clone();
    let (report_end, output_ended) = oneshot::channel();
    thread::spawn(move || {
        relay_output(from_server, &output_tracer);
        report_end.send(())
    });

    let status = tokio::select! {
        status = server.wait() => status,
        signal = signals.next(Some(&tracer)) => server.stop(signal, EXIT_AFTER_SIGNAL).await,
    };
    drop(server);
    timeout(RELAY_AFTER_EXIT, output_ended).await.ok();

    let code = exit_code(&status);
    tracer.observe(CONNECTION, &EventKind::Exited(describe_exit(status)));
    tracer.end();
    Ok(code)
}

fn relay_input(mut to_server: PipeWriter, tracer: &Tracer) {
    let record = |frame| tracer.observe(CONNECTION, &EventKind::Sent(frame, None));

    // A server reads each line by itself, so misframed ones are not joined.
    if relay(&mut io::stdin().lock(), &mut to_server, Splitter::by_line(), record) == Closed::Source {
        tracer.observe(CONNECTION, &EventKind::Closing);
    }
}

fn relay_output(mut from_server: PipeReader, tracer: &Tracer) {
    let record = |frame| tracer.observe(CONNECTION, &EventKind::Received(frame, None));

    if relay(&mut from_server, &mut io::stdout().lock(), Splitter::default(), record) == Closed::Destination {
        // The client has gone, and the server is about to find that out.
        tracer.observe(CONNECTION, &EventKind::Closing);
    }
}

/// The end of a relay that has closed.
#[derive(PartialEq, Eq)]
enum Closed {
    Source,
    Destination,
}

/// Copies bytes until either end closes. Each frame is recorded before its last byte goes on, so that no response is
/// ahead of its request in the trace.
fn relay(
    source: &mut impl Read,
    destination: &mut impl Write,
    mut splitter: Splitter,
    record: impl Fn(Frame),
) -> Closed {
    let mut buffer = vec![0; READ_SIZE];
    loop {
        let length = match source.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read.unwrap_or(0),
        };
        let chunk = &buffer[..length];

        splitter.buffer.extend_from_slice(chunk);
        for frame in splitter.frames(chunk.is_empty()) {
            record(frame);
        }

        if chunk.is_empty() {
            return Closed::Source;
        }
        if destination.write_all(chunk).and_then(|()| destination.flush()).is_err() {
            return Closed::Destination;
        }
    }
}
