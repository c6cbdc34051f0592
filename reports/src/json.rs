//! Reads and writes the JSON report.

use crate::{ParseError, Report, text};
use jsonc_parser::ParseOptions;
use serde::Serialize;

pub fn render(report: &Report) -> String {
    pretty(report)
}

/// Reads a report, to which somebody may have added comments.
pub fn parse(source: &str) -> Result<Report, ParseError> {
    let options =
        ParseOptions { allow_loose_object_property_names: false, allow_missing_commas: false, ..Default::default() };
    jsonc_parser::parse_to_serde_value(source, &options)
        .map_err(|error| ParseError { message: error.kind().to_string(), offset: error.range().start })
}

/// The JSON Schema of the report, which is the whole of `docs/report.schema.json`.
pub fn schema() -> String {
    pretty(&schemars::schema_for!(Report))
}

/// Indented JSON that is safe to print. On its own, `serde_json` leaves C1 controls and bidi overrides as they are.
pub fn pretty(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("the keys of every map are strings");

    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if c != '\n' && text::is_active(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                safe += &format!("\\u{unit:04x}");
            }
        } else {
            safe.push(c);
        }
    }
    safe + "\n"
}
