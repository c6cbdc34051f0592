//! The handshake: `initialize`, its result, and `notifications/initialized`. The rules of both sides read this one.
//!
//! A stateless connection has no handshake. It is `Ready` from the start, and `server/discover` says what it offers.

use super::{Machine, PendingRequest, Response, TransitionKind, step::Step};
use crate::{Capabilities, Capability, Mark, Method, Revision, wire};
use compact_str::CompactString;
use serde_json::Value;

const MAX_NEGOTIATIONS: usize = 64;
const MAX_VERSIONS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    New,
    /// `initialize` is in flight.
    Initializing,
    /// `initialize` is answered, and `notifications/initialized` is not sent yet.
    Negotiated,
    Ready,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandshakeInput {
    ClientSendsInitialize,
    ServerAccepts,
    ServerRefuses,
    ClientSendsInitialized,
}

impl Machine for Phase {
    type Input = HandshakeInput;

    const NAME: &str = "Handshake";
    const TABLE: &[(Self, Self::Input, Self)] = {
        use {HandshakeInput::*, Phase::*};
        &[
            (New, ClientSendsInitialize, Initializing),
            (Initializing, ServerAccepts, Negotiated),
            (Initializing, ServerRefuses, New),
            (Negotiated, ClientSendsInitialized, Ready),
            // A client that does not wait for the result.
            (Initializing, ClientSendsInitialized, Ready),
            (Ready, ServerAccepts, Ready),
            (Ready, ServerRefuses, New),
        ]
    };
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Handshake {
    phase: Phase,
    revision: Revision,
    /// The order of the `initialize` that began it.
    opening: Option<u32>,
    /// That request was out of the ordinary. The client is held to what follows, but the server is not.
    is_odd: bool,
    /// The latest `initialize`, or its response.
    latest_message: Option<Mark>,
    /// The client capabilities in `initialize`.
    declared: Capabilities,
    /// The client capabilities that the server may use.
    usable: Capabilities,
    offers: Option<Capabilities>,
    /// The `protocolVersion` of the result.
    version: Option<CompactString>,
}

/// What the result of `initialize` said.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Agreement<'a> {
    pub version: &'a str,
    pub offers: Capabilities,
}

/// The version with which the server answered an `initialize`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Negotiation {
    pub offered: CompactString,
    pub request: Mark,
    pub response: Mark,
}

impl Handshake {
    pub(super) fn new(revision: Revision) -> Self {
        Self {
            phase: if revision.is_modern() { Phase::Ready } else { Phase::New },
            revision,
            opening: None,
            is_odd: false,
            latest_message: None,
            declared: Capabilities::default(),
            usable: Capabilities::default(),
            offers: None,
            version: None,
        }
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The phase that the client has brought about.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The phase that the server can be held to.
    pub fn binding_phase(&self) -> Phase {
        if self.is_odd { Phase::New } else { self.phase }
    }

    /// The capabilities that the server can be held to.
    pub fn offers(&self) -> Option<Capabilities> {
        if self.is_odd { None } else { self.offers }
    }

    /// What the client has been told, whether or not it asked in the ordinary way.
    pub fn agreement(&self) -> Option<Agreement<'_>> {
        Some(Agreement { version: self.version.as_ref()?, offers: self.offers? })
    }

    pub fn latest_message(&self) -> Option<Mark> {
        self.latest_message
    }

    pub fn declared_by_client(&self) -> Capabilities {
        self.declared
    }

    pub fn usable_by_server(&self) -> Capabilities {
        self.usable
    }
}

fn advance(step: &mut Step, input: HandshakeInput) {
    let change = step.connection.handshake.phase.advance(input);
    step.emit_change(change, TransitionKind::Handshake);
}

pub(super) fn on_request(step: &mut Step, request: &PendingRequest, params: &Value) {
    if request.method != Method::Initialize {
        return;
    }

    // An ordinary `initialize` starts over after an odd one.
    let handshake = &mut step.connection.handshake;
    let is_odd = request.oddity.is_some();
    if handshake.is_odd && !is_odd {
        *handshake = Handshake::new(handshake.revision);
    }
    if handshake.phase != Phase::New {
        return;
    }

    handshake.opening = Some(request.order);
    handshake.is_odd = is_odd;
    handshake.latest_message = Some(step.mark);
    handshake.declared = Capabilities::read(&params["capabilities"]);
    if !is_odd {
        handshake.usable = handshake.declared;
    }

    advance(step, HandshakeInput::ClientSendsInitialize);
}

pub(super) fn on_initialized(step: &mut Step) {
    advance(step, HandshakeInput::ClientSendsInitialized);
}

/// A client that says that its roots have changed has invited `roots/list`, whatever it declared.
pub(super) fn on_roots_changed(step: &mut Step) {
    let handshake = &mut step.connection.handshake;
    handshake.usable = handshake.usable.with(Capability::Roots);
}

pub(super) fn on_response(step: &mut Step, response: &Response) {
    let request = response.request;
    if request.method != Method::Initialize || step.is_modern() {
        return;
    }

    // Once a server has accepted an odd `initialize`, nobody knows what it takes the client to have declared.
    let handshake = &mut step.connection.handshake;
    let is_odd = request.oddity.is_some();
    if is_odd && response.result().is_some() {
        handshake.usable = Capabilities::ALL;
    }

    // A request can turn odd while it is in flight, as when another is sent with its id.
    if handshake.opening != Some(request.order) || is_odd != handshake.is_odd {
        return;
    }
    handshake.latest_message = Some(step.mark);

    let Some(result) = response.result() else {
        return advance(step, HandshakeInput::ServerRefuses);
    };
    handshake.offers = Some(Capabilities::read(&result["capabilities"]));
    handshake.version = Some(wire::text(&result["protocolVersion"]).into());
    advance(step, HandshakeInput::ServerAccepts);

    if !is_odd {
        step.server.speaks_legacy = Some(true);
        negotiate(step, request, result);
    }
}

/// Takes on the revision that the server has chosen.
fn negotiate(step: &mut Step, request: &PendingRequest, result: &Value) {
    let Some(offered) = result["protocolVersion"].as_str() else { return };

    match Revision::of(offered) {
        Some(revision) if !revision.is_modern() => step.connection.handshake.revision = revision,
        // To echo a made-up version shows nothing of what the server supports.
        None if offered == request.name => return,
        _ => {}
    }

    if step.server.negotiations.len() < MAX_NEGOTIATIONS {
        let negotiation = Negotiation { offered: offered.into(), request: request.mark, response: step.mark };
        step.server.negotiations.insert(request.name.clone(), negotiation);
    }
}

/// Takes in the result of `server/discover`.
pub(super) fn on_discovery(step: &mut Step, response: &Response) {
    if !response.answers(Method::Discover) {
        return;
    }
    let Some(result) = response.complete() else { return };

    if step.connection.is_usual(response.request.context) {
        step.connection.handshake.offers = Some(Capabilities::read(&result["capabilities"]));
    }
    if let Some(versions) = result["supportedVersions"].as_array() {
        step.server.versions = versions.iter().take(MAX_VERSIONS).map(|version| wire::text(version).into()).collect();
    }
}
