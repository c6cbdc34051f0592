//! The state machine of the protocol.
//!
//! [`State::apply`] takes one [`Event`](crate::Event), changes the state, and returns the [`Transition`]s that it made.
//! [`State::enabled`] says what a client can do next. Nothing here judges anybody: [`crate::rules`] does that, from the
//! transitions and a shared reference to the state.
//!
//! The state is made of seven machines. Each is an enum of states with a table of moves (see [`Machine`]), and its
//! file holds the code that feeds the table.
//!
//! | Machine | States | File | One for each |
//! |---|---|---|---|
//! | Handshake | [`Phase`] | `handshake.rs` | connection |
//! | Request | [`RequestState`] | `requests/` | request, of either side |
//! | List | [`ListState`] | `catalog.rs` | list on a connection |
//! | Subscription | [`SubscriptionState`] | `subscriptions.rs` | `subscriptions/listen` request, or subscribed URI |
//! | Cached result | [`CacheState`] | `cache.rs` | cacheable request and caller |
//! | Task | [`TaskStatus`](crate::TaskStatus) | `tasks.rs` | task |
//! | HTTP stream | [`StreamState`] | `streams/` | HTTP request |
//!
//! An event enters at `state.rs`. What the client sends goes on to `sent.rs`, and what the server sends to
//! `received.rs`.

pub mod action;

mod activity;
mod cache;
mod catalog;
mod classify;
mod connection;
mod diagram;
mod filter;
mod handshake;
mod input;
mod liveness;
mod logging;
mod paging;
mod process;
mod received;
mod requests;
mod sent;
mod server_requests;
mod snapshot;
mod state;
mod step;
mod streams;
mod subject;
mod subscriptions;
mod table;
mod tasks;
mod transition;

pub use activity::{Cause, Effect};
pub use cache::{CacheInput, CacheKey, CacheState};
pub use catalog::{Catalog, Item, Items, ListInput, ListState};
pub use connection::Connection;
pub use diagram::diagrams;
pub use filter::Filter;
pub use handshake::{HandshakeInput, Phase};
pub use liveness::Loss;
pub use paging::{Page, StrayPage};
pub use received::Notification;
pub use requests::{EndedRequest, Ending, Match, PendingRequest, Progress, RequestInput, RequestState, Response};
pub use server_requests::ServerRequest;
pub use snapshot::Snapshot;
pub use state::State;
pub use streams::{Delivery, EndedStream, StreamInput, StreamState};
pub use subject::Subject;
pub use subscriptions::{SubscriptionInput, SubscriptionState};
pub use table::{Change, Machine};
pub use tasks::{Task, TaskSupport};
pub use transition::{Moment, OddBatches, Provocation, Transition, TransitionKind};

pub(crate) use activity::{Activity, Stamp, subject_of};
pub(crate) use cache::{Cache, is_public, ttl};
pub(crate) use classify::{Quirks, VersionHeader};
pub(crate) use handshake::{Handshake, Negotiation};
pub(crate) use input::Given;
pub(crate) use paging::{Entry, Listing, PageEnd, keys_of_page};
pub(crate) use process::{Process, Server};
pub(crate) use requests::{FinishedRequest, NearMiss, ProgressMatch, Requests};
pub(crate) use server_requests::ServerRequests;
pub(crate) use step::View;
pub(crate) use streams::{Content, EventId, Purpose, Sessions, Stream, Streams, event_type};
pub(crate) use subscriptions::{Subscription, SubscriptionMatch, Subscriptions, are_related};
pub(crate) use tasks::{Tasks, announced as announced_task};
