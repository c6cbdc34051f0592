//! HTTP sessions.

use super::{refusals::Refusal, streams::wrong_answer};
use crate::{
    Digest, Mark, Oddity,
    finding::{Breach, breach},
    mirror,
    protocol::{Purpose, Stream},
    rule::prelude::*,
    rules::Judge,
    status::is_turned_away,
};
use http::HeaderMap;
use std::collections::BTreeMap;

const MAX_STEMS: usize = 1024;

/// An id shorter than this cannot hold enough chance to be safe from guessing.
pub(super) const MIN_ID_LENGTH: usize = 11;

/// Ids that differ only in this many of their last characters come from a counter or a clock.
const COUNTER_LENGTH: usize = 4;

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
    need: Need::ServerThat("uses sessions"),
    summary: "A server that needs a session id answers a request without one with status 400.",
    fix: "Answer 400 when the header is absent.",
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    /// The stems of the ids that have been issued, each with the first response that had it.
    stems: BTreeMap<Digest, Mark>,
}

/// The responses that began and ended a session.
fn history(judge: &Judge, session: Option<Digest>) -> Vec<Mark> {
    match session.and_then(|digest| judge.server.sessions.get(&digest)) {
        Some(session) => [session.issued].into_iter().chain(session.deleted).collect(),
        None => Vec::new(),
    }
}

/// For a GET or DELETE, the response that began the session which it is about.
pub(super) fn opening(judge: &Judge, stream: &Stream) -> Vec<Mark> {
    if stream.requests.is_empty() { history(judge, stream.session) } else { Vec::new() }
}

/// Adds to a refusal's wrong status what led up to it.
pub(super) fn with_history(judge: &Judge, refusal: &Refusal, wrong: Breach) -> Breach {
    let wrong = wrong.citing(history(judge, refusal.session));
    if refusal.oddity == Oddity::LostSession { wrong.facet("restart") } else { wrong }
}

fn wrong(judge: &Judge, stream: &Stream, status: u16, expected: &str) -> Breach {
    let what = stream.oddity.map_or("the request", Oddity::describe);
    wrong_answer(what, status, expected).citing(history(judge, stream.session))
}

pub static ENDED_404: Rule = Rule {
    id: "session/ended-404",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::ServerThat("uses sessions and lets them be deleted"),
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

pub(crate) fn on_head(judge: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    let is_only_stateless = judge.is_modern() && judge.server.speaks_legacy == Some(false);

    // `LostSession` is not here: unlike one that was deleted, a session may outlive a restart.
    match stream.oddity {
        Some(Oddity::EndedSession) if stream.is_served() => judge.fail(&ENDED_404, wrong(judge, stream, status, "404")),
        Some(Oddity::ForeignSession) if stream.is_served() => {
            judge.fail(&BOUND_TO_CALLER, wrong(judge, stream, status, "a refusal"));
        }
        Some(Oddity::ForeignSession) if stream.purpose == Purpose::Requests => judge.pass(&BOUND_TO_CALLER),
        None if is_only_stateless && !is_turned_away(status) => on_stateless_head(judge, stream, status, headers),
        _ => {}
    }
}

pub static GET_DELETE_405: Rule = Rule {
    id: "http/get-delete-405",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#earlier-streamable-http-revisions"),
    need: Need::ServerThat("speaks only 2026-07-28"),
    summary: "A server with no legacy revision answers GET and DELETE with status 405.",
    fix: "Answer 405.",
};

pub static SESSION_IGNORED: Rule = Rule {
    id: "http/session-header-ignored",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#earlier-streamable-http-revisions"),
    need: Need::ServerThat("speaks only 2026-07-28"),
    summary: "A server with no legacy revision ignores `Mcp-Session-Id`, and never sends one.",
    fix: "Remove the session handling.",
};

pub static LAST_EVENT_IGNORED: Rule = Rule {
    id: "http/last-event-id-ignored",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#earlier-streamable-http-revisions"),
    need: Need::ServerThat("speaks only 2026-07-28"),
    summary: "A server with no legacy revision ignores `Last-Event-ID`.",
    fix: "Remove the handling of that header.",
};

/// A server with no legacy era may still be sent what belongs to a session.
fn on_stateless_head(judge: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    let issues_session = headers.contains_key(mirror::SESSION);

    if matches!(stream.purpose, Purpose::Get | Purpose::Delete) {
        let found = wrong(judge, stream, status, "405");
        judge.check(&GET_DELETE_405, status == 405, || found);
    } else if stream.quirks.session || issues_session {
        judge.check(&SESSION_IGNORED, stream.is_served() && !issues_session, || {
            breach("The server acted on `Mcp-Session-Id`, or sent one.").at(mirror::SESSION.as_str())
        });
    } else if stream.quirks.last_event_id {
        let found = wrong(judge, stream, status, "a result, although `Last-Event-ID` means nothing here");
        judge.check(&LAST_EVENT_IGNORED, stream.is_served(), || found);
    }
}

/// All of an id but its last few characters.
pub(super) fn stem(id: &[u8]) -> Digest {
    Digest::of(&id[..id.len().saturating_sub(COUNTER_LENGTH)])
}

pub static ID_VISIBLE: Rule = Rule {
    id: "session/id-visible-ascii",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::ServerThat("uses sessions"),
    summary: "A session id holds only visible ASCII, with no spaces.",
    fix: "Use a UUID or base64url.",
};

pub static ID_UNGUESSABLE: Rule = Rule {
    id: "session/id-unguessable",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#session-management"),
    need: Need::ServerThat("uses sessions"),
    summary: "Session ids are unique and cannot be guessed, since whoever has one can use the session.",
    fix: "Draw them from a secure random source.",
};

pub(crate) fn on_issued(judge: &mut Judge, id: &[u8]) {
    let place = mirror::SESSION.to_string();
    let is_visible = !id.is_empty() && id.iter().all(u8::is_ascii_graphic);
    judge.check(&ID_VISIBLE, is_visible, || breach("A session id holds characters outside visible ASCII.").at(&place));

    let stems = &mut judge.memory.server.sessions.stems;
    let (is_first, similar) = (stems.is_empty(), stems.get(&stem(id)).copied());
    if stems.len() >= MAX_STEMS {
        stems.clear();
    }
    stems.entry(stem(id)).or_insert(judge.mark);

    let is_short = id.len() < MIN_ID_LENGTH;
    if !is_first || is_short {
        judge.check(&ID_UNGUESSABLE, similar.is_none() && !is_short, || {
            breach("A session id is short, or nearly the same as another.").at(&place).citing(similar)
        });
    }
}
