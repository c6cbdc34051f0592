//! HTTP sessions.

use crate::{
    Digest, Mark, Method, Oddity,
    finding::{Breach, breach},
    judge::{Judge, Response},
    mirror,
    rule::prelude::*,
    state::{Purpose, Refusal, Session, Stream},
};
use http::HeaderMap;

const MAX_SESSIONS: usize = 1024;
/// An id shorter than this cannot hold enough chance to be safe from guessing.
pub(super) const MIN_ID_LENGTH: usize = 11;

pub static RULES: &[&Rule] = &[
    &ID_VISIBLE,
    &ID_UNGUESSABLE,
    &MISSING_400,
    &ENDED_404,
    &BOUND_TO_CALLER,
    &GET_DELETE_405,
    &SESSION_IGNORED,
    &LAST_EVENT_IGNORED,
];

pub static MISSING_400: Rule = Rule {
    id: "session/missing-id-400",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::Sight("uses sessions"),
    summary: "A server that needs a session id answers a request without one with status 400.",
    fix: "Answer 400 when the header is absent.",
};

/// What is odd about the session that a legacy request names.
pub(crate) fn classify(judge: &Judge, headers: &HeaderMap) -> Option<Oddity> {
    let Some(id) = headers.get(mirror::SESSION) else {
        return judge.connection.streams.session.map(|_| Oddity::MissingSession);
    };
    let (link, digest) = (&judge.connection.link, Digest::of(id.as_bytes()));
    match judge.server.sessions.get(&digest) {
        Some(session) if session.deleted.is_some() => Some(Oddity::EndedSession),
        _ if judge.connection.streams.session == Some(digest) => None,
        Some(session) if session.process != link.process => Some(Oddity::LostSession),
        Some(session) if session.caller != link.caller => Some(Oddity::ForeignSession),
        _ => Some(Oddity::UnknownSession),
    }
}

/// A server may end a session whenever it likes.
pub(crate) fn is_expiry(stream: &Stream) -> bool {
    stream.session.is_some() && stream.status == Some(404) && stream.oddity.is_none()
}

/// Whether a stateless request was refused, and bore a header of the legacy era that may be the reason.
pub(crate) fn is_refused_for_leftover(response: &Response) -> bool {
    let quirks = response.request.quirks;
    response.status.is_some_and(|status| status >= 300) && (quirks.session || quirks.last_event_id)
}

/// The responses that began and ended a session.
fn history(judge: &Judge, session: Option<Digest>) -> Vec<Mark> {
    let session = session.and_then(|digest| judge.server.sessions.get(&digest));
    session.iter().flat_map(|session| [Some(session.issued), session.deleted]).flatten().collect()
}

/// For a GET or DELETE, the response that began the session which it is about.
pub(crate) fn opening(judge: &Judge, stream: &Stream) -> Vec<Mark> {
    if stream.requests.is_empty() { history(judge, stream.session) } else { Vec::new() }
}

/// Adds to a refusal's wrong status what led up to it.
pub(crate) fn with_history(judge: &Judge, refusal: &Refusal, wrong: Breach) -> Breach {
    let wrong = wrong.citing(history(judge, refusal.session));
    if refusal.oddity == Oddity::LostSession { wrong.facet("restart") } else { wrong }
}

pub static ENDED_404: Rule = Rule {
    id: "session/ended-404",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::Sight("uses sessions and lets them be deleted"),
    summary: "A request in a session that has ended gets status 404. That alone makes a client start a new one.",
    fix: "Answer 404, not 400, for a session id that you do not know.",
};

pub static BOUND_TO_CALLER: Rule = Rule {
    id: "session/bound-to-caller",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::OtherCaller("a server that has sessions"),
    summary: "A session serves only the caller who opened it, so that a leaked id gives nothing away.",
    fix: "Store the user with the session, and compare on each request.",
};

pub static GET_DELETE_405: Rule = Rule {
    id: "http/get-delete-405",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#earlier-streamable-http-revisions"),
    need: Need::Sight("speaks only 2026-07-28"),
    summary: "A server with no legacy revision answers GET and DELETE with status 405.",
    fix: "Answer 405.",
};

pub static SESSION_IGNORED: Rule = Rule {
    id: "http/session-header-ignored",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#earlier-streamable-http-revisions"),
    need: Need::Sight("speaks only 2026-07-28"),
    summary: "A server with no legacy revision ignores `Mcp-Session-Id`, and never sends one.",
    fix: "Remove the session handling.",
};

