//! What became of a request.

use crate::monitor::json_of;
use mcproof_model::{Event, Trigger, wire};
use serde_json::Value;
use std::{rc::Rc, time::Duration};

/// A response, in the event that carried it.
pub struct Response {
    pub event: Rc<Event>,
    /// Its index among the messages of the event's frame, which may be a batch.
    pub index: usize,
}

impl Response {
    pub fn message(&self) -> &Value {
        &wire::messages(json_of(&self.event))[self.index]
    }
}

/// The kind of response that a request got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reaction {
    Result,
    /// A result with `isError`.
    ToolError,
    /// A JSON-RPC error.
    Error,
    None,
}

impl Reaction {
    pub(super) fn of(response: Option<&Response>) -> Self {
        let Some(message) = response.map(Response::message) else { return Self::None };

        if message.get("error").is_some() {
            Self::Error
        } else if message["result"]["isError"] == true {
            Self::ToolError
        } else {
            Self::Result
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Result => "result",
            Self::ToolError => "tool-error",
            Self::Error => "error",
            Self::None => "none",
        }
    }
}

/// A request that has ended, with or without a response.
pub struct Completion {
    pub request: Rc<Event>,
    pub trigger: Trigger,
    pub reaction: Reaction,
    /// It was the only request in flight, or a later one was answered first. Either way it did not wait in a queue.
    pub was_overtaken: bool,
    /// When the response came, on the run's clock.
    pub answered: Option<Duration>,
    /// The length of the frame that held the response.
    pub bytes: usize,
    /// A bulky response is not kept.
    pub response: Option<Response>,
}
