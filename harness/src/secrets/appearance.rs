//! Judges text by its appearance: whether a name suggests a secret, and whether a value looks generated.

use mcproof_model::{Method, Revision, naming::words};

/// These mark a secret wherever they stand in a word: `SECRETKEY`, `dbpassword`.
const SECRET_STEMS: &[&str] =
    &["secret", "passw", "passphrase", "passcode", "credential", "apikey", "authorization", "cookie", "webhook"];
/// These mark a secret at the end of a word: `accesstoken`, `MYSQL_PWD`.
const SECRET_ENDINGS: &[&str] = &["token", "key", "pwd"];
/// These mark a secret only as a word of their own.
const SECRET_WORDS: &[&str] = &["pass", "pw", "pin", "auth", "pat", "dsn", "jwt", "sig", "signature", "salt", "bearer"];

// The limits of what counts as readable.
const LONGEST_WORD: usize = 14;
const MAX_CONSONANTS_IN_A_ROW: usize = 4;
/// Enough for a port, a year or a version.
const LONGEST_NUMBER: usize = 5;
/// The digits that may follow a word, as in `python3`.
const LONGEST_VERSION: usize = 2;
/// Random letters change their case far more often than words in camel case do.
const SHORTEST_AVERAGE_WORD: usize = 4;
/// A word this short may be an abbreviation, which needs no vowel.
const LONGEST_ABBREVIATION: usize = 5;
/// From this length, a mix of capitals, small letters and digits is taken for a token whatever its name.
const SHORTEST_TOKEN: usize = 20;

/// Whether a variable, flag, header or parameter of this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    words(name).any(|word| {
        let singular = word.strip_suffix('s').unwrap_or(&word);

        SECRET_STEMS.iter().any(|stem| word.contains(stem))
            || SECRET_ENDINGS.iter().any(|ending| singular.ends_with(ending))
            || SECRET_WORDS.contains(&word.as_str())
    })
}

/// Whether the text is made of words and small numbers. Names, paths and addresses are, and tokens are not.
pub fn is_readable(text: &str) -> bool {
    runs(text).all(is_readable_run)
}

/// Whether the text is one word, with no digit or punctuation.
pub fn is_one_word(text: &str) -> bool {
    text.chars().all(char::is_alphabetic) && words(text).count() == 1 && is_readable(text)
}

/// Whether the text could just as well be a name or a number that the protocol or the server uses anyway.
pub fn is_common(text: &str) -> bool {
    let is_identifier = text.chars().all(|c| c.is_ascii_alphabetic() || "_/".contains(c)) && is_readable(text);
    let is_round_number = text.chars().all(|c| c.is_ascii_digit()) && text.ends_with("000");

    is_identifier || is_round_number || Revision::of(text).is_some() || Method::of(text) != Method::Other
}

/// Whether the text holds something that can only have been generated.
pub fn holds_token(text: &str) -> bool {
    runs(text).any(|run| {
        let has = |is_of_kind: fn(&u8) -> bool| run.as_bytes().iter().any(is_of_kind);
        let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase) && has(u8::is_ascii_digit);

        run.len() >= SHORTEST_TOKEN && is_mixed && !is_readable_run(run)
    })
}

/// Splits a text into its runs of letters and digits.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty())
}

/// Whether a run is a small number, or words with at most a version after them: `8080`, `mcpServer`, `python3`.
fn is_readable_run(run: &str) -> bool {
    let letters = run.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = run.len() - letters.len();

    if letters.is_empty() {
        return digits <= LONGEST_NUMBER;
    }
    // This is too long for a word, but it is in the name of every official package.
    if letters == "modelcontextprotocol" {
        return true;
    }
    if digits > LONGEST_VERSION || !letters.chars().all(char::is_alphabetic) {
        return false;
    }

    let words: Vec<_> = words(letters).collect();
    let changes_case_often = words.len() > 1 && letters.len() < SHORTEST_AVERAGE_WORD * words.len();
    !changes_case_often && words.iter().all(|word| is_pronounceable(word))
}

fn is_pronounceable(word: &str) -> bool {
    let length = word.chars().count();
    if length <= LONGEST_ABBREVIATION {
        return true;
    }

    let is_vowel = |c: char| "aeiouy".contains(c) || !c.is_ascii();
    let longest_consonants = word.split(is_vowel).map(str::len).max().unwrap_or_default();
    length <= LONGEST_WORD && longest_consonants <= MAX_CONSONANTS_IN_A_ROW
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_secret_however_it_is_glued_together() {
        for name in ["MYSQL_PWD", "SSH_PASSPHRASE", "API_KEYS", "SECRETKEY", "SLACK_WEBHOOK_URL", "-token", "dbPass"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["PATH", "KEYBOARD", "AUTHOR", "--bypass", "LOG_LEVEL", "TOKENIZER"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn names_are_readable_and_tokens_are_not() {
        for text in ["@modelcontextprotocol/server-everything@2025.8.4", "python3", "./dist/mcpServer.js", "数据/笔记"]
        {
            assert!(is_readable(text), "{text}");
        }
        for text in ["Zq7Wx9Kp2Lm4", "ghp_abcdefghijklmnopqrstuvwxyz", "839201746552", "aBcDeFgHiJ", "3f2b8c1e-5d4a"] {
            assert!(!is_readable(text), "{text}");
        }
    }
}
