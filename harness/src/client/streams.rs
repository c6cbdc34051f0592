//! Following HTTP responses: the session that they begin or end, and streams to resume or give up.

use super::{
    Client, OperationId, Overrides,
    peer::{OpenConnection, Stream},
};
use http::HeaderValue;
use mcproof_model::{
    ConnectionId, End, Event, EventKind, Method, Phase, StreamId, Transport, mirror, waits::STREAM_LINGER,
    wire::RequestId,
};
use std::time::Duration;
use tokio::time::Instant;

const MAX_RESUMPTIONS: u32 = 50;
/// This many refusals in a row are of the client, and not of one kind of request.
const MAX_REFUSALS: u32 = 3;
pub(super) const RATE_LIMITED: &str = "the server keeps answering HTTP 429; try again later, or lower --rate";
const SHUT_OUT: &str = "the server has begun to refuse access (HTTP 401 or 403); a token may have expired";
const MAX_IDLE_STREAMS: usize = 24;

/// How many of the latest responses have turned the client away.
#[derive(Default)]
pub(super) struct Refusals {
    /// With a 429 that was beyond waiting out.
    throttled: u32,
    /// With 401 or 403, to a check for life.
    denied: u32,
}

impl Refusals {
    fn count(&mut self, status: u16, is_check_for_life: bool) {
        self.throttled = if status == 429 { self.throttled + 1 } else { 0 };
        if is_check_for_life {
            self.denied = if matches!(status, 401 | 403) { self.denied + 1 } else { 0 };
        }
    }
}

