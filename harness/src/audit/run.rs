//! One run of a trace: the life of one recorded process, or of one of mcproof's own clients.

use super::{
    connections::{Connections, Excess},
    http::HttpRouter,
    stdio::StdioRouter,
    tally::Tally,
};
use crate::trace::{About, Source};
use mcproof_model::{ConnectionId, EventKind, Mark, Transport};
use std::time::Duration;

pub struct Run {
    connections: Connections,
    router: Router,
    /// Where mcproof played the server, the connection for what the client did beside its messages.
    aside: Option<ConnectionId>,
}

/// Finds the connection that an event belongs to.
enum Router {
    /// mcproof was the client, and the trace names each event's connection.
    AsWritten,
    Stdio(StdioRouter),
    Http(HttpRouter),
}

/// How a run came to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Whole,
    /// The trace stops in the middle of it, so nothing can be made of a response that is missing.
    Cut,
    /// It had no part in the report of the command that made it.
    Discarded,
}

impl Run {
    pub fn new(about: &About, mark: Mark, tally: &Tally) -> Self {
        let router = match (about.source, about.transport) {
            (Source::Driven, _) => Router::AsWritten,
            (Source::Observed, Transport::Stdio) => Router::Stdio(StdioRouter::default()),
            (Source::Observed, _) => Router::Http(HttpRouter::default()),
        };

        let mut connections = Connections::new(about, mark, tally);
        let aside = about.played.map(|revision| connections.open(about.transport, revision));
        Self { connections, router, aside }
    }

    pub fn latest_mark(&self) -> Mark {
        self.connections.mark()
    }

    /// Moves on to the run's next line.
    pub fn advance(&mut self, mark: Mark, at: Duration) {
        self.connections.advance(mark, at);
    }

    /// Judges the event on the line at hand. `connection` is the number that the line gives.
    pub fn take(&mut self, connection: u32, kind: EventKind, tally: &mut Tally) -> Result<(), Excess> {
        if let (Some(aside), EventKind::Noticed(_)) = (self.aside, &kind) {
            self.connections.observe(aside, kind);
            return Ok(());
        }

        match &mut self.router {
            Router::AsWritten => self.connections.observe(ConnectionId(connection), kind),
            Router::Stdio(router) => router.route(&mut self.connections, kind, tally),
            Router::Http(router) => router.route(&mut self.connections, connection, kind, tally),
        }
        self.connections.check_limits()
    }

    pub fn end(mut self, ending: Ending, tally: &mut Tally) {
        if ending == Ending::Discarded {
            return;
        }

        if ending == Ending::Whole {
            match self.router {
                Router::AsWritten => {}
                Router::Stdio(router) => router.close_all(&mut self.connections),
                Router::Http(router) => router.close_all(&mut self.connections),
            }
        }
        self.connections.conclude(tally);
    }
}
