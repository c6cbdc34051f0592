//! The Origin check that keeps web pages out.

use super::sessions;
use crate::{Access, Oddity, Rule, Transport, finding::breach, judge::Judge, mirror, rule::prelude::*, state::Stream};
use http::{HeaderMap, header};

pub static RULES: &[&Rule] = &[&ORIGIN_VALIDATED, &ORIGIN_403, &SSE_ORIGIN_VALIDATED];

/// Whether the request's `Host` is the site that its `Origin` names.
pub(crate) fn is_rebound(headers: &HeaderMap) -> bool {
    let site = mirror::header(headers, header::ORIGIN).split_once("://");
    site.is_some_and(|(_, site)| site.eq_ignore_ascii_case(mirror::header(headers, header::HOST)))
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

pub(crate) fn on_refusal(judge: &mut Judge) {
    judge.pass(validation_rule(judge));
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
    need: Need::Sight("refuses a foreign Origin"),
    summary: "A foreign Origin is refused with status 403.",
    fix: "Answer 403.",
};

pub(crate) fn on_head(judge: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    if stream.oddity != Some(Oddity::ForeignOrigin) || !stream.is_served() {
        return;
    }
    let rule = validation_rule(judge);
    let is_open = judge.connection.link.access == Access::Local;
    let expected = if judge.applies(&ORIGIN_403) { "403" } else { "a refusal" };
    let opening = sessions::opening(judge, stream);
    let wrong = |what: &str| {
        breach(format!("The server answered {what} with HTTP {status}, not {expected}.")).at("status").citing(opening)
    };

    if stream.quirks.is_rebound {
        // A public server may be that very site, and a proxy may show a page for any name that it does not know.
        if is_open && !mirror::has_media_type(headers, "text/html") {
            judge.fail(rule, wrong("a request whose Origin and Host are both foreign, as in DNS rebinding,"));
        }
        return;
    }

    let refusal = judge.process.refusals.origin.filter(|(origin, _)| Some(*origin) == stream.quirks.origin);
    if is_open {
        judge.fail(rule, wrong(Oddity::ForeignOrigin.describe()));
    } else if let Some((_, marks)) = refusal {
        judge.fail(rule, wrong("a request from an Origin that it had refused before").citing(marks));
    } else {
        judge.doubt(rule, "It accepts a foreign Origin, which a public or protected server may have decided to do.");
    }
}
