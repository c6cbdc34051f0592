//! Who may ask for a task, and how one begins.

use super::{Notes, announced, ids, is_offered, status};
use crate::{
    Capabilities, ListKind, Method, Oddity, TaskStatus,
    complaints::{mentions, without_name},
    finding::breach,
    protocol::{Notification, PendingRequest, Response, Task},
    rule::prelude::*,
    rules::{Judge, server::fields},
    schema::Fit,
    shapes,
    waits::SLOW_REQUEST,
    wire::{self, RequestId},
};
use serde_json::Value;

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
    &ids::ID_UNIQUE,
    &ids::ID_UNGUESSABLE,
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

/// Where a result has the task that it announces.
fn root(judge: &Judge) -> &'static str {
    if judge.is_modern() { "/result" } else { "/result/task" }
}

pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    let has_task = announced(judge, response).is_some();

    if let Some(result) = response.result() {
        if has_task && !request.is_malformed() {
            on_announcement(judge, request, result);
        }
        if response.answers(Method::Discover) {
            on_discovery(judge, Capabilities::read(&result["capabilities"]));
        }
    }

    if is_offered(judge) {
        match request.oddity {
            Some(oddity) => on_odd_use(judge, response, oddity, has_task),
            None if has_task => {}
            None => on_plain_outcome(judge, response),
        }
    }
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

fn on_odd_use(judge: &mut Judge, response: &Response, oddity: Oddity, has_task: bool) {
    let request = response.request;
    let is_sound_call = request.fit < Fit::Repairable && judge.connection.knows(ListKind::Tools);

    match oddity {
        Oddity::ForbiddenTask if is_sound_call => judge.expect_code(&FORBIDDEN_CODE, response, wire::METHOD_NOT_FOUND),
        // The page that demands -32601 also allows -32600.
        Oddity::MissingTask if is_sound_call && response.code() != Some(wire::INVALID_REQUEST) => {
            judge.expect_code(&REQUIRED_CODE, response, wire::METHOD_NOT_FOUND);
        }
        // A call that becomes a task although the server does not advertise that is another rule's fault.
        Oddity::StrayTask if request.method == Method::CallTool && has_task => {}
        Oddity::StrayTask => {
            // A request may fail for reasons of its own, so an error counts only if it speaks of tasks.
            let words = response.error().map_or("", |error| wire::text(&error["message"]));
            let blames_task = mentions(&without_name(words, &request.name), ["task"]);
            if response.result().is_some() || blames_task {
                judge.check(&IGNORES_TASK, !has_task && !blames_task, || response.instead_of("its usual result"));
            }
        }
        Oddity::OtherEra if request.method == Method::TaskResult => {
            judge.expect_code(&OLD_DESIGN_GONE, response, wire::METHOD_NOT_FOUND);
        }
        _ => {}
    }
}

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

/// An ordinary request has been answered with no task.
fn on_plain_outcome(judge: &mut Judge, response: &Response) {
    let request = response.request;

    if request.is_task && response.result().is_some() && response.complaint().is_none() {
        judge.fail(&CREATE_RESULT, response.instead_of("a task"));
    } else if request.is_listen() && blames_declaration(response) {
        if is_undeclared_subscription(judge, response.id, request) {
            judge.expect_code(&MISSING_CAPABILITY_CODE, response, wire::MISSING_CAPABILITY);
        }
    } else if could_be_undeclared_task(judge, request) {
        judge.pass(&ONLY_WHEN_DECLARED);
    }
}

/// A subscription may be refused for other reasons too, so an error counts only if it names this one.
fn blames_declaration(response: &Response) -> bool {
    response.code() == Some(wire::MISSING_CAPABILITY)
        || response.complaint().is_some_and(|words| mentions(words, ["capabilit", "extension"]))
}

/// Whether it calls a tool that has run as a task, without declaring the extension.
fn could_be_undeclared_task(judge: &Judge, request: &PendingRequest) -> bool {
    judge.is_modern()
        && request.method == Method::CallTool
        && !request.client.has(Capability::TasksExtension)
        && judge.process.tasks.values().any(|task| task.call.name == request.name)
}

