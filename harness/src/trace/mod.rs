//! Writes and reads traces, which store the model's events as JSON Lines. `docs/traces.md` describes the format.
//!
//! A [`Tracer`] takes an event, masks its secrets (`mask`), and writes it as a line (`line`). [`Lines`] and [`parse`]
//! turn a line back into a [`Record`]. A [`Tap`] makes events out of HTTP traffic that passes through mcproof.

mod headers;
mod line;
mod mask;
mod reader;
mod record;
mod secret_members;
mod tap;
mod unparsed;
mod writer;

pub use mask::{is_masked, is_masked_value};
pub use reader::{Damage, Lines, parse};
pub use record::{About, Entry, Record, Source};
pub use tap::{Tap, Tee};
pub use writer::{TraceFile, Tracer};
