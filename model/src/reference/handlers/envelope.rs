//! Reads JSON-RPC: unreadable frames, batches and envelopes, and refuses requests that no handler could serve.

use crate::{
    Capabilities, Capability, ConnectionId, Frame, Method, Oddity, Revision, Unreadable,
    reference::{
        Health,
        handlers::{self, cancellation},
        request::Request,
        setup::is_legal_before_initialize,
        switch::Switch,
        turn::Turn,
        tweak::Occasion,
    },
    shapes,
    wire::{self, RequestId},
};
use serde_json::{Value, json};

/// The most characters of an unknown method's name that an error repeats.
const QUOTED_METHOD_LENGTH: usize = 80;

/// Why a request cannot be served, and the error that says so.
struct Refusal {
    oddity: Oddity,
    code: i64,
    reason: String,
}

pub fn on_frame(turn: &mut Turn, connection: ConnectionId, frame: &Frame) {
    match &frame.json {
        Ok(json) => on_json(turn, connection, json),
        // Neither a blank line, a notification nor a response is answered.
        Err(Unreadable::Blank | Unreadable::Exotic(None, true) | Unreadable::Exotic(Some(_), false)) => {}
        Err(Unreadable::NotJson) => refuse_unreadable(turn, connection, Value::Null, Oddity::InvalidJson),
        Err(Unreadable::NotUtf8) => refuse_unreadable(turn, connection, Value::Null, Oddity::InvalidUtf8),
        Err(Unreadable::TooLarge) => refuse_unreadable(turn, connection, Value::Null, Oddity::BeyondLimits),
        Err(Unreadable::Exotic(id, _)) => {
            let id = id.as_ref().map_or(Value::Null, RequestId::to_value);
            refuse_unreadable(turn, connection, id, Oddity::BeyondLimits);
        }
    }
}

pub fn on_json(turn: &mut Turn, connection: ConnectionId, json: &Value) {
    match json {
        Value::Array(batch) => on_batch(turn, connection, batch),
        message => on_message(turn, connection, message),
    }
}

/// Refuses what could not be read as a request.
fn refuse_unreadable(turn: &mut Turn, connection: ConnectionId, id: Value, oddity: Oddity) {
    let code = match oddity {
        Oddity::InvalidJson | Oddity::InvalidUtf8 => wire::PARSE_ERROR,
        _ => wire::INVALID_REQUEST,
    };
    let request = Request { id, ..turn.stand_in(connection) };
    turn.refuse(&request, oddity, code, &format!("Cannot serve {}.", oddity.describe()));
}

fn on_batch(turn: &mut Turn, connection: ConnectionId, batch: &[Value]) {
    let stand_in = turn.stand_in(connection);
    if batch.is_empty() {
        refuse_unreadable(turn, connection, Value::Null, Oddity::EmptyBatch);
        return;
    }
    if !stand_in.revision.has_batches() {
        refuse_unreadable(turn, connection, Value::Null, Oddity::UnsupportedBatch);
        return;
    }

    let first_output = turn.outputs.len();
    for message in batch {
        on_message(turn, connection, message);
    }

    let responses: Vec<_> = turn
        .outputs
        .extract_if(first_output.., |output| output.is_response && output.connection == connection)
        .map(|output| output.message)
        .collect();
    let reply = if responses.is_empty() { Value::Null } else { responses.into() };
    turn.send(&stand_in, Occasion::BatchResponse, reply);
}

fn on_message(turn: &mut Turn, connection: ConnectionId, message: &Value) {
    if message.is_null() && turn.has(Switch::CrashesOnNull) {
        turn.state.health = Health::Crashed;
    }

    let is_json_rpc = message["jsonrpc"] == "2.0" && message.get("params").is_none_or(Value::is_object);
    let valid_id = message.get("id").filter(|id| RequestId::of(id).is_some());
    let is_response = message.get("result").is_some() || message.get("error").is_some();

    match (message.get("method"), valid_id) {
        (Some(Value::String(name)), Some(id)) if is_json_rpc => on_request(turn, connection, id, name, message),
        (Some(Value::String(name)), None) if is_json_rpc && message.get("id").is_none() => {
            let params = message["params"].clone();
            let notification = Request { method: Method::of(name), params, ..turn.stand_in(connection) };
            handlers::on_notification(turn, &notification);
        }
        (None, _) if is_json_rpc && is_response => handlers::on_response(turn, connection, message),
        _ => refuse_unreadable(turn, connection, valid_id.cloned().unwrap_or_default(), Oddity::InvalidEnvelope),
    }
}

