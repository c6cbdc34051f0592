//! The probe that is tried first for every fault: one message of each kind, legal or not.

use super::{NOTE, Probe, cancel_id, request_with_id};
use crate::{
    ABSENT, ListKind, Method, Revision, canary,
    explore::{step::*, world::singly},
    wire,
};
use serde_json::{Value, json};

pub fn probes(revision: Revision) -> Vec<Probe> {
    let steps = [calls(), reads_and_prompts(), other_requests(revision), whole_messages(revision)].concat();
    vec![Probe::new(revision, &[""], 1, singly(steps)).after([list(ListKind::Resources), list(ListKind::Prompts)])]
}

fn calls() -> Vec<Step> {
    let with_meta = |name: &str, meta: Value| request(Method::CallTool, json!({"name": name, "_meta": meta}));

    let mut steps = vec![
        call_with("add", json!({"a": 1, "b": 2})),
        call_with("echo", json!({"text": "a"})),
        call_with("job", json!({"owner": "a"})),
        call_with("route", json!({"region": "a", "parcel": {"label": ""}})),
        with_meta("report", json!({"progressToken": "p", wire::LOG_LEVEL: "error"})),
        with_meta("report", json!({"progressToken": 1})),
        with_meta("fail", json!({wire::PROTOCOL_VERSION: Revision::NEWEST_LEGACY})),
        with_meta("list_roots", json!({wire::CLIENT_CAPABILITIES: {"roots": {}}})),
        with_meta("fail", json!({wire::LOG_LEVEL: "loud"})),
        with_meta("fail", json!({wire::PROTOCOL_VERSION: "1999-01-01"})),
    ];
    steps.extend(["echo", "fail", "media", "report", "list_roots", "add_extras", ABSENT].map(call));
    steps
}

fn reads_and_prompts() -> Vec<Step> {
    let mut steps =
        vec![read(&format!("file:///notes/../{}", canary::NAME)), read(&format!("file:///notes//{}", canary::NAME))];
    steps.extend(["ref://greeting", "ref://logo", "ref://mcproof-absent"].map(read));
    steps.extend(["greet", "picture", "plain", "quote", "sound", ABSENT].map(prompt));
    steps
}

fn other_requests(revision: Revision) -> Vec<Step> {
    let complete = |prompt: &str| {
        let argument = json!({"name": "name", "value": ""});
        request(Method::Complete, json!({"ref": {"type": "ref/prompt", "name": prompt}, "argument": argument}))
    };

    let mut steps = vec![
        list(ListKind::Templates),
        complete("greet"),
        complete(ABSENT),
        request(Method::ListTools, json!({"cursor": ABSENT})),
        request(Method::SetLevel, json!({"level": "error"})),
        request(Method::SetLevel, json!({"level": "loud"})),
        request(Method::Listen, json!({"notifications": {"promptsListChanged": true}})),
        subscribe(COUNTER, revision),
        Step::Send { connection: 0, message: Scripted::Request { method: ABSENT, params: json!({}) } },
    ];
    let without_params = [Method::Ping, Method::CallTool, Method::ReadResource, Method::Complete];
    steps.extend(without_params.map(|method| request(method, json!({}))));
    steps
}

/// Messages that the client would not make by itself: with odd ids or envelopes, in batches, or not JSON at all.
fn whole_messages(revision: Revision) -> Vec<Step> {
    let list_templates = |id: &str| request_with_id(revision, id, Method::ListTemplates, json!({}));
    let unknown_request = |id: &str, method: &str| {
        let mut request = list_templates(id);
        request["method"] = method.into();
        request
    };
    let unknown_notification = wire::notification("notifications/unknown", Value::Null);
    let only_version = json!({wire::PROTOCOL_VERSION: revision});
    let initialize = initialize_params(Revision::NEWEST_LEGACY.date(), json!({}));

    vec![
        send_bytes(b"{"),
        send_bytes(b"\xff"),
        send_bytes(b"7"),
        send(list_templates("77")),
        send(wire::request("bare".into(), Method::ListTools.name(), json!({"_meta": only_version}))),
        send(request_with_id(revision, "i", Method::Initialize, initialize)),
        cancel_id(ABSENT),
        send(json!({"jsonrpc": "2.0", "id": "odd", "method": 7})),
        send(wire::request("read".into(), Method::ReadResource.name(), json!({"uri": NOTE, "_meta": only_version}))),
        send(unknown_request("", ABSENT)),
        send(unknown_request("prefixed", &format!("tools/{ABSENT}"))),
        send(wire::notification(Method::ListTools.name(), Value::Null)),
        send(json!([list_templates("x"), list_templates("y")])),
        send(json!([unknown_notification])),
        send(json!([])),
        send(unknown_notification),
    ]
}
