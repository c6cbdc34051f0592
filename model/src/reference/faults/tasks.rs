//! Faults in tasks, of both designs.

use super::{table, vocabulary::*};
use crate::{TaskStatus, task};
use serde_json::Value;

const POLL: On = Reply(Method::GetTask);
const CANCEL: On = Reply(Method::CancelTask);
const RELATED: &str = r#"{"io.modelcontextprotocol/related-task": {"taskId": "a-task"}}"#;

table! {
    "tasks/capability-declared" [In(V2025_11_25)] "Runs tasks without advertising them.": Patch(Greeting, Remove("/result/capabilities/tasks"));
    "tasks/forbidden-tool-code" "Refuses to run a plain tool as a task with -32602.": Patch(Odd(Oddity::ForbiddenTask), Code(INVALID_PARAMS));
    "tasks/required-tool-code" "Answers a plain call of a tool that needs a task with `isError`.":
        Act(Odd(Oddity::MissingTask), Succeed(r#"{"content": [{"type": "text", "text": "This needs a task."}], "isError": true}"#));
    "tasks/undeclared-ignores-task" "Refuses a list request that has a `task`.": Patch(Reply(Method::ListTools), With(refuse_task));
    "tasks/only-for-declaring-calls" "Answers with a task whatever the call declares.": Switch(AssumesTasks);
    "tasks/missing-capability-code" "Answers a poll that does not declare the extension with -32602.": Patch(Odd(Oddity::UndeclaredTasks), Code(INVALID_PARAMS));
    "tasks/missing-capability-code:subscription" "Lets any client subscribe to tasks.": Switch(ListensForAnyone);
    "tasks/old-design-removed" "Advertises `tasks` beside the extension.": Patch(Reply(Method::Discover), Set("/result/capabilities/tasks", "{}"));
    "tasks/create-result-returned" "Answers a call of `job` as a task with a tool's result.": Patch(NewTask("job"), Set("/result", r#"{"content": []}"#));
    "tasks/create-result-prompt" "Announces `failing_job` only when it has ended.": Act(NewTask("failing_job"), Delay(600));
    "tasks/starts-working" "Creates `job` as `input_required`.": Patch(NewTask("job"), Set("/result/task/status", r#""input_required""#));
    "tasks/id-unique" "Gives every task the same id.": Switch(ReusesTaskId);
    "tasks/id-unguessable" "Numbers its tasks.": Switch(CountsTasks);
    "tasks/resources-bounded" "Keeps `job` for ever.": Patch(NewTask("job"), Set("/result/task/ttl", "null"));

    "tasks/valid-transitions" "Shows a completed task as `working` at the next poll.": Switch(ReopensTasks);
    "tasks/timestamps" "Dates a task in words.": Patch(POLL, Set("/result/createdAt", r#""just now""#));
    "tasks/failure-has-status-message" "Does not say why a task has failed.": Patch(POLL, Remove("/result/statusMessage"));
    "tasks/get-not-streamed" "Answers a poll with an event stream.": Act(POLL, Deliver(Manner::Streamed));
    "tasks/no-redundant-related-meta" "Puts `related-task` in the answer to a poll.": Patch(POLL, Set("/result/_meta", RELATED));
    "tasks/status-notification-no-related-meta" "Puts `related-task` in status notifications.": Patch(Sent(Method::TaskStatusChanged), Set("/params/_meta", RELATED));
    "tasks/cancel-terminal-code" "Answers the cancellation of a task that has ended with -32600.": Patch(CANCEL, With(|message, _| replace(message, "/error/code", INVALID_REQUEST)));
    "tasks/cancelled-before-response" "Answers a cancellation with the status from before it.":
        Patch(CANCEL, With(|message, _| replace(message, "/result/status", "working"))), Act(Sent(Method::TaskStatusChanged), Drop);
    "tasks/cancelled-stays-cancelled" "Completes a task that was cancelled.": Switch(FinishesCancelledTasks);
    "tasks/acknowledgement-is-empty" "Answers a cancellation with a status.": Patch(CANCEL, Set("/result/status", r#""cancelled""#));
    "tasks/acknowledgement-is-empty:ended" "Refuses to cancel a task that has ended, as 2025-11-25 would.": Switch(RefusesLateTaskCancellation);
    "progress/task-keeps-token" "Reports a task's progress under the task's id.": Patch(Sent(Method::Progress), With(task_id_as_token));
    "progress/task-stops-when-terminal" "Reports a task's last step after its result.": Switch(ReportsAfterTask);

    "tasks/result-blocks" "Answers `tasks/result` with an error until the task has ended.": Switch(DoesNotBlock);
    "tasks/result-is-underlying-outcome" "Leaves the result out of a completed task.": Patch(POLL, Remove("/result/result"));
    "tasks/result-is-underlying-outcome:no-content" [In(V2025_11_25)] "Answers `tasks/result` without the tool's content.": Patch(Reply(Method::TaskResult), Remove("/result/content"));
    "tasks/result-has-related-meta" "Does not name the task in its result.": Patch(Reply(Method::TaskResult), Remove("/result/_meta"));
    "tasks/tool-error-fails-task" "Calls a task whose tool returned `isError` completed.": Switch(MisfilesToolErrors);
    "tasks/tool-error-completes-task" "Calls a task whose tool returned `isError` failed.": Switch(MisfilesToolErrors);

    "tasks/related-meta-present" "Does not name the task in its question.": Patch(Sent(Method::Elicit), Remove("/params/_meta"));
    "tasks/input-required-when-waiting" "Shows `working` while it waits for an answer.": Patch(POLL, With(hide_waiting));
    "tasks/input-required-left" "Stays `input_required` when it has its answer.": Switch(IgnoresTaskInput);
    "tasks/input-requests-shown" "Does not say what a task waits for.": Patch(POLL, Remove("/result/inputRequests"));
    "tasks/input-keys-unique" "Asks a task's two questions under one key.": Switch(ReusesInputKey);
    "tasks/stray-input-ignored" "Refuses a response to nothing.": Patch(Odd(Oddity::StrayInput), Code(INVALID_PARAMS));

    "tasks/unknown-id-code" "Answers an unknown task with -32603.": Patch(Odd(Oddity::UnknownTask), Code(INTERNAL_ERROR));
    "tasks/durable-on-creation" "Does not know a task at its first poll.": Switch(StoresTasksLate);
    "tasks/actual-ttl-reported" "Leaves `ttlMs` out of the answer to a poll.": Patch(POLL, Remove("/result/ttlMs"));
    "tasks/actual-ttl-reported:dropped" [In(V2025_11_25)] "Deletes a task as soon as its result is read.": Switch(DropsReadTasks);
    "tasks/param-id-wins" "Looks for the task that `_meta` names.": Patch(Odd(Oddity::OtherRelatedTask), Code(INVALID_PARAMS));
    "tasks/invalid-cursor-code" "Answers a made-up cursor for tasks with -32603.": Patch(OddFor(Oddity::InvalidCursor, Method::ListTasks), Code(INTERNAL_ERROR));
    "tasks/gettable-is-listed" "Lists only the tasks that have not ended.": Patch(Reply(Method::ListTasks), With(only_running));
    "tasks/bound-to-auth-context" [Calls] "Lets any caller poll any task.": Switch(SharesTasks);
    "tasks/list-own-only" [Calls] "Lists the tasks of every caller.": Switch(ListsAllTasks);
    "tasks/no-list-without-identity" "Lists the tasks of every session.": Switch(ListsAllTasks);

    "tasks/only-when-declared" [Calls] "Asks every client for sampling as a task.": Patch(Sent(Method::CreateMessage), Set("/params/task", "{}"));
    "tasks/poll-interval-respected" [Calls] "Polls its client's task without a pause.": Switch(PollsAtOnce);
    "tasks/polled-to-the-end" [Calls] "Asks its client for a task, and forgets it.": Switch(AbandonsTasks);
    "tasks/list-cursor-opaque" [Calls] "Puts its client's cursor in lower case.": Patch(Sent(Method::ListTasks), With(lower_cursor));
    "cancel/tasks-use-tasks-cancel" [Calls] "Cancels its client's task with a notification.": Switch(CancelsTaskByNotification);
}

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

fn lower_cursor(message: &mut Value, _: &Value) {
    let cursor = text(&message["params"]["cursor"]).to_lowercase();
    replace(message, "/params/cursor", cursor);
}

fn only_running(message: &mut Value, _: &Value) {
    if let Some(Value::Array(tasks)) = message.pointer_mut("/result/tasks") {
        tasks.retain(|task| TaskStatus::of(task).is_some_and(|status| !status.is_terminal()));
    }
}
