//! Puts each message on the right response, as plain JSON or as a server-sent event.

use super::{HttpOutput, HttpServer, sessions::Kept, value};
use crate::{
    ConnectionId, Frame, Method, Revision, StreamId, mirror,
    reference::{
        Output,
        output::Manner,
        tweak::{Exchange, Switch},
    },
    wire::{self, RequestId},
};
use bytes::Bytes;
use http::{HeaderMap, header};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Post,
    Get,
    /// The one stream of an HTTP+SSE session.
    Sse,
}

#[derive(Clone, Debug)]
pub(super) struct Stream {
    pub connection: ConnectionId,
    pub role: Role,
    /// The response that it began as, by which its events are kept.
    pub origin: StreamId,
    /// The response that it is written to, unless the client has hung up.
    pub sink: Option<StreamId>,
    pub has_head: bool,
    pub asks: Vec<RequestId>,
    /// What was posted, if it held no request.
    pub exchange: Exchange,
    /// Even a lone response goes out as an event, so that clients meet both forms.
    pub prefers_events: bool,
    pub headers: HeaderMap,
    pub events: u64,
    pub queued: Vec<Output>,
}

impl Stream {
    pub fn new(id: StreamId, connection: ConnectionId, role: Role) -> Self {
        Self {
            connection,
            role,
            origin: id,
            sink: Some(id),
            has_head: false,
            asks: Vec::new(),
            exchange: Exchange::Notification,
            prefers_events: false,
            headers: HeaderMap::new(),
            events: 0,
            queued: Vec::new(),
        }
    }

    pub fn post(id: StreamId, connection: ConnectionId, frame: &Frame, headers: HeaderMap) -> Self {
        let body = frame.value();
        let calls = wire::messages(body).iter().filter(|message| message.get("method").is_some());
        Self {
            asks: calls.filter_map(|message| RequestId::of(&message["id"])).collect(),
            exchange: if body.get("result").or(body.get("error")).is_some() {
                Exchange::Response
            } else {
                Exchange::Notification
            },
            prefers_events: matches!(Method::of(wire::text(&body["method"])), Method::CallTool | Method::ReadResource),
            headers,
            ..Self::new(id, connection, Role::Post)
        }
    }
}

impl HttpServer {
    /// Sends what the server said in one turn, and ends the responses that have no more to come.
    pub(super) fn deliver(&mut self, outputs: Vec<Output>, current: Option<StreamId>) {
        outputs.into_iter().for_each(|output| self.enqueue(output, current));
        let keys: Vec<_> = self.streams.keys().copied().collect();
        for key in keys {
            let Some(mut stream) = self.streams.remove(&key) else { continue };
            if !self.flush(&mut stream) {
                self.streams.insert(key, stream);
            } else if !self.sessions.contains_key(&stream.connection) {
                self.close(stream.connection);
            }
        }
    }

    fn enqueue(&mut self, output: Output, current: Option<StreamId>) {
        let newest = |fits: &dyn Fn(&Stream) -> bool| {
            let streams = self.streams.iter();
            streams
                .rev()
                .find(|(_, stream)| stream.connection == output.connection && fits(stream))
                .map(|(key, _)| *key)
        };
        let asked = newest(&|stream| output.request.as_ref().is_some_and(|id| stream.asks.contains(id)));
        let own = asked.or(current.filter(|_| output.is_answer));
        let sse = newest(&|stream| stream.role == Role::Sse);
        let get = newest(&|stream| stream.role == Role::Get);
        let targets = match output.manner {
            _ if sse.is_some() => [sse, None],
            Manner::OnGet | Manner::AlsoOnGet => [own, get],
            Manner::Astray => [newest(&|stream| stream.role == Role::Post && Some(stream.origin) != own).or(own), None],
            _ => [own.or(get.filter(|_| !output.is_answer)), None],
        };
        for key in targets.into_iter().flatten() {
            let mut copy = output.clone();
            if output.manner == Manner::OnGet && get.is_some_and(|get| get != key) {
                copy.message = serde_json::Value::Null;
            }
            self.streams.entry(key).and_modify(|stream| stream.queued.push(copy));
        }
    }

