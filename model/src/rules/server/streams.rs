//! HTTP responses: their statuses and media types, and how a request's stream begins and ends.

use super::{authorization, jsonrpc, resumption, routing, sign_in, sse, stdio};
use crate::{
    Access, End, StreamId, Unreadable,
    finding::{Breach, breach},
    mirror,
    protocol::{Content, Delivery, EndedStream, PendingRequest, Purpose, Stream},
    rule::prelude::*,
    rules::Judge,
    status::is_turned_away,
    waits::STREAM_LINGER,
};
use http::{HeaderMap, header};

pub static RULES: &[&Rule] = &[
    &ENDPOINT_POST,
    &CONTENT_TYPE,
    &NOTIFICATION_202,
    &RESPONSE_202,
    &REFUSED_STATUS,
    &INCLUDES_RESPONSE,
    &NOT_CLOSED_EARLY,
    &RETRY_BEFORE_DISCONNECT,
    &PRIMING_EVENT,
    &ENDS_AFTER_RESPONSE,
    &NO_BUFFERING,
];

/// `what` begins the sentence.
pub(super) fn wrong_status(what: &str, status: u16, expected: &str) -> Breach {
    breach(format!("{what} got HTTP {status}, not {expected}.")).at("status")
}

/// `what` is an odd request, in words.
pub(super) fn wrong_answer(what: &str, status: u16, expected: &str) -> Breach {
    breach(format!("The server answered {what} with HTTP {status}, not {expected}.")).at("status")
}

pub static REFUSED_STATUS: Rule = Rule {
    id: "http/notification-refused-error-status",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#sending-messages",
        legacy: "basic/transports#sending-messages-to-the-server",
    },
    need: Need::ServerThat("refuses a notification"),
    summary: "A notification that is refused gets an HTTP error status.",
    fix: "Answer 400 instead of putting an error in a 200.",
};

pub(crate) fn on_head(judge: &mut Judge, id: StreamId, stream: &Stream, status: u16, headers: &HeaderMap) {
    if stream.oddity.is_some() || is_turned_away(status) || stream.is_session_expiry() {
        return;
    }

    match stream.purpose {
        Purpose::Requests if judge.transport() == Transport::Sse => sse::on_post(judge, status),
        Purpose::Requests => on_post(judge, stream, status, headers),
        Purpose::Notification if status >= 400 => judge.pass(&REFUSED_STATUS),
        Purpose::Get => routing::on_get(judge, id, stream, status),
        _ => {}
    }

    if stream.is_event_stream() {
        check_buffering(judge, headers);
    }
}

pub static ENDPOINT_POST: Rule = Rule {
    id: "http/endpoint-post",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#sending-messages",
        legacy: "basic/transports#streamable-http",
    },
    need: Need::Suite,
    summary: "One path takes every message by POST.",
    fix: "Route all POSTs to the MCP handler, whatever their method or headers.",
};

pub static CONTENT_TYPE: Rule = Rule {
    id: "http/request-content-type",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#sending-messages",
        legacy: "basic/transports#sending-messages-to-the-server",
    },
    need: Need::Suite,
    summary: "A request is answered as `application/json` or `text/event-stream`, with a body of that type.",
    fix: "Set Content-Type, and put nothing but JSON-RPC in the body.",
};

fn on_post(judge: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    // The POST of a cancelled request has to end somehow, and should hold no response.
    let is_plain =
        |request: &PendingRequest| request.oddity.is_none() && !request.is_batched && request.cancelled.is_none();
    if !stream.requests.iter().all(|id| judge.connection.pending_request(id).is_some_and(is_plain)) {
        return;
    }

    judge.check(&ENDPOINT_POST, status != 405, || wrong_status("A POST", status, "a response"));

    if !stream.is_refused() {
        judge.check(&CONTENT_TYPE, stream.is_event_stream() || mirror::has_media_type(headers, mirror::JSON), || {
            let found = mirror::header(headers, header::CONTENT_TYPE);
            breach(format!("A request got HTTP {status} with the Content-Type {found:?}.")).at("content-type")
        });
    }
}

pub static NO_BUFFERING: Rule = Rule {
    id: "http/no-buffering-header",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#receiving-messages"),
    need: Need::ServerThat("answers with event streams"),
    summary: "An event stream has `X-Accel-Buffering: no`, or proxies hold its events back.",
    fix: "Add the header.",
};

