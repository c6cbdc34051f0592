//! The rules, a file for each page of the specification, and the order in which an event is put to them.

pub mod client;
pub mod design;
pub mod effects;
pub mod server;

use crate::{
    Method, Oddity, Rule, Side,
    judge::{Judge, Notification, Response},
    state::PendingRequest,
    wire::{self, RequestId},
};
use effects::*;
use serde_json::Value;
use server::*;

/// The server's rules, by topic.
pub static TOPICS: &[(&str, &[&Rule])] = &[
    ("Robustness", robustness::RULES),
    ("Limits", limits::RULES),
    ("JSON-RPC", jsonrpc::RULES),
    ("Batches", batches::RULES),
    ("Results and error codes", results::RULES),
    ("Failures inside the server", failures::RULES),
    ("Fields of any message", fields::RULES),
    ("Keys of `_meta`", meta::RULES),
    ("Lifecycle", lifecycle::RULES),
    ("Stateless versioning", versioning::RULES),
    ("Statelessness", statelessness::RULES),
    ("Lists and pages", listing::RULES),
    ("Tools", tools::RULES),
    ("Arguments in headers", mirrored::RULES),
    ("Schema dialects", dialects::RULES),
    ("Resources", resources::RULES),
    ("Prompts", prompts::RULES),
    ("Completion", completion::RULES),
    ("Logging", logging::RULES),
    ("Progress", progress::RULES),
    ("Cancellation", cancellation::RULES),
    ("Round trips", round_trips::RULES),
    ("Sampling", sampling::RULES),
    ("Elicitation", elicitation::RULES),
    ("Roots", roots::RULES),
    ("Creating tasks", tasks::creation::RULES),
    ("The status of tasks", tasks::status::RULES),
    ("The outcome of tasks", tasks::outcome::RULES),
    ("Input for tasks", tasks::input::RULES),
    ("Access to tasks", tasks::access::RULES),
    ("Tasks that the client runs", tasks::requestor::RULES),
    ("Subscriptions", subscriptions::RULES),
    ("Change notifications", changes::RULES),
    ("Caching", caching::RULES),
    ("Connections and callers", connections::RULES),
    ("Side effects", mutation::RULES),
    ("Files, secrets and ports", exposure::RULES),
    ("stdio", stdio::RULES),
    ("HTTP streams", streams::RULES),
    ("Which stream a message takes", routing::RULES),
    ("Resuming a stream", resumption::RULES),
    ("The HTTP+SSE transport", sse::RULES),
    ("Origins", origin::RULES),
    ("HTTP sessions", sessions::RULES),
    ("HTTP headers", headers::RULES),
    ("Authorization", authorization::RULES),
    ("Signing in", sign_in::RULES),
    ("Fixtures", fixtures::RULES),
    ("Design", design::RULES),
];

/// The topics of both sides, the server's first.
pub fn topics() -> impl Iterator<Item = &'static (&'static str, &'static [&'static Rule])> {
    TOPICS.iter().chain(client::TOPICS)
}

/// The rules of both sides. An id is unique within its side.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    topics().flat_map(|(_, rules)| rules.iter().copied())
}

pub fn of(side: Side) -> impl Iterator<Item = &'static Rule> {
    all().filter(move |rule| rule.side == side)
}

/// Where both sides have a rule with this id, the server's.
pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}

pub(crate) fn on_request(judge: &mut Judge, id: &RequestId, request: &PendingRequest, params: &Value) {
    lifecycle::on_request(judge, request, params);
    logging::on_request(judge, request);
    client::tools::on_own_request(judge, request);
    subscriptions::on_request(judge, id, request, params);
    fixtures::on_request(judge, request);
    tasks::on_request(judge, request, params);
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    // The revision that a handshake settles on is the one that judges it.
    lifecycle::on_response(judge, response);
    jsonrpc::on_response(judge, response);
    round_trips::on_response(judge, response);
    results::on_response(judge, response);
    elicitation::on_response(judge, response);
    cancellation::on_response(judge, response);
    progress::on_response(judge, response);
    crate::outage::on_response(judge, response);
    // A cancelled request may end in any way, and one that was turned away at the door says nothing of its method.
    let is_turned_away = response.is_turned_away() || sessions::is_refused_for_leftover(response);
    if response.request.cancelled.is_some() || is_turned_away {
        return;
    }
    if handshake::is_demanded(judge, response) {
        return;
    }
    headers::on_response(judge, response);
    if headers::is_refused_for_capitals(judge, response) {
        return;
    }
    tasks::on_response(judge, response);
    if matches!(response.code(), Some(wire::MISSING_CAPABILITY | wire::HEADER_MISMATCH))
        && response.request.oddity.is_none_or(|oddity| !oddity.is_malformed())
    {
        return;
    }
    jsonrpc::on_odd_response(judge, response);
    failures::on_response(judge, response);
    exposure::on_response(judge, response);
    statelessness::on_response(judge, response);
    batches::on_response(judge, response);
    versioning::on_response(judge, response);
    listing::on_response(judge, response);
    tools::on_response(judge, response);
    resources::on_response(judge, response);
    prompts::on_response(judge, response);
    completion::on_response(judge, response);
    logging::on_response(judge, response);
    subscriptions::on_response(judge, response);
    sightings::on_response(judge, response);
    caching::on_response(judge, response);
    asking::on_response(judge, response);
    roots::on_response(judge, response);
    fixtures::on_response(judge, response);
    design::on_response(judge, response);
}

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    lifecycle::on_notification(judge, notification);
    routing::on_notification(judge, notification);
    progress::on_notification(judge, notification);
    logging::on_notification(judge, notification);
    exposure::on_notification(judge, notification);
    cancellation::on_notification(judge, notification);
    subscriptions::on_notification(judge, notification);
    changes::on_notification(judge, notification);
    elicitation::on_notification(judge, notification);
    fixtures::on_notification(judge, notification);
    tasks::on_notification(judge, notification);
}

pub(crate) fn on_server_request(judge: &mut Judge, id: &Value, method: Method, params: &Value) {
    jsonrpc::on_server_request(judge, id);
    lifecycle::on_server_request(judge, method);
    results::on_server_request(judge);
    progress::on_server_request(judge, id, params);
    tasks::on_server_request(judge, id, method, params);
}

/// A request has ended with no response, and nobody waited out a time-out for it.
pub(crate) fn on_silence(judge: &mut Judge, request: &PendingRequest) {
    jsonrpc::on_silence(judge, request);
    batches::on_silence(judge, request);
    cancellation::on_silence(judge, request);
}

/// A request has timed out on a server that answers others.
pub(crate) fn on_timeout(judge: &mut Judge, id: &RequestId, request: &PendingRequest) {
    if request.is_listen() {
        subscriptions::on_timeout(judge, id);
    } else if request.oddity == Some(Oddity::OtherRelatedTask)
        && request.method == Method::GetTask
        && judge.process.has_overtaken(request.order)
    {
        tasks::access::on_unanswered(judge, request);
    } else if request.is_awaited() && !request.is_overdue(judge.now) {
        jsonrpc::on_timeout(judge, id, request);
    } else {
        on_silence(judge, request);
    }
}

pub(crate) fn on_closing(judge: &mut Judge) {
    judge.connection.closing = Some(judge.mark);
    robustness::on_closing(judge);
    limits::on_closing(judge);
}
