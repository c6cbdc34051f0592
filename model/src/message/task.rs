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
    /// In the order of the variants.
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
/// The identifier of the extension that has tasks since 2026-07-28.
pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// The task that a result announces in place of the outcome, if it is such a result.
pub fn created(result: &Value, revision: Revision) -> Option<&Value> {
    if !revision.is_modern() {
        return result.get("task").filter(|task| task.get("taskId").is_some());
    }
    if result["resultType"] == "task" { Some(result) } else { None }
}

/// The id of the task that these params, or this result, belong to.
pub fn related(body: &Value) -> Option<&str> {
    body["_meta"][RELATED]["taskId"].as_str()
}

/// The member that says how long a task is kept.
pub fn ttl_key(revision: Revision) -> &'static str {
    if revision.is_modern() { "ttlMs" } else { "ttl" }
}

/// The member that says how often to poll a task.
pub fn poll_interval_key(revision: Revision) -> &'static str {
    if revision.is_modern() { "pollIntervalMs" } else { "pollInterval" }
}

pub fn ttl(task: &Value, revision: Revision) -> Option<Duration> {
    duration(&task[ttl_key(revision)])
}

pub fn poll_interval(task: &Value, revision: Revision) -> Option<Duration> {
    duration(&task[poll_interval_key(revision)])
}

/// A negative number of milliseconds counts as zero.
fn duration(millis: &Value) -> Option<Duration> {
    wire::integer(millis).map(|millis| Duration::from_millis(millis.max(0) as u64))
}
