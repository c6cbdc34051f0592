//! The requests that mcproof has in flight, and what is to follow each of them. This is not an MCP session: one
//! [`Session`] serves all the connections of a run.
//!
//! A session only keeps the books. It does no I/O, so it serves every transport, and it does not know which side
//! mcproof plays: what follows a response is of a type that the owner chooses.
//!
//! An *operation* is one thing that the owner wants done. It may take several requests, as a list with pages does, or
//! none, as an HTTP `GET` does. It is pending until all its responses have come.

mod completion;
mod timing;

pub use completion::{Completion, Reaction, Response};
pub use timing::{Clock, Pace};

use crate::monitor::bytes_of;
use foldhash::HashMap;
use mcproof_model::{ConnectionId, Event, StreamId, Trigger, limits, wire::RequestId};
use serde_json::Value;
use std::rc::Rc;

/// Stands for something that was sent, through all its pages and retries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperationId(u64);

impl OperationId {
    /// On HTTP, the stream that the operation's first request opens.
    pub fn first_stream(self) -> StreamId {
        StreamId(self.0)
    }
}

/// What a pending operation still waits for.
pub struct Expected {
    pub connection: ConnectionId,
    /// How many JSON-RPC responses are due.
    pub responses: u32,
    /// The HTTP response that is due.
    pub stream: Option<StreamId>,
}

impl Expected {
    fn is_nothing(&self) -> bool {
        self.responses == 0 && self.stream.is_none()
    }
}

/// A request in flight.
pub struct SentRequest<FollowUp> {
    pub operation: OperationId,
    /// The event that carried it.
    pub event: Rc<Event>,
    pub trigger: Trigger,
    /// Its response is one of those that the operation waits for.
    pub is_awaited: bool,
    /// It only asks whether the other side is alive.
    pub is_liveness_check: bool,
    /// What the owner is to do with the response.
    pub follow_up: FollowUp,
}

pub struct Session<FollowUp> {
    operations_begun: u64,
    pending: HashMap<OperationId, Expected>,
    requests: HashMap<(ConnectionId, RequestId), SentRequest<FollowUp>>,
    replies: HashMap<OperationId, Value>,
    completions: Vec<Completion>,
    pace: Pace,
}

impl<FollowUp> Default for Session<FollowUp> {
    fn default() -> Self {
        Self {
            operations_begun: 0,
            pending: HashMap::default(),
            requests: HashMap::default(),
            replies: HashMap::default(),
            completions: Vec::new(),
            pace: Pace::default(),
        }
    }
}

// Operations.
impl<FollowUp> Session<FollowUp> {
    pub fn new_operation(&mut self) -> OperationId {
        self.operations_begun += 1;
        OperationId(self.operations_begun)
    }

    /// Makes the operation pending, unless it expects nothing.
    pub fn expect(&mut self, operation: OperationId, expected: Expected) {
        if !expected.is_nothing() {
            self.pending.insert(operation, expected);
        }
    }

    pub fn is_pending(&self, operation: OperationId) -> bool {
        self.pending.contains_key(&operation)
    }

    pub fn pending_count(&self) -> usize {
        self.pending.len()
    }

    /// The connection of a pending operation.
    pub fn connection_of(&self, operation: OperationId) -> Option<ConnectionId> {
        self.pending.get(&operation).map(|expected| expected.connection)
    }

    pub fn has_pending_on(&self, connection: ConnectionId) -> bool {
        self.pending.values().any(|expected| expected.connection == connection)
    }

    /// The pending operations of a connection, the oldest first.
    pub fn pending_on(&self, connection: ConnectionId) -> Vec<OperationId> {
        let own = self.pending.iter().filter(|(_, expected)| expected.connection == connection);
        let mut operations: Vec<_> = own.map(|(operation, _)| *operation).collect();
        operations.sort_unstable();
        operations
    }

    /// Ends the wait for an operation, and returns what it still expected. Its requests stay in flight.
    pub fn stop_waiting(&mut self, operation: OperationId) -> Option<Expected> {
        self.pending.remove(&operation)
    }

    pub fn stop_waiting_on(&mut self, connection: ConnectionId) {
        self.pending.retain(|_, expected| expected.connection != connection);
    }

