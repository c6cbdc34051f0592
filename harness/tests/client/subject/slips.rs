//! The faults that only spoil a message or its headers, and the subject's answers to the server.

use super::{breaks, fault, link::Headers};
use mcproof_model::wire;
use serde_json::{Value, json};

fn remove(value: &mut Value, member: &str) {
    value.as_object_mut().map(|members| members.remove(member));
}

pub fn spoil_message(message: &mut Value) {
    let method = message["method"].as_str().unwrap_or("response").to_owned();
    let is_retry = message["params"]["inputResponses"].is_object();

    match (fault(), method.as_str()) {
        ("jsonrpc/version-field", "tools/call") => remove(message, "jsonrpc"),
        ("jsonrpc/params-structured", "tools/call") => message["params"] = json!([]),
        ("jsonrpc/request-id-type", "tools/call") => message["id"] = 1.5.into(),
        ("jsonrpc/notification-has-no-id", "notifications/initialized") => message["id"] = 99.into(),
        ("schema/message-valid", "tools/call") => message["params"]["arguments"] = "none".into(),
        ("meta/request-fields-present", "tools/call") => {
            remove(&mut message["params"]["_meta"], wire::CLIENT_CAPABILITIES)
        }
        ("meta/client-info-present", _) => remove(&mut message["params"]["_meta"], wire::CLIENT_INFO),
        ("meta/prefix-format", "tools/call") => message["params"]["_meta"]["1../a"] = 1.into(),
        ("meta/name-format", "tools/call") => message["params"]["_meta"]["-a-"] = 1.into(),

        ("batch/initialize-alone", "initialize") => *message = json!([message]),
        ("batch/not-sent" | "http/body-single-message" | "http/body-request-or-notification", "tools/call") => {
            *message = json!([message]);
        }
        ("http/body-single-or-batch", "tools/call") => *message = json!([message, wire::result(77.into(), json!({}))]),

        ("cancel/request-id-present", "notifications/cancelled") => message["params"] = json!({}),
        ("cancel/stdio-by-notification", "notifications/cancelled") => message["method"] = "$/cancelRequest".into(),
        ("cancel/names-own-live-request" | "cancel/names-client-live-request", "notifications/cancelled") => {
            message["params"]["requestId"] = message["params"]["requestId"].to_string().into();
        }

        ("mrtr/client-supplies-inputs", _) if is_retry => message["params"]["inputResponses"] = json!({}),
        ("mrtr/client-echoes-state", _) if is_retry => remove(&mut message["params"], "requestState"),
        ("mrtr/client-invents-no-state", _) if is_retry => message["params"]["requestState"] = "".into(),
        ("pagination/cursor-opaque", "tools/list") if message["params"]["cursor"].is_string() => {
            message["params"]["cursor"] = wire::text(&message["params"]["cursor"]).replace('+', " ").into();
        }
        ("tasks/tool-needs-server-capability" | "tasks/client-obeys-task-support", "tools/call") => {
            message["params"]["task"] = json!({});
        }

        ("jsonrpc/response-id-matches", "response") => message["id"] = 999.into(),
        ("jsonrpc/result-xor-error", "response") => message["error"] = Value::Null,
        ("jsonrpc/error-code-and-message", "response") if message["error"].is_object() => {
            message["error"] = "no".into()
        }
        _ => {}
    }
}

pub fn spoil_headers(verb: &str, headers: &mut Headers) {
    let mut set = |name: &str, value: &str| drop(headers.insert(name.into(), value.into()));
    match (fault(), verb) {
        ("http/post-accept-header", "POST") | ("http/get-accept-header", "GET") => set("accept", "application/json"),
        ("http/version-header-is-negotiated", _) => set("mcp-protocol-version", "2025-06-18"),
        ("headers/param-omitted-when-absent", _) => set("mcp-param-note", "null"),
        _ => {}
    }

    let lacking = match (fault(), verb) {
        ("http/version-header-sent" | "headers/version-sent", _) => "mcp-protocol-version",
        ("session/client-sends-id", _) => "mcp-session-id",
        ("headers/method-sent", _) => "mcp-method",
        ("headers/name-sent", _) => "mcp-name",
        ("headers/param-mirrored", _) => "mcp-param-count",
        ("http/resume-with-last-event-id", _) => "last-event-id",
        ("auth/bearer-on-every-request", "GET") => "authorization",
        _ => return,
    };
    headers.remove(lacking);
}

pub fn capabilities() -> Value {
    let mut declared = json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {}});
    if let Some(feature) = fault().strip_suffix("/capability-declared") {
        remove(&mut declared, feature);
    }
    if breaks("sampling/tool-choice-obeyed") {
        declared["sampling"]["tools"] = json!({});
    }
    declared
}

/// A result, or an error code.
pub fn answer(method: &str, params: &Value) -> Result<Value, i64> {
    match method {
        "ping" if breaks("ping/answered-empty") => Ok(json!({"pong": true})),
        "ping" => Ok(json!({})),

        "roots/list" => match fault() {
            "roots/client-error-codes" => Err(wire::INVALID_REQUEST),
            "roots/uri-is-file" => Ok(json!({"roots": [{"uri": "/work"}]})),
            "roots/list-changed-sent" => Ok(json!({"roots": [{"uri": format!("file:///{}", fastrand::u64(..))}]})),
            _ => Ok(json!({"roots": [{"uri": "file:///notes"}]})),
        },
        "sampling/createMessage" => sample(params),
        "elicitation/create" => elicit(params),
        _ => Err(wire::METHOD_NOT_FOUND),
    }
}

fn sample(params: &Value) -> Result<Value, i64> {
    let takes_tools = breaks("sampling/client-refuses-undeclared-tools") || breaks("sampling/tool-choice-obeyed");
    let is_unbalanced = params["messages"][0]["content"]["type"] == "tool_use";

    if (params.get("tools").is_some() && !takes_tools) || (is_unbalanced && !breaks("sampling/client-error-codes")) {
        Err(wire::INVALID_PARAMS)
    } else if breaks("sampling/client-reports-failure") {
        Ok(json!({"isError": true}))
    } else {
        Ok(json!({"role": "assistant", "model": "none", "content": {"type": "text", "text": "Hello."}}))
    }
}

fn elicit(params: &Value) -> Result<Value, i64> {
    if breaks("elicitation/client-supports-a-mode") {
        return Err(wire::METHOD_NOT_FOUND);
    }
    if params["mode"] == "url" && !breaks("elicitation/client-refuses-undeclared-mode") {
        return Err(wire::INVALID_PARAMS);
    }

    let mut content = json!({});
    for (name, field) in wire::members(&params["requestedSchema"]["properties"]) {
        match field.get("default") {
            _ if breaks("elicitation/client-applies-defaults") => {}
            Some(default) if breaks("elicitation/client-content-matches-schema") => {
                content[name] = default.to_string().into()
            }
            Some(default) => content[name] = default.clone(),
            None => {}
        }
    }
    Ok(json!({"action": "accept", "content": content}))
}
