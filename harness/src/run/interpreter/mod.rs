//! Carries out steps: turns each into messages, sends them, and waits for what the step waits for.
//!
//! [`Interpreter::step`] is the way in, and `perform` names the module that handles each kind of step.

mod blocks;
mod cache;
mod compose;
mod conditions;
mod connections;
mod escapes;
mod exercise;
mod expect;
mod matching;
mod messages;
mod picks;
mod property;
mod requests;
mod settle;
mod subscriptions;
mod survey;
mod tasks;
mod variables;

use super::{Inventory, MAIN, Offer, history::History, reproduce::Leads};
use crate::{
    client::{Client, Outgoing, ServerFacts, sign_in},
    config::Config,
    inside::Launch,
    monitor::Caught,
    session::{OperationId, Reaction},
};
use blocks::{Group, Nesting};
use connections::{Connections, NamedConnection};
use exercise::Lessons;
pub use exercise::guide::Guide;
use foldhash::HashMap;
use mcproof_model::{
    Capabilities, ConnectionId, ListKind, Notice, ProcessId, Revision, Transport, Trigger, waits::CATCHING_UP,
};
use mcproof_reports::Mismatch;
use mcproof_scenarios::{Field, Operation, Requirement, Scenario, Step, Time, Verb};
use requests::NamedRequest;
pub use settle::Settling;
use std::{rc::Rc, time::Duration};
use tasks::Tasks;
use variables::{Resolver, Variables};

/// How often one scenario may wait out the deadline of a notification that does not come.
const LONG_WAITS_PER_SCENARIO: u32 = 3;
/// The most requests that a group keeps in flight, and the number at which it goes on sending.
const MAX_IN_FLIGHT_IN_GROUP: usize = 256;
const RESUME_IN_FLIGHT: usize = 128;
/// A group hands its requests to the server in batches of this size, so that the server works while mcproof does.
const BATCH_IN_GROUP: usize = 32;

/// Why a scenario did not reach its end.
#[derive(Clone, Debug)]
pub enum Halt {
    /// It requires this, which does not hold.
    Skipped(Requirement),
    /// One of its own expectations failed.
    Failed { line: u32, message: String, mismatch: Option<Mismatch> },
    /// The server crashed or hung during the step at this line.
    Lost { line: u32 },
    /// The server could not be started or reached, for this reason.
    Unreachable(String),
}

impl Halt {
    fn failed(step: &Step, message: String) -> Self {
        Self::Failed { line: step.line, message, mismatch: None }
    }
}

/// Whose steps are being run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// The steps may call what they name, and the scenario ends when the server is lost.
    User,
    /// The steps call only what `--call` allows, and the scenario goes on with a new server.
    Mcproof,
}

/// What a run speaks, how it starts the server, and what earlier runs have shown of the server.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub revision: Revision,
    pub transport: Transport,
    pub launch: Launch,
    pub facts: ServerFacts,
}

pub struct Interpreter {
    pub client: Client,
    pub author: Author,
    pub inventory: Inventory,
    /// What the server advertised to the first connection.
    pub offers: Option<Capabilities>,
    /// How often each kind of message has met each reaction.
    pub reactions: HashMap<(Trigger, Reaction), u64>,
    pub(super) leads: Leads,
    history: History,
    connections: Connections,
    nesting: Nesting,
    variables: Variables,
    /// The requests that steps of this scenario have named with `as`.
    requests: HashMap<String, NamedRequest>,
    tasks: Tasks,
    /// Where each cached step of this scenario got its response from.
    cache_log: Vec<String>,
    /// How many more times `settle` may wait out the deadline of a notification.
    long_waits: u32,
    /// What `exercise` steps have found out about the tools.
    lessons: Lessons,
    /// While such a step reads the responses: the requests that have been sent.
    asked: Option<Vec<OperationId>>,
}

impl Interpreter {
    pub fn new(config: Rc<Config>, dialect: Dialect, author: Author) -> Self {
        Self {
            client: Client::new(config, dialect.revision, dialect.transport, dialect.launch, dialect.facts),
            author,
            inventory: Inventory::default(),
            offers: None,
            reactions: HashMap::default(),
            leads: Leads::default(),
            history: History::default(),
            connections: Connections::new(),
            nesting: Nesting::default(),
            variables: Variables::new(),
            requests: HashMap::default(),
            tasks: Tasks::default(),
            cache_log: Vec::new(),
            long_waits: 0,
            lessons: Lessons::default(),
            asked: None,
        }
    }

