//! Whatever it is sent, a server keeps running and keeps answering.

use super::{listing, notifications, stdio};
use crate::{
    Method, Oddity, Transport, Trigger,
    finding::{Breach, breach},
    judge::Judge,
    rule::prelude::*,
    state::{PendingRequest, Stream},
};

pub static RULES: &[&Rule] = &[&NO_CRASH, &NO_HANG];

/// Blames the message most likely to have done it: a malformed one that the server has not outlived, then a
/// cancellation, then the oldest request in flight, then whatever came last.
fn blame(judge: &mut Judge, what: &str) -> Breach {
    let suspect = judge.process.suspect.as_ref().filter(|(_, order, _)| !judge.process.has_survived(*order));
    let in_flight =
        judge.connection.pending_requests().map(|(_, request)| request).filter(|request| request.is_awaited());
    let oldest = in_flight.filter(|request| !request.method.is_vital_sign()).min_by_key(|request| request.order);
    let culprit = suspect.map(|(provocation, ..)| provocation.clone()).or(oldest.map(PendingRequest::provocation));
    judge.provocation = culprit.unwrap_or_else(|| judge.connection.latest.clone());
    judge.process.is_lost = true;
    let trigger = judge.provocation.trigger;
    let is_cursor = trigger == Oddity::InvalidCursor.into();
    if let Some(rule) = notifications::rule_for(trigger).or(is_cursor.then_some(&listing::INVALID_CURSOR_SURVIVED)) {
        judge.doubt(rule, "The server was lost after such a message, which a `robustness` finding reports.");
    }
    let cause = Oddity::ALL.iter().find(|oddity| Trigger::Odd(**oddity) == trigger);
    let cause = cause.map_or_else(|| format!("`{trigger}`"), |oddity| oddity.describe().into());
    breach(format!("The server {what} after {cause}.")).facet(trigger)
}

pub static NO_CRASH: Rule = Rule {
    id: "robustness/no-crash",
    side: Side::Server,
    levels: &[(Level::Robustness, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Suite,
    summary: "The server keeps running whatever it is sent. When it dies, every conversation that uses it loses its \
              tools.",
    fix: "Catch errors around each message, answer with a JSON-RPC error, and go on reading.",
};

pub(crate) fn on_exit(judge: &mut Judge, how: &str) {
    if judge.connection.closing.is_some() && judge.transport() == Transport::Stdio {
        return judge.pass(&stdio::EXIT_ON_EOF);
    }
    let breach = blame(judge, how);
    judge.fail(&NO_CRASH, breach);
}

/// An HTTP server can die inside and go on listening. Says whether this response is a sign of that: a check for
/// life that fails just after something odd. Twice running is a crash.
pub(crate) fn on_http_failure(judge: &mut Judge, stream: &Stream, is_awaited: bool) -> bool {
    let is_vital = [Method::Ping, Method::Discover, Method::Initialize]
        .iter()
        .any(|method| Trigger::Method(*method) == stream.provocation.trigger);
    let has_failed = stream.status == Some(500) || is_awaited && !stream.is_refused() && !stream.has_event_id;
    if !is_vital || judge.transport() != Transport::Http {
        return false;
    }
    let is_suspected = judge.process.suspect.as_ref().is_some_and(|(_, order, _)| !judge.process.has_survived(*order));
    let was_ailing = std::mem::replace(&mut judge.process.is_ailing, has_failed && is_suspected);
    if was_ailing && judge.process.is_ailing {
        let breach = blame(judge, "failed every request").citing(stream.head.map(|(mark, _)| mark));
        judge.fail(&NO_CRASH, breach);
    }
    judge.process.is_ailing
}

pub static NO_HANG: Rule = Rule {
    id: "robustness/no-hang",
    side: Side::Server,
    levels: &[(Level::Robustness, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Suite,
    summary: "The server keeps answering whatever it is sent. One that goes silent leaves its host waiting for ever.",
    fix: "Keep reading after a bad message, and keep slow work off the loop that reads. If the work is just slow, \
          raise --timeout.",
};

/// Says whether the server still answers others, so that the fault is this request's alone.
pub(crate) fn on_timeout(judge: &mut Judge, request: &PendingRequest) -> bool {
    if !judge.process.is_stalled_on(request, judge.connection) {
        return true;
    }
    let breach = blame(judge, &format!("answered nothing for {:.1} s", (judge.now - request.at).as_secs_f32()));
    judge.fail(&NO_HANG, breach);
    false
}

pub(crate) fn on_closing(judge: &mut Judge) {
    if judge.process.first_answer.is_some() {
        judge.pass(&NO_CRASH);
        judge.pass(&NO_HANG);
    }
}
