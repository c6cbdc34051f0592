//! What travels between a client and a server: events, JSON-RPC messages, their shapes, and the words for their parts.
//!
//! Nothing here has state. [`crate::protocol`] builds on it.

pub mod framing;
pub mod mirror;
pub mod shapes;
pub mod status;
pub mod task;
pub mod template;
pub mod visit;
pub mod well_known;
pub mod wire;

pub(crate) mod capability;
pub(crate) mod decode;
pub(crate) mod event;
pub(crate) mod method;
pub(crate) mod notice;
pub(crate) mod oddity;
pub(crate) mod repeats;
pub(crate) mod revision;
pub(crate) mod trigger;
