//! The headers of a request: the version, the ones that mirror a stateless body, and the statuses of errors.

use super::{origin, sessions, version_header, versioning};
use crate::{
    ABSENT, Credentials, Digest, HttpRequest, HttpTarget, ListKind, Method, Oddity, Revision, Rule, Transport,
    finding::{Breach, breach},
    judge::{Judge, Outcome, Response},
    mirror,
    rule::prelude::*,
    state::{Purpose, Quirks, Stream, VersionHeader},
    wire,
};
use http::{HeaderMap, header};
use serde_json::Value;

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
    &MISSING_META_400,
    &UNSUPPORTED_VERSION_400,
    &MISSING_CAPABILITY_400,
    &UNKNOWN_METHOD_404,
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
    need: Need::Sight("speaks only 2026-07-28"),
    summary: "A request without a version header gets status 400 and error -32020, unless the server takes it for a \
              request of 2025-03-26.",
    fix: "Require the header.",
};

/// Finds the one way, if any, in which a request's headers are odd.
pub(crate) fn classify(judge: &Judge, request: &HttpRequest, body: &Value) -> (Option<Oddity>, Quirks) {
    let (headers, is_post) = (&request.headers, request.verb == http::Method::POST);
    if !matches!(request.target, HttpTarget::Endpoint | HttpTarget::Messages(_)) {
        return (None, Quirks::default());
    }
    let accept = mirror::header(headers, header::ACCEPT);
    let is_well_typed = accept.contains(mirror::EVENT_STREAM)
        && (!is_post || accept.contains(mirror::JSON) && mirror::has_media_type(headers, mirror::JSON));
    let mut found = vec![
        headers
            .contains_key(header::ORIGIN)
            .then_some(Oddity::ForeignOrigin)
            .filter(|_| !is_loopback(mirror::header(headers, header::ORIGIN))),
        (request.credentials == Credentials::Absent).then_some(Oddity::NoCredentials),
        (request.credentials == Credentials::Invalid).then_some(Oddity::InvalidCredentials),
        (request.credentials == Credentials::Malformed).then_some(Oddity::MalformedCredentials),
        (!is_well_typed).then_some(Oddity::InvalidMediaType),
        (!is_post && ![http::Method::GET, http::Method::DELETE].contains(&request.verb)).then_some(Oddity::UnknownVerb),
    ];
    let version = headers.get(mirror::VERSION).map(|_| mirror::header(headers, mirror::VERSION));
    let mut quirks = Quirks {
        is_capitalized: request.is_capitalized,
        origin: headers.get(header::ORIGIN).map(|origin| Digest::of(origin.as_bytes())),
        is_rebound: origin::is_rebound(headers),
        ..Quirks::default()
    };
    if judge.modern() {
        quirks.version = match version.and_then(Revision::of) {
            Some(revision) if revision == judge.revision() => VersionHeader::InUse,
            Some(revision) if !revision.is_modern() => VersionHeader::Legacy,
            _ => VersionHeader::Other,
        };
        (quirks.session, quirks.last_event_id) =
            (headers.contains_key(mirror::SESSION), headers.contains_key(mirror::LAST_EVENT_ID));
        if body.get("id").is_some() && body["method"].is_string() {
            let declared = body["params"]["_meta"][wire::PROTOCOL_VERSION].as_str();
            found.push(declared.and_then(|declared| {
                version.map_or(Some(Oddity::MissingVersionHeader), |version| {
                    (version != declared).then_some(Oddity::WrongVersionHeader)
                })
            }));
            classify_mirrored(judge, headers, body, &mut found, &mut quirks);
        }
    } else if judge.transport() == Transport::Http {
        found.push(sessions::classify(judge, headers));
        let is_negotiated = judge.connection.offers.is_some() && body["method"] != Method::Initialize.name();
        found.push(match version.filter(|_| is_negotiated) {
            Some(version) if version == judge.revision().date() => None,
            Some(version) if Revision::of(version).is_some() => Some(Oddity::Several),
            Some(_) => Some(Oddity::WrongVersionHeader),
            None => {
                (is_negotiated && judge.revision() >= Revision::V2025_06_18).then_some(Oddity::MissingVersionHeader)
            }
        });
    }
    (found.into_iter().flatten().reduce(|_, _| Oddity::Several), quirks)
}