fn on_request(turn: &mut Turn, connection: ConnectionId, id: &Value, method_name: &str, message: &Value) {
    let params = message.get("params").cloned().unwrap_or_else(|| json!({}));
    let mut request = Request { id: id.clone(), method: Method::of(method_name), params, ..turn.stand_in(connection) };

    let is_in_session = turn.client(connection).session.is_some();
    if turn.setup.is_stateless(message, is_in_session) {
        request.revision = Revision::V2026_07_28;
        request.capabilities = Capabilities::read(&request.params["_meta"][wire::CLIENT_CAPABILITIES]);
    } else if !is_in_session {
        request.revision = turn.setup.newest_legacy().unwrap_or(request.revision);
    }

    if turn.has(Switch::RemembersRoots) {
        let memory = &mut turn.state.tweak_memory;
        memory.has_seen_roots |= request.capabilities.has(Capability::Roots);
        if memory.has_seen_roots {
            request.capabilities = request.capabilities.with(Capability::Roots);
        }
    }
    cancellation::remember_id(turn, &request);

    if let Some(requested) = unsupported_version(&request) {
        let oddity = if request.method == Method::Initialize { Oddity::OtherEra } else { Oddity::UnsupportedVersion };
        let data = json!({"supported": turn.setup.versions(), "requested": requested});
        let reason = "That version is not spoken here.";
        turn.refuse_with_data(&request, Some(oddity), wire::UNSUPPORTED_VERSION, reason, data);
    } else if let Some(refusal) = refusal_of(turn, &request, method_name, is_in_session) {
        turn.refuse(&request, refusal.oddity, refusal.code, &refusal.reason);
    } else {
        handlers::serve(turn, request);
    }
}

/// The version that a request served as a stateless one asks for, if it cannot be served in that version.
fn unsupported_version(request: &Request) -> Option<&str> {
    if !request.revision.is_modern() {
        return None;
    }
    if request.method == Method::Initialize {
        return request.params["protocolVersion"].as_str();
    }
    request.params["_meta"][wire::PROTOCOL_VERSION].as_str().filter(|version| *version != request.revision.date())
}

/// Why the request cannot be served, whichever tool, resource or prompt it names.
fn refusal_of(turn: &Turn, request: &Request, method_name: &str, is_in_session: bool) -> Option<Refusal> {
    let method = request.method;
    let refusal = |oddity, code, reason: &str| Some(Refusal { oddity, code, reason: reason.into() });

    if !method.is_for_server() || !method.span().has(request.revision) {
        let oddity = if method.is_for_server() { Oddity::OtherEra } else { Oddity::UnknownMethod };
        let reason = format!("Unknown method {:?}.", wire::clip(method_name, QUOTED_METHOD_LENGTH));
        return refusal(oddity, wire::METHOD_NOT_FOUND, &reason);
    }
    if let Some(problem) = shapes::problems(shapes::params(method), &request.params, request.revision).first() {
        let reason = format!("Invalid params: {}.", problem.describe());
        return refusal(Oddity::of(problem, &request.params), wire::INVALID_PARAMS, &reason);
    }
    if !request.revision.is_modern() && !is_in_session && !is_legal_before_initialize(method) {
        return refusal(Oddity::BeforeInitialize, wire::INVALID_REQUEST, "Send `initialize` first.");
    }
    if is_in_session && method == Method::Initialize {
        return refusal(Oddity::SecondInitialize, wire::INVALID_REQUEST, "This session is already initialized.");
    }
    if !turn.setup.offers(method) {
        return refusal(Oddity::Unadvertised, wire::METHOD_NOT_FOUND, &format!("`{method_name}` is not offered."));
    }
    None
}
