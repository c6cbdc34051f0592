//! One secret, and where a text contains it.

use super::{
    MASK,
    spelling::{self, ELLIPSIS, Spelling},
};
use mcproof_scenarios::variables;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Secret {
    /// The value as the user gave it, with any blanks around it.
    pub value: String,
    /// The name by which a reproducer refers to it.
    pub variable: String,
    /// Whether that is one of the user's environment variables. Otherwise mcproof has made the name up.
    pub is_in_environment: bool,
    pub reach: Reach,
    spellings: Vec<Spelling>,
}

/// Where a secret is masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// In any text and in any spelling, because the value cannot occur by chance.
    Everywhere,
    /// Only as a whole word, in text that is meant for people. A password such as `result` is also a word of the
    /// protocol, and masking it in data would change what the data means.
    Prose,
}

impl Secret {
    pub fn new(value: &str, variable: String, is_in_environment: bool, reach: Reach) -> Self {
        let spellings = match reach {
            Reach::Everywhere => spelling::of_token(value.trim()),
            Reach::Prose => spelling::of_word(value.trim()),
        };
        Self { value: value.into(), variable, is_in_environment, reach, spellings }
    }

    /// Combines two secrets with the same value. A real environment variable wins over a made-up name, and the wider
    /// reach wins over the narrower.
    pub fn absorb(&mut self, mut other: Self) {
        if other.is_in_environment && !self.is_in_environment {
            std::mem::swap(self, &mut other);
        }
        if other.reach == Reach::Everywhere {
            self.reach = other.reach;
            self.spellings = other.spellings;
        }
    }

    pub fn is_masked_in_data(&self) -> bool {
        self.reach == Reach::Everywhere
    }

    /// `${env.NAME}`, which stands for the secret in a reproducer.
    pub fn reference(&self) -> String {
        format!("${{{}{}}}", variables::ENVIRONMENT, self.variable)
    }

    /// What stands for the secret in a report.
    pub fn mask(&self) -> String {
        if self.is_in_environment { self.reference() } else { MASK.into() }
    }

    /// The byte ranges at which the text contains this secret.
    pub fn find_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges: Vec<_> = self.spellings.iter().flat_map(|spelling| spelling.find_in(text)).collect();

        let value = self.value.trim();
        let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
        if self.reach == Reach::Prose || is_number {
            // The value itself has to be a whole word, but an encoding of it counts anywhere.
            ranges.retain(|range| text[range.clone()] != *value || is_whole_word(text, range));
        }

        if self.reach == Reach::Everywhere && text.contains(ELLIPSIS) {
            ranges.extend(self.spellings.iter().flat_map(|spelling| spelling.find_cut_short_in(text)));
        }
        ranges
    }
}

fn is_whole_word(text: &str, range: &Range<usize>) -> bool {
    let is_word_character = |c: char| c.is_alphanumeric() || c == '_';
    let before = &text[..range.start];
    let after = &text[range.end..];

    // `\n` and `%20` end in a letter or a digit, but they still separate words.
    let follows_escape = before.chars().rev().nth(1) == Some('\\') || before.chars().rev().nth(2) == Some('%');
    let begins_word = follows_escape || !before.ends_with(is_word_character);

    begins_word && !after.starts_with(is_word_character)
}
