//! Tells the model a history, one message at a time.

use mcproof_model::*;
use serde_json::{Value, json};
use std::time::Duration;

pub const FIRST: ConnectionId = ConnectionId(0);
pub const OTHER: ConnectionId = ConnectionId(1);

/// Two callers of one server.
#[derive(Default)]
pub struct Run {
    pub model: Model,
    now: Duration,
    id: i64,
}

impl Run {
    pub fn new() -> Self {
        let mut run = Self::default();
        for (connection, caller) in [(FIRST, Caller::First), (OTHER, Caller::Other)] {
            let (transport, process, revision) = (Transport::Stdio, ProcessId(0), Revision::NEWEST);
            let link = Link { transport, process, caller, revision, access: Access::Local, scratch: None };
            run.tell(connection, What::Opened(link));
        }
        run
    }

    pub fn tell(&mut self, connection: ConnectionId, what: What) {
        self.model.step(&Event { mark: Mark(0), at: self.now, connection, what });
    }

    pub fn send(&mut self, connection: ConnectionId, method: Method, params: &Value) -> Value {
        let mut params = params.clone();
        params["_meta"] = wire::request_meta(Revision::NEWEST, json!({}));
        self.id += 1;
        self.tell(connection, What::Sent(Frame::of(wire::request(self.id.into(), method.name(), params)), None));
        self.id.into()
    }

    pub fn receive(&mut self, connection: ConnectionId, message: Value) {
        self.tell(connection, What::Received(Frame::of(message), None));
    }

    /// Returns the digest by which the cache would know the result.
    pub fn fetch(&mut self, connection: ConnectionId, method: Method, params: &Value, result: Value) -> Option<Digest> {
        let id = self.send(connection, method, params);
        self.receive(connection, wire::result(id, result.clone()));
        Some(Digest::of(&result))
    }

    pub fn notify(&mut self, method: Method, params: Value) {
        self.receive(FIRST, wire::notification(method.name(), params));
    }

    pub fn wait(&mut self, milliseconds: u64) {
        self.now += Duration::from_millis(milliseconds);
    }

    pub fn served(&self, connection: ConnectionId, method: Method, params: &Value) -> Option<Digest> {
        self.model.state().cached(connection, &CacheKey::of(method, params)?, self.now)
    }
}
