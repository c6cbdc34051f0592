//! How a report was made. That limits what the report can claim.

use super::Run;
use mcproof_model::{Revision, Transport};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// One command against one server, or some of its shards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Job {
    pub command: String,
    /// The options and the target, as the user would type them again.
    pub options: String,
    /// When it began, in the form of RFC 3339.
    pub date: String,
    pub transports: Vec<Transport>,
    pub revisions: Vec<Revision>,
    /// The values of `--call`.
    pub call: BTreeSet<String>,
    /// The values of `--only`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// The values of `--skip`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<String>,
    /// The scenarios that `--only` and `--skip` kept from running.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scenarios_left_out: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<Shards>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shards {
    /// How many the job was split into.
    pub count: u16,
    /// Those that the report holds, counted from 1.
    pub present: BTreeSet<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct FoundBy {
    pub command: String,
    pub transport: Transport,
}

impl Job {
    pub fn includes(&self, run: &Run) -> bool {
        self.revisions.contains(&run.revision) && self.transports.contains(&run.transport)
    }

    /// Records the revisions and transports of the runs that the job made.
    pub fn note_runs(&mut self, runs: &[Run]) {
        self.revisions = Revision::ALL.to_vec();
        self.revisions.retain(|revision| runs.iter().any(|run| run.revision == *revision));

        self.transports = vec![Transport::Stdio, Transport::Http, Transport::Sse];
        self.transports.retain(|transport| runs.iter().any(|run| run.transport == *transport));
    }

    /// Each `--only` and `--skip` option with its value.
    pub(crate) fn selection(&self) -> Vec<String> {
        let only = self.only.iter().map(|pattern| format!("--only {pattern}"));
        only.chain(self.skip.iter().map(|pattern| format!("--skip {pattern}"))).collect()
    }

    /// The job's shards, if the report lacks some of them.
    pub fn partial_shards(&self) -> Option<&Shards> {
        self.shards.as_ref().filter(|shards| shards.present.len() < shards.count.into())
    }

    /// Whether it runs the built-in suite for a server, or that for a client.
    pub(crate) fn runs_suite(&self) -> bool {
        matches!(self.command.as_str(), "check" | "client")
    }

    /// Whether all of the built-in suite ran.
    pub fn is_whole_check(&self) -> bool {
        self.runs_suite() && self.scenarios_left_out.is_empty() && self.partial_shards().is_none()
    }
}
