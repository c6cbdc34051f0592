//! The whole protocol state, and the function that applies an event to it.

use super::{
    CacheKey, Connection, PendingRequest, Process, Provocation, Server, Transition, TransitionKind, View, liveness,
    requests, step::Step, streams,
};
use crate::{ConnectionId, Digest, Event, EventKind, ProcessId, Transport, schema::Schemas};
use std::{collections::BTreeMap, time::Duration};

/// Where the conversations with one server stand.
///
/// It is bounded and `Clone + Eq + Hash`, so that it can be explored and a long run stays flat. Payloads appear in it
/// only as digests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    connections: BTreeMap<ConnectionId, Connection>,
    processes: BTreeMap<ProcessId, Process>,
    server: Server,
}

impl State {
    /// Applies an event, and returns what it did, in order. `schemas` keeps the JSON Schemas that the server sends.
    ///
    /// Nothing happens on a connection whose process has crashed or hung, since that has one cause and needs one
    /// finding. A connection that has closed stays readable until it is [forgotten](Self::forget).
    pub fn apply<'e>(&mut self, event: &'e Event, schemas: &mut Schemas) -> Vec<Transition<'e>> {
        self.apply_watched(event, schemas, |_, _, _| {})
    }

    /// The same, and shows each transition to `watcher` once, with the state after the message that caused it.
    ///
    /// The messages of a batch are shown one at a time. Otherwise progress that is batched with its response would
    /// seem to belong to a request that has ended.
    pub(crate) fn apply_watched<'e>(
        &mut self,
        event: &'e Event,
        schemas: &mut Schemas,
        mut watcher: impl FnMut(View, &mut Schemas, &[Transition<'e>]),
    ) -> Vec<Transition<'e>> {
        if let EventKind::Opened(link) = &event.kind {
            self.connections.insert(event.connection, Connection::new(link.clone()));
            self.processes.entry(link.process).or_default();
        }

        let Some(connection) = self.connections.get_mut(&event.connection) else { return Vec::new() };
        let Some(process) = self.processes.get_mut(&connection.link.process) else { return Vec::new() };
        if process.is_lost() {
            return Vec::new();
        }

        let mut step = Step::new(event, connection, process, &mut self.server, schemas, &mut watcher);
        route(&mut step, &event.kind);
        step.finish()
    }

    /// Drops a connection, and its process too unless that can take another.
    pub fn forget(&mut self, id: ConnectionId) {
        let link = self.connections.remove(&id).map(|connection| connection.link);
        let piped = link.filter(|link| link.transport == Transport::Stdio).map(|link| link.process);

        self.processes.retain(|id, process| {
            let has_ended = process.is_lost() || piped == Some(*id);
            !has_ended || self.connections.values().any(|open| open.link.process == *id)
        });
    }

    /// What a message would count as if it were sent now. `None` for a mere check for life.
    pub fn provocation_of(&self, event: &Event, schemas: &mut Schemas) -> Option<Provocation> {
        let mut state = self.clone();
        state.apply(event, schemas);

        let latest = state.connections.remove(&event.connection)?.latest;
        latest.mark?.is(event.mark).then_some(latest)
    }

    /// Takes in what another run has shown: whether the server accepts `initialize`.
    pub fn assume_legacy(&mut self, is_spoken: bool) {
        self.server.speaks_legacy = Some(is_spoken);
    }

    pub fn connection(&self, id: ConnectionId) -> Option<&Connection> {
        self.connections.get(&id)
    }

    pub(crate) fn process_of(&self, id: ConnectionId) -> Option<&Process> {
        self.processes.get(&self.connection(id)?.link.process)
    }

    pub(crate) fn has_process(&self, id: ProcessId) -> bool {
        self.processes.contains_key(&id)
    }

    /// `None` if the connection is not open.
    pub(crate) fn view(&self, id: ConnectionId) -> Option<View<'_>> {
        Some(View { connection: self.connection(id)?, process: self.process_of(id)?, server: &self.server })
    }

    /// Whether the connection's process has crashed, hung or been stopped.
    pub fn is_lost(&self, id: ConnectionId) -> bool {
        self.process_of(id).is_none_or(Process::is_lost)
    }

    /// Whether the connection's process has answered any request yet.
    pub fn has_answered(&self, id: ConnectionId) -> bool {
        self.process_of(id).is_some_and(Process::has_answered)
    }

    /// The oldest request that the server is silent on, if it has answered no later one and ignores a check for life.
    pub fn stalled_on(&self, id: ConnectionId) -> Option<&PendingRequest> {
        let (connection, process) = (self.connection(id)?, self.process_of(id)?);
        let stalled = connection.requests.in_flight().filter(|request| process.is_stalled_on(request, connection));
        stalled.min_by_key(|request| request.order)
    }

    /// Whether the latest check for life failed, so that one more decides whether the server has crashed.
    pub fn is_ailing(&self, id: ConnectionId) -> bool {
        self.process_of(id).is_some_and(|process| process.liveness.is_ailing())
    }

    /// The digest of the result that a client who follows the caching rules would be served without asking.
    pub fn cached(&self, id: ConnectionId, key: &CacheKey, now: Duration) -> Option<Digest> {
        self.process_of(id)?.cache.fresh(key, self.connection(id)?.link.caller, now)
    }

    /// Whether the server accepts `initialize`. `None` until that has been tried.
    pub fn speaks_legacy(&self) -> Option<bool> {
        self.server.speaks_legacy
    }

    /// A version that the server has offered, and that it has not been asked for yet.
    pub fn untried_version(&self) -> Option<&str> {
        let negotiations = &self.server.negotiations;
        let mut offered = negotiations.values().map(|negotiation| negotiation.offered.as_str());
        offered.find(|offered| !negotiations.contains_key(*offered))
    }
}

/// Hands the event to the part of the protocol that it concerns.
fn route<'e>(step: &mut Step<'_, 'e>, event: &'e EventKind) {
    match event {
        EventKind::Opened(_) => step.process.activity.note_connection_change(),
        EventKind::Listening(address) => step.emit(TransitionKind::Listening(*address)),
        EventKind::Sent(frame, http) => super::sent::on_frame(step, frame, http.as_deref()),
        EventKind::Head(stream, status, headers) => streams::on_head(step, *stream, *status, headers),
        EventKind::Received(frame, via) => super::received::on_frame(step, frame, via.as_ref()),
        EventKind::StreamEnded(stream, how) => streams::on_end(step, *stream, how),
        EventKind::GaveUp(id) => requests::on_given_up(step, id),
        EventKind::Closing => {
            step.connection.closing = Some(step.mark);
            step.emit(TransitionKind::Closing);
        }
        EventKind::Exited(how) => liveness::on_exit(step, how),
        EventKind::Logged(bytes) => step.emit(TransitionKind::Logged(*bytes)),
        EventKind::Orphaned => step.emit(TransitionKind::Orphaned),
        EventKind::Noticed(notice) => {
            // What is noticed is put down to the latest message.
            step.provocation = step.connection.latest.clone();
            step.emit(TransitionKind::Noticed(notice));
        }
        EventKind::Lingered => step.emit(TransitionKind::Lingered),
        EventKind::Stopped => liveness::on_stopped(step),
        EventKind::Closed => {
            requests::end_in_silence(step, |_| true);
            step.process.activity.note_connection_change();
        }
    }
}
