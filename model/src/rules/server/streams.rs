//! HTTP responses: their statuses and media types, and how a request's stream begins and ends.

use super::{authorization, headers, jsonrpc, origin, refusals, resumption, routing, sessions, sign_in, sse, stdio};
use crate::{
    Access, Digest, End, Frame, HttpRequest, HttpTarget, Oddity, StreamId, Transport, Unreadable, Via,
    finding::{Breach, breach},
    judge::Judge,
    mirror,
    rule::prelude::*,
    state::{PendingRequest, Purpose, Quirks, Stream},
    waits::STREAM_LINGER,
    wire,
};
use http::HeaderMap;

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

/// Whether the status turns a request away for reasons that have nothing to do with MCP.
pub(crate) fn is_turned_away(status: u16) -> bool {
    matches!(status, 300..=399 | 401..=403 | 407 | 413 | 421 | 431 | 451) || refusals::is_from_gateway(status)
}

pub(crate) fn wrong_status(what: &str, status: u16, expected: &str) -> Breach {
    breach(format!("{what} got HTTP {status}, not {expected}.")).at("status")
}

pub(crate) fn on_request(
    judge: &mut Judge,
    request: &HttpRequest,
    purpose: Option<Purpose>,
    oddity: Option<Oddity>,
    quirks: Quirks,
) {
    let streams = &mut judge.connection.streams;
    let resumed =
        request.headers.get(mirror::LAST_EVENT_ID).map(|id| streams.event_ids.get(&Digest::of(id.as_bytes())));
    let purpose = purpose.unwrap_or(match (&request.verb, resumed) {
        (&http::Method::GET, _) if request.target != HttpTarget::Endpoint => Purpose::Other,
        (&http::Method::GET, None) => Purpose::Get,
        (&http::Method::GET, Some(Some((origin, _)))) => Purpose::Resume(*origin),
        (&http::Method::DELETE, _) => Purpose::Delete,
        _ => Purpose::Other,
    });
    let stream = Stream {
        provocation: judge.provocation.clone(),
        purpose,
        target: request.target.clone(),
        oddity,
        session: request.headers.get(mirror::SESSION).map(|id| Digest::of(id.as_bytes())),
        host: request.headers.get(http::header::HOST).and_then(|host| host.to_str().ok()).map(Into::into),
        requests: judge.correlation.begun.clone(),
        quirks,
        status: None,
        head: None,
        is_event_stream: false,
        has_body: false,
        has_event_id: false,
        has_retry: false,
        answered: None,
    };
    streams.open.insert(request.stream, stream);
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

pub static REFUSED_STATUS: Rule = Rule {
    id: "http/notification-refused-error-status",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#sending-messages",
        legacy: "basic/transports#sending-messages-to-the-server",
    },
    need: Need::Sight("refuses a notification"),
    summary: "A notification that is refused gets an HTTP error status.",
    fix: "Answer 400 instead of putting an error in a 200.",
};

pub(crate) fn on_head(judge: &mut Judge, id: StreamId, status: u16, headers: &HeaderMap) {
    let Some(stream) = judge.connection.streams.open.get_mut(&id) else { return };
    (stream.status, stream.head) = (Some(status), Some((judge.mark, judge.now)));
    stream.is_event_stream = status == 200 && mirror::has_media_type(headers, mirror::EVENT_STREAM);
    let stream = stream.clone();
    judge.provocation = stream.provocation.clone();
    if refusals::is_from_gateway(status) {
        return;
    }
    sign_in::on_head(judge, &stream, status, headers);
    authorization::on_head(judge, &stream, status, headers);
    origin::on_head(judge, &stream, status, headers);
    sessions::on_head(judge, &stream, status, headers);
    headers::on_head(judge, &stream, status);
    if stream.oddity.is_some() || is_turned_away(status) || sessions::is_expiry(&stream) {
        return;
    }
    // The POST of a cancelled request has to end somehow, and should hold no response.
    let is_plain =
        |request: &PendingRequest| request.oddity.is_none() && !request.is_batched && request.cancelled.is_none();
    let is_ordinary = stream.requests.iter().all(|id| judge.connection.pending_request(id).is_some_and(is_plain));
    match stream.purpose {
        Purpose::Requests if judge.transport() == Transport::Sse => sse::on_post(judge, status),
        Purpose::Requests if is_ordinary && status >= 300 => {
            judge.check(&ENDPOINT_POST, status != 405, || wrong_status("A POST", status, "a response"));
        }
        Purpose::Requests if is_ordinary => {
            judge.pass(&ENDPOINT_POST);
            judge.check(&CONTENT_TYPE, stream.is_event_stream || mirror::has_media_type(headers, mirror::JSON), || {
                let found = mirror::header(headers, http::header::CONTENT_TYPE);
                breach(format!("A request got HTTP {status} with the Content-Type {found:?}.")).at("content-type")
            });
        }
        Purpose::Notification if status >= 400 => judge.pass(&REFUSED_STATUS),
        Purpose::Get => routing::on_get(judge, id, &stream, status),
        _ => {}
    }
    if stream.is_event_stream {
        on_buffering(judge, headers);
    }
}

