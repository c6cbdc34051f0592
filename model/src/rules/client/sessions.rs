//! The headers of an HTTP session, and its end.

use super::conduct::{CROSSING, Conduct, Shared, awaited};
use crate::{
    Digest, End, HttpRequest, Mark, Method, StreamId, finding::breach, mirror, protocol::Purpose, rule::prelude::*,
    rules::Judge,
};
use http::HeaderMap;
use std::time::Duration;

/// This many 404s in a row, each for a request that waited for the one before, cannot all have been on their way.
const REFUSALS: u32 = 3;

pub static RULES: &[&Rule] = &[&VERSION_SENT, &VERSION_NEGOTIATED, &SENDS_ID, &REINITIALIZES, &DELETES];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    issued: Option<(Digest, Mark)>,
    /// The first 404, and how many there have been.
    expired: Option<(Duration, Mark, u32)>,
    /// The client has hung up on its GET stream, and sent nothing since.
    left: Option<Mark>,
    is_deleted: bool,
}

pub static VERSION_SENT: Rule = Rule {
    id: "http/version-header-sent",
    side: Side::Client,
    levels: &[(Level::Must, Span(V2025_06_18, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#protocol-version-header"),
    need: Need::Trace("the client sends a request after `initialize`"),
    summary: "Every HTTP request after `initialize` has `MCP-Protocol-Version`. Without it a server may assume \
              2025-03-26.",
    fix: "Add it to POST, GET and DELETE alike.",
};

pub static VERSION_NEGOTIATED: Rule = Rule {
    id: "http/version-header-is-negotiated",
    side: Side::Client,
    levels: &[(Level::Should, Span(V2025_06_18, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#protocol-version-header"),
    need: Need::Trace("the client sends a request after `initialize`"),
    summary: "`MCP-Protocol-Version` holds the version that the server answered with.",
    fix: "Take it from the result of `initialize`, not from what you asked for.",
};

pub static SENDS_ID: Rule = Rule {
    id: "session/client-sends-id",
    side: Side::Client,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::Trace("the server gives out a session id"),
    summary: "Once the server has given a session id, every HTTP request has it.",
    fix: "Add `Mcp-Session-Id` to POST, GET and DELETE alike.",
};

pub static REINITIALIZES: Rule = Rule {
    id: "session/client-reinitializes-on-404",
    side: Side::Client,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::Trace("the server ends a session"),
    summary: "After status 404 the client starts a new session, with `initialize` and without the old id.",
    fix: "Drop the session id on 404, and repeat the handshake.",
};

pub static DELETES: Rule = Rule {
    id: "session/client-deletes",
    side: Side::Client,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::Trace("the client leaves a session"),
    summary: "A client that is done sends DELETE, so that the server can free the session.",
    fix: "End the session when you close the connection.",
};

pub(super) fn on_request(
    judge: &mut Judge,
    conduct: &mut Conduct,
    shared: &mut Shared,
    http: &HttpRequest,
    is_initialize: bool,
) {
    let (memory, id) = (&mut conduct.sessions, http.headers.get(mirror::SESSION).map(|id| Digest::of(id.as_bytes())));
    memory.left = None;
    if is_initialize && id.is_none() && std::mem::take(&mut shared.has_expired) {
        judge.pass(&REINITIALIZES);
    }
    if let Some((at, refusal, count)) = memory.expired.filter(|_| id.is_some() && http.verb == http::Method::POST) {
        if is_initialize || at + CROSSING < judge.now || count >= REFUSALS {
            let found = breach("The client kept using a session that the server had ended.");
            judge.fail(&REINITIALIZES, found.at(mirror::SESSION.as_str()).citing([refusal]));
        }
        return;
    }
    let Some(agreed) = judge.connection.handshake.agreement().filter(|_| !is_initialize) else { return };
    let lacks = |name: http::HeaderName| breach(format!("A {} lacks `{name}`.", http.verb)).at(name.as_str());
    if let Some((issued, mark)) = memory.issued {
        judge.check(&SENDS_ID, id == Some(issued), || lacks(mirror::SESSION).citing([mark]));
        memory.is_deleted |= http.verb == http::Method::DELETE;
        if memory.is_deleted {
            judge.pass(&DELETES);
        }
    }
    if judge.check(&VERSION_SENT, http.headers.contains_key(mirror::VERSION), || lacks(mirror::VERSION)) {
        let version = mirror::header(&http.headers, mirror::VERSION);
        judge.check(&VERSION_NEGOTIATED, version == agreed.version, || {
            breach(format!("The client sent the version {version:?} in a session of {}.", agreed.version))
                .at(mirror::VERSION.as_str())
                .citing(judge.connection.handshake.latest_message())
        });
    }
}

pub(super) fn on_head(
    judge: &Judge,
    conduct: &mut Conduct,
    shared: &mut Shared,
    id: StreamId,
    status: u16,
    headers: &HeaderMap,
) {
    let (memory, Some(stream)) = (&mut conduct.sessions, judge.connection.streams.get(id)) else { return };
    if status < 300 && awaited(judge, id).any(|(_, request)| request.method == Method::Initialize) {
        memory.issued = headers.get(mirror::SESSION).map(|issued| (Digest::of(issued.as_bytes()), judge.mark));
    }
    // Some servers answer 404 to a GET or DELETE that they do not have.
    if status == 404 && stream.session.is_some() && stream.purpose == Purpose::Requests && !memory.is_deleted {
        let is_alone = judge.connection.requests.count() <= 1;
        memory.expired.get_or_insert((judge.now, judge.mark, 0)).2 += u32::from(is_alone);
        shared.has_expired = true;
    } else if status < 300 && stream.purpose == Purpose::Requests {
        memory.expired = None;
    }
}

pub(super) fn on_end(judge: &Judge, conduct: &mut Conduct, id: StreamId, how: &End) {
    let is_get = judge.connection.streams.get(id).is_some_and(|stream| stream.purpose == Purpose::Get);
    if is_get && *how == End::Dropped {
        conduct.sessions.left = Some(judge.mark);
    }
}

pub(super) fn on_closing(judge: &mut Judge, conduct: &Conduct) {
    let memory = &conduct.sessions;
    if let (Some((_, issued)), Some(left), None, false) =
        (memory.issued, memory.left, memory.expired, memory.is_deleted)
    {
        judge.fail(&DELETES, breach("The client left its session without DELETE.").citing([issued, left]));
    }
}
