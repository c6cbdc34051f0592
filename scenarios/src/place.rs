//! The part of a response that `save` puts into a variable.

use regex::Regex;
use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// A JSON pointer. It may go on into text that holds JSON.
    pub pointer: String,
    /// A regular expression. Only its first group is saved, or all that it matches if it has none.
    pub pattern: Option<String>,
    pub conversion: Option<Conversion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    Text,
    Number,
}

impl Place {
    /// Reads a pointer alone, or a map with `at`, `pattern` and `type`.
    pub fn read(spelling: &Value) -> Option<Self> {
        let pointer = spelling.as_str().or(spelling["at"].as_str())?;
        let has_known_keys =
            |members: &Map<String, Value>| members.keys().all(|key| ["at", "pattern", "type"].contains(&&**key));
        if !(pointer.is_empty() || pointer.starts_with('/')) || !spelling.as_object().is_none_or(has_known_keys) {
            return None;
        }

        let pattern = match spelling.get("pattern") {
            Some(pattern) => Some(Regex::new(pattern.as_str()?).ok()?.as_str().to_owned()),
            None => None,
        };
        let conversion = match spelling.get("type").map(Value::as_str) {
            None => None,
            Some(Some("string")) => Some(Conversion::Text),
            Some(Some("number")) => Some(Conversion::Number),
            Some(_) => return None,
        };
        Some(Self { pointer: pointer.into(), pattern, conversion })
    }

    pub fn spelling(&self) -> Value {
        let mut members = Map::new();
        if let Some(pattern) = &self.pattern {
            members.insert("pattern".into(), pattern.as_str().into());
        }
        if let Some(conversion) = self.conversion {
            members.insert("type".into(), if conversion == Conversion::Text { "string" } else { "number" }.into());
        }

        if members.is_empty() {
            return self.pointer.as_str().into();
        }
        members.insert("at".into(), self.pointer.as_str().into());
        members.into()
    }

    /// What is at this place of a result.
    pub fn find(&self, result: &Value) -> Option<Value> {
        let mut found = follow_pointer(result, &self.pointer)?;

        if let Some(pattern) = &self.pattern {
            let groups = Regex::new(pattern).ok()?.captures(found.as_str()?)?;
            found = groups.get(1).or(groups.get(0))?.as_str().into();
        }

        match (self.conversion, &found) {
            (Some(Conversion::Number), Value::String(text)) => text.parse().ok().map(Value::Number),
            (Some(Conversion::Text), Value::Number(number)) => Some(number.to_string().into()),
            _ => Some(found),
        }
    }
}

/// Follows a JSON pointer, also into text that holds JSON, which is how many tools return data.
fn follow_pointer(value: &Value, pointer: &str) -> Option<Value> {
    if let Some(found) = value.pointer(pointer) {
        return Some(found.clone());
    }

    pointer.match_indices('/').skip(1).find_map(|(split, _)| {
        let (to_text, inside_text) = pointer.split_at(split);
        let inner = serde_json::from_str(value.pointer(to_text)?.as_str()?).ok()?;
        follow_pointer(&inner, inside_text)
    })
}
