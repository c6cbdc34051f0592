//! YAML as a tree in which every node knows where it stood.

use crate::Error;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use serde_saphyr::Spanned;
use std::fmt;

#[derive(Debug)]
pub struct Node {
    pub content: Content,
    pub line: usize,
    column: usize,
}

#[derive(Debug)]
pub enum Content {
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

pub fn read(source: &str) -> Result<Node, Error> {
    deserialize(source).map_err(|error| explain(&error, source))
}

/// Reads valid YAML as a type that says itself what it lacks.
pub fn read_as<T: de::DeserializeOwned>(source: &str) -> Result<T, Error> {
    deserialize(source).map_err(|error| located(&error))
}

fn deserialize<T: de::DeserializeOwned>(source: &str) -> Result<T, Box<serde_saphyr::Error>> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(source, options).map_err(Box::new)
}

fn located(error: &serde_saphyr::Error) -> Error {
    let (line, column) = error.location().map_or((1, 1), |at| (at.line() as usize, at.column() as usize));
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    Error { message: message.into(), help: None, line, column }
}

/// Words an error of the YAML reader for someone who writes a scenario.
fn explain(error: &serde_saphyr::Error, source: &str) -> Error {
    let Error { message, mut line, mut column, .. } = located(error);
    if is_beyond_limits(error) {
        let message = "the file is too large or too deeply nested, with its aliases written out".into();
        return Error { message, help: Some("use fewer aliases and levels, or split it".into()), line, column };
    }

    // The reader reports a tab at the value before it.
    let mut lines_from_there = source.lines().zip(1..).skip(line.saturating_sub(1));
    if message.ends_with("a tab")
        && let Some((_, tabbed_line)) = lines_from_there.find(|(text, _)| is_tabbed(text))
    {
        line = tabbed_line;
        column = 1;
    }

    let help = likely_fix(&message, source.lines().nth(line.saturating_sub(1)).unwrap_or_default());
    Error { message: format!("this is not valid YAML: {message}"), help: Some(help.into()), line, column }
}

fn likely_fix(message: &str, line: &str) -> &'static str {
    let has_variable_in_list = line.contains("${") && line.contains(['[', ',']);
    let has_nested_braces = line.matches('{').count() > 1;

    if message.contains("duplicate") {
        "remove one of the two, or begin the next step with `- `"
    } else if is_tabbed(line) {
        "indent with spaces, not tabs"
    } else if has_variable_in_list || has_nested_braces {
        "inside [...] or {...}, a variable needs quotes: \"${name}\""
    } else {
        "check the indentation, and put quotes around text that holds `: ` or begins with a sign"
    }
}

fn is_beyond_limits(error: &serde_saphyr::Error) -> bool {
    use serde_saphyr::Error::{AliasError, AliasReplayLimitExceeded, Budget};

    match error {
        AliasError { error, .. } => is_beyond_limits(error),
        _ => matches!(error, Budget { .. } | AliasReplayLimitExceeded { .. }),
    }
}

fn is_tabbed(line: &str) -> bool {
    line.trim_start_matches(' ').starts_with('\t')
}

impl Node {
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error { message: message.into(), help: None, line: self.line, column: self.column }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    /// Text as it is, and anything else as JSON.
    pub fn to_text(&self) -> String {
        self.text().map_or_else(|| self.value().to_string(), Into::into)
    }

    /// The items of a list. Anything else stands for a list of itself.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::value).collect(),
            Content::Map(members) => members.iter().map(|(key, value)| (key.to_text(), value.value())).collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, referenced, .. } = Spanned::<Content>::deserialize(deserializer)?;
        Ok(Self { content: value, line: referenced.line() as usize, column: referenced.column() as usize })
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

macro_rules! visit_scalars {
    ($($method:ident $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Content, E> {
            Ok(Content::Scalar(value.into()))
        }
    )*};
}

impl<'de> de::Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value that JSON can hold")
    }

    visit_scalars!(visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str);

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Content::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut members: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose()).collect::<Result<_, _>>().map(Content::Map)
    }
}
