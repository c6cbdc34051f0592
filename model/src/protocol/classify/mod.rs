//! Finds the one way, if any, in which a client's message is out of the ordinary.
//!
//! The answer is an [`Oddity`]. Once the client has broken the rules first, the server is held only to what the
//! specification still asks of it.

mod headers;
mod subjects;

pub(crate) use headers::{Quirks, VersionHeader};

pub(super) use headers::headers;

use super::{PendingRequest, Phase, input, step::Step};
use crate::{
    Call, Capabilities, Capability, Digest, LogLevel, Method, Oddity, Revision, shapes,
    wire::{self, RequestId},
};
use serde_json::Value;

pub(super) fn request(step: &Step, id: &RequestId, call: Call) -> Box<PendingRequest> {
    let mut request = read(step, call);
    let version = call.params["_meta"].get(wire::PROTOCOL_VERSION);

    request.oddity = match (out_of_turn(step, id, call.method, version.is_some()), malformed(step, call)) {
        (Some(Oddity::OtherEra), _) => Some(Oddity::OtherEra),
        (Some(_), Some(_)) => Some(Oddity::Several),
        (Some(oddity), None) | (None, Some(oddity)) => Some(oddity),
        (None, None) => subjects::classify(step, &mut request, call.params),
    };

    if request.is_retry && request.oddity.is_none() {
        request.oddity = input::classify_retry(step, &mut request, call.params);
    }
    if request.oddity == Some(Oddity::UnsupportedVersion) {
        request.name = version.map_or("", wire::text).into();
    }
    request
}

pub(super) fn notification(step: &Step, notification: Call) -> Option<Oddity> {
    let requests = &step.connection.requests;

    match notification.method {
        Method::Cancelled => match RequestId::of(&notification.params["requestId"]) {
            Some(id) if requests.is_pending(&id) || requests.finished(&id).is_some() => None,
            _ => Some(Oddity::InvalidCancellation),
        },
        Method::Initialized | Method::RootsChanged | Method::Progress if !step.is_modern() => None,
        Method::TaskStatusChanged if notification.method.span().has(step.revision()) => None,
        method if method.is_for_server() => Some(Oddity::MissingId),
        _ => Some(Oddity::UnknownNotification),
    }
}

/// Reads what a request asks for.
fn read(step: &Step, call: Call) -> Box<PendingRequest> {
    let Call { method, params, .. } = call;
    let meta = &params["_meta"];

    let mut request = PendingRequest::new(step, method);
    request.name = name_in(call).into();
    request.lacks_params = params.is_null();
    request.arguments = params.get("arguments").map(Digest::of_json).unwrap_or_default();
    request.cursor = params["cursor"].as_str().map(Digest::of);
    request.token = RequestId::of(&meta["progressToken"]);
    request.is_task = step.revision() == Revision::V2025_11_25
        && method == Method::CallTool
        && params.get("task").is_some()
        && step.connection.advertises(Capability::TaskCalls);

    if step.is_modern() {
        request.client = Capabilities::read(&meta[wire::CLIENT_CAPABILITIES]);
        request.context = Digest::of(&meta[wire::CLIENT_CAPABILITIES]);
        request.lacks_version = meta.get(wire::PROTOCOL_VERSION).is_none();
        request.log_level = meta[wire::LOG_LEVEL].as_str().and_then(LogLevel::of);
        request.is_retry = input::is_retry(params);
    }
    request
}

/// What a request is about.
fn name_in(call: Call<'_>) -> &str {
    let params = call.params;

    match call.method {
        Method::Initialize => wire::text(&params["protocolVersion"]),
        Method::SetLevel => wire::text(&params["level"]),
        Method::Complete => wire::text(params["ref"].get("name").unwrap_or(&params["ref"]["uri"])),
        Method::Other => call.name,
        method if method.names_task() => wire::text(&params["taskId"]),
        method => method.name_key().map_or("", |key| wire::text(&params[key])),
    }
}

/// What is odd about sending this method with this id now, whatever its params.
fn out_of_turn(step: &Step, id: &RequestId, method: Method, names_version: bool) -> Option<Oddity> {
    if matches!(id, RequestId::Number(number) if number.unsigned_abs() > wire::SAFE_INTEGER as u64) {
        return Some(Oddity::BeyondLimits);
    }

    // A stateless client may use an id again once its request has been answered.
    let requests = &step.connection.requests;
    let earlier = if requests.is_surely_new(id) { None } else { requests.finished(id) };
    if earlier.is_some_and(|earlier| !step.is_modern() || earlier.answer.is_none()) {
        return Some(Oddity::ReusedId);
    }

    // A server of both eras takes a request that names a version for a stateless one, session or not.
    let looks_stateless = names_version && !step.is_modern() && method != Method::Initialize;
    if looks_stateless || method.is_for_server() && !method.span().has(step.revision()) {
        return Some(Oddity::OtherEra);
    }

    match (method, step.connection.phase()) {
        (Method::Initialize, Phase::New) => None,
        (Method::Initialize, _) => Some(Oddity::SecondInitialize),
        (_, Phase::New | Phase::Initializing | Phase::Negotiated) => Some(Oddity::BeforeInitialize),
        (_, Phase::Ready) if method.is_for_server() => None,
        (_, Phase::Ready) => Some(Oddity::UnknownMethod),
    }
}

/// What is odd about the shape of the params, or about the version in them.
fn malformed(step: &Step, call: Call) -> Option<Oddity> {
    // Of a method that does not exist, only what every request has can be checked.
    let shape = shapes::params(if call.method.is_for_server() { call.method } else { Method::Ping });
    let empty = Value::Object(Default::default());
    let params = if call.params.is_null() { &empty } else { call.params };

    let problems = shapes::problems(shape, params, step.revision());
    let oddities = problems.iter().map(|problem| Oddity::of(problem, params)).chain(other_version(step, params));
    oddities.reduce(|one, other| if one == other { one } else { Oddity::Several })
}

/// What it means that a stateless request names another version than the connection's.
fn other_version(step: &Step, params: &Value) -> Option<Oddity> {
    let version = params["_meta"][wire::PROTOCOL_VERSION].as_str()?;
    if !step.is_modern() || version == step.revision().date() {
        return None;
    }

    let may_be_legacy = Revision::of(version).is_some() && step.server.speaks_legacy != Some(false);
    let is_advertised = step.server.versions.iter().any(|known| known == version);
    Some(if may_be_legacy || is_advertised { Oddity::OtherEra } else { Oddity::UnsupportedVersion })
}
