//! Tasks: the core feature of 2025-11-25, and the extension that takes its place in 2026-07-28.

pub mod access;
pub mod creation;
pub mod input;
pub mod outcome;
pub mod requestor;
pub mod status;

use crate::{
    ABSENT, Capability, ListKind, Method, Oddity, Revision,
    judge::{Judge, Notification, Response},
    state::{Moment, PendingRequest, Task, TaskSupport},
    task,
    wire::{self, RequestId},
};
use serde_json::Value;

fn moment(judge: &Judge) -> Moment {
    Moment { order: judge.process.sent, at: judge.now, mark: judge.mark }
}

fn is_offered(judge: &Judge) -> bool {
    judge.connection.advertises(Capability::Tasks.during(judge.revision()))
}

/// Judges something about a task, if it is one that is known.
fn with_task(judge: &mut Judge, id: &str, check: impl FnOnce(&mut Judge, &mut Task)) {
    let Some((id, mut task)) = judge.process.tasks.remove_entry(id) else { return };
    if !task.is_ambiguous {
        check(judge, &mut task);
    }
    judge.process.tasks.insert(id, task);
}

/// Whether a `tasks/result` for the task is waiting for its response.
fn is_result_awaited(judge: &Judge, id: &str) -> bool {
    judge.connection.pending_requests().any(|(_, request)| request.method == Method::TaskResult && request.name == id)
}

/// What is odd about the way in which a well-formed request uses tasks, or fails to.
pub(crate) fn classify(judge: &Judge, request: &PendingRequest, params: &Value) -> Option<Oddity> {
    if request.method.names_task() {
        let caller = judge.process.tasks.get(&request.name).map(|task| task.caller);
        return Some(match () {
            () if judge.modern() && !request.client.has(Capability::TasksExtension) => Oddity::UndeclaredTasks,
            () if request.name.contains(ABSENT) => Oddity::UnknownTask,
            () if caller.is_some_and(|caller| caller != judge.connection.link.caller) => Oddity::ForeignTask,
            () if task::related(params).is_some_and(|other| other != request.name) => Oddity::OtherRelatedTask,
            () if wire::members(&params["inputResponses"]).any(|(key, _)| key.contains(ABSENT)) => Oddity::StrayInput,
            () => return None,
        });
    }
    if judge.revision() != Revision::V2025_11_25 {
        return None;
    }
    if request.method != Method::CallTool || !judge.connection.advertises(Capability::TaskCalls) {
        return params.get("task").map(|_| Oddity::StrayTask);
    }
    match (judge.connection.catalog.item(ListKind::Tools, &request.name)?.task_support, request.is_task) {
        (TaskSupport::Forbidden, true) => Some(Oddity::ForbiddenTask),
        (TaskSupport::Required, false) => Some(Oddity::MissingTask),
        _ => None,
    }
}

pub(crate) fn on_request(judge: &mut Judge, request: &PendingRequest, params: &Value) {
    match request.method {
        Method::CancelTask => with_task(judge, &request.name, |_, task| _ = task.cancel.get_or_insert(request.order)),
        Method::UpdateTask => with_task(judge, &request.name, |_, task| input::on_update(task, request, params)),
        _ => {}
    }
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    creation::on_response(judge, response);
    if request.method == Method::ListTasks {
        access::on_list(judge, response);
    } else if request.method.is_vital_sign() {
        requestor::on_vital_sign(judge, response);
    }
    if !request.method.names_task() || !is_offered(judge) {
        return;
    }
    if request.oddity.is_some() {
        return access::on_odd_response(judge, response);
    }
    with_task(judge, &request.name, |judge, task| match request.method {
        _ if access::has_vanished(judge, task, response) => {}
        Method::GetTask => status::on_poll(judge, task, response),
        Method::TaskResult => outcome::on_result(judge, task, response),
        _ => status::on_command(judge, task, response),
    });
}

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    match notification.method {
        Method::TaskStatusChanged | Method::TaskChanged if notification.method.span().has(judge.revision()) => {
            status::on_notification(judge, notification.params)
        }
        Method::Cancelled => requestor::on_cancelled(judge, notification),
        Method::Acknowledged => creation::on_acknowledged(judge, notification),
        _ => {}
    }
}

pub(crate) fn on_server_request(judge: &mut Judge, id: &Value, method: Method, params: &Value) {
    if let Some(id) = RequestId::of(id).filter(|_| judge.revision() == Revision::V2025_11_25) {
        requestor::on_server_request(judge, &id, method, params);
        input::on_server_request(judge, id, method, params);
    }
}
