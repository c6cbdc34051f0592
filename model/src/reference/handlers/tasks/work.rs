//! Moves a task from status to status, and tells the clients that wait for it.

use super::{answer_with_outcome, details};
use crate::{
    ConnectionId, Method, TaskStatus,
    reference::{
        handlers::{reporting::TOTAL_STEPS, subscriptions},
        request::Request,
        switch::Switch,
        task::{TASK_STEP_TIME, Task},
        timers::Job,
        turn::Turn,
    },
};
use serde_json::json;

/// How often `asking_job` asks for input.
const ELICITATIONS_PER_TASK: u8 = 2;

/// Does the next step of a task's work.
pub fn do_step(turn: &mut Turn, id: &str) {
    let Some(task) = turn.state.tasks.get(id) else { return };
    match task.status {
        TaskStatus::Cancelled if turn.has(Switch::FinishesCancelledTasks) => {
            set_status(turn, id, TaskStatus::Completed);
        }
        TaskStatus::Working if needs_input(task) => set_status(turn, id, TaskStatus::InputRequired),
        TaskStatus::Working if task.steps_done + 1 < TOTAL_STEPS => {
            count_step(turn, id);
            turn.schedule(TASK_STEP_TIME, Job::ContinueTask(id.into()));
        }
        TaskStatus::Working => set_status(turn, id, final_status(turn, task)),
        _ => {}
    }
}

fn needs_input(task: &Task) -> bool {
    task.request.subject() == "asking_job"
        && task.answers_received < ELICITATIONS_PER_TASK
        && task.request.capabilities.can_elicit(false)
}

fn final_status(turn: &Turn, task: &Task) -> TaskStatus {
    // A tool's own error fails the task in 2025-11-25, and does not in the extension.
    let mut fails_on_tool_error = !task.is_of_extension();
    if turn.has(Switch::SwapsStatusOfToolErrors) {
        fails_on_tool_error = !fails_on_tool_error;
    }

    match task.outcome() {
        Err(_) => TaskStatus::Failed,
        Ok(result) if result["isError"] == true && fails_on_tool_error => TaskStatus::Failed,
        Ok(_) => TaskStatus::Completed,
    }
}

/// Counts a step as done. In 2025-11-25 that is reported as progress.
fn count_step(turn: &mut Turn, id: &str) {
    let Some(task) = turn.state.tasks.get_mut(id) else { return };
    task.steps_done = task.steps_done.saturating_add(1);

    if let Some(token) = task.request.progress_token()
        && !task.is_of_extension()
    {
        let params = json!({
            "progressToken": token,
            "progress": task.steps_done,
            "total": TOTAL_STEPS,
            "_meta": task.related_meta(),
        });
        let stand_in = task.stand_in();
        turn.notify(&stand_in, Method::Progress, params);
    }
}

pub(super) fn set_status(turn: &mut Turn, id: &str, status: TaskStatus) {
    let Some(task) = turn.state.tasks.get_mut(id) else { return };
    task.status = status;
    task.updated = turn.now;
    task.elicitation_id = None;

    let task = &turn.state.tasks[id];
    let stand_in = task.stand_in();
    let mut params = details(turn, task);
    if !task.is_of_extension() {
        turn.notify(&stand_in, Method::TaskStatusChanged, params);
        serve_waiters(turn, id);
        return;
    }

    let mut subscribers = Vec::new();
    for (connection, client) in &turn.state.clients {
        for (subscription_id, filter) in &client.subscriptions {
            if filter.tasks.contains(id) {
                subscribers.push(Request {
                    connection: *connection,
                    id: subscription_id.to_value(),
                    ..stand_in.clone()
                });
            }
        }
    }
    for subscriber in subscribers {
        params["_meta"] = subscriptions::meta_of(&subscriber.id);
        turn.notify(&subscriber, Method::TaskChanged, params.clone());
    }
}

/// 2025-11-25: gives the `tasks/result` requests the outcome, or sends the elicitation that has to be answered first.
pub(super) fn serve_waiters(turn: &mut Turn, id: &str) {
    let Some(task) = turn.state.tasks.get(id) else { return };
    let Some(last_waiter) = task.waiters.last() else { return };

    if task.status.is_terminal() {
        answer_waiters(turn, id);
    } else if task.status == TaskStatus::InputRequired && task.elicitation_id.is_none() {
        let mut elicitation = task.elicitation();
        elicitation.params["_meta"] = task.related_meta();
        let elicitation_id = turn.ask_client(&last_waiter.clone(), &elicitation);
        if let Some(task) = turn.state.tasks.get_mut(id) {
            task.elicitation_id = Some(elicitation_id);
        }
    }
}

fn answer_waiters(turn: &mut Turn, id: &str) {
    let Some(task) = turn.state.tasks.get_mut(id) else { return };
    let mut outcome = task.outcome();
    if let Ok(result) = &mut outcome {
        result["_meta"] = task.related_meta();
    }
    for waiter in std::mem::take(&mut task.waiters) {
        answer_with_outcome(turn, &waiter, outcome.clone());
    }

    if turn.has(Switch::ReportsAfterTask) {
        count_step(turn, id);
    }
    if turn.has(Switch::DropsReadTasks) {
        turn.state.tasks.remove(id);
    }
}

/// Lets a task go on after its elicitation was answered. Any answer will do, a refusal too.
pub(super) fn resume(turn: &mut Turn, id: &str) {
    if turn.has(Switch::IgnoresTaskInput) {
        return;
    }
    if let Some(task) = turn.state.tasks.get_mut(id) {
        task.answers_received += 1;
    }
    set_status(turn, id, TaskStatus::Working);
    turn.schedule(TASK_STEP_TIME, Job::ContinueTask(id.into()));
}

/// 2025-11-25: resumes the task that waits for the response with this id, if one does.
pub fn on_response(turn: &mut Turn, connection: ConnectionId, response_id: i64) {
    let is_waiting = |task: &&Task| task.request.connection == connection && task.elicitation_id == Some(response_id);
    if let Some(task) = turn.state.tasks.values().find(is_waiting) {
        resume(turn, &task.id.clone());
    }
}
