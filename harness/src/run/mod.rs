//! Runs steps against a server. Steps only provoke: the model, inside the client, does all the judging.

mod assemble;
mod cache;
mod compose;
mod conclude;
mod connections;
mod controls;
mod dialects;
mod escapes;
mod expect;
mod findings;
mod history;
mod inventory;
mod messages;
mod offer;
mod picks;
mod reproduce;
mod shrink;
mod steps;
mod survey;
mod tasks;
mod untyped;

pub use dialects::{Dialect, Dialects};
pub use findings::Findings;
pub use inventory::Inventory;
pub use offer::Offer;
pub use shrink::Budget;

use crate::run::untyped::Step;
use crate::{
    client::{Client, Opening, ServerFacts},
    config::Config,
    monitor::Caught,
    session::OperationId,
};
use foldhash::HashMap;
use history::{History, Record};
use mcproof_model::{ABSENT, Capabilities, ConnectionId, ProcessId};
use mcproof_scenarios::{Requirement, Scenario, Verb};
use serde_json::Value;
use std::{collections::BTreeMap, rc::Rc};

/// The connection that steps use until a scenario names another.
pub const MAIN: &str = "main";

/// Why a scenario did not reach its end.
#[derive(Clone, Debug)]
pub enum Halt {
    /// It requires this, which does not hold.
    Skipped(Requirement),
    /// One of its own expectations failed, at this line.
    Failed(u32, String),
    /// The server crashed or hung during the step at this line.
    Lost(u32),
    /// The server could not be started or reached.
    Trouble(String),
}

/// Whose steps are being run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// They may call what they name, and the scenario ends when the server is lost.
    User,
    /// They call only what `--call` allows, and the scenario goes on with a new server.
    Mcproof,
}

/// A request that a step has named with `as`.
#[derive(Clone)]
struct Named {
    connection: ConnectionId,
    ticket: Option<OperationId>,
    id: Value,
    /// Legacy subscriptions: the URIs to unsubscribe from.
    uris: Vec<Value>,
}

/// Whether the step is about something made up, by the variable or by its value.
fn names_nothing(step: &Step) -> bool {
    ["${absent}", ABSENT].iter().any(|marker| step.name().contains(marker))
}

pub struct Runner {
    pub client: Client,
    pub inventory: Inventory,
    pub author: Author,
    /// What the server advertised to the first connection.
    pub offers: Option<Capabilities>,
    /// What the cached steps of the latest scenario were served.
    pub log: Vec<String>,
    /// The two sides of the latest expectation that failed.
    pub mismatch: Option<mcproof_reports::Mismatch>,
    /// How many more times `settle` may wait out a notification's deadline.
    pub long_waits: u32,
    pub restarts: u32,
    /// The built-in scenarios that had nothing to do, and why.
    pub idle: Vec<(&'static str, String)>,
    /// How often each trigger has met each reaction.
    pub transitions: HashMap<(&'static str, &'static str), u64>,
    dialect: Dialect,
    connections: BTreeMap<Rc<str>, (ConnectionId, Opening)>,
    current: Rc<str>,
    requests: HashMap<String, Named>,
    tasks: tasks::Tasks,
    variables: HashMap<String, Value>,
    history: History,
    /// Inside `repeat`, which is recorded whole.
    is_repeating: bool,
    scenario: u32,
    tokens: u64,
    groups: u32,
    group: Option<u32>,
    suspicions: Vec<controls::Suspicion>,
    /// For each finding that has been caught, the scenarios that may show it again, the shortest first.
    leads: Vec<reproduce::Lead>,
}

impl Runner {
    pub fn new(config: Rc<Config>, dialect: Dialect, author: Author) -> Self {
        let facts =
            ServerFacts { speaks_legacy: dialect.speaks_legacy, startup: dialect.startup, habits: dialect.habits };
        let client = Client::new(config, dialect.revision, dialect.transport, facts);
        Self {
            client,
            inventory: Inventory::default(),
            author,
            offers: None,
            log: Vec::new(),
            mismatch: None,
            long_waits: 0,
            restarts: 0,
            idle: Vec::new(),
            transitions: HashMap::default(),
            dialect,
            connections: BTreeMap::new(),
            current: MAIN.into(),
            requests: HashMap::default(),
            tasks: tasks::Tasks::default(),
            variables: [("absent".to_owned(), format!("{ABSENT}-{:06x}", fastrand::u32(..1 << 24)).into())]
                .into_iter()
                .collect(),
            history: History::default(),
            is_repeating: false,
            scenario: 0,
            tokens: 0,
            groups: 0,
            group: None,
            suspicions: Vec::new(),
            leads: Vec::new(),
        }
    }

