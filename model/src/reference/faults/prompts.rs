//! Faults in prompts, and in the completion of arguments.

use super::{Fault, vocabulary::*};
use serde_json::Value;

const GREETING_TO_UNDEFINED: &str =
    r#"{"messages": [{"role": "user", "content": {"type": "text", "text": "Say hello to undefined."}}]}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "prompts/capability-declared",
        description: "Lists prompts without advertising them.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(Handshake, Remove("/result/capabilities/prompts"))],
    },
    Fault {
        name: "prompts/list-answered",
        description: "Advertises prompts, and fails to list them.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListPrompts), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "prompts/name-unique",
        description: "Has two prompts named `picture`.",
        conditions: &[],
        tweaks: &[Redefine("plain", Set("/name", r#""picture""#))],
    },
    Fault {
        name: "prompts/unknown-name-code",
        description: "Answers an unknown prompt with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOddUse(Oddity::UnknownPrompt, Method::GetPrompt), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "prompts/arguments-validated",
        description: "Renders a prompt without its required argument.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::MissingArgument), SucceedWith(GREETING_TO_UNDEFINED))],
    },
    Fault {
        name: "prompts/missing-argument-code",
        description: "Answers a missing argument with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::MissingArgument), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "prompts/image-encoded",
        description: "Has an image that is not base64.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("picture"), Set("/result/messages/0/content/data", NOT_BASE64))],
    },
    Fault {
        name: "prompts/audio-encoded",
        description: "Gives audio the MIME type `wav`.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("sound"), Set("/result/messages/0/content/mimeType", r#""wav""#))],
    },
    Fault {
        name: "prompts/embedded-resource-complete",
        description: "Embeds a resource with no MIME type.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("quote"), Remove("/result/messages/0/content/resource/mimeType"))],
    },
    Fault {
        name: "completion/capability-declared",
        description: "Completes without advertising it.",
        conditions: &[],
        tweaks: &[Patch(Handshake, Remove("/result/capabilities/completions"))],
    },
    Fault {
        name: "completion/at-most-100",
        description: "Returns 101 values.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::Complete), Edit(add_too_many_values))],
    },
    Fault {
        name: "completion/unsupported-code",
        description: "Has no completions, and answers a request for one with -32603.",
        conditions: &[],
        tweaks: &[
            Withhold(Capability::Completions),
            Patch(ResponseToOdd(Oddity::Unadvertised), ErrorCode(INTERNAL_ERROR)),
        ],
    },
    Fault {
        name: "completion/unknown-prompt-code",
        description: "Completes for a prompt that does not exist.",
        conditions: &[],
        tweaks: &[Act(
            ResponseToOddUse(Oddity::UnknownPrompt, Method::Complete),
            SucceedWith(r#"{"completion": {"values": []}}"#),
        )],
    },
    Fault {
        name: "completion/missing-argument-code",
        description: "Answers a malformed completion request with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOddUse(Oddity::InvalidParams, Method::Complete), ErrorCode(INTERNAL_ERROR))],
    },
];

fn add_too_many_values(message: &mut Value, _: &Value) {
    let values = (0..=100).map(|number| number.to_string()).collect();
    message["result"]["completion"] = object([("values", values)]);
}
