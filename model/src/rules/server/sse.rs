//! The HTTP+SSE transport of 2024-11-05: one stream for all that the server says, and an address to post to.

use super::{stdio, streams::wrong_status};
use crate::{Frame, Unreadable, Via, finding::breach, judge::Judge, rule::prelude::*, wire};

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

pub(crate) fn on_post(judge: &mut Judge, status: u16) {
    // The address dies with the stream that gave it.
    if judge.connection.streams.get_since().is_none() {
        return;
    }
    judge.check(&TWO_ENDPOINTS, !matches!(status, 404 | 405), || wrong_status("A POST to the endpoint", status, "2xx"));
}

/// An event whose name is absent or empty is a `message`.
pub(crate) fn event_type(via: &Via) -> &str {
    via.name.as_deref().filter(|name| !name.is_empty()).unwrap_or("message")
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

/// Says whether the event is to be read as messages.
pub(crate) fn on_event(judge: &mut Judge, via: &Via, frame: &Frame) -> bool {
    let name = event_type(via);
    if name == "endpoint" {
        judge.connection.streams.has_endpoint = true;
        let is_uri =
            std::str::from_utf8(&frame.bytes).is_ok_and(|uri| iri_string::types::IriReferenceStr::new(uri).is_ok());
        judge.check(&ENDPOINT_EVENT, is_uri, || breach("The `endpoint` event does not hold a URI."));
    }
    if name == "message" {
        stdio::on_encoding(judge, frame);
        // It may well be JSON, though beyond what is parsed.
        if matches!(frame.json, Err(Unreadable::Exotic(..) | Unreadable::TooLarge | Unreadable::NotUtf8)) {
            return true;
        }
    }
    let is_message = wire::messages(frame.value()).iter().all(|message| message.get("jsonrpc").is_some());
    if is_message && !judge.connection.streams.has_endpoint {
        judge.fail(&ENDPOINT_EVENT, breach("A message came before the `endpoint` event."));
    } else if is_message || name == "message" && frame.json != Err(Unreadable::Blank) {
        judge.check(&MESSAGE_EVENTS, is_message && name == "message", || {
            breach(format!("An event named {name:?} does not agree with its data."))
        });
    }
    is_message
}
