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
mod ledger;
mod message;
mod model;
mod outage;
mod rule;

pub use digest::Digest;
pub use finding::{Evidence, Finding};
pub use ledger::{Ledger, MAX_FINDINGS_PER_RULE, MAX_SUBJECTS, Verdict};
pub use message::capability::{Capabilities, Capability};
pub use message::decode::{Call, Message, Outcome};
pub use message::event::*;
pub use message::method::{ListKind, LogLevel, Method};
pub use message::oddity::{ABSENT, Oddity};
pub use message::revision::{Era, Revision, Span};
pub use message::trigger::Trigger;
pub use message::{framing, mirror, shapes, status, task, template, wire};
pub use model::Model;
pub use protocol::{
    CacheKey, Catalog, Cause, Connection, Effect, Filter, Item, PendingRequest, Phase, Snapshot, State, Subject,
    TaskSupport,
};
pub use rule::{Clause, Level, Need, Rule, Side};
pub use rules::effects::inquiry::Inquiry;
pub use task::TaskStatus;

use message::repeats;
