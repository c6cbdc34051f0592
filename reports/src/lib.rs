//! Findings and verdicts in, text out. Nothing here talks to a server.

mod report;

pub use report::*;
