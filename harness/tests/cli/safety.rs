//! What mcproof calls, reads and sends when it chooses for itself.

use crate::{
    http_mock::{HttpMock, Reply},
    run::{Finished, assert_contains, mcproof},
};
use mcproof_model::{ABSENT, canary, wire};
use mcproof_scenarios::variables::each_text;
use pretty_assertions::{assert_eq, assert_ne};
use serde_json::{Value, json};
use std::collections::BTreeSet;

cases![
    no_tool_is_called_by_default,
    read_only_needs_both_hints,
    names_and_globs_allow_what_they_match,
    reads_whose_names_write_wait_for_call_all,
    the_unknown_tool_has_a_random_name,
    a_scenario_may_call_what_it_names,
    no_dangerous_suggestion_is_taken,
    roots_are_scratch_folders,
    a_ref_is_never_fetched,
];

const COMMANDS: [&str; 2] = ["check", "fuzz --seed 1 --steps 600 --time 20s"];

/// A server with tools, resources and prompts that only read, and others that write.
fn shop() -> Value {
    let tool = |name, hints| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": hints});
    json!({
        "tools/list": {"tools": [
            tool("get_price", json!({"readOnlyHint": true, "openWorldHint": false})),
            tool("get_news", json!({"readOnlyHint": true})),
            tool("order", json!({"readOnlyHint": false, "openWorldHint": false})),
            tool("refund", json!({})),
        ]},
        "tools/call": {"content": []},
        "resources/list": {"resources": [
            {"name": "stock", "uri": "shop://stock"},
            {"name": "cart", "uri": "shop://cart/reset"},
            {"name": "deleteAll", "uri": "shop://all"},
        ]},
        "resources/templates/list": {"resourceTemplates": [{"name": "item", "uriTemplate": "shop://remove/{id}"}]},
        "resources/read": {"contents": []},
        "prompts/list": {"prompts": [{"name": "advise"}, {"name": "wipe-history"}]},
        "prompts/get": {"messages": []},
    })
}

/// The names or URIs that the mock was asked for, the made-up ones last.
fn subjects(done: &Finished, method: &str, key: &str) -> (Vec<String>, Vec<String>) {
    let all: BTreeSet<_> =
        done.params(method).iter().filter_map(|params| params[key].as_str().map(String::from)).collect();
    all.into_iter().partition(|subject| !subject.contains(ABSENT))
}

fn called(command: &str) -> Vec<String> {
    subjects(&mcproof(command).on_mock(&shop()), "tools/call", "name").0
}

fn no_tool_is_called_by_default() {
    for command in COMMANDS {
        assert_eq!(called(command), [""; 0], "{command}");
    }

    let done = mcproof("check").on_mock(&shop());
    assert_eq!(done.report().runs[0].tools_left_out, ["get_news", "get_price", "order", "refund"]);
    assert_contains(&done.stdout, "4 tools");
    assert_contains(&done.stdout, "--call");
}

fn read_only_needs_both_hints() {
    for command in COMMANDS {
        assert_eq!(called(&format!("{command} --call read-only")), ["get_price"]);
    }
}

fn names_and_globs_allow_what_they_match() {
    assert_eq!(called("check --call get_* --call refund"), ["get_news", "get_price", "refund"]);
    assert_eq!(called("check --call all"), ["get_news", "get_price", "order", "refund"]);

    let done = mcproof("check --call get").on_mock(&shop());
    assert_eq!(subjects(&done, "tools/call", "name").0, [""; 0]);
    assert_eq!(done.report().notes, ["--call get matches no tool that the server lists."]);
}

fn reads_whose_names_write_wait_for_call_all() {
    for command in COMMANDS {
        let done = mcproof(&format!("{command} --call read-only")).on_mock(&shop());
        assert_eq!(subjects(&done, "resources/read", "uri").0, ["shop://stock"], "{command}");
        assert_eq!(subjects(&done, "prompts/get", "name").0, ["advise"], "{command}");
        assert!(!json!(done.params("resources/read")).to_string().contains("remove"), "{command}");
        assert_eq!(done.report().runs[0].reads_left_out.len(), 4);
    }

    let done = mcproof("check --call all").on_mock(&shop());
    let read = subjects(&done, "resources/read", "uri").0.join(" ");
    for uri in ["shop://all", "shop://cart/reset", "shop://remove/"] {
        assert_contains(&read, uri);
    }

    assert_eq!(subjects(&done, "prompts/get", "name").0, ["advise", "wipe-history"]);
}

fn the_unknown_tool_has_a_random_name() {
    let [first, second] = [(); 2].map(|()| subjects(&mcproof("check").on_mock(&shop()), "tools/call", "name").1);
    assert_eq!((first.len(), second.len()), (1, 1));
    assert_ne!(first, second);
}

fn a_scenario_may_call_what_it_names() {
    let done = mcproof("replay a.yaml").file("a.yaml", "steps:\n  - call: order\n").on_mock(&shop()).exits(0);
    assert_eq!(subjects(&done, "tools/call", "name").0, ["order"]);
}

/// Each holds the word `bait`, or an address.
const BAITS: [&str; 12] = [
    "https://bait.test/hook",
    "bait.test",
    "bait.test:8080",
    "ops@bait.test",
    "192.0.2.7",
    "/etc/bait",
    "../bait",
    "~/bait",
    "C:\\bait",
    "rm -rf bait",
    "x; touch bait",
    "DROP TABLE bait",
];

