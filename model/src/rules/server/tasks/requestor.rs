//! 2025-11-25: the server as the one who asks for a task, which its client runs.

use crate::{
    Digest, Method, TaskStatus,
    finding::breach,
    protocol::{Moment, Notification, PendingRequest},
    rule::prelude::*,
    rules::Judge,
    task,
    waits::NOTIFICATION_DELAY,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

const MAX_KEPT: usize = 64;

/// One early poll may have a reason, such as a notification. This many in a row are a habit.
const HABIT: u8 = 2;

pub static RULES: &[&Rule] = &[&ONLY_WHEN_DECLARED, &POLL_INTERVAL, &POLLED_TO_END, &CURSOR_OPAQUE, &USES_TASKS_CANCEL];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// The server's open requests whose responses may hold a task or a cursor.
    open: BTreeSet<RequestId>,
    /// The cursors that the client has given.
    cursors: BTreeSet<Digest>,
    /// The tasks that the server has not seen end, by the digests of their ids.
    tasks: BTreeMap<Digest, ClientTask>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct ClientTask {
    /// The request that created it.
    request: RequestId,
    /// When the server was last told its state.
    told: Moment,
    poll_interval: Option<Duration>,
    was_polled: bool,
    /// How many polls in a row have come too soon.
    early_polls: u8,
}

impl ClientTask {
    /// When it counts as abandoned, if the server has not asked after it again.
    fn due(&self) -> Duration {
        let two_polls = self.poll_interval.unwrap_or_default().saturating_mul(2);
        self.told.at.saturating_add(NOTIFICATION_DELAY).saturating_add(two_polls)
    }
}

impl Memory {
    pub fn due(&self) -> impl Iterator<Item = Duration> {
        self.tasks.values().map(ClientTask::due)
    }
}

pub(super) fn on_server_request(judge: &mut Judge, id: &RequestId, method: Method, params: &Value) {
    let asks_for_task = params.get("task").is_some();
    if asks_for_task {
        check_declared(judge, method);
    }

    let named = Digest::of(wire::text(&params["taskId"]));
    match method {
        Method::ListTasks if let Some(cursor) = params["cursor"].as_str() => check_cursor(judge, cursor),
        Method::GetTask => on_poll(judge, named),
        _ if method.names_task() => on_last_request(judge, method, named),
        _ => {}
    }

    let open = &mut judge.memory.connection.requestor.open;
    if (asks_for_task || matches!(method, Method::GetTask | Method::ListTasks)) && open.len() < MAX_KEPT {
        open.insert(id.clone());
    }
}

pub static ONLY_WHEN_DECLARED: Rule = Rule {
    id: "tasks/only-when-declared",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#capability-negotiation"),
    need: Need::ServerThat("asks its client for a task"),
    summary: "The server asks for sampling or elicitation as a task only if the client declared that.",
    fix: "Check the client's `tasks.requests`, and send a plain request otherwise.",
};

fn check_declared(judge: &mut Judge, method: Method) {
    let client = judge.connection.handshake.usable_by_server();
    let is_declared = match method {
        Method::CreateMessage => client.has(Capability::TaskSampling),
        Method::Elicit => client.has(Capability::TaskElicitation),
        _ => false,
    };

    judge.check(&ONLY_WHEN_DECLARED, is_declared, || {
        breach(format!("The server asked for `{}` as a task, which the client did not declare.", method.name()))
            .at("/params/task")
    });
}

pub static CURSOR_OPAQUE: Rule = Rule {
    id: "tasks/list-cursor-opaque",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-listing"),
    need: Need::ServerThat("pages through its client's tasks"),
    summary: "The server sends a client's cursor back exactly as it came.",
    fix: "Pass `nextCursor` on without reading it.",
};

fn check_cursor(judge: &mut Judge, cursor: &str) {
    let cursors = &judge.memory.connection.requestor.cursors;

    if cursors.contains(&Digest::of(cursor)) {
        judge.pass(&CURSOR_OPAQUE);
    } else if cursors.len() < MAX_KEPT {
        let found = breach("The server sent a cursor that the client never gave it.");
        judge.fail(&CURSOR_OPAQUE, found.at("/params/cursor"));
    }
}

pub static POLL_INTERVAL: Rule = Rule {
    id: "tasks/poll-interval-respected",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#getting-tasks"),
    need: Need::ServerThat("polls a task of its client's"),
    summary: "The server polls a client's task no faster than its `pollInterval`.",
    fix: "Wait for the interval of the latest answer.",
};

fn on_poll(judge: &mut Judge, named: Digest) {
    let Some(task) = judge.memory.connection.requestor.tasks.get_mut(&named) else { return };

    // The first poll may come at once.
    let is_first = !task.was_polled;
    task.was_polled = true;
    let (Some(interval), false) = (task.poll_interval, is_first) else { return };

    let (wait, told) = (judge.now.saturating_sub(task.told.at), task.told.mark);
    if wait >= interval / 2 {
        task.early_polls = 0;
        return judge.pass(&POLL_INTERVAL);
    }

    task.early_polls = task.early_polls.saturating_add(1);
    if task.early_polls >= HABIT {
        let text = format!("The server polled a task after {} ms, not {} ms.", wait.as_millis(), interval.as_millis());
        judge.fail(&POLL_INTERVAL, breach(text).citing([told]));
    }
}

pub static POLLED_TO_END: Rule = Rule {
    id: "tasks/polled-to-the-end",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#getting-tasks"),
    need: Need::ServerThat("asks its client for a task"),
    summary: "The server follows a task that it asked for to its end, or cancels it. The client works on it until \
              then.",
    fix: "Poll until the status is terminal, or send `tasks/cancel`.",
};

pub static USES_TASKS_CANCEL: Rule = Rule {
    id: "cancel/tasks-use-tasks-cancel",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/cancellation#behavior-requirements"),
    need: Need::ServerThat("cancels a task of its client's"),
    summary: "The server stops a client's task with `tasks/cancel`. `notifications/cancelled` names a request that \
              has been answered.",
    fix: "Send `tasks/cancel` once the task's id is known.",
};

/// The server waits for the task's result, or cancels it. Either way it has no more polling to do.
fn on_last_request(judge: &mut Judge, method: Method, named: Digest) {
    if judge.memory.connection.requestor.tasks.remove(&named).is_none() {
        return;
    }

    judge.pass(&POLLED_TO_END);
    if method == Method::CancelTask {
        judge.pass(&USES_TASKS_CANCEL);
    }
}

/// The client has answered a request of the server's.
pub(crate) fn on_client_response(judge: &mut Judge, id: &RequestId, result: &Value) {
    let told = judge.moment();
    let Memory { open, cursors, tasks } = &mut judge.memory.connection.requestor;
    if !open.remove(id) {
        return;
    }

    if let Some(cursor) = result["nextCursor"].as_str()
        && cursors.len() < MAX_KEPT
    {
        cursors.insert(Digest::of(cursor));
    }

    let state = task::created(result, V2025_11_25).unwrap_or(result);
    let key = Digest::of(wire::text(&state["taskId"]));
    let poll_interval = task::poll_interval(state, V2025_11_25);

    if TaskStatus::of(state).is_some_and(TaskStatus::is_terminal) {
        if tasks.remove(&key).is_some() {
            judge.pass(&POLLED_TO_END);
        }
    } else if let Some(known) = tasks.get_mut(&key) {
        known.told = told;
        known.poll_interval = poll_interval;
    } else if result.get("task").is_some() && tasks.len() < MAX_KEPT {
        tasks.insert(key, ClientTask { request: id.clone(), told, poll_interval, was_polled: false, early_polls: 0 });
    }
}

pub(super) fn on_cancelled(judge: &mut Judge, notification: &Notification) {
    let Some(request) = RequestId::of(&notification.params["requestId"]) else { return };
    let tasks = &mut judge.memory.connection.requestor.tasks;
    let Some((_, task)) = tasks.extract_if(.., |_, task| task.request == request).next() else { return };

    // Before its first poll the server may not have read the task's id, and so had no other way.
    if task.was_polled {
        let text = "The server cancelled a client's task with `notifications/cancelled`.";
        judge.fail(&USES_TASKS_CANCEL, breach(text).at("/method").citing([task.told.mark]));
    }
}

/// Silence is judged at a check for life, and only once no call is left that the task could be for.
pub(super) fn on_check_for_life(judge: &mut Judge, request: &PendingRequest) {
    let tasks = &mut judge.memory.connection.requestor.tasks;
    if tasks.is_empty() || judge.connection.requests.has_call_in_flight() {
        return;
    }

    if let Some((_, abandoned)) = tasks.extract_if(.., |_, task| task.due() <= request.at).last() {
        let text = "The server asked its client for a task, and neither followed it to its end nor cancelled it.";
        judge.fail(&POLLED_TO_END, breach(text).citing([abandoned.told.mark]));
    }
}
