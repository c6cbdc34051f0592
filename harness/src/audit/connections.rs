//! Shows the events of a run to its monitor, and keeps the results of each connection apart.
//!
//! A connection's revision is known only after its handshake, and the connection may turn out to be a probe that says
//! nothing of the server. So each has a ledger of its own, which joins the tally when the connection is over.

use super::{era::first_message, results::Results, script::Draft, tally::Tally};
use crate::{
    monitor::{Monitor, Retention},
    trace::{About, Source},
};
use mcproof_model::{
    Access, Caller, Connection, ConnectionId, Event, EventKind, Link, Mark, ProcessId, Revision, Transport,
};
use std::{collections::BTreeMap, fmt, time::Duration};

/// The most requests in flight on one connection.
const MAX_PENDING_REQUESTS: usize = 4096;
/// The most connections that one of mcproof's own runs has open.
const MAX_OPEN_CONNECTIONS: usize = 4096;
/// The most HTTP responses that have not ended.
pub const MAX_OPEN_STREAMS: usize = 1 << 14;

/// Where mcproof was the client, all connections share the results under this key, as in the run's own report.
const WHOLE_RUN: ConnectionId = ConnectionId(0);

/// A limit that a run has gone past. The rest of that run cannot be judged in bounded memory.
#[derive(Clone, Copy, Debug)]
pub enum Excess {
    PendingRequests,
    OpenConnections,
    OpenStreams,
}

impl fmt::Display for Excess {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::PendingRequests => write!(formatter, "more than {MAX_PENDING_REQUESTS} requests are unanswered"),
            Self::OpenConnections => write!(formatter, "more than {MAX_OPEN_CONNECTIONS} connections are open"),
            Self::OpenStreams => write!(formatter, "more than {MAX_OPEN_STREAMS} HTTP responses are unfinished"),
        }
    }
}

pub struct Connections {
    monitor: Monitor,
    results: BTreeMap<ConnectionId, Box<Results>>,
    /// The client was not mcproof.
    is_observed: bool,
    /// The server was, so the trace has all that the client has ever sent it.
    pub is_played: bool,
    /// The mark and the time of the line at hand.
    mark: Mark,
    now: Duration,
    /// The id of the latest connection that a router has opened.
    latest_id: ConnectionId,
    /// How many of mcproof's own connections are open.
    own_open: usize,
    excess: Option<Excess>,
    /// The run as steps of a scenario, if one is to be written.
    draft: Option<Draft>,
}

impl Connections {
    pub fn new(about: &About, mark: Mark, tally: &Tally) -> Self {
        let mut monitor = Monitor::new(about, Retention::StatesOnly, None);
        if tally.has_probe() {
            monitor.assume_probed();
        }

        let is_observed = about.source == Source::Observed;
        Self {
            monitor,
            results: BTreeMap::new(),
            is_observed,
            is_played: about.played.is_some(),
            mark,
            now: Duration::ZERO,
            latest_id: ConnectionId(0),
            own_open: 0,
            excess: None,
            draft: if is_observed && tally.wants_script() { Some(Draft::default()) } else { None },
        }
    }

