//! Following a task to its end as a client would, in either design.

use super::{Client, OperationId, Outgoing};
use mcproof_model::{Capability, ConnectionId, Method, TaskStatus, task, wire};
use serde_json::{Value, json};
use std::{collections::BTreeSet, time::Duration};
use tokio::time::Instant;

/// The pause between polls where the server names none, and the least that it can name.
const INTERVALS: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(5)];
const MAX_PAGES: usize = 64;

impl Client {
    /// Adds the tasks extension to the capabilities that a stateless request with this `_meta` would declare.
    pub fn declare_tasks(&self, connection: ConnectionId, meta: &mut Value) {
        let Some(peer) = self.connection(connection).filter(|_| self.revision.is_modern()) else { return };
        let mut declared = meta.get(wire::CLIENT_CAPABILITIES).unwrap_or(&peer.capabilities).clone();
        if declared.is_object() && declared.get("extensions").is_none_or(Value::is_object) {
            declared["extensions"][task::EXTENSION] = json!({});
            meta[wire::CLIENT_CAPABILITIES] = declared;
        }
    }

    fn put_task_request(&mut self, connection: ConnectionId, method: Method, params: Value) -> OperationId {
        let mut meta = Value::Null;
        self.declare_tasks(connection, &mut meta);
        let message = self.request(connection, method.name(), params, None, &meta);
        self.send(connection, Outgoing::message(message).keeping_reply())
    }

    /// Returns the response, or null.
    async fn task_request(&mut self, connection: ConnectionId, method: Method, params: Value) -> Value {
        let ticket = self.put_task_request(connection, method, params);
        self.wait(ticket).await;
        self.take_reply(ticket)
    }

    /// Does nothing where the server offers no way to.
    pub async fn cancel_task(&mut self, connection: ConnectionId, id: &Value) {
        if self.state_of(connection).is_some_and(|view| view.advertises(Capability::TasksCancel.during(self.revision)))
        {
            self.task_request(connection, Method::CancelTask, json!({"taskId": id})).await;
        }
    }

    /// The last response, with the tasks of all pages in it.
    pub async fn list_tasks(&mut self, connection: ConnectionId) -> Value {
        let (mut tasks, mut params, mut response) = (Vec::new(), Value::Null, Value::Null);
        for _ in 0..MAX_PAGES {
            response = self.task_request(connection, Method::ListTasks, params).await;
            tasks.extend_from_slice(wire::items(&response["result"]["tasks"]));
            let Some(cursor) = response["result"]["nextCursor"].as_str() else { break };
            params = json!({"cursor": cursor});
        }
        if let Some(all) = response.pointer_mut("/result/tasks") {
            *all = tasks.into();
        }
        response
    }

    /// Polls a task and answers its questions, and returns the response that its call would have had. A task that
    /// has not ended within the time-out is cancelled, and gives `None`.
    pub async fn follow_task(&mut self, connection: ConnectionId, task: &Value) -> Option<Value> {
        let outcome = match self.revision.is_modern() {
            true => self.follow_by_polls(connection, task).await,
            false => self.follow_by_result(connection, task).await,
        };
        if outcome.is_none() {
            self.cancel_task(connection, &task["taskId"]).await;
        }
        outcome
    }

    fn poll_interval(&self, task: &Value) -> Duration {
        task::times(task, self.revision)[1].unwrap_or(INTERVALS[0]).max(INTERVALS[1])
    }

    async fn follow_by_polls(&mut self, connection: ConnectionId, task: &Value) -> Option<Value> {
        let (deadline, id) = (Instant::now() + self.config.timeout, &task["taskId"]);
        let mut answered = BTreeSet::new();
        loop {
            let mut response = self.task_request(connection, Method::GetTask, json!({"taskId": id})).await;
            let state = &response["result"];
            match TaskStatus::of(state) {
                Some(TaskStatus::Completed) => return Some(json!({"result": state["result"]})),
                Some(TaskStatus::Failed) => return Some(json!({"error": state["error"]})),
                Some(TaskStatus::Cancelled) => return Some(json!({"error": {"message": "The task was cancelled."}})),
                None => return response.get_mut("error").map(|error| json!({"error": error.take()})),
                Some(_) if Instant::now() >= deadline => return None,
                Some(_) => {}
            }
            let fresh = wire::members(&state["inputRequests"]).filter(|(key, _)| answered.insert((*key).clone()));
            let responses: serde_json::Map<_, _> = fresh
                .filter_map(|(key, request)| Some((key.clone(), self.answer_input(connection, request)?)))
                .collect();
            let interval = self.poll_interval(state);
            if !responses.is_empty() {
                let params = json!({"taskId": id, "inputResponses": responses});
                self.task_request(connection, Method::UpdateTask, params).await;
            }
            self.pause(interval.min(deadline.saturating_duration_since(Instant::now()))).await;
        }
    }

    /// Each question is answered only after a poll, which shows what the task says of itself while it waits.
    async fn follow_by_result(&mut self, connection: ConnectionId, task: &Value) -> Option<Value> {
        let (deadline, params) = (Instant::now() + self.config.timeout, json!({"taskId": task["taskId"]}));
        let ticket = self.put_task_request(connection, Method::TaskResult, params.clone());
        let is_over = |client: &Self| !client.errands.contains_key(&ticket) || client.is_lost(connection);
        let mut interval = self.poll_interval(task);
        self.held_answers = Some(Vec::new());
        let has_ended = loop {
            let has_news = |client: &Self| is_over(client) || client.held_answers.iter().flatten().next().is_some();
            self.until(interval.min(deadline.saturating_duration_since(Instant::now())), has_news).await;
            let (was_over, due) = (is_over(self), self.held_answers.replace(Vec::new()));
            let response = self.task_request(connection, Method::GetTask, params.clone()).await;
            self.release_answers(due);
            interval = self.poll_interval(&response["result"]);
            if was_over || Instant::now() >= deadline {
                break was_over || TaskStatus::of(&response["result"]).is_some_and(TaskStatus::is_terminal);
            }
        };
        let due = self.held_answers.take();
        self.release_answers(due);
        if !has_ended && !is_over(self) {
            self.cancel_as(connection, ticket, Value::Null, false);
            return None;
        }
        self.wait(ticket).await;
        Some(self.take_reply(ticket))
    }

    fn release_answers(&mut self, answers: Option<Vec<(ConnectionId, Value)>>) {
        for (connection, answer) in answers.into_iter().flatten() {
            self.send(connection, Outgoing::message(answer).by_reflex());
        }
    }
}

pub fn declare(client: &Client, id: ConnectionId, meta: &mut Value) {
    client.declare_tasks(id, meta)
}
pub async fn list(client: &mut Client, id: ConnectionId) -> Value {
    client.list_tasks(id).await
}
pub async fn cancel(client: &mut Client, id: ConnectionId, task: &Value) {
    client.cancel_task(id, task).await
}
pub async fn follow(client: &mut Client, id: ConnectionId, task: &Value) -> Option<Value> {
    client.follow_task(id, task).await
}
