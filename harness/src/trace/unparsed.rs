//! Finds the members of objects in bytes that are not valid JSON, or in which a key occurs twice.

use std::ops::Range;

const QUOTES: &[u8] = b"\"'";

/// The byte ranges of the strings whose member names are wanted. This includes JSON inside a string, and single quotes,
/// as in a log.
pub fn string_values(bytes: &[u8], is_wanted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut position = 0;

    while let Some(offset) = memchr::memchr(b':', &bytes[position..]) {
        let colon = position + offset;
        let name = last_quoted(&bytes[position..colon]);
        position = colon + 1;

        if name.is_some_and(&is_wanted)
            && let Some(value) = string_at(bytes, position)
        {
            position = value.end;
            if !value.is_empty() {
                found.push(value);
            }
        }
    }
    found
}

/// The quoted text with which these bytes end.
fn last_quoted(bytes: &[u8]) -> Option<&str> {
    let (quote, before) = bytes.trim_ascii_end().split_last().filter(|(last, _)| QUOTES.contains(last))?;
    std::str::from_utf8(before.rsplit(|byte| byte == quote).next()?).ok()
}

/// The range between the quotes of the string that begins at this position. A string that is cut off runs to the end.
fn string_at(bytes: &[u8], position: usize) -> Option<Range<usize>> {
    let rest = bytes[position..].trim_ascii_start();
    let escapes = rest.iter().take_while(|byte| **byte == b'\\').count();
    let quote = rest.get(escapes).filter(|byte| QUOTES.contains(byte))?;
    let start = bytes.len() - rest.len() + escapes + 1;

    // Each level of JSON inside a string doubles the backslashes, and adds one before a quote. So the closing quote has
    // as many as the opening one, after any number of backslashes that belong to the text.
    let escaped_backslash = 2 * escapes + 2;
    let mut backslashes = 0;
    for (index, byte) in bytes.iter().enumerate().skip(start) {
        if byte == quote && backslashes % escaped_backslash == escapes {
            return Some(start..index - escapes);
        }
        backslashes = if *byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Some(start..bytes.len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_text_is_found_whatever_quotes_it_has() {
        let cases: [(&str, &[&str]); 8] = [
            (r#"{"key":"a:b","other":"c","key" : "d"}"#, &["a:b", "d"]),
            (r#"{"key":"a\"b\\","key":"c"}"#, &[r#"a\"b\\"#, "c"]),
            (r#"{"text":"{\"key\":\"a\\\"b\",\"other\":\"c\"}"}"#, &[r#"a\\\"b"#]),
            (r#"config: {'key': 'a"b'}"#, &[r#"a"b"#]),
            (r#"{"key":"cut of"#, &["cut of"]),
            (r#"{"key":"","key":1,"key":{"other":"a"}}"#, &[]),
            (r#"key: "a""#, &[]),
            (r#""key":"#, &[]),
        ];
        for (text, expected) in cases {
            let found = super::string_values(text.as_bytes(), |name| name.starts_with("key"));
            assert_eq!(Vec::from_iter(found.into_iter().map(|range| &text[range])), expected, "{text}");
        }
    }
}
