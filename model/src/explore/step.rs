//! The steps that a world offers its client, and short ways to write them.

use super::handles::LATEST_TASK;
use crate::{Filter, ListKind, Method, Revision, protocol::action::Action};
use serde_json::{Value, json};

/// A resource of the reference server that the tool `increment` changes.
pub const COUNTER: &str = "ref://counter";
/// A resource of the reference server that differs by caller.
pub const PROFILE: &str = "ref://profile";

/// A time, or a length of time. It is smaller than a `Duration`, and a search keeps millions.
pub type Milliseconds = u32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// One of the model's actions with its values. It can be taken only where the model enables it.
    Take {
        connection: usize,
        action: Action,
        params: Value,
    },
    /// A message that is sent whatever the state. Only the searches for faults have these.
    Send {
        connection: usize,
        message: Scripted,
    },
    Wait(Milliseconds),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scripted {
    /// The client adds an id and `_meta`, and expects a response.
    Request {
        method: &'static str,
        params: Value,
    },
    /// Sent as it is. Nothing waits for an answer.
    Json(Value),
    Bytes(&'static [u8]),
}

impl Step {
    /// The same step on the second connection. The functions below all make steps for the first.
    pub fn on_second(mut self) -> Self {
        if let Self::Take { connection, .. } | Self::Send { connection, .. } = &mut self {
            *connection = 1;
        }
        self
    }
}

pub fn take(action: Action, params: Value) -> Step {
    Step::Take { connection: 0, action, params }
}

/// The handshake with no capabilities, or `server/discover`.
pub fn open(revision: Revision) -> Step {
    open_declaring(revision, json!({}))
}

/// The same with capabilities. A stateless client has none to declare here, since each request has its own.
pub fn open_declaring(revision: Revision, capabilities: Value) -> Step {
    if revision.is_modern() {
        return take(Action::Discover, json!({}));
    }
    take(Action::Initialize, initialize_params(revision.date(), capabilities))
}

pub fn initialize_params(version: &str, capabilities: Value) -> Value {
    json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": client_info()})
}

pub fn client_info() -> Value {
    json!({"name": "explorer", "version": "1"})
}

/// The cheapest request that shows that the server is alive.
pub fn ping(revision: Revision) -> Step {
    take(if revision.is_modern() { Action::Discover } else { Action::Ping }, json!({}))
}

pub fn list(kind: ListKind) -> Step {
    take(Action::List(kind), json!({}))
}

pub fn read(uri: &str) -> Step {
    take(Action::ReadResource, json!({"uri": uri}))
}

pub fn prompt(name: &str) -> Step {
    take(Action::GetPrompt, json!({"name": name}))
}

pub fn call(name: &str) -> Step {
    call_with(name, json!({}))
}

pub fn call_with(name: &str, arguments: Value) -> Step {
    take(Action::CallTool, json!({"name": name, "arguments": arguments}))
}

/// An action on the latest task that the client was given.
pub fn on_task(action: Action, meta: Value) -> Step {
    take(action, json!({"taskId": LATEST_TASK, "_meta": meta}))
}

/// Opens a stateless subscription.
pub fn listen(filter: Value) -> Step {
    take(Action::Subscribe, json!({"notifications": filter}))
}

pub fn subscribe(uri: &str, revision: Revision) -> Step {
    if revision.is_modern() {
        return listen(json!({Filter::URIS: [uri]}));
    }
    take(Action::Subscribe, json!({"uri": uri}))
}

/// A stateless client ends its oldest subscription, whatever the URI.
pub fn unsubscribe(uri: &str) -> Step {
    take(Action::Unsubscribe, json!({"uri": uri}))
}

/// Cancels the request that is in this place among those in flight, oldest first.
pub fn cancel(place: usize) -> Step {
    take(Action::Cancel, json!({"place": place}))
}

pub fn wait(time: Milliseconds) -> Step {
    Step::Wait(time)
}

pub fn request(method: Method, params: Value) -> Step {
    Step::Send { connection: 0, message: Scripted::Request { method: method.name(), params } }
}

pub fn send(message: Value) -> Step {
    Step::Send { connection: 0, message: Scripted::Json(message) }
}

pub fn send_bytes(bytes: &'static [u8]) -> Step {
    Step::Send { connection: 0, message: Scripted::Bytes(bytes) }
}
