//! Applies an event to the protocol state, and puts what it did to the rules.

use super::{Judge, Memory, client, client::Clients, design::Advisor, dispatch};
use crate::{
    ConnectionId, Event, EventKind, Ledger,
    protocol::{Provocation, State, Transition},
    schema::Schemas,
};

/// All that decides how the next event is judged. An explorer keeps one for each history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Knowledge {
    pub state: State,
    pub memory: Memory,
}

impl Knowledge {
    pub fn forget(&mut self, connection: ConnectionId) {
        self.state.forget(connection);
        self.memory.forget(connection, &self.state);
    }
}

/// Judges events. It holds what is too large to be a part of each [`Knowledge`], and can be shared between them.
#[derive(Debug, Default)]
pub(crate) struct Oracle {
    pub schemas: Schemas,
    pub advisor: Advisor,
    /// The client's rules judge every connection, and not only those that were observed.
    judges_every_client: bool,
}

impl Oracle {
    /// An oracle for a client that is meant to follow the rules.
    pub fn judging_both_sides() -> Self {
        Self { judges_every_client: true, ..Self::default() }
    }

    pub fn step<'e>(
        &mut self,
        knowledge: &mut Knowledge,
        event: &'e Event,
        ledger: &mut Ledger,
    ) -> Vec<Transition<'e>> {
        let judges_client = self.judges_client(&knowledge.state, event.connection);
        if judges_client && let Some((mut judge, clients)) = self.judge(knowledge, event, ledger) {
            client::on_event(&mut judge, clients, &event.kind);
        }

        let transitions = knowledge.state.apply(event, &mut self.schemas);

        if let Some((mut judge, clients)) = self.judge(knowledge, event, ledger) {
            for transition in &transitions {
                judge.provocation.clone_from(&transition.provocation);
                dispatch::on_transition(&mut judge, &transition.kind);

                if judges_client {
                    client::on_transition(&mut judge, clients, &transition.kind);
                }
            }
        }

        if matches!(event.kind, EventKind::Closed) {
            knowledge.forget(event.connection);
        }
        transitions
    }

    fn judges_client(&self, state: &State, id: ConnectionId) -> bool {
        let is_observed = state.connection(id).is_some_and(|connection| connection.link.is_observed());
        (self.judges_every_client || is_observed) && !state.is_lost(id)
    }

    /// `None` if the event's connection is not open.
    fn judge<'a>(
        &'a mut self,
        knowledge: &'a mut Knowledge,
        event: &Event,
        ledger: &'a mut Ledger,
    ) -> Option<(Judge<'a>, &'a mut Clients)> {
        let (id, state) = (event.connection, &knowledge.state);
        let connection = state.connection(id)?;
        let (memory, clients) = knowledge.memory.open(id, connection.link.process);

        let judge = Judge {
            id,
            connection,
            process: state.process_of(id)?,
            server: state.server(),
            memory,
            schemas: &mut self.schemas,
            advisor: &mut self.advisor,
            ledger,
            mark: event.mark,
            now: event.at,
            provocation: Provocation::default(),
        };
        Some((judge, clients))
    }
}
