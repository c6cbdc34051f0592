//! The HTTP request that carries each message, with its headers and credentials.

use super::{Client, OperationId, peer::Stream};
use crate::transport::Exchange;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use mcproof_model::{
    ConnectionId, Credentials, EventKind, Frame, HttpRequest, HttpTarget, Method, Phase, Revision, StreamId, mirror,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::time::Duration;
use tokio::task::spawn_local;

/// How a request differs from the one that a client would send.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// `None` leaves the header out.
    pub headers: Vec<(HeaderName, Option<HeaderValue>)>,
    pub credentials: Credentials,
    pub is_capitalized: bool,
}

impl Client {
    pub(super) fn resolve(&self, connection: ConnectionId, reference: &str) -> Option<url::Url> {
        let dialer = &self.connection(connection)?.session()?.pool.dialer;
        dialer.resolve(&dialer.url, reference)
    }

    /// `None` on stdio.
    pub(super) fn http_request(
        &self,
        connection: ConnectionId,
        stream: StreamId,
        verb: http::Method,
        body: &Value,
        overrides: &Overrides,
    ) -> Option<HttpRequest> {
        let (session, view) = (self.connection(connection)?.session()?, self.state_of(connection)?);
        let is_post = verb == http::Method::POST;
        let mut headers = HeaderMap::with_capacity(8);
        headers.insert(
            header::ACCEPT,
            HeaderValue::from_static(if verb == http::Method::GET {
                mirror::EVENT_STREAM
            } else {
                "application/json, text/event-stream"
            }),
        );
        headers.extend(is_post.then_some((header::CONTENT_TYPE, HeaderValue::from_static(mirror::JSON))));
        let mut version = (view.phase() >= Phase::Negotiated && view.revision() >= Revision::V2025_06_18)
            .then(|| view.revision().date());
        if view.revision().is_modern() && body["method"] == Method::Initialize.name() {
            version = None;
        } else if view.revision().is_modern() && body["method"].is_string() {
            version = body["params"]["_meta"][wire::PROTOCOL_VERSION].as_str().or(version);
            let mirrored = mirror::expected(body, view.catalog().marked_params(body));
            headers.extend(mirrored.into_iter().map(|(name, text)| (name, mirror::encode(&text))));
        }
        headers.extend(version.map(|version| (mirror::VERSION, mirror::encode(version))));
        headers.extend(session.id.clone().map(|id| (mirror::SESSION, id)));
        for (name, value) in &overrides.headers {
            headers.remove(name);
            headers.extend(value.clone().map(|value| (name.clone(), value)));
        }
        let target = session.endpoint.clone().filter(|_| is_post).map_or(HttpTarget::Endpoint, HttpTarget::Messages);
        let Overrides { credentials, is_capitalized, .. } = *overrides;
        Some(HttpRequest { stream, verb, target, headers, credentials, is_capitalized })
    }

    /// Sends an HTTP request that has no body.
    pub fn fetch(
        &mut self,
        connection: ConnectionId,
        verb: http::Method,
        target: Option<HttpTarget>,
        overrides: &Overrides,
    ) -> OperationId {
        self.fetch_for(connection, verb, target, overrides, Vec::new(), false)
    }

    /// The same, as a step of the owner's.
    pub fn send_http(&mut self, connection: ConnectionId, verb: http::Method, overrides: &Overrides) -> OperationId {
        self.fetch_for(connection, verb, None, overrides, Vec::new(), true)
    }

    pub(super) fn fetch_for(
        &mut self,
        connection: ConnectionId,
        verb: http::Method,
        target: Option<HttpTarget>,
        overrides: &Overrides,
        asks: Vec<RequestId>,
        is_own: bool,
    ) -> OperationId {
        let ticket = self.next_ticket();
        let request = self.http_request(connection, StreamId(ticket.0), verb, &Value::Null, overrides);
        if let Some(mut request) = request.filter(|_| !self.is_lost(connection)) {
            let is_own = is_own || target.is_some();
            request.target = target.unwrap_or(request.target);
            let event = self.emit(connection, EventKind::Sent(Frame::empty(), Some(request.into())), is_own);
            self.transmit(&event, ticket, 0, asks);
        }
        ticket
    }

    pub(super) fn start_exchange(
        &mut self,
        connection: ConnectionId,
        request: &HttpRequest,
        frame: &Frame,
        asks: Vec<RequestId>,
    ) {
        let url = match &request.target {
            HttpTarget::Endpoint => None,
            HttpTarget::Messages(path)
            | HttpTarget::NamedMetadata(path)
            | HttpTarget::WellKnownMetadata { path, .. } => self.resolve(connection, path),
        };
        let is_ordinary =
            asks.iter().filter_map(|id| self.state_of(connection)?.pending_request(id)).any(|ask| ask.oddity.is_none());
        let method = Method::of(wire::text(&frame.value()["method"]));
        let is_check_for_life = is_ordinary && method.is_vital_sign();
        let Some(peer) = self.peers.get_mut(&connection) else { return };
        let mut headers = request.headers.clone();
        headers.insert(header::USER_AGENT, HeaderValue::from_static(concat!("mcproof/", env!("CARGO_PKG_VERSION"))));
        // Without this header, a server may use any content coding.
        headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        headers.extend(self.config.headers[peer.caller as usize].clone());
        match request.credentials {
            Credentials::Own | Credentials::InQuery => {}
            Credentials::Absent => _ = headers.remove(header::AUTHORIZATION),
            Credentials::Malformed => {
                _ = headers.insert(header::AUTHORIZATION, HeaderValue::from_static("Bearer no token"))
            }
            Credentials::Invalid => {
                _ = headers.insert(header::AUTHORIZATION, HeaderValue::from_static("Bearer mcproof-absent-token"))
            }
        }
        let Some(session) = peer.session_mut() else { return };
        let is_own_session = session.id.is_some() && request.headers.get(mirror::SESSION) == session.id.as_ref();
        let may_be_refused = request.credentials != Credentials::Own || request.headers.contains_key(header::ORIGIN);
        session.is_deleted |= request.verb == http::Method::DELETE && is_own_session && !may_be_refused;
        let is_repeatable =
            wire::messages(frame.value()).iter().all(|message| message["method"] != Method::CallTool.name());
        let exchange = Exchange {
            connection,
            stream: request.stream,
            verb: request.verb.clone(),
            url,
            headers,
            body: frame.bytes.clone(),
            is_repeatable,
            is_capitalized: request.is_capitalized,
        };
        let task = spawn_local(session.pool.clone().perform(exchange, self.outbox.clone()));
        let is_ordinary = is_ordinary && is_own_session;
        session.streams.insert(
            request.stream,
            Stream {
                task,
                asks,
                last_event: None,
                retry: Duration::ZERO,
                resumptions: 0,
                answered: None,
                is_cancelled: false,
                is_ordinary,
                is_check_for_life,
                is_initialize: method == Method::Initialize,
            },
        );
    }
}
