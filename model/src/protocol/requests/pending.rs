//! What is remembered of a request while it is in flight.

use super::{NearMiss, Progress, RequestState};
use crate::{
    Capabilities, Digest, LogLevel, Mark, Method, Oddity, StreamId, Trigger,
    protocol::{Given, Moment, Provocation, Quirks, Stamp, step::Step},
    schema::Fit,
    wire::{self, RequestId},
};
use compact_str::CompactString;
use std::time::Duration;

/// A request, or anything else that the server may answer, such as a line that is not JSON.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PendingRequest {
    pub(super) state: RequestState,
    pub mark: Mark,
    pub at: Duration,
    /// Its place among the messages sent to its process.
    pub order: u32,
    pub(crate) stamp: Stamp,

    // What it asks for.
    pub method: Method,
    pub oddity: Option<Oddity>,
    /// What it is about: a tool, prompt, URI, task, version, level or unknown method.
    pub name: CompactString,
    pub arguments: Digest,
    /// How the arguments stand to the tool's input schema.
    pub fit: Fit,
    /// The tool's output schema at the time of the call.
    pub output_schema: Option<Digest>,
    pub cursor: Option<Digest>,
    /// The client capabilities that the server may use to serve it.
    pub client: Capabilities,
    /// The digest of the client capabilities in a stateless request's `_meta`.
    pub context: Digest,
    /// Its progress token.
    pub token: Option<RequestId>,
    pub log_level: Option<LogLevel>,
    pub is_task: bool,
    /// It carries `inputResponses` or `requestState`.
    pub is_retry: bool,
    /// Its `inputResponses` has a made-up key.
    pub(crate) has_extra_input: bool,

    // How it was sent.
    pub stream: Option<StreamId>,
    pub(crate) quirks: Quirks,
    /// False where the id could not be read, and the model made one up.
    pub has_id: bool,
    /// It is a stateless request whose `_meta` names no version.
    pub lacks_version: bool,
    pub(crate) lacks_params: bool,
    pub is_batched: bool,

    // What has happened since.
    /// The latest progress that the server has reported.
    pub progress: Option<Progress>,
    pub cancelled: Option<Moment>,
    pub(crate) near_miss: Option<NearMiss>,
    /// How the client answered what the server asked in order to serve it, with the message that shows it.
    pub(crate) given: Option<(Given, Mark)>,
}

impl PendingRequest {
    /// An ordinary request with no params, about to be sent.
    pub(in crate::protocol) fn new(step: &Step, method: Method) -> Box<Self> {
        Box::new(Self {
            state: RequestState::InFlight,
            mark: step.mark,
            at: step.now,
            order: step.process.sent() + 1,
            stamp: Stamp::default(),
            method,
            oddity: None,
            name: CompactString::default(),
            arguments: Digest::default(),
            fit: Fit::Unknown,
            output_schema: None,
            cursor: None,
            client: step.connection.handshake.usable_by_server(),
            context: Digest::default(),
            token: None,
            log_level: None,
            is_task: false,
            is_retry: false,
            has_extra_input: false,
            stream: None,
            quirks: Quirks::default(),
            has_id: true,
            lacks_version: false,
            lacks_params: false,
            is_batched: false,
            progress: None,
            cancelled: None,
            near_miss: None,
            given: None,
        })
    }

    pub fn state(&self) -> RequestState {
        self.state
    }

    pub fn trigger(&self) -> Trigger {
        match self.oddity {
            Some(oddity) => Trigger::Odd(oddity),
            None if self.is_batched => Trigger::Batch,
            None => Trigger::Method(self.method),
        }
    }

    /// The tool, prompt or resource that it is about.
    pub fn subject(&self) -> &str {
        if self.method.name_key().is_some() { &self.name } else { "" }
    }

    pub(crate) fn provocation(&self) -> Provocation {
        Provocation { trigger: self.trigger(), mark: Some(self.mark), subject: self.subject().into() }
    }

    /// Whether it breaks the protocol itself, and not merely names the wrong thing.
    pub fn is_malformed(&self) -> bool {
        self.oddity.is_some_and(Oddity::is_malformed)
    }

    /// Whether the specification says what its result looks like.
    pub(crate) fn has_known_result(&self) -> bool {
        !self.is_malformed() && self.oddity != Some(Oddity::Unadvertised)
    }

    /// Whether silence breaks no more than a SHOULD, or is the rule among real servers.
    pub fn may_go_unanswered(&self) -> bool {
        self.is_batched || self.oddity.is_some_and(Oddity::may_go_unanswered)
    }

    /// Whether it may go unanswered although the specification says that it should not.
    pub fn is_silence_judged(&self) -> bool {
        match self.oddity {
            None => self.is_batched,
            Some(oddity) => matches!(oddity, Oddity::InvalidJson | Oddity::InvalidEnvelope | Oddity::InvalidParams),
        }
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

    /// Whether it is an ordinary `subscriptions/listen`, which is answered only when the subscription ends.
    pub fn is_listen(&self) -> bool {
        self.method == Method::Listen && self.oddity.is_none()
    }

    /// Whether the two ask for the same thing.
    pub(crate) fn is_twin_of(&self, other: &Self) -> bool {
        self.method == other.method && self.name == other.name && self.arguments == other.arguments
    }

    /// The request, as a part of a sentence.
    pub(crate) fn describe(&self) -> String {
        match self.oddity {
            Some(oddity) => oddity.describe().into(),
            None if self.name.is_empty() => format!("`{}`", self.method.name()),
            None => format!("`{}` of {:?}", self.method.name(), wire::clip(&self.name, 60)),
        }
    }
}
