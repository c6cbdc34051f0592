//! Steps by their keys, as the runner handles them.

use mcproof_scenarios::{Key, Requirement, Step as Typed, Verb, variables::each_text};
use serde_json::Value;
use std::time::Duration;

/// The parser has checked that the subject and options are of the kinds that the verb takes.
#[derive(Clone, Debug)]
pub struct Step {
    pub verb: Verb,
    /// What follows the verb. Null where nothing does.
    pub subject: Value,
    pub options: Vec<(Key, Value)>,
    /// The steps inside `each`, `repeat`, `together` or `batch`.
    pub steps: Vec<Step>,
    /// Zero for a step that was not read from a file.
    pub line: u32,
}

impl PartialEq for Step {
    fn eq(&self, other: &Self) -> bool {
        (self.verb, &self.subject, &self.options, &self.steps)
            == (other.verb, &other.subject, &other.options, &other.steps)
    }
}

impl Step {
    pub fn new(verb: Verb, subject: impl Into<Value>) -> Self {
        Self { verb, subject: subject.into(), options: Vec::new(), steps: Vec::new(), line: 0 }
    }

    pub fn bare(verb: Verb) -> Self {
        Self::new(verb, Value::Null)
    }

    pub fn wait(time: Duration) -> Self {
        Self::new(Verb::Wait, humantime::format_duration(Duration::from_micros(time.as_micros() as u64)).to_string())
    }

    pub fn with(mut self, key: Key, value: impl Into<Value>) -> Self {
        self.remove(key);
        self.options.push((key, value.into()));
        self
    }

    pub fn around(self, steps: Vec<Step>) -> Self {
        Self { steps, ..self }
    }

    pub fn remove(&mut self, key: Key) {
        self.options.retain(|(known, _)| *known != key);
    }

    pub fn get(&self, key: Key) -> Option<&Value> {
        self.options.iter().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    pub fn text(&self, key: Key) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn is_set(&self, key: Key) -> bool {
        self.get(key).is_some_and(|value| *value == true)
    }

    /// Whether it checks its response, or saves a part of it.
    pub fn reads_response(&self) -> bool {
        [Key::Expect, Key::ExpectError, Key::Save].into_iter().any(|key| self.get(key).is_some())
    }

    /// The subject as text.
    pub fn name(&self) -> &str {
        self.subject.as_str().unwrap_or_default()
    }

    /// The subject as a length of time.
    pub fn duration(&self) -> Duration {
        humantime::parse_duration(self.name()).unwrap_or_default()
    }

    /// What has to hold for the step to be run.
    pub fn conditions(&self) -> impl Iterator<Item = Requirement> {
        let conditions = self.get(Key::When).map_or(&[][..], mcproof_model::wire::messages);
        conditions.iter().filter_map(|condition| condition.as_str()?.parse().ok())
    }

    /// Whether it, or a step inside it, passes the test.
    pub fn any(&self, test: &impl Fn(&Step) -> bool) -> bool {
        test(self) || self.steps.iter().any(|step| step.any(test))
    }
}

impl From<Typed> for Step {
    fn from(mut typed: Typed) -> Self {
        let mut step = Self { line: typed.line, ..Self::bare(typed.verb()) };
        typed.edit_values(&mut |key, value| match key {
            Some(key) => step.options.push((key, value.clone())),
            None => step.subject = value.clone(),
        });
        step.around(typed.steps().iter().cloned().map(Self::from).collect())
    }
}

pub fn typed(steps: Vec<Step>) -> Vec<Typed> {
    steps.into_iter().map(|step| Typed::from_parts(step.verb, step.subject, step.options, typed(step.steps))).collect()
}

pub fn each_text_in(step: &mut Step, change: &mut impl FnMut(&mut Value)) {
    each_text(&mut step.subject, change);
    step.options.iter_mut().for_each(|(_, value)| each_text(value, change));
    step.steps.iter_mut().for_each(|inner| each_text_in(inner, change));
}
