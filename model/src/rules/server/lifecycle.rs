//! The `initialize` handshake, version negotiation, ping, and staying within what was agreed.

use super::{jsonrpc, logging};
use crate::{
    Method, Revision,
    finding::breach,
    protocol::{Negotiation, Notification, Phase, Response},
    rule::prelude::*,
    rules::Judge,
    wire::{self, brief},
};

pub static RULES: &[&Rule] = &[
    &INITIALIZE_ANSWERED,
    &WAITS_FOR_INITIALIZED,
    &VERSION_RESPECTED,
    &NEGOTIATED_ONLY,
    &LIST_CHANGED_DECLARED,
    &VERSION_ECHOED,
    &COUNTER_OFFER,
    &COUNTER_OFFER_LATEST,
    &PING_EMPTY,
];

/// Checked with the shape of the result, in [`super::fields`].
pub static INITIALIZE_ANSWERED: Rule = Rule {
    id: "lifecycle/initialize-answered",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#initialization"),
    need: Need::Suite,
    summary: "The answer to `initialize` gives the protocol version, the server's capabilities and its name and \
              version.",
    fix: "Return `protocolVersion`, `capabilities` and `serverInfo`.",
};

pub static VERSION_RESPECTED: Rule = Rule {
    id: "lifecycle/version-respected",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2024_11_05, V2025_03_26)), (Level::Must, Span(V2025_06_18, V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#operation"),
    need: Need::ServerThat("returns content or sends notifications"),
    summary: "The server sends no method or kind of content that the agreed revision lacks. A client of that revision \
              cannot read it.",
    fix: "Look at the negotiated version and fall back, for example from a resource link to text.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if response.answers(Method::Initialize) {
        on_initialize(judge, response);
    }
    if response.answers(Method::Ping) {
        on_ping(judge, response);
    }

    // These results may hold kinds of content that only later revisions have.
    if matches!(response.request.method, Method::CallTool | Method::GetPrompt) && response.result().is_some() {
        judge.pass(&VERSION_RESPECTED);
    }
}

pub static PING_EMPTY: Rule = Rule {
    id: "ping/answered-empty",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/ping#behavior-requirements"),
    need: Need::Suite,
    summary: "`ping` is answered with an empty result. Hosts drop a server that fails it.",
    fix: "Answer `ping` with `{}`.",
};

fn on_ping(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if request.is_batched || request.cancelled.is_some() || response.status.is_some_and(|status| status >= 300) {
        return;
    }

    let Some(result) = response.result() else {
        return judge.fail(&PING_EMPTY, response.instead_of("an empty result"));
    };

    // The rules for shapes report a result that is not an object.
    if result.is_object() {
        let is_empty = wire::members(result).all(|(key, _)| key == "_meta" || key == "resultType");
        judge.check(&PING_EMPTY, is_empty, || {
            breach(format!("The server answered `ping` with {}, not an empty result.", brief(result))).at("/result")
        });
    }
}

pub static VERSION_ECHOED: Rule = Rule {
    id: "version/echoed-when-supported",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#version-negotiation"),
    need: Need::Suite,
    summary: "Asked for a version that it supports, the server answers with that version.",
    fix: "Return the requested version when it is in your list.",
};

pub static COUNTER_OFFER: Rule = Rule {
    id: "version/counter-offer",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#version-negotiation"),
    need: Need::Suite,
    summary: "Asked for a version that it does not know, the server offers one that it does. To echo any version \
              promises features that it lacks.",
    fix: "Compare the requested version with your list, and return your latest when it is not there.",
};

fn on_initialize(judge: &mut Judge, response: &Response) {
    let asked = &response.request.name;
    let is_real = Revision::of(asked).is_some();

    if !is_real && response.error().is_some() && !response.is_turned_away() {
        // The page that demands a counter-offer also shows an error in its place.
        judge.fail(&COUNTER_OFFER, response.instead_of("a version that it supports").at_most(Level::Should));
    }
    let Some(offered) = response.result().and_then(|result| result["protocolVersion"].as_str()) else { return };

    if offered == asked && !is_real {
        let found = breach(format!("The server agreed to {offered:?}, a version that does not exist."));
        return judge.fail(&COUNTER_OFFER, found.at("/result/protocolVersion"));
    }

    if offered == asked {
        judge.pass(&VERSION_ECHOED);
    } else if Revision::of(offered).is_some_and(|revision| !revision.is_modern()) {
        judge.pass(&COUNTER_OFFER);
    }
    compare_negotiations(judge);
}

