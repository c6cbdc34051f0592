//! The application of one event. A [`Step`] is the only way to write protocol state, and no other module can name it.

use super::{Connection, Moment, Process, Provocation, Server, Transition, TransitionKind};
use crate::{ConnectionId, Event, Mark, Revision, Transport, schema::Schemas};
use std::time::Duration;

/// The state of one connection, for reading only.
pub(crate) struct View<'s> {
    pub connection: &'s Connection,
    pub process: &'s Process,
    pub server: &'s Server,
}

/// Is shown transitions, together with the state that they led to.
pub(super) type Watcher<'s, 'e> = &'s mut dyn FnMut(View, &mut Schemas, &[Transition<'e>]);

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
    watcher: Watcher<'s, 'e>,
    /// How many of the transitions the watcher has been shown.
    shown: usize,
}

impl<'s, 'e> Step<'s, 'e> {
    pub fn new(
        event: &Event,
        connection: &'s mut Connection,
        process: &'s mut Process,
        server: &'s mut Server,
        schemas: &'s mut Schemas,
        watcher: Watcher<'s, 'e>,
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
            watcher,
            shown: 0,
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

    /// Shows the watcher the transitions that it has not seen yet, before the state moves on.
    pub fn show_transitions(&mut self) {
        let view = View { connection: self.connection, process: self.process, server: self.server };
        (self.watcher)(view, self.schemas, &self.transitions[self.shown..]);
        self.shown = self.transitions.len();
    }

    /// Ends the event, and returns all of its transitions.
    pub fn finish(mut self) -> Vec<Transition<'e>> {
        self.show_transitions();
        self.transitions
    }
}
