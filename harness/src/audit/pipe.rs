//! Sorts the lines of an observed stdio pipe into connections. It has one for each era, since a client may probe
//! for one and fall back to the other.

use super::{
    desk::{Desk, era_of, first_message},
    tally::Tally,
};
use mcproof_model::{ConnectionId, EventKind, Frame, Mark, Method, Transport, wire::RequestId};
use std::time::Duration;

/// Lines that are not messages, and come before the server has settled on an era.
const MAX_EARLY: usize = 16;
/// How long a server has to exit once its stdin is closed, as in `check`.
const EXIT_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Pipe {
    /// The legacy connection, and the stateless one.
    eras: [Option<ConnectionId>; 2],
    latest: Option<ConnectionId>,
    early: Vec<(Mark, Frame)>,
    closed: Option<Duration>,
}

impl Pipe {
    pub fn route(&mut self, desk: &mut Desk, kind: EventKind, tally: &mut Tally) {
        match (&kind, self.latest) {
            (EventKind::Sent(frame, None), _) => {
                let message = first_message(frame.value());
                let id = self.connection_of(desk, message);
                tally.has_probe = tally.has_probe || message["method"] == Method::Discover.name();
                desk.tell(id, kind);
            }
            (EventKind::Received(frame, None), latest) => {
                let is_early = latest.is_none_or(|id| !desk.is_accepted(id)) && frame.value().get("jsonrpc").is_none();
                self.early.extend((is_early && self.early.len() < MAX_EARLY).then(|| (desk.mark, frame.clone())));
                if let Some(id) = self.asker(desk, frame).or(latest) {
                    desk.tell(id, kind);
                }
            }
            (EventKind::Closing, _) if self.closed.is_none() => {
                self.closed = Some(desk.now);
                self.eras.into_iter().flatten().for_each(|id| desk.tell(id, EventKind::Closing));
            }
            (EventKind::Exited(_) | EventKind::Stopped, Some(id)) => {
                if self.closed.take().is_some_and(|closed| closed + EXIT_PATIENCE < desk.now) {
                    desk.tell(id, EventKind::Lingered);
                }
                // A server may end the conversation, if it leaves nothing unanswered.
                let is_farewell = matches!(&kind, EventKind::Exited(how) if how == "exited with status 0")
                    && desk.view(id).is_some_and(|view| {
                        !view.is_closing() && view.pending_requests().all(|(_, ask)| !ask.is_awaited())
                    });
                if !is_farewell {
                    desk.tell(id, kind);
                }
            }
            _ => {}
        }
    }

    fn connection_of(&mut self, desk: &mut Desk, message: &serde_json::Value) -> ConnectionId {
        let era = era_of(message);
        if let Some(id) = era.map_or(self.latest, |is_modern| self.eras[usize::from(is_modern)]) {
            // A probe that is repeated in a session does not end the session.
            if desk.is_accepted(id) || self.latest.is_none_or(|latest| !desk.is_accepted(latest)) {
                self.latest = Some(id);
            }
            return id;
        }
        let is_modern = era == Some(true);
        let id = desk.open(Transport::Stdio, is_modern, message);
        (self.eras[usize::from(is_modern)], self.latest) = (Some(id), Some(id));
        self.early.iter().for_each(|(mark, frame)| desk.tell_at(*mark, id, EventKind::Received(frame.clone(), None)));
        id
    }

    /// The connection that a response is for, where there are two.
    fn asker(&self, desk: &Desk, frame: &Frame) -> Option<ConnectionId> {
        let [legacy, modern] = [self.eras[0]?, self.eras[1]?];
        let message = first_message(frame.value());
        let id = RequestId::of(&message["id"]).filter(|_| message.get("method").is_none())?;
        let order = |connection| Some((desk.view(connection)?.pending_request(&id)?.order, connection));
        order(legacy).max(order(modern)).map(|(_, connection)| connection)
    }
}
