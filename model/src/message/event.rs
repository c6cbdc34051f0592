//! Everything that the model can be told: bytes, their direction and stream, time, and the life of processes.

use crate::{Notice, Revision, limits, wire::RequestId};
use bytes::Bytes;
use http::HeaderMap;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::Value;
use std::{
    hash::{Hash, Hasher},
    sync::Arc,
    time::Duration,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProcessId(pub u32);

/// One HTTP request together with its response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(pub u64);

/// An authorization context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Caller {
    #[default]
    First,
    Other,
}

/// The position of an event in its run, by which findings cite it.
///
/// No rule decides anything by a mark, so all marks are equal: two histories that lead to the same
/// situation lead to the same state.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark(pub u64);

impl Mark {
    /// Whether the two are the same event, which `==` does not tell.
    pub fn is(self, other: Self) -> bool {
        self.0 == other.0
    }
}

impl PartialEq for Mark {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Mark {}

impl Hash for Mark {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    /// Streamable HTTP.
    Http,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
}

impl Transport {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Sse => "sse",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    pub mark: Mark,
    /// Time since the run began.
    pub at: Duration,
    pub connection: ConnectionId,
    pub kind: EventKind,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    Opened(Link),
    /// The address on which a server that the client started takes the connection.
    Listening(std::net::IpAddr),
    /// From the client. An HTTP request with no body has an empty frame.
    Sent(Frame, Option<Arc<HttpRequest>>),
    /// The status and headers of an HTTP response.
    Head(StreamId, u16, Arc<HeaderMap>),
    /// From the server.
    Received(Frame, Option<Via>),
    StreamEnded(StreamId, End),
    /// The client has stopped waiting for a response.
    GaveUp(RequestId),
    /// The client has closed the server's stdin, or is about to end its session.
    Closing,
    /// The server's process has ended, or its address no longer accepts connections. The text says how.
    Exited(String),
    /// How many bytes the server has written to stderr. It comes at closing, and only if they are many.
    Logged(u64),
    /// The server's process has ended, and another that it started still has its stderr open.
    Orphaned,
    Noticed(Notice),
    /// The client has stopped waiting for the process to exit.
    Lingered,
    /// The client has ended the server's process.
    Stopped,
    /// Nothing more will be heard on the connection.
    Closed,
}

/// The fixed facts of a connection.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Link {
    pub transport: Transport,
    pub process: ProcessId,
    pub caller: Caller,
    /// The revision that the client means to speak.
    pub revision: Revision,
    pub access: Access,
    /// A folder made for this process alone, whose name must not count when processes are compared.
    pub scratch: Option<String>,
}

impl Link {
    pub fn is_observed(&self) -> bool {
        self.access == Access::Observed
    }
}

/// Where the server is, and what credentials the client has for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// On this machine, with no credentials.
    Local,
    /// Elsewhere, with no credentials.
    Remote,
    /// The client has a bearer token.
    Bearer,
    /// The client has headers of some other scheme.
    Custom,
    /// The client is someone else's, whose traffic was recorded. Nothing is known of what it may do.
    Observed,
}

#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub stream: StreamId,
    pub verb: http::Method,
    pub target: HttpTarget,
    /// All but the user's own, which may be secret.
    pub headers: HeaderMap,
    pub credentials: Credentials,
    /// Header names are sent like `Content-Type`, and not in lower case.
    pub is_capitalized: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HttpTarget {
    /// The URL that the user gave.
    Endpoint,
    /// Where an HTTP+SSE stream said to post messages.
    Messages(String),
    /// Protected resource metadata, at the URL in a challenge.
    NamedMetadata(String),
    /// Protected resource metadata, at a well-known path. After the `last` there is none left to try.
    WellKnownMetadata { path: String, last: bool },
}

