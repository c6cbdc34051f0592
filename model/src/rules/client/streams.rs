//! HTTP requests, and what a client does when a stream ends too soon.

use super::conduct::{Conduct, Due, Request, awaited, signature};
use crate::{
    Digest, End, Frame, HttpRequest, HttpTarget, Mark, Rule, StreamId, Transport, Via,
    finding::breach,
    mirror,
    protocol::{Purpose, Response},
    rule::prelude::*,
    rules::Judge,
    wire::{self, RequestId},
};
use std::{collections::BTreeMap, time::Duration};

const MAX_REMEMBERED: usize = 64;
/// How long a client may take to resume a stream or cancel its request, beyond any `retry`.
const PATIENCE: Duration = Duration::from_secs(5);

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// The latest event id and `retry` of each open stream that has had one.
    places: BTreeMap<StreamId, (Option<Digest>, Option<Duration>)>,
    breaks: Vec<Break>,
    /// Stateless requests whose streams broke: each one's signature, its id, and the break.
    lost: Vec<(Digest, RequestId, Mark)>,
    /// The server has answered a GET that resumes nothing, and the client has no cause to send another.
    has_listened: bool,
    /// The POST of a response has failed.
    pub was_refused: bool,
}

/// A stream that ended, and can be resumed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Break {
    event: Digest,
    /// The request whose response was still to come.
    request: Option<RequestId>,
    at: Duration,
    retry: Option<Duration>,
    mark: Mark,
}

fn remember<T>(list: &mut Vec<T>, item: T) {
    list.drain(..list.len().saturating_sub(MAX_REMEMBERED));
    list.push(item);
}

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

pub(super) fn on_request(
    judge: &mut Judge,
    conduct: &mut Conduct,
    http: &HttpRequest,
    frame: &Frame,
    is_message: Option<bool>,
) {
    let is_post = http.verb == http::Method::POST;
    if is_post && judge.transport() == Transport::Sse {
        judge.check(&POSTS_TO_ENDPOINT, matches!(http.target, HttpTarget::Messages(_)), || {
            breach("The client posted to another address than the one that the server announced.")
        });
    }
    if is_message == Some(true) {
        judge.check(&ONE_POST, is_post, || breach(format!("The client sent a message by {}.", http.verb)));
    }
    let mut accepts = |rule: &'static Rule, wanted: &[&str]| {
        let lines = || http.headers.get_all(http::header::ACCEPT).iter().filter_map(|line| line.to_str().ok());
        let listed = || lines().flat_map(|line| line.split([',', ';'])).map(str::trim);
        let missing = wanted.iter().find(|wanted| !listed().any(|listed| listed.eq_ignore_ascii_case(wanted)));
        judge.check(rule, missing.is_none(), || {
            breach(format!("A {} does not list `{}` in `Accept`.", http.verb, missing.unwrap_or(&""))).at("accept")
        });
    };
    if is_post {
        accepts(&POST_ACCEPT, &[mirror::JSON, mirror::EVENT_STREAM]);
        is_message.into_iter().for_each(|is_message| on_body(judge, frame, is_message));
    } else if http.verb == http::Method::GET {
        accepts(&GET_ACCEPT, &[mirror::EVENT_STREAM]);
    }
    on_resumption(judge, conduct, http);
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

fn on_body(judge: &mut Judge, frame: &Frame, is_message: bool) {
    let batch = wire::items(frame.value());
    let calls = batch.iter().filter(|message| message.get("method").is_some()).count();
    let wrong =
        |what: &str| breach(format!("The body of a POST is {}.", if is_message { what } else { "not a message" }));
    judge.check(&SINGLE_OR_BATCH, is_message && (calls == 0 || calls == batch.len()), || wrong("a mixed batch"));
    for rule in [&SINGLE_MESSAGE, &REQUEST_OR_NOTIFICATION] {
        judge.check(rule, is_message && batch.is_empty(), || wrong("a batch"));
    }
}

pub static RECONNECTS: Rule = Rule {
    id: "http/client-reconnects",
    side: Side::Client,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::Trace("the server closes a stream before its response"),
    summary: "When the server closes a stream after an event id and before the response, the client comes back for \
              the rest.",
    fix: "Resume the stream, or cancel the request.",
};

pub static HONOURS_RETRY: Rule = Rule {
    id: "http/client-honours-retry",
    side: Side::Client,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::Trace("the client resumes a stream that had a `retry`"),
    summary: "The client waits for the time in `retry` before it reconnects.",
    fix: "Let `retry` replace your own delay.",
};

pub static RESUMES_BY_GET: Rule = Rule {
    id: "http/resume-with-last-event-id",
    side: Side::Client,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#resumability-and-redelivery"),
    need: Need::Trace("the client resumes a stream"),
    summary: "A stream is resumed by a GET with `Last-Event-ID`.",
    fix: "Keep the latest event id of each stream, and send it on the GET.",
};

pub static REISSUES: Rule = Rule {
    id: "http/client-reissues-with-new-id",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("changelog#major-changes"),
    need: Need::Trace("the client repeats a request whose stream broke"),
    summary: "A request that was lost with its stream is sent again under a new id. It cannot be resumed.",
    fix: "Build a new request for each attempt.",
};