fn check_buffering(judge: &mut Judge, headers: &HeaderMap) {
    let is_nginx = ["nginx", "openresty"].iter().any(|name| mirror::header(headers, "server").starts_with(name));
    let may_be_behind_nginx = is_nginx || judge.connection.link.access == Access::Remote;

    if mirror::header(headers, "x-accel-buffering").eq_ignore_ascii_case("no") {
        judge.pass(&NO_BUFFERING);
    } else if may_be_behind_nginx {
        judge.doubt(&NO_BUFFERING, "No `X-Accel-Buffering` arrived, but nginx takes it out when it acts on it.");
    } else {
        judge.fail(&NO_BUFFERING, breach("An event stream lacks `X-Accel-Buffering: no`.").about(""));
    }
}

pub(crate) fn on_delivery(judge: &mut Judge, delivery: &Delivery) {
    let Delivery { via, frame, .. } = *delivery;
    let Some(stream) = judge.connection.streams.get(via.stream) else { return };

    match delivery.content {
        Content::Metadata if stream.status == Some(200) => {
            sign_in::on_metadata(judge, stream, frame.value());
            authorization::on_metadata(judge, stream, frame.value());
        }
        Content::Metadata | Content::Refusal { .. } => {}
        Content::SseEvent { is_message } => sse::on_event(judge, via, frame, is_message),
        Content::Skipped => on_event(judge, stream, delivery),
        Content::Unasked | Content::NotificationRefused => {
            on_event(judge, stream, delivery);
            on_unasked_body(judge, stream, delivery);
        }
        Content::Messages => {
            on_event(judge, stream, delivery);
            on_messages(judge, stream, delivery);
        }
        Content::Distinct { duplicate_of } => {
            on_event(judge, stream, delivery);
            on_messages(judge, stream, delivery);
            routing::on_distinct_message(judge, duplicate_of);
        }
    }
}

pub static PRIMING_EVENT: Rule = Rule {
    id: "http/priming-event",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::ServerThat("answers with event streams"),
    summary: "A stream opens with an event that has an id and no data, so that the client can resume it from the \
              start.",
    fix: "Give the transport an event store, or answer in plain JSON.",
};

/// Judges an event of Streamable HTTP by its fields, whatever its data.
fn on_event(judge: &mut Judge, stream: &Stream, delivery: &Delivery) {
    // The stream that answers `initialize` opens before it is known whether the session's revision has priming.
    let handshake = &judge.connection.handshake;
    let is_negotiated = handshake.offers().is_some() && !handshake.latest_message().is_some_and(|at| at.is(judge.mark));
    let wants_priming = stream.is_event_stream() && stream.purpose == Purpose::Requests && is_negotiated;

    let is_blank = delivery.frame.json == Err(Unreadable::Blank);
    if wants_priming && delivery.is_first && (delivery.via.id.is_some() || !is_blank) {
        judge.check(&PRIMING_EVENT, is_blank, || {
            breach("An event stream did not open with an event that has an id and no data.").about("")
        });
    }

    if let Some(event_id) = delivery.event_id {
        resumption::on_event_id(judge, delivery.via, event_id);
    }
}

fn on_unasked_body(judge: &mut Judge, stream: &Stream, delivery: &Delivery) {
    if stream.purpose == Purpose::Notification && delivery.has_response {
        let why = "A notification's POST got a response, which a rule of HTTP judges.";
        judge.doubt(&jsonrpc::NOTIFICATION_NOT_ANSWERED, why);
    }

    if delivery.content == Content::NotificationRefused {
        let found = breach("A notification was refused with a JSON-RPC error under a success status.");
        judge.fail(&REFUSED_STATUS, found.citing(stream.head_mark()));
    }
}

fn on_messages(judge: &mut Judge, stream: &Stream, delivery: &Delivery) {
    let frame = delivery.frame;

    match stream.purpose {
        Purpose::Get => routing::on_get_message(judge, delivery.has_response),
        Purpose::Resume(resumed) if delivery.has_response => resumption::on_response(judge, resumed, frame.value()),
        _ => {}
    }

    if frame.json == Err(Unreadable::NotJson) && stream.purpose != Purpose::Junk && stream.oddity.is_none() {
        judge.fail(&CONTENT_TYPE, breach("The body of a response is not JSON."));
    }
    stdio::on_encoding(judge, frame);
}

pub static NOTIFICATION_202: Rule = Rule {
    id: "http/notification-accepted-202",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#sending-messages",
        legacy: "basic/transports#sending-messages-to-the-server",
    },
    need: Need::Suite,
    summary: "A notification that is accepted gets status 202 and no body.",
    fix: "Answer 202, not 200 or 204, and write nothing.",
};

