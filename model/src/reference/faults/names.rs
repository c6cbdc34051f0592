//! Faults in reserved names, in tokens and ids, and in what `_meta` holds.

use super::{Fault, vocabulary::*};
use serde_json::Value;

const TRACKED_PING: &str =
    r#"{"jsonrpc": "2.0", "id": "a", "method": "ping", "params": {"_meta": {"progressToken": 1}}}"#;
const CANCELLATION_WITHOUT_ID: &str = r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {}}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "jsonrpc/rpc-prefix-reserved",
        description: "Sends the notification `rpc.ready`.",
        conditions: &[],
        tweaks: &[Act(TEMPLATE_LIST, SendBefore(r#"{"jsonrpc": "2.0", "method": "rpc.ready"}"#))],
    },
    Fault {
        name: "jsonrpc/error-message-concise",
        description: "Puts a stack trace in an error's message.",
        conditions: &[],
        tweaks: &[Patch(
            ResponseToOdd(Oddity::UnknownPrompt),
            Set("/error/message", r#""Unknown prompt.\n    at find\n    at serve""#),
        )],
    },
    Fault {
        name: "cancel/request-id-present",
        description: "Sends a cancellation that names no request.",
        conditions: &[],
        tweaks: &[Act(TEMPLATE_LIST, SendBefore(CANCELLATION_WITHOUT_ID))],
    },
    Fault {
        name: "progress/token-type",
        description: "Reports progress under the token 1.5.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::Progress), Set("/params/progressToken", "1.5"))],
    },
    Fault {
        name: "progress/token-unique",
        description: "Sends two requests with one progress token.",
        conditions: &[In(V2025_03_26)],
        tweaks: &[
            Patch(ReactionTo(Method::Initialized), Set("", TRACKED_PING)),
            Act(ReactionTo(Method::Initialized), SendCopyAfter(Set("/id", r#""b""#))),
        ],
    },
    Fault {
        name: "meta/prefix-reverse-dns",
        description: "Sends the `_meta` key `example.com/note`.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Set("/result/_meta/example.com~1note", "1"))],
    },
    Fault {
        name: "meta/reserved-prefix-any-label",
        description: "Sends the `_meta` key `tools.mcp.com/note`.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Set("/result/_meta/tools.mcp.com~1note", "1"))],
    },
    Fault {
        name: "meta/reserved-prefix-second-label",
        description: "Sends the `_meta` key `dev.mcp/note`.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Set("/result/_meta/dev.mcp~1note", "1"))],
    },
    Fault {
        name: "meta/trace-context-format",
        description: "Sends a bare trace id as `traceparent`.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Set("/result/_meta/traceparent", r#""0af7651916cd43dd8448eb211c80319c""#))],
    },
    Fault {
        name: "meta/identity-does-not-steer",
        description: "Lists fewer tools for any client but mcproof.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListTools), Edit(favour_one_client))],
    },
    Fault {
        name: "stateless/no-connection-affinity",
        description: "Accepts only the cursors that this process gave out.",
        conditions: &[],
        tweaks: &[Switch(CursorsDifferByProcess)],
    },
];

fn favour_one_client(message: &mut Value, params: &Value) {
    let is_other = params["_meta"][CLIENT_INFO]["name"].as_str().is_some_and(|name| name != "mcproof");
    if let Some(Value::Array(tools)) = message.pointer_mut("/result/tools")
        && is_other
    {
        tools.pop();
    }
}
