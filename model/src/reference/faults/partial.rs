//! Faults that keep a clause where it is most often tried, and break it for another method, value or moment.

use super::{table, vocabulary::*};
use serde_json::{Value, json};

const NEEDS_INITIALIZE: &str = r#"{"code": -32600, "message": "Send `initialize` first."}"#;
const REFUSED_BATCH: &str = r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "Not an object."}}"#;

table! {
    "robustness/no-crash:null" "Dies on the line `null`.": Switch(CrashesOnNull);
    "jsonrpc/response-id-matches:in-errors" "Gives an error a null id in place of 0 or \"\".": Patch(Odd(Oddity::UnknownMethod), With(lose_falsy_id));
    "jsonrpc/notification-not-answered:known-method" "Answers `tools/list` even when it has no id.": Patch(Heard(Method::ListTools), Set("", r#"{"jsonrpc": "2.0", "id": null, "result": {"tools": []}}"#));
    "jsonrpc/unknown-method-is-error:known-prefix" "Answers any method under `tools/` with a result.": Patch(Odd(Oddity::UnknownMethod), With(serve_by_prefix));
    "jsonrpc/unreadable-id-is-null:no-message" "Gives the id 0 to the error for JSON that is no message.": Patch(Odd(Oddity::InvalidEnvelope), With(default_id));
    "batch/accepted:notifications" "Refuses every array, even one of notifications.": Patch(Batch, Set("", REFUSED_BATCH));
    "version/counter-offer:older" "Agrees to any version that is older than its latest.": Patch(Reply(Method::Initialize), With(agree_to_older));
    "version/unsupported-error:call" [Calls] "Checks the version of every request but a call.":
        Act(OddFor(Oddity::UnsupportedVersion, Method::CallTool), Succeed(r#"{"content": []}"#));
    "version/unsupported-error:legacy" [ModernOnly] "Serves a request in 2025-11-25, which it does not implement.":
        Patch(Odd(Oddity::UnsupportedVersion), With(serve_legacy));
    "meta/missing-field-rejected:read" "Checks `_meta` on every request but a read.":
        Act(OddFor(Oddity::MissingMeta, Method::ReadResource), Succeed(r#"{"contents": []}"#));
    "stateless/no-connection-context:handshake" "Asks for `initialize` before it looks a tool up.": Patch(Odd(Oddity::UnknownTool), Set("/error", NEEDS_INITIALIZE));
    "mrtr/only-declared-capabilities:remembered" "Asks for roots once any request has declared them.": Switch(RemembersRoots);
    "elicitation/mode-declared:form" "Sends a form to a client that takes only URLs.": Switch(AssumesForms);
    "cancel/invalid-ignored:near-miss" [Calls] "Ends the request 7 when \"07\" is cancelled.": Switch(CancelsByNumber);
    "progress/token-from-live-request:as-text" "Turns a progress token that is a number into a string.": Patch(Sent(Method::Progress), With(token_as_text));
    "listen/only-requested-types:tools" "Announces changes of tools to every subscription.": Switch(AnnouncesToolsToAll);
    "resources/capability-declared:templates" [In(V2025_11_25)] "Has only templates, and does not advertise resources.":
        Patch(Greeting, Remove("/result/capabilities/resources")), Patch(Reply(Method::ListResources), Set("/result", r#"{"resources": []}"#));
    "resources/not-found-never-empty:own-scheme" "Answers a missing resource of its own scheme with empty contents.":
        Patch(Odd(Oddity::UnknownResource), With(empty_in_own_scheme));
}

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

fn default_id(message: &mut Value, _: &Value) {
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
