//! The random bytes behind one step, and the decisions that are read from them.

use arbitrary::Unstructured;
use proptest::{
    collection::vec,
    prelude::{Strategy, any},
};

/// Enough for a call with a few dozen arguments.
const CHOICE_BYTES: usize = 96;
/// proptest draws the bytes in words, which is many times faster than one by one.
const WORD_BYTES: usize = size_of::<u128>();

/// The first bytes choose a recipe, and the rest its values. Any bytes will do, so a choice can be mutated freely.
///
/// A zero stands for the most ordinary decision, and so does every byte past the end. Shrinking moves towards zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice(pub [u8; CHOICE_BYTES]);

impl Choice {
    pub fn any() -> impl Strategy<Value = Self> {
        any::<[u128; CHOICE_BYTES / WORD_BYTES]>().prop_map(|words| {
            let mut bytes = [0; CHOICE_BYTES];
            // Big-endian, so that a smaller word has smaller bytes at its front, where the larger decisions are read.
            for (chunk, word) in bytes.chunks_exact_mut(WORD_BYTES).zip(words) {
                chunk.copy_from_slice(&word.to_be_bytes());
            }
            Self(bytes)
        })
    }

    /// Lists of any length up to this one. A higher minimum would also keep proptest from shrinking below it.
    pub fn list(max_length: usize) -> impl Strategy<Value = Vec<Self>> {
        vec(Self::any(), 1..=max_length)
    }

    pub fn bytes(&self) -> Unstructured<'_> {
        Unstructured::new(&self.0)
    }
}

/// Decisions that each use up the next byte or two.
pub trait Decide {
    /// `None` if there are no items.
    fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T>;

    /// A number below the limit, or zero if the limit is zero.
    fn below(&mut self, limit: usize) -> usize;

    /// True about once in so many times, and never for a zero byte.
    fn one_in(&mut self, times: u8) -> bool;
}

impl Decide for Unstructured<'_> {
    fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        self.choose(items).ok()
    }

    fn below(&mut self, limit: usize) -> usize {
        self.choose_index(limit).unwrap_or_default()
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.arbitrary::<u8>().is_ok_and(|byte| byte % times == 1)
    }
}
