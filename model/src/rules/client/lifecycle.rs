//! The handshake of a session, and keeping to what it settled.

use super::{
    conduct::{Conduct, Session, Shared, TIME_IN_TRANSIT},
    debts::Due,
    request::Request,
};
use crate::{
    Digest, Method,
    finding::{Breach, breach},
    protocol::{Change, HandshakeInput, Phase},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use serde_json::Value;

pub static RULES: &[&Rule] =
    &[&INITIALIZE_FIRST, &INITIALIZE_ALONE, &WAITS, &INITIALIZED_SENT, &VERSION_RESPECTED, &NEGOTIATED_ONLY];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// A message of the handshake was malformed, so the handshake may not have moved although the client thinks so.
    /// Another rule reports that message, and the order of what follows is not judged.
    is_garbled: bool,
}

pub static INITIALIZED_SENT: Rule = Rule {
    id: "lifecycle/initialized-sent",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#initialization"),
    need: Need::Trace("the client opens a session"),
    summary: "A successful `initialize` is followed by `notifications/initialized`. Many servers serve nothing until \
              then.",
    fix: "Send it as soon as the response has come.",
};

/// The client has sent a message with this method, whose envelope has a flaw.
pub(super) fn on_flawed_message(conduct: &mut Conduct, method: Method) {
    if matches!(method, Method::Initialize | Method::Initialized) {
        conduct.lifecycle.is_garbled = true;
        conduct.debts.settle(&INITIALIZED_SENT, Digest::default());
    }
}

pub static INITIALIZE_FIRST: Rule = Rule {
    id: "lifecycle/initialize-first",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#initialization"),
    need: Need::Trace("the client opens a session"),
    summary: "A session opens with `initialize`.",
    fix: "Hold every other request until the handshake is done.",
};

pub static INITIALIZE_ALONE: Rule = Rule {
    id: "batch/initialize-alone",
    side: Side::Client,
    levels: &[(Level::Must, Span::only(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#initialization"),
    need: Need::Trace("the client opens a session"),
    summary: "`initialize` is not put in a batch, which a server of another revision could not read.",
    fix: "Send it by itself.",
};

/// `batch` holds the messages that the request was sent with, and is empty if it was sent alone.
pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, request: &Request, batch: &[Value]) {
    if request.method == Method::Ping {
        return;
    }

    let handshake = &judge.connection.handshake;
    if request.method == Method::Initialize && handshake.phase() == Phase::New {
        judge.pass(&INITIALIZE_FIRST);
        judge.check(&INITIALIZE_ALONE, batch.is_empty(), || breach("The client put `initialize` in a batch."));
        return;
    }

    let is_beside_initialize = batch.iter().any(|message| message["method"] == Method::Initialize.name());
    if !conduct.lifecycle.is_garbled && !is_beside_initialize {
        check_order(judge, conduct, request);
    }
    if handshake.phase() >= Phase::Negotiated {
        check_agreement(judge, request);
    }
}

fn sent(judge: &Judge, request: &Request, when: &str) -> Breach {
    let found = breach(format!("The client sent `{}` {when}.", wire::clip(request.name, 60)));
    found.at("/method").citing(judge.connection.handshake.latest_message())
}

pub static WAITS: Rule = Rule {
    id: "lifecycle/client-waits-for-initialize",
    side: Side::Client,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#initialization"),
    need: Need::Trace("the client sends a request after `initialize`"),
    summary: "Until `initialize` is answered, the client requests nothing but ping.",
    fix: "Await the response before anything else.",
};

fn check_order(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    let handshake = &judge.connection.handshake;

    match handshake.phase() {
        Phase::New => {
            let has_tried = handshake.latest_message().is_some();
            let when = if has_tried { "although `initialize` had failed" } else { "before `initialize`" };
            judge.fail(&INITIALIZE_FIRST, sent(judge, request, when));
        }
        Phase::Initializing => judge.fail(&WAITS, sent(judge, request, "before `initialize` was answered")),
        // Over HTTP the notification may be on its way.
        Phase::Negotiated => {
            let found = sent(judge, request, "without `notifications/initialized`");
            conduct.debts.owe(judge, &INITIALIZED_SENT, Digest::default(), Due::AfterOrAtEnd(TIME_IN_TRANSIT), found);
        }
        Phase::Ready => judge.pass(&WAITS),
    }
}

pub static VERSION_RESPECTED: Rule = Rule {
    id: "lifecycle/version-respected",
    side: Side::Client,
    levels: &[(Level::Should, Span(V2024_11_05, V2025_03_26)), (Level::Must, Span(V2025_06_18, V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#operation"),
    need: Need::Trace("the client sends a request after `initialize`"),
    summary: "The client sends no method that the agreed revision lacks.",
    fix: "Look at the negotiated version before choosing a method.",
};

pub static NEGOTIATED_ONLY: Rule = Rule {
    id: "lifecycle/negotiated-capabilities-only",
    side: Side::Client,
    levels: &[(Level::Should, Span(V2024_11_05, V2025_03_26)), (Level::Must, Span(V2025_06_18, V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#operation"),
    need: Need::Trace("the client uses a feature of the server"),
    summary: "The client uses only the features that the server advertised.",
    fix: "Check the server's capabilities before each kind of request.",
};

fn check_agreement(judge: &mut Judge, request: &Request) {
    let (method, revision) = (request.method, judge.revision());
    if !method.span().has(revision) {
        let found = sent(judge, request, &format!("in a session of {revision}, which does not have it"));
        return judge.fail(&VERSION_RESPECTED, found);
    }
    judge.pass(&VERSION_RESPECTED);

    let (Some(capability), Some(agreement)) = (method.capability_in(revision), judge.connection.handshake.agreement())
    else {
        return;
    };
    if !method.is_for_server() {
        return;
    }

    if agreement.offers.has(capability) {
        judge.pass(&NEGOTIATED_ONLY);
    } else {
        let found = sent(judge, request, &format!("to a server that does not advertise `{}`", capability.path()));
        judge.fail(&NEGOTIATED_ONLY, found.facet(capability.path()));
    }
}

pub(super) fn on_change(judge: &mut Judge, conduct: &mut Conduct, shared: &mut Shared, change: Change<Phase>) {
    match change.input {
        HandshakeInput::ServerAccepts => shared.session = Some(Session { accepted: judge.mark, is_used: false }),
        HandshakeInput::ClientSendsInitialized => {
            conduct.debts.settle(&INITIALIZED_SENT, Digest::default());
            judge.pass(&INITIALIZED_SENT);
        }
        HandshakeInput::ClientSendsInitialize | HandshakeInput::ServerRefuses => {}
    }
}
