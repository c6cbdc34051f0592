//! Named connections, and the requirements that depend on them.

use super::{Author, Halt, Runner};
use crate::client::{Opening, Refusal, handshake};
use crate::run::untyped::Step;
use mcproof_model::{Access, Caller, ConnectionId, Level, ListKind, Revision, Transport, rules::server::roots};
use mcproof_scenarios::{Key, Requirement, Verb};
use std::rc::Rc;

/// A server that has been lost this often in one run is left alone.
const MAX_RESTARTS: u32 = 25;

impl Runner {
    /// Carries out a `connect` step, and returns the revision that the server will speak.
    pub(super) async fn connect(&mut self, step: &Step) -> Result<Revision, Refusal> {
        let name: Rc<str> = step.name().into();
        self.close(&name).await;
        let mut opening = Opening::default();
        opening.capabilities = step.get(Key::Capabilities).cloned().unwrap_or(opening.capabilities);
        if step.text(Key::Caller) == Some("other") {
            opening.caller = Caller::Other;
        }
        let id = self.client.open(opening.clone()).await?;
        self.connections.insert(name.clone(), (id, opening));
        let group = self.group.take();
        self.record(step.clone(), name, id);
        self.group = group;
        if self.client.transport() == Transport::Sse {
            handshake::open_event_stream(&mut self.client, id).await?;
        }
        if step.get(Key::Handshake).is_some_and(|handshake| *handshake == false) {
            return Ok(self.client.revision());
        }
        let revision = handshake::perform(&mut self.client, id).await?;
        self.offers = self.offers.or(self.client.state_of(id).and_then(|view| view.offers()));
        Ok(revision)
    }

    /// The same, where the server has been seen to work, so that a failure is either a finding or trouble.
    pub(super) async fn reconnect(&mut self, step: &Step) -> Result<(), Halt> {
        let losses = |runner: &Self| {
            runner.client.monitor().caught().iter().filter(|caught| caught.finding.level == Level::Robustness).count()
        };
        let before = losses(self);
        let mut outcome = self.connect(step).await;
        // An HTTP server can die inside and go on listening. A second try shows the model that, and a third meets
        // a new process.
        let is_ours = self.client.transport() != Transport::Stdio && self.client.config().is_launched();
        let may_be_dead = |outcome: &Result<_, Refusal>| {
            is_ours && outcome.as_ref().is_err_and(|why| why.is_explicit && !why.is_final)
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
            Err(_) if losses(self) > before => Err(Halt::Lost(step.line)),
            Err(refusal) => Err(Halt::Trouble(refusal.message)),
        }
    }

    /// The connection of this name, opened or opened again if need be.
    pub async fn connection(&mut self, name: &str) -> Result<ConnectionId, Halt> {
        let mut step = Step::new(Verb::Connect, name);
        match self.connections.get(name) {
            Some((id, _)) if !self.client.is_lost(*id) => return Ok(*id),
            Some((id, opening)) => {
                self.restarts += u32::from(self.client.has_failed(*id));
                if opening.capabilities != Opening::default().capabilities {
                    step = step.with(Key::Capabilities, opening.capabilities.clone());
                }
                if opening.caller == Caller::Other {
                    step = step.with(Key::Caller, "other");
                }
            }
            None => {}
        }
        if self.restarts > MAX_RESTARTS {
            return Err(Halt::Trouble(format!("the server was lost {MAX_RESTARTS} times")));
        }
        self.reconnect(&step).await?;
        Ok(self.connections[name].0)
    }

    pub(super) async fn close(&mut self, name: &str) {
        if let Some((id, _)) = self.connections.remove(name) {
            self.client.close(id).await;
            self.review();
            if self.author == Author::Mcproof {
                self.client.avoid_fatal_requests();
            }
        }
    }

    /// Closes every connection, so that the next scenario begins with a new one.
    pub async fn close_all(&mut self) {
        while let Some(name) = self.connections.keys().next().cloned() {
            self.close(&name).await;
        }
    }

    /// Waits until a server that has gone silent answers or is found to hang, so that a run does not end on it unjudged.
    pub async fn await_stalled(&mut self) {
        for id in Vec::from_iter(self.connections.values().map(|(id, _)| *id)) {
            if self.client.is_stalled(id) {
                self.client.wait_for_all(id).await;
            }
        }
    }

    /// The same as `close_all`, and stops an HTTP server that is ours, so that the next scenario meets a new one.
    pub async fn start_afresh(&mut self) {
        self.close_all().await;
        self.client.stop_http_server().await;
    }

    pub(super) async fn holds(&mut self, requirement: &Requirement, on: &str) -> Result<bool, Halt> {
        let (config, transport) = (self.client.config().clone(), self.client.transport());
        Ok(match requirement {
            Requirement::Not(inner) => !Box::pin(self.holds(inner, on)).await?,
            Requirement::Offers(capability) => {
                let id = self.connection(on).await?;
                self.client
                    .state_of(id)
                    .and_then(|view| view.offers())
                    .or(self.offers)
                    .is_some_and(|offers| offers.has(capability.during(self.client.revision())))
            }
            Requirement::Revisions(span) => span.has(self.client.revision()),
            Requirement::Stdio => transport == Transport::Stdio,
            Requirement::Http => transport != Transport::Stdio,
            Requirement::Streamable => transport == Transport::Http,
            Requirement::Session if transport != Transport::Http || self.client.revision().is_modern() => false,
            Requirement::Session => {
                let id = self.connection(on).await?;
                self.client.connection(id).is_some_and(|peer| peer.session_id().is_some())
            }
            Requirement::Launched => config.is_launched(),
            Requirement::Local => {
                self.connection(on).await?;
                self.client.is_local()
            }
            Requirement::Token => config.access(false) == Access::Bearer,
            Requirement::OtherCaller => config.has_other_caller(),
            Requirement::Calls if config.permit.is_empty() => false,
            Requirement::Calls => {
                let id = self.connection(on).await?;
                self.know(id, ListKind::Tools).await;
                !self.inventory.tools.is_empty()
            }
            Requirement::Fixtures => config.permit.has_fixtures(),
            Requirement::ModernOnly => self.client.model().state().speaks_legacy() == Some(false),
            Requirement::Comparison => transport != Transport::Stdio || self.client.model().lists_differ(),
            Requirement::UntriedVersion => self.client.model().state().untried_version().is_some(),
            Requirement::UntriedRoots => {
                self.client.was_asked_for_roots() && !self.client.model().ledger().was_exercised(&roots::RELISTS)
            }
        })
    }
}
