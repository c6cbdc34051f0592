//! One line of a trace, and the way between it and an event of the model.

use super::headers::Headers;
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::HeaderMap;
use mcproof_model::{
    Credentials, End, EventKind, Frame, HttpRequest, HttpTarget, Link, StreamId, Transport, Unreadable, Via,
    wire::RequestId,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{borrow::Cow, time::Duration};

pub const FORMAT: u32 = 1;
/// It comes last in its line, so that the message's own bytes can be put in and taken out as they are.
pub const MESSAGE: &[u8] = b",\"message\":";
/// Longer text is stored in base64, which cannot grow sixfold as escapes can.
const MAX_TEXT: usize = 1 << 20;

#[derive(Debug)]
pub struct Record {
    pub run: u32,
    /// Time since the run began.
    pub at: Duration,
    /// In a recording over HTTP, the TCP connection.
    pub connection: u32,
    pub entry: Entry,
}

#[derive(Debug)]
pub enum Entry {
    Begin(Box<About>),
    /// The run is over. One that is discarded had no part in the report of the command that made it.
    End {
        discarded: bool,
    },
    Event(EventKind),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About {
    pub format: u32,
    pub source: Source,
    pub transport: Transport,
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub began: String,
    #[serde(default)]
    pub target: String,
    /// Whether an earlier run has shown that the server accepts `initialize`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaks_legacy: Option<bool>,
    /// The run was told `--suite fixture`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fixtures: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_context_tokens: Option<u64>,
}

impl About {
    pub fn new(source: Source, transport: Transport, target: String) -> Self {
        let began = humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string();
        let version = env!("CARGO_PKG_VERSION").into();
        Self {
            format: FORMAT,
            source,
            transport,
            version,
            began,
            target,
            speaks_legacy: None,
            fixtures: false,
            max_context_tokens: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// Someone else's client. Which connection and revision a message belongs to is worked out by the audit.
    Observed,
    /// mcproof was the client.
    Driven,
}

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
    Linger,
    Listen,
    Terminate,
    Close,
    End,
    Discard,
}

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

/// Declares the line, with members that are left out where they have nothing to say.
macro_rules! members {
    ($($name:ident: $kind:ty, $is_empty:literal;)*) => {
        #[derive(Default, Serialize, Deserialize)]
        pub struct Line {
            run: u32,
            /// Microseconds.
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
    misframed: bool, "is_default";
    truncated: bool, "is_default";
    text: Option<String>, "Option::is_none";
    base64: Option<String>, "Option::is_none";
    message: Option<Value>, "Option::is_none";
}

impl Line {
    /// With its newline.
    pub fn write(record: &Record) -> Vec<u8> {
        let Record { run, at, connection, entry } = record;
        let mut line = Self { run: *run, at: at.as_micros() as u64, connection: *connection, ..Self::default() };
        let message = match entry {
            Entry::Begin(about) => {
                (line.event, line.about) = (Kind::Begin, Some(about.clone()));
                None
            }
            Entry::End { discarded } => {
                line.event = if *discarded { Kind::Discard } else { Kind::End };
                None
            }
            Entry::Event(kind) => line.describe(kind).and_then(|frame| line.hold(frame)),
        };
        let mut bytes = serde_json::to_vec(&line).expect("a line has no maps");
        if let Some(message) = message {
            bytes.pop();
            bytes.extend(MESSAGE.iter().chain(&*message).chain(b"}"));
        }
        bytes.push(b'\n');
        bytes
    }

    fn describe<'a>(&mut self, kind: &'a EventKind) -> Option<&'a Frame> {
        self.event = match kind {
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
            EventKind::Orphaned => Kind::Orphan,
            EventKind::Lingered => Kind::Linger,
            EventKind::Stopped => Kind::Terminate,
            EventKind::Closed => Kind::Close,
        };
        match kind {
            EventKind::Opened(link) => self.link = Some(link.clone().into()),
            EventKind::Sent(_, Some(http)) => {
                (self.stream, self.verb) = (Some(http.stream.0), Some(http.verb.to_string()));
                (self.headers, self.credentials) = (Headers(http.headers.clone()), http.credentials);
                self.capitalized = http.is_capitalized;
                (self.path, self.metadata) = match http.target.clone() {
                    HttpTarget::Endpoint => (None, None),
                    HttpTarget::Messages(path) => (Some(path), None),
                    HttpTarget::NamedMetadata(path) => (Some(path), Some(Metadata::Named)),
                    HttpTarget::WellKnownMetadata { path, last: false } => (Some(path), Some(Metadata::WellKnown)),
                    HttpTarget::WellKnownMetadata { path, last: true } => (Some(path), Some(Metadata::LastWellKnown)),
                };
            }
            EventKind::Head(stream, status, headers) => {
                (self.stream, self.status, self.headers) =
                    (Some(stream.0), Some(*status), Headers(HeaderMap::clone(headers)));
            }
            EventKind::Received(_, Some(via)) => {
                (self.stream, self.retry) = (Some(via.stream.0), via.retry);
                (self.name, self.id) = (via.name.clone(), via.id.clone());
            }
            EventKind::StreamEnded(stream, end) => {
                self.stream = Some(stream.0);
                self.how = if let End::Broken(how) = end { Some(how.clone()) } else { None };
            }
            EventKind::GaveUp(id) => self.request = Some(id.to_value()),
            EventKind::Listening(address) => self.address = Some(*address),
            EventKind::Logged(bytes) => self.bytes = Some(*bytes),
            EventKind::Exited(how) => self.how = Some(how.clone()),
            _ => {}
        }
        if let EventKind::Sent(frame, _) | EventKind::Received(frame, _) = kind { Some(frame) } else { None }
    }

    /// Takes in a frame that is not a message, and returns the bytes of one that is.
    fn hold<'a>(&mut self, frame: &'a Frame) -> Option<Cow<'a, [u8]>> {
        (self.misframed, self.truncated) = (frame.is_misframed, frame.json == Err(Unreadable::TooLarge));
        if frame.value().is_object() || frame.value().is_array() {
            let bytes = frame.bytes.trim_ascii();
            // In JSON a line break is only ever a blank between tokens.
            let unbroken = || bytes.iter().map(|byte| if b"\r\n".contains(byte) { b' ' } else { *byte }).collect();
            return Some(memchr::memchr2(b'\r', b'\n', bytes).map_or(bytes.into(), |_| Cow::Owned(unbroken())));
        }
        match std::str::from_utf8(&frame.bytes) {
            Ok("") => {}
            Ok(text) if text.len() <= MAX_TEXT => self.text = Some(text.into()),
            _ => self.base64 = Some(BASE64_STANDARD.encode(&frame.bytes)),
        }
        None
    }

    /// `message` is the line's message, where that has been read apart from it.
    pub fn read(mut self, message: Option<Frame>) -> Result<Record, String> {
        let stream = self.stream.map(StreamId).ok_or("it has no `stream`");
        let event = Entry::Event;
        let entry = match self.event {
            Kind::Begin => Entry::Begin(self.about.ok_or("it has no `about`")?),
            Kind::End | Kind::Discard => Entry::End { discarded: self.event == Kind::Discard },
            Kind::Open => event(EventKind::Opened(*self.link.ok_or("it has no `link`")?)),
            Kind::Send => {
                let http = stream.ok().map(|stream| self.request(stream)).transpose()?;
                event(EventKind::Sent(self.frame(message)?, http.map(Into::into)))
            }
            Kind::Head => {
                event(EventKind::Head(stream?, self.status.ok_or("it has no `status`")?, self.headers.0.into()))
            }
            Kind::Receive => {
                let frame = self.frame(message)?;
                let via = stream.ok().map(|stream| Via { stream, name: self.name, id: self.id, retry: self.retry });
                event(EventKind::Received(frame, via))
            }
            Kind::StreamEnd => event(EventKind::StreamEnded(stream?, self.how.map_or(End::Complete, End::Broken))),
            Kind::HangUp => event(EventKind::StreamEnded(stream?, End::Dropped)),
            Kind::GiveUp => {
                event(EventKind::GaveUp(self.request.as_ref().and_then(RequestId::of).ok_or("it has no `request`")?))
            }
            Kind::Eof => event(EventKind::Closing),
            Kind::Exit => event(EventKind::Exited(self.how.ok_or("it has no `how`")?)),
            Kind::Listen => event(EventKind::Listening(self.address.ok_or("it has no `address`")?)),
            Kind::Log => event(EventKind::Logged(self.bytes.ok_or("it has no `bytes`")?)),
            Kind::Orphan => event(EventKind::Orphaned),
            Kind::Linger => event(EventKind::Lingered),
            Kind::Terminate => event(EventKind::Stopped),
            Kind::Close => event(EventKind::Closed),
        };
        Ok(Record { run: self.run, at: Duration::from_micros(self.at), connection: self.connection, entry })
    }

    fn request(&mut self, stream: StreamId) -> Result<HttpRequest, String> {
        let verb = self.verb.as_deref().and_then(|verb| verb.parse().ok()).ok_or("it has no valid `verb`")?;
        let target = match (self.path.take(), self.metadata) {
            (None, _) => HttpTarget::Endpoint,
            (Some(path), None) => HttpTarget::Messages(path),
            (Some(path), Some(Metadata::Named)) => HttpTarget::NamedMetadata(path),
            (Some(path), Some(which)) => {
                HttpTarget::WellKnownMetadata { path, last: matches!(which, Metadata::LastWellKnown) }
            }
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

    fn frame(&mut self, message: Option<Frame>) -> Result<Frame, String> {
        let bytes = match (self.text.take(), &self.base64) {
            (Some(text), _) => text.into(),
            (_, Some(encoded)) => BASE64_STANDARD.decode(encoded).map_err(|_| "its `base64` is not base64")?.into(),
            _ => Bytes::new(),
        };
        let other = || if self.truncated { Frame::too_large(&bytes) } else { Frame::read(bytes.clone()) };
        let frame = message.or_else(|| self.message.take().map(Frame::of)).unwrap_or_else(other);
        Ok(Frame { is_misframed: self.misframed, ..frame })
    }
}
