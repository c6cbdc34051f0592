//! Finds the reports that a `mcproof.toml` names, even if the file has mistakes or is not valid TOML. They have to be
//! withdrawn, so that a broken file does not leave an old pass behind.

use super::source::{MAX_SETTINGS_BYTES, environment, expand};
use crate::cli::reporting::ReportOption;
use serde_json::Value;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

const REPORT: &str = "report";

pub struct RecoveredPaths {
    pub reports: Vec<ReportOption>,
    /// Every other text in the file. Any of them could be the path of an input.
    pub other_paths: Vec<PathBuf>,
}

pub fn recover_paths(path: &Path, command: &str) -> RecoveredPaths {
    // A pipe cannot be read a second time.
    let is_readable = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SETTINGS_BYTES as u64);
    let bytes = if is_readable { std::fs::read(path).unwrap_or_default() } else { Vec::new() };
    let parts = valid_parts(&String::from_utf8_lossy(&bytes));

    let folder = path.parent().unwrap_or(path);
    let path_of = |text: &str| Some(folder.join(expand(text, environment).ok()?));

    // The command's own table comes last, so that it overrides the top level.
    let tables = parts.iter().chain(parts.iter().map(|part| &part[command]));
    let by_format: BTreeMap<_, _> = tables.filter_map(|table| table[REPORT].as_object()).flatten().collect();
    let reports = by_format.into_iter().filter_map(|(format, path)| {
        let file = path.as_str().filter(|path| *path != "-")?;
        Some(ReportOption { format: format.parse().ok()?, path: path_of(file)? })
    });

    let other_paths = parts.iter().flat_map(other_texts).filter_map(path_of).collect();
    RecoveredPaths { reports: reports.collect(), other_paths }
}

/// The whole document if it is valid. Otherwise each valid line, as a document of its own under its table's header.
fn valid_parts(text: &str) -> Vec<Value> {
    if let Ok(whole) = toml_edit::de::from_str(text) {
        return vec![whole];
    }

    let mut parts = Vec::new();
    let mut header = "";
    for line in text.lines() {
        if line.trim_start().starts_with('[') {
            header = line;
        } else if let Ok(part) = toml_edit::de::from_str(&format!("{header}\n{line}")) {
            parts.push(part);
        }
    }
    parts
}

/// Every string outside the tables of reports, and each of its words.
fn other_texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => text.split_whitespace().chain([text.as_str()]).collect(),
        Value::Array(items) => items.iter().flat_map(other_texts).collect(),
        Value::Object(members) => {
            members.iter().filter(|(key, _)| *key != REPORT).flat_map(|(_, member)| other_texts(member)).collect()
        }
        _ => Vec::new(),
    }
}
