//! What each path and HTTP method does.

use super::{
    Arrival, HttpServer, authorization,
    denial::{Denial, deny},
    events::encode_event,
    header_value, headers,
    streams::{Stream, StreamKind},
};
use crate::{
    Caller, ConnectionId, Frame, Method, Oddity, mirror,
    reference::{
        Output,
        setup::Setup,
        switch::Switch,
        tweak::{Exchange, On},
    },
};
use http::{HeaderMap, StatusCode};

const MCP_PATH: &str = "/mcp";
/// Where a client of HTTP+SSE opens its stream, and where it then posts.
const SSE_PATH: &str = "/sse";
const SSE_MESSAGES_PATH: &str = "/messages";

pub(super) fn route(http: &mut HttpServer, arrival: &Arrival, frame: &Frame) -> Result<(), Denial> {
    let setup = &http.server.setup;
    let request = &arrival.request;
    let path = request.uri().path();
    if authorization::is_metadata_path(path) && http.tokens.are_demanded() {
        authorization::serve_metadata(setup, &mut http.outbox, arrival);
        return Ok(());
    }

    let has_sessions = setup.newest_legacy().is_some();
    let is_known_path = path == MCP_PATH || (has_sessions && matches!(path, SSE_PATH | SSE_MESSAGES_PATH));
    if !is_known_path {
        http.outbox.empty(arrival.stream, StatusCode::NOT_FOUND);
        return Ok(());
    }

    authorization::check_origin(setup, request)?;
    let caller = http.tokens.authenticate(setup, request)?;
    match (request.method().as_str(), path) {
        ("POST", MCP_PATH) => post(http, arrival, caller, frame)?,
        ("GET", MCP_PATH) if has_sessions => get(http, arrival, caller)?,
        ("DELETE", MCP_PATH) if has_sessions => delete(http, arrival, caller)?,
        ("GET", SSE_PATH) => open_sse(http, arrival, caller),
        ("POST", SSE_MESSAGES_PATH) => post_sse(http, arrival, caller, frame)?,
        _ => return Err(Denial { oddity: Oddity::UnknownVerb, status: StatusCode::METHOD_NOT_ALLOWED }),
    }
    Ok(())
}

/// The value of the `Allow` header for a path.
pub(super) fn allowed_methods(setup: &Setup, path: &str) -> &'static str {
    match path {
        SSE_PATH => "GET",
        MCP_PATH if setup.newest_legacy().is_some() => "GET, POST, DELETE",
        _ => "POST",
    }
}

fn post(http: &mut HttpServer, arrival: &Arrival, caller: Caller, frame: &Frame) -> Result<(), Denial> {
    let setup = &http.server.setup;
    let headers = arrival.request.headers();
    let body = frame.value();
    if authorization::lacks_scope(caller, body) {
        authorization::refuse_for_scope(&mut http.outbox, arrival);
        return Ok(());
    }
    if !mirror::has_media_type(headers, mirror::JSON) {
        deny(setup, Oddity::InvalidMediaType, StatusCode::UNSUPPORTED_MEDIA_TYPE)?;
    }

    let mut response_headers = HeaderMap::new();
    let connection = if headers::is_stateless(setup, headers, body) {
        headers::check_stateless(setup, headers, body)?;
        if let Some(session_id) = headers.get(mirror::SESSION)
            && setup.has(Switch::EchoesSession)
        {
            response_headers.insert(mirror::SESSION, session_id.clone());
        }
        http.open_connection(arrival, caller)
    } else if body["method"] == Method::Initialize.name() && !headers.contains_key(mirror::SESSION) {
        http.open_connection(arrival, caller)
    } else {
        session_of(http, headers, caller)?
    };

    let outputs = http.server.receive(connection, frame, http.now);
    let is_newly_initialized = http.server.session_revision(connection).is_some() && !http.sessions.has(connection);
    if is_newly_initialized {
        response_headers.insert(mirror::SESSION, header_value(&http.begin_session(connection, caller)));
    }

    http.streams.insert(arrival.stream, Stream::for_post(arrival.stream, connection, body, response_headers));
    http.deliver(outputs, Some(arrival.stream));
    Ok(())
}