    /// Runs a scenario, and leaves the main connection open for the next.
    pub async fn run(&mut self, scenario: &Scenario) -> Result<(), Halt> {
        let outcome = self.run_until(scenario, &|_| false).await;
        if !matches!(outcome, Err(Halt::Skipped(_))) {
            self.end_scenario().await;
        }
        outcome
    }

    /// Runs a scenario's steps, and stops short once they have shown the finding that is sought.
    pub async fn run_until(&mut self, scenario: &Scenario, is_sought: &dyn Fn(&Caught) -> bool) -> Result<(), Halt> {
        self.begin_scenario();
        self.allow_long_waits(LONG_WAITS_PER_SCENARIO);
        self.client.keep_cacheable_results(scenario.any_step(|step| step.operation.is_cached()));

        for requirement in &scenario.requires {
            if !conditions::holds(self, requirement, MAIN).await? {
                return Err(Halt::Skipped(requirement.clone()));
            }
        }

        if scenario.for_all.is_some() {
            return Box::pin(property::check_some(self, scenario)).await;
        }

        for step in &scenario.steps {
            self.step(step.clone()).await?;
            if self.caught().iter().any(is_sought) {
                break;
            }
        }
        Ok(())
    }

    /// Runs a property once, with values that follow from the seed.
    pub async fn check_property(&mut self, property: &Scenario, seed: u64) -> Result<(), Halt> {
        for requirement in &property.requires {
            if !conditions::holds(self, requirement, MAIN).await? {
                return Ok(());
            }
        }
        property::check(self, property, seed).await
    }

    /// Forgets what has been found, so that the running server can show it again. False if none is running.
    pub fn start_over(&mut self) -> bool {
        let Some(id) = self.usable_connection(MAIN) else { return false };
        self.client.monitor_mut().start_over(id);
        self.leads = Leads::default();
        true
    }

    /// Forgets the names that earlier steps gave to their requests.
    pub fn begin_scenario(&mut self) {
        self.history.begin_scenario();
        self.connections.make_current(MAIN.into());
        self.variables.renew_mark();
        self.requests.clear();
        self.tasks.forget_names();
        self.cache_log.clear();
    }

    /// Waits for what the server still owes on each connection, and closes all but the main one.
    pub async fn end_scenario(&mut self) {
        for connection in self.connections.all() {
            settle::settle(self, connection.id).await;
            self.review_and_close_unless_main(&connection).await;
        }
    }

    /// Closes all connections but the main one, and leaves undecided what the server still owes.
    pub async fn end_scenario_at_once(&mut self) {
        for connection in self.connections.all() {
            self.review_and_close_unless_main(&connection).await;
        }
    }

    async fn review_and_close_unless_main(&mut self, connection: &NamedConnection) {
        self.review();
        if &*connection.name != MAIN {
            self.close(&connection.name).await;
        }
    }

    pub fn allow_long_waits(&mut self, count: u32) {
        self.long_waits = count;
    }

    pub async fn steps(&mut self, steps: &[Step]) -> Result<(), Halt> {
        for step in steps {
            self.step(step.clone()).await?;
        }
        Ok(())
    }

    pub async fn step(&mut self, step: Step) -> Result<(), Halt> {
        let outcome = self.attempt(step).await;
        if !self.nesting.is_in_group() {
            self.review();
        }

        let goes_on_with_new_server = self.author == Author::Mcproof && !self.nesting.is_in_repeat();
        match outcome {
            Err(Halt::Lost { .. }) if goes_on_with_new_server => Ok(()),
            outcome => outcome,
        }
    }

