//! Reads and writes the JSON report.

use crate::{ParseError, Report, text};
use jsonc_parser::{ParseOptions, common::Ranged};
use serde::Serialize;

pub fn render(report: &Report) -> String {
    pretty(report)
}

/// Reads a report, to which somebody may have added comments.
pub fn parse(source: &str) -> Result<Report, ParseError> {
    let options =
        ParseOptions { allow_loose_object_property_names: false, allow_missing_commas: false, ..Default::default() };
    let mistake = |error: jsonc_parser::errors::ParseError| ParseError {
        message: error.kind().to_string(),
        offset: error.range().start,
    };

    let refusal = match jsonc_parser::parse_to_serde_value(source, &options) {
        Ok(report) => return Ok(report),
        Err(error) => mistake(error),
    };
    let migrated = with_jobs_renamed(source, &options).ok_or(refusal)?;
    jsonc_parser::parse_to_serde_value(&migrated, &options).map_err(mistake)
}

/// In a merged report of 0.1.0, a finding's `job` is called `origin`. Every byte keeps its place, for messages.
fn with_jobs_renamed(source: &str, options: &ParseOptions) -> Option<String> {
    let root = jsonc_parser::parse_to_ast(source, &Default::default(), options).ok()?.value?;
    let findings = &root.as_object()?.get_array("findings")?.elements;
    let origins = findings.iter().filter_map(|finding| finding.as_object()?.get("origin"));

    let mut migrated = source.as_bytes().to_vec();
    for origin in origins.filter(|origin| origin.value.as_object().is_some()) {
        let name = &mut migrated[origin.name.start()..origin.name.end()];
        name.copy_from_slice(format!("{:1$}", r#""job""#, name.len()).as_bytes());
    }
    String::from_utf8(migrated).ok()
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
