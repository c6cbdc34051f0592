//! The headers of a request: the version, and the ones that mirror a stateless body.

use super::{error_statuses, sessions, streams::wrong_answer, version_header};
use crate::{
    ListKind, Method, Oddity, Outcome,
    finding::{Breach, breach},
    protocol::{PendingRequest, Purpose, Response, Stream},
    rule::prelude::*,
    rules::Judge,
    status::is_turned_away,
    wire,
};

pub static RULES: &[&Rule] = &[
    &BAD_VERSION_400,
    &VERSION_DEFAULT,
    &VERSION_MISMATCH,
    &VERSION_MISSING,
    &METHOD_MISSING,
    &METHOD_MISMATCH,
    &NAME_MISSING,
    &NAME_MISMATCH,
    &INVALID_CHARACTERS,
    &PARAM_MISSING,
    &PARAM_MISMATCH,
    &PARAM_NOT_DEMANDED,
    &INTEGERS_NUMERIC,
    &BASE64_DECODED,
    &CASE_INSENSITIVE,
    &error_statuses::MISSING_META_400,
    &error_statuses::UNSUPPORTED_VERSION_400,
    &error_statuses::MISSING_CAPABILITY_400,
    &error_statuses::UNKNOWN_METHOD_404,
];

pub static VERSION_MISMATCH: Rule = Rule {
    id: "headers/version-mismatch-rejected",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#protocol-version-header"),
    need: Need::Suite,
    summary: "A version header that differs from the body gets status 400 and error -32020.",
    fix: "Compare the two before dispatching.",
};

pub static VERSION_MISSING: Rule = Rule {
    id: "headers/version-missing-rejected",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#protocol-version-header"),
    need: Need::ServerThat("speaks only 2026-07-28"),
    summary: "A request without a version header gets status 400 and error -32020, unless the server takes it for a \
              request of 2025-03-26.",
    fix: "Require the header.",
};

pub static BAD_VERSION_400: Rule = Rule {
    id: "http/version-header-bad-400",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_06_18, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#protocol-version-header"),
    need: Need::Suite,
    summary: "An `MCP-Protocol-Version` that is invalid or unsupported gets status 400.",
    fix: "Compare the header with your versions on each request.",
};

pub static VERSION_DEFAULT: Rule = Rule {
    id: "http/version-header-default",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2025_06_18, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#protocol-version-header"),
    need: Need::Suite,
    summary: "A request without `MCP-Protocol-Version` is served in the session's version, or else in 2025-03-26.",
    fix: "Treat the header as optional.",
};

/// Judges the status for a missing or wrong version header. These two rules hold only in sessions.
pub(crate) fn on_head(judge: &mut Judge, stream: &Stream, status: u16) {
    let Some(oddity @ (Oddity::WrongVersionHeader | Oddity::MissingVersionHeader)) = stream.oddity else { return };
    let has_expired = status == 404 && stream.session.is_some();

    // A server need not have GET or DELETE, and may refuse the verb before it looks at the version.
    let is_optional_verb = stream.is_get() || stream.purpose == Purpose::Delete;
    let may_lack_verb = is_optional_verb && !stream.is_served() && status != 400;
    if is_turned_away(status) || has_expired || may_lack_verb {
        return;
    }

    let opening = sessions::opening(judge, stream);
    let wrong = |expected: &str| wrong_answer(oddity.describe(), status, expected).citing(opening);
    if oddity == Oddity::WrongVersionHeader {
        judge.check(&BAD_VERSION_400, status == 400, || wrong("400"));
    } else {
        judge.check(&VERSION_DEFAULT, status < 300, || wrong("a result"));
    }
}

pub static METHOD_MISSING: Rule = Rule {
    id: "headers/method-missing-rejected",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#server-validation"),
    need: Need::Suite,
    summary: "A request without `Mcp-Method` gets status 400 and error -32020. Gateways decide by that header.",
    fix: "Require the header.",
};

