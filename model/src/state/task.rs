//! What the model remembers of the tasks that a server runs.

use super::PendingRequest;
use crate::{
    Caller, ConnectionId, Digest, Mark, TaskStatus,
    finding::{Breach, breach},
    wire::RequestId,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

/// What a tool's `execution.taskSupport` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TaskSupport {
    #[default]
    Forbidden,
    Optional,
    Required,
}

impl TaskSupport {
    pub fn of(tool: &serde_json::Value) -> Self {
        match tool["execution"]["taskSupport"].as_str() {
            Some("optional") => Self::Optional,
            Some("required") => Self::Required,
            _ => Self::Forbidden,
        }
    }
}

/// A message from the server. Only a request of a higher order was surely sent after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Moment {
    /// The order of the last message sent by then.
    pub order: u32,
    pub at: Duration,
    pub mark: Mark,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Task {
    pub connection: ConnectionId,
    pub caller: Caller,
    /// The call that it stands for.
    pub call: PendingRequest,
    pub created: Moment,
    /// The earliest time at which the server may delete it.
    pub expires: Duration,
    pub poll_interval: Option<Duration>,
    /// Its creation took long, on a server that answered later requests meanwhile.
    pub was_held_back: bool,
    /// Another task has had its id, so that nothing said of it can be judged.
    pub is_ambiguous: bool,
    /// The order of the first `tasks/cancel` for it.
    pub cancel: Option<u32>,
    /// The `tasks/cancel` of another caller, as long as its owner has sent none.
    pub foreign_cancel: Option<Mark>,
    pub was_polled: bool,
    /// The first terminal status seen.
    pub end: Option<(TaskStatus, Moment)>,
    /// `tasks/result` was answered although the task was not known to have ended when it was sent.
    pub released: Option<Moment>,
    pub outcome: Option<(Ending, Digest, Mark)>,
    /// A whole listing left it out.
    pub unlisted: Option<Moment>,
    /// 2025-11-25: the latest request that the server sent for it.
    pub request: Option<(RequestId, Moment)>,
    /// Since when it has shown `input_required` with that request answered.
    pub idle_since: Option<Duration>,
    /// 2026-07-28: its input requests, by the digests of their keys.
    pub inputs: BTreeMap<Digest, Input>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ending {
    Success,
    ToolError,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Input {
    pub request: Digest,
    pub mark: Mark,
    /// The order of the `tasks/update` that answered it.
    pub answered: Option<u32>,
    /// The first poll after that which no longer showed it.
    pub gone: Option<Moment>,
}

/// A `tasks/list` that has pages to go.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TaskListing {
    /// The order of the request for the first page.
    pub began: u32,
    pub next: Option<Digest>,
    /// The known tasks that it has shown.
    pub shown: BTreeSet<Digest>,
}

impl Task {
    /// Whether the server still has to know it.
    pub fn is_retained(&self, now: Duration) -> bool {
        now < self.expires && self.cancel.is_none()
    }

    /// Its terminal status, if that was known before the request of this order was sent.
    pub fn ended_before(&self, order: u32) -> Option<(TaskStatus, Moment)> {
        self.end.filter(|(_, seen)| seen.order < order)
    }

    /// A failure that names its tool and shows its creation.
    pub fn breach(&self, message: impl Into<String>) -> Breach {
        breach(message).about(&self.call.name).citing([self.call.mark, self.created.mark])
    }
}

/// The tasks that a server has asked its client for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Delegations {
    /// The server's open requests whose responses may hold a task or a cursor.
    pub open: BTreeSet<RequestId>,
    pub cursors: BTreeSet<Digest>,
    /// Those that the server has not seen end, by the digests of their ids.
    pub tasks: BTreeMap<Digest, Delegated>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Delegated {
    /// The request that created it.
    pub request: RequestId,
    /// When the server was last told its state.
    pub told: (Duration, Mark),
    pub interval: Option<Duration>,
    pub was_polled: bool,
    /// How many polls in a row have come too soon.
    pub early: u8,
}
