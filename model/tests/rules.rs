//! The declarations of the rules are well-formed, and each of the client's is put to the test.

use mcproof_model::*;
use serde_json::{Value, json};
use std::{collections::BTreeSet, time::Duration};

#[test]
fn ids_are_unique() {
    let mut seen = BTreeSet::new();
    for rule in rules::all() {
        assert!(seen.insert((rule.side, rule.id)), "{} is declared twice", rule.id);
    }
}

#[test]
fn levels_are_oldest_first_and_do_not_overlap() {
    for rule in rules::all() {
        assert!(rule.levels.iter().all(|(_, span)| span.0 <= span.1), "{}", rule.id);
        assert!(rule.levels.is_sorted_by(|(_, one), (_, next)| one.1 < next.0), "{}", rule.id);
    }
}

#[test]
fn a_link_follows_its_clause_from_page_to_page() {
    for (id, revision, page) in [
        ("progress/increases", Revision::V2026_07_28, "2026-07-28/basic/patterns/progress#progress-flow"),
        ("progress/increases", Revision::V2025_03_26, "2025-03-26/basic/utilities/progress#progress-flow"),
        ("jsonrpc/request-answered", Revision::V2025_03_26, "2025-03-26/basic/index#responses"),
        ("jsonrpc/request-answered", Revision::V2024_11_05, "2024-11-05/basic/messages#responses"),
        ("jsonrpc/version-field", Revision::V2024_11_05, "2024-11-05/basic/messages"),
        ("roots/server-relists", Revision::V2024_11_05, "2025-06-18/schema#rootslistchangednotification"),
        ("roots/server-relists", Revision::V2025_03_26, "2025-06-18/schema#rootslistchangednotification"),
        ("resources/text-is-text", Revision::V2024_11_05, "2025-06-18/schema#textresourcecontents"),
        ("resources/text-is-text", Revision::V2025_03_26, "2025-06-18/schema#textresourcecontents"),
        ("jsonrpc/error-message-concise", Revision::V2024_11_05, "2025-06-18/schema#jsonrpcerror"),
        ("jsonrpc/error-message-concise", Revision::V2025_03_26, "2025-06-18/schema#jsonrpcerror"),
        ("jsonrpc/error-message-concise", Revision::V2025_06_18, "2025-06-18/schema#jsonrpcerror"),
        ("jsonrpc/error-message-concise", Revision::V2025_11_25, "2025-11-25/schema#error"),
    ] {
        let link = rules::find(id).unwrap().link(revision);
        assert_eq!(link, format!("https://modelcontextprotocol.io/specification/{page}"));
    }
}

#[test]
fn each_official_scenario_maps_to_rules_of_its_revision() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/fixtures.md")).unwrap();
    for (revision, required) in [(Revision::V2025_11_25, 30), (Revision::V2026_07_28, 37)] {
        let rows = page.lines().map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
        let rows: Vec<_> = rows.filter(|row| row.len() == 5 && [revision.date(), "both"].contains(&row[2])).collect();
        assert_eq!(rows.iter().map(|row| row[1]).collect::<BTreeSet<_>>().len(), required);
        for id in rows.iter().flat_map(|row| row[3].split(", ")).map(|id| id.trim_matches('`')) {
            assert!(rules::find(id).and_then(|rule| rule.level(revision)).is_some(), "{id} is no rule of {revision}");
        }
    }
}

#[test]
fn each_client_rule_has_a_correct_client_and_a_faulty_one() {
    // These need a server that mcproof plays, so the harness tests them.
    let is_played = |id: &str| {
        let parts =
            ["auth/client-", "robustness/", "timeout/", "jsonschema/", "disconnects-on-mismatch", "inspects-400"];
        parts.iter().any(|part| id.contains(part))
    };

    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/hosts")).unwrap();
    let text: String = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let steps = || text.split([';', '\n']).flat_map(|part| part.split("=>")).map(str::trim);
    for verb in ["pass ", "fail "] {
        let named: BTreeSet<_> =
            steps().filter_map(|step| step.strip_prefix(verb)).flat_map(|ids| ids.split(' ')).collect();
        let bare: Vec<_> =
            rules::of(Side::Client).map(|rule| rule.id).filter(|id| !named.contains(id) && !is_played(id)).collect();
        assert_eq!(bare, [""; 0], "no `{verb}` step in cases/hosts spells out these");
    }
}

/// The client's rules that have a verdict once these have been sent, with one result after the first.
fn judged(revision: Revision, sent: &[Value], result: Value) -> Vec<&'static str> {
    let (transport, process, caller) = (Transport::Stdio, ProcessId(0), Caller::First);
    let link = Link { transport, process, caller, revision, access: Access::Observed, scratch: None };
    let mut events: Vec<_> = sent.iter().map(|message| EventKind::Sent(Frame::of(message.clone()), None)).collect();
    events.insert(1, EventKind::Received(Frame::of(wire::result(0.into(), result)), None));
    let mut model = Model::default();
    for (kind, mark) in [EventKind::Opened(link)].into_iter().chain(events).chain([EventKind::Closing]).zip(0..) {
        model.step(&Event { mark: Mark(mark), at: Duration::ZERO, connection: ConnectionId(0), kind });
    }
    rules::of(Side::Client).filter(|rule| model.ledger().was_exercised(rule)).map(|rule| rule.id).collect()
}

#[test]
fn a_handshake_passes_only_the_client_rules_that_it_could_break() {
    let envelope = "schema/message-valid jsonrpc/version-field jsonrpc/params-structured jsonrpc/request-id-type";
    let info = json!({"name": "a", "version": "1"});
    let result = json!({"protocolVersion": Revision::V2025_11_25, "capabilities": {"tools": {}}});

    let params = json!({"protocolVersion": Revision::V2025_11_25, "capabilities": {"roots": {}}, "clientInfo": info});
    let initialized = wire::notification("notifications/initialized", Value::Null);
    let legacy =
        judged(Revision::V2025_11_25, &[wire::request(0.into(), "initialize", params), initialized], result.clone());
    let expected = "jsonrpc/notification-has-no-id batch/not-sent lifecycle/initialize-first \
        lifecycle/initialized-sent stdio/stdin-only-mcp";
    assert_eq!(legacy.join(" "), format!("{envelope} {expected}"));

    let mut meta = wire::request_meta(Revision::V2026_07_28, json!({"roots": {}}));
    meta[wire::CLIENT_INFO] = info;
    let modern =
        judged(Revision::V2026_07_28, &[wire::request(0.into(), "server/discover", json!({"_meta": meta}))], result);
    let expected = "batch/not-sent meta/request-fields-present meta/client-info-present stdio/stdin-only-mcp \
        stdio/probe-with-discover";
    assert_eq!(modern.join(" "), format!("{envelope} {expected}"));
}