fn on_discovery(judge: &mut Judge, offers: Capabilities) {
    if offers.has(Capability::TasksExtension) {
        judge.check(&OLD_DESIGN_GONE, !offers.has(Capability::Tasks), || {
            breach("The server advertises both the tasks extension and `tasks`.").at("/result/capabilities/tasks")
        });
    }
}

/// Whether the request subscribes to tasks without declaring the extension.
fn is_undeclared_subscription(judge: &Judge, id: &RequestId, request: &PendingRequest) -> bool {
    let subscription = judge.connection.subscriptions.get(id);
    let names_tasks = subscription.is_some_and(|subscription| !subscription.requested.tasks.is_empty());

    names_tasks && !request.client.has(Capability::TasksExtension)
}

pub(super) fn on_acknowledged(judge: &mut Judge, notification: &Notification) {
    let Some(id) = RequestId::of(&notification.params["_meta"][wire::SUBSCRIPTION_ID]) else { return };
    let Some(request) = judge.connection.pending_request(&id) else { return };

    if is_offered(judge) && is_undeclared_subscription(judge, &id, request) {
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

/// The result announces a task.
fn on_announcement(judge: &mut Judge, request: &PendingRequest, result: &Value) {
    let undue = |remark: &str| {
        breach(format!("The server answered {}{remark} with a task.", request.describe())).at("/result/resultType")
    };

    if request.method != Method::CallTool {
        return judge.fail(&ONLY_WHEN_DECLARED, undue(""));
    }
    if !request.client.has(Capability::TasksExtension) {
        judge.fail(&ONLY_WHEN_DECLARED, undue(", which does not declare the extension,"));
    }

    // A stateless server may advertise by what the request declares.
    match judge.offers(Capability::TaskCalls.during(judge.revision())) {
        Some(true) => judge.pass(&DECLARED),
        Some(false) if judge.connection.is_usual(request.context) => {
            judge.fail(&DECLARED, breach("The server created a task without advertising tasks.").at(root(judge)));
        }
        _ => {}
    }

    judge.pass(&CREATE_RESULT);
    fields::check(judge, shapes::created_task(judge.revision()), result, "/result", request.method);
}

/// The state has taken in a new task. `earlier` is one that had the same id.
pub(crate) fn on_created(judge: &mut Judge, id: &str, state: &Value, earlier: Option<&Task>) {
    let tasks = &judge.process.tasks;
    let Some(task) = tasks.get(id) else { return };
    let root = root(judge);

    check_first_state(judge, state, root);
    ids::on_created(judge, id, earlier, root);

    let was_held_back = judge.now - task.call.at >= SLOW_REQUEST && judge.process.has_overtaken(task.call.order);
    let mut notes = Notes { was_held_back, progress: task.call.progress, ..Notes::default() };
    status::on_state(judge, task, &mut notes, state, None, root);

    let all_notes = &mut judge.memory.process.tasks.notes;
    all_notes.insert(id.into(), Box::new(notes));
    if all_notes.len() > tasks.len() {
        all_notes.retain(|id, _| tasks.contains_key(id));
    }
}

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

fn check_first_state(judge: &mut Judge, state: &Value, root: &str) {
    // It may have been working, and have moved on before the response was written. Within a whole second much can
    // happen, so only equal times with fractions show that it has not.
    let is_as_created = state["createdAt"] == state["lastUpdatedAt"] && wire::text(&state["createdAt"]).contains('.');

    match TaskStatus::of(state) {
        Some(TaskStatus::Working) => judge.pass(&STARTS_WORKING),
        Some(_) if is_as_created => {
            let found = breach(format!("A task began as {}.", state["status"]));
            judge.fail(&STARTS_WORKING, found.at(format!("{root}/status")));
        }
        _ => {}
    }

    if let Some(ttl) = state.get("ttl") {
        let found = || breach("A task has no limit on its lifetime.").at(format!("{root}/ttl"));
        judge.check(&BOUNDED, !ttl.is_null(), found);
    }
}
