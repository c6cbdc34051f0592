//! The tasks that the client runs for a server of 2025-11-25, where it has declared that it does.

use super::Client;
use mcproof_model::{Capabilities, Capability, ConnectionId, Method, TaskStatus, task, wire};
use serde_json::{Value, json};
use std::{collections::VecDeque, time::SystemTime};

/// A task ends at this poll, or as soon as its result is asked for.
const POLLS: u8 = 3;
const POLL_INTERVAL_MS: u32 = 200;
const MAX_TASKS: usize = 64;
/// Every list has a second page, so that what the server does with a cursor can be seen.
const CURSOR: &str = "Page 2+/=";

#[derive(Default)]
pub(super) struct Hosted(VecDeque<Task>);

struct Task {
    state: Value,
    polls: u8,
    /// The response that the request would have had.
    outcome: Value,
}

fn now() -> Value {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string().into()
}

impl Task {
    fn new(outcome: Value) -> Self {
        let state = json!({
            "taskId": format!("{:032x}", fastrand::u128(..)),
            "status": TaskStatus::Working.name(),
            "createdAt": now(),
            "lastUpdatedAt": now(),
            "ttl": null,
            "pollInterval": POLL_INTERVAL_MS,
        });
        Self { state, polls: 0, outcome }
    }

    /// Says whether it had not ended yet.
    fn end(&mut self, is_cancelled: bool) -> bool {
        let is_working = TaskStatus::of(&self.state) == Some(TaskStatus::Working);
        if is_working {
            if is_cancelled {
                self.outcome = wire::error(Value::Null, wire::INTERNAL_ERROR, "The task was cancelled.");
            }
            let status = match self.outcome.get("result") {
                _ if is_cancelled => TaskStatus::Cancelled,
                Some(_) => TaskStatus::Completed,
                None => TaskStatus::Failed,
            };
            (self.state["status"], self.state["lastUpdatedAt"]) = (status.name().into(), now());
        }
        is_working
    }

    fn serve(&mut self, id: Value, method: Method) -> Value {
        match method {
            Method::TaskResult => {
                self.end(false);
                let mut response = self.outcome.clone();
                response["id"] = id;
                if let Some(result) = response.get_mut("result") {
                    result["_meta"][task::RELATED]["taskId"] = self.state["taskId"].clone();
                }
                return response;
            }
            Method::CancelTask if !self.end(true) => {
                return wire::error(id, wire::INVALID_PARAMS, "The task has ended.");
            }
            Method::GetTask if self.polls + 1 >= POLLS => _ = self.end(false),
            _ => self.polls += 1,
        }
        wire::result(id, self.state.clone())
    }
}

impl Client {
    /// The response to a request that creates one of these tasks, or is about them. `None` for any other request.
    pub(super) fn host(&mut self, connection: ConnectionId, id: &Value, request: &Value) -> Option<Value> {
        let (method, params) = (Method::of(wire::text(&request["method"])), &request["params"]);
        let needed = match method {
            Method::CreateMessage => params.get("task").and(Some(Capability::TaskSampling)),
            Method::Elicit => params.get("task").and(Some(Capability::TaskElicitation)),
            _ => method.capability().filter(|_| method.names_task() || method == Method::ListTasks),
        }?;
        Capabilities::read(&self.connection(connection)?.capabilities).has(needed).then_some(())?;
        let outcome = method.is_question().then(|| self.respond(connection, id.clone(), request));
        let (Hosted(tasks), id) = (&mut self.peers.get_mut(&connection)?.hosted, id.clone());
        if let Some(outcome) = outcome {
            tasks.drain(..tasks.len().saturating_sub(MAX_TASKS));
            tasks.push_back(Task::new(outcome));
            return Some(wire::result(id, json!({"task": tasks.back()?.state})));
        }
        let states = || tasks.iter().map(|task| &task.state).collect::<Vec<_>>();
        Some(match (method, params["cursor"].as_str()) {
            (Method::ListTasks, None) => wire::result(id, json!({"tasks": states(), "nextCursor": CURSOR})),
            (Method::ListTasks, Some(CURSOR)) => wire::result(id, json!({"tasks": []})),
            (Method::ListTasks, Some(_)) => wire::error(id, wire::INVALID_PARAMS, "Invalid cursor."),
            _ => match tasks.iter_mut().find(|task| task.state["taskId"] == params["taskId"]) {
                Some(task) => task.serve(id, method),
                None => wire::error(id, wire::INVALID_PARAMS, "Task not found."),
            },
        })
    }
}
