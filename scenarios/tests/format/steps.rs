//! A typed step keeps all that its file said, and takes the values of variables where the file had them.

use mcproof_model::{ListKind, waits};
use mcproof_scenarios::{Field, Key, Operation, Step, Verb, parse, variables, write};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

const HEAD: &str = "format: 1\nname: a\nsteps:\n";

/// Every verb and every option, as the writer spells them, and with the options in no particular order.
const EVERYTHING: &str = r#"  - connect: second
    handshake: false
    caller: other
    capabilities: {"roots": {}}
  - initialize: {"protocolVersion": "1"}
  - ping:
    when: ["legacy", "no http"]
    on: second
    session: main
    auth: none
    capitalize: true
    headers: {"Accept": null}
    log-level: debug
    meta: {"a": 1}
    id: null
  - list: templates
    cached: false
    cursor: next
  - call: echo
    as: job
    task: true
    progress: 7
    form: false
    input: accept
    arguments: {"text": "a"}
  - read: ref://note
    save: {"text": "/contents/0/text"}
    expect: {}
  - prompt: greet
    expect-error: -32602
  - complete: {"ref": "${text}"}
  - set-level: error
  - subscribe
  - request: tasks/get
    of: job
    params: {}
  - notify: notifications/initialized
  - send: null
  - raw: "}{"
  - bytes: "%FF"
  - batch:
      - ping
    when: streamable
  - http: GET
    resume: true
  - metadata
  - await: job
  - cancel: job
  - drop: job
  - exercise: things
    seed: 1
    limit: 2
  - measure
  - unsubscribe: job
  - wait: "1500ms"
  - advance: "1h"
  - survey:
    reverse: true
    limit: 2
  - settle
  - together:
      - close
  - repeat: 2
    steps:
      - restart
  - each: list
    limit: 1
    steps:
      - list: "${list}"
"#;

fn first_step(steps: &str) -> Step {
    parse(&format!("{HEAD}{steps}")).unwrap().steps.remove(0)
}

/// The first step inside an `each`, with `${item}` bound to the value.
fn bound(inner: &str, item: Value) -> Step {
    let mut step = first_step(&format!("  - each: [0]\n    steps:\n      - {inner}")).steps()[0].clone();
    variables::bind(&mut step, &|name| (name == "item").then(|| item.clone()));
    step
}

#[test]
fn every_verb_and_option_is_written_back_as_it_was_read() {
    let source = format!("{HEAD}{EVERYTHING}");
    let scenario = parse(&source).unwrap();
    assert_eq!(write(&scenario, ""), source);

    for verb in Verb::ALL {
        assert!(scenario.any_step(|step| step.verb() == *verb), "the sample has no `{}`", verb.word());
    }
    for key in Key::WORDS {
        assert!(source.contains(&format!("  {key}:")), "the sample has no `{key}`");
    }
}

#[test]
fn a_bound_variable_becomes_a_typed_value() {
    assert_eq!(bound("list: ${item}", json!("prompts")), Step::list(ListKind::Prompts));
    assert_eq!(bound("wait: ${item}", json!("in-flight")), Step::wait(waits::IN_FLIGHT));
    assert_eq!(bound("{survey: null, limit: \"${item}\"}", json!(3)), Step::survey(3));
    assert_eq!(bound("{ping: null, as: \"a-${item}\"}", json!(3)), Step::ping().named("a-3"));
}

#[test]
fn a_bound_variable_may_be_of_the_wrong_type() {
    assert_eq!(bound("call: ${item}", json!(7)), Step::call(7));

    let Operation::List { list, .. } = bound("list: ${item}", json!(7)).operation else { panic!("it is no list") };
    assert_eq!(list, Field::Unparsed(json!(7)));
}

#[test]
fn an_inner_each_keeps_its_own_variable() {
    let step = bound(r#"{each: ["${item}"], steps: [call: "${item}"]}"#, json!("outer"));
    assert_eq!(step, first_step(r#"  - {each: [outer], steps: [call: "${item}"]}"#));
}

#[test]
fn a_named_wait_is_written_as_its_length() {
    let scenario = parse(&format!("{HEAD}  - wait: after-unsubscribing")).unwrap();
    assert_eq!(scenario.steps, [Step::wait(waits::AFTER_UNSUBSCRIBING)]);

    let millis = waits::AFTER_UNSUBSCRIBING.as_millis();
    assert_eq!(write(&scenario, ""), format!("{HEAD}  - wait: \"{millis}ms\"\n"));
}

#[test]
fn the_manual_gives_each_named_wait_with_its_length() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/scenarios.md")).unwrap();
    for (name, length) in waits::BY_NAME {
        let row = format!("| `{name}` | {} ms |", length.as_millis());
        assert!(manual.contains(&row), "docs/scenarios.md lacks the row {row}");
    }
}
