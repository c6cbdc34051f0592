//! Plays an MCP client that can send anything, and shows all that it sends and hears to the model.
//!
//! [`Client`] joins three parts that know nothing of its role: the [launcher](crate::launcher) starts and stops
//! servers, the [session](crate::session) keeps track of requests in flight, and the [monitor](crate::monitor) judges.
//! This module adds what is particular to a client:
//!
//! - `connect`, `send` and `wait` hold the operations that steps are made of. `timeouts` decides when to give up.
//! - `receive` takes in events, and has `follow_up`, `relist` and `answers` do what any client does by itself.
//! - `http` builds the HTTP request for each message, and follows sessions and streams.
//! - [`handshake`], [`tasks`] and [`sign_in`] are conversations of several requests.

mod answers;
mod connect;
mod connection;
mod follow_up;
pub mod handshake;
mod hazards;
mod hosted_tasks;
mod http;
mod notifications;
mod outgoing;
mod receive;
mod refusal;
mod relist;
mod send;
pub mod sign_in;
pub mod tasks;
mod timeouts;
mod wait;

pub use answers::Answers;
pub use connection::{OpenConnection, Opening};
pub use http::Overrides;
pub use outgoing::Outgoing;
pub use refusal::Refusal;

use crate::{
    config::Config,
    inside::{Launch, SiteId},
    launcher::{Habits, Launcher, Loss, Process},
    monitor::{Initiator, Monitor, Observation, Retention},
    session::{Clock, Completion, Session},
    trace::{About, Source},
    transport::{self, Inbox, Outbox},
};
use answers::Responder;
use connection::Connections;
use foldhash::HashMap;
use follow_up::FollowUp;
use hazards::Hazards;
use http::Lockout;
use mcproof_model::{
    Connection, ConnectionId, Digest, Event, EventKind, Model, Notice, Revision, Side, Transport, Usage,
};
use serde_json::Value;
use std::{rc::Rc, time::Duration};

/// What runs have shown of a server. The next run starts from it.
#[derive(Clone, Copy, Debug, Default)]
pub struct ServerFacts {
    /// Whether it accepts `initialize`.
    pub speaks_legacy: Option<bool>,
    /// The longest that it has taken to start. Zero if it stayed silent for the whole `--startup-timeout`.
    pub startup: Option<Duration>,
    pub habits: Habits,
    /// Its round trips are long, and nothing forbids requests to overlap.
    pub is_distant: bool,
}

/// The client of one run: one revision on one transport, with any number of connections and restarts.
pub struct Client {
    config: Rc<Config>,
    revision: Revision,
    transport: Transport,

    connections: Connections,
    launcher: Launcher,
    session: Session<FollowUp>,
    monitor: Monitor,
    clock: Clock,
    inbox: Inbox,
    outbox: Outbox,

    responder: Responder,
    hazards: Hazards,
    lockout: Lockout,
    server_name: Option<String>,
    is_distant: bool,
    /// Whether a list or resource is fetched again when the server says that it has changed.
    is_relisting: bool,
    /// The results that have a `ttlMs`, by their digests. `None` unless the scenario needs them.
    cacheable_results: Option<HashMap<Digest, Value>>,
}

impl Client {
    pub fn new(
        config: Rc<Config>,
        revision: Revision,
        transport: Transport,
        launch: Launch,
        facts: ServerFacts,
    ) -> Self {
        let about = About {
            speaks_legacy: facts.speaks_legacy,
            fixtures: config.permit.has_fixtures(),
            max_context_tokens: config.max_context_tokens,
            hosts: config.hosts.clone(),
            ..About::new(Source::Driven, transport, config.target.clone())
        };
        let tracer = config.trace.as_ref().map(|trace| trace.begin(about.clone()));
        let (outbox, inbox) = transport::channel();

        Self {
            revision,
            transport,
            connections: Connections::default(),
            launcher: Launcher::new(config.clone(), outbox.clone(), launch, facts.habits, facts.startup),
            session: Session::default(),
            monitor: Monitor::new(&about, Retention::EventsAndStates, tracer),
            clock: Clock::start(),
            inbox,
            outbox,
            responder: Responder::default(),
            hazards: Hazards::default(),
            lockout: Lockout::default(),
            server_name: None,
            is_distant: facts.is_distant,
            is_relisting: true,
            cacheable_results: None,
            config,
        }
    }

