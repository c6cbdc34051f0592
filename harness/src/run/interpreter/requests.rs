//! The steps that send one request, and those that later await or cancel it by name.

use super::{Author, Halt, Interpreter, NamedConnection, cache, compose, expect, messages, subscriptions};
use crate::{
    client::{Outgoing, handshake},
    run::reproduce::is_made_up,
    session::OperationId,
};
use mcproof_model::{ConnectionId, ListKind, Method, Phase};
use mcproof_scenarios::{Input, Operation, Step, Verb};
use serde_json::Value;

/// What a step has named with `as`.
#[derive(Clone)]
pub enum NamedRequest {
    Sent {
        connection: ConnectionId,
        operation: OperationId,
        request_id: Value,
    },
    /// A `subscribe` step in a session, which has sent one request for each URI.
    ResourceSubscriptions {
        connection: ConnectionId,
        uris: Vec<Value>,
    },
}

pub async fn request(interpreter: &mut Interpreter, mut step: Step, connection: &NamedConnection) -> Result<(), Halt> {
    let id = connection.id;
    for &kind in lists_relied_on(&step.operation) {
        if has_to_list(interpreter, id, kind) {
            Box::pin(interpreter.ensure_listed(id, kind)).await;
        }
    }

    let phase = |interpreter: &Interpreter| interpreter.client.state_of(id).map(|state| state.phase());
    let is_handshake = step.verb() == Verb::Initialize && !interpreter.client.revision().is_modern();
    // After a crash the connection has been opened again with a handshake, and mcproof does not send a second.
    let is_second_handshake = is_handshake && phase(interpreter).is_some_and(|phase| phase != Phase::New);
    if is_second_handshake && interpreter.author == Author::Mcproof {
        return Ok(());
    }

    if step.operation.is_cached() {
        return Box::pin(cache::request(interpreter, step, connection)).await;
    }

    let mut outgoing = Outgoing::message(compose::message(interpreter, &step, id));
    if matches!(step.operation, Operation::List { cursor: None, .. }) {
        outgoing = outgoing.with_pages();
    }
    if let Some(answering) = step.operation.answering().filter(|answering| answering.is_given()) {
        let answers = compose::answers(interpreter, &step.operation, answering, id);
        // A reproducer is replayed as the user's own, and must not accept what this run did not.
        if !answers.may_accept && !matches!(answers.manner, Input::Decline | Input::Cancel | Input::Fail) {
            step = step.with_form(false);
        }
        outgoing = outgoing.answering(answers);
    }
    messages::exchange(interpreter, step, connection, outgoing).await?;

    if is_handshake && phase(interpreter) == Some(Phase::Negotiated) {
        Box::pin(handshake::complete_initialize(&mut interpreter.client, id)).await;
    }
    Ok(())
}

/// The lists that a client would have fetched before it sent this request.
fn lists_relied_on(operation: &Operation) -> &'static [ListKind] {
    match operation {
        Operation::Call { .. } => &[ListKind::Tools],
        Operation::Prompt { .. } => &[ListKind::Prompts],
        Operation::Read { uri, .. } if is_made_up(uri.as_str()) => &[ListKind::Resources, ListKind::Templates],
        Operation::Read { .. } => &[ListKind::Resources],
        _ => &[],
    }
}

fn has_to_list(interpreter: &Interpreter, id: ConnectionId, kind: ListKind) -> bool {
    let client = &interpreter.client;

    // Only a call relies on its list being current. For the others it is enough to have fetched it once.
    if kind != ListKind::Tools && client.connection(id).is_some_and(|open| open.list(kind).is_fetched) {
        return false;
    }

    let is_known = client.state_of(id).is_some_and(|state| state.knows(kind));
    !is_known || !interpreter.inventory.is_current(client, id, kind)
}

/// Carries out `await` for a request of this name, or else for a notification with this method.
pub async fn await_named(interpreter: &mut Interpreter, step: &Step, name: &str, id: ConnectionId) -> Result<(), Halt> {
    match interpreter.requests.get(name) {
        Some(&NamedRequest::Sent { connection, operation, .. }) => {
            interpreter.client.wait(operation).await;
            let response = interpreter.client.take_reply(operation);
            expect::check_response(interpreter, step, connection, &response)
        }
        _ if name.contains('/') => expect::await_notification(interpreter, step, name, id).await,
        // The request that it names was left out by its conditions.
        _ => Ok(()),
    }
}

pub fn drop_named(interpreter: &mut Interpreter, name: &str) {
    if let Some(&NamedRequest::Sent { connection, operation, .. }) = interpreter.requests.get(name) {
        interpreter.client.drop_request(connection, operation);
    }
}

/// Carries out `cancel` or `unsubscribe`.
pub async fn cancel(interpreter: &mut Interpreter, name: &str) {
    let client = &mut interpreter.client;
    match interpreter.requests.get(name).cloned() {
        Some(NamedRequest::Sent { connection, operation, request_id }) => {
            client.cancel(connection, operation, request_id);
        }
        Some(NamedRequest::ResourceSubscriptions { connection, uris }) => {
            subscriptions::send_for_each(client, connection, Method::UnsubscribeResource, &uris).await;
        }
        // The request that it names was left out by its conditions.
        None => {}
    }
}
