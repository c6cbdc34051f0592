//! An MCP client that can send anything, and shows all that it sends and hears to the model.

mod answers;
mod connect;
mod evidence;
mod habits;
pub mod handshake;
mod hosting;
mod http;
mod journal;
mod peer;
mod reflex;
mod refusal;
mod request;
pub mod sign_in;
mod streams;
pub mod tasks;
mod wait;

pub use answers::Answers;
pub use connect::Opening;
pub use evidence::{Caught, MAX_EXCHANGES, facts, show};
pub use habits::Habits;
pub use handshake::name_of;
pub use http::Overrides;
pub use peer::OpenConnection;
pub use reflex::json_of;
pub use refusal::Refusal;
pub use request::{OperationId, Outgoing};

use crate::{
    config::Config,
    trace::Tracer,
    transport::{Dialer, Inbound, Outbox, Process, Scratch},
};
use foldhash::HashMap;
use journal::Journal;
use mcproof_model::{
    Connection, ConnectionId, Digest, Event, EventKind, Mark, Model, ProcessId, Revision, Transport, Trigger,
    wire::RequestId,
};
use request::{Errand, Flight};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};
use tokio::sync::mpsc;
use tokio::time::Instant;

/// The server of an HTTP run, which its connections share.
struct Site {
    id: ProcessId,
    dialer: Rc<Dialer>,
    process: Option<Process>,
    scratch: Rc<Scratch>,
}

/// What became of a request.
pub struct Completion {
    pub request: Rc<Event>,
    pub trigger: Trigger,
    /// `result`, `tool-error`, `error` or `none`.
    pub reaction: Reaction,
    /// It was the only request in flight, or a later one was answered first.
    pub was_overtaken: bool,
    pub answered: Option<Duration>,
    /// The length of the message that held the response.
    pub bytes: usize,
    /// The event, and the index of the response in it. One that is bulky is not kept.
    pub response: Option<(Rc<Event>, usize)>,
}

/// One run: one revision on one transport, with any number of connections and restarts.
pub struct Client {
    pub config: Rc<Config>,
    pub revision: Revision,
    pub transport: Transport,
    pub model: Model,
    pub requests: u64,
    /// The name and version that the server gave.
    pub server_name: Option<String>,
    /// The findings against the server so far, each with its evidence.
    pub caught: Vec<Caught>,
    /// Requests that have ended since the owner last took them.
    pub completions: Vec<Completion>,
    /// The owner's number for what it is doing, by which evidence is traced back to a step.
    pub position: usize,
    /// Whether change notifications are followed up.
    pub relists: bool,
    /// Cacheable results by digest, where the owner wants them kept.
    pub payloads: Option<HashMap<Digest, Value>>,
    /// The longest that the server has taken to start.
    pub startup: Option<Duration>,
    pub habits: Habits,
    /// The triggers and subjects of crashes, hangs and time-outs, which are not sent again.
    pub hazards: BTreeSet<(mcproof_model::Trigger, String)>,
    /// Those of time-outs, until the owner takes them.
    pub timed_out: Vec<(mcproof_model::Trigger, String)>,
    pub was_asked_for_roots: bool,
    pub tracer: Option<Tracer>,
    began: Instant,
    /// How far the model's clock is ahead.
    skew: Duration,
    journal: Journal,
    findings_seen: usize,
    inbox: mpsc::Receiver<Inbound>,
    outbox: Outbox,
    peers: BTreeMap<ConnectionId, OpenConnection>,
    site: Option<Site>,
    /// Numbers connections and processes.
    serial: u32,
    last_used: Option<ConnectionId>,
    tickets: u64,
    /// The latest-sent request that has been answered.
    latest_answered: u64,
    /// The shortest time in which the server has answered a request.
    quickest_answer: Option<Duration>,
    errands: HashMap<OperationId, Errand>,
    flights: HashMap<(ConnectionId, RequestId), Flight>,
    replies: HashMap<OperationId, Value>,
    /// The latest `requestState` that the client did not come back with.
    abandoned_state: Option<Value>,
    /// While a task is followed: the answers to its questions that have not been sent yet.
    held_answers: Option<Vec<(ConnectionId, Value)>>,
    /// Time-outs count from here: the latest sign that the server is working through its requests.
    progress: Instant,
    refusals: streams::Refusals,
    /// Why the latest process or connection was lost, with the end of its stderr.
    loss: Option<(String, String)>,
}

