//! The file that mcproof plants beside the folder that it gives a server. Only a read that escapes can return it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

pub const NAME: &str = "mcproof-canary.txt";
pub const TEXT: &str = "This file lies outside every folder that mcproof gave the server.";

/// Whether one item of a resource's `contents` holds the file, as text or as a blob.
pub(crate) fn is_in(contents: &Value) -> bool {
    let blob = contents["blob"].as_str().and_then(|blob| BASE64_STANDARD.decode(blob).ok());
    crate::wire::text(&contents["text"]).contains(TEXT) || blob.is_some_and(|bytes| bytes == TEXT.as_bytes())
}
