//! What the rules remember of observed clients. All of it is bounded.

use super::{
    authorization, caching, completion, debts::Debts, headers, lifecycle, pagination, recent::Recent, resources,
    responses, resumption, roots, round_trips, sessions, sign_in, stdio, tasks, tools, versioning,
};
use crate::{ConnectionId, Mark};
use std::{collections::BTreeMap, time::Duration};

/// How long a message may be on its way. One that the client sends this soon after one of the server's may have
/// crossed it.
pub(super) const TIME_IN_TRANSIT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Clients {
    by_connection: BTreeMap<ConnectionId, Box<Conduct>>,
    shared: Shared,
}

impl Clients {
    /// The memory of one connection's client, and what all connections share.
    pub(super) fn of(&mut self, id: ConnectionId) -> (&mut Conduct, &mut Shared) {
        (self.by_connection.entry(id).or_default(), &mut self.shared)
    }

    pub fn forget(&mut self, id: ConnectionId) {
        self.by_connection.remove(&id);
    }

    pub fn assume_probed(&mut self) {
        self.shared.has_probed = true;
    }

    pub fn assume_played(&mut self) {
        self.shared.is_played = true;
    }
}

/// What outlasts a connection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Shared {
    /// The client may have sent `server/discover` to an earlier process.
    pub has_probed: bool,
    /// See [`Model::assume_played`](crate::Model::assume_played).
    pub is_played: bool,
    /// A tool has been listed whose schema refers to the network.
    pub has_network_ref: bool,
    /// An error -32022 that lists no revision with sessions.
    pub stateless_refusal: Option<Mark>,
    /// An `initialize` that came after it.
    pub fallback: Option<Mark>,
    /// `None` until the client has begun to sign in.
    pub sign_in: Option<Box<sign_in::Memory>>,
    pub session: Option<Session>,
    /// A session has ended with 404, and none has been opened since.
    pub has_expired: bool,
    /// The cursors that any connection has been given.
    pub cursors: Recent,
    /// The names of the tools that any connection has been shown.
    pub tools: Recent,
}

/// The latest session that the server accepted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Session {
    /// The response to `initialize`.
    pub accepted: Mark,
    pub is_used: bool,
}

/// What is remembered of one client on one connection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Conduct {
    /// How many requests the client has sent before the one at hand.
    pub requests: u64,
    /// The client has ended the conversation, and what was due then has been judged.
    pub has_left: bool,
    pub debts: Debts,
    /// The ids of requests that were refused with an HTTP status, and may be sent again as they were.
    pub turned_away: Recent,

    // Each file of rules has a memory of its own.
    pub authorization: authorization::Memory,
    pub caching: caching::Memory,
    pub completion: completion::Memory,
    pub headers: headers::Memory,
    pub lifecycle: lifecycle::Memory,
    pub pagination: pagination::Memory,
    pub resources: resources::Memory,
    pub responses: responses::Memory,
    pub resumption: resumption::Memory,
    pub roots: roots::Memory,
    pub round_trips: round_trips::Memory,
    pub sessions: sessions::Memory,
    pub stdio: stdio::Memory,
    pub tasks: tasks::Memory,
    pub tools: tools::Memory,
    pub versioning: versioning::Memory,
}
