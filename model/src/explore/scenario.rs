//! A counter-example, written as a scenario file.
//!
//! A scenario fixes the order of all that the client does and waits for. When the server handles each message is
//! up to the server, so a race may take several runs to show.

use super::{
    Violation, World,
    step::{Act, Step},
};
use crate::{Caller, Method, Revision, wire};
use serde_json::{Value, json};
use std::fmt;

const CONNECTIONS: [&str; 2] = ["a", "b"];

/// An event on the client's side. The last value is the message that the client sent at it, or null.
pub enum Happening {
    Took(Step, Value),
    Heard(usize, Value, Value),
}

/// Displays as YAML.
#[derive(Debug)]
pub struct CounterExample {
    pub violation: Violation,
    revision: Revision,
    lines: Vec<Line>,
}

#[derive(Debug)]
struct Line {
    on: Option<usize>,
    /// The verb with its subject, then the options.
    members: Vec<(&'static str, Value)>,
}

/// A request that is in flight, and the line that sent it.
struct Flight {
    on: usize,
    id: Value,
    line: usize,
}

#[derive(Default)]
struct Writer {
    lines: Vec<Line>,
    flights: Vec<Flight>,
    is_connected: [bool; 2],
    has_other_caller: bool,
}

impl CounterExample {
    pub(super) fn new(world: &World, story: Vec<Happening>, violation: Violation) -> Self {
        let mut writer = Writer { has_other_caller: world.callers[1] == Caller::Other, ..Writer::default() };
        for happening in story {
            match happening {
                Happening::Took(step, sent) => writer.took(step, &sent),
                Happening::Heard(on, message, sent) => writer.heard(on, &message, &sent),
            }
        }
        for index in 0..writer.flights.len() {
            writer.name(index);
        }
        if let Violation::Private(on, topic) | Violation::Stale(on, topic) = violation {
            let look = topic.uri().map_or(("list", "tools".into()), |uri| ("read", uri.into()));
            writer.connect(on, true);
            writer.push(Some(on), vec![look, ("cached", true.into())]);
        }
        Self { violation, revision: world.revision, lines: writer.lines }
    }
}

impl Writer {
    fn push(&mut self, on: Option<usize>, members: Vec<(&'static str, Value)>) {
        self.lines.push(Line { on, members });
    }

    fn connect(&mut self, on: usize, with_handshake: bool) {
        if !std::mem::replace(&mut self.is_connected[on], true) {
            let mut members = vec![("connect", CONNECTIONS[on].into())];
            members.extend((on == 1 && self.has_other_caller).then(|| ("caller", "other".into())));
            members.extend((!with_handshake).then(|| ("handshake", false.into())));
            self.push(None, members);
        }
    }

    /// Leaves the request in flight under a name.
    fn name(&mut self, flight: usize) -> Value {
        let line = self.flights[flight].line;
        let (name, members) = (Value::from(format!("r{line}")), &mut self.lines[line].members);
        if members.iter().all(|(key, _)| *key != "as") {
            members.push(("as", name.clone()));
        }
        name
    }

    fn flight(&self, on: usize, id: &Value) -> Option<usize> {
        self.flights.iter().position(|flight| flight.on == on && flight.id == *id)
    }

    fn took(&mut self, Step { on, act }: Step, sent: &Value) {
        let members = match act {
            // The server's own timers run on real time.
            Act::Wait(time @ ..1000) => return self.push(None, vec![("wait", format!("{time}ms").into())]),
            Act::Wait(time) => return self.push(None, vec![("advance", format!("{}s", time.div_ceil(1000)).into())]),
            Act::Greet => return self.connect(on, true),
            Act::Cancel(_) => match self.flight(on, &sent["params"]["requestId"]) {
                Some(flight) => {
                    let name = self.name(flight);
                    self.flights.remove(flight);
                    return self.push(None, vec![("cancel", name)]);
                }
                None => vec![("send", sent.clone())],
            },
            Act::Send(message) => vec![("send", message)],
            Act::Bytes(bytes) => {
                vec![("bytes", bytes.iter().map(|byte| format!("%{byte:02X}")).collect::<String>().into())]
            }
            Act::Request(name, params) => {
                self.connect(on, false);
                self.flights.push(Flight { on, id: sent["id"].clone(), line: self.lines.len() });
                intent(name, params)
            }
        };
        self.connect(on, false);
        self.push(Some(on), members);
    }

    fn heard(&mut self, on: usize, message: &Value, sent: &Value) {
        if let Some(method) = message.get("method") {
            if Method::of(wire::text(method)).is_notification() {
                self.push(Some(on), vec![("await", method.clone())]);
            }
            return;
        }
        let Some(flight) = self.flight(on, &message["id"]) else { return };
        // A step that lists goes on to the last page.
        if sent["params"].get("cursor").is_some() {
            return self.flights[flight].id = sent["id"].clone();
        }
        if self.flights[flight].line + 1 < self.lines.len() {
            let name = self.name(flight);
            self.push(None, vec![("await", name)]);
        }
        self.flights.remove(flight);
    }
}

/// The verb for the request, where its params hold nothing that the verb cannot say.
fn intent(name: &str, params: Value) -> Vec<(&'static str, Value)> {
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
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "name: {}\nrevision: {}\nsteps:", json!(self.violation.to_string()), self.revision)?;
        let has_two = self.lines.iter().filter(|line| line.members[0].0 == "connect").count() > 1;
        for line in &self.lines {
            let on = line.on.filter(|_| has_two).map(|on| ("on", CONNECTIONS[on].into()));
            for (index, (key, value)) in line.members.iter().chain(&on).enumerate() {
                // JSON is YAML.
                writeln!(f, "  {} {key}: {value}", if index == 0 { '-' } else { ' ' })?;
            }
        }
        Ok(())
    }
}
