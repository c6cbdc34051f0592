//! HTTP sessions, and the Origin check that keeps web pages out.

use crate::{
    Access, Digest, Method, Oddity, Transport,
    finding::breach,
    judge::{Judge, Reply},
    mirror,
    rule::rules,
    state::{Purpose, Session, Stream},
};
use http::HeaderMap;

const MAX_SESSIONS: usize = 1024;
/// An id shorter than this cannot hold enough chance to be safe from guessing.
pub(super) const MIN_ID_LENGTH: usize = 11;

rules! {
    ORIGIN_VALIDATED "http/origin-validated" [Must(R2, R5)] on [Http] "basic/transports/streamable-http#security-%26-endpoint|basic/transports#security-warning" Suite,
        "A request from a foreign Origin is refused. Otherwise any web page that the user opens can reach the server by DNS rebinding.",
        "Turn on your SDK's Origin validation, or refuse any Origin that is not on a list.";
    ORIGIN_403 "http/origin-invalid-403" [Must(R4, R5)] on [Http] "basic/transports/streamable-http#security-%26-endpoint|basic/transports#security-warning" Sight("refuses a foreign Origin"),
        "A foreign Origin is refused with status 403.", "Answer 403.";
    SSE_ORIGIN_VALIDATED "sse/origin-validated" [Must(R1, R4)] on [Sse] "basic/transports#security-warning" Suite,
        "A request from a foreign Origin is refused. Otherwise any web page that the user opens can reach the server by DNS rebinding.",
        "Refuse any Origin that is not on a list, on the stream and on the endpoint.";
    ID_VISIBLE "session/id-visible-ascii" [Must(R2, R4)] on [Http] "basic/transports#session-management" Sight("uses sessions"),
        "A session id holds only visible ASCII, with no spaces.", "Use a UUID or base64url.";
    ID_UNGUESSABLE "session/id-unguessable" [Should(R2, R4)] on [Http] "basic/transports#session-management" Sight("uses sessions"),
        "Session ids are unique and cannot be guessed, since whoever has one can use the session.", "Draw them from a secure random source.";
    MISSING_400 "session/missing-id-400" [Should(R2, R4)] on [Http] "basic/transports#session-management" Sight("uses sessions"),
        "A server that needs a session id answers a request without one with status 400.", "Answer 400 when the header is absent.";
    ENDED_404 "session/ended-404" [Must(R2, R4)] on [Http] "basic/transports#session-management" Sight("uses sessions and lets them be deleted"),
        "A request in a session that has ended gets status 404. That alone makes a client start a new one.", "Answer 404, not 400, for a session id that you do not know.";
    BOUND_TO_CALLER "session/bound-to-caller" [Should(R2, R4)] on [Http] "basic/transports#session-management" OtherCaller("a server that has sessions"),
        "A session serves only the caller who opened it, so that a leaked id gives nothing away.", "Store the user with the session, and compare on each request.";
    GET_DELETE_405 "http/get-delete-405" [Should(R5, R5)] on [Http] "basic/transports/streamable-http#earlier-streamable-http-revisions" Sight("speaks only 2026-07-28"),
        "A server with no legacy revision answers GET and DELETE with status 405.", "Answer 405.";
    SESSION_IGNORED "http/session-header-ignored" [Should(R5, R5)] on [Http] "basic/transports/streamable-http#earlier-streamable-http-revisions" Sight("speaks only 2026-07-28"),
        "A server with no legacy revision ignores `Mcp-Session-Id`, and never sends one.", "Remove the session handling.";
    LAST_EVENT_IGNORED "http/last-event-id-ignored" [Should(R5, R5)] on [Http] "basic/transports/streamable-http#earlier-streamable-http-revisions" Sight("speaks only 2026-07-28"),
        "A server with no legacy revision ignores `Last-Event-ID`.", "Remove the handling of that header.";
}

