//! JSON-RPC as it appears on the wire: ids, error codes, reserved keys, and builders of messages.

use crate::Revision;
use compact_str::CompactString;
use serde_json::{Map, Value, json};
use std::fmt;

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const RESOURCE_NOT_FOUND: i64 = -32002;
pub const HEADER_MISMATCH: i64 = -32020;
pub const MISSING_CAPABILITY: i64 = -32021;
pub const UNSUPPORTED_VERSION: i64 = -32022;
pub const URL_ELICITATION_REQUIRED: i64 = -32042;

pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

/// The largest integer that every JSON parser keeps exactly.
pub const SAFE_INTEGER: i64 = (1 << 53) - 1;

/// The most characters of a value that a finding quotes.
const BRIEF_LENGTH: usize = 60;

/// A request id or a progress token. `1` and `"1"` differ.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RequestId {
    Number(i64),
    Text(CompactString),
}

impl RequestId {
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Some(Self::Text(text.into())),
            _ => integer(value).map(Self::Number),
        }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Number(number) => Value::from(*number),
            Self::Text(text) => Value::from(text.as_str()),
        }
    }

    /// Whether a careless conversion between strings and numbers turns one into the other.
    pub fn resembles(&self, other: &Self) -> bool {
        let number = |id: &Self| match id {
            Self::Number(number) => Some(*number as f64),
            Self::Text(text) => text.trim().parse::<f64>().ok().filter(|number| number.is_finite()),
        };
        number(self).is_some() && number(self) == number(other)
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_value().fmt(formatter)
    }
}

/// The value as an integer. As in JSON Schema, `1.0` is one.
pub fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64))
}

/// The items of an array; none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The members of an object; none for any other value.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The text of a string; empty for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The messages of a frame: the members of a batch, or the one message.
pub fn messages(frame: &Value) -> &[Value] {
    frame.as_array().map_or(std::slice::from_ref(frame), Vec::as_slice)
}

/// One step of a JSON pointer.
pub fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Text cut to a length that fits in a sentence.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A value as JSON, cut to a length that fits in a sentence.
pub fn brief(value: &Value) -> String {
    clip(&value.to_string(), BRIEF_LENGTH)
}

/// An object that takes its values as they are, where `json!` would copy them.
pub fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    let mut map = Map::new();
    for (key, value) in members {
        map.insert(key.to_owned(), value);
    }
    Value::Object(map)
}

/// A notification. Null `params` are left out.
pub fn notification(method: &str, params: Value) -> Value {
    match params {
        Value::Null => object([("jsonrpc", "2.0".into()), ("method", method.into())]),
        params => object([("jsonrpc", "2.0".into()), ("method", method.into()), ("params", params)]),
    }
}

pub fn request(id: Value, method: &str, params: Value) -> Value {
    let mut message = notification(method, params);
    message["id"] = id;
    message
}

pub fn result(id: Value, result: Value) -> Value {
    object([("id", id), ("jsonrpc", "2.0".into()), ("result", result)])
}

pub fn error(id: Value, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// The `_meta` that every stateless request needs.
pub fn request_meta(revision: Revision, capabilities: Value) -> Value {
    object([(CLIENT_CAPABILITIES, capabilities), (PROTOCOL_VERSION, revision.date().into())])
}
