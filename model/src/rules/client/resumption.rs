//! What a client does when an HTTP stream ends too soon: it resumes the stream, or cancels or repeats the request.

use super::{
    conduct::Conduct,
    debts::Due,
    request::{Request, Signature, awaited},
};
use crate::{
    Digest, End, HttpRequest, Mark, StreamId, Via,
    finding::{Breach, breach},
    mirror,
    protocol::{Purpose, Response},
    rule::prelude::*,
    rules::Judge,
    wire::RequestId,
};
use std::{collections::BTreeMap, time::Duration};

const MAX_REMEMBERED: usize = 64;

/// How long a client may take to resume a stream or cancel its request, beyond any `retry`.
const TIME_TO_RESUME_OR_CANCEL: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// The open streams that have had an event id or a `retry`.
    positions: BTreeMap<StreamId, Position>,
    resumable: Vec<ResumableStream>,
    lost: Vec<LostRequest>,
    /// The server has answered a GET that resumes nothing, and the client has no cause to send another.
    has_listened: bool,
    /// The POST of one of the client's responses has failed.
    pub has_response_failed: bool,
}

/// The latest event id and `retry` of a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Position {
    event_id: Option<Digest>,
    retry: Option<Duration>,
}

/// A stream that has ended after an event id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct ResumableStream {
    event_id: Digest,
    /// The request whose response was still to come.
    request: Option<RequestId>,
    retry: Option<Duration>,
    ended_at: Duration,
    end: Mark,
}

/// A stateless request whose stream ended before its response.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct LostRequest {
    signature: Signature,
    id: RequestId,
    end: Mark,
}

fn push_bounded<T>(list: &mut Vec<T>, item: T) {
    if list.len() > MAX_REMEMBERED {
        list.remove(0);
    }
    list.push(item);
}

pub(super) fn on_head(judge: &Judge, conduct: &mut Conduct, id: StreamId) {
    if judge.connection.streams.get(id).is_some_and(|stream| stream.purpose == Purpose::Get) {
        conduct.resumption.has_listened = true;
    }
}

pub(super) fn on_event(conduct: &mut Conduct, via: &Via) {
    let positions = &mut conduct.resumption.positions;

    if let Some(id) = &via.id {
        positions.entry(via.stream).or_default().event_id = Some(Digest::of(id.as_bytes()));
    }
    if let Some(retry) = via.retry {
        positions.entry(via.stream).or_default().retry = Some(Duration::from_millis(retry));
    }
}