/// What is odd about the session that a legacy request names.
pub(crate) fn classify(j: &Judge, headers: &HeaderMap) -> Option<Oddity> {
    let Some(id) = headers.get(mirror::SESSION) else {
        return j.connection.streams.session.map(|_| Oddity::MissingSession);
    };
    let (link, digest) = (&j.connection.link, Digest::of(id.as_bytes()));
    match j.server.sessions.get(&digest) {
        Some(session) if session.deleted.is_some() => Some(Oddity::EndedSession),
        _ if j.connection.streams.session == Some(digest) => None,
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
pub(crate) fn is_refused_for_leftover(j: &Judge, reply: &Reply) -> bool {
    let stream = reply.ask.stream.and_then(|id| j.connection.streams.open.get(&id));
    stream.is_some_and(|stream| stream.is_refused() && (stream.quirks.session || stream.quirks.last_event_id))
}

pub(crate) fn on_head(j: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    let session = stream.session.and_then(|digest| j.server.sessions.get(&digest)).cloned();
    let cited = session.iter().flat_map(|session| [Some(session.issued), session.deleted]).flatten();
    let wrong = |expected: &str| {
        let what = stream.oddity.map_or("the request", Oddity::describe);
        breach(format!("The server answered {what} with HTTP {status}, not {expected}."))
            .at("status")
            .citing(cited.clone())
    };
    let is_served = status < 300;
    match stream.oddity {
        Some(Oddity::ForeignOrigin) if !(300..400).contains(&status) => on_foreign_origin(j, status, wrong("403")),
        Some(Oddity::MissingSession) if !is_served => _ = j.check(&MISSING_400, status == 400, || wrong("400")),
        Some(Oddity::EndedSession) => _ = j.check(&ENDED_404, status == 404, || wrong("404")),
        // A session may outlive a restart.
        Some(Oddity::LostSession) if !is_served => {
            _ = j.check(&ENDED_404, status == 404, || wrong("404").facet("restart"))
        }
        Some(Oddity::ForeignSession) => _ = j.check(&BOUND_TO_CALLER, !is_served, || wrong("a refusal")),
        None if j.modern() && j.server.speaks_legacy == Some(false) && !super::streams::is_turned_away(status) => {
            if matches!(stream.purpose, Purpose::Get | Purpose::Delete) {
                j.check(&GET_DELETE_405, status == 405, || wrong("405"));
            } else if stream.quirks.session || headers.contains_key(mirror::SESSION) {
                j.check(&SESSION_IGNORED, is_served && !headers.contains_key(mirror::SESSION), || {
                    breach("The server acted on `Mcp-Session-Id`, or sent one.").at(mirror::SESSION.as_str())
                });
            } else if stream.quirks.last_event_id {
                j.check(&LAST_EVENT_IGNORED, is_served, || {
                    wrong("a result, although `Last-Event-ID` means nothing here")
                });
            }
        }
        None if stream.purpose == Purpose::Delete && is_served => {
            stream
                .session
                .and_then(|digest| j.server.sessions.get_mut(&digest))
                .into_iter()
                .for_each(|session| session.deleted = Some(j.mark));
        }
        _ => {}
    }
    let is_initialize = stream
        .asks
        .iter()
        .filter_map(|id| j.connection.ask(id))
        .any(|ask| ask.method == Method::Initialize && ask.oddity.is_none());
    if let Some(id) = headers.get(mirror::SESSION).filter(|_| is_initialize && is_served) {
        on_issued(j, id.as_bytes());
    }
}

fn on_foreign_origin(j: &mut Judge, status: u16, wrong: crate::finding::Breach) {
    let rule = if j.transport() == Transport::Sse { &SSE_ORIGIN_VALIDATED } else { &ORIGIN_VALIDATED };
    if status >= 400 {
        j.pass(rule);
        j.check(&ORIGIN_403, status == 403, || wrong);
    } else if j.connection.link.access == Access::Local {
        let expected = if j.applies(&ORIGIN_403) { "403" } else { "a refusal" };
        j.fail(
            rule,
            breach(format!("The server answered a request from a foreign Origin with HTTP {status}, not {expected}."))
                .at("status"),
        );
    } else {
        j.doubt(rule, "It accepts a foreign Origin, which a public or protected server may have decided to do.");
    }
}

/// Ids that share all but their last few characters come from a counter or a clock.
pub(super) fn stem(id: &[u8]) -> Digest {
    Digest::of(&id[..id.len().saturating_sub(4)])
}

fn on_issued(j: &mut Judge, id: &[u8]) {
    let (digest, place) = (Digest::of(id), mirror::SESSION.to_string());
    let is_visible = !id.is_empty() && id.iter().all(u8::is_ascii_graphic);
    j.check(&ID_VISIBLE, is_visible, || breach("A session id holds characters outside visible ASCII.").at(&place));
    let stem = stem(id);
    let similar = j.server.sessions.values().find(|other| other.stem == stem).map(|other| other.issued);
    if !j.server.sessions.is_empty() || id.len() < MIN_ID_LENGTH {
        j.check(&ID_UNGUESSABLE, similar.is_none() && id.len() >= MIN_ID_LENGTH, || {
            breach("A session id is short, or nearly the same as another.").at(&place).citing(similar)
        });
    }
    if j.server.sessions.len() >= MAX_SESSIONS {
        j.server
            .sessions
            .retain(|_, session| session.deleted.is_none() && session.process == j.connection.link.process);
    }
    // Observed clients may never end theirs.
    if j.server.sessions.len() >= MAX_SESSIONS {
        j.server.sessions.clear();
    }
    let link = &j.connection.link;
    j.server
        .sessions
        .insert(digest, Session { process: link.process, caller: link.caller, issued: j.mark, stem, deleted: None });
    j.connection.streams.session = Some(digest);
}
