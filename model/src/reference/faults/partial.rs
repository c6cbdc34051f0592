//! Faults that keep a clause where it is most often tried, and break it for another method, value or moment.

use super::{Fault, vocabulary::*};
use serde_json::{Value, json};

const NEEDS_INITIALIZE: &str = r#"{"code": -32600, "message": "Send `initialize` first."}"#;
const REFUSED_BATCH: &str = r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "Not an object."}}"#;
const NULL_ID_LIST: &str = r#"{"jsonrpc": "2.0", "id": null, "result": {"tools": []}}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "robustness/no-crash:null",
        description: "Dies on the line `null`.",
        conditions: &[],
        tweaks: &[Switch(CrashesOnNull)],
    },
    Fault {
        name: "jsonrpc/response-id-matches:in-errors",
        description: "Gives an error a null id in place of 0 or \"\".",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnknownMethod), Edit(lose_falsy_id))],
    },
    Fault {
        name: "jsonrpc/notification-not-answered:known-method",
        description: "Answers `tools/list` even when it has no id.",
        conditions: &[],
        tweaks: &[Patch(ReactionTo(Method::ListTools), Set("", NULL_ID_LIST))],
    },
    Fault {
        name: "jsonrpc/unknown-method-is-error:known-prefix",
        description: "Answers any method under `tools/` with a result.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnknownMethod), Edit(serve_by_prefix))],
    },
    Fault {
        name: "jsonrpc/unreadable-id-is-null:no-message",
        description: "Gives the id 0 to the error for JSON that is no message.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::InvalidEnvelope), Edit(make_up_id))],
    },
    Fault {
        name: "batch/accepted:notifications",
        description: "Refuses every array, even one of notifications.",
        conditions: &[],
        tweaks: &[Patch(BatchResponse, Set("", REFUSED_BATCH))],
    },
    Fault {
        name: "version/counter-offer:older",
        description: "Agrees to any version that is older than its latest.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::Initialize), Edit(agree_to_older))],
    },
    Fault {
        name: "version/unsupported-error:call",
        description: "Checks the version of every request but a call.",
        conditions: &[ToolCalls],
        tweaks: &[Act(
            ResponseToOddUse(Oddity::UnsupportedVersion, Method::CallTool),
            SucceedWith(r#"{"content": []}"#),
        )],
    },
    Fault {
        name: "version/unsupported-error:legacy",
        description: "Serves a request in 2025-11-25, which it does not implement.",
        conditions: &[ModernOnly],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnsupportedVersion), Edit(serve_legacy))],
    },
    Fault {
        name: "meta/missing-field-rejected:read",
        description: "Checks `_meta` on every request but a read.",
        conditions: &[],
        tweaks: &[Act(ResponseToOddUse(Oddity::MissingMeta, Method::ReadResource), SucceedWith(r#"{"contents": []}"#))],
    },
    Fault {
        name: "stateless/no-connection-context:handshake",
        description: "Asks for `initialize` before it looks a tool up.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnknownTool), Set("/error", NEEDS_INITIALIZE))],
    },
    Fault {
        name: "mrtr/only-declared-capabilities:remembered",
        description: "Asks for roots once any request has declared them.",
        conditions: &[],
        tweaks: &[Switch(RemembersRoots)],
    },
    Fault {
        name: "elicitation/mode-declared:form",
        description: "Sends a form to a client that takes only URLs.",
        conditions: &[],
        tweaks: &[Switch(AssumesForms)],
    },
    Fault {
        name: "cancel/invalid-ignored:near-miss",
        description: "Ends the request 7 when \"07\" is cancelled.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(CancelsByNumber)],
    },
    Fault {
        name: "progress/token-from-live-request:as-text",
        description: "Turns a progress token that is a number into a string.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::Progress), Edit(token_as_text))],
    },
    Fault {
        name: "listen/only-requested-types:tools",
        description: "Announces changes of tools to every subscription.",
        conditions: &[],
        tweaks: &[Switch(AnnouncesToolsToAll)],
    },
    Fault {
        name: "resources/capability-declared:templates",
        description: "Has only templates, and does not advertise resources.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[
            Patch(Handshake, Remove("/result/capabilities/resources")),
            Patch(ResponseTo(Method::ListResources), Set("/result", r#"{"resources": []}"#)),
        ],
    },
    Fault {
        name: "resources/not-found-never-empty:own-scheme",
        description: "Answers a missing resource of its own scheme with empty contents.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnknownResource), Edit(empty_in_own_scheme))],
    },
];

fn succeed(message: &mut Value, mut content: Value) {
    content["resultType"] = "complete".into();
    *message = result(message["id"].take(), content);
}

fn lose_falsy_id(message: &mut Value, _: &Value) {
    if is_falsy(&message["id"]) {
        message["id"] = Value::Null;
    }
}

fn serve_by_prefix(message: &mut Value, _: &Value) {
    if text(&message["error"]["message"]).contains("tools/") {
        succeed(message, json!({}));
    }
}

fn make_up_id(message: &mut Value, _: &Value) {
    if message["id"].is_null() {
        message["id"] = 0.into();
    }
}

fn agree_to_older(message: &mut Value, params: &Value) {
    message["result"]["protocolVersion"] = text(&params["protocolVersion"]).min(V2025_11_25.date()).into();
}

fn serve_legacy(message: &mut Value, params: &Value) {
    if params["_meta"][PROTOCOL_VERSION] == V2025_11_25.date() {
        succeed(message, json!({}));
    }
}

fn token_as_text(message: &mut Value, _: &Value) {
    let token = &mut message["params"]["progressToken"];
    if token.is_number() {
        *token = token.to_string().into();
    }
}

fn empty_in_own_scheme(message: &mut Value, params: &Value) {
    if text(&params["uri"]).starts_with("ref://") {
        succeed(message, json!({"contents": [], "ttlMs": 0, "cacheScope": "private"}));
    }
}
