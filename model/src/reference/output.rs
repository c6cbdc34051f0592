//! A message on its way from the server to a transport.

use crate::{ConnectionId, wire::RequestId};
use http::StatusCode;
use serde_json::Value;

/// A message for a client.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    pub connection: ConnectionId,
    /// The client's request that the message answers, or belongs to.
    pub request: Option<RequestId>,
    pub message: Value,
    pub(super) is_response: bool,
    /// The HTTP status that the message calls for, where that is not a plain success.
    pub(super) status: Option<StatusCode>,
    pub(super) delivery: Delivery,
}

/// How a transport is to deliver a message. Only faults ask for any but the proper way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Delivery {
    #[default]
    Proper,
    Indented,
    Latin1,
    AsPlainText,
    /// As an event, where plain JSON is usual.
    AsEvent,
    /// In an event that is not named `message`.
    InMisnamedEvent,
    OnGetStream,
    AlsoOnGetStream,
    /// On the stream of another request, if there is one.
    OnOtherStream,
    /// Only to a client that resumes the stream.
    AfterResumption,
    /// On a stream that then stays open.
    LeavingStreamOpen,
}

impl Output {
    /// The message as it goes on the wire, without a final newline.
    pub fn bytes(&self) -> Vec<u8> {
        if let Value::String(bare_text) = &self.message {
            return bare_text.clone().into_bytes();
        }

        let to_latin1 = |character| u8::try_from(character).unwrap_or(b'?');
        match self.delivery {
            Delivery::Indented => format!("{:#}", self.message).into_bytes(),
            Delivery::Latin1 => self.message.to_string().chars().map(to_latin1).collect(),
            _ => serde_json::to_vec(&self.message).expect("a Value always serializes"),
        }
    }
}
