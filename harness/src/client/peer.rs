//! The client's end of one connection.

use crate::transport::{Pipe, Pool, Process, Scratch};
use foldhash::HashMap;
use http::HeaderValue;
use mcproof_model::{
    Caller, Link, ListKind, ProcessId, StreamId, Subject,
    wire::{self, RequestId},
};
use serde_json::{Value, json};
use std::{collections::VecDeque, rc::Rc, time::Duration};
use tokio::task::JoinHandle;
use tokio::time::Instant;

/// Ids below this are left to scenarios.
pub(super) const FIRST_ID: i64 = 1001;

pub(super) fn client_info() -> Value {
    json!({"name": "mcproof", "version": env!("CARGO_PKG_VERSION")})
}

pub struct OpenConnection {
    pub(super) wire: Wire,
    pub process: ProcessId,
    pub scratch: Rc<Scratch>,
    pub(super) caller: Caller,
    pub(super) capabilities: Value,
    /// The `_meta` of its stateless requests.
    pub(super) meta: Value,
    pub(super) next_id: i64,
    pub(super) sent: u64,
    pub(super) opened: Instant,
    pub(super) has_answered: bool,
    pub(super) has_ended: bool,
    /// Its server was stopped on purpose.
    pub(super) was_stopped: bool,
    pub(super) hosted: super::hosting::Hosted,
    pub(super) lists: [Listing; 4],
    /// Notifications that no `await` has taken yet, the oldest first, each with its size.
    pub(super) notices: VecDeque<(Value, usize)>,
    pub(super) notice_bytes: usize,
    /// Subjects being fetched after a notification, and whether another has come since.
    pub(super) relisting: HashMap<Subject, bool>,
    /// Fetches after notifications since the owner last sent something. A server may notify on every list.
    pub(super) relists: u32,
}

#[derive(Clone, Default)]
pub struct Listing {
    pub items: Rc<Vec<Value>>,
    pub second_page: Option<String>,
    pub is_fetched: bool,
}

pub(super) enum Wire {
    Stdio { pipe: Option<Pipe>, process: Process },
    Http(Session),
}

pub(super) struct Session {
    pub pool: Rc<Pool>,
    pub id: Option<HeaderValue>,
    /// HTTP+SSE: where messages are posted.
    pub endpoint: Option<String>,
    pub streams: HashMap<StreamId, Stream>,
    /// The first event id on the response to a request in the session, from which to try resuming.
    pub early_event: Option<String>,
    pub is_deleted: bool,
}

pub(super) struct Stream {
    pub task: JoinHandle<()>,
    pub asks: Vec<RequestId>,
    pub last_event: Option<String>,
    pub retry: Duration,
    pub resumptions: u32,
    pub answered: Option<Instant>,
    /// Its request was cancelled by notification, after which a server may never end it.
    pub is_cancelled: bool,
    /// It names the connection's own session, in an ordinary request.
    pub is_ordinary: bool,
    pub is_check_for_life: bool,
    pub is_initialize: bool,
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Session {
    pub fn new(pool: Rc<Pool>) -> Self {
        Self { pool, id: None, endpoint: None, streams: HashMap::default(), early_event: None, is_deleted: false }
    }
}

impl OpenConnection {
    pub(super) fn new(wire: Wire, link: &Link, scratch: Rc<Scratch>, capabilities: Value) -> Self {
        let mut meta = wire::request_meta(link.revision, capabilities.clone());
        meta[wire::CLIENT_INFO] = client_info();
        Self {
            wire,
            process: link.process,
            scratch,
            caller: link.caller,
            capabilities,
            meta,
            next_id: FIRST_ID,
            sent: 0,
            opened: Instant::now(),
            has_answered: false,
            has_ended: false,
            was_stopped: false,
            hosted: Default::default(),
            lists: Default::default(),
            notices: VecDeque::new(),
            notice_bytes: 0,
            relisting: HashMap::default(),
            relists: 0,
        }
    }

    pub fn process(&self) -> ProcessId {
        self.process
    }

    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    /// The latest whole listing.
    pub fn list(&self, kind: ListKind) -> &Listing {
        &self.lists[kind as usize]
    }

    pub fn session_id(&self) -> Option<&HeaderValue> {
        self.session()?.id.as_ref()
    }

    pub(super) fn session(&self) -> Option<&Session> {
        match &self.wire {
            Wire::Http(session) => Some(session),
            Wire::Stdio { .. } => None,
        }
    }

    pub(super) fn session_mut(&mut self) -> Option<&mut Session> {
        match &mut self.wire {
            Wire::Http(session) => Some(session),
            Wire::Stdio { .. } => None,
        }
    }
}
