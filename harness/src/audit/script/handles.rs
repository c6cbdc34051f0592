//! Makes a recorded conversation work with a fresh server, which gives out other handles.
//!
//! A handle is a text that a tool made up and the client later sent back, such as the id of a new record. The step that
//! got it saves it in a variable, later steps send that variable, and no step expects the old text.

use super::steps::remove_texts;
use foldhash::{HashMap, HashSet};
use mcproof_model::wire;
use mcproof_scenarios::{Step, Verb, variables};
use serde_json::Value;
use std::collections::BTreeMap;

/// A shorter text in a result is a word, and not something that the server made up.
const MIN_HANDLE_LENGTH: usize = 8;
/// Every expectation is searched for every handle, so their number is bounded.
const MAX_HANDLES: usize = 1000;

/// Where a tool first gave a text.
#[derive(Clone)]
struct Source {
    step: usize,
    pointer: String,
}

struct Handle {
    variable: String,
    source: Source,
}

#[derive(Default)]
struct Texts {
    /// What the client has sent of its own accord. A result that holds one of these only repeats it.
    sent: HashSet<String>,
    /// What tools have given that looks made up.
    given: HashMap<String, Source>,
    /// Those of `given` that the client has sent back.
    handles: BTreeMap<String, Handle>,
}

impl Texts {
    /// Takes note of a text in a request, and puts a variable in its place if it is a handle.
    fn on_sent(&mut self, value: &mut Value) {
        let text = wire::text(value).to_owned();

        match self.given.get(&text) {
            Some(source) if self.handles.len() < MAX_HANDLES => {
                let new = Handle { variable: format!("handle{}", self.handles.len() + 1), source: source.clone() };
                let handle = self.handles.entry(text).or_insert(new);
                *value = format!("${{{}}}", handle.variable).into();
            }
            _ => {
                self.sent.insert(text);
            }
        }
    }

    /// Takes note of a text in a tool's result.
    fn on_given(&mut self, text: &str, step: usize, pointer: &str) {
        let looks_made_up = text.len() >= MIN_HANDLE_LENGTH && text.bytes().any(|byte| byte.is_ascii_digit());

        if looks_made_up && !self.sent.contains(text) {
            self.given.entry(text.to_owned()).or_insert_with(|| Source { step, pointer: pointer.to_owned() });
        }
    }
}

pub fn link(steps: &mut [Step]) {
    let mut texts = Texts::default();
    for (index, step) in steps.iter_mut().enumerate() {
        // With the expectation set aside, the texts in the step are those that it sends.
        let expected = step.options.expect.take();
        variables::each_text_in(step, &mut |value| texts.on_sent(value));

        if let Some(expected) = &expected
            && step.verb() == Verb::Call
        {
            visit_texts(expected, "", &mut |text, pointer| texts.on_given(text, index, pointer));
        }
        step.options.expect = expected;
    }

    for Handle { variable, source } in texts.handles.values() {
        steps[source.step] = steps[source.step].clone().saving(variable, source.pointer.as_str());
    }
    for expected in steps.iter_mut().filter_map(|step| step.options.expect.as_mut()) {
        remove_texts(expected, &|text| texts.handles.keys().any(|handle| text.contains(handle)));
    }
}

/// Visits each text with its pointer. As in a `save`, a pointer leads on into a text that holds JSON.
fn visit_texts(value: &Value, pointer: &str, visit: &mut impl FnMut(&str, &str)) {
    match value {
        Value::String(text) => match serde_json::from_str(text) {
            Ok(inner @ (Value::Object(_) | Value::Array(_))) => visit_texts(&inner, pointer, visit),
            _ => visit(text, pointer),
        },
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                visit_texts(item, &format!("{pointer}/{index}"), visit);
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                visit_texts(member, &format!("{pointer}{}", wire::pointer_step(name)), visit);
            }
        }
        _ => {}
    }
}
