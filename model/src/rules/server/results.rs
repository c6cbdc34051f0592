//! What every result and error has in common, and the rules that 2026-07-28 adds to them.

use super::{fields, jsonrpc, resources, round_trips, tasks};
use crate::{
    Method, Oddity,
    finding::breach,
    protocol::{PendingRequest, Response},
    rule::prelude::*,
    rules::Judge,
    shapes, wire,
};
use serde_json::Value;
use std::ops::RangeInclusive;

/// Codes that implementations used for themselves before 2026-07-28.
const LEGACY_CODES: RangeInclusive<i64> = -32019..=-32000;

/// Codes that the specification keeps for itself, and has not defined yet.
const UNDEFINED_CODES: RangeInclusive<i64> = -32099..=-32023;

pub static RULES: &[&Rule] = &[
    &TYPE_PRESENT,
    &TYPE_KNOWN,
    &SERVER_INFO,
    &LEGACY_RANGE,
    &NO_UNDEFINED_CODES,
    &CODES_KEEP_MEANING,
    &RETIRED_CODES,
    &CUSTOM_CODES,
    &NO_SERVER_REQUESTS,
];

pub static TYPE_PRESENT: Rule = Rule {
    id: "result/type-present",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#result-responses"),
    need: Need::Suite,
    summary: "Every result has a `resultType`, which tells the client how to read the rest.",
    fix: "Add `\"resultType\": \"complete\"`.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if let Some(code) = response.code()
        && judge.is_modern()
        && !response.is_turned_away()
    {
        on_code(judge, response, code);
    }

    if let Some(result) = response.result()
        && response.request.has_known_result()
        && !response.request.is_task
    {
        check_type(judge, response, result);
        on_stateless_result(judge, response.request, result);
    }
}

pub static TYPE_KNOWN: Rule = Rule {
    id: "result/type-known",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#resulttype"),
    need: Need::Suite,
    summary: "`resultType` is `complete` or `input_required`, unless an extension that both sides declare adds \
              another.",
    fix: "Use `complete` for a finished result, also for a tool that failed.",
};

/// Holds a result to the shape that its `resultType` gives it.
fn check_type(judge: &mut Judge, response: &Response, result: &Value) {
    let request = response.request;
    if tasks::announced(judge, response).is_some() {
        return;
    }

    let result_type = if judge.is_modern() { result["resultType"].as_str() } else { None };
    match result_type {
        None | Some("complete") => {
            fields::check(judge, shapes::result(request.method), result, "/result", request.method);
            judge.pass(&TYPE_KNOWN);
            if !request.method.takes_input() {
                judge.pass(&round_trips::METHODS);
            }
        }
        Some("input_required") => round_trips::on_input_required(judge, request, result),
        // An extension may add types.
        Some(_) if request.client.has(Capability::Extensions) => {}
        Some(other) => {
            judge.fail(&TYPE_KNOWN, breach(format!("{other:?} is not a `resultType`.")).at("/result/resultType"));
        }
    }
}

pub static SERVER_INFO: Rule = Rule {
    id: "meta/server-info-present",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Suite,
    summary: "Each result names the server in `_meta`, since there is no handshake in which to do so.",
    fix: "Add `io.modelcontextprotocol/serverInfo` to the `_meta` of every result.",
};

pub static NO_SERVER_REQUESTS: Rule = Rule {
    id: "direction/no-server-requests",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/transports/index#messages"),
    need: Need::Call,
    summary: "A stateless server never sends a request. Its clients do not answer any.",
    fix: "Return an `input_required` result instead.",
};

fn on_stateless_result(judge: &mut Judge, request: &PendingRequest, result: &Value) {
    if !judge.is_modern() || request.is_listen() {
        return;
    }

    judge.check(&SERVER_INFO, result["_meta"].get(wire::SERVER_INFO).is_some(), || {
        breach(format!("The result of `{}` does not name the server.", request.method.name())).at("/result/_meta")
    });

    if request.method == Method::CallTool && request.oddity.is_none() {
        judge.pass(&NO_SERVER_REQUESTS);
    }
}

