//! Sorts the lines of a recorded stdio pipe into connections.
//!
//! A client may probe for one era or revision and then fall back to another, all on the same pipe. So the pipe has a
//! connection for the legacy era, and one for each stateless revision.

use super::{
    connections::Connections,
    era::{era_of, first_message, legacy_revision, stateless_revision},
    tally::Tally,
};
use crate::launcher::is_clean_exit;
use mcproof_model::{
    Connection, ConnectionId, Era, EventKind, Frame, Mark, Method, Revision, Transport, waits, wire::RequestId,
};
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

const MAX_EARLY_LINES: usize = 16;
/// A request that needs no work, and has waited this long when the recording ends, was not going to be answered.
const OVERDUE_AT_END: Duration = Duration::from_secs(30);

/// What one of the pipe's connections speaks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Protocol {
    /// Any legacy revision. The handshake settles which.
    Legacy,
    Stateless(Revision),
}

#[derive(Default)]
pub struct StdioRouter {
    by_protocol: BTreeMap<Protocol, ConnectionId>,
    /// The connection that gets the messages which do not show where they belong.
    current: Option<ConnectionId>,
    /// The lines from the server that are not messages, and came before it had accepted a connection. Each new
    /// connection is shown them, so that they are judged whichever is accepted.
    early_lines: Vec<(Mark, Frame)>,
    stdin_closed_at: Option<Duration>,
}

impl StdioRouter {
    pub fn route(&mut self, connections: &mut Connections, kind: EventKind, tally: &mut Tally) {
        match &kind {
            EventKind::Sent(frame, None) => {
                let message = first_message(frame);
                if message["method"] == Method::Discover.name() {
                    tally.note_probe();
                }

                let id = self.connection_of(connections, message);
                connections.observe(id, kind);
            }
            EventKind::Received(frame, None) => {
                self.keep_if_early(connections, frame);
                if let Some(id) = self.requester_of(connections, first_message(frame)).or(self.current) {
                    connections.observe(id, kind);
                }
            }
            EventKind::Closing if self.stdin_closed_at.is_none() => {
                self.stdin_closed_at = Some(connections.now());
                for id in self.by_protocol.values() {
                    connections.observe(*id, EventKind::Closing);
                }
            }
            EventKind::Exited(_) | EventKind::Stopped => self.on_process_end(connections, kind),
            _ => {}
        }
    }

    /// The connection of a message from the client. The first message of a protocol opens one.
    fn connection_of(&mut self, connections: &mut Connections, message: &Value) -> ConnectionId {
        let protocol = match (era_of(message), self.current) {
            (None, Some(current)) => return current,
            (None | Some(Era::Legacy), _) => Protocol::Legacy,
            (Some(Era::Modern), _) => self.stateless_protocol(message),
        };
        let Some(&id) = self.by_protocol.get(&protocol) else { return self.open(connections, protocol, message) };

        // A probe that is repeated in a session does not end the session.
        let is_in_session = self.current.is_some_and(|current| connections.is_accepted(current));
        if connections.is_accepted(id) || !is_in_session {
            self.current = Some(id);
        }
        id
    }

    /// A stateless request that names no known revision belongs to the stateless connection that was opened last.
    fn stateless_protocol(&self, request: &Value) -> Protocol {
        if let Some(revision) = stateless_revision(request) {
            return Protocol::Stateless(revision);
        }

        let stateless = self.by_protocol.iter().filter(|(protocol, _)| **protocol != Protocol::Legacy);
        stateless.max_by_key(|(_, id)| **id).map_or(Protocol::Stateless(Revision::NEWEST), |(protocol, _)| *protocol)
    }

    fn open(&mut self, connections: &mut Connections, protocol: Protocol, first: &Value) -> ConnectionId {
        let revision = match protocol {
            Protocol::Legacy => legacy_revision(first),
            Protocol::Stateless(revision) => revision,
        };
        let id = connections.open(Transport::Stdio, revision);
        self.by_protocol.insert(protocol, id);
        self.current = Some(id);

        for (mark, frame) in &self.early_lines {
            connections.observe_at(*mark, id, EventKind::Received(frame.clone(), None));
        }
        id
    }

    fn keep_if_early(&mut self, connections: &Connections, frame: &Frame) {
        let is_early = self.current.is_none_or(|current| !connections.is_accepted(current));
        if is_early && frame.value().get("jsonrpc").is_none() && self.early_lines.len() < MAX_EARLY_LINES {
            self.early_lines.push((connections.mark(), frame.clone()));
        }
    }

    /// Where there are several connections, the one that a response is for: the last to send a request with its id.
    fn requester_of(&self, connections: &Connections, response: &Value) -> Option<ConnectionId> {
        if self.by_protocol.len() < 2 || response.get("method").is_some() {
            return None;
        }

        let request_id = RequestId::of(&response["id"])?;
        let with_order =
            |id: &ConnectionId| Some((connections.state_of(*id)?.pending_request(&request_id)?.order, *id));
        self.by_protocol.values().filter_map(with_order).max().map(|(_, id)| id)
    }

    fn on_process_end(&mut self, connections: &mut Connections, end: EventKind) {
        let Some(id) = self.current else { return };

        if let Some(closed) = self.stdin_closed_at.take()
            && closed + waits::EXIT_AFTER_END_OF_INPUT < connections.now()
        {
            connections.observe(id, EventKind::Lingered);
        }

        // A server may end the conversation itself, if it leaves nothing unanswered. That is no crash.
        let may_end = |state: &Connection| {
            !state.is_closing() && state.pending_requests().all(|(_, request)| !request.is_awaited())
        };
        let is_clean = matches!(&end, EventKind::Exited(how) if is_clean_exit(how));
        let has_ended_conversation = is_clean && connections.state_of(id).is_some_and(may_end);
        if !has_ended_conversation {
            connections.observe(id, end);
        }
    }

    /// The recording has come to its end. If the client was done, it has already said so by closing stdin.
    pub fn close_all(self, connections: &mut Connections) {
        for id in connections.ids() {
            for request in overdue_requests(connections, id) {
                connections.observe(id, EventKind::GaveUp(request));
            }
            connections.observe(id, EventKind::Closed);
        }
    }
}

fn overdue_requests(connections: &Connections, id: ConnectionId) -> Vec<RequestId> {
    let Some(state) = connections.state_of(id) else { return Vec::new() };

    let overdue = state.pending_requests().filter(|(_, request)| {
        let needs_no_work = request.method.list().is_some() || request.method.is_vital_sign();
        needs_no_work && request.is_awaited() && request.at + OVERDUE_AT_END < connections.now()
    });
    overdue.map(|(request_id, _)| request_id.clone()).collect()
}
