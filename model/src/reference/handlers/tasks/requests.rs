//! The `tasks/*` methods.

use super::{demand_extension, details, input_key, is_own, work};
use crate::{
    Capability, Method, Oddity, TaskStatus,
    reference::{handlers::lists, request::Request, switch::Switch, task::Task, timers::Job, turn::Turn},
    task, wire,
};
use serde_json::{Value, json};
use std::time::Duration;

/// A cursor of `tasks/list` is this and the number of the last task on the page before.
const CURSOR_PREFIX: &str = "after-task-";

/// The id of the task that the request names, if its sender may reach it. Otherwise the request is refused.
fn find_or_refuse(turn: &mut Turn, request: &Request) -> Option<String> {
    if request.revision.is_modern() && !request.capabilities.has(Capability::TasksExtension) {
        demand_extension(turn, request, Some(Oddity::UndeclaredTasks));
        return None;
    }

    let is_open_to_all = match request.method {
        Method::GetTask => turn.has(Switch::SharesTasks),
        Method::CancelTask => turn.has(Switch::LetsAnyoneCancel),
        _ => false,
    };
    match turn.state.tasks.get(wire::text(&request.params["taskId"])) {
        Some(task) if is_open_to_all || is_own(turn, request, task) => Some(task.id.clone()),
        _ => {
            refuse_as_unknown(turn, request);
            None
        }
    }
}

fn refuse_as_unknown(turn: &mut Turn, request: &Request) {
    turn.refuse(request, Oddity::UnknownTask, wire::INVALID_PARAMS, "Task not found.");
}

pub fn get(turn: &mut Turn, request: &Request) {
    let Some(id) = find_or_refuse(turn, request) else { return };
    let mut result = details(turn, &turn.state.tasks[&id]);

    let stores_late = turn.has(Switch::StoresTasksLate);
    let reopens = turn.has(Switch::ReopensTasks);
    if (stores_late || reopens)
        && let Some(task) = turn.state.tasks.get_mut(&id)
    {
        let earlier_polls = task.polls;
        task.polls.total = earlier_polls.total.saturating_add(1);
        if task.status == TaskStatus::Completed {
            task.polls.since_completion = earlier_polls.since_completion.saturating_add(1);
        }

        if stores_late && earlier_polls.total == 0 {
            refuse_as_unknown(turn, request);
            return;
        }
        if reopens && earlier_polls.since_completion > 0 {
            result["status"] = TaskStatus::Working.name().into();
        }
    }

    let oddity = task::related(&request.params).map(|_| Oddity::OtherRelatedTask);
    turn.answer_odd(request, oddity, result);
}

/// 2025-11-25: answers once the task has ended.
pub fn result(turn: &mut Turn, request: Request) {
    let Some(id) = find_or_refuse(turn, &request) else { return };
    if turn.has(Switch::TaskResultDoesNotBlock) && !turn.state.tasks[&id].status.is_terminal() {
        turn.fail(&request, wire::INTERNAL_ERROR, "The task has not ended yet.");
        return;
    }

    if let Some(task) = turn.state.tasks.get_mut(&id) {
        task.waiters.push(request);
    }
    work::serve_waiters(turn, &id);
}

/// The extension: takes the answer to what a task has asked.
pub fn update(turn: &mut Turn, request: &Request) {
    let Some(id) = find_or_refuse(turn, request) else { return };
    let task = &turn.state.tasks[&id];
    let has_answer = request.params["inputResponses"].get(input_key(turn, task)).is_some();

    if has_answer && task.status == TaskStatus::InputRequired {
        turn.answer(request, json!({}));
        work::resume(turn, &id);
    } else {
        turn.answer_odd(request, Some(Oddity::StrayInput), json!({}));
    }
}

pub fn cancel(turn: &mut Turn, request: &Request) {
    let Some(id) = find_or_refuse(turn, request) else { return };
    let task = &turn.state.tasks[&id];
    let has_ended = task.status.is_terminal();
    let mut summary = task.summary();

    if has_ended && (!request.revision.is_modern() || turn.has(Switch::RefusesLateTaskCancellation)) {
        turn.fail(request, wire::INVALID_PARAMS, "The task has already ended.");
        return;
    }
    if !has_ended {
        work::set_status(turn, &id, TaskStatus::Cancelled);
        // A fault may have dropped the task by now.
        if let Some(task) = turn.state.tasks.get(&id) {
            summary = task.summary();
        }
    }

    turn.answer(request, if request.revision.is_modern() { json!({}) } else { summary });
    if turn.has(Switch::FinishesCancelledTasks) {
        turn.schedule(Duration::ZERO, Job::ContinueTask(id));
    }
}

pub fn list(turn: &mut Turn, request: &Request) {
    let cursor = request.params["cursor"].as_str();
    let last_seen: Option<u32> = cursor.and_then(|cursor| cursor.strip_prefix(CURSOR_PREFIX)?.parse().ok());
    if cursor.is_some() && last_seen.is_none() {
        lists::refuse_cursor(turn, request);
        return;
    }

    let is_shown = |task: &Task| turn.has(Switch::ListsAllTasks) || is_own(turn, request, task);
    let is_unseen = |task: &Task| last_seen.is_none_or(|last| task.number > last);
    let mut tasks: Vec<_> = turn.state.tasks.values().filter(|task| is_unseen(task) && is_shown(task)).collect();
    tasks.sort_by_key(|task| task.number);

    let (page, rest) = tasks.split_at(tasks.len().min(turn.setup.world.page_size));
    let mut result = json!({"tasks": page.iter().map(|task| task.summary()).collect::<Value>()});
    if let Some(last) = page.last()
        && !rest.is_empty()
    {
        result["nextCursor"] = format!("{CURSOR_PREFIX}{}", last.number).into();
    }
    turn.answer(request, result);
}
