//! The ways in which a server may spell a secret when it sends it back, and how to find them in a text.

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use regex::Regex;
use std::{collections::BTreeSet, ops::Range, sync::OnceLock};

/// A shorter encoding could occur in any text by chance.
const SHORTEST_ENCODING: usize = 7;
/// A text that was cut short is masked if it ends in at least this many bytes of a secret.
const SHORTEST_BEGINNING: usize = 4;
/// This marks the place where a text was cut short.
pub const ELLIPSIS: char = '…';

/// One spelling of a secret. Its punctuation may also be escaped, as in a URL, in JSON, in a log or in HTML.
#[derive(Clone, Debug)]
pub struct Spelling {
    text: String,
    /// The longest run of ASCII letters and digits in `text`. No escaping changes it, so it is a quick first test.
    anchor: Range<usize>,
    /// Compiled the first time that a text contains the anchor. `None` if the spelling is too long to compile.
    pattern: OnceLock<Option<Regex>>,
}

/// The value as it is, in lower and upper case, percent-decoded, and encoded.
pub fn of_token(value: &str) -> Vec<Spelling> {
    let decoded = percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned();
    with_encodings(value, [value.to_lowercase(), value.to_uppercase(), decoded].into())
}

/// The value as it is, and encoded. A word in upper or lower case counts as a different word.
pub fn of_word(value: &str) -> Vec<Spelling> {
    with_encodings(value, BTreeSet::new())
}

fn with_encodings(value: &str, mut texts: BTreeSet<String>) -> Vec<Spelling> {
    let hexadecimal: String = value.bytes().map(|byte| format!("{byte:02x}")).collect();
    texts.extend([hexadecimal.to_uppercase(), hexadecimal]);

    for base64 in (0..3).map(|offset| in_base64(value, offset)) {
        let url_safe = base64.replace('+', "-").replace('/', "_");
        texts.extend([base64, url_safe]);
    }

    texts.retain(|text| text.len() >= SHORTEST_ENCODING);
    texts.insert(value.into());
    texts.into_iter().map(Spelling::new).collect()
}

/// Base64 encodes groups of three bytes, and a secret inside a longer text may begin at any offset in a group. This
/// returns the characters that depend only on the secret, and not on the bytes around it.
fn in_base64(value: &str, offset: usize) -> String {
    let encoded = STANDARD_NO_PAD.encode([&[0; 2][..offset], value.as_bytes()].concat());

    // A byte has 8 bits, and a character of base64 has 6.
    let first = (offset * 8).div_ceil(6);
    let end = (offset + value.len()) * 8 / 6;
    encoded.get(first..end).unwrap_or_default().into()
}

impl Spelling {
    fn new(text: String) -> Self {
        let longest = text.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|run| run.len()).unwrap_or_default();
        let start = text.find(longest).unwrap_or_default();
        Self { anchor: start..start + longest.len(), text, pattern: OnceLock::new() }
    }

    /// The byte ranges at which the text contains the whole of this spelling.
    pub fn find_in(&self, text: &str) -> Vec<Range<usize>> {
        if text.len() < self.text.len() || !text.contains(&self.text[self.anchor.clone()]) {
            return Vec::new();
        }

        let compile = || Regex::new(&self.text.chars().map(pattern_for).collect::<String>()).ok();
        match self.pattern.get_or_init(compile) {
            Some(pattern) => pattern.find_iter(text).map(|found| found.range()).collect(),
            None => text.match_indices(&self.text).map(|(start, found)| start..start + found.len()).collect(),
        }
    }

    /// The byte ranges at which the text contains a beginning of this spelling, followed by an ellipsis.
    pub fn find_cut_short_in(&self, text: &str) -> Vec<Range<usize>> {
        let longest_beginning_before = |cut: usize| {
            let mut lengths = (SHORTEST_BEGINNING..self.text.len().min(cut + 1)).rev();
            let is_there = |length: &usize| self.text.get(..*length).is_some_and(|start| text[..cut].ends_with(start));
            lengths.find(is_there).map(|length| cut - length..cut)
        };
        text.match_indices(ELLIPSIS).filter_map(|(cut, _)| longest_beginning_before(cut)).collect()
    }
}

/// A regular expression that matches a character, whether it is escaped or not. Any number of backslashes is accepted,
/// because a text may have been escaped more than once.
fn pattern_for(character: char) -> String {
    if character.is_ascii_alphanumeric() {
        return character.into();
    }

    let text = character.to_string();
    let code = u32::from(character);

    // For `é`, these are `%c3%a9`, `\xc3\xa9`, `\u00e9`, and `\u{e9}`, `\xe9`, `&#233;` or `&#xe9;`.
    let percent: String = text.bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    let bytes: String = text.bytes().map(|byte| format!(r"\\+x{byte:02x}")).collect();
    let json: String = text.encode_utf16().map(|unit| format!(r"\\+u{unit:04x}")).collect();
    let numbered = format!(r"\\+u\{{{code:x}\}}|\\+x{code:02x}|&#0*{code};|&#x0*{code:x};");

    let named = match character {
        ' ' => r"|\+",
        '\n' => r"|\\+n",
        '\r' => r"|\\+r",
        '\t' => r"|\\+t",
        // An HTML entity, or the way in which a shell quotes an apostrophe.
        '&' | '<' | '>' | '"' | '\'' => "|&[a-z]{2,4};|'\\\\''",
        _ => "",
    };

    let literal = regex::escape(&text);
    format!(r"(?:(?i-u:{percent}|{bytes}|{json}|{numbered}){named}|\\*{literal})")
}