/// Any version that the server has ever answered with is one that it supports.
fn compare_negotiations(judge: &mut Judge) {
    let negotiations = &judge.server.negotiations;

    for (asked, counter_offer) in negotiations.iter().filter(|(asked, negotiation)| *asked != negotiation.offered) {
        for proof in negotiations.values().filter(|proof| Revision::of(&proof.offered).is_some()) {
            on_counter_offer(judge, asked, counter_offer, proof);
        }
    }
}

pub static COUNTER_OFFER_LATEST: Rule = Rule {
    id: "version/counter-offer-is-latest",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#version-negotiation"),
    need: Need::Suite,
    summary: "The version offered instead of an unknown one is the latest that the server supports.",
    fix: "Fall back to your newest version, not your oldest.",
};

/// `proof` shows a version that the server supports.
fn on_counter_offer(judge: &mut Judge, asked: &str, counter_offer: &Negotiation, proof: &Negotiation) {
    let (offered, supported) = (&counter_offer.offered, &proof.offered);
    let marks = [counter_offer.request, counter_offer.response, proof.request, proof.response];

    if supported == asked {
        let found = breach(format!("The server supports {asked}, but answered it with {offered}."));
        judge.fail(&VERSION_ECHOED, found.citing(marks));
    } else if Revision::of(asked).is_none() && !counter_offer.response.is(proof.response) {
        judge.check(&COUNTER_OFFER_LATEST, offered >= supported, || {
            breach(format!("The server supports {supported}, but offered {offered} for an unknown version."))
                .citing(marks)
        });
    }
}

/// The server has sent something that the revision in use does not have. `what` is the start of a sentence.
pub(super) fn on_other_revision(judge: &mut Judge, what: String, place: &str) {
    let rule = if judge.is_modern() { &jsonrpc::MESSAGE_VALID } else { &VERSION_RESPECTED };
    judge.fail(rule, breach(format!("{what}, which {} does not have.", judge.revision())).at(place));
}

pub static WAITS_FOR_INITIALIZED: Rule = Rule {
    id: "lifecycle/server-waits-for-initialized",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#initialization"),
    need: Need::ServerThat("sends a request to its client"),
    summary: "Until `notifications/initialized` arrives, the server requests nothing but ping.",
    fix: "Ask for roots and the like in the handler of that notification.",
};

pub static NEGOTIATED_ONLY: Rule = Rule {
    id: "lifecycle/negotiated-capabilities-only",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2024_11_05, V2025_03_26)), (Level::Must, Span(V2025_06_18, V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#operation"),
    need: Need::ServerThat("sends requests or resource updates"),
    summary: "The server uses only what the handshake declared: the client's roots, sampling and elicitation, and its \
              own subscriptions.",
    fix: "Check the client's capabilities before asking, and advertise `resources.subscribe` before sending updates.",
};

pub(crate) fn on_server_request(judge: &mut Judge, method: Method) {
    // A method that no server of this revision may send has been reported as such.
    let may_be_sent = !judge.is_modern() && method.span().has(judge.revision()) && !method.is_from_client_only();
    if method == Method::Ping || !may_be_sent {
        return;
    }

    let (name, phase) = (method.name(), judge.connection.phase());
    judge.check(&WAITS_FOR_INITIALIZED, phase == Phase::Ready, || {
        breach(format!("The server sent `{name}` before `notifications/initialized`.")).at("/method")
    });

    if let Some(capability) = method.capability()
        && phase != Phase::New
    {
        judge.check(&NEGOTIATED_ONLY, judge.connection.handshake.usable_by_server().has(capability), || {
            let path = capability.path();
            breach(format!("The server sent `{name}` to a client that did not declare `{path}`.")).at("/method")
        });
    }
}

pub static LIST_CHANGED_DECLARED: Rule = Rule {
    id: "capability/list-changed-declared",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#capabilities"),
    need: Need::Tool("changes a list"),
    summary: "A `list_changed` notification is sent only for a list that advertises `listChanged`. Clients may ignore \
              it otherwise.",
    fix: "Set `listChanged: true` in that capability.",
};

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    judge.pass(&VERSION_RESPECTED);

    let rule = match notification.method {
        Method::ToolsChanged | Method::ResourcesChanged | Method::PromptsChanged => &LIST_CHANGED_DECLARED,
        Method::ResourceUpdated => &NEGOTIATED_ONLY,
        Method::Log => &logging::CAPABILITY_DECLARED,
        _ => return,
    };
    let Some(capability) = notification.method.capability() else { return };
    let Some(is_offered) = judge.offers(capability) else { return };

    judge.check(rule, is_offered, || {
        let (name, path) = (notification.method.name(), capability.path());
        breach(format!("The server sent `{name}` without advertising `{path}`.")).at("/method").about("")
    });
}
