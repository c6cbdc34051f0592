//! What every result and error has in common, and the rules that 2026-07-28 adds to them.

use super::{fields, jsonrpc, round_trips, tasks};
use crate::{
    Method, Oddity,
    finding::breach,
    judge::{Judge, Response},
    rule::prelude::*,
    shapes, wire,
};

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

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if let Some(code) = response.code().filter(|_| judge.modern() && !response.is_turned_away()) {
        on_code(judge, response, code);
    }
    let request = response.request;
    // What a server makes of a malformed request has no shape to hold it to.
    let is_judged = request.oddity.is_none_or(|oddity| !oddity.is_malformed() && oddity != Oddity::Unadvertised);
    let Some(result) = response.result().filter(|_| is_judged && !request.is_task) else { return };
    match result["resultType"].as_str().filter(|_| judge.modern()) {
        _ if tasks::creation::announced(judge, response).is_some() => {}
        Some("input_required") => round_trips::on_input_required(judge, request, result),
        None | Some("complete") => {
            fields::judge(judge, shapes::result(request.method), result, "/result", request.method);
            judge.pass(&TYPE_KNOWN);
            if !request.method.takes_input() {
                judge.pass(&round_trips::METHODS);
            }
        }
        Some(_) if request.client.has(crate::Capability::Extensions) => {}
        Some(other) => {
            judge.fail(&TYPE_KNOWN, breach(format!("{other:?} is not a `resultType`.")).at("/result/resultType"))
        }
    }
    if judge.modern() && !request.is_listen() {
        judge.check(&SERVER_INFO, result["_meta"].get(wire::SERVER_INFO).is_some(), || {
            breach(format!("The result of `{}` does not name the server.", request.method.name())).at("/result/_meta")
        });
        if request.method == Method::CallTool && request.oddity.is_none() {
            judge.pass(&NO_SERVER_REQUESTS);
        }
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
    if response.request.oddity.is_some_and(|oddity| oddity.is_malformed() && oddity != Oddity::UnknownMethod) {
        return;
    }
    let is_retired = matches!(code, wire::RESOURCE_NOT_FOUND | wire::URL_ELICITATION_REQUIRED);
    if super::resources::is_retired_not_found(judge, response) {
        return judge
            .doubt(&RETIRED_CODES, "A missing resource drew -32002, which `resources/not-found-32602` reports.");
    }
    let has_its_meaning = match code {
        wire::MISSING_CAPABILITY => {
            response.error().is_some_and(|error| wire::members(&error["data"]["requiredCapabilities"]).next().is_some())
        }
        wire::UNSUPPORTED_VERSION => false,
        // On HTTP, the rules for headers say whether there was a mismatch.
        wire::HEADER_MISMATCH => response.status.is_some(),
        _ => true,
    };
    for (rule, holds, complaint) in [
        (&RETIRED_CODES, !is_retired, "is retired"),
        (&LEGACY_RANGE, is_retired || !(-32019..=-32000).contains(&code), "is in the legacy range"),
        (&NO_UNDEFINED_CODES, is_retired || !(-32099..=-32023).contains(&code), "is reserved for the specification"),
        (&CUSTOM_CODES, !jsonrpc::is_reserved(code), "is reserved by JSON-RPC"),
        (&CODES_KEEP_MEANING, has_its_meaning, "means something else, or lacks its data"),
    ] {
        // A retired code is one fault, whichever range it lies in.
        if is_retired && holds {
            continue;
        }
        judge.check(rule, holds, || {
            breach(format!(
                "The server answered {} with {}, a code that {complaint}.",
                response.request.describe(),
                response.describe()
            ))
            .at("/error/code")
        });
    }
}

pub(crate) fn on_server_request(judge: &mut Judge) {
    judge.fail(&NO_SERVER_REQUESTS, breach("The server sent a request of its own.").at("/method"));
}
