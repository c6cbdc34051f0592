//! What a run found, as plain data. Every format is made from a [`Report`], and its JSON form is the JSON report.
//!
//! The doc comments on these types and their fields are also the descriptions in `docs/report.schema.json`.

mod coverage;
mod finding;
mod job;
mod run;
mod scenario;

pub use coverage::{Coverage, Lines};
pub use finding::{Confirmation, Direction, Exchange, Finding, Known, Origin, SdkFault};
pub use job::{FoundBy, Job, Shards};
pub use run::{Answers, FailedCalls, Run, Sdk, ToolCalls};
pub use scenario::{Mismatch, Outcome, ScenarioResult};

use crate::text;
use mcproof_model::{Level, hosts::Host, rules::design::CONTEXT_BUDGET};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

/// The version of the JSON report's format.
pub const FORMAT: u32 = 1;

/// If a server gave different names in different runs, this many are shown.
const MAX_SERVER_NAMES: usize = 3;

/// What mcproof found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    #[serde(deserialize_with = "crate::parse_error::format::<FORMAT, _>")]
    #[schemars(extend("const" = FORMAT))]
    pub format: u32,
    /// The version of mcproof that made it.
    pub version: String,
    /// `check`, `fuzz`, `replay`, `client` or `audit`; or `merge`, where it joins the reports of different commands.
    pub command: String,
    /// The server's command or URL, as the user would type it.
    pub target: String,
    /// How it was made: one job, or one for each that `merge` has joined.
    #[serde(default)]
    pub jobs: Vec<Job>,
    /// The levels at which a finding fails the run.
    pub fail_on: Vec<Level>,
    /// The hosts that `--host` has named. A finding about one of them fails the run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<Host>,
    /// With `--ignore-sdk`, no finding that is the SDK's fails the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignores_sdk: bool,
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
    /// Empty unless mcproof has looked inside the server.
    #[serde(default, skip_serializing_if = "Coverage::is_empty")]
    pub coverage: Coverage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
    /// Things that the user should know and that are not findings, each a sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fuzz {
    pub seed: u64,
    pub sequences: u64,
    pub steps: u64,
    /// How often each of the model's transitions was taken: a trigger, then how the server reacted.
    pub transitions: BTreeMap<String, BTreeMap<String, u64>>,
}

/// The gate, which decides whether a run fails.
impl Report {
    /// Whether the run fails, so that the exit status is 1.
    pub fn fails(&self) -> bool {
        self.findings.iter().any(|finding| self.fails_for(finding))
            || self.scenarios.iter().any(ScenarioResult::fails)
            || self.has_stale_entries()
    }

    /// Whether a finding would fail the run if the baseline did not list it.
    pub fn is_gated(&self, finding: &Finding) -> bool {
        let is_over_budget = self.max_context_tokens.is_some() && finding.rule == CONTEXT_BUDGET.id;
        let is_in_named_host = self.hosts.iter().any(|host| finding.hosts.contains_key(host));
        let is_ignored = self.ignores_sdk && finding.origin == Origin::Sdk;

        (self.fail_on.contains(&finding.level) || is_over_budget || is_in_named_host) && !is_ignored
    }

    pub fn fails_for(&self, finding: &Finding) -> bool {
        self.is_gated(finding) && !finding.is_known()
    }

    /// Whether the run was cut short, so that a lack of findings proves nothing. A fuzzer has no natural end, so it may
    /// be interrupted.
    pub fn is_unfinished(&self) -> bool {
        self.runs.is_empty() || self.ended_early || self.interrupted && self.fuzz.is_none()
    }

    /// Takes a sentence for each feature of the server that never worked. Any such outage leaves the run unfinished.
    pub fn note_outages(&mut self, outages: Vec<String>) {
        self.ended_early |= !outages.is_empty();
        self.notes.extend(outages);
    }

    /// The baseline's stale entries, each with the baseline's path.
    pub fn stale(&self) -> impl Iterator<Item = (&str, &Stale)> {
        self.baseline.iter().flat_map(|baseline| baseline.stale.iter().map(|stale| (baseline.file.as_str(), stale)))
    }

    pub(crate) fn has_stale_entries(&self) -> bool {
        self.stale().next().is_some()
    }
}

impl Report {
    /// The report's jobs. An older report lists none, and then one is put together from its other members.
    pub fn described_jobs(&self) -> Cow<'_, [Job]> {
        if !self.jobs.is_empty() {
            return Cow::Borrowed(&self.jobs);
        }

        let mut job = Job {
            command: self.command.clone(),
            options: self.target.clone(),
            call: self.runs.iter().flat_map(|run| run.tools.keys().cloned()).collect(),
            ..Job::default()
        };
        job.note_runs(&self.runs);
        Cow::Owned(vec![job])
    }

    /// The name that the server gave, made inert.
    pub(crate) fn server(&self) -> String {
        let names: BTreeSet<_> = self.runs.iter().filter_map(|run| run.server.as_ref()).collect();
        if names.is_empty() { "An unnamed server".into() } else { text::some_of(names, MAX_SERVER_NAMES) }
    }

    /// For example, `663 requests in 0.1 s`.
    pub(crate) fn effort(&self) -> String {
        format!("{} in {:.1} s", text::count(self.requests, "request"), self.seconds)
    }

    /// Every tool that was allowed, with its calls in all runs.
    pub(crate) fn allowed_tools(&self) -> BTreeMap<&str, ToolCalls> {
        let mut tools: BTreeMap<&str, ToolCalls> = BTreeMap::new();
        for (name, calls) in self.runs.iter().flat_map(|run| &run.tools) {
            *tools.entry(name).or_default() += *calls;
        }
        tools
    }

    /// Every tool that was listed or called, with its calls in all runs.
    pub(crate) fn tools(&self) -> BTreeMap<&str, ToolCalls> {
        let mut tools = self.allowed_tools();
        for name in self.runs.iter().flat_map(|run| &run.tools_left_out) {
            tools.entry(name).or_default();
        }
        tools
    }

    /// The scenarios that failed, including those that the baseline lists.
    pub(crate) fn failed_scenarios(&self) -> impl Iterator<Item = &ScenarioResult> {
        self.scenarios.iter().filter(|scenario| scenario.outcome == Outcome::Failed)
    }
}
