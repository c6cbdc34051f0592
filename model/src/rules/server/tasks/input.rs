//! Tasks that need input: by requests of the server's own in 2025-11-25, and by `tasks/update` in 2026-07-28.

use super::{is_result_awaited, with_task};
use crate::{
    Digest, Mark, Method, TaskStatus,
    protocol::{Moment, PendingRequest, Task},
    rule::prelude::*,
    rules::{
        Judge,
        server::asking::{self, Question},
    },
    task,
    waits::IN_FLIGHT,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Notes {
    /// 2025-11-25: the latest request that the server sent for the task.
    request: Option<(RequestId, Moment)>,
    /// Since when the task has shown `input_required` with that request answered.
    idle_since: Option<Duration>,
    /// 2026-07-28: its input requests, by the digests of their keys.
    inputs: BTreeMap<Digest, Input>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Input {
    request: Digest,
    mark: Mark,
    /// The order of the `tasks/update` that answered it.
    answered: Option<u32>,
    /// The first poll after that which no longer showed it.
    gone: Option<Moment>,
}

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

pub(super) fn on_server_request(judge: &mut Judge, id: &RequestId, method: Method, params: &Value) {
    if !method.is_question() {
        return;
    }
    let Some(related) = task::related(params) else { return on_unrelated_question(judge, method) };

    with_task(judge, related, |judge, _, notes| {
        judge.pass(&RELATED_META);

        // After a URL is accepted, the task goes on waiting for what the user does there.
        notes.input.request = if params["mode"] == "url" { None } else { Some((id.clone(), judge.moment())) };
        notes.input.idle_since = None;
    });
}

/// With a task's result awaited and no call that could be asking, a question is that task's.
fn on_unrelated_question(judge: &mut Judge, method: Method) {
    let requests = &judge.connection.requests;
    if method == Method::ListRoots || requests.has_abandoned_call() || requests.has_call_in_flight() {
        return;
    }
    let Some(awaiting) = requests.in_flight().find(|request| request.method == Method::TaskResult) else { return };

    with_task(judge, &awaiting.name, |judge, task, _| {
        let text = format!("The server sent `{}` for a task, with no `related-task`.", method.name());
        judge.fail(&RELATED_META, task.breach(text).at("/params").citing([awaiting.mark]));
    });
}

/// Notes which input requests a `tasks/update` answers.
pub(crate) fn on_request(judge: &mut Judge, request: &PendingRequest, params: &Value) {
    if request.method != Method::UpdateTask {
        return;
    }

    with_task(judge, &request.name, |_, _, notes| {
        for (key, _) in wire::members(&params["inputResponses"]) {
            if let Some(input) = notes.input.inputs.get_mut(&Digest::of(key)) {
                input.answered.get_or_insert(request.order);
            }
        }
    });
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

/// 2025-11-25: the status has to show whether the task is waiting for an answer.
pub(super) fn on_poll(judge: &mut Judge, task: &Task, notes: &mut Notes, poll: &PendingRequest, state: &Value) {
    let Some((id, asked)) = notes.request.as_ref().filter(|(_, asked)| poll.order > asked.order) else { return };
    let found = |text: &str| task.breach(text).at("/result/status").citing([asked.mark]);

    let status = TaskStatus::of(state);
    let is_waiting = status == Some(TaskStatus::InputRequired);

    if judge.connection.server_requests.is_open(id) {
        if status.is_some_and(|status| !status.is_terminal()) {
            let text = "A task waits for an answer, and shows `working`.";
            judge.check(&REQUIRED_WHEN_WAITING, is_waiting, || found(text));
        }
    } else if !is_waiting {
        if task.cancel.is_none() {
            judge.pass(&REQUIRED_LEFT);
        }
    } else if is_result_awaited(judge, &poll.name) {
        // Its next question may be queued, until the server next looks.
        let patience = IN_FLIGHT + task.poll_interval.unwrap_or(USUAL_INTERVAL).saturating_mul(2);
        let idle_since = *notes.idle_since.get_or_insert(judge.now);

        if poll.at.saturating_sub(idle_since) > patience {
            let text = "A task still shows `input_required`, long after its request was answered.";
            judge.fail(&REQUIRED_LEFT, found(text));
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

/// 2026-07-28: what a task's state asks for. `asked` is the order of the poll. A notification has no sure place.
pub(super) fn on_state(
    judge: &mut Judge,
    task: &Task,
    notes: &mut Notes,
    state: &Value,
    asked: Option<u32>,
    root: &str,
) {
    let requests = &state["inputRequests"];
    let shown = || wire::members(requests).take(MAX_INPUTS);

    // None may be left while an answer has yet to take effect, which shows nothing either way.
    if TaskStatus::of(state) == Some(TaskStatus::InputRequired) {
        if state.get("inputRequests").is_none() {
            let found = task.breach("A task is `input_required`, and has no `inputRequests`.");
            judge.fail(&REQUESTS_SHOWN, found.at(format!("{root}/status")));
        } else if shown().next().is_some() {
            judge.pass(&REQUESTS_SHOWN);
        }
    }

    for (key, request) in shown() {
        let place = format!("{root}/inputRequests{}", wire::pointer_step(key));
        match notes.inputs.get(&Digest::of(key)) {
            Some(known) => check_same_request(judge, task, known, (key, request), asked, place),
            None => on_new_request(judge, task, notes, (key, request), place),
        }
    }

    for (digest, input) in &mut notes.inputs {
        let was_answered = input.answered.is_some_and(|update| asked > Some(update));
        if was_answered && shown().all(|(key, _)| Digest::of(key) != *digest) {
            input.gone.get_or_insert(judge.moment());
        }
    }

    if notes.inputs.len() > 1 {
        judge.pass(&KEYS_UNIQUE);
    }
}

fn on_new_request(judge: &mut Judge, task: &Task, notes: &mut Notes, (key, request): (&String, &Value), place: String) {
    let (method, params) = (Method::of(wire::text(&request["method"])), &request["params"]);
    let place = &(place + "/params");
    asking::on_question(judge, Question { method, params, place, client: task.call.client, call: None });

    if notes.inputs.len() < MAX_INPUTS {
        let input = Input { request: Digest::of_json(request), mark: judge.mark, answered: None, gone: None };
        notes.inputs.insert(Digest::of(key), input);
    }
}

/// A key that has been seen before stands for the same request, and does not come back once it has gone.
fn check_same_request(
    judge: &mut Judge,
    task: &Task,
    known: &Input,
    (key, request): (&String, &Value),
    asked: Option<u32>,
    place: String,
) {
    let gone = known.gone.filter(|gone| asked > Some(gone.order)).map(|gone| gone.mark);

    if known.request != Digest::of_json(request) || gone.is_some() {
        let found = task.breach(format!("A task used the key {:?} for a second request.", wire::clip(key, 60)));
        judge.fail(&KEYS_UNIQUE, found.at(place).citing(gone).citing([known.mark]));
    }
}
