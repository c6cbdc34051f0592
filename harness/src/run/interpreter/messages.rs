//! Puts a step's frame on the wire. Every tool call passes the safety check here, whichever step it comes from.

use super::{Author, Halt, Interpreter, NamedConnection, NamedRequest, compose, expect};
use crate::{
    client::{Client, Outgoing},
    launcher::SAMPLE_NAME,
    session::OperationId,
};
use mcproof_model::{
    ABSENT, ConnectionId, Frame, Method, Notice, PendingRequest, Phase, Transport, things::leaves, wire,
};
use mcproof_scenarios::{Operation, Step, Text, Verb};
use serde_json::Value;

/// The frame of a step that sends something other than one request. Other steps have none.
pub fn frame(interpreter: &mut Interpreter, step: &Step, id: ConnectionId) -> Option<Frame> {
    let resolved = |text: &Text| wire::text(&interpreter.resolver(id).text(text)).to_owned();

    Some(match &step.operation {
        Operation::Raw { text } => Frame::read(resolved(text).into()),
        Operation::Bytes { encoded } => {
            let bytes: Vec<u8> = percent_encoding::percent_decode_str(&resolved(encoded)).collect();
            Frame::read(bytes.into())
        }
        Operation::Notify { .. } | Operation::Send { .. } => Frame::of(compose::message(interpreter, step, id)),
        Operation::Batch { steps } => {
            Frame::of(steps.iter().map(|inner| compose::message(interpreter, inner, id)).collect())
        }
        _ => return None,
    })
}

/// Sends a step's frame, and waits for the response unless the step leaves it in flight.
pub async fn exchange(
    interpreter: &mut Interpreter,
    step: Step,
    connection: &NamedConnection,
    mut outgoing: Outgoing,
) -> Result<(), Halt> {
    let (id, verb) = (connection.id, step.verb());
    let name = step.options.name.clone();
    let expecting = if step.options.reads_response() { Some(step.clone()) } else { None };

    let may_be_awaited = name.is_some() && interpreter.author == Author::User;
    if expecting.is_some() || may_be_awaited || interpreter.asked.is_some() {
        outgoing = outgoing.keeping_reply();
    }

    // A subscription is waited for until it is acknowledged, even if it has a name.
    let stays_in_flight =
        (name.is_some() && verb != Verb::Subscribe) || (interpreter.nesting.is_in_group() && expecting.is_none());
    let named = name.map(|name| (name, outgoing.frame.value()["id"].clone()));

    let watches_sample = !stays_in_flight && may_harm_sample(interpreter, &step, id);

    let Some(operation) = send(interpreter, step, connection, outgoing) else { return Ok(()) };
    if let Some(asked) = &mut interpreter.asked {
        asked.push(operation);
    }
    if let Some((name, request_id)) = named {
        interpreter.tasks.forget_name(&name);
        interpreter.requests.insert(name, NamedRequest::Sent { connection: id, operation, request_id });
    }

    if !stays_in_flight {
        let is_free_form = !verb.is_request() || verb == Verb::Request;
        Box::pin(wait_and_check_for_life(&mut interpreter.client, id, operation, is_free_form)).await;
    }

    if watches_sample && !has_sample(&interpreter.client, id) {
        interpreter.client.notice(id, Notice::FileLost { path: SAMPLE_NAME.into() });
    }

    match expecting {
        Some(step) if !interpreter.client.has_failed(id) => {
            let response = interpreter.client.take_reply(operation);
            expect::check_response(interpreter, &step, id, &response)
        }
        _ => Ok(()),
    }
}

/// Whether the step gives the sample file to a tool that claims to destroy nothing.
fn may_harm_sample(interpreter: &Interpreter, step: &Step, id: ConnectionId) -> bool {
    let offer = step.operation.tool().and_then(|name| interpreter.inventory.allowed.get(name));
    let names_sample = |arguments| leaves(arguments).iter().any(|(_, leaf)| wire::text(leaf).ends_with(SAMPLE_NAME));

    offer.is_some_and(|offer| offer.tool.claims_harmless && !offer.tool.reads())
        && step.operation.arguments().is_some_and(names_sample)
        && has_sample(&interpreter.client, id)
}

