//! How a story is written as a scenario.

use crate::{
    Caller, ListKind, Method, Revision,
    explore::{
        CounterExample, Violation,
        scenario::Happening::{self, Heard, Took},
        step::*,
        worlds,
    },
    wire,
};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

/// The steps, each on one line.
fn written(second: Caller, story: Vec<Happening>) -> Vec<String> {
    let mut world = worlds(Revision::NEWEST).remove(0);
    world.callers[1] = second;
    let text = CounterExample::new(&world, story, Violation::Stuck(Method::Ping)).to_string();
    assert!(text.starts_with("name: \"`ping` is never answered\"\nrevision: 2026-07-28\n"));
    text.trim_end().split("\n  - ").skip(1).map(|step| step.replace("\n   ", ",").replace('"', "")).collect()
}

fn sent(id: i64, step: Step) -> Happening {
    Took(step, json!({"id": id}))
}

fn answered(on: usize, id: i64) -> Happening {
    Heard(on, wire::result(id.into(), json!({})), Value::Null)
}

#[test]
fn each_act_has_its_verb() {
    for (step, expected) in [
        (read("a://b"), "read: a://b"),
        (request(Method::ReadResource, json!({"uri": 7})), "request: resources/read, params: {uri:7}"),
        (call("a"), "call: a, arguments: {}"),
        (listen(json!({})), "subscribe: {}"),
        (list(ListKind::Prompts), "list: prompts"),
        (Act::Send(json!([])).into(), "send: []"),
        (Act::Bytes(b"\xff{").into(), "bytes: %FF%7B"),
    ] {
        let story = vec![sent(1, step), answered(0, 1)];
        assert_eq!(written(Caller::First, story), ["connect: a, handshake: false", expected]);
    }
    let pauses = [999, 1001].map(|time| Took(wait(time), Value::Null));
    assert_eq!(written(Caller::First, pauses.into()), ["wait: 999ms", "advance: 2s"]);
}

#[test]
fn a_request_that_something_overtakes_is_named_and_awaited() {
    let greet = |step: Step| Took(step, Value::Null);
    let story = || {
        let opening = [greet(Act::Greet.into()), greet(Step::from(Act::Greet).by_other())];
        let reads = [sent(1, read("a://1")), sent(1, read("a://2").by_other()), answered(1, 1), answered(0, 1)];
        opening.into_iter().chain(reads).collect()
    };
    let reads = ["read: a://1, as: r2, on: a", "read: a://2, on: b", "await: r2"];
    assert_eq!(written(Caller::First, story()), [&["connect: a", "connect: b"], &reads[..]].concat());
    assert_eq!(written(Caller::Other, story())[..2], ["connect: a", "connect: b, caller: other"]);
}

#[test]
fn a_cancellation_names_its_request_and_a_list_is_one_step() {
    let cancel = |id: i64| Took(Act::Cancel(0).into(), json!({"params": {"requestId": id}}));
    let next_page = Heard(0, wire::result(3.into(), json!({})), json!({"id": 4, "params": {"cursor": "c"}}));
    let [notice, ping] = [Method::ToolsChanged, Method::Ping].map(|method| json!({"method": method.name()}));
    let story = vec![
        Took(Act::Greet.into(), Value::Null),
        sent(1, read("a://1")),
        sent(2, read("a://2")),
        cancel(2),
        sent(3, list(ListKind::Tools)),
        next_page,
        answered(0, 4),
        Heard(0, notice, Value::Null),
        Heard(0, ping, Value::Null),
    ];
    let expected = [
        "connect: a",
        "read: a://1, as: r1",
        "read: a://2, as: r2",
        "cancel: r2",
        "list: tools",
        "await: notifications/tools/list_changed",
    ];
    assert_eq!(written(Caller::First, story), expected);
}
