//! Sorts recorded HTTP exchanges into connections.
//!
//! A request that names a session belongs to that session's connection. Any other belongs to the client that has most
//! likely sent it, judged by its `User-Agent`, its era, its TCP connection and its request id.

use super::{
    connections::{Connections, Excess, MAX_OPEN_STREAMS},
    era::{era_of, first_message, legacy_revision, stateless_revision},
    tally::Tally,
};
use foldhash::HashMap;
use http::header;
use mcproof_model::{
    ConnectionId, Digest, Era, EventKind, Frame, HttpRequest, HttpTarget, Method, Revision, StreamId, Transport, Via,
    mirror,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};
use url::{Position, Url};

/// With this many clients, the half that has been silent for longest is let go.
const MAX_CLIENTS: usize = 1024;
const MAX_SESSIONS: usize = 2 * MAX_CLIENTS;
const MAX_SOCKETS: usize = 1 << 14;
/// Of clients that look alike, the latest this many are told apart.
const MAX_LOOKALIKES: usize = 16;

#[derive(Default)]
pub struct HttpRouter {
    clients: BTreeMap<ConnectionId, RecordedClient>,
    streams: HashMap<StreamId, ConnectionId>,
    /// By the digest of a session id, or of the address that an HTTP+SSE stream announced.
    sessions: HashMap<Digest, ConnectionId>,
    /// Who used each TCP connection last.
    sockets: HashMap<u32, ConnectionId>,
    /// The clients that have the same [appearance](Request::appearance), the oldest first.
    lookalikes: HashMap<Digest, Vec<ConnectionId>>,
}

/// One session, or one client that has none.
struct RecordedClient {
    transport: Transport,
    /// The revision in which it began.
    revision: Revision,
    /// The path and query of its first request.
    path: String,
    first_request_id: Option<RequestId>,
    highest_request_id: Option<i64>,
    /// The mark of its latest request.
    last_used: u64,
}

impl RecordedClient {
    /// Whether the request's id is the next that a counter would give.
    fn would_send_next(&self, request: &Request) -> bool {
        let Some(RequestId::Number(number)) = request.id else { return false };
        self.highest_request_id.is_none_or(|highest| highest.checked_add(1) == Some(number))
    }

    fn note_request(&mut self, id: Option<RequestId>, mark: u64) {
        if let Some(RequestId::Number(number)) = id {
            self.highest_request_id = self.highest_request_id.max(Some(number));
        }
        if self.first_request_id.is_none() {
            self.first_request_id = id;
        }
        self.last_used = mark;
    }
}

/// A recorded HTTP request.
struct Request<'a> {
    http: &'a HttpRequest,
    /// Its path and query.
    path: &'a str,
    /// The number of its TCP connection.
    socket: u32,
    message: &'a Value,
    method: Method,
    /// The id of its message, if that is a JSON-RPC request.
    id: Option<RequestId>,
}

impl<'a> Request<'a> {
    fn new(http: &'a HttpRequest, path: &'a str, socket: u32, message: &'a Value) -> Self {
        let id = if message.get("method").is_some() { RequestId::of(&message["id"]) } else { None };
        Self { http, path, socket, message, method: Method::of(wire::text(&message["method"])), id }
    }

    fn is_get(&self) -> bool {
        self.http.verb == http::Method::GET
    }

    fn version_header(&self) -> &str {
        mirror::header(&self.http.headers, mirror::VERSION)
    }

    /// The stateless revision that its body or its header names.
    fn stateless_revision(&self) -> Option<Revision> {
        let in_header = || Revision::of(self.version_header()).filter(|revision| revision.is_modern());
        stateless_revision(self.message).or_else(in_header)
    }

    /// The digest of all that a client with no session shows of itself.
    fn appearance(&self, era: Era) -> Digest {
        Digest::of((mirror::header(&self.http.headers, header::USER_AGENT), era))
    }

    /// Whether a legacy request could only come after a handshake: it names the agreed version, or is no request.
    fn continues_a_conversation(&self) -> bool {
        let has_no_method = !self.is_get() && self.message["method"].is_null();
        self.method != Method::Initialize && (!self.version_header().is_empty() || has_no_method)
    }
}

impl HttpRouter {
    /// `socket` is the number of the TCP connection on which the event happened.
    pub fn route(&mut self, connections: &mut Connections, socket: u32, mut kind: EventKind, tally: &mut Tally) {
        let id = match &mut kind {
            EventKind::Sent(frame, Some(http)) => {
                self.make_room(connections, tally);
                let id = self.on_request(connections, socket, frame, Arc::make_mut(http));
                if id.is_none() {
                    tally.note_stray_request();
                }
                id
            }
            EventKind::Head(stream, _, headers) => self.on_head(connections, *stream, headers),
            EventKind::Received(frame, Some(via)) => self.on_frame(connections, frame, via),
            EventKind::StreamEnded(stream, _) => self.streams.remove(stream),
            EventKind::Exited(_) => self.clients.iter().max_by_key(|(_, client)| client.last_used).map(|(id, _)| *id),
            _ => None,
        };

        if let Some(id) = id {
            connections.observe(id, kind);
        }
    }

