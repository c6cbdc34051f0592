//! Values for tools, prompts and templates: drawn from their schemas, and all put through one safety filter.

mod draw;
mod plan;
mod pool;
pub mod safety;
mod scalars;

pub use draw::Arguments;
pub use pool::Pool;
