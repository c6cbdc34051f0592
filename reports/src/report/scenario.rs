//! The outcome of one of the user's scenario files.

use super::Known;
use crate::text;
use mcproof_model::Revision;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

impl ScenarioResult {
    /// Whether it fails the run.
    pub fn fails(&self) -> bool {
        self.outcome == Outcome::Failed && self.known.is_none()
    }

    /// Its file, spelled in the same way on every system.
    pub(crate) fn path(&self) -> String {
        text::slashed(&self.file)
    }

    /// The detail, which is empty if there is none.
    pub(crate) fn detail_text(&self) -> &str {
        self.detail.as_deref().unwrap_or_default()
    }

    /// The line of the step that the detail is about, or else 1. The detail begins with `FILE:LINE:`.
    pub(crate) fn line(&self) -> usize {
        let number = self.detail_text().strip_prefix(&self.file).and_then(|rest| rest.split(':').nth(1));
        number.and_then(|number| number.parse().ok()).unwrap_or(1).max(1)
    }
}
