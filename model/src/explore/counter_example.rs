//! A counter-example, written as a scenario file.
//!
//! A scenario fixes the order of all that the client does and waits for. When the server handles each message is
//! up to the server, so a race may take several runs to show.

use super::{
    Failure, World,
    client::NOT_JSON,
    step::{Milliseconds, Scripted, Step},
    world::{CONNECTIONS, Topology},
};
use crate::{Caller, Method, Revision, protocol::action::Action, wire};
use serde_json::{Value, json};
use std::fmt;

const CONNECTION_NAMES: [&str; CONNECTIONS] = ["a", "b"];

/// An event on the client's side. `sent` is the message that the client sent at it, or null.
pub enum ClientEvent {
    Took { step: Step, sent: Value },
    Received { connection: usize, message: Value, sent: Value },
}

/// Displays as YAML.
#[derive(Debug)]
pub struct CounterExample {
    pub failure: Failure,
    revision: Revision,
    steps: Vec<ScenarioStep>,
}

#[derive(Debug)]
struct ScenarioStep {
    connection: Option<usize>,
    members: Members,
}

/// The verb with its subject, then the options.
type Members = Vec<(&'static str, Value)>;

struct OpenRequest {
    connection: usize,
    id: Value,
    /// The index of the scenario step that sent it.
    step: usize,
}

struct Writer {
    topology: Topology,
    steps: Vec<ScenarioStep>,
    open: Vec<OpenRequest>,
    is_connected: [bool; CONNECTIONS],
}

impl CounterExample {
    pub(super) fn new(world: &World, events: Vec<ClientEvent>, failure: Failure) -> Self {
        let mut writer = Writer {
            topology: world.topology,
            steps: Vec::new(),
            open: Vec::new(),
            is_connected: [false; CONNECTIONS],
        };
        for event in events {
            match event {
                ClientEvent::Took { step, sent } => writer.took(step, sent),
                ClientEvent::Received { connection, message, sent } => writer.received(connection, &message, &sent),
            }
        }

        // The scenario must not wait for a response that had not come by the failure.
        for request in 0..writer.open.len() {
            writer.leave_in_flight(request);
        }

        // A wrong cache shows only when the client looks in it.
        if let Failure::ServesPrivate { connection, topic } | Failure::ServesStale { connection, topic } = failure {
            let look = topic.uri().map_or(("list", "tools".into()), |uri| ("read", uri.into()));
            writer.connect(connection, Members::new());
            writer.push(Some(connection), vec![look, ("cached", true.into())]);
        }
        Self { failure, revision: world.revision, steps: writer.steps }
    }
}

impl Writer {
    fn push(&mut self, connection: Option<usize>, members: Members) {
        self.steps.push(ScenarioStep { connection, members });
    }

    /// Opens the connection, unless it is open.
    fn connect(&mut self, connection: usize, options: Members) {
        if self.is_connected[connection] {
            return;
        }
        self.is_connected[connection] = true;

        let mut members = vec![("connect", CONNECTION_NAMES[connection].into())];
        if self.topology.caller(connection) == Caller::Other {
            members.push(("caller", "other".into()));
        }
        members.extend(options);
        self.push(None, members);
    }

    /// Gives the request a name, which makes the scenario go on without waiting for its response.
    fn leave_in_flight(&mut self, request: usize) -> Value {
        let step = self.open[request].step;
        let name = Value::from(format!("r{step}"));

        let members = &mut self.steps[step].members;
        if members.iter().all(|(key, _)| *key != "as") {
            members.push(("as", name.clone()));
        }
        name
    }

    fn find_open(&self, connection: usize, id: &Value) -> Option<usize> {
        self.open.iter().position(|open| open.connection == connection && open.id == *id)
    }

    fn took(&mut self, step: Step, sent: Value) {
        match step {
            Step::Wait(time) => self.push(None, vec![passing_of(time)]),
            Step::Take { connection, action: Action::Initialize | Action::Discover, params }
                if !self.is_connected[connection] =>
            {
                let mut options = Members::new();
                if wire::members(&params["capabilities"]).next().is_some() {
                    options.push(("capabilities", params["capabilities"].clone()));
                }
                self.connect(connection, options);
            }
            Step::Take { connection, params, .. } => self.sent(connection, sent, params),
            Step::Send { connection, message: Scripted::Request { params, .. } } => self.sent(connection, sent, params),
            Step::Send { connection, message: Scripted::Json(message) } => {
                self.send(connection, vec![("send", message)])
            }
            Step::Send { connection, message: Scripted::Bytes(bytes) } => self.send(connection, vec![escaped(bytes)]),
        }
    }

    /// Writes a message that the client made. The step's own `params` lack the `_meta` that a scenario would add.
    fn sent(&mut self, connection: usize, message: Value, params: Value) {
        if let Some(request) = self.find_open(connection, &message["params"]["requestId"]) {
            let name = self.leave_in_flight(request);
            self.open.remove(request);
            self.push(None, vec![("cancel", name)]);
        } else if let Some(id) = message.get("id") {
            self.send(connection, request_members(wire::text(&message["method"]), params));
            self.open.push(OpenRequest { connection, id: id.clone(), step: self.steps.len() - 1 });
        } else if message.is_null() {
            self.send(connection, vec![escaped(NOT_JSON)]);
        } else {
            self.send(connection, vec![("send", message)]);
        }
    }

    fn send(&mut self, connection: usize, members: Members) {
        self.connect(connection, vec![("handshake", false.into())]);
        self.push(Some(connection), members);
    }

    fn received(&mut self, connection: usize, message: &Value, sent: &Value) {
        if let Some(method) = message.get("method") {
            if Method::of(wire::text(method)).is_notification() {
                self.push(Some(connection), vec![("await", method.clone())]);
            }
            return;
        }
        let Some(request) = self.find_open(connection, &message["id"]) else { return };

        // A scenario's `list` goes on to the last page, so the request for the next page takes this one's place.
        if sent["params"].get("cursor").is_some() {
            self.open[request].id = sent["id"].clone();
            return;
        }

        let was_overtaken = self.open[request].step + 1 < self.steps.len();
        if was_overtaken {
            let name = self.leave_in_flight(request);
            self.push(None, vec![("await", name)]);
        }
        self.open.remove(request);
    }
}

/// The server's own timers run on real time, so a short wait is real. A long one only moves the model's clock.
fn passing_of(time: Milliseconds) -> (&'static str, Value) {
    const SECOND: Milliseconds = 1000;

    if time < SECOND {
        ("wait", format!("{time}ms").into())
    } else {
        ("advance", format!("{}s", time.div_ceil(SECOND)).into())
    }
}

fn escaped(bytes: &[u8]) -> (&'static str, Value) {
    ("bytes", bytes.iter().map(|byte| format!("%{byte:02X}")).collect::<String>().into())
}

/// Uses the verb for the method, unless the params hold something that the verb cannot say.
fn request_members(name: &str, params: Value) -> Members {
    let keys: Vec<_> = wire::members(&params).map(|(key, _)| key.as_str()).collect();

    match (Method::of(name), &keys[..]) {
        (Method::ReadResource, ["uri"]) if params["uri"].is_string() => vec![("read", params["uri"].clone())],
        (Method::CallTool, ["arguments", "name"]) => {
            vec![("call", params["name"].clone()), ("arguments", params["arguments"].clone())]
        }
        (Method::Listen, ["notifications"]) => vec![("subscribe", params["notifications"].clone())],
        (method, []) if let Some(kind) = method.list() => vec![("list", kind.name().into())],
        _ => vec![("request", name.into()), ("params", params)],
    }
}

impl fmt::Display for CounterExample {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "name: {}", json!(self.failure.to_string()))?;
        writeln!(formatter, "revision: {}\nsteps:", self.revision)?;
        let has_two_connections = self.steps.iter().filter(|step| step.members[0].0 == "connect").count() > 1;

        for step in &self.steps {
            // JSON is YAML.
            for (index, (key, value)) in step.members.iter().enumerate() {
                writeln!(formatter, "  {} {key}: {value}", if index == 0 { '-' } else { ' ' })?;
            }
            if has_two_connections && let Some(connection) = step.connection {
                writeln!(formatter, "    on: {}", json!(CONNECTION_NAMES[connection]))?;
            }
        }
        Ok(())
    }
}
