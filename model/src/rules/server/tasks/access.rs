//! Finding a task by its id, and not at all if it is another caller's.

use super::{Notes, creation, input, listing, outcome, with_task};
use crate::{
    Method, Oddity,
    complaints::{mentions, says_absent},
    finding::breach,
    protocol::{PendingRequest, Response, Stream, Task},
    rule::prelude::*,
    rules::Judge,
    waits::IN_FLIGHT,
    wire,
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[
    &UNKNOWN_ID_CODE,
    &DURABLE,
    &ACTUAL_TTL,
    &PARAM_ID_WINS,
    &listing::INVALID_CURSOR_CODE,
    &listing::GETTABLE_IS_LISTED,
    &BOUND_TO_CALLER,
    &listing::LIST_OWN_ONLY,
    &listing::NO_LIST_WITHOUT_IDENTITY,
];

pub static UNKNOWN_ID_CODE: Rule = Rule {
    id: "tasks/unknown-id-code",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#protocol-errors",
        legacy: "basic/utilities/tasks#protocol-errors",
    },
    need: Need::Offer(Capability::Tasks),
    summary: "A request about a task that does not exist draws error -32602. The extension only recommends this for \
              `tasks/update` and `tasks/cancel`.",
    fix: "Look the task up first, and raise -32602.",
};

pub static PARAM_ID_WINS: Rule = Rule {
    id: "tasks/param-id-wins",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#associating-task-related-messages"),
    need: Need::Task(""),
    summary: "`taskId` says which task a request is about, whatever `related-task` in its `_meta` says.",
    fix: "Ignore that key in `tasks/get`, `tasks/result` and `tasks/cancel`.",
};

pub static BOUND_TO_CALLER: Rule = Rule {
    id: "tasks/bound-to-auth-context",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#security-implications",
        legacy: "basic/utilities/tasks#task-isolation-and-access-control",
    },
    need: Need::OtherCaller("--call with a tool that runs as a task"),
    summary: "A caller can neither read nor cancel another's task, even with its id.",
    fix: "Store the caller with the task, and compare on each request.",
};

pub(super) fn on_odd_response(judge: &mut Judge, response: &Response) {
    let request = response.request;

    // In the extension, `tasks/cancel` and `tasks/update` are only acknowledged, which does not say that anything
    // was done.
    let is_only_acknowledged = judge.is_modern() && request.method != Method::GetTask;

    match request.oddity {
        Some(Oddity::UndeclaredTasks) => {
            judge.expect_code(&creation::MISSING_CAPABILITY_CODE, response, wire::MISSING_CAPABILITY);
        }
        Some(Oddity::UnknownTask) => {
            judge.check(&UNKNOWN_ID_CODE, response.code() == Some(wire::INVALID_PARAMS), || {
                let found = response.instead_of("error -32602");
                if is_only_acknowledged { found.at_most(Level::Should) } else { found }
            });
        }
        Some(Oddity::ForeignTask) => with_task(judge, &request.name, |judge, task, _| {
            if response.result().is_some() && !is_only_acknowledged {
                let text = format!("The server answered `{}` for the task of another caller.", request.method.name());
                judge.fail(&BOUND_TO_CALLER, task.breach(text).at("/result"));
            } else if response.result().is_none() && task.is_retained(judge.now) {
                judge.pass(&BOUND_TO_CALLER);
            }
        }),
        Some(Oddity::OtherRelatedTask) => with_task(judge, &request.name, |judge, task, notes| {
            if request.method == Method::GetTask && must_be_known(judge, task) && notes.was_polled {
                let is_the_one = response.result().is_some_and(|state| state["taskId"] == request.name.as_str());
                judge.check(&PARAM_ID_WINS, is_the_one, || {
                    task.breach(format!("With another task in `_meta`, a poll drew {}.", response.describe()))
                });
            }
        }),
        Some(Oddity::StrayInput) => with_task(judge, &request.name, |judge, task, _| {
            if must_be_known(judge, task) && task.end().is_none() {
                judge.check(&input::STRAY_IGNORED, response.result().is_some(), || {
                    task.breach(format!("A response to nothing drew {}, not an acknowledgement.", response.describe()))
                });
            }
        }),
        _ => {}
    }
}

/// Whether the server has to find the task when it is asked on this connection.
fn must_be_known(judge: &Judge, task: &Task) -> bool {
    task.is_retained(judge.now) && task.connection == judge.id
}

