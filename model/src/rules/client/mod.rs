//! The rules that bind the client, a file for each page of the specification.
//!
//! They judge only connections that were [observed](crate::Access::Observed), since mcproof's own odd steps are
//! deliberate. Each sees an event before the server's rules do, and so the state from before it.

mod answers;
mod authorization;
mod caching;
mod cancellation;
mod completion;
mod conduct;
mod debts;
mod dispatch;
mod elicitation;
mod ending;
mod headers;
mod lifecycle;
mod list_change;
mod messages;
mod meta;
mod pagination;
mod recent;
mod request;
mod resources;
mod responses;
mod resumption;
mod roots;
mod round_trips;
mod sampling;
mod sessions;
mod sign_in;
mod stdio;
mod streams;
mod tasks;
mod timeouts;
pub(crate) mod tools;
mod versioning;

pub(crate) use conduct::Clients;
pub(crate) use dispatch::{on_event, on_transition};

use crate::Rule;

/// The client's rules, by topic.
pub static TOPICS: &[(&str, &[&Rule])] = &[
    ("Client: robustness", ending::RULES),
    ("Client: messages", messages::RULES),
    ("Client: responses", responses::RULES),
    ("Client: lifecycle", lifecycle::RULES),
    ("Client: versioning", versioning::RULES),
    ("Client: cancellation", cancellation::RULES),
    ("Client: time-outs", timeouts::RULES),
    ("Client: round trips", round_trips::RULES),
    ("Client: tools", tools::RULES),
    ("Client: resources", resources::RULES),
    ("Client: pages", pagination::RULES),
    ("Client: caching", caching::RULES),
    ("Client: completion", completion::RULES),
    ("Client: roots", roots::RULES),
    ("Client: sampling", sampling::RULES),
    ("Client: elicitation", elicitation::RULES),
    ("Client: tasks", tasks::RULES),
    ("Client: stdio", stdio::RULES),
    ("Client: HTTP streams", streams::RULES),
    ("Client: HTTP sessions", sessions::RULES),
    ("Client: HTTP headers", headers::RULES),
    ("Client: authorization", authorization::RULES),
    ("Client: finding the authorization server", sign_in::discovery::RULES),
    ("Client: registration", sign_in::registration::RULES),
    ("Client: the authorization code", sign_in::code::RULES),
    ("Client: scopes", sign_in::scopes::RULES),
    ("Client: tokens", sign_in::tokens::RULES),
];
