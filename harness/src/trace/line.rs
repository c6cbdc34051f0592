//! The JSON form of one line of a trace, and its conversion to and from a [`Record`].

use super::{
    headers::Headers,
    record::{About, Entry, Record},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::HeaderMap;
use mcproof_model::{
    Credentials, End, EventKind, Frame, HttpRequest, HttpTarget, Link, Notice, StreamId, Unreadable, Via,
    wire::RequestId,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{borrow::Cow, time::Duration};

/// The start of the member `message`. It comes last in its line, so that the message's own bytes can be copied in and
/// out without being parsed and written again.
pub const MESSAGE_MEMBER: &[u8] = b",\"message\":";
/// Longer text is stored in base64, because JSON escapes could make it six times as long.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// The values of the member `event`.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Begin,
    Open,
    #[default]
    Send,
    Head,
    Receive,
    StreamEnd,
    HangUp,
    GiveUp,
    Eof,
    Exit,
    Log,
    Orphan,
    Notice,
    Linger,
    Listen,
    Terminate,
    Close,
    End,
    Discard,
}

/// The values of the member `metadata`, which says where mcproof looked for OAuth resource metadata.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Metadata {
    Named,
    WellKnown,
    LastWellKnown,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares `Line`. Each member is given with the function that says when to leave it out.
macro_rules! members {
    ($($name:ident: $kind:ty, $is_empty:literal;)*) => {
        #[derive(Default, Serialize, Deserialize)]
        pub struct Line {
            run: u32,
            /// Microseconds since the run began.
            at: u64,
            event: Kind,
            $(#[serde(default, skip_serializing_if = $is_empty)] $name: $kind,)*
        }
    };
}

members! {
    about: Option<Box<About>>, "Option::is_none";
    connection: u32, "is_default";
    link: Option<Box<Link>>, "Option::is_none";
    stream: Option<u64>, "Option::is_none";
    verb: Option<String>, "Option::is_none";
    path: Option<String>, "Option::is_none";
    metadata: Option<Metadata>, "Option::is_none";
    credentials: Credentials, "is_default";
    capitalized: bool, "is_default";
    status: Option<u16>, "Option::is_none";
    headers: Headers, "Headers::is_empty";
    name: Option<String>, "Option::is_none";
    id: Option<String>, "Option::is_none";
    retry: Option<u64>, "Option::is_none";
    request: Option<Value>, "Option::is_none";
    how: Option<String>, "Option::is_none";
    address: Option<std::net::IpAddr>, "Option::is_none";
    bytes: Option<u64>, "Option::is_none";
    notice: Option<Notice>, "Option::is_none";
    misframed: bool, "is_default";
    truncated: bool, "is_default";
    text: Option<String>, "Option::is_none";
    base64: Option<String>, "Option::is_none";
    message: Option<Value>, "Option::is_none";
}

/// Writing.
impl Line {
    /// Returns the bytes of the line, with its newline.
    pub fn write(record: &Record) -> Vec<u8> {
        let mut line = Self {
            run: record.run,
            at: record.at.as_micros() as u64,
            connection: record.connection,
            ..Self::default()
        };

        let mut message = None;
        match &record.entry {
            Entry::Begin(about) => {
                line.event = Kind::Begin;
                line.about = Some(about.clone());
            }
            Entry::End { discarded: true } => line.event = Kind::Discard,
            Entry::End { discarded: false } => line.event = Kind::End,
            Entry::Event(event) => {
                line.event = kind_of(event);
                line.set_details(event);
                if let EventKind::Sent(frame, _) | EventKind::Received(frame, _) = event {
                    message = line.set_body(frame);
                }
            }
        }

        let mut bytes = serde_json::to_vec(&line).expect("a line has no maps");
        if let Some(message) = message {
            // The message goes in before the closing brace.
            bytes.pop();
            bytes.extend_from_slice(MESSAGE_MEMBER);
            bytes.extend_from_slice(&message);
            bytes.push(b'}');
        }
        bytes.push(b'\n');
        bytes
    }

    /// Sets the members for everything in an event but its body.
    fn set_details(&mut self, event: &EventKind) {
        match event {
            EventKind::Opened(link) => self.link = Some(link.clone().into()),
            EventKind::Sent(_, Some(request)) => self.set_http_request(request),
            EventKind::Head(stream, status, headers) => {
                self.stream = Some(stream.0);
                self.status = Some(*status);
                self.headers = Headers(HeaderMap::clone(headers));
            }
            EventKind::Received(_, Some(via)) => {
                self.stream = Some(via.stream.0);
                self.name = via.name.clone();
                self.id = via.id.clone();
                self.retry = via.retry;
            }
            EventKind::StreamEnded(stream, end) => {
                self.stream = Some(stream.0);
                if let End::Broken(how) = end {
                    self.how = Some(how.clone());
                }
            }
            EventKind::GaveUp(id) => self.request = Some(id.to_value()),
            EventKind::Listening(address) => self.address = Some(*address),
            EventKind::Noticed(notice) => self.notice = Some(notice.clone()),
            EventKind::Logged(bytes) => self.bytes = Some(*bytes),
            EventKind::Exited(how) => self.how = Some(how.clone()),
            _ => {}
        }
    }

    fn set_http_request(&mut self, request: &HttpRequest) {
        self.stream = Some(request.stream.0);
        self.verb = Some(request.verb.to_string());
        self.headers = Headers(request.headers.clone());
        self.credentials = request.credentials;
        self.capitalized = request.is_capitalized;

        (self.path, self.metadata) = match request.target.clone() {
            HttpTarget::Endpoint => (None, None),
            HttpTarget::Messages(path) => (Some(path), None),
            HttpTarget::NamedMetadata(path) => (Some(path), Some(Metadata::Named)),
            HttpTarget::WellKnownMetadata { path, last: false } => (Some(path), Some(Metadata::WellKnown)),
            HttpTarget::WellKnownMetadata { path, last: true } => (Some(path), Some(Metadata::LastWellKnown)),
        };
    }

    /// Stores a frame in `text` or `base64`. A JSON object or array is returned instead, to be copied in as `message`.
    fn set_body<'a>(&mut self, frame: &'a Frame) -> Option<Cow<'a, [u8]>> {
        self.misframed = frame.is_misframed;
        self.truncated = frame.json == Err(Unreadable::TooLarge);

        if frame.value().is_object() || frame.value().is_array() {
            return Some(on_one_line(frame.bytes.trim_ascii()));
        }

        match std::str::from_utf8(&frame.bytes) {
            Ok("") => {}
            Ok(text) if text.len() <= MAX_TEXT_BYTES => self.text = Some(text.into()),
            _ => self.base64 = Some(BASE64_STANDARD.encode(&frame.bytes)),
        }
        None
    }
}