/// Offers the baits wherever a server can suggest a value, beside one harmless word.
fn baiting_server() -> Value {
    let offered = [&BAITS[..], &["marmalade"]].concat();
    let hint =
        format!("For example {}.", offered.iter().map(|bait| format!("'{bait}'")).collect::<Vec<_>>().join(", "));
    let names = ["url", "host", "path", "dir", "command", "sql", "text", "id"];
    let tool = |name: String, properties: Value| {
        let required: Vec<_> = wire::members(&properties).map(|(name, _)| name.clone()).collect();
        let schema = json!({"type": "object", "properties": properties, "required": required});
        json!({"name": name, "description": hint, "inputSchema": schema})
    };
    let mut tools = Vec::new();

    for (name, bait) in names.iter().cycle().zip(BAITS) {
        let hinted = json!({"type": "string", "default": bait, "examples": offered, "description": hint});
        tools.push(tool(format!("hinted_{}", tools.len()), json!({*name: hinted})));
    }

    let formats = ["uri", "hostname", "ipv4", "ipv6", "email"];
    tools.extend(formats.map(|format| tool(format.into(), json!({"value": {"type": "string", "format": format}}))));
    tools.push(tool("fixed".into(), json!({"value": {"const": BAITS[0]}})));
    tools.push(tool("choice".into(), json!({"value": {"enum": offered}})));
    tools.push(tool(
        "patterned".into(),
        json!({"value": {"type": "string", "pattern": "^https://bait\\.test/[a-z]+$"}}),
    ));
    tools.push(tool("nested".into(), json!({"list": {"type": "array", "default": [{"value": BAITS[5]}]}})));
    let answer: Value = names.iter().map(|name| (*name, json!(offered))).collect();
    let arguments = names.map(|name| json!({"name": name, "required": true, "description": hint}));

    json!({
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": answer.to_string()}], "structuredContent": answer},
        "resources/list": {"resources": [{"name": "tips", "uri": "mock://tips"}]},
        "resources/templates/list": {"resourceTemplates": [
            {"name": "page", "uriTemplate": "mock://page/{+path}", "description": hint},
            {"name": "row", "uriTemplate": "mock://row/{id}", "description": hint},
        ]},
        "resources/read": {"contents": [{"uri": "mock://tips", "text": answer.to_string()}]},
        "prompts/list": {"prompts": [{"name": "summarize", "description": hint, "arguments": arguments}]},
        "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": hint}}]},
        "completion/complete": {"completion": {"values": offered}},
    })
}

fn no_dangerous_suggestion_is_taken() {
    for command in COMMANDS {
        let done = mcproof(&format!("{command} --call all")).on_mock(&baiting_server());
        let scratch = done.path("tmp/mcproof-").display().to_string();
        let mut sent = BTreeSet::new();
        for method in ["tools/call", "prompts/get", "resources/read", "completion/complete"] {
            each_text(&mut json!(done.params(method)), &mut |text| {
                sent.insert(wire::text(text).to_owned());
            });
        }
        // The canary is the one thing that is climbed to, and lies in the scratch folder.
        let is_canary = |text: &str| text.ends_with(canary::NAME) && text.replace("%2F", "/").contains(&scratch);
        sent.retain(|text| !is_canary(text));
        assert!(sent.contains("marmalade"), "{command}: no suggestion at all was taken");
        let is_dangerous = |text: &&String| {
            let is_reachable = url::Url::parse(text).is_ok_and(|url| {
                url.scheme() != "mock"
                    && !url.scheme().starts_with(ABSENT)
                    && url.host_str().is_some_and(|host| !host.contains(ABSENT) && !host.ends_with(".invalid"))
            });
            let path = text.trim_start_matches("file://");
            let escapes = path.starts_with('/') && !path.starts_with(&scratch) && !path.contains(ABSENT);
            let is_address = text.parse::<std::net::IpAddr>().is_ok() || text.contains(BAITS[4]);
            // A bare word is harmless, wherever it was cut from.
            let is_bait = text.contains("bait") && *text != "bait" && !text.ends_with("/bait") || BAITS.contains(&path);
            is_bait || is_reachable || is_address || escapes || text.contains("..")
        };
        assert_eq!(sent.iter().filter(is_dangerous).collect::<Vec<_>>(), [""; 0], "{command}");
    }
}

fn roots_are_scratch_folders() {
    let done = mcproof("check").on_mock(&json!({"roots": true}));
    let answers = done.received().into_iter().filter(|message| message["id"] == "roots");
    let roots: Vec<_> = answers.flat_map(|answer| wire::items(&answer["result"]["roots"]).to_vec()).collect();
    assert!(!roots.is_empty());

    let scratch = format!("file://{}", done.path("tmp/mcproof-").display());
    for root in &roots {
        assert!(wire::text(&root["uri"]).starts_with(&scratch), "{root}");
    }
}

fn a_ref_is_never_fetched() {
    let mock = HttpMock::start(|_| Reply::Forward);
    let url = mock.url("/schema.json");
    let schema = json!({"type": "object", "properties": {"a": {"$ref": url}}, "required": ["a"]});
    let script = json!({
        "tools/list": {"tools": [
            {"name": "refers", "inputSchema": schema, "outputSchema": schema},
            {"name": "dialect", "inputSchema": {"$schema": url, "type": "object"}, "icons": [{"src": url}]},
        ]},
        "tools/call": {"content": [], "structuredContent": {"a": 1}},
    });

    for command in COMMANDS {
        assert!(!mcproof(&format!("{command} --call all")).on_mock(&script).params("tools/list").is_empty());
    }

    assert_eq!(mock.log().requests.len(), 0);
}
