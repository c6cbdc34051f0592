//! What the model remembers of a client's request.

use super::{Given, Quirks, Stamp};
use crate::{
    Capabilities, Digest, LogLevel, Mark, Method, Oddity, StreamId, Trigger,
    judge::Provocation,
    schema::Fit,
    wire::{self, RequestId},
};
use compact_str::CompactString;
use std::time::Duration;

/// A request, or anything else that the server may answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PendingRequest {
    pub mark: Mark,
    pub at: Duration,
    /// Its place among the messages sent to its process.
    pub order: u32,
    pub method: Method,
    pub oddity: Option<Oddity>,
    /// What it is about: a tool, prompt, URI, version, level or unknown method.
    pub name: CompactString,
    pub arguments: Digest,
    pub fit: Fit,
    pub output_schema: Option<Digest>,
    pub cursor: Option<Digest>,
    pub client: Capabilities,
    /// The digest of the client capabilities in force.
    pub context: Digest,
    pub token: Option<RequestId>,
    /// The bits of the latest progress value.
    pub progress: Option<(u64, Mark)>,
    pub log_level: Option<LogLevel>,
    pub cancelled: Option<(Duration, Mark)>,
    /// The order of the last message sent by the time that it was cancelled.
    pub(crate) cancelled_after: u32,
    /// Progress that came well after that.
    pub(crate) late_progress: Option<Mark>,
    /// An identical request, sent later and not cancelled, has been answered.
    pub is_outlived: bool,
    pub(crate) near_miss: Option<NearMiss>,
    pub stream: Option<StreamId>,
    pub(crate) quirks: Quirks,
    /// False where the id could not be read, and the model made one up.
    pub has_id: bool,
    /// A stateless request whose `_meta` names no version.
    pub lacks_version: bool,
    pub(crate) lacks_params: bool,
    pub is_batched: bool,
    pub is_task: bool,
    /// It carries `inputResponses` or `requestState`.
    pub is_retry: bool,
    /// Its `inputResponses` has a made-up key.
    pub(crate) has_extra_input: bool,
    /// How the client answered what the server asked in order to serve it, with the message that shows it.
    pub(crate) given: Option<(Given, Mark)>,
    pub(crate) stamp: Stamp,
}

/// A cancellation that came while a request ran, and named an id that only resembles the request's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NearMiss {
    pub named: RequestId,
    pub cancellation: Mark,
    pub control: Option<Control>,
}

/// An identical request that was sent later and has been answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Control {
    /// That request and its response.
    pub marks: [Mark; 2],
    /// By when the first one is answered too, if it is still running.
    pub deadline: Duration,
}

impl PendingRequest {
    pub fn trigger(&self) -> Trigger {
        match self.oddity {
            Some(oddity) => oddity.into(),
            None if self.is_batched => Trigger::Batch,
            None => self.method.into(),
        }
    }

    /// Whether silence breaks no more than a SHOULD, or is the rule among real servers.
    pub fn may_go_unanswered(&self) -> bool {
        self.is_batched || self.oddity.is_some_and(Oddity::may_go_unanswered)
    }

    /// Whether it may go unanswered although a rule says that it should not.
    pub fn is_silence_judged(&self) -> bool {
        self.is_batched && self.oddity.is_none() || crate::rules::server::jsonrpc::expectation(self).is_some()
    }

    /// Whether a response is owed, so that a client would wait for it.
    pub fn is_awaited(&self) -> bool {
        self.cancelled.is_none() && !self.may_go_unanswered() && !self.is_listen()
    }

    /// Whether it has stayed unanswered for so long after a near miss that the server must have dropped it.
    pub(crate) fn is_overdue(&self, now: Duration) -> bool {
        let control = self.near_miss.as_ref().and_then(|near_miss| near_miss.control);
        self.cancelled.is_none() && control.is_some_and(|control| control.deadline <= now)
    }

    pub fn is_listen(&self) -> bool {
        self.method == Method::Listen && self.oddity.is_none()
    }

    pub(crate) fn is_twin_of(&self, other: &Self) -> bool {
        (self.method, &self.name, self.arguments) == (other.method, &other.name, other.arguments)
    }

    pub(crate) fn describe(&self) -> String {
        match self.oddity {
            Some(oddity) => oddity.describe().into(),
            None if self.name.is_empty() => format!("`{}`", self.method.name()),
            None => format!("`{}` of {:?}", self.method.name(), wire::clip(&self.name, 60)),
        }
    }

    /// The tool, prompt or resource that it is about.
    pub fn subject(&self) -> &str {
        if self.method.name_key().is_some() { &self.name } else { "" }
    }

    pub(crate) fn provocation(&self) -> Provocation {
        let subject = self.subject().into();
        Provocation { trigger: self.trigger(), mark: Some(self.mark), subject }
    }
}

/// What is kept of a request that is no longer in flight.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Finished {
    pub provocation: Provocation,
    pub order: u32,
    pub at: Duration,
    /// `None` where the client stopped waiting, so that a response may still come.
    pub answer: Option<Mark>,
    pub token: Option<RequestId>,
    pub log_level: Option<LogLevel>,
    pub stream: Option<StreamId>,
    pub was_cancelled: bool,
    pub is_task: bool,
}
