//! Fingerprints, which stand in the model's state for payloads of any size.

use serde_json::Value;
use std::hash::{BuildHasher, Hash};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub u64);

impl Digest {
    pub fn of(value: impl Hash) -> Self {
        Self(foldhash::quality::FixedState::with_seed(0).hash_one(value))
    }

    /// `Value` hashes a float by its bits, which makes `5e-324` and `1` the same. This tells them apart.
    pub fn of_json(value: &Value) -> Self {
        match value {
            Value::Array(items) => {
                items.iter().fold(Self::of(items.len()), |before, item| Self::of((before, Self::of_json(item))))
            }
            Value::Object(members) => {
                let digests = members.iter().map(|(key, member)| Self::of((key, Self::of_json(member))));
                digests.fold(Self::default(), Self::plus)
            }
            scalar => Self::of((scalar, scalar.is_f64())),
        }
    }

    /// Adds a member to the digest of a set, in which order does not count.
    pub fn plus(self, member: Self) -> Self {
        Self(self.0.wrapping_add(member.0))
    }
}
