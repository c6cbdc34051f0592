//! Everything that the declarations of faults and variations name, for them to import at once.
//!
//! The variants are explained in [`crate::reference::tweak`].

pub(super) use super::Condition::*;
pub(super) use crate::{
    Capability, Method, Oddity,
    Revision::*,
    Transport::{Http, Sse},
    reference::{
        output::Delivery,
        state::Write,
        switch::Switch::*,
        tweak::{Act::*, Exchange, On, On::*, Patch::*, Tweak, Tweak::*},
        world::*,
    },
    wire::*,
};
use serde_json::Value;

/// The response that a fault spoils when any would do. The built-in suite asks for it, and little depends on it.
pub(super) const TEMPLATE_LIST: On = ResponseTo(Method::ListTemplates);

pub(super) const CHALLENGE: &str = "www-authenticate";
pub(super) const NULL_ID_ERROR: &str =
    r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32601, "message": "Unknown method."}}"#;
pub(super) const ROOTS_REQUEST: &str = r#"{"jsonrpc": "2.0", "id": "roots", "method": "roots/list"}"#;
pub(super) const NOT_BASE64: &str = r#""not base64!""#;
pub(super) const ELICITATION: On = Sent(Method::Elicit);
pub(super) const POLL_RESPONSE: On = ResponseTo(Method::GetTask);

/// Whether `if (id)` in JavaScript or `if id:` in Python would take the id for absent.
pub(super) fn is_falsy(id: &Value) -> bool {
    *id == 0 || *id == ""
}

/// Changes a value only where there is one.
pub(super) fn replace(message: &mut Value, pointer: &str, value: impl Into<Value>) {
    if let Some(place) = message.pointer_mut(pointer) {
        *place = value.into();
    }
}
