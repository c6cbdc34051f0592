//! Tests any Model Context Protocol server against an executable model of the protocol.
//!
//! Use [`Suite`] to run the checks as cases of `cargo test`. The modules are the parts of the `mcproof` program.

pub mod audit;
pub mod cli;
pub mod commands;
pub mod config;
pub mod invocation;
pub mod permit;
pub mod scope;
pub mod secrets;
#[doc(hidden)]
pub mod serve;
pub mod values;

mod client;
mod error;
mod files;
mod generate;
mod hints;
mod inside;
mod launcher;
mod library;
mod monitor;
mod play;
mod record;
mod run;
mod session;
mod sign_in;
mod signals;
mod trace;
mod transport;

pub use error::Error;
pub use launcher::{Ending, Stream};
pub use library::Suite;
#[doc(hidden)]
pub use {launcher::Simulation, transport::SimulatedPort};
