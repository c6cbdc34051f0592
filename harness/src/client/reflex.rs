//! What any client does unasked: follow pages, answer the server's requests, and fetch again what has changed.

use super::{
    Client, Completion, OperationId, Outgoing,
    peer::Listing,
    request::{Flight, Sequel},
};
use mcproof_model::{
    ConnectionId, Digest, Event, EventKind, Method, Subject, Transport, limits, task,
    wire::{self, RequestId},
};
use mcproof_scenarios::Input;
use serde_json::{Value, json};
use std::rc::Rc;
use tokio::time::Instant;

const MAX_INPUT_ROUNDS: u32 = 4;
const MAX_RELISTS: u32 = 32;
/// The notifications that are kept for `await`, and their bytes.
const MAX_NOTICES: [usize; 2] = [256, 1 << 20];

/// The frame of a `Sent` or `Received` event, as JSON.
pub fn json_of(event: &Event) -> &Value {
    match &event.kind {
        EventKind::Sent(frame, _) | EventKind::Received(frame, _) => frame.value(),
        _ => &Value::Null,
    }
}

fn bytes_of(event: &Event) -> &[u8] {
    match &event.kind {
        EventKind::Sent(frame, _) | EventKind::Received(frame, _) => &frame.bytes,
        _ => &[],
    }
}

impl Client {
    pub(super) fn react(&mut self, event: &Rc<Event>) {
        let connection = event.connection;
        let (ended, stale) = (self.model.correlation().ended.clone(), self.model.correlation().stale.clone());
        for (id, index) in ended {
            if let Some(flight) = self.flights.remove(&(connection, id)) {
                self.land(connection, flight, index.map(|index| (event.clone(), index)));
            }
        }
        if self.transport != Transport::Stdio {
            self.track_http(event);
        }
        if matches!(event.kind, EventKind::Received(..)) {
            let calls = wire::messages(json_of(event)).iter().filter(|message| message["method"].is_string());
            calls.for_each(|message| self.on_call(connection, message, bytes_of(event).len()));
        }
        if self.relists {
            stale.into_iter().for_each(|subject| self.relist(connection, subject));
        }
    }

    fn on_call(&mut self, connection: ConnectionId, message: &Value, size: usize) {
        let method = Method::of(wire::text(&message["method"]));
        // A program that echoes its input is not a server that asks.
        let is_request = !method.is_notification() && (!method.is_for_server() || method == Method::Ping);
        if message.get("id").is_some() && self.model.is_flooded(connection) {
            return;
        }
        self.was_asked_for_roots |= method == Method::ListRoots;
        let id = RequestId::of(&message["id"]).map(|id| id.to_value());
        let hosted = id.as_ref().and_then(|id| self.host(connection, id, message));
        if let Some(id) = id.filter(|_| is_request || hosted.is_some()) {
            let response = hosted.unwrap_or_else(|| self.respond(connection, id, message));
            match self.held_answers.as_mut().filter(|_| task::related(&message["params"]).is_some()) {
                Some(held) => held.push((connection, response)),
                None => _ = self.send(connection, Outgoing::message(response).by_reflex()),
            }
            return;
        }
        if method == Method::Acknowledged {
            let view = self.model.state().connection(connection);
            let listens = self.flights.iter_mut().filter(|((of, id), flight)| {
                *of == connection && flight.is_awaited && view.is_some_and(|view| view.is_acknowledged(id))
            });
            for (_, flight) in listens {
                flight.is_awaited = false;
                self.errands.remove(&flight.ticket);
            }
        }
        if let Some(peer) = self.peers.get_mut(&connection) {
            peer.notices.push_back((message.clone(), size));
            peer.notice_bytes += size;
            while peer.notices.len() > MAX_NOTICES[0] || peer.notice_bytes > MAX_NOTICES[1] && peer.notices.len() > 1 {
                peer.notice_bytes -= peer.notices.pop_front().map_or(0, |(_, size)| size);
            }
        }
    }

    pub fn notifications(&self, connection: ConnectionId) -> impl Iterator<Item = &Value> {
        self.connection(connection).into_iter().flat_map(|peer| &peer.notices).map(|(notice, _)| notice)
    }

    /// Takes the oldest notification that passes the test.
    pub fn take_notification(&mut self, connection: ConnectionId, fits: impl Fn(&Value) -> bool) -> Option<Value> {
        let peer = self.peers.get_mut(&connection)?;
        let (notice, size) = peer.notices.remove(peer.notices.iter().position(|(notice, _)| fits(notice))?)?;
        peer.notice_bytes -= size;
        Some(notice)
    }

