//! Builds and sends messages, and tells the session what each of them waits for.

use super::{
    Client, OpenConnection, Outgoing, Overrides,
    connection::Channel,
    follow_up::FollowUp,
    http::{self as http_client, BodilessRequest},
};
use crate::{
    monitor::{Initiator, json_of},
    session::{Expected, OperationId, SentRequest},
};
use mcproof_model::{
    ConnectionId, Event, EventKind, Method, Subject, Transport,
    wire::{self, RequestId},
};
use serde_json::{Value, json};
use std::rc::Rc;

impl Client {
    /// Builds a request as the revision wants it. It gets the connection's next id unless one is given. `meta` changes
    /// its `_meta`, and a null there leaves that key out.
    pub fn request(
        &mut self,
        connection: ConnectionId,
        method: &str,
        mut params: Value,
        id: Option<Value>,
        meta: &Value,
    ) -> Value {
        let Some(open) = self.connections.get_mut(connection) else { return Value::Null };

        let id = id.unwrap_or_else(|| open.take_request_id());
        open.add_meta(&mut params, self.revision, meta);
        wire::request(id, method, params)
    }

    /// Builds a request that no step asked for.
    pub(super) fn automatic_request(&mut self, connection: ConnectionId, method: Method, params: Value) -> Outgoing {
        Outgoing::automatic(self.request(connection, method.name(), params, None, &Value::Null))
    }

    /// Builds the request that fetches a whole list or reads a resource.
    pub fn request_for(&mut self, connection: ConnectionId, subject: &Subject) -> Option<Outgoing> {
        match subject {
            Subject::List(kind) => Some(self.automatic_request(connection, kind.method(), Value::Null).with_pages()),
            Subject::Resource(uri) => {
                Some(self.automatic_request(connection, Method::ReadResource, json!({"uri": uri})))
            }
            Subject::Output(..) => None,
        }
    }

    /// The cheapest request that any server has to answer.
    pub fn liveness_method(&self) -> Method {
        if self.revision.is_modern() { Method::Discover } else { Method::Ping }
    }

    /// Asks whether the server is alive.
    pub fn ping(&mut self, connection: ConnectionId) -> OperationId {
        let outgoing = self.automatic_request(connection, self.liveness_method(), Value::Null);
        self.send(connection, outgoing)
    }

    /// Sends a message, and does not wait. Nothing is sent on a connection that is lost, nor is a step's message that
    /// is known to crash or hang the server; the operation is then over at once.
    pub fn send(&mut self, connection: ConnectionId, outgoing: Outgoing) -> OperationId {
        let Outgoing { frame, overrides, follow_up, continues, initiator } = outgoing;
        let fresh = self.session.new_operation();
        let operation = continues.unwrap_or(fresh);
        if self.is_lost(connection) || self.connection(connection).is_some_and(OpenConnection::is_stdin_closed) {
            return operation;
        }

        let stream = fresh.first_stream();
        let http = http_client::describe(self, connection, stream, http::Method::POST, frame.value(), &overrides);
        let event = Rc::new(self.event(connection, EventKind::Sent(frame, http.map(Into::into))));
        if initiator == Initiator::Step && self.is_hazard(&event) {
            return operation;
        }

        let requests = self.record_event(&event, initiator).begun;
        let responses = self.track_requests(&event, operation, &requests, follow_up);
        self.transmit(&event, operation, responses, requests);

        if initiator == Initiator::Step
            && let Some(open) = self.connections.get_mut(connection)
        {
            open.relisting.renew_allowance();
        }
        operation
    }

    fn is_hazard(&mut self, event: &Event) -> bool {
        // Foreseeing a message is costly, and most runs have no hazard.
        if self.hazards.is_empty() {
            return false;
        }

        let Some(provocation) = self.monitor.provocation_of(event) else { return false };
        self.hazards.covers(provocation.trigger, &json_of(event)["method"], &provocation.subject)
    }

