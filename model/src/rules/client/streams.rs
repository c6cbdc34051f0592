//! The HTTP requests with which a client opens streams: their method, address, `Accept` header and body.

use super::resumption::{CANCELS_EXPLICITLY, HONOURS_RETRY, RECONNECTS, REISSUES, RESUMES_BY_GET};
use crate::{Frame, HttpRequest, HttpTarget, finding::breach, mirror, rule::prelude::*, rules::Judge, wire};

pub static RULES: &[&Rule] = &[
    &POSTS_TO_ENDPOINT,
    &ONE_POST,
    &POST_ACCEPT,
    &GET_ACCEPT,
    &SINGLE_OR_BATCH,
    &SINGLE_MESSAGE,
    &REQUEST_OR_NOTIFICATION,
    &RECONNECTS,
    &HONOURS_RETRY,
    &RESUMES_BY_GET,
    &CANCELS_EXPLICITLY,
    &REISSUES,
];

pub static POSTS_TO_ENDPOINT: Rule = Rule {
    id: "sse/client-posts-to-endpoint",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: &[Transport::Sse],
    clause: Clause::At("basic/transports#http-with-sse"),
    need: Need::Trace("the client sends a message"),
    summary: "Messages are posted to the URI of the `endpoint` event.",
    fix: "Resolve that URI against the stream's, query and all.",
};

pub static ONE_POST: Rule = Rule {
    id: "http/one-post-per-message",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#sending-messages",
        legacy: "basic/transports#sending-messages-to-the-server",
    },
    need: Need::Trace("the client sends a message"),
    summary: "Each message travels in a POST.",
    fix: "Use GET and DELETE without a body, and no other method.",
};

pub(super) fn on_request(judge: &mut Judge, http: &HttpRequest, frame: &Frame, is_message: Option<bool>) {
    let is_post = http.verb == http::Method::POST;
    if is_post && judge.transport() == Transport::Sse {
        judge.check(&POSTS_TO_ENDPOINT, matches!(http.target, HttpTarget::Messages(_)), || {
            breach("The client posted to another address than the one that the server announced.")
        });
    }
    if is_message == Some(true) {
        judge.check(&ONE_POST, is_post, || breach(format!("The client sent a message by {}.", http.verb)));
    }

    check_accept(judge, http);
    if is_post && let Some(is_message) = is_message {
        check_body(judge, frame, is_message);
    }
}

pub static POST_ACCEPT: Rule = Rule {
    id: "http/post-accept-header",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#sending-messages",
        legacy: "basic/transports#sending-messages-to-the-server",
    },
    need: Need::Trace("the client sends a message"),
    summary: "The `Accept` header of a POST lists both `application/json` and `text/event-stream`. The server \
              chooses, and many refuse otherwise.",
    fix: "Send both on every POST.",
};

pub static GET_ACCEPT: Rule = Rule {
    id: "http/get-accept-header",
    side: Side::Client,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#listening-for-messages-from-the-server"),
    need: Need::Trace("the client opens a GET stream"),
    summary: "The `Accept` header of a GET lists `text/event-stream`.",
    fix: "Add it.",
};

fn check_accept(judge: &mut Judge, http: &HttpRequest) {
    let (rule, required): (_, &[&str]) = match http.verb {
        http::Method::POST => (&POST_ACCEPT, &[mirror::JSON, mirror::EVENT_STREAM]),
        http::Method::GET => (&GET_ACCEPT, &[mirror::EVENT_STREAM]),
        _ => return,
    };

    match required.iter().find(|media_type| !accepts(http, media_type)) {
        Some(missing) => {
            judge.fail(rule, breach(format!("A {} does not list `{missing}` in `Accept`.", http.verb)).at("accept"));
        }
        None => judge.pass(rule),
    }
}

fn accepts(http: &HttpRequest, media_type: &str) -> bool {
    let lines = http.headers.get_all(http::header::ACCEPT).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split([',', ';'])).any(|listed| listed.trim().eq_ignore_ascii_case(media_type))
}

pub static SINGLE_OR_BATCH: Rule = Rule {
    id: "http/body-single-or-batch",
    side: Side::Client,
    levels: &[(Level::Must, Span::only(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::Trace("the client sends a message"),
    summary: "A body is one message, a batch of requests and notifications, or a batch of responses.",
    fix: "Post responses apart from requests.",
};

pub static SINGLE_MESSAGE: Rule = Rule {
    id: "http/body-single-message",
    side: Side::Client,
    levels: &[(Level::Must, Span(V2025_06_18, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::Trace("the client sends a message"),
    summary: "A body is exactly one request, notification or response.",
    fix: "Post each message by itself.",
};

pub static REQUEST_OR_NOTIFICATION: Rule = Rule {
    id: "http/body-request-or-notification",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#sending-messages"),
    need: Need::Trace("the client sends a message"),
    summary: "A body is exactly one request or notification.",
    fix: "Post each message by itself.",
};

fn check_body(judge: &mut Judge, frame: &Frame, is_message: bool) {
    let body_is = |what: &str| breach(format!("The body of a POST is {what}."));
    if !is_message {
        for rule in [&SINGLE_OR_BATCH, &SINGLE_MESSAGE, &REQUEST_OR_NOTIFICATION] {
            judge.fail(rule, body_is("not a message"));
        }
        return;
    }

    let batch = wire::items(frame.value());
    let calls = batch.iter().filter(|message| message.get("method").is_some()).count();
    judge.check(&SINGLE_OR_BATCH, calls == 0 || calls == batch.len(), || body_is("a mixed batch"));

    for rule in [&SINGLE_MESSAGE, &REQUEST_OR_NOTIFICATION] {
        judge.check(rule, batch.is_empty(), || body_is("a batch"));
    }
}
