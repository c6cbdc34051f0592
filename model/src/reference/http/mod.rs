//! The reference server over HTTP: Streamable HTTP at `/mcp`, and the HTTP+SSE transport at `/sse`.
//!
//! Requests come in whole. A response goes out whole, or as a head, any number of chunks, and an end.

mod authorization;
mod denial;
mod endpoints;
mod events;
mod headers;
mod outbox;
mod sessions;
mod streams;

use super::{Health, Options, Output, Server, switch::Switch};
use crate::{Caller, ConnectionId, Frame, StreamId};
use authorization::Tokens;
use bytes::Bytes;
use events::EventWriter;
use http::{HeaderMap, HeaderValue, Request, StatusCode};
use outbox::Outbox;
use sessions::Sessions;
use std::{net::Ipv4Addr, time::Duration};
use streams::{StreamKind, Streams};

/// One HTTP request.
#[derive(Debug)]
pub struct Arrival {
    /// An id that was never used before, under which the response goes out.
    pub stream: StreamId,
    /// The TCP connection that the request came on.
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

/// Wraps a [`Server`], which sees each session, and each stateless request, as a connection of its own.
#[derive(Clone, Debug)]
pub struct HttpServer {
    server: Server,
    tokens: Tokens,
    sessions: Sessions,
    streams: Streams,
    outbox: Outbox,
    connections_opened: u32,
    now: Duration,
}

impl HttpServer {
    /// With any `tokens`, each request needs one. The first is one caller's, and the rest are another's.
    pub fn new(options: &Options, tokens: Vec<String>) -> Self {
        let server = Server::new(options);
        Self {
            tokens: Tokens::new(tokens),
            sessions: Sessions::default(),
            streams: Streams::default(),
            outbox: Outbox::new(server.setup.clone()),
            connections_opened: 0,
            now: Duration::ZERO,
            server,
        }
    }

    /// The address to listen on.
    pub fn address(&self) -> Ipv4Addr {
        if self.server.setup.has(Switch::ListensEverywhere) { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST }
    }

    pub fn health(&self) -> Health {
        self.server.health()
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.server.next_deadline()
    }

    /// Does whatever is due.
    pub fn tick(&mut self, now: Duration) -> Vec<(StreamId, HttpOutput)> {
        self.now = now;
        let outputs = self.server.tick(now);
        self.deliver(outputs, None);
        self.take_outputs()
    }

    pub fn request(&mut self, arrival: &Arrival, now: Duration) -> Vec<(StreamId, HttpOutput)> {
        self.now = now;
        let frame = Frame::read(arrival.request.body().clone());
        if let Err(denial) = endpoints::route(self, arrival, &frame) {
            denial.send(&self.server.setup, &mut self.outbox, arrival, frame.value());
        }
        self.take_outputs()
    }

    /// Takes note that the client has hung up on a response.
    pub fn disconnect(&mut self, response: StreamId) {
        let Some((key, stream)) = self.streams.written_to(response) else { return };
        stream.response = None;

        let connection = stream.connection;
        match stream.kind {
            StreamKind::Get => {
                self.streams.remove(key);
            }
            // In a session the call goes on, and the client may come back for its answer.
            StreamKind::Post if self.sessions.has(connection) => {}
            StreamKind::Post | StreamKind::Sse => self.close_connection(connection),
        }
    }

    fn take_outputs(&mut self) -> Vec<(StreamId, HttpOutput)> {
        let outputs = self.outbox.take();
        if self.health() == Health::Serving { outputs } else { Vec::new() }
    }

    fn writer(&mut self) -> EventWriter<'_> {
        EventWriter { server: &self.server, sessions: &mut self.sessions, outbox: &mut self.outbox }
    }

    /// Sends what the server said in one turn, and ends the responses that have no more to come.
    ///
    /// `current` is the POST that caused the turn. It takes any response whose id names no request.
    fn deliver(&mut self, outputs: Vec<Output>, current: Option<StreamId>) {
        for output in outputs {
            self.streams.enqueue(output, current);
        }

        for key in self.streams.keys() {
            let Some(mut stream) = self.streams.remove(key) else { continue };
            let is_over = self.writer().flush(&mut stream);
            if !is_over {
                self.streams.insert(key, stream);
            } else if !self.sessions.has(stream.connection) {
                self.close_connection(stream.connection);
            }
        }
    }

    fn open_connection(&mut self, arrival: &Arrival, caller: Caller) -> ConnectionId {
        self.connections_opened = self.connections_opened.wrapping_add(1);
        let connection = ConnectionId(self.connections_opened);
        self.server.open_on_socket(connection, caller, arrival.socket);
        connection
    }

    /// Makes the connection a session, and returns the session's id.
    fn begin_session(&mut self, connection: ConnectionId, caller: Caller) -> String {
        if let Some(oldest) = self.sessions.oldest_if_full() {
            self.close_connection(oldest);
        }
        self.sessions.begin(&self.server.setup, connection, caller)
    }

    fn close_connection(&mut self, connection: ConnectionId) {
        self.server.close(connection, self.now);
        for mut stream in self.streams.remove_all_of(connection) {
            self.writer().end(&mut stream);
        }
        self.sessions.end(connection);
    }
}

fn header_value(text: &str) -> HeaderValue {
    HeaderValue::from_str(text).expect("it is built from visible ASCII and other header values")
}
