//! Matches a response to its request, even if its id is wrong or missing.

use super::{PendingRequest, RequestInput, excuse, notifications};
use crate::{
    Mark, Oddity,
    protocol::{Machine, TransitionKind, step::Step},
    wire::{self, RequestId},
};
use serde_json::Value;
use std::time::Duration;

/// An error without an id that comes this soon after a malformed message is taken as the answer to it.
const PROMPT_ANSWER: Duration = Duration::from_millis(200);

/// How a response was matched.
#[derive(Debug)]
pub enum Match {
    /// It has the id of a request in flight.
    ById,
    /// The same, but it came in the HTTP response to another request.
    OnOtherStream { id: RequestId, carrier: RequestId, requests: [Option<Mark>; 2] },
    /// It has the id of a request that has been answered before.
    Second { id: RequestId, first: Mark },
    /// It is for a message whose id could not be read.
    Unreadable {
        oddity: Oddity,
        /// A stray response is in flight too, whose id a server might repeat.
        is_beside_stray_response: bool,
    },
    /// It has no id, and the client's latest notification is all that it can be for.
    Notification { refuses_batch: bool },
    /// Its id is wrong. `meant` is the request that it is probably for.
    WrongId { meant: Option<RequestId> },
}

/// The code with which JSON-RPC refuses this kind of message.
fn code_for(oddity: Oddity) -> Option<i64> {
    match oddity {
        Oddity::InvalidJson | Oddity::InvalidUtf8 => Some(wire::PARSE_ERROR),
        Oddity::InvalidEnvelope | Oddity::EmptyBatch | Oddity::UnsupportedBatch => Some(wire::INVALID_REQUEST),
        _ => None,
    }
}

/// A response that is looking for its request.
struct Search<'a, 'e> {
    message: &'e Value,
    /// The requests of the HTTP request whose response it came in. Empty where all messages share one channel.
    carried: &'a [RequestId],
}

impl Search<'_, '_> {
    fn candidates<'s>(&self, step: &'s Step) -> impl Iterator<Item = (&'s RequestId, &'s PendingRequest)> {
        step.connection.pending_requests().filter(|(id, _)| self.carried.is_empty() || self.carried.contains(id))
    }

    fn oldest(&self, step: &Step, fits: impl Fn(&RequestId, &PendingRequest) -> bool) -> Option<RequestId> {
        let fitting = self.candidates(step).filter(|(id, request)| fits(id, request));
        fitting.min_by_key(|(_, request)| request.order).map(|(id, _)| id.clone())
    }

    fn newest(&self, step: &Step, fits: impl Fn(&PendingRequest) -> bool) -> Option<RequestId> {
        let fitting = self.candidates(step).filter(|(_, request)| fits(request));
        fitting.max_by_key(|(_, request)| request.order).map(|(id, _)| id.clone())
    }

    /// Whether the response is the error with which JSON-RPC refuses this request.
    fn refuses(&self, request: &PendingRequest) -> bool {
        let code = wire::integer(&self.message["error"]["code"]);
        code.is_some() && request.oddity.and_then(code_for) == code
    }
}

/// Finds the request in flight that a response answers. `carried` are the requests of its HTTP exchange.
pub(in crate::protocol) fn find_request<'e>(
    step: &mut Step<'_, 'e>,
    id: Option<RequestId>,
    message: &'e Value,
    carried: &[RequestId],
) -> Option<RequestId> {
    let search = Search { message, carried };

    if let Some(id) = &id {
        if step.connection.requests.is_pending(id) {
            let how = match_by_id(step, id, carried);
            step.emit(TransitionKind::ResponseMatched { message, how });
            return Some(id.clone());
        }
        if let Some(meant) = find_by_similar_id(step, &search, id) {
            return Some(meant);
        }
        if match_to_finished(step, &search, id) {
            return None;
        }
    }

    if let Some(malformed) = find_malformed(step, &search) {
        return Some(malformed);
    }
    if id.is_none() && carried.is_empty() && notifications::on_response(step, message) {
        return None;
    }

    // That it was meant for the oldest request is a guess, so that request is excused and not judged by it.
    let meant = search.oldest(step, |_, request| request.is_awaited());
    emit_wrong_id(step, message, meant.as_ref());
    excuse(step, &meant?);
    None
}

