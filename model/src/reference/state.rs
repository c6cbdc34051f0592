//! Everything that changes while a server runs.

use super::{
    cards::Cards,
    request::{Request, ServerRequest},
    task::Task,
    timers::{Job, Timers},
    world::Presence,
};
use crate::{Caller, Capabilities, ConnectionId, Filter, LogLevel, Method, Revision, wire::RequestId};
use compact_str::CompactString;
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    mem::Discriminant,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Health {
    #[default]
    Serving,
    Hung,
    Crashed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct State {
    pub health: Health,
    pub data: Data,
    pub cards: Cards,
    pub clients: BTreeMap<ConnectionId, Client>,
    pub tasks: BTreeMap<String, Task>,
    pub tasks_created: u32,
    pub url_elicitations_begun: u32,
    pub timers: Timers,
    pub tweak_memory: TweakMemory,
}

impl State {
    /// Whether more messages are to come for the request.
    pub fn is_in_flight(&self, connection: ConnectionId, id: &RequestId) -> bool {
        let is_held_open = self.clients.get(&connection).is_some_and(|client| {
            client.subscriptions.contains_key(id)
                || client.suspended.values().any(|suspended| suspended.request.is(connection, id))
        });
        let waits_for_task = self.tasks.values().flat_map(|task| &task.waiters).any(|waiter| waiter.is(connection, id));
        let waits_for_timer = self.timers.jobs().any(|job| match job {
            Job::Send(output) => output.connection == connection && output.request.as_ref() == Some(id),
            Job::ContinueSlowCall { request, .. } | Job::Cards(request, _) => request.is(connection, id),
            Job::ContinueTask(_) | Job::Commit(_) | Job::WriteInBackground => false,
        });
        is_held_open || waits_for_task || waits_for_timer
    }

    /// Drops a connection and its work. Stateless tasks go on, since they belong to a caller and not to a connection.
    pub fn remove_client(&mut self, connection: ConnectionId) {
        self.clients.remove(&connection);
        self.tasks.retain(|_, task| task.request.connection != connection || task.request.revision.is_modern());
        self.timers.retain(|job| match job {
            Job::Send(output) => output.connection != connection,
            Job::ContinueSlowCall { request, .. } | Job::Cards(request, _) => request.connection != connection,
            Job::ContinueTask(_) | Job::Commit(_) | Job::WriteInBackground => true,
        });
    }
}

/// What the tools change and the resources show.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Data {
    pub count: u32,
    pub note: Option<CompactString>,
    /// Whether the extra tool, resource and prompt are listed.
    pub has_extras: bool,
}

/// A change to the [`Data`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Write {
    Increment,
    Note(CompactString),
    Extras(bool),
}

impl Write {
    pub const EMPTY_NOTE: Self = Self::Note(CompactString::const_new(""));
}

/// What the server knows of one connection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Client {
    pub caller: Caller,
    /// The transport's own connection, which over HTTP outlives a stateless request.
    pub socket: u32,
    pub session: Option<Session>,
    pub log_level: Option<LogLevel>,
    /// The URIs of `resources/subscribe`.
    pub subscribed_uris: BTreeSet<CompactString>,
    /// The open `subscriptions/listen` requests.
    pub subscriptions: BTreeMap<RequestId, Filter>,
    pub requests_sent: i64,
    /// The client's requests that wait for its response, by the id of the server's own request.
    pub suspended: BTreeMap<i64, Suspended>,
}

/// What `initialize` settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Session {
    pub revision: Revision,
    pub capabilities: Capabilities,
}

/// A client's request that cannot be answered until the client has answered the server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Suspended {
    pub request: Request,
    pub awaits: Awaited,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Awaited {
    /// The answer to this request for roots, sampling or elicitation.
    Input(ServerRequest),
    /// The answer to a request with this method, which creates or follows a task that the client runs.
    ClientTask(Method, ClientTask),
}

/// A task that the client runs for the server. Both ids are null until the client has created it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct ClientTask {
    pub id: Value,
    /// The id of the server's request that created the task.
    pub created_by: Value,
}

/// What a correct server has no need to remember. It stays empty unless a tweak is in force.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct TweakMemory {
    pub random_numbers_drawn: u32,
    pub tool_listings: u32,
    /// The page of prompts that was last sent to anyone.
    pub last_page: usize,
    /// The sockets that have done what some entries need in order to be listed.
    pub unlocked: BTreeSet<(u32, Presence)>,
    pub seen_ids: BTreeSet<RequestId>,
    pub has_cached_vault: bool,
    /// The kinds of the last few writes, oldest first.
    pub latest_writes: Vec<Discriminant<Write>>,
    pub last_unsubscribed: Option<CompactString>,
    /// Cancelled calls that run on, and will not be answered.
    pub muted: BTreeSet<RequestId>,
    pub awaits_retry: bool,
    pub has_seen_roots: bool,
    pub leaked_files: usize,
}
