//! Follows HTTP responses: the session that they begin or end, and the streams that have to be resumed or closed.

use super::{BodilessRequest, Overrides, Resumption, Stream};
use crate::{
    client::{Client, receive},
    monitor::Initiator,
};
use http::HeaderMap;
use mcproof_model::{
    ConnectionId, End, Event, EventKind, Frame, Method, Phase, StreamId, Transport, Via, mirror, waits::STREAM_LINGER,
    wire::RequestId,
};
use std::time::Duration;
use tokio::time::Instant;

const MAX_RESUMPTIONS: u32 = 50;
/// Each stream that is of no more use still holds one of the server's sockets.
const MAX_IDLE_STREAMS: usize = 24;
/// How long the `DELETE` of a session may take, not counting the wait for its turn.
const END_OF_SESSION: Duration = Duration::from_secs(2);

/// Brings the connection's session and streams up to date with an event.
pub fn track(client: &mut Client, event: &Event) {
    match &event.kind {
        EventKind::Head(stream, status, headers) => on_head(client, event.connection, *stream, *status, headers),
        EventKind::Received(frame, Some(via)) => on_frame(client, event.connection, frame, via),
        EventKind::StreamEnded(stream, end) => on_end(client, event.connection, *stream, end),
        _ => {}
    }
}

fn on_head(client: &mut Client, connection: ConnectionId, id: StreamId, status: u16, headers: &HeaderMap) {
    let Some(session) = client.connections.http_mut(connection) else { return };
    let stream = session.streams.get(&id);
    client.lockout.note_status(status, stream.is_some_and(|stream| stream.is_liveness_check));

    // A session has to be ended even if it began with a request that should have been refused.
    let is_initialize = stream.is_some_and(|stream| stream.is_initialize) && !client.revision.is_modern();
    if is_initialize && status < 300 && session.id.is_none() {
        session.id = headers.get(mirror::SESSION).cloned();
    }

    let has_expired = status == 404 && stream.is_some_and(|stream| stream.is_in_session);
    if has_expired && let Some(open) = client.connections.get_mut(connection) {
        open.has_ended = true;
    }

    if mirror::has_media_type(headers, mirror::EVENT_STREAM) {
        client.session.settle_stream(id);
    }
}

fn on_frame(client: &mut Client, connection: ConnectionId, frame: &Frame, via: &Via) {
    let state = client.monitor.state_of(connection);
    let Some(session) = client.connections.http_mut(connection) else { return };

    if client.transport == Transport::Sse && via.name.as_deref() == Some("endpoint") {
        session.post_endpoint.get_or_insert_with(|| String::from_utf8_lossy(&frame.bytes).trim().into());
    }

    let Some(stream) = session.streams.get_mut(&via.stream) else { return };
    stream.resumption.note_event(via);
    if stream.requests.is_empty() {
        return;
    }

    let is_initializing = state.is_some_and(|state| state.phase() == Phase::Initializing);
    if !is_initializing && session.early_event_id.is_none() {
        session.early_event_id.clone_from(&via.id);
    }

    let is_unanswered = |id| state.is_some_and(|state| state.pending_request(id).is_some());
    if !stream.requests.iter().any(is_unanswered) {
        stream.answered.get_or_insert_with(Instant::now);

        // A resumed stream is a `GET`, which the server need not end.
        if stream.resumption.count > 0 {
            hang_up(client, connection, via.stream, Initiator::Automatic);
        }
    }
}

impl Resumption {
    fn note_event(&mut self, via: &Via) {
        match via.id.as_deref() {
            Some("") => self.last_event_id = None,
            Some(id) => self.last_event_id = Some(id.into()),
            None => {}
        }
        if let Some(milliseconds) = via.retry {
            self.retry = Duration::from_millis(milliseconds);
        }
    }
}

fn on_end(client: &mut Client, connection: ConnectionId, id: StreamId, end: &End) {
    let Some(session) = client.connections.http_mut(connection) else { return };
    let stream = session.streams.remove(&id);
    client.session.settle_stream(id);

    if let Some(mut stream) = stream
        && *end != End::Dropped
    {
        let requests = std::mem::take(&mut stream.requests);
        resume(client, connection, requests, std::mem::take(&mut stream.resumption));
    }
}

