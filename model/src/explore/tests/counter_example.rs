//! How the client's events are written as a scenario.

use crate::{
    ListKind, Method, Revision,
    explore::{
        CounterExample, Failure,
        counter_example::ClientEvent::{self, Received, Took},
        step::*,
        world::Topology,
        worlds,
    },
    protocol::action::{Action, Violation},
    wire,
};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

/// The steps of the scenario, each on one line and without quotes.
fn written(topology: Topology, events: Vec<ClientEvent>) -> Vec<String> {
    let mut world = worlds(Revision::NEWEST).remove(0);
    world.topology = topology;

    let text = CounterExample::new(&world, events, Failure::Stuck(Method::Ping)).to_string();
    assert!(text.starts_with("name: \"`ping` is never answered\"\nrevision: 2026-07-28\n"));
    text.trim_end().split("\n  - ").skip(1).map(|step| step.replace("\n   ", ",").replace('"', "")).collect()
}

fn took(step: Step) -> ClientEvent {
    Took { step, sent: Value::Null }
}

fn requested(id: i64, method: Method, step: Step) -> ClientEvent {
    Took { step, sent: json!({"id": id, "method": method.name()}) }
}

fn received(connection: usize, message: Value) -> ClientEvent {
    Received { connection, message, sent: Value::Null }
}

fn answered(connection: usize, id: i64) -> ClientEvent {
    received(connection, wire::result(id.into(), json!({})))
}

#[test]
fn each_step_has_its_verb() {
    let odd_read = request(Method::ReadResource, json!({"uri": 7}));

    for (event, expected) in [
        (requested(1, Method::ReadResource, read("a://b")), "read: a://b"),
        (requested(1, Method::ReadResource, odd_read), "request: resources/read, params: {uri:7}"),
        (requested(1, Method::CallTool, call("a")), "call: a, arguments: {}"),
        (requested(1, Method::Listen, listen(json!({}))), "subscribe: {}"),
        (requested(1, Method::ListPrompts, list(ListKind::Prompts)), "list: prompts"),
        (took(send(json!([]))), "send: []"),
        (took(send_bytes(b"\xff{")), "bytes: %FF%7B"),
        (took(take(Action::Violate(Violation::SendMalformed), Value::Null)), "bytes: %7B"),
    ] {
        let events = vec![event, answered(0, 1)];
        assert_eq!(written(Topology::OneCaller, events), ["connect: a, handshake: false", expected]);
    }

    let pauses = vec![took(wait(999)), took(wait(1001))];
    assert_eq!(written(Topology::OneCaller, pauses), ["wait: 999ms", "advance: 2s"]);
}

#[test]
fn a_handshake_keeps_its_capabilities() {
    let opening = took(open_declaring(Revision::NEWEST_LEGACY, json!({"roots": {}})));
    assert_eq!(written(Topology::OneCaller, vec![opening]), ["connect: a, capabilities: {roots:{}}"]);
}

#[test]
fn a_request_that_something_overtakes_is_named_and_awaited() {
    let events = || {
        vec![
            took(open(Revision::NEWEST)),
            took(open(Revision::NEWEST).on_second()),
            requested(1, Method::ReadResource, read("a://1")),
            requested(1, Method::ReadResource, read("a://2").on_second()),
            answered(1, 1),
            answered(0, 1),
        ]
    };

    let expected = ["connect: a", "connect: b", "read: a://1, as: r2, on: a", "read: a://2, on: b", "await: r2"];
    assert_eq!(written(Topology::OneCaller, events()), expected);
    assert_eq!(written(Topology::TwoCallers, events())[..2], ["connect: a", "connect: b, caller: other"]);
}

#[test]
fn a_cancellation_names_its_request_and_a_list_is_one_step() {
    let next_page = json!({"id": 4, "params": {"cursor": "c"}});
    let events = vec![
        took(open(Revision::NEWEST)),
        requested(1, Method::ReadResource, read("a://1")),
        requested(2, Method::ReadResource, read("a://2")),
        Took { step: cancel(1), sent: json!({"params": {"requestId": 2}}) },
        requested(3, Method::ListTools, list(ListKind::Tools)),
        Received { connection: 0, message: wire::result(3.into(), json!({})), sent: next_page },
        answered(0, 4),
        received(0, json!({"method": Method::ToolsChanged.name()})),
        received(0, json!({"method": Method::Ping.name()})),
    ];

    let expected = [
        "connect: a",
        "read: a://1, as: r1",
        "read: a://2, as: r2",
        "cancel: r2",
        "list: tools",
        "await: notifications/tools/list_changed",
    ];
    assert_eq!(written(Topology::OneCaller, events), expected);
}
