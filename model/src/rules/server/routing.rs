//! The GET stream, and which message may travel on which stream.

use super::streams::wrong_status;
use crate::{
    Digest, Frame, Method, StreamId,
    finding::breach,
    judge::{Judge, Notification},
    rule::prelude::*,
    state::Stream,
    wire::RequestId,
};

const MAX_RECENT: usize = 8;

pub static RULES: &[&Rule] = &[&MESSAGES_RELATED, &GET_OR_405, &GET_NO_RESPONSES, &GET_UNRELATED, &NO_BROADCAST];

pub static GET_OR_405: Rule = Rule {
    id: "http/get-stream-or-405",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#listening-for-messages-from-the-server"),
    need: Need::Suite,
    summary: "GET opens an event stream or gets status 405. Clients take anything else for a failure.",
    fix: "Answer 405 if you have no stream to offer.",
};

pub(crate) fn on_get(judge: &mut Judge, id: StreamId, stream: &Stream, status: u16) {
    // 409 is how a server that keeps one GET stream for a session refuses a second.
    let streams = &judge.connection.streams;
    let is_second = streams.has_had_get || streams.open.iter().any(|(other, open)| *other != id && open.is_get());
    if status == 409 && is_second {
        return;
    }

    let is_own_session = stream.session.is_some() && stream.session == streams.session;
    if status == 409 && !is_own_session {
        return judge.doubt(&GET_OR_405, "GET got HTTP 409, perhaps because another client holds the stream.");
    }
    judge.check(&GET_OR_405, stream.is_event_stream || status == 405, || {
        wrong_status("GET", status, "an event stream or 405")
    });
}

pub static GET_NO_RESPONSES: Rule = Rule {
    id: "http/get-carries-no-responses",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#listening-for-messages-from-the-server"),
    need: Need::Sight("offers a GET stream"),
    summary: "A response travels on a GET stream only when that resumes another.",
    fix: "Write each response to the POST that asked.",
};

pub(crate) fn on_get_message(judge: &mut Judge, is_response: bool) {
    judge.check(&GET_NO_RESPONSES, !is_response, || breach("A response was sent on the GET stream."));
}

pub static NO_BROADCAST: Rule = Rule {
    id: "http/no-broadcast",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#multiple-connections"),
    need: Need::Tool("reports progress"),
    summary: "Each message goes out on one stream only.",
    fix: "Pick one stream for each message.",
};

/// Says whether the message is new. Only one with an id or a progress value can be told from a true repeat.
pub(crate) fn on_delivery(judge: &mut Judge, id: StreamId, frame: &Frame) -> bool {
    let message = frame.value();
    if message["method"] != Method::Progress.name() && message.get("id").is_none() {
        return true;
    }
    let (recent, digest) = (&mut judge.connection.streams.recent, Digest::of(message));
    let twin = recent.iter().find(|(seen, stream, _)| *seen == digest && *stream != id).copied();
    let twin = twin.filter(|(_, stream, _)| judge.connection.streams.open.contains_key(stream)).map(|(.., mark)| mark);
    let recent = &mut judge.connection.streams.recent;
    recent.drain(..recent.len().saturating_sub(MAX_RECENT));
    recent.push((digest, id, judge.mark));
    judge.check(&NO_BROADCAST, twin.is_none(), || breach("The same message was sent on two streams.").citing(twin))
        || judge.modern()
}

pub static MESSAGES_RELATED: Rule = Rule {
    id: "http/stream-messages-related",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_11_25)), (Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#receiving-messages",
        legacy: "basic/transports#sending-messages-to-the-server",
    },
    need: Need::Tool("reports progress"),
    summary: "Progress on a request's stream is that request's own.",
    fix: "Send through the request's own context, not the latest stream.",
};

pub static GET_UNRELATED: Rule = Rule {
    id: "http/get-messages-unrelated",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#listening-for-messages-from-the-server"),
    need: Need::Tool("reports progress"),
    summary: "Progress travels on its request's own stream, not on the GET stream, which a client need not open.",
    fix: "Pass the related request id when you send it.",
};

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    let token =
        RequestId::of(&notification.params["progressToken"]).filter(|_| notification.method == Method::Progress);
    // A task outlives its call's stream, and its progress may overtake the response that names it.
    let Some((owner, mark)) = judge
        .connection
        .pending_requests()
        .find(|(_, request)| token.is_some() && request.token == token && (judge.modern() || !request.is_task))
        .map(|(_, request)| (request.stream, request.mark))
    else {
        return;
    };
    let is_own = owner == notification.stream;
    let is_on_listen = notification.carrier.as_ref().is_some_and(|id| judge.connection.subscriptions.contains_key(id));
    // A request that is answered in plain JSON has no stream of its own to use.
    let had_stream =
        owner.and_then(|owner| judge.connection.streams.open.get(&owner)).is_some_and(|stream| stream.is_event_stream);
    if is_own || notification.carrier.is_some() && !is_on_listen {
        judge.check(&MESSAGES_RELATED, is_own, || {
            breach("Progress for one request was sent on the stream of another.").citing([mark])
        });
    }
    if is_own || notification.carrier.is_none() && had_stream {
        judge.check(&GET_UNRELATED, is_own, || {
            breach("Progress for a request was sent on the GET stream.").citing([mark])
        });
    }
}
