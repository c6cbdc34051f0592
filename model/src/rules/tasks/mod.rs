//! Tasks: the core feature of 2025-11-25, and the extension that takes its place in 2026-07-28.

pub mod access;
pub mod creation;
pub mod input;
pub mod outcome;
pub mod requestor;
pub mod status;

use crate::{
    ABSENT, Capability, ListKind, Method, Oddity, Revision,
    judge::{Judge, Notice, Reply},
    state::{Ask, Moment, Task, TaskSupport},
    task,
    wire::{self, RequestId},
};
use serde_json::Value;

fn moment(j: &Judge) -> Moment {
    Moment { order: j.process.sent, at: j.now, mark: j.mark }
}

fn is_offered(j: &Judge) -> bool {
    j.connection.advertises(Capability::Tasks.during(j.revision()))
}

/// Judges something about a task, if it is one that is known.
fn with_task(j: &mut Judge, id: &str, judge: impl FnOnce(&mut Judge, &mut Task)) {
    let Some((id, mut task)) = j.process.tasks.remove_entry(id) else { return };
    if !task.is_ambiguous {
        judge(j, &mut task);
    }
    j.process.tasks.insert(id, task);
}

/// Whether a `tasks/result` for the task is waiting for its response.
fn is_result_awaited(j: &Judge, id: &str) -> bool {
    j.connection.asks().any(|(_, ask)| ask.method == Method::TaskResult && ask.name == id)
}

/// What is odd about the way in which a well-formed request uses tasks, or fails to.
pub(crate) fn classify(j: &Judge, ask: &Ask, params: &Value) -> Option<Oddity> {
    if ask.method.names_task() {
        let caller = j.process.tasks.get(&ask.name).map(|task| task.caller);
        return Some(match () {
            () if j.modern() && !ask.client.has(Capability::TasksExtension) => Oddity::UndeclaredTasks,
            () if ask.name.contains(ABSENT) => Oddity::UnknownTask,
            () if caller.is_some_and(|caller| caller != j.connection.link.caller) => Oddity::ForeignTask,
            () if task::related(params).is_some_and(|other| other != ask.name) => Oddity::OtherRelatedTask,
            () if wire::members(&params["inputResponses"]).any(|(key, _)| key.contains(ABSENT)) => Oddity::StrayInput,
            () => return None,
        });
    }
    if j.revision() != Revision::R4 {
        return None;
    }
    if ask.method != Method::CallTool || !j.connection.advertises(Capability::TaskCalls) {
        return params.get("task").map(|_| Oddity::StrayTask);
    }
    match (j.connection.catalog.item(ListKind::Tools, &ask.name)?.task_support, ask.is_task) {
        (TaskSupport::Forbidden, true) => Some(Oddity::ForbiddenTask),
        (TaskSupport::Required, false) => Some(Oddity::MissingTask),
        _ => None,
    }
}

pub(crate) fn on_request(j: &mut Judge, ask: &Ask, params: &Value) {
    match ask.method {
        Method::CancelTask => with_task(j, &ask.name, |_, task| _ = task.cancel.get_or_insert(ask.order)),
        Method::UpdateTask => with_task(j, &ask.name, |_, task| input::on_update(task, ask, params)),
        _ => {}
    }
}

pub(crate) fn on_reply(j: &mut Judge, reply: &Reply) {
    let ask = reply.ask;
    creation::on_reply(j, reply);
    if ask.method == Method::ListTasks {
        access::on_list(j, reply);
    } else if ask.method.is_vital_sign() {
        requestor::on_vital_sign(j, reply);
    }
    if !ask.method.names_task() || !is_offered(j) {
        return;
    }
    if ask.oddity.is_some() {
        return access::on_odd_reply(j, reply);
    }
    with_task(j, &ask.name, |j, task| match ask.method {
        _ if access::has_vanished(j, task, reply) => {}
        Method::GetTask => status::on_poll(j, task, reply),
        Method::TaskResult => outcome::on_result(j, task, reply),
        _ => status::on_command(j, task, reply),
    });
}

pub(crate) fn on_notice(j: &mut Judge, notice: &Notice) {
    match notice.method {
        Method::TaskStatusChanged | Method::TaskChanged if notice.method.span().has(j.revision()) => {
            status::on_notice(j, notice.params)
        }
        Method::Cancelled => requestor::on_cancelled(j, notice),
        Method::Acknowledged => creation::on_acknowledged(j, notice),
        _ => {}
    }
}

pub(crate) fn on_server_request(j: &mut Judge, id: &Value, method: Method, params: &Value) {
    if let Some(id) = RequestId::of(id).filter(|_| j.revision() == Revision::R4) {
        requestor::on_server_request(j, &id, method, params);
        input::on_server_request(j, id, method, params);
    }
}