    /// Puts the requests of a frame in flight, and returns how many responses are to be waited for. In a batch, only
    /// the first request is followed up.
    fn track_requests(
        &mut self,
        event: &Rc<Event>,
        operation: OperationId,
        requests: &[RequestId],
        follow_up: FollowUp,
    ) -> u32 {
        let Some(state) = self.monitor.state_of(event.connection) else { return 0 };
        let mut first_follow_up = Some(follow_up);
        let mut responses = 0;

        for id in requests {
            let Some(pending) = state.pending_request(id) else { continue };
            let follow_up = first_follow_up.take().unwrap_or_default();

            // On Streamable HTTP nothing goes unanswered: every POST gets at least a status.
            let is_awaited = pending.is_awaited()
                || pending.is_listen()
                || follow_up.keeps_reply
                || self.transport == Transport::Http;
            if is_awaited {
                responses += 1;
            }

            let request = SentRequest {
                operation,
                event: event.clone(),
                trigger: pending.trigger(),
                is_awaited,
                is_liveness_check: pending.method.is_vital_sign(),
                follow_up,
            };
            self.session.add_request(id.clone(), request);
        }
        responses
    }

    /// Puts a `Sent` event on the wire. On HTTP, the responses to `requests` are to come on the stream that it opens.
    pub(super) fn transmit(&mut self, event: &Event, operation: OperationId, responses: u32, requests: Vec<RequestId>) {
        let EventKind::Sent(frame, http) = &event.kind else { return };
        let connection = event.connection;
        let Some(open) = self.connections.get(connection) else { return };

        let stream = http.as_ref().map(|http| http.stream);
        self.session.expect(operation, Expected { connection, responses, stream });

        if let Channel::Stdio(Some(pipe)) = &open.channel {
            pipe.send(frame.bytes.clone());
        } else if let Some(http) = http {
            http_client::start(self, connection, http, frame, requests);
        }
        self.connections.note_use(connection);
    }

    /// Sends a step's HTTP request that has no body, such as a `GET` or a `DELETE`.
    pub fn send_http(&mut self, connection: ConnectionId, verb: http::Method, overrides: &Overrides) -> OperationId {
        let request =
            BodilessRequest { overrides: overrides.clone(), initiator: Initiator::Step, ..BodilessRequest::new(verb) };
        request.send(self, connection)
    }

    /// Hangs up on the HTTP stream that an operation opened.
    pub fn hang_up(&mut self, connection: ConnectionId, operation: OperationId) {
        http_client::hang_up(self, connection, operation.first_stream(), Initiator::Automatic);
    }

    /// Stops waiting for a request, and on Streamable HTTP closes its connection with no word to the server.
    pub fn drop_request(&mut self, connection: ConnectionId, operation: OperationId) {
        self.session.stop_waiting(operation);

        let request = self.id_of(operation).and_then(|id| self.state_of(connection)?.pending_request(id));
        if let Some(stream) = request.and_then(|request| request.stream).filter(|_| self.transport == Transport::Http) {
            http_client::hang_up(self, connection, stream, Initiator::Step);
        }
    }

    /// The overrides with which a `GET` asks for an early stream again, if the server gives its events ids.
    pub fn resumption(&self, connection: ConnectionId) -> Option<Overrides> {
        self.connections.http(connection)?.early_event_id().map(Overrides::resuming_after)
    }

    /// The id under which an operation's request is in flight.
    pub fn id_of(&self, operation: OperationId) -> Option<&RequestId> {
        self.session.id_of(operation)
    }

    /// Cancels a request for a step, and stops waiting for it. `id` is used if the request is no longer in flight.
    pub fn cancel(&mut self, connection: ConnectionId, operation: OperationId, id: Value) -> OperationId {
        self.cancel_for(Initiator::Step, connection, operation, id)
    }

    pub(super) fn cancel_for(
        &mut self,
        initiator: Initiator,
        connection: ConnectionId,
        operation: OperationId,
        id: Value,
    ) -> OperationId {
        self.session.stop_waiting(operation);
        let id = self.id_of(operation).map_or(id, RequestId::to_value);
        let stream = RequestId::of(&id).and_then(|id| self.state_of(connection)?.pending_request(&id)?.stream);

        // A stateless request on HTTP is cancelled by closing its stream.
        if self.transport == Transport::Http && self.revision.is_modern() {
            if let Some(stream) = stream {
                http_client::hang_up(self, connection, stream, initiator);
            }
            return operation;
        }

        if let Some(stream) = stream {
            http_client::note_cancelled(self, connection, stream);
        }
        let notification = wire::notification(Method::Cancelled.name(), wire::object([("requestId", id)]));
        self.send(connection, Outgoing { initiator, ..Outgoing::message(notification) })
    }
}
