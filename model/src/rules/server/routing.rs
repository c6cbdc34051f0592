//! The GET stream, and which message may travel on which stream.

use super::{streams::wrong_status, subscriptions};
use crate::{
    Mark, Method, StreamId,
    finding::breach,
    protocol::{Connection, Notification, PendingRequest, Stream},
    rule::prelude::*,
    rules::Judge,
    wire::RequestId,
};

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

pub(super) fn on_get(judge: &mut Judge, id: StreamId, stream: &Stream, status: u16) {
    let streams = &judge.connection.streams;

    // 409 is how a server that keeps one GET stream for a session refuses a second.
    if status == 409 {
        let is_second = streams.has_had_get || streams.all().any(|(other, open)| other != id && open.is_get());
        if is_second {
            return;
        }

        let is_own_session = stream.session.is_some() && stream.session == streams.session;
        if !is_own_session {
            return judge.doubt(&GET_OR_405, "GET got HTTP 409, perhaps because another client holds the stream.");
        }
    }

    judge.check(&GET_OR_405, stream.is_event_stream() || status == 405, || {
        wrong_status("GET", status, "an event stream or 405")
    });
}

pub static GET_NO_RESPONSES: Rule = Rule {
    id: "http/get-carries-no-responses",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#listening-for-messages-from-the-server"),
    need: Need::ServerThat("offers a GET stream"),
    summary: "A response travels on a GET stream only when that resumes another.",
    fix: "Write each response to the POST that asked.",
};

pub(super) fn on_get_message(judge: &mut Judge, is_response: bool) {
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

pub(super) fn on_distinct_message(judge: &mut Judge, duplicate_of: Option<Mark>) {
    judge.check(&NO_BROADCAST, duplicate_of.is_none(), || {
        breach("The same message was sent on two streams.").citing(duplicate_of)
    });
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
    let Some(request) = owner_of_progress(judge.connection, notification) else { return };

    if request.stream == notification.stream {
        judge.pass(&MESSAGES_RELATED);
        return judge.pass(&GET_UNRELATED);
    }

    // A request that is answered in plain JSON has no stream of its own to use.
    let own_stream = request.stream.and_then(|id| judge.connection.streams.get(id));
    let has_event_stream = own_stream.is_some_and(Stream::is_event_stream);

    if notification.carrier.is_none() && has_event_stream {
        let found = breach("Progress for a request was sent on the GET stream.");
        judge.fail(&GET_UNRELATED, found.citing([request.mark]));
    } else if notification.carrier.is_some() && !subscriptions::is_on_subscription(judge, notification) {
        let found = breach("Progress for one request was sent on the stream of another.");
        judge.fail(&MESSAGES_RELATED, found.citing([request.mark]));
    }
}

/// The request on whose stream a progress notification belongs.
fn owner_of_progress<'a>(connection: &'a Connection, notification: &Notification) -> Option<&'a PendingRequest> {
    if notification.method != Method::Progress {
        return None;
    }
    let token = RequestId::of(&notification.params["progressToken"])?;

    // A task outlives its call's stream, and its progress may overtake the response that names it.
    connection.requests.in_flight().find(|request| request.token.as_ref() == Some(&token) && !request.is_task)
}
