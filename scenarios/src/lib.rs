//! The scenario format: YAML that reads like the exchange, and the built-in [`suite`] written in it.
//!
//! ```
//! use mcproof_scenarios::{Step, parse, write};
//!
//! let scenario = parse("name: Alive\nsteps: [ping, call: echo]").unwrap();
//! assert_eq!(scenario.steps, [Step::ping(), Step::call("echo")]);
//! assert_eq!(write(&scenario, ""), "format: 1\nname: Alive\nsteps:\n  - ping\n  - call: echo\n");
//! ```
//!
//! [`parse()`] checks a file against the grammar and gives typed [`Step`]s. [`write()`] is its inverse. Scenarios
//! for a [`client`] have a format of their own.

mod check;
pub mod client;
mod error;
mod grammar;
mod parse;
mod place;
mod requirement;
mod scenario;
mod schema;
mod step;
pub mod suite;
mod tree;
pub mod variables;
mod write;

pub use error::Error;
pub use grammar::{Auth, Exercise, Input, Key, Matcher, Pick, Verb};
pub use parse::{MAX_BYTES, parse};
pub use place::{Conversion, Place};
pub use requirement::Requirement;
pub use scenario::{FORMAT, Scenario};
pub use schema::schema;
pub use step::{Answering, Field, Items, Listing, Operation, Options, Step, Text, Time};
pub use write::write;
