//! Findings and verdicts in, text out. Nothing here talks to a server.

pub mod json;
pub mod rulebook;
pub mod terminal;
pub mod text;

mod merge;
mod pointer;
mod report;

pub use report::*;
