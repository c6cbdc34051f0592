//! Reads and writes the file of a scenario for a client.

use super::Scenario;
use crate::{
    Error, FORMAT,
    parse::check_format,
    tree::{self, Content},
    write::{comment_lines, yaml},
};
use mcproof_model::Method;
use serde_json::Value;

/// The keys in the order in which they are written.
const KEYS: [&str; 17] = [
    "name",
    "covers",
    "since",
    "until",
    "transport",
    "started-as",
    "context",
    "may-fail",
    "versions",
    "both-eras",
    "capabilities",
    "pages",
    "tools",
    "ttl",
    "streams",
    "authorization",
    "steps",
];

pub fn parse(source: &str) -> Result<Scenario, Error> {
    let root = tree::read(source)?;
    let members = match &root.content {
        Content::Map(members) if root.value()["for"] == "client" => members,
        _ => {
            let error = root.error("this is not a scenario for a client");
            return Err(error.help("begin it with `for: client`, or run a server's with `mcproof replay`"));
        }
    };
    check_format(members)?;

    let steps = members.iter().filter(|(key, _)| key.text() == Some("steps"));
    steps.flat_map(|(_, list)| children(list)).try_for_each(check_method)?;
    Ok(Scenario { format: FORMAT, ..tree::read_as(source)? })
}

fn children(list: &tree::Node) -> &[tree::Node] {
    if let Content::List(items) = &list.content { items } else { &[] }
}

/// A step with a misspelt method would never be taken.
fn check_method(step: &tree::Node) -> Result<(), Error> {
    match step.value()["on"].as_str() {
        Some(name) if !Method::of(name).is_for_server() => {
            Err(step.error(format!("a client has no request `{name}`")).help("write it like `on: tools/call`"))
        }
        _ => Ok(()),
    }
}

/// The comment, which may have several lines, stands at the top.
pub fn write(scenario: &Scenario, comment: &str) -> String {
    let [members, defaults] = [scenario, &Scenario::default()].map(|one| serde_json::json!(one));

    let mut lines = comment_lines(comment);
    lines.extend([format!("format: {FORMAT}"), "for: client".into()]);
    for key in KEYS.into_iter().filter(|key| members[key] != defaults[key]) {
        match &members[key] {
            Value::Array(items) if items.iter().any(Value::is_object) => {
                lines.push(format!("{key}:"));
                lines.extend(items.iter().map(|item| format!("  - {}", yaml(item))));
            }
            value => lines.push(format!("{key}: {}", yaml(value))),
        }
    }
    lines.join("\n") + "\n"
}
