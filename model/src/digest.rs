//! Fingerprints, which stand in the model's state for payloads of any size.

use std::hash::{BuildHasher, Hash};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub u64);

impl Digest {
    pub fn of(value: impl Hash) -> Self {
        Self(foldhash::quality::FixedState::with_seed(0).hash_one(value))
    }

    /// Adds a member to the digest of a set, in which order does not count.
    pub fn plus(self, member: Self) -> Self {
        Self(self.0.wrapping_add(member.0))
    }
}
