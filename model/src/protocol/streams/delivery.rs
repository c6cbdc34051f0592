//! What a body or a server-sent event is, and whether its messages count.

use super::{Purpose, Stream};
use crate::{
    Digest, Frame, Mark, Method, StreamId, Transport, Unreadable, Via,
    protocol::{TransitionKind, step::Step},
    wire,
};
use std::collections::BTreeMap;

const MAX_EVENT_IDS: usize = 2048;

/// When event ids have to be forgotten, those of this many of the latest streams are kept.
const KEPT_STREAMS: u64 = 256;

const MAX_RECENT_MESSAGES: usize = 8;

/// A body or a server-sent event.
#[derive(Debug)]
pub struct Delivery<'e> {
    pub(crate) via: &'e Via,
    pub(crate) frame: &'e Frame,
    /// Nothing came before it on its stream.
    pub(crate) is_first: bool,
    pub(crate) has_response: bool,
    pub(crate) event_id: Option<EventId>,
    pub(crate) content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// The body of a response from another address than the endpoint.
    Metadata,
    /// The body under an error status.
    Refusal {
        is_message: bool,
    },
    /// An event on the one stream of HTTP+SSE.
    SseEvent {
        is_message: bool,
    },
    /// An event with no data, of another type than `message`, or that the client has had before.
    Skipped,
    /// A body where none was asked for, as in the response to a notification.
    Unasked,
    /// Such a body, with an error for a notification.
    NotificationRefused,
    Messages,
    /// A request or a progress notification. Unlike other messages, these can be told from a true repeat.
    Distinct {
        /// The same message on another stream that is still open.
        duplicate_of: Option<Mark>,
    },
}

/// The id of an event, and the stream that it belongs to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EventId {
    /// The stream that it is on, or the one which that stream resumes.
    pub stream: StreamId,
    /// The first event that had this id, and its stream.
    pub earlier: Option<(StreamId, Mark)>,
}

/// What has lately been delivered on any stream of a connection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct History {
    /// Each id with the stream and the event that first had it.
    event_ids: BTreeMap<Digest, (StreamId, Mark)>,
    distinct_messages: Vec<Seen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Seen {
    message: Digest,
    stream: StreamId,
    mark: Mark,
}

impl History {
    pub fn stream_of(&self, event_id: &[u8]) -> Option<StreamId> {
        self.event_ids.get(&Digest::of(event_id)).map(|(stream, _)| *stream)
    }
}

/// An event whose name is absent or empty is a `message`.
pub(crate) fn event_type(via: &Via) -> &str {
    via.name.as_deref().filter(|name| !name.is_empty()).unwrap_or("message")
}

/// Says whether the frame is to be read as messages.
pub(in crate::protocol) fn on_frame<'e>(step: &mut Step<'_, 'e>, via: &'e Via, frame: &'e Frame) -> bool {
    let is_sse = step.transport() == Transport::Sse;
    let Some(stream) = step.connection.streams.open.get_mut(&via.stream) else { return false };

    let is_first = !stream.has_body && !stream.has_event_id;
    let mut messages = wire::messages(frame.value()).iter();
    let has_response = messages.any(|message| message.get("result").is_some() || message.get("error").is_some());
    note_frame(stream, via, frame);
    if has_response {
        stream.answered.get_or_insert(step.now);
    }

    // The one stream of HTTP+SSE carries the reactions to every message.
    if !is_sse || stream.purpose != Purpose::Get {
        step.provocation = stream.provocation.clone();
    }

    let mut event_id = None;
    let content = if !stream.is_for_endpoint() {
        Content::Metadata
    } else if stream.is_refused() {
        let is_error = frame.value()["jsonrpc"] == "2.0" && frame.value()["error"].is_object();
        Content::Refusal { is_message: is_error && !stream.requests.is_empty() }
    } else if is_sse && stream.purpose == Purpose::Get && stream.oddity.is_none() {
        on_sse_event(step, via, frame)
    } else if is_sse {
        Content::Skipped
    } else {
        let purpose = stream.purpose;
        event_id = note_event_id(step, via, purpose);

        let is_replayed = event_id.is_some_and(|id| id.stream != via.stream && id.earlier.is_some());
        if is_replayed || frame.json == Err(Unreadable::Blank) || event_type(via) != "message" {
            Content::Skipped
        } else {
            on_data(step, via.stream, purpose, frame, has_response)
        }
    };

    step.emit(TransitionKind::Delivered(Delivery { via, frame, is_first, has_response, event_id, content }));

    match content {
        Content::Messages => true,
        Content::Refusal { is_message } | Content::SseEvent { is_message } => is_message,
        // In a session, a message that is sent on two streams is still one message.
        Content::Distinct { duplicate_of } => duplicate_of.is_none() || step.is_modern(),
        Content::Metadata | Content::Skipped | Content::Unasked | Content::NotificationRefused => false,
    }
}

