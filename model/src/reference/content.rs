//! Builds blocks of content, and the results of tools and prompts that hold them.

use super::world::{GREETING, LOGO};
use crate::{Revision, wire};
use serde_json::{Value, json};

pub(super) const GREETING_TEXT: &str = "Grüße, 世界 🌍";

/// One transparent pixel.
pub(super) const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

/// The header of a WAV file with no samples.
const WAV: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEARKwAAIhYAQACABAAZGF0YQAAAAA=";

pub(super) fn text(text: impl Into<String>) -> Value {
    wire::object([("type", "text".into()), ("text", text.into().into())])
}

pub(super) fn image() -> Value {
    json!({"type": "image", "data": PNG, "mimeType": "image/png"})
}

/// Audio, or text in a revision that has none.
pub(super) fn audio(revision: Revision) -> Value {
    if revision < Revision::V2025_03_26 {
        return text("(silence)");
    }
    json!({"type": "audio", "data": WAV, "mimeType": "audio/wav"})
}

pub(super) fn embedded_resource() -> Value {
    json!({"type": "resource", "resource": {"uri": GREETING, "mimeType": "text/plain", "text": GREETING_TEXT}})
}

/// A link to a resource, or its URI as text in a revision that has no links.
pub(super) fn resource_link(revision: Revision) -> Value {
    if revision < Revision::V2025_06_18 {
        return text(LOGO);
    }
    json!({"type": "resource_link", "uri": LOGO, "name": "logo"})
}

pub(super) fn tool_result(blocks: Vec<Value>) -> Value {
    wire::object([("content", blocks.into())])
}

pub(super) fn tool_text(words: impl Into<String>) -> Value {
    tool_result(vec![text(words)])
}

pub(super) fn tool_error(words: impl Into<String>) -> Value {
    json!({"content": [text(words)], "isError": true})
}

pub(super) fn prompt_result(block: Value) -> Value {
    json!({"messages": [{"role": "user", "content": block}]})
}
