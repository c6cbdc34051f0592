//! Tasks: the core feature of 2025-11-25, and the extension that takes its place in 2026-07-28.

pub mod access;
pub mod creation;
pub mod ids;
pub mod input;
pub mod listing;
pub mod outcome;
pub mod progress;
pub mod requestor;
pub mod status;

use crate::{
    Capability, Mark, Method, Revision,
    finding::{Breach, breach},
    protocol::{self, Moment, Notification, Progress, Response, ServerRequest, Task},
    rules::Judge,
    wire::RequestId,
};
use compact_str::CompactString;
use serde_json::Value;
use std::collections::BTreeMap;

/// What the rules remember of each task that the state knows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProcessMemory {
    notes: BTreeMap<CompactString, Box<Notes>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Notes {
    /// The server has been seen to lose the task or to revive it, so that nothing more said of it can be judged.
    is_discredited: bool,
    was_polled: bool,
    /// Its creation took long, on a server that answered later requests meanwhile.
    was_held_back: bool,
    /// The `tasks/cancel` of another caller, as long as its owner has sent none.
    foreign_cancel: Option<Mark>,
    /// A whole listing left it out.
    unlisted: Option<Moment>,
    progress: Option<Progress>,
    outcome: outcome::Notes,
    input: input::Notes,
}

impl Task {
    /// A failure that names the task's tool and shows its creation.
    fn breach(&self, message: impl Into<String>) -> Breach {
        breach(message).about(&self.call.name).citing([self.call.mark, self.created.mark])
    }
}

fn is_offered(judge: &Judge) -> bool {
    judge.connection.advertises(Capability::Tasks.during(judge.revision()))
}

/// The task that the response announces in place of an outcome.
pub(super) fn announced<'a>(judge: &Judge, response: &Response<'a>) -> Option<&'a Value> {
    protocol::announced_task(response.request, response.outcome, judge.revision())
}

/// Runs a check on the task with this id, if it is known and can be judged.
fn with_task(judge: &mut Judge, id: &str, check: impl FnOnce(&mut Judge, &Task, &mut Notes)) {
    let Some(task) = judge.process.tasks.get(id) else { return };
    let Some((id, mut notes)) = judge.memory.process.tasks.notes.remove_entry(id) else { return };

    if !task.is_ambiguous && !notes.is_discredited {
        check(judge, task, &mut notes);
    }
    judge.memory.process.tasks.notes.insert(id, notes);
}

/// Whether a `tasks/result` for the task is waiting for its response.
fn is_result_awaited(judge: &Judge, id: &str) -> bool {
    judge.connection.requests.in_flight().any(|request| request.method == Method::TaskResult && request.name == id)
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    creation::on_response(judge, response);

    if request.method == Method::ListTasks {
        listing::on_response(judge, response);
    } else if request.method.is_vital_sign() {
        requestor::on_check_for_life(judge, request);
    } else if request.method.names_task() && is_offered(judge) {
        on_response_about_task(judge, response);
    }
}

fn on_response_about_task(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if request.oddity.is_some() {
        return access::on_odd_response(judge, response);
    }

    with_task(judge, &request.name, |judge, task, notes| {
        if access::says_task_is_gone(response) {
            return access::on_gone(judge, task, notes, response);
        }

        match request.method {
            Method::GetTask => status::on_poll(judge, task, notes, response),
            Method::TaskResult => outcome::on_result(judge, task, &mut notes.outcome, response),
            _ if judge.is_modern() => status::on_acknowledgement(judge, task, response),
            _ => status::on_cancellation(judge, task, notes, response),
        }
    });
}

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    match notification.method {
        Method::TaskStatusChanged | Method::TaskChanged if notification.method.span().has(judge.revision()) => {
            status::on_notification(judge, notification.params);
        }
        Method::Cancelled => requestor::on_cancelled(judge, notification),
        Method::Acknowledged => creation::on_acknowledged(judge, notification),
        _ => {}
    }
}

pub(crate) fn on_server_request(judge: &mut Judge, id: &RequestId, request: &ServerRequest) {
    if judge.revision() == Revision::V2025_11_25 {
        requestor::on_server_request(judge, id, request.method, request.params);
        input::on_server_request(judge, id, request.method, request.params);
    }
}
