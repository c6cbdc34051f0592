//! Cancellation. A server may ignore one that it cannot honour, so a failure needs proof that it could.
//!
//! The proof is a *twin*: an identical request that is sent later and not cancelled. Once the twin has taken its time
//! and been answered, the cancelled request would have been answered too.

use crate::{
    Mark, Method, Oddity,
    complaints::{mentions, without_name},
    finding::breach,
    protocol::{Moment, NearMiss, Notification, PendingRequest, ProgressMatch, Response},
    rule::prelude::*,
    rules::Judge,
    waits::SLOW_REQUEST,
    wire::{self, RequestId},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

/// A message this long after a cancellation did not merely cross it.
const CROSSING_CANCELLATION: Duration = Duration::from_millis(100);

/// The facet of a finding in which a cancellation ended a request with another id.
pub const NEAR_MISS: &str = "near-miss";

pub static RULES: &[&Rule] = &[
    &NO_RESPONSE,
    &WORK_STOPS,
    &SILENCE_AFTERWARDS,
    &RACES_TOLERATED,
    &INVALID_IGNORED,
    &ONLY_FOR_LISTEN,
    &ID_PRESENT,
    &NAMES_OWN_REQUEST,
];

pub static RACES_TOLERATED: Rule = Rule {
    id: "cancel/races-tolerated",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/cancellation#timing-considerations"),
    need: Need::Suite,
    summary: "A cancellation that crosses its response does no harm, to that request or to another.",
    fix: "Ignore a cancellation whose request has finished.",
};

pub static ID_PRESENT: Rule = Rule {
    id: "cancel/request-id-present",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#cancellednotificationparams"),
    need: Need::ServerThat("cancels a request of its own"),
    summary: "A cancellation has a `requestId`, although the schema lets it be left out.",
    fix: "Name the request. To cancel a task, send `tasks/cancel`.",
};

/// What has been seen of cancelled requests, by their orders.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// Those in flight whose twins have been answered.
    outlived: BTreeSet<u32>,
    /// Progress that came well after the cancellation.
    late_progress: BTreeMap<u32, Mark>,
    ignored: Option<Ignored>,
}

/// A request that was answered well after its cancellation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Ignored {
    id: RequestId,
    request: Box<PendingRequest>,
    answer: Mark,
}

pub(crate) fn forget(judge: &mut Judge, request: &PendingRequest) {
    let memory = &mut judge.memory.connection.cancellation;
    memory.outlived.remove(&request.order);
    memory.late_progress.remove(&request.order);
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    match response.request.cancelled {
        Some(cancellation) => on_cancelled_answered(judge, response, cancellation),
        None => on_uncancelled_answered(judge, response),
    }
}

fn on_uncancelled_answered(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if let Some(near_miss) = &request.near_miss
        && speaks_of_cancelling(response)
    {
        on_mistaken(judge, near_miss, &format!("ended with {}", response.describe()));
    }

    if judge.now - request.at < SLOW_REQUEST {
        return;
    }
    for earlier in judge.connection.requests.in_flight() {
        if earlier.cancelled.is_some() && earlier.order < request.order && earlier.is_twin_of(request) {
            judge.memory.connection.cancellation.outlived.insert(earlier.order);
        }
    }
}

pub static NO_RESPONSE: Rule = Rule {
    id: "cancel/no-response",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/cancellation#behavior-requirements"),
    need: Need::Tool("is slow and can be cancelled"),
    summary: "A request that the server can cancel gets no response once it is cancelled, whatever its id.",
    fix: "Drop the response of a cancelled request instead of sending an error, and treat the id 0 like any other.",
};

pub static SILENCE_AFTERWARDS: Rule = Rule {
    id: "cancel/stdio-silence-afterwards",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Stdio],
    clause: Clause::At("basic/transports/stdio#cancellation"),
    need: Need::Tool("is slow and can be cancelled"),
    summary: "Once the server has acted on a cancellation, it sends nothing more for that request.",
    fix: "Drop the response of a cancelled request instead of sending an error.",
};

fn on_cancelled_answered(judge: &mut Judge, response: &Response, cancellation: Moment) {
    if response.request.is_listen() || response.status.is_some_and(|status| status >= 300) {
        return;
    }

    if !speaks_of_cancelling(response) {
        if judge.now - cancellation.at >= CROSSING_CANCELLATION {
            let request = Box::new(response.request.clone());
            let ignored = Ignored { id: response.id.clone(), request, answer: judge.mark };
            judge.memory.connection.cancellation.ignored = Some(ignored);
        }
        return;
    }

    // Over HTTP, something has to end the response to the POST.
    if judge.transport() != Transport::Http {
        let rule = if judge.applies(&SILENCE_AFTERWARDS) { &SILENCE_AFTERWARDS } else { &NO_RESPONSE };
        let text =
            format!("The server stopped a cancelled request, and still answered it with {}.", response.describe());
        judge.fail(rule, breach(text).at("/error").citing([cancellation.mark]));
    }
}