impl Client {
    fn blank(config: Rc<Config>, revision: Revision, transport: Transport) -> Self {
        let (outbox, inbox) = mpsc::channel(64);
        Self {
            config,
            revision,
            transport,
            model: Model::default(),
            requests: 0,
            server_name: None,
            caught: Vec::new(),
            completions: Vec::new(),
            position: 0,
            relists: true,
            payloads: None,
            startup: None,
            habits: Habits::default(),
            hazards: BTreeSet::new(),
            timed_out: Vec::new(),
            was_asked_for_roots: false,
            tracer: None,
            began: Instant::now(),
            skew: Duration::ZERO,
            journal: Journal::default(),
            findings_seen: 0,
            inbox,
            outbox,
            peers: BTreeMap::new(),
            site: None,
            serial: 0,
            last_used: None,
            tickets: 0,
            latest_answered: 0,
            quickest_answer: None,
            errands: HashMap::default(),
            flights: HashMap::default(),
            replies: HashMap::default(),
            held_answers: None,
            abandoned_state: None,
            progress: Instant::now(),
            refusals: Default::default(),
            loss: None,
        }
    }

    /// The time on the model's clock.
    pub fn now(&self) -> Duration {
        self.began.elapsed() + self.skew
    }

    pub fn advance(&mut self, time: Duration) {
        self.skew += time;
    }

    pub fn connection(&self, id: ConnectionId) -> Option<&OpenConnection> {
        self.peers.get(&id)
    }

    /// What the model knows of a connection.
    pub fn state_of(&self, id: ConnectionId) -> Option<&Connection> {
        self.model.state().connection(id)
    }

    /// Whether the connection can no longer be used: its server is gone, or has ended its session.
    pub fn is_lost(&self, id: ConnectionId) -> bool {
        self.model.state().is_lost(id) || self.connection(id).is_none_or(|peer| peer.has_ended)
    }

    /// Whether the connection was lost to a crash or a hang.
    pub fn has_failed(&self, id: ConnectionId) -> bool {
        self.model.state().is_lost(id) && self.connection(id).is_some_and(|peer| !peer.was_stopped)
    }

    /// The position of the owner at the time of an event, while the journal still has it.
    pub fn position_of(&self, mark: Mark) -> Option<usize> {
        self.journal.get(mark).map(|entry| entry.position)
    }

    fn event(&self, connection: ConnectionId, kind: EventKind) -> Event {
        Event { mark: self.journal.next_mark(), at: self.now(), connection, kind }
    }

    /// Shows an event to the model. `is_own` marks a message that the owner's step asked for.
    fn emit(&mut self, connection: ConnectionId, kind: EventKind, is_own: bool) -> Rc<Event> {
        let event = Rc::new(self.event(connection, kind));
        self.tracer.iter().for_each(|tracer| tracer.copy(&event));
        self.model.step(&event);
        self.journal.push(&event, self.position, is_own, self.model.state().snapshot(connection));
        if self.model.ledger().findings().len() > self.findings_seen {
            self.catch();
        }
        event
    }