fn on_resumption(judge: &mut Judge, conduct: &mut Conduct, http: &HttpRequest) {
    let (memory, is_get) = (&mut conduct.streams, http.verb == http::Method::GET);
    let named = http.headers.get(mirror::LAST_EVENT_ID).map(|id| Digest::of(id.as_bytes()));
    if let Some((.., lost)) = memory.lost.last().filter(|_| is_get && named.is_some()) {
        judge.fail(
            &REISSUES,
            breach("The client tried to resume a stateless request.").at("last-event-id").citing([*lost]),
        );
    }
    let resumed = memory.breaks.iter().rposition(|ended| match named {
        Some(named) => ended.event == named,
        None => is_get && memory.has_listened && ended.request.is_some(),
    });
    let Some(ended) = resumed.map(|index| memory.breaks.remove(index)) else { return };
    if ended.request.is_some_and(|id| forgive(conduct, &id)) {
        judge.pass(&RECONNECTS);
    }
    judge.check(&RESUMES_BY_GET, is_get && named.is_some(), || {
        breach("The client came back for a stream, but not by a GET with `Last-Event-ID`.")
            .at("last-event-id")
            .citing([ended.mark])
    });
    if let Some(retry) = ended.retry.filter(|retry| !retry.is_zero()) {
        let wait = judge.now.saturating_sub(ended.at);
        // Timers fire a little early.
        judge.check(&HONOURS_RETRY, wait >= retry - retry / 10, || {
            let text = format!("The client reconnected after {} ms, not {} ms.", wait.as_millis(), retry.as_millis());
            breach(text).citing([ended.mark])
        });
    }
}

pub static CANCELS_EXPLICITLY: Rule = Rule {
    id: "http/client-cancels-explicitly",
    side: Side::Client,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#sending-messages-to-the-server"),
    need: Need::Trace("the client gives up on a request"),
    summary: "A request is cancelled by a notification. In a session, hanging up does not stop the work.",
    fix: "Post `notifications/cancelled` when you abort the request.",
};

/// Nothing more is owed for the request. Says whether it was waiting to be resumed.
fn forgive(conduct: &mut Conduct, id: &RequestId) -> bool {
    conduct.streams.breaks.retain(|ended| ended.request.as_ref() != Some(id));
    conduct.debts.settle(&CANCELS_EXPLICITLY, Digest::of(id));
    conduct.debts.settle(&RECONNECTS, Digest::of(id))
}

pub(super) fn on_cancel(judge: &mut Judge, conduct: &mut Conduct, id: &RequestId) {
    forgive(conduct, id);
    if judge.connection.pending_request(id).is_some() {
        judge.pass(&CANCELS_EXPLICITLY);
    }
}

pub(super) fn on_reply(judge: &Judge, conduct: &mut Conduct, response: &Response) {
    if judge.transport() == Transport::Http {
        forgive(conduct, response.id);
    }
}

pub(super) fn on_repeat(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    let lost = &mut conduct.streams.lost;
    if let Some(index) = lost.iter().position(|(signature, ..)| *signature == request.signature()) {
        let (_, id, mark) = lost.remove(index);
        judge.check(&REISSUES, request.id != id, || {
            breach(format!("The client sent a lost request again under its old id, {id}.")).at("/id").citing([mark])
        });
    }
}

pub(super) fn on_event(conduct: &mut Conduct, via: &Via) {
    if via.id.is_some() || via.retry.is_some() {
        let (event, retry) = conduct.streams.places.entry(via.stream).or_default();
        *event = via.id.as_ref().map(|id| Digest::of(id.as_bytes())).or(*event);
        *retry = via.retry.map(Duration::from_millis).or(*retry);
    }
}

pub(super) fn on_end(judge: &mut Judge, conduct: &mut Conduct, id: StreamId, how: &End) {
    let (event, retry) = conduct.streams.places.remove(&id).unwrap_or_default();
    let Some(stream) = judge.connection.streams.get(id) else { return };
    match stream.purpose {
        Purpose::Get => conduct.streams.has_listened = stream.is_refused(),
        Purpose::Response => conduct.streams.was_refused |= stream.status.is_none() || stream.is_refused(),
        _ => {}
    }
    if stream.is_refused() {
        return;
    }
    let request =
        awaited(judge, id).next().map(|(id, pending)| (id.clone(), signature(pending), pending.provocation()));
    if let Some(event) =
        event.filter(|_| !judge.is_modern() && (request.is_some() || stream.purpose != Purpose::Requests))
    {
        // `retry` is about a connection that the server closes.
        let (request, retry) = (request.as_ref().map(|(id, ..)| id.clone()), retry.filter(|_| *how != End::Dropped));
        remember(&mut conduct.streams.breaks, Break { event, request, at: judge.now, retry, mark: judge.mark });
    }
    let has_begun = stream.status.is_some();
    let Some((id, signature, provocation)) = request else { return };
    judge.provocation = provocation;
    let went_on = |what: &str| breach(format!("The client went on without {what} the request {id}."));
    if *how == End::Dropped {
        let found = went_on("cancelling, after it had hung up on");
        conduct.debts.owe(judge, &CANCELS_EXPLICITLY, Digest::of(&id), Due::After(PATIENCE), found);
    } else if judge.is_modern() && has_begun {
        remember(&mut conduct.streams.lost, (signature, id, judge.mark));
    } else if event.is_some() {
        let due = Due::After(retry.unwrap_or_default().saturating_add(PATIENCE));
        conduct.debts.owe(judge, &RECONNECTS, Digest::of(&id), due, went_on("resuming the stream of"));
    }
}

pub(super) fn on_head(judge: &Judge, conduct: &mut Conduct, id: StreamId) {
    conduct.streams.has_listened |=
        judge.connection.streams.get(id).is_some_and(|stream| stream.purpose == Purpose::Get);
}
