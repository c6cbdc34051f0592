//! Who may ask for a task, and how one begins.

use super::{is_offered, moment, status};
use crate::{
    Access, Capabilities, Capability, ListKind, Method, Oddity, TaskStatus,
    finding::breach,
    judge::{Judge, Notification, Response, mentions, without_name},
    rule::prelude::*,
    rules::{
        effects::sightings,
        server::{fields, sessions, subscriptions},
    },
    schema::Fit,
    shapes,
    state::{PendingRequest, Task},
    task,
    waits::SLOW_REQUEST,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::time::Duration;

/// Tasks that are remembered. Beyond this the oldest is forgotten.
const MAX_TASKS: usize = 256;

pub static RULES: &[&Rule] = &[
    &DECLARED,
    &FORBIDDEN_CODE,
    &REQUIRED_CODE,
    &IGNORES_TASK,
    &ONLY_WHEN_DECLARED,
    &MISSING_CAPABILITY_CODE,
    &OLD_DESIGN_GONE,
    &CREATE_RESULT,
    &CREATE_PROMPT,
    &STARTS_WORKING,
    &ID_UNIQUE,
    &ID_UNGUESSABLE,
    &BOUNDED,
];

pub static CREATE_PROMPT: Rule = Rule {
    id: "tasks/create-result-prompt",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#result-retrieval"),
    need: Need::Task(" and takes a while"),
    summary: "A new task is announced at once, not when its work is done.",
    fix: "Start the work in the background, and answer without awaiting it.",
};

/// The task that the reply announces in place of an outcome.
pub(crate) fn announced<'a>(judge: &Judge, response: &Response<'a>) -> Option<&'a Value> {
    let was_asked_for = judge.modern() || response.request.is_task || response.is(Oddity::StrayTask);
    task::created(response.result().filter(|_| was_asked_for)?, judge.revision())
}

pub static FORBIDDEN_CODE: Rule = Rule {
    id: "tasks/forbidden-tool-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#tool-level-negotiation"),
    need: Need::Task(", and one that does not"),
    summary: "A tool with no `taskSupport`, or with `forbidden`, refuses to run as a task with error -32601.",
    fix: "Look at `taskSupport` before the tool runs, and raise a protocol error.",
};

pub static REQUIRED_CODE: Rule = Rule {
    id: "tasks/required-tool-code",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#tool-level-negotiation"),
    need: Need::Task(" and in no other way"),
    summary: "A tool whose `taskSupport` is `required` refuses a plain call with error -32601, by which a client \
              knows to ask for a task.",
    fix: "Raise a protocol error, and keep it from being turned into a result with `isError`.",
};

pub static IGNORES_TASK: Rule = Rule {
    id: "tasks/undeclared-ignores-task",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-support-and-handling"),
    need: Need::Offer(Capability::Tasks),
    summary: "A kind of request for which tasks are not advertised is served as usual, even if it has a `task`.",
    fix: "Read `task` only in the requests that you advertise it for.",
};

pub static ONLY_WHEN_DECLARED: Rule = Rule {
    id: "tasks/only-for-declaring-calls",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("/seps/2663-tasks-extension#capability-negotiation"),
    need: Need::Task(""),
    summary: "Only a `tools/call` that itself declares the tasks extension is answered with a task. Any other client \
              cannot read it.",
    fix: "Check each request's capabilities. Without the extension, run the tool to its end or answer -32021.",
};

pub static MISSING_CAPABILITY_CODE: Rule = Rule {
    id: "tasks/missing-capability-code",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("/seps/2663-tasks-extension#protocol-errors"),
    need: Need::Offer(Capability::Tasks),
    summary: "A request about a task, or a subscription to one, that does not declare the extension draws error \
              -32021.",
    fix: "Check the request's capabilities before looking the task up.",
};

pub static OLD_DESIGN_GONE: Rule = Rule {
    id: "tasks/old-design-removed",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("/seps/2663-tasks-extension#backward-compatibility"),
    need: Need::Offer(Capability::Tasks),
    summary: "A server with the tasks extension has neither the `tasks` capability nor `tasks/result` in stateless \
              requests.",
    fix: "Keep both for sessions of 2025-11-25 alone, and answer -32601 otherwise.",
};

pub static CREATE_RESULT: Rule = Rule {
    id: "tasks/create-result-returned",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#result-retrieval"),
    need: Need::Task(""),
    summary: "A call that is accepted as a task is answered with that task, not with the tool's result.",
    fix: "Return `{task: …}`, and keep the result for `tasks/result`.",
};

pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let (request, created) = (response.request, announced(judge, response));
    if let Some(state) = created.filter(|_| request.oddity.is_none_or(|oddity| !oddity.is_malformed())) {
        on_created(judge, response, state);
    }
    if let Some(result) = response.result().filter(|_| response.answers(Method::Discover)) {
        on_advertised(judge, Capabilities::read(&result["capabilities"]));
    }
    if !is_offered(judge) {
        return;
    }
    let is_sound_call = request.fit < Fit::Repairable && judge.connection.knows(ListKind::Tools);
    match request.oddity {
        Some(Oddity::ForbiddenTask) if is_sound_call => {
            judge.expect_code(&FORBIDDEN_CODE, response, wire::METHOD_NOT_FOUND)
        }
        // The page that demands -32601 also allows -32600.
        Some(Oddity::MissingTask) if is_sound_call && response.code() != Some(wire::INVALID_REQUEST) => {
            judge.expect_code(&REQUIRED_CODE, response, wire::METHOD_NOT_FOUND)
        }
        Some(Oddity::StrayTask) if request.method != Method::CallTool || created.is_none() => {
            // A request may fail for reasons of its own, so an error counts only if it speaks of tasks.
            let words = response.error().and(response.complaint()).unwrap_or_default();
            let blames_task = mentions(&without_name(words, &request.name), ["task"]);
            if response.result().is_some() || blames_task {
                judge.check(&IGNORES_TASK, created.is_none() && !blames_task, || {
                    response.instead_of("its usual result")
                });
            }
        }
        Some(Oddity::OtherEra) if request.method == Method::TaskResult => {
            judge.expect_code(&OLD_DESIGN_GONE, response, wire::METHOD_NOT_FOUND)
        }
        None if request.is_task
            && created.is_none()
            && response.result().is_some()
            && response.complaint().is_none() =>
        {
            judge.fail(&CREATE_RESULT, response.instead_of("a task"))
        }
        None if request.is_listen() && blames_declaration(response) => {
            if is_undeclared_subscription(judge, response.id, request) {
                judge.expect_code(&MISSING_CAPABILITY_CODE, response, wire::MISSING_CAPABILITY);
            }
            subscriptions::end(judge, response.id);
        }
        None if created.is_none() && could_be_undeclared_task(judge, request) => judge.pass(&ONLY_WHEN_DECLARED),
        _ => {}
    }
}

/// A subscription may be refused for other reasons too, so an error counts only if it names this one.
fn blames_declaration(response: &Response) -> bool {
    response.code() == Some(wire::MISSING_CAPABILITY)
        || response.complaint().is_some_and(|words| mentions(words, ["capabilit", "extension"]))
}

/// Whether it calls a tool that has run as a task, without declaring the extension.
fn could_be_undeclared_task(judge: &Judge, request: &PendingRequest) -> bool {
    let is_undeclared_call =
        judge.modern() && request.method == Method::CallTool && !request.client.has(Capability::TasksExtension);
    is_undeclared_call && judge.process.tasks.values().any(|task| task.call.name == request.name)
}

fn on_advertised(judge: &mut Judge, offers: Capabilities) {
    if offers.has(Capability::TasksExtension) {
        judge.check(&OLD_DESIGN_GONE, !offers.has(Capability::Tasks), || {
            breach("The server advertises both the tasks extension and `tasks`.").at("/result/capabilities/tasks")
        });
    }
}

/// Whether the request subscribes to tasks without declaring the extension.
fn is_undeclared_subscription(judge: &Judge, id: &RequestId, request: &PendingRequest) -> bool {
    let names_tasks = judge.connection.subscriptions.get(id).is_some_and(|open| !open.requested.tasks.is_empty());
    names_tasks && !request.client.has(Capability::TasksExtension)
}

pub(super) fn on_acknowledged(judge: &mut Judge, notification: &Notification) {
    if let Some(id) = RequestId::of(&notification.params["_meta"][wire::SUBSCRIPTION_ID])
        && let Some(request) = judge.connection.pending_request(&id)
        && is_offered(judge)
        && is_undeclared_subscription(judge, &id, request)
    {
        judge.provocation = request.provocation();
        let text = "The server acknowledged a subscription to tasks that does not declare the extension.";
        judge.fail(&MISSING_CAPABILITY_CODE, breach(text));
    }
}

pub static DECLARED: Rule = Rule {
    id: "tasks/capability-declared",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25)), (Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#capability-negotiation",
        legacy: "basic/utilities/tasks#capabilities",
    },
    need: Need::Task(""),
    summary: "A server that runs calls as tasks advertises it. Clients never ask for one otherwise.",
    fix: "Advertise `tasks.requests.tools.call` in 2025-11-25, and the extension `io.modelcontextprotocol/tasks` in \
          2026-07-28.",
};

pub static STARTS_WORKING: Rule = Rule {
    id: "tasks/starts-working",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-status-lifecycle"),
    need: Need::Task(""),
    summary: "A new task has the status `working`.",
    fix: "Create it as `working`, and change the status afterwards.",
};

pub static BOUNDED: Rule = Rule {
    id: "tasks/resources-bounded",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#resource-management"),
    need: Need::Task(""),
    summary: "A task's lifetime has a limit. One with a null `ttl` is kept for ever.",
    fix: "Apply a default `ttl` when the client names none, and a maximum when it does.",
};

