//! The reference server: an MCP server that is correct unless a named [`Fault`] is switched on.
//!
//! Like the model it has no I/O and no clock. [`Server`] takes messages and returns messages, and [`HttpServer`]
//! wraps it in both HTTP transports. Each takes the time as an argument, and says when it next wants a `tick`.
//!
//! A message goes from `server` to one of the `handlers`, which changes the `state` and answers through `sending`.
//! Each of the `faults` is a list of tweaks: most edit a message as it is sent, and some flip a switch in a handler.

mod cards;
mod content;
mod faults;
mod handlers;
mod http;
mod output;
mod request;
mod sending;
mod server;
mod setup;
mod state;
mod switch;
mod task;
mod timers;
mod turn;
mod tweak;
mod world;

pub use faults::{Fault, Stage, Variation, faults, variations};
pub use http::{Arrival, HttpOutput, HttpServer};
pub use output::Output;
pub use server::Server;
pub use setup::Options;
pub use state::Health;
pub use world::Size;
