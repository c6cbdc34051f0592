//! Masks the members of a message whose names say that they are secret. Each value keeps its type.

use crate::secrets::{MASK, Secrets, is_secret_member, normalize_name};
use serde_json::Value;

/// What stands for a secret number.
pub const MASKED_NUMBER: u32 = 999_999_999;

/// Inside these members, a name such as `password` labels a schema, a question or an extension. The rules need those.
const KEYED_BY_NAMES: &[&str] = &[
    "properties",
    "$defs",
    "definitions",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "inputRequests",
    "inputResponses",
    "extensions",
    "experimental",
];

#[derive(Debug)]
pub struct SecretMembers {
    /// The names that the user has added with `--mask`, normalized.
    extra_names: Vec<String>,
}

impl SecretMembers {
    pub fn new(extra_names: &[String]) -> Self {
        Self { extra_names: extra_names.iter().map(|name| normalize_name(name)).collect() }
    }

    pub fn is_secret(&self, name: &str) -> bool {
        is_secret_member(name) || !self.extra_names.is_empty() && self.extra_names.contains(&normalize_name(name))
    }

    /// Masks every secret member in the value, and adds what they held to `hidden`. A value that is one of the `given`
    /// secrets is replaced with its variable.
    pub fn hide(&self, value: &mut Value, given: &Secrets, hidden: &mut Vec<String>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide(item, given, hidden)),
            Value::Object(members) => {
                for (name, member) in members {
                    match member {
                        Value::Object(entries) if KEYED_BY_NAMES.contains(&name.as_str()) => {
                            self.hide_entries(entries, given, hidden);
                        }
                        member if self.is_secret(name) => hide_all(member, given, hidden),
                        member => self.hide(member, given, hidden),
                    }
                }
            }
            // Tools often return JSON as text.
            Value::String(text) if text.starts_with(['{', '[']) => {
                let Ok(mut inner) = serde_json::from_str(text) else { return };

                let hidden_before = hidden.len();
                self.hide(&mut inner, given, hidden);
                if hidden.len() > hidden_before {
                    *text = inner.to_string();
                }
            }
            _ => {}
        }
    }

    /// A tool's own data may have `properties` too, so a plain value under a secret name is still masked.
    fn hide_entries(&self, entries: &mut serde_json::Map<String, Value>, given: &Secrets, hidden: &mut Vec<String>) {
        for (name, entry) in entries {
            if self.is_secret(name) && (entry.is_string() || entry.is_number()) {
                hide_all(entry, given, hidden);
            } else {
                self.hide(entry, given, hidden);
            }
        }
    }
}

/// What stands for the text of a secret member.
pub fn mask_for(text: &str, given: &Secrets) -> String {
    given.variable_for(text).unwrap_or_else(|| MASK.into())
}

/// Masks every string and number in the value.
fn hide_all(value: &mut Value, given: &Secrets, hidden: &mut Vec<String>) {
    match value {
        Value::String(text) if !text.is_empty() => {
            let mask = mask_for(text, given);
            hidden.push(std::mem::replace(text, mask));
        }
        Value::Number(number) => hidden.push(std::mem::replace(number, MASKED_NUMBER.into()).to_string()),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_all(item, given, hidden)),
        Value::Object(members) => members.values_mut().for_each(|member| hide_all(member, given, hidden)),
        _ => {}
    }
}
