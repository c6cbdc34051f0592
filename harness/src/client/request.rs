//! Building and sending messages, and keeping track of what each is still waiting for.

use super::{Answers, Client, Overrides, peer::Wire};
use mcproof_model::{
    ConnectionId, End, Event, EventKind, Frame, Method, StreamId, Subject, Transport, Trigger, limits,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::{collections::hash_map::Entry, rc::Rc};

/// The items of a list that are kept to choose from, by their weight.
const KEPT_WEIGHT: usize = 500_000;

/// Stands for something sent, through all its pages and retries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperationId(pub(super) u64);

/// What a ticket is still waiting for.
pub(super) struct Errand {
    pub connection: ConnectionId,
    pub responses: u32,
    pub stream: Option<StreamId>,
}

/// A request in flight, with what is to be done when it is answered.
pub(super) struct Flight {
    pub ticket: OperationId,
    pub request: Rc<Event>,
    pub trigger: Trigger,
    pub is_awaited: bool,
    pub is_vital: bool,
    pub sequel: Sequel,
}

#[derive(Default)]
pub(super) struct Sequel {
    pub is_kept: bool,
    /// The items so far, if the pages of a list are being followed.
    pub items: Option<Vec<Value>>,
    /// The weight of those pages.
    weight: usize,
    pub second_page: Option<String>,
    /// How often it has been retried with the input that the server asked for.
    pub rounds: u32,
    pub answers: Answers,
    /// It was sent because of a notification about this.
    pub relisting: Option<Subject>,
}

impl Sequel {
    /// Adds as many items as there is room for, judged by the bytes of the message that held them.
    pub fn keep_page(&mut self, page: &[Value], bytes: &[u8]) {
        let Some(items) = &mut self.items else { return };
        let weight = limits::weight(bytes) + bytes.len() / 64;
        items.extend(page.iter().take(KEPT_WEIGHT.saturating_sub(self.weight) * page.len() / weight).cloned());
        self.weight += weight;
    }
}

pub struct Outgoing {
    pub frame: Frame,
    pub overrides: Overrides,
    pub(super) sequel: Sequel,
    pub(super) ticket: Option<OperationId>,
    pub(super) is_own: bool,
}

impl Outgoing {
    pub fn frame(frame: Frame) -> Self {
        Self { frame, overrides: Overrides::default(), sequel: Sequel::default(), ticket: None, is_own: true }
    }

    pub fn message(message: Value) -> Self {
        Self::frame(Frame::of(message))
    }

    /// The reply is kept for `take_reply`, and waited for even where silence is likely.
    pub fn keeping_reply(mut self) -> Self {
        self.sequel.is_kept = true;
        self
    }

    pub fn answering(mut self, answers: Answers) -> Self {
        self.sequel.answers = answers;
        self
    }

    pub fn with_pages(mut self) -> Self {
        self.sequel.items = Some(Vec::new());
        self
    }

    /// No step asked for it: any client would send it.
    pub fn by_reflex(self) -> Self {
        Self { is_own: false, ..self }
    }
}

impl Client {
    /// A request as the connection's era wants it. A null in `meta` leaves that key out.
    pub fn request(
        &mut self,
        connection: ConnectionId,
        method: &str,
        mut params: Value,
        id: Option<Value>,
        meta: &Value,
    ) -> Value {
        let Some(peer) = self.peers.get_mut(&connection) else { return Value::Null };
        let id = id.unwrap_or_else(|| {
            peer.next_id += 1;
            (peer.next_id - 1).into()
        });
        if (params.is_object() || params.is_null()) && (self.revision.is_modern() || meta.is_object()) {
            let given = params["_meta"].take();
            params["_meta"] = if self.revision.is_modern() { peer.meta.clone() } else { wire::object([]) };
            if let Value::Object(merged) = &mut params["_meta"] {
                for (key, value) in wire::members(&given).chain(wire::members(meta)) {
                    _ = if value.is_null() { merged.remove(key) } else { merged.insert(key.clone(), value.clone()) };
                }
            }
        }
        wire::request(id, method, params)
    }

    /// The cheapest request that any server has to answer.
    pub fn liveness_method(&self) -> Method {
        if self.revision.is_modern() { Method::Discover } else { Method::Ping }
    }

    pub fn ping(&mut self, connection: ConnectionId) -> OperationId {
        let message = self.request(connection, self.liveness_method().name(), Value::Null, None, &Value::Null);
        self.send(connection, Outgoing::message(message).by_reflex())
    }

    pub(super) fn next_ticket(&mut self) -> OperationId {
        self.tickets += 1;
        OperationId(self.tickets)
    }

    pub fn send(&mut self, connection: ConnectionId, outgoing: Outgoing) -> OperationId {
        let Outgoing { frame, overrides, sequel, ticket, is_own } = outgoing;
        let number = self.next_ticket();
        let ticket = ticket.unwrap_or(number);
        if self.is_lost(connection)
            || self.connection(connection).is_some_and(|peer| matches!(peer.wire, Wire::Stdio { pipe: None, .. }))
        {
            return ticket;
        }
        let http = self.http_request(connection, StreamId(number.0), http::Method::POST, frame.value(), &overrides);
        let event = self.event(connection, EventKind::Sent(frame, http.map(Into::into)));
        if is_own && !self.hazards.is_empty() && self.is_hazard(&event) {
            return ticket;
        }
        let event = self.emit(connection, event.kind, is_own);
        let asks = self.model.correlation().begun.clone();
        let mut sequel = Some(sequel);
        let mut responses = 0;
        for id in &asks {
            let Some(ask) = self.state_of(connection).and_then(|view| view.pending_request(id)) else { continue };
            let sequel = sequel.take().unwrap_or_default();
            // On Streamable HTTP nothing goes unanswered: every POST gets at least a status.
            let is_awaited = ask.is_awaited() || ask.is_listen() || sequel.is_kept || self.transport == Transport::Http;
            let flight = Flight {
                ticket,
                request: event.clone(),
                trigger: ask.trigger(),
                is_awaited,
                is_vital: ask.method.is_vital_sign(),
                sequel,
            };
            responses += u32::from(is_awaited);
            self.flights.insert((connection, id.clone()), flight);
        }
        self.requests += asks.len() as u64;
        self.transmit(&event, ticket, responses, asks);
        if let Some(peer) = self.peers.get_mut(&connection).filter(|_| is_own) {
            peer.relists = 0;
        }
        ticket
    }

    /// Where a legal message is fatal, an odd one of the same method would only show that cause again.
    fn is_hazard(&mut self, event: &Event) -> bool {
        let method = &super::reflex::json_of(event)["method"];
        self.model.foresee(event).is_some_and(|(trigger, subject)| {
            self.hazards
                .iter()
                .any(|(known, of)| (*known == trigger || method == known.name()) && (of.is_empty() || *of == subject))
        })
    }

    /// Puts a `Sent` event on the wire.
    pub(super) fn transmit(&mut self, event: &Event, ticket: OperationId, responses: u32, asks: Vec<RequestId>) {
        let (connection, EventKind::Sent(frame, http)) = (event.connection, &event.kind) else { return };
        let Some(peer) = self.peers.get_mut(&connection) else { return };
        peer.sent += 1;
        self.last_used = Some(connection);
        let stream = http.as_ref().map(|http| http.stream);
        if responses > 0 || stream.is_some() {
            self.errands.insert(ticket, Errand { connection, responses, stream });
        }
        match (&peer.wire, http) {
            (Wire::Stdio { pipe: Some(pipe), .. }, _) => pipe.send(frame.bytes.clone()),
            (_, Some(http)) => self.start_exchange(connection, http, frame, asks),
            _ => {}
        }
    }

    /// Ends the errand once the change leaves it nothing to wait for.
    pub(super) fn update_errand(&mut self, ticket: OperationId, change: impl FnOnce(&mut Errand)) {
        if let Entry::Occupied(mut errand) = self.errands.entry(ticket) {
            change(errand.get_mut());
            if errand.get().responses == 0 && errand.get().stream.is_none() {
                errand.remove();
            }
        }
    }

    /// The response, or null. That of a list holds the items of all its pages.
    pub fn take_reply(&mut self, ticket: OperationId) -> Value {
        self.replies.remove(&ticket).unwrap_or_default()
    }

    /// The id under which the ticket's request is in flight.
    pub fn id_of(&self, ticket: OperationId) -> Option<&RequestId> {
        self.flights.iter().find(|(_, flight)| flight.ticket == ticket).map(|((_, id), _)| id)
    }

    /// Cancels a request as its transport and era say, and stops waiting for it.
    pub fn cancel_as(&mut self, connection: ConnectionId, ticket: OperationId, id: Value, is_own: bool) -> OperationId {
        self.errands.remove(&ticket);
        let id = self.id_of(ticket).map_or(id, RequestId::to_value);
        let stream = RequestId::of(&id).and_then(|id| self.state_of(connection)?.pending_request(&id)?.stream);
        if self.transport == Transport::Http && self.revision.is_modern() {
            stream.into_iter().for_each(|stream| self.end_stream(connection, stream, End::Dropped, is_own));
            return ticket;
        }
        stream.into_iter().for_each(|stream| self.give_up_stream(connection, stream));
        let message = wire::notification(Method::Cancelled.name(), wire::object([("requestId", id)]));
        self.send(connection, Outgoing { is_own, ..Outgoing::message(message) })
    }
}
