//! The reference server in place of a scripted one: joining it to the model, in virtual time.

use crate::play::Player;
use bytes::Bytes;
use mcproof_model::{reference::*, *};
use std::{
    collections::{BTreeSet, VecDeque},
    net::IpAddr,
    time::Duration,
};

enum Served {
    Stdio(Server),
    Http(HttpServer),
}

pub struct Live {
    server: Served,
    has_tokens: bool,
    /// What the server has said and no step has expected yet.
    pub heard: VecDeque<(ConnectionId, Frame, Option<Via>)>,
    pub ended: BTreeSet<StreamId>,
}

impl Live {
    pub fn health(&self) -> Health {
        match &self.server {
            Served::Stdio(server) => server.health(),
            Served::Http(server) => server.health(),
        }
    }

    pub fn address(&self) -> IpAddr {
        match &self.server {
            Served::Stdio(_) => panic!("a server on stdio has no address"),
            Served::Http(server) => server.address().into(),
        }
    }

    fn next_deadline(&self) -> Option<Duration> {
        match &self.server {
            Served::Stdio(server) => server.next_deadline(),
            Served::Http(server) => server.next_deadline(),
        }
    }
}

impl Player {
    pub fn serve(&mut self, words: &str) {
        let (mut options, mut tokens) = (Options::default(), Vec::new());
        for word in words.split_whitespace() {
            match (word, faults().find(|fault| fault.name == word)) {
                ("small", _) => options.size = Size::Small,
                ("fixtures", _) => options.size = Size::Fixtures,
                ("only", _) => options.revision = Some(self.link().revision),
                ("tokens", _) => tokens = vec!["first".into(), "other".into()],
                (_, Some(fault)) => options.faults.push(fault),
                (_, None) => options.variations.push(variations().find(|known| known.name == word).expect(word)),
            }
        }
        let has_tokens = !tokens.is_empty();
        let server = match self.link().transport {
            Transport::Stdio => Served::Stdio(Server::new(&options)),
            _ => Served::Http(HttpServer::new(&options, tokens)),
        };
        self.live = Some(Live { server, has_tokens, heard: VecDeque::new(), ended: BTreeSet::new() });
        self.admit();
    }

    fn served(&mut self) -> Option<&mut Served> {
        self.live.as_mut().map(|live| &mut live.server)
    }

    /// Shows the server a new connection.
    pub fn admit(&mut self) {
        let (connection, caller) = (self.connection(), self.link().caller);
        if let Some(Served::Stdio(server)) = self.served() {
            server.open(connection, caller);
        }
    }

    pub fn deliver(&mut self, frame: &Frame, request: Option<HttpRequest>) {
        let (connection, now) = (self.connection(), self.now);
        let arrival = request.map(|request| self.arrival(request, frame.bytes.clone()));
        match (self.served(), arrival) {
            (Some(Served::Http(server)), Some(arrival)) => {
                let outputs = server.request(&arrival, now);
                self.hear_http(outputs);
            }
            (Some(Served::Stdio(server)), _) => {
                let outputs = server.receive(connection, frame, now);
                self.hear_lines(outputs);
            }
            _ => {}
        }
    }

    fn arrival(&self, sent: HttpRequest, body: Bytes) -> Arrival {
        let path = match &sent.target {
            HttpTarget::Endpoint if self.link().transport == Transport::Sse => "/sse",
            HttpTarget::Endpoint => "/mcp",
            HttpTarget::Messages(path)
            | HttpTarget::NamedMetadata(path)
            | HttpTarget::WellKnownMetadata { path, .. } => path,
        };
        let mut request = http::Request::builder().method(sent.verb).uri(path).header("host", "127.0.0.1:8000");
        let token = match (sent.credentials, self.link().caller) {
            (Credentials::Own, Caller::First) => Some("Bearer first"),
            (Credentials::Own, Caller::Other) => Some("Bearer other"),
            (Credentials::Invalid | Credentials::Expired | Credentials::Unsigned | Credentials::OtherAudience, _) => {
                Some("Bearer made-up")
            }
            (Credentials::Malformed, _) => Some("Bearer"),
            (Credentials::Absent | Credentials::InQuery, _) => None,
        };
        if let Some(token) = token.filter(|_| self.live.as_ref().is_some_and(|live| live.has_tokens)) {
            request = request.header("authorization", token);
        }
        let mut request = request.body(body).unwrap();
        request.headers_mut().extend(sent.headers);
        Arrival { stream: sent.stream, socket: self.current as u32, request }
    }