    /// The recording has come to its end. A request that is still unanswered is judged with its stream, since the
    /// client may have hung up.
    pub fn close_all(self, connections: &mut Connections) {
        for id in connections.ids() {
            connections.observe(id, EventKind::Closing);
            connections.observe(id, EventKind::Closed);
        }
    }

    fn on_head(&mut self, connections: &Connections, stream: StreamId, head: &http::HeaderMap) -> Option<ConnectionId> {
        let id = *self.streams.get(&stream)?;
        if !connections.is_accepted(id)
            && let Some(session_id) = head.get(mirror::SESSION)
        {
            self.sessions.insert(Digest::of(session_id.as_bytes()), id);
        }
        Some(id)
    }

    fn on_frame(&mut self, connections: &Connections, frame: &Frame, via: &Via) -> Option<ConnectionId> {
        let id = *self.streams.get(&via.stream)?;
        if via.name.as_deref() == Some("endpoint")
            && !connections.is_accepted(id)
            && let Some(address) = announced_address(&self.clients[&id].path, frame)
        {
            self.sessions.insert(address, id);
        }
        Some(id)
    }

    /// Finds the connection of a request, and corrects its target. `None` for a request in a session that began
    /// before the recording.
    fn on_request(
        &mut self,
        connections: &mut Connections,
        socket: u32,
        frame: &Frame,
        http: &mut HttpRequest,
    ) -> Option<ConnectionId> {
        // The recorder cannot know what a path is for. It is the MCP endpoint unless an HTTP+SSE stream announced it.
        let path = match std::mem::replace(&mut http.target, HttpTarget::Endpoint) {
            HttpTarget::Messages(path) => path,
            _ => String::new(),
        };
        let announcer = match http.verb {
            http::Method::POST => self.sessions.get(&Digest::of(path.as_bytes())).copied(),
            _ => None,
        };

        let request = Request::new(http, &path, socket, first_message(frame));
        let id = announcer.or_else(|| self.connection_of(connections, &request))?;
        self.clients.get_mut(&id)?.note_request(request.id, connections.mark().0);
        self.sockets.insert(socket, id);
        self.streams.insert(http.stream, id);

        if announcer.is_some() {
            http.target = HttpTarget::Messages(path);
        }
        Some(id)
    }

    fn connection_of(&mut self, connections: &mut Connections, request: &Request) -> Option<ConnectionId> {
        let stated_era = era_of(request.message);
        if stated_era != Some(Era::Modern)
            && let Some(session_id) = request.http.headers.get(mirror::SESSION)
        {
            // An `initialize` that names an unknown session begins a new one.
            let session = self.sessions.get(&Digest::of(session_id.as_bytes())).copied();
            if session.is_some() || (request.method != Method::Initialize && !connections.is_played) {
                return session;
            }
        }

        let era = stated_era.unwrap_or_else(|| self.guess_era(request));
        if let Some(id) = self.likeliest_sender(connections, request, era)
            && (era == Era::Legacy || !self.has_just_started(id, request))
        {
            self.note_overlap(connections, request, era, id);
            return Some(id);
        }

        if era == Era::Legacy && request.continues_a_conversation() && !connections.is_played {
            return None;
        }
        Some(self.open(connections, request, era))
    }

    /// The era of a request whose body does not show one.
    fn guess_era(&self, request: &Request) -> Era {
        if let Some(revision) = Revision::of(request.version_header()) {
            return revision.era();
        }

        let has_spoken = |era| self.lookalikes.contains_key(&request.appearance(era));
        if has_spoken(Era::Modern) && !has_spoken(Era::Legacy) { Era::Modern } else { Era::Legacy }
    }

    fn likeliest_sender(&self, connections: &Connections, request: &Request, era: Era) -> Option<ConnectionId> {
        let lookalikes = self.lookalikes.get(&request.appearance(era))?;
        let clients = lookalikes.iter().filter_map(|id| Some((*id, self.clients.get(id)?)));
        let candidates = clients.filter(|(id, client)| self.could_send(connections, *id, client, request));

        // The strongest sign comes first.
        let likeliest = candidates.max_by_key(|(id, client)| {
            (client.would_send_next(request), self.is_on_own_socket(*id, request), client.last_used)
        });
        likeliest.map(|(id, _)| id)
    }

