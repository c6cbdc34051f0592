//! What the cases cannot show of the reference server: the stages of its faults, its seed, and how servers compare.

use mcproof_model::{reference::*, *};
use serde_json::{Value, json};
use std::{
    collections::BTreeSet,
    hash::{BuildHasher, RandomState},
    time::Duration,
};

const CLIENT: ConnectionId = ConnectionId(0);

fn fault(name: &str) -> &'static Fault {
    faults().find(|fault| fault.name == name).expect(name)
}

/// A server with the fault or variation of this name. With the empty name, it is the correct server.
fn server(name: &str, seed: u128) -> Server {
    let faults = faults().filter(|fault| fault.name == name).collect();
    let variations = variations().filter(|variation| variation.name == name).collect();
    let mut server = Server::new(&Options { faults, variations, seed, ..Options::default() });
    server.open(CLIENT, Caller::First);
    server
}

/// Sends a stateless request, and returns what the server says at once.
fn request(server: &mut Server, method: &str, mut params: Value) -> Vec<Value> {
    params["_meta"] = wire::request_meta(Revision::V2026_07_28, json!({"elicitation": {}}));
    params["_meta"]["progressToken"] = 1.into();
    let outputs = server.receive_message(CLIENT, &wire::request(1.into(), method, params), Duration::ZERO);
    outputs.into_iter().map(|output| output.message).collect()
}

#[test]
fn a_fault_is_staged_where_its_rule_holds() {
    for fault in faults() {
        let (rule, stage) = (fault.rule(), fault.stage());
        assert!(rule.level(stage.revision).is_some(), "{}", fault.name);
        assert!(rule.transports.is_empty() || rule.transports.contains(&stage.transport), "{}", fault.name);
    }
}

#[test]
fn a_stage_has_what_the_rule_needs_and_the_conditions_of_the_fault() {
    let plain = Stage {
        revision: Revision::V2026_07_28,
        transport: Transport::Stdio,
        calls: false,
        tokens: false,
        modern_only: false,
        fuzz: false,
        fixtures: false,
    };
    for (name, stage) in [
        ("result/type-present", plain),
        ("ping/answered-empty", Stage { revision: Revision::V2025_11_25, ..plain }),
        ("lifecycle/version-respected", Stage { revision: Revision::V2025_03_26, ..plain }),
        ("discover/versions-truthful", Stage { modern_only: true, ..plain }),
        ("robustness/no-crash:empty-label", Stage { calls: true, fuzz: true, ..plain }),
        ("mrtr/state-integrity", Stage { calls: true, fixtures: true, ..plain }),
        ("fixture/tool-results", Stage { fixtures: true, ..plain }),
        ("auth/invalid-token-401", Stage { transport: Transport::Http, tokens: true, ..plain }),
    ] {
        assert_eq!(fault(name).stage(), stage, "{name}");
    }
}

#[test]
fn only_a_faulty_server_outlives_its_input() {
    assert!(server("", 0).exits_at_end_of_input());
    assert!(!server("stdio/exit-on-eof", 0).exits_at_end_of_input());
}

#[test]
fn what_looks_random_follows_from_the_seed() {
    for (name, method, params) in [
        ("", "tools/call", json!({"name": "ask_name"})),
        ("random", "resources/read", json!({"uri": "ref://random"})),
        ("prompts/list-same-on-all-connections", "prompts/list", json!({})),
        ("stateless/no-connection-affinity", "prompts/list", json!({})),
    ] {
        let answer = |seed| request(&mut server(name, seed), method, params.clone());
        assert_eq!(answer(1), answer(1), "{name}");
        assert_ne!(answer(1), answer(2), "{name}");
    }
}

#[test]
fn responses_are_held_back_for_each_time_up_to_the_limit() {
    let delays = (0..40).map(|seed| {
        let mut server = server("reordered-responses", seed);
        request(&mut server, "prompts/list", json!({}));
        server.next_deadline().unwrap_or_default().as_millis()
    });
    assert_eq!(BTreeSet::from_iter(delays), BTreeSet::from([0, 1, 2, 3]));
}

#[test]
fn servers_differ_only_when_their_data_does() {
    let mut start = Server::small(Revision::V2026_07_28);
    start.open(CLIENT, Caller::First);
    let (mut server, hasher) = (start.clone(), RandomState::new());
    for is_back in [false, true] {
        request(&mut server, "tools/call", json!({"name": "increment"}));
        assert_eq!(server == start, is_back);
        assert_eq!(hasher.hash_one(&server) == hasher.hash_one(&start), is_back);
    }
}

#[test]
fn a_small_server_speaks_one_revision() {
    let mut server = Server::small(Revision::V2026_07_28);
    server.open(CLIENT, Caller::First);
    assert_eq!(
        request(&mut server, "server/discover", json!({}))[0]["result"]["supportedVersions"],
        json!([Revision::V2026_07_28])
    );
}

#[test]
fn a_flood_of_logs_is_a_burst_even_to_a_slow_reader() {
    let mut server = server("logging/rate-limited", 0);
    let initialized = wire::notification("notifications/initialized", Value::Null);
    let logs = server.receive_message(CLIENT, &initialized, Duration::ZERO).len() as u32;
    let seconds_to_read = (logs - limits::BURST) / limits::ALLOWANCE;
    assert_eq!(seconds_to_read, 20);
}
