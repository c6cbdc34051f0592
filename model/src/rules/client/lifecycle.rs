//! The handshake of a session, and keeping to what it settled.

use super::conduct::{CROSSING, Conduct, Due, Request, Shared};
use crate::{
    Capabilities, Digest, Mark, Method, Phase, Revision,
    finding::breach,
    judge::{Judge, Response},
    rule::prelude::*,
    wire,
};
use compact_str::CompactString;

pub static RULES: &[&Rule] =
    &[&INITIALIZE_FIRST, &INITIALIZE_ALONE, &WAITS, &INITIALIZED_SENT, &VERSION_RESPECTED, &NEGOTIATED_ONLY];

/// Kept apart from what the server's rules know, since those pass over a handshake that is odd in any way.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    phase: Option<Phase>,
    /// The latest message of the handshake.
    pub mark: Option<Mark>,
    pub declared: Capabilities,
    pub agreed: Option<Agreement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Agreement {
    pub version: CompactString,
    pub offers: Capabilities,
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

pub(super) fn on_request(judge: &mut Judge, c: &mut Conduct, request: &Request, is_batched: bool) {
    let (memory, name) = (&mut c.lifecycle, || wire::clip(request.name, 60));
    let early = |when: &str| breach(format!("The client sent `{}` {when}.", name())).at("/method").citing(memory.mark);
    match (request.method, memory.phase) {
        (Method::Ping, _) => return,
        (Method::Initialize, None | Some(Phase::New)) => {
            judge.pass(&INITIALIZE_FIRST);
            judge.check(&INITIALIZE_ALONE, !is_batched, || breach("The client put `initialize` in a batch."));
            (memory.phase, memory.mark) = (Some(Phase::Initializing), Some(judge.mark));
            memory.declared = Capabilities::read(&request.params["capabilities"]);
            return;
        }
        (_, None) => return judge.fail(&INITIALIZE_FIRST, early("before `initialize`")),
        (_, Some(Phase::New)) => return judge.fail(&INITIALIZE_FIRST, early("although `initialize` had failed")),
        (_, Some(Phase::Initializing)) => return judge.fail(&WAITS, early("before `initialize` was answered")),
        // Over HTTP the notification may be on its way.
        (_, Some(Phase::Negotiated)) => {
            let found = early("without `notifications/initialized`");
            c.debts.owe(judge, &INITIALIZED_SENT, Digest::default(), Due::AfterOrAtEnd(CROSSING), found);
        }
        (_, Some(Phase::Ready)) => judge.pass(&WAITS),
    }
    let revision = judge.revision();
    let exists = judge.check(&VERSION_RESPECTED, request.method.span().has(revision), || {
        early(&format!("in a session of {revision}, which does not have it"))
    });
    let needs_none = request.method == Method::Complete && revision == Revision::V2024_11_05;
    let needed = request.method.capability().filter(|_| exists && !needs_none && request.method.is_for_server());
    if let Some((capability, agreed)) = needed.zip(memory.agreed.as_ref()) {
        judge.check(&NEGOTIATED_ONLY, agreed.offers.has(capability), || {
            early(&format!("to a server that does not advertise `{}`", capability.path())).facet(capability.path())
        });
    }
}

pub(super) fn on_notification(judge: &mut Judge, c: &mut Conduct, method: Method) {
    if method == Method::Initialized && c.lifecycle.phase >= Some(Phase::Initializing) {
        c.lifecycle.phase = Some(Phase::Ready);
        c.debts.settle(&INITIALIZED_SENT, Digest::default());
        judge.pass(&INITIALIZED_SENT);
    }
}

pub(super) fn on_reply(judge: &Judge, c: &mut Conduct, shared: &mut Shared, response: &Response) {
    let memory = &mut c.lifecycle;
    if response.request.method != Method::Initialize || memory.agreed.is_some() {
        return;
    }
    memory.mark = Some(judge.mark);
    let Some(result) = response.result() else { return memory.phase = Some(Phase::New) };
    memory.phase = memory.phase.max(Some(Phase::Negotiated));
    memory.agreed = Some(Agreement {
        version: wire::text(&result["protocolVersion"]).into(),
        offers: Capabilities::read(&result["capabilities"]),
    });
    shared.session = Some((judge.mark, false));
}
