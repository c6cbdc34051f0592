//! The HTTP exchanges that are open on a connection.

use crate::{Digest, HttpTarget, Mark, Oddity, StreamId, judge::Provocation, wire::RequestId};
use compact_str::CompactString;
use std::{collections::BTreeMap, time::Duration};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Streams {
    pub open: BTreeMap<StreamId, Stream>,
    pub session: Option<Digest>,
    /// Recent event ids, each with the stream that first bore it.
    pub event_ids: BTreeMap<Digest, (StreamId, Mark)>,
    /// The latest messages that were not responses, with their streams.
    pub recent: Vec<(Digest, StreamId, Mark)>,
    /// HTTP+SSE: the `endpoint` event has come.
    pub has_endpoint: bool,
    /// The server has opened a GET stream, and may not have noticed if the client has closed it since.
    pub has_had_get: bool,
}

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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stream {
    pub provocation: Provocation,
    pub purpose: Purpose,
    pub target: HttpTarget,
    pub oddity: Option<Oddity>,
    pub session: Option<Digest>,
    /// The `Host` header, where the model was shown one.
    pub host: Option<CompactString>,
    pub requests: Vec<RequestId>,
    pub quirks: Quirks,
    pub status: Option<u16>,
    pub head: Option<(Mark, Duration)>,
    pub is_event_stream: bool,
    pub has_body: bool,
    pub has_event_id: bool,
    pub has_retry: bool,
    /// When its last response came.
    pub answered: Option<Duration>,
}

/// Features of a request's headers that its oddity does not tell, and that bear on the answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Quirks {
    pub base64: bool,
    pub omits_param: bool,
    pub decimal_point: bool,
    /// Stateless requests only: headers left over from the legacy era.
    pub session: bool,
    pub last_event_id: bool,
    pub is_capitalized: bool,
    pub version: VersionHeader,
    pub origin: Option<Digest>,
    /// `Host` names the same site as `Origin`, as it does once a web page has rebound its name to the server.
    pub is_rebound: bool,
}

/// What the version header of a stateless request names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum VersionHeader {
    InUse,
    Legacy,
    #[default]
    Other,
}

impl Stream {
    pub fn is_refused(&self) -> bool {
        self.status.is_some_and(|status| status >= 300)
    }

    /// Whether the server did what was asked. A page that describes the endpoint is no answer to a GET, and a DELETE
    /// that names no session asks for nothing.
    pub fn is_served(&self) -> bool {
        let is_success = self.status.is_some_and(|status| status < 300);
        match self.purpose {
            Purpose::Get | Purpose::Resume(_) => self.is_event_stream,
            Purpose::Delete => is_success && self.session.is_some(),
            _ => is_success,
        }
    }

    pub fn is_get(&self) -> bool {
        matches!(self.purpose, Purpose::Get | Purpose::Resume(_))
    }

    /// False for a request for metadata.
    pub fn is_for_endpoint(&self) -> bool {
        matches!(self.target, HttpTarget::Endpoint | HttpTarget::Messages(_))
    }
}

impl Streams {
    /// Since when a GET stream has been open.
    pub fn get_since(&self) -> Option<Duration> {
        let gets = self.open.values().filter(|stream| stream.purpose == Purpose::Get && stream.is_event_stream);
        gets.filter_map(|stream| stream.head.map(|(_, at)| at)).min()
    }
}
