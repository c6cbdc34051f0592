//! The headers of an HTTP session, and its end.

use super::{
    conduct::{Conduct, Shared, TIME_IN_TRANSIT},
    request::awaited,
};
use crate::{
    Digest, End, HttpRequest, Mark, Method, StreamId,
    finding::{Breach, breach},
    mirror,
    protocol::{Purpose, Response},
    rule::prelude::*,
    rules::Judge,
};
use http::{HeaderMap, HeaderName};
use std::time::Duration;

/// This many 404s in a row, each for a request that waited for the one before, cannot all have been on their way.
const IGNORED_REFUSALS: u32 = 3;

pub static RULES: &[&Rule] = &[&VERSION_SENT, &VERSION_NEGOTIATED, &SENDS_ID, &REINITIALIZES, &DELETES];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    issued: Option<IssuedId>,
    expiry: Option<Expiry>,
    /// The client has hung up on its GET stream, and sent nothing since.
    hung_up: Option<Mark>,
    is_deleted: bool,
    has_had_error: bool,
}

/// The session id that the server gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct IssuedId {
    id: Digest,
    mark: Mark,
}

/// The first 404 by which the server said that the session has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Expiry {
    at: Duration,
    mark: Mark,
    /// How many requests have drawn a 404 with no other in flight.
    refusals: u32,
}

fn session_id(headers: &HeaderMap) -> Option<Digest> {
    headers.get(mirror::SESSION).map(|id| Digest::of(id.as_bytes()))
}

fn lacks(http: &HttpRequest, name: HeaderName) -> Breach {
    breach(format!("A {} lacks `{name}`.", http.verb)).at(name.as_str())
}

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

pub(super) fn on_request(
    judge: &mut Judge,
    conduct: &mut Conduct,
    shared: &mut Shared,
    http: &HttpRequest,
    is_initialize: bool,
) {
    let memory = &mut conduct.sessions;
    let has_id = http.headers.contains_key(mirror::SESSION);
    memory.hung_up = None;

    if is_initialize && !has_id && shared.has_expired {
        shared.has_expired = false;
        judge.pass(&REINITIALIZES);
    }

    if let Some(expiry) = memory.expiry
        && has_id
        && http.verb == http::Method::POST
    {
        let must_know = is_initialize || expiry.at + TIME_IN_TRANSIT < judge.now || expiry.refusals >= IGNORED_REFUSALS;
        if must_know {
            let found = breach("The client kept using a session that the server had ended.");
            judge.fail(&REINITIALIZES, found.at(mirror::SESSION.as_str()).citing([expiry.mark]));
        }
        return;
    }

    if !is_initialize && let Some(agreement) = judge.connection.handshake.agreement() {
        check_session_id(judge, memory, http);
        check_version(judge, http, agreement.version);
    }
}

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

fn check_session_id(judge: &mut Judge, memory: &mut Memory, http: &HttpRequest) {
    let Some(issued) = memory.issued else { return };
    judge.check(&SENDS_ID, session_id(&http.headers) == Some(issued.id), || {
        lacks(http, mirror::SESSION).citing([issued.mark])
    });

    if http.verb == http::Method::DELETE {
        memory.is_deleted = true;
    }
    if memory.is_deleted {
        judge.pass(&DELETES);
    }
}

pub(super) fn on_response(conduct: &mut Conduct, response: &Response) {
    conduct.sessions.has_had_error |= response.error().is_some();
}

pub(super) fn on_closing(judge: &mut Judge, conduct: &Conduct, shared: &Shared) {
    let memory = &conduct.sessions;
    if let Some(expiry) = memory.expiry {
        if shared.is_played && shared.has_expired {
            let found = breach("The server ended the session, and the client never started a new one.");
            judge.fail(&REINITIALIZES, found.citing([expiry.mark]));
        }
        return;
    }

    // A client that meets an error may not get as far as an orderly end.
    let has_done_job = shared.is_played && !memory.has_had_error && judge.connection.requests.count() == 0;
    let has_left = has_done_job || (memory.hung_up.is_some() && !shared.is_played);
    if let Some(issued) = memory.issued.filter(|_| has_left && !memory.is_deleted) {
        let found = breach("The client left its session without DELETE.");
        judge.fail(&DELETES, found.citing([issued.mark]).citing(memory.hung_up));
    }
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

fn check_version(judge: &mut Judge, http: &HttpRequest, agreed: &str) {
    if !judge.check(&VERSION_SENT, http.headers.contains_key(mirror::VERSION), || lacks(http, mirror::VERSION)) {
        return;
    }

    let version = mirror::header(&http.headers, mirror::VERSION);
    let handshake = &judge.connection.handshake;
    judge.check(&VERSION_NEGOTIATED, version == agreed, || {
        let text = format!("The client sent the version {version:?} in a session of {agreed}.");
        breach(text).at(mirror::VERSION.as_str()).citing(handshake.latest_message())
    });
}

pub(super) fn on_head(
    judge: &Judge,
    conduct: &mut Conduct,
    shared: &mut Shared,
    id: StreamId,
    status: u16,
    headers: &HeaderMap,
) {
    let memory = &mut conduct.sessions;
    let Some(stream) = judge.connection.streams.get(id) else { return };

    if status < 300 && awaited(judge, id).any(|(_, request)| request.method == Method::Initialize) {
        memory.issued = session_id(headers).map(|id| IssuedId { id, mark: judge.mark });
    }

    // Some servers answer 404 to a GET or DELETE that they do not have.
    if stream.purpose != Purpose::Requests {
        return;
    }
    memory.has_had_error |= status >= 300;
    if status < 300 {
        memory.expiry = None;
    } else if status == 404 && stream.session.is_some() && !memory.is_deleted {
        let expiry = memory.expiry.get_or_insert(Expiry { at: judge.now, mark: judge.mark, refusals: 0 });
        if judge.connection.requests.count() <= 1 {
            expiry.refusals += 1;
        }
        shared.has_expired = true;
    }
}

pub(super) fn on_end(judge: &Judge, conduct: &mut Conduct, id: StreamId, how: &End) {
    let is_get = judge.connection.streams.get(id).is_some_and(|stream| stream.purpose == Purpose::Get);
    if is_get && *how == End::Dropped {
        conduct.sessions.hung_up = Some(judge.mark);
    }
}
