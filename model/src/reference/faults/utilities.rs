//! Faults in logging, progress and cancellation.

use super::{Fault, vocabulary::*};
use serde_json::Value;

const CANCELLATION: &str =
    r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "other"}}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "logging/capability-declared",
        description: "Logs without advertising it.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(Handshake, Remove("/result/capabilities/logging"))],
    },
    Fault {
        name: "logging/set-level-answered",
        description: "Advertises logging, and does not know `logging/setLevel`.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::SetLevel), ErrorCode(METHOD_NOT_FOUND))],
    },
    Fault {
        name: "logging/set-level-respected",
        description: "Logs at every level, whichever is set.",
        conditions: &[],
        tweaks: &[Switch(IgnoresLogLevel)],
    },
    Fault {
        name: "logging/invalid-level-code",
        description: "Answers a level that does not exist with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::InvalidLogLevel), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "logging/only-when-requested",
        description: "Logs for a request that names no level.",
        conditions: &[],
        tweaks: &[Switch(LogsUnasked)],
    },
    Fault {
        name: "logging/request-level-respected",
        description: "Logs at every level, whichever the request names.",
        conditions: &[],
        tweaks: &[Switch(IgnoresLogLevel)],
    },
    Fault {
        name: "logging/on-own-request-stream",
        description: "Tags log messages as a subscription's.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::Log), Edit(tag_as_subscription))],
    },
    Fault {
        name: "logging/before-response",
        description: "Logs after the response.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::Log), DelayMs(0))],
    },
    Fault {
        name: "progress/increases",
        description: "Reports the same progress each time.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::Progress), Set("/params/progress", "1"))],
    },
    Fault {
        name: "progress/token-from-live-request",
        description: "Reports progress under a token of its own.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::Progress), Set("/params/progressToken", r#""job""#))],
    },
    Fault {
        name: "progress/stops-on-completion",
        description: "Reports progress after the response.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::Progress), DelayMs(0))],
    },
    Fault {
        name: "listen/no-request-scoped-notifications",
        description: "Tags progress as a subscription's.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::Progress), Edit(tag_as_subscription))],
    },
    Fault {
        name: "cancel/no-response",
        description: "Answers a cancelled call with an error.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Switch(AnswersCancelled)],
    },
    Fault {
        name: "cancel/no-response:id-zero",
        description: "Cannot cancel the request with the id 0.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Switch(IgnoresCancellationOfZero)],
    },
    Fault {
        name: "cancel/stdio-silence-afterwards",
        description: "Answers a cancelled call with an error.",
        conditions: &[],
        tweaks: &[Switch(AnswersCancelled)],
    },
    Fault {
        name: "cancel/races-tolerated",
        description: "Answers the cancellation of a finished request with an error.",
        conditions: &[],
        tweaks: &[Switch(RefusesLateCancellation)],
    },
    Fault {
        name: "cancel/invalid-ignored",
        description: "Answers the cancellation of an unknown request with an error.",
        conditions: &[],
        tweaks: &[Switch(RefusesUnknownCancellation)],
    },
    Fault {
        name: "cancel/server-only-for-listen",
        description: "Cancels a request that is no subscription.",
        conditions: &[],
        tweaks: &[Act(ResponseTo(Method::ListTemplates), SendBefore(CANCELLATION))],
    },
    Fault {
        name: "cancel/names-own-live-request",
        description: "Cancels a request that it never sent.",
        conditions: &[],
        tweaks: &[Act(ResponseTo(Method::ListTemplates), SendBefore(CANCELLATION))],
    },
];

fn tag_as_subscription(message: &mut Value, _: &Value) {
    message["params"]["_meta"][SUBSCRIPTION_ID] = "listener".into();
}