    /// Ends the wait for the requests that `is_settled` picks, such as subscriptions that have been acknowledged.
    pub fn stop_waiting_for(&mut self, connection: ConnectionId, is_settled: impl Fn(&RequestId) -> bool) {
        for ((its_connection, id), request) in &mut self.requests {
            if *its_connection == connection && request.is_awaited && is_settled(id) {
                request.is_awaited = false;
                self.pending.remove(&request.operation);
            }
        }
    }

    /// Notes that one of an operation's awaited requests has ended. With `settles_stream`, the operation also stops
    /// waiting for the rest of its HTTP response.
    pub fn count_response(&mut self, operation: OperationId, settles_stream: bool) {
        self.update(operation, |expected| {
            expected.responses = expected.responses.saturating_sub(1);
            if settles_stream {
                expected.stream = None;
            }
        });
    }

    /// Notes that an HTTP response has ended, or has turned out to be an event stream, which may never end.
    pub fn settle_stream(&mut self, stream: StreamId) {
        // Most streams are the first of their operation, which saves a search.
        let first = OperationId(stream.0);
        let operation = if self.is_pending(first) {
            Some(first)
        } else {
            let found = self.pending.iter().find(|(_, expected)| expected.stream == Some(stream));
            found.map(|(operation, _)| *operation)
        };

        let Some(operation) = operation else { return };
        self.update(operation, |expected| {
            if expected.stream == Some(stream) {
                expected.stream = None;
            }
        });
    }

    /// Changes what an operation waits for, and ends it if nothing is left.
    fn update(&mut self, operation: OperationId, change: impl FnOnce(&mut Expected)) {
        let Some(expected) = self.pending.get_mut(&operation) else { return };

        change(expected);
        if expected.is_nothing() {
            self.pending.remove(&operation);
        }
    }

    /// Drops everything about a connection that has been closed.
    pub fn forget(&mut self, connection: ConnectionId) {
        self.stop_waiting_on(connection);
        self.requests.retain(|(its_connection, _), _| *its_connection != connection);
    }
}

// Requests and their responses.
impl<FollowUp> Session<FollowUp> {
    pub fn add_request(&mut self, id: RequestId, request: SentRequest<FollowUp>) {
        self.requests.insert((request.event.connection, id), request);
    }

    pub fn request(&self, connection: ConnectionId, id: &RequestId) -> Option<&SentRequest<FollowUp>> {
        self.requests.get(&(connection, id.clone()))
    }

    /// The id under which an operation's request is in flight.
    pub fn id_of(&self, operation: OperationId) -> Option<&RequestId> {
        self.requests.iter().find(|(_, request)| request.operation == operation).map(|((_, id), _)| id)
    }

    /// Takes a request out of flight, since it has been answered or never will be.
    pub fn end_request(&mut self, connection: ConnectionId, id: RequestId) -> Option<SentRequest<FollowUp>> {
        let request = self.requests.remove(&(connection, id))?;
        if !request.is_liveness_check {
            self.pace.note_progress();
        }
        Some(request)
    }

    /// Records the outcome of a request that no other request follows.
    pub fn complete(&mut self, request: Rc<Event>, trigger: Trigger, response: Option<Response>) {
        let answered = response.as_ref().map(|response| response.event.at);
        let was_overtaken = self.pending.is_empty() || self.pace.has_completed_after(request.mark);
        self.pace.note_completion(&request, answered);

        let reaction = Reaction::of(response.as_ref());
        let bytes = response.as_ref().map_or(0, |response| bytes_of(&response.event).len());
        let response = if bytes <= limits::BULKY { response } else { None };
        self.completions.push(Completion { request, trigger, reaction, was_overtaken, answered, bytes, response });
    }

    /// The requests that have been completed since the last call.
    pub fn take_completions(&mut self) -> Vec<Completion> {
        std::mem::take(&mut self.completions)
    }

    pub fn keep_reply(&mut self, operation: OperationId, reply: Value) {
        self.replies.insert(operation, reply);
    }

    /// The reply that was kept for an operation, or null.
    pub fn take_reply(&mut self, operation: OperationId) -> Value {
        self.replies.remove(&operation).unwrap_or_default()
    }

    pub fn pace(&self) -> &Pace {
        &self.pace
    }

    pub fn pace_mut(&mut self) -> &mut Pace {
        &mut self.pace
    }
}
