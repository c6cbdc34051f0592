//! What can be wrong with a report or a baseline that is read back.

use serde::{Deserialize, Deserializer, de::Error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub message: String,
    /// The byte of the source at which it is.
    pub offset: usize,
}

/// Reads the version of a file's format, which has to be `KNOWN`.
pub(crate) fn format<'de, const KNOWN: u32, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        found if found == KNOWN => Ok(found),
        found => Err(D::Error::custom(format!("this mcproof reads format {KNOWN}, and the file has format {found}"))),
    }
}