    /// Runs a scenario, and leaves the main connection open for the next.
    pub async fn run(&mut self, scenario: &Scenario) -> Result<(), Halt> {
        let outcome = self.run_until(scenario, &|_| false).await;
        if !matches!(outcome, Err(Halt::Skipped(_))) {
            self.end_scenario(true).await;
        }
        outcome
    }

    /// Takes a scenario's steps, and stops short once they have shown the finding that is sought.
    async fn run_until(&mut self, scenario: &Scenario, is_sought: &dyn Fn(&Caught) -> bool) -> Result<(), Halt> {
        self.begin_scenario();
        self.long_waits = 3;
        let uses_cache = scenario.steps.iter().any(|step| step.any(&|step| step.operation.is_cached()));
        self.client.keep_cacheable_results(uses_cache);
        for requirement in &scenario.requires {
            if !self.holds(requirement, MAIN).await? {
                return Err(Halt::Skipped(requirement.clone()));
            }
        }
        for step in &scenario.steps {
            self.step(step.clone()).await?;
            if self.client.monitor().caught().iter().any(is_sought) {
                break;
            }
        }
        Ok(())
    }

    pub fn begin_scenario(&mut self) {
        self.scenario += 1;
        self.current = MAIN.into();
        self.requests.clear();
        self.tasks.named.clear();
        self.log.clear();
    }

    /// Closes all connections but the main one, having first decided what is open on them if there is time.
    pub async fn end_scenario(&mut self, settles: bool) {
        for (name, (id, _)) in self.connections.clone() {
            if settles {
                self.settle(id).await;
            }
            self.review();
            if &*name != MAIN {
                self.close(&name).await;
            }
        }
    }

    /// Runs a built-in scenario, and notes if it had nothing to do.
    pub async fn run_built_in(&mut self, path: &'static str, scenario: &Scenario) -> Result<(), Halt> {
        let first = self.history.end();
        let outcome = self.run(scenario).await;
        let is_opening = |at| self.history.get(at).is_some_and(|record| record.step.verb == Verb::Connect);
        let why = match &outcome {
            Err(Halt::Skipped(requirement)) => Some(format!("it requires `{requirement}`")),
            _ => (first..self.history.end()).all(is_opening).then(|| "the server has nothing for it to use".into()),
        };
        self.idle.extend(why.map(|why| (path, why)));
        outcome
    }

    fn record(&mut self, step: Step, connection: Rc<str>, id: ConnectionId) {
        if self.is_repeating {
            return;
        }
        if self.history.is_full() {
            self.review();
        }
        self.client.monitor_mut().set_position(self.history.end());
        let process = self.client.connection(id).map_or(ProcessId(0), |peer| peer.process());
        self.history.push(Record { step, connection, process, scenario: self.scenario, group: self.group });
    }

    /// Takes in what has happened since the last look, while the steps that led to it are still on record.
    fn review(&mut self) {
        for completion in self.client.take_completions() {
            *self.transitions.entry((completion.trigger.name(), completion.reaction.name())).or_default() += 1;
            self.inventory.learn(&self.client, &completion);
        }
        while let Some(caught) = self.client.monitor().caught().get(self.leads.len()) {
            self.leads.push(self.lead(caught));
        }
        let is_steering = self.author == Author::Mcproof;
        self.client.review_timeouts(is_steering);
        self.note_suspicions();
    }
}
