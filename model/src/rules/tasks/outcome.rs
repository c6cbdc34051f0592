//! What a task comes to: `tasks/result` in 2025-11-25, and the result or error beside its status in 2026-07-28.

use super::moment;
use crate::{
    Digest, Method, TaskStatus,
    judge::{Judge, Outcome, Reply},
    rule::rules,
    rules::{fields, tools},
    shapes,
    state::{Ending, Task},
    task, wire,
};
use serde_json::Value;

rules! {
    BLOCKS "tasks/result-blocks" [Must(R4, R4)] "basic/utilities/tasks#result-retrieval" Task(" and takes a while"),
        "`tasks/result` is not answered until the task has ended.", "Hold the request until then, instead of answering that the task is not ready.";
    IS_OUTCOME "tasks/result-is-underlying-outcome" [Must(R4, R5)] "/seps/2663-tasks-extension#task-execution-errors|basic/utilities/tasks#result-retrieval" Task(""),
        "A task that has ended gives exactly the result or error of its call, each time that it is asked.",
        "Store the outcome as it would have been sent, and keep it until the task expires.";
    RESULT_RELATED "tasks/result-has-related-meta" [Must(R4, R4)] "basic/utilities/tasks#related-task-metadata" Task(""),
        "The result of `tasks/result` names its task in `_meta`, since nothing else in it does.", "Add `io.modelcontextprotocol/related-task` with the `taskId`.";
    TOOL_ERROR_FAILS "tasks/tool-error-fails-task" [Should(R4, R4)] "basic/utilities/tasks#task-execution-errors" Task(" and fails"),
        "In 2025-11-25, a task whose tool returns `isError` is `failed`.", "Choose the status by `isError`.";
    TOOL_ERROR_COMPLETES "tasks/tool-error-completes-task" [Must(R5, R5)] "/seps/2663-tasks-extension#task-execution-errors" Task(" and fails"),
        "In the extension, `failed` means a JSON-RPC error and comes with it. A task whose tool returns `isError` is `completed`.",
        "Put any result in `result` under `completed`, and only a protocol error in `error` under `failed`.";
}

pub(super) fn on_result(j: &mut Judge, task: &mut Task, reply: &Reply) {
    let is_early = task.ended_before(reply.ask.order).is_none();
    if is_early {
        task.released = Some(moment(j));
    }
    match reply.outcome {
        Outcome::Result(result) => {
            j.check(&RESULT_RELATED, task::related(result) == Some(&reply.ask.name), || {
                task.breach("The result of `tasks/result` does not name its task.").at("/result/_meta")
            });
            // A call that was cancelled has no outcome to be faithful to.
            if task.cancel.is_none() {
                on_tool_result(j, task, result, "/result");
            }
        }
        // An early error may only say that the task is not ready, which is the fault of not blocking.
        Outcome::Error(error) if !is_early && task.is_retained(j.now) => on_error(j, task, error),
        _ => {}
    }
    compare(j, task);
}

pub(super) fn on_status(j: &mut Judge, task: &mut Task, status: TaskStatus, asked: Option<u32>, place: &str) {
    if let Some(released) = task.released.take_if(|released| asked > Some(released.order)) {
        let held = j.check(&BLOCKS, status.is_terminal(), || {
            let text = format!("`tasks/result` was answered, and the task was still `{}` afterwards.", status.name());
            task.breach(text).at(place).citing([released.mark])
        });
        task.outcome.take_if(|_| !held);
    }
    compare(j, task);
}

/// 2026-07-28: what stands beside the status.
pub(super) fn on_details(j: &mut Judge, task: &mut Task, state: &Value, root: &str) {
    let (result, error) = (&state["result"], &state["error"]);
    match TaskStatus::of(state).filter(|_| j.modern()) {
        Some(TaskStatus::Completed) => {
            if result["isError"] == true {
                j.pass(&TOOL_ERROR_COMPLETES);
            }
            on_tool_result(j, task, result, &format!("{root}/result"));
        }
        Some(TaskStatus::Failed) if j.now < task.expires => {
            let has_error = j.check(&TOOL_ERROR_COMPLETES, error.is_object(), || {
                task.breach("A task is `failed`, and has no JSON-RPC `error`.").at(format!("{root}/status"))
            });
            if has_error {
                on_error(j, task, error);
            }
        }
        _ => {}
    }
}

fn on_tool_result(j: &mut Judge, task: &mut Task, result: &Value, root: &str) {
    if result.get("content").or(result.get("structuredContent")).is_none() {
        let text = format!("A task's result is {}, which is not the result of a tool.", wire::brief(result));
        return j.fail(&IS_OUTCOME, task.breach(text).at(root));
    }
    let request = std::mem::replace(&mut j.provocation.subject, task.call.name.clone());
    fields::judge(j, &shapes::TOOL_RESULT, result, root, Method::CallTool);
    let ending = if result["isError"] == true { Ending::ToolError } else { Ending::Success };
    if ending == Ending::Success {
        tools::on_output(j, &task.call, result, root);
    }
    j.provocation.subject = request;
    let parts = ["content", "structuredContent"].map(|key| Digest::of_json(&result[key]));
    keep(j, task, ending, Digest::of(parts));
}

fn on_error(j: &mut Judge, task: &mut Task, error: &Value) {
    keep(j, task, Ending::Error, Digest::of((&error["code"], &error["message"])));
}

fn keep(j: &mut Judge, task: &mut Task, ending: Ending, digest: Digest) {
    let (first, earlier, mark) = *task.outcome.get_or_insert((ending, digest, j.mark));
    j.check(&IS_OUTCOME, (first, earlier) == (ending, digest), || {
        task.breach("A task gave one outcome, and then another.").citing([mark])
    });
}

/// 2025-11-25: the status and the outcome come in separate messages, in either order.
fn compare(j: &mut Judge, task: &Task) {
    let Some(((status, seen), (ending, _, given))) = task.end.zip(task.outcome).filter(|_| !j.modern()) else { return };
    let found = |what: &str| {
        task.breach(format!("A task is `completed`, and its outcome is {what}.")).citing([seen.mark, given])
    };
    match (status, ending) {
        (TaskStatus::Completed, Ending::ToolError) => j.fail(&TOOL_ERROR_FAILS, found("a result with `isError`")),
        (TaskStatus::Completed, Ending::Error) => j.fail(&IS_OUTCOME, found("an error")),
        (TaskStatus::Failed, Ending::ToolError) => j.pass(&TOOL_ERROR_FAILS),
        _ => {}
    }
}