impl Client {
    /// Why nothing more should be sent, if the server has had enough.
    pub fn lockout(&self) -> Option<&'static str> {
        if self.refusals.throttled >= MAX_REFUSALS {
            return Some(RATE_LIMITED);
        }
        (self.refusals.denied >= MAX_REFUSALS).then_some(SHUT_OUT)
    }

    /// Follows sessions and streams through an event.
    pub(super) fn track_http(&mut self, event: &Event) {
        let connection = event.connection;
        let is_negotiating = self.state_of(connection).is_some_and(|view| view.phase() == Phase::Initializing);
        let Some(peer) = self.peers.get_mut(&connection) else { return };
        let Some(session) = peer.session_mut() else { return };
        match &event.kind {
            EventKind::Head(id, status, headers) => {
                let stream = session.streams.get(id);
                self.refusals.count(*status, stream.is_some_and(|stream| stream.is_check_for_life));
                // A session has to be ended even if it began with a request that should have been refused.
                let is_initialize = stream.is_some_and(|stream| stream.is_initialize) && !self.revision.is_modern();
                if is_initialize && *status < 300 && session.id.is_none() {
                    session.id = headers.get(mirror::SESSION).cloned();
                }
                let has_expired = *status == 404 && session.streams.get(id).is_some_and(|stream| stream.is_ordinary);
                peer.has_ended |= has_expired;
                if mirror::has_media_type(headers, mirror::EVENT_STREAM) {
                    self.release_stream(*id);
                }
            }
            EventKind::Received(frame, Some(via)) => {
                if via.name.as_deref() == Some("endpoint") && self.transport == Transport::Sse {
                    session.endpoint.get_or_insert_with(|| String::from_utf8_lossy(&frame.bytes).trim().into());
                }
                let Some(stream) = session.streams.get_mut(&via.stream) else { return };
                stream.last_event = via.id.clone().or(stream.last_event.take()).filter(|id| !id.is_empty());
                stream.retry = via.retry.map_or(stream.retry, Duration::from_millis);
                if !stream.asks.is_empty() && !is_negotiating && session.early_event.is_none() {
                    session.early_event.clone_from(&via.id);
                }
                let is_waiting = |id| {
                    self.model.state().connection(connection).is_some_and(|view| view.pending_request(id).is_some())
                };
                if !stream.asks.is_empty() && !stream.asks.iter().any(is_waiting) {
                    stream.answered.get_or_insert_with(Instant::now);
                    if stream.resumptions > 0 {
                        self.end_stream(connection, via.stream, End::Dropped, false);
                    }
                }
            }
            EventKind::StreamEnded(id, how) => {
                let stream = session.streams.remove(id);
                self.release_stream(*id);
                if let Some(stream) = stream.filter(|_| *how != End::Dropped) {
                    self.on_stream_end(connection, stream);
                }
            }
            _ => {}
        }
    }

    fn release_stream(&mut self, stream: StreamId) {
        let own = OperationId(stream.0);
        let is_its = |(_, errand): &(&OperationId, &super::Errand)| errand.stream == Some(stream);
        let ticket = if self.errands.contains_key(&own) {
            Some(own)
        } else {
            self.errands.iter().find(is_its).map(|(ticket, _)| *ticket)
        };
        if let Some(ticket) = ticket {
            self.update_errand(ticket, |errand| _ = errand.stream.take_if(|id| *id == stream));
        }
    }

    /// A stream that the server closed before its response is resumed, after the pause that it asked for.
    fn on_stream_end(&mut self, connection: ConnectionId, mut stream: Stream) {
        let asks: Vec<_> = std::mem::take(&mut stream.asks)
            .into_iter()
            .filter(|id| {
                self.state_of(connection).and_then(|view| view.pending_request(id)).is_some_and(|ask| ask.is_awaited())
            })
            .collect();
        let Some(last) = stream.last_event.take().filter(|_| !asks.is_empty() && stream.resumptions < MAX_RESUMPTIONS)
        else {
            return;
        };
        if stream.retry > self.config.timeout {
            return self.abandon(connection, &asks);
        }
        if let Some(session) = self.connection(connection).and_then(OpenConnection::session) {
            session.pool.dialer.pause(stream.retry);
        }
        let ticket = self.fetch_for(connection, http::Method::GET, None, &resuming(&last), asks, false);
        if let Some(resumed) = self
            .peers
            .get_mut(&connection)
            .and_then(OpenConnection::session_mut)
            .and_then(|session| session.streams.get_mut(&StreamId(ticket.0)))
        {
            (resumed.resumptions, resumed.retry, resumed.last_event) =
                (stream.resumptions + 1, stream.retry, Some(last));
        }
    }

    /// A client may not come back before `retry` is over. If it will not wait that long, it cancels its requests.
    fn abandon(&mut self, connection: ConnectionId, requests: &[RequestId]) {
        for id in requests {
            let flight = self.flights.get(&(connection, id.clone()));
            let cancellable = flight.filter(|flight| flight.trigger != Method::Initialize.into());
            if let Some(ticket) = cancellable.map(|flight| flight.ticket) {
                self.cancel_as(connection, ticket, id.to_value(), false);
            }
        }
    }

    /// The overrides with which a GET asks for an early stream again, if the server gives its events ids.
    pub fn resumption(&self, connection: ConnectionId) -> Option<Overrides> {
        self.connection(connection)?.session()?.early_event.as_deref().map(resuming)
    }

    pub(super) fn end_stream(&mut self, connection: ConnectionId, stream: StreamId, how: End, is_own: bool) {
        let event = self.emit(connection, EventKind::StreamEnded(stream, how), is_own);
        self.react(&event);
    }

    /// Keeps a bound on the streams that are of no more use, each of which holds one of the server's sockets.
    pub(super) fn give_up_stream(&mut self, connection: ConnectionId, stream: StreamId) {
        let Some(session) = self.peers.get_mut(&connection).and_then(OpenConnection::session_mut) else { return };
        let is_idle =
            |stream: &Stream| stream.is_cancelled || stream.answered.is_some_and(|at| at.elapsed() > STREAM_LINGER);
        if session.streams.values().filter(|stream| is_idle(stream)).count() >= MAX_IDLE_STREAMS {
            self.drop_streams(connection, is_idle);
        }
        let session = self.peers.get_mut(&connection).and_then(OpenConnection::session_mut);
        session
            .and_then(|session| session.streams.get_mut(&stream))
            .into_iter()
            .for_each(|stream| stream.is_cancelled = true);
    }

    /// Hangs up on the stream that a ticket opened.
    pub fn hang_up(&mut self, connection: ConnectionId, ticket: OperationId) {
        self.end_stream(connection, StreamId(ticket.0), End::Dropped, false);
    }

    pub(super) fn drop_streams(&mut self, connection: ConnectionId, is_picked: impl Fn(&Stream) -> bool) {
        let streams = self
            .connection(connection)
            .and_then(OpenConnection::session)
            .into_iter()
            .flat_map(|session| &session.streams);
        let mut picked: Vec<_> = streams.filter(|(_, stream)| is_picked(stream)).map(|(id, _)| *id).collect();
        picked.sort_unstable();
        picked.into_iter().for_each(|stream| self.end_stream(connection, stream, End::Dropped, false));
    }

    /// Gives streams that have had their response the time that the model allows them to end.
    pub(super) async fn await_stream_ends(&mut self, connection: ConnectionId) {
        let oldest = |client: &Self| {
            client.connection(connection)?.session()?.streams.values().filter_map(|stream| stream.answered).min()
        };
        if let Some(since) = oldest(self) {
            self.until(STREAM_LINGER.saturating_sub(since.elapsed()), |client| oldest(client).is_none()).await;
        }
    }
}

fn resuming(event_id: &str) -> Overrides {
    Overrides {
        headers: vec![(mirror::LAST_EVENT_ID, HeaderValue::from_bytes(event_id.as_bytes()).ok())],
        ..Overrides::default()
    }
}
