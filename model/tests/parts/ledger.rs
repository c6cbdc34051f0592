//! How findings and verdicts add up.

use mcproof_model::{Revision::V2025_11_25, rules::server::jsonrpc, *};
use serde_json::json;
use std::time::Duration;

fn tell(model: &mut Model, kind: EventKind) {
    model.step(&Event { mark: Mark(0), at: Duration::ZERO, connection: ConnectionId(0), kind });
}

fn opened(access: Access) -> Model {
    let (mut model, transport) = (Model::default(), Transport::Stdio);
    let link =
        Link { transport, process: ProcessId(0), caller: Caller::First, revision: V2025_11_25, access, scratch: None };
    tell(&mut model, EventKind::Opened(link));
    model
}

/// A read that is answered with the wrong `jsonrpc`.
fn read(model: &mut Model, uri: &str) {
    tell(model, EventKind::Sent(Frame::of(wire::request(uri.into(), "resources/read", json!({"uri": uri}))), None));
    tell(model, EventKind::Received(Frame::of(json!({"jsonrpc": "1.0", "id": uri, "result": {"contents": []}})), None));
}

fn verdict(ledger: &Ledger, rule: &'static Rule) -> (Verdict, String) {
    let (verdict, reason) = ledger.verdict(rule, V2025_11_25, Transport::Stdio, None);
    (verdict, reason.unwrap_or_default())
}

fn of_version(ledger: &Ledger) -> Vec<Vec<String>> {
    let findings = ledger.findings().iter().filter(|found| found.rule == &jsonrpc::VERSION_FIELD);
    findings.map(|found| found.subjects.iter().cloned().collect()).collect()
}

#[test]
fn one_cause_is_one_finding_until_it_is_reopened() {
    let mut model = opened(Access::Local);
    ["a://1", "a://2"].into_iter().for_each(|uri| read(&mut model, uri));
    model.reopen(model.ledger().findings().iter().position(|found| found.rule == &jsonrpc::VERSION_FIELD).unwrap());
    ["a://3", "a://4"].into_iter().for_each(|uri| read(&mut model, uri));
    assert_eq!(of_version(model.ledger()), [["a://1", "a://2"], ["a://3", "a://4"]]);
}

#[test]
fn a_rule_keeps_only_so_many_findings() {
    let mut model = opened(Access::Local);
    for number in 0..MAX_FINDINGS_PER_RULE + 2 {
        read(&mut model, &format!("a://{number}"));
        (0..model.ledger().findings().len()).for_each(|index| model.reopen(index));
    }
    assert_eq!(of_version(model.ledger()).len(), MAX_FINDINGS_PER_RULE);
}

#[test]
fn a_rule_with_no_traffic_is_not_exercised_unless_it_cannot_apply() {
    let (ledger, logs) = (Ledger::default(), rules::find("logging/rate-limited").unwrap());
    let given = |offers| ledger.verdict(logs, V2025_11_25, Transport::Stdio, Some(Capabilities::read(&offers))).0;
    assert_eq!([given(json!({"tools": {}})), given(json!({}))], [Verdict::NotExercised, Verdict::NotApplicable]);
    assert_eq!(verdict(&ledger, logs), (Verdict::NotExercised, logs.need.advice()));
    assert_eq!(verdict(&ledger, rules::find("http/endpoint-post").unwrap()).0, Verdict::NotApplicable);
    assert!(!ledger.was_exercised(logs) && ledger.exercised() == 0);
}

#[test]
fn a_retracted_finding_leaves_a_doubt_unless_another_stands() {
    let mut model = opened(Access::Local);
    read(&mut model, "a://1");
    (0..model.ledger().findings().len()).for_each(|index| model.reopen(index));
    read(&mut model, "a://2");
    let mut ledger = model.ledger().clone();
    ledger.retract("Lines were lost.", |found| found.subjects.contains("a://1"));
    assert_eq!(verdict(&ledger, &jsonrpc::VERSION_FIELD).0, Verdict::Fail);
    ledger.retract("Lines were lost.", |found| found.rule == &jsonrpc::VERSION_FIELD);
    let (standing, why) = verdict(&ledger, &jsonrpc::VERSION_FIELD);
    assert!(standing == Verdict::Inconclusive && why.ends_with(". Lines were lost."), "{why}");
}

#[test]
fn a_ledger_takes_over_only_the_side_that_is_asked_for() {
    let mut model = opened(Access::Observed);
    read(&mut model, "a://1");
    tell(&mut model, EventKind::Received(Frame::too_large(b"{"), None));
    let [server, client] = Side::ALL.map(|side| {
        let mut ledger = Ledger::default();
        ledger.absorb(model.ledger(), side);
        assert!(!ledger.findings().is_empty() && ledger.findings().iter().all(|found| found.rule.side == side));
        ledger
    });
    for rule in [&jsonrpc::VERSION_FIELD, &jsonrpc::MESSAGE_VALID] {
        assert!(server.was_exercised(rule) && !client.was_exercised(rule));
        assert_eq!(verdict(&server, rule), verdict(model.ledger(), rule));
    }
    let exercised = rules::of(Side::Server).filter(|rule| server.was_exercised(rule)).count();
    assert_eq!([model.ledger().exercised(), client.exercised()], [exercised, 0]);
}
