//! The life of a task as polls, notifications and progress show it, and its cancellation.

use super::{access, creation::CREATE_PROMPT, input, is_result_awaited, moment, outcome, with_task};
use crate::{
    Level, Method, Revision, TaskStatus, Transport,
    finding::breach,
    judge::{Judge, Notification, Response, mentions},
    rule::prelude::*,
    rules::{
        effects::sightings,
        server::{fields, progress},
    },
    state::Task,
    task,
    waits::IN_FLIGHT,
    wire::{self, RequestId},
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
    &KEEPS_TOKEN,
    &PROGRESS_STOPS,
];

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

/// Takes in a task's state. `asked` is the order of the request that drew it; a notification has no sure place.
pub(super) fn observe(judge: &mut Judge, task: &mut Task, state: &Value, asked: Option<u32>, root: &str) {
    for key in ["createdAt", "lastUpdatedAt"] {
        if let Some(time) = state[key].as_str() {
            judge.check(&TIMESTAMPS, fields::is_timestamp(time), || {
                task.breach(format!("A task's `{key}` is {}.", wire::brief(&state[key]))).at(format!("{root}/{key}"))
            });
        }
    }
    let [ttl, poll_interval] = task::times(state, judge.revision());
    task.expires = task.expires.min(ttl.map_or(task.expires, |ttl| task.call.at.saturating_add(ttl)));
    task.poll_interval = poll_interval.or(task.poll_interval);
    let Some(status) = TaskStatus::of(state) else { return };
    let place = format!("{root}/status");
    match task.end {
        None if status.is_terminal() => {
            task.end = Some((status, moment(judge)));
            sightings::on_background_work(judge, false);
        }
        None => {}
        // The extension lets a server fail any task whose time has run out.
        Some(_) if judge.modern() && status == TaskStatus::Failed && judge.now >= task.expires => {}
        Some((ended, seen)) if asked > Some(seen.order) || status.is_terminal() && status != ended => {
            let rule = match ended == TaskStatus::Cancelled && !judge.modern() {
                true if status.is_terminal() => &STAYS_CANCELLED,
                true => &CANCELLED_BEFORE_RESPONSE,
                false => &TRANSITIONS,
            };
            judge.check(rule, status == ended, || {
                let text = format!("A task went from `{}` to `{}`.", ended.name(), status.name());
                task.breach(text).at(&place).citing([seen.mark])
            });
        }
        Some(_) => {}
    }
    outcome::on_status(judge, task, status, asked, &place);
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

pub(super) fn on_redundant_meta(judge: &mut Judge, response: &Response, result: &Value) {
    judge.check(&NO_REDUNDANT_META, task::related(result).is_none(), || {
        breach(format!("The result of `{}` has `related-task`.", response.request.method.name())).at("/result/_meta")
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

pub(super) fn on_poll(judge: &mut Judge, task: &mut Task, response: &Response) {
    let request = response.request;
    let Some(state) = response.result().filter(|state| access::is_the_one(judge, task, response, state)) else {
        return;
    };
    let status = TaskStatus::of(state);
    if let Some(stream) = request.stream.and_then(|stream| judge.connection.streams.open.get(&stream)) {
        judge.check(&GET_NOT_STREAMED, !stream.is_event_stream, || {
            task.breach("`tasks/get` was answered with an event stream.").about("")
        });
    }
    on_redundant_meta(judge, response, state);
    access::on_status(judge, task, response, status);
    if status == Some(TaskStatus::Failed) {
        judge.check(&FAILURE_EXPLAINED, !wire::text(&state["statusMessage"]).is_empty(), || {
            task.breach("A task has failed, and has no `statusMessage`.").at("/result/status")
        });
    }
    match status.filter(|_| !task.was_polled && task.cancel.is_none()) {
        Some(status) if !status.is_terminal() => judge.pass(&CREATE_PROMPT),
        Some(_) if task.was_held_back && request.at < task.created.at + IN_FLIGHT => {
            let took = (task.created.at - task.call.at).as_millis();
            judge.fail(
                &CREATE_PROMPT,
                task.breach(format!("A task was announced after {took} ms, with its work done.")),
            );
        }
        _ => {}
    }
    access::on_found(judge, task, request);
    observe(judge, task, state, Some(request.order), "/result");
    input::on_poll(judge, task, response, state);
    outcome::on_details(judge, task, state, "/result");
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

/// The reply to `tasks/cancel` or `tasks/update`.
pub(super) fn on_command(judge: &mut Judge, task: &mut Task, response: &Response) {
    if !judge.modern() && task.ended_before(response.request.order).is_some() {
        if judge.check(&CANCEL_TERMINAL_CODE, response.code() == Some(wire::INVALID_PARAMS), || {
            let ended = task.end.map(|(_, seen)| seen.mark);
            let text = format!("Cancelling a task that had ended drew {}, not error -32602.", response.describe());
            task.breach(text).citing(ended)
        }) {
            return;
        }
        task.is_ambiguous = true;
    }
    if judge.modern() && response.error().is_some() {
        return on_refused_command(judge, task, response);
    }
    let Some(result) = response.result().filter(|_| !task.is_ambiguous) else { return };
    if judge.modern() {
        judge.check(&ACK_EMPTY, result.get("taskId").or(result.get("status")).is_none(), || {
            task.breach(format!("`{}` was answered with the task.", response.request.method.name())).at("/result")
        });
        return;
    }
    on_redundant_meta(judge, response, result);
    if let Some(status) = TaskStatus::of(result) {
        judge.check(&CANCELLED_BEFORE_RESPONSE, status == TaskStatus::Cancelled, || {
            task.breach(format!("`tasks/cancel` was answered with the status `{}`.", status.name()))
                .at("/result/status")
        });
    }
    observe(judge, task, result, Some(response.request.order), "/result");
}

/// An update may be refused for its content, and a task may be deleted once it has been cancelled.
fn on_refused_command(judge: &mut Judge, task: &Task, response: &Response) {
    if task.cancel == Some(response.request.order) && judge.now < task.expires && task.connection == judge.id {
        let text = format!("Cancelling a task drew {}, not an acknowledgement.", response.describe());
        let found = task.breach(text).at("/error").citing(task.end.map(|(_, seen)| seen.mark));
        // This is also the code for a task that was deleted early, which is the lesser fault.
        let may_be_gone = response.code() == Some(wire::INVALID_PARAMS)
            && !mentions(response.complaint().unwrap_or_default(), ["terminal", "already", "completed", "finished"]);
        judge.fail(&ACK_EMPTY, if may_be_gone { found.at_most(Level::Should) } else { found });
    }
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

pub(super) fn on_notification(judge: &mut Judge, params: &Value) {
    with_task(judge, wire::text(&params["taskId"]), |judge, task| {
        judge.provocation = task.call.provocation();
        judge.check(&NOTIFICATION_NO_META, task::related(params).is_none(), || {
            task.breach("A status notification has `related-task`.").at("/params/_meta")
        });
        observe(judge, task, params, None, "/params");
        if judge.modern() {
            input::on_requests(judge, task, params, None, "/params");
        }
        outcome::on_details(judge, task, params, "/params");
    });
}

pub static KEEPS_TOKEN: Rule = Rule {
    id: "progress/task-keeps-token",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/progress#behavior-requirements"),
    need: Need::Task(" and reports progress"),
    summary: "A task reports progress under the token of the call that created it.",
    fix: "Store the token with the task, instead of using the task's id.",
};

pub static PROGRESS_STOPS: Rule = Rule {
    id: "progress/task-stops-when-terminal",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/progress#behavior-requirements"),
    need: Need::Task(" and reports progress"),
    summary: "A task that has ended reports no more progress.",
    fix: "Look at the status before each report, and stop the work of a cancelled task.",
};

/// Judges progress that no request in flight accounts for, and says whether it is a task's.
pub(crate) fn on_progress(judge: &mut Judge, notification: &Notification, token: &RequestId) -> bool {
    let related = task::related(notification.params);
    let own = judge
        .process
        .tasks
        .iter()
        .filter(|(_, task)| task.connection == judge.id && judge.revision() == Revision::V2025_11_25);
    let fitting =
        own.filter(|(id, task)| related.map_or(task.call.token.as_ref() == Some(token), |named| named == *id));
    let Some(id) = fitting.max_by_key(|(_, task)| task.created.order).map(|(id, _)| id.clone()) else { return false };
    // The token may since have been used again, by a plain request.
    let created = judge.process.tasks[&id].created.order;
    let is_reused = |ended: &crate::state::Finished| ended.token.as_ref() == Some(token) && ended.order > created;
    if related.is_none() && judge.connection.finished.values().any(is_reused) {
        return false;
    }
    with_task(judge, &id, |judge, task| {
        judge.provocation = task.call.provocation();
        judge.check(&KEEPS_TOKEN, task.call.token.as_ref() == Some(token), || {
            task.breach(format!("A task reported progress under the token {token}, which is not its call's."))
                .at("/params/progressToken")
        });
        // The token says which task is meant, so nothing is lost without the key.
        judge.check(&input::RELATED_META, related.is_some(), || {
            task.breach("A task's progress has no `related-task`.")
                .facet(Method::Progress.name())
                .at_most(Level::Should)
        });
        let is_one_channel = judge.transport() != Transport::Http;
        if is_one_channel {
            progress::on_value(judge, &mut task.call.progress, notification);
        }
        // Messages may be queued until `tasks/result` asks for them, and work takes a moment to stop.
        let late = task.end.filter(|(status, seen)| {
            let is_ordered = is_one_channel && *status != TaskStatus::Cancelled;
            !is_result_awaited(judge, &id) && (is_ordered || judge.now > seen.at + IN_FLIGHT)
        });
        judge.check(&PROGRESS_STOPS, late.is_none(), || {
            task.breach("A task reported progress after it had ended.").citing(late.map(|(_, seen)| seen.mark))
        });
    });
    true
}
