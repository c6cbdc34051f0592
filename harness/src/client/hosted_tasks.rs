//! The tasks that the client runs for a server. In 2025-11-25 a server may ask for sampling or elicitation as a task,
//! if the client has declared that it can do that.

use mcproof_model::{Capabilities, Capability, Method, TaskStatus, task, wire};
use serde_json::{Value, json};
use std::{collections::VecDeque, time::SystemTime};

/// A task ends at this poll, or as soon as its result is asked for.
const LAST_POLL: u8 = 3;
const POLL_INTERVAL_MS: u32 = 200;
/// This many earlier tasks are kept when a new one is created.
const MAX_TASKS: usize = 64;
/// Every list has an empty second page, which shows what the server does with a cursor.
const SECOND_PAGE: &str = "Page 2+/=";

/// Whether a request creates a task or is about tasks, and the client has declared the capability for it.
pub fn serves(declared: &Value, method: Method, params: &Value) -> bool {
    let asks_for_task = params.get("task").is_some();
    let needed = match method {
        Method::CreateMessage if asks_for_task => Some(Capability::TaskSampling),
        Method::Elicit if asks_for_task => Some(Capability::TaskElicitation),
        _ if method.names_task() || method == Method::ListTasks => method.capability(),
        _ => None,
    };

    needed.is_some_and(|capability| Capabilities::read(declared).has(capability))
}

#[derive(Default)]
pub struct HostedTasks {
    /// The oldest first.
    tasks: VecDeque<Task>,
}

impl HostedTasks {
    /// Creates a task that will end with `outcome`, and returns the response that announces it.
    pub fn create(&mut self, id: Value, outcome: Value) -> Value {
        let task = Task::new(outcome);
        let response = wire::result(id, json!({"task": task.state}));

        self.tasks.drain(..self.tasks.len().saturating_sub(MAX_TASKS));
        self.tasks.push_back(task);
        response
    }

    /// The response to one of the `tasks/` requests.
    pub fn serve(&mut self, id: Value, method: Method, params: &Value) -> Value {
        if method == Method::ListTasks {
            return self.list(id, params["cursor"].as_str());
        }

        let Some(task) = self.tasks.iter_mut().find(|task| task.state["taskId"] == params["taskId"]) else {
            return wire::error(id, wire::INVALID_PARAMS, "Task not found.");
        };
        match method {
            Method::TaskResult => task.result(id),
            Method::CancelTask => task.cancel(id),
            Method::GetTask if task.polls + 1 >= LAST_POLL => {
                task.finish();
                wire::result(id, task.state.clone())
            }
            _ => {
                task.polls += 1;
                wire::result(id, task.state.clone())
            }
        }
    }

    fn list(&self, id: Value, cursor: Option<&str>) -> Value {
        match cursor {
            None => {
                let states: Vec<_> = self.tasks.iter().map(|task| &task.state).collect();
                wire::result(id, json!({"tasks": states, "nextCursor": SECOND_PAGE}))
            }
            Some(SECOND_PAGE) => wire::result(id, json!({"tasks": []})),
            Some(_) => wire::error(id, wire::INVALID_PARAMS, "Invalid cursor."),
        }
    }
}

struct Task {
    /// The task as the specification shows it.
    state: Value,
    polls: u8,
    /// The response that the request would have had without a task.
    outcome: Value,
}

impl Task {
    fn new(outcome: Value) -> Self {
        let state = json!({
            "taskId": format!("{:032x}", fastrand::u128(..)),
            "status": TaskStatus::Working.name(),
            "createdAt": timestamp(),
            "lastUpdatedAt": timestamp(),
            "ttl": null,
            "pollInterval": POLL_INTERVAL_MS,
        });
        Self { state, polls: 0, outcome }
    }

    fn is_working(&self) -> bool {
        TaskStatus::of(&self.state) == Some(TaskStatus::Working)
    }

    fn set_status(&mut self, status: TaskStatus) {
        self.state["status"] = status.name().into();
        self.state["lastUpdatedAt"] = timestamp();
    }

    /// Ends the task with its outcome, unless it has ended already.
    fn finish(&mut self) {
        if self.is_working() {
            let has_result = self.outcome.get("result").is_some();
            self.set_status(if has_result { TaskStatus::Completed } else { TaskStatus::Failed });
        }
    }

    /// The response to `tasks/result`.
    fn result(&mut self, id: Value) -> Value {
        self.finish();

        let mut response = self.outcome.clone();
        response["id"] = id;
        if let Some(result) = response.get_mut("result") {
            result["_meta"][task::RELATED]["taskId"] = self.state["taskId"].clone();
        }
        response
    }

    /// The response to `tasks/cancel`.
    fn cancel(&mut self, id: Value) -> Value {
        if !self.is_working() {
            return wire::error(id, wire::INVALID_PARAMS, "The task has ended.");
        }

        self.outcome = wire::error(Value::Null, wire::INTERNAL_ERROR, "The task was cancelled.");
        self.set_status(TaskStatus::Cancelled);
        wire::result(id, self.state.clone())
    }
}

fn timestamp() -> Value {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string().into()
}
