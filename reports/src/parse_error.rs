//! The error for a JSON report or a baseline that cannot be read.

use serde::{Deserialize, Deserializer, de::Error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub message: String,
    /// The byte of the source at which the mistake is.
    pub offset: usize,
}

/// Deserializes the version of a file's format, and refuses any version but `KNOWN`.
pub(crate) fn format<'de, const KNOWN: u32, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        found if found == KNOWN => Ok(found),
        found => Err(D::Error::custom(format!("this mcproof reads format {KNOWN}, and the file has format {found}"))),
    }
}
