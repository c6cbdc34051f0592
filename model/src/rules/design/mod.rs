//! Design advice: what is legal and still serves a server's users badly.
//!
//! Advice is about the server as a whole, so it is gathered beside the state and given when the run concludes. It
//! cites no events. Each distinct definition and listing is read once, however often it is seen.

mod annotations;
mod calls;
mod choices;
mod context;
mod control;
mod descriptions;
mod likeness;

pub use annotations::{ANNOTATED, ANNOTATIONS_AGREE};
pub use calls::{CAN_SUCCEED, CONSTANT_DATA, JSON_HAS_SCHEMA, RESULT_SMALL};
pub use choices::CHOICES;
pub use context::{CONTEXT_BUDGET, ContextCost, DEFINITION_SMALL, FEW_TOOLS};
pub use control::{PROMPT_FOR_USER, RESOURCE_READS};
pub use descriptions::{DESCRIBED, PARAMETERS_DESCRIBED};
pub use likeness::DISTINCT;

use crate::{
    ConnectionId, Digest, Finding, Ledger, Level, ListKind, Method, Revision, Rule,
    hosts::Host,
    naming::{self, Intent},
    protocol::{Items, Response},
    rules::Judge,
    schema::Fit,
    wire,
};
use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use serde_json::Value;
use std::sync::Arc;

/// A server that keeps inventing items makes the advisor forget at this size. It is above the longest list.
const MAX_REMEMBERED: usize = 250_000;
/// Definitions of tools that are kept beside those of the latest list.
const MAX_FORMER_TOOLS: usize = 4096;

pub static RULES: &[&Rule] = &[
    &RESOURCE_READS,
    &CONSTANT_DATA,
    &PROMPT_FOR_USER,
    &ANNOTATED,
    &ANNOTATIONS_AGREE,
    &DESCRIBED,
    &DISTINCT,
    &PARAMETERS_DESCRIBED,
    &CHOICES,
    &JSON_HAS_SCHEMA,
    &CAN_SUCCEED,
    &CONTEXT_BUDGET,
    &DEFINITION_SMALL,
    &FEW_TOOLS,
    &RESULT_SMALL,
];

/// What is kept of one definition of a tool.
#[derive(Debug)]
struct Profile {
    name: CompactString,
    tokens: u64,
    wording: likeness::Wording,
    parameters: Vec<String>,
    /// By its annotations, or failing those by its name.
    only_reads: bool,
}

/// Where something was seen.
#[derive(Clone, Copy, Debug)]
struct Origin {
    connection: ConnectionId,
    revision: Revision,
    method: Method,
}

impl Origin {
    fn of(judge: &Judge, method: Method) -> Self {
        Self { connection: judge.id, revision: judge.revision(), method }
    }

    /// Records advice. Messages that differ only in their numbers become one finding with many subjects.
    fn advise(self, ledger: &mut Ledger, rule: &'static Rule, message: &str, subjects: &[&str]) {
        if rule.level(self.revision).is_none() {
            return;
        }
        ledger.record(Finding {
            rule,
            level: Level::Advice,
            revision: self.revision,
            connection: self.connection,
            message: message.into(),
            trigger: self.method.into(),
            facet: message.replace(|c: char| c.is_ascii_digit(), ""),
            subjects: subjects.iter().map(|subject| subject.to_string()).collect(),
            evidence: Vec::new(),
            code: None,
            hosts: Default::default(),
            edit: None,
        });
    }
}

/// An item of a list, or a part of one, as the subject of advice.
#[derive(Clone, Copy)]
struct Listed<'a> {
    kind: ListKind,
    name: &'a str,
}

impl<'a> Listed<'a> {
    fn tool(name: &'a str) -> Self {
        Self { kind: ListKind::Tools, name }
    }

    fn advise(self, judge: &mut Judge, rule: &'static Rule, message: &str) {
        Origin::of(judge, self.kind.method()).advise(&mut judge.advisor.advice, rule, message, &[self.name]);
    }

    /// Passes the rule if it holds, and gives the advice otherwise.
    fn check(self, judge: &mut Judge, rule: &'static Rule, holds: bool, message: &str) {
        if holds {
            judge.pass(rule);
        } else {
            self.advise(judge, rule, message);
        }
    }
}