    /// Whether a request that names no session can be from a client of its era.
    fn could_send(
        &self,
        connections: &Connections,
        id: ConnectionId,
        client: &RecordedClient,
        request: &Request,
    ) -> bool {
        if client.revision.is_modern() {
            return request.stateless_revision().is_none_or(|revision| revision == client.revision);
        }

        let is_initialize = request.method == Method::Initialize;
        if client.transport == Transport::Sse {
            let is_second_handshake = is_initialize && client.first_request_id.is_some();
            return !request.is_get() && !is_second_handshake && self.sessions.values().any(|owner| *owner == id);
        }

        // Any other `GET` opens the stream of an HTTP+SSE client.
        if request.is_get() && !(connections.is_accepted(id) && bare_path(&client.path) == bare_path(request.path)) {
            return false;
        }
        !is_initialize
    }

    fn is_on_own_socket(&self, id: ConnectionId, request: &Request) -> bool {
        self.sockets.get(&request.socket) == Some(&id)
    }

    /// Whether a stateless request is the first of a client that has just started, and only looks like this one.
    fn has_just_started(&self, id: ConnectionId, request: &Request) -> bool {
        let client = &self.clients[&id];
        let is_new_socket = !self.is_on_own_socket(id, request);
        let starts_over = request.id.is_some() && request.id == client.first_request_id;

        if request.method == Method::Discover {
            return starts_over || (is_new_socket && !client.would_send_next(request));
        }
        // A client that gives all its requests the same id seems to start over each time.
        let has_counted_up = client.highest_request_id.map(RequestId::Number) > client.first_request_id;
        starts_over && is_new_socket && has_counted_up
    }

    /// If a newer client looks the same and the socket does not settle it, then only a guess says whose request it is.
    fn note_overlap(&self, connections: &mut Connections, request: &Request, era: Era, sender: ConnectionId) {
        if let Some(&newest) = self.lookalikes[&request.appearance(era)].last()
            && newest != sender
            && connections.is_accepted(newest)
            && !self.is_on_own_socket(sender, request)
        {
            connections.note_mixed(sender);
            connections.note_mixed(newest);
        }
    }

    fn open(&mut self, connections: &mut Connections, request: &Request, era: Era) -> ConnectionId {
        let transport = if era == Era::Legacy && request.is_get() { Transport::Sse } else { Transport::Http };
        let revision = match era {
            Era::Legacy => legacy_revision(request.message),
            Era::Modern => request.stateless_revision().unwrap_or(Revision::NEWEST),
        };

        let id = connections.open(transport, revision);
        let client = RecordedClient {
            transport,
            revision,
            path: request.path.into(),
            first_request_id: None,
            highest_request_id: None,
            last_used: 0,
        };
        self.clients.insert(id, client);

        // A program that opens a second conversation on its old sockets is done with the first.
        if let Some(&former) = self.sockets.get(&request.socket) {
            self.sockets.retain(|_, user| *user != former);
        }

        let lookalikes = self.lookalikes.entry(request.appearance(era)).or_default();
        lookalikes.drain(..lookalikes.len().saturating_sub(MAX_LOOKALIKES));
        lookalikes.push(id);
        id
    }

    /// Keeps the tables within their bounds.
    fn make_room(&mut self, connections: &mut Connections, tally: &mut Tally) {
        if self.streams.len() >= MAX_OPEN_STREAMS {
            connections.note_excess(Excess::OpenStreams);
        }
        if self.sockets.len() >= MAX_SOCKETS {
            self.sockets.clear();
        }
        if self.clients.len() < MAX_CLIENTS && self.sessions.len() < MAX_SESSIONS {
            return;
        }

        let mut by_last_use: Vec<_> = self.clients.iter().map(|(id, client)| (client.last_used, *id)).collect();
        by_last_use.sort_unstable();
        for (_, id) in &by_last_use[..by_last_use.len().div_ceil(2)] {
            self.clients.remove(id);
            connections.retire(*id, tally);
        }

        let is_kept = |id: &ConnectionId| self.clients.contains_key(id);
        self.streams.retain(|_, id| is_kept(id));
        self.sessions.retain(|_, id| is_kept(id));
        self.sockets.retain(|_, id| is_kept(id));
        self.lookalikes.retain(|_, ids| ids.last().is_some_and(is_kept));
    }
}

/// A path without its query or a slash at its end.
fn bare_path(path: &str) -> &str {
    path.split('?').next().unwrap_or_default().trim_end_matches('/')
}

/// The digest of the path and query that an `endpoint` event names, which may be relative to that of its stream.
fn announced_address(stream_path: &str, event: &Frame) -> Option<Digest> {
    let base = Url::parse("http://localhost").ok()?.join(stream_path).ok()?;
    let url = base.join(std::str::from_utf8(&event.bytes).ok()?.trim()).ok()?;

    Some(Digest::of(url[Position::BeforePath..Position::AfterQuery].as_bytes()))
}
