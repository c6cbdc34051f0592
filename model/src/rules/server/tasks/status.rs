//! The life of a task as polls and notifications show it, and its cancellation.

use super::{Notes, access, creation, input, outcome, progress, with_task};
use crate::{
    TaskStatus,
    complaints::mentions,
    finding::breach,
    protocol::{PendingRequest, Response, Task},
    rule::prelude::*,
    rules::{Judge, server::fields},
    task,
    waits::IN_FLIGHT,
    wire::{self, brief},
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[
    &TRANSITIONS,
    &TIMESTAMPS,
    &FAILURE_EXPLAINED,
    &GET_NOT_STREAMED,
    &NO_REDUNDANT_META,
    &NOTIFICATION_NO_META,
    &CANCEL_TERMINAL_CODE,
    &CANCELLED_BEFORE_RESPONSE,
    &STAYS_CANCELLED,
    &ACK_EMPTY,
    &progress::KEEPS_TOKEN,
    &progress::PROGRESS_STOPS,
];

pub static TIMESTAMPS: Rule = Rule {
    id: "tasks/timestamps",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#tasks",
        legacy: "basic/utilities/tasks#ttl-and-resource-management",
    },
    need: Need::Task(""),
    summary: "A task has `createdAt` and `lastUpdatedAt`, as ISO 8601 timestamps.",
    fix: "Format them like `2025-11-25T10:30:00Z`.",
};

/// Judges a task's state, wherever it is shown. `asked` is the order of the request that drew it. A notification has
/// no sure place among the requests.
pub(super) fn on_state(
    judge: &mut Judge,
    task: &Task,
    notes: &mut Notes,
    state: &Value,
    asked: Option<u32>,
    root: &str,
) {
    for key in ["createdAt", "lastUpdatedAt"] {
        if let Some(time) = state[key].as_str() {
            judge.check(&TIMESTAMPS, fields::is_timestamp(time), || {
                task.breach(format!("A task's `{key}` is {}.", brief(&state[key]))).at(format!("{root}/{key}"))
            });
        }
    }

    let Some(status) = TaskStatus::of(state) else { return };
    let place = format!("{root}/status");
    check_stays_ended(judge, task, status, asked, &place);
    outcome::on_status(judge, task, &mut notes.outcome, status, asked, &place);
}

pub static TRANSITIONS: Rule = Rule {
    id: "tasks/valid-transitions",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25)), (Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#task-status",
        legacy: "basic/utilities/tasks#task-status-lifecycle",
    },
    need: Need::Task(""),
    summary: "A task that is `completed`, `failed` or `cancelled` stays so. Clients stop polling at the first of \
              these.",
    fix: "Change the status in one place, which refuses to leave a terminal one.",
};

pub static CANCELLED_BEFORE_RESPONSE: Rule = Rule {
    id: "tasks/cancelled-before-response",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-cancellation"),
    need: Need::Task(" and takes a while"),
    summary: "When `tasks/cancel` is answered, the task is already `cancelled`.",
    fix: "Store the new status before answering, without waiting for the work to stop.",
};

pub static STAYS_CANCELLED: Rule = Rule {
    id: "tasks/cancelled-stays-cancelled",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-cancellation"),
    need: Need::Task(" and takes a while"),
    summary: "A cancelled task stays `cancelled`, even if its work runs to the end.",
    fix: "Drop the outcome of a task that has already ended.",
};

fn check_stays_ended(judge: &mut Judge, task: &Task, status: TaskStatus, asked: Option<u32>, place: &str) {
    let Some((ended_as, ended)) = task.end() else { return };

    // The extension lets a server fail any task whose time has run out.
    if judge.is_modern() && status == TaskStatus::Failed && judge.now >= task.expires {
        return;
    }

    // An earlier status may have been on its way. A second terminal one is wrong in any order.
    let is_later = asked > Some(ended.order);
    let is_second_end = status.is_terminal() && status != ended_as;
    if !is_later && !is_second_end {
        return;
    }

    let rule = if ended_as != TaskStatus::Cancelled || judge.is_modern() {
        &TRANSITIONS
    } else if status.is_terminal() {
        &STAYS_CANCELLED
    } else {
        &CANCELLED_BEFORE_RESPONSE
    };
    judge.check(rule, status == ended_as, || {
        let text = format!("A task went from `{}` to `{}`.", ended_as.name(), status.name());
        task.breach(text).at(place).citing([ended.mark])
    });
}

