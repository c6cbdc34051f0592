//! A stand-in for the server's process and its port, for mcproof's own tests.
//!
//! The simulated server is a task on the client's runtime, and every byte between them stays in memory. So a test can
//! pause Tokio's clock, and waits then take no real time.

use super::{
    Stream,
    process::{Attach, Stopped},
    service::MemoryPipes,
    supervise::{Supervision, describe_exit_code, finish_reading},
};
use crate::transport::SimulatedPort;
use futures_util::{FutureExt, future::LocalBoxFuture};
use std::{fmt, future::Future, sync::Arc, time::Duration};
use tokio::{
    task::{JoinHandle, spawn_local},
    time::timeout,
};

/// The server's `main`, which returns its exit status.
type Main = dyn Fn(Stream, SimulatedPort) -> LocalBoxFuture<'static, u8> + Send + Sync;

/// Runs in place of the command. Every HTTP connection goes to its one port, whatever the URL says.
#[derive(Clone)]
pub struct Simulation {
    main: Arc<Main>,
    port: SimulatedPort,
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

    pub(crate) fn port(&self) -> &SimulatedPort {
        &self.port
    }

    /// Starts the server and returns the task that supervises it. A server on HTTP has no `attach`.
    pub(super) fn start(&self, attach: Option<Attach>, mut supervision: Supervision) -> JoinHandle<Stopped> {
        let MemoryPipes { stream, input, output } = MemoryPipes::new();
        let reader = attach.map(|attach| attach(Box::new(input), Box::new(output)));
        let mut server = (self.main)(stream, self.port.clone());

        spawn_local(async move {
            let patience = tokio::select! {
                biased;
                status = &mut server => {
                    finish_reading(reader).await;
                    return supervision.report_exit(describe_exit_code(status.into()), false).await;
                }
                patience = supervision.stop_requested() => patience,
            };

            // As with a real process, only a server on stdio gets time to exit at the end of its input.
            let limit = if reader.is_some() { patience.after_end_of_input } else { Duration::ZERO };
            let by_itself = timeout(limit, server).await.is_ok();
            if let Some(reader) = reader {
                reader.abort();
            }
            Stopped { by_itself, by_force: false }
        })
    }
}
