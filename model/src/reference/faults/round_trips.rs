//! Faults in multi round-trip requests, by which a stateless server asks for input.

use super::{Fault, vocabulary::*};
use serde_json::Value;

const INPUT_REQUIRED_RESULT: &str = r#"{"resultType": "input_required", "requestState": "again"}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "mrtr/only-supported-methods",
        description: "Answers a completion with `input_required`.",
        conditions: &[],
        tweaks: &[Act(ResponseTo(Method::Complete), SucceedWith(INPUT_REQUIRED_RESULT))],
    },
    Fault {
        name: "mrtr/requests-or-state-present",
        description: "Asks for input without saying which.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("list_roots"), Remove("/result/inputRequests"))],
    },
    Fault {
        name: "mrtr/only-declared-capabilities",
        description: "Asks for roots whatever the request declares.",
        conditions: &[],
        tweaks: &[Switch(AssumesCapabilities)],
    },
    Fault {
        name: "mrtr/request-keys-unique",
        description: "Asks twice under one key.",
        conditions: &[],
        tweaks: &[Patch(InputRequired, Edit(repeat_key))],
    },
    Fault {
        name: "mrtr/request-kinds",
        description: "Asks for a ping.",
        conditions: &[],
        tweaks: &[Patch(InputRequired, Set("/result/inputRequests/alive", r#"{"method": "ping"}"#))],
    },
    Fault {
        name: "mrtr/state-untrusted",
        description: "Puts any state that it is sent into its result.",
        conditions: &[],
        tweaks: &[Switch(TrustsState)],
    },
    Fault {
        name: "mrtr/state-integrity",
        description: "Takes any state that it is sent.",
        conditions: &[Fixtures],
        tweaks: &[Switch(TrustsState)],
    },
    Fault {
        name: "mrtr/state-bound-to-request",
        description: "Takes a state that it signed for another tool.",
        conditions: &[],
        tweaks: &[Switch(StateFitsAnyRequest)],
    },
    Fault {
        name: "mrtr/state-bound-to-principal",
        description: "Takes a state that it signed for another caller.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(StateFitsAnyCaller)],
    },
    Fault {
        name: "mrtr/retry-not-assumed",
        description: "Refuses a call while another waits for its retry.",
        conditions: &[],
        tweaks: &[Switch(AwaitsRetry)],
    },
    Fault {
        name: "mrtr/responses-validated",
        description: "Succeeds on malformed responses.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::InvalidInput), SucceedWith(r#"{"content": []}"#))],
    },
    Fault {
        name: "mrtr/protocol-errors-reported",
        description: "Reports malformed responses as a tool's failure.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::InvalidInput), SucceedWith(r#"{"content": [], "isError": true}"#))],
    },
    Fault {
        name: "mrtr/extra-responses-ignored",
        description: "Refuses a response that it did not ask for.",
        conditions: &[],
        tweaks: &[Switch(RefusesExtraInput)],
    },
    Fault {
        name: "mrtr/missing-responses-asked-again",
        description: "Refuses a retry that lacks a response.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::MissingInput), ErrorCode(INVALID_PARAMS))],
    },
    Fault {
        name: "capability/missing-error",
        description: "Answers a missing capability with -32602.",
        conditions: &[],
        tweaks: &[Patch(
            ResponseAbout("list_roots"),
            Edit(|message, _| replace(message, "/error/code", INVALID_PARAMS)),
        )],
    },
    Fault {
        name: "capability/undeclared-not-relied-on",
        description: "Runs a tool that needs sampling for a client without it.",
        conditions: &[Fixtures],
        tweaks: &[Act(ResponseAbout("test_missing_capability"), SucceedWith(r#"{"content": []}"#))],
    },
];

/// A JSON value cannot hold a key twice, so the message becomes bare text.
fn repeat_key(message: &mut Value, _: &Value) {
    let twice = r#""inputRequests":{"roots":{"method":"roots/list"},"#;
    if message["result"]["inputRequests"].get("roots").is_some() {
        *message = message.to_string().replace(r#""inputRequests":{"#, twice).into();
    }
}
