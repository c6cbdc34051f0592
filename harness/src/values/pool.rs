//! Remembers the ids, names, URIs and completions that the server has returned. As arguments, they get further into a
//! server than made-up values do.

use super::{
    Roles,
    ownership::Created,
    safety::{SCRATCH, is_safe_suggestion},
};
use foldhash::HashMap;
use mcproof_model::{things::id_as_text, wire};
use serde_json::Value;
use std::collections::VecDeque;

const MAX_KEYS: usize = 256;
const MAX_VALUES_PER_KEY: usize = 8;
/// A string of this length or more is content, and is not remembered.
const VALUE_LENGTH_LIMIT: usize = 200;

// How much of one result is looked at.
const RESULT_TEXT_LIMIT: usize = 16 << 10;
const MAX_VISITS: usize = 64;
const MAX_ITEMS_PER_LIST: usize = 4;
const MAX_WORDS_FROM_PROSE: usize = 8;
/// A shorter word in a sentence is not taken for an id.
const SHORTEST_ID_IN_PROSE: usize = 4;

/// The key of values that came without a name.
const UNNAMED: &str = "";
const FIRST_TEXT: &str = "/content/0/text";

/// Where a scenario can fetch a value again: the position of a step, and a JSON pointer into that step's result.
type Source = (usize, String);

#[derive(Debug)]
struct Remembered {
    value: Value,
    source: Option<Source>,
}

#[derive(Debug, Default)]
pub struct Pool {
    /// The values by the name of the member that held them, newest first.
    by_key: HashMap<String, VecDeque<Remembered>>,
    pub(super) created: Created,
}

impl Pool {
    /// One of the values that came under this name or a similar one. A choice of 0 gives the newest value under this
    /// very name, and one choice in four looks only under similar names.
    pub fn recall(&self, key: &str, roles: Roles, choice: usize) -> Option<&Value> {
        let skips_own_name = choice % 4 == 3;
        let values = match self.by_key.get(key) {
            Some(values) if !skips_own_name => values,
            _ if choice == 0 => return None,
            _ => self.under_similar_name(key)?,
        };

        let value = &values.get(choice / 4 % values.len())?.value;
        let is_safe = roles.is_plain() || is_safe_suggestion(value, roles);
        is_safe.then_some(value)
    }

    /// A `note_id` may be any `id`, and any parameter may be a value that came without a name.
    fn under_similar_name(&self, key: &str) -> Option<&VecDeque<Remembered>> {
        if is_id_name(key)
            && let Some(ids) = self.by_key.get("id")
        {
            return Some(ids);
        }
        self.by_key.get(UNNAMED)
    }

    /// Where a value came from, if a scenario can fetch it from there again.
    pub fn source(&self, value: &Value) -> Option<&Source> {
        let mut same = self.by_key.values().flatten().filter(|known| known.value == *value);
        same.find_map(|known| known.source.as_ref())
    }

    pub fn add(&mut self, key: &str, value: &Value, source: Option<Source>) {
        // The server may echo a name that mcproof made up to be absent. If that were sent back as an argument, its
        // next echo would look as if the server had come up with the name.
        if value.as_str().is_some_and(|text| text.contains(mcproof_model::ABSENT)) {
            return;
        }

        let is_wanted = match self.by_key.get(key) {
            Some(values) => values.iter().all(|known| known.value != *value),
            None => self.by_key.len() < MAX_KEYS,
        };
        if !is_wanted || !is_safe_suggestion(value, Roles::default()) {
            return;
        }

        let values = self.by_key.entry(key.into()).or_default();
        values.truncate(MAX_VALUES_PER_KEY - 1);
        values.push_front(Remembered { value: value.clone(), source });
    }

    /// Notes the thing that a call has created, if any. An id that the server has returned before belongs to an older
    /// thing, so call this before [`learn`](Self::learn).
    pub fn learn_creation(&mut self, tool: &str, result: &Value) {
        let is_known = |id: &Value| {
            let text = id_as_text(id);
            self.by_key.values().flatten().any(|known| id_as_text(&known.value) == text)
        };
        self.created.learn(tool, result, is_known);
    }

    /// Remembers the values in a tool's result. `position` is that of the step which made the call.
    pub fn learn(&mut self, result: &Value, arguments: &Value, position: Option<usize>, scratch: &str) {
        let mut reader = ResultReader { pool: self, arguments: arguments.to_string(), position, scratch, visits: 0 };

        if let Some(structured) = result.get("structuredContent") {
            reader.visit(UNNAMED, structured, "/structuredContent");
        } else if let Some(text) = result["content"][0]["text"].as_str()
            && text.len() < RESULT_TEXT_LIMIT
        {
            reader.visit_text(text);
        }
    }
}

fn is_id_name(key: &str) -> bool {
    key.to_ascii_lowercase().ends_with("id")
}

/// Walks through one result, and adds its values to the pool.
struct ResultReader<'a> {
    pool: &'a mut Pool,
    /// The arguments of the call, as JSON.
    arguments: String,
    position: Option<usize>,
    /// The real path of the scratch folder.
    scratch: &'a str,
    visits: usize,
}

impl ResultReader<'_> {
    /// The text of a result may be JSON, a single value, or prose.
    fn visit_text(&mut self, text: &str) {
        match serde_json::from_str::<Value>(text) {
            Ok(json) if json.is_object() || json.is_array() => self.visit(UNNAMED, &json, FIRST_TEXT),
            _ if !text.contains(' ') => self.visit(UNNAMED, &text.into(), FIRST_TEXT),
            _ => self.visit_prose(text),
        }
    }

    fn visit_prose(&mut self, text: &str) {
        // No pointer can name a word inside a sentence.
        self.position = None;

        let words = text.split([' ', '\n', '"', '\'', ',']).map(|word| word.trim_end_matches(['.', ':']));
        let looks_like_id = |word: &&str| {
            word.len() >= SHORTEST_ID_IN_PROSE && word.contains(|c: char| c.is_ascii_digit() || c == '_' || c == '/')
        };
        for word in words.filter(looks_like_id).take(MAX_WORDS_FROM_PROSE) {
            self.visit(UNNAMED, &word.into(), "");
        }
    }

    fn visit(&mut self, key: &str, value: &Value, pointer: &str) {
        self.visits += 1;
        if self.visits > MAX_VISITS {
            return;
        }

        match value {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate().rev().take(MAX_ITEMS_PER_LIST) {
                    self.visit(key, item, &format!("{pointer}/{index}"));
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    self.visit(name, member, &(pointer.to_owned() + &wire::pointer_step(name)));
                }
            }
            Value::String(text) if text.contains(self.scratch) => {
                self.pool.add(key, &text.replace(self.scratch, SCRATCH).into(), None);
            }
            Value::String(text) if (1..VALUE_LENGTH_LIMIT).contains(&text.len()) => {
                let source = self.source_of(text, pointer);
                self.pool.add(key, value, source);
            }
            Value::Number(_) if is_id_name(key) => self.pool.add(key, value, None),
            _ => {}
        }
    }

    /// A text that only echoes the arguments did not come from this step.
    fn source_of(&self, text: &str, pointer: &str) -> Option<Source> {
        let position = self.position?;
        if self.arguments.contains(text) {
            return None;
        }
        Some((position, pointer.to_owned()))
    }
}
