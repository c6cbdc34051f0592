//! 2025-11-25: the server as the one who asks for a task, which its client runs.

use crate::{
    Capability, Digest, Method, Revision, TaskStatus,
    finding::breach,
    judge::{Judge, Notification, Response},
    rule::prelude::*,
    state::{Delegated, Delegations},
    task,
    waits::NOTIFICATION_DELAY,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::time::Duration;

const MAX_KEPT: usize = 64;
/// One early poll may have a reason, such as a notification. This many in a row are a habit.
const HABIT: u8 = 2;

pub static RULES: &[&Rule] = &[&ONLY_WHEN_DECLARED, &POLL_INTERVAL, &POLLED_TO_END, &CURSOR_OPAQUE, &USES_TASKS_CANCEL];

pub static ONLY_WHEN_DECLARED: Rule = Rule {
    id: "tasks/only-when-declared",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#capability-negotiation"),
    need: Need::Sight("asks its client for a task"),
    summary: "The server asks for sampling or elicitation as a task only if the client declared that.",
    fix: "Check the client's `tasks.requests`, and send a plain request otherwise.",
};

pub static POLLED_TO_END: Rule = Rule {
    id: "tasks/polled-to-the-end",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#getting-tasks"),
    need: Need::Sight("asks its client for a task"),
    summary: "The server follows a task that it asked for to its end, or cancels it. The client works on it until \
              then.",
    fix: "Poll until the status is terminal, or send `tasks/cancel`.",
};

pub static CURSOR_OPAQUE: Rule = Rule {
    id: "tasks/list-cursor-opaque",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-listing"),
    need: Need::Sight("pages through its client's tasks"),
    summary: "The server sends a client's cursor back exactly as it came.",
    fix: "Pass `nextCursor` on without reading it.",
};

pub static USES_TASKS_CANCEL: Rule = Rule {
    id: "cancel/tasks-use-tasks-cancel",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/cancellation#behavior-requirements"),
    need: Need::Sight("cancels a task of its client's"),
    summary: "The server stops a client's task with `tasks/cancel`. `notifications/cancelled` names a request that \
              has been answered.",
    fix: "Send `tasks/cancel` once the task's id is known.",
};

pub(super) fn on_server_request(judge: &mut Judge, id: &RequestId, method: Method, params: &Value) {
    let mut delegations = std::mem::take(&mut judge.connection.delegations);
    let is_augmented = params.get("task").is_some();
    if is_augmented {
        let needed = [(Method::CreateMessage, Capability::TaskSampling), (Method::Elicit, Capability::TaskElicitation)];
        let is_declared =
            needed.iter().any(|(its, capability)| *its == method && judge.connection.client.has(*capability));
        judge.check(&ONLY_WHEN_DECLARED, is_declared, || {
            breach(format!("The server asked for `{}` as a task, which the client did not declare.", method.name()))
                .at("/params/task")
        });
    }
    if let Some(cursor) = params["cursor"].as_str().filter(|_| method == Method::ListTasks) {
        let is_issued = delegations.cursors.contains(&Digest::of(cursor));
        if is_issued || delegations.cursors.len() < MAX_KEPT {
            judge.check(&CURSOR_OPAQUE, is_issued, || {
                breach("The server sent a cursor that the client never gave it.").at("/params/cursor")
            });
        }
    }
    let named = Digest::of(wire::text(&params["taskId"]));
    match delegations.tasks.get_mut(&named).filter(|_| method.names_task()) {
        Some(task) if method == Method::GetTask => on_poll(judge, task),
        Some(_) => {
            judge.pass(&POLLED_TO_END);
            if method == Method::CancelTask {
                judge.pass(&USES_TASKS_CANCEL);
            }
            delegations.tasks.remove(&named);
        }
        None => {}
    }
    if (is_augmented || matches!(method, Method::GetTask | Method::ListTasks)) && delegations.open.len() < MAX_KEPT {
        delegations.open.insert(id.clone());
    }
    judge.connection.delegations = delegations;
}

pub static POLL_INTERVAL: Rule = Rule {
    id: "tasks/poll-interval-respected",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#getting-tasks"),
    need: Need::Sight("polls a task of its client's"),
    summary: "The server polls a client's task no faster than its `pollInterval`.",
    fix: "Wait for the interval of the latest answer.",
};

fn on_poll(judge: &mut Judge, task: &mut Delegated) {
    let (wait, was_polled) = (judge.now.saturating_sub(task.told.0), std::mem::replace(&mut task.was_polled, true));
    let Some(interval) = task.interval.filter(|_| was_polled) else { return };
    task.early = if wait < interval / 2 { task.early.saturating_add(1) } else { 0 };
    if task.early == 0 || task.early >= HABIT {
        judge.check(&POLL_INTERVAL, task.early == 0, || {
            let text =
                format!("The server polled a task after {} ms, not {} ms.", wait.as_millis(), interval.as_millis());
            breach(text).citing([task.told.1])
        });
    }
}

/// The client has answered a request of the server's.
pub(crate) fn on_client_response(judge: &mut Judge, id: &RequestId, result: &Value) {
    let Delegations { open, cursors, tasks } = &mut judge.connection.delegations;
    if !open.remove(id) {
        return;
    }
    cursors.extend(result["nextCursor"].as_str().filter(|_| cursors.len() < MAX_KEPT).map(Digest::of));
    let state = task::created(result, Revision::V2025_11_25).unwrap_or(result);
    let (key, told) = (Digest::of(wire::text(&state["taskId"])), (judge.now, judge.mark));
    let [_, interval] = task::times(state, Revision::V2025_11_25);
    if TaskStatus::of(state).is_some_and(TaskStatus::is_terminal) {
        if tasks.remove(&key).is_some() {
            judge.pass(&POLLED_TO_END);
        }
    } else if let Some(known) = tasks.get_mut(&key) {
        (known.told, known.interval) = (told, interval);
    } else if result.get("task").is_some() && tasks.len() < MAX_KEPT {
        tasks.insert(key, Delegated { request: id.clone(), told, interval, was_polled: false, early: 0 });
    }
}

pub(super) fn on_cancelled(judge: &mut Judge, notification: &Notification) {
    let request = RequestId::of(&notification.params["requestId"]);
    let tasks = &mut judge.connection.delegations.tasks;
    let Some((_, task)) = tasks.extract_if(.., |_, task| Some(&task.request) == request.as_ref()).next() else {
        return;
    };
    // Before its first poll the server may not have read the task's id, and so had no other way.
    if task.was_polled {
        let text = "The server cancelled a client's task with `notifications/cancelled`.";
        judge.fail(&USES_TASKS_CANCEL, breach(text).at("/method").citing([task.told.1]));
    }
}

/// When a task counts as abandoned if the server has not asked after it again.
pub(crate) fn due(task: &Delegated) -> Duration {
    task.told.0.saturating_add(NOTIFICATION_DELAY).saturating_add(task.interval.unwrap_or_default().saturating_mul(2))
}

/// Silence is judged at a check for life, and only once no call is left that the task could be for.
pub(super) fn on_vital_sign(judge: &mut Judge, response: &Response) {
    if judge.connection.delegations.tasks.is_empty()
        || judge.connection.pending_requests().any(|(_, request)| request.method.takes_input())
    {
        return;
    }
    let abandoned =
        judge.connection.delegations.tasks.extract_if(.., |_, task| due(task) <= response.request.at).last();
    if let Some((_, task)) = abandoned {
        let text = "The server asked its client for a task, and neither followed it to its end nor cancelled it.";
        judge.fail(&POLLED_TO_END, breach(text).citing([task.told.1]));
    }
}
