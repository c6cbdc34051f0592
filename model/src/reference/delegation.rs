//! 2025-11-25: sampling as a task of the client's, which the server lists, polls, and takes the result of.

use super::{
    content::text,
    server::{Call, Job, Turn},
    tools::{failure, say},
    tweak::Switch,
};
use crate::{Capability, Method, Revision, TaskStatus, task, wire};
use serde_json::{Value, json};

impl Turn<'_> {
    /// Whether the call is served in this way.
    pub fn delegates(&self, call: &Call) -> bool {
        call.revision == Revision::V2025_11_25
            && call.subject() == "summarize"
            && call.client.has(Capability::TaskSampling)
    }

    pub fn delegate(&mut self, call: Call) {
        let messages = [json!({"role": "user", "content": text("Summarize the note.")})];
        self.ask_on(
            call,
            Method::CreateMessage,
            json!({"messages": messages, "maxTokens": 100, "task": {}}),
            json!({}),
        );
    }

    /// `memo` is kept with the request: the task's id, and the id of the request that created it.
    fn ask_on(&mut self, call: Call, method: Method, params: Value, memo: Value) {
        let request = json!({"method": method.name(), "params": params, "memo": memo});
        let id = self.request(&call, &request);
        self.peer(call.connection).waiting.insert(id, (call, request));
    }

    pub fn continue_delegation(&mut self, call: Call, request: &Value, response: &Value) {
        let (result, mut memo) = (&response["result"], request["memo"].clone());
        if let Some(created) = task::created(result, Revision::V2025_11_25) {
            memo = json!({"taskId": created["taskId"], "requestId": response["id"]});
        }
        let (about, cursor) = (json!({"taskId": memo["taskId"]}), result.get("nextCursor"));
        match Method::of(wire::text(&request["method"])) {
            Method::TaskResult if result.is_object() => self.answer(&call, say("The model has answered.")),
            Method::CreateMessage if self.has(Switch::AbandonsTasks) => {
                self.answer(&call, say("It has been asked for."))
            }
            Method::ListTasks if cursor.is_some() => {
                self.ask_on(call, Method::ListTasks, json!({"cursor": cursor}), memo)
            }
            Method::ListTasks => self.ask_on(call, Method::GetTask, about, memo),
            _ if !result.is_object() || memo["taskId"].is_null() => {
                self.answer(&call, failure("The client gave nothing."))
            }
            Method::CreateMessage if call.client.has(Capability::TasksList) => {
                self.ask_on(call, Method::ListTasks, json!({}), memo)
            }
            Method::CreateMessage => self.ask_on(call, Method::GetTask, about, memo),
            _ if TaskStatus::of(result).is_none_or(TaskStatus::is_terminal) => {
                self.ask_on(call, Method::TaskResult, about, memo)
            }
            _ if self.has(Switch::CancelsTaskByNotification) => {
                self.notify(&call, Method::Cancelled, json!({"requestId": memo["requestId"]}));
                self.answer(&call, failure("The model took too long."));
            }
            _ => {
                let sent = self.outputs.len();
                self.ask_on(call, Method::GetTask, about, memo);
                let interval = task::times(result, Revision::V2025_11_25)[1].filter(|_| !self.has(Switch::PollsAtOnce));
                for poll in self.outputs.split_off(sent) {
                    self.schedule(interval.unwrap_or_default(), Job::Send(poll));
                }
            }
        }
    }
}
