//! The HTTP request that carries a message.
//!
//! It is made in two stages. [`describe`] gives the request as the model sees it. [`start`] adds the user's headers,
//! which may be secret, and sends it.

use super::{Resumption, Stream};
use crate::{
    client::Client,
    monitor::Initiator,
    session::OperationId,
    transport::{Exchange, Request},
};
use http::{HeaderMap, HeaderName, HeaderValue, header};
use mcproof_model::{
    Caller, Connection, ConnectionId, Credentials, EventKind, Frame, HttpRequest, HttpTarget, Method, Phase, Revision,
    StreamId, mirror,
    wire::{self, RequestId},
};
use serde_json::Value;
use tokio::task::spawn_local;

const USER_AGENT: &str = concat!("mcproof/", env!("CARGO_PKG_VERSION"));
const JSON_OR_EVENT_STREAM: &str = "application/json, text/event-stream";

/// How a request differs from the one that a client would send.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// `None` leaves the header out.
    pub headers: Vec<(HeaderName, Option<HeaderValue>)>,
    pub credentials: Credentials,
    /// The names of headers are written as `Mcp-Method`, and not as `mcp-method`.
    pub is_capitalized: bool,
}

impl Overrides {
    /// Makes a `GET` ask for the rest of the stream that had this event.
    pub(crate) fn resuming_after(event_id: &str) -> Self {
        let event_id = HeaderValue::from_bytes(event_id.as_bytes()).ok();
        Self { headers: vec![(mirror::LAST_EVENT_ID, event_id)], ..Self::default() }
    }
}

/// An HTTP request that carries no message.
pub struct BodilessRequest {
    pub verb: http::Method,
    /// `None` for the MCP endpoint.
    pub target: Option<HttpTarget>,
    pub overrides: Overrides,
    /// The requests whose responses it is to bring, if it resumes their stream.
    pub resumes: Vec<RequestId>,
    pub initiator: Initiator,
}

impl BodilessRequest {
    /// The request to the MCP endpoint that any client would send.
    pub fn new(verb: http::Method) -> Self {
        let overrides = Overrides::default();
        Self { verb, target: None, overrides, resumes: Vec::new(), initiator: Initiator::Automatic }
    }

    /// Sends nothing on stdio, or on a connection that is lost.
    pub fn send(self, client: &mut Client, connection: ConnectionId) -> OperationId {
        let operation = client.session.new_operation();
        if client.is_lost(connection) {
            return operation;
        }

        let stream = operation.first_stream();
        let Some(mut request) = describe(client, connection, stream, self.verb, &Value::Null, &self.overrides) else {
            return operation;
        };
        if let Some(target) = self.target {
            request.target = target;
        }

        let event = client.event(connection, EventKind::Sent(Frame::empty(), Some(request.into())));
        client.record_event(&event, self.initiator);
        client.transmit(&event, operation, 0, self.resumes);
        operation
    }
}

/// The request for a body, with the headers that the specification asks for. `None` on stdio.
pub fn describe(
    client: &Client,
    connection: ConnectionId,
    stream: StreamId,
    verb: http::Method,
    body: &Value,
    overrides: &Overrides,
) -> Option<HttpRequest> {
    let session = client.connections.http(connection)?;
    let state = client.state_of(connection)?;

    let mut headers = HeaderMap::with_capacity(8);
    let accepted = if verb == http::Method::GET { mirror::EVENT_STREAM } else { JSON_OR_EVENT_STREAM };
    headers.insert(header::ACCEPT, HeaderValue::from_static(accepted));
    if verb == http::Method::POST {
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(mirror::JSON));
    }
    add_protocol_headers(&mut headers, state, body);
    if let Some(id) = &session.id {
        headers.insert(mirror::SESSION, id.clone());
    }

    for (name, value) in &overrides.headers {
        headers.remove(name);
        if let Some(value) = value {
            headers.insert(name, value.clone());
        }
    }

    let target = match &session.post_endpoint {
        Some(endpoint) if verb == http::Method::POST => HttpTarget::Messages(endpoint.clone()),
        _ => HttpTarget::Endpoint,
    };
    let Overrides { credentials, is_capitalized, .. } = *overrides;
    Some(HttpRequest { stream, verb, target, headers, credentials, is_capitalized })
}

