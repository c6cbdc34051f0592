//! What a run found, as plain data. Every format is made from this, and its JSON form is the JSON report.

use crate::{Job, Origin, text};
use mcproof_model::{
    ABSENT, Level, Revision, Rule, Side, Transport, Verdict,
    rules::{self, design::ContextCost},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The version of the JSON report's format.
pub const FORMAT: u32 = 1;

/// What mcproof found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    #[serde(deserialize_with = "crate::parse_error::format::<FORMAT, _>")]
    #[schemars(extend("const" = FORMAT))]
    pub format: u32,
    /// The version of mcproof that made it.
    pub version: String,
    /// `check`, `fuzz`, `replay` or `audit`; or `merge`, where it joins the reports of different commands.
    pub command: String,
    /// The server's command or URL, as the user would type it.
    pub target: String,
    /// How it was made: one job, or one for each that `merge` has joined.
    #[serde(default)]
    pub jobs: Vec<Job>,
    /// The levels at which a finding fails the run.
    pub fail_on: Vec<Level>,
    /// The budget for the list of tools, where exceeding it fails the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_context_tokens: Option<u64>,
    pub requests: u64,
    pub seconds: f64,
    /// The run was cut short by Ctrl-C or SIGTERM.
    pub interrupted: bool,
    /// The server could not be tested to the end. A note says why.
    #[serde(default)]
    pub ended_early: bool,
    pub runs: Vec<Run>,
    pub findings: Vec<Finding>,
    /// The scenarios that the user named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scenarios: Vec<ScenarioResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fuzz: Option<Fuzz>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
    /// Things that the user should know and that are not findings, each a sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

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
    /// By rule id.
    pub verdicts: BTreeMap<String, Verdict>,
    /// Why a rule is inconclusive, or what would exercise it.
    pub reasons: BTreeMap<String, String>,
    /// The tools that were called, by name.
    pub tools: BTreeMap<String, ToolCalls>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    /// Who broke it.
    #[serde(default)]
    pub side: Side,
    pub level: Level,
    pub revision: Revision,
    pub message: String,
    /// The method of the message that provoked it, or the way in which that message was odd.
    pub trigger: String,
    /// What tells it from other failures of the rule, where a rule can fail in several ways at once.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cause: String,
    /// The tools, resources or prompts on which it was seen.
    pub subjects: Vec<String>,
    /// The few events that prove it, oldest first.
    pub exchange: Vec<Exchange>,
    /// In an audit: the trace and the line at which it shows, as `FILE:LINE`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<String>,
    /// The end of the server's stderr, after a crash or a hang.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    /// The path of a scenario that shows it again, and the command that runs that.
    pub reproducer: Option<String>,
    pub repeat: Option<String>,
    /// Where the reproducer was tried on fresh servers: how often it showed the finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<Confirmation>,
    /// It may hang on timing, so a run that does not show it proves nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub race: bool,
    /// The user's scenario file that provoked it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// The job that found it, in a report of several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<Known>,
}

/// The baseline lists this failure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Known {
    /// The reasons that its entries give.
    pub reasons: Vec<String>,
    /// The subjects that no entry names. If there are any, the failure is new after all.
    pub new_on: Vec<String>,
}

