//! The steps whose messages a finding cites, and how other steps stand to them.

use super::is_made_up;
use crate::{
    monitor::Caught,
    run::history::{History, Record, is_opening},
};
use mcproof_scenarios::{Operation, Step, Verb};
use std::collections::BTreeMap;

pub struct Scene<'a> {
    /// The cited steps, by position.
    cited: BTreeMap<usize, &'a Record>,
    /// The position at which each of their connections was last opened.
    openings: BTreeMap<&'a str, usize>,
}

impl<'a> Scene<'a> {
    /// A finding that cites only bystanders, or no step at all, is put down to the step during which it was made.
    pub fn new(caught: &Caught, history: &'a History, is_bystander: impl Fn(&Step) -> bool) -> Self {
        let find = |position: &usize| Some((*position, history.get(*position)?));
        let mut cited: BTreeMap<_, _> = caught.origins.iter().filter_map(find).collect();
        cited.retain(|_, record| !is_bystander(&record.step));
        if cited.is_empty() {
            cited.extend(find(&caught.position));
        }

        let first = cited.keys().next().copied().unwrap_or_default();
        let mut openings: BTreeMap<_, _> = cited.values().map(|record| (&*record.connection, first)).collect();
        for record in history.until(first).filter(|record| record.step.verb() == Verb::Connect) {
            if let Some(opened) = openings.get_mut(&*record.connection) {
                *opened = record.position;
            }
        }
        Self { cited, openings }
    }

    pub fn cited(&self) -> impl Iterator<Item = &'a Record> {
        self.cited.values().copied()
    }

    pub fn cites(&self, record: &Record) -> bool {
        self.cited.contains_key(&record.position)
    }

    pub fn cites_a_tool_call(&self) -> bool {
        self.cited().any(|cited| calls_a_tool(&cited.step))
    }

    /// Whether no reproducer can do without the step: it is cited, or opens the connection of a cited step, or starts
    /// or awaits what a cited step is about.
    pub fn needs(&self, record: &Record) -> bool {
        let opened_at = self.openings.get(&*record.connection);
        let opens_connection = is_opening(&record.step) && opened_at.is_some_and(|opened| record.position >= *opened);

        let name = record.step.options.name.as_deref().or(awaited_name(&record.step));
        let is_referred_to = name.is_some_and(|name| {
            self.cited().any(|cited| cited.scenario == record.scenario && is_about(&cited.step, name))
        });

        self.cites(record) || opens_connection || is_referred_to
    }

    /// Whether a cited step uses what an earlier response gave: an authorization challenge, or an event id.
    pub fn needs_earlier_responses(&self) -> bool {
        self.cited().any(|cited| match &cited.step.operation {
            Operation::Metadata => true,
            Operation::Http { resume, .. } => resume.is_true(),
            _ => false,
        })
    }

    /// Whether the step is of the same process or the same scenario as a cited one.
    pub fn may_have_influenced(&self, record: &Record) -> bool {
        self.shares_scenario(record) || self.cited().any(|cited| cited.process == record.process)
    }

    /// Whether the step may have raced a cited call: a call of the same tool in its scenario, or a cancellation.
    pub fn may_have_raced(&self, record: &Record) -> bool {
        let operation = &record.step.operation;
        let is_rival = match operation {
            Operation::Call { .. } => self.cited().any(|cited| cited.step.operation.subject() == operation.subject()),
            Operation::Cancel { .. } => true,
            _ => false,
        };
        is_rival && self.shares_scenario(record)
    }

    /// Whether the step is in a cited step's scenario, and does more than read something unrelated.
    pub fn is_relevant_in_scenario(&self, record: &Record) -> bool {
        let step = &record.step;
        let only_reads = matches!(step.verb(), Verb::List | Verb::Read | Verb::Prompt | Verb::Complete | Verb::Ping);
        let is_relevant = !only_reads
            || self.needs_earlier_responses()
            || self.cited().any(|cited| reads_the_same(&cited.step.operation, &step.operation))
            || (step.verb() == Verb::List && self.cites_a_tool_call());
        is_relevant && self.shares_scenario(record)
    }

    fn shares_scenario(&self, record: &Record) -> bool {
        self.cited().any(|cited| cited.scenario == record.scenario)
    }
}

/// Whether the step, or one inside it, calls a tool that exists.
pub fn calls_a_tool(step: &Step) -> bool {
    step.any(&|step| step.operation.tool().is_some_and(|tool| !is_made_up(tool)))
}

fn awaited_name(step: &Step) -> Option<&str> {
    match &step.operation {
        Operation::Await { name } => Some(name),
        _ => None,
    }
}

/// Whether the step ends, awaits or asks about the request of this name, or starts the task of this name.
fn is_about(step: &Step, name: &str) -> bool {
    let options = &step.options;
    match &step.operation {
        Operation::Cancel { name: own }
        | Operation::Unsubscribe { name: own }
        | Operation::Drop { name: own }
        | Operation::Await { name: own } => own == name,
        _ if options.of.is_some() => options.of.as_deref() == Some(name),
        _ => options.task.is_some() && options.name.as_deref() == Some(name),
    }
}

fn reads_the_same(first: &Operation, second: &Operation) -> bool {
    match (first, second) {
        (Operation::Complete { .. }, _) => first == second,
        _ => first.verb() == second.verb() && first.subject() == second.subject(),
    }
}