    /// Says whether the stream is over.
    fn flush(&mut self, stream: &mut Stream) -> bool {
        let queued = std::mem::take(&mut stream.queued);
        let is_over =
            stream.role == Role::Post && !stream.asks.iter().any(|id| self.server.is_in_flight(stream.connection, id));
        if let Some(sink) = stream.sink.filter(|_| is_over && !stream.has_head) {
            match &queued[..] {
                [] if stream.asks.is_empty() => {
                    self.accept(sink, stream.exchange, std::mem::take(&mut stream.headers));
                    return true;
                }
                [answer] if answer.status.is_some() || !stream.prefers_events && answer.manner != Manner::Streamed => {
                    let mut headers = std::mem::take(&mut stream.headers);
                    let media_type = if answer.manner == Manner::AsPlainText { "text/plain" } else { mirror::JSON };
                    headers.insert(header::CONTENT_TYPE, value(media_type));
                    self.reply(sink, answer.status.unwrap_or(200), headers, answer.bytes().into());
                    return true;
                }
                _ => {}
            }
        }
        queued.iter().for_each(|output| self.send_message(stream, output));
        let is_left_open =
            |output: &Output| output.manner == Manner::LeftOpen || output.is_answer && output.message.is_null();
        if is_over && !queued.iter().any(is_left_open) {
            self.end(stream);
        }
        is_over
    }

    fn send_message(&mut self, stream: &mut Stream, output: &Output) {
        self.begin(stream);
        if output.manner == Manner::Postponed {
            let retry = if self.has(Switch::OmitsRetry) { "" } else { "retry: 10\n" };
            self.send_event(stream, retry, b"");
            self.end(stream);
        }
        if !output.message.is_null() {
            let name = if output.manner == Manner::Misnamed { "event: reply\n" } else { "event: message\n" };
            self.send_event(stream, name, &output.bytes());
        }
    }

    /// Sends the head of an event stream, unless it is out already.
    pub(super) fn begin(&mut self, stream: &mut Stream) {
        let Some(sink) = stream.sink.filter(|_| !stream.has_head) else { return };
        stream.has_head = true;
        let mut headers = std::mem::take(&mut stream.headers);
        headers.insert(header::CONTENT_TYPE, value(mirror::EVENT_STREAM));
        headers.insert(header::CACHE_CONTROL, value("no-cache"));
        headers.insert("x-accel-buffering", value("no"));
        self.outputs.push((sink, HttpOutput::Head(self.tweaked(headers))));
        let primes =
            self.revision_of(stream.connection) == Some(Revision::V2025_11_25) && !self.has(Switch::DoesNotPrime);
        if primes && stream.role == Role::Post {
            self.send_event(stream, "", b"");
        }
    }

    fn send_event(&mut self, stream: &mut Stream, fields: &str, data: &[u8]) {
        let by_stream = self.has(Switch::NumbersEventsByStream);
        let mut session = self.sessions.get_mut(&stream.connection).filter(|_| stream.role != Role::Sse);
        let id = session.as_mut().map(|session| {
            let count = if by_stream { &mut stream.events } else { &mut session.events };
            *count += 1;
            count.to_string()
        });
        let mut bytes = id.as_ref().map_or(fields.into(), |id| format!("id: {id}\n{fields}")).into_bytes();
        for line in data.split(|byte| *byte == b'\n') {
            bytes.extend([b"data: ", line, b"\n"].concat());
        }
        bytes.push(b'\n');
        let bytes = Bytes::from(bytes);
        if let Some((session, id)) = session.zip(id) {
            session.keep(Kept { id, origin: stream.origin, role: stream.role, bytes: bytes.clone() });
        }
        self.send(stream, bytes);
    }

    pub(super) fn send(&mut self, stream: &Stream, bytes: Bytes) {
        self.outputs.extend(stream.sink.map(|sink| (sink, HttpOutput::Chunk(bytes))));
    }

    pub(super) fn end(&mut self, stream: &mut Stream) {
        self.begin(stream);
        self.outputs.extend(stream.sink.take().map(|sink| (sink, HttpOutput::End)));
    }
}