/// The baseline that the run was held against.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub file: String,
    /// Entries whose rule was exercised in the same way and passed. Each fails the run.
    pub stale: Vec<Stale>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stale {
    pub line: usize,
    /// Its rule, revision and subject, in words.
    pub entry: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Confirmation {
    pub shown: u32,
    pub tries: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Exchange {
    pub direction: Direction,
    /// Milliseconds since the run began.
    pub at: f64,
    pub connection: u32,
    /// An HTTP request line or status line, and the headers that matter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub head: Vec<String>,
    /// The message as JSON, with long parts that are not at fault cut; other bytes as text; or a remark.
    pub text: String,
    /// What is wrong in it: a JSON pointer, which may name a missing member; a header's name; or `status`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// What the model held of the connection once it had taken in this event, a phrase for each fact.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub state: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Sent,
    Received,
    /// Something that happened and is not a message, such as the process's exit.
    Remark,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScenarioResult {
    pub name: String,
    pub file: String,
    pub revision: Revision,
    pub outcome: Outcome,
    /// Why it failed or was skipped, beginning with the file and line of the step. May have several lines.
    pub detail: Option<String>,
    /// What the steps that use the cache were served, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<Mismatch>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<Known>,
}

/// An expectation that failed, as indented JSON. What the expectation allows is left out of what was found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mismatch {
    pub expected: String,
    pub found: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    /// One of its own expectations did not hold.
    Failed,
    /// The server lacks something that it requires.
    Skipped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fuzz {
    pub seed: u64,
    pub sequences: u64,
    pub steps: u64,
    /// How often each of the model's transitions was taken: a trigger, then how the server reacted.
    pub transitions: BTreeMap<String, BTreeMap<String, u64>>,
}

impl Run {
    /// With the verdict on each rule of the side, and its reason if it has one, and nothing else.
    pub fn judged(
        revision: Revision,
        transport: Transport,
        side: Side,
        judge: impl Fn(&'static Rule) -> (Verdict, Option<String>),
    ) -> Self {
        let (mut verdicts, mut reasons) = (BTreeMap::new(), BTreeMap::new());
        for rule in rules::of(side) {
            let (verdict, reason) = judge(rule);
            verdicts.insert(rule.id.into(), verdict);
            reasons.extend(reason.map(|reason| (rule.id.into(), reason)));
        }
        Self {
            revision,
            transport,
            side,
            server: None,
            client: None,
            verdicts,
            reasons,
            tools: BTreeMap::new(),
            tools_left_out: Vec::new(),
            reads_left_out: Vec::new(),
            context: None,
            read: BTreeSet::new(),
            templates: Vec::new(),
            answers: BTreeMap::new(),
        }
    }

    /// The rules that have this verdict, each with the reason.
    pub(crate) fn reasons_for(&self, verdict: Verdict) -> impl Iterator<Item = (&str, &str)> {
        let ids = self.verdicts.iter().filter(move |(_, own)| **own == verdict).map(|(id, _)| id.as_str());
        ids.map(|id| (id, self.reasons.get(id).map_or("no reason was given", String::as_str)))
    }

    pub(crate) fn verdict(&self, rule: &Rule) -> Option<Verdict> {
        self.verdicts.get(rule.id).copied().filter(|_| rule.side == self.side)
    }

    /// `2026-07-28 over stdio`
    pub(crate) fn title(&self) -> String {
        let side = if self.side == Side::Client { ", client" } else { "" };
        format!("{} over {}{side}", self.revision, self.transport.name())
    }
}

/// With no exchange and no reproducer.
impl From<&mcproof_model::Finding> for Finding {
    fn from(finding: &mcproof_model::Finding) -> Self {
        Self {
            rule: finding.rule.id.into(),
            side: finding.rule.side,
            level: finding.level,
            revision: finding.revision,
            message: finding.message.clone(),
            trigger: finding.trigger.to_string(),
            cause: finding.facet.clone(),
            subjects: finding.subjects.iter().cloned().collect(),
            exchange: Vec::new(),
            line: None,
            stderr: None,
            reproducer: None,
            repeat: None,
            confirmed: None,
            race: false,
            scenario: None,
            origin: None,
            known: None,
        }
    }
}

impl Finding {
    /// The declaration of its rule, unless another version of mcproof made the report.
    pub fn declaration(&self) -> Option<&'static Rule> {
        rules::of(self.side).find(|rule| rule.id == self.rule)
    }

    /// Its message without the digits, since request ids, times, revision dates and made-up names differ between runs.
    pub(crate) fn undated(&self) -> String {
        let parts = self.message.split(ABSENT).enumerate().map(|(index, part)| match index {
            0 => part,
            _ => part.trim_start_matches(|c: char| c == '-' || c.is_ascii_hexdigit()),
        });
        parts.flat_map(str::chars).filter(|c| !c.is_ascii_digit()).collect()
    }

    /// The file of the user's in which it shows, and the line.
    pub(crate) fn source(&self) -> Option<(&str, usize)> {
        let traced = self.line.as_ref().and_then(|place| place.rsplit_once(':'));
        let traced = traced.and_then(|(file, line)| Some((file, line.parse().ok()?)));
        traced.or(self.scenario.as_deref().map(|file| (file, 1)))
    }

    /// Whether the baseline lists it for every subject.
    pub fn is_known(&self) -> bool {
        self.known.as_ref().is_some_and(|known| known.new_on.is_empty())
    }

    pub fn is_from(&self, run: &Run) -> bool {
        (self.revision, self.side) == (run.revision, run.side)
            && self.origin.as_ref().is_none_or(|origin| origin.transport == run.transport)
    }
}

impl ScenarioResult {
    pub fn fails(&self) -> bool {
        self.outcome == Outcome::Failed && self.known.is_none()
    }

    /// Its file, spelt alike on every system.
    pub(crate) fn path(&self) -> String {
        text::slashed(&self.file)
    }

    /// The line of the step that its detail is about, or else 1.
    pub(crate) fn line(&self) -> usize {
        let rest = self.detail.as_ref().and_then(|detail| detail.strip_prefix(&self.file)?.split(':').nth(1));
        rest.and_then(|line| line.parse().ok()).unwrap_or(1).max(1)
    }
}

impl std::ops::AddAssign for ToolCalls {
    fn add_assign(&mut self, other: Self) {
        (self.calls, self.successes) = (self.calls + other.calls, self.successes + other.successes);
    }
}

impl Report {
    /// The names that the server gave, made inert.
    pub(crate) fn server(&self) -> String {
        let names: BTreeSet<_> = self.runs.iter().filter_map(|run| run.server.as_ref()).collect();
        if names.is_empty() { "An unnamed server".into() } else { text::some_of(names, 3) }
    }

    /// Every tool that was listed or called, with its calls in all runs.
    pub(crate) fn tools(&self) -> BTreeMap<&str, ToolCalls> {
        let left_out = self.runs.iter().flat_map(|run| &run.tools_left_out);
        let mut tools: BTreeMap<_, _> = left_out.map(|name| (name.as_str(), ToolCalls::default())).collect();
        for (name, calls) in self.runs.iter().flat_map(|run| &run.tools) {
            *tools.entry(name).or_default() += *calls;
        }
        tools
    }

    /// Those that the baseline lists too.
    pub(crate) fn failed_scenarios(&self) -> impl Iterator<Item = &ScenarioResult> {
        self.scenarios.iter().filter(|scenario| scenario.outcome == Outcome::Failed)
    }
}