pub fn is_loopback(origin: &str) -> bool {
    origin.parse::<http::Uri>().is_ok_and(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
}

fn classify_mirrored(
    judge: &Judge,
    headers: &HeaderMap,
    body: &Value,
    found: &mut Vec<Option<Oddity>>,
    quirks: &mut Quirks,
) {
    let marked = judge.connection.catalog.marked_params(body);
    let expected = mirror::expected(body, marked);
    quirks.omits_param = marked.iter().any(|param| expected.iter().all(|(name, _)| *name != param.header));
    for (name, text) in expected {
        let (missing, wrong) = mirror::oddities(&name);
        let is_wrapped = mirror::unwrap(mirror::header(headers, &name)).is_some();
        quirks.base64 |= is_wrapped;
        found.push(match headers.get(&name).map(mirror::decode) {
            None => Some(missing),
            Some(None) => Some(Oddity::InvalidHeader),
            // The base64 form is not defined for the method.
            Some(Some(_)) if is_wrapped && name == mirror::METHOD => Some(Oddity::Several),
            Some(Some(sent)) => {
                quirks.decimal_point |= sent != text;
                (!mirror::agrees(&sent, &text)).then_some(wrong)
            }
        });
    }
}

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

pub(crate) fn on_head(judge: &mut Judge, stream: &Stream, status: u16) {
    let opening = sessions::opening(judge, stream);
    let wrong = |expected| {
        breach(format!(
            "The server answered {} with HTTP {status}, not {expected}.",
            stream.oddity.map_or("", Oddity::describe)
        ))
        .at("status")
        .citing(opening)
    };
    let has_expired = status == 404 && stream.session.is_some();
    // A server need not have GET or DELETE, and may refuse the verb before it looks at the version.
    let may_lack_verb = (stream.is_get() || stream.purpose == Purpose::Delete) && !stream.is_served() && status != 400;
    if super::streams::is_turned_away(status) || has_expired || may_lack_verb {
        return;
    }
    match stream.oddity {
        Some(Oddity::WrongVersionHeader) => _ = judge.check(&BAD_VERSION_400, status == 400, || wrong("400")),
        Some(Oddity::MissingVersionHeader) => _ = judge.check(&VERSION_DEFAULT, status < 300, || wrong("a result")),
        _ => {}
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

fn rule_for(oddity: Oddity) -> Option<&'static Rule> {
    Some(match oddity {
        Oddity::MissingMethodHeader => &METHOD_MISSING,
        Oddity::WrongMethodHeader => &METHOD_MISMATCH,
        Oddity::MissingNameHeader => &NAME_MISSING,
        Oddity::WrongNameHeader => &NAME_MISMATCH,
        Oddity::MissingParamHeader => &PARAM_MISSING,
        Oddity::WrongParamHeader => &PARAM_MISMATCH,
        Oddity::InvalidHeader => &INVALID_CHARACTERS,
        _ => return None,
    })
}

fn wrong_reply(response: &Response, expected: &str) -> Breach {
    let has_body = response.result().is_some() || response.code().is_some();
    let body = if has_body { response.describe() } else { "no JSON-RPC error".into() };
    let (what, status) = (response.request.describe(), response.status.unwrap_or_default());
    breach(format!("The server answered {what} with HTTP {status} and {body}, not {expected}."))
}

/// A request whose headers do not mirror its body gets 400 and error -32020.
pub(crate) fn expect_mismatch(judge: &mut Judge, rule: &'static Rule, response: &Response) {
    let (is_400, code) = (response.status == Some(400), response.code());
    if is_400 && code.is_none() && rule != &INVALID_CHARACTERS {
        return judge.doubt(rule, "It was refused with no error -32020, which only an intermediary may leave out.");
    }
    let is_allowed = code.is_none_or(|code| code == wire::HEADER_MISMATCH);
    judge.check(rule, is_400 && is_allowed, || wrong_reply(response, "400 and error -32020"));
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let Some(status) = response.status.filter(|_| judge.modern()) else { return };

    match response.request.oddity {
        Some(Oddity::MissingVersionHeader) => version_header::on_missing(judge, response),
        Some(Oddity::WrongVersionHeader) => {
            version_header::on_mismatch(judge, response, response.request.quirks.version)
        }
        Some(oddity) if let Some(rule) = rule_for(oddity) => expect_mismatch(judge, rule, response),
        _ => {
            on_status(judge, response, status);
            on_agreeing_headers(judge, response);
        }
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

/// Some errors have a status of their own, and some statuses an error.
fn on_status(judge: &mut Judge, response: &Response, status: u16) {
    let code = response.code();
    let wrong = |expected: &str| wrong_reply(response, expected);

    // With no version in the body, an intermediary may have refused it for differing from the header.
    if response.is(Oddity::MissingMeta)
        && !response.request.lacks_version
        && matches!(response.outcome, Outcome::Refused)
    {
        judge.fail(&versioning::MISSING_META, wrong("400 and error -32602"));
    }

    let expectation = match (code, response.request.oddity) {
        (Some(wire::UNSUPPORTED_VERSION), _) => Some((&UNSUPPORTED_VERSION_400, 400)),
        (Some(wire::MISSING_CAPABILITY), _) => Some((&MISSING_CAPABILITY_400, 400)),
        (Some(wire::INVALID_PARAMS), Some(Oddity::MissingMeta)) if !response.request.lacks_version || status == 400 => {
            Some((&MISSING_META_400, 400))
        }
        (Some(wire::METHOD_NOT_FOUND), Some(Oddity::UnknownMethod | Oddity::Unadvertised)) => {
            Some((&UNKNOWN_METHOD_404, 404))
        }
        _ => None,
    };
    let is_unknown =
        response.is(Oddity::UnknownMethod) && response.request.name.contains(ABSENT) && response.result().is_none();
    if is_unknown && code != Some(wire::METHOD_NOT_FOUND) {
        judge.fail(&UNKNOWN_METHOD_404, wrong("404 and error -32601"));
    }
    if let Some((rule, expected)) = expectation {
        judge.check(rule, status == expected, || wrong(&format!("HTTP {expected}")));
    }
}

/// Whether a request was refused that had nothing unusual but capital letters in the names of its headers.
pub(crate) fn is_refused_for_capitals(judge: &Judge, response: &Response) -> bool {
    judge.modern()
        && response.request.quirks.is_capitalized
        && response.request.oddity.is_none()
        && response.status == Some(400)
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

/// Headers that agree with the body are accepted, however they are written.
fn on_agreeing_headers(judge: &mut Judge, response: &Response) {
    let (request, quirks) = (response.request, response.request.quirks);
    let is_current = request.method != Method::CallTool
        || judge.connection.knows(ListKind::Tools) && request.oddity != Some(Oddity::UnlistedTool);
    let is_odd = request.oddity.is_some_and(|oddity| oddity.is_malformed() || oddity == Oddity::InvalidArguments);
    if !is_current || is_odd {
        return;
    }

    let rules = [
        (quirks.decimal_point, &INTEGERS_NUMERIC),
        (quirks.base64, &BASE64_DECODED),
        (quirks.omits_param, &PARAM_NOT_DEMANDED),
        (quirks.is_capitalized, &CASE_INSENSITIVE),
    ];
    let met: Vec<_> = rules.into_iter().filter(|(applies, _)| *applies).map(|(_, rule)| rule).collect();

    if response.code() != Some(wire::HEADER_MISMATCH) && !is_refused_for_capitals(judge, response) {
        // A bare status does not show that the headers were understood.
        if !matches!(response.outcome, Outcome::Refused) {
            met.into_iter().for_each(|rule| judge.pass(rule));
        }
        return;
    }

    let mut expected = String::from("its usual answer, although the headers agree with the body");
    if quirks.is_capitalized {
        expected += " and only their names are capitalized";
    }
    let found = wrong_reply(response, &expected).at("/error/code");
    match met[..] {
        [] => judge.fail(&CASE_INSENSITIVE, found),
        [rule] => judge.fail(rule, found),
        [_, other, ..] => judge.doubt(other, "A call was refused whose headers were unusual in several ways."),
    }
}
