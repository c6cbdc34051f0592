//! An executable model of the Model Context Protocol. You give it each [`Event`] of a conversation between a client
//! and a server, and it tells you which rules they broke.
//!
//! Here a server answers `ping` with more than the empty result that the specification asks for:
//!
//! ```
//! use mcproof_model::*;
//! use serde_json::json;
//! use std::time::Duration;
//!
//! let link = Link {
//!     transport: Transport::Stdio,
//!     revision: Revision::V2025_11_25,
//!     process: ProcessId(0),
//!     caller: Caller::First,
//!     access: Access::Local,
//!     scratch: None,
//! };
//! let sent = |message| EventKind::Sent(Frame::of(message), None);
//! let received = |message| EventKind::Received(Frame::of(message), None);
//!
//! let info = json!({"name": "example", "version": "1"});
//! let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
//! let result = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": info});
//! let conversation = [
//!     EventKind::Opened(link),
//!     sent(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})),
//!     received(json!({"jsonrpc": "2.0", "id": 1, "result": result})),
//!     sent(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})),
//!     sent(json!({"jsonrpc": "2.0", "id": 2, "method": "ping"})),
//!     received(json!({"jsonrpc": "2.0", "id": 2, "result": {"pong": true}})),
//! ];
//!
//! let connection = ConnectionId(0);
//! let mut model = Model::default();
//! let mut phases = Vec::new();
//! for (number, kind) in (0..).zip(conversation) {
//!     let event = Event { mark: Mark(number), at: Duration::from_millis(number), connection, kind };
//!
//!     for transition in model.step(&event) {
//!         if let protocol::TransitionKind::Handshake(change) = transition.kind {
//!             phases.push(change.to);
//!         }
//!     }
//! }
//! assert_eq!(phases, [Phase::Initializing, Phase::Negotiated, Phase::Ready]);
//!
//! let [finding] = model.ledger().findings() else { panic!("one rule is broken") };
//! assert_eq!(finding.rule.id, "ping/answered-empty");
//! assert_eq!(finding.message, r#"The server answered `ping` with {"pong":true}, not an empty result."#);
//! ```
//!
//! There is no I/O and no clock here. Time, processes and streams are all part of the events, so the same events
//! always give the same verdicts.
//!
//! | Module | What it has |
//! |---|---|
//! | [`protocol`] | The state machine, and the actions that a client can take in each state |
//! | [`things`] | What the server stores, as far as its answers show it |
//! | [`rules`] | Every rule, beside its check. Rules read the state machine and cannot change it |
//! | [`reference`](mod@reference) | A correct server, with a fault for each rule that can be switched on |
//! | [`explore`] | A search of every order of a few actions, in which the model judges that server |

pub mod canary;
pub mod explore;
pub mod failed_calls;
pub mod fixture;
pub mod hosts;
pub mod limits;
pub mod naming;
pub mod protocol;
pub mod reference;
pub mod rules;
pub mod schema;
pub mod things;
pub mod tokens;
pub mod waits;

mod complaints;
mod credentials;
mod digest;
mod finding;
mod ledger;
mod message;
mod model;
mod outage;
mod rule;
mod timeless;
mod wordings;

pub use digest::Digest;
pub use finding::{Evidence, Finding};
pub use ledger::{Ledger, MAX_FINDINGS_PER_RULE, MAX_SUBJECTS, Verdict};
pub use message::capability::{Capabilities, Capability};
pub use message::decode::{Call, Message, Outcome};
pub use message::event::{
    Access, Caller, ConnectionId, Credentials, End, Event, EventKind, Frame, HttpRequest, HttpTarget, Link, Mark,
    ProcessId, StreamId, Transport, Unreadable, Via,
};
pub use message::method::{ListKind, LogLevel, Method};
pub use message::notice::{ClientEnding, CodeLine, Exception, Notice, Raiser, Usage};
pub use message::oddity::{ABSENT, Oddity, without_variables};
pub use message::revision::{Era, Revision, Span, UnknownRevision};
pub use message::task::TaskStatus;
pub use message::trigger::Trigger;
pub use message::visit::{Endpoint, Visit};
pub use message::{framing, mirror, shapes, status, task, template, well_known, wire};
pub use model::Model;
pub use protocol::{
    CacheKey, Catalog, Cause, Connection, Effect, Filter, Item, PendingRequest, Phase, Snapshot, State, Subject,
    TaskSupport,
};
pub use rule::{Clause, Level, Need, Rule, Side, UnknownLevel};
pub use rules::effects::inquiry::Inquiry;

use message::repeats;