pub static RESPONSE_202: Rule = Rule {
    id: "http/response-accepted-202",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::ServerThat("sends a request to its client"),
    summary: "A client's response that is accepted gets status 202 and no body.",
    fix: "Answer 202, not 200 or 204, and write nothing.",
};

pub(crate) fn on_end(judge: &mut Judge, ended: &EndedStream) {
    let stream = &ended.stream;
    if stream.is_refused() || judge.transport() != Transport::Http {
        return;
    }

    match stream.purpose {
        Purpose::Notification if !stream.has_refused_notification => {
            check_accepted(judge, stream, &NOTIFICATION_202, "notification");
        }
        Purpose::Response => check_accepted(judge, stream, &RESPONSE_202, "response"),
        Purpose::Requests if *ended.how == End::Dropped => on_left_open(judge, stream),
        Purpose::Requests => on_closed_by_server(judge, ended),
        _ => {}
    }
}

/// The POST of anything but a request gets 202 and no body.
fn check_accepted(judge: &mut Judge, stream: &Stream, rule: &'static Rule, what: &str) {
    let (Some(status), None) = (stream.status, stream.oddity) else { return };

    judge.check(rule, status == 202 && !stream.has_body, || {
        let body = if stream.has_body { "a body" } else { "no body" };
        breach(format!("A {what} got HTTP {status} and {body}, not 202 and no body.")).citing(stream.head_mark())
    });
}

pub static ENDS_AFTER_RESPONSE: Rule = Rule {
    id: "http/stream-ends-after-response",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#receiving-messages",
        legacy: "basic/transports#sending-messages-to-the-server",
    },
    need: Need::ServerThat("answers with event streams"),
    summary: "A stream ends once its response is out. Each one left open holds a connection.",
    fix: "End the HTTP response after the JSON-RPC response.",
};

/// The client has hung up on the stream of a request.
fn on_left_open(judge: &mut Judge, stream: &Stream) {
    if stream.requests.len() == 1 && stream.answered.is_some_and(|at| at + STREAM_LINGER <= judge.now) {
        let found = breach("A stream stayed open after its response.");
        judge.fail(&ENDS_AFTER_RESPONSE, found.citing(stream.head_mark()).about(""));
    }
}

pub static INCLUDES_RESPONSE: Rule = Rule {
    id: "http/stream-includes-response",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_11_25)), (Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#receiving-messages",
        legacy: "basic/transports#sending-messages-to-the-server",
    },
    need: Need::Suite,
    summary: "The HTTP response to a request holds its JSON-RPC response, whole.",
    fix: "Keep the stream open until the response is written.",
};

pub static NOT_CLOSED_EARLY: Rule = Rule {
    id: "http/stream-not-closed-early",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::ServerThat("answers with event streams"),
    summary: "A stream stays open until its response is out. Clients of this revision do not poll.",
    fix: "Close early only in sessions of 2025-11-25.",
};

pub static RETRY_BEFORE_DISCONNECT: Rule = Rule {
    id: "http/retry-before-disconnect",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::ServerThat("closes a stream for the client to resume"),
    summary: "Before it drops an unfinished stream, the server says with `retry` when to come back.",
    fix: "Send a `retry` field first.",
};

fn on_closed_by_server(judge: &mut Judge, ended: &EndedStream) {
    let (stream, head) = (&ended.stream, ended.stream.head_mark());
    let is_across_network = matches!(judge.connection.link.access, Access::Remote | Access::Observed);

    if ended.may_resume {
        judge.fail(&NOT_CLOSED_EARLY, breach("The server closed a stream before its response.").citing(head));
        judge.check(&RETRY_BEFORE_DISCONNECT, stream.has_retry, || {
            breach("The server closed a stream before its response, with no `retry`.").citing(head)
        });
    } else if ended.is_awaited && matches!(ended.how, End::Broken(_)) && is_across_network {
        judge.doubt(&INCLUDES_RESPONSE, "A response broke off, which may have been the network's doing.");
    } else if ended.is_awaited && stream.oddity.is_none() {
        let how = if let End::Broken(why) = ended.how { format!("broke off ({why})") } else { "ended".into() };
        let found = breach(format!("The HTTP response to a request {how} without its JSON-RPC response."));
        judge.fail(&INCLUDES_RESPONSE, found.citing(head));
    } else if stream.answered.is_some() {
        judge.pass(&INCLUDES_RESPONSE);
        if stream.is_event_stream() {
            judge.pass(&NOT_CLOSED_EARLY);
            judge.pass(&ENDS_AFTER_RESPONSE);
        }
    }
}
