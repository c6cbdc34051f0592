//! `notifications/cancelled`: stops whatever the server is doing for a request.

use crate::{
    ConnectionId,
    reference::{request::Request, switch::Switch, timers::Job, turn::Turn},
    wire::{self, RequestId},
};
use serde_json::Value;

/// Notes a request's id, for the faults that tell a late cancellation from one of an unknown request.
pub fn remember_id(turn: &mut Turn, request: &Request) {
    if turn.has(Switch::RefusesLateCancellation) || turn.has(Switch::RefusesUnknownCancellation) {
        turn.state.tweak_memory.seen_ids.extend(RequestId::of(&request.id));
    }
}

/// Returns the error with which a faulty server answers the notification.
pub fn on_cancelled(turn: &mut Turn, notification: &Request) -> Option<Value> {
    let named = &notification.params["requestId"];
    let id = match wire::text(named).parse() {
        Ok(number) if turn.has(Switch::CancelsByNumber) => Some(RequestId::Number(number)),
        _ => RequestId::of(named),
    };
    if let Some(id) = &id
        && cancel(turn, notification.connection, id)
    {
        return None;
    }

    let is_late = id.is_some_and(|id| turn.state.tweak_memory.seen_ids.contains(&id));
    let switch = if is_late { Switch::RefusesLateCancellation } else { Switch::RefusesUnknownCancellation };
    if !turn.has(switch) {
        return None;
    }
    Some(wire::error(Value::Null, wire::INVALID_PARAMS, "No such request is in flight."))
}

/// Returns false if the server finds nothing to cancel.
fn cancel(turn: &mut Turn, connection: ConnectionId, id: &RequestId) -> bool {
    if turn.client_mut(connection).subscriptions.remove(id).is_some() {
        return true;
    }

    let is_zero = *id == RequestId::Number(0);
    if turn.has(Switch::IgnoresCancellation) || (is_zero && turn.has(Switch::IgnoresCancellationOfZero)) {
        return true;
    }
    if turn.has(Switch::WorksOnWhenCancelled) {
        return turn.state.tweak_memory.muted.insert(id.clone());
    }

    let stopped = stop_work(turn, connection, id);
    for request in &stopped {
        if let Some(answered) = wrongly_answered(turn, request) {
            turn.fail(&answered, wire::INTERNAL_ERROR, "The request was cancelled.");
        }
    }
    !stopped.is_empty()
}

/// Returns the calls that were stopped. A client that reuses ids may have several with one id.
fn stop_work(turn: &mut Turn, connection: ConnectionId, id: &RequestId) -> Vec<Request> {
    let suspended = &mut turn.client_mut(connection).suspended;
    let mut stopped: Vec<_> = suspended
        .extract_if(.., |_, suspended| suspended.request.is(connection, id))
        .map(|(_, suspended)| suspended.request)
        .collect();

    for task in turn.state.tasks.values_mut() {
        task.waiters.retain(|waiter| !waiter.is(connection, id));
    }

    turn.state.timers.retain(|job| match job {
        Job::ContinueSlowCall { request, .. } | Job::Cards(request, _) if request.is(connection, id) => {
            stopped.push(request.clone());
            false
        }
        _ => true,
    });
    stopped
}

/// The request that a faulty server answers when this one is cancelled.
fn wrongly_answered(turn: &Turn, cancelled: &Request) -> Option<Request> {
    if turn.has(Switch::AnswersOtherCallOnCancellation) {
        for job in turn.state.timers.jobs() {
            if let Job::ContinueSlowCall { request, .. } = job
                && request.connection == cancelled.connection
                && request.params["arguments"] != cancelled.params["arguments"]
            {
                return Some(request.clone());
            }
        }
    }
    if turn.has(Switch::AnswersCancelled) {
        return Some(cancelled.clone());
    }
    None
}