impl HttpTarget {
    /// Whether messages are sent to it. The other targets have metadata.
    pub fn is_endpoint(&self) -> bool {
        matches!(self, Self::Endpoint | Self::Messages(_))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Credentials {
    #[default]
    Own,
    Absent,
    Invalid,
    /// An observed client has put its token in the URL.
    InQuery,
    /// An `Authorization` header that holds no token.
    Malformed,

    // Each is a token of the server's own issuer, with one flaw.
    Expired,
    Unsigned,
    OtherAudience,
}

impl Credentials {
    pub fn is_forged(self) -> bool {
        matches!(self, Self::Expired | Self::Unsigned | Self::OtherAudience)
    }
}

/// Where in an HTTP response a frame was.
#[derive(Clone, Debug)]
pub struct Via {
    pub stream: StreamId,
    /// The `event`, `id` and `retry` fields of a server-sent event.
    pub name: Option<String>,
    pub id: Option<String>,
    pub retry: Option<u64>,
}

impl Via {
    pub fn body(stream: StreamId) -> Self {
        Self { stream, name: None, id: None, retry: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Complete,
    /// The connection failed, or the response was not well-formed. The text says how.
    Broken(String),
    /// The client hung up.
    Dropped,
}

/// One line, body or event: the bytes, and what they say.
#[derive(Clone, Debug)]
pub struct Frame {
    pub bytes: Bytes,
    pub json: Result<Value, Unreadable>,
    /// On stdio: it was spread over several lines, or shared its line.
    pub is_misframed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Blank,
    NotUtf8,
    NotJson,
    /// Legal JSON that parsers may refuse: a lone surrogate, a huge number, nesting beyond 128, or too many values.
    /// Holds its id and whether it has a method.
    Exotic(Option<RequestId>, bool),
    /// Longer than [`Frame::LIMIT`]. The bytes are its beginning.
    TooLarge,
}

impl Unreadable {
    /// Why a text was not parsed. Only its id is read, so that the rest may be as exotic as it likes.
    fn of(text: &str) -> Self {
        #[derive(Deserialize)]
        struct Outline<Id> {
            id: Option<Id>,
            method: Option<IgnoredAny>,
        }
        fn id<Id: DeserializeOwned>(text: &str) -> Option<Id> {
            serde_json::from_str::<Outline<Id>>(text).ok()?.id
        }

        let Ok(outline) = serde_json::from_str::<Outline<IgnoredAny>>(text) else { return Self::NotJson };
        let id = id(text).map(RequestId::Number).or_else(|| id(text).map(RequestId::Text));
        Self::Exotic(id, outline.method.is_some())
    }
}

impl Frame {
    /// The longest message that is read.
    pub const LIMIT: usize = 32 << 20;
    /// The bytes that are kept of a longer one.
    const KEPT_OF_TOO_LARGE: usize = 200;
    /// Most messages are written without growing a buffer of this size.
    const USUAL_SIZE: usize = 512;

    fn new(bytes: Bytes, json: Result<Value, Unreadable>) -> Self {
        Self { bytes, json, is_misframed: false }
    }

    pub fn read(bytes: Bytes) -> Self {
        let is_heavy = bytes.len() > limits::BULKY && limits::weight(&bytes) > limits::MESSAGE_WEIGHT;
        let json = match std::str::from_utf8(&bytes) {
            Err(_) => Err(Unreadable::NotUtf8),
            Ok(text) if text.trim_ascii().is_empty() => Err(Unreadable::Blank),
            Ok(text) if is_heavy => Err(Unreadable::of(text)),
            Ok(text) => serde_json::from_str(text).map_err(|_| Unreadable::of(text)),
        };
        Self::new(bytes, json)
    }

    pub fn of(message: Value) -> Self {
        let mut bytes = Vec::with_capacity(Self::USUAL_SIZE);
        serde_json::to_writer(&mut bytes, &message).expect("a Value always serializes");
        Self::new(bytes.into(), Ok(message))
    }

    pub fn empty() -> Self {
        Self::new(Bytes::new(), Err(Unreadable::Blank))
    }

    pub fn too_large(beginning: &[u8]) -> Self {
        let kept = &beginning[..beginning.len().min(Self::KEPT_OF_TOO_LARGE)];
        Self::new(Bytes::copy_from_slice(kept), Err(Unreadable::TooLarge))
    }

    /// The frame with a replacement character for all that is not UTF-8, which is how a lenient reader sees it.
    pub fn lenient(&self) -> Self {
        Self::read(String::from_utf8_lossy(&self.bytes).into_owned().into())
    }

    /// The JSON, or null where there is none.
    pub fn value(&self) -> &Value {
        self.json.as_ref().unwrap_or(&Value::Null)
    }
}
