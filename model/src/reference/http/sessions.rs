//! The sessions of the legacy era, on both transports: their ids, and the events that they keep for resumption.

use super::{
    denial::{Denial, deny},
    streams::StreamKind,
};
use crate::{
    Caller, ConnectionId, Oddity, StreamId,
    reference::{setup::Setup, switch::Switch},
};
use bytes::Bytes;
use http::StatusCode;
use std::collections::{BTreeMap, VecDeque};

/// Beyond this the oldest session ends, which a server may do at any time.
const MAX_HTTP_SESSIONS: usize = 1024;
const MAX_KEPT_EVENTS: usize = 256;

#[derive(Clone, Debug, Default)]
pub(super) struct Sessions(BTreeMap<ConnectionId, Session>);

#[derive(Clone, Debug)]
pub(super) struct Session {
    id: String,
    caller: Caller,
    pub events_sent: u64,
    kept: VecDeque<KeptEvent>,
}

/// An event that can be replayed.
#[derive(Clone, Debug)]
pub(super) struct KeptEvent {
    pub id: String,
    /// The `origin` of the stream that the event was sent on.
    pub origin: StreamId,
    pub stream_kind: StreamKind,
    pub bytes: Bytes,
}

impl Sessions {
    pub fn has(&self, connection: ConnectionId) -> bool {
        self.0.contains_key(&connection)
    }

    pub fn get_mut(&mut self, connection: ConnectionId) -> Option<&mut Session> {
        self.0.get_mut(&connection)
    }

    /// The session that has to end before another can begin.
    pub fn oldest_if_full(&self) -> Option<ConnectionId> {
        if self.0.len() < MAX_HTTP_SESSIONS {
            return None;
        }
        self.0.keys().next().copied()
    }

    /// Returns the id of the new session.
    pub fn begin(&mut self, setup: &Setup, connection: ConnectionId, caller: Caller) -> String {
        let id = new_id(setup, connection);
        self.0.insert(connection, Session { id: id.clone(), caller, events_sent: 0, kept: VecDeque::new() });
        id
    }

    pub fn end(&mut self, connection: ConnectionId) {
        self.0.remove(&connection);
    }

    /// The connection of the caller's session with this id.
    pub fn find(&self, setup: &Setup, id: &str, caller: Caller) -> Result<ConnectionId, Denial> {
        let Some((connection, session)) = self.0.iter().find(|(_, session)| session.id == id) else {
            return Err(Denial { oddity: Oddity::UnknownSession, status: StatusCode::NOT_FOUND });
        };
        if session.caller != caller {
            deny(setup, Oddity::ForeignSession, StatusCode::NOT_FOUND)?;
        }
        Ok(*connection)
    }

    /// The session's event with this id, and all that it has sent since on any stream. Empty if the id is unknown.
    pub fn events_from(&self, connection: ConnectionId, event_id: &str) -> Vec<KeptEvent> {
        self.0[&connection].kept.iter().skip_while(|event| event.id != event_id).cloned().collect()
    }
}

impl Session {
    pub fn keep(&mut self, event: KeptEvent) {
        if self.kept.len() == MAX_KEPT_EVENTS {
            self.kept.pop_front();
        }
        self.kept.push_back(event);
    }
}

fn new_id(setup: &Setup, connection: ConnectionId) -> String {
    if setup.has(Switch::CountsSessions) {
        return format!("session-{:08}", connection.0);
    }
    let separator = if setup.has(Switch::SpaceInSessionId) { " " } else { "" };
    format!("{:016x}{separator}{:016x}", setup.random((connection, 0)), setup.random((connection, 1)))
}
