//! Reads a client's message, and finds the one way, if any, in which it is out of the ordinary.

use crate::{
    ABSENT, Capabilities, Capability, Digest, ListKind, LogLevel, Method, Oddity, Phase, Revision,
    judge::Judge,
    rules::server::{round_trips, tasks},
    schema::Fit,
    shapes,
    state::{PendingRequest, Stamp},
    wire::{self, RequestId},
};
use serde_json::Value;

/// Frameworks refuse bodies from about this size, and may.
pub const LARGE: usize = 64 << 10;

pub enum Envelope<'a> {
    Request(RequestId, &'a str),
    Notification(&'a str),
    Response(Option<RequestId>),
    Invalid,
}

pub fn envelope(message: &Value) -> Envelope<'_> {
    if message["jsonrpc"] != "2.0" || message.get("params").is_some_and(|params| !params.is_object()) {
        return Envelope::Invalid;
    }
    let is_response = message.get("result").or(message.get("error")).is_some();
    match (message.get("method"), message.get("id")) {
        (Some(Value::String(name)), None) => Envelope::Notification(name),
        (Some(Value::String(name)), Some(id)) => {
            RequestId::of(id).map_or(Envelope::Invalid, |id| Envelope::Request(id, name))
        }
        (None, id) if is_response => Envelope::Response(id.and_then(RequestId::of)),
        _ => Envelope::Invalid,
    }
}

pub fn blank(judge: &Judge, method: Method) -> PendingRequest {
    PendingRequest {
        mark: judge.mark,
        at: judge.now,
        order: judge.process.sent + 1,
        method,
        oddity: None,
        name: Default::default(),
        arguments: Digest::default(),
        fit: Fit::Unknown,
        output_schema: None,
        cursor: None,
        client: judge.connection.client,
        context: Digest::default(),
        token: None,
        progress: None,
        log_level: None,
        cancelled: None,
        cancelled_after: 0,
        late_progress: None,
        is_outlived: false,
        near_miss: None,
        stream: None,
        quirks: Default::default(),
        has_id: true,
        lacks_version: false,
        lacks_params: false,
        is_batched: false,
        is_task: false,
        is_retry: false,
        has_extra_input: false,
        given: None,
        stamp: Stamp::default(),
    }
}

pub fn request(judge: &Judge, id: &RequestId, name: &str, params: &Value) -> PendingRequest {
    let (method, meta) = (Method::of(name), &params["_meta"]);
    let subject = match method {
        Method::Initialize => wire::text(&params["protocolVersion"]),
        Method::SetLevel => wire::text(&params["level"]),
        Method::Complete => wire::text(params["ref"].get("name").unwrap_or(&params["ref"]["uri"])),
        Method::Other => name,
        _ if method.names_task() => wire::text(&params["taskId"]),
        _ => method.name_key().map_or("", |key| wire::text(&params[key])),
    };
    let mut request = PendingRequest {
        name: subject.into(),
        lacks_params: params.is_null(),
        arguments: params.get("arguments").map(Digest::of_json).unwrap_or_default(),
        cursor: params["cursor"].as_str().map(Digest::of),
        token: RequestId::of(&meta["progressToken"]),
        is_task: judge.revision() == Revision::V2025_11_25
            && params.get("task").is_some()
            && method == Method::CallTool
            && judge.connection.advertises(Capability::TaskCalls),
        ..blank(judge, method)
    };
    if judge.modern() {
        request.client = Capabilities::read(&meta[wire::CLIENT_CAPABILITIES]);
        request.lacks_version = meta.get(wire::PROTOCOL_VERSION).is_none();
        request.context = Digest::of(&meta[wire::CLIENT_CAPABILITIES]);
        request.log_level = meta[wire::LOG_LEVEL].as_str().and_then(LogLevel::of);
        request.is_retry = params.get("inputResponses").or(params.get("requestState")).is_some();
    }
    request.oddity = match (
        out_of_turn(judge, id, method, meta.get(wire::PROTOCOL_VERSION).is_some()),
        malformed(judge, method, params),
    ) {
        (Some(Oddity::OtherEra), _) => Some(Oddity::OtherEra),
        (Some(_), Some(_)) => Some(Oddity::Several),
        (one, other) => one.or(other).or_else(|| match misdirected(judge, &mut request, params) {
            found @ (None | Some(Oddity::InvalidArguments)) => tasks::classify(judge, &request, params).or(found),
            found => found,
        }),
    };
    if request.is_retry && request.oddity.is_none() {
        request.oddity = round_trips::classify(judge, &mut request, params);
    }
    if request.oddity == Some(Oddity::UnsupportedVersion) {
        request.name = wire::text(&meta[wire::PROTOCOL_VERSION]).into();
    }
    request
}

