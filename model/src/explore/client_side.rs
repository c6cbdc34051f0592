//! The client's side of a world: its two connections, the model that judges their traffic, and the cache record.

use super::{
    ClientBug, Failure, World,
    cache_record::{CacheRecord, Objection, Topic},
    client::Client,
    handles::Handles,
    step::{Milliseconds, Scripted, Step},
    table::{Component, Id, Pool},
    world::{CONNECTIONS, Topology},
};
use crate::{
    Access, Caller, ConnectionId, Event, EventKind, Frame, Ledger, Link, Mark, Method, ProcessId, Revision, Transport,
    protocol::action::Action,
    rules::{Knowledge, Oracle},
    wire,
};
use serde_json::Value;
use std::{collections::BTreeSet, rc::Rc, time::Duration};

/// What all states of a search share.
pub struct Shared {
    pub oracle: Oracle,
    pub ledger: Ledger,
    pub steps: Pool<Step>,
    pub frames: Pool<Frame>,
    pub actions_taken: BTreeSet<Action>,
}

impl Default for Shared {
    fn default() -> Self {
        Self {
            oracle: Oracle::judging_both_sides(),
            ledger: Ledger::default(),
            steps: Pool::default(),
            frames: Pool::default(),
            actions_taken: BTreeSet::new(),
        }
    }
}

impl Shared {
    pub fn message(&mut self, connection: usize, frame: Frame) -> Message {
        let frame = self.frames.intern((frame.bytes.clone(), frame.is_misframed), || frame);
        Message { connection, frame }
    }
}

/// A frame on a connection, in either direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    pub connection: usize,
    pub frame: Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// Both connections are opened.
    Open,
    /// The client takes the step with this id.
    Take(Id),
    Receive(Message),
    /// The process at the other end of this connection has died.
    Exit(usize),
    /// Nothing is on its way. The client gives up on what is unanswered, and closes.
    Finish,
}

#[derive(Clone, Default)]
pub struct Reaction {
    pub sent: Option<Message>,
    /// `None` in place of an empty list, which saves an allocation for nearly every transition.
    pub failures: Option<Rc<[Failure]>>,
}

#[derive(Clone, Hash)]
pub struct ClientSide {
    revision: Revision,
    topology: Topology,
    bug: Option<ClientBug>,
    now: Milliseconds,
    latest_event: Mark,
    clients: [Client; CONNECTIONS],
    handles: Handles,
    /// By process.
    cache_records: [CacheRecord; CONNECTIONS],
    knowledge: Knowledge,
}

impl Component for ClientSide {
    type Input = Input;
    type Output = Reaction;
    type Context = Shared;

    fn apply(&mut self, input: Input, shared: &mut Shared) -> Option<Reaction> {
        let mut sent = None;
        let mut failures = Vec::new();

        match input {
            Input::Open => self.open(shared),
            Input::Take(step) => match shared.steps[step].clone() {
                Step::Take { connection, action, params } => {
                    sent = Some(self.take(connection, action, &params, shared)?);
                }
                Step::Send { connection, message } => sent = Some(self.send_scripted(connection, message, shared)?),
                Step::Wait(time) => self.now += time,
            },
            Input::Receive(message) => sent = self.receive(message, shared),
            Input::Exit(connection) => self.judge(connection, EventKind::Exited("exited".into()), shared),
            Input::Finish => {
                failures.extend(self.clients.iter().filter_map(Client::awaited).map(Failure::Stuck));
                for connection in 0..CONNECTIONS {
                    self.close(connection, shared);
                }
            }
        }

        // What a host does not take is still legal.
        let findings = shared.ledger.take_findings().into_iter().filter(|finding| finding.hosts.is_empty());
        failures.extend(findings.map(Failure::Finding));
        self.check_cache(&mut failures);
        Some(Reaction { sent, failures: if failures.is_empty() { None } else { Some(failures.into()) } })
    }
}

impl ClientSide {
    pub fn new(world: &World) -> Self {
        let mut knowledge = Knowledge::default();
        // A checker learns this before it begins, when it finds out which eras the server speaks.
        if world.server.revision.is_some_and(Revision::is_modern) {
            knowledge.state.assume_legacy(false);
        }

        Self {
            revision: world.revision,
            topology: world.topology,
            bug: world.client_bug,
            now: 0,
            latest_event: Mark(0),
            clients: std::array::from_fn(|_| Client::new(world.revision)),
            handles: Handles::default(),
            cache_records: Default::default(),
            knowledge,
        }
    }

    fn time(&self) -> Duration {
        Duration::from_millis(self.now.into())
    }

    /// Has the shared oracle judge an event by what this side knows.
    fn judge(&mut self, connection: usize, kind: EventKind, shared: &mut Shared) {
        self.latest_event.0 += 1;
        let event = Event { mark: self.latest_event, at: self.time(), connection: connection_id(connection), kind };
        shared.oracle.step(&mut self.knowledge, &event, &mut shared.ledger);
    }

