//! Finds the place that a JSON pointer names in the text of a message.

use serde::de::{DeserializeOwned, IgnoredAny};
use std::ops::Range;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Location {
    /// The bytes of the value.
    Value(Range<usize>),
    /// The value does not exist.
    Missing {
        /// The bytes of the innermost value on the way that does exist.
        parent: Range<usize>,
        /// The rest of the pointer, with dots between its steps.
        path: String,
    },
}

/// Returns `None` if the text is not JSON.
pub(crate) fn locate(text: &str, pointer: &str) -> Option<Location> {
    let (IgnoredAny, mut range) = value_at(text, 0)?;
    let tokens: Vec<_> = pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~")).collect();

    for (depth, token) in tokens.iter().enumerate() {
        // Of two members with the same name, parsers keep the last.
        match children(text, range.start).filter(|(name, _)| name == token).last() {
            Some((_, child)) => range = child,
            None => return Some(Location::Missing { parent: range, path: tokens[depth..].join(".") }),
        }
    }
    Some(Location::Value(range))
}

/// The first value at or after `from`, and its bytes. White space and separators before it are skipped.
fn value_at<T: DeserializeOwned>(text: &str, from: usize) -> Option<(T, Range<usize>)> {
    let rest = text[from..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
    let start = text.len() - rest.len();

    let mut values = serde_json::Deserializer::from_str(rest).into_iter();
    let value = values.next()?.ok()?;
    Some((value, start..start + values.byte_offset()))
}

/// The members or items of the value that begins at `start`, by name or index.
pub(crate) fn children(text: &str, start: usize) -> impl Iterator<Item = (String, Range<usize>)> {
    let mut position = start + 1;
    (0usize..).map_while(move |index| {
        let (name, from) = match text.as_bytes()[start] {
            b'{' => value_at::<String>(text, position).map(|(name, range)| (name, range.end))?,
            b'[' => (index.to_string(), position),
            _ => return None,
        };
        let (IgnoredAny, range) = value_at(text, from)?;
        position = range.end;
        Some((name, range))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"{"a": [1, {"b/c": "}\"", "n": -1.5}], "d": null, "e": {}}"#;

    #[test]
    fn finds_values() {
        for (pointer, value) in
            [("", TEXT), ("/a/0", "1"), ("/a/1/b~1c", r#""}\"""#), ("/a/1/n", "-1.5"), ("/d", "null")]
        {
            let Some(Location::Value(range)) = locate(TEXT, pointer) else { panic!("{pointer} was not found") };
            assert_eq!(&TEXT[range], value);
        }
    }

    #[test]
    fn says_what_is_missing_and_from_where() {
        let Some(Location::Missing { parent: range, path: rest }) = locate(TEXT, "/e/x/y") else {
            panic!("it is not there")
        };
        assert_eq!((&TEXT[range], &*rest), ("{}", "x.y"));
        assert_eq!(locate("Listening on 3000", "/id"), None);
    }
}
