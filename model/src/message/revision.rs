//! Protocol revisions, their two eras, and ranges of them.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// A published revision, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(into = "&str", try_from = "String")]
#[schemars(extend("enum" = Revision::ALL))]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Era {
    /// A session that opens with `initialize`.
    Legacy,
    /// Stateless requests that each carry their version and capabilities.
    Modern,
}

impl Revision {
    pub const ALL: [Self; 5] =
        [Self::V2024_11_05, Self::V2025_03_26, Self::V2025_06_18, Self::V2025_11_25, Self::V2026_07_28];
    pub const NEWEST: Self = Self::V2026_07_28;
    pub const NEWEST_LEGACY: Self = Self::V2025_11_25;

    pub const fn date(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub fn of(date: &str) -> Option<Self> {
        Self::ALL.into_iter().rfind(|revision| revision.date() == date)
    }

    pub fn era(self) -> Era {
        if self.is_modern() { Era::Modern } else { Era::Legacy }
    }

    pub fn is_modern(self) -> bool {
        self > Self::NEWEST_LEGACY
    }

    pub fn has_batches(self) -> bool {
        self == Self::V2025_03_26
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.date())
    }
}

/// The error for text that is not the date of a revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnknownRevision;

impl fmt::Display for UnknownRevision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the revisions are {}", Revision::ALL.map(Revision::date).join(", "))
    }
}

impl std::error::Error for UnknownRevision {}

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(text: &str) -> Result<Self, UnknownRevision> {
        Self::of(text).ok_or(UnknownRevision)
    }
}

impl From<Revision> for &'static str {
    fn from(revision: Revision) -> Self {
        revision.date()
    }
}

impl TryFrom<String> for Revision {
    type Error = UnknownRevision;

    fn try_from(text: String) -> Result<Self, UnknownRevision> {
        text.parse()
    }
}

/// An inclusive range of revisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span(pub Revision, pub Revision);

impl Span {
    pub const ALL: Self = Self::since(Revision::V2024_11_05);
    pub const LEGACY: Self = Self(Revision::V2024_11_05, Revision::NEWEST_LEGACY);
    pub const MODERN: Self = Self::since(Revision::V2026_07_28);

    pub const fn since(first: Revision) -> Self {
        Self(first, Revision::NEWEST)
    }

    pub const fn only(revision: Revision) -> Self {
        Self(revision, revision)
    }

    pub fn has(self, revision: Revision) -> bool {
        (self.0..=self.1).contains(&revision)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self(first, Revision::NEWEST) => write!(formatter, "{first}.."),
            Self(first, last) if first == last => write!(formatter, "{first}"),
            Self(first, last) => write!(formatter, "{first}..{last}"),
        }
    }
}
