//! Tasks that need input: by requests of the server's own in 2025-11-25, and by `tasks/update` in 2026-07-28.

use super::{is_result_awaited, moment, with_task};
use crate::{
    Digest, Method, TaskStatus,
    judge::{Judge, Reply},
    rule::rules,
    rules::{asking, logging::IN_FLIGHT},
    state::{Ask, Input, Task},
    task,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::time::Duration;

const MAX_INPUTS: usize = 64;
/// How often a server that names no polling interval is taken to look at its own tasks.
const USUAL_INTERVAL: Duration = Duration::from_secs(1);

rules! {
    RELATED_META "tasks/related-meta-present" [Must(R4, R4)] "basic/utilities/tasks#associating-task-related-messages" Task(" and asks for input"),
        "What the server sends on behalf of a task names that task in `_meta`, so that the client can tell whose question it is.",
        "Send it through the task's own context, which adds `io.modelcontextprotocol/related-task`.";
    REQUIRED_WHEN_WAITING "tasks/input-required-when-waiting" [Should(R4, R4)] "basic/utilities/tasks#input-required-status" Task(" and asks for input"),
        "A task that waits for an answer shows `input_required`. A client that only polls learns of the question in no other way.", "Set the status before sending the request.";
    REQUIRED_LEFT "tasks/input-required-left" [Should(R4, R4)] "basic/utilities/tasks#input-required-status" Task(" and asks for input"),
        "A task leaves `input_required` once it has its answers.", "Set the status back to `working` when the answer comes.";
    REQUESTS_SHOWN "tasks/input-requests-shown" [Must(R5, R5)] "/seps/2663-tasks-extension#task-polling" Task(" and asks for input"),
        "A task that is `input_required` shows what it waits for in `inputRequests`, at every poll.", "Keep each request in the task until it is answered.";
    KEYS_UNIQUE "tasks/input-keys-unique" [Must(R5, R5)] "/seps/2663-tasks-extension#task-update-requests" Task(" and asks for input"),
        "In the life of a task, a key of `inputRequests` stands for one request. Clients answer each key once.", "Number the keys with a counter of the task's own.";
    STRAY_IGNORED "tasks/stray-input-ignored" [Should(R5, R5)] "/seps/2663-tasks-extension#task-update-requests" Task(""),
        "`tasks/update` ignores a response whose key is not outstanding, since a client may repeat itself.", "Skip such keys, and acknowledge the request.";
}

pub(super) fn on_server_request(j: &mut Judge, id: RequestId, method: Method, params: &Value) {
    if !method.is_question() {
        return;
    }
    if let Some(related) = task::related(params) {
        return with_task(j, related, |j, task| {
            j.pass(&RELATED_META);
            // After a URL is accepted, the task goes on waiting for what the user does there.
            (task.request, task.idle_since) = ((params["mode"] != "url").then(|| (id, moment(j))), None);
        });
    }
    // With a task's result awaited and no call that could be asking, the question is that task's.
    let mut awaited = j.connection.asks().filter(|(_, ask)| ask.method == Method::TaskResult);
    let has_other_cause =
        j.connection.has_abandoned_call || j.connection.asks().any(|(_, ask)| ask.method.takes_input());
    if let Some((_, ask)) = awaited.next().filter(|_| !has_other_cause && method != Method::ListRoots) {
        let (name, mark) = (ask.name.clone(), ask.mark);
        drop(awaited);
        with_task(j, &name, |j, task| {
            let text = format!("The server sent `{}` for a task, with no `related-task`.", method.name());
            j.fail(&RELATED_META, task.breach(text).at("/params").citing([mark]));
        });
    }
}

pub(super) fn on_update(task: &mut Task, ask: &Ask, params: &Value) {
    for (key, _) in wire::members(&params["inputResponses"]) {
        task.inputs.entry(Digest::of(key)).and_modify(|input| _ = input.answered.get_or_insert(ask.order));
    }
}

pub(super) fn on_poll(j: &mut Judge, task: &mut Task, reply: &Reply, state: &Value) {
    let (ask, status) = (reply.ask, TaskStatus::of(state));
    if j.modern() {
        return on_requests(j, task, state, Some(ask.order), "/result");
    }
    let is_waiting = status == Some(TaskStatus::InputRequired);
    let Some((id, sent)) = task.request.clone().filter(|(_, sent)| ask.order > sent.order) else { return };
    if j.connection.served.get(&id).is_some_and(|(is_open, _)| *is_open) {
        if status.is_some_and(|status| !status.is_terminal()) {
            j.check(&REQUIRED_WHEN_WAITING, is_waiting, || {
                task.breach("A task waits for an answer, and shows `working`.").at("/result/status").citing([sent.mark])
            });
        }
    } else if !is_waiting {
        if task.cancel.is_none() {
            j.pass(&REQUIRED_LEFT);
        }
    } else if is_result_awaited(j, &ask.name) {
        // Its next question may be queued, until the server next looks.
        let patience = IN_FLIGHT + task.poll_interval.unwrap_or(USUAL_INTERVAL).saturating_mul(2);
        if ask.at.saturating_sub(*task.idle_since.get_or_insert(j.now)) > patience {
            let text = "A task still shows `input_required`, long after its request was answered.";
            j.fail(&REQUIRED_LEFT, task.breach(text).at("/result/status").citing([sent.mark]));
        }
    }
}

/// 2026-07-28: what a task's state asks for. `asked` is the order of the poll; a notification has no sure place.
pub(super) fn on_requests(j: &mut Judge, task: &mut Task, state: &Value, asked: Option<u32>, root: &str) {
    let requests = state.get("inputRequests");
    let is_waiting = TaskStatus::of(state) == Some(TaskStatus::InputRequired);
    // None may be left while an answer has yet to take effect, which shows nothing either way.
    if is_waiting && requests.is_none_or(|requests| wire::members(requests).next().is_some()) {
        j.check(&REQUESTS_SHOWN, requests.is_some(), || {
            task.breach("A task is `input_required`, and has no `inputRequests`.").at(format!("{root}/status"))
        });
    }
    let shown = || requests.into_iter().flat_map(wire::members).take(MAX_INPUTS);
    for (key, request) in shown() {
        let (method, params) = (Method::of(wire::text(&request["method"])), &request["params"]);
        let (digest, request) = (Digest::of(key), Digest::of_json(request));
        let place = format!("{root}/inputRequests{}", wire::pointer_step(key));
        let Some(known) = task.inputs.get(&digest) else {
            asking::on_question(j, method, params, &format!("{place}/params"), task.call.client, None);
            if task.inputs.len() < MAX_INPUTS {
                task.inputs.insert(digest, Input { request, mark: j.mark, answered: None, gone: None });
            }
            continue;
        };
        let gone = known.gone.filter(|gone| asked > Some(gone.order));
        if known.request != request || gone.is_some() {
            let found = task.breach(format!("A task used the key {:?} for a second request.", wire::clip(key, 60)));
            j.fail(&KEYS_UNIQUE, found.at(place).citing(gone.map(|gone| gone.mark).into_iter().chain([known.mark])));
        }
    }
    for (digest, input) in &mut task.inputs {
        if input.answered.is_some_and(|order| asked > Some(order)) && shown().all(|(key, _)| Digest::of(key) != *digest)
        {
            input.gone.get_or_insert(moment(j));
        }
    }
    if task.inputs.len() > 1 {
        j.pass(&KEYS_UNIQUE);
    }
}
