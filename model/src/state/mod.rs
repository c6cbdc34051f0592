//! The model's state. It is bounded and `Clone + Eq + Hash`: payloads appear in it only as digests.

mod ask;
mod cache;
mod catalog;
mod connection;
mod history;
mod input;
mod process;
mod refusal;
mod snapshot;
mod streams;
mod subscription;
mod task;

pub use ask::*;
pub use cache::*;
pub use catalog::*;
pub use connection::*;
pub use history::*;
pub(crate) use input::*;
pub(crate) use process::*;
pub(crate) use refusal::*;
pub use snapshot::*;
pub(crate) use streams::*;
pub use subscription::*;
pub use task::*;

use crate::{Caller, ConnectionId, Digest, LogLevel, Mark, Method, Oddity, ProcessId};
use compact_str::CompactString;
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    pub(crate) connections: BTreeMap<ConnectionId, Connection>,
    pub(crate) processes: BTreeMap<ProcessId, Process>,
    pub(crate) server: Server,
}

/// What is known of the server as a program, across its processes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Server {
    /// The answer to each version that `initialize` has offered.
    pub negotiations: BTreeMap<CompactString, (CompactString, [Mark; 2])>,
    pub speaks_legacy: Option<bool>,
    /// The `supportedVersions` of `server/discover`.
    pub versions: Vec<CompactString>,
    /// The least severe level at which it has logged.
    pub lowest_log: Option<LogLevel>,
    /// Whether any tool has been called, so that processes may differ by what they stored.
    pub is_touched: bool,
    /// How a tool that does not exist is refused, with its name taken out.
    pub unknown_tool: Option<Digest>,
    /// The latest sightings of each subject, by the client capabilities under which they were made.
    pub samples: BTreeMap<(Subject, Digest), Vec<Sample>>,
    pub endless_lists: [bool; 4],
    pub lists_differ: bool,
    /// For each list, whether it has been shown to differ between connections that were told the same.
    pub differs_anyway: [bool; 4],
    pub has_other_caller: bool,
    pub inquiries: BTreeMap<Subject, Inquiry>,
    pub sessions: BTreeMap<Digest, Session>,
    pub auth: Auth,
    pub askers: BTreeMap<(Method, CompactString), Asker>,
    /// The fixtures that have kept their promises. `None` unless the server is known to have fixtures.
    pub kept_promises: Option<BTreeSet<&'static str>>,
    /// The latest that a stateless list gave out.
    pub cursor: Option<IssuedCursor>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct IssuedCursor {
    pub method: Method,
    pub cursor: Digest,
    pub connection: ConnectionId,
    pub caller: Caller,
    pub marks: [Mark; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Session {
    pub process: ProcessId,
    pub caller: Caller,
    pub issued: Mark,
    /// The digest of all but the end of its id.
    pub stem: Digest,
    pub deleted: Option<Mark>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Auth {
    /// The first request that was refused for having no token, or else the latest for having a false one.
    pub refused: Option<(Oddity, Mark)>,
    /// The latest 401, and whether it named the metadata.
    pub challenge: Option<(Mark, bool)>,
    /// The refusal of a request for authorization server metadata.
    pub lacks_server_metadata: Option<Mark>,
    /// The latest challenge or metadata which shows that the server uses OAuth, and not a scheme of its own.
    pub oauth: Option<Mark>,
}

impl State {
    pub fn connection(&self, id: ConnectionId) -> Option<&Connection> {
        self.connections.get(&id)
    }

    /// Whether the connection's process has crashed, hung or been stopped.
    pub fn is_lost(&self, id: ConnectionId) -> bool {
        self.process_of(id).is_none_or(|process| process.is_lost)
    }

    /// Whether the connection's process has answered any request yet.
    pub fn has_answered(&self, id: ConnectionId) -> bool {
        self.process_of(id).is_some_and(|process| process.first_answer.is_some())
    }

    /// The oldest request that the server is silent on, if it has answered no later one and ignores a check for life.
    pub fn stalled_on(&self, id: ConnectionId) -> Option<&PendingRequest> {
        let (connection, process) = (self.connection(id)?, self.process_of(id)?);
        let stalled = connection
            .pending_requests()
            .map(|(_, request)| request)
            .filter(|request| process.is_stalled_on(request, connection));
        stalled.min_by_key(|request| request.order)
    }

    fn process_of(&self, id: ConnectionId) -> Option<&Process> {
        self.processes.get(&self.connection(id)?.link.process)
    }

    /// Whether the latest check for life failed, so that one more decides whether the server has crashed.
    pub fn is_ailing(&self, id: ConnectionId) -> bool {
        self.process_of(id).is_some_and(|process| process.is_ailing)
    }

    /// The digest of the result that a client who follows the caching rules would be served without asking.
    pub fn cached(&self, id: ConnectionId, key: &CacheKey, now: Duration) -> Option<Digest> {
        let link = &self.connection(id)?.link;
        Some(self.processes.get(&link.process)?.cache.fresh(key, link.caller, now)?.result)
    }

    /// Changes that nothing explains yet, each of which wants a control experiment.
    pub fn open_inquiries(&self) -> impl Iterator<Item = (&Subject, &Inquiry)> {
        self.server.inquiries.iter().filter(|(_, inquiry)| inquiry.standing == Standing::Open)
    }

    /// Whether the tool has been seen to ask for sampling, elicitation or roots.
    pub fn asks_for_input(&self, tool: &str) -> bool {
        self.server.askers.contains_key(&(Method::CallTool, tool.into()))
    }

    /// Whether the server has refused a request for lacking a valid token.
    pub fn asks_for_token(&self) -> bool {
        self.server.auth.refused.is_some()
    }

    /// Whether two connections have shown different lists where they should not.
    pub fn lists_differ(&self) -> bool {
        self.server.lists_differ
    }

    /// Whether the server accepts `initialize`; `None` until it has been tried.
    pub fn speaks_legacy(&self) -> Option<bool> {
        self.server.speaks_legacy
    }

    /// Versions that the server has offered but has not yet been asked for.
    pub fn untried_version(&self) -> Option<&str> {
        let negotiations = &self.server.negotiations;
        let mut offered = negotiations.values().map(|(offered, _)| offered.as_str());
        offered.find(|offered| !negotiations.contains_key(*offered))
    }
}
