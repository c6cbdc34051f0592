//! The definitions under which the server lists the fixtures.

use super::{Entry, Hint};
use crate::{
    ListKind,
    fixture::{FIXTURES, Fixture},
};
use serde_json::json;

pub const BINARY: &str = "test://static-binary";
pub const TEMPLATE: &str = "test://template/{id}/data";

pub(super) fn entries() -> impl Iterator<Item = Entry> {
    FIXTURES.iter().map(entry)
}

fn entry(fixture: &Fixture) -> Entry {
    let topic = fixture.name.trim_start_matches("test").replace(['_', ':', '/'], " ");
    let description = format!("The fixture for {}.", topic.trim());
    let argument_names: Vec<_> = fixture.arguments.iter().map(|(name, _)| *name).collect();

    match fixture.kind {
        ListKind::Tools => {
            let hint = if fixture.name.starts_with("test_trigger") { Hint::Writes } else { Hint::ReadOnly };
            let property = json!({"type": "string", "description": "What to pass on."});
            let properties = argument_names.iter().map(|name| (*name, property.clone())).collect();
            Entry::tool(fixture.name, &description, hint).with_input(properties, &argument_names)
        }
        ListKind::Prompts => {
            let arguments = argument_names.iter().map(|name| json!({"name": name, "required": true})).collect();
            Entry::new(fixture.kind, fixture.name, &description).with("arguments", arguments)
        }
        ListKind::Resources | ListKind::Templates => {
            let media_type = if fixture.name == BINARY { "image/png" } else { "text/plain" };
            Entry::new(fixture.kind, fixture.name, &description).with("mimeType", media_type.into())
        }
    }
}
