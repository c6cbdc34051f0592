//! The headers that mirror the body of a stateless request.

use super::{
    conduct::Conduct,
    request::{Request, Signature},
};
use crate::{
    Mark, Method, Oddity,
    finding::breach,
    mirror::{self, Param},
    protocol::Response,
    rule::prelude::*,
    rules::Judge,
    wire,
};
use http::{HeaderMap, HeaderName};
use serde_json::Value;

pub static RULES: &[&Rule] =
    &[&VERSION_SENT, &METHOD_SENT, &NAME_SENT, &ENCODED, &PARAM_MIRRORED, &PARAM_OMITTED, &RELISTS];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    refused: Option<RefusedCall>,
}

/// A call that drew error -32020.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct RefusedCall {
    signature: Signature,
    error: Mark,
}

pub static VERSION_SENT: Rule = Rule {
    id: "headers/version-sent",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#protocol-version-header"),
    need: Need::Trace("the client sends a request"),
    summary: "Each request has an `MCP-Protocol-Version` that equals the version in its `_meta`.",
    fix: "Fill both from one value.",
};

pub(super) fn on_request(
    judge: &mut Judge,
    conduct: &mut Conduct,
    request: &Request,
    message: &Value,
    headers: &HeaderMap,
) {
    if !judge.applies(&VERSION_SENT) {
        return;
    }
    if let Some(version) = request.meta[wire::PROTOCOL_VERSION].as_str() {
        check_header(judge, &VERSION_SENT, headers, &mirror::VERSION, version);
    }

    let marked: &[Param] = match conduct.tools.current(request.subject) {
        Some(tool) if request.method == Method::CallTool => &tool.headers,
        _ => &[],
    };
    check_mirrored(judge, request, message, headers, marked);
    check_omitted(judge, request, headers, marked);
    check_relisting(judge, &mut conduct.headers, request);
}

/// The value of an argument that is marked `x-mcp-header`. It is null if the call has none.
fn argument<'a>(request: &Request<'a>, param: &Param) -> &'a Value {
    request.params["arguments"].pointer(&param.pointer).unwrap_or(&Value::Null)
}

pub static METHOD_SENT: Rule = Rule {
    id: "headers/method-sent",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#standard-request-headers"),
    need: Need::Trace("the client sends a request"),
    summary: "Each request has an `Mcp-Method` that equals its method. Gateways route by it.",
    fix: "Copy it from the body as you send.",
};

pub static NAME_SENT: Rule = Rule {
    id: "headers/name-sent",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#standard-request-headers"),
    need: Need::Trace("the client calls, reads or gets a prompt"),
    summary: "A call, read or prompt request has an `Mcp-Name` that equals its `name` or `uri`.",
    fix: "Copy it from the body as you send.",
};

pub static PARAM_MIRRORED: Rule = Rule {
    id: "headers/param-mirrored",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#client-behavior"),
    need: Need::Trace("the client gives an `x-mcp-header` argument"),
    summary: "An argument that is marked `x-mcp-header` is copied into its `Mcp-Param` header.",
    fix: "Read the marks from the tool's `inputSchema`, and write booleans in lower case.",
};

fn check_mirrored(judge: &mut Judge, request: &Request, message: &Value, headers: &HeaderMap, marked: &[Param]) {
    for (name, expected) in mirror::expected(message, marked) {
        let rule = match marked.iter().find(|param| param.header == name) {
            // Only whole numbers have one spelling.
            Some(param) if argument(request, param).is_f64() => continue,
            Some(_) => &PARAM_MIRRORED,
            None if name == mirror::NAME => &NAME_SENT,
            None => &METHOD_SENT,
        };
        check_header(judge, rule, headers, &name, &expected);
    }
}

pub static ENCODED: Rule = Rule {
    id: "headers/unsafe-values-encoded",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#value-encoding"),
    need: Need::Trace("a mirrored value is unfit for a header"),
    summary: "A value that is not plain ASCII, has blanks at an end, or looks like the wrapper is sent as \
              `=?base64?…?=`.",
    fix: "Encode its UTF-8 bytes, between exactly those markers.",
};

fn check_header(judge: &mut Judge, rule: &'static Rule, headers: &HeaderMap, name: &HeaderName, expected: &str) {
    let wrong = |complaint: &str| {
        breach(format!("The header `{name}` {complaint} {:?}.", wire::clip(expected, 60))).at(name.as_str())
    };
    let Some(value) = headers.get(name) else { return judge.fail(rule, wrong("is missing, and has to be")) };

    let agrees = mirror::decode(value).is_some_and(|sent| mirror::agrees(&sent, expected));
    let needs_encoding = mirror::encode(expected) != expected;
    if needs_encoding {
        judge.check(&ENCODED, agrees, || wrong("is not the base64 form of"));
    } else {
        judge.check(rule, agrees, || wrong("differs from the body's"));
    }
}

pub static PARAM_OMITTED: Rule = Rule {
    id: "headers/param-omitted-when-absent",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#server-behavior-for-custom-headers"),
    need: Need::Trace("the client leaves out an `x-mcp-header` argument"),
    summary: "An argument that is null or absent gets no `Mcp-Param` header.",
    fix: "Skip it instead of sending an empty value or \"null\".",
};

fn check_omitted(judge: &mut Judge, request: &Request, headers: &HeaderMap, marked: &[Param]) {
    for param in marked.iter().filter(|param| argument(request, param).is_null()) {
        judge.check(&PARAM_OMITTED, !headers.contains_key(&param.header), || {
            let text = format!("The client sent `{}` for an argument that has no value.", param.header);
            breach(text).at(param.header.as_str())
        });
    }
}

pub static RELISTS: Rule = Rule {
    id: "headers/relist-after-mismatch",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#client-behavior"),
    need: Need::Trace("the server refuses a call's `Mcp-Param` headers"),
    summary: "After error -32020 for a call, the client lists the tools before it tries again, since the marks may \
              have changed.",
    fix: "Drop the cached list on that error.",
};

fn check_relisting(judge: &mut Judge, memory: &mut Memory, request: &Request) {
    let Some(refused) = &memory.refused else { return };

    if request.method == Method::ListTools {
        judge.pass(&RELISTS);
        memory.refused = None;
    } else if request.signature() == refused.signature {
        let found = breach("The client repeated a call after error -32020 without listing the tools.");
        judge.fail(&RELISTS, found.citing([refused.error]));
        memory.refused = None;
    }
}

pub(super) fn on_response(judge: &Judge, conduct: &mut Conduct, response: &Response) {
    let request = response.request;
    if request.method != Method::CallTool || response.code() != Some(wire::HEADER_MISMATCH) {
        return;
    }

    let may_be_about_params = matches!(
        request.oddity,
        None | Some(Oddity::UnlistedTool | Oddity::MissingParamHeader | Oddity::WrongParamHeader)
    );
    if may_be_about_params {
        conduct.headers.refused = Some(RefusedCall { signature: Signature::of(request), error: judge.mark });
    }
}
