//! Collects the steps of one run as its events go by.

use super::{
    MIN_STEP_BYTES,
    steps::{expected_result, step_for},
};
use crate::monitor::frame_of;
use mcproof_model::{
    ConnectionId, Event, EventKind, Method, Revision,
    wire::{self, RequestId},
};
use mcproof_scenarios::{MAX_BYTES, Step, Verb};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Draft {
    pub(super) steps: Vec<(ConnectionId, Step)>,
    /// What the client has declared on each connection.
    pub(super) capabilities: BTreeMap<ConnectionId, Value>,
    /// The connections that the server has accepted, with their revisions.
    pub(super) accepted: BTreeMap<ConnectionId, Revision>,
    /// The index of each step that waits for its response.
    unanswered: BTreeMap<(ConnectionId, RequestId), usize>,
    /// The index of the step that has subscribed to each URI.
    subscribed: BTreeMap<(ConnectionId, String), usize>,
    /// About how long the steps will be in the file.
    bytes: usize,
}

impl Draft {
    pub fn take(&mut self, event: &Event) {
        let Some(Ok(json)) = frame_of(event).map(|frame| &frame.json) else { return };

        for message in wire::messages(json) {
            if self.is_too_long() {
                return;
            }
            match event.kind {
                EventKind::Sent(..) => self.on_client_message(event.connection, message),
                _ => self.on_server_message(event.connection, message),
            }
        }
    }

    pub fn accept(&mut self, connection: ConnectionId, revision: Revision) {
        self.accepted.insert(connection, revision);
    }

    pub(super) fn is_too_long(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    fn on_client_message(&mut self, connection: ConnectionId, message: &Value) {
        let Some(method_name) = message["method"].as_str() else { return };
        let method = Method::of(method_name);
        let params = &message["params"];
        self.note_capabilities(connection, method, params);

        let subscription = (connection, wire::text(&params["uri"]).to_owned());
        let ended_step = match method {
            Method::Cancelled => {
                RequestId::of(&params["requestId"]).and_then(|id| self.unanswered.remove(&(connection, id)))
            }
            Method::UnsubscribeResource => self.subscribed.remove(&subscription),
            _ => None,
        };
        if let Some(index) = ended_step {
            self.end_step(connection, index);
            return;
        }

        let Some(id) = RequestId::of(&message["id"]) else { return };
        let Some(mut step) = step_for(method_name, params) else { return };
        if method == Method::SubscribeResource {
            self.subscribed.insert(subscription, self.steps.len());
        }
        self.unanswered.insert((connection, id), self.steps.len());

        self.bytes += MIN_STEP_BYTES;
        step.edit_values(&mut |option, value| {
            if option.is_some() {
                self.bytes += value.to_string().len();
            }
        });
        self.steps.push((connection, step));
    }

    fn note_capabilities(&mut self, connection: ConnectionId, method: Method, params: &Value) {
        let in_initialize = if method == Method::Initialize { params.get("capabilities") } else { None };

        if let Some(declared) = in_initialize.or(params["_meta"].get(wire::CLIENT_CAPABILITIES)) {
            self.capabilities.entry(connection).or_insert_with(|| declared.clone());
        }
    }

    /// Gives an earlier step a name, and adds the step that cancels or unsubscribes it.
    fn end_step(&mut self, connection: ConnectionId, index: usize) {
        let name = format!("request{}", index + 1);
        let (_, earlier) = &mut self.steps[index];
        earlier.options.name = Some(name.clone());

        let ending = if earlier.verb() == Verb::Subscribe { Step::unsubscribe(name) } else { Step::cancel(name) };
        self.steps.push((connection, ending));
    }

    fn on_server_message(&mut self, connection: ConnectionId, message: &Value) {
        let Some(id) = RequestId::of(&message["id"]) else { return };

        match message["method"].as_str().map(Method::of) {
            None => {
                if let Some(index) = self.unanswered.remove(&(connection, id)) {
                    self.expect_response(index, message);
                }
            }
            Some(Method::Ping) => {}
            // A replay answers the server's questions in its own way, and so may get other results.
            Some(_) => self.unanswered.retain(|(its_connection, _), _| *its_connection != connection),
        }
    }

    fn expect_response(&mut self, index: usize, response: &Value) {
        let (_, step) = &mut self.steps[index];

        if let Some(code) = wire::integer(&response["error"]["code"]) {
            self.bytes += code.to_string().len();
            *step = step.clone().expecting_error(code);
        } else if let Some(expected) = expected_result(step, response) {
            self.bytes += expected.to_string().len();
            step.options.expect = Some(expected);
        }
    }
}
