//! What each tool or prompt that needs input asks its client.

use super::{server::Call, world::record};
use crate::{Capability, Method, Revision};
use serde_json::{Value, json};

/// Questions that are asked together, each under its key. A session gets only the first.
pub(super) type Round = Vec<(&'static str, Value)>;

pub(super) struct Script {
    pub rounds: Vec<Round>,
    /// Its `input_required` results carry a signed `requestState`.
    pub has_state: bool,
}

pub(super) fn question(method: Method, params: Value) -> Value {
    json!({"method": method.name(), "params": params})
}

pub(super) fn roots() -> Value {
    question(Method::ListRoots, json!({}))
}

fn form(message: &str, fields: Value, required: &[&str]) -> Value {
    question(Method::Elicit, json!({"message": message, "requestedSchema": record(fields, required)}))
}

fn field(name: &str, kind: &str) -> Value {
    form(&format!("Please fill in `{name}`."), json!({name: {"type": kind}}), &[name])
}

/// The id is put in when it is sent.
pub(super) fn visit() -> Value {
    question(Method::Elicit, json!({"mode": "url", "message": "Please sign in.", "url": "https://sign-in.invalid/"}))
}

fn sample(words: &str) -> Value {
    let messages = json!([{"role": "user", "content": {"type": "text", "text": words}}]);
    question(Method::CreateMessage, json!({"messages": messages, "maxTokens": 100}))
}

/// The last turn of a tool loop.
fn sample_with_tools() -> Value {
    let mut request = sample("Summarize the counter.");
    let count = record(json!({"count": {"type": "integer"}}), &["count"]);
    let result = json!({"type": "tool_result", "toolUseId": "use-1", "content": [], "structuredContent": {"count": 1}});
    request["params"]["tools"] = json!([{"name": "count", "inputSchema": {"type": "object"}, "outputSchema": count}]);
    request["params"]["messages"] = json!([
        request["params"]["messages"][0],
        {"role": "assistant", "content": [{"type": "tool_use", "id": "use-1", "name": "count", "input": {}}]},
        {"role": "user", "content": [result]},
    ]);
    request
}

fn defaults() -> Value {
    json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    })
}

fn choices() -> Value {
    let plain = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled = json!([{"const": "value1", "title": "One"}, {"const": "value2", "title": "Two"}]);
    json!({
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    })
}

impl Script {
    pub fn of(role: &str, call: &Call) -> Option<Self> {
        let argument = |name| crate::wire::text(&call.params["arguments"][name]);
        let has_tools = call.client.has(Capability::SamplingTools) && call.revision >= Revision::V2025_11_25;
        let one = |key, question| vec![vec![(key, question)]];
        let (has_state, rounds) = match role.strip_prefix("test_input_required_result_").unwrap_or(role) {
            "list_roots" => (false, one("roots", roots())),
            "ask_name" => (true, one("name", field("name", "string"))),
            "summarize" if has_tools => (true, one("summary", sample_with_tools())),
            "summarize" => (true, one("summary", sample("Summarize the counter."))),
            "sign_in" => (false, one("visit", visit())),
            "test_sampling" => (false, one("", sample(argument("prompt")))),
            "test_elicitation" => {
                let fields = json!({"username": {"type": "string"}, "email": {"type": "string"}});
                (false, one("", form(argument("message"), fields, &["username", "email"])))
            }
            "test_elicitation_sep1034_defaults" => (false, one("", form("Check these.", defaults(), &[]))),
            "test_elicitation_sep1330_enums" => (false, one("", form("Choose.", choices(), &[]))),
            "elicitation" | "test_streaming_elicitation" => (false, one("user_name", field("name", "string"))),
            "prompt" => (false, one("user_context", field("context", "string"))),
            "sampling" | "capabilities" | "test_missing_capability" => (false, one("answer", sample("Say hello."))),
            "request_state" | "tampered_state" => (true, one("confirm", field("ok", "boolean"))),
            "multiple_inputs" => {
                let name = field("name", "string");
                (true, vec![vec![("user_name", name), ("greeting", sample("Say hello.")), ("client_roots", roots())]])
            }
            "multi_round" => {
                (true, [one("step1", field("name", "string")), one("step2", field("color", "string"))].concat())
            }
            _ => return None,
        };
        Some(Self { rounds, has_state })
    }
}
