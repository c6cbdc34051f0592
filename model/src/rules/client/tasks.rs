//! Calling tools as tasks, and polling them.

use super::conduct::{Conduct, Request};
use crate::{
    Capability, Digest, Mark, Method, TaskSupport,
    finding::breach,
    judge::{Judge, Reply},
    rule::rules,
    wire,
};
use foldhash::HashMap;
use serde_json::Value;
use std::time::Duration;

const MAX_TASKS: usize = 1024;
/// One early poll may have a reason, such as a notification or a person. This many in a row are a habit.
const HABIT: u32 = 3;

rules! {
    Client:
    NEEDS_CAPABILITY "tasks/tool-needs-server-capability" [Must(R4, R4)] "basic/utilities/tasks#tool-level-negotiation" Trace("the client calls a tool as a task"),
        "A tool is called as a task only if the server advertises `tasks.requests.tools.call`.", "Check that capability before adding `task`.";
    OBEYS_SUPPORT "tasks/client-obeys-task-support" [Must(R4, R4)] "basic/utilities/tasks#tool-level-negotiation" Trace("the client calls a tool of a server with tasks"),
        "A tool is called as a task always if its `taskSupport` is `required`, and never unless it is that or `optional`.", "Read `execution.taskSupport` from the list.";
    POLL_INTERVAL "tasks/poll-interval-respected" [Should(R4, R4)] "basic/utilities/tasks#getting-tasks" Trace("the client polls a task twice"),
        "A task is polled no faster than its `pollInterval`.", "Wait for the interval of the latest answer.";
}

#[derive(Debug, Default)]
pub(super) struct Memory(HashMap<Digest, Poll>);

#[derive(Debug, Default)]
struct Poll {
    asked: Duration,
    /// The interval of the latest answer, and that answer.
    interval: Option<(Duration, Mark)>,
    early: u32,
}

pub(super) fn on_request(j: &mut Judge, c: &mut Conduct, request: &Request) {
    match request.method {
        Method::CallTool => on_call(j, c, request),
        Method::GetTask => on_poll(j, &mut c.tasks, &request.params["taskId"]),
        _ => {}
    }
}

fn on_call(j: &mut Judge, c: &Conduct, request: &Request) {
    let Some(agreed) = &c.lifecycle.agreed else { return };
    let is_task = request.params.get("task").is_some();
    let wrong = |how: &str| {
        breach(format!("The client called {:?} {how}.", wire::clip(request.subject, 60))).at("/params/task")
    };
    if is_task {
        j.check(&NEEDS_CAPABILITY, agreed.offers.has(Capability::TaskCalls), || {
            wrong("as a task, on a server that does not advertise that").citing(c.lifecycle.mark)
        });
    }
    if let Some(tool) = c.tools.current(request.subject).filter(|_| agreed.offers.has(Capability::TaskCalls))
        && tool.tasks != TaskSupport::Optional
    {
        j.check(&OBEYS_SUPPORT, is_task == (tool.tasks == TaskSupport::Required), || {
            let how =
                if is_task { "as a task, which it does not support" } else { "without the task that it requires" };
            wrong(how).citing([tool.mark])
        });
    }
}

fn on_poll(j: &mut Judge, memory: &mut Memory, task: &Value) {
    if memory.0.len() >= MAX_TASKS {
        memory.0.clear();
    }
    let poll = memory.0.entry(Digest::of(task)).or_default();
    let wait = j.now.saturating_sub(std::mem::replace(&mut poll.asked, j.now));
    let Some((interval, answer)) = poll.interval else { return };
    poll.early = if wait < interval / 2 { poll.early + 1 } else { 0 };
    if poll.early == 0 {
        j.pass(&POLL_INTERVAL);
    } else if poll.early >= HABIT {
        let text =
            format!("The client polled a task every {} ms, not every {} ms.", wait.as_millis(), interval.as_millis());
        j.fail(&POLL_INTERVAL, breach(text).citing([answer]));
    }
}

pub(super) fn on_reply(j: &Judge, c: &mut Conduct, reply: &Reply) {
    if let Some(task) = reply.result().filter(|_| reply.ask.method == Method::GetTask)
        && let Some(poll) = c.tasks.0.get_mut(&Digest::of(&task["taskId"]))
    {
        poll.interval = task["pollInterval"].as_u64().map(|interval| (Duration::from_millis(interval), j.mark));
    }
}
