//! The application of one event. A [`Step`] is the only way to write protocol state, and no other module can name it.

use super::{Connection, Moment, Process, Provocation, Server, Transition, TransitionKind};
use crate::{ConnectionId, Event, Mark, Revision, Transport, schema::Schemas};
use std::time::Duration;

/// The state that one event may change. `'e` is the lifetime of the event, which transitions borrow from.
pub(super) struct Step<'s, 'e> {
    pub id: ConnectionId,
    pub connection: &'s mut Connection,
    pub process: &'s mut Process,
    pub server: &'s mut Server,
    pub schemas: &'s mut Schemas,
    pub mark: Mark,
    pub now: Duration,
    /// The client's message that the event reacts to, as far as that is known yet. Each transition gets a copy.
    pub provocation: Provocation,
    transitions: Vec<Transition<'e>>,
}

impl<'s, 'e> Step<'s, 'e> {
    pub fn new(
        event: &Event,
        connection: &'s mut Connection,
        process: &'s mut Process,
        server: &'s mut Server,
        schemas: &'s mut Schemas,
    ) -> Self {
        Self {
            id: event.connection,
            provocation: connection.latest.clone(),
            connection,
            process,
            server,
            schemas,
            mark: event.mark,
            now: event.at,
            transitions: Vec::with_capacity(6),
        }
    }

    pub fn revision(&self) -> Revision {
        self.connection.revision()
    }

    pub fn is_modern(&self) -> bool {
        self.revision().is_modern()
    }

    pub fn transport(&self) -> Transport {
        self.connection.link.transport
    }

    pub fn moment(&self) -> Moment {
        Moment { order: self.process.sent(), at: self.now, mark: self.mark }
    }

    pub fn emit(&mut self, kind: TransitionKind<'e>) {
        self.emit_at(self.transitions.len(), kind);
    }

    /// Emits the move of a machine, if it made one.
    pub fn emit_change<C>(&mut self, change: Option<C>, kind: impl FnOnce(C) -> TransitionKind<'e>) {
        if let Some(change) = change {
            self.emit(kind(change));
        }
    }

    /// Emits a transition ahead of those that have been emitted since there were `place` of them.
    pub fn emit_at(&mut self, place: usize, kind: TransitionKind<'e>) {
        self.transitions.insert(place, Transition { provocation: self.provocation.clone(), kind });
    }

    pub fn transitions(&self) -> &[Transition<'e>] {
        &self.transitions
    }

    pub fn into_transitions(self) -> Vec<Transition<'e>> {
        self.transitions
    }
}
