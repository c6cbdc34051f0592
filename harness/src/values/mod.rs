//! Makes up arguments for tools, prompts and templates, and keeps them harmless.
//!
//! A JSON Schema is turned once into a plan (`planner`, `plan`), which lists the values that each parameter may get.
//! [`Arguments`] then draws from the plan as often as needed (`draw`). The values are mcproof's own (`scalars`), or
//! ones that the server has returned ([`Pool`]). All of them pass the [`safety`] filter, which goes by what the server
//! may do with each parameter ([`Roles`]).

mod arguments;
mod draw;
mod ownership;
mod plan;
mod planner;
mod pool;
mod roles;
pub mod safety;
mod scalars;
mod slots;
mod vocabulary;

pub use arguments::Arguments;
pub use ownership::Destroyer;
pub use pool::Pool;
pub use roles::{Role, Roles};
pub use slots::{Filling, Slot};