pub static NO_BUFFERING: Rule = Rule {
    id: "http/no-buffering-header",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#receiving-messages"),
    need: Need::Sight("answers with event streams"),
    summary: "An event stream has `X-Accel-Buffering: no`, or proxies hold its events back.",
    fix: "Add the header.",
};

fn on_buffering(judge: &mut Judge, headers: &HeaderMap) {
    let is_unbuffered = mirror::header(headers, "x-accel-buffering").eq_ignore_ascii_case("no");
    let is_nginx = ["nginx", "openresty"].iter().any(|name| mirror::header(headers, "server").starts_with(name));
    if !is_unbuffered && (is_nginx || judge.connection.link.access == Access::Remote) {
        judge.doubt(&NO_BUFFERING, "No `X-Accel-Buffering` arrived, but nginx takes it out when it acts on it.");
    } else {
        judge
            .check(&NO_BUFFERING, is_unbuffered, || breach("An event stream lacks `X-Accel-Buffering: no`.").about(""));
    }
}

pub static PRIMING_EVENT: Rule = Rule {
    id: "http/priming-event",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::Sight("answers with event streams"),
    summary: "A stream opens with an event that has an id and no data, so that the client can resume it from the \
              start.",
    fix: "Give the transport an event store, or answer in plain JSON.",
};

/// Says whether the frame is to be read as messages.
pub(crate) fn on_frame(judge: &mut Judge, via: &Via, frame: &Frame) -> bool {
    let Some(stream) = judge.connection.streams.open.get_mut(&via.stream) else { return false };
    let is_blank = frame.json == Err(Unreadable::Blank);
    let is_first = !stream.has_body && !stream.has_event_id;
    let is_response =
        wire::messages(frame.value()).iter().any(|message| message.get("result").or(message.get("error")).is_some());
    stream.has_body |= !is_blank;
    stream.has_event_id |= via.id.as_ref().is_some_and(|id| !id.is_empty());
    stream.has_retry |= via.retry.is_some();
    stream.answered = stream.answered.or(is_response.then_some(judge.now));
    let stream = stream.clone();
    if judge.transport() != Transport::Sse || stream.purpose != Purpose::Get {
        judge.provocation = stream.provocation.clone();
    }
    if !stream.is_for_endpoint() {
        if stream.status == Some(200) {
            sign_in::on_metadata(judge, &stream, frame.value());
            authorization::on_metadata(judge, &stream, frame.value());
        }
        return false;
    }
    if stream.is_refused() {
        return !stream.requests.is_empty() && frame.value()["jsonrpc"] == "2.0" && frame.value()["error"].is_object();
    }
    if judge.transport() == Transport::Sse {
        return stream.purpose == Purpose::Get && stream.oddity.is_none() && sse::on_event(judge, via, frame);
    }
    // The stream that answers `initialize` opens before it is known whether the session's revision has priming.
    let wants_priming =
        stream.is_event_stream && stream.purpose == Purpose::Requests && judge.connection.offers.is_some();
    if wants_priming && is_first && (via.id.is_some() || !is_blank) {
        judge.check(&PRIMING_EVENT, is_blank, || {
            breach("An event stream did not open with an event that has an id and no data.").about("")
        });
    }
    let is_new =
        via.id.as_deref().is_none_or(|id| id.is_empty() || resumption::on_event_id(judge, &stream, via.stream, id));
    if is_blank || !is_new || sse::event_type(via) != "message" {
        return false;
    }
    if stream.purpose == Purpose::Notification && is_response {
        judge.doubt(
            &jsonrpc::NOTIFICATION_NOT_ANSWERED,
            "A notification's POST got a response, which a rule of HTTP judges.",
        );
    }
    match stream.purpose {
        Purpose::Notification if frame.value().get("error").is_some() && stream.oddity.is_none() => {
            judge.fail(
                &REFUSED_STATUS,
                breach("A notification was refused with a JSON-RPC error under a success status.")
                    .citing(stream.head.map(|(mark, _)| mark)),
            );
            judge.connection.streams.open.entry(via.stream).and_modify(|stream| stream.purpose = Purpose::Other);
            return false;
        }
        Purpose::Notification | Purpose::Response | Purpose::Delete | Purpose::Other => return false,
        Purpose::Get if judge.modern() => return false,
        Purpose::Get => routing::on_get_message(judge, is_response),
        Purpose::Resume(origin) if is_response => resumption::on_client_response(judge, origin, frame.value()),
        _ => {}
    }
    if frame.json == Err(Unreadable::NotJson) && stream.purpose != Purpose::Junk && stream.oddity.is_none() {
        judge.fail(&CONTENT_TYPE, breach("The body of a response is not JSON."));
    }
    stdio::on_encoding(judge, frame);
    is_response || routing::on_delivery(judge, via.stream, frame)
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
    need: Need::Sight("sends a request to its client"),
    summary: "A client's response that is accepted gets status 202 and no body.",
    fix: "Answer 202, not 200 or 204, and write nothing.",
};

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
    need: Need::Sight("answers with event streams"),
    summary: "A stream stays open until its response is out. Clients of this revision do not poll.",
    fix: "Close early only in sessions of 2025-11-25.",
};

