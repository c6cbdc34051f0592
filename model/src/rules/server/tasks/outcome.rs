//! What a task comes to: `tasks/result` in 2025-11-25, and the result or error beside its status in 2026-07-28.

use super::moment;
use crate::{
    Digest, Method, TaskStatus,
    judge::{Judge, Outcome, Response},
    rule::prelude::*,
    rules::server::{fields, tools},
    shapes,
    state::{Ending, Task},
    task, wire,
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[&BLOCKS, &IS_OUTCOME, &RESULT_RELATED, &TOOL_ERROR_FAILS, &TOOL_ERROR_COMPLETES];

pub static RESULT_RELATED: Rule = Rule {
    id: "tasks/result-has-related-meta",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#related-task-metadata"),
    need: Need::Task(""),
    summary: "The result of `tasks/result` names its task in `_meta`, since nothing else in it does.",
    fix: "Add `io.modelcontextprotocol/related-task` with the `taskId`.",
};

pub(super) fn on_result(judge: &mut Judge, task: &mut Task, response: &Response) {
    let is_early = task.ended_before(response.request.order).is_none();
    if is_early {
        task.released = Some(moment(judge));
    }
    match response.outcome {
        Outcome::Result(result) => {
            judge.check(&RESULT_RELATED, task::related(result) == Some(&response.request.name), || {
                task.breach("The result of `tasks/result` does not name its task.").at("/result/_meta")
            });
            // A call that was cancelled has no outcome to be faithful to.
            if task.cancel.is_none() {
                on_tool_result(judge, task, result, "/result");
            }
        }
        // An early error may only say that the task is not ready, which is the fault of not blocking.
        Outcome::Error(error) if !is_early && task.is_retained(judge.now) => on_error(judge, task, error),
        _ => {}
    }
    compare(judge, task);
}

pub static BLOCKS: Rule = Rule {
    id: "tasks/result-blocks",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#result-retrieval"),
    need: Need::Task(" and takes a while"),
    summary: "`tasks/result` is not answered until the task has ended.",
    fix: "Hold the request until then, instead of answering that the task is not ready.",
};

pub(super) fn on_status(judge: &mut Judge, task: &mut Task, status: TaskStatus, asked: Option<u32>, place: &str) {
    if let Some(released) = task.released.take_if(|released| asked > Some(released.order)) {
        let held = judge.check(&BLOCKS, status.is_terminal(), || {
            let text = format!("`tasks/result` was answered, and the task was still `{}` afterwards.", status.name());
            task.breach(text).at(place).citing([released.mark])
        });
        task.outcome.take_if(|_| !held);
    }
    compare(judge, task);
}

pub static TOOL_ERROR_COMPLETES: Rule = Rule {
    id: "tasks/tool-error-completes-task",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("/seps/2663-tasks-extension#task-execution-errors"),
    need: Need::Task(" and fails"),
    summary: "In the extension, `failed` means a JSON-RPC error and comes with it. A task whose tool returns \
              `isError` is `completed`.",
    fix: "Put any result in `result` under `completed`, and only a protocol error in `error` under `failed`.",
};

/// 2026-07-28: what stands beside the status.
pub(super) fn on_details(judge: &mut Judge, task: &mut Task, state: &Value, root: &str) {
    let (result, error) = (&state["result"], &state["error"]);
    match TaskStatus::of(state).filter(|_| judge.modern()) {
        Some(TaskStatus::Completed) => {
            if result["isError"] == true {
                judge.pass(&TOOL_ERROR_COMPLETES);
            }
            on_tool_result(judge, task, result, &format!("{root}/result"));
        }
        Some(TaskStatus::Failed) if judge.now < task.expires => {
            let has_error = judge.check(&TOOL_ERROR_COMPLETES, error.is_object(), || {
                task.breach("A task is `failed`, and has no JSON-RPC `error`.").at(format!("{root}/status"))
            });
            if has_error {
                on_error(judge, task, error);
            }
        }
        _ => {}
    }
}

pub static IS_OUTCOME: Rule = Rule {
    id: "tasks/result-is-underlying-outcome",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#task-execution-errors",
        legacy: "basic/utilities/tasks#result-retrieval",
    },
    need: Need::Task(""),
    summary: "A task that has ended gives exactly the result or error of its call, each time that it is asked.",
    fix: "Store the outcome as it would have been sent, and keep it until the task expires.",
};

fn on_tool_result(judge: &mut Judge, task: &mut Task, result: &Value, root: &str) {
    if result.get("content").or(result.get("structuredContent")).is_none() {
        let text = format!("A task's result is {}, which is not the result of a tool.", wire::brief(result));
        return judge.fail(&IS_OUTCOME, task.breach(text).at(root));
    }
    let request = std::mem::replace(&mut judge.provocation.subject, task.call.name.clone());
    fields::judge(judge, &shapes::TOOL_RESULT, result, root, Method::CallTool);
    let ending = if result["isError"] == true { Ending::ToolError } else { Ending::Success };
    if ending == Ending::Success {
        tools::on_output(judge, &task.call, result, root);
    }
    judge.provocation.subject = request;
    let parts = ["content", "structuredContent"].map(|key| Digest::of_json(&result[key]));
    keep(judge, task, ending, Digest::of(parts));
}

fn on_error(judge: &mut Judge, task: &mut Task, error: &Value) {
    keep(judge, task, Ending::Error, Digest::of((&error["code"], &error["message"])));
}

fn keep(judge: &mut Judge, task: &mut Task, ending: Ending, digest: Digest) {
    let (first, earlier, mark) = *task.outcome.get_or_insert((ending, digest, judge.mark));
    judge.check(&IS_OUTCOME, (first, earlier) == (ending, digest), || {
        task.breach("A task gave one outcome, and then another.").citing([mark])
    });
}

pub static TOOL_ERROR_FAILS: Rule = Rule {
    id: "tasks/tool-error-fails-task",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-execution-errors"),
    need: Need::Task(" and fails"),
    summary: "In 2025-11-25, a task whose tool returns `isError` is `failed`.",
    fix: "Choose the status by `isError`.",
};

/// 2025-11-25: the status and the outcome come in separate messages, in either order.
fn compare(judge: &mut Judge, task: &Task) {
    let Some(((status, seen), (ending, _, given))) = task.end.zip(task.outcome).filter(|_| !judge.modern()) else {
        return;
    };
    let found = |what: &str| {
        task.breach(format!("A task is `completed`, and its outcome is {what}.")).citing([seen.mark, given])
    };
    match (status, ending) {
        (TaskStatus::Completed, Ending::ToolError) => judge.fail(&TOOL_ERROR_FAILS, found("a result with `isError`")),
        (TaskStatus::Completed, Ending::Error) => judge.fail(&IS_OUTCOME, found("an error")),
        (TaskStatus::Failed, Ending::ToolError) => judge.pass(&TOOL_ERROR_FAILS),
        _ => {}
    }
}
