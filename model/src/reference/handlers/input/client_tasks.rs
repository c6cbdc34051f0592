//! 2025-11-25: asks for sampling as a task that the client runs.
//!
//! The server creates the task, lists the client's tasks if it may, polls until the task has ended, and then fetches
//! its result. Each step is sent when the response to the one before it arrives.

use super::Failure;
use crate::{
    Capability, Method, Revision, TaskStatus,
    reference::{
        content::{self, tool_error, tool_text},
        request::{Request, ServerRequest},
        state::{Awaited, ClientTask, Suspended},
        switch::Switch,
        timers::Job,
        turn::Turn,
    },
    task,
};
use serde_json::{Value, json};
use std::time::Duration;

/// Whether the call is served in this way.
pub fn is_used_for(request: &Request) -> bool {
    request.revision == Revision::V2025_11_25
        && request.subject() == "summarize"
        && request.capabilities.has(Capability::TaskSampling)
}

pub fn begin(turn: &mut Turn, request: Request) {
    let messages = [json!({"role": "user", "content": content::text("Summarize the note.")})];
    let params = json!({"messages": messages, "maxTokens": 100, "task": {}});
    send_step(turn, request, ClientTask::default(), Method::CreateMessage, params);
}

fn send_step(turn: &mut Turn, request: Request, task: ClientTask, method: Method, params: Value) {
    let id = turn.ask_client(&request, &ServerRequest { method, params });
    let awaits = Awaited::ClientTask(method, task);
    turn.client_mut(request.connection).suspended.insert(id, Suspended { request, awaits });
}

/// Sends a step whose only parameter is the task's id.
fn ask_about(turn: &mut Turn, request: Request, task: ClientTask, method: Method) {
    let params = json!({"taskId": task.id});
    send_step(turn, request, task, method, params);
}

/// Takes the response to a step that had this method, and sends the next step or ends the call.
pub fn on_response(turn: &mut Turn, request: Request, method: Method, mut task: ClientTask, response: &Value) {
    let result = &response["result"];
    if let Some(created) = task::created(result, Revision::V2025_11_25) {
        task = ClientTask { id: created["taskId"].clone(), created_by: response["id"].clone() };
    }

    match method {
        Method::TaskResult if result.is_object() => turn.answer(&request, tool_text("The model has answered.")),
        Method::CreateMessage if turn.has(Switch::AbandonsTasks) => {
            turn.answer(&request, tool_text("It has been asked for."));
        }
        Method::ListTasks => match result.get("nextCursor") {
            Some(cursor) => send_step(turn, request, task, Method::ListTasks, json!({"cursor": cursor})),
            None => ask_about(turn, request, task, Method::GetTask),
        },
        _ if !result.is_object() || task.id.is_null() => {
            turn.answer(&request, tool_error(Failure::NothingGiven.message()));
        }
        Method::CreateMessage if request.capabilities.has(Capability::TasksList) => {
            send_step(turn, request, task, Method::ListTasks, json!({}));
        }
        Method::CreateMessage => ask_about(turn, request, task, Method::GetTask),
        _ => on_polled(turn, request, task, result),
    }
}

fn on_polled(turn: &mut Turn, request: Request, task: ClientTask, result: &Value) {
    if TaskStatus::of(result).is_none_or(TaskStatus::is_terminal) {
        ask_about(turn, request, task, Method::TaskResult);
        return;
    }
    if turn.has(Switch::CancelsTaskByNotification) {
        turn.notify(&request, Method::Cancelled, json!({"requestId": task.created_by}));
        turn.answer(&request, tool_error("The model took too long."));
        return;
    }

    let interval = match task::poll_interval(result, Revision::V2025_11_25) {
        Some(interval) if !turn.has(Switch::PollsAtOnce) => interval,
        _ => Duration::ZERO,
    };
    // The next poll is written now, and held back until the interval has passed.
    let first_output = turn.outputs.len();
    ask_about(turn, request, task, Method::GetTask);
    for poll in turn.outputs.split_off(first_output) {
        turn.schedule(interval, Job::Send(poll));
    }
}
