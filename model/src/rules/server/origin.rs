//! The Origin check that keeps web pages out.

use super::{refusals::Refusal, sessions, streams::wrong_answer};
use crate::{Access, Digest, Mark, Oddity, mirror, protocol::Stream, rule::prelude::*, rules::Judge};
use http::HeaderMap;

pub static RULES: &[&Rule] = &[&ORIGIN_VALIDATED, &ORIGIN_403, &SSE_ORIGIN_VALIDATED];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProcessMemory {
    /// The latest Origin that got 403, with the request and the response.
    forbidden: Option<(Digest, [Mark; 2])>,
}

pub static ORIGIN_VALIDATED: Rule = Rule {
    id: "http/origin-validated",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#security-%26-endpoint",
        legacy: "basic/transports#security-warning",
    },
    need: Need::Suite,
    summary: "A request from a foreign Origin is refused, whatever its verb and its `Host`. Otherwise any web page \
              that the user opens can reach the server by DNS rebinding.",
    fix: "Turn on your SDK's Origin validation, or refuse any Origin that is not on a list.",
};

pub static SSE_ORIGIN_VALIDATED: Rule = Rule {
    id: "sse/origin-validated",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: &[Transport::Sse],
    clause: Clause::At("basic/transports#security-warning"),
    need: Need::Suite,
    summary: "A request from a foreign Origin is refused. Otherwise any web page that the user opens can reach the \
              server by DNS rebinding.",
    fix: "Refuse any Origin that is not on a list, on the stream and on the endpoint.",
};

fn validation_rule(judge: &Judge) -> &'static Rule {
    if judge.transport() == Transport::Sse { &SSE_ORIGIN_VALIDATED } else { &ORIGIN_VALIDATED }
}

/// A request was refused for its Origin.
pub(super) fn on_refusal(judge: &mut Judge, refusal: &Refusal) {
    judge.pass(validation_rule(judge));

    if refusal.status == 403
        && let (Some(origin), Some(request)) = (refusal.origin, refusal.request.mark)
    {
        judge.memory.process.origin.forbidden = Some((origin, [request, refusal.head]));
    }
}

pub static ORIGIN_403: Rule = Rule {
    id: "http/origin-invalid-403",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#security-%26-endpoint",
        legacy: "basic/transports#security-warning",
    },
    need: Need::ServerThat("refuses a foreign Origin"),
    summary: "A foreign Origin is refused with status 403.",
    fix: "Answer 403.",
};

pub(crate) fn on_head(judge: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    if stream.oddity != Some(Oddity::ForeignOrigin) || !stream.is_served() {
        return;
    }

    let rule = validation_rule(judge);
    let expected = if judge.applies(&ORIGIN_403) { "403" } else { "a refusal" };
    let opening = sessions::opening(judge, stream);
    let wrong = |what: &str| wrong_answer(what, status, expected).citing(opening);

    // Nothing but the check of Origin protects a server on this machine that takes no credentials.
    let is_unprotected = judge.connection.link.access == Access::Local;

    if stream.quirks.is_rebound {
        // A public server may be that very site, and a proxy may show a page for any name that it does not know.
        if is_unprotected && !mirror::has_media_type(headers, "text/html") {
            judge.fail(rule, wrong("a request whose Origin and Host are both foreign, as in DNS rebinding,"));
        }
    } else if is_unprotected {
        judge.fail(rule, wrong(Oddity::ForeignOrigin.describe()));
    } else if let Some((origin, refusal)) = judge.memory.process.origin.forbidden
        && stream.quirks.origin == Some(origin)
    {
        judge.fail(rule, wrong("a request from an Origin that it had refused before").citing(refusal));
    } else {
        judge.doubt(rule, "It accepts a foreign Origin, which a public or protected server may have decided to do.");
    }
}
