//! The sessions of the legacy era, on both transports: their ids, their GET streams, resumption and their end.

use super::{
    Admission, Arrival, Denial, HttpServer,
    streams::{Role, Stream},
};
use crate::{
    Caller, ConnectionId, Frame, Oddity, Revision, StreamId, mirror,
    reference::tweak::{Exchange, On, Switch},
};
use bytes::Bytes;
use http::HeaderMap;
use std::collections::VecDeque;

pub(super) const MESSAGES_PATH: &str = "/messages";

/// Beyond this the oldest session ends, which a server may do at any time.
const MAX_SESSIONS: usize = 1024;
const MAX_KEPT_EVENTS: usize = 256;

#[derive(Clone, Debug)]
pub(super) struct Session {
    id: String,
    pub events: u64,
    kept: VecDeque<Kept>,
}

/// An event that can be replayed.
#[derive(Clone, Debug)]
pub(super) struct Kept {
    pub id: String,
    pub origin: StreamId,
    pub role: Role,
    pub bytes: Bytes,
}

impl Session {
    pub fn keep(&mut self, event: Kept) {
        self.kept.drain(..self.kept.len().saturating_sub(MAX_KEPT_EVENTS - 1));
        self.kept.push_back(event);
    }
}

impl HttpServer {
    /// Returns its id.
    pub(super) fn begin_session(&mut self, connection: ConnectionId) -> String {
        if let Some(oldest) = self.sessions.keys().next().copied().filter(|_| self.sessions.len() >= MAX_SESSIONS) {
            self.close(oldest);
        }
        let [high, low] = [0, 1].map(|half| self.server.setup.draw((connection, half)));
        let id = if self.has(Switch::CountsSessions) {
            format!("session-{:08}", connection.0)
        } else {
            format!("{high:016x}{}{low:016x}", if self.has(Switch::SpaceInSessionId) { " " } else { "" })
        };
        self.sessions.insert(connection, Session { id: id.clone(), events: 0, kept: VecDeque::new() });
        id
    }

    fn find_session(&self, id: &str, caller: Caller) -> Admission<ConnectionId> {
        let found = self.sessions.iter().find(|(_, session)| session.id == id);
        let (connection, _) = found.ok_or(Denial { oddity: Oddity::UnknownSession, status: 404 })?;
        self.check(self.server.state.peers[connection].caller == caller, Oddity::ForeignSession, 404)?;
        Ok(*connection)
    }

    pub(super) fn revision_of(&self, connection: ConnectionId) -> Option<Revision> {
        self.server.state.peers.get(&connection)?.session.map(|(revision, _)| revision)
    }

    pub(super) fn session_of(&self, headers: &HeaderMap, caller: Caller) -> Admission<ConnectionId> {
        self.check(headers.contains_key(mirror::SESSION), Oddity::MissingSession, 400)?;
        let connection = self.find_session(mirror::header(headers, mirror::SESSION), caller)?;
        if headers.contains_key(mirror::VERSION) {
            let version = Revision::of(mirror::header(headers, mirror::VERSION));
            let is_spoken = version.is_some_and(|version| self.server.setup.speaks(version));
            self.check(is_spoken, Oddity::WrongVersionHeader, 400)?;
        } else {
            let is_demanded =
                self.has(Switch::DemandsVersionHeader) && self.revision_of(connection) >= Some(Revision::V2025_06_18);
            self.check(!is_demanded, Oddity::MissingVersionHeader, 400)?;
        }
        Ok(connection)
    }

    pub(super) fn get(&mut self, arrival: &Arrival, caller: Caller) -> Admission {
        let (headers, sink) = (arrival.request.headers(), arrival.stream);
        let connection = self.session_of(headers, caller)?;
        let status = self.status(On::Bare(Exchange::Get), 200);
        if status != 200 {
            self.reply(sink, status, HeaderMap::new(), Bytes::new());
            return Ok(());
        }
        let last = mirror::header(headers, mirror::LAST_EVENT_ID);
        let mut later = self.sessions[&connection].kept.iter().skip_while(|event| event.id != last).cloned();
        let (origin, role) = later.next().map_or((sink, Role::Get), |event| (event.origin, event.role));
        let replay: Vec<_> =
            later.filter(|event| event.origin == origin || self.has(Switch::ReplaysEverything)).collect();
        let mut stream = Stream { origin, ..Stream::new(sink, connection, Role::Get) };
        self.begin(&mut stream);
        replay.into_iter().for_each(|event| self.send(&stream, event.bytes));
        match self.streams.get_mut(&origin).filter(|unfinished| unfinished.sink.is_none()) {
            Some(unfinished) => (unfinished.sink, unfinished.has_head) = (Some(sink), true),
            None if role == Role::Get => drop(self.streams.insert(sink, stream)),
            None => self.end(&mut stream),
        }
        Ok(())
    }

    pub(super) fn delete(&mut self, arrival: &Arrival, caller: Caller) -> Admission {
        let connection = self.session_of(arrival.request.headers(), caller)?;
        self.close(connection);
        self.reply(arrival.stream, 204, HeaderMap::new(), Bytes::new());
        Ok(())
    }

    pub(super) fn open_sse(&mut self, arrival: &Arrival, caller: Caller) {
        let connection = self.open(arrival, caller);
        let id = self.begin_session(connection);
        let mut stream = Stream::new(arrival.stream, connection, Role::Sse);
        self.begin(&mut stream);
        let tail = if self.has(Switch::SpaceInEndpoint) { "&note=not encoded" } else { "" };
        self.send(&stream, format!("event: endpoint\ndata: {MESSAGES_PATH}?session={id}{tail}\n\n").into());
        self.streams.insert(arrival.stream, stream);
    }

    pub(super) fn post_sse(&mut self, arrival: &Arrival, caller: Caller, frame: &Frame) -> Admission {
        let mut query = arrival.request.uri().query().unwrap_or_default().split('&');
        let connection =
            self.find_session(query.find_map(|pair| pair.strip_prefix("session=")).unwrap_or_default(), caller)?;
        let mut outputs = self.server.receive(connection, frame, self.now);
        match outputs.pop_if(|output| output.status.is_some()).and_then(|output| Some((output.status?, output.message)))
        {
            Some((status, error)) => self.reply_json(arrival.stream, status, HeaderMap::new(), &error),
            None => self.accept(arrival.stream, Exchange::Notification, HeaderMap::new()),
        }
        self.deliver(outputs, None);
        Ok(())
    }
}