    pub fn wait(&mut self, until: Duration) {
        for _ in 0..100_000 {
            let Some(due) = self.live.as_ref().and_then(Live::next_deadline).filter(|due| *due <= until) else { break };
            let now = due.max(self.now);
            self.now = now;
            match self.served().unwrap() {
                Served::Stdio(server) => {
                    let outputs = server.tick(now);
                    self.hear_lines(outputs);
                }
                Served::Http(server) => {
                    let outputs = server.tick(now);
                    self.hear_http(outputs);
                }
            }
        }
        self.now = until.max(self.now);
    }

    /// Ends one stream, or else the connection.
    pub fn hang_up(&mut self, stream: Option<StreamId>) {
        let (connection, now) = (self.connection(), self.now);
        match (self.served(), stream) {
            (Some(Served::Http(server)), Some(stream)) => server.disconnect(stream),
            (Some(Served::Stdio(server)), None) => {
                let outputs = server.close(connection, now);
                self.hear_lines(outputs);
            }
            _ => {}
        }
        self.tell(stream.map_or(EventKind::Closed, |stream| EventKind::StreamEnded(stream, End::Dropped)));
    }

    fn hear(&mut self, connection: ConnectionId, bytes: Bytes, via: Option<Via>) {
        let frame = Frame::read(bytes);
        if via.as_ref().is_some_and(|via| via.name.as_deref() == Some("endpoint")) {
            self.peers[connection.0 as usize].messages_path = String::from_utf8_lossy(&frame.bytes).into();
        }
        if frame.json != Err(Unreadable::Blank) {
            self.live.as_mut().unwrap().heard.push_back((connection, frame.clone(), via.clone()));
        }
        self.tell_on(connection, EventKind::Received(frame, via));
    }

    fn hear_lines(&mut self, outputs: Vec<Output>) {
        outputs.into_iter().for_each(|output| self.hear(output.connection, output.bytes().into(), None));
    }

    fn hear_http(&mut self, outputs: Vec<(StreamId, HttpOutput)>) {
        for (stream, output) in outputs {
            let owner = self.peers.iter().position(|peer| peer.streams.values().any(|known| *known == stream));
            let connection = owner.map_or(self.connection(), |index| ConnectionId(index as u32));
            let (head, body, is_over) = match output {
                HttpOutput::Whole(status, headers, body) => (Some((status.as_u16(), headers)), Some(body), true),
                HttpOutput::Head(headers) => (Some((200, headers)), None, false),
                HttpOutput::End => (None, None, true),
                HttpOutput::Chunk(event) => {
                    self.hear_event(connection, stream, &event);
                    continue;
                }
            };
            if let Some((status, headers)) = head {
                self.join_session(connection, &headers);
                self.tell_on(connection, EventKind::Head(stream, status, headers.into()));
            }
            body.into_iter().for_each(|body| self.hear(connection, body, Some(Via::body(stream))));
            if is_over {
                self.live.as_mut().unwrap().ended.insert(stream);
                self.tell_on(connection, EventKind::StreamEnded(stream, End::Complete));
            }
        }
    }

    fn hear_event(&mut self, connection: ConnectionId, stream: StreamId, event: &[u8]) {
        let field = |name: &str| -> Vec<&[u8]> {
            event.split(|byte| *byte == b'\n').filter_map(|line| line.strip_prefix(name.as_bytes())).collect()
        };
        let text = |name| field(name).first().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let retry = text("retry: ").map(|retry| retry.parse().unwrap());
        if !event.starts_with(b":") {
            let via = Via { stream, name: text("event: "), id: text("id: "), retry };
            self.hear(connection, field("data: ").join(&b'\n').into(), Some(via));
        }
    }
}
