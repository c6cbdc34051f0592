//! The HTTP sessions that a server has issued.

use super::Purpose;
use crate::{
    Caller, Digest, Mark, Method, ProcessId, StreamId, mirror,
    protocol::{PendingRequest, TransitionKind, step::Step},
};
use http::HeaderMap;
use std::collections::BTreeMap;

const MAX_SESSIONS: usize = 1024;

/// By the digests of their ids.
pub(crate) type Sessions = BTreeMap<Digest, Session>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Session {
    pub process: ProcessId,
    pub caller: Caller,
    pub issued: Mark,
    pub deleted: Option<Mark>,
}

pub(super) fn on_head<'e>(step: &mut Step<'_, 'e>, id: StreamId, headers: &'e HeaderMap) {
    let Some(stream) = step.connection.streams.get(id).filter(|stream| stream.is_served()) else { return };

    if stream.purpose == Purpose::Delete
        && stream.oddity.is_none()
        && let Some(session) = stream.session.and_then(|session| step.server.sessions.get_mut(&session))
    {
        session.deleted = Some(step.mark);
    }

    let opens_session = |request: &PendingRequest| request.method == Method::Initialize && request.oddity.is_none();
    if let Some(id) = headers.get(mirror::SESSION)
        && stream.requests.iter().filter_map(|id| step.connection.pending_request(id)).any(opens_session)
    {
        issue(step, id.as_bytes());
    }
}

fn issue<'e>(step: &mut Step<'_, 'e>, id: &'e [u8]) {
    let (sessions, link) = (&mut step.server.sessions, &step.connection.link);
    if sessions.len() >= MAX_SESSIONS {
        sessions.retain(|_, session| session.deleted.is_none() && session.process == link.process);
    }
    // Observed clients may never end theirs.
    if sessions.len() >= MAX_SESSIONS {
        sessions.clear();
    }

    let digest = Digest::of(id);
    sessions.insert(digest, Session { process: link.process, caller: link.caller, issued: step.mark, deleted: None });
    step.connection.streams.session = Some(digest);

    step.emit(TransitionKind::SessionIssued(id));
}
