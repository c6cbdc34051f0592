//! One run of a trace, which has a model of its own.

use super::{desk::Desk, pipe::Pipe, tally::Tally, web::Web};
use crate::trace::{About, Source};
use mcproof_model::{ConnectionId, EventKind, Mark, Transport};
use std::time::Duration;

pub struct Run {
    desk: Desk,
    router: Router,
}

/// What finds the connection that an event belongs to.
enum Router {
    /// mcproof was the client, and has said.
    Told,
    Pipe(Pipe),
    Web(Web),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Whole,
    /// Nothing can be made of what did not come.
    Cut,
    Discarded,
}

impl Run {
    pub fn new(about: &About, mark: Mark, tally: &Tally) -> Self {
        let router = match (about.source, about.transport) {
            (Source::Driven, _) => Router::Told,
            (Source::Observed, Transport::Stdio) => Router::Pipe(Pipe::default()),
            (Source::Observed, _) => Router::Web(Web::default()),
        };
        Self { desk: Desk::new(about, mark, tally), router }
    }

    pub fn last(&self) -> Mark {
        self.desk.mark
    }

    pub fn advance(&mut self, mark: Mark, at: Duration) {
        (self.desk.mark, self.desk.now) = (mark, at.max(self.desk.now));
    }

    /// An error says which limit the run is past.
    pub fn take(&mut self, connection: u32, kind: EventKind, tally: &mut Tally) -> Result<(), String> {
        match &mut self.router {
            Router::Told => self.desk.tell(ConnectionId(connection), kind),
            Router::Pipe(pipe) => pipe.route(&mut self.desk, kind, tally),
            Router::Web(web) => web.route(&mut self.desk, connection, kind, tally),
        }
        self.desk.excess.take().map_or(Ok(()), Err)
    }

    pub fn end(mut self, ending: Ending, tally: &mut Tally) {
        if ending == Ending::Whole && !matches!(self.router, Router::Told) {
            self.desk.close_all(matches!(self.router, Router::Web(_)));
        }
        if ending != Ending::Discarded {
            self.desk.conclude(tally);
        }
    }
}
