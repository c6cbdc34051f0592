//! Moving bytes to and from a server. Nothing here knows what they mean.

mod dial;
mod events;
mod group;
mod http;
mod listen;
mod meter;
#[cfg(target_os = "linux")]
mod orphans;
mod ports;
mod process;
mod proxy;
mod scratch;
mod service;
mod simulation;
mod stdio;
mod tail;

pub use dial::Dialer;
pub use events::parse_events;
pub use group::Group;
pub use http::{Exchange, Pool};
pub use listen::Listener;
#[cfg(target_os = "linux")]
pub use orphans::Orphans;
pub use ports::free_port;
pub use process::{Patience, Process, Stopped, describe, dropped_processes, reset};
pub use scratch::Scratch;
pub use service::{Ending, Service, Stream};
pub use simulation::{SimulatedPort, Simulation};
pub use stdio::{Pipe, Splitter};
use tail::Tail;

use mcproof_model::{ConnectionId, EventKind, ProcessId};
use std::time::Duration;
use tokio::sync::mpsc;

/// What the tasks that read from a server tell the client.
#[derive(Debug)]
pub enum Inbound {
    Events(ConnectionId, Vec<EventKind>),
    /// Says how, as the predicate of a sentence.
    Exited(ProcessId, String),
    /// The process has ended and left another. `Exited` follows.
    Orphaned(ProcessId),
    /// No connection could be made. Says why.
    Unreachable(ConnectionId, String),
    /// A request is held back this long, by `--rate` or at the server's wish, which is no silence of the server's.
    Throttled(Duration),
}

/// It is bounded, so that a server that floods is slowed down and memory stays flat.
pub type Outbox = mpsc::Sender<Inbound>;