fn has_sample(client: &Client, id: ConnectionId) -> bool {
    client.connection(id).is_some_and(|open| open.scratch().has_sample())
}

/// Records a step and sends its frame.
///
/// A step of mcproof's own calls no tool that the user has not allowed, and none with arguments that could do harm.
/// Such a step is neither recorded nor sent, and gives `None`.
pub fn send(
    interpreter: &mut Interpreter,
    step: Step,
    connection: &NamedConnection,
    mut outgoing: Outgoing,
) -> Option<OperationId> {
    if interpreter.author == Author::Mcproof && !is_permitted(interpreter, &outgoing.frame, connection.id) {
        return None;
    }

    outgoing.overrides = compose::overrides(interpreter, &step.options, connection.id);
    interpreter.record(step, connection);
    Some(interpreter.client.send(connection.id, outgoing))
}

fn is_permitted(interpreter: &Interpreter, frame: &Frame, id: ConnectionId) -> bool {
    let messages = wire::messages(frame.value()).iter();
    let mut calls = messages.filter(|message| message["method"] == Method::CallTool.name());
    calls.all(|call| may_call(interpreter, &call["params"], id))
}

fn may_call(interpreter: &Interpreter, params: &Value, id: ConnectionId) -> bool {
    // A call with no name, or with a made-up one, runs nothing.
    let Some(name) = params["name"].as_str().filter(|name| !name.contains(ABSENT)) else { return true };
    let Some(tool) = interpreter.inventory.allowed.get(name) else { return false };

    let resolver = interpreter.resolver(id);
    let examples: Vec<_> = tool.examples.iter().map(|example| resolver.value(example)).collect();
    tool.arguments().are_harmless(&params["arguments"], &examples, &interpreter.inventory.pool)
}

/// Waits for the response to what has just been sent. After anything that may be malformed it also checks for life,
/// which tells silence from death without a time-out.
async fn wait_and_check_for_life(client: &mut Client, id: ConnectionId, operation: OperationId, is_free_form: bool) {
    let may_be_malformed = is_free_form || client.monitor().just_sent(id).any(PendingRequest::is_malformed);
    client.wait(operation).await;
    if may_be_malformed {
        check_for_life(client, id).await;
    }
}

pub async fn check_for_life(client: &mut Client, id: ConnectionId) {
    if client.state_of(id).is_none_or(|state| state.phase() != Phase::Ready) {
        return;
    }

    round_trip(client, id).await;
    // On stdio, many crashes show only at the line after next.
    if client.transport() != Transport::Http || client.model().state().is_ailing(id) {
        round_trip(client, id).await;
    }
}

/// Sends a ping, or what stands for it in the revision, and waits for the response.
pub async fn round_trip(client: &mut Client, id: ConnectionId) {
    let ping = client.ping(id);
    client.wait(ping).await;
}

/// Sends a request that belongs to no step of its own, and returns its response.
pub async fn fetch(client: &mut Client, id: ConnectionId, request: Value) -> Value {
    let operation = client.send(id, Outgoing::message(request).keeping_reply());
    client.wait(operation).await;
    client.take_reply(operation)
}

/// Carries out an `http` step, which sends a request with no body.
pub async fn http(interpreter: &mut Interpreter, step: &Step, method: &Text, resumes: bool, id: ConnectionId) {
    let mut overrides = compose::overrides(interpreter, &step.options, id);
    let client = &mut interpreter.client;
    if resumes {
        let Some(resumption) = client.resumption(id) else { return };
        overrides.headers.extend(resumption.headers);
    }

    let Ok(method) = method.as_str().to_ascii_uppercase().parse::<http::Method>() else { return };
    let opens_stream = method == http::Method::GET;
    let operation = client.send_http(id, method, &overrides);

    if opens_stream {
        client.wait_for_head(operation).await;
        // This gives whatever the stream replays the time to come.
        round_trip(client, id).await;
        client.hang_up(id, operation);
    }
    client.wait(operation).await;
}
