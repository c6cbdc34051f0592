//! The client's end of each connection.

use super::{hosted_tasks::HostedTasks, http::HttpSession, notifications::Notifications, relist::Relisting};
use crate::{launcher::Scratch, transport::Pipe};
use http::HeaderValue;
use mcproof_model::{Caller, ConnectionId, Link, ListKind, ProcessId, Revision, wire};
use serde_json::{Value, json};
use std::{collections::BTreeMap, rc::Rc, time::Duration};
use tokio::time::Instant;

/// The id of a connection's first request. Lower ids are left for scenarios to choose.
pub const FIRST_REQUEST_ID: i64 = 1001;

pub fn client_info() -> Value {
    json!({"name": "mcproof", "version": env!("CARGO_PKG_VERSION")})
}

/// Who the client is on a new connection.
#[derive(Clone, Debug)]
pub struct Opening {
    pub caller: Caller,
    pub capabilities: Value,
}

impl Default for Opening {
    fn default() -> Self {
        Self {
            caller: Caller::First,
            capabilities: json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {}}),
        }
    }
}

/// The latest whole listing of tools, resources, templates or prompts.
#[derive(Clone, Default)]
pub struct Listing {
    pub items: Rc<Vec<Value>>,
    /// The cursor of its second page.
    pub second_page: Option<String>,
    pub is_fetched: bool,
}

/// What carries a connection's messages.
pub enum Channel {
    /// The server's stdin, or `None` once that is closed.
    Stdio(Option<Pipe>),
    Http(HttpSession),
}

pub struct OpenConnection {
    pub(super) channel: Channel,
    pub(super) notifications: Notifications,
    pub(super) relisting: Relisting,
    pub(super) hosted_tasks: HostedTasks,
    /// Its server has exited, or has ended its HTTP session.
    pub(super) has_ended: bool,
    /// mcproof has stopped its server on purpose.
    pub(super) was_stopped: bool,
    process: ProcessId,
    scratch: Rc<Scratch>,
    caller: Caller,
    capabilities: Value,
    /// The `_meta` of its stateless requests.
    meta: Value,
    next_request_id: i64,
    opened: Instant,
    has_answered: bool,
    listings: [Listing; ListKind::ALL.len()],
}

impl OpenConnection {
    pub(super) fn new(channel: Channel, link: &Link, scratch: Rc<Scratch>, mut capabilities: Value) -> Self {
        // A legacy client may only announce that its roots have changed if it has declared that it does.
        if !link.revision.is_modern() && capabilities["roots"] == json!({}) {
            capabilities["roots"]["listChanged"] = true.into();
        }

        let mut meta = wire::request_meta(link.revision, capabilities.clone());
        meta[wire::CLIENT_INFO] = client_info();

        Self {
            channel,
            notifications: Notifications::default(),
            relisting: Relisting::default(),
            hosted_tasks: HostedTasks::default(),
            has_ended: false,
            was_stopped: false,
            process: link.process,
            scratch,
            caller: link.caller,
            capabilities,
            meta,
            next_request_id: FIRST_REQUEST_ID,
            opened: Instant::now(),
            has_answered: false,
            listings: Default::default(),
        }
    }

    pub fn process(&self) -> ProcessId {
        self.process
    }

    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    pub fn list(&self, kind: ListKind) -> &Listing {
        &self.listings[kind as usize]
    }

    pub(super) fn set_list(&mut self, kind: ListKind, listing: Listing) {
        self.listings[kind as usize] = listing;
    }

    /// The `Mcp-Session-Id` that the server gave.
    pub fn session_id(&self) -> Option<&HeaderValue> {
        self.http()?.id()
    }

    pub(super) fn caller(&self) -> Caller {
        self.caller
    }

    /// The capabilities that the client declares.
    pub(super) fn capabilities(&self) -> &Value {
        &self.capabilities
    }

