//! Decides whether a tool call becomes a task, and creates the task.

use super::{answer_with_outcome, demand_extension};
use crate::{
    Capability, Oddity, Revision, TaskStatus, TaskSupport,
    reference::{
        request::Request,
        switch::Switch,
        task::{Polls, TASK_STEP_TIME, Task, outcome_of},
        timers::Job,
        turn::Turn,
        world::Entry,
    },
    task, wire,
};
use serde_json::json;
use std::time::Duration;

/// How long a task is kept, unless its call asks for less.
const MAX_TASK_TTL: Duration = Duration::from_secs(10);
const MAX_KEPT_TASKS: usize = 256;

/// Whether the client asks for a task or, in the extension, would take one.
fn accepts_task(turn: &Turn, request: &Request) -> bool {
    if request.revision.is_modern() {
        return request.capabilities.has(Capability::TasksExtension) || turn.has(Switch::AssumesTasks);
    }
    request.revision == Revision::V2025_11_25 && request.params.get("task").is_some()
}

/// Whether the tool can run as a task, or the call demands that it does. Such a call is for [`call`] to serve.
pub fn is_concerned(turn: &Turn, request: &Request, tool: &Entry) -> bool {
    let demands_task = !request.revision.is_modern() && accepts_task(turn, request);
    demands_task || TaskSupport::of(&tool.definition) != TaskSupport::Forbidden
}

pub fn call(turn: &mut Turn, request: &Request, tool: &Entry) {
    match TaskSupport::of(&tool.definition) {
        TaskSupport::Forbidden => {
            turn.refuse(request, Oddity::ForbiddenTask, wire::METHOD_NOT_FOUND, "This tool does not run as a task.");
        }
        _ if accepts_task(turn, request) => create(turn, request),
        TaskSupport::Required if request.revision.is_modern() => demand_extension(turn, request, None),
        TaskSupport::Required if request.revision == Revision::V2025_11_25 => {
            turn.refuse(request, Oddity::MissingTask, wire::METHOD_NOT_FOUND, "This tool runs only as a task.");
        }
        _ => answer_with_outcome(turn, request, outcome_of(tool.id)),
    }
}

fn create(turn: &mut Turn, request: &Request) {
    let now = turn.now;
    turn.state.tasks.retain(|_, task| now < task.created + task.ttl || !task.waiters.is_empty());
    if turn.state.tasks.len() >= MAX_KEPT_TASKS {
        turn.fail(request, wire::INTERNAL_ERROR, "There are too many tasks.");
        return;
    }

    turn.state.tasks_created = turn.state.tasks_created.wrapping_add(1);
    let number = if turn.has(Switch::ReusesTaskId) { 0 } else { turn.state.tasks_created };
    let id = id_of(turn, number);
    let requested_ttl = task::ttl(&request.params["task"], Revision::V2025_11_25);
    let task = Task {
        id: id.clone(),
        request: request.clone(),
        caller: turn.client(request.connection).caller,
        number,
        status: TaskStatus::Working,
        created: now,
        updated: now,
        ttl: requested_ttl.unwrap_or(MAX_TASK_TTL).min(MAX_TASK_TTL),
        steps_done: 0,
        answers_received: 0,
        elicitation_id: None,
        waiters: Vec::new(),
        polls: Polls::default(),
    };

    let mut result = task.summary();
    if task.is_of_extension() {
        result["resultType"] = "task".into();
    } else {
        result = json!({"task": result});
    }

    turn.state.tasks.insert(id.clone(), task);
    turn.answer(request, result);
    turn.schedule(TASK_STEP_TIME, Job::ContinueTask(id));
}

fn id_of(turn: &Turn, number: u32) -> String {
    if turn.has(Switch::CountsTasks) {
        return format!("task-{number:08}");
    }
    format!("{:016x}{:016x}", turn.setup.random(("task", number)), turn.setup.random((number, "task")))
}
