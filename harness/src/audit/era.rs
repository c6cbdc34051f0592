//! What a recorded client's message shows of the era and the revision that the client means to speak.

use mcproof_model::{Era, Frame, Method, Revision, wire};
use serde_json::Value;

/// The message in a frame, or the first of a batch. Null where there is none.
pub fn first_message(frame: &Frame) -> &Value {
    wire::messages(frame.value()).first().unwrap_or(&Value::Null)
}

/// The era of a message, where the message shows that.
pub fn era_of(message: &Value) -> Option<Era> {
    match Method::of(message["method"].as_str()?) {
        Method::Initialize | Method::Initialized => Some(Era::Legacy),
        Method::Discover => Some(Era::Modern),
        _ if message["params"]["_meta"].get(wire::PROTOCOL_VERSION).is_some() => Some(Era::Modern),
        _ => None,
    }
}

/// The stateless revision that a request names in its `_meta`, if mcproof knows it.
pub fn stateless_revision(message: &Value) -> Option<Revision> {
    let named = Revision::of(wire::text(&message["params"]["_meta"][wire::PROTOCOL_VERSION]));
    named.filter(|revision| revision.is_modern())
}

/// The revision in which a legacy connection begins: the one that its `initialize` asks for, or else the newest.
pub fn legacy_revision(first: &Value) -> Revision {
    let named = Revision::of(wire::text(&first["params"]["protocolVersion"]));
    named.filter(|revision| !revision.is_modern()).unwrap_or(Revision::NEWEST_LEGACY)
}
