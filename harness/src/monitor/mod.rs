//! Shows events to the model, and keeps the evidence for its findings.

pub use crate::client::{Caught, Client as Monitor, json_of};
