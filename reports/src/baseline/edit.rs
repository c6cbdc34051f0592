//! Edits the text of a baseline, and keeps its order, its comments and its line endings.

use super::{Entry, KNOWN};
use crate::text;
use serde::Serialize;
use std::collections::BTreeSet;
use toml_edit::{DocumentMut, Item, Value, ser::ValueSerializer};

/// Removes the entries with these indices from a valid baseline, and adds new ones at its end.
pub fn rewrite(source: &str, removed: &BTreeSet<usize>, added: &[Entry]) -> String {
    let mut text = without_entries(source, removed).replace("\r\n", "\n");
    for entry in added {
        text += &format!("\n[[{KNOWN}]]\n{}", write_entry(entry));
    }

    if source.contains("\r\n") { text.replace('\n', "\r\n") } else { text }
}

fn without_entries(source: &str, removed: &BTreeSet<usize>) -> String {
    let mut document: DocumentMut = source.parse().expect("it has been parsed before");
    let tables = document.remove(KNOWN).and_then(|known| known.into_array_of_tables().ok()).unwrap_or_default();

    // A comment that stands apart from a removed entry is kept, above whatever comes next.
    let mut kept_tables = Vec::new();
    let mut kept_comments = String::new();
    for (index, mut table) in tables.into_iter().enumerate() {
        let above = table.decor().prefix().and_then(|raw| raw.as_str()).unwrap_or_default().to_owned();
        if removed.contains(&index) {
            kept_comments += &before_last_blank_line(&above);
        } else {
            table.decor_mut().set_prefix(std::mem::take(&mut kept_comments) + &above);
            kept_tables.push(table);
        }
    }

    document.insert(KNOWN, Item::ArrayOfTables(kept_tables.into_iter().collect()));
    document.set_trailing(kept_comments + document.trailing().as_str().unwrap_or_default());
    document.to_string()
}

fn before_last_blank_line(text: &str) -> String {
    let lines: Vec<_> = text.split_inclusive('\n').filter(|line| line.ends_with('\n')).collect();
    let last_blank = lines.iter().rposition(|line| line.trim().is_empty());
    lines[..last_blank.unwrap_or(0)].concat()
}

/// `toml_edit` does not write the entry itself, because it leaves bidi overrides and C1 controls unescaped.
fn write_entry(entry: &Entry) -> String {
    let value = entry.serialize(ValueSerializer::new()).expect("an entry is plain data");
    let members = value.as_inline_table().expect("an entry is a table");
    members.iter().map(|(key, value)| write_member(key, value) + "\n").collect()
}

fn write_member(key: &str, value: &Value) -> String {
    format!("{key} = {}", write_value(value))
}

fn write_value(value: &Value) -> String {
    match value {
        Value::String(text) => format!("\"{}\"", text.value().chars().map(escape).collect::<String>()),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(write_value).collect();
            format!("[{}]", items.join(", "))
        }
        Value::InlineTable(table) => {
            let members: Vec<_> = table.iter().map(|(key, value)| write_member(key, value)).collect();
            format!("{{ {} }}", members.join(", "))
        }
        other => other.to_string(),
    }
}

fn escape(c: char) -> String {
    match c {
        '"' | '\\' => format!("\\{c}"),
        _ if text::is_active(c) => format!("\\U{:08x}", u32::from(c)),
        _ => c.into(),
    }
}
