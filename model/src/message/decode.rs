//! The one decoder of JSON-RPC messages, for both sides.

use crate::{
    Method,
    wire::{self, RequestId},
};
use serde_json::Value;

#[derive(Clone, Debug)]
pub enum Message<'a> {
    Request {
        /// `None` if the id is neither a string nor an integer.
        id: Option<RequestId>,
        call: Call<'a>,
    },
    Notification(Call<'a>),
    Response {
        id: Option<RequestId>,
        outcome: Outcome<'a>,
    },
    /// JSON that is none of the three.
    Malformed {
        id: Option<RequestId>,
    },
}

/// The method and the params of a request or a notification.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The method as it was written.
    pub name: &'a str,
    pub method: Method,
    /// Null if there are none.
    pub params: &'a Value,
}

/// What a request was answered with.
#[derive(Clone, Copy, Debug)]
pub enum Outcome<'a> {
    Result(&'a Value),
    Error(&'a Value),
    /// An HTTP error status with no JSON-RPC body.
    Refused,
}

impl<'a> Message<'a> {
    /// Reads a message as its sender meant it, even if its envelope has flaws. Rules judge those flaws.
    pub fn decode(json: &'a Value) -> Self {
        let id = RequestId::of(&json["id"]);

        if let Some(name) = json.get("method").map(wire::text) {
            let call = Call { name, method: Method::of(name), params: &json["params"] };
            return if json.get("id").is_some() { Self::Request { id, call } } else { Self::Notification(call) };
        }

        match (json.get("result"), json.get("error")) {
            (Some(result), None | Some(Value::Null)) => Self::Response { id, outcome: Outcome::Result(result) },
            (_, Some(error)) => Self::Response { id, outcome: Outcome::Error(error) },
            (None, None) => Self::Malformed { id },
        }
    }

    /// Reads a message as a strict receiver does, for whom any flaw in the envelope makes it malformed.
    pub fn decode_strictly(json: &'a Value) -> Self {
        let is_sound = json["jsonrpc"] == "2.0"
            && json.get("params").is_none_or(Value::is_object)
            && json.get("method").is_none_or(Value::is_string);

        match Self::decode(json) {
            Self::Request { id: None, .. } => Self::Malformed { id: None },
            message if is_sound => message,
            _ => Self::Malformed { id: RequestId::of(&json["id"]) },
        }
    }

    /// Takes a request whose method is that of a notification for a notification with a stray id.
    pub fn by_its_method(self) -> Self {
        match self {
            Self::Request { call, .. } if call.method.is_notification() => Self::Notification(call),
            message => message,
        }
    }
}
