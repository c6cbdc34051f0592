//! Writes a scenario as a person would: a line for each step and option, with values in JSON.

use crate::{FORMAT, Scenario, Step, Verb};
use serde_json::Value;
use std::fmt::Write;

/// YAML wants a `?` before a key of more than 1,024 characters.
const MAX_IMPLICIT_KEY: usize = 1000;

/// The comment, which may have several lines, stands at the top.
pub fn write(scenario: &Scenario, comment: &str) -> String {
    let mut text: String = comment.lines().map(|line| format!("# {}\n", line.replace(is_unprintable, " "))).collect();
    _ = writeln!(text, "format: {FORMAT}\nname: {}", scalar(&scenario.name.as_str().into()));
    if let Some(revision) = scenario.revision {
        _ = writeln!(text, "revision: {revision}");
    }
    if !scenario.requires.is_empty() {
        let requires: Vec<_> = scenario.requires.iter().map(ToString::to_string).collect();
        _ = writeln!(text, "requires: [{}]", requires.join(", "));
    }
    text += "steps:\n";
    write_steps(&mut text, &scenario.steps, "  ");
    text
}

fn write_steps(text: &mut String, steps: &[Step], indent: &str) {
    for step in steps {
        let (mut subject, mut options) = (Value::Null, Vec::new());
        step.clone().edit_values(&mut |key, value| match key {
            Some(key) => options.push((key, value.clone())),
            None => subject = value.clone(),
        });
        let (verb, holds_steps) = (step.verb().word(), matches!(step.verb(), Verb::Together | Verb::Batch));
        _ = match &subject {
            Value::Null if step.verb() == Verb::Send => writeln!(text, "{indent}- {verb}: null"),
            Value::Null if options.is_empty() && !holds_steps => writeln!(text, "{indent}- {verb}"),
            Value::Null => writeln!(text, "{indent}- {verb}:"),
            subject => writeln!(text, "{indent}- {verb}: {}", scalar(subject)),
        };
        let inner = format!("{indent}    ");
        if holds_steps {
            write_steps(text, step.steps(), &inner);
        }
        for (key, value) in &options {
            _ = writeln!(text, "{indent}  {}: {}", key.word(), scalar(value));
        }
        if !holds_steps && !step.steps().is_empty() {
            _ = writeln!(text, "{indent}  steps:");
            write_steps(text, step.steps(), &inner);
        }
    }
}

/// What YAML does not allow in a file, or takes for a line break, although JSON would.
fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn scalar(value: &Value) -> String {
    let is_plain = |text: &&str| {
        let is_keyword = ["true", "false", "null", "nan", "inf", "infinity"].contains(&text.to_lowercase().as_str());
        let is_simple = text.chars().all(|c| c.is_ascii_alphanumeric() || "/_-.:".contains(c));
        text.starts_with(|c: char| c.is_ascii_alphabetic()) && is_simple && !text.ends_with(':') && !is_keyword
    };
    value.as_str().filter(is_plain).map_or_else(|| flow(value), Into::into)
}

fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let members = members.iter().map(|(key, value)| {
                let key = flow(&key.as_str().into());
                format!("{}{key}: {}", if key.len() > MAX_IMPLICIT_KEY { "? " } else { "" }, flow(value))
            });
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        _ => value
            .to_string()
            .chars()
            .map(|c| if is_unprintable(c) { format!("\\u{:04x}", c as u32) } else { c.into() })
            .collect(),
    }
}