pub static LEGACY_RANGE: Rule = Rule {
    id: "errors/legacy-range-avoided",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#error-codes"),
    need: Need::Suite,
    summary: "The codes from -32019 to -32000 are left to old implementations.",
    fix: "Use a standard code, or one above -32000.",
};

pub static NO_UNDEFINED_CODES: Rule = Rule {
    id: "errors/no-undefined-mcp-codes",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#error-codes"),
    need: Need::Suite,
    summary: "The codes from -32099 to -32020 belong to the specification, which defines three of them.",
    fix: "Use a code above -32000.",
};

pub static CODES_KEEP_MEANING: Rule = Rule {
    id: "errors/mcp-codes-keep-meaning",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#error-codes"),
    need: Need::Suite,
    summary: "-32020, -32021 and -32022 mean a header mismatch, a missing capability and an unsupported version. \
              Clients retry on them.",
    fix: "Use another code for any other failure, and name what is missing in `data.requiredCapabilities` of -32021.",
};

pub static RETIRED_CODES: Rule = Rule {
    id: "errors/retired-codes-not-emitted",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#error-codes"),
    need: Need::Suite,
    summary: "-32002 and -32042 belong to earlier revisions.",
    fix: "Use -32602 for a missing resource, and `input_required` to ask for input.",
};

pub static CUSTOM_CODES: Rule = Rule {
    id: "errors/custom-codes-outside-reserved",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#error-codes"),
    need: Need::Suite,
    summary: "The application's own codes lie outside the range that JSON-RPC reserves.",
    fix: "Use a code above -32000.",
};

fn on_code(judge: &mut Judge, response: &Response, code: i64) {
    // Such a request may have been taken for one of the legacy era, and answered in its terms.
    if response.request.is_malformed() && !response.is(Oddity::UnknownMethod) {
        return;
    }
    if resources::is_retired_not_found(judge, response) {
        let why = "A missing resource drew -32002, which `resources/not-found-32602` reports.";
        return judge.doubt(&RETIRED_CODES, why);
    }

    let found = |complaint: &str| {
        let (request, answer) = (response.request.describe(), response.describe());
        breach(format!("The server answered {request} with {answer}, a code that {complaint}.")).at("/error/code")
    };

    // A retired code is one fault, whichever range it lies in.
    let is_retired = matches!(code, wire::RESOURCE_NOT_FOUND | wire::URL_ELICITATION_REQUIRED);
    if !judge.check(&RETIRED_CODES, !is_retired, || found("is retired")) {
        return;
    }

    judge.check(&LEGACY_RANGE, !LEGACY_CODES.contains(&code), || found("is in the legacy range"));
    judge.check(&NO_UNDEFINED_CODES, !UNDEFINED_CODES.contains(&code), || found("is reserved for the specification"));
    judge.check(&CUSTOM_CODES, !jsonrpc::is_reserved(code), || found("is reserved by JSON-RPC"));
    judge.check(&CODES_KEEP_MEANING, has_its_meaning(response, code), || {
        found("means something else, or lacks its data")
    });
}

/// Whether a code that the specification defines fits this response to a well-formed request.
fn has_its_meaning(response: &Response, code: i64) -> bool {
    match code {
        wire::MISSING_CAPABILITY => {
            response.error().is_some_and(|error| wire::members(&error["data"]["requiredCapabilities"]).next().is_some())
        }
        wire::UNSUPPORTED_VERSION => false,
        // On HTTP, the rules for headers say whether there was a mismatch.
        wire::HEADER_MISMATCH => response.status.is_some(),
        _ => true,
    }
}

pub(crate) fn on_server_request(judge: &mut Judge) {
    judge.fail(&NO_SERVER_REQUESTS, breach("The server sent a request of its own.").at("/method"));
}
