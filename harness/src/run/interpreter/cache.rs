//! Steps with `cached: true`, which get what a client that follows the caching rules would be served.

use super::{Halt, Interpreter, NamedConnection, compose, expect, messages};
use crate::client::Client;
use mcproof_model::{CacheKey, ConnectionId, Method, limits, wire};
use mcproof_scenarios::{Operation, Step, variables::escape};
use serde_json::{Value, json};

pub async fn request(interpreter: &mut Interpreter, step: Step, connection: &NamedConnection) -> Result<(), Halt> {
    let id = connection.id;
    interpreter.record(step.clone(), connection);

    // What a notification has set in motion is part of what such a client does.
    interpreter.client.wait_for_all(id).await;

    let response = all_pages(interpreter, &step, id).await;
    expect::check_response(interpreter, &step, id, &response)
}

/// The response to the step. For a list without a cursor it holds the items of all pages.
async fn all_pages(interpreter: &mut Interpreter, step: &Step, id: ConnectionId) -> Value {
    let wants_all_pages = matches!(step.operation, Operation::List { cursor: None, .. });
    let mut page = step.clone();
    let mut items = Vec::new();
    let mut response = Value::Null;

    for _ in 0..limits::PAGES {
        let request = compose::message(interpreter, &page, id);
        let method = Method::of(wire::text(&request["method"]));
        let cached = cached_result(&interpreter.client, id, method, &request["params"]);

        let source = if cached.is_some() { "served from the cache" } else { "fetched from the server" };
        let (line, verb, subject) = (step.line, step.verb().word(), step.operation.subject());
        interpreter.cache_log.push(format!("line {line}: {verb} {subject} was {source}"));
        response = match cached {
            Some(result) => json!({"result": result}),
            None => messages::fetch(&mut interpreter.client, id, request).await,
        };

        let Some(kind) = method.list() else { break };
        if !wants_all_pages || !response["result"].is_object() {
            break;
        }
        items.extend_from_slice(wire::items(&response["result"][kind.member()]));

        let Some(next) = response["result"]["nextCursor"].as_str() else {
            response["result"][kind.member()] = items.into();
            break;
        };
        if let Operation::List { cursor, .. } = &mut page.operation {
            *cursor = Some(escape(next).into());
        }
    }
    response
}

/// The result that the model's cache holds for this request, if it is still fresh.
fn cached_result(client: &Client, id: ConnectionId, method: Method, params: &Value) -> Option<Value> {
    let key = CacheKey::of(method, params)?;
    let digest = client.model().state().cached(id, &key, client.now())?;
    client.cacheable_result(&digest).cloned()
}
