//! A task that the server runs, and how messages describe it.

use super::{
    content,
    request::{Request, ServerRequest},
};
use crate::{Caller, Method, TaskStatus, task};
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};

/// How long one step of a task takes. Clients are told to poll this often.
pub(super) const TASK_STEP_TIME: Duration = Duration::from_millis(15);

/// A tool's result, or the message of the internal error that takes its place.
pub(super) type Outcome = Result<Value, &'static str>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Task {
    pub id: String,
    /// The tool call that created the task.
    pub request: Request,
    pub caller: Caller,
    /// Its place among all tasks, by which `tasks/list` is ordered.
    pub number: u32,
    pub status: TaskStatus,
    pub created: Duration,
    pub updated: Duration,
    pub ttl: Duration,
    pub steps_done: u8,
    pub answers_received: u8,
    /// 2025-11-25: the id of the elicitation request whose response the task waits for.
    pub elicitation_id: Option<i64>,
    /// 2025-11-25: the `tasks/result` requests that wait for the task.
    pub waiters: Vec<Request>,
    /// Counted only where a fault needs them.
    pub polls: Polls,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Polls {
    pub total: u8,
    pub since_completion: u8,
}

/// What one of the job tools comes to, whether or not it runs as a task.
pub(super) fn outcome_of(tool: &str) -> Outcome {
    match tool {
        "broken_job" => Err("The job broke, as it always does."),
        "failing_job" => Ok(content::tool_error("The job failed, as it always does.")),
        _ => Ok(content::tool_text("The job is done.")),
    }
}

impl Task {
    pub fn outcome(&self) -> Outcome {
        if self.status == TaskStatus::Cancelled {
            return Err("The task was cancelled.");
        }
        outcome_of(self.request.subject())
    }

    pub fn is_of_extension(&self) -> bool {
        self.request.revision.is_modern()
    }

    /// A stand-in request, for messages about the task that belong to no open request.
    pub fn stand_in(&self) -> Request {
        Request { id: Value::Null, ..self.request.clone() }
    }

    /// The `_meta` by which a message of 2025-11-25 says that it belongs to the task.
    pub fn related_meta(&self) -> Value {
        json!({task::RELATED: {"taskId": self.id}})
    }

    /// What the task asks while its status is `input_required`.
    pub fn elicitation(&self) -> ServerRequest {
        let form = json!({"type": "object", "properties": {"agreed": {"type": "boolean"}}});
        let message = format!("Go on with part {}?", self.answers_received + 1);
        ServerRequest { method: Method::Elicit, params: json!({"message": message, "requestedSchema": form}) }
    }

    /// The members that every message about the task has.
    pub fn summary(&self) -> Value {
        let timestamp = |time| humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + time).to_string();
        let revision = self.request.revision;
        let mut summary = json!({
            "taskId": self.id,
            "status": self.status.name(),
            "createdAt": timestamp(self.created),
            "lastUpdatedAt": timestamp(self.updated),
            task::ttl_key(revision): self.ttl.as_millis() as u64,
            task::poll_interval_key(revision): TASK_STEP_TIME.as_millis() as u64,
        });
        if self.status == TaskStatus::Failed {
            summary["statusMessage"] = "The job did not succeed.".into();
        }
        summary
    }
}
