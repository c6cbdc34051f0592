//! Findings and verdicts in, text out. Nothing here talks to a server.

pub mod baseline;
pub mod json;
pub mod rulebook;
pub mod terminal;
pub mod text;

mod absorb;
mod badge;
mod checkout;
mod claim;
mod diff;
mod format;
mod gate;
mod github;
mod groups;
mod growth;
mod html;
mod job;
mod junit;
mod markdown;
mod marking;
mod merge;
mod parse_error;
mod pointer;
mod report;
mod sarif;

pub use checkout::Checkout;
pub use diff::{Change, Diff};
pub use format::Format;
pub use job::*;
pub use parse_error::ParseError;
pub use report::*;
