//! The streams that are open, and the choice of the stream that each message goes out on.

use crate::{
    ConnectionId, Method, StreamId,
    reference::{Output, output::Delivery, tweak::Exchange},
    wire::{self, RequestId},
};
use http::HeaderMap;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StreamKind {
    Post,
    Get,
    /// The one stream of an HTTP+SSE session.
    Sse,
}

/// A sequence of messages for a client. In a session it can outlive its HTTP response, and be resumed in another.
#[derive(Clone, Debug)]
pub(super) struct Stream {
    pub connection: ConnectionId,
    pub kind: StreamKind,
    /// The HTTP response in which the stream began. Its events are kept under this id.
    pub origin: StreamId,
    /// The HTTP response that the stream is written to, unless the client has hung up.
    pub response: Option<StreamId>,
    pub is_head_sent: bool,
    /// Headers for the head, besides the usual ones.
    pub headers: HeaderMap,
    /// The requests that were posted.
    pub request_ids: Vec<RequestId>,
    /// What was posted, if it held no request.
    pub exchange: Exchange,
    /// Whether even a lone response goes out as an event, so that clients meet both forms.
    pub prefers_events: bool,
    /// Counted only where a fault needs it.
    pub events_sent: u64,
    pub queued: Vec<Output>,
}

impl Stream {
    pub fn new(response: StreamId, connection: ConnectionId, kind: StreamKind) -> Self {
        Self {
            connection,
            kind,
            origin: response,
            response: Some(response),
            is_head_sent: false,
            headers: HeaderMap::new(),
            request_ids: Vec::new(),
            exchange: Exchange::PostedNotification,
            prefers_events: false,
            events_sent: 0,
            queued: Vec::new(),
        }
    }

    /// The stream that answers a POST with this body.
    pub fn for_post(response: StreamId, connection: ConnectionId, body: &Value, headers: HeaderMap) -> Self {
        let with_method = wire::messages(body).iter().filter(|message| message.get("method").is_some());
        let is_response = body.get("result").is_some() || body.get("error").is_some();
        Self {
            headers,
            request_ids: with_method.filter_map(|message| RequestId::of(&message["id"])).collect(),
            exchange: if is_response { Exchange::PostedResponse } else { Exchange::PostedNotification },
            prefers_events: matches!(Method::of(wire::text(&body["method"])), Method::CallTool | Method::ReadResource),
            ..Self::new(response, connection, StreamKind::Post)
        }
    }
}

/// The open streams, each under the id of the HTTP request that opened it.
#[derive(Clone, Debug, Default)]
pub(super) struct Streams(BTreeMap<StreamId, Stream>);

impl Streams {
    pub fn keys(&self) -> Vec<StreamId> {
        self.0.keys().copied().collect()
    }

    pub fn get_mut(&mut self, key: StreamId) -> Option<&mut Stream> {
        self.0.get_mut(&key)
    }

    /// The stream that is being written to this HTTP response, with its key.
    pub fn written_to(&mut self, response: StreamId) -> Option<(StreamId, &mut Stream)> {
        self.0.iter_mut().find(|(_, stream)| stream.response == Some(response)).map(|(key, stream)| (*key, stream))
    }

    pub fn insert(&mut self, key: StreamId, stream: Stream) {
        self.0.insert(key, stream);
    }

    pub fn remove(&mut self, key: StreamId) -> Option<Stream> {
        self.0.remove(&key)
    }

    pub fn remove_all_of(&mut self, connection: ConnectionId) -> Vec<Stream> {
        self.0.extract_if(.., |_, stream| stream.connection == connection).map(|(_, stream)| stream).collect()
    }

    /// Queues a message on the stream that it belongs on. Where no such stream is open, the message is lost.
    pub fn enqueue(&mut self, output: Output, current: Option<StreamId>) {
        let connection = output.connection;
        let get = self.newest(connection, |stream| stream.kind == StreamKind::Get);
        let mut own =
            output.request.as_ref().and_then(|id| self.newest(connection, |stream| stream.request_ids.contains(id)));
        if output.is_response {
            own = own.or(current);
        }

        if let Some(sse) = self.newest(connection, |stream| stream.kind == StreamKind::Sse) {
            self.push(Some(sse), output);
            return;
        }
        match output.delivery {
            Delivery::OnGetStream if get.is_some() => {
                // The null keeps the message's own stream open, as if the message were still to come.
                self.push(own, Output { message: Value::Null, ..output.clone() });
                self.push(get, output);
            }
            Delivery::AlsoOnGetStream => {
                self.push(own, output.clone());
                self.push(get, output);
            }
            Delivery::OnOtherStream => {
                let is_other_post = |stream: &Stream| stream.kind == StreamKind::Post && Some(stream.origin) != own;
                self.push(self.newest(connection, is_other_post).or(own), output);
            }
            _ if output.is_response => self.push(own, output),
            _ => self.push(own.or(get), output),
        }
    }

    fn newest(&self, connection: ConnectionId, fits: impl Fn(&Stream) -> bool) -> Option<StreamId> {
        let (key, _) = self.0.iter().rfind(|(_, stream)| stream.connection == connection && fits(stream))?;
        Some(*key)
    }

    fn push(&mut self, key: Option<StreamId>, output: Output) {
        if let Some(stream) = key.and_then(|key| self.0.get_mut(&key)) {
            stream.queued.push(output);
        }
    }
}
