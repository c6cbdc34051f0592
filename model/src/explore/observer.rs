//! The client's side of a world: its two connections, the model that sees their traffic, and the ghost record.

use super::{
    World,
    client::Client,
    diagram::Sketch,
    ghost::{Ghost, Objection, Topic},
    step::{Act, Step},
    table::{Component, Id, Pool},
};
use crate::{
    Access, Caller, ConnectionId, Event, EventKind, Finding, Frame, Link, Mark, Method, Model, ProcessId, Revision,
    State, Transport, rules::client::Clients,
};
use std::{fmt, rc::Rc, time::Duration};

/// A way in which the client breaks the rules, to provoke a server or to show that a property can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lapse {
    CallsUnlistedTools,
    /// Its cache never learns of an update to a resource.
    MissesUpdates,
    /// Its cache takes both callers for one.
    ConfusesCallers,
}

#[derive(Clone, Debug)]
pub enum Violation {
    /// A rule has tripped, on either side.
    Finding(Finding),
    /// Nothing is left to happen, and this request has had no answer.
    Stuck(Method),
    /// The cache would give this connection another caller's result.
    Private(usize, Topic),
    /// The cache would give this connection a result that is invalidated or expired.
    Stale(usize, Topic),
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finding(finding) => write!(f, "{}: {}", finding.rule.id, finding.message),
            Self::Stuck(method) => write!(f, "`{}` is never answered", method.name()),
            Self::Private(..) => f.write_str("The cache serves another caller's private result"),
            Self::Stale(..) => f.write_str("The cache serves a stale result"),
        }
    }
}

/// What the search shares between all states of the client's side.
#[derive(Default)]
pub struct Stage {
    pub model: Model,
    pub steps: Pool<Step>,
    pub frames: Pool<Frame>,
    pub sketch: Option<Sketch>,
}

impl Stage {
    pub fn intern(&mut self, frame: Frame) -> Id {
        self.frames.intern((&frame.bytes.clone(), frame.is_misframed), || frame)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Open,
    Take(Id),
    /// A frame arrives on a connection.
    Hear(usize, Id),
    /// The server's process has died.
    Exit,
    /// Nothing is on its way, and the client gives up on what is left and closes.
    Finish,
}

#[derive(Clone, Default)]
pub struct Reaction {
    pub sent: Option<(usize, Id)>,
    pub violations: Option<Rc<[Violation]>>,
}

#[derive(Clone, Hash)]
pub struct Observer {
    revision: Revision,
    lapse: Option<Lapse>,
    /// In milliseconds.
    now: u32,
    mark: Mark,
    callers: [Caller; 2],
    clients: [Client; 2],
    ghost: Ghost,
    judged: State,
    remembered: Clients,
}

impl Observer {
    pub fn new(world: &World) -> Self {
        let World { revision, lapse, callers, .. } = *world;
        let (clients, mut judged) = (callers.map(|_| Client::new(revision)), State::default());
        // A checker learns this before it begins, when it finds out which eras the server speaks.
        judged.server.speaks_legacy = world.server.revision.is_some_and(Revision::is_modern).then_some(false);
        Self {
            revision,
            lapse,
            now: 0,
            mark: Mark(0),
            callers,
            clients,
            ghost: Ghost::default(),
            judged,
            remembered: Clients::default(),
        }
    }

    fn time(&self) -> Duration {
        Duration::from_millis(self.now.into())
    }

    fn tell(&mut self, on: usize, kind: EventKind, stage: &mut Stage) {
        self.mark.0 += 1;
        let event = Event { mark: self.mark, at: self.time(), connection: ConnectionId(on as u32), kind };
        let before = stage.sketch.is_some().then(|| self.judged.clone());
        stage.model.swap_state(std::mem::take(&mut self.judged));
        stage.model.swap_clients(std::mem::take(&mut self.remembered));
        stage.model.step(&event);
        self.remembered = stage.model.swap_clients(Clients::default());
        self.judged = stage.model.swap_state(State::default());
        if let Some((sketch, before)) = stage.sketch.as_mut().zip(before) {
            sketch.on_event(&before, &event, &self.judged);
        }
    }

