//! Faults in creating a task, and in its status, its result and its requests for input.

use super::{Fault, vocabulary::*};
use crate::{TaskStatus, task};
use serde_json::Value;

const CANCEL_RESPONSE: On = ResponseTo(Method::CancelTask);
const RELATED_META: &str = r#"{"io.modelcontextprotocol/related-task": {"taskId": "a-task"}}"#;
const NEEDS_TASK_RESULT: &str = r#"{"content": [{"type": "text", "text": "This needs a task."}], "isError": true}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "tasks/capability-declared",
        description: "Runs tasks without advertising them.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(Handshake, Remove("/result/capabilities/tasks"))],
    },
    Fault {
        name: "tasks/forbidden-tool-code",
        description: "Refuses to run a plain tool as a task with -32602.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::ForbiddenTask), ErrorCode(INVALID_PARAMS))],
    },
    Fault {
        name: "tasks/required-tool-code",
        description: "Answers a plain call of a tool that needs a task with `isError`.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::MissingTask), SucceedWith(NEEDS_TASK_RESULT))],
    },
    Fault {
        name: "tasks/undeclared-ignores-task",
        description: "Refuses a list request that has a `task`.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListTools), Edit(refuse_task))],
    },
    Fault {
        name: "tasks/only-for-declaring-calls",
        description: "Answers with a task whatever the call declares.",
        conditions: &[],
        tweaks: &[Switch(AssumesTasks)],
    },
    Fault {
        name: "tasks/missing-capability-code",
        description: "Answers a poll that does not declare the extension with -32602.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UndeclaredTasks), ErrorCode(INVALID_PARAMS))],
    },
    Fault {
        name: "tasks/missing-capability-code:subscription",
        description: "Lets any client subscribe to tasks.",
        conditions: &[],
        tweaks: &[Switch(ListensForAnyone)],
    },
    Fault {
        name: "tasks/old-design-removed",
        description: "Advertises `tasks` beside the extension.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::Discover), Set("/result/capabilities/tasks", "{}"))],
    },
    Fault {
        name: "tasks/create-result-returned",
        description: "Answers a call of `job` as a task with a tool's result.",
        conditions: &[],
        tweaks: &[Patch(NewTask("job"), Set("/result", r#"{"content": []}"#))],
    },
    Fault {
        name: "tasks/create-result-prompt",
        description: "Announces `failing_job` only when it has ended.",
        conditions: &[],
        tweaks: &[Act(NewTask("failing_job"), DelayMs(600))],
    },
    Fault {
        name: "tasks/starts-working",
        description: "Creates `job` as `input_required`.",
        conditions: &[],
        tweaks: &[Patch(NewTask("job"), Set("/result/task/status", r#""input_required""#))],
    },
    Fault {
        name: "tasks/id-unique",
        description: "Gives every task the same id.",
        conditions: &[],
        tweaks: &[Switch(ReusesTaskId)],
    },
    Fault {
        name: "tasks/id-unguessable",
        description: "Numbers its tasks.",
        conditions: &[],
        tweaks: &[Switch(CountsTasks)],
    },
    Fault {
        name: "tasks/resources-bounded",
        description: "Keeps `job` for ever.",
        conditions: &[],
        tweaks: &[Patch(NewTask("job"), Set("/result/task/ttl", "null"))],
    },
    Fault {
        name: "tasks/valid-transitions",
        description: "Shows a completed task as `working` at the next poll.",
        conditions: &[],
        tweaks: &[Switch(ReopensTasks)],
    },
    Fault {
        name: "tasks/timestamps",
        description: "Dates a task in words.",
        conditions: &[],
        tweaks: &[Patch(POLL_RESPONSE, Set("/result/createdAt", r#""just now""#))],
    },
    Fault {
        name: "tasks/failure-has-status-message",
        description: "Does not say why a task has failed.",
        conditions: &[],
        tweaks: &[Patch(POLL_RESPONSE, Remove("/result/statusMessage"))],
    },
    Fault {
        name: "tasks/get-not-streamed",
        description: "Answers a poll with an event stream.",
        conditions: &[],
        tweaks: &[Act(POLL_RESPONSE, Deliver(Delivery::AsEvent))],
    },
    Fault {
        name: "tasks/no-redundant-related-meta",
        description: "Puts `related-task` in the answer to a poll.",
        conditions: &[],
        tweaks: &[Patch(POLL_RESPONSE, Set("/result/_meta", RELATED_META))],
    },
    Fault {
        name: "tasks/status-notification-no-related-meta",
        description: "Puts `related-task` in status notifications.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::TaskStatusChanged), Set("/params/_meta", RELATED_META))],
    },
    Fault {
        name: "tasks/cancel-terminal-code",
        description: "Answers the cancellation of a task that has ended with -32600.",
        conditions: &[],
        tweaks: &[Patch(CANCEL_RESPONSE, Edit(|message, _| replace(message, "/error/code", INVALID_REQUEST)))],
    },
    Fault {
        name: "tasks/cancelled-before-response",
        description: "Answers a cancellation with the status from before it.",
        conditions: &[],
        tweaks: &[
            Patch(CANCEL_RESPONSE, Edit(|message, _| replace(message, "/result/status", "working"))),
            Act(Sent(Method::TaskStatusChanged), Drop),
        ],
    },
    Fault {
        name: "tasks/cancelled-stays-cancelled",
        description: "Completes a task that was cancelled.",
        conditions: &[],
        tweaks: &[Switch(FinishesCancelledTasks)],
    },
    Fault {
        name: "tasks/acknowledgement-is-empty",
        description: "Answers a cancellation with a status.",
        conditions: &[],
        tweaks: &[Patch(CANCEL_RESPONSE, Set("/result/status", r#""cancelled""#))],
    },
    Fault {
        name: "tasks/acknowledgement-is-empty:ended",
        description: "Refuses to cancel a task that has ended, as 2025-11-25 would.",
        conditions: &[],
        tweaks: &[Switch(RefusesLateTaskCancellation)],
    },
    Fault {
        name: "progress/task-keeps-token",
        description: "Reports a task's progress under the task's id.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::Progress), Edit(task_id_as_token))],
    },
    Fault {
        name: "progress/task-stops-when-terminal",
        description: "Reports a task's last step after its result.",
        conditions: &[],
        tweaks: &[Switch(ReportsAfterTask)],
    },
    Fault {
        name: "tasks/result-blocks",
        description: "Answers `tasks/result` with an error until the task has ended.",
        conditions: &[],
        tweaks: &[Switch(TaskResultDoesNotBlock)],
    },
    Fault {
        name: "tasks/result-is-underlying-outcome",
        description: "Leaves the result out of a completed task.",
        conditions: &[],
        tweaks: &[Patch(POLL_RESPONSE, Remove("/result/result"))],
    },
    Fault {
        name: "tasks/result-is-underlying-outcome:no-content",
        description: "Answers `tasks/result` without the tool's content.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(ResponseTo(Method::TaskResult), Remove("/result/content"))],
    },
    Fault {
        name: "tasks/result-has-related-meta",
        description: "Does not name the task in its result.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::TaskResult), Remove("/result/_meta"))],
    },
    Fault {
        name: "tasks/tool-error-fails-task",
        description: "Calls a task whose tool returned `isError` completed.",
        conditions: &[],
        tweaks: &[Switch(SwapsStatusOfToolErrors)],
    },
    Fault {
        name: "tasks/tool-error-completes-task",
        description: "Calls a task whose tool returned `isError` failed.",
        conditions: &[],
        tweaks: &[Switch(SwapsStatusOfToolErrors)],
    },
    Fault {
        name: "tasks/related-meta-present",
        description: "Does not name the task in its question.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::Elicit), Remove("/params/_meta"))],
    },
    Fault {
        name: "tasks/input-required-when-waiting",
        description: "Shows `working` while it waits for an answer.",
        conditions: &[],
        tweaks: &[Patch(POLL_RESPONSE, Edit(hide_waiting))],
    },
    Fault {
        name: "tasks/input-required-left",
        description: "Stays `input_required` when it has its answer.",
        conditions: &[],
        tweaks: &[Switch(IgnoresTaskInput)],
    },
    Fault {
        name: "tasks/input-requests-shown",
        description: "Does not say what a task waits for.",
        conditions: &[],
        tweaks: &[Patch(POLL_RESPONSE, Remove("/result/inputRequests"))],
    },
    Fault {
        name: "tasks/input-keys-unique",
        description: "Asks a task's two questions under one key.",
        conditions: &[],
        tweaks: &[Switch(ReusesInputKey)],
    },
    Fault {
        name: "tasks/stray-input-ignored",
        description: "Refuses a response to nothing.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::StrayInput), ErrorCode(INVALID_PARAMS))],
    },
];

fn refuse_task(message: &mut Value, params: &Value) {
    if params.get("task").is_some() {
        *message = error(message["id"].take(), INTERNAL_ERROR, "This method does not support tasks.");
    }
}

fn task_id_as_token(message: &mut Value, _: &Value) {
    if let Some(id) = task::related(&message["params"]).map(Value::from) {
        message["params"]["progressToken"] = id;
    }
}

fn hide_waiting(message: &mut Value, _: &Value) {
    if TaskStatus::of(&message["result"]) == Some(TaskStatus::InputRequired) {
        message["result"]["status"] = TaskStatus::Working.name().into();
    }
}
