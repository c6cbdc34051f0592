//! What the Model Context Protocol means, as a deterministic state machine: [`Event`]s in, [`Finding`]s out.
//!
//! There is no I/O and no clock here. Time, processes and streams are all part of the events.

pub mod canary;
pub mod explore;
pub mod fixture;
pub mod limits;
pub mod naming;
pub mod protocol;
pub mod reference;
pub mod rules;
pub mod schema;
pub mod tokens;
pub mod waits;

mod credentials;
mod digest;
mod finding;
mod intake;
mod judge;
mod ledger;
mod machine;
mod message;
mod outage;
mod rule;
mod state;

pub use digest::Digest;
pub use finding::{Evidence, Finding};
pub use ledger::{Ledger, MAX_FINDINGS_PER_RULE, MAX_SUBJECTS, Verdict};
pub use machine::{Correlation, Model};
pub use message::capability::{Capabilities, Capability};
pub use message::event::*;
pub use message::method::{ListKind, LogLevel, Method};
pub use message::oddity::{ABSENT, Oddity};
pub use message::revision::{Era, Revision, Span};
pub use message::trigger::Trigger;
pub use message::{framing, mirror, shapes, task, template, wire};
pub use rule::{Clause, Level, Need, Rule, Side};
pub use state::{
    CacheKey, Catalog, Cause, Connection, Effect, Filter, Inquiry, Item, PendingRequest, Phase, Snapshot, State,
    Subject, TaskSupport,
};
pub use task::TaskStatus;

use message::repeats;
