//! Scenarios and their steps, as the parser gives them and the runner takes them.

use crate::{Key, Requirement, Verb};
use mcproof_model::Revision;
use serde_json::Value;
use std::time::Duration;

/// The version of the scenario format.
pub const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    pub name: String,
    /// The one revision in which it is run, unless the user names another.
    pub revision: Option<Revision>,
    pub requires: Vec<Requirement>,
    pub steps: Vec<Step>,
}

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
