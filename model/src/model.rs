//! The model of one run: the protocol state, the rules that watch it, and their verdicts.

use crate::{
    ConnectionId, Event, Inquiry, Ledger, Mark,
    hosts::Host,
    protocol::{Provocation, State, Subject, Transition},
    rules::{Knowledge, Oracle, design::ContextCost},
    schema::Schemas,
};
use std::time::Duration;

#[derive(Debug)]
pub struct Model {
    knowledge: Knowledge,
    oracle: Oracle,
    ledger: Ledger,
}

impl Default for Model {
    fn default() -> Self {
        Self { knowledge: Knowledge::default(), oracle: Oracle::for_one_history(), ledger: Ledger::default() }
    }
}

/// Taking in events.
impl Model {
    /// Applies an event and judges it. The findings go to the [ledger](Self::ledger).
    pub fn step<'e>(&mut self, event: &'e Event) -> Vec<Transition<'e>> {
        self.oracle.step(&mut self.knowledge, event, &mut self.ledger)
    }

    /// The same with another ledger, for a caller that keeps the verdicts of its connections apart.
    pub fn step_into<'e>(&mut self, event: &'e Event, ledger: &mut Ledger) -> Vec<Transition<'e>> {
        self.oracle.step(&mut self.knowledge, event, ledger)
    }

    /// Ends the run. What is still undecided becomes inconclusive, and design advice is given.
    pub fn conclude(&mut self) {
        let mut ledger = std::mem::take(&mut self.ledger);
        self.conclude_into(&mut ledger);
        self.ledger = ledger;
    }

    pub fn conclude_into(&mut self, ledger: &mut Ledger) {
        let (memory, advisor) = (&self.knowledge.memory.server, &mut self.oracle.advisor);

        // The design of a server with fixtures is not its author's choice.
        if !memory.fixtures.has_fixtures() || advisor.context.budget.is_some() {
            advisor.conclude(ledger);
        }
        memory.mutation.conclude(ledger);
    }

    /// Drops a connection, and judges nothing by its end.
    pub fn forget(&mut self, id: ConnectionId) {
        self.knowledge.forget(id);
        self.oracle.things.iter_mut().for_each(|things| things.retain(&self.knowledge.state));
    }

    /// Has the next sighting of this finding's cause recorded too, with its own evidence.
    pub fn reopen(&mut self, finding: usize) {
        self.ledger.reopen(finding);
    }

    /// Makes advice of a finding that a fresh server has not shown again. `why` says what became of the attempt.
    pub fn demote(&mut self, finding: usize, why: &str) {
        self.ledger.demote(finding, why);
    }

    /// Forgets all findings, and what the connection's server has stored. Steps that follow are judged on their own.
    pub fn start_over(&mut self, id: ConnectionId) {
        self.ledger = Ledger::default();

        let Some(process) = self.state().connection(id).map(|connection| connection.link.process) else { return };
        self.knowledge.memory.forget_app(process);
        self.oracle.things.iter_mut().for_each(|things| things.forget_story(process));
    }
}

/// What is known before the run begins.
impl Model {
    /// Another run has shown whether the server accepts `initialize`.
    pub fn assume_legacy(&mut self, is_spoken: bool) {
        self.knowledge.state.assume_legacy(is_spoken);
    }

    /// The names of [`crate::fixture`] stand for those fixtures on this server.
    pub fn assume_fixtures(&mut self) {
        self.knowledge.memory.server.fixtures.assume_fixtures();
    }

    /// In another run, the client has sent this server `server/discover`.
    pub fn assume_probed(&mut self) {
        self.knowledge.memory.clients.assume_probed();
    }

    /// mcproof plays the server, for a client that does one job unattended. What it has not done by its end, it never
    /// will.
    pub fn assume_played(&mut self) {
        self.knowledge.memory.clients.assume_played();
    }

