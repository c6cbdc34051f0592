//! Makes up scenarios in which the server does only what the specification allows, and simplifies them.

use fastrand::Rng;
use mcproof_scenarios::client::{Action, Ask, Page, Scenario, Step, Time, Tool};
use serde_json::{Value, json};
use std::time::Duration;

const CURSORS: [&str; 8] = ["", "0", "null", "a b+c/d=", "%2F", "é世界", "{\"page\": 2}", "false"];
const NAMES: [&str; 7] = ["second", "Second", "a.b-c_d", "0", "constructor", "toString", "__proto__"];
const STATES: [&str; 4] = ["", "0", "{\"a\":  1.0}", "é+/="];

/// The same seed gives the same scenario.
pub fn generate(seed: u64) -> Scenario {
    let random = &mut Rng::with_seed(seed);
    let mut scenario = Scenario { name: format!("Generated from the seed {seed}"), ..Scenario::default() };

    let mut tools: Vec<_> = some_of(random, &NAMES).into_iter().map(|name| Tool::Named(name.into())).collect();
    tools.insert(0, Tool::Named("add_numbers".into()));
    for cursor in some_of(random, &CURSORS).into_iter().take(3) {
        // The first page has the tool that some clients need.
        let size = random.usize(..=2).max(usize::from(scenario.pages.is_empty())).min(tools.len());
        scenario.pages.push(Page { tools: tools.drain(..size).collect(), next: cursor.into(), ttl: None });
    }
    scenario.tools = Some(tools);

    scenario.streams = random.bool();
    scenario.ttl = random.bool().then(|| milliseconds([0, 1, 300, 86_400_000][random.usize(..4)]));
    for _ in 0..random.usize(1..=4) {
        let actions = (0..random.usize(1..=3)).map(|_| action(random)).collect();
        scenario.steps.push(Step { on: "tools/call".into(), tool: None, times: None, actions });
    }

    scenario.may_fail = gives_cause(&scenario);
    scenario
}

fn some_of(random: &mut Rng, all: &[&'static str]) -> Vec<&'static str> {
    let mut chosen = all.to_vec();
    random.shuffle(&mut chosen);
    chosen.truncate(random.usize(..=all.len()));
    chosen
}

fn milliseconds(number: u64) -> Time {
    Time(Duration::from_millis(number))
}

fn action(random: &mut Rng) -> Action {
    let ask = |method: &str| Ask { method: method.into(), ..Ask::default() };

    match random.u8(..12) {
        0 => Action::Wait(milliseconds(random.u64(..600))),
        1 => Action::Notify("notifications/prompts/list_changed".into()),
        2 => Action::AddTool(Tool::Named(format!("added_{}", random.u32(..)))),
        3 => Action::Ask(ask("ping")),
        4 => Action::Ask(Ask { state: Some(STATES[random.usize(..STATES.len())].into()), ..ask("roots/list") }),
        5 => Action::CloseStream(milliseconds(random.u64(100..400))),
        6 => Action::Error(json!({"code": random.i16(..), "message": "", "data": [null]})),
        7 => Action::Progress(random.u32(..)),
        _ => Action::Result(result(random)),
    }
}

/// A result that every revision allows.
fn result(random: &mut Rng) -> Value {
    let content = match random.u8(..5) {
        0 => json!([]),
        1 => json!([{"type": "text", "text": "line\r\ndata: \u{2028}\u{85}\0😀"}]),
        2 => json!([{"type": "text", "text": "é".repeat(random.usize(..70_000))}]),
        3 => json!([{"type": "image", "data": "", "mimeType": "image/png", "annotations": {"priority": 0}}]),
        _ => json!([{"type": "resource", "resource": {"uri": "note:///a", "blob": "AA=="}}]),
    };
    json!({"resultType": "complete", "content": content, "_meta": {"com.example/extra": 1}, "extra": null})
}

/// Whether a correct client may give up.
fn gives_cause(scenario: &Scenario) -> bool {
    let is_cause = |action: &Action| match action {
        Action::Ask(ask) => ask.state.is_some(),
        _ => matches!(action, Action::CloseStream(_) | Action::Error(_)),
    };
    scenario.steps.iter().flat_map(|step| &step.actions).any(is_cause)
}

/// The scenarios that have one thing less, the largest cuts first.
pub fn simpler(scenario: &Scenario) -> Vec<Scenario> {
    let mut candidates = Vec::new();
    let mut cut = |change: &dyn Fn(&mut Scenario)| {
        let mut candidate = scenario.clone();
        change(&mut candidate);
        if candidate != *scenario {
            candidates.push(candidate);
        }
    };

    cut(&|scenario| scenario.steps.clear());
    cut(&|scenario| (scenario.pages, scenario.tools) = (Vec::new(), None));
    for (step, actions) in scenario.steps.iter().map(|step| step.actions.len()).enumerate() {
        cut(&|scenario| drop(scenario.steps.remove(step)));
        for action in 0..actions {
            cut(&|scenario| drop(scenario.steps[step].actions.remove(action)));
        }
    }
    for page in 1..scenario.pages.len() {
        cut(&|scenario| drop(scenario.pages.remove(page)));
    }
    cut(&|scenario| scenario.streams = false);
    cut(&|scenario| scenario.ttl = None);
    candidates
}