fn out_of_turn(judge: &Judge, id: &RequestId, method: Method, names_version: bool) -> Option<Oddity> {
    let connection = &judge.connection;
    let is_new = matches!(id, RequestId::Number(number) if Some(*number) > connection.highest_id);
    Some(match method {
        _ if matches!(id, RequestId::Number(number) if number.unsigned_abs() > wire::SAFE_INTEGER as u64) => {
            Oddity::BeyondLimits
        }
        _ if !is_new && connection.finished.get(id).is_some_and(|old| !judge.modern() || old.answer.is_none()) => {
            Oddity::ReusedId
        }
        _ if method.is_for_server() && !method.span().has(judge.revision()) => Oddity::OtherEra,
        // A server of both eras takes it for a stateless request, session or not.
        _ if names_version && !judge.modern() && method != Method::Initialize => Oddity::OtherEra,
        Method::Initialize if connection.phase == Phase::New => return None,
        Method::Initialize => Oddity::SecondInitialize,
        _ if connection.phase < Phase::Ready => Oddity::BeforeInitialize,
        _ if !method.is_for_server() => Oddity::UnknownMethod,
        _ => return None,
    })
}

fn malformed(judge: &Judge, method: Method, params: &Value) -> Option<Oddity> {
    let empty = Value::Object(Default::default());
    let shape = shapes::params(if method.is_for_server() { method } else { Method::Ping });
    let problems = shapes::problems(shape, if params.is_null() { &empty } else { params }, judge.revision());
    let oddities = problems.iter().map(|problem| Oddity::of(problem, params));
    let version = params["_meta"][wire::PROTOCOL_VERSION].as_str().filter(|_| judge.modern());
    let version = version.filter(|version| *version != judge.revision().date()).map(|version| {
        let is_legacy = Revision::of(version).is_some() && judge.server.speaks_legacy != Some(false);
        let may_be_spoken = is_legacy || judge.server.versions.iter().any(|known| known == version);
        if may_be_spoken { Oddity::OtherEra } else { Oddity::UnsupportedVersion }
    });
    oddities.chain(version).reduce(|one, other| if one == other { one } else { Oddity::Several })
}

/// A well-formed request may still ask for what is not there.
fn misdirected(judge: &Judge, request: &mut PendingRequest, params: &Value) -> Option<Oddity> {
    let catalog = &judge.connection.catalog;
    let has_capability = |capability: Capability| judge.offers(capability.during(judge.revision())) != Some(false);
    let needs_none = request.method == Method::Complete && judge.revision() == Revision::V2024_11_05;
    if !needs_none && !request.method.capability().is_none_or(has_capability) {
        return Some(Oddity::Unadvertised);
    }
    let client_info = || &params["_meta"][wire::CLIENT_INFO];
    let is_absent = request.name.contains(ABSENT);
    match request.method {
        _ if wire::text(&params["cursor"]).contains(ABSENT)
            && (request.method.list().is_some() || request.method == Method::ListTasks) =>
        {
            Some(Oddity::InvalidCursor)
        }
        method if method.names_task() => None,
        _ if request.method.list().is_some() && wire::text(&client_info()["version"]).contains(ABSENT) => {
            request.name = wire::text(&client_info()["name"]).into();
            Some(Oddity::OtherClient)
        }
        Method::CallTool if is_absent => Some(Oddity::UnknownTool),
        Method::CallTool => {
            let Some(tool) = catalog.item(ListKind::Tools, &request.name) else { return Some(Oddity::UnlistedTool) };
            let empty = Value::Object(Default::default());
            let schema = tool.input_schema.and_then(|digest| judge.schemas.get(digest));
            request.fit = schema.map_or(Fit::Unknown, |schema| schema.fit(params.get("arguments").unwrap_or(&empty)));
            request.output_schema = tool.output_schema;
            (request.fit >= Fit::Repairable).then_some(Oddity::InvalidArguments)
        }
        Method::Complete if is_absent && params["ref"]["type"] == "ref/prompt" => Some(Oddity::UnknownPrompt),
        Method::GetPrompt if is_absent => Some(Oddity::UnknownPrompt),
        Method::GetPrompt => {
            let required = &catalog.item(ListKind::Prompts, &request.name)?.required;
            required
                .iter()
                .any(|name| params["arguments"].get(name.as_str()).is_none())
                .then_some(Oddity::MissingArgument)
        }
        _ if is_absent && catalog.item(ListKind::Resources, &request.name).is_none() => Some(Oddity::UnknownResource),
        _ => None,
    }
}