pub(super) fn on_end(judge: &mut Judge, conduct: &mut Conduct, id: StreamId, how: &End) {
    let memory = &mut conduct.resumption;
    let position = memory.positions.remove(&id).unwrap_or_default();
    let Some(stream) = judge.connection.streams.get(id) else { return };

    match stream.purpose {
        Purpose::Get => memory.has_listened = stream.is_refused(),
        Purpose::Response if stream.status.is_none() || stream.is_refused() => memory.has_response_failed = true,
        _ => {}
    }
    if stream.is_refused() {
        return;
    }

    let request = awaited(judge, id).next().map(|(id, _)| id.clone());
    let has_more_to_come = request.is_some() || stream.purpose != Purpose::Requests;
    if let Some(event_id) = position.event_id
        && has_more_to_come
        && !judge.is_modern()
    {
        // `retry` is about a connection that the server closes.
        let retry = if *how == End::Dropped { None } else { position.retry };
        let ended = ResumableStream { event_id, request: request.clone(), retry, ended_at: judge.now, end: judge.mark };
        push_bounded(&mut memory.resumable, ended);
    }

    if let Some(request) = request {
        on_request_cut_off(judge, conduct, request, how, position, stream.status.is_some());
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

/// A stream has ended before the response to this request. `has_begun` says whether the server had sent its head.
fn on_request_cut_off(
    judge: &mut Judge,
    conduct: &mut Conduct,
    id: RequestId,
    how: &End,
    position: Position,
    has_begun: bool,
) {
    let Some(request) = judge.connection.pending_request(&id) else { return };
    judge.provocation = request.provocation();

    if *how == End::Dropped {
        let found = went_on_without("cancelling, after it had hung up on", &id);
        conduct.debts.owe(judge, &CANCELS_EXPLICITLY, Digest::of(&id), Due::After(TIME_TO_RESUME_OR_CANCEL), found);
    } else if judge.is_modern() && has_begun {
        let lost = LostRequest { signature: Signature::of(request), id, end: judge.mark };
        push_bounded(&mut conduct.resumption.lost, lost);
    } else if position.event_id.is_some() {
        let due = Due::After(position.retry.unwrap_or_default().saturating_add(TIME_TO_RESUME_OR_CANCEL));
        conduct.debts.owe(judge, &RECONNECTS, Digest::of(&id), due, went_on_without("resuming the stream of", &id));
    }
}

fn went_on_without(what: &str, id: &RequestId) -> Breach {
    breach(format!("The client went on without {what} the request {id}."))
}

/// Drops all that the client owes for a request, and says whether it owed a reconnection.
fn settle_request(conduct: &mut Conduct, id: &RequestId) -> bool {
    conduct.resumption.resumable.retain(|stream| stream.request.as_ref() != Some(id));
    conduct.debts.settle(&CANCELS_EXPLICITLY, Digest::of(id));
    conduct.debts.settle(&RECONNECTS, Digest::of(id))
}

pub(super) fn on_cancel(judge: &mut Judge, conduct: &mut Conduct, id: &RequestId) {
    settle_request(conduct, id);
    if judge.connection.requests.is_pending(id) {
        judge.pass(&CANCELS_EXPLICITLY);
    }
}

pub(super) fn on_response(judge: &Judge, conduct: &mut Conduct, response: &Response) {
    if judge.transport() == Transport::Http {
        settle_request(conduct, response.id);
    }
}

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

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    let all_lost = &mut conduct.resumption.lost;
    let Some(index) = all_lost.iter().position(|lost| lost.signature == request.signature()) else { return };

    let lost = all_lost.remove(index);
    judge.check(&REISSUES, request.id != lost.id, || {
        let text = format!("The client sent a lost request again under its old id, {}.", lost.id);
        breach(text).at("/id").citing([lost.end])
    });
}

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

pub(super) fn on_http_request(judge: &mut Judge, conduct: &mut Conduct, http: &HttpRequest) {
    let memory = &mut conduct.resumption;
    let is_get = http.verb == http::Method::GET;
    let last_event_id = http.headers.get(mirror::LAST_EVENT_ID).map(|id| Digest::of(id.as_bytes()));
    let is_proper_resumption = is_get && last_event_id.is_some();

    if is_proper_resumption && let Some(lost) = memory.lost.last() {
        let found = breach("The client tried to resume a stateless request.");
        judge.fail(&REISSUES, found.at("last-event-id").citing([lost.end]));
    }

    let resumed = memory.resumable.iter().rposition(|stream| match last_event_id {
        Some(event_id) => stream.event_id == event_id,
        None => is_get && memory.has_listened && stream.request.is_some(),
    });
    let Some(index) = resumed else { return };
    let stream = memory.resumable.remove(index);

    if let Some(id) = &stream.request
        && settle_request(conduct, id)
    {
        judge.pass(&RECONNECTS);
    }
    judge.check(&RESUMES_BY_GET, is_proper_resumption, || {
        let found = breach("The client came back for a stream, but not by a GET with `Last-Event-ID`.");
        found.at("last-event-id").citing([stream.end])
    });
    check_retry(judge, &stream);
}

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

fn check_retry(judge: &mut Judge, stream: &ResumableStream) {
    let retry = stream.retry.unwrap_or_default();
    if retry.is_zero() {
        return;
    }

    // Timers fire a little early.
    let least_wait = retry - retry / 10;
    let wait = judge.now.saturating_sub(stream.ended_at);
    judge.check(&HONOURS_RETRY, wait >= least_wait, || {
        let text = format!("The client reconnected after {} ms, not {} ms.", wait.as_millis(), retry.as_millis());
        breach(text).citing([stream.end])
    });
}