pub static LAST_EVENT_IGNORED: Rule = Rule {
    id: "http/last-event-id-ignored",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#earlier-streamable-http-revisions"),
    need: Need::Sight("speaks only 2026-07-28"),
    summary: "A server with no legacy revision ignores `Last-Event-ID`.",
    fix: "Remove the handling of that header.",
};

pub(crate) fn on_head(judge: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    let cited = history(judge, stream.session);
    let wrong = |expected: &str| {
        let what = stream.oddity.map_or("the request", Oddity::describe);
        breach(format!("The server answered {what} with HTTP {status}, not {expected}."))
            .at("status")
            .citing(cited.clone())
    };
    let is_served = stream.is_served();
    match stream.oddity {
        // Unlike one that was deleted, a session may outlive a restart.
        Some(Oddity::EndedSession) if is_served => judge.fail(&ENDED_404, wrong("404")),
        Some(Oddity::ForeignSession) if is_served => judge.fail(&BOUND_TO_CALLER, wrong("a refusal")),
        Some(Oddity::ForeignSession) if stream.purpose == Purpose::Requests => judge.pass(&BOUND_TO_CALLER),
        None if judge.modern()
            && judge.server.speaks_legacy == Some(false)
            && !super::streams::is_turned_away(status) =>
        {
            if matches!(stream.purpose, Purpose::Get | Purpose::Delete) {
                judge.check(&GET_DELETE_405, status == 405, || wrong("405"));
            } else if stream.quirks.session || headers.contains_key(mirror::SESSION) {
                judge.check(&SESSION_IGNORED, is_served && !headers.contains_key(mirror::SESSION), || {
                    breach("The server acted on `Mcp-Session-Id`, or sent one.").at(mirror::SESSION.as_str())
                });
            } else if stream.quirks.last_event_id {
                judge.check(&LAST_EVENT_IGNORED, is_served, || {
                    wrong("a result, although `Last-Event-ID` means nothing here")
                });
            }
        }
        None if stream.purpose == Purpose::Delete && is_served => {
            stream
                .session
                .and_then(|digest| judge.server.sessions.get_mut(&digest))
                .into_iter()
                .for_each(|session| session.deleted = Some(judge.mark));
        }
        _ => {}
    }
    let is_initialize = stream
        .requests
        .iter()
        .filter_map(|id| judge.connection.pending_request(id))
        .any(|request| request.method == Method::Initialize && request.oddity.is_none());
    if let Some(id) = headers.get(mirror::SESSION).filter(|_| is_initialize && is_served) {
        on_issued(judge, id.as_bytes());
    }
}

/// Ids that share all but their last few characters come from a counter or a clock.
pub(crate) fn stem(id: &[u8]) -> Digest {
    Digest::of(&id[..id.len().saturating_sub(4)])
}

pub static ID_VISIBLE: Rule = Rule {
    id: "session/id-visible-ascii",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::Sight("uses sessions"),
    summary: "A session id holds only visible ASCII, with no spaces.",
    fix: "Use a UUID or base64url.",
};

pub static ID_UNGUESSABLE: Rule = Rule {
    id: "session/id-unguessable",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::Sight("uses sessions"),
    summary: "Session ids are unique and cannot be guessed, since whoever has one can use the session.",
    fix: "Draw them from a secure random source.",
};

fn on_issued(judge: &mut Judge, id: &[u8]) {
    let (digest, place) = (Digest::of(id), mirror::SESSION.to_string());
    let is_visible = !id.is_empty() && id.iter().all(u8::is_ascii_graphic);
    judge.check(&ID_VISIBLE, is_visible, || breach("A session id holds characters outside visible ASCII.").at(&place));
    let stem = stem(id);
    let similar = judge.server.sessions.values().find(|other| other.stem == stem).map(|other| other.issued);
    if !judge.server.sessions.is_empty() || id.len() < MIN_ID_LENGTH {
        judge.check(&ID_UNGUESSABLE, similar.is_none() && id.len() >= MIN_ID_LENGTH, || {
            breach("A session id is short, or nearly the same as another.").at(&place).citing(similar)
        });
    }
    if judge.server.sessions.len() >= MAX_SESSIONS {
        judge
            .server
            .sessions
            .retain(|_, session| session.deleted.is_none() && session.process == judge.connection.link.process);
    }
    // Observed clients may never end theirs.
    if judge.server.sessions.len() >= MAX_SESSIONS {
        judge.server.sessions.clear();
    }
    let link = &judge.connection.link;
    judge.server.sessions.insert(
        digest,
        Session { process: link.process, caller: link.caller, issued: judge.mark, stem, deleted: None },
    );
    judge.connection.streams.session = Some(digest);
}
