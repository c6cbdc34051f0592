//! A played server on stdio. The client starts a script, which [relays](relay) its pipes to a loopback port.

use super::server::{Output, Server};
use crate::{Error, config::quote, signals::Signals, trace::Tracer, transport::Listener};
use mcproof_model::{EventKind, Frame, wire};
use std::{
    fs,
    io::{self, Write},
    net::{Ipv4Addr, TcpStream},
    path::{Path, PathBuf},
    process::ExitCode,
    rc::Rc,
    sync::Arc,
    thread,
    time::Duration,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::{mpsc::unbounded_channel, oneshot},
    task::JoinSet,
    time::sleep,
};

// The lines by which the relay says what has happened to it. No message begins with a null byte.
const END_OF_INPUT: &[u8] = b"\0eof\n";
const SIGNALLED: &[u8] = b"\0signal\n";
/// The server takes this long to exit, so that a client which does not wait for it shows.
const TIME_TO_EXIT: Duration = Duration::from_millis(100);

/// Writes the program that a client is to start as its server.
pub fn write_script(folder: &Path, port: u16) -> io::Result<PathBuf> {
    let program = std::env::current_exe()?.display().to_string();
    let (name, text) = if cfg!(windows) {
        ("server.cmd", format!("@\"{program}\" relay {port}\r\n"))
    } else {
        ("server", format!("#!/bin/sh\nexec {} relay {port}\n", quote(&[program])))
    };

    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o700);

    let path = folder.join(name);
    options.write(true).create_new(true).open(&path)?.write_all(text.as_bytes())?;
    Ok(path)
}

/// Serves each process that the client starts, as a run of its own in the trace.
pub async fn serve(mut listener: Listener, server: Rc<Server>, begin_run: impl Fn() -> Tracer) {
    let mut processes = JoinSet::new();
    loop {
        let (connection, _) = listener.accept().await;
        processes.spawn_local(serve_process(connection.into_inner(), server.clone(), Run(begin_run().into())));
    }
}

/// Ends its run when it is dropped, as it is when the client has gone.
struct Run(Arc<Tracer>);

impl Drop for Run {
    fn drop(&mut self) {
        self.0.end();
    }
}

async fn serve_process(connection: tokio::net::TcpStream, server: Rc<Server>, run: Run) {
    let (input, mut output) = connection.into_split();
    let (channel, mut outputs) = unbounded_channel();
    let record = |event| run.0.observe(0, &event);
    let (closed, has_closed) = oneshot::channel();

    let read = async {
        let mut input = BufReader::new(input);
        let mut closed = Some(closed);
        let mut line = Vec::new();

        while (&mut input).take(Frame::LIMIT as u64).read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) {
            server.note_contact();
            if line.ends_with(SIGNALLED) {
                return record(EventKind::Stopped);
            } else if line.ends_with(END_OF_INPUT) {
                record(EventKind::Closing);
                closed.take().map(|closed| closed.send(()));
            } else {
                let frame = Frame::read(line.clone().into());
                record(EventKind::Sent(frame.clone(), None));
                wire::messages(frame.lenient().value()).iter().for_each(|message| server.receive(message, &channel));
            }
            line.clear();
        }
    };

    let write = async {
        while let Some(next) = outputs.recv().await {
            if let Output::Message(message) = next {
                let line = format!("{message}\n");
                record(EventKind::Received(Frame::of(message), None));
                output.write_all(line.as_bytes()).await.ok();
            }
        }
    };

    let exit = async {
        has_closed.await.ok();
        sleep(TIME_TO_EXIT).await;
        record(EventKind::Exited("exited with status 0".into()));
    };

    tokio::select! {
        () = read => {}
        () = write => {}
        () = exit => {}
    }
}

/// `mcproof relay`: joins stdin and stdout to the port, until the other end closes.
pub async fn relay(port: u16) -> Result<ExitCode, Error> {
    let failed = |cause| Error::System { action: "reach `mcproof client`", cause };
    let mut signals = Signals::listen()?;
    let connection = Arc::new(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).map_err(failed)?);
    connection.set_nodelay(true).map_err(failed)?;

    let to_server = connection.clone();
    thread::spawn(move || {
        io::copy(&mut io::stdin().lock(), &mut &*to_server).ok();
        (&*to_server).write_all(END_OF_INPUT)
    });

    let from_server = connection.clone();
    let (ended, has_ended) = oneshot::channel();
    thread::spawn(move || ended.send(io::copy(&mut &*from_server, &mut io::stdout())));

    tokio::select! {
        _ = has_ended => {}
        _ = signals.next(None) => (&*connection).write_all(SIGNALLED).map_err(failed)?,
    }
    Ok(ExitCode::SUCCESS)
}
