//! The reference server: the protocol run forwards. It is correct unless a named [`Fault`] is switched on.
//!
//! Like the model it has no I/O and no clock. [`Server`] takes messages and returns messages, and [`HttpServer`]
//! wraps it in both HTTP transports. Each takes the time as an argument, and says when it next wants a `tick`.

mod asking;
mod changes;
mod content;
mod delegation;
mod dispatch;
mod faults;
mod files;
mod fixtures;
mod http;
mod lists;
mod output;
mod scripts;
mod server;
mod setup;
mod task_requests;
mod tasks;
mod tools;
mod tweak;
mod world;

pub use faults::{Fault, Stage, Variation, faults, variations};
pub use http::{Arrival, HttpOutput, HttpServer};
pub use output::Output;
pub use server::{Health, Server};
pub use setup::Options;
pub use world::Size;
