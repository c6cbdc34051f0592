//! Completion of the arguments of prompts and templates.

use crate::{Capability, Method, Oddity, finding::breach, protocol::Response, rule::prelude::*, rules::Judge, wire};

const MAX_VALUES: usize = 100;

pub static RULES: &[&Rule] =
    &[&DECLARED, &AT_MOST_100, &UNSUPPORTED_CODE, &UNKNOWN_PROMPT_CODE, &INPUTS_VALIDATED, &MISSING_ARGUMENT_CODE];

pub static UNSUPPORTED_CODE: Rule = Rule {
    id: "completion/unsupported-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/completion#error-handling"),
    need: Need::MissingCapability,
    summary: "A server without completions answers the request with error -32601.",
    fix: "Register no handler for it, or advertise `completions`.",
};

pub static UNKNOWN_PROMPT_CODE: Rule = Rule {
    id: "completion/unknown-prompt-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/completion#error-handling"),
    need: Need::Offer(Capability::Completions),
    summary: "Completing for a prompt that does not exist draws error -32602.",
    fix: "Look the prompt up first.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if response.request.method != Method::Complete {
        return;
    }

    let count = response.complete().map_or(0, |result| wire::items(&result["completion"]["values"]).len());
    let has_values = count > 0;
    if has_values {
        on_values(judge, count);
    }

    match response.request.oddity {
        Some(Oddity::Unadvertised) if !has_values => {
            judge.expect_code(&UNSUPPORTED_CODE, response, wire::METHOD_NOT_FOUND);
        }
        Some(Oddity::UnknownPrompt) => judge.expect_code(&UNKNOWN_PROMPT_CODE, response, wire::INVALID_PARAMS),
        Some(Oddity::InvalidParams) if judge.connection.advertises(Capability::Completions) => {
            on_invalid_params(judge, response, has_values);
        }
        _ => {}
    }
}

pub static AT_MOST_100: Rule = Rule {
    id: "completion/at-most-100",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY), (Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/completion#completion-results"),
    need: Need::Offer(Capability::Completions),
    summary: "A completion has at most 100 values.",
    fix: "Return the best 100, and set `hasMore`.",
};

pub static DECLARED: Rule = Rule {
    id: "completion/capability-declared",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/completion#capabilities"),
    need: Need::Offer(Capability::Completions),
    summary: "A server that completes arguments advertises `completions`. Hosts never ask otherwise.",
    fix: "Add `completions: {}` to the capabilities.",
};

fn on_values(judge: &mut Judge, count: usize) {
    let place = "/result/completion/values";
    judge.check(&AT_MOST_100, count <= MAX_VALUES, || breach(format!("A completion has {count} values.")).at(place));

    if let Some(is_declared) = judge.offers(Capability::Completions) {
        judge.check(&DECLARED, is_declared, || {
            breach("The server completes arguments without advertising `completions`.").at(place)
        });
    }
}

pub static INPUTS_VALIDATED: Rule = Rule {
    id: "completion/inputs-validated",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/completion#security"),
    need: Need::Offer(Capability::Completions),
    summary: "A completion request is checked before anything is suggested.",
    fix: "Validate `ref` and `argument` first.",
};

pub static MISSING_ARGUMENT_CODE: Rule = Rule {
    id: "completion/missing-argument-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/completion#error-handling"),
    need: Need::Offer(Capability::Completions),
    summary: "A completion request that lacks its `ref` or `argument` draws error -32602.",
    fix: "Validate the params, and map a failure to -32602.",
};

fn on_invalid_params(judge: &mut Judge, response: &Response, has_values: bool) {
    // An empty completion does not show whether the request was checked.
    if has_values || response.error().is_some() {
        judge.check(&INPUTS_VALIDATED, !has_values, || response.instead_of("an error"));
    }
    if !has_values {
        judge.expect_code(&MISSING_ARGUMENT_CODE, response, wire::INVALID_PARAMS);
    }
}
