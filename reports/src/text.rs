//! Helpers for text. They make a server's words harmless, and they measure, cut and wrap lines by terminal columns.
//!
//! Text is *inert* if neither a terminal nor a CI runner would act on anything in it.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The columns that a report fits in.
pub(crate) const WIDTH: usize = 110;
/// The columns that one name may take in a list.
const MAX_NAME_WIDTH: usize = 60;
/// Only this much of a mistyped name is compared, because the time grows with its length.
const MAX_COMPARED_WIDTH: usize = 200;

/// Whether a character can move the cursor, start an escape sequence, reorder a line or hide in it.
pub(crate) fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e007f}')
}

/// The text as one inert line. Control characters, line breaks and bidi overrides are written as escapes.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }

    // A CI runner treats this as a command anywhere in a log.
    safe.replace("##[", r"##\u{5b}")
}

/// Escapes two colons at the start of a line, which a CI runner would treat as a command.
pub(crate) fn inert_start(line: String) -> String {
    if without_colours(&line).trim_start().starts_with("::") { line.replacen("::", r"\u{3a}:", 1) } else { line }
}

pub(crate) fn without_colours(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// Like [`inert`], but line breaks stay.
pub fn inert_lines(text: &str) -> String {
    let lines = text.split('\n').map(|line| inert_start(inert(line.strip_suffix('\r').unwrap_or(line))));
    lines.collect::<Vec<_>>().join("\n")
}

/// Tabs are common in a stack trace, and [`inert`] would write each as `\t`.
pub(crate) fn expand_tabs(text: &str) -> String {
    text.replace('\t', "    ")
}

/// The columns that the text takes in a terminal.
pub(crate) fn width(text: &str) -> usize {
    text.width()
}

/// The bytes taken by as many of `chars` as fit in `columns`.
fn bytes_that_fit(chars: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fits = |c: &char| {
        // The emoji selector has no width itself, but widens the character before it.
        used += if *c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(0) };
        used <= columns
    };
    chars.take_while(fits).map(char::len_utf8).sum()
}

/// The beginning of `text`, with an ellipsis if that is not all of it.
pub(crate) fn head(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.into();
    }
    format!("{}…", &text[..bytes_that_fit(text.chars(), columns.saturating_sub(1))])
}

/// The end of `text`, with an ellipsis if that is not all of it.
pub(crate) fn tail(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.into();
    }
    format!("…{}", &text[text.len() - bytes_that_fit(text.chars().rev(), columns.saturating_sub(1))..])
}

/// Both ends of `text`, with an ellipsis for its middle if it does not fit.
pub(crate) fn ends(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.into();
    }
    let beginning = &text[..bytes_that_fit(text.chars(), columns / 2)];
    format!("{beginning}{}", tail(text, columns.saturating_sub(width(beginning))))
}

/// Wraps text into lines. It breaks only at spaces, so that an address or a name can still be copied.
pub(crate) fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if width(line) + 1 + width(word) <= columns => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// A number with its noun: `1 tool`, `2 tools`, `3 entries`.
pub fn count<N: std::fmt::Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    if number == "1" {
        return format!("1 {noun}");
    }

    match noun.strip_suffix("ry") {
        Some(stem) => format!("{number} {stem}ries"),
        None => format!("{number} {noun}s"),
    }
}

/// Lists the first `most` names, made inert, and says how many more there are.
pub fn some_of<S: AsRef<str>>(names: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(most).map(|name| head(&inert(name.as_ref()), MAX_NAME_WIDTH)).collect();

    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A path with forward slashes, which every system understands.
pub fn slashed(path: &str) -> String {
    path.replace('\\', "/")
}

/// Whether the text matches the pattern. `*` stands for any text, and no other character is special.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let Some(mut rest) = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last)) else { return false };

    for part in middle.split('*') {
        let Some((_, after_part)) = rest.split_once(part) else { return false };
        rest = after_part;
    }
    true
}

/// The name that a mistyped one was most likely meant to be.
pub fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> &'a str {
    let typed = head(typed, MAX_COMPARED_WIDTH);
    let likeness = |name: &str| strsim::normalized_levenshtein(name, &typed) + f64::from(name.contains(&typed));
    names.max_by(|one, other| likeness(one).total_cmp(&likeness(other))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_what_a_terminal_would_act_on() {
        assert_eq!(inert("a\x1b[2J\u{9b}\u{202e}\r\n\t\"é日\\"), r#"a\u{1b}[2J\u{9b}\u{202e}\r\n\t"é日\"#);
        assert_eq!(inert_lines("a\r\nb\rc\n"), "a\nb\\rc\n");
    }

    #[test]
    fn gives_no_command_to_a_ci_runner() {
        assert_eq!(inert_lines("a::b\n  ::error::x ##[error]"), "a::b\n  \\u{3a}:error::x ##\\u{5b}error]");
    }

    #[test]
    fn only_a_star_is_special_in_a_pattern() {
        let cases = [("a?[b]", "a?[b]"), ("*", ""), ("a*", "a/b"), ("a*b*c", "abbc"), ("*b*b*", "abcbd")];
        assert!(cases.iter().all(|(pattern, text)| fits(pattern, text)));
        let cases = [("a?", "ab"), ("a*a", "a"), ("a*b*c", "ac"), ("*b*b*", "abc"), ("", "a")];
        assert!(!cases.iter().any(|(pattern, text)| fits(pattern, text)));
    }

    #[test]
    fn cuts_by_columns() {
        assert_eq!([head("日本語です", 6), tail("日本語です", 6), head("日本語", 6)], ["日本…", "…です", "日本語"]);
    }

    #[test]
    fn wraps_without_breaking_a_word() {
        assert_eq!(wrap("a b c https://long d", 4), ["a b", "c", "https://long", "d"]);
    }
}
