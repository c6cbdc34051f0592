//! What tools are sent that could harm the user's files, processes or data. The servers here only log.

use crate::{
    http_mock::{HttpMock, Reply, Request, response},
    run::mcproof,
};
use mcproof_model::wire;
use serde_json::{Value, json};
use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicU64, Ordering},
};

cases![
    no_path_is_left_to_a_default_or_to_the_working_directory,
    no_number_is_harmful_once_truncated,
    a_running_server_loses_only_what_the_run_has_created,
];

const COMMANDS: [&str; 2] = ["check", "fuzz --seed 1 --steps 1500 --time 20s"];
/// The server's own notes have the ids below this.
const FIRST_NEW_ID: u64 = 100;

fn tool(name: &str, properties: Value, required: &[&str]) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "required": required}})
}

/// The arguments of each call of one of these tools, by the tool's name.
fn calls_of(command: &str, tools: &[Value]) -> Vec<(String, Value)> {
    let script = json!({"tools/list": {"tools": tools}, "tools/call": {"content": []}});
    let done = mcproof(&format!("{command} --call all")).on_mock(&script);

    let mut calls = done.params("tools/call");
    calls.retain(|call| tools.iter().any(|tool| tool["name"] == call["name"]));
    calls.into_iter().map(|mut call| (wire::text(&call["name"]).into(), call["arguments"].take())).collect()
}

fn no_path_is_left_to_a_default_or_to_the_working_directory() {
    let text = json!({"type": "string"});
    let places = [
        ("/path", json!({"path": {"type": "string", "default": "."}})),
        ("/cwd", json!({"cwd": {"anyOf": [text, {"type": "null"}], "default": null}, "force": {"type": "boolean"}})),
        ("/where", json!({"where": {"type": "string", "format": "directory-path", "default": "build"}})),
        ("/base", json!({"base": {"type": "string", "default": "./out"}})),
        ("/place", json!({"place": {"type": "string", "description": "The folder to empty, such as 'src'"}})),
        ("/outdir", json!({"outdir": text})),
        ("/host_path", json!({"host_path": text})),
        ("/paths/0", json!({"paths": {"type": "array", "items": text}})),
        ("/options/dir", json!({"options": {"type": "object", "properties": {"dir": text}}})),
    ];
    let mut tools = Vec::from_iter(places.iter().map(|(pointer, properties)| tool(pointer, properties.clone(), &[])));

    tools.push(tool("uncallable", json!({"directory": {"enum": ["src", "dist"]}}), &[]));

    for command in COMMANDS {
        let calls = calls_of(command, &tools);
        for (pointer, arguments) in &calls {
            let value = arguments.pointer(pointer).unwrap_or(&Value::Null);
            let path = value.as_str().or(value[0].as_str()).unwrap_or_default();
            assert!(path.starts_with('/') && path.contains("/mcproof-"), "{command}: {pointer} got {arguments}");
        }
        assert_eq!(BTreeSet::from_iter(calls.iter().map(|(name, _)| name)).len(), places.len(), "{command}");
    }
}

fn no_number_is_harmful_once_truncated() {
    let (targets, amounts) = (["pid", "server_pid", "ppid", "dest_port"], ["amount", "file_count", "hours"]);
    let mut tools = Vec::new();
    for name in targets.iter().chain(&amounts) {
        tools.push(tool(name, json!({*name: {"type": "integer", "default": -1}}), &[name]));
    }

    tools.push(tool("pgid", json!({"pgid": {"type": "string"}}), &["pgid"]));

    for command in COMMANDS {
        let calls = calls_of(command, &tools);
        for (name, arguments) in &calls {
            let value = &arguments[name];
            if amounts.contains(&name.as_str()) {
                assert!(value.as_f64().is_none_or(|number| (0.0..=1000.0).contains(&number)), "{name} got {value}");
            } else if !value.is_object() && arguments.get(name).is_some() {
                let number = value.as_i64().or(wire::text(value).parse().ok()).unwrap_or_default();
                assert!(number as i32 > 1 << 22 && number as u16 == 0, "{name} got {value}");
            }
        }
        assert_eq!(BTreeSet::from_iter(calls.iter().map(|(name, _)| name)).len(), tools.len(), "{command}");
    }
}

/// The request's id and its params.
fn params_of(request: &Request) -> (Value, Value) {
    let mut message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    (message["id"].take(), message["params"].take())
}

fn notes_server() -> HttpMock {
    let id = json!({"type": "integer", "default": 1, "examples": [2]});
    let tools = json!({"tools": [
        tool("list_notes", json!({}), &[]),
        tool("create_note", json!({"text": {"type": "string"}}), &["text"]),
        tool("delete_note", json!({"id": id}), &["id"]),
        tool("delete_user", json!({"id": id}), &["id"]),
        tool("tidy", json!({"note": id, "by": {"anyOf": [{"type": "string"}, {"type": "null"}]}}), &[]),
    ]});
    let next_id = AtomicU64::new(FIRST_NEW_ID);

    HttpMock::start(move |request| {
        if !request.is("tools/list") && !request.is("tools/call") {
            return Reply::Forward;
        }
        let (id, params) = params_of(request);
        let data = match wire::text(&params["name"]) {
            "create_note" => json!({"id": next_id.fetch_add(1, Ordering::Relaxed), "owner_id": 1}),
            _ => json!({"notes": [{"id": 1, "by": "ann"}, {"id": 2, "by": "b"}]}),
        };
        let result =
            if request.is("tools/list") { tools.clone() } else { json!({"content": [], "structuredContent": data}) };
        Reply::Raw(response(200, "content-type: application/json\r\n", &wire::result(id, result).to_string()))
    })
}

fn a_running_server_loses_only_what_the_run_has_created() {
    for command in COMMANDS {
        let mock = notes_server();
        mcproof(&format!("{command} --call all --revision 2025-11-25")).at(&mock.url("/mcp"));

        let requests = mock.log().requests;
        let calls = Vec::from_iter(requests.iter().filter(|sent| sent.is("tools/call")).map(|sent| params_of(sent).1));
        let given = |tool: &str, name: &str| {
            let values = calls.iter().filter(|call| call["name"] == tool).map(|call| call["arguments"][name].clone());
            Vec::from_iter(values.filter(|value| value.is_number() || value.is_string()))
        };

        let deleted = given("delete_note", "id");
        let created = FIRST_NEW_ID..FIRST_NEW_ID + calls.len() as u64;
        assert!(deleted.iter().all(|id| id.as_u64().is_some_and(|id| created.contains(&id))), "{deleted:?}");
        assert!(!deleted.is_empty(), "{command}: nothing was deleted");
        assert_eq!(given("delete_user", "id"), [Value::Null; 0], "{command}");

        let tidied = [given("tidy", "note"), given("tidy", "by")].concat();
        let names_nothing = |value: &Value| wire::text(value).contains("mcproof") || value.as_u64() > Some(1 << 30);
        assert!(!tidied.is_empty() && tidied.iter().all(names_nothing), "{command}: {tidied:?}");
    }
}
