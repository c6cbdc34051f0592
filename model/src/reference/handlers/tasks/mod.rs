//! Tasks, as 2025-11-25 has them and as the extension of 2026-07-28 does.
//!
//! [`creation`] starts a task, [`work`] moves it along, and [`requests`] answers what clients ask about it.

mod creation;
mod requests;
mod work;

pub use creation::{call, is_concerned};
pub use requests::{cancel, get, list, result, update};
pub use work::{do_step, on_response};

use crate::{
    Oddity, TaskStatus,
    reference::{
        request::Request,
        switch::Switch,
        task::{Outcome, Task},
        turn::Turn,
    },
    task, wire,
};
use serde_json::{Value, json};

/// A task belongs to its session, or in the stateless era to its caller.
pub fn is_own(turn: &Turn, request: &Request, task: &Task) -> bool {
    if request.revision.is_modern() {
        task.is_of_extension() && task.caller == turn.client(request.connection).caller
    } else {
        !task.is_of_extension() && task.request.connection == request.connection
    }
}

/// Refuses a stateless request because it does not declare the tasks extension.
pub fn demand_extension(turn: &mut Turn, request: &Request, oddity: Option<Oddity>) {
    let data = json!({"requiredCapabilities": {"extensions": {task::EXTENSION: {}}}});
    let reason = "This needs a client with the tasks extension.";
    turn.refuse_with_data(request, oddity, wire::MISSING_CAPABILITY, reason, data);
}

fn answer_with_outcome(turn: &mut Turn, request: &Request, outcome: Outcome) {
    match outcome {
        Ok(result) => turn.answer(request, result),
        Err(reason) => turn.fail(request, wire::INTERNAL_ERROR, reason),
    }
}

/// The key in `inputRequests` of what the task asks now.
fn input_key(turn: &Turn, task: &Task) -> String {
    let number = if turn.has(Switch::ReusesInputKey) { 0 } else { task.answers_received };
    format!("question-{number}")
}

/// The task's summary. The extension adds what the task waits for, or what it came to.
fn details(turn: &Turn, task: &Task) -> Value {
    let mut details = task.summary();
    if !task.is_of_extension() {
        return details;
    }

    match task.status {
        TaskStatus::Working | TaskStatus::Cancelled => {}
        TaskStatus::InputRequired => {
            details["inputRequests"][input_key(turn, task)] = task.elicitation().to_input_request();
        }
        TaskStatus::Completed | TaskStatus::Failed => match task.outcome() {
            Ok(result) => details["result"] = result,
            Err(reason) => details["error"] = json!({"code": wire::INTERNAL_ERROR, "message": reason}),
        },
    }
    details
}
