//! Text for a terminal: a server's words made harmless, and lines measured, cut and wrapped in columns.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The columns that a report fits in.
pub(crate) const WIDTH: usize = 110;

/// Whether a character can move the cursor, start an escape sequence, reorder a line or hide in it.
pub(crate) fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// One line that shows control characters, escapes and bidi overrides and does not act on them.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// Like [`inert`], but line breaks stay.
pub fn inert_lines(text: &str) -> String {
    let lines = text.split('\n').map(|line| inert(line.strip_suffix('\r').unwrap_or(line)));
    lines.collect::<Vec<_>>().join("\n")
}

pub(crate) fn width(text: &str) -> usize {
    text.width()
}

/// The bytes taken by as many of `chars` as fit in `columns`.
fn fitting(chars: impl Iterator<Item = char>, columns: usize) -> usize {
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
    format!("{}…", &text[..fitting(text.chars(), columns.saturating_sub(1))])
}

/// The end of `text`, with an ellipsis if that is not all of it.
pub(crate) fn tail(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.into();
    }
    format!("…{}", &text[text.len() - fitting(text.chars().rev(), columns.saturating_sub(1))..])
}

/// Both ends of `text`, with an ellipsis for its middle if it does not fit.
pub(crate) fn ends(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.into();
    }
    let beginning = &text[..fitting(text.chars(), columns / 2)];
    format!("{beginning}{}", tail(text, columns.saturating_sub(width(beginning))))
}

/// Breaks at spaces only, so that an address or a name can still be copied.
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

/// `1 tool`, `2 tools`.
pub(crate) fn count<N: std::fmt::Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// The first `most` names, and how many more there are.
pub(crate) fn some_of<S: AsRef<str>>(names: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(most).map(|name| head(&inert(name.as_ref()), 60)).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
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
    fn cuts_by_columns() {
        assert_eq!([head("日本語です", 6), tail("日本語です", 6), head("日本語", 6)], ["日本…", "…です", "日本語"]);
    }

    #[test]
    fn wraps_without_breaking_a_word() {
        assert_eq!(wrap("a b c https://long d", 4), ["a b", "c", "https://long", "d"]);
    }
}