    pub(super) fn http(&self) -> Option<&HttpSession> {
        match &self.channel {
            Channel::Http(session) => Some(session),
            Channel::Stdio(_) => None,
        }
    }

    pub(super) fn is_stdin_closed(&self) -> bool {
        matches!(self.channel, Channel::Stdio(None))
    }

    pub(super) fn close_stdin(&mut self) {
        if let Channel::Stdio(pipe) = &mut self.channel {
            *pipe = None;
        }
    }

    pub(super) fn has_answered(&self) -> bool {
        self.has_answered
    }

    /// Notes that the server has answered a request. The first time, returns how long after the opening that was.
    pub(super) fn note_answer(&mut self) -> Option<Duration> {
        if self.has_answered {
            return None;
        }
        self.has_answered = true;
        Some(self.opened.elapsed())
    }

    pub(super) fn take_request_id(&mut self) -> Value {
        let id = self.next_request_id;
        self.next_request_id += 1;
        id.into()
    }

    /// Gives a request's params their `_meta`: what the revision wants, then what the params had, then `changes`.
    /// A null leaves its key out.
    pub(super) fn add_meta(&self, params: &mut Value, revision: Revision, changes: &Value) {
        let can_have_meta = params.is_object() || params.is_null();
        let needs_meta = revision.is_modern() || changes.is_object();
        if !can_have_meta || !needs_meta {
            return;
        }

        let given = params["_meta"].take();
        params["_meta"] = if revision.is_modern() { self.meta.clone() } else { json!({}) };
        let Value::Object(meta) = &mut params["_meta"] else { return };

        for (key, value) in wire::members(&given).chain(wire::members(changes)) {
            if value.is_null() {
                meta.remove(key);
            } else {
                meta.insert(key.clone(), value.clone());
            }
        }
    }
}

/// The connections that are open.
#[derive(Default)]
pub struct Connections {
    open: BTreeMap<ConnectionId, OpenConnection>,
    /// The one on which something was sent last.
    last_used: Option<ConnectionId>,
    numbers_taken: u32,
}

impl Connections {
    /// A number for a new connection or process.
    pub fn take_number(&mut self) -> u32 {
        self.numbers_taken += 1;
        self.numbers_taken
    }

    pub fn insert(&mut self, id: ConnectionId, connection: OpenConnection) {
        self.open.insert(id, connection);
    }

    pub fn remove(&mut self, id: ConnectionId) -> Option<OpenConnection> {
        self.open.remove(&id)
    }

    pub fn get(&self, id: ConnectionId) -> Option<&OpenConnection> {
        self.open.get(&id)
    }

    pub fn get_mut(&mut self, id: ConnectionId) -> Option<&mut OpenConnection> {
        self.open.get_mut(&id)
    }

    pub fn http(&self, id: ConnectionId) -> Option<&HttpSession> {
        self.get(id)?.http()
    }

    pub fn http_mut(&mut self, id: ConnectionId) -> Option<&mut HttpSession> {
        match &mut self.get_mut(id)?.channel {
            Channel::Http(session) => Some(session),
            Channel::Stdio(_) => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn ids(&self) -> Vec<ConnectionId> {
        self.open.keys().copied().collect()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut OpenConnection> {
        self.open.values_mut()
    }

    pub fn process_of(&self, id: ConnectionId) -> Option<ProcessId> {
        self.get(id).map(OpenConnection::process)
    }

    pub fn note_use(&mut self, id: ConnectionId) {
        self.last_used = Some(id);
    }

    pub fn first_to(&self, process: ProcessId) -> Option<ConnectionId> {
        self.open.iter().find(|(_, connection)| connection.process == process).map(|(id, _)| *id)
    }

    /// The connection that is told when a process ends. Of several, the one used last is the likeliest cause.
    pub fn latest_to(&self, process: ProcessId) -> Option<ConnectionId> {
        self.last_used.filter(|id| self.process_of(*id) == Some(process)).or_else(|| self.first_to(process))
    }
}
