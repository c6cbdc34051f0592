//! What the rules remember beside the protocol state.
//!
//! Each file of rules that needs a memory declares it with private fields, so no other rule can touch it. It is listed
//! here under what it lasts as long as: a connection, a process, or the run.

use super::client::Clients;
use crate::{
    ConnectionId, ProcessId,
    protocol::{Connection, State, Subject},
    rules::{
        app::{exceptions, keeps_working, leaks, patience, responsiveness},
        effects::{changes, connections, mutation, sightings},
        server::{
            apps, asking, authorization, batches, cancellation, deliveries, elicitation, exposure, fixtures, limits,
            listing, logging, origin, progress, refusals, retries, roots, sessions, sign_in, skills, statelessness,
            tasks, tools, version_header,
        },
    },
};
use std::{collections::BTreeMap, time::Duration};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    connections: BTreeMap<ConnectionId, Box<OfConnection>>,
    processes: BTreeMap<ProcessId, OfProcess>,
    pub server: OfServer,
    pub clients: Clients,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct OfConnection {
    pub apps: apps::Memory,
    pub batches: batches::Memory,
    pub cancellation: cancellation::Memory,
    pub changes: changes::Memory,
    pub deliveries: deliveries::Memory,
    pub exposure: exposure::Memory,
    pub fixtures: fixtures::Memory,
    pub limits: limits::Memory,
    pub listing: listing::Memory,
    pub mutation: mutation::Memory,
    pub progress: progress::Memory,
    pub requestor: tasks::requestor::Memory,
    pub roots: roots::Memory,
    pub sightings: sightings::Memory,
    pub skills: skills::Memory,
    pub statelessness: statelessness::Memory,
    pub task_listing: tasks::listing::Memory,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct OfProcess {
    pub elicitation: elicitation::ProcessMemory,
    pub exceptions: exceptions::ProcessMemory,
    pub keeps_working: keeps_working::ProcessMemory,
    pub leaks: leaks::ProcessMemory,
    pub origin: origin::ProcessMemory,
    pub patience: patience::ProcessMemory,
    pub refusals: refusals::ProcessMemory,
    pub responsiveness: responsiveness::ProcessMemory,
    pub tasks: tasks::ProcessMemory,
    pub version_header: version_header::ProcessMemory,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct OfServer {
    pub asking: asking::ServerMemory,
    pub authorization: authorization::ServerMemory,
    pub connections: connections::ServerMemory,
    pub fixtures: fixtures::ServerMemory,
    pub logging: logging::ServerMemory,
    pub mutation: mutation::ServerMemory,
    pub retries: retries::ServerMemory,
    pub sessions: sessions::ServerMemory,
    pub sign_in: sign_in::ServerMemory,
    pub statelessness: statelessness::ServerMemory,
    pub tools: tools::ServerMemory,
}

/// The memories that go with one event.
pub(crate) struct Memories<'a> {
    pub connection: &'a mut OfConnection,
    pub process: &'a mut OfProcess,
    pub server: &'a mut OfServer,
}

impl Memory {
    /// The memories of the server's rules for this connection, and that of the client's rules.
    pub(super) fn open(&mut self, id: ConnectionId, process: ProcessId) -> (Memories<'_>, &mut Clients) {
        let memories = Memories {
            connection: self.connections.entry(id).or_default(),
            process: self.processes.entry(process).or_default(),
            server: &mut self.server,
        };
        (memories, &mut self.clients)
    }

    pub fn of_connection(&self, id: ConnectionId) -> Option<&OfConnection> {
        self.connections.get(&id).map(Box::as_ref)
    }

    pub fn of_process(&self, id: ProcessId) -> Option<&OfProcess> {
        self.processes.get(&id)
    }

    /// Drops what the rules about the server's own code remember of a process.
    pub fn forget_app(&mut self, id: ProcessId) {
        if let Some(memory) = self.processes.get_mut(&id) {
            (memory.keeps_working, memory.leaks, memory.patience) = Default::default();
        }
    }

    /// Drops what is about this connection, or about a process that the state has dropped.
    pub fn forget(&mut self, id: ConnectionId, state: &State) {
        self.connections.remove(&id);
        self.clients.forget(id);
        self.processes.retain(|process, _| state.has_process(*process));
    }
}

impl OfConnection {
    /// What a client has to look at again before every open question is decided, and the earliest time at which
    /// that is of use. With no subject, any request that checks for life will do.
    pub fn open_questions(&self, connection: &Connection) -> Vec<(Option<Subject>, Duration)> {
        let looks = self.changes.due(connection).chain(self.listing.due());
        let checks_for_life = self
            .deliveries
            .due(connection)
            .chain(self.requestor.due())
            .chain(self.roots.due())
            .chain(self.fixtures.due());

        looks.map(|(subject, at)| (Some(subject), at)).chain(checks_for_life.map(|at| (None, at))).collect()
    }
}
