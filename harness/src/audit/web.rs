//! Sorts observed HTTP exchanges into connections: by session, or where there is none, by client.

use super::{
    desk::{Desk, era_of, first_message},
    tally::Tally,
};
use foldhash::HashMap;
use http::header;
use mcproof_model::{
    ConnectionId, Digest, EventKind, Frame, HttpRequest, HttpTarget, Method, Revision, StreamId, Transport, mirror,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};
use url::{Position, Url};

/// Beyond this, the half that has been silent for longest is let go.
const MAX_PARTIES: usize = 1024;
const MAX_STREAMS: usize = 1 << 14;
const MAX_SOCKETS: usize = 1 << 14;
/// Of clients that look alike, the latest this many are told apart.
const MAX_ALIKE: usize = 16;

#[derive(Default)]
pub struct Web {
    parties: BTreeMap<ConnectionId, Party>,
    streams: HashMap<StreamId, ConnectionId>,
    /// By the digest of a session id, or of the address that an HTTP+SSE stream announced.
    sessions: HashMap<Digest, ConnectionId>,
    /// Who used each TCP connection last.
    sockets: HashMap<u32, ConnectionId>,
    /// By what a client says of itself, oldest first.
    alike: HashMap<Digest, Vec<ConnectionId>>,
}

/// One session, or one client that has none.
struct Party {
    transport: Transport,
    path: String,
    /// The id of its first request, and the highest number.
    first: Option<RequestId>,
    highest: Option<i64>,
    used: u64,
}

struct Arrival<'a> {
    http: &'a HttpRequest,
    path: &'a str,
    socket: u32,
    message: &'a Value,
    method: Method,
    id: Option<RequestId>,
}

impl Web {
    pub fn route(&mut self, desk: &mut Desk, socket: u32, mut kind: EventKind, tally: &mut Tally) {
        let id = match &mut kind {
            EventKind::Sent(frame, Some(http)) => self.on_request(desk, socket, frame, Arc::make_mut(http), tally),
            EventKind::Head(stream, _, headers) => self.streams.get(stream).copied().inspect(|id| {
                let is_awaited = !desk.is_accepted(*id);
                self.sessions.extend(
                    headers.get(mirror::SESSION).filter(|_| is_awaited).map(|key| (Digest::of(key.as_bytes()), *id)),
                );
            }),
            EventKind::Received(frame, Some(via)) => self.streams.get(&via.stream).copied().inspect(|id| {
                if via.name.as_deref() == Some("endpoint") && !desk.is_accepted(*id) {
                    self.sessions.extend(endpoint(&self.parties[id].path, frame).map(|key| (key, *id)));
                }
            }),
            EventKind::StreamEnded(stream, _) => self.streams.remove(stream),
            EventKind::Exited(_) => self.parties.iter().max_by_key(|(_, party)| party.used).map(|(id, _)| *id),
            _ => None,
        };
        if let Some(id) = id {
            desk.tell(id, kind);
        }
    }

    fn on_request(
        &mut self,
        desk: &mut Desk,
        socket: u32,
        frame: &Frame,
        http: &mut HttpRequest,
        tally: &mut Tally,
    ) -> Option<ConnectionId> {
        let path = match std::mem::replace(&mut http.target, HttpTarget::Endpoint) {
            HttpTarget::Messages(path) => path,
            _ => String::new(),
        };
        self.make_room(desk, tally);
        let message = first_message(frame.value());
        let method = Method::of(wire::text(&message["method"]));
        let request = RequestId::of(&message["id"]).filter(|_| message.get("method").is_some());
        let announced =
            self.sessions.get(&Digest::of(path.as_bytes())).copied().filter(|_| http.verb == http::Method::POST);
        let arrival = Arrival { http, path: &path, socket, message, method, id: request };
        let Some(id) = announced.or_else(|| self.find(desk, &arrival)) else {
            tally.strays += 1;
            return None;
        };
        let party = self.parties.get_mut(&id)?;
        if let Some(RequestId::Number(number)) = arrival.id {
            party.highest = party.highest.max(Some(number));
        }
        (party.first, party.used) = (party.first.take().or(arrival.id), desk.mark.0);
        self.sockets.insert(socket, id);
        self.streams.insert(http.stream, id);
        if announced.is_some() {
            http.target = HttpTarget::Messages(path);
        }
        Some(id)
    }

