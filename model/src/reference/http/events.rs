//! Writes a stream's messages, as plain JSON or as server-sent events.

use super::{
    header_value,
    outbox::Outbox,
    sessions::{KeptEvent, Sessions},
    streams::{Stream, StreamKind},
};
use crate::{
    Revision, mirror,
    reference::{Output, Server, output::Delivery, switch::Switch},
};
use bytes::Bytes;
use http::{StatusCode, header};

pub(super) struct EventWriter<'a> {
    pub server: &'a Server,
    pub sessions: &'a mut Sessions,
    pub outbox: &'a mut Outbox,
}

impl EventWriter<'_> {
    /// Writes what is queued on the stream. Returns whether the stream has no more to come.
    pub fn flush(&mut self, stream: &mut Stream) -> bool {
        let queued = std::mem::take(&mut stream.queued);
        let is_in_flight = |id| self.server.state.is_in_flight(stream.connection, id);
        let is_over = stream.kind == StreamKind::Post && !stream.request_ids.iter().any(is_in_flight);

        if is_over && self.try_whole_response(stream, &queued) {
            return true;
        }

        for output in &queued {
            self.write_message(stream, output);
        }
        let leaves_open = |output: &Output| {
            output.delivery == Delivery::LeavingStreamOpen || (output.is_response && output.message.is_null())
        };
        if is_over && !queued.iter().any(leaves_open) {
            self.end(stream);
        }
        is_over
    }

    /// Answers a finished POST without an event stream, if what is queued allows that. Returns whether it did.
    fn try_whole_response(&mut self, stream: &mut Stream, queued: &[Output]) -> bool {
        let Some(response) = stream.response else { return false };
        if stream.is_head_sent {
            return false;
        }

        match queued {
            [] if stream.request_ids.is_empty() => {
                self.outbox.accept(response, stream.exchange, std::mem::take(&mut stream.headers));
                true
            }
            [only] if only.status.is_some() || (!stream.prefers_events && only.delivery != Delivery::AsEvent) => {
                let media_type = if only.delivery == Delivery::AsPlainText { "text/plain" } else { mirror::JSON };
                let mut headers = std::mem::take(&mut stream.headers);
                headers.insert(header::CONTENT_TYPE, header_value(media_type));
                self.outbox.whole(response, only.status.unwrap_or(StatusCode::OK), headers, only.bytes().into());
                true
            }
            _ => false,
        }
    }

    fn write_message(&mut self, stream: &mut Stream, output: &Output) {
        self.begin(stream);
        if output.delivery == Delivery::AfterResumption {
            let retry = if self.server.setup.has(Switch::OmitsRetry) { "" } else { "retry: 10\n" };
            self.write_event(stream, retry, b"");
            self.end(stream);
        }

        if !output.message.is_null() {
            let name = if output.delivery == Delivery::InMisnamedEvent { "reply" } else { "message" };
            self.write_event(stream, &format!("event: {name}\n"), &output.bytes());
        }
    }

    /// Writes the head of an event stream, unless it is out already.
    pub fn begin(&mut self, stream: &mut Stream) {
        let Some(response) = stream.response else { return };
        if stream.is_head_sent {
            return;
        }
        stream.is_head_sent = true;

        let mut headers = std::mem::take(&mut stream.headers);
        headers.insert(header::CONTENT_TYPE, header_value(mirror::EVENT_STREAM));
        headers.insert(header::CACHE_CONTROL, header_value("no-cache"));
        headers.insert("x-accel-buffering", header_value("no"));
        self.outbox.head(response, headers);

        let needs_priming_event = stream.kind == StreamKind::Post
            && self.server.session_revision(stream.connection) == Some(Revision::V2025_11_25);
        if needs_priming_event && !self.server.setup.has(Switch::OmitsPrimingEvent) {
            self.write_event(stream, "", b"");
        }
    }

    /// In a session of Streamable HTTP, the event also gets an id and is kept for resumption.
    fn write_event(&mut self, stream: &mut Stream, fields: &str, data: &[u8]) {
        let session = match self.sessions.get_mut(stream.connection) {
            Some(session) if stream.kind != StreamKind::Sse => session,
            _ => {
                self.write_bytes(stream, encode_event(fields, data));
                return;
            }
        };

        let counts_by_stream = self.server.setup.has(Switch::NumbersEventsByStream);
        let count = if counts_by_stream { &mut stream.events_sent } else { &mut session.events_sent };
        *count += 1;
        let id = count.to_string();

        let bytes = encode_event(&format!("id: {id}\n{fields}"), data);
        session.keep(KeptEvent { id, origin: stream.origin, stream_kind: stream.kind, bytes: bytes.clone() });
        self.write_bytes(stream, bytes);
    }

    pub fn write_bytes(&mut self, stream: &Stream, bytes: Bytes) {
        if let Some(response) = stream.response {
            self.outbox.chunk(response, bytes);
        }
    }

    pub fn end(&mut self, stream: &mut Stream) {
        self.begin(stream);
        if let Some(response) = stream.response.take() {
            self.outbox.end(response);
        }
    }
}

/// `fields` are the whole lines that come before the data.
pub(super) fn encode_event(fields: &str, data: &[u8]) -> Bytes {
    let mut bytes = fields.as_bytes().to_vec();
    for line in data.split(|byte| *byte == b'\n') {
        bytes.extend_from_slice(b"data: ");
        bytes.extend_from_slice(line);
        bytes.push(b'\n');
    }
    bytes.push(b'\n');
    bytes.into()
}
