//! Follows a server's task to its end, as a client would.
//!
//! In 2025-11-25 the client waits for `tasks/result`, and the server asks its questions with requests. With the tasks
//! extension of the stateless revisions, the client polls `tasks/get`, which holds both the questions and the outcome.

use super::{Answers, Client, Outgoing, answers};
use crate::monitor::Initiator;
use mcproof_model::{Capability, ConnectionId, Method, TaskStatus, task, wire};
use serde_json::{Map, Value, json};
use std::{collections::BTreeSet, time::Duration};
use tokio::time::Instant;

/// The pause between polls where the server names none.
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_millis(200);
/// The shortest pause between polls, whatever the server names.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(5);
const MAX_PAGES: usize = 64;

/// Adds the tasks extension to the capabilities that a stateless request with this `_meta` would declare.
pub fn declare(client: &Client, connection: ConnectionId, meta: &mut Value) {
    if !client.revision.is_modern() {
        return;
    }
    let Some(open) = client.connection(connection) else { return };

    let mut declared = meta.get(wire::CLIENT_CAPABILITIES).unwrap_or(open.capabilities()).clone();
    if declared.is_object() && declared.get("extensions").is_none_or(Value::is_object) {
        declared["extensions"][task::EXTENSION] = json!({});
        meta[wire::CLIENT_CAPABILITIES] = declared;
    }
}

/// Cancels a task, if the server offers a way to.
pub async fn cancel(client: &mut Client, connection: ConnectionId, task_id: &Value) {
    let capability = Capability::TasksCancel.during(client.revision);
    if client.state_of(connection).is_some_and(|state| state.advertises(capability)) {
        call(client, connection, Method::CancelTask, json!({"taskId": task_id})).await;
    }
}

/// Returns the last response to `tasks/list`, with the tasks of all pages in it.
pub async fn list(client: &mut Client, connection: ConnectionId) -> Value {
    let mut tasks = Vec::new();
    let mut params = Value::Null;
    let mut response = Value::Null;

    for _ in 0..MAX_PAGES {
        response = call(client, connection, Method::ListTasks, params).await;
        tasks.extend_from_slice(wire::items(&response["result"]["tasks"]));

        let Some(cursor) = response["result"]["nextCursor"].as_str() else { break };
        params = json!({"cursor": cursor});
    }

    if let Some(last_page) = response.pointer_mut("/result/tasks") {
        *last_page = tasks.into();
    }
    response
}

/// Polls a task and answers its questions, and returns the response that its call would have had without a task.
/// A task that has not ended within the time-out is cancelled, and gives `None`.
pub async fn follow(client: &mut Client, connection: ConnectionId, task: &Value) -> Option<Value> {
    let deadline = Instant::now() + client.config.timeout;
    let outcome = if client.revision.is_modern() {
        follow_by_polls(client, connection, &task["taskId"], deadline).await
    } else {
        follow_by_result(client, connection, task, deadline).await
    };

    if outcome.is_none() {
        cancel(client, connection, &task["taskId"]).await;
    }
    outcome
}

async fn follow_by_polls(
    client: &mut Client,
    connection: ConnectionId,
    task_id: &Value,
    deadline: Instant,
) -> Option<Value> {
    let mut seen_questions = BTreeSet::new();
    loop {
        let response = call(client, connection, Method::GetTask, json!({"taskId": task_id})).await;
        let task = &response["result"];
        match TaskStatus::of(task) {
            Some(TaskStatus::Completed) => return Some(json!({"result": task["result"]})),
            Some(TaskStatus::Failed) => return Some(json!({"error": task["error"]})),
            Some(TaskStatus::Cancelled) => return Some(json!({"error": {"message": "The task was cancelled."}})),
            None => return response.get("error").map(|error| json!({"error": error})),
            Some(_) if Instant::now() >= deadline => return None,
            Some(_) => {}
        }

        let mut responses = Map::new();
        for (key, question) in wire::members(&task["inputRequests"]) {
            if seen_questions.insert(key.clone())
                && let Some(answer) = answers::answer(client, connection, question, &Answers::default())
            {
                responses.insert(key.clone(), answer);
            }
        }
        if !responses.is_empty() {
            call(client, connection, Method::UpdateTask, json!({"taskId": task_id, "inputResponses": responses})).await;
        }

        client.pause(until_next_poll(client, task, deadline)).await;
    }
}

/// Each question is answered only after a poll, which shows what the task says of itself while it waits for input.
async fn follow_by_result(
    client: &mut Client,
    connection: ConnectionId,
    task: &Value,
    deadline: Instant,
) -> Option<Value> {
    let params = json!({"taskId": task["taskId"]});
    let outgoing = request(client, connection, Method::TaskResult, params.clone());
    let operation = client.send(connection, outgoing.keeping_reply());
    let is_over = |client: &Client| !client.session.is_pending(operation) || client.is_lost(connection);

    client.responder.set_holding(true);
    let mut pause = until_next_poll(client, task, deadline);
    let has_ended = loop {
        client.until(pause, |client| is_over(client) || client.responder.has_held()).await;
        let was_over = is_over(client);

        let held = client.responder.take_held();
        let polled = call(client, connection, Method::GetTask, params.clone()).await;
        send_answers(client, held);

        if was_over {
            break true;
        }
        if Instant::now() >= deadline {
            break TaskStatus::of(&polled["result"]).is_some_and(TaskStatus::is_terminal);
        }
        pause = until_next_poll(client, &polled["result"], deadline);
    };

    client.responder.set_holding(false);
    let held = client.responder.take_held();
    send_answers(client, held);

    if !has_ended && !is_over(client) {
        client.cancel_for(Initiator::Automatic, connection, operation, Value::Null);
        return None;
    }
    client.wait(operation).await;
    Some(client.take_reply(operation))
}

fn send_answers(client: &mut Client, responses: Vec<(ConnectionId, Value)>) {
    for (connection, response) in responses {
        client.send(connection, Outgoing::automatic(response));
    }
}

fn until_next_poll(client: &Client, task: &Value, deadline: Instant) -> Duration {
    let named_interval = task::poll_interval(task, client.revision);
    let interval = named_interval.unwrap_or(DEFAULT_POLL_INTERVAL).max(MIN_POLL_INTERVAL);

    interval.min(deadline.saturating_duration_since(Instant::now()))
}

/// Builds a request that declares the tasks extension.
fn request(client: &mut Client, connection: ConnectionId, method: Method, params: Value) -> Outgoing {
    let mut meta = Value::Null;
    declare(client, connection, &mut meta);
    Outgoing::message(client.request(connection, method.name(), params, None, &meta))
}

/// Returns the response, or null.
async fn call(client: &mut Client, connection: ConnectionId, method: Method, params: Value) -> Value {
    let outgoing = request(client, connection, method, params);
    client.round_trip(connection, outgoing).await
}
