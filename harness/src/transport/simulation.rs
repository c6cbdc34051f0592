//! A stand-in for the server's process and its port, for mcproof's own tests.
//!
//! The simulated server is a task on the client's runtime, and every byte between them stays in memory. So a test can
//! pause Tokio's clock, and waits then take no real time.

use super::{
    Inbound, Outbox, Patience, Stopped, Stream,
    process::{Attach, finish},
};
use futures_util::{FutureExt, future::LocalBoxFuture};
use mcproof_model::ProcessId;
use std::{
    fmt,
    future::Future,
    net::IpAddr,
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::{
    io::{DuplexStream, duplex},
    sync::{mpsc, oneshot},
    task::{JoinHandle, spawn_local},
    time::timeout,
};

/// As much as a pipe of the operating system holds.
const PIPE_CAPACITY: usize = 64 << 10;

/// The server's `main`, which returns its exit status.
type Main = dyn Fn(Stream, SimulatedPort) -> LocalBoxFuture<'static, u8> + Send + Sync;

/// Runs in place of the command. Every HTTP connection goes to its one port, whatever the URL says.
#[derive(Clone)]
pub struct Simulation {
    main: Arc<Main>,
    pub(super) port: SimulatedPort,
}

impl fmt::Debug for Simulation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Simulation")
    }
}

impl Simulation {
    /// `main` is called at each start of the server. Dropping its future has to end all of the server's work.
    pub fn new<F>(main: impl Fn(Stream, SimulatedPort) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = u8> + 'static,
    {
        Self { main: Arc::new(move |stdio, port| main(stdio, port).boxed_local()), port: SimulatedPort::default() }
    }

    /// Starts the server and returns the task that supervises it. A server on HTTP has no `attach`.
    pub(super) fn start(
        &self,
        id: ProcessId,
        attach: Option<Attach>,
        mut stop: oneshot::Receiver<Patience>,
        outbox: Outbox,
    ) -> JoinHandle<Stopped> {
        let (input, stdin) = duplex(PIPE_CAPACITY);
        let (output, stdout) = duplex(PIPE_CAPACITY);
        let reader = attach.map(|attach| attach(Box::new(input), Box::new(output)));
        let mut server = (self.main)(tokio::io::join(stdin, stdout), self.port.clone());

        spawn_local(async move {
            tokio::select! {
                biased;
                status = &mut server => {
                    finish(reader).await;
                    // An owner that is stopping the server no longer empties the outbox.
                    tokio::select! {
                        _ = outbox.send(Inbound::Exited(id, format!("exited with status {status}"))) => {}
                        _ = stop => {}
                    }
                    Stopped::BY_ITSELF
                }
                patience = &mut stop => {
                    // As with a real process, only a server on stdio gets time to exit at the end of its input.
                    let patience = patience.unwrap_or(Patience::FULL);
                    let limit = if reader.is_some() { patience.after_end_of_input } else { Duration::ZERO };
                    let by_itself = timeout(limit, server).await.is_ok();
                    if let Some(reader) = reader {
                        reader.abort();
                    }
                    Stopped { by_itself, by_force: false }
                }
            }
        })
    }
}

/// The port of a simulated server.
#[derive(Clone, Default)]
pub struct SimulatedPort(Arc<Mutex<Option<Binding>>>);

#[derive(Clone)]
struct Binding {
    address: IpAddr,
    backlog: mpsc::UnboundedSender<DuplexStream>,
}

impl SimulatedPort {
    /// Returns the connections as they are made. The port is open until the receiver is dropped.
    pub fn listen(&self, address: IpAddr) -> mpsc::UnboundedReceiver<DuplexStream> {
        let (backlog, connections) = mpsc::unbounded_channel();
        *self.0.lock().expect("nothing panics with the lock") = Some(Binding { address, backlog });
        connections
    }

    pub(super) fn connect(&self) -> Result<DuplexStream, String> {
        let (client_end, server_end) = duplex(PIPE_CAPACITY);
        match self.binding().map(|binding| binding.backlog.send(server_end)) {
            Some(Ok(())) => Ok(client_end),
            _ => Err("Connection refused".into()),
        }
    }

    pub(super) fn listening_address(&self) -> Option<IpAddr> {
        self.binding().map(|binding| binding.address)
    }

    fn binding(&self) -> Option<Binding> {
        self.0.lock().expect("nothing panics with the lock").clone()
    }
}
