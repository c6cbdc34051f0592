//! Tasks that need input: by requests of the server's own in 2025-11-25, and by `tasks/update` in 2026-07-28.

use super::{is_result_awaited, moment, with_task};
use crate::{
    Digest, Method, TaskStatus,
    judge::{Judge, Response},
    rule::prelude::*,
    rules::server::asking,
    state::{Input, PendingRequest, Task},
    task,
    waits::IN_FLIGHT,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::time::Duration;

const MAX_INPUTS: usize = 64;
/// How often a server that names no polling interval is taken to look at its own tasks.
const USUAL_INTERVAL: Duration = Duration::from_secs(1);

pub static RULES: &[&Rule] =
    &[&RELATED_META, &REQUIRED_WHEN_WAITING, &REQUIRED_LEFT, &REQUESTS_SHOWN, &KEYS_UNIQUE, &STRAY_IGNORED];

pub static STRAY_IGNORED: Rule = Rule {
    id: "tasks/stray-input-ignored",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("/seps/2663-tasks-extension#task-update-requests"),
    need: Need::Task(""),
    summary: "`tasks/update` ignores a response whose key is not outstanding, since a client may repeat itself.",
    fix: "Skip such keys, and acknowledge the request.",
};

pub static RELATED_META: Rule = Rule {
    id: "tasks/related-meta-present",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#associating-task-related-messages"),
    need: Need::Task(" and asks for input"),
    summary: "What the server sends on behalf of a task names that task in `_meta`, so that the client can tell whose \
              question it is.",
    fix: "Send it through the task's own context, which adds `io.modelcontextprotocol/related-task`.",
};

pub(super) fn on_server_request(judge: &mut Judge, id: RequestId, method: Method, params: &Value) {
    if !method.is_question() {
        return;
    }
    if let Some(related) = task::related(params) {
        return with_task(judge, related, |judge, task| {
            judge.pass(&RELATED_META);
            // After a URL is accepted, the task goes on waiting for what the user does there.
            (task.request, task.idle_since) = ((params["mode"] != "url").then(|| (id, moment(judge))), None);
        });
    }
    // With a task's result awaited and no call that could be asking, the question is that task's.
    let mut awaited = judge.connection.pending_requests().filter(|(_, request)| request.method == Method::TaskResult);
    let has_other_cause = judge.connection.has_abandoned_call
        || judge.connection.pending_requests().any(|(_, request)| request.method.takes_input());
    if let Some((_, request)) = awaited.next().filter(|_| !has_other_cause && method != Method::ListRoots) {
        let (name, mark) = (request.name.clone(), request.mark);
        drop(awaited);
        with_task(judge, &name, |judge, task| {
            let text = format!("The server sent `{}` for a task, with no `related-task`.", method.name());
            judge.fail(&RELATED_META, task.breach(text).at("/params").citing([mark]));
        });
    }
}

pub(super) fn on_update(task: &mut Task, request: &PendingRequest, params: &Value) {
    for (key, _) in wire::members(&params["inputResponses"]) {
        task.inputs.entry(Digest::of(key)).and_modify(|input| _ = input.answered.get_or_insert(request.order));
    }
}

pub static REQUIRED_WHEN_WAITING: Rule = Rule {
    id: "tasks/input-required-when-waiting",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#input-required-status"),
    need: Need::Task(" and asks for input"),
    summary: "A task that waits for an answer shows `input_required`. A client that only polls learns of the question \
              in no other way.",
    fix: "Set the status before sending the request.",
};

pub static REQUIRED_LEFT: Rule = Rule {
    id: "tasks/input-required-left",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#input-required-status"),
    need: Need::Task(" and asks for input"),
    summary: "A task leaves `input_required` once it has its answers.",
    fix: "Set the status back to `working` when the answer comes.",
};

pub(super) fn on_poll(judge: &mut Judge, task: &mut Task, response: &Response, state: &Value) {
    let (request, status) = (response.request, TaskStatus::of(state));
    if judge.modern() {
        return on_requests(judge, task, state, Some(request.order), "/result");
    }
    let is_waiting = status == Some(TaskStatus::InputRequired);
    let Some((id, sent)) = task.request.clone().filter(|(_, sent)| request.order > sent.order) else { return };
    if judge.connection.served.get(&id).is_some_and(|(is_open, _)| *is_open) {
        if status.is_some_and(|status| !status.is_terminal()) {
            judge.check(&REQUIRED_WHEN_WAITING, is_waiting, || {
                task.breach("A task waits for an answer, and shows `working`.").at("/result/status").citing([sent.mark])
            });
        }
    } else if !is_waiting {
        if task.cancel.is_none() {
            judge.pass(&REQUIRED_LEFT);
        }
    } else if is_result_awaited(judge, &request.name) {
        // Its next question may be queued, until the server next looks.
        let patience = IN_FLIGHT + task.poll_interval.unwrap_or(USUAL_INTERVAL).saturating_mul(2);
        if request.at.saturating_sub(*task.idle_since.get_or_insert(judge.now)) > patience {
            let text = "A task still shows `input_required`, long after its request was answered.";
            judge.fail(&REQUIRED_LEFT, task.breach(text).at("/result/status").citing([sent.mark]));
        }
    }
}

pub static REQUESTS_SHOWN: Rule = Rule {
    id: "tasks/input-requests-shown",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("/seps/2663-tasks-extension#task-polling"),
    need: Need::Task(" and asks for input"),
    summary: "A task that is `input_required` shows what it waits for in `inputRequests`, at every poll.",
    fix: "Keep each request in the task until it is answered.",
};

pub static KEYS_UNIQUE: Rule = Rule {
    id: "tasks/input-keys-unique",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("/seps/2663-tasks-extension#task-update-requests"),
    need: Need::Task(" and asks for input"),
    summary: "In the life of a task, a key of `inputRequests` stands for one request. Clients answer each key once.",
    fix: "Number the keys with a counter of the task's own.",
};

/// 2026-07-28: what a task's state asks for. `asked` is the order of the poll; a notification has no sure place.
pub(super) fn on_requests(judge: &mut Judge, task: &mut Task, state: &Value, asked: Option<u32>, root: &str) {
    let requests = state.get("inputRequests");
    let is_waiting = TaskStatus::of(state) == Some(TaskStatus::InputRequired);
    // None may be left while an answer has yet to take effect, which shows nothing either way.
    if is_waiting && requests.is_none_or(|requests| wire::members(requests).next().is_some()) {
        judge.check(&REQUESTS_SHOWN, requests.is_some(), || {
            task.breach("A task is `input_required`, and has no `inputRequests`.").at(format!("{root}/status"))
        });
    }
    let shown = || requests.into_iter().flat_map(wire::members).take(MAX_INPUTS);
    for (key, request) in shown() {
        let (method, params) = (Method::of(wire::text(&request["method"])), &request["params"]);
        let (digest, request) = (Digest::of(key), Digest::of_json(request));
        let place = format!("{root}/inputRequests{}", wire::pointer_step(key));
        let Some(known) = task.inputs.get(&digest) else {
            asking::on_question(judge, method, params, &format!("{place}/params"), task.call.client, None);
            if task.inputs.len() < MAX_INPUTS {
                task.inputs.insert(digest, Input { request, mark: judge.mark, answered: None, gone: None });
            }
            continue;
        };
        let gone = known.gone.filter(|gone| asked > Some(gone.order));
        if known.request != request || gone.is_some() {
            let found = task.breach(format!("A task used the key {:?} for a second request.", wire::clip(key, 60)));
            judge
                .fail(&KEYS_UNIQUE, found.at(place).citing(gone.map(|gone| gone.mark).into_iter().chain([known.mark])));
        }
    }
    for (digest, input) in &mut task.inputs {
        if input.answered.is_some_and(|order| asked > Some(order)) && shown().all(|(key, _)| Digest::of(key) != *digest)
        {
            input.gone.get_or_insert(moment(judge));
        }
    }
    if task.inputs.len() > 1 {
        judge.pass(&KEYS_UNIQUE);
    }
}
