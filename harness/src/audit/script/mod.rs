//! Turns recorded conversations into a scenario: each request becomes a step, and its response the step's expectation.

mod draft;
mod handles;
mod steps;

pub(super) use draft::Draft;

use crate::Error;
use foldhash::HashMap;
use mcproof_model::Revision;
use mcproof_scenarios::{MAX_BYTES, Operation, Scenario, Step};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// The least that a step adds to the length of a scenario file.
const MIN_STEP_BYTES: usize = 16;

const COMMENT: &str = "A recorded conversation. A replay calls these tools again.\n\
    Remove from `expect` what may rightly change, such as times.";

/// The steps of all the runs of an audit.
#[derive(Default)]
pub struct Script {
    /// Each with the index of its connection.
    steps: Vec<(usize, Step)>,
    /// The client's capabilities on each connection, through all runs.
    connections: Vec<Value>,
    revisions: BTreeSet<Revision>,
    is_too_long: bool,
}

impl Script {
    /// Adds the steps of one run, without those of the connections that the server did not accept.
    pub(super) fn add(&mut self, mut draft: Draft) {
        self.is_too_long |= draft.is_too_long() || self.steps.len() > MAX_BYTES / MIN_STEP_BYTES;
        if self.is_too_long {
            return;
        }

        let steps_before = self.steps.len();
        let mut indices = BTreeMap::new();
        for (connection, mut step) in draft.steps {
            let Some(revision) = draft.accepted.get(&connection) else { continue };
            self.revisions.insert(*revision);

            let index = *indices.entry(connection).or_insert_with(|| {
                self.connections.push(draft.capabilities.remove(&connection).unwrap_or_else(|| json!({})));
                self.connections.len() - 1
            });

            // The names of requests are unique only within a run.
            if steps_before > 0
                && let Some(name) = request_name(&mut step)
            {
                *name = format!("{name}_{steps_before}");
            }
            self.steps.push((index, step));
        }
    }

    /// The text of the scenario file.
    pub fn write(self, name: &str) -> Result<String, Error> {
        let (indices, mut steps): (Vec<_>, Vec<_>) = self.steps.into_iter().unzip();
        handles::link(&mut steps);

        let steps = with_connections(steps, &indices, &self.connections);
        let revision = if self.revisions.len() == 1 { self.revisions.first().copied() } else { None };
        let scenario = Scenario { name: name.into(), revision, steps, ..Scenario::default() };
        let text = mcproof_scenarios::write(&scenario, COMMENT);

        if self.is_too_long || text.len() > MAX_BYTES {
            return Err(Error::Output(format!(
                "the conversation is longer than the {} MiB that a scenario may be",
                MAX_BYTES >> 20
            )));
        }
        if scenario.steps.is_empty() {
            return Err(Error::Output("there is no request from a recorded client to make a scenario of".into()));
        }
        Ok(text)
    }
}

/// The name that a step gives its request, or by which it refers to an earlier one.
fn request_name(step: &mut Step) -> Option<&mut String> {
    match &mut step.operation {
        Operation::Cancel { name } | Operation::Unsubscribe { name } => Some(name),
        _ => step.options.name.as_mut(),
    }
}

/// Opens each connection before its first step. Where there are several, also closes each after its last step.
fn with_connections(steps: Vec<Step>, indices: &[usize], capabilities: &[Value]) -> Vec<Step> {
    let last_step_of: HashMap<_, _> = indices.iter().copied().zip(0..).collect();
    let mut all = Vec::new();
    let mut opened = 0;

    for (position, (step, &index)) in steps.into_iter().zip(indices).enumerate() {
        let name = if index == 0 { "main".into() } else { format!("client{}", index + 1) };
        if index == opened {
            all.push(Step::connect(&name).with_capabilities(capabilities[index].clone()));
            opened += 1;
        }

        if capabilities.len() == 1 {
            all.push(step);
            continue;
        }
        all.push(step.on(&name));
        if last_step_of[&index] == position {
            all.push(Step::from(Operation::Close).on(&name));
        }
    }
    all
}
