//! Exhaustive search of small worlds, in which the real [`Model`](crate::Model) judges the real reference server.
//!
//! A [`World`] gives the client a few steps to choose from. The [`Explorer`] tries every order of those that the model
//! [enables](crate::State::enabled) and of the messages on their way, and reports the first [`Failure`] as a
//! [`CounterExample`]. What it proves holds within a world's bounds and no further: `docs/model.md` gives them.

mod cache_record;
mod client;
mod client_side;
mod counter_example;
mod explorer;
mod failure;
mod handles;
mod probes;
mod search;
mod server_side;
mod step;
mod table;
#[cfg(test)]
mod tests;
mod world;
mod worlds;

pub use counter_example::CounterExample;
pub use explorer::{Explorer, Outcome};
pub use failure::Failure;
pub use probes::{Probe, probes, reach};
pub use world::{ClientBug, World};
pub use worlds::worlds;