fn speaks_of_cancelling(response: &Response) -> bool {
    let Some(error) = response.error() else { return false };
    mentions(&without_name(wire::text(&error["message"]), &response.request.name), ["cancel"])
}

pub static INVALID_IGNORED: Rule = Rule {
    id: "cancel/invalid-ignored",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/cancellation#error-handling"),
    need: Need::Suite,
    summary: "A cancellation that is malformed, or names an unknown request, is dropped in silence. It ends no other \
              request: \"07\" is not 7.",
    fix: "Return without a response, and compare ids by value and type.",
};

fn on_mistaken(judge: &mut Judge, near_miss: &NearMiss, fate: &str) {
    let text = format!("After a cancellation of the id {}, a request with another id {fate}.", near_miss.named);
    let control = near_miss.control.into_iter().flat_map(|control| control.marks);

    let found = breach(text).citing([near_miss.cancellation]).citing(control).facet(NEAR_MISS);
    judge.fail(&INVALID_IGNORED, found.triggered_by(Oddity::InvalidCancellation.into()));
}

/// A request has stayed unanswered to the end.
pub(crate) fn on_silence(judge: &mut Judge, request: &PendingRequest) {
    if let Some(near_miss) = &request.near_miss
        && request.is_overdue(judge.now)
    {
        return on_mistaken(judge, near_miss, "was never answered, although an identical one was");
    }

    // A stateless HTTP client cancels by hanging up, and so cannot see what the server does next.
    let has_hung_up = judge.is_modern() && judge.transport() == Transport::Http;
    if judge.memory.connection.cancellation.outlived.contains(&request.order) && !has_hung_up {
        on_honoured(judge, request);
    }
}

pub static WORK_STOPS: Rule = Rule {
    id: "cancel/work-stops",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/cancellation#behavior-requirements"),
    need: Need::Tool("is slow, reports progress and can be cancelled"),
    summary: "A server that takes a cancellation, and so never answers, also stops the work.",
    fix: "Pass the cancellation on to the handler, and have it look between steps.",
};

/// The server has dropped the response of a cancelled request.
fn on_honoured(judge: &mut Judge, request: &PendingRequest) {
    let cancellation = request.cancelled.map(|cancellation| cancellation.mark);
    judge.pass(&NO_RESPONSE);
    judge.pass(&SILENCE_AFTERWARDS);

    if let Some(&late) = judge.memory.connection.cancellation.late_progress.get(&request.order) {
        let rule = if judge.applies(&SILENCE_AFTERWARDS) { &SILENCE_AFTERWARDS } else { &WORK_STOPS };
        let found = breach("The server dropped the response of a cancelled call, and went on reporting its progress.");
        judge.fail(rule, found.citing([late]).citing(cancellation).facet("progress"));
    } else if request.progress.is_some() {
        judge.pass(&WORK_STOPS);
    }

    // This shows that it could have dropped that of an identical one too.
    let ignored = judge.memory.connection.cancellation.ignored.take_if(|ignored| ignored.request.is_twin_of(request));
    if let Some(Ignored { id, request: other, answer }) = ignored {
        let text =
            format!("Of two identical cancelled calls, the one with the id {id} was answered and the other was not.");
        let other_cancellation = other.cancelled.map(|cancellation| cancellation.mark);
        let found = breach(text).citing([other.mark, answer]).citing(other_cancellation).citing(cancellation);
        judge.fail(&NO_RESPONSE, found);
    }
}

/// Notes progress that has not merely crossed the cancellation: it is late, and two later requests were answered first.
pub(super) fn on_progress(judge: &mut Judge, request: &ProgressMatch) {
    if let Some(cancellation) = request.cancelled
        && judge.now > cancellation.at + CROSSING_CANCELLATION
        && judge.process.has_survived(cancellation.order)
    {
        judge.memory.connection.cancellation.late_progress.insert(request.order, judge.mark);
    }
}

pub static ONLY_FOR_LISTEN: Rule = Rule {
    id: "cancel/server-only-for-listen",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/cancellation#behavior-requirements"),
    need: Need::ServerThat("ends a subscription itself"),
    summary: "A stateless server sends `notifications/cancelled` only to end a subscription.",
    fix: "Answer any other request with an error instead.",
};

pub static NAMES_OWN_REQUEST: Rule = Rule {
    id: "cancel/names-own-live-request",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/cancellation#behavior-requirements"),
    need: Need::ServerThat("cancels a request of its own"),
    summary: "A server cancels only requests that it sent itself.",
    fix: "To give up on a client's request, answer it with an error.",
};

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    if notification.method != Method::Cancelled {
        return;
    }
    let Some(id) = RequestId::of(&notification.params["requestId"]) else { return };

    let (rule, holds) = if judge.is_modern() {
        (&ONLY_FOR_LISTEN, judge.connection.subscriptions.contains(&id))
    } else {
        (&NAMES_OWN_REQUEST, judge.connection.server_requests.mark_of(&id).is_some())
    };
    judge.check(rule, holds, || {
        breach(format!("The server cancelled the request {id}, which is not its to cancel.")).at("/params/requestId")
    });
}
