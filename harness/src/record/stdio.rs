//! The stdio proxy: a thread for each direction, which passes on every byte as it comes.

use super::{GRACE, exit_code};
use crate::{
    signals::Signals,
    trace::Tracer,
    transport::{Group, Splitter, describe},
};
use mcproof_model::{EventKind, Frame};
use std::{
    io::{self, Read, Write},
    process::ExitCode,
    sync::Arc,
    thread,
};
use tokio::{sync::oneshot, time::timeout};

pub async fn record(command: &[String], tracer: Arc<Tracer>, mut signals: Signals) -> Result<ExitCode, String> {
    let pipe = || io::pipe().map_err(|error| format!("could not make a pipe: {error}"));
    let ((its_stdin, mut input), (mut output, its_stdout)) = (pipe()?, pipe()?);
    let mut server = Group::start(&command[0], None, |process| {
        process.args(&command[1..]).stdin(its_stdin).stdout(its_stdout);
    })?;
    let (sent, received, (done, drained)) = (tracer.clone(), tracer.clone(), oneshot::channel());
    thread::spawn(move || {
        // A server reads each line by itself, so misframed ones are not joined.
        let tell = |frame| sent.observe(0, &EventKind::Sent(frame, None));
        if relay(&mut io::stdin().lock(), &mut input, Splitter::by_line(), tell) {
            sent.observe(0, &EventKind::Closing);
        }
    });
    thread::spawn(move || {
        let tell = |frame| received.observe(0, &EventKind::Received(frame, None));
        if !relay(&mut output, &mut io::stdout().lock(), Splitter::default(), tell) {
            // The client has gone, and the server is about to find that out.
            received.observe(0, &EventKind::Closing);
        }
        done.send(())
    });
    let status = tokio::select! {
        status = server.wait() => status,
        signal = signals.next(Some(&tracer)) => server.stop(signal, GRACE).await,
    };
    drop(server);
    // A process that has left the group may hold the pipe open.
    _ = timeout(GRACE, drained).await;
    let code = exit_code(&status);
    tracer.observe(0, &EventKind::Exited(describe(status)));
    tracer.end();
    Ok(code)
}

/// Each frame is told before its last byte goes on, so that no answer is ahead of its question. Says whether the
/// input ended, and not the output.
fn relay(input: &mut impl Read, output: &mut impl Write, mut splitter: Splitter, tell: impl Fn(Frame)) -> bool {
    let mut chunk = vec![0; 64 << 10];
    loop {
        let length = match input.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read.unwrap_or(0),
        };
        splitter.buffer.extend_from_slice(&chunk[..length]);
        splitter.frames(length == 0).into_iter().for_each(&tell);
        if length == 0 || output.write_all(&chunk[..length]).and_then(|()| output.flush()).is_err() {
            return length == 0;
        }
    }
}
