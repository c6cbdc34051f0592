//! Calling tools as tasks, and polling them.

use super::{conduct::Conduct, request::Request};
use crate::{
    Capability, Digest, Mark, Method, TaskSupport, finding::breach, protocol::Response, rule::prelude::*, rules::Judge,
    wire,
};
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

const MAX_TASKS: usize = 1024;

/// One early poll may have a reason, such as a notification or a person. This many in a row are a habit.
const HABITUAL_EARLY_POLLS: u32 = 3;

pub static RULES: &[&Rule] = &[&NEEDS_CAPABILITY, &OBEYS_SUPPORT, &POLL_INTERVAL];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    by_task_id: BTreeMap<Digest, Polling>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Polling {
    latest_poll: Duration,
    interval: Option<PollInterval>,
    /// How many polls in a row came too soon.
    early_polls: u32,
}

/// The `pollInterval` of the latest response about a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct PollInterval {
    length: Duration,
    response: Mark,
}

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    match request.method {
        Method::CallTool => on_call(judge, conduct, request),
        Method::GetTask => on_poll(judge, &mut conduct.tasks, &request.params["taskId"]),
        _ => {}
    }
}

pub static NEEDS_CAPABILITY: Rule = Rule {
    id: "tasks/tool-needs-server-capability",
    side: Side::Client,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#tool-level-negotiation"),
    need: Need::Trace("the client calls a tool as a task"),
    summary: "A tool is called as a task only if the server advertises `tasks.requests.tools.call`.",
    fix: "Check that capability before adding `task`.",
};

pub static OBEYS_SUPPORT: Rule = Rule {
    id: "tasks/client-obeys-task-support",
    side: Side::Client,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#tool-level-negotiation"),
    need: Need::Trace("the client calls a tool of a server with tasks"),
    summary: "A tool is called as a task always if its `taskSupport` is `required`, and never unless it is that or \
              `optional`.",
    fix: "Read `execution.taskSupport` from the list.",
};

fn on_call(judge: &mut Judge, conduct: &Conduct, request: &Request) {
    let handshake = &judge.connection.handshake;
    let Some(agreement) = handshake.agreement() else { return };

    let offers_tasks = agreement.offers.has(Capability::TaskCalls);
    let is_task = request.params.get("task").is_some();
    let called = |how: &str| {
        breach(format!("The client called {:?} {how}.", wire::clip(request.subject, 60))).at("/params/task")
    };

    if is_task {
        judge.check(&NEEDS_CAPABILITY, offers_tasks, || {
            called("as a task, on a server that does not advertise that").citing(handshake.latest_message())
        });
    }

    if offers_tasks
        && let Some(tool) = conduct.tools.current(request.subject)
        && tool.task_support != TaskSupport::Optional
    {
        let how = if is_task { "as a task, which it does not support" } else { "without the task that it requires" };
        let needs_task = tool.task_support == TaskSupport::Required;
        judge.check(&OBEYS_SUPPORT, is_task == needs_task, || called(how).citing([tool.mark]));
    }
}

pub static POLL_INTERVAL: Rule = Rule {
    id: "tasks/poll-interval-respected",
    side: Side::Client,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#getting-tasks"),
    need: Need::Trace("the client polls a task twice"),
    summary: "A task is polled no faster than its `pollInterval`.",
    fix: "Wait for the interval of the latest answer.",
};

fn on_poll(judge: &mut Judge, memory: &mut Memory, task_id: &Value) {
    if memory.by_task_id.len() >= MAX_TASKS {
        memory.by_task_id.clear();
    }
    let polling = memory.by_task_id.entry(Digest::of(task_id)).or_default();
    let wait = judge.now.saturating_sub(polling.latest_poll);
    polling.latest_poll = judge.now;

    let Some(interval) = polling.interval else { return };
    if wait >= interval.length / 2 {
        polling.early_polls = 0;
        return judge.pass(&POLL_INTERVAL);
    }

    polling.early_polls += 1;
    if polling.early_polls >= HABITUAL_EARLY_POLLS {
        let text = format!(
            "The client polled a task every {} ms, not every {} ms.",
            wait.as_millis(),
            interval.length.as_millis()
        );
        judge.fail(&POLL_INTERVAL, breach(text).citing([interval.response]));
    }
}

pub(super) fn on_response(judge: &Judge, conduct: &mut Conduct, response: &Response) {
    if response.request.method == Method::GetTask
        && let Some(task) = response.result()
        && let Some(polling) = conduct.tasks.by_task_id.get_mut(&Digest::of(&task["taskId"]))
    {
        let length = task["pollInterval"].as_u64().map(Duration::from_millis);
        polling.interval = length.map(|length| PollInterval { length, response: judge.mark });
    }
}
