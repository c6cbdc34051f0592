//! Writes a scenario as a person would: a line for each step and option, with values in JSON.

use crate::{FORMAT, Scenario, Step, Verb, grammar::Kind};
use serde_json::Value;

/// YAML wants a `?` before a key of more than 1,024 characters.
const MAX_IMPLICIT_KEY: usize = 1000;
/// Words that YAML takes for something other than text.
const KEYWORDS: [&str; 6] = ["true", "false", "null", "nan", "inf", "infinity"];

/// The comment, which may have several lines, stands at the top.
pub fn write(scenario: &Scenario, comment: &str) -> String {
    let mut lines = comment_lines(comment);

    lines.push(format!("format: {FORMAT}"));
    lines.push(format!("name: {}", yaml(&scenario.name.as_str().into())));
    if let Some(revision) = scenario.revision {
        lines.push(format!("revision: {revision}"));
    }
    if !scenario.requires.is_empty() {
        let requires: Vec<_> = scenario.requires.iter().map(ToString::to_string).collect();
        lines.push(format!("requires: [{}]", requires.join(", ")));
    }
    if let Some(variables) = &scenario.for_all {
        lines.push(format!("for-all: {}", json(&variables.clone().into())));
    }

    lines.push("steps:".into());
    for step in &scenario.steps {
        write_step(&mut lines, step, "  ");
    }
    lines.join("\n") + "\n"
}

pub(crate) fn comment_lines(comment: &str) -> Vec<String> {
    comment.lines().map(|line| format!("# {}", line.replace(is_unprintable, " "))).collect()
}

fn write_step(lines: &mut Vec<String>, step: &Step, indent: &str) {
    let mut subject = Value::Null;
    let mut options = Vec::new();
    step.clone().edit_values(&mut |key, value| match key {
        Some(key) => options.push(format!("{indent}  {}: {}", key.word(), yaml(value))),
        None => subject = value.clone(),
    });

    let verb = step.verb();
    let steps_follow_verb = verb.subject_kind() == Kind::Steps;
    let after_verb = if !subject.is_null() || verb == Verb::Send {
        format!(": {}", yaml(&subject))
    } else if steps_follow_verb || !options.is_empty() {
        ":".into()
    } else {
        String::new()
    };
    lines.push(format!("{indent}- {}{after_verb}", verb.word()));

    let mut inner = Vec::new();
    for step in step.steps() {
        write_step(&mut inner, step, &format!("{indent}    "));
    }
    if steps_follow_verb {
        lines.append(&mut inner);
    }
    lines.append(&mut options);
    if !inner.is_empty() {
        lines.push(format!("{indent}  steps:"));
        lines.append(&mut inner);
    }
}

/// What YAML does not allow in a file, or takes for a line break, although JSON would allow it.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// A value on one line: simple text as it is, and anything else as JSON.
pub(crate) fn yaml(value: &Value) -> String {
    match value {
        Value::String(text) if needs_no_quotes(text) => text.clone(),
        _ => json(value),
    }
}

fn needs_no_quotes(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || "/_-.:".contains(character))
        && !text.ends_with(':')
        && !KEYWORDS.contains(&text.to_lowercase().as_str())
}

/// JSON that YAML reads as the same value.
fn json(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let members = members.iter().map(|(key, member)| {
                let key = json(&key.as_str().into());
                let mark = if key.len() > MAX_IMPLICIT_KEY { "? " } else { "" };
                format!("{mark}{key}: {}", json(member))
            });
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        _ => {
            let mut escaped = String::new();
            for character in value.to_string().chars() {
                if is_unprintable(character) {
                    escaped += &format!("\\u{:04x}", character as u32);
                } else {
                    escaped.push(character);
                }
            }
            escaped
        }
    }
}
