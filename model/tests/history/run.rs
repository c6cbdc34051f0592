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
        Self::open(Revision::NEWEST)
    }

    pub fn open(revision: Revision) -> Self {
        let mut run = Self::default();
        for (connection, caller) in [(FIRST, Caller::First), (OTHER, Caller::Other)] {
            let (transport, process) = (Transport::Stdio, ProcessId(0));
            let link = Link { transport, process, caller, revision, access: Access::Local, scratch: None };
            run.tell(connection, EventKind::Opened(link));
        }
        run
    }

    /// A legacy session that is ready, with a server that offers everything.
    pub fn session() -> Self {
        let mut run = Self::open(Revision::V2025_11_25);
        run.negotiate(FIRST, "2025-11-25", "2025-11-25");
        run.inform(Method::Initialized, json!({}));
        run
    }

    pub fn negotiate(&mut self, connection: ConnectionId, asked: &str, answered: &str) {
        let info = json!({"name": "a", "version": "1"});
        let params =
            json!({"protocolVersion": asked, "capabilities": {"roots": {"listChanged": true}}, "clientInfo": info});
        let offers =
            json!({"tools": {"listChanged": true}, "resources": {"subscribe": true}, "prompts": {}, "logging": {}});
        let result = json!({"protocolVersion": answered, "capabilities": offers, "serverInfo": info});
        self.fetch(connection, Method::Initialize, &params, result);
    }

    /// A notification from the client.
    pub fn inform(&mut self, method: Method, params: Value) {
        self.tell(FIRST, EventKind::Sent(Frame::of(wire::notification(method.name(), params)), None));
    }

    pub fn list_tools(&mut self, names: impl IntoIterator<Item = impl ToString>) {
        let tool = |name: String| json!({"name": name, "inputSchema": {"type": "object", "properties": {}}});
        let tools: Vec<_> = names.into_iter().map(|name| tool(name.to_string())).collect();
        self.fetch(FIRST, Method::ListTools, &json!({}), json!({"tools": tools}));
    }

    pub fn call(&mut self, tool: &str) {
        self.fetch(FIRST, Method::CallTool, &json!({"name": tool}), json!({"content": []}));
    }

    pub fn read(&mut self, uri: &str, text: &str) {
        self.fetch(
            FIRST,
            Method::ReadResource,
            &json!({"uri": uri}),
            json!({"contents": [{"uri": uri, "text": text}]}),
        );
    }

    pub fn has_found(&self, rule: &Rule) -> bool {
        self.model.ledger().findings().iter().any(|finding| finding.rule == rule)
    }

    pub fn tell(&mut self, connection: ConnectionId, kind: EventKind) {
        self.model.step(&Event { mark: Mark(0), at: self.now, connection, kind });
    }

    pub fn send(&mut self, connection: ConnectionId, method: Method, params: &Value) -> Value {
        let mut params = params.clone();
        if self.connection().revision().is_modern() {
            params["_meta"] = wire::request_meta(Revision::NEWEST, json!({}));
        }
        self.id += 1;
        self.tell(connection, EventKind::Sent(Frame::of(wire::request(self.id.into(), method.name(), params)), None));
        self.id.into()
    }

    pub fn receive(&mut self, connection: ConnectionId, message: Value) {
        self.tell(connection, EventKind::Received(Frame::of(message), None));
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

    pub fn connection(&self) -> &Connection {
        self.model.state().connection(FIRST).unwrap()
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn wait(&mut self, milliseconds: u64) {
        self.now += Duration::from_millis(milliseconds);
    }

    pub fn served(&self, connection: ConnectionId, method: Method, params: &Value) -> Option<Digest> {
        self.model.state().cached(connection, &CacheKey::of(method, params)?, self.now)
    }
}
