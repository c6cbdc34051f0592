//! Applies an event to the protocol state, and puts what it did to the rules.

use super::{Judge, Memory, client, client::Clients, design::Advisor, dispatch};
use crate::{
    ConnectionId, Event, EventKind, Ledger,
    protocol::{Provocation, State, Transition, View},
    schema::Schemas,
    things::Things,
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
    /// These follow one history, so an oracle that is shared between several has none.
    pub things: Option<Things>,
    /// The client's rules judge every connection, and not only those that were observed.
    judges_every_client: bool,
}

impl Oracle {
    /// An oracle for a client that is meant to follow the rules.
    pub fn judging_both_sides() -> Self {
        Self { judges_every_client: true, ..Self::default() }
    }

    /// An oracle for one run, which also follows what the server stores.
    pub fn for_one_history() -> Self {
        Self { things: Some(Things::default()), ..Self::default() }
    }

    pub fn step<'e>(
        &mut self,
        knowledge: &mut Knowledge,
        event: &'e Event,
        ledger: &mut Ledger,
    ) -> Vec<Transition<'e>> {
        let Knowledge { state, memory } = knowledge;
        let judges_client = self.judges_client(state, event.connection);
        let Self { schemas, advisor, things, .. } = self;

        if judges_client && let Some(view) = state.view(event.connection) {
            let (mut judge, clients) = judge_for(event, view, memory, schemas, advisor, ledger);
            client::on_event(&mut judge, clients, &event.kind);
        }

        let transitions = state.apply_watched(event, schemas, |view, schemas, transitions| {
            if let Some(things) = things {
                transitions.iter().for_each(|transition| things.apply(&view, event, &transition.kind));
            }

            let (mut judge, clients) = judge_for(event, view, memory, schemas, advisor, ledger);
            judge.things = things.as_ref();

            for transition in transitions {
                judge.provocation.clone_from(&transition.provocation);
                dispatch::on_transition(&mut judge, &transition.kind);

                if judges_client {
                    client::on_transition(&mut judge, clients, &transition.kind);
                }
            }
        });

        if matches!(event.kind, EventKind::Closed) {
            knowledge.forget(event.connection);
            things.iter_mut().for_each(|things| things.retain(&knowledge.state));
        }
        transitions
    }

    fn judges_client(&self, state: &State, id: ConnectionId) -> bool {
        let is_observed = state.connection(id).is_some_and(|connection| connection.link.is_observed());
        (self.judges_every_client || is_observed) && !state.is_lost(id)
    }
}

fn judge_for<'a>(
    event: &Event,
    view: View<'a>,
    memory: &'a mut Memory,
    schemas: &'a mut Schemas,
    advisor: &'a mut Advisor,
    ledger: &'a mut Ledger,
) -> (Judge<'a>, &'a mut Clients) {
    let View { connection, process, server } = view;
    let (memory, clients) = memory.open(event.connection, connection.link.process);

    let judge = Judge {
        id: event.connection,
        connection,
        process,
        server,
        things: None,
        memory,
        schemas,
        advisor,
        ledger,
        mark: event.mark,
        now: event.at,
        provocation: Provocation::default(),
    };
    (judge, clients)
}