/// Adds the protocol version, and in a stateless revision the headers that mirror parts of the body.
fn add_protocol_headers(headers: &mut HeaderMap, state: &Connection, body: &Value) {
    let revision = state.revision();
    // A step may send `initialize` to a stateless server, and it then has to look like a legacy client's.
    if revision.is_modern() && body["method"] == Method::Initialize.name() {
        return;
    }

    let has_version_header = state.phase() >= Phase::Negotiated && revision >= Revision::V2025_06_18;
    let mut version = if has_version_header { Some(revision.date()) } else { None };

    if revision.is_modern() && body["method"].is_string() {
        version = body["params"]["_meta"][wire::PROTOCOL_VERSION].as_str().or(version);
        let mirrored = mirror::expected(body, state.catalog().marked_params(body));
        headers.extend(mirrored.into_iter().map(|(name, text)| (name, mirror::encode(&text))));
    }
    if let Some(version) = version {
        headers.insert(mirror::VERSION, mirror::encode(version));
    }
}

/// Sends a request that the model has been shown. The responses to `requests` are to come on its stream.
pub fn start(
    client: &mut Client,
    connection: ConnectionId,
    request: &HttpRequest,
    frame: &Frame,
    requests: Vec<RequestId>,
) {
    let Some(caller) = client.connection(connection).map(|open| open.caller()) else { return };
    let headers = headers_on_the_wire(request, &client.config.headers[caller as usize]);

    let needs_token =
        caller == Caller::First && (request.credentials == Credentials::Own || request.credentials.is_forged());
    let sign_in = client.config.sign_in.clone().filter(|_| needs_token).map(|sign_in| (sign_in, request.credentials));

    let mut pending = requests.iter().filter_map(|id| client.state_of(connection)?.pending_request(id));
    let is_ordinary = pending.any(|pending| pending.oddity.is_none());
    let method = Method::of(wire::text(&frame.value()["method"]));
    let calls_tool = wire::messages(frame.value()).iter().any(|message| message["method"] == Method::CallTool.name());

    let Some(session) = client.connections.http_mut(connection) else { return };
    let names_own_session = session.id.is_some() && request.headers.get(mirror::SESSION) == session.id.as_ref();
    let may_be_refused = request.credentials != Credentials::Own || request.headers.contains_key(header::ORIGIN);
    if request.verb == http::Method::DELETE && names_own_session && !may_be_refused {
        session.is_deleted = true;
    }

    let url = match &request.target {
        HttpTarget::Endpoint => None,
        HttpTarget::Messages(path) | HttpTarget::NamedMetadata(path) | HttpTarget::WellKnownMetadata { path, .. } => {
            session.resolve(path)
        }
    };
    let on_the_wire = Request {
        verb: request.verb.clone(),
        headers,
        body: frame.bytes.clone(),
        is_repeatable: !calls_tool,
        is_capitalized: request.is_capitalized,
    };
    let exchange = Exchange { connection, stream: request.stream, url, request: on_the_wire, sign_in };

    let stream = Stream {
        task: spawn_local(session.pool.clone().perform(exchange, client.outbox.clone())),
        requests,
        resumption: Resumption::default(),
        answered: None,
        is_cancelled: false,
        is_in_session: is_ordinary && names_own_session,
        is_liveness_check: is_ordinary && method.is_vital_sign(),
        is_initialize: method == Method::Initialize,
    };
    session.streams.insert(request.stream, stream);
}

fn headers_on_the_wire(request: &HttpRequest, users_headers: &HeaderMap) -> HeaderMap {
    let mut headers = request.headers.clone();
    headers.insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
    // Without this header, a server may use any content coding.
    headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
    headers.extend(users_headers.clone());

    match request.credentials {
        Credentials::Own | Credentials::InQuery => {}
        Credentials::Absent => {
            headers.remove(header::AUTHORIZATION);
        }
        Credentials::Malformed => {
            headers.insert(header::AUTHORIZATION, HeaderValue::from_static("Bearer no token"));
        }
        // Where a token can be forged, it takes the place of this one.
        Credentials::Invalid | Credentials::Expired | Credentials::Unsigned | Credentials::OtherAudience => {
            headers.insert(header::AUTHORIZATION, HeaderValue::from_static("Bearer mcproof-absent-token"));
        }
    }
    headers
}
