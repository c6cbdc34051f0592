//! The connections that steps know by name: opening them, opening them again after a crash, and closing them.

use super::{Author, Halt, Interpreter};
use crate::{
    client::{Opening, Refusal, handshake},
    run::MAIN,
};
use mcproof_model::{Caller, ConnectionId, Level, Revision, Transport};
use mcproof_scenarios::{Field, Operation, Step};
use std::{collections::BTreeMap, rc::Rc};

/// A server that has been lost this often in one run is left alone.
const MAX_RESTARTS: u32 = 25;

/// A connection, by the name that steps give it and by the id that the client knows.
#[derive(Clone)]
pub struct NamedConnection {
    pub name: Rc<str>,
    pub id: ConnectionId,
}

pub struct Connections {
    /// Each with how it was opened. One that is lost stays here until it is opened again or closed.
    known: BTreeMap<Rc<str>, (ConnectionId, Opening)>,
    /// The connection of a step that names none.
    current: Rc<str>,
    restarts: u32,
}

impl Connections {
    pub fn new() -> Self {
        Self { known: BTreeMap::new(), current: MAIN.into(), restarts: 0 }
    }

    pub fn current(&self) -> &Rc<str> {
        &self.current
    }

    /// Returns the name of the connection that was current before.
    pub fn make_current(&mut self, name: Rc<str>) -> Rc<str> {
        std::mem::replace(&mut self.current, name)
    }

    pub fn id_of(&self, name: &str) -> Option<ConnectionId> {
        self.known.get(name).map(|(id, _)| *id)
    }

    pub fn all(&self) -> Vec<NamedConnection> {
        self.known.iter().map(|(name, (id, _))| NamedConnection { name: name.clone(), id: *id }).collect()
    }

    /// The step that opens the connection as it was opened before, or else in the default way.
    fn opening_step(&self, name: &str) -> Step {
        let mut capabilities = None;
        let mut caller = Field::Unset;
        if let Some((_, opening)) = self.known.get(name) {
            if opening.capabilities != Opening::default().capabilities {
                capabilities = Some(opening.capabilities.clone());
            }
            if opening.caller == Caller::Other {
                caller = Caller::Other.into();
            }
        }
        Operation::Connect { name: name.into(), handshake: Field::Unset, capabilities, caller }.into()
    }
}

impl Interpreter {
    /// Carries out `connect`, or `close` or `restart` on the connection of this name.
    pub(super) async fn open_or_close(&mut self, step: Step, name: Rc<str>) -> Result<(), Halt> {
        if let Operation::Connect { name, .. } = &step.operation {
            self.connections.make_current(name.as_str().into());
            return self.reconnect(&step).await;
        }

        let is_restart = step.operation == Operation::Restart;
        let id = self.connections.id_of(&name).unwrap_or(ConnectionId(0));
        self.record(step, &NamedConnection { name: name.clone(), id });

        if !is_restart {
            self.close(&name).await;
        } else if self.client.config().url.is_some() {
            // The connections stay known, so that a step can still name their sessions.
            self.client.stop_http_server().await;
        } else {
            self.close_all().await;
        }
        Ok(())
    }

    /// Carries out a `connect` step, and returns the revision that the server will speak.
    pub async fn connect(&mut self, step: &Step) -> Result<Revision, Refusal> {
        let Operation::Connect { name, handshake: has_handshake, capabilities, caller } = &step.operation else {
            unreachable!("only a `connect` step opens a connection");
        };
        self.close(name).await;

        let opening = Opening {
            caller: caller.known().copied().unwrap_or_default(),
            capabilities: capabilities.clone().unwrap_or_else(|| Opening::default().capabilities),
        };
        let id = self.client.open(opening.clone()).await?;
        let connection = NamedConnection { name: name.as_str().into(), id };
        self.connections.known.insert(connection.name.clone(), (id, opening));

        let group = self.nesting.suspend_group();
        self.record(step.clone(), &connection);
        self.nesting.end_group(group);

        if self.client.transport() == Transport::Sse {
            handshake::open_event_stream(&mut self.client, id).await?;
        }
        if has_handshake.is_false() {
            return Ok(self.client.revision());
        }

        let revision = handshake::perform(&mut self.client, id).await?;
        self.offers = self.offers.or(self.offers_to(id));
        Ok(revision)
    }

    /// Connects to a server that has been seen to work. A failure is then a finding, or else the end of the run.
    async fn reconnect(&mut self, step: &Step) -> Result<(), Halt> {
        let losses_before = self.count_losses();
        let mut outcome = self.connect(step).await;

        // An HTTP server can die inside and go on listening. A second try shows the model that, and a third meets
        // a new process.
        let is_our_http_server = self.client.transport() != Transport::Stdio && self.client.config().is_launched();
        let may_be_dead = |outcome: &Result<Revision, Refusal>| {
            is_our_http_server && outcome.as_ref().is_err_and(|refusal| refusal.is_explicit && !refusal.is_final)
        };
        if may_be_dead(&outcome) {
            outcome = self.connect(step).await;
        }
        if may_be_dead(&outcome) {
            self.client.stop_http_server().await;
            outcome = self.connect(step).await;
        }

        match outcome {
            Ok(_) => Ok(()),
            Err(_) if self.count_losses() > losses_before => Err(Halt::Lost { line: step.line }),
            Err(refusal) => Err(Halt::Unreachable(refusal.message)),
        }
    }

    /// The crashes and hangs that have been found.
    fn count_losses(&self) -> usize {
        self.caught().iter().filter(|caught| caught.finding.level == Level::Robustness).count()
    }

    pub fn usable_connection(&self, name: &str) -> Option<ConnectionId> {
        self.connections.id_of(name).filter(|id| !self.client.is_lost(*id))
    }

    /// The connection of this name, opened or opened again if need be.
    pub async fn connection(&mut self, name: &str) -> Result<ConnectionId, Halt> {
        if let Some(id) = self.usable_connection(name) {
            return Ok(id);
        }

        if self.connections.id_of(name).is_some_and(|id| self.client.has_failed(id)) {
            self.connections.restarts += 1;
        }
        if self.connections.restarts > MAX_RESTARTS {
            return Err(Halt::Unreachable(format!("the server was lost {MAX_RESTARTS} times")));
        }

        self.reconnect(&self.connections.opening_step(name)).await?;
        Ok(self.connections.id_of(name).expect("the connection has just been opened"))
    }

    pub(super) async fn close(&mut self, name: &str) {
        let Some((id, _)) = self.connections.known.remove(name) else { return };
        self.client.close(id).await;

        self.review();
        if self.author == Author::Mcproof {
            self.client.avoid_fatal_requests();
        }
    }

    /// Closes every connection, so that the next scenario begins with a new one.
    pub async fn close_all(&mut self) {
        for connection in self.connections.all() {
            self.close(&connection.name).await;
        }
    }

    /// Closes every connection and stops an HTTP server that is ours, so that the next scenario meets a new one.
    pub async fn start_afresh(&mut self) {
        self.close_all().await;
        self.client.stop_http_server().await;
    }

    /// Stops every process of the server at once, without judging how it ends. A later step starts it again.
    pub async fn shut_down(&mut self) {
        self.connections.known.clear();
        self.client.shut_down().await;
    }

    /// Waits until a server that has gone silent answers or is found to hang, so that a run does not end unjudged.
    pub async fn await_stalled(&mut self) {
        for connection in self.connections.all() {
            if self.client.is_stalled(connection.id) {
                self.client.wait_for_all(connection.id).await;
            }
        }
    }
}