/// What the rules about design and hosts remember, across all connections of a run.
#[derive(Debug, Default)]
pub(crate) struct Advisor {
    /// The advice that is held back until the run concludes.
    advice: Ledger,
    /// The listings of tools, and the items of the other lists, that have been read.
    seen: HashSet<Digest>,
    /// By the digest of the definition, and the revision in which it was listed.
    tools: HashMap<(Digest, Revision), Arc<Profile>>,
    /// The words of the server's instructions.
    instructions: Option<HashSet<String>>,
    /// The hosts that the user has named.
    pub hosts: Vec<Host>,
    pub context: context::ListCosts,
    pub calls: calls::Calls,
}

impl Advisor {
    /// Remembers the digest, and says whether it is seen for the first time.
    pub(super) fn is_new(&mut self, digest: Digest) -> bool {
        if self.seen.len() >= MAX_REMEMBERED {
            self.seen.clear();
        }
        self.seen.insert(digest)
    }

    pub fn conclude(&mut self, ledger: &mut Ledger) {
        for finding in self.advice.take_findings() {
            ledger.record(finding);
        }
        self.context.conclude(ledger);
        self.calls.conclude(self.context.tools(), ledger);
    }

    pub fn cost(&self) -> Option<ContextCost> {
        self.context.cost(self.calls.largest_results())
    }
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if request.oddity.is_some() {
        return;
    }

    match (request.method, response.complete()) {
        (Method::Initialize | Method::Discover, Some(result)) => descriptions::on_greeting(judge, result),
        (Method::ReadResource, Some(result)) => judge.advisor.calls.on_read(&request.name, result),
        (Method::CallTool, _) if request.fit == Fit::Valid => calls::on_call(judge, response),
        _ => {}
    }
}

/// An item of any list, with the digest of its definition.
pub(crate) fn on_item(judge: &mut Judge, kind: ListKind, key: &str, item: &Value, definition: Digest) {
    let version = (definition, judge.revision());
    if kind != ListKind::Tools {
        if judge.advisor.is_new(Digest::of((kind, version))) {
            control::on_item(judge, kind, key, item);
            descriptions::on_item(judge, kind, key, item);
        }
        return;
    }

    if judge.advisor.tools.contains_key(&version) {
        return;
    }
    if judge.advisor.tools.len() >= MAX_REMEMBERED {
        judge.advisor.tools.clear();
    }
    let profile = on_tool(judge, key, item);
    judge.advisor.tools.insert(version, Arc::new(profile));
}

fn on_tool(judge: &mut Judge, name: &str, tool: &Value) -> Profile {
    let intent = naming::intent(name);
    annotations::on_tool(judge, name, intent, &tool["annotations"]);
    descriptions::on_item(judge, ListKind::Tools, name, tool);
    choices::on_tool(judge, name, tool);
    let tokens = context::on_tool(judge, name, tool);

    Profile {
        name: name.into(),
        tokens,
        wording: likeness::Wording::of(name, wire::text(&tool["description"])),
        parameters: wire::members(&tool["inputSchema"]["properties"]).map(|(name, _)| name.clone()).collect(),
        only_reads: tool["annotations"]["readOnlyHint"].as_bool().unwrap_or(intent == Some(Intent::Reads)),
    }
}

/// A listing has reached its last page.
pub(crate) fn on_listed(judge: &mut Judge, kind: ListKind, content: Digest, items: &Items) {
    let revision = judge.revision();
    if kind != ListKind::Tools || !judge.advisor.is_new(Digest::of((content, revision))) {
        return;
    }

    let known = &mut judge.advisor.tools;
    let versions = || items.values().map(|item| (item.definition, revision));
    let tools: Option<Vec<_>> = versions().map(|version| known.get(&version).cloned()).collect();
    let Some(tools) = tools else { return };
    if known.len() > tools.len() + MAX_FORMER_TOOLS {
        *known = versions().zip(tools.iter().cloned()).collect();
    }

    likeness::on_listed(judge, &tools);
    context::on_listed(judge, tools);
}
