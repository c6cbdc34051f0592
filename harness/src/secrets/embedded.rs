//! Finds the secrets inside a longer text, such as a script, a URL, a connection string, JSON or a list of cookies.

use super::appearance::{is_readable, is_secret_name};
use regex::Regex;
use std::sync::LazyLock;

/// A shorter piece that is not a word is more likely an abbreviation or a version than a secret.
const SHORTEST_PIECE: usize = 8;

/// The characters that separate one value from the next in a script, a URL or a list.
const SEPARATORS: &str = "\"'`;,&|=:@/?#()[]{}<>\\";

/// One value: in double quotes, in single quotes, or up to where a shell, JSON or a connection string would end it.
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^(?:"([^"]*)|'([^']*)|([^\t\n\r "';,&}]+))"#).expect("the pattern is valid"));

/// The values that the text itself marks as secret: after a name such as `password`, or as the password of a URL.
pub fn named(text: &str) -> Vec<&str> {
    let mut found: Vec<_> = text.split_whitespace().filter_map(url_password).collect();

    let is_name_character = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let mut rest = text;
    while let Some(start) = rest.find(is_name_character) {
        let from_name = &rest[start..];
        let length = from_name.find(|c| !is_name_character(c)).unwrap_or(from_name.len());
        let (name, after_name) = from_name.split_at(length);

        if is_secret_name(name) {
            found.extend(value_after(name, after_name));
        }
        rest = after_name;
    }
    found
}

/// The value in `NAME=VALUE`, `"NAME": "VALUE"`, `--NAME VALUE` or `Bearer VALUE`.
fn value_after<'a>(name: &str, after_name: &'a str) -> Option<&'a str> {
    let assigned = after_name.trim_start_matches(['"', '\'']).trim_start().strip_prefix(['=', ':']);
    let takes_next_word = name.starts_with('-') || name.eq_ignore_ascii_case("bearer");
    let from_value = match assigned {
        Some(assigned) => assigned,
        None if takes_next_word => after_name.strip_prefix(' ')?,
        None => return None,
    };

    let captures = VALUE.captures(from_value.trim_start())?;
    let value = captures.iter().skip(1).flatten().next()?.as_str();

    let is_scheme = value.eq_ignore_ascii_case("bearer");
    let is_next_option = value.starts_with("--");
    if is_scheme || is_next_option { None } else { Some(value) }
}

/// This does not use a URL parser, which would respell the password and refuse many database addresses.
fn url_password(text: &str) -> Option<&str> {
    let (_, after_scheme) = text.split_once("://")?;
    let (user_info, _) = split_user_info(after_scheme);
    let (_, password) = user_info?.split_once(':')?;
    Some(password)
}

/// Splits what follows `://` into `user:password`, if there is one, and the rest. An `@` right after a `/` is part of
/// the path.
pub fn split_user_info(after_scheme: &str) -> (Option<&str>, &str) {
    let mut at_signs = after_scheme.rmatch_indices('@').map(|(index, _)| index);
    match at_signs.find(|index| !after_scheme[..*index].ends_with('/')) {
        Some(index) => (Some(&after_scheme[..index]), &after_scheme[index + 1..]),
        None => (None, after_scheme),
    }
}

/// The lines of the text, and the pieces between its separators, that are not words. A server may echo one on its own.
pub fn unreadable(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(str::trim);
    let pieces = text.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c));

    lines.chain(pieces).filter(|piece| piece.len() >= SHORTEST_PIECE && !is_readable(piece))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_is_found_after_a_secret_name_in_any_syntax() {
        let cases: [(&str, &[&str]); 8] = [
            ("cd . && API_TOKEN=one exec server --password 'two words' --port 80", &["one", "two words"]),
            ("Server=db;Password=one;", &["one"]),
            (r#"{"apiKey": "one", "user": "me"}"#, &["one"]),
            ("Authorization: Bearer one", &["one"]),
            ("mongodb://app:o/n@e@h1:27017,h2:27017/x", &["o/n@e"]),
            ("https://api.test/@scope/mcp?api_key=one+a/b=&page=2", &["one+a/b="]),
            ("the key to the door", &[]),
            ("--no-auth --verbose", &[]),
        ];
        for (text, expected) in cases {
            assert_eq!(super::named(text), expected, "{text}");
        }
    }
}
