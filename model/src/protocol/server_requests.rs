//! The requests that a server sends its client in a session. They go through the same states as the client's.

use super::{Machine, RequestInput, RequestState, TransitionKind, input::Question, step::Step};
use crate::{Call, Mark, Method, wire::RequestId};
use serde_json::Value;
use std::collections::BTreeMap;

/// Requests that are remembered, to notice an id that is used twice.
const MAX_REMEMBERED: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerRequests(BTreeMap<RequestId, Remembered>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Remembered {
    state: RequestState,
    mark: Mark,
    /// What it asks for, and the client's request that raised it, until it is answered.
    question: Option<(Question, RequestId)>,
}

/// A request that the server has just sent.
#[derive(Debug)]
pub struct ServerRequest<'e> {
    /// `None` if the id is neither a string nor an integer.
    pub(crate) id: Option<RequestId>,
    pub(crate) message: &'e Value,
    pub(crate) method: Method,
    pub(crate) params: &'e Value,
    pub(crate) is_first: bool,
    /// An earlier request with the same id.
    pub(crate) earlier: Option<Mark>,
    /// The client's request that raised it, where that is known.
    pub(crate) raised_by: Option<RequestId>,
}

impl ServerRequests {
    pub fn mark_of(&self, id: &RequestId) -> Option<Mark> {
        Some(self.0.get(id)?.mark)
    }

    pub fn is_open(&self, id: &RequestId) -> bool {
        self.0.get(id).is_some_and(|request| request.state == RequestState::InFlight)
    }

    pub fn has_open(&self) -> bool {
        self.0.values().any(|request| request.state == RequestState::InFlight)
    }
}

/// `carrier` is the client's request on whose HTTP stream it came.
pub(super) fn on_request<'e>(
    step: &mut Step<'_, 'e>,
    id: Option<RequestId>,
    call: Call<'e>,
    message: &'e Value,
    carrier: Option<&RequestId>,
) {
    let Call { method, params, .. } = call;
    let is_question = method.is_question() && !step.is_modern();
    let raised_by = if is_question { carrier.or(step.connection.sole_call()).cloned() } else { None };
    let question = raised_by.clone().map(|call| (Question::read(step, method, params), call));

    let requests = &mut step.connection.server_requests.0;
    let is_first = requests.is_empty();
    let mut earlier = None;

    if let Some(id) = &id {
        if requests.len() >= MAX_REMEMBERED {
            requests.pop_first();
        }
        let remembered = Remembered { state: RequestState::InFlight, mark: step.mark, question };
        earlier = requests.insert(id.clone(), remembered).map(|earlier| earlier.mark);
    }

    let request = ServerRequest { id, message, method, params, is_first, earlier, raised_by };
    step.emit(TransitionKind::ServerRequest(request));
}

/// Takes in a response from the client. Says whether a request was waiting for it.
pub(super) fn on_response<'e>(step: &mut Step<'_, 'e>, id: RequestId, result: &'e Value) -> bool {
    let Some(request) = step.connection.server_requests.0.get_mut(&id) else { return false };
    let Some(change) = request.state.advance(RequestInput::Response) else { return false };

    if let Some((question, call)) = request.question.take() {
        let given = question.weigh(step, result);
        step.connection.requests.note_given(&call, given, step.mark);
    }

    step.emit(TransitionKind::Request(change));
    step.emit(TransitionKind::ResponseSent { id, result });
    true
}