pub static METHOD_MISMATCH: Rule = Rule {
    id: "headers/method-mismatch-rejected",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#server-validation"),
    need: Need::Suite,
    summary: "An `Mcp-Method` that differs from the body, even in letter case, gets status 400 and error -32020. \
              Otherwise a request can slip past a gateway.",
    fix: "Compare the two exactly before dispatching.",
};

pub static NAME_MISSING: Rule = Rule {
    id: "headers/name-missing-rejected",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#server-validation"),
    need: Need::Suite,
    summary: "A call, read or prompt request without `Mcp-Name` gets status 400 and error -32020.",
    fix: "Require the header for those three methods.",
};

pub static NAME_MISMATCH: Rule = Rule {
    id: "headers/name-mismatch-rejected",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#server-validation"),
    need: Need::Suite,
    summary: "An `Mcp-Name` that differs from the body gets status 400 and error -32020. Otherwise a gateway allows \
              one tool and the server runs another.",
    fix: "Decode the header and compare it with `name` or `uri`.",
};

pub static INVALID_CHARACTERS: Rule = Rule {
    id: "headers/invalid-characters-rejected",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#server-validation"),
    need: Need::Suite,
    summary: "A mirrored header with raw bytes outside ASCII, or with broken base64, gets status 400.",
    fix: "Accept only visible ASCII and the base64 form.",
};

pub static PARAM_MISSING: Rule = Rule {
    id: "headers/param-missing-rejected",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#server-behavior-for-custom-headers"),
    need: Need::Tool("has an `x-mcp-header` argument"),
    summary: "A marked argument that comes without its `Mcp-Param` header gets status 400 and error -32020.",
    fix: "Require the header whenever the argument has a value.",
};

pub static PARAM_MISMATCH: Rule = Rule {
    id: "headers/param-mismatch-rejected",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#server-behavior-for-custom-headers"),
    need: Need::Tool("has an `x-mcp-header` argument"),
    summary: "An `Mcp-Param` header that differs from its argument gets status 400 and error -32020.",
    fix: "Decode the header and compare it with the argument.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if !judge.is_modern() || response.status.is_none() {
        return;
    }

    match response.request.oddity {
        Some(Oddity::MissingVersionHeader) => version_header::on_missing(judge, response),
        Some(Oddity::WrongVersionHeader) => version_header::on_mismatch(judge, response),
        Some(Oddity::MissingMethodHeader) => expect_mismatch(judge, &METHOD_MISSING, response),
        Some(Oddity::WrongMethodHeader) => expect_mismatch(judge, &METHOD_MISMATCH, response),
        Some(Oddity::MissingNameHeader) => expect_mismatch(judge, &NAME_MISSING, response),
        Some(Oddity::WrongNameHeader) => expect_mismatch(judge, &NAME_MISMATCH, response),
        Some(Oddity::MissingParamHeader) => expect_mismatch(judge, &PARAM_MISSING, response),
        Some(Oddity::WrongParamHeader) => expect_mismatch(judge, &PARAM_MISMATCH, response),
        Some(Oddity::InvalidHeader) => expect_mismatch(judge, &INVALID_CHARACTERS, response),
        _ => {
            error_statuses::on_response(judge, response);
            on_agreeing_headers(judge, response);
        }
    }
}

/// The breach of having given this status and body.
pub(super) fn wrong_response(response: &Response, expected: &str) -> Breach {
    let has_body = response.result().is_some() || response.code().is_some();
    let body = if has_body { response.describe() } else { "no JSON-RPC error".into() };

    let (what, status) = (response.request.describe(), response.status.unwrap_or_default());
    breach(format!("The server answered {what} with HTTP {status} and {body}, not {expected}."))
}

/// A request whose headers do not mirror its body gets 400 and error -32020.
pub(super) fn expect_mismatch(judge: &mut Judge, rule: &'static Rule, response: &Response) {
    match (response.status, response.code()) {
        (Some(400), Some(wire::HEADER_MISMATCH)) => judge.pass(rule),
        // The HTTP server itself may refuse such characters.
        (Some(400), None) if rule == &INVALID_CHARACTERS => judge.pass(rule),
        (Some(400), None) => {
            judge.doubt(rule, "It was refused with no error -32020, which only an intermediary may leave out.");
        }
        _ => judge.fail(rule, wrong_response(response, "400 and error -32020")),
    }
}

