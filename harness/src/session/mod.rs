//! Requests in flight.

pub use crate::client::{Completion, OperationId, Reaction};