    // The fuzzer sends many thousands of requests a second through here. Whatever else a step may do is boxed, which
    // keeps the future of a plain request small.
    async fn attempt(&mut self, mut step: Step) -> Result<(), Halt> {
        if let Some(reason) = self.client.lockout() {
            return Err(Halt::Unreachable(reason.into()));
        }

        // The step is recorded without `on` and `when`, which are decided here.
        let name = step.options.on.take().map_or_else(|| self.connections.current().clone(), Rc::from);
        for condition in std::mem::take(&mut step.options.when) {
            if !Box::pin(conditions::holds(self, &condition, &name)).await? {
                return Ok(());
            }
        }

        if matches!(step.verb(), Verb::Connect | Verb::Close | Verb::Restart) {
            return Box::pin(self.open_or_close(step, name)).await;
        }
        let id = match self.usable_connection(&name) {
            Some(id) => id,
            None => Box::pin(self.connection(&name)).await?,
        };
        let connection = NamedConnection { name, id };

        let line = step.line;
        if self.tasks.is_about_a_task(&step) {
            Box::pin(tasks::perform(self, step, &connection)).await?;
        } else if step.verb().is_request() && step.verb() != Verb::Subscribe {
            requests::request(self, step, &connection).await?;
        } else {
            // The steps inside a block use the block's connection, until one of them opens another.
            let outer = self.connections.make_current(connection.name.clone());
            let outcome = Box::pin(self.perform(step, &connection)).await;
            if *self.connections.current() == connection.name {
                self.connections.make_current(outer);
            }
            outcome?;
        }

        if self.nesting.is_in_group() && self.client.in_flight() >= MAX_IN_FLIGHT_IN_GROUP {
            Box::pin(self.client.wait_until_at_most(id, RESUME_IN_FLIGHT)).await;
            self.review();
        } else if self.nesting.is_in_group() && self.client.in_flight() % BATCH_IN_GROUP == BATCH_IN_GROUP - 1 {
            tokio::task::yield_now().await;
        }
        if self.client.has_failed(id) { Err(Halt::Lost { line }) } else { Ok(()) }
    }

    /// Carries out a step that is neither a plain request nor about a connection or a task.
    async fn perform(&mut self, step: Step, connection: &NamedConnection) -> Result<(), Halt> {
        let id = connection.id;

        // These record what they come to, and not the step as it is written.
        match &step.operation {
            Operation::Each { items, limit, steps } => return blocks::each(self, items, limit, steps, id).await,
            Operation::Together { steps } => return blocks::together(self, steps).await,
            Operation::Survey { limit, reverse } => return survey::survey(self, limit, reverse.is_true(), id).await,
            Operation::Exercise { what, seed, limit } => return exercise::perform(self, what, seed, limit, id).await,
            Operation::Subscribe { .. } => return subscriptions::subscribe(self, step, connection).await,
            _ => {}
        }
        if let Some(frame) = messages::frame(self, &step, id) {
            return messages::exchange(self, step, connection, Outgoing::frame(frame)).await;
        }

        self.record(step.clone(), connection);
        let length = |time: &Field<Time>| time.known().map_or(Duration::ZERO, Time::length);
        match &step.operation {
            Operation::Repeat { times, steps } => blocks::repeat(self, times, steps, id).await?,
            Operation::Await { name } => requests::await_named(self, &step, name, id).await?,
            Operation::Cancel { name } | Operation::Unsubscribe { name } => requests::cancel(self, name).await,
            Operation::Http { method, resume } => messages::http(self, &step, method, resume.is_true(), id).await,
            Operation::Drop { name } => requests::drop_named(self, name),
            Operation::Measure => {
                if let Some(usage) = self.client.usage(id) {
                    self.client.notice(id, Notice::Usage(usage));
                }
            }
            Operation::Metadata => sign_in::discover_authorization(&mut self.client, id).await,
            Operation::Settle => settle::settle(self, id).await,
            Operation::Wait { time } => self.client.pause(length(time)).await,
            Operation::Advance { time } => self.client.advance(length(time)),
            other => unreachable!("`{}` is carried out before this point", other.verb().word()),
        }
        Ok(())
    }

    /// From here until `end_group`, requests are not waited for one by one.
    pub fn begin_group(&mut self) -> Group {
        self.nesting.begin_group()
    }

    /// Waits for all that is in flight, unless the group is inside another.
    pub async fn end_group(&mut self, group: Group) {
        self.nesting.end_group(group);
        if !self.nesting.is_in_group() {
            for connection in self.connections.all() {
                self.client.wait_for_all(connection.id).await;
            }
        }
        self.review();
    }

    /// Checks that the server still answers, then cancels the tool calls that have not ended soon after.
    pub async fn cancel_stragglers(&mut self, patience: Duration) {
        for connection in self.connections.all() {
            settle::cancel_stragglers(self, &connection, patience).await;
        }
    }

