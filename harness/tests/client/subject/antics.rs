//! The faults in what the subject does beside listing and calling tools.

use super::{fault, link, peer::Peer};
use mcproof_model::{Revision, wire};
use serde_json::{Value, json};
use std::{thread::sleep, time::Duration};

/// What comes before the handshake.
pub fn before_opening(peer: &mut Peer, initialize: &Value) {
    match fault() {
        "lifecycle/initialize-first" | "stdio/probe-with-discover" => drop(peer.request("tools/list", json!({}))),
        "lifecycle/client-waits-for-initialize" | "cancel/never-initialize" => {
            let first = peer.compose("initialize", initialize.clone());
            let second = match fault() {
                "cancel/never-initialize" => {
                    wire::notification("notifications/cancelled", json!({"requestId": first["id"]}))
                }
                _ => peer.compose("tools/list", json!({})),
            };
            peer.send_bytes(&first, format!("{first}\n{second}").as_bytes()).ok();
        }
        "version/era-remembered" => probe(peer),
        _ => {}
    }
}

fn probe(peer: &mut Peer) {
    let revision = std::mem::replace(&mut peer.revision, Revision::NEWEST);
    peer.request("server/discover", json!({})).ok();
    peer.revision = revision;
}

fn complete(peer: &mut Peer, name: &str, value: &str) {
    let params = json!({"ref": {"type": "ref/prompt", "name": "greeting"}, "argument": {"name": name, "value": value}});
    let request = peer.compose("completion/complete", params);
    peer.send(&request).ok();
}

/// What comes once the tools are listed.
pub fn before_calling(peer: &mut Peer, tools: &[Value]) {
    let call = json!({"name": "add_numbers", "_meta": {"progressToken": 1}});

    match fault() {
        "invariant/listed-before-called" => drop(peer.request("tools/call", json!({"name": "other"}))),
        "lifecycle/version-respected" => drop(peer.request("tasks/list", json!({}))),
        "lifecycle/negotiated-capabilities-only" | "cache/notification-invalidates" => {
            drop(peer.request("prompts/list", json!({})))
        }
        "resources/unsubscribe-follows-subscribe" => {
            drop(peer.request("resources/unsubscribe", json!({"uri": "a://a"})))
        }
        "cache/fresh-within-ttl" => drop(peer.request("tools/list", json!({}))),
        "version/era-remembered" => probe(peer),
        "robustness/no-hang" => sleep(Duration::MAX),

        "stdio/stdin-only-mcp" => drop(peer.send_bytes(&Value::Null, b"ready")),
        "transport/utf8" => drop(peer.send_bytes(&Value::Null, b"{\"jsonrpc\": \"2.0\", \"method\": \"\xe9\"}")),
        "direction/no-client-responses" => drop(peer.send(&wire::result(1.into(), json!({})))),

        "jsonrpc/request-id-unique-in-flight" | "progress/token-unique" => {
            let first = peer.compose("tools/call", call.clone());
            let second =
                if fault() == "progress/token-unique" { peer.compose("tools/call", call) } else { first.clone() };
            peer.send_bytes(&first, format!("{first}\n{second}").as_bytes()).ok();
        }
        "completion/client-debounces" => (1..=8).for_each(|typed| complete(peer, "name", &"Adelheid"[..typed])),
        "completion/client-sends-context" => ["name", "city"].into_iter().for_each(|name| complete(peer, name, "A")),
        "tasks/poll-interval-respected" => {
            (0..5).for_each(|_| drop(peer.request("tasks/get", json!({"taskId": "task-1"}))))
        }
        "cache/ttl-not-poll-interval" | "cache/polling-has-jitter" => poll(peer),

        "jsonschema/no-network-refs" => {
            let mut references =
                tools.iter().filter_map(|tool| tool["inputSchema"]["properties"]["profile"]["$ref"].as_str());
            references.next().and_then(|url| link::Response::read(&link::send("GET", url, &link::Headers::new(), b"")));
        }
        _ => {}
    }
}

/// Fetches a list each time that it expires, for as long as a busy machine may need to show five even waits.
fn poll(peer: &mut Peer) {
    while let Some(ttl) = peer.request("prompts/list", json!({})).ok().and_then(|list| list["ttlMs"].as_u64())
        && ttl < 1000
        && peer.next_id < 24
    {
        sleep(Duration::from_millis(ttl));
    }
}
