//! Exhaustive search of small worlds, in which the real [`Model`](crate::Model) judges the real reference server.
//!
//! A state of a world is the client's side, the server, the messages on their way, and the time. What is proved
//! holds within a world's bounds and no further: `docs/model.md` gives them.

mod client;
mod diagram;
mod ghost;
mod input;
mod observer;
mod probes;
mod scenario;
mod search;
mod step;
mod table;
mod task_probes;
#[cfg(test)]
mod tests;
mod worlds;

pub use diagram::diagram;
pub use observer::{Lapse, Violation};
pub use probes::{probes, reach};
pub use scenario::CounterExample;
pub use search::{Explorer, Outcome};
pub use worlds::{World, worlds};