    pub fn config(&self) -> &Rc<Config> {
        &self.config
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// Goes on in the revision with which the server has answered `initialize`.
    pub fn adopt_revision(&mut self, revision: Revision) {
        self.revision = revision;
    }

    pub fn transport(&self) -> Transport {
        self.transport
    }

    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    pub fn monitor_mut(&mut self) -> &mut Monitor {
        &mut self.monitor
    }

    pub fn model(&self) -> &Model {
        self.monitor.model()
    }

    /// What the model knows of a connection.
    pub fn state_of(&self, id: ConnectionId) -> Option<&Connection> {
        self.monitor.state_of(id)
    }

    /// The client's own end of a connection.
    pub fn connection(&self, id: ConnectionId) -> Option<&OpenConnection> {
        self.connections.get(id)
    }

    /// The time on the model's clock.
    pub fn now(&self) -> Duration {
        self.clock.now()
    }

    /// Puts the model's clock forward, without waiting.
    pub fn advance(&mut self, time: Duration) {
        self.clock.advance(time);
    }

    pub fn facts(&self) -> ServerFacts {
        ServerFacts {
            speaks_legacy: self.model().state().speaks_legacy(),
            startup: self.launcher.startup(),
            habits: self.launcher.habits(),
            is_distant: self.is_distant,
        }
    }

    /// The name and version that the server gave.
    pub fn server_name(&self) -> Option<&str> {
        self.server_name.as_deref()
    }

    pub fn set_server_name(&mut self, name: Option<String>) {
        self.server_name = name;
    }

    pub fn was_asked_for_roots(&self) -> bool {
        self.responder.was_asked_for_roots()
    }

    /// Why nothing more should be sent, if the server keeps turning the client away.
    pub fn lockout(&self) -> Option<&str> {
        self.config.sign_in.as_ref().and_then(|sign_in| sign_in.failure()).or(self.lockout.reason())
    }

    /// Sets whether a list or resource is fetched again when the server says that it has changed.
    pub fn set_relisting(&mut self, is_relisting: bool) {
        self.is_relisting = is_relisting;
    }

    /// Empties the store of cacheable results, and sets whether those that come from now on are put in it.
    pub fn keep_cacheable_results(&mut self, are_kept: bool) {
        self.cacheable_results = if are_kept { Some(HashMap::default()) } else { None };
    }

    pub fn cacheable_result(&self, digest: &Digest) -> Option<&Value> {
        self.cacheable_results.as_ref()?.get(digest)
    }

    /// The requests that have ended since the last call.
    pub fn take_completions(&mut self) -> Vec<Completion> {
        self.session.take_completions()
    }

    /// Decides whether the kinds of request that have timed out since the last call are avoided from now on.
    pub fn review_timeouts(&mut self, are_avoided: bool) {
        self.hazards.review_timeouts(are_avoided);
    }

    /// From now on, steps do not send again what has crashed or hung the server.
    pub fn avoid_fatal_requests(&mut self) {
        self.hazards.avoid_causes_of(self.monitor.model().ledger().findings());
    }

    /// Tells the model what a step has noticed of the server.
    pub fn notice(&mut self, connection: ConnectionId, notice: Notice) {
        let event = self.event(connection, EventKind::Noticed(notice));
        self.record_event(&event, Initiator::Step);
    }

    /// What the connection's server holds, if mcproof has started it and can tell.
    pub fn usage(&self, connection: ConnectionId) -> Option<Usage> {
        self.process(connection)?.usage()
    }

    /// The connection's server, if mcproof has started it.
    pub fn process(&self, connection: ConnectionId) -> Option<&Process> {
        self.launcher.process(self.connections.process_of(connection))
    }

    pub fn launch(&self) -> Launch {
        self.launcher.launch()
    }

    /// How the server was lost, if none has been started since.
    pub fn latest_loss(&self) -> Option<&Loss> {
        self.launcher.latest_loss()
    }

    /// The sites in the connection's server that have run since the last call.
    pub async fn take_hits(&mut self, connection: ConnectionId) -> Vec<SiteId> {
        let Some(hook) = self.process(connection).and_then(Process::hook).cloned() else { return Vec::new() };
        self.while_receiving(hook.ask()).await;
        hook.take_hits()
    }

    /// Ends the run, once nothing is open any more.
    pub fn conclude(&mut self) {
        self.monitor.conclude();
    }

    /// An event that happens now. It has to be [recorded](Self::record_event) before any other.
    fn event(&self, connection: ConnectionId, kind: EventKind) -> Event {
        Event { mark: self.monitor.journal().next_mark(), at: self.now(), connection, kind }
    }

    /// Shows the monitor an event, and has it keep the evidence for what the server did wrong in it.
    fn record_event(&mut self, event: &Event, initiator: Initiator) -> Observation {
        let observation = self.monitor.observe(event, initiator);

        let caught_before = self.monitor.caught().len();
        let process_of = |id| self.launcher.process(self.connections.process_of(id));
        let stderr_of = |id| process_of(id).map(Process::stderr).unwrap_or_default();
        self.monitor.catch(observation.findings.clone(), Side::Server, &self.config.secrets, stderr_of);

        for caught in &mut self.monitor.caught_mut()[caught_before..] {
            let hook = process_of(caught.finding.connection).and_then(Process::hook);
            caught.was_fork = hook.is_some_and(|hook| hook.is_fork());
        }
        observation
    }

    /// Shows the monitor something that has happened, and that the client need not react to.
    fn record(&mut self, connection: ConnectionId, kind: EventKind) {
        let event = self.event(connection, kind);
        self.record_event(&event, Initiator::Automatic);
    }
}
