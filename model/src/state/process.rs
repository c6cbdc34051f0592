//! One run of the server's program, which all its connections share.

use super::{Activity, Cache, Connection, PendingRequest, Refusals, Task};
use crate::{ConnectionId, Digest, Mark, judge::Provocation};
use compact_str::CompactString;
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Process {
    /// How many messages it has been sent.
    pub sent: u32,
    /// The orders of the two latest-sent requests that it has answered, the latest first.
    answered: [u32; 2],
    pub first_answer: Option<Duration>,
    /// The message to blame if the process dies now, with its order.
    pub suspect: Option<(Provocation, u32, Danger)>,
    /// The latest check for life failed inside the HTTP server.
    pub is_ailing: bool,
    /// It has crashed or hung. Nothing that follows is a finding of its own.
    pub is_lost: bool,
    pub activity: Activity,
    pub cache: Cache,
    pub refusals: Refusals,
    pub tasks: BTreeMap<CompactString, Box<Task>>,
    /// The ids of its URL elicitations, each with the connections that were sent it, and its URL.
    pub elicitations: BTreeMap<CompactString, (BTreeSet<ConnectionId>, Digest, Mark)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Danger {
    Race,
    Malformed,
}

impl Process {
    /// Whether a later request has been answered.
    pub fn has_overtaken(&self, order: u32) -> bool {
        self.answered[0] > order
    }

    /// Whether it has answered neither this request nor any later one, although one of those only checks for life.
    pub fn is_stalled_on(&self, request: &PendingRequest, connection: &Connection) -> bool {
        let checks_for_life = |later: &PendingRequest| later.order > request.order && later.method.is_vital_sign();
        !self.has_overtaken(request.order) && connection.pending_requests().any(|(_, later)| checks_for_life(later))
    }

    /// Whether two later requests have been answered. One is not enough: many crashes show only at the next message.
    pub fn has_survived(&self, order: u32) -> bool {
        self.answered[1] > order
    }

    pub fn note_answer(&mut self, order: u32, now: Duration) {
        let [latest, second] = self.answered;
        self.answered = [latest.max(order), second.max(latest.min(order))];
        self.first_answer.get_or_insert(now);
    }

    pub fn age(&self, at: Duration) -> Duration {
        at.saturating_sub(self.first_answer.unwrap_or(at))
    }
}