/// Whether a request was refused that had nothing unusual but capital letters in the names of its headers.
pub(crate) fn is_refused_for_capitals(judge: &Judge, response: &Response) -> bool {
    let request = response.request;
    judge.is_modern() && request.quirks.is_capitalized && request.oddity.is_none() && response.status == Some(400)
}

pub static PARAM_NOT_DEMANDED: Rule = Rule {
    id: "headers/param-not-demanded-when-absent",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#server-behavior-for-custom-headers"),
    need: Need::Tool("has an optional `x-mcp-header` argument"),
    summary: "No `Mcp-Param` header is demanded for an argument that is null or absent.",
    fix: "Look for the header only when the argument has a value.",
};

pub static INTEGERS_NUMERIC: Rule = Rule {
    id: "headers/param-integers-compared-numerically",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#server-validation"),
    need: Need::Tool("has an integer `x-mcp-header` argument"),
    summary: "An integer in a header is compared as a number, so that 42.0 equals 42.",
    fix: "Parse both before comparing.",
};

pub static BASE64_DECODED: Rule = Rule {
    id: "headers/base64-decoded",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#value-encoding"),
    need: Need::Suite,
    summary: "A header in the form `=?base64?…?=` is decoded before it is compared. Names outside ASCII can travel in \
              no other way.",
    fix: "Decode `Mcp-Name` and `Mcp-Param-*` first.",
};

pub static CASE_INSENSITIVE: Rule = Rule {
    id: "headers/names-case-insensitive",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#case-sensitivity"),
    need: Need::Suite,
    summary: "Correct headers are accepted whatever the letter case of their names. HTTP/2 has them in lower case, \
              and many clients of HTTP/1.1 capitalize them.",
    fix: "Look headers up without regard to case.",
};

/// The rules for the unusual but legal ways in which the request's headers are written.
fn rules_exercised(request: &PendingRequest) -> Vec<&'static Rule> {
    let quirks = request.quirks;
    let rules = [
        (quirks.decimal_point, &INTEGERS_NUMERIC),
        (quirks.base64, &BASE64_DECODED),
        (quirks.omits_param, &PARAM_NOT_DEMANDED),
        (quirks.is_capitalized, &CASE_INSENSITIVE),
    ];
    rules.into_iter().filter(|(is_exercised, _)| *is_exercised).map(|(_, rule)| rule).collect()
}

/// Headers that agree with the body are accepted, however they are written.
fn on_agreeing_headers(judge: &mut Judge, response: &Response) {
    let request = response.request;

    // Only a current list says which of a tool's arguments belong in headers.
    let is_tool_known = judge.connection.knows(ListKind::Tools) && !response.is(Oddity::UnlistedTool);
    let may_lack_headers = request.method == Method::CallTool && !is_tool_known;
    if may_lack_headers || request.is_malformed() || response.is(Oddity::InvalidArguments) {
        return;
    }

    if response.code() == Some(wire::HEADER_MISMATCH) || is_refused_for_capitals(judge, response) {
        return on_false_mismatch(judge, response);
    }

    // A bare status does not show that the headers were understood.
    if !matches!(response.outcome, Outcome::Refused) {
        for rule in rules_exercised(request) {
            judge.pass(rule);
        }
    }
}

fn on_false_mismatch(judge: &mut Judge, response: &Response) {
    let mut expected = String::from("its usual answer, although the headers agree with the body");
    if response.request.quirks.is_capitalized {
        expected += " and only their names are capitalized";
    }
    let found = wrong_response(response, &expected).at("/error/code");

    match rules_exercised(response.request)[..] {
        // Names in lower case are all that is left to blame.
        [] => judge.fail(&CASE_INSENSITIVE, found),
        [rule] => judge.fail(rule, found),
        [_, other, ..] => judge.doubt(other, "A call was refused whose headers were unusual in several ways."),
    }
}