    fn open(&mut self, shared: &mut Shared) {
        for connection in 0..CONNECTIONS {
            let is_confused = self.bug == Some(ClientBug::ConfusesCallers);
            let link = Link {
                transport: Transport::Stdio,
                process: ProcessId(self.topology.process(connection) as u32),
                caller: if is_confused { Caller::First } else { self.topology.caller(connection) },
                revision: self.revision,
                access: Access::Local,
                scratch: None,
            };
            self.judge(connection, EventKind::Opened(link), shared);
        }
    }

    fn may_take(&self, connection: usize, action: Action, params: &Value) -> bool {
        let name = wire::text(params.get("name").unwrap_or(&params["uri"]));
        self.bug == Some(ClientBug::IgnoresEnabledActions)
            || self.knowledge.state.enabled(connection_id(connection)).contains_for(action, name)
    }

    fn take(&mut self, connection: usize, action: Action, params: &Value, shared: &mut Shared) -> Option<Message> {
        if !self.may_take(connection, action, params) {
            return None;
        }

        let frame = self.clients[connection].take(action, self.handles.fill_in(params)?)?;
        shared.actions_taken.insert(action);
        Some(self.send(connection, frame, shared))
    }

    fn send_scripted(&mut self, connection: usize, message: Scripted, shared: &mut Shared) -> Option<Message> {
        let frame = match message {
            Scripted::Request { method, params } => {
                self.clients[connection].request(method, self.handles.fill_in(&params)?)?
            }
            Scripted::Json(message) => Frame::of(message),
            Scripted::Bytes(bytes) => Frame::read(bytes.into()),
        };
        Some(self.send(connection, frame, shared))
    }

    fn send(&mut self, connection: usize, frame: Frame, shared: &mut Shared) -> Message {
        if self.revision.is_modern() {
            self.cache_records[self.topology.process(connection)].sent(connection, frame.value());
        }
        self.judge(connection, EventKind::Sent(frame.clone(), None), shared);
        shared.message(connection, frame)
    }

    /// Returns what the client sends at once in reply, if anything.
    fn receive(&mut self, Message { connection, frame }: Message, shared: &mut Shared) -> Option<Message> {
        let frame = shared.frames[frame].clone();
        let message = frame.value();

        let record = &mut self.cache_records[self.topology.process(connection)];
        record.received(connection, self.topology.caller(connection), message, self.now);
        self.handles.learn(&message["result"], self.revision);
        let follow_up = self.clients[connection].receive(message);

        let is_missed =
            self.bug == Some(ClientBug::MissesUpdates) && message["method"] == Method::ResourceUpdated.name();
        if !is_missed {
            self.judge(connection, EventKind::Received(frame, None), shared);
        }

        let follow_up = follow_up?;
        if !self.may_take(connection, follow_up.action, &Value::Null) {
            return None;
        }
        shared.actions_taken.insert(follow_up.action);
        let frame = self.clients[connection].follow_up(follow_up)?;
        Some(self.send(connection, frame, shared))
    }

    /// Gives up on each request that is still owed something, oldest first, and closes the connection.
    fn close(&mut self, connection: usize, shared: &mut Shared) {
        let Some(open) = self.knowledge.state.connection(connection_id(connection)) else { return };

        let mut owed = Vec::new();
        for (id, request) in open.pending_requests() {
            let awaits_acknowledgement =
                request.is_listen() && request.cancelled.is_none() && !open.is_acknowledged(id);
            if request.is_awaited() || awaits_acknowledgement {
                owed.push((request.order, id.clone()));
            }
        }
        owed.sort();

        for (_, id) in owed {
            self.judge(connection, EventKind::GaveUp(id), shared);
        }
        self.judge(connection, EventKind::Closing, shared);
        self.judge(connection, EventKind::Closed, shared);
    }

    /// Asks the model's cache for everything that either connection could, and compares with the record.
    fn check_cache(&self, failures: &mut Vec<Failure>) {
        if !self.revision.is_modern() {
            return;
        }

        for topic in Topic::ALL {
            for connection in 0..CONNECTIONS {
                let Some(served) = self.knowledge.state.cached(connection_id(connection), topic.key(), self.time())
                else {
                    continue;
                };
                let record = &self.cache_records[self.topology.process(connection)];

                match record.objection(self.topology.caller(connection), topic, served, self.now) {
                    Some(Objection::Private) => failures.push(Failure::ServesPrivate { connection, topic }),
                    Some(Objection::Stale) => failures.push(Failure::ServesStale { connection, topic }),
                    None => {}
                }
            }
        }
    }
}

pub fn connection_id(connection: usize) -> ConnectionId {
    ConnectionId(connection as u32)
}
