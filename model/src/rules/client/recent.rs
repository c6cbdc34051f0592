//! A bounded set of digests.

use crate::Digest;
use std::collections::BTreeSet;

const HALF_CAPACITY: usize = 4096;

/// A set that forgets its older half when it is full.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Recent {
    newer: BTreeSet<Digest>,
    older: BTreeSet<Digest>,
}

impl Recent {
    pub fn insert(&mut self, digest: Digest) {
        if self.newer.len() >= HALF_CAPACITY {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(digest);
    }

    pub fn has(&self, digest: Digest) -> bool {
        self.newer.contains(&digest) || self.older.contains(&digest)
    }

    pub fn is_empty(&self) -> bool {
        self.newer.is_empty()
    }

    /// Whether a digest that the set lacks may nonetheless have been inserted.
    pub fn may_have_forgotten(&self) -> bool {
        !self.older.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recent_set_keeps_its_newer_half_and_says_when_it_may_have_forgotten() {
        let mut recent = Recent::default();
        for number in 0..HALF_CAPACITY {
            recent.insert(Digest::of(number));
        }
        assert!(!recent.may_have_forgotten());

        for number in HALF_CAPACITY..=2 * HALF_CAPACITY {
            recent.insert(Digest::of(number));
        }
        assert!(recent.may_have_forgotten());

        let kept = [0, HALF_CAPACITY, 2 * HALF_CAPACITY].map(|number| recent.has(Digest::of(number)));
        assert_eq!(kept, [false, true, true]);
    }
}
