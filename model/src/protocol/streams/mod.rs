//! The HTTP exchanges that are open on a connection. A *stream* is one HTTP request together with its response.

mod delivery;
mod sessions;

pub use delivery::Delivery;

pub(crate) use delivery::{Content, EventId, event_type};
pub(crate) use sessions::Sessions;

pub(super) use delivery::on_frame;

use super::{Machine, Moment, PendingRequest, Provocation, Quirks, TransitionKind, liveness, requests, step::Step};
use crate::{
    Digest, End, HttpRequest, HttpTarget, Mark, Oddity, Outcome, StreamId, Transport, mirror, wire::RequestId,
};
use compact_str::CompactString;
use delivery::History;
use http::HeaderMap;
use std::{collections::BTreeMap, time::Duration};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StreamState {
    /// The HTTP request is sent, and the status has not come.
    Requested,
    /// It has a success status, and one body or none.
    Accepted,
    /// It is an open stream of server-sent events.
    Streaming,
    /// It has a status of 300 or more.
    Refused,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamInput {
    SuccessStatus,
    EventStreamOpens,
    ErrorStatus,
    /// The response is complete, the connection breaks, or the client hangs up.
    End,
}

impl Machine for StreamState {
    type Input = StreamInput;

    const NAME: &str = "HTTP stream";
    const TABLE: &[(Self, Self::Input, Self)] = {
        use {StreamInput::*, StreamState::*};
        &[
            (Requested, SuccessStatus, Accepted),
            (Requested, EventStreamOpens, Streaming),
            (Requested, ErrorStatus, Refused),
            (Requested, End, Closed),
            (Accepted, End, Closed),
            (Streaming, End, Closed),
            (Refused, End, Closed),
        ]
    };
}

/// What an HTTP request is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Requests,
    Notification,
    Response,
    /// A body that is none of those.
    Junk,
    Get,
    /// A GET with the id of an event of this stream.
    Resume(StreamId),
    Delete,
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Streams {
    open: BTreeMap<StreamId, Stream>,
    history: History,
    /// The id of the connection's HTTP session.
    pub session: Option<Digest>,
    /// On HTTP+SSE: the `endpoint` event has come.
    pub has_endpoint: bool,
    /// The server has opened a GET stream, and may not have noticed if the client has closed it since.
    pub has_had_get: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stream {
    state: StreamState,

    // The request.
    pub provocation: Provocation,
    pub purpose: Purpose,
    pub target: HttpTarget,
    pub oddity: Option<Oddity>,
    pub quirks: Quirks,
    pub session: Option<Digest>,
    /// The `Host` header, where the model was shown one.
    pub host: Option<CompactString>,
    /// The JSON-RPC requests in its body.
    pub requests: Vec<RequestId>,

    // The response.
    pub status: Option<u16>,
    pub head: Option<Moment>,
    pub has_body: bool,
    /// It has answered a notification with a JSON-RPC error, under a success status.
    pub has_refused_notification: bool,
    pub has_event_id: bool,
    pub has_retry: bool,
    /// When its first JSON-RPC response came.
    pub answered: Option<Duration>,
}

/// A stream that has just ended, as it was before that.
#[derive(Debug)]
pub struct EndedStream<'e> {
    pub(crate) stream: Stream,
    pub(crate) how: &'e End,
    /// A response that it owed has not come.
    pub(crate) is_awaited: bool,
    /// The client can resume it to get that response.
    pub(crate) may_resume: bool,
}

impl Stream {
    pub fn is_event_stream(&self) -> bool {
        self.state == StreamState::Streaming
    }

    pub fn is_refused(&self) -> bool {
        self.state == StreamState::Refused
    }

    /// Whether the server did what was asked. A page that describes the endpoint is no answer to a GET, and a DELETE
    /// that names no session asks for nothing.
    pub fn is_served(&self) -> bool {
        let is_success = matches!(self.state, StreamState::Accepted | StreamState::Streaming);

        match self.purpose {
            Purpose::Get | Purpose::Resume(_) => self.is_event_stream(),
            Purpose::Delete => is_success && self.session.is_some(),
            _ => is_success,
        }
    }

    pub fn is_get(&self) -> bool {
        matches!(self.purpose, Purpose::Get | Purpose::Resume(_))
    }

    /// False for a request for metadata.
    pub fn is_for_endpoint(&self) -> bool {
        self.target.is_endpoint()
    }

    /// Whether the server says that the session has ended, which it may do whenever it likes.
    pub fn is_session_expiry(&self) -> bool {
        self.session.is_some() && self.status == Some(404) && self.oddity.is_none()
    }

    /// The event with its status and headers.
    pub fn head_mark(&self) -> Option<Mark> {
        Some(self.head?.mark)
    }
}

impl Streams {
    pub fn get(&self, id: StreamId) -> Option<&Stream> {
        self.open.get(&id)
    }

    pub fn all(&self) -> impl Iterator<Item = (StreamId, &Stream)> {
        self.open.iter().map(|(id, stream)| (*id, stream))
    }

    /// Since when a GET stream has been open.
    pub fn get_since(&self) -> Option<Duration> {
        let gets = self.open.values().filter(|stream| stream.purpose == Purpose::Get && stream.is_event_stream());
        gets.filter_map(|stream| Some(stream.head?.at)).min()
    }
}

pub(super) fn purpose_without_body(step: &Step, request: &HttpRequest) -> Purpose {
    if request.verb == http::Method::DELETE {
        return Purpose::Delete;
    }
    if request.verb != http::Method::GET || request.target != HttpTarget::Endpoint {
        return Purpose::Other;
    }

    match request.headers.get(mirror::LAST_EVENT_ID) {
        Some(id) => step.connection.streams.history.stream_of(id.as_bytes()).map_or(Purpose::Other, Purpose::Resume),
        None => Purpose::Get,
    }
}

/// Opens the stream of an HTTP request, once the messages in its body have been taken in.
pub(super) fn open(step: &mut Step, request: &HttpRequest, purpose: Purpose, oddity: Option<Oddity>, quirks: Quirks) {
    let requests = step.transitions().iter().filter_map(|transition| match &transition.kind {
        TransitionKind::RequestSent { id, .. } => Some(id.clone()),
        _ => None,
    });

    let stream = Stream {
        state: StreamState::Requested,
        provocation: step.provocation.clone(),
        purpose,
        target: request.target.clone(),
        oddity,
        quirks,
        session: request.headers.get(mirror::SESSION).map(|id| Digest::of(id.as_bytes())),
        host: request.headers.get(http::header::HOST).and_then(|host| host.to_str().ok()).map(Into::into),
        requests: requests.collect(),
        status: None,
        head: None,
        has_body: false,
        has_refused_notification: false,
        has_event_id: false,
        has_retry: false,
        answered: None,
    };
    step.connection.streams.open.insert(request.stream, stream);
}

pub(super) fn on_head<'e>(step: &mut Step<'_, 'e>, id: StreamId, status: u16, headers: &'e HeaderMap) {
    let input = match status {
        300.. => StreamInput::ErrorStatus,
        200 if mirror::has_media_type(headers, mirror::EVENT_STREAM) => StreamInput::EventStreamOpens,
        _ => StreamInput::SuccessStatus,
    };

    let moment = step.moment();
    let streams = &mut step.connection.streams;
    let Some(stream) = streams.open.get_mut(&id) else { return };
    let Some(change) = stream.state.advance(input) else { return };

    stream.status = Some(status);
    stream.head = Some(moment);
    streams.has_had_get |= stream.is_get() && stream.is_event_stream();
    step.provocation = stream.provocation.clone();

    step.emit(TransitionKind::Stream(id, change));
    step.emit(TransitionKind::Head { stream: id, status, headers });
    sessions::on_head(step, id, headers);
}