    pub fn mark(&self) -> Mark {
        self.mark
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    /// Moves on to the next line. Time never goes back, whatever the line says.
    pub fn advance(&mut self, mark: Mark, at: Duration) {
        self.mark = mark;
        self.now = self.now.max(at);
    }

    /// The connections that have not been retired.
    pub fn ids(&self) -> Vec<ConnectionId> {
        self.results.keys().copied().collect()
    }

    /// What the model knows of a connection.
    pub fn state_of(&self, id: ConnectionId) -> Option<&Connection> {
        self.monitor.state_of(id)
    }

    /// Whether the server has answered in the connection's era, on its transport.
    pub fn is_accepted(&self, id: ConnectionId) -> bool {
        self.results.get(&id).is_some_and(|results| results.is_accepted)
    }

    /// Notes that the connection may hold the messages of several clients.
    pub fn note_mixed(&mut self, id: ConnectionId) {
        if let Some(results) = self.results.get_mut(&id) {
            results.is_mixed = true;
        }
    }

    pub fn note_excess(&mut self, excess: Excess) {
        self.excess = Some(excess);
    }

    pub fn check_limits(&self) -> Result<(), Excess> {
        self.excess.map_or(Ok(()), Err)
    }

    /// Opens a connection of a recorded client.
    pub fn open(&mut self, transport: Transport, revision: Revision) -> ConnectionId {
        let link = Link {
            transport,
            process: ProcessId(0),
            caller: Caller::First,
            revision,
            access: Access::Observed,
            scratch: None,
        };

        self.latest_id.0 += 1;
        self.observe(self.latest_id, EventKind::Opened(link));
        self.latest_id
    }

    /// Judges an event as one of the line at hand.
    pub fn observe(&mut self, id: ConnectionId, kind: EventKind) {
        self.observe_at(self.mark, id, kind);
    }

    /// Judges an event now, and has findings cite the line with this mark for it.
    pub fn observe_at(&mut self, mark: Mark, id: ConnectionId, kind: EventKind) {
        let key = if self.is_observed { id } else { WHOLE_RUN };
        if let EventKind::Opened(link) = &kind {
            self.results.entry(key).or_insert_with(|| Box::new(Results::new(link, self.is_observed)));
        }
        let Some(results) = self.results.get_mut(&key) else { return };

        let event = Event { mark, at: self.now, connection: id, kind };
        let observation = self.monitor.observe_into(&event, &mut results.ledger);
        results.keep_cited_states(observation.findings, self.monitor.journal());

        match (&event.kind, self.monitor.state_of(id)) {
            (EventKind::Sent(frame, _), _) => results.on_client_message(first_message(frame), observation.begun.len()),
            (EventKind::Noticed(_), _) => results.has_notices = true,
            (EventKind::Received(frame, _), Some(state)) => results.on_server_message(first_message(frame), state),
            _ => {}
        }

        self.count_what_is_open(&event);
        if let Some(draft) = &mut self.draft {
            draft.take(&event);
        }
    }

    fn count_what_is_open(&mut self, event: &Event) {
        match event.kind {
            EventKind::Sent(..) => {
                // The hint is exact, and unlike a count it takes no time.
                let pending = self.state_of(event.connection).map_or(0, |state| state.pending_requests().size_hint().0);
                if pending > MAX_PENDING_REQUESTS {
                    self.note_excess(Excess::PendingRequests);
                }
            }
            EventKind::Opened(_) if !self.is_observed => {
                self.own_open += 1;
                if self.own_open > MAX_OPEN_CONNECTIONS {
                    self.note_excess(Excess::OpenConnections);
                }
            }
            EventKind::Closed => self.own_open = self.own_open.saturating_sub(1),
            _ => {}
        }
    }

    /// Lets go of a connection, and adds its results to the tally.
    pub fn retire(&mut self, id: ConnectionId, tally: &mut Tally) {
        self.monitor.forget(id);
        let Some(results) = self.results.remove(&id) else { return };

        if let Some(draft) = &mut self.draft
            && results.is_accepted
        {
            draft.accept(id, results.revision);
        }
        tally.add(*results);
    }

    /// Ends the run. What is judged of the run as a whole goes to the last connection that the server accepted.
    pub fn conclude(mut self, tally: &mut Tally) {
        if let Some(results) = self.results.values_mut().rfind(|results| results.is_accepted) {
            self.monitor.conclude_into(&mut results.ledger);
            results.context = self.monitor.model().context_cost();
        }

        for id in self.ids() {
            self.retire(id, tally);
        }
        if let Some(draft) = self.draft {
            tally.add_to_script(draft);
        }
    }
}