fn kind_of(event: &EventKind) -> Kind {
    match event {
        EventKind::Opened(_) => Kind::Open,
        EventKind::Sent(..) => Kind::Send,
        EventKind::Head(..) => Kind::Head,
        EventKind::Received(..) => Kind::Receive,
        EventKind::StreamEnded(_, End::Dropped) => Kind::HangUp,
        EventKind::StreamEnded(..) => Kind::StreamEnd,
        EventKind::GaveUp(_) => Kind::GiveUp,
        EventKind::Closing => Kind::Eof,
        EventKind::Exited(_) => Kind::Exit,
        EventKind::Listening(_) => Kind::Listen,
        EventKind::Logged(_) => Kind::Log,
        EventKind::Noticed(_) => Kind::Notice,
        EventKind::Orphaned => Kind::Orphan,
        EventKind::Lingered => Kind::Linger,
        EventKind::Stopped => Kind::Terminate,
        EventKind::Closed => Kind::Close,
    }
}

/// In valid JSON a line break can only occur between tokens, so a space can take its place.
fn on_one_line(json: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr2(b'\r', b'\n', json).is_none() {
        return json.into();
    }
    json.iter().map(|byte| if b"\r\n".contains(byte) { b' ' } else { *byte }).collect()
}

/// Reading. An error says what is wrong with the line.
impl Line {
    /// `message` is the line's message, if the caller has parsed that separately.
    pub fn into_record(self, message: Option<Frame>) -> Result<Record, &'static str> {
        Ok(Record {
            run: self.run,
            at: Duration::from_micros(self.at),
            connection: self.connection,
            entry: self.into_entry(message)?,
        })
    }

    fn into_entry(mut self, message: Option<Frame>) -> Result<Entry, &'static str> {
        let stream = self.stream.map(StreamId);
        let required_stream = stream.ok_or("it has no `stream`");

        let event = match self.event {
            Kind::Begin => return Ok(Entry::Begin(self.about.ok_or("it has no `about`")?)),
            Kind::End => return Ok(Entry::End { discarded: false }),
            Kind::Discard => return Ok(Entry::End { discarded: true }),

            Kind::Open => EventKind::Opened(*self.link.ok_or("it has no `link`")?),
            Kind::Send => {
                let request = stream.map(|stream| self.take_http_request(stream)).transpose()?;
                EventKind::Sent(self.take_body(message)?, request.map(Into::into))
            }
            Kind::Head => {
                EventKind::Head(required_stream?, self.status.ok_or("it has no `status`")?, self.headers.0.into())
            }
            Kind::Receive => {
                let frame = self.take_body(message)?;
                let via = stream.map(|stream| Via { stream, name: self.name, id: self.id, retry: self.retry });
                EventKind::Received(frame, via)
            }
            Kind::StreamEnd => EventKind::StreamEnded(required_stream?, self.how.map_or(End::Complete, End::Broken)),
            Kind::HangUp => EventKind::StreamEnded(required_stream?, End::Dropped),
            Kind::GiveUp => {
                EventKind::GaveUp(self.request.as_ref().and_then(RequestId::of).ok_or("it has no `request`")?)
            }
            Kind::Eof => EventKind::Closing,
            Kind::Exit => EventKind::Exited(self.how.ok_or("it has no `how`")?),
            Kind::Listen => EventKind::Listening(self.address.ok_or("it has no `address`")?),
            Kind::Log => EventKind::Logged(self.bytes.ok_or("it has no `bytes`")?),
            Kind::Notice => EventKind::Noticed(self.notice.ok_or("it has no `notice`")?),
            Kind::Orphan => EventKind::Orphaned,
            Kind::Linger => EventKind::Lingered,
            Kind::Terminate => EventKind::Stopped,
            Kind::Close => EventKind::Closed,
        };
        Ok(Entry::Event(event))
    }

    fn take_http_request(&mut self, stream: StreamId) -> Result<HttpRequest, &'static str> {
        let verb = self.verb.as_deref().and_then(|verb| verb.parse().ok()).ok_or("it has no valid `verb`")?;
        let target = match (self.path.take(), self.metadata) {
            (None, _) => HttpTarget::Endpoint,
            (Some(path), None) => HttpTarget::Messages(path),
            (Some(path), Some(Metadata::Named)) => HttpTarget::NamedMetadata(path),
            (Some(path), Some(Metadata::WellKnown)) => HttpTarget::WellKnownMetadata { path, last: false },
            (Some(path), Some(Metadata::LastWellKnown)) => HttpTarget::WellKnownMetadata { path, last: true },
        };

        Ok(HttpRequest {
            stream,
            verb,
            target,
            headers: std::mem::take(&mut self.headers.0),
            credentials: self.credentials,
            is_capitalized: self.capitalized,
        })
    }

    fn take_body(&mut self, message: Option<Frame>) -> Result<Frame, &'static str> {
        let bytes = match (self.text.take(), &self.base64) {
            (Some(text), _) => text.into(),
            (None, Some(encoded)) => BASE64_STANDARD.decode(encoded).map_err(|_| "its `base64` is not base64")?.into(),
            (None, None) => Bytes::new(),
        };

        let frame = match message.or_else(|| self.message.take().map(Frame::of)) {
            Some(message) => message,
            None if self.truncated => Frame::too_large(&bytes),
            None => Frame::read(bytes),
        };
        Ok(Frame { is_misframed: self.misframed, ..frame })
    }
}
