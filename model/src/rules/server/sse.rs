//! The HTTP+SSE transport of 2024-11-05: one stream for all that the server says, and an address to post to.

use super::{stdio, streams::wrong_status};
use crate::{Frame, Unreadable, Via, finding::breach, protocol::event_type, rule::prelude::*, rules::Judge};
use iri_string::types::IriReferenceStr;

pub static RULES: &[&Rule] = &[&TWO_ENDPOINTS, &ENDPOINT_EVENT, &MESSAGE_EVENTS];

pub static TWO_ENDPOINTS: Rule = Rule {
    id: "sse/two-endpoints",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: &[Transport::Sse],
    clause: Clause::At("basic/transports#http-with-sse"),
    need: Need::Suite,
    summary: "The address in the `endpoint` event takes the client's messages by POST.",
    fix: "Route it, and mind any path prefix that a proxy adds.",
};

pub(super) fn on_post(judge: &mut Judge, status: u16) {
    // The address dies with the stream that gave it.
    if judge.connection.streams.get_since().is_none() {
        return;
    }

    let exists = !matches!(status, 404 | 405);
    judge.check(&TWO_ENDPOINTS, exists, || wrong_status("A POST to the endpoint", status, "2xx"));
}

pub static ENDPOINT_EVENT: Rule = Rule {
    id: "sse/endpoint-event",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: &[Transport::Sse],
    clause: Clause::At("basic/transports#http-with-sse"),
    need: Need::Suite,
    summary: "A new stream begins with an `endpoint` event that holds a URI.",
    fix: "Send it first, with the bare URI as its data.",
};

pub static MESSAGE_EVENTS: Rule = Rule {
    id: "sse/message-events",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: &[Transport::Sse],
    clause: Clause::At("basic/transports#http-with-sse"),
    need: Need::Suite,
    summary: "Messages arrive as JSON in events named `message`. Clients ignore other events.",
    fix: "Name the event `message`.",
};

/// `is_message`: its data is meant as JSON-RPC.
pub(super) fn on_event(judge: &mut Judge, via: &Via, frame: &Frame, is_message: bool) {
    let name = event_type(via);
    if name == "endpoint" {
        let is_uri = std::str::from_utf8(&frame.bytes).is_ok_and(|uri| IriReferenceStr::new(uri).is_ok());
        judge.check(&ENDPOINT_EVENT, is_uri, || breach("The `endpoint` event does not hold a URI."));
    }
    if name == "message" {
        stdio::on_encoding(judge, frame);
    }

    // Other rules report a message that is beyond the parser.
    if is_message && frame.json.is_err() {
        return;
    }

    let claims_message = name == "message" && frame.json != Err(Unreadable::Blank);
    if is_message && !judge.connection.streams.has_endpoint {
        judge.fail(&ENDPOINT_EVENT, breach("A message came before the `endpoint` event."));
    } else if is_message || claims_message {
        judge.check(&MESSAGE_EVENTS, is_message && claims_message, || {
            breach(format!("An event named {name:?} does not agree with its data."))
        });
    }
}
