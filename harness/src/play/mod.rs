//! Plays a server for a client, as a scenario describes it. Nothing here judges: it all goes into a trace.
//!
//! A [`Performance`] starts the client once. `server` takes the scenario's steps and otherwise gives the `answers` of
//! an ordinary server, over `http` or `stdio`. A protected server has a `guard` before it and an `issuer` beside it.

mod answers;
mod catalog;
mod generate;
mod guard;
mod http;
mod issuer;
mod performance;
mod server;
mod site;
mod stdio;
mod web;

pub use generate::{generate, simpler};
pub use performance::{Outcome, Performance, Stage};
pub use stdio::relay;
