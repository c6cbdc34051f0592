//! Faults in finding and listing tasks, and in following a task that the client runs.

use super::{Fault, vocabulary::*};
use crate::TaskStatus;
use serde_json::Value;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "tasks/unknown-id-code",
        description: "Answers an unknown task with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnknownTask), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "tasks/durable-on-creation",
        description: "Does not know a task at its first poll.",
        conditions: &[],
        tweaks: &[Switch(StoresTasksLate)],
    },
    Fault {
        name: "tasks/actual-ttl-reported",
        description: "Leaves `ttlMs` out of the answer to a poll.",
        conditions: &[],
        tweaks: &[Patch(POLL_RESPONSE, Remove("/result/ttlMs"))],
    },
    Fault {
        name: "tasks/actual-ttl-reported:dropped",
        description: "Deletes a task as soon as its result is read.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Switch(DropsReadTasks)],
    },
    Fault {
        name: "tasks/param-id-wins",
        description: "Looks for the task that `_meta` names.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::OtherRelatedTask), ErrorCode(INVALID_PARAMS))],
    },
    Fault {
        name: "tasks/invalid-cursor-code",
        description: "Answers a made-up cursor for tasks with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOddUse(Oddity::InvalidCursor, Method::ListTasks), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "tasks/gettable-is-listed",
        description: "Lists only the tasks that have not ended.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListTasks), Edit(keep_running_tasks))],
    },
    Fault {
        name: "tasks/bound-to-auth-context",
        description: "Lets any caller poll any task.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(SharesTasks)],
    },
    Fault {
        name: "tasks/list-own-only",
        description: "Lists the tasks of every caller.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(ListsAllTasks)],
    },
    Fault {
        name: "tasks/no-list-without-identity",
        description: "Lists the tasks of every session.",
        conditions: &[],
        tweaks: &[Switch(ListsAllTasks)],
    },
    Fault {
        name: "tasks/only-when-declared",
        description: "Asks every client for sampling as a task.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(Sent(Method::CreateMessage), Set("/params/task", "{}"))],
    },
    Fault {
        name: "tasks/poll-interval-respected",
        description: "Polls its client's task without a pause.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(PollsAtOnce)],
    },
    Fault {
        name: "tasks/polled-to-the-end",
        description: "Asks its client for a task, and forgets it.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(AbandonsTasks)],
    },
    Fault {
        name: "tasks/list-cursor-opaque",
        description: "Puts its client's cursor in lower case.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(Sent(Method::ListTasks), Edit(lower_cursor))],
    },
    Fault {
        name: "cancel/tasks-use-tasks-cancel",
        description: "Cancels its client's task with a notification.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(CancelsTaskByNotification)],
    },
];

fn lower_cursor(message: &mut Value, _: &Value) {
    let cursor = text(&message["params"]["cursor"]).to_lowercase();
    replace(message, "/params/cursor", cursor);
}

fn keep_running_tasks(message: &mut Value, _: &Value) {
    if let Some(Value::Array(tasks)) = message.pointer_mut("/result/tasks") {
        tasks.retain(|task| TaskStatus::of(task).is_some_and(|status| !status.is_terminal()));
    }
}
