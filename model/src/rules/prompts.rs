//! Prompts.

use crate::{
    Method, Oddity,
    judge::{Judge, Reply},
    rule::rules,
    state::Item,
    wire,
};
use serde_json::Value;

rules! {
    DECLARED "prompts/capability-declared" [Must(R1, R5)] "server/prompts#capabilities" Offer(Prompts),
        "A server that has prompts advertises `prompts`. Hosts never list them otherwise.", "Add `prompts: {}` to the capabilities.";
    LIST_ANSWERED "prompts/list-answered" [Should(R1, R4), Must(R5, R5)] "server/prompts#capabilities" Offer(Prompts),
        "A server that advertises `prompts` answers `prompts/list`.", "Return a list, even an empty one, or drop the capability.";
    NAME_UNIQUE "prompts/name-unique" [Should(R1, R5)] "server/prompts#prompt" Sight("has two prompts"),
        "No two prompts share a name.", "Rename one of them.";
    UNKNOWN_NAME_CODE "prompts/unknown-name-code" [Should(R1, R5)] "server/prompts#error-handling" Offer(Prompts),
        "Asking for a prompt that does not exist draws error -32602.", "Look the name up first, and raise -32602.";
    ARGUMENTS_VALIDATED "prompts/arguments-validated" [Should(R1, R5)] "server/prompts#implementation-considerations" Sight("has a prompt with a required argument"),
        "A prompt is not rendered without its required arguments.", "Check the arguments first, or mark this one as optional.";
    MISSING_ARGUMENT_CODE "prompts/missing-argument-code" [Should(R1, R5)] "server/prompts#error-handling" Sight("has a prompt with a required argument"),
        "Leaving out a required argument draws error -32602.", "Raise -32602, and name the argument.";
    IMAGE_ENCODED "prompts/image-encoded" [Must(R1, R5)] "server/prompts#image-content" Sight("has a prompt with an image"),
        "An image in a prompt is base64 and has a valid MIME type.", "Encode the bytes in standard base64, and give a type such as `image/png`.";
    AUDIO_ENCODED "prompts/audio-encoded" [Must(R2, R5)] "server/prompts#audio-content" Sight("has a prompt with audio"),
        "Audio in a prompt is base64 and has a valid MIME type.", "Encode the bytes in standard base64, and give a type such as `audio/wav`.";
    EMBEDDED_COMPLETE "prompts/embedded-resource-complete" [Must(R1, R5)] "server/prompts#embedded-resources" Sight("has a prompt that embeds a resource"),
        "A resource embedded in a prompt has a MIME type beside its URI and content.", "Add `mimeType`.";
}

pub(crate) fn on_listed(prompt: &Value) -> Item {
    let required = wire::items(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true);
    Item { required: required.map(|argument| wire::text(&argument["name"]).into()).collect(), ..Item::default() }
}

pub(crate) fn on_reply(j: &mut Judge, reply: &Reply) {
    // A server may ask for what is missing instead of refusing.
    if reply.ask.method != Method::GetPrompt || reply.result().is_some() && reply.complete().is_none() {
        return;
    }
    if reply.is(Oddity::UnknownPrompt) {
        j.expect_code(&UNKNOWN_NAME_CODE, reply, wire::INVALID_PARAMS);
    } else if reply.is(Oddity::MissingArgument)
        && j.check(&ARGUMENTS_VALIDATED, reply.result().is_none(), || reply.instead_of("an error"))
    {
        j.expect_code(&MISSING_ARGUMENT_CODE, reply, wire::INVALID_PARAMS);
    }
}
