//! The reference server over HTTP: Streamable HTTP at `/mcp`, and the HTTP+SSE transport at `/sse`.
//!
//! Requests come in whole. A response goes out as a head, any number of chunks, and an end.

mod guard;
mod headers;
mod sessions;
mod streams;

use super::{
    Health, Options, Server,
    output::failure,
    tweak::{Exchange, On, Switch, Tweak},
};
use crate::{
    Caller, ConnectionId, Frame, Method, Oddity, Revision, StreamId, mirror,
    rules::server::{resource_metadata::WELL_KNOWN, sign_in::SERVER_METADATA},
    wire,
};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode, header};
use serde_json::Value;
use sessions::Session;
use std::{collections::BTreeMap, net::Ipv4Addr, time::Duration};
use streams::{Role, Stream};

/// One HTTP request.
#[derive(Debug)]
pub struct Arrival {
    /// Never used before.
    pub stream: StreamId,
    /// The TCP connection that it came on.
    pub socket: u32,
    pub request: Request<Bytes>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HttpOutput {
    /// A response that is complete.
    Whole(StatusCode, HeaderMap, Bytes),
    /// The beginning of an event stream.
    Head(HeaderMap),
    Chunk(Bytes),
    End,
}

#[derive(Clone, Debug)]
pub struct HttpServer {
    server: Server,
    tokens: Vec<String>,
    sessions: BTreeMap<ConnectionId, Session>,
    streams: BTreeMap<StreamId, Stream>,
    connections: u32,
    now: Duration,
    outputs: Vec<(StreamId, HttpOutput)>,
}

/// Why a request is turned away before its body is served.
struct Denial {
    oddity: Oddity,
    status: u16,
}

type Admission<T = ()> = Result<T, Denial>;

impl HttpServer {
    /// With any `tokens`, each request needs one. The first is one caller's, and the rest are another's.
    pub fn new(options: &Options, tokens: Vec<String>) -> Self {
        Self {
            server: Server::new(options),
            tokens,
            sessions: BTreeMap::new(),
            streams: BTreeMap::new(),
            connections: 0,
            now: Duration::ZERO,
            outputs: Vec::new(),
        }
    }

    /// The address to listen on.
    pub fn address(&self) -> Ipv4Addr {
        if self.has(Switch::ListensEverywhere) { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST }
    }

    pub fn health(&self) -> Health {
        self.server.health()
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.server.next_deadline()
    }

    pub fn tick(&mut self, now: Duration) -> Vec<(StreamId, HttpOutput)> {
        self.now = now;
        let outputs = self.server.tick(now);
        self.deliver(outputs, None);
        self.drain()
    }

    pub fn request(&mut self, arrival: &Arrival, now: Duration) -> Vec<(StreamId, HttpOutput)> {
        self.now = now;
        let frame = Frame::read(arrival.request.body().clone());
        if let Err(denial) = self.route(arrival, &frame) {
            self.turn_away(arrival, frame.value(), &denial);
        }
        self.drain()
    }

    /// The client has hung up on a response.
    pub fn disconnect(&mut self, stream: StreamId) {
        let Some((key, open)) = self.streams.iter_mut().find(|(_, open)| open.sink == Some(stream)) else { return };
        let (key, connection) = (*key, open.connection);
        open.sink = None;
        match open.role {
            Role::Get => drop(self.streams.remove(&key)),
            // In a session the call goes on, and the client may come back for its answer.
            Role::Post if self.sessions.contains_key(&connection) => {}
            Role::Post | Role::Sse => self.close(connection),
        }
    }

    fn drain(&mut self) -> Vec<(StreamId, HttpOutput)> {
        let outputs = std::mem::take(&mut self.outputs);
        if self.health() == Health::Serving { outputs } else { Vec::new() }
    }

    fn has(&self, switch: Switch) -> bool {
        self.server.setup.has(switch)
    }

    fn status(&self, exchange: On, usual: u16) -> u16 {
        let tweaked = self.server.setup.tweaks.iter().find_map(|tweak| match tweak {
            Tweak::Status(on, status) if *on == exchange => Some(*status),
            _ => None,
        });
        tweaked.unwrap_or(usual)
    }

    fn route(&mut self, arrival: &Arrival, frame: &Frame) -> Admission {
        let request = &arrival.request;
        let has_legacy = self.server.setup.newest_legacy().is_some();
        let path = request.uri().path();
        if (path.starts_with(WELL_KNOWN) || path == SERVER_METADATA) && !self.tokens.is_empty() {
            self.serve_metadata(arrival);
            return Ok(());
        }
        if path != "/mcp" && !(has_legacy && matches!(path, "/sse" | sessions::MESSAGES_PATH)) {
            self.reply(arrival.stream, 404, HeaderMap::new(), Bytes::new());
            return Ok(());
        }
        let caller = self.admit(request)?;
        match (request.method().as_str(), path) {
            ("POST", "/mcp") if self.lacks_scope(arrival, caller, frame.value()) => Ok(()),
            ("POST", "/mcp") => self.post(arrival, caller, frame),
            ("GET", "/mcp") if has_legacy => self.get(arrival, caller),
            ("DELETE", "/mcp") if has_legacy => self.delete(arrival, caller),
            ("GET", "/sse") => {
                self.open_sse(arrival, caller);
                Ok(())
            }
            ("POST", sessions::MESSAGES_PATH) => self.post_sse(arrival, caller, frame),
            _ => Err(Denial { oddity: Oddity::UnknownVerb, status: 405 }),
        }
    }