    fn land(&mut self, connection: ConnectionId, flight: Flight, response: Option<(Rc<Event>, usize)>) {
        let Flight { ticket, request, trigger, is_awaited, is_vital, mut sequel } = flight;
        let message = response.as_ref().map_or(&Value::Null, |(event, index)| &wire::messages(json_of(event))[*index]);
        if !is_vital {
            self.progress = Instant::now();
        }
        if let Some(peer) = self.peers.get_mut(&connection).filter(|peer| !peer.has_answered && response.is_some()) {
            peer.has_answered = true;
            self.startup = self.startup.max(Some(peer.opened.elapsed()));
        }
        let (asked, result) = (json_of(&request), &message["result"]);
        if let Some(payloads) = self.payloads.as_mut().filter(|_| result.get("ttlMs").is_some()) {
            payloads.insert(Digest::of(result), result.clone());
        }
        let kind = Method::of(wire::text(&asked["method"])).list();
        if let Some((kind, (event, _))) = kind.zip(response.as_ref()) {
            sequel.keep_page(wire::items(&result[kind.member()]), bytes_of(event));
        }
        // A request that was cancelled has no errand, and is not followed up.
        let is_wanted = self.errands.contains_key(&ticket);
        if let Some(params) = self.sequel_params(connection, asked, result, &mut sequel).filter(|_| is_wanted) {
            return self.follow_up(&request, params, ticket, sequel);
        }
        let items = sequel.items.filter(|_| result.is_object()).zip(kind);
        if sequel.is_kept {
            let mut message = message.clone();
            items.iter().for_each(|(items, kind)| message["result"][kind.member()] = items.clone().into());
            self.replies.insert(ticket, message);
        }
        if let Some(peer) = self.peers.get_mut(&connection) {
            let is_usual =
                !self.revision.is_modern() || asked["params"]["_meta"][wire::CLIENT_CAPABILITIES] == peer.capabilities;
            if let Some((items, kind)) = items.filter(|_| is_usual) {
                peer.lists[kind as usize] =
                    Listing { items: Rc::new(items), second_page: sequel.second_page, is_fetched: true };
            }
            if let Some(subject) = sequel.relisting.filter(|subject| peer.relisting.remove(subject) == Some(true)) {
                self.relist(connection, subject);
            }
        }
        if is_awaited {
            let is_answered = response.is_some() && self.transport == Transport::Http;
            self.update_errand(ticket, |errand| {
                errand.responses = errand.responses.saturating_sub(1);
                errand.stream.take_if(|_| is_answered);
            });
        }
        let reaction = match message.get("error") {
            Some(_) => crate::session::Reaction::Error,
            None if result["isError"] == true => crate::session::Reaction::ToolError,
            None if response.is_some() => crate::session::Reaction::Result,
            None => crate::session::Reaction::None,
        };
        let was_overtaken = self.errands.is_empty() || self.latest_answered > request.mark.0;
        self.latest_answered = self.latest_answered.max(request.mark.0);
        let answered = response.as_ref().map(|(event, _)| event.at);
        let took = answered.map(|at| at.saturating_sub(request.at));
        self.quickest_answer = self.quickest_answer.into_iter().chain(took).min();
        let bytes = response.as_ref().map_or(0, |(event, _)| bytes_of(event).len());
        let response = response.filter(|_| bytes <= limits::BULKY);
        self.completions.push(Completion { request, trigger, reaction, was_overtaken, answered, bytes, response });
    }

    /// Sends a request again with other params. It belongs to the step that asked first, however many have come since.
    fn follow_up(&mut self, first: &Event, params: Value, ticket: OperationId, sequel: Sequel) {
        let next = self.request(first.connection, wire::text(&json_of(first)["method"]), params, None, &Value::Null);
        self.errands.remove(&ticket);
        let (position, is_own) =
            self.journal.get(first.mark).map_or((self.position, false), |entry| (entry.position, entry.is_own));
        let latest = std::mem::replace(&mut self.position, position);
        self.send(first.connection, Outgoing { sequel, ticket: Some(ticket), is_own, ..Outgoing::message(next) });
        self.position = latest;
    }

    /// The params of the request that has to follow: the next page, or a retry with the input asked for.
    fn sequel_params(
        &mut self,
        connection: ConnectionId,
        asked: &Value,
        result: &Value,
        sequel: &mut Sequel,
    ) -> Option<Value> {
        let params = || Some(asked["params"].clone()).filter(Value::is_object).unwrap_or_else(|| json!({}));
        if sequel.items.is_some() {
            let kind = Method::of(wire::text(&asked["method"])).list()?;
            let cursor = result["nextCursor"]
                .as_str()
                .filter(|_| self.state_of(connection).is_some_and(|view| view.catalog().is_paging(kind)))?;
            sequel.second_page.get_or_insert_with(|| cursor.into());
            let mut params = params();
            params["cursor"] = cursor.into();
            return Some(params);
        }
        if !self.revision.is_modern() || result["resultType"] != "input_required" || sequel.rounds >= MAX_INPUT_ROUNDS {
            return None;
        }
        sequel.rounds += 1;
        let params = self.retry(connection, params(), result, &sequel.answers);
        // A retry is odd once, so that the request can still come to its end.
        if sequel.answers.manner.is_stateless_only() {
            sequel.answers.manner = Input::Accept;
        }
        params
    }

    /// Asks again, at once, for something that has been seen and is now stale.
    fn relist(&mut self, connection: ConnectionId, subject: Subject) {
        let has_seen = self.model.has_seen(connection, &subject);
        let Some(peer) = self.peers.get_mut(&connection).filter(|peer| has_seen && peer.relists < MAX_RELISTS) else {
            return;
        };
        if let Some(is_dirty) = peer.relisting.get_mut(&subject) {
            *is_dirty = true;
            return;
        }
        peer.relists += 1;
        peer.relisting.insert(subject.clone(), false);
        if let Some(mut outgoing) = self.request_for(connection, &subject) {
            outgoing.sequel.relisting = Some(subject);
            self.send(connection, outgoing);
        }
    }

    /// The request that shows a list or a resource.
    pub fn request_for(&mut self, connection: ConnectionId, subject: &Subject) -> Option<Outgoing> {
        let (method, params) = match subject {
            Subject::List(kind) => (kind.method(), Value::Null),
            Subject::Resource(uri) => (Method::ReadResource, json!({"uri": uri})),
            Subject::Output(..) => return None,
        };
        let outgoing =
            Outgoing::message(self.request(connection, method.name(), params, None, &Value::Null)).by_reflex();
        Some(if method.list().is_some() { outgoing.with_pages() } else { outgoing })
    }
}