/// A server that routes by `_meta` sends its response to a task that nobody waits on.
pub(crate) fn on_unanswered(judge: &mut Judge, request: &PendingRequest) {
    judge.fail(&PARAM_ID_WINS, breach(format!("The server answers other requests, but not {}.", request.describe())));
}

/// Whether the response says that the server no longer knows the task.
pub(super) fn says_task_is_gone(response: &Response) -> bool {
    let Some(error) = response.error() else { return false };
    let words = wire::text(&error["message"]);
    let says_gone = says_absent(words) || mentions(words, ["expired"]);

    // The error of `tasks/result` may be the call's own, so only a poll is sure to speak of the task.
    if response.request.method == Method::GetTask {
        says_gone || response.code() == Some(wire::INVALID_PARAMS)
    } else {
        says_gone && mentions(words, ["task"])
    }
}

pub static DURABLE: Rule = Rule {
    id: "tasks/durable-on-creation",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("/seps/2663-tasks-extension#task-creation"),
    need: Need::Task(""),
    summary: "A task can be polled as soon as it is announced.",
    fix: "Await the write to the store before answering the call.",
};

pub static ACTUAL_TTL: Rule = Rule {
    id: "tasks/actual-ttl-reported",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#tasks",
        legacy: "basic/utilities/tasks#ttl-and-resource-management",
    },
    need: Need::Task(""),
    summary: "A task gives the lifetime that is in force, or null for no limit, and is kept for that long unless it \
              is cancelled.",
    fix: "Always send the member, null included, and delete a task only when its time is up, not when its result is \
          read.",
};

pub(super) fn on_gone(judge: &mut Judge, task: &Task, notes: &mut Notes, response: &Response) {
    if response.request.method != Method::GetTask || !must_be_known(judge, task) {
        return;
    }
    notes.is_discredited = true;

    let found = |when: &str| task.breach(format!("A task was not known {when}: {}.", response.describe())).at("/error");
    if !judge.is_modern() {
        judge.fail(&ACTUAL_TTL, found("before its time was up"));
    } else if notes.was_polled {
        // The extension lets a lifetime change, so it may have been shortened since the last poll.
        judge.fail(&ACTUAL_TTL, found("before its time was up").at_most(Level::Should));
    } else {
        judge.fail(&DURABLE, found("at its first poll"));
    }
}

/// Says whether a poll was answered with the task that it named.
pub(super) fn check_identity(judge: &mut Judge, task: &Task, poll: &PendingRequest, state: &Value) -> bool {
    let is_other = state["taskId"].as_str().is_some_and(|id| id != poll.name);
    if is_other {
        let rule = if judge.is_modern() { &outcome::IS_OUTCOME } else { &PARAM_ID_WINS };
        judge.fail(rule, task.breach("A poll of one task was answered with another.").at("/result/taskId"));
    }
    !is_other
}

/// Notes whether only a caller other than its owner has asked to cancel a task.
pub(crate) fn on_head(judge: &mut Judge, stream: &Stream) {
    let Some(request) = judge.connection.first_request_of(stream) else { return };
    if request.method != Method::CancelTask {
        return;
    }

    with_task(judge, &request.name, |judge, task, notes| {
        if task.caller == judge.connection.link.caller {
            notes.foreign_cancel = None;
        } else if task.cancel == Some(request.order) {
            notes.foreign_cancel = Some(request.mark);
        }
    });
}

/// Whatever another caller's `tasks/cancel` was answered with, the owner's next poll shows whether it worked.
pub(super) fn on_shown_cancelled(judge: &mut Judge, task: &Task, notes: &Notes, poll: &PendingRequest) {
    let Some(cancellation) = notes.foreign_cancel else { return };

    let cancels_it = |request: &PendingRequest| request.method == Method::CancelTask && request.name == poll.name;
    if !judge.connection.requests.in_flight().any(cancels_it) {
        let found = task.breach("A task was cancelled at the request of another caller.");
        judge.fail(&BOUND_TO_CALLER, found.at("/result/status").citing([cancellation]));
    }
}

/// A poll has found the task.
pub(super) fn on_found(judge: &mut Judge, task: &Task, notes: &mut Notes, poll: &PendingRequest) {
    // Given time, even a store that lags has it.
    let is_prompt = poll.order == task.created.order + 1 || poll.at < task.created.at + IN_FLIGHT;
    if !notes.was_polled && is_prompt {
        judge.pass(&DURABLE);
    }
    notes.was_polled = true;

    listing::on_found(judge, task, notes, poll);
}