    fn post(&mut self, arrival: &Arrival, caller: Caller, frame: &Frame) -> Admission {
        let (headers, body) = (arrival.request.headers(), frame.value());
        self.check(mirror::has_media_type(headers, mirror::JSON), Oddity::InvalidMediaType, 415)?;
        let mut extra = HeaderMap::new();
        let connection = if self.is_stateless(headers, body) {
            self.check_stateless(headers, body)?;
            if self.has(Switch::EchoesSession) {
                extra.extend(headers.get(mirror::SESSION).map(|id| (mirror::SESSION, id.clone())));
            }
            self.open(arrival, caller)
        } else if body["method"] == Method::Initialize.name() && !headers.contains_key(mirror::SESSION) {
            self.open(arrival, caller)
        } else {
            self.session_of(headers, caller)?
        };
        let outputs = self.server.receive(connection, frame, self.now);
        if self.server.state.peers[&connection].session.is_some() && !self.sessions.contains_key(&connection) {
            extra.insert(mirror::SESSION, value(&self.begin_session(connection)));
        }
        self.streams.insert(arrival.stream, Stream::post(arrival.stream, connection, frame, extra));
        self.deliver(outputs, Some(arrival.stream));
        Ok(())
    }

    fn is_stateless(&self, headers: &HeaderMap, body: &Value) -> bool {
        let version = headers.get(mirror::VERSION).map(|_| Revision::of(mirror::header(headers, mirror::VERSION)));
        let is_request = body.get("id").is_some() && body["method"].is_string();
        // Only requests have to name their version, and clients of 2025-03-26 name none.
        let looks_legacy = version.map_or(is_request, |version| version.is_some_and(|version| !version.is_modern()));
        self.server.setup.is_stateless(body, looks_legacy || headers.contains_key(mirror::SESSION))
    }

    fn open(&mut self, arrival: &Arrival, caller: Caller) -> ConnectionId {
        self.connections = self.connections.wrapping_add(1);
        let connection = ConnectionId(self.connections);
        self.server.open(connection, caller);
        self.server.state.peers.entry(connection).and_modify(|peer| peer.socket = arrival.socket);
        connection
    }

    fn close(&mut self, connection: ConnectionId) {
        self.server.close(connection, self.now);
        let streams: Vec<_> = self.streams.extract_if(.., |_, stream| stream.connection == connection).collect();
        for (_, mut stream) in streams {
            self.end(&mut stream);
        }
        self.sessions.remove(&connection);
    }

    fn turn_away(&mut self, arrival: &Arrival, body: &Value, denial: &Denial) {
        let (request, oddity) = (&arrival.request, denial.oddity);
        let mut headers = HeaderMap::new();
        match oddity {
            Oddity::NoCredentials | Oddity::InvalidCredentials => {
                headers.insert(header::WWW_AUTHENTICATE, value(&guard::challenge(request.headers())));
            }
            Oddity::UnknownVerb => drop(headers.insert(header::ALLOW, value(self.verbs(request.uri().path())))),
            _ => {}
        }
        let is_mismatch = oddity >= Oddity::MissingVersionHeader && self.is_stateless(request.headers(), body);
        let code = match oddity {
            Oddity::WrongVersionHeader if self.has(Switch::DoesNotCompareVersions) => wire::UNSUPPORTED_VERSION,
            _ if is_mismatch => wire::HEADER_MISMATCH,
            _ => wire::INVALID_REQUEST,
        };
        let id = wire::RequestId::of(&body["id"]).filter(|_| !self.has(Switch::OmitsIdUnderErrorStatus));
        let id = id.map_or(Value::Null, |_| body["id"].clone());
        let error = failure(&id, self.server.setup.newest(), code, &format!("Cannot serve {}.", oddity.describe()));
        self.reply_json(arrival.stream, self.status(On::Odd(oddity), denial.status), headers, &error);
    }

    fn verbs(&self, path: &str) -> &'static str {
        match path {
            "/sse" => "GET",
            "/mcp" if self.server.setup.newest_legacy().is_some() => "GET, POST, DELETE",
            _ => "POST",
        }
    }

    fn accept(&mut self, stream: StreamId, exchange: Exchange, headers: HeaderMap) {
        self.reply(stream, self.status(On::Bare(exchange), 202), headers, Bytes::new());
    }

    fn reply_json(&mut self, stream: StreamId, status: u16, mut headers: HeaderMap, body: &Value) {
        headers.insert(header::CONTENT_TYPE, value(mirror::JSON));
        self.reply(stream, status, headers, body.to_string().into());
    }

    fn reply(&mut self, stream: StreamId, status: u16, headers: HeaderMap, body: Bytes) {
        let status = StatusCode::from_u16(status).expect("every status here has three digits");
        self.outputs.push((stream, HttpOutput::Whole(status, self.tweaked(headers), body)));
    }

    fn tweaked(&self, mut headers: HeaderMap) -> HeaderMap {
        for tweak in &self.server.setup.tweaks {
            if let Tweak::Header(name, edit) = tweak
                && let Some(old) = headers.remove(*name)
            {
                let new = edit(old.to_str().unwrap_or_default());
                headers.extend((!new.is_empty()).then(|| (HeaderName::from_static(name), value(&new))));
            }
        }
        headers
    }
}

fn value(text: &str) -> HeaderValue {
    HeaderValue::from_str(text).expect("it is built from visible ASCII and other header values")
}