/// The connection of the session that the headers name.
fn session_of(http: &HttpServer, headers: &HeaderMap, caller: Caller) -> Result<ConnectionId, Denial> {
    let setup = &http.server.setup;
    if !headers.contains_key(mirror::SESSION) {
        deny(setup, Oddity::MissingSession, StatusCode::BAD_REQUEST)?;
    }

    let connection = http.sessions.find(setup, mirror::header(headers, mirror::SESSION), caller)?;
    headers::check_in_session(setup, headers, http.server.session_revision(connection))?;
    Ok(connection)
}

/// Opens a session's GET stream, or resumes the stream that `Last-Event-ID` names.
fn get(http: &mut HttpServer, arrival: &Arrival, caller: Caller) -> Result<(), Denial> {
    let headers = arrival.request.headers();
    let connection = session_of(http, headers, caller)?;
    let status = http.outbox.status(On::HttpOnly(Exchange::Get), StatusCode::OK);
    if status != StatusCode::OK {
        http.outbox.empty(arrival.stream, status);
        return Ok(());
    }

    let mut stream = Stream::new(arrival.stream, connection, StreamKind::Get);
    http.writer().begin(&mut stream);

    let mut resumed_kind = StreamKind::Get;
    let mut events = http.sessions.events_from(connection, mirror::header(headers, mirror::LAST_EVENT_ID)).into_iter();
    if let Some(last_seen) = events.next() {
        stream.origin = last_seen.origin;
        resumed_kind = last_seen.stream_kind;
    }
    for event in events {
        if event.origin == stream.origin || http.server.setup.has(Switch::ReplaysEverything) {
            http.writer().write_bytes(&stream, event.bytes);
        }
    }

    match http.streams.get_mut(stream.origin) {
        Some(interrupted) if interrupted.response.is_none() => {
            interrupted.response = Some(arrival.stream);
            interrupted.is_head_sent = true;
        }
        _ if resumed_kind == StreamKind::Get => http.streams.insert(arrival.stream, stream),
        _ => http.writer().end(&mut stream),
    }
    Ok(())
}

fn delete(http: &mut HttpServer, arrival: &Arrival, caller: Caller) -> Result<(), Denial> {
    let connection = session_of(http, arrival.request.headers(), caller)?;
    http.close_connection(connection);
    http.outbox.empty(arrival.stream, StatusCode::NO_CONTENT);
    Ok(())
}

/// HTTP+SSE: opens a session, and tells the client where to post.
fn open_sse(http: &mut HttpServer, arrival: &Arrival, caller: Caller) {
    let connection = http.open_connection(arrival, caller);
    let mut endpoint = format!("{SSE_MESSAGES_PATH}?session={}", http.begin_session(connection, caller));
    if http.server.setup.has(Switch::SpaceInEndpoint) {
        endpoint += "&note=not encoded";
    }

    let mut stream = Stream::new(arrival.stream, connection, StreamKind::Sse);
    http.writer().begin(&mut stream);
    http.writer().write_bytes(&stream, encode_event("event: endpoint\n", endpoint.as_bytes()));
    http.streams.insert(arrival.stream, stream);
}

/// HTTP+SSE: takes a message. Its answer goes out on the session's stream, unless it calls for an error status.
fn post_sse(http: &mut HttpServer, arrival: &Arrival, caller: Caller, frame: &Frame) -> Result<(), Denial> {
    let query = arrival.request.uri().query().unwrap_or_default();
    let session_id = query.split('&').find_map(|pair| pair.strip_prefix("session=")).unwrap_or_default();
    let connection = http.sessions.find(&http.server.setup, session_id, caller)?;

    let mut outputs = http.server.receive(connection, frame, http.now);
    if let Some(Output { status: Some(status), message, .. }) = outputs.pop_if(|output| output.status.is_some()) {
        http.outbox.json(arrival.stream, status, HeaderMap::new(), &message);
    } else {
        http.outbox.accept(arrival.stream, Exchange::PostedNotification, HeaderMap::new());
    }
    http.deliver(outputs, None);
    Ok(())
}
