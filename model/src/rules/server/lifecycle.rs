//! The `initialize` handshake, version negotiation, ping, and staying within what was agreed.

use crate::{
    Capabilities, Level, Method, Phase, Revision,
    finding::breach,
    judge::{Judge, Notification, Response},
    rule::prelude::*,
    state::PendingRequest,
    wire::{self, brief},
};
use serde_json::Value;

const MAX_NEGOTIATIONS: usize = 64;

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

pub(crate) fn on_request(judge: &mut Judge, request: &PendingRequest, params: &Value) {
    if request.method == Method::Initialize && request.oddity.is_none() {
        judge.connection.phase = Phase::Initializing;
        judge.connection.client = Capabilities::read(&params["capabilities"]);
    }
}

pub static VERSION_RESPECTED: Rule = Rule {
    id: "lifecycle/version-respected",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2024_11_05, V2025_03_26)), (Level::Must, Span(V2025_06_18, V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#operation"),
    need: Need::Sight("returns content or sends notifications"),
    summary: "The server sends no method or kind of content that the agreed revision lacks. A client of that revision \
              cannot read it.",
    fix: "Look at the negotiated version and fall back, for example from a resource link to text.",
};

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

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if response.answers(Method::Initialize) {
        on_initialized(judge, response);
    } else if response.request.method == Method::Initialize && response.result().is_some() && !judge.modern() {
        // The session may now be under other terms than the ones known.
        judge.connection.client = Capabilities::ALL;
    }
    if response.answers(Method::Ping)
        && !response.request.is_batched
        && response.request.cancelled.is_none()
        && response.status.is_none_or(|status| status < 300)
        // What is no object at all is the fault of its shape.
        && response.result().is_none_or(Value::is_object)
    {
        let is_empty = |result: &Value| wire::members(result).all(|(key, _)| key == "_meta" || key == "resultType");
        judge.check(&PING_EMPTY, response.result().is_some_and(is_empty), || match response.result() {
            Some(result) => {
                breach(format!("The server answered `ping` with {}, not an empty result.", brief(result))).at("/result")
            }
            None => response.instead_of("an empty result"),
        });
    }
    if matches!(response.request.method, Method::CallTool | Method::GetPrompt) && response.result().is_some() {
        judge.pass(&VERSION_RESPECTED);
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

fn on_initialized(judge: &mut Judge, response: &Response) {
    let asked = &response.request.name;
    let is_real = Revision::of(asked).is_some();
    let Some(result) = response.result() else {
        judge.connection.phase = Phase::New;
        if !is_real && response.error().is_some() && !response.is_turned_away() {
            // The page that demands a counter-offer also shows an error in its place.
            judge.fail(&COUNTER_OFFER, response.instead_of("a version that it supports").at_most(Level::Should));
        }
        return;
    };
    judge.connection.phase = judge.connection.phase.max(Phase::Negotiated);
    judge.connection.offers = Some(Capabilities::read(&result["capabilities"]));
    judge.server.speaks_legacy = Some(true);
    let Some(offered) = result["protocolVersion"].as_str() else { return };
    let revision = Revision::of(offered).filter(|revision| !revision.is_modern());
    judge.connection.revision = revision.unwrap_or(judge.connection.revision);
    let place = "/result/protocolVersion";
    if offered == asked && is_real {
        judge.pass(&VERSION_ECHOED);
    } else if offered == asked {
        return judge.fail(
            &COUNTER_OFFER,
            breach(format!("The server agreed to {offered:?}, a version that does not exist.")).at(place),
        );
    } else if revision.is_some() {
        judge.pass(&COUNTER_OFFER);
    }
    if judge.server.negotiations.len() < MAX_NEGOTIATIONS {
        judge.server.negotiations.insert(asked.clone(), (offered.into(), [response.request.mark, judge.mark]));
    }
    compare_negotiations(judge);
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

/// Any version that the server has ever answered with is one that it supports.
fn compare_negotiations(judge: &mut Judge) {
    let negotiations = judge.server.negotiations.clone();
    for (asked, (offered, marks)) in negotiations.iter().filter(|(asked, (offered, _))| *asked != offered) {
        for (supported, proof) in negotiations.values().filter(|(supported, _)| Revision::of(supported).is_some()) {
            let cite = |text: String| breach(text).citing(marks.iter().chain(proof).copied());
            if supported == asked {
                judge.fail(
                    &VERSION_ECHOED,
                    cite(format!("The server supports {asked}, but answered it with {offered}.")),
                );
            } else if Revision::of(asked).is_none() && marks[1].0 != proof[1].0 {
                judge.check(&COUNTER_OFFER_LATEST, offered >= supported, || {
                    cite(format!("The server supports {supported}, but offered {offered} for an unknown version."))
                });
            }
        }
    }
}

pub(crate) fn on_other_revision(judge: &mut Judge, what: String, place: &str) {
    let rule = if judge.modern() { &super::jsonrpc::MESSAGE_VALID } else { &VERSION_RESPECTED };
    judge.fail(rule, breach(format!("{what}, which {} does not have.", judge.revision())).at(place));
}

pub static WAITS_FOR_INITIALIZED: Rule = Rule {
    id: "lifecycle/server-waits-for-initialized",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#initialization"),
    need: Need::Sight("sends a request to its client"),
    summary: "Until `notifications/initialized` arrives, the server requests nothing but ping.",
    fix: "Ask for roots and the like in the handler of that notification.",
};

pub static NEGOTIATED_ONLY: Rule = Rule {
    id: "lifecycle/negotiated-capabilities-only",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2024_11_05, V2025_03_26)), (Level::Must, Span(V2025_06_18, V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#operation"),
    need: Need::Sight("sends requests or resource updates"),
    summary: "The server uses only what the handshake declared: the client's roots, sampling and elicitation, and its \
              own subscriptions.",
    fix: "Check the client's capabilities before asking, and advertise `resources.subscribe` before sending updates.",
};

pub(crate) fn on_server_request(judge: &mut Judge, method: Method) {
    // A method that no server of this revision may send has been reported as such.
    if method == Method::Ping || judge.modern() || !method.span().has(judge.revision()) || method.is_from_client_only()
    {
        return;
    }
    let is_ready = judge.connection.phase == Phase::Ready;
    judge.check(&WAITS_FOR_INITIALIZED, is_ready, || {
        breach(format!("The server sent `{}` before `notifications/initialized`.", method.name())).at("/method")
    });
    if let Some(capability) = method.capability().filter(|_| judge.connection.phase > Phase::New) {
        judge.check(&NEGOTIATED_ONLY, judge.connection.client.has(capability), || {
            breach(format!(
                "The server sent `{}` to a client that did not declare `{}`.",
                method.name(),
                capability.path()
            ))
            .at("/method")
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
        Method::Log => &super::logging::CAPABILITY_DECLARED,
        _ => return,
    };
    if let Some((capability, is_offered)) = notification.method.capability().and_then(|c| Some((c, judge.offers(c)?))) {
        judge.check(rule, is_offered, || {
            breach(format!(
                "The server sent `{}` without advertising `{}`.",
                notification.method.name(),
                capability.path()
            ))
            .at("/method")
            .about("")
        });
    }
}