    /// `None` for a request in a session that began before the recording.
    fn find(&mut self, desk: &mut Desk, arrival: &Arrival) -> Option<ConnectionId> {
        let Arrival { http, message, method, .. } = *arrival;
        let (era, version) = (era_of(message), mirror::header(&http.headers, mirror::VERSION));
        let session =
            http.headers.get(mirror::SESSION).map(|key| self.sessions.get(&Digest::of(key.as_bytes())).copied());
        if let Some(session) =
            session.filter(|known| era != Some(true) && (known.is_some() || method != Method::Initialize))
        {
            return session;
        }
        let agent = mirror::header(&http.headers, header::USER_AGENT);
        let is_modern = era.unwrap_or_else(|| {
            let has_only_modern = self.alike.contains_key(&Digest::of((agent, true)))
                && !self.alike.contains_key(&Digest::of((agent, false)));
            Revision::of(version).map_or(has_only_modern, Revision::is_modern)
        });
        let kind = Digest::of((agent, is_modern));
        let is_get = http.verb == http::Method::GET;
        let likeliest = self.likeliest(kind, arrival, |id, party| match party.transport {
            Transport::Sse => {
                !is_get
                    && (method != Method::Initialize || party.first.is_none())
                    && self.sessions.values().any(|of| *of == id)
            }
            _ if is_modern => true,
            _ => {
                method != Method::Initialize
                    && (!is_get || desk.is_accepted(id) && route(&party.path) == route(arrival.path))
            }
        });
        if let Some(id) = likeliest.filter(|id| !is_modern || !self.is_newcomer(*id, arrival)) {
            let newest = self.alike[&kind].last().copied().filter(|newest| *newest != id && desk.is_accepted(*newest));
            // Clients overlap, and nothing but a guess says whose this is.
            if let Some(newest) = newest.filter(|_| self.sockets.get(&arrival.socket) != Some(&id)) {
                [id, newest].into_iter().for_each(|id| desk.mix(id));
            }
            return Some(id);
        }
        if !is_modern && method != Method::Initialize && (!version.is_empty() || !is_get && message["method"].is_null())
        {
            return None;
        }
        let transport = if is_get && !is_modern { Transport::Sse } else { Transport::Http };
        let id = desk.open(transport, is_modern, message);
        self.parties.insert(id, Party { transport, path: arrival.path.into(), first: None, highest: None, used: 0 });
        // A program that opens a second conversation on its old sockets is done with the first.
        if let Some(former) = self.sockets.get(&arrival.socket).copied() {
            self.sockets.retain(|_, user| *user != former);
        }
        let alike = self.alike.entry(kind).or_default();
        alike.drain(..alike.len().saturating_sub(MAX_ALIKE));
        alike.push(id);
        Some(id)
    }

    fn likeliest(
        &self,
        kind: Digest,
        arrival: &Arrival,
        fits: impl Fn(ConnectionId, &Party) -> bool,
    ) -> Option<ConnectionId> {
        let parties = self.alike.get(&kind)?.iter().filter_map(|id| Some((*id, self.parties.get(id)?)));
        let likeness = |(id, party): &(ConnectionId, &Party)| {
            (party.is_next(arrival), self.sockets.get(&arrival.socket) == Some(id), party.used)
        };
        parties.filter(|(id, party)| fits(*id, party)).max_by_key(likeness).map(|(id, _)| id)
    }

    /// Whether a stateless request is the first of a client that has just started.
    fn is_newcomer(&self, id: ConnectionId, arrival: &Arrival) -> bool {
        let (party, is_new_socket) = (&self.parties[&id], self.sockets.get(&arrival.socket) != Some(&id));
        let starts_over = arrival.id.is_some() && arrival.id == party.first;
        if arrival.method == Method::Discover {
            starts_over || is_new_socket && !party.is_next(arrival)
        } else {
            starts_over && is_new_socket && party.highest.map(RequestId::Number) > party.first
        }
    }

    fn make_room(&mut self, desk: &mut Desk, tally: &mut Tally) {
        if self.streams.len() >= MAX_STREAMS {
            desk.excess = Some(format!("more than {MAX_STREAMS} HTTP responses are unfinished"));
        }
        if self.sockets.len() >= MAX_SOCKETS {
            self.sockets.clear();
        }
        if self.parties.len() < MAX_PARTIES && self.sessions.len() < 2 * MAX_PARTIES {
            return;
        }
        let mut by_use: Vec<_> = self.parties.iter().map(|(id, party)| (party.used, *id)).collect();
        by_use.sort_unstable();
        for (_, id) in &by_use[..by_use.len().div_ceil(2)] {
            self.parties.remove(id);
            desk.retire(*id, tally);
        }
        let is_kept = |id: &ConnectionId| self.parties.contains_key(id);
        self.streams.retain(|_, id| is_kept(id));
        self.sessions.retain(|_, id| is_kept(id));
        self.sockets.retain(|_, id| is_kept(id));
        self.alike.retain(|_, ids| ids.last().is_some_and(is_kept));
    }
}

impl Party {
    /// Whether the request's id is the next that a counter would give.
    fn is_next(&self, arrival: &Arrival) -> bool {
        let Some(RequestId::Number(number)) = arrival.id else { return false };
        self.highest.is_none_or(|highest| highest.checked_add(1) == Some(number))
    }
}

fn route(path: &str) -> &str {
    path.split('?').next().unwrap_or_default().trim_end_matches('/')
}

/// The digest of the path and query that an `endpoint` event names.
fn endpoint(stream: &str, event: &Frame) -> Option<Digest> {
    let base = Url::parse("http://localhost").ok()?.join(stream).ok()?;
    let url = base.join(std::str::from_utf8(&event.bytes).ok()?.trim()).ok()?;
    Some(Digest::of(url[Position::BeforePath..Position::AfterQuery].as_bytes()))
}
