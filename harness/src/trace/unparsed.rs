//! Finds the members of objects in bytes that a parser has refused, or has not shown whole.

use std::ops::Range;

const QUOTES: &[u8] = b"\"'";

/// The places of the texts whose names are picked. JSON inside a string counts, and so do single quotes, as in a log.
pub fn texts(bytes: &[u8], is_picked: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(colon) = memchr::memchr(b':', &bytes[from..]).map(|offset| from + offset) {
        let text = name(&bytes[from..colon]).filter(|name| is_picked(name)).and_then(|_| text_at(bytes, colon + 1));
        from = text.as_ref().map_or(colon + 1, |text| text.end);
        found.extend(text.filter(|text| !text.is_empty()));
    }
    found
}

/// The quoted name in which these bytes end.
fn name(before: &[u8]) -> Option<&str> {
    let (quote, rest) = before.trim_ascii_end().split_last().filter(|(last, _)| QUOTES.contains(last))?;
    std::str::from_utf8(rest.rsplit(|byte| byte == quote).next()?).ok()
}

/// What stands between the next two quotes. One that is cut off runs to the end.
fn text_at(bytes: &[u8], from: usize) -> Option<Range<usize>> {
    let rest = bytes[from..].trim_ascii_start();
    // Each level of JSON in a string doubles the backslashes, and adds one before a quote.
    let escapes = rest.iter().take_while(|byte| **byte == b'\\').count();
    let quote = rest.get(escapes).filter(|byte| QUOTES.contains(byte))?;
    let (start, mut run) = (bytes.len() - rest.len() + escapes + 1, 0);
    let length = bytes[start..].iter().position(|byte| {
        let is_closing = byte == quote && run % (2 * escapes + 2) == escapes;
        run = if *byte == b'\\' { run + 1 } else { 0 };
        is_closing
    });
    Some(start..length.map_or(bytes.len(), |length| start + length - escapes))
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
            let found = super::texts(text.as_bytes(), |name| name.starts_with("key"));
            assert_eq!(Vec::from_iter(found.into_iter().map(|range| &text[range])), expected, "{text}");
        }
    }
}
