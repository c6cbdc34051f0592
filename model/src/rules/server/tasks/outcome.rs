//! What a task comes to: `tasks/result` in 2025-11-25, and the result or error beside its status in 2026-07-28.

use crate::{
    Digest, Mark, Method, Outcome, TaskStatus,
    protocol::{Moment, Response, Task},
    rule::prelude::*,
    rules::{
        Judge,
        server::{fields, tools},
    },
    shapes, task,
    wire::brief,
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[&BLOCKS, &IS_OUTCOME, &RESULT_RELATED, &TOOL_ERROR_FAILS, &TOOL_ERROR_COMPLETES];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Notes {
    /// `tasks/result` was answered, although the task was not known to have ended when it was sent.
    released: Option<Moment>,
    first: Option<TaskOutcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct TaskOutcome {
    kind: Kind,
    digest: Digest,
    mark: Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Success,
    ToolError,
    Error,
}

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

/// The response to `tasks/result`.
pub(super) fn on_result(judge: &mut Judge, task: &Task, notes: &mut Notes, response: &Response) {
    let is_early = !task.has_ended_before(response.request.order);
    if is_early {
        notes.released = Some(judge.moment());
    }

    match response.outcome {
        Outcome::Result(result) => {
            judge.check(&RESULT_RELATED, task::related(result) == Some(&response.request.name), || {
                task.breach("The result of `tasks/result` does not name its task.").at("/result/_meta")
            });

            // A call that was cancelled has no outcome to be faithful to.
            if task.cancel.is_none() {
                on_tool_result(judge, task, notes, result, "/result");
            }
        }
        // An early error may only say that the task is not ready, which is the fault of not blocking.
        Outcome::Error(error) if !is_early && task.is_retained(judge.now) => on_error(judge, task, notes, error),
        _ => {}
    }

    compare_with_status(judge, task, notes);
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

/// The task has shown this status. `asked` is the order of the request that drew it.
pub(super) fn on_status(
    judge: &mut Judge,
    task: &Task,
    notes: &mut Notes,
    status: TaskStatus,
    asked: Option<u32>,
    place: &str,
) {
    if let Some(released) = notes.released.take_if(|released| asked > Some(released.order)) {
        judge.check(&BLOCKS, status.is_terminal(), || {
            let text = format!("`tasks/result` was answered, and the task was still `{}` afterwards.", status.name());
            task.breach(text).at(place).citing([released.mark])
        });

        // What came too early was not the outcome.
        if !status.is_terminal() {
            notes.first = None;
        }
    }

    compare_with_status(judge, task, notes);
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

/// 2026-07-28: the result or the error that stands beside the status.
pub(super) fn on_state(judge: &mut Judge, task: &Task, notes: &mut Notes, state: &Value, root: &str) {
    let (result, error) = (&state["result"], &state["error"]);

    match TaskStatus::of(state) {
        Some(TaskStatus::Completed) => {
            if result["isError"] == true {
                judge.pass(&TOOL_ERROR_COMPLETES);
            }
            on_tool_result(judge, task, notes, result, &format!("{root}/result"));
        }
        Some(TaskStatus::Failed) if judge.now < task.expires => {
            judge.check(&TOOL_ERROR_COMPLETES, error.is_object(), || {
                task.breach("A task is `failed`, and has no JSON-RPC `error`.").at(format!("{root}/status"))
            });
            if error.is_object() {
                on_error(judge, task, notes, error);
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

fn on_tool_result(judge: &mut Judge, task: &Task, notes: &mut Notes, result: &Value, root: &str) {
    if result.get("content").is_none() && result.get("structuredContent").is_none() {
        let text = format!("A task's result is {}, which is not the result of a tool.", brief(result));
        return judge.fail(&IS_OUTCOME, task.breach(text).at(root));
    }
    let kind = if result["isError"] == true { Kind::ToolError } else { Kind::Success };

    // The findings of the rules for any tool's result are about the task's tool.
    let subject = std::mem::replace(&mut judge.provocation.subject, task.call.name.clone());
    fields::check(judge, &shapes::TOOL_RESULT, result, root, Method::CallTool);
    if kind == Kind::Success {
        tools::on_output(judge, &task.call, result, root);
    }
    judge.provocation.subject = subject;

    let parts = ["content", "structuredContent"].map(|key| Digest::of_json(&result[key]));
    check_same_outcome(judge, task, notes, kind, Digest::of(parts));
}

fn on_error(judge: &mut Judge, task: &Task, notes: &mut Notes, error: &Value) {
    check_same_outcome(judge, task, notes, Kind::Error, Digest::of((&error["code"], &error["message"])));
}

fn check_same_outcome(judge: &mut Judge, task: &Task, notes: &mut Notes, kind: Kind, digest: Digest) {
    let first = *notes.first.get_or_insert(TaskOutcome { kind, digest, mark: judge.mark });

    judge.check(&IS_OUTCOME, first.kind == kind && first.digest == digest, || {
        task.breach("A task gave one outcome, and then another.").citing([first.mark])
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
fn compare_with_status(judge: &mut Judge, task: &Task, notes: &Notes) {
    let (Some((status, ended)), Some(outcome)) = (task.end(), notes.first) else { return };
    if judge.is_modern() {
        return;
    }

    let found = |what: &str| {
        task.breach(format!("A task is `completed`, and its outcome is {what}.")).citing([ended.mark, outcome.mark])
    };
    match (status, outcome.kind) {
        (TaskStatus::Completed, Kind::ToolError) => judge.fail(&TOOL_ERROR_FAILS, found("a result with `isError`")),
        (TaskStatus::Completed, Kind::Error) => judge.fail(&IS_OUTCOME, found("an error")),
        (TaskStatus::Failed, Kind::ToolError) => judge.pass(&TOOL_ERROR_FAILS),
        _ => {}
    }
}
