//! The simpler forms of a step. Each has only less of what was there, so that what was safe stays safe.

use crate::values::safety::MARK;
use mcproof_model::things::marked;
use mcproof_scenarios::{Field, Operation, Step};
use serde_json::Value;

/// A longer word is worth replacing with a short one.
const LONGEST_PLAIN_WORD: usize = 12;

/// The step with one option less, or with one argument simpler.
pub fn simpler_steps(step: &Step) -> Vec<Step> {
    let removals: [fn(&mut Step); 6] = [
        remove_input,
        |step| step.options.progress = None,
        |step| step.options.log_level = Field::Unset,
        |step| step.options.id = None,
        |step| step.options.meta = None,
        remove_capabilities,
    ];

    let mut simpler = Vec::new();
    for remove in removals {
        let mut without = step.clone();
        remove(&mut without);
        if without != *step {
            simpler.push(without);
        }
    }

    if let Some(arguments) = step.operation.arguments() {
        simpler.extend(smaller_values(arguments).into_iter().map(|arguments| step.clone().with_arguments(arguments)));
    }
    simpler
}

fn remove_input(step: &mut Step) {
    if let Some(answering) = step.operation.answering_mut() {
        answering.input = Field::Unset;
    }
}

pub fn remove_capabilities(step: &mut Step) {
    if let Operation::Connect { capabilities, .. } = &mut step.operation {
        *capabilities = None;
    }
}

pub fn smaller_values(value: &Value) -> Vec<Value> {
    match value {
        Value::Object(members) => {
            let mut smaller = Vec::new();
            for (key, member) in members {
                let mut without = members.clone();
                without.remove(key);
                smaller.push(without.into());

                for smaller_member in smaller_values(member) {
                    let mut changed = members.clone();
                    changed.insert(key.clone(), smaller_member);
                    smaller.push(changed.into());
                }
            }
            smaller
        }
        Value::Array(items) if items.len() > 1 => {
            let (first_half, second_half) = items.split_at(items.len() / 2);
            vec![first_half.into(), second_half.into()]
        }
        Value::Array(items) => items.iter().flat_map(smaller_values).map(|item| vec![item].into()).collect(),
        // Rules know a thing by its token, so that stays.
        Value::String(text) if let Some(token) = marked::tokens(text).next() => {
            let is_enclosing = text.starts_with(&format!("{token} "));
            if is_enclosing { vec![token.to_string().into()] } else { Vec::new() }
        }
        Value::String(text) if text.len() > LONGEST_PLAIN_WORD && text.chars().all(char::is_alphanumeric) => {
            vec![MARK.into()]
        }
        _ => Vec::new(),
    }
}
