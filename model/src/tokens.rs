//! What text costs a language model, estimated without a vocabulary.
//!
//! Tokenizers first cut text into runs of one kind of character, and most runs of a tool's definition are then one
//! token. The weights are fitted to `o200k_base`; `docs/design-advice.md` has the error.

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Letters,
    Digits,
    Space,
    Punctuation,
    /// Chinese, Japanese and Korean.
    Ideographs,
    OtherScript,
    Symbols,
}

impl Kind {
    fn of(character: char) -> Self {
        match character {
            'a'..='z' | 'A'..='Z' => Self::Letters,
            '0'..='9' => Self::Digits,
            _ if character.is_ascii_whitespace() => Self::Space,
            _ if character.is_ascii() => Self::Punctuation,
            '\u{2e80}'..='\u{d7ff}' | '\u{f900}'..='\u{ffff}' => Self::Ideographs,
            ..'\u{2000}' => Self::OtherScript,
            _ => Self::Symbols,
        }
    }

    /// The cost of a run of this many characters, in hundredths of a token.
    fn cost(self, length: u64) -> u64 {
        match self {
            Self::Letters => 100 + 15 * length.saturating_sub(9),
            Self::Digits => 100 * length.div_ceil(3),
            // One space joins the word after it.
            Self::Space => 100 * u64::from(length > 1),
            Self::Punctuation if length == 1 => 85,
            Self::Punctuation => 100 + 25 * length.saturating_sub(3),
            Self::Ideographs => 80 * length,
            Self::OtherScript => 35 * length,
            Self::Symbols => 150 * length,
        }
    }
}

pub fn estimate(text: &str) -> u64 {
    let mut hundredths = 0;
    let mut run_kind = Kind::Space;
    let mut run_length = 0;
    let mut follows_lower_case = false;

    for character in text.chars() {
        let kind = Kind::of(character);
        let begins_camel_case_word = follows_lower_case && character.is_ascii_uppercase();
        if kind != run_kind || begins_camel_case_word {
            hundredths += run_kind.cost(run_length);
            run_kind = kind;
            run_length = 0;
        }
        run_length += 1;
        follows_lower_case = character.is_ascii_lowercase();
    }
    (hundredths + run_kind.cost(run_length)).div_ceil(100)
}
