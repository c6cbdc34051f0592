//! The scenario format: YAML that reads like the exchange, and the built-in suite written in it.

mod error;
mod grammar;
mod parse;
mod requirement;
mod scenario;
mod schema;
mod step;
pub mod suite;
mod tree;
pub mod variables;
mod write;

pub use error::Error;
pub use grammar::{Auth, Input, Key, Pick, Verb};
pub use parse::{MAX_BYTES, parse};
pub use requirement::Requirement;
pub use scenario::{FORMAT, Scenario};
pub use schema::schema;
pub use step::{Answering, Field, Items, Listing, Operation, Options, Step, Text, Time};
pub use write::write;
