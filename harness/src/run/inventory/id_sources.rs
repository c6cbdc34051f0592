//! Which step has given out which id. A fresh server gives out others, so a reproducer has to save them.

use mcproof_model::{
    ProcessId,
    things::{NewId, id_as_text, is_distinctive, is_id_name, is_key_name, nouns},
};
use mcproof_scenarios::{Conversion, Place};
use serde_json::Value;
use std::collections::VecDeque;

/// As many as the history has steps.
const MAX_SOURCES: usize = 2000;

#[derive(Default)]
pub struct IdSources(VecDeque<IdSource>);

pub struct IdSource {
    /// The position of the step in the history.
    pub position: usize,
    pub process: ProcessId,
    pub id: NewId,
    /// The nouns for the kind of thing.
    pub kind: Vec<String>,
}

impl IdSources {
    pub fn add(&mut self, source: IdSource) {
        if self.0.len() >= MAX_SOURCES {
            self.0.pop_front();
        }
        self.0.push_back(source);
    }

    /// The sources before a position, the latest first.
    pub fn before(&self, position: usize, process: ProcessId) -> impl Iterator<Item = &IdSource> {
        self.0.iter().rev().filter(move |source| source.position < position && source.process == process)
    }
}

impl IdSource {
    /// Whether this argument of this tool is the id. A small number may as well be an amount, or another kind's id.
    pub fn is_in(&self, tool: &str, parameter: &str, value: &Value) -> bool {
        if id_as_text(value) != self.id.text {
            return false;
        }

        let is_id = is_id_name(parameter) || is_key_name(parameter);
        let own = nouns(parameter);
        let kind = if own.is_empty() && is_id { nouns(tool) } else { own };
        is_distinctive(&self.id.text) || kind.iter().any(|noun| self.kind.contains(noun)) || is_id && kind.is_empty()
    }

    /// How to save the id, for a parameter that takes a number or else text.
    pub fn place(&self, as_number: bool) -> Place {
        let conversion = match (as_number, self.id.is_number) {
            (true, false) => Some(Conversion::Number),
            (false, true) => Some(Conversion::Text),
            _ => None,
        };
        Place { pointer: self.id.pointer.clone(), pattern: self.id.pattern.clone(), conversion }
    }
}