fn on_created(judge: &mut Judge, response: &Response, state: &Value) {
    let (pending, root) = (response.request, if judge.modern() { "/result" } else { "/result/task" });
    if pending.method != Method::CallTool || !pending.client.has(Capability::TasksExtension) {
        let which = if pending.method == Method::CallTool { ", which does not declare the extension," } else { "" };
        let text = format!("The server answered {}{which} with a task.", pending.describe());
        judge.fail(&ONLY_WHEN_DECLARED, breach(text).at("/result/resultType"));
    }
    let Some(result) = response.result().filter(|_| pending.method == Method::CallTool) else { return };
    // A stateless server may advertise by what the request declares.
    let is_declared = judge.offers(Capability::TaskCalls.during(judge.revision()));
    if let Some(is_declared) = is_declared.filter(|is_declared| *is_declared || judge.connection.is_usual(pending)) {
        judge.check(&DECLARED, is_declared, || breach("The server created a task without advertising tasks.").at(root));
    }
    judge.pass(&CREATE_RESULT);
    fields::judge(judge, shapes::created_task(judge.revision()), result, "/result", pending.method);
    let Some(id) = state["taskId"].as_str() else { return };
    match TaskStatus::of(state) {
        Some(TaskStatus::Working) => judge.pass(&STARTS_WORKING),
        // Within a whole second, much can happen.
        Some(_) if state["createdAt"] == state["lastUpdatedAt"] && wire::text(&state["createdAt"]).contains('.') => {
            judge.fail(
                &STARTS_WORKING,
                breach(format!("A task began as {}.", state["status"])).at(format!("{root}/status")),
            )
        }
        // It may have been working, and have moved on before the response was written.
        _ => {}
    }
    if let Some(ttl) = state.get("ttl") {
        judge.check(&BOUNDED, !ttl.is_null(), || {
            breach("A task has no limit on its lifetime.").at(format!("{root}/ttl"))
        });
    }
    let mut task = Task {
        connection: judge.id,
        caller: judge.connection.link.caller,
        call: pending.clone(),
        created: moment(judge),
        expires: Duration::MAX,
        poll_interval: None,
        was_held_back: judge.now - pending.at >= SLOW_REQUEST && judge.process.has_overtaken(pending.order),
        is_ambiguous: !is_new_id(judge, id, root),
        cancel: None,
        foreign_cancel: None,
        was_polled: false,
        end: None,
        released: None,
        outcome: None,
        unlisted: None,
        request: None,
        idle_since: None,
        inputs: Default::default(),
    };
    sightings::on_background_work(judge, true);
    status::observe(judge, &mut task, state, None, root);
    remember(judge, id, task);
}

pub static ID_UNIQUE: Rule = Rule {
    id: "tasks/id-unique",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25)), (Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#tasks",
        legacy: "basic/utilities/tasks#task-id-requirements",
    },
    need: Need::Task(""),
    summary: "Each task has an id of its own.",
    fix: "Draw a UUID for each task, instead of using the request's id or the tool's name.",
};

pub static ID_UNGUESSABLE: Rule = Rule {
    id: "tasks/id-unguessable",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#security-implications",
        legacy: "basic/utilities/tasks#task-isolation-and-access-control",
    },
    need: Need::Task(""),
    summary: "Task ids cannot be guessed, since whoever has one can read the result. In 2025-11-25 a server that \
              binds tasks to credentials is exempt.",
    fix: "Draw them from a secure random source.",
};

/// Says whether no task that is remembered has the id.
fn is_new_id(judge: &mut Judge, id: &str, root: &str) -> bool {
    let place = format!("{root}/taskId");
    if let Some(earlier) = judge.process.tasks.get(id) {
        // The id of a task that may have been deleted is free again.
        if earlier.is_retained(judge.now) {
            judge.fail(&ID_UNIQUE, earlier.breach("Two tasks have the same id.").at(place));
        }
        return false;
    }
    let has_others = !judge.process.tasks.is_empty();
    if has_others {
        judge.pass(&ID_UNIQUE);
    }
    let (stem, is_short) = (sessions::stem(id.as_bytes()), id.len() < sessions::MIN_ID_LENGTH);
    let similar = judge.process.tasks.iter().find(|(other, _)| sessions::stem(other.as_bytes()) == stem && !is_short);
    let similar = similar.map(|(_, other)| [other.call.mark, other.created.mark]);
    let is_bound = !judge.modern() && matches!(judge.connection.link.access, Access::Bearer | Access::Custom);
    if !is_bound && (has_others || is_short) {
        judge.check(&ID_UNGUESSABLE, similar.is_none() && !is_short, || {
            breach("A task's id is short, or nearly the same as another's.")
                .at(place)
                .citing(similar.into_iter().flatten())
        });
    }
    true
}

fn remember(judge: &mut Judge, id: &str, task: Task) {
    let tasks = &mut judge.process.tasks;
    let oldest = || tasks.iter().min_by_key(|(_, task)| (task.end.is_none(), task.created.order));
    let evicted = (tasks.len() >= MAX_TASKS).then(oldest).flatten().map(|(id, _)| id.clone());
    let forgotten = [evicted.and_then(|id| tasks.remove(&id)), tasks.insert(id.into(), Box::new(task))];
    // What is forgotten unfinished may go on for ever, so it stays among the work in the background.
    judge.connection.has_abandoned_call |= forgotten.iter().flatten().any(|task| task.end.is_none());
}