pub static NO_REDUNDANT_META: Rule = Rule {
    id: "tasks/no-redundant-related-meta",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#associating-task-related-messages"),
    need: Need::Task(""),
    summary: "The results of `tasks/get`, `tasks/list` and `tasks/cancel` have no `related-task` in `_meta`.",
    fix: "Add it only to the result of `tasks/result`.",
};

pub(super) fn check_redundant_meta(judge: &mut Judge, request: &PendingRequest, result: &Value) {
    judge.check(&NO_REDUNDANT_META, task::related(result).is_none(), || {
        breach(format!("The result of `{}` has `related-task`.", request.method.name())).at("/result/_meta")
    });
}

pub static FAILURE_EXPLAINED: Rule = Rule {
    id: "tasks/failure-has-status-message",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#task-execution-errors",
        legacy: "basic/utilities/tasks#task-execution-errors",
    },
    need: Need::Task(" and fails"),
    summary: "A task that has failed says why in `statusMessage`.",
    fix: "Set it to the error's message when the task fails.",
};

pub static GET_NOT_STREAMED: Rule = Rule {
    id: "tasks/get-not-streamed",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/utilities/tasks#input-required-status"),
    need: Need::Task(""),
    summary: "`tasks/get` is answered in plain JSON, since a client that polls has no use for a stream.",
    fix: "Answer that method as `application/json`.",
};

/// The response to `tasks/get`.
pub(super) fn on_poll(judge: &mut Judge, task: &Task, notes: &mut Notes, response: &Response) {
    let poll = response.request;
    let Some(state) = response.result() else { return };
    if !access::check_identity(judge, task, poll, state) {
        return;
    }

    if let Some(stream) = poll.stream.and_then(|stream| judge.connection.streams.get(stream)) {
        judge.check(&GET_NOT_STREAMED, !stream.is_event_stream(), || {
            task.breach("`tasks/get` was answered with an event stream.").about("")
        });
    }
    check_redundant_meta(judge, poll, state);

    let status = TaskStatus::of(state);
    if status == Some(TaskStatus::Cancelled) {
        access::on_shown_cancelled(judge, task, notes, poll);
    }
    if status == Some(TaskStatus::Failed) {
        judge.check(&FAILURE_EXPLAINED, !wire::text(&state["statusMessage"]).is_empty(), || {
            task.breach("A task has failed, and has no `statusMessage`.").at("/result/status")
        });
    }
    if let Some(status) = status
        && !notes.was_polled
        && task.cancel.is_none()
    {
        on_first_poll(judge, task, notes, poll, status);
    }

    access::on_found(judge, task, notes, poll);
    on_state(judge, task, notes, state, Some(poll.order), "/result");

    if judge.is_modern() {
        on_details(judge, task, notes, state, Some(poll.order), "/result");
    } else {
        input::on_poll(judge, task, &mut notes.input, poll, state);
    }
}

/// The first poll shows whether the task was announced before its work was done.
fn on_first_poll(judge: &mut Judge, task: &Task, notes: &Notes, poll: &PendingRequest, status: TaskStatus) {
    if !status.is_terminal() {
        judge.pass(&creation::CREATE_PROMPT);
    } else if notes.was_held_back && poll.at < task.created.at + IN_FLIGHT {
        let took = (task.created.at - task.call.at).as_millis();
        let found = task.breach(format!("A task was announced after {took} ms, with its work done."));
        judge.fail(&creation::CREATE_PROMPT, found);
    }
}

/// 2026-07-28: the state also holds what the task asks for, and what it has come to.
fn on_details(judge: &mut Judge, task: &Task, notes: &mut Notes, state: &Value, asked: Option<u32>, root: &str) {
    input::on_state(judge, task, &mut notes.input, state, asked, root);
    outcome::on_state(judge, task, &mut notes.outcome, state, root);
}