fn note_frame(stream: &mut Stream, via: &Via, frame: &Frame) {
    stream.has_body |= frame.json != Err(Unreadable::Blank);
    stream.has_event_id |= via.id.as_ref().is_some_and(|id| !id.is_empty());
    stream.has_retry |= via.retry.is_some();
}

fn on_sse_event(step: &mut Step, via: &Via, frame: &Frame) -> Content {
    let name = event_type(via);
    if name == "endpoint" {
        step.connection.streams.has_endpoint = true;
    }

    // What is beyond the parser may well be JSON.
    let may_be_json = matches!(frame.json, Err(Unreadable::Exotic(..) | Unreadable::TooLarge | Unreadable::NotUtf8));
    let is_jsonrpc = wire::messages(frame.value()).iter().all(|message| message.get("jsonrpc").is_some());
    Content::SseEvent { is_message: is_jsonrpc || may_be_json && name == "message" }
}

fn note_event_id(step: &mut Step, via: &Via, purpose: Purpose) -> Option<EventId> {
    let id = via.id.as_deref().filter(|id| !id.is_empty())?;

    let event_ids = &mut step.connection.streams.history.event_ids;
    if event_ids.len() >= MAX_EVENT_IDS {
        event_ids.retain(|_, (stream, _)| stream.0 + KEPT_STREAMS > via.stream.0);
        event_ids.pop_first();
    }

    let stream = if let Purpose::Resume(resumed) = purpose { resumed } else { via.stream };
    let digest = Digest::of(id.as_bytes());
    let earlier = event_ids.get(&digest).copied();
    event_ids.entry(digest).or_insert((stream, step.mark));

    Some(EventId { stream, earlier })
}

/// A body or an event on Streamable HTTP has data that the client has not had before.
fn on_data(step: &mut Step, id: StreamId, purpose: Purpose, frame: &Frame, has_response: bool) -> Content {
    let message = frame.value();

    match purpose {
        Purpose::Notification => on_answer_to_notification(step, id, frame),
        Purpose::Response | Purpose::Delete | Purpose::Other => Content::Unasked,
        Purpose::Get if step.is_modern() => Content::Unasked,
        _ if has_response => Content::Messages,
        _ if message.get("id").is_none() && message["method"] != Method::Progress.name() => Content::Messages,
        _ => Content::Distinct { duplicate_of: note_distinct_message(step, id, Digest::of(message)) },
    }
}

fn on_answer_to_notification(step: &mut Step, id: StreamId, frame: &Frame) -> Content {
    match step.connection.streams.open.get_mut(&id) {
        Some(stream) if stream.oddity.is_none() && frame.value().get("error").is_some() => {
            stream.has_refused_notification = true;
            Content::NotificationRefused
        }
        _ => Content::Unasked,
    }
}

/// Remembers a message, and finds the same one on another stream that is still open.
fn note_distinct_message(step: &mut Step, stream: StreamId, message: Digest) -> Option<Mark> {
    let streams = &mut step.connection.streams;
    let recent = &mut streams.history.distinct_messages;

    let elsewhere = recent.iter().find(|seen| seen.message == message && seen.stream != stream);
    let duplicate_of = elsewhere.filter(|seen| streams.open.contains_key(&seen.stream)).map(|seen| seen.mark);

    recent.drain(..recent.len().saturating_sub(MAX_RECENT_MESSAGES));
    recent.push(Seen { message, stream, mark: step.mark });
    duplicate_of
}
