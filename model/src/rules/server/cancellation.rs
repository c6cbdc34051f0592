//! Cancellation. A server may ignore one that it cannot honour, so a failure needs proof that it could.

use super::subscriptions;
use crate::{
    Method, Oddity, Transport,
    finding::breach,
    judge::{Judge, Notification, Response, mentions, without_name},
    rule::prelude::*,
    state::{NearMiss, PendingRequest},
    waits::SLOW_REQUEST,
    wire::RequestId,
};
use std::time::Duration;

/// A response this long after its cancellation did not merely cross it.
const CROSSING: Duration = Duration::from_millis(100);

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
    need: Need::Sight("cancels a request of its own"),
    summary: "A cancellation has a `requestId`, although the schema lets it be left out.",
    fix: "Name the request. To cancel a task, send `tasks/cancel`.",
};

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

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    let Some((at, mark)) = request.cancelled else {
        if let Some(near_miss) = request.near_miss.as_ref().filter(|_| speaks_of_cancelling(response)) {
            on_mistaken(judge, near_miss, &format!("ended with {}", response.describe()));
        }
        let was_slow = judge.now - request.at >= SLOW_REQUEST;
        let twins =
            judge.connection.pending.values_mut().filter(|twin| twin.order < request.order && twin.is_twin_of(request));
        twins.filter(|twin| was_slow && twin.cancelled.is_some()).for_each(|twin| twin.is_outlived = true);
        return;
    };
    if request.is_listen() || response.status.is_some_and(|status| status >= 300) {
        return;
    }
    if speaks_of_cancelling(response) {
        // Over HTTP, something has to end the response to the POST.
        if judge.transport() != Transport::Http {
            let rule = if judge.applies(&SILENCE_AFTERWARDS) { &SILENCE_AFTERWARDS } else { &NO_RESPONSE };
            judge.fail(
                rule,
                breach(format!(
                    "The server stopped a cancelled request, and still answered it with {}.",
                    response.describe()
                ))
                .at("/error")
                .citing([mark]),
            );
        }
    } else if judge.now - at >= CROSSING {
        judge.connection.ignored_cancellation = Some((Box::new(request.clone()), response.id.clone(), judge.mark));
    }
}

fn speaks_of_cancelling(response: &Response) -> bool {
    let complaint = response.error().and(response.complaint());
    complaint.is_some_and(|words| mentions(&without_name(words, &response.request.name), ["cancel"]))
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

/// A request has stayed unanswered to the end.
pub(crate) fn on_silence(judge: &mut Judge, request: &PendingRequest) {
    if let Some(near_miss) = request.near_miss.as_ref().filter(|_| request.is_overdue(judge.now)) {
        return on_mistaken(judge, near_miss, "was never answered, although an identical one was");
    }
    if !request.is_outlived || judge.modern() && judge.transport() == Transport::Http {
        return;
    }
    judge.pass(&NO_RESPONSE);
    if let Some(late) = request.late_progress {
        let rule = if judge.applies(&SILENCE_AFTERWARDS) { &SILENCE_AFTERWARDS } else { &WORK_STOPS };
        let found = breach("The server dropped the response of a cancelled call, and went on reporting its progress.");
        judge.fail(rule, found.citing([late]).citing(request.cancelled.map(|(_, mark)| mark)).facet("progress"));
    } else if request.progress.is_some() {
        judge.pass(&WORK_STOPS);
    }
    judge.pass(&SILENCE_AFTERWARDS);
    if let Some((twin, id, answer)) =
        judge.connection.ignored_cancellation.take_if(|(twin, ..)| twin.is_twin_of(request))
    {
        let marks = [
            Some(twin.mark),
            twin.cancelled.map(|(_, mark)| mark),
            request.cancelled.map(|(_, mark)| mark),
            Some(answer),
        ];
        let text =
            format!("Of two identical cancelled calls, the one with the id {id} was answered and the other was not.");
        judge.fail(&NO_RESPONSE, breach(text).citing(marks.into_iter().flatten()));
    }
}

/// Notes progress that has not merely crossed the cancellation: it is late, and two later requests were answered first.
pub(crate) fn on_progress(judge: &mut Judge, id: &RequestId) {
    let Some(request) = judge.connection.pending.get_mut(id) else { return };
    if request.cancelled.is_some_and(|(at, _)| judge.now > at + CROSSING)
        && judge.process.has_survived(request.cancelled_after)
    {
        request.late_progress = Some(judge.mark);
    }
}

pub static ONLY_FOR_LISTEN: Rule = Rule {
    id: "cancel/server-only-for-listen",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/cancellation#behavior-requirements"),
    need: Need::Sight("ends a subscription itself"),
    summary: "A stateless server sends `notifications/cancelled` only to end a subscription.",
    fix: "Answer any other request with an error instead.",
};

pub static NAMES_OWN_REQUEST: Rule = Rule {
    id: "cancel/names-own-live-request",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/cancellation#behavior-requirements"),
    need: Need::Sight("cancels a request of its own"),
    summary: "A server cancels only requests that it sent itself.",
    fix: "To give up on a client's request, answer it with an error.",
};

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    let Some(id) =
        RequestId::of(&notification.params["requestId"]).filter(|_| notification.method == Method::Cancelled)
    else {
        return;
    };
    let (rule, holds) = match judge.modern() {
        true => (&ONLY_FOR_LISTEN, judge.connection.subscriptions.contains_key(&id)),
        false => (&NAMES_OWN_REQUEST, judge.connection.served.contains_key(&id)),
    };
    judge.check(rule, holds, || {
        breach(format!("The server cancelled the request {id}, which is not its to cancel.")).at("/params/requestId")
    });
    if judge.modern() {
        subscriptions::end(judge, &id);
    }
}