pub static CANCEL_TERMINAL_CODE: Rule = Rule {
    id: "tasks/cancel-terminal-code",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-cancellation"),
    need: Need::Task(""),
    summary: "Cancelling a task that has ended draws error -32602.",
    fix: "Look at the status first.",
};

/// 2025-11-25: the response to `tasks/cancel`.
pub(super) fn on_cancellation(judge: &mut Judge, task: &Task, notes: &mut Notes, response: &Response) {
    let request = response.request;

    if task.has_ended_before(request.order) {
        let is_refused = response.code() == Some(wire::INVALID_PARAMS);
        notes.is_discredited = !is_refused;

        judge.check(&CANCEL_TERMINAL_CODE, is_refused, || {
            let text = format!("Cancelling a task that had ended drew {}, not error -32602.", response.describe());
            task.breach(text).citing(task.end().map(|(_, ended)| ended.mark))
        });
        return;
    }

    let Some(state) = response.result() else { return };
    check_redundant_meta(judge, request, state);

    if let Some(status) = TaskStatus::of(state) {
        judge.check(&CANCELLED_BEFORE_RESPONSE, status == TaskStatus::Cancelled, || {
            let text = format!("`tasks/cancel` was answered with the status `{}`.", status.name());
            task.breach(text).at("/result/status")
        });
    }
    on_state(judge, task, notes, state, Some(request.order), "/result");
}

pub static ACK_EMPTY: Rule = Rule {
    id: "tasks/acknowledgement-is-empty",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("/seps/2663-tasks-extension#task-cancellation"),
    need: Need::Task(""),
    summary: "`tasks/update` and `tasks/cancel` are acknowledged with an empty result. A client may cancel a task \
              that has just ended.",
    fix: "Return only `resultType`, whatever the status. Clients poll for that.",
};

/// 2026-07-28: the response to `tasks/cancel` or `tasks/update`.
pub(super) fn on_acknowledgement(judge: &mut Judge, task: &Task, response: &Response) {
    let request = response.request;

    if let Some(result) = response.result() {
        judge.check(&ACK_EMPTY, result.get("taskId").is_none() && result.get("status").is_none(), || {
            task.breach(format!("`{}` was answered with the task.", request.method.name())).at("/result")
        });
    }

    // An update may be refused for its content, and a task may be deleted once it has been cancelled.
    let is_first_cancellation = task.cancel == Some(request.order);
    if response.error().is_some() && is_first_cancellation && judge.now < task.expires && task.connection == judge.id {
        on_refused_cancellation(judge, task, response);
    }
}

fn on_refused_cancellation(judge: &mut Judge, task: &Task, response: &Response) {
    let text = format!("Cancelling a task drew {}, not an acknowledgement.", response.describe());
    let mut found = task.breach(text).at("/error").citing(task.end().map(|(_, ended)| ended.mark));

    // This is also the code for a task that was deleted early, which is the lesser fault.
    let words = response.complaint().unwrap_or_default();
    let says_it_has_ended = mentions(words, ["terminal", "already", "completed", "finished"]);
    if response.code() == Some(wire::INVALID_PARAMS) && !says_it_has_ended {
        found = found.at_most(Level::Should);
    }
    judge.fail(&ACK_EMPTY, found);
}

pub static NOTIFICATION_NO_META: Rule = Rule {
    id: "tasks/status-notification-no-related-meta",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-notifications"),
    need: Need::Task(" and announces its status"),
    summary: "A status notification has no `related-task` in `_meta`.",
    fix: "Send it outside the task's own context.",
};

pub(super) fn on_notification(judge: &mut Judge, state: &Value) {
    with_task(judge, wire::text(&state["taskId"]), |judge, task, notes| {
        judge.provocation = task.call.provocation();
        judge.check(&NOTIFICATION_NO_META, task::related(state).is_none(), || {
            task.breach("A status notification has `related-task`.").at("/params/_meta")
        });

        on_state(judge, task, notes, state, None, "/params");
        if judge.is_modern() {
            on_details(judge, task, notes, state, None, "/params");
        }
    });
}
