//! Prompts. The rules about their list are checked in [`super::listing`], and those about content in [`super::fields`].

use crate::{Method, Oddity, protocol::Response, rule::prelude::*, rules::Judge, wire};

pub static RULES: &[&Rule] = &[
    &DECLARED,
    &LIST_ANSWERED,
    &NAME_UNIQUE,
    &UNKNOWN_NAME_CODE,
    &ARGUMENTS_VALIDATED,
    &MISSING_ARGUMENT_CODE,
    &IMAGE_ENCODED,
    &AUDIO_ENCODED,
    &EMBEDDED_COMPLETE,
];

pub static DECLARED: Rule = Rule {
    id: "prompts/capability-declared",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#capabilities"),
    need: Need::Offer(Capability::Prompts),
    summary: "A server that has prompts advertises `prompts`. Hosts never list them otherwise.",
    fix: "Add `prompts: {}` to the capabilities.",
};

pub static LIST_ANSWERED: Rule = Rule {
    id: "prompts/list-answered",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY), (Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#capabilities"),
    need: Need::Offer(Capability::Prompts),
    summary: "A server that advertises `prompts` answers `prompts/list`.",
    fix: "Return a list, even an empty one, or drop the capability.",
};

pub static NAME_UNIQUE: Rule = Rule {
    id: "prompts/name-unique",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#prompt"),
    need: Need::ServerThat("has two prompts"),
    summary: "No two prompts share a name.",
    fix: "Rename one of them.",
};

pub static IMAGE_ENCODED: Rule = Rule {
    id: "prompts/image-encoded",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#image-content"),
    need: Need::ServerThat("has a prompt with an image"),
    summary: "An image in a prompt is base64 and has a valid MIME type.",
    fix: "Encode the bytes in standard base64, and give a type such as `image/png`.",
};

pub static AUDIO_ENCODED: Rule = Rule {
    id: "prompts/audio-encoded",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#audio-content"),
    need: Need::ServerThat("has a prompt with audio"),
    summary: "Audio in a prompt is base64 and has a valid MIME type.",
    fix: "Encode the bytes in standard base64, and give a type such as `audio/wav`.",
};

pub static EMBEDDED_COMPLETE: Rule = Rule {
    id: "prompts/embedded-resource-complete",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#embedded-resources"),
    need: Need::ServerThat("has a prompt that embeds a resource"),
    summary: "A resource embedded in a prompt has a MIME type beside its URI and content.",
    fix: "Add `mimeType`.",
};

pub static UNKNOWN_NAME_CODE: Rule = Rule {
    id: "prompts/unknown-name-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#error-handling"),
    need: Need::Offer(Capability::Prompts),
    summary: "Asking for a prompt that does not exist draws error -32602.",
    fix: "Look the name up first, and raise -32602.",
};

pub static ARGUMENTS_VALIDATED: Rule = Rule {
    id: "prompts/arguments-validated",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#implementation-considerations"),
    need: Need::ServerThat("has a prompt with a required argument"),
    summary: "A prompt is not rendered without its required arguments.",
    fix: "Check the arguments first, or mark this one as optional.",
};

pub static MISSING_ARGUMENT_CODE: Rule = Rule {
    id: "prompts/missing-argument-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#error-handling"),
    need: Need::ServerThat("has a prompt with a required argument"),
    summary: "Leaving out a required argument draws error -32602.",
    fix: "Raise -32602, and name the argument.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    // A server may ask for what is missing instead of refusing.
    let is_unfinished = response.result().is_some() && response.complete().is_none();
    if response.request.method != Method::GetPrompt || is_unfinished {
        return;
    }

    if response.is(Oddity::UnknownPrompt) {
        judge.expect_code(&UNKNOWN_NAME_CODE, response, wire::INVALID_PARAMS);
    }

    if response.is(Oddity::MissingArgument) {
        let is_refused = response.result().is_none();
        if judge.check(&ARGUMENTS_VALIDATED, is_refused, || response.instead_of("an error")) {
            judge.expect_code(&MISSING_ARGUMENT_CODE, response, wire::INVALID_PARAMS);
        }
    }
}