    /// Has these hosts judged even if they are [opt-in](Host::is_opt_in).
    pub fn name_hosts(&mut self, hosts: &[Host]) {
        self.oracle.advisor.hosts = hosts.into();
    }

    /// Sets the tokens that the list of tools may cost, in place of the usual budget.
    pub fn limit_context(&mut self, tokens: Option<u64>) {
        self.oracle.advisor.context.budget = tokens;
    }
}

/// What a client can ask, to choose its next step or to write its report.
impl Model {
    pub fn state(&self) -> &State {
        &self.knowledge.state
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn schemas(&self) -> &Schemas {
        &self.oracle.schemas
    }

    /// `None` until the tools have been listed whole.
    pub fn context_cost(&self) -> Option<ContextCost> {
        self.oracle.advisor.cost()
    }

    /// What a message would count as if it were sent now. `None` for a mere check for life. The state does not change.
    pub fn provocation_of(&mut self, event: &Event) -> Option<Provocation> {
        self.knowledge.state.provocation_of(event, &mut self.oracle.schemas)
    }

    /// Changes that nothing explains yet, each of which wants a control experiment.
    pub fn open_inquiries(&self) -> impl Iterator<Item = (&Subject, &Inquiry)> {
        self.knowledge.memory.server.mutation.open_inquiries()
    }

    /// What a client has to look at again before every open question is decided, and the earliest time at which
    /// that is of use. With no subject, any request that checks for life will do.
    pub fn open_questions(&self, id: ConnectionId) -> impl Iterator<Item = (Option<Subject>, Duration)> {
        let both = self.knowledge.memory.of_connection(id).zip(self.state().connection(id));
        both.into_iter().flat_map(|(memory, connection)| memory.open_questions(connection))
    }

    /// The requests that have to be sent again before a question about the server's data is decided, each with the time
    /// from which the answer is decisive.
    pub fn looks_due(&self, id: ConnectionId) -> impl Iterator<Item = (Mark, Duration)> {
        let memory = self.state().connection(id).and_then(|open| self.knowledge.memory.of_process(open.link.process));
        memory.into_iter().flat_map(|memory| memory.patience.due())
    }

    /// Whether the tool has been seen to ask for sampling, elicitation or roots.
    pub fn asks_for_input(&self, tool: &str) -> bool {
        self.knowledge.memory.server.asking.has_tool(tool)
    }

    /// Whether the server has refused a request for lacking a valid token.
    pub fn asks_for_token(&self) -> bool {
        self.knowledge.memory.server.authorization.has_refused()
    }

    /// Whether two connections have shown different lists where they should not.
    pub fn lists_differ(&self) -> bool {
        self.knowledge.memory.server.connections.has_differed()
    }

    /// The URIs of the skills that the connection has been shown.
    pub fn skills(&self, id: ConnectionId) -> impl Iterator<Item = &str> {
        self.knowledge.memory.of_connection(id).into_iter().flat_map(|memory| memory.skills.skills())
    }

    /// The URIs of the files of those skills.
    pub fn skill_files(&self, id: ConnectionId) -> impl Iterator<Item = &str> {
        self.knowledge.memory.of_connection(id).into_iter().flat_map(|memory| memory.skills.files())
    }

    /// The URIs that tools have named as their user interfaces.
    pub fn app_resources(&self, id: ConnectionId) -> impl Iterator<Item = &str> {
        self.knowledge.memory.of_connection(id).into_iter().flat_map(|memory| memory.apps.resources())
    }

    /// Whether the connection has looked at the subject.
    pub fn has_seen(&self, id: ConnectionId, subject: &Subject) -> bool {
        self.knowledge.memory.of_connection(id).is_some_and(|memory| memory.sightings.has_seen(subject))
    }

    /// Whether the server has sent more requests than any client can be expected to answer.
    pub fn is_flooded(&self, id: ConnectionId) -> bool {
        self.knowledge.memory.of_connection(id).is_some_and(|memory| memory.limits.is_flooded())
    }
}
