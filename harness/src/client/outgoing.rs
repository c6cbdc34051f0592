//! A message that is about to be sent, with what is to be done about its response.

use super::{
    Answers, Overrides,
    follow_up::{FollowUp, Pages},
};
use crate::{monitor::Initiator, session::OperationId};
use mcproof_model::Frame;
use serde_json::Value;

pub struct Outgoing {
    pub frame: Frame,
    pub overrides: Overrides,
    pub(super) follow_up: FollowUp,
    /// The operation that it continues, if it is a later page or a retry.
    pub(super) continues: Option<OperationId>,
    pub(super) initiator: Initiator,
}

impl Outgoing {
    pub fn frame(frame: Frame) -> Self {
        Self {
            frame,
            overrides: Overrides::default(),
            follow_up: FollowUp::default(),
            continues: None,
            initiator: Initiator::Step,
        }
    }

    pub fn message(message: Value) -> Self {
        Self::frame(Frame::of(message))
    }

    /// A message that no step asked for, and that any client would send.
    pub(super) fn automatic(message: Value) -> Self {
        Self { initiator: Initiator::Automatic, ..Self::message(message) }
    }

    /// Has the response kept for `take_reply`, and waited for even where silence is likely.
    pub fn keeping_reply(mut self) -> Self {
        self.follow_up.keeps_reply = true;
        self
    }

    /// Sets how the client answers if the server asks for input during the request.
    pub fn answering(mut self, answers: Answers) -> Self {
        self.follow_up.answers = answers;
        self
    }

    /// Has the later pages of a list fetched too.
    pub fn with_pages(mut self) -> Self {
        self.follow_up.pages = Some(Pages::default());
        self
    }
}
