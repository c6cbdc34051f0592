//! The ways in which a request stops being in flight, and what its response does to the other machines.

use super::{PendingRequest, RequestInput, Response, near_misses, notifications};
use crate::{
    Outcome,
    protocol::{
        Loss, Machine, SubscriptionInput, TransitionKind, activity, cache, handshake, input, liveness, logging, paging,
        step::Step, subscriptions, tasks,
    },
    wire::RequestId,
};
use serde_json::Value;
use std::time::Duration;

/// How long a message that may go unanswered is kept in flight, if the connection lasts that long.
const SILENCE: Duration = Duration::from_secs(2);

/// Cancelled requests that are kept in flight.
const MAX_CANCELLED: usize = 64;

/// With more in flight than this, they are looked through even if the client never checks for life.
const CROWD: usize = 1024;

#[derive(Debug)]
pub struct EndedRequest<'e> {
    pub id: RequestId,
    pub request: Box<PendingRequest>,
    pub ending: Ending<'e>,
}

#[derive(Clone, Copy, Debug)]
pub enum Ending<'e> {
    Answered {
        outcome: Outcome<'e>,
        /// The JSON-RPC response. `None` for an HTTP error status alone.
        message: Option<&'e Value>,
        status: Option<u16>,
    },
    /// The client gave up on it, while the server went on answering others.
    TimedOut,
    /// No response came, and nobody waited out a time-out for one.
    Silent,
    /// Nothing can be said of its response, which may have been unreadable or lost with the server.
    Excused,
}

impl<'e> EndedRequest<'e> {
    pub fn response(&self) -> Option<Response<'_>> {
        match self.ending {
            Ending::Answered { outcome, status, .. } => {
                Some(Response { id: &self.id, request: &self.request, outcome, status })
            }
            _ => None,
        }
    }

    /// The JSON-RPC response, if there was one.
    pub fn message(&self) -> Option<&'e Value> {
        match self.ending {
            Ending::Answered { message, .. } => message,
            _ => None,
        }
    }
}

/// Takes a request out of flight.
fn take(step: &mut Step, id: &RequestId, has_response: bool) -> Option<Box<PendingRequest>> {
    let mut request = step.connection.requests.pending.remove(id)?;
    step.provocation = request.provocation();

    let change = request.state.advance(if has_response { RequestInput::Response } else { RequestInput::WaitEnds });
    step.emit_change(change, TransitionKind::Request);

    step.connection.requests.finish(id.clone(), &request, has_response.then_some(step.mark), step.now);
    step.process.activity.release(&request.stamp);
    Some(request)
}

fn end_without_response<'e>(step: &mut Step<'_, 'e>, id: &RequestId, ending: Ending<'e>) {
    if let Some(request) = take(step, id, false) {
        step.emit(TransitionKind::RequestEnded(EndedRequest { id: id.clone(), request, ending }));
    }
}

pub(in crate::protocol) fn excuse(step: &mut Step, id: &RequestId) {
    end_without_response(step, id, Ending::Excused);
}

/// Stops expecting responses to the requests that are picked.
pub(in crate::protocol) fn end_in_silence(step: &mut Step, is_picked: impl Fn(&PendingRequest) -> bool) {
    let picked = step.connection.pending_requests().filter(|(_, request)| is_picked(request));
    let ids: Vec<_> = picked.map(|(id, _)| id.clone()).collect();

    for id in ids {
        end_without_response(step, &id, Ending::Silent);
    }
}

/// The server has closed the request's HTTP stream for good, with no response.
pub(in crate::protocol) fn on_hang_up(step: &mut Step, id: &RequestId) {
    let Some(request) = step.connection.pending_request(id) else { return };

    // A server may hang up on an odd request to refuse it.
    let input = if request.is_listen() { SubscriptionInput::ServerHangsUp } else { SubscriptionInput::ServerEnds };
    end_without_response(step, id, Ending::Silent);
    subscriptions::end(step, id, input);
}

pub(in crate::protocol) fn on_given_up(step: &mut Step, id: &RequestId) {
    let Some(request) = step.connection.pending_request(id) else { return };

    if step.process.is_stalled_on(request, step.connection) {
        liveness::lose(step, Loss::Hung(step.now - request.at));
        return excuse(step, id);
    }

    let is_listen = request.is_listen();
    end_without_response(step, id, Ending::TimedOut);
    if is_listen {
        subscriptions::end(step, id, SubscriptionInput::ClientEnds);
    }
}

pub(in crate::protocol) fn answer<'e>(
    step: &mut Step<'_, 'e>,
    id: &RequestId,
    outcome: Outcome<'e>,
    message: Option<&'e Value>,
    status: Option<u16>,
) {
    let Some(request) = take(step, id, message.is_some()) else { return };
    step.process.liveness.note_answer(request.order, step.now);
    notifications::forget_outlived(step);

    // The end of the request goes ahead of the transitions that follow from it.
    let place = step.transitions().len();
    take_in(step, &Response { id, request: &request, outcome, status }, outcome);

    let is_check_for_life = request.method.is_vital_sign();
    let ending = Ending::Answered { outcome, message, status };
    step.emit_at(place, TransitionKind::RequestEnded(EndedRequest { id: id.clone(), request, ending }));

    if is_check_for_life || step.connection.requests.count() > CROWD {
        // The response came while those requests were still in flight.
        step.show_transitions();
        end_stale_requests(step);
    }
}

/// Hands a response to each part of the state that it can change. `outcome` is its own, borrowed from the event.
fn take_in<'e>(step: &mut Step<'_, 'e>, response: &Response, outcome: Outcome<'e>) {
    near_misses::on_response(step, response);
    handshake::on_response(step, response);
    input::on_response(step, response);
    subscriptions::end(step, response.id, SubscriptionInput::ServerEnds);

    if response.speaks_for_its_method() {
        tasks::on_response(step, response, outcome);
        handshake::on_discovery(step, response);
        paging::on_response(step, response, outcome);
        logging::on_response(step, response);
        subscriptions::on_response(step, response);
        activity::on_response(step, response);
        cache::on_response(step, response);
    }
}

/// Ends the requests that will surely not be answered any more, so that the state stays bounded.
fn end_stale_requests(step: &mut Step) {
    let now = step.now;
    let cancelled = step.connection.requests.in_flight().filter(|request| request.cancelled.is_some());
    let has_too_many_cancelled = cancelled.count() > MAX_CANCELLED;

    end_in_silence(step, |request| {
        let is_ignored = request.may_go_unanswered() && request.at + SILENCE < now;
        is_ignored || has_too_many_cancelled && request.cancelled.is_some()
    });
    end_in_silence(step, |request| request.is_overdue(now));
}
