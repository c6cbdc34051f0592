//! The headers that mirror the body of a stateless request.

use super::conduct::{Conduct, Request, signature};
use crate::{
    Digest, Mark, Method, Oddity, Rule, finding::breach, mirror, protocol::Response, rule::prelude::*, rules::Judge,
    wire,
};
use http::{HeaderMap, HeaderName};
use serde_json::Value;

pub static RULES: &[&Rule] =
    &[&VERSION_SENT, &METHOD_SENT, &NAME_SENT, &ENCODED, &PARAM_MIRRORED, &PARAM_OMITTED, &RELISTS];

/// The call that drew error -32020, and that error.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory(Option<(Digest, Mark)>);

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
        mirrors(judge, &VERSION_SENT, headers, &mirror::VERSION, version);
    }
    let tool = conduct.tools.current(request.subject).filter(|_| request.method == Method::CallTool);
    let marked = tool.map_or(&[][..], |tool| &tool.headers);
    let argument = |param: &mirror::Param| request.params["arguments"].pointer(&param.pointer).unwrap_or(&Value::Null);
    for (name, text) in mirror::expected(message, marked) {
        match marked.iter().find(|param| param.header == name) {
            // Only whole numbers have one spelling.
            Some(param) if argument(param).is_f64() => {}
            Some(_) => mirrors(judge, &PARAM_MIRRORED, headers, &name, &text),
            None => mirrors(judge, if name == mirror::NAME { &NAME_SENT } else { &METHOD_SENT }, headers, &name, &text),
        }
    }
    for param in marked.iter().filter(|param| argument(param).is_null()) {
        judge.check(&PARAM_OMITTED, !headers.contains_key(&param.header), || {
            breach(format!("The client sent `{}` for an argument that has no value.", param.header))
                .at(param.header.as_str())
        });
    }
    let is_list = request.method == Method::ListTools;
    if let Some((_, refusal)) = conduct.headers.0.take_if(|(refused, _)| is_list || *refused == request.signature()) {
        judge.check(&RELISTS, is_list, || {
            breach("The client repeated a call after error -32020 without listing the tools.").citing([refusal])
        });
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

fn mirrors(judge: &mut Judge, rule: &'static Rule, headers: &HeaderMap, name: &HeaderName, text: &str) {
    let wrong =
        |what: &str| breach(format!("The header `{name}` {what} {:?}.", wire::clip(text, 60))).at(name.as_str());
    let Some(value) = headers.get(name) else { return judge.fail(rule, wrong("is missing, and has to be")) };
    let agrees = mirror::decode(value).is_some_and(|sent| mirror::agrees(&sent, text));
    if mirror::encode(text) == text {
        judge.check(rule, agrees, || wrong("differs from the body's"));
    } else {
        judge.check(&ENCODED, agrees, || wrong("is not the base64 form of"));
    }
}

pub(super) fn on_reply(judge: &Judge, conduct: &mut Conduct, response: &Response) {
    use Oddity::{MissingParamHeader, UnlistedTool, WrongParamHeader};
    let may_be_params =
        matches!(response.request.oddity, None | Some(UnlistedTool | MissingParamHeader | WrongParamHeader));
    if response.request.method == Method::CallTool && may_be_params && response.code() == Some(wire::HEADER_MISMATCH) {
        conduct.headers.0 = Some((signature(response.request), judge.mark));
    }
}
