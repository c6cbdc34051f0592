//! The searches that show that each fault of the reference server can be reached.
//!
//! They use the full server and a client that may break the rules, and deliver all messages after each step. One probe
//! has a message of each kind, and goes one move deep. Each of the others serves a few rules, and goes deeper.

mod basic;
mod changes;
mod input;
mod messages;
mod tasks;

use super::{
    ClientBug, CounterExample, Explorer, Failure, World,
    step::{Milliseconds, Step, list, open, send},
    world::{Pace, Topology},
};
use crate::{
    ListKind, Method, Revision, Side,
    reference::{Fault, Options},
    wire,
};
use serde_json::{Value, json};

/// A resource of the reference server that the tool `set_note` changes.
const NOTE: &str = "ref://note";
/// Longer than any grace that a rule gives.
const PAST_ANY_GRACE: Milliseconds = 2000;

/// A world, and the faults that are sought in it.
pub struct Probe {
    /// The beginnings of the faults' names.
    pub faults: &'static [&'static str],
    pub world: World,
}

impl Probe {
    /// A probe whose client has connected and listed the tools.
    fn new(revision: Revision, faults: &'static [&'static str], depth: u8, moves: Vec<Vec<Step>>) -> Self {
        let world = World {
            name: faults[0],
            revision,
            server: Options::default(),
            client_bug: Some(ClientBug::IgnoresEnabledActions),
            depth,
            topology: Topology::OneCaller,
            opening: vec![open(revision), list(ListKind::Tools)],
            moves,
            pace: Pace::Lockstep,
        };
        Self { faults, world }
    }

    /// Adds steps to the opening.
    fn after(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.world.opening.extend(steps);
        self
    }

    /// Drops the opening, so that the client has sent nothing yet.
    fn unopened(mut self) -> Self {
        self.world.opening.clear();
        self
    }

    fn on_two_processes(mut self) -> Self {
        self.world.topology = Topology::TwoProcesses;
        self
    }
}

pub fn probes(revision: Revision) -> Vec<Probe> {
    let groups = [messages::probes, basic::probes, input::probes, changes::probes, tasks::probes];
    groups.into_iter().flat_map(|probes| probes(revision)).collect()
}

/// A short run that trips the fault's rule, if one lies within the bounds.
pub fn reach(explorer: &mut Explorer, fault: &'static Fault) -> Option<CounterExample> {
    let stage = fault.stage();
    let trips_the_rule = |failure: &Failure| match failure {
        Failure::Finding(finding) => finding.rule == fault.rule() && finding.rule.side == Side::Server,
        _ => false,
    };

    for Probe { faults, mut world } in probes(stage.revision) {
        if !faults.iter().any(|beginning| fault.name.starts_with(beginning)) {
            continue;
        }
        world.server.faults.push(fault);
        if stage.modern_only {
            world.server.revision = Some(stage.revision);
        }

        if let Some(found) = explorer.find(&world, &trips_the_rule).counter_example {
            return Some(found);
        }
    }
    None
}

/// A whole request with an id of the probe's choosing.
fn request_with_id(revision: Revision, id: impl Into<Value>, method: Method, mut params: Value) -> Value {
    if revision.is_modern() && method != Method::Initialize {
        params["_meta"] = wire::request_meta(revision, json!({}));
    }
    wire::request(id.into(), method.name(), params)
}

/// Cancels whatever has this id, if anything does.
fn cancel_id(id: impl Into<Value>) -> Step {
    send(wire::notification(Method::Cancelled.name(), json!({"requestId": id.into()})))
}

/// Answers the server's request with this id.
fn answer(id: i64, result: Value) -> Step {
    send(wire::result(id.into(), result))
}