    /// Finds out whether the server of the main connection has died.
    pub async fn check_for_life(&mut self) {
        if let Some(id) = self.usable_connection(MAIN) {
            messages::check_for_life(&mut self.client, id).await;
            self.review();
        }
    }

    /// From here until `end_interlude`, steps only pass the time, and later reproducers leave them out.
    pub fn begin_interlude(&mut self) {
        self.history.begin_interlude();
    }

    pub fn end_interlude(&mut self) {
        self.review();
        self.history.end_interlude();
    }

    /// Carries out a `wait` step of which this much has already passed.
    pub async fn finish_wait(&mut self, time: Duration, passed: Duration, id: ConnectionId) {
        self.record(Step::wait(time), &NamedConnection { name: self.connections.current().clone(), id });
        self.client.pause(time.saturating_sub(passed)).await;
        self.review();
    }

    pub fn connection_ids(&self) -> Vec<ConnectionId> {
        self.connections.all().into_iter().map(|connection| connection.id).collect()
    }

    /// Fetches the list if it is unknown or stale, as a client has to before it relies on one.
    pub async fn ensure_listed(&mut self, id: ConnectionId, kind: ListKind) {
        let is_offered = self.offered_lists(id).contains(&kind);
        self.inventory.ensure_listed(&mut self.client, id, kind, is_offered).await;
    }

    /// The findings against the server so far.
    pub fn caught(&self) -> &[Caught] {
        self.client.monitor().caught()
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// The dialect for another run on the same server, with what this one has learnt.
    pub fn dialect(&self) -> Dialect {
        let client = &self.client;
        Dialect {
            revision: client.revision(),
            transport: client.transport(),
            launch: client.launch(),
            facts: client.facts(),
        }
    }

    /// Time enough for a fresh server to show a finding about its own code, before and after it is shortened.
    pub fn time_to_confirm(&self) -> Duration {
        (self.client.facts().startup.unwrap_or_default() * 2 + CATCHING_UP) * 3
    }

    pub fn take_cache_log(&mut self) -> Vec<String> {
        std::mem::take(&mut self.cache_log)
    }

    /// The cursor of a list's second page, as the current connection last saw it.
    pub fn second_page(&self, kind: ListKind) -> Option<&str> {
        let id = self.connections.id_of(self.connections.current())?;
        self.client.connection(id)?.list(kind).second_page.as_deref()
    }

    /// The allowed tools that may run as tasks.
    pub fn task_tools(&self) -> impl Iterator<Item = &Rc<Offer>> {
        self.tasks.suitable_tools(&self.inventory, self.client.revision())
    }

    /// What the server advertised to this connection, or else to the first.
    fn offers_to(&self, id: ConnectionId) -> Option<Capabilities> {
        self.client.state_of(id).and_then(|state| state.offers()).or(self.offers)
    }

    fn offered_lists(&self, id: ConnectionId) -> Vec<ListKind> {
        let offers = self.offers_to(id).unwrap_or_default();
        ListKind::ALL.into_iter().filter(|kind| offers.has(kind.capability())).collect()
    }

    fn resolver(&self, id: ConnectionId) -> Resolver<'_> {
        self.variables.resolver(&self.client, id)
    }

    /// Adds a step to the history, and ties the messages that follow to it.
    fn record(&mut self, step: Step, connection: &NamedConnection) {
        // A `repeat` is recorded whole.
        if self.nesting.is_in_repeat() {
            return;
        }
        if self.history.is_full() {
            self.review();
        }

        self.client.monitor_mut().set_position(self.history.next_position());
        let process = self.client.connection(connection.id).map_or(ProcessId(0), |open| open.process());
        self.history.push(step, connection.name.clone(), process, self.nesting.group());
    }

    /// Learns from what has happened since the last review, while the steps that led to it are still in the history.
    pub(super) fn review(&mut self) {
        for completion in self.client.take_completions() {
            *self.reactions.entry((completion.trigger, completion.reaction)).or_default() += 1;
            self.inventory.learn(&self.client, &completion);
        }

        self.client.review_timeouts(self.author == Author::Mcproof);
        self.leads.update(&self.client, &self.history, &self.inventory);
    }
}
