//! The client's side of the two HTTP transports: the request that carries each message, the session, and its streams.

mod lockout;
mod request;
mod streams;

pub use lockout::{Lockout, RATE_LIMITED};
pub use request::{BodilessRequest, Overrides, describe, start};
pub use streams::{end_session, hang_up, note_cancelled, track, wait_for_stream_ends};

use crate::transport::{Dialer, Pool};
use foldhash::HashMap;
use http::HeaderValue;
use mcproof_model::{StreamId, waits::STREAM_LINGER, wire::RequestId};
use std::{rc::Rc, time::Duration};
use tokio::{task::JoinHandle, time::Instant};
use url::Url;

/// The HTTP state of one connection. A stateless connection has one too, with no id.
pub struct HttpSession {
    pool: Rc<Pool>,
    id: Option<HeaderValue>,
    /// The client has sent the `DELETE` that ends the session.
    is_deleted: bool,
    post_endpoint: Option<String>,
    early_event_id: Option<String>,
    /// The responses that have not ended.
    streams: HashMap<StreamId, Stream>,
}

impl HttpSession {
    pub fn new(dialer: Rc<Dialer>) -> Self {
        Self {
            pool: Pool::new(dialer),
            id: None,
            is_deleted: false,
            post_endpoint: None,
            early_event_id: None,
            streams: HashMap::default(),
        }
    }

    /// The `Mcp-Session-Id` that the server gave.
    pub fn id(&self) -> Option<&HeaderValue> {
        self.id.as_ref()
    }

    /// The URL of the MCP endpoint.
    pub fn url(&self) -> &Url {
        &self.pool.dialer.url
    }

    /// The URL that a reference from the server stands for, unless that is of another origin.
    pub fn resolve(&self, reference: &str) -> Option<Url> {
        self.pool.dialer.resolve(self.url(), reference)
    }

    /// Where a server on HTTP+SSE has said that messages are to be posted.
    pub fn post_endpoint(&self) -> Option<&str> {
        self.post_endpoint.as_deref()
    }

    /// The first event id on the response to a request in the session. A step can try to resume from it.
    pub fn early_event_id(&self) -> Option<&str> {
        self.early_event_id.as_deref()
    }

    pub fn has_streams(&self) -> bool {
        !self.streams.is_empty()
    }

    /// The streams that are picked, the oldest first.
    fn streams_where(&self, is_picked: impl Fn(&Stream) -> bool) -> Vec<StreamId> {
        let mut picked: Vec<_> =
            self.streams.iter().filter(|(_, stream)| is_picked(stream)).map(|(id, _)| *id).collect();
        picked.sort_unstable();
        picked
    }
}

/// One HTTP request whose response has not ended. Dropping it hangs up.
struct Stream {
    /// The task that sends the request and reads the response.
    task: JoinHandle<()>,
    /// The JSON-RPC requests whose responses are to come on it.
    requests: Vec<RequestId>,
    resumption: Resumption,
    /// When the last of those responses came.
    answered: Option<Instant>,
    /// Its request was cancelled with a notification, after which a server may never end it.
    is_cancelled: bool,
    /// It carries an ordinary request in the connection's own session, so a 404 means that the session has ended.
    is_in_session: bool,
    is_liveness_check: bool,
    is_initialize: bool,
}

impl Stream {
    /// Whether nothing more is expected on it, not even its end.
    fn is_idle(&self) -> bool {
        self.is_cancelled || self.answered.is_some_and(|answered| answered.elapsed() > STREAM_LINGER)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// What the client needs in order to resume a stream that ends too early.
#[derive(Default)]
struct Resumption {
    last_event_id: Option<String>,
    /// The pause that the server has asked for in a `retry` field.
    retry: Duration,
    /// How often the stream has been resumed already.
    count: u32,
}
