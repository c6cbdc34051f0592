//! The step function: one event in, the state changed, findings out.

use crate::{
    Connection, ConnectionId, Event, EventKind, Ledger, State, Subject, Transport, intake,
    judge::Judge,
    rules::{
        self,
        design::{Advisor, ContextCost},
        server::robustness,
    },
    schema::Schemas,
    wire::RequestId,
};

#[derive(Debug, Default)]
pub struct Model {
    state: State,
    schemas: Schemas,
    advisor: Advisor,
    ledger: Ledger,
    correlation: Correlation,
    clients: rules::client::Clients,
    /// The client rules judge every connection, and not only those that were observed.
    judges_every_client: bool,
}

/// Which requests the latest event began and ended. A client needs this, since the model alone can say which
/// request a response with a wrong id, or none, belongs to.
#[derive(Debug, Default)]
pub struct Correlation {
    pub begun: Vec<RequestId>,
    /// Each with the index of its response in the frame, if it had one.
    pub ended: Vec<(RequestId, Option<usize>)>,
    /// What a notification in it made stale.
    pub stale: Vec<Subject>,
}

impl Model {
    /// A model that judges both sides of every connection, for a client that is meant to follow the rules.
    pub(crate) fn judging_both_sides() -> Self {
        Self { judges_every_client: true, ..Self::default() }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn schemas(&self) -> &Schemas {
        &self.schemas
    }

    pub fn correlation(&self) -> &Correlation {
        &self.correlation
    }

    /// Changes that nothing explains yet, each of which wants a control experiment.
    pub fn open_inquiries(&self) -> impl Iterator<Item = (&Subject, &crate::Inquiry)> {
        self.state.open_inquiries()
    }

    /// Whether the tool has been seen to ask for sampling, elicitation or roots.
    pub fn asks_for_input(&self, tool: &str) -> bool {
        self.state.asks_for_input(tool)
    }

    /// Whether the server has refused a request for lacking a valid token.
    pub fn asks_for_token(&self) -> bool {
        self.state.asks_for_token()
    }

    /// Whether two connections have shown different lists where they should not.
    pub fn lists_differ(&self) -> bool {
        self.state.lists_differ()
    }

    /// Whether the connection has looked at the subject.
    pub fn has_seen(&self, id: ConnectionId, subject: &Subject) -> bool {
        self.state.connection(id).is_some_and(|connection| connection.has_seen(subject))
    }

    /// Whether the server has sent more requests than any client can be expected to answer.
    pub fn is_flooded(&self, id: ConnectionId) -> bool {
        self.state.connection(id).is_some_and(Connection::is_flooded)
    }

    /// What a client has to look at again before every open question is decided, and the earliest time at which
    /// that is of use. With no subject, any request that checks for life will do.
    pub fn open_questions(&self, id: ConnectionId) -> impl Iterator<Item = (Option<Subject>, std::time::Duration)> {
        self.state.connection(id).into_iter().flat_map(Connection::open_questions)
    }

    /// Continues from another state, as an explorer of many histories does, and returns the one it was in.
    pub fn swap_state(&mut self, state: State) -> State {
        std::mem::replace(&mut self.state, state)
    }

    /// Does for the memory of the client rules what `swap_state` does for the state.
    pub(crate) fn swap_clients(&mut self, clients: rules::client::Clients) -> rules::client::Clients {
        std::mem::replace(&mut self.clients, clients)
    }

    /// Hands over the findings so far, so that the same one in another history is found again.
    pub(crate) fn take_findings(&mut self) -> Vec<crate::Finding> {
        self.ledger.take_findings()
    }

    /// Tells the model what another run has shown: whether the server accepts `initialize`.
    pub fn assume_legacy(&mut self, is_spoken: bool) {
        self.state.server.speaks_legacy = Some(is_spoken);
    }

    /// Tells the model that the names of [`crate::fixture`] stand for those fixtures on this server.
    pub fn assume_fixtures(&mut self) {
        self.state.server.kept_promises.get_or_insert_default();
    }

    /// Tells the model what another run has shown: the client has asked this server for `server/discover`.
    pub fn assume_probed(&mut self) {
        self.clients.assume_probed();
    }

    /// Goes on with another ledger, as an audit does for each connection, and leaves its own in that one's place.
    pub fn swap_ledger(&mut self, ledger: &mut Ledger) {
        std::mem::swap(&mut self.ledger, ledger);
    }

    /// The trigger and subject that a message would have if it were sent. Changes nothing.
    pub fn foresee(&mut self, event: &Event) -> Option<(crate::Trigger, String)> {
        let (state, ledger) = (self.state.clone(), std::mem::take(&mut self.ledger));
        self.step(event);
        self.ledger = ledger;
        let latest = self.swap_state(state).connections.remove(&event.connection)?.latest;
        (latest.mark?.0 == event.mark.0).then(|| (latest.trigger, latest.subject.into()))
    }

    /// Has the next sighting of this finding's cause recorded too, with its own evidence.
    pub fn reopen(&mut self, finding: usize) {
        self.ledger.reopen(finding);
    }

    /// Sets the tokens that the list of tools may cost, in place of the usual budget.
    pub fn limit_context(&mut self, tokens: Option<u64>) {
        self.advisor.context.budget = tokens;
    }

    /// `None` until the tools have been listed whole.
    pub fn context_cost(&self) -> Option<ContextCost> {
        self.advisor.cost()
    }

    /// Ends the run. What is still undecided becomes inconclusive, and design advice is given.
    pub fn conclude(&mut self) {
        // The design of a server with fixtures is not its author's choice.
        if self.state.server.kept_promises.is_none() || self.advisor.context.budget.is_some() {
            self.advisor.conclude(&mut self.ledger);
        }
        rules::effects::mutation::conclude(&self.state.server, &mut self.ledger);
    }

    pub fn step(&mut self, event: &Event) {
        self.correlation.begun.clear();
        self.correlation.ended.clear();
        self.correlation.stale.clear();
        let State { connections, processes, server } = &mut self.state;
        if let EventKind::Opened(link) = &event.kind {
            connections.insert(event.connection, Connection::new(link.clone()));
            processes.entry(link.process).or_default();
        }
        let Some(connection) = connections.get_mut(&event.connection) else { return };
        let Some(process) = processes.get_mut(&connection.link.process) else { return };
        let judge = &mut Judge {
            id: event.connection,
            provocation: connection.latest.clone(),
            connection,
            process,
            server,
            schemas: &mut self.schemas,
            advisor: &mut self.advisor,
            ledger: &mut self.ledger,
            correlation: &mut self.correlation,
            mark: event.mark,
            now: event.at,
        };
        if !judge.process.is_lost {
            if self.judges_every_client || judge.connection.link.is_observed() {
                rules::client::on_event(judge, &mut self.clients, &event.kind);
            }
            match &event.kind {
                EventKind::Opened(_) => rules::effects::sightings::on_company(judge),
                EventKind::Listening(address) => rules::server::exposure::on_listening(judge, *address),
                EventKind::Sent(frame, http) => intake::sent(judge, frame, http.as_deref()),
                EventKind::Head(stream, status, headers) => intake::head(judge, *stream, *status, headers),
                EventKind::Received(frame, via) => intake::received(judge, frame, via.as_ref()),
                EventKind::StreamEnded(stream, end) => intake::stream_ended(judge, *stream, end),
                EventKind::GaveUp(id) => intake::gave_up(judge, id),
                EventKind::Closing => rules::on_closing(judge),
                EventKind::Exited(how) => robustness::on_exit(judge, how),
                EventKind::Logged(bytes) => rules::server::limits::on_logged(judge, *bytes),
                EventKind::Orphaned => rules::server::limits::on_orphan(judge),
                EventKind::Lingered => rules::server::stdio::on_lingering(judge),
                EventKind::Stopped => judge.process.is_lost = true,
                EventKind::Closed => intake::closed(judge),
            }
        }
        if matches!(event.kind, EventKind::Closed) {
            self.forget(event.connection);
        }
    }

    /// Drops a connection, and judges nothing by its end.
    pub fn forget(&mut self, id: ConnectionId) {
        self.clients.forget(id);
        let State { connections, processes, .. } = &mut self.state;
        let closed =
            connections.remove(&id).map(|closed| closed.link).filter(|link| link.transport == Transport::Stdio);
        processes.retain(|id, process| {
            let has_ended = process.is_lost || closed.as_ref().is_some_and(|link| link.process == *id);
            !has_ended || connections.values().any(|open| open.link.process == *id)
        });
    }
}
