//! Completion of the arguments of prompts and templates.

use crate::{
    Capability, Method, Oddity,
    finding::breach,
    judge::{Judge, Reply},
    rule::rules,
    wire,
};

rules! {
    DECLARED "completion/capability-declared" [Must(R2, R5)] "server/utilities/completion#capabilities" Offer(Completions),
        "A server that completes arguments advertises `completions`. Hosts never ask otherwise.", "Add `completions: {}` to the capabilities.";
    AT_MOST_100 "completion/at-most-100" [Should(R1, R4), Must(R5, R5)] "server/utilities/completion#completion-results" Offer(Completions),
        "A completion has at most 100 values.", "Return the best 100, and set `hasMore`.";
    UNSUPPORTED_CODE "completion/unsupported-code" [Should(R2, R5)] "server/utilities/completion#error-handling" Gap,
        "A server without completions answers the request with error -32601.", "Register no handler for it, or advertise `completions`.";
    UNKNOWN_PROMPT_CODE "completion/unknown-prompt-code" [Should(R2, R5)] "server/utilities/completion#error-handling" Offer(Completions),
        "Completing for a prompt that does not exist draws error -32602.", "Look the prompt up first.";
    INPUTS_VALIDATED "completion/inputs-validated" [Must(R1, R5)] "server/utilities/completion#security" Offer(Completions),
        "A completion request is checked before anything is suggested.", "Validate `ref` and `argument` first.";
    MISSING_ARGUMENT_CODE "completion/missing-argument-code" [Should(R2, R5)] "server/utilities/completion#error-handling" Offer(Completions),
        "A completion request that lacks its `ref` or `argument` draws error -32602.", "Validate the params, and map a failure to -32602.";
}

pub(crate) fn on_reply(j: &mut Judge, reply: &Reply) {
    if reply.ask.method != Method::Complete {
        return;
    }
    let values = reply.complete().map_or(0, |result| wire::items(&result["completion"]["values"]).len());
    let place = "/result/completion/values";
    if values > 0 {
        j.check(&AT_MOST_100, values <= 100, || breach(format!("A completion has {values} values.")).at(place));
        if let Some(is_declared) = j.offers(Capability::Completions) {
            j.check(&DECLARED, is_declared, || {
                breach("The server completes arguments without advertising `completions`.").at(place)
            });
        }
    }
    match reply.ask.oddity {
        Some(Oddity::Unadvertised) if values == 0 => j.expect_code(&UNSUPPORTED_CODE, reply, wire::METHOD_NOT_FOUND),
        Some(Oddity::UnknownPrompt) => j.expect_code(&UNKNOWN_PROMPT_CODE, reply, wire::INVALID_PARAMS),
        Some(Oddity::InvalidParams) if j.connection.advertises(Capability::Completions) => {
            if values > 0 || reply.error().is_some() {
                j.check(&INPUTS_VALIDATED, values == 0, || reply.instead_of("an error"));
            }
            if values == 0 {
                j.expect_code(&MISSING_ARGUMENT_CODE, reply, wire::INVALID_PARAMS);
            }
        }
        _ => {}
    }
}
