//! Parses the values of options. The command line and `mcproof.toml` both use these functions.

use super::settings::{environment, expand};
use crate::{Error, config::Revisions, secrets::Secrets};
use http::{HeaderName, HeaderValue};
use mcproof_model::UnknownRevision;
use serde_json::Value;
use std::{ops::Range, time::Duration};

/// About a year. A longer time could overflow when it is added to the clock.
const DURATION_LIMIT: Duration = Duration::from_secs(1 << 25);
const REQUESTS_PER_SECOND: Range<f64> = 0.01..1e9;
const SHELL_OPERATORS: [&str; 8] = ["&&", "||", "|", ";", ">", ">>", "<", "&"];

pub fn revisions(text: &str) -> Result<Revisions, UnknownRevision> {
    if text == "all" { Ok(Revisions::All) } else { text.parse().map(Revisions::Only) }
}

pub fn duration(text: &str) -> Result<Duration, Error> {
    match humantime::parse_duration(text) {
        Ok(duration) if !duration.is_zero() && duration < DURATION_LIMIT => Ok(duration),
        _ => Err(Error::Usage("give a length of time with its unit, such as 500ms, 30s or 5m".into())),
    }
}

pub fn rate(text: &str) -> Result<f64, Error> {
    match text.parse() {
        Ok(rate) if REQUESTS_PER_SECOND.contains(&rate) => Ok(rate),
        _ => Err(Error::Usage("give a number of requests a second, from 0.01".into())),
    }
}

/// Returns the tool's name and its arguments.
pub fn example(text: &str) -> Result<(String, Value), Error> {
    let (tool, json) =
        text.split_once('=').ok_or_else(|| Error::Usage("write it like get_note='{\"id\": 1}'".into()))?;
    match serde_json::from_str(json) {
        Ok(arguments @ Value::Object(_)) => Ok((tool.into(), arguments)),
        Ok(_) => Err(Error::Usage("the arguments have to be a JSON object".into())),
        Err(error) => Err(Error::Usage(format!("the arguments are not JSON: {error}"))),
    }
}

/// Returns the name and the value of `--env`.
pub fn variable(setting: &str) -> Result<(String, String), Error> {
    match setting.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err(Error::Usage("write --env like NAME=VALUE".into())),
    }
}

/// A program and its arguments.
#[derive(Clone, Debug)]
pub struct Words(pub Vec<String>);

/// Splits a command at spaces, and respects quotes. No shell runs the command, so it means the same on every system.
pub fn command(text: &str) -> Result<Words, Error> {
    let words = shlex::split(text)
        .filter(|words| !words.is_empty())
        .ok_or_else(|| Error::Usage("give a program, and close each quote".into()))?;

    // An operator in quotes is meant as an argument, or is part of one.
    let mut unquoted = text.split_whitespace().filter(|word| SHELL_OPERATORS.contains(word));
    if let Some(operator) = unquoted.find(|operator| words.iter().any(|word| word == operator)) {
        return Err(Error::Usage(format!("no shell runs it, so `{operator}` would be an argument; write sh -c '…'")));
    }
    Ok(Words(words))
}

/// Parses the value of `--header` or `--other-header`, and adds its secrets. No error shows the header's value.
pub fn header(option: &str, line: &str, secrets: &mut Secrets) -> Result<(HeaderName, HeaderValue), Error> {
    let malformed = || Error::Usage(format!("write {option} like 'Authorization: Bearer ${{TOKEN}}'"));
    let (name, template) = line.split_once(':').ok_or_else(malformed)?;
    let name = name.trim();
    let header: HeaderName = name.parse().map_err(|_| malformed())?;

    let expanded = expand(template.trim(), |variable| {
        let value = environment(variable)?;
        // A reproducer can refer to `${NAME}`, but not to a form such as `${NAME:-default}`.
        let plain_name = if variable.contains([':', '.']) { None } else { Some(variable) };
        secrets.add_setting(name, &value, plain_name);
        Ok(value)
    });
    let text = expanded.map_err(|why| Error::Usage(format!("{option} {name} {why}")))?;

    match text.split_once(' ') {
        Some((_scheme, credentials)) if header.as_str().ends_with("authorization") => {
            secrets.add_credentials(credentials);
        }
        _ => secrets.add_setting(name, &text, None),
    }

    let mut value = HeaderValue::from_str(&text)
        .map_err(|_| Error::Usage(format!("the value of {option} {name} holds a character that a header cannot")))?;
    value.set_sensitive(true);
    Ok((header, value))
}