pub static RETRY_BEFORE_DISCONNECT: Rule = Rule {
    id: "http/retry-before-disconnect",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::Sight("closes a stream for the client to resume"),
    summary: "Before it drops an unfinished stream, the server says with `retry` when to come back.",
    fix: "Send a `retry` field first.",
};

pub static ENDS_AFTER_RESPONSE: Rule = Rule {
    id: "http/stream-ends-after-response",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#receiving-messages",
        legacy: "basic/transports#sending-messages-to-the-server",
    },
    need: Need::Sight("answers with event streams"),
    summary: "A stream ends once its response is out. Each one left open holds a connection.",
    fix: "End the HTTP response after the JSON-RPC response.",
};

/// Says whether the client should resume the stream to get what it still awaits.
pub(crate) fn on_end(judge: &mut Judge, stream: &Stream, how: &End, is_awaited: bool) -> bool {
    let head = stream.head.map(|(mark, _)| mark);
    if stream.is_refused() || judge.transport() != Transport::Http {
        return false;
    }
    if let (Purpose::Notification | Purpose::Response, Some(status), None) =
        (stream.purpose, stream.status, stream.oddity)
    {
        let (rule, what) = if stream.purpose == Purpose::Response {
            (&RESPONSE_202, "response")
        } else {
            (&NOTIFICATION_202, "notification")
        };
        judge.check(rule, status == 202 && !stream.has_body, || {
            let body = if stream.has_body { "a body" } else { "no body" };
            breach(format!("A {what} got HTTP {status} and {body}, not 202 and no body.")).citing(head)
        });
    }
    if stream.purpose != Purpose::Requests || *how == End::Dropped {
        on_left_open(judge, stream);
        return false;
    }
    let may_resume = is_awaited && stream.has_event_id && !judge.modern();
    if may_resume {
        judge.fail(&NOT_CLOSED_EARLY, breach("The server closed a stream before its response.").citing(head));
        judge.check(&RETRY_BEFORE_DISCONNECT, stream.has_retry, || {
            breach("The server closed a stream before its response, with no `retry`.").citing(head)
        });
    } else if is_awaited
        && matches!(how, End::Broken(_))
        && matches!(judge.connection.link.access, Access::Remote | Access::Observed)
    {
        judge.doubt(&INCLUDES_RESPONSE, "A response broke off, which may have been the network's doing.");
    } else if is_awaited && stream.oddity.is_none() {
        let how = if let End::Broken(why) = how { format!("broke off ({why})") } else { "ended".into() };
        judge.fail(
            &INCLUDES_RESPONSE,
            breach(format!("The HTTP response to a request {how} without its JSON-RPC response.")).citing(head),
        );
    } else if stream.answered.is_some() {
        judge.pass(&INCLUDES_RESPONSE);
        if stream.is_event_stream {
            judge.pass(&NOT_CLOSED_EARLY);
            judge.pass(&ENDS_AFTER_RESPONSE);
        }
    }
    may_resume
}

fn on_left_open(judge: &mut Judge, stream: &Stream) {
    if stream.purpose == Purpose::Requests
        && stream.requests.len() == 1
        && stream.answered.is_some_and(|at| at + STREAM_LINGER <= judge.now)
    {
        judge.fail(
            &ENDS_AFTER_RESPONSE,
            breach("A stream stayed open after its response.").citing(stream.head.map(|(mark, _)| mark)).about(""),
        );
    }
}
