//! Following HTTP responses: the session that they begin or end, and streams to resume or give up.

use super::{
    Client, Overrides, Ticket,
    peer::{Peer, Stream},
};
use http::HeaderValue;
use mcproof_model::{ConnectionId, End, Event, Phase, StreamId, Transport, What, mirror, rules::streams::LINGER};
use std::time::{Duration, Instant};

const MAX_RESUMPTIONS: u32 = 50;
/// This many 429s in a row, each beyond waiting out, are a limit on the client and not on one kind of request.
const MAX_REFUSALS: u32 = 3;
pub(super) const RATE_LIMITED: &str = "the server keeps answering HTTP 429; try again later, or lower --rate";
const MAX_IDLE_STREAMS: usize = 24;
const MAX_RETRY: Duration = Duration::from_secs(5);

impl Client {
    /// Why nothing more should be sent, if the server has had enough.
    pub fn lockout(&self) -> Option<&'static str> {
        (self.refusals >= MAX_REFUSALS).then_some(RATE_LIMITED)
    }

    /// Follows sessions and streams through an event.
    pub(super) fn track_http(&mut self, event: &Event) {
        let connection = event.connection;
        let is_negotiating = self.view(connection).is_some_and(|view| view.phase == Phase::Initializing);
        let Some(peer) = self.peers.get_mut(&connection) else { return };
        let Some(session) = peer.session_mut() else { return };
        match &event.what {
            What::Head(id, status, headers) => {
                self.refusals = if *status == 429 { self.refusals + 1 } else { 0 };
                if is_negotiating && *status < 300 && session.id.is_none() {
                    session.id = headers.get(mirror::SESSION).cloned();
                }
                let has_expired = *status == 404 && session.streams.get(id).is_some_and(|stream| stream.is_ordinary);
                peer.has_ended |= has_expired;
                if mirror::has_media_type(headers, mirror::EVENT_STREAM) {
                    self.release_stream(*id);
                }
            }
            What::Received(frame, Some(via)) => {
                if via.name.as_deref() == Some("endpoint") && self.transport == Transport::Sse {
                    session.endpoint.get_or_insert_with(|| String::from_utf8_lossy(&frame.bytes).trim().into());
                }
                let Some(stream) = session.streams.get_mut(&via.stream) else { return };
                stream.last_event = via.id.clone().or(stream.last_event.take());
                stream.retry = via.retry.map_or(stream.retry, Duration::from_millis);
                if !stream.asks.is_empty() && !is_negotiating && session.early_event.is_none() {
                    session.early_event.clone_from(&via.id);
                }
                let is_waiting =
                    |id| self.model.state().connection(connection).is_some_and(|view| view.ask(id).is_some());
                if !stream.asks.is_empty() && !stream.asks.iter().any(is_waiting) {
                    stream.answered.get_or_insert_with(Instant::now);
                    if stream.resumptions > 0 {
                        self.end_stream(connection, via.stream, End::Dropped, false);
                    }
                }
            }
            What::StreamEnded(id, how) => {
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
        let own = Ticket(stream.0);
        let is_its = |(_, errand): &(&Ticket, &super::Errand)| errand.stream == Some(stream);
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
            .filter(|id| self.view(connection).and_then(|view| view.ask(id)).is_some_and(|ask| ask.is_awaited()))
            .collect();
        let Some(last) = stream.last_event.take().filter(|_| !asks.is_empty() && stream.resumptions < MAX_RESUMPTIONS)
        else {
            return;
        };
        if let Some(session) = self.peer(connection).and_then(Peer::session) {
            session.pool.dialer.pause(stream.retry.min(MAX_RETRY));
        }
        let ticket = self.fetch_for(connection, http::Method::GET, None, &resuming(&last), asks, false);
        if let Some(resumed) = self
            .peers
            .get_mut(&connection)
            .and_then(Peer::session_mut)
            .and_then(|session| session.streams.get_mut(&StreamId(ticket.0)))
        {
            (resumed.resumptions, resumed.retry, resumed.last_event) =
                (stream.resumptions + 1, stream.retry, Some(last));
        }
    }

    /// The overrides with which a GET asks for an early stream again, if the server gives its events ids.
    pub fn resumption(&self, connection: ConnectionId) -> Option<Overrides> {
        self.peer(connection)?.session()?.early_event.as_deref().map(resuming)
    }

    pub(super) fn end_stream(&mut self, connection: ConnectionId, stream: StreamId, how: End, is_own: bool) {
        let event = self.emit(connection, What::StreamEnded(stream, how), is_own);
        self.react(&event);
    }

    /// Keeps a bound on the streams that are of no more use, each of which holds one of the server's sockets.
    pub(super) fn give_up_stream(&mut self, connection: ConnectionId, stream: StreamId) {
        let Some(session) = self.peers.get_mut(&connection).and_then(Peer::session_mut) else { return };
        let is_idle = |stream: &Stream| stream.is_cancelled || stream.answered.is_some_and(|at| at.elapsed() > LINGER);
        if session.streams.values().filter(|stream| is_idle(stream)).count() >= MAX_IDLE_STREAMS {
            self.drop_streams(connection, is_idle);
        }
        let session = self.peers.get_mut(&connection).and_then(Peer::session_mut);
        session
            .and_then(|session| session.streams.get_mut(&stream))
            .into_iter()
            .for_each(|stream| stream.is_cancelled = true);
    }

    /// Hangs up on the stream that a ticket opened.
    pub fn hang_up(&mut self, connection: ConnectionId, ticket: Ticket) {
        self.end_stream(connection, StreamId(ticket.0), End::Dropped, false);
    }

    pub(super) fn drop_streams(&mut self, connection: ConnectionId, is_picked: impl Fn(&Stream) -> bool) {
        let streams = self.peer(connection).and_then(Peer::session).into_iter().flat_map(|session| &session.streams);
        let mut picked: Vec<_> = streams.filter(|(_, stream)| is_picked(stream)).map(|(id, _)| *id).collect();
        picked.sort_unstable();
        picked.into_iter().for_each(|stream| self.end_stream(connection, stream, End::Dropped, false));
    }

    /// Gives streams that have had their response the time that the model allows them to end.
    pub(super) async fn await_stream_ends(&mut self, connection: ConnectionId) {
        let oldest = |client: &Self| {
            client.peer(connection)?.session()?.streams.values().filter_map(|stream| stream.answered).min()
        };
        if let Some(since) = oldest(self) {
            self.until(LINGER.saturating_sub(since.elapsed()), |client| oldest(client).is_none()).await;
        }
    }
}

fn resuming(event_id: &str) -> Overrides {
    Overrides {
        headers: vec![(mirror::LAST_EVENT_ID, HeaderValue::from_bytes(event_id.as_bytes()).ok())],
        ..Overrides::default()
    }
}
