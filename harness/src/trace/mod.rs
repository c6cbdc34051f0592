//! Traces: events as JSON Lines. `docs/traces.md` describes the format.

mod headers;
mod line;
mod mask;
mod members;
mod reader;
mod tap;
mod unparsed;
mod writer;

pub use line::{About, Entry, Record, Source};
pub use mask::{is_masked, is_masked_value};
pub use reader::{Damage, Lines, parse};
pub use tap::{Tap, Tee};
pub use writer::{TraceFile, Tracer};
