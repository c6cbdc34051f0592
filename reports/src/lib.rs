//! The result of an mcproof run as data, and the formats in which it is written. Nothing here talks to a server.
//!
//! A [`Report`] holds the findings and verdicts. [`json::parse`] reads one, [`terminal::render`] and [`Format::render`]
//! write one, a [`baseline::Baseline`] marks its known failures, and [`Diff`] compares two.
//!
//! All formats share two views of a report: `groups` joins the findings that have one cause, and `claim` works out the
//! overall result. Any text from a server goes through [`text::inert`] before it is shown.

pub mod baseline;
pub mod hosts;
pub mod json;
pub mod rulebook;
pub mod terminal;
pub mod text;

mod absorb;
mod badge;
mod checkout;
mod claim;
mod diff;
mod failed_calls;
mod format;
mod github;
mod groups;
mod highlight;
mod html;
mod junit;
mod lcov;
mod markdown;
mod merge;
mod origin;
mod parse_error;
mod pointer;
mod report;
mod sarif;

pub use checkout::Checkout;
pub use diff::{Change, Diff};
pub use format::{Format, UnknownFormat};
pub use merge::MergeError;
pub use parse_error::ParseError;
pub use report::*;
