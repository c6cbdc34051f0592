//! The vocabulary of tasks, and where each era keeps it in a message.

use crate::{Revision, wire};
use serde_json::Value;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TaskStatus {
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}

impl TaskStatus {
    pub const NAMES: &[&str] = &["working", "input_required", "completed", "failed", "cancelled"];

    pub fn of(task: &Value) -> Option<Self> {
        let all = [Self::Working, Self::InputRequired, Self::Completed, Self::Failed, Self::Cancelled];
        all.into_iter().find(|status| task["status"] == status.name())
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn is_terminal(self) -> bool {
        !matches!(self, Self::Working | Self::InputRequired)
    }
}

/// The `_meta` key by which a message of 2025-11-25 names its task.
pub const RELATED: &str = "io.modelcontextprotocol/related-task";
pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// The task that a result announces in place of the outcome, if it is such a result.
pub fn created(result: &Value, revision: Revision) -> Option<&Value> {
    match revision.is_modern() {
        true => (result["resultType"] == "task").then_some(result),
        false => result.get("task").filter(|task| task.get("taskId").is_some()),
    }
}

/// The id of the task that these params, or this result, belong to.
pub fn related(body: &Value) -> Option<&str> {
    body["_meta"][RELATED]["taskId"].as_str()
}

/// The members that hold a task's lifetime and its polling interval.
pub fn time_keys(revision: Revision) -> [&'static str; 2] {
    if revision.is_modern() { ["ttlMs", "pollIntervalMs"] } else { ["ttl", "pollInterval"] }
}

/// A task's lifetime and its polling interval, where it gives them.
pub fn times(task: &Value, revision: Revision) -> [Option<Duration>; 2] {
    time_keys(revision).map(|key| wire::integer(&task[key]).map(|millis| Duration::from_millis(millis.max(0) as u64)))
}