fn match_by_id(step: &mut Step, id: &RequestId, carried: &[RequestId]) -> Match {
    if carried.is_empty() || carried.contains(id) {
        return Match::ById;
    }

    // Both requests have gone astray, and neither is at fault for what follows.
    let carrier = &carried[0];
    let requests = [id, carrier].map(|id| {
        let request = step.connection.requests.pending.get_mut(id)?;
        request.oddity = Some(Oddity::Several);
        Some(request.mark)
    });
    Match::OnOtherStream { id: id.clone(), carrier: carrier.clone(), requests }
}

/// Finds the second of two requests that had this id, or a request whose id a careless conversion turns into it.
fn find_by_similar_id<'e>(step: &mut Step<'_, 'e>, search: &Search<'_, 'e>, id: &RequestId) -> Option<RequestId> {
    let name = id.to_string();
    let twin = search.oldest(step, |_, request| request.oddity == Some(Oddity::ReusedId) && request.name == name);
    if twin.is_some() || step.connection.requests.may_be_answered_late(id) {
        return twin;
    }

    let meant = search.oldest(step, |sent, request| sent.resembles(id) && request.cancelled.is_none())?;
    emit_wrong_id(step, search.message, Some(&meant));
    Some(meant)
}

/// Says whether the response is for a request that has ended.
fn match_to_finished<'e>(step: &mut Step<'_, 'e>, search: &Search<'_, 'e>, id: &RequestId) -> bool {
    // A server that has to give some id for an unreadable message, commonly 0, may hit on that of an earlier request.
    let has_unreadable = search.newest(step, |request| search.refuses(request) && !request.has_id).is_some();
    let requests = &mut step.connection.requests;
    if has_unreadable && !requests.may_be_answered_late(id) {
        return false;
    }

    let Some(finished) = requests.finished.get_mut(id) else { return requests.may_have_forgotten(id) };
    let change = finished.state.advance(RequestInput::Response);

    if let Some(first) = finished.answer.replace(step.mark) {
        step.provocation = finished.provocation.clone();
        let how = Match::Second { id: id.clone(), first };
        step.emit(TransitionKind::ResponseMatched { message: search.message, how });
    }
    step.emit_change(change, TransitionKind::Request);
    true
}

/// Finds a malformed message that a response without its id can be for.
fn find_malformed<'e>(step: &mut Step<'_, 'e>, search: &Search<'_, 'e>) -> Option<RequestId> {
    let is_recent = |request: &PendingRequest| {
        let is_outlived = step.process.has_survived(request.order) && step.now >= request.at + PROMPT_ANSWER;
        request.may_go_unanswered() && (!search.carried.is_empty() || !is_outlived)
    };

    // Errors may come out of order, and a message whose id can be read is likely to get it back.
    let id = search
        .newest(step, |request| search.refuses(request) && (!request.has_id || request.is_batched))
        .or_else(|| search.newest(step, |request| search.refuses(request)))
        .or_else(|| search.newest(step, is_recent))?;

    let requests = &step.connection.requests;
    let request = requests.pending(&id)?;
    if let Some(oddity @ (Oddity::InvalidJson | Oddity::InvalidEnvelope)) = request.oddity
        && !request.has_id
    {
        let is_beside_stray_response = requests.in_flight().any(|other| other.oddity == Some(Oddity::StrayResponse));
        step.provocation = request.provocation();

        let how = Match::Unreadable { oddity, is_beside_stray_response };
        step.emit(TransitionKind::ResponseMatched { message: search.message, how });
    }
    Some(id)
}

fn emit_wrong_id<'e>(step: &mut Step<'_, 'e>, message: &'e Value, meant: Option<&RequestId>) {
    if let Some(request) = meant.and_then(|id| step.connection.pending_request(id)) {
        step.provocation = request.provocation();
    }
    step.emit(TransitionKind::ResponseMatched { message, how: Match::WrongId { meant: meant.cloned() } });
}
