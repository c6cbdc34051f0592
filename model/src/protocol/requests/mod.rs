//! The client's requests: those in flight, and those that have lately ended.

mod ending;
mod matching;
mod near_misses;
mod notifications;
mod pending;
mod progress;
mod response;

pub use ending::{EndedRequest, Ending};
pub use matching::Match;
pub use pending::PendingRequest;
pub use progress::Progress;
pub use response::Response;

pub(crate) use near_misses::NearMiss;
pub(crate) use progress::ProgressMatch;

pub(super) use ending::{answer, end_in_silence, excuse, on_given_up, on_hang_up};
pub(super) use matching::find_request;
pub(super) use notifications::{SentNotifications, on_notification_sent};
pub(super) use progress::on_progress;

use super::{Given, Machine, Provocation, SubscriptionInput, TransitionKind, step::Step, subscriptions};
use crate::{Digest, LogLevel, Mark, Method, Oddity, StreamId, wire::RequestId};
use compact_str::format_compact;
use std::{collections::BTreeMap, time::Duration};

/// Requests that are remembered after they have ended, so that a late or second response is known for what it is.
const MAX_FINISHED: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RequestState {
    InFlight,
    /// The server may still answer it.
    Cancelled,
    Answered,
    /// Nobody is waiting any more, but a response may still come.
    Unanswered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestInput {
    Cancellation,
    Response,
    /// The client gives up, or the stream or the connection ends without a JSON-RPC response.
    WaitEnds,
}

impl Machine for RequestState {
    type Input = RequestInput;

    const NAME: &str = "Request";
    const TABLE: &[(Self, Self::Input, Self)] = {
        use {RequestInput::*, RequestState::*};
        &[
            (InFlight, Response, Answered),
            (InFlight, Cancellation, Cancelled),
            (InFlight, WaitEnds, Unanswered),
            (Cancelled, Response, Answered),
            (Cancelled, WaitEnds, Unanswered),
            (Unanswered, Response, Answered),
        ]
    };
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Requests {
    /// Those that are `InFlight` or `Cancelled`.
    pending: BTreeMap<RequestId, Box<PendingRequest>>,
    /// Those that are `Answered` or `Unanswered`.
    finished: BTreeMap<RequestId, FinishedRequest>,
    highest_id: Option<i64>,
    has_forgotten: bool,
    has_abandoned_call: bool,
    usual_context: Option<Digest>,
    first_in_other_context: Option<Mark>,
    latest_call: Option<Mark>,
    has_called_a_tool: bool,
}

/// What is kept of a request that has ended.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FinishedRequest {
    state: RequestState,
    pub provocation: Provocation,
    pub order: u32,
    /// When it ended.
    pub at: Duration,
    /// Its latest response.
    pub answer: Option<Mark>,
    pub token: Option<RequestId>,
    pub log_level: Option<LogLevel>,
    pub stream: Option<StreamId>,
    pub was_cancelled: bool,
    pub is_task: bool,
}

impl Requests {
    pub fn pending(&self, id: &RequestId) -> Option<&PendingRequest> {
        self.pending.get(id).map(Box::as_ref)
    }

    pub fn is_pending(&self, id: &RequestId) -> bool {
        self.pending.contains_key(id)
    }

    pub fn all_pending(&self) -> impl Iterator<Item = (&RequestId, &PendingRequest)> {
        self.pending.iter().map(|(id, request)| (id, request.as_ref()))
    }

    /// The pending requests without their ids.
    pub fn in_flight(&self) -> impl Iterator<Item = &PendingRequest> {
        self.pending.values().map(Box::as_ref)
    }

    /// How many are pending.
    pub fn count(&self) -> usize {
        self.pending.len()
    }

    /// Whether a request is pending during which the server may ask for input.
    pub fn has_call_in_flight(&self) -> bool {
        self.in_flight().any(|request| request.method.takes_input())
    }

    /// The oldest request that is owed a response, and is more than a check for life.
    pub fn oldest_at_work(&self) -> Option<&PendingRequest> {
        let at_work = self.in_flight().filter(|request| request.is_awaited() && !request.method.is_vital_sign());
        at_work.min_by_key(|request| request.order)
    }

    pub fn finished(&self, id: &RequestId) -> Option<&FinishedRequest> {
        self.finished.get(id)
    }

    pub fn all_finished(&self) -> impl Iterator<Item = &FinishedRequest> {
        self.finished.values()
    }

    /// Whether a tool call was given up on, and may still be running.
    pub fn has_abandoned_call(&self) -> bool {
        self.has_abandoned_call
    }

    /// Whether such a call may be among the requests that have been forgotten.
    pub fn has_lost_track(&self) -> bool {
        self.has_forgotten && self.has_abandoned_call
    }

    /// Whether the id may be that of a request so old that it has been forgotten.
    pub fn may_have_forgotten(&self, id: &RequestId) -> bool {
        let is_beyond_all = self.highest_id.is_some() && self.is_surely_new(id);
        self.has_forgotten && !is_beyond_all
    }

    /// Whether the id is a higher number than any that has been used.
    pub fn is_surely_new(&self, id: &RequestId) -> bool {
        matches!(id, RequestId::Number(number) if Some(*number) > self.highest_id)
    }

    /// Whether the id may be that of a request which was given up on, and so is no mistake for another.
    fn may_be_answered_late(&self, id: &RequestId) -> bool {
        match self.finished.get(id) {
            Some(finished) => finished.state == RequestState::Unanswered,
            None => self.has_lost_track() && self.may_have_forgotten(id),
        }
    }

    /// The digest of the client capabilities of the first request.
    pub fn usual_context(&self) -> Option<Digest> {
        self.usual_context
    }

    /// The first request with other client capabilities than those.
    pub fn first_in_other_context(&self) -> Option<Mark> {
        self.first_in_other_context
    }

    /// The latest tool call.
    pub fn latest_call(&self) -> Option<Mark> {
        self.latest_call
    }

    /// Whether any call has named a tool that may exist.
    pub fn has_called_a_tool(&self) -> bool {
        self.has_called_a_tool
    }

    pub(super) fn note_call(&mut self, mark: Mark, tool: &str) {
        self.latest_call = Some(mark);
        self.has_called_a_tool |= !tool.is_empty() && !tool.contains(crate::ABSENT);
    }

    pub(super) fn note_abandoned_call(&mut self) {
        self.has_abandoned_call = true;
    }

    /// Keeps the least ordinary of the answers that the client has given to the questions of one request.
    pub(super) fn note_given(&mut self, id: &RequestId, given: Given, mark: Mark) {
        if let Some(request) = self.pending.get_mut(id)
            && request.given.is_none_or(|(earlier, _)| earlier < given)
        {
            request.given = Some((given, mark));
        }
    }

    /// The id under which a new request is kept. It is a made-up one if the request has none of its own.
    pub(super) fn claim_id(&mut self, id: Option<RequestId>, request: &mut PendingRequest) -> RequestId {
        request.has_id = false;
        let made_up = || RequestId::Text(format_compact!("\0{}", request.order));
        let Some(id) = id else { return made_up() };

        // Of two requests in flight with one id, nobody can say which a response is for.
        if let Some(twin) = self.pending.get_mut(&id) {
            let made_up = made_up();
            twin.oddity = Some(Oddity::ReusedId);
            request.oddity = Some(Oddity::ReusedId);
            request.name = format_compact!("{id}");
            return made_up;
        }

        if let RequestId::Number(number) = id {
            self.highest_id = self.highest_id.max(Some(number));
        }
        request.has_id = true;
        id
    }

    pub(super) fn insert(&mut self, id: RequestId, request: Box<PendingRequest>) {
        if !request.is_malformed() && request.method != Method::Ping {
            let usual = *self.usual_context.get_or_insert(request.context);
            if request.context != usual {
                self.first_in_other_context.get_or_insert(request.mark);
            }
        }

        self.pending.insert(id, request);
    }

    /// Remembers a request that has been taken out of flight.
    fn finish(&mut self, id: RequestId, request: &PendingRequest, answer: Option<Mark>, now: Duration) {
        if self.finished.len() >= MAX_FINISHED {
            self.forget_older_half();
        }
        if request.method == Method::CallTool && answer.is_none() && !request.may_go_unanswered() {
            self.has_abandoned_call = true;
        }

        let finished = FinishedRequest {
            state: request.state,
            provocation: request.provocation(),
            order: request.order,
            at: now,
            answer,
            token: request.token.clone(),
            log_level: request.log_level,
            stream: request.stream,
            was_cancelled: request.cancelled.is_some(),
            is_task: request.is_task,
        };
        self.finished.insert(id, finished);
    }

    fn forget_older_half(&mut self) {
        let mut times: Vec<_> = self.finished.values().map(|finished| finished.at).collect();
        let (_, &mut median, _) = times.select_nth_unstable(MAX_FINISHED / 2);

        self.finished.retain(|_, finished| finished.at > median);
        self.has_forgotten = true;
    }
}

/// The client has sent `notifications/cancelled` with this id.
pub(super) fn on_cancellation(step: &mut Step, id: &RequestId) {
    near_misses::on_cancellation(step, id);
    cancel(step, id);
}

/// Cancels the request, if it is in flight.
pub(super) fn cancel(step: &mut Step, id: &RequestId) {
    let moment = step.moment();
    let Some(request) = step.connection.requests.pending.get_mut(id) else { return };
    let Some(change) = request.state.advance(RequestInput::Cancellation) else { return };

    request.cancelled = Some(moment);
    step.process.activity.cancel(&mut request.stamp);
    step.emit(TransitionKind::Request(change));

    subscriptions::end(step, id, SubscriptionInput::ClientEnds);
}
