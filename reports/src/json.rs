//! The JSON report.

use crate::{Report, text};
use serde::Serialize;
use std::fmt::Write;

pub fn render(report: &Report) -> String {
    pretty(report)
}

/// JSON that is safe to print: `serde_json` leaves C1 controls and bidi overrides as they are.
pub(crate) fn pretty(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("the keys of every map are strings");
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if c != '\n' && text::is_active(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(safe, "\\u{unit:04x}");
            }
        } else {
            safe.push(c);
        }
    }
    safe + "\n"
}
