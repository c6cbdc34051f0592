//! What outlasts a connection: one run of the server's program, and the program itself.

use super::{
    Activity, Cache, Connection, Negotiation, PendingRequest, Sessions, Tasks, input::Rounds, liveness::Liveness,
};
use compact_str::CompactString;
use std::{collections::BTreeMap, time::Duration};

/// What is known of the server as a program, across its processes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Server {
    /// The answer to each version that `initialize` has asked for.
    pub negotiations: BTreeMap<CompactString, Negotiation>,
    pub speaks_legacy: Option<bool>,
    /// The `supportedVersions` of `server/discover`.
    pub versions: Vec<CompactString>,
    /// Whether any tool has been called, so that processes may differ by what they stored.
    pub is_touched: bool,
    /// For each kind of list, whether it has once gone beyond the limits.
    pub endless_lists: [bool; 4],
    pub sessions: Sessions,
    pub rounds: Rounds,
}

/// One run of the server's program, which all its connections share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Process {
    pub(super) liveness: Liveness,
    pub activity: Activity,
    pub cache: Cache,
    pub tasks: Tasks,
}

impl Process {
    /// How many messages it has been sent. A message's place among these is its *order*.
    pub fn sent(&self) -> u32 {
        self.liveness.sent
    }

    /// Whether it has crashed, hung or been stopped.
    pub fn is_lost(&self) -> bool {
        self.liveness.is_lost
    }

    pub fn has_answered(&self) -> bool {
        self.liveness.first_answer.is_some()
    }

    /// How long after its first answer this time is.
    pub fn age(&self, at: Duration) -> Duration {
        at.saturating_sub(self.liveness.first_answer.unwrap_or(at))
    }

    /// Whether it has answered a request that was sent after the message of this order.
    pub fn has_overtaken(&self, order: u32) -> bool {
        self.liveness.latest_answered > order
    }

    /// Whether it has answered two such requests. One is not enough, since many crashes show only at the next message.
    pub fn has_survived(&self, order: u32) -> bool {
        self.liveness.second_latest_answered > order
    }

    /// Whether it has answered neither this request nor any later one, although one of those only checks for life.
    pub fn is_stalled_on(&self, request: &PendingRequest, connection: &Connection) -> bool {
        let checks_for_life = |later: &PendingRequest| later.order > request.order && later.method.is_vital_sign();
        !self.has_overtaken(request.order) && connection.requests.in_flight().any(checks_for_life)
    }
}