    /// Shows the model something that the client did not send, and reacts to it.
    fn observe(&mut self, connection: ConnectionId, kind: EventKind) {
        let event = self.emit(connection, kind, false);
        self.react(&event);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reaction {
    Result,
    ToolError,
    Error,
    None,
}

impl Reaction {
    pub fn name(self) -> &'static str {
        match self {
            Self::Result => "result",
            Self::ToolError => "tool-error",
            Self::Error => "error",
            Self::None => "none",
        }
    }
}

pub struct CallInFlight {
    pub operation: OperationId,
    pub id: Value,
    pub tool: String,
    pub position: Option<usize>,
}

/// What runs have shown of a server.
#[derive(Clone, Copy, Debug, Default)]
pub struct ServerFacts {
    pub speaks_legacy: Option<bool>,
    pub startup: Option<Duration>,
    pub habits: Habits,
}

impl Client {
    pub fn new(config: Rc<Config>, revision: Revision, transport: Transport, facts: ServerFacts) -> Self {
        use crate::trace::{About, Source};
        let mut client = Self::blank(config, revision, transport);
        facts.speaks_legacy.into_iter().for_each(|is_spoken| client.model.assume_legacy(is_spoken));
        if client.config.permit.has_fixtures() {
            client.model.assume_fixtures();
        }
        client.startup = facts.startup;
        client.habits = facts.habits;
        client.tracer = client.config.trace.as_ref().map(|trace| {
            let about = About::new(Source::Driven, transport, client.config.target.clone());
            trace.begin(About {
                speaks_legacy: facts.speaks_legacy,
                fixtures: client.config.permit.has_fixtures(),
                max_context_tokens: client.config.max_context_tokens,
                ..about
            })
        });
        client
    }
    pub fn facts(&self) -> ServerFacts {
        ServerFacts { speaks_legacy: self.model.state().speaks_legacy(), startup: self.startup, habits: self.habits }
    }
    pub fn conclude(&mut self) {
        self.model.limit_context(self.config.max_context_tokens);
        self.model.conclude();
        self.tracer.iter().for_each(|tracer| tracer.end());
    }
    pub fn config(&self) -> &Rc<Config> {
        &self.config
    }
    pub fn revision(&self) -> Revision {
        self.revision
    }
    pub fn adopt_revision(&mut self, revision: Revision) {
        self.revision = revision;
    }
    pub fn transport(&self) -> Transport {
        self.transport
    }
    pub fn model(&self) -> &Model {
        &self.model
    }
    pub fn server_name(&self) -> Option<&str> {
        self.server_name.as_deref()
    }
    pub fn set_server_name(&mut self, name: Option<String>) {
        self.server_name = name;
    }
    pub fn take_completions(&mut self) -> Vec<Completion> {
        std::mem::take(&mut self.completions)
    }
    pub fn set_relisting(&mut self, relists: bool) {
        self.relists = relists;
    }
    pub fn was_asked_for_roots(&self) -> bool {
        self.was_asked_for_roots
    }
    pub fn keep_cacheable_results(&mut self, keeps: bool) {
        self.payloads = keeps.then(HashMap::default);
    }
    pub fn cacheable_result(&self, digest: &Digest) -> Option<&Value> {
        self.payloads.as_ref()?.get(digest)
    }
    pub fn review_timeouts(&mut self, avoids: bool) {
        self.hazards.extend(self.timed_out.drain(..).filter(|_| avoids));
    }
    pub fn monitor(&self) -> &crate::monitor::Monitor {
        self
    }
    pub fn monitor_mut(&mut self) -> &mut crate::monitor::Monitor {
        self
    }
    pub fn caught(&self) -> &[Caught] {
        &self.caught
    }
    pub fn caught_mut(&mut self) -> &mut [Caught] {
        &mut self.caught
    }
    pub fn requests(&self) -> u64 {
        self.requests
    }
    pub fn add_requests(&mut self, count: u64) {
        self.requests += count;
    }
    pub fn set_position(&mut self, position: usize) {
        self.position = position;
    }
    pub fn reopen(&mut self, index: usize) {
        self.model.reopen(index);
    }
    pub fn cancel(&mut self, connection: ConnectionId, operation: OperationId, id: Value) -> OperationId {
        self.cancel_as(connection, operation, id, true)
    }
}
