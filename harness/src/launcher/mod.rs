//! Starts and stops servers.

pub use crate::client::Habits;
