//! Marked text: text that can be recognised wherever a server shows it again.
//!
//! A *token* is one word that is used only once, such as `mcproofqabcaaf`. Marked text is a token alone, or a token,
//! some signs that code trips on, and the token again with a `z`. Tokens have only letters, so that they pass most
//! validation, and name no command, path or table.

use std::fmt;

/// Every token begins with this.
const OPENING: &str = "mcproofq";
/// So many letters tell one run's tokens from another's, and as many again tell them from each other.
const PART: usize = 3;
const LENGTH: usize = OPENING.len() + 2 * PART;
/// The length of what all the tokens of a run begin with.
const STEM_LENGTH: usize = OPENING.len() + PART;

/// Follows the token at the end of a text.
pub const CLOSING: char = 'z';

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token([u8; 2 * PART]);

impl fmt::Display for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{OPENING}{}", String::from_utf8_lossy(&self.0))
    }
}

/// What the tokens of one run begin with.
pub fn stem(run: u32) -> String {
    format!("{OPENING}{}", letters(run))
}

/// The token with this number in a run.
pub fn token(stem: &str, number: u32) -> String {
    format!("{stem}{}", letters(number))
}

fn letters(number: u32) -> String {
    (0..PART as u32).rev().map(|place| char::from(b'a' + (number / 26u32.pow(place) % 26) as u8)).collect()
}

/// Each token in the text, in any case, with the index at which it begins.
pub fn find(text: &str) -> impl Iterator<Item = (usize, Token)> {
    let candidates = text.as_bytes().windows(LENGTH).enumerate();

    candidates.filter_map(|(index, window)| {
        let (opening, letters) = window.split_at(OPENING.len());
        if !opening.eq_ignore_ascii_case(OPENING.as_bytes()) || !letters.iter().all(u8::is_ascii_alphabetic) {
            return None;
        }
        Some((index, Token(std::array::from_fn(|place| letters[place].to_ascii_lowercase()))))
    })
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    find(text).map(|(_, token)| token)
}

/// The text with another stem in each of its tokens.
pub fn with_stem(text: &str, stem: &str) -> String {
    let mut changed = String::new();
    let mut copied = 0;

    for (start, _) in find(text) {
        if start >= copied {
            changed.extend([&text[copied..start], stem]);
            copied = start + STEM_LENGTH;
        }
    }
    changed + &text[copied..]
}

/// What has become of one marked text inside a longer one.
#[derive(Debug, PartialEq, Eq)]
pub enum Passage<'a> {
    /// What stands between the opening token and the closing one.
    Whole(&'a str),
    /// All that follows an opening token which is never closed.
    Unclosed(&'a str),
}

pub fn passages(text: &str, token: Token) -> Vec<Passage<'_>> {
    let mut passages = Vec::new();
    let mut start = None;

    for (index, _) in find(text).filter(|(_, found)| *found == token) {
        let end = index + LENGTH;
        if !text[end..].starts_with([CLOSING, CLOSING.to_ascii_uppercase()]) {
            start = Some(end);
        } else if let Some(start) = start.take().filter(|start| *start <= index) {
            passages.push(Passage::Whole(&text[start..index]));
        }
    }

    passages.extend(start.map(|start| Passage::Unclosed(&text[start..])));
    passages
}

/// The first character of `sent` that `returned` has lost. White space, case, Unicode form and escaping do not count.
pub fn first_loss(sent: &str, returned: &str) -> Option<char> {
    let returned = returned.to_lowercase();
    let mut rest = returned.as_str();

    for character in sent.to_lowercase().chars().filter(|character| !character.is_whitespace()) {
        let ends = spellings(character).into_iter().filter_map(|spelling| Some(rest.find(&spelling)? + spelling.len()));
        match ends.min() {
            Some(end) => rest = &rest[end..],
            None => return Some(character),
        }
    }
    None
}

/// The character itself, and how its escaped forms begin in JSON, Python, HTML and URLs.
fn spellings(character: char) -> Vec<String> {
    let code = u32::from(character);
    let first_unit = character.encode_utf16(&mut [0; 2])[0];
    let first_byte = character.encode_utf8(&mut [0; 4]).as_bytes()[0];

    let mut spellings = vec![
        character.to_string(),
        format!("\\u{first_unit:04x}"),
        format!("\\u{code:08x}"),
        format!("\\x{code:02x}"),
        format!("&#{code};"),
        format!("&#0{code};"),
        format!("&#x{code:x};"),
        format!("%{first_byte:02x}"),
    ];
    let named: &[&str] = match character {
        '"' => &["&quot;"],
        '\'' => &["&apos;"],
        'é' => &["&eacute;", "e\u{301}", "e\\u0301"],
        _ => &[],
    };
    spellings.extend(named.iter().map(|name| (*name).to_owned()));
    spellings
}
