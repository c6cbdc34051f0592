//! Calling tools as tasks, and polling them.

use super::conduct::{Conduct, Request};
use crate::{
    Capability, Digest, Mark, Method, TaskSupport, finding::breach, protocol::Response, rule::prelude::*, rules::Judge,
    wire,
};
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

const MAX_TASKS: usize = 1024;
/// One early poll may have a reason, such as a notification or a person. This many in a row are a habit.
const HABIT: u32 = 3;

pub static RULES: &[&Rule] = &[&NEEDS_CAPABILITY, &OBEYS_SUPPORT, &POLL_INTERVAL];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory(BTreeMap<Digest, Poll>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Poll {
    asked: Duration,
    /// The interval of the latest answer, and that answer.
    interval: Option<(Duration, Mark)>,
    early: u32,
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
    let Some(agreed) = judge.connection.handshake.agreement() else { return };
    let is_task = request.params.get("task").is_some();
    let wrong = |how: &str| {
        breach(format!("The client called {:?} {how}.", wire::clip(request.subject, 60))).at("/params/task")
    };
    if is_task {
        judge.check(&NEEDS_CAPABILITY, agreed.offers.has(Capability::TaskCalls), || {
            wrong("as a task, on a server that does not advertise that")
                .citing(judge.connection.handshake.latest_message())
        });
    }
    if let Some(tool) = conduct.tools.current(request.subject).filter(|_| agreed.offers.has(Capability::TaskCalls))
        && tool.tasks != TaskSupport::Optional
    {
        judge.check(&OBEYS_SUPPORT, is_task == (tool.tasks == TaskSupport::Required), || {
            let how =
                if is_task { "as a task, which it does not support" } else { "without the task that it requires" };
            wrong(how).citing([tool.mark])
        });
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

fn on_poll(judge: &mut Judge, memory: &mut Memory, task: &Value) {
    if memory.0.len() >= MAX_TASKS {
        memory.0.clear();
    }
    let poll = memory.0.entry(Digest::of(task)).or_default();
    let wait = judge.now.saturating_sub(std::mem::replace(&mut poll.asked, judge.now));
    let Some((interval, answer)) = poll.interval else { return };
    poll.early = if wait < interval / 2 { poll.early + 1 } else { 0 };
    if poll.early == 0 {
        judge.pass(&POLL_INTERVAL);
    } else if poll.early >= HABIT {
        let text =
            format!("The client polled a task every {} ms, not every {} ms.", wait.as_millis(), interval.as_millis());
        judge.fail(&POLL_INTERVAL, breach(text).citing([answer]));
    }
}

pub(super) fn on_reply(judge: &Judge, conduct: &mut Conduct, response: &Response) {
    if let Some(task) = response.result().filter(|_| response.request.method == Method::GetTask)
        && let Some(poll) = conduct.tasks.0.get_mut(&Digest::of(&task["taskId"]))
    {
        poll.interval = task["pollInterval"].as_u64().map(|interval| (Duration::from_millis(interval), judge.mark));
    }
}
