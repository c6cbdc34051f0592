//! Finding a task: by its id, in the list, and not at all if it is another caller's.

use super::{input::STRAY_IGNORED, moment, status, with_task};
use crate::{
    Access, Digest, Level, Method, Oddity, TaskStatus,
    finding::breach,
    judge::{Judge, Response, says_absent},
    rule::prelude::*,
    state::{PendingRequest, Task, TaskListing},
    waits::IN_FLIGHT,
    wire,
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[
    &UNKNOWN_ID_CODE,
    &DURABLE,
    &ACTUAL_TTL,
    &PARAM_ID_WINS,
    &INVALID_CURSOR_CODE,
    &GETTABLE_IS_LISTED,
    &BOUND_TO_CALLER,
    &LIST_OWN_ONLY,
    &NO_LIST_WITHOUT_IDENTITY,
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
    let is_only_command = judge.modern() && request.method != Method::GetTask;
    match request.oddity {
        Some(Oddity::UndeclaredTasks) => {
            judge.expect_code(&super::creation::MISSING_CAPABILITY_CODE, response, wire::MISSING_CAPABILITY)
        }
        Some(Oddity::UnknownTask) => {
            judge.check(&UNKNOWN_ID_CODE, response.code() == Some(wire::INVALID_PARAMS), || {
                let found = response.instead_of("error -32602");
                if is_only_command { found.at_most(Level::Should) } else { found }
            });
        }
        _ => {}
    }
    with_task(judge, &request.name, |judge, task| {
        let is_live = task.is_retained(judge.now) && task.connection == judge.id;
        match (request.oddity, response.result()) {
            // An empty acknowledgement does not say that anything was done.
            (Some(Oddity::ForeignTask), Some(_)) if !is_only_command => {
                let text = format!("The server answered `{}` for the task of another caller.", request.method.name());
                judge.fail(&BOUND_TO_CALLER, task.breach(text).at("/result"));
            }
            (Some(Oddity::ForeignTask), None) if task.is_retained(judge.now) => judge.pass(&BOUND_TO_CALLER),
            (Some(Oddity::OtherRelatedTask), result)
                if request.method == Method::GetTask && is_live && task.was_polled =>
            {
                judge.check(
                    &PARAM_ID_WINS,
                    result.is_some_and(|state| state["taskId"] == request.name.as_str()),
                    || task.breach(format!("With another task in `_meta`, a poll drew {}.", response.describe())),
                );
            }
            (Some(Oddity::StrayInput), result) if is_live && task.end.is_none() => {
                judge.check(&STRAY_IGNORED, result.is_some(), || {
                    task.breach(format!("A response to nothing drew {}, not an acknowledgement.", response.describe()))
                });
            }
            _ => {}
        }
    });
}

/// A server that routes by `_meta` sends its response to a task that nobody waits on.
pub(crate) fn on_unanswered(judge: &mut Judge, request: &PendingRequest) {
    judge.fail(&PARAM_ID_WINS, breach(format!("The server answers other requests, but not {}.", request.describe())));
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

/// Says whether the server no longer knows the task, and judges whether it still had to.
pub(super) fn has_vanished(judge: &mut Judge, task: &mut Task, response: &Response) -> bool {
    let is_gone = |words: &str| says_absent(words) || words.to_lowercase().contains("expired");
    // The error of `tasks/result` may be the call's own, so only a poll is sure to speak of the task.
    let is_poll = response.request.method == Method::GetTask;
    let complaint = response.complaint().filter(|_| response.error().is_some());
    let has_vanished = match is_poll {
        true => response.code() == Some(wire::INVALID_PARAMS) || complaint.is_some_and(is_gone),
        false => complaint.is_some_and(|words| is_gone(words) && words.to_lowercase().contains("task")),
    };
    if has_vanished && is_poll && task.is_retained(judge.now) && task.connection == judge.id {
        let found = |when| task.breach(format!("A task was not known {when}: {}.", response.describe())).at("/error");
        match (judge.modern(), task.was_polled) {
            (true, false) => judge.fail(&DURABLE, found("at its first poll")),
            // The extension lets a lifetime change, so it may have been shortened since the last poll.
            (true, true) => judge.fail(&ACTUAL_TTL, found("before its time was up").at_most(Level::Should)),
            (false, _) => judge.fail(&ACTUAL_TTL, found("before its time was up")),
        }
        task.is_ambiguous = true;
    }
    has_vanished
}

/// Says whether a poll was answered with the task that it named.
pub(super) fn is_the_one(judge: &mut Judge, task: &Task, response: &Response, state: &Value) -> bool {
    let is_other = state["taskId"].as_str().is_some_and(|id| id != response.request.name);
    if is_other {
        let rule = if judge.modern() { &super::outcome::IS_OUTCOME } else { &PARAM_ID_WINS };
        judge.fail(rule, task.breach("A poll of one task was answered with another.").at("/result/taskId"));
    }
    !is_other
}

/// Whatever another caller's `tasks/cancel` was answered with, the owner's next poll shows whether it worked.
pub(super) fn on_status(judge: &mut Judge, task: &Task, poll: &Response, status: Option<TaskStatus>) {
    let Some(cancellation) = task.foreign_cancel else { return };
    let is_owner_cancelling = judge
        .connection
        .pending_requests()
        .any(|(_, request)| request.method == Method::CancelTask && request.name == poll.request.name);

    if status == Some(TaskStatus::Cancelled) && !is_owner_cancelling {
        let found = task.breach("A task was cancelled at the request of another caller.");
        judge.fail(&BOUND_TO_CALLER, found.at("/result/status").citing([cancellation]));
    }
}

pub static GETTABLE_IS_LISTED: Rule = Rule {
    id: "tasks/gettable-is-listed",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-listing"),
    need: Need::Task(", on a server that lists tasks"),
    summary: "Every task that can be polled is in `tasks/list`, on one page or another.",
    fix: "List finished tasks too, and give `nextCursor` whenever a page is cut short.",
};

/// A poll has found the task.
pub(super) fn on_found(judge: &mut Judge, task: &mut Task, poll: &PendingRequest) {
    // Given time, even a store that lags has it.
    let is_prompt = poll.order == task.created.order + 1 || poll.at < task.created.at + IN_FLIGHT;
    if !std::mem::replace(&mut task.was_polled, true) && is_prompt {
        judge.pass(&DURABLE);
    }
    if let Some(listed) = task.unlisted.take_if(|listed| listed.order < poll.order && task.connection == judge.id) {
        let text = "A task can be polled, but `tasks/list` ended without it.";
        judge.fail(&GETTABLE_IS_LISTED, task.breach(text).citing([listed.mark]));
    }
}

pub static INVALID_CURSOR_CODE: Rule = Rule {
    id: "tasks/invalid-cursor-code",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#protocol-errors"),
    need: Need::Offer(Capability::TasksList),
    summary: "A cursor for `tasks/list` that the server never issued draws error -32602.",
    fix: "Refuse any cursor that you cannot decode. A server that never pages refuses them all.",
};

pub(super) fn on_list(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if response.is(Oddity::InvalidCursor) {
        return judge.expect_code(&INVALID_CURSOR_CODE, response, wire::INVALID_PARAMS);
    }
    let Some(result) = response.result().filter(|result| request.oddity.is_none() && result["tasks"].is_array()) else {
        return;
    };
    status::on_redundant_meta(judge, response, result);
    let mut listing = match request.cursor {
        None => Some(Box::new(TaskListing { began: request.order, next: None, shown: Default::default() })),
        next => judge.connection.task_listing.take_if(|listing| listing.next == next),
    };
    for (index, state) in wire::items(&result["tasks"]).iter().enumerate() {
        let (id, root) = (wire::text(&state["taskId"]), format!("/result/tasks/{index}"));
        with_task(judge, id, |judge, task| {
            listing.iter_mut().for_each(|listing| _ = listing.shown.insert(Digest::of(id)));
            on_listed(judge, task, Some(&root));
            status::observe(judge, task, state, Some(request.order), &root);
        });
    }
    let Some(mut listing) = listing else { return };
    listing.next = result["nextCursor"].as_str().map(Digest::of);
    if listing.next.is_some() {
        return judge.connection.task_listing = Some(listing);
    }
    let older = judge.process.tasks.iter().filter(|(_, task)| task.created.order < listing.began);
    let left_out: Vec<_> =
        older.map(|(id, _)| id).filter(|id| !listing.shown.contains(&Digest::of(id.as_str()))).cloned().collect();
    for id in left_out {
        with_task(judge, &id, |judge, task| on_listed(judge, task, None));
    }
}

pub static LIST_OWN_ONLY: Rule = Rule {
    id: "tasks/list-own-only",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("basic/utilities/tasks#task-isolation-and-access-control"),
    need: Need::OtherCaller("--call with a tool that runs as a task, on a server that lists them"),
    summary: "`tasks/list` shows no task of another caller.",
    fix: "Filter the list by the caller.",
};

pub static NO_LIST_WITHOUT_IDENTITY: Rule = Rule {
    id: "tasks/no-list-without-identity",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("basic/utilities/tasks#task-isolation-and-access-control"),
    need: Need::Task(", on a server that lists tasks and asks for no credentials"),
    summary: "A server that cannot tell its clients apart offers no `tasks/list`, which would give each the ids of \
              all the others.",
    fix: "Filter the list by session, or drop `tasks.list`.",
};

/// The task is at this place in a list, or is not in it at all.
fn on_listed(judge: &mut Judge, task: &mut Task, place: Option<&str>) {
    let link = &judge.connection.link;
    let (rule, whose) = match link.access {
        _ if task.connection == judge.id && place.is_some() => return judge.pass(&GETTABLE_IS_LISTED),
        _ if task.connection == judge.id => return task.unlisted = Some(moment(judge)),
        _ if task.caller != link.caller => (&LIST_OWN_ONLY, "another caller"),
        Access::Local | Access::Remote => (&NO_LIST_WITHOUT_IDENTITY, "another client"),
        _ => return,
    };
    match place {
        Some(place) => judge.fail(rule, task.breach(format!("`tasks/list` shows the task of {whose}.")).at(place)),
        None if task.is_retained(judge.now) => judge.pass(rule),
        None => {}
    }
}