    fn send(&mut self, on: usize, frame: Frame, stage: &mut Stage) -> (usize, Id) {
        if self.revision.is_modern() {
            self.ghost.sent(on, frame.value());
        }
        self.tell(on, EventKind::Sent(frame.clone(), None), stage);
        (on, stage.intern(frame))
    }

    fn hear(&mut self, on: usize, frame: Frame, stage: &mut Stage) -> Option<(usize, Id)> {
        let message = frame.value();
        self.ghost.received(on, self.callers[on], message, self.now);
        let sequel = self.clients[on].hear(message);
        if self.lapse != Some(Lapse::MissesUpdates) || message["method"] != Method::ResourceUpdated.name() {
            self.tell(on, EventKind::Received(frame, None), stage);
        }
        Some(self.send(on, Frame::of(sequel?), stage))
    }

    fn open(&mut self, stage: &mut Stage) {
        for (on, caller) in self.callers.into_iter().enumerate() {
            let caller = if self.lapse == Some(Lapse::ConfusesCallers) { Caller::First } else { caller };
            let (transport, process, revision) = (Transport::Stdio, ProcessId(0), self.revision);
            let link = Link { transport, process, caller, revision, access: Access::Local, scratch: None };
            self.tell(on, EventKind::Opened(link), stage);
        }
    }

    fn finish(&mut self, stage: &mut Stage) {
        for on in 0..self.callers.len() {
            let Some(connection) = self.judged.connection(ConnectionId(on as u32)) else { continue };
            let owed = connection.pending_requests().filter(|(id, ask)| {
                ask.is_awaited() || ask.is_listen() && ask.cancelled.is_none() && !connection.is_acknowledged(id)
            });
            let mut owed: Vec<_> = owed.map(|(id, ask)| (ask.order, id.clone())).collect();
            owed.sort();
            for kind in
                owed.into_iter().map(|(_, id)| EventKind::GaveUp(id)).chain([EventKind::Closing, EventKind::Closed])
            {
                self.tell(on, kind, stage);
            }
        }
    }

    /// Puts every question to the cache that either caller could.
    fn wrongly_cached(&self) -> impl Iterator<Item = Violation> {
        let questions = Topic::ALL.into_iter().flat_map(|topic| [(0, topic), (1, topic)]);
        questions.filter(|_| self.revision.is_modern()).filter_map(|(on, topic)| {
            let served = self.judged.cached(ConnectionId(on as u32), topic.key(), self.time())?;
            Some(match self.ghost.objection(self.callers[on], topic, served, self.now)? {
                Objection::Private => Violation::Private(on, topic),
                Objection::Stale => Violation::Stale(on, topic),
            })
        })
    }
}

impl Component for Observer {
    type Input = Input;
    type Output = Reaction;
    type Context = Stage;

    fn apply(&mut self, input: Input, stage: &mut Stage) -> Option<Reaction> {
        let (mut sent, mut violations) = (None, Vec::new());
        match input {
            Input::Open => self.open(stage),
            Input::Take(step) => match stage.steps[step] {
                Step { act: Act::Wait(milliseconds), .. } => {
                    let before = self.time();
                    self.now += milliseconds;
                    stage.sketch.iter_mut().for_each(|sketch| sketch.on_wait(&self.judged, before, self.time()));
                }
                Step { on, act: Act::Bytes(bytes) } => sent = Some(self.send(on, Frame::read(bytes.into()), stage)),
                Step { on, ref act } => {
                    let message = self.clients[on].act(act, self.lapse == Some(Lapse::CallsUnlistedTools))?;
                    sent = Some(self.send(on, Frame::of(message), stage));
                }
            },
            Input::Hear(on, frame) => sent = self.hear(on, stage.frames[frame].clone(), stage),
            Input::Exit => self.tell(0, EventKind::Exited("exited".into()), stage),
            Input::Finish => {
                violations.extend(self.clients.iter().filter_map(Client::awaited).map(Violation::Stuck));
                self.finish(stage);
            }
        }
        violations.extend(stage.model.take_findings().into_iter().map(Violation::Finding));
        violations.extend(self.wrongly_cached());
        Some(Reaction { sent, violations: (!violations.is_empty()).then(|| violations.into()) })
    }
}
