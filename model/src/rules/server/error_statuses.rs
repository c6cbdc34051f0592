//! The HTTP statuses that go with the errors of a stateless server. [`super::headers::RULES`] lists these rules.

use super::{headers::wrong_response, versioning};
use crate::{ABSENT, Oddity, Outcome, protocol::Response, rule::prelude::*, rules::Judge, wire};

pub static UNKNOWN_METHOD_404: Rule = Rule {
    id: "http/unknown-method-404",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#protocol-version-header"),
    need: Need::Suite,
    summary: "A method that the server does not implement gets status 404 with error -32601.",
    fix: "Map -32601 to 404, and keep the JSON-RPC body.",
};

pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;

    // With no version in the body, an intermediary may have refused it for differing from the header.
    if response.is(Oddity::MissingMeta) && !request.lacks_version && matches!(response.outcome, Outcome::Refused) {
        judge.fail(&versioning::MISSING_META, wrong_response(response, "400 and error -32602"));
    }

    let is_made_up = response.is(Oddity::UnknownMethod) && request.name.contains(ABSENT);
    if is_made_up && response.result().is_none() && response.code() != Some(wire::METHOD_NOT_FOUND) {
        judge.fail(&UNKNOWN_METHOD_404, wrong_response(response, "404 and error -32601"));
    }

    if let Some((rule, status)) = expected_status(response) {
        judge.check(rule, response.status == Some(status), || wrong_response(response, &format!("HTTP {status}")));
    }
}

pub static MISSING_META_400: Rule = Rule {
    id: "meta/missing-field-http-400",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/index#meta"),
    need: Need::Suite,
    summary: "The error for a missing `_meta` field travels with status 400.",
    fix: "Map that failure to 400.",
};

pub static UNSUPPORTED_VERSION_400: Rule = Rule {
    id: "http/unsupported-version-400",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#protocol-version-header"),
    need: Need::Suite,
    summary: "Error -32022 travels with status 400, where clients look for it.",
    fix: "Map -32022 to 400.",
};

pub static MISSING_CAPABILITY_400: Rule = Rule {
    id: "capability/missing-error-http-400",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/index#meta"),
    need: Need::Tool("needs a client capability"),
    summary: "Error -32021 travels with status 400.",
    fix: "Map -32021 to 400.",
};

/// The status that the response's error code calls for, with the rule that says so.
fn expected_status(response: &Response) -> Option<(&'static Rule, u16)> {
    // A request with no version may have been answered as a legacy one, whose errors come under 200.
    let may_be_legacy = response.request.lacks_version && response.status != Some(400);

    match (response.code()?, response.request.oddity) {
        (wire::UNSUPPORTED_VERSION, _) => Some((&UNSUPPORTED_VERSION_400, 400)),
        (wire::MISSING_CAPABILITY, _) => Some((&MISSING_CAPABILITY_400, 400)),
        (wire::INVALID_PARAMS, Some(Oddity::MissingMeta)) if !may_be_legacy => Some((&MISSING_META_400, 400)),
        (wire::METHOD_NOT_FOUND, Some(Oddity::UnknownMethod | Oddity::Unadvertised)) => {
            Some((&UNKNOWN_METHOD_404, 404))
        }
        _ => None,
    }
}
