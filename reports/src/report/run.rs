//! The verdicts of one revision on one transport, and what was called to reach them.

use mcproof_model::{
    Revision, Rule, Side, Transport, Verdict,
    failed_calls::gist,
    rules::{self, design::ContextCost},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::AddAssign,
};

/// One side, in one revision on one transport.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub revision: Revision,
    pub transport: Transport,
    /// Whose rules the verdicts are about. Only `audit` judges the client.
    #[serde(default)]
    pub side: Side,
    /// The name and version that the server gave.
    pub server: Option<String>,
    /// The same for the client, in an audit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// The SDK that a hook has seen the server load.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sdk: Option<Sdk>,
    /// Checksums of the words in which the server refused odd requests. They tell one SDK from another.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub wordings: BTreeSet<u32>,
    /// By rule id.
    pub verdicts: BTreeMap<String, Verdict>,
    /// Why a rule is inconclusive, or what would exercise it.
    pub reasons: BTreeMap<String, String>,
    /// The tools that were called, by name.
    pub tools: BTreeMap<String, ToolCalls>,
    /// The valid calls that failed, in groups that failed in the same words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_calls: Vec<FailedCalls>,
    /// Listed tools that `--call` did not allow.
    pub tools_left_out: Vec<String>,
    /// Resources and prompts whose names say that they write, which wait for `--call all`.
    pub reads_left_out: Vec<String>,
    /// What the tools cost a language model, if they were listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextCost>,
    /// The resources and prompts that `check` asked for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub read: BTreeSet<String>,
    /// The server's URI templates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub templates: Vec<String>,
    /// How the server answered the legal requests of each method.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<String, Answers>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sdk {
    /// The name of its package.
    pub name: String,
    /// Not known for one that was told by its answers alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

impl fmt::Display for Sdk {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.version {
            Some(version) => write!(out, "`{}` {version}", self.name),
            None => write!(out, "`{}`", self.name),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Answers {
    pub results: u64,
    /// A tool's result with `isError` counts as one.
    pub errors: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCalls {
    /// Calls with valid arguments.
    pub calls: u64,
    pub successes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailedCalls {
    pub tool: String,
    pub count: u64,
    /// What the server said to one of them.
    pub text: String,
    /// The arguments of that call, as JSON. They are not kept for a call that was one of many in flight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
}

impl FailedCalls {
    /// Adds the group to those of its tool and its words, or else to the list.
    pub(crate) fn add_to(self, groups: &mut Vec<Self>) {
        match groups.iter_mut().find(|known| known.tool == self.tool && gist(&known.text) == gist(&self.text)) {
            Some(known) => known.count += self.count,
            None => groups.push(self),
        }
    }
}

impl Run {
    /// A run that has only its verdicts. `judge` gives the verdict on each rule of the side, and a reason if it has
    /// one.
    pub fn judged(
        revision: Revision,
        transport: Transport,
        side: Side,
        judge: impl Fn(&'static Rule) -> (Verdict, Option<String>),
    ) -> Self {
        let mut verdicts = BTreeMap::new();
        let mut reasons = BTreeMap::new();
        for rule in rules::of(side) {
            let (verdict, reason) = judge(rule);
            verdicts.insert(rule.id.into(), verdict);
            if let Some(reason) = reason {
                reasons.insert(rule.id.into(), reason);
            }
        }

        Self {
            revision,
            transport,
            side,
            server: None,
            client: None,
            sdk: None,
            wordings: BTreeSet::new(),
            verdicts,
            reasons,
            tools: BTreeMap::new(),
            failed_calls: Vec::new(),
            tools_left_out: Vec::new(),
            reads_left_out: Vec::new(),
            context: None,
            read: BTreeSet::new(),
            templates: Vec::new(),
            answers: BTreeMap::new(),
        }
    }

    /// Whether both runs are of the same side, revision and transport.
    pub(crate) fn corresponds_to(&self, other: &Self) -> bool {
        self.side == other.side && self.revision == other.revision && self.transport == other.transport
    }

    /// The ids of the rules that have this verdict, each with its reason.
    pub(crate) fn reasons_for(&self, wanted: Verdict) -> impl Iterator<Item = (&str, &str)> {
        let ids = self.verdicts.iter().filter(move |(_, verdict)| **verdict == wanted).map(|(id, _)| id.as_str());
        ids.map(|id| (id, self.reasons.get(id).map_or("no reason was given", String::as_str)))
    }

    /// `: the reason`, to put after a rule's verdict. It is empty if there is no reason.
    pub(crate) fn reason_suffix(&self, id: &str) -> String {
        self.reasons.get(id).map(|reason| format!(": {reason}")).unwrap_or_default()
    }

    /// For example, `2026-07-28 over stdio`.
    pub(crate) fn title(&self) -> String {
        let side = if self.side == Side::Client { ", client" } else { "" };
        format!("{} over {}{side}", self.revision, self.transport.name())
    }
}

impl AddAssign for Answers {
    fn add_assign(&mut self, other: Self) {
        self.results += other.results;
        self.errors += other.errors;
    }
}

impl AddAssign for ToolCalls {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.successes += other.successes;
    }
}
