//! The named faults, at least one for each rule, and the legal variations that no rule may object to.
//!
//! To add a fault, copy one in the module of its topic. `docs/reference-server.md` walks through an example.

mod app;
mod authorization;
mod caching;
mod client_features;
mod design;
mod extensions;
mod failures;
mod fixtures;
mod hosts;
mod http_headers;
mod http_sessions;
mod http_streams;
mod json_schema;
mod jsonrpc;
mod lifecycle;
mod names;
mod pagination;
mod partial;
mod prompts;
mod resources;
mod results;
mod robustness;
mod round_trips;
mod security;
mod side_effects;
mod stdio;
mod subscriptions;
mod task_access;
mod task_lifecycle;
mod tools;
mod utilities;
mod variations;
mod vocabulary;

use super::tweak::Tweak;
use crate::{Need, Revision, Rule, Transport, rules};

/// The faults of each topic, in the order in which `serve --list-faults` shows them.
static TOPICS: &[&[Fault]] = &[
    robustness::FAULTS,
    app::FAULTS,
    jsonrpc::FAULTS,
    results::FAULTS,
    lifecycle::FAULTS,
    stdio::FAULTS,
    partial::FAULTS,
    pagination::FAULTS,
    tools::FAULTS,
    resources::FAULTS,
    prompts::FAULTS,
    utilities::FAULTS,
    round_trips::FAULTS,
    client_features::FAULTS,
    fixtures::FAULTS,
    task_lifecycle::FAULTS,
    task_access::FAULTS,
    extensions::FAULTS,
    names::FAULTS,
    json_schema::FAULTS,
    failures::FAULTS,
    security::FAULTS,
    subscriptions::FAULTS,
    caching::FAULTS,
    side_effects::FAULTS,
    http_streams::FAULTS,
    http_sessions::FAULTS,
    http_headers::FAULTS,
    authorization::FAULTS,
    hosts::FAULTS,
    design::FAULTS,
];

pub fn faults() -> impl Iterator<Item = &'static Fault> {
    TOPICS.iter().copied().flatten()
}

pub fn variations() -> impl Iterator<Item = &'static Variation> {
    variations::VARIATIONS.iter()
}

/// One way to break one rule.
#[derive(Debug)]
pub struct Fault {
    /// The rule's id, with `:variant` where there are several ways.
    pub name: &'static str,
    pub description: &'static str,
    /// What the fault needs in order to show, beyond what its rule needs.
    conditions: &'static [Condition],
    pub(super) tweaks: &'static [Tweak],
}

/// Behaviour that looks suspicious and breaks no rule.
#[derive(Debug)]
pub struct Variation {
    pub name: &'static str,
    pub description: &'static str,
    pub(super) tweaks: &'static [Tweak],
}

/// One setting of a [`Stage`], whose fields explain them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Condition {
    In(Revision),
    Over(Transport),
    ToolCalls,
    Tokens,
    ModernOnly,
    Fuzzing,
    Fixtures,
}

/// How the server and its client are set up so that a fault shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    pub revision: Revision,
    pub transport: Transport,
    /// The client may call every tool.
    pub calls: bool,
    /// The server demands a bearer token, and the client has those of two callers.
    pub tokens: bool,
    /// The server speaks no legacy revision.
    pub modern_only: bool,
    /// The fault needs a sequence or a value that the built-in suite does not try.
    pub fuzz: bool,
    /// Both sides run with `--suite fixture`.
    pub fixtures: bool,
}

impl Fault {
    pub fn rule(&self) -> &'static Rule {
        let id = self.name.split_once(':').map_or(self.name, |(id, _)| id);
        rules::find(id).unwrap_or_else(|| {
            panic!("the fault {} names no rule: check its spelling, and that the rule is on a `RULES` list", self.name)
        })
    }

    pub fn stage(&self) -> Stage {
        let rule = self.rule();
        let mut stage = Stage {
            revision: rule.newest_revision(),
            transport: rule.transports.first().copied().unwrap_or(Transport::Stdio),
            calls: matches!(rule.need, Need::Call | Need::Tool(_) | Need::Task(_)),
            tokens: matches!(rule.need, Need::Token | Need::OtherCaller(_)),
            modern_only: false,
            fuzz: false,
            fixtures: rule.need == Need::Fixtures,
        };

        for condition in self.conditions {
            match *condition {
                Condition::In(revision) => stage.revision = revision,
                Condition::Over(transport) => stage.transport = transport,
                Condition::ToolCalls => stage.calls = true,
                Condition::Tokens => stage.tokens = true,
                Condition::ModernOnly => stage.modern_only = true,
                Condition::Fixtures => stage.fixtures = true,
                Condition::Fuzzing => {
                    stage.calls = true;
                    stage.fuzz = true;
                }
            }
        }
        stage
    }
}
