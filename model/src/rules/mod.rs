//! The rules, a file for each topic of the specification.
//!
//! A rule is a [`Rule`] declared beside its check. A check is a function that gets a `Judge`: it reads protocol state,
//! keeps whatever else it needs in a memory of its own, and passes or fails the rule. `dispatch.rs` says which checks
//! each [transition](crate::protocol::Transition) goes to.

pub mod app;
pub mod client;
pub mod design;
pub mod effects;
pub mod host;
pub mod server;

mod dispatch;
mod judge;
mod memory;
mod oracle;
mod outages;

pub(crate) use oracle::{Knowledge, Oracle};

use crate::{Rule, Side};
use effects::*;
use judge::Judge;
use memory::Memory;
use server::*;

/// The server's rules, by topic.
pub static TOPICS: &[(&str, &[&Rule])] = &[
    ("Robustness", robustness::RULES),
    ("The server's own code", app::RULES),
    ("Limits", limits::RULES),
    ("JSON-RPC", jsonrpc::RULES),
    ("Batches", batches::RULES),
    ("Results and error codes", results::RULES),
    ("Failures inside the server", failures::RULES),
    ("Fields of any message", fields::RULES),
    ("Keys of `_meta`", meta::RULES),
    ("Lifecycle", lifecycle::RULES),
    ("Stateless versioning", versioning::RULES),
    ("Statelessness", statelessness::RULES),
    ("Lists and pages", listing::RULES),
    ("Tools", tools::RULES),
    ("Arguments in headers", mirrored::RULES),
    ("Schema dialects", dialects::RULES),
    ("Resources", resources::RULES),
    ("Prompts", prompts::RULES),
    ("Completion", completion::RULES),
    ("Logging", logging::RULES),
    ("Progress", progress::RULES),
    ("Cancellation", cancellation::RULES),
    ("Round trips", round_trips::RULES),
    ("Sampling", sampling::RULES),
    ("Elicitation", elicitation::RULES),
    ("Roots", roots::RULES),
    ("Creating tasks", tasks::creation::RULES),
    ("The status of tasks", tasks::status::RULES),
    ("The outcome of tasks", tasks::outcome::RULES),
    ("Input for tasks", tasks::input::RULES),
    ("Access to tasks", tasks::access::RULES),
    ("Tasks that the client runs", tasks::requestor::RULES),
    ("Skills", skills::RULES),
    ("MCP Apps", apps::RULES),
    ("Subscriptions", subscriptions::RULES),
    ("Change notifications", changes::RULES),
    ("Caching", caching::RULES),
    ("Connections and callers", connections::RULES),
    ("Side effects", mutation::RULES),
    ("Files, secrets and ports", exposure::RULES),
    ("stdio", stdio::RULES),
    ("HTTP streams", streams::RULES),
    ("Which stream a message takes", routing::RULES),
    ("Resuming a stream", resumption::RULES),
    ("The HTTP+SSE transport", sse::RULES),
    ("Origins", origin::RULES),
    ("HTTP sessions", sessions::RULES),
    ("HTTP headers", headers::RULES),
    ("Authorization", authorization::RULES),
    ("Signing in", sign_in::RULES),
    ("Fixtures", fixtures::RULES),
    ("Hosts", host::RULES),
    ("Design", design::RULES),
];

/// The topics of both sides, the server's first.
pub fn topics() -> impl Iterator<Item = &'static (&'static str, &'static [&'static Rule])> {
    TOPICS.iter().chain(client::TOPICS)
}

/// The rules of both sides. An id is unique within its side.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    topics().flat_map(|(_, rules)| rules.iter().copied())
}

pub fn of(side: Side) -> impl Iterator<Item = &'static Rule> {
    all().filter(move |rule| rule.side == side)
}

/// Where both sides have a rule with this id, the server's.
pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}