/// Resumes a stream that the server has closed before its responses, after the pause that the server asked for.
fn resume(client: &mut Client, connection: ConnectionId, mut requests: Vec<RequestId>, resumption: Resumption) {
    let Some(last_event_id) = &resumption.last_event_id else { return };
    let Some(state) = client.state_of(connection) else { return };
    requests.retain(|id| state.pending_request(id).is_some_and(|request| request.is_awaited()));
    if requests.is_empty() || resumption.count >= MAX_RESUMPTIONS {
        return;
    }

    // A client may not come back before the pause is over. If it will not wait that long, it cancels its requests.
    if resumption.retry > client.config.timeout {
        cancel_all(client, connection, &requests);
        return;
    }
    if let Some(session) = client.connections.http(connection) {
        session.pool.dialer.pause(resumption.retry);
    }

    let overrides = Overrides::resuming_after(last_event_id);
    let request = BodilessRequest { overrides, resumes: requests, ..BodilessRequest::new(http::Method::GET) };
    let operation = request.send(client, connection);
    if let Some(resumed) = stream_mut(client, connection, operation.first_stream()) {
        resumed.resumption = Resumption { count: resumption.count + 1, ..resumption };
    }
}

/// Cancels requests, except `initialize`, which must never be cancelled.
fn cancel_all(client: &mut Client, connection: ConnectionId, requests: &[RequestId]) {
    for id in requests {
        if let Some(request) = client.session.request(connection, id)
            && request.trigger != Method::Initialize.into()
        {
            client.cancel_for(Initiator::Automatic, connection, request.operation, id.to_value());
        }
    }
}

fn stream_mut(client: &mut Client, connection: ConnectionId, id: StreamId) -> Option<&mut Stream> {
    client.connections.http_mut(connection)?.streams.get_mut(&id)
}

/// Closes a stream from the client's side.
pub fn hang_up(client: &mut Client, connection: ConnectionId, stream: StreamId, initiator: Initiator) {
    receive::observe_for(initiator, client, connection, EventKind::StreamEnded(stream, End::Dropped));
}

fn hang_up_all(client: &mut Client, connection: ConnectionId, streams: Vec<StreamId>) {
    for stream in streams {
        hang_up(client, connection, stream, Initiator::Automatic);
    }
}

/// Notes that the request on a stream has been cancelled with a notification. The stream stays open, to show what the
/// server still sends on it, until there are too many idle ones.
pub fn note_cancelled(client: &mut Client, connection: ConnectionId, id: StreamId) {
    let Some(session) = client.connections.http(connection) else { return };
    let idle = session.streams_where(Stream::is_idle);
    if idle.len() >= MAX_IDLE_STREAMS {
        hang_up_all(client, connection, idle);
    }

    if let Some(stream) = stream_mut(client, connection, id) {
        stream.is_cancelled = true;
    }
}

/// Gives the streams that have had their responses the time that the model allows them to end.
pub async fn wait_for_stream_ends(client: &mut Client, connection: ConnectionId) {
    let earliest_answer = |client: &Client| {
        let streams = client.connections.http(connection)?.streams.values();
        streams.filter_map(|stream| stream.answered).min()
    };

    if let Some(answered) = earliest_answer(client) {
        let limit = STREAM_LINGER.saturating_sub(answered.elapsed());
        client.until(limit, |client| earliest_answer(client).is_none()).await;
    }
}

/// Closes all of a connection's streams, and deletes its session if it has one.
pub async fn end_session(client: &mut Client, connection: ConnectionId) {
    let Some(session) = client.connections.http(connection) else { return };
    let needs_deleting = session.id.is_some() && !session.is_deleted;
    let streams = session.streams_where(|_| true);

    hang_up_all(client, connection, streams);
    if !needs_deleting || client.is_lost(connection) {
        return;
    }

    let operation = BodilessRequest::new(http::Method::DELETE).send(client, connection);
    loop {
        let is_answered = client.until(END_OF_SESSION, |client| !client.session.is_pending(operation)).await;
        if is_answered || client.session.pace().latest_progress().elapsed() >= END_OF_SESSION {
            return;
        }
    }
}
