//! Moves bytes to and from a server, and turns those that come into events. Nothing here knows what a message means.

mod body;
mod dial;
mod events;
mod http;
mod listen;
mod load;
mod meter;
mod ports;
mod proxy;
mod quick_ack;
mod simulated_port;
mod stdio;
mod tls;

pub use dial::{DialError, Dialer};
pub use events::parse_events;
pub use http::{Exchange, Pool, Request};
pub use listen::Listener;
pub use load::Load;
pub use ports::free_port;
pub use simulated_port::SimulatedPort;
pub use stdio::{Pipe, Splitter};

use mcproof_model::{ConnectionId, EventKind, ProcessId};
use std::time::Duration;
use tokio::sync::mpsc;

const CHANNEL_CAPACITY: usize = 64;

/// News from the tasks that read from a server or watch its process.
#[derive(Debug)]
pub enum Inbound {
    Events(ConnectionId, Vec<EventKind>),
    /// The process has ended. The text says how, in words that follow "the server".
    Exited(ProcessId, String),
    /// The process has ended and left another running. `Exited` follows.
    Orphaned(ProcessId),
    /// No TCP connection could be made.
    Unreachable(ConnectionId, DialError),
    /// A request is held back this long, by `--rate` or at the server's wish. That time is not the server's silence.
    Throttled(Duration),
}

pub type Outbox = mpsc::Sender<Inbound>;
pub type Inbox = mpsc::Receiver<Inbound>;

/// The channel is bounded, so that a server that floods is slowed down and memory stays flat.
pub fn channel() -> (Outbox, Inbox) {
    mpsc::channel(CHANNEL_CAPACITY)
}
