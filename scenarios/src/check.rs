//! Checks one value of a step: that it is of the kind that its key takes, and names only what earlier steps have given.

use crate::{
    Error, Matcher, Pick, Place, Requirement, Time,
    grammar::Kind,
    tree::{Content, Node},
    variables,
};
use mcproof_model::{LogLevel, wire};
use serde_json::Value;
use std::{collections::BTreeSet, time::Duration};

const LONGEST_WAIT: Duration = Duration::from_secs(400 * 24 * 3600);

/// The names that earlier steps have given.
#[derive(Default)]
pub struct Names {
    pub variables: BTreeSet<String>,
    connections: BTreeSet<String>,
    requests: BTreeSet<String>,
}

/// Checks the value that follows this verb or key, notes the names that it gives, and returns it.
pub fn check_value(kind: Kind, node: &Node, key: &str, names: &mut Names) -> Result<Value, Error> {
    check_variables(node, names)?;
    let given = Given { node, key, value: node.value(), text: node.to_text() };
    let (value, text) = (&given.value, &given.text);

    match kind {
        Kind::Any | Kind::Steps => {}
        Kind::Nothing => given.require(value.is_null(), "no value", "remove the value")?,
        Kind::Text => given.require(value.is_string(), "text", "put quotes around it")?,
        Kind::Flag => given.require_like(value.is_boolean(), "true or false", "true")?,
        Kind::Count => given.require_like(value.is_u64(), "a whole number", "3")?,
        Kind::Map => given.require_like(value.is_object(), "a map", "{name: value}")?,
        Kind::MaybeMap => given.require_like(value.is_object() || value.is_null(), "a map", "{name: value}")?,
        Kind::MapOrFlag => {
            given.require_like(value.is_object() || value.is_boolean(), "true, false or a map", "true")?
        }
        Kind::Time => {
            let is_time = Time::parse(text).is_some_and(|time| time.length() < LONGEST_WAIT);
            given.require(is_time, "a length of time", "give a unit, as in `250ms` or `5s`")?;
        }
        Kind::Pointers => {
            let what = "names with JSON pointers";
            given.require_like(
                is_map_of(value, |_, place| Place::read(place).is_some()),
                what,
                "{uri: /content/0/text}",
            )?;
            names.variables.extend(wire::members(value).map(|(name, _)| name.clone()));
        }
        Kind::Headers => {
            let what = "header names, each with one line of text or with null";
            given.require_like(is_map_of(value, is_header), what, "{X-Count: \"1\"}")?;
        }
        Kind::Requirements => {
            requirements(node)?;
        }

        Kind::Words(_) | Kind::Level if given.is_variable() => {}
        Kind::Words(words) => given.require_one_of(words.iter().copied(), &format!("a value of `{key}`"))?,
        Kind::Level => given.require_one_of(LogLevel::NAMES.iter().copied(), "a log level")?,
        Kind::Pick if value.is_array() => {}
        Kind::Pick => given.require_one_of(Pick::WORDS.iter().copied(), "something that `each` can pick")?,

        Kind::NewConnection => {
            names.connections.insert(text.clone());
        }
        Kind::Connection => {
            let connections = names.connections.iter().map(String::as_str).chain(["main"]);
            given.require_one_of(connections, "a connection that `connect` has opened")?;
        }
        Kind::NewRequest => {
            names.requests.insert(text.clone());
        }
        // This is the method of a notification.
        Kind::Awaited if text.contains('/') => {}
        Kind::Request | Kind::Awaited => {
            let requests = names.requests.iter().map(String::as_str);
            match given.require_one_of(requests, "the name of an earlier request") {
                Err(error) if names.requests.is_empty() => {
                    return Err(error.help(format!("give a request `as: {text}`")));
                }
                checked => checked?,
            }
        }
    }
    Ok(given.value)
}

/// One condition, or a list of them.
pub fn requirements(node: &Node) -> Result<Vec<Requirement>, Error> {
    let requirement = |item: &Node| {
        let word = item.to_text();
        let unknown = |()| item.error(format!("`{word}` is not a requirement")).choose(&word, Requirement::words());
        word.parse().map_err(unknown)
    };
    node.items().iter().map(requirement).collect()
}

/// A value in a file, and the verb or key that it follows.
struct Given<'a> {
    node: &'a Node,
    key: &'a str,
    value: Value,
    text: String,
}

impl Given<'_> {
    fn is_variable(&self) -> bool {
        self.text.starts_with("${") && self.text.ends_with('}')
    }

    /// A variable passes for a value of any type.
    fn require(&self, is_right: bool, what: &str, help: &str) -> Result<(), Error> {
        if is_right || self.is_variable() {
            return Ok(());
        }
        Err(self.node.error(format!("`{}` takes {what}, not {}", self.key, wire::brief(&self.value))).help(help))
    }

    fn require_like(&self, is_right: bool, what: &str, example: &str) -> Result<(), Error> {
        self.require(is_right, what, &format!("write it like `{}: {example}`", self.key))
    }

    fn require_one_of<'w>(&self, words: impl Iterator<Item = &'w str> + Clone, what: &str) -> Result<(), Error> {
        if words.clone().any(|word| word == self.text) {
            return Ok(());
        }
        Err(self.node.error(format!("`{}` is not {what}", self.text)).choose(&self.text, words))
    }
}

fn is_map_of(value: &Value, is_member: impl Fn(&str, &Value) -> bool) -> bool {
    value.as_object().is_some_and(|members| members.iter().all(|(name, member)| is_member(name, member)))
}

/// Checks the operands of the matchers in an expectation.
pub fn check_matchers(node: &Node) -> Result<(), Error> {
    match &node.content {
        Content::List(items) => items.iter().try_for_each(check_matchers),
        Content::Map(members) => members.iter().try_for_each(|(key, operand)| {
            let is_pattern = key.text().and_then(Matcher::of) == Some(Matcher::Matches);
            let pattern = operand.text().filter(|text| is_pattern && variables::names(text).next().is_none());

            match pattern.map(regex::Regex::new) {
                Some(Err(why)) => {
                    let cause = why.to_string();
                    Err(operand
                        .error("this is not a regular expression")
                        .help(cause.rsplit("error: ").next().unwrap_or_default()))
                }
                _ => check_matchers(operand),
            }
        }),
        Content::Scalar(_) => Ok(()),
    }
}

fn is_header(name: &str, value: &Value) -> bool {
    let is_token = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let is_one_line = value.as_str().is_some_and(|text| !text.contains(char::is_control));
    is_token && (is_one_line || value.is_null())
}

fn check_variables(node: &Node, names: &Names) -> Result<(), Error> {
    let text = match &node.content {
        Content::List(items) => return items.iter().try_for_each(|item| check_variables(item, names)),
        Content::Map(members) => return members.iter().try_for_each(|(_, value)| check_variables(value, names)),
        Content::Scalar(value) => wire::text(value),
    };

    let known = || names.variables.iter().map(String::as_str).chain(variables::BUILT_IN);
    for name in variables::names(text) {
        if !name.starts_with(variables::ENVIRONMENT) && !known().any(|known| known == name) {
            return Err(node.error(format!("no earlier step saves `{name}`")).choose(name, known()));
        }
    }
    Ok(())
}
