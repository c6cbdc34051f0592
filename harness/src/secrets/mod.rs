//! Keeps secrets out of everything that mcproof writes.
//!
//! There are two defences. [`Censor`] lets a report show only the harmless parts of the server's command and URL.
//! [`Secrets`] holds every value from the user that may be secret, and masks it wherever the server sends it back.

mod appearance;
mod censor;
mod embedded;
mod members;
mod report;
mod secret;
mod sources;
mod spelling;

pub use appearance::{holds_token, is_secret_name};
pub use censor::{Censor, is_in_scratch};
pub use members::{is_secret_member, normalize_name};
pub use sources::inherited_variable;

use mcproof_reports::Report;
use mcproof_scenarios::{Key, Step, variables};
use secret::{Reach, Secret};
use serde_json::{Number, Value};
use std::{
    cmp::Reverse,
    ops::Range,
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard},
};

/// What stands for a secret that no environment variable holds.
pub const MASK: &str = "***";

/// A shorter value is too common to be a secret, and masking it would garble all text.
const MIN_LENGTH: usize = 6;

/// The secrets of a run. The methods that collect them are in `sources.rs`.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    known: Vec<Secret>,
    /// The secrets that were given as JSON numbers. A reproducer reads these back as numbers.
    numbers: Vec<Number>,
    /// The tokens that come up during a run. Every clone has them.
    learned: Arc<RwLock<Vec<Secret>>>,
}

impl Secrets {
    fn insert(&mut self, value: &str, variable: Option<&str>, reach: Reach) {
        let trimmed = value.trim();
        if trimmed.len() < MIN_LENGTH {
            return;
        }

        let name = variable.map_or_else(|| self.next_made_up_variable(), Into::into);
        let secret = Secret::new(value, name, variable.is_some(), reach);
        match self.known.iter_mut().find(|known| known.value.trim() == trimmed) {
            Some(known) => known.absorb(secret),
            None => self.known.push(secret),
        }
    }

    /// Adds a secret that no reproducer needs, to these secrets and all their clones.
    pub fn learn(&self, value: &str) {
        let mut learned = self.learned.write().unwrap_or_else(PoisonError::into_inner);
        if value.len() >= MIN_LENGTH && learned.iter().all(|known| known.value != value) {
            learned.push(Secret::new(value, "MCPROOF_TOKEN".into(), false, sources::reach_of(value)));
        }
    }

    fn learned(&self) -> RwLockReadGuard<'_, Vec<Secret>> {
        self.learned.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The same options lead to the same names, so a reproducer finds its secrets again.
    fn next_made_up_variable(&self) -> String {
        let made_up = self.known.iter().filter(|known| !known.is_in_environment).count();
        format!("MCPROOF_SECRET_{}", made_up + 1)
    }

    /// Adds other secrets after these. Add those of the environment last, so that the made-up names of the secrets in
    /// the options do not depend on the environment.
    pub fn extend(&mut self, others: Self) {
        for other in others.known {
            let variable = if other.is_in_environment { Some(other.variable.as_str()) } else { None };
            self.insert(&other.value, variable, other.reach);
        }
    }

    /// The secret that a reproducer refers to by this name.
    pub fn value_of(&self, variable: &str) -> Option<Value> {
        let value = &self.known.iter().find(|known| known.variable == variable)?.value;

        match self.numbers.iter().find(|number| number.to_string() == *value) {
            Some(number) => Some(number.clone().into()),
            None => Some(value.as_str().into()),
        }
    }

    /// `${env.NAME}`, if the value is exactly the secret in that environment variable.
    pub fn variable_for(&self, value: &str) -> Option<String> {
        self.known.iter().find(|known| known.is_in_environment && known.value == value).map(Secret::reference)
    }

    /// Masks every secret in text that is meant for people, such as a message, a note or a server's log.
    pub fn mask(&self, text: &str) -> String {
        replace(text, self.known.iter().chain(&*self.learned()), Secret::mask)
    }

    /// Masks a name or a value that a program will read. Secrets that are common words stay, so that its meaning does.
    pub fn mask_data(&self, text: &str) -> String {
        let learned = self.learned();
        replace(text, self.known.iter().chain(&*learned).filter(|secret| secret.is_masked_in_data()), Secret::mask)
    }

    /// Whether [`mask_data`](Self::mask_data) would change the text.
    pub fn is_in_data(&self, text: &str) -> bool {
        let is_in_text = |secret: &Secret| secret.is_masked_in_data() && !secret.find_in(text).is_empty();
        self.known.iter().any(is_in_text) || self.learned().iter().any(is_in_text)
    }

    /// Masks all text from the server in a report, so that no format can leak a secret.
    pub fn mask_report(&self, report: &mut Report) {
        report::mask(report, self);
    }

    /// Replaces each secret in a step of a reproducer with a variable, which `replay` reads back.
    pub fn mask_step(&self, step: &mut Step) {
        step.edit_values(&mut |key, value| self.mask_step_value(value, key == Some(Key::Arguments)));
        for inner in step.steps_mut() {
            self.mask_step(inner);
        }
    }

    fn mask_step_value(&self, value: &mut Value, is_argument: bool) {
        match value {
            Value::String(text) => *text = self.refer_to_variables(text, is_argument),
            Value::Number(number) if self.is_in_data(&number.to_string()) => {
                *value = self.refer_to_variables(&number.to_string(), is_argument).into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_step_value(item, is_argument)),
            Value::Object(members) => members.values_mut().for_each(|member| self.mask_step_value(member, is_argument)),
            _ => {}
        }
    }

    /// A secret that is a common word is replaced only where it is the whole of an argument.
    fn refer_to_variables(&self, text: &str, is_argument: bool) -> String {
        let is_replaced = |secret: &&Secret| secret.is_masked_in_data() || is_argument && secret.value == text;
        replace(text, self.known.iter().filter(is_replaced), Secret::reference)
    }
}

/// Replaces each of these secrets in the text with its stand-in.
fn replace<'a>(text: &str, secrets: impl Iterator<Item = &'a Secret>, stand_in: fn(&Secret) -> String) -> String {
    let mut found = Vec::new();
    for secret in secrets {
        found.extend(secret.find_in(text).into_iter().map(|range| (range, secret)));
    }
    found.retain(|(range, _)| !is_inside_mask(text, range));

    // Where secrets overlap, the first and longest one provides the stand-in for all of them.
    found.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));

    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, secret) in found {
        if range.start >= copied {
            masked += &text[copied..range.start];
            masked += &stand_in(secret);
        }
        copied = copied.max(range.end);
    }
    masked + &text[copied..]
}

/// Whether the range is part of the name in a `${env.NAME}`. A text may be masked twice, and a variable's name may
/// contain its value.
fn is_inside_mask(text: &str, range: &Range<usize>) -> bool {
    let before_name = text[..range.start].trim_end_matches(|c: char| c.is_ascii_uppercase() || c == '_');
    before_name.strip_suffix(variables::ENVIRONMENT).is_some_and(|before| before.ends_with("${"))
}

#[cfg(test)]
mod tests;