pub(super) fn on_end<'e>(step: &mut Step<'_, 'e>, id: StreamId, how: &'e End) {
    let Some(stream) = step.connection.streams.open.remove(&id) else { return };
    step.provocation = stream.provocation.clone();

    let mut state = stream.state;
    step.emit_change(state.advance(StreamInput::End), |change| TransitionKind::Stream(id, change));

    let pending = |id: &RequestId| step.connection.pending_request(id);
    let waiting: Vec<_> = stream.requests.iter().filter(|id| pending(id).is_some()).cloned().collect();
    let is_awaited = waiting.iter().filter_map(pending).any(PendingRequest::is_awaited);

    let is_dropped = *how == End::Dropped;
    if !is_dropped && liveness::on_http_response(step, &stream, is_awaited) {
        for id in &waiting {
            requests::excuse(step, id);
        }
        return;
    }

    let (is_modern, is_streamable) = (step.is_modern(), step.transport() == Transport::Http);
    let (is_refused, is_expiry, status) = (stream.is_refused(), stream.is_session_expiry(), stream.status);
    let is_resumable = stream.has_event_id && stream.purpose == Purpose::Requests && !is_modern;
    let may_resume = is_awaited && is_resumable && is_streamable && !is_refused && !is_dropped;
    step.emit(TransitionKind::StreamEnded(Box::new(EndedStream { stream, how, is_awaited, may_resume })));

    for id in &waiting {
        if is_dropped && is_modern {
            // To hang up is how a stateless client cancels.
            requests::cancel(step, id);
        } else if is_expiry && !is_modern {
            requests::excuse(step, id);
        } else if is_refused {
            requests::answer(step, id, Outcome::Refused, None, status);
        } else if is_streamable && !is_dropped && !may_resume {
            requests::on_hang_up(step, id);
        }
    }
}
