//! The tools, resources, templates and prompts that the server has. What they do is in [`super::handlers`].

mod cards;
pub(super) mod fixtures;
mod standard;

use crate::{ListKind, Revision, schema::Schema, wire};
use serde_json::{Value, json};
use std::sync::OnceLock;

pub(super) const COUNTER: &str = "ref://counter";
pub(super) const NOTE: &str = "ref://note";
pub(super) const GREETING: &str = "ref://greeting";
pub(super) const LOGO: &str = "ref://logo";
pub(super) const PROFILE: &str = "ref://profile";
pub(super) const VAULT: &str = "ref://vault";
pub(super) const EXTRA: &str = "ref://extra";
pub(super) const CLOCK: &str = "ref://clock";
pub(super) const RANDOM: &str = "ref://random";
pub(super) const SKILL: &str = "skill://greeting/SKILL.md";
pub(super) const INTERFACE: &str = "ui://interface";
pub(super) const FILES: &str = "file:///notes/{path}";
pub(super) const SQUARES: &str = "ref://squares/{number}";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Size {
    /// Something for nearly every rule.
    #[default]
    Full,
    /// Few enough states to explore them all. The tool `increment` flips `ref://counter` between 0 and 1, and
    /// `toggle_extras` adds or removes the tool `extra`. `ref://profile` differs by caller. No list has pages.
    Small,
    /// The fixtures of [`crate::fixture`], with the extras. No list has pages.
    Fixtures,
}

#[derive(Debug)]
pub(super) struct World {
    pub entries: Vec<Entry>,
    pub page_size: usize,
    /// The counter starts again from 0 when it reaches this.
    pub counter_limit: u32,
}

impl World {
    pub fn new(size: Size) -> Self {
        let mut entries = standard::entries();
        match size {
            Size::Full => {
                entries.extend(cards::entries());
                Self { entries, page_size: 4, counter_limit: u32::MAX }
            }
            Size::Fixtures => {
                entries.retain(|entry| entry.presence == Presence::WithExtras);
                entries.extend(fixtures::entries());
                Self { entries, page_size: usize::MAX, counter_limit: u32::MAX }
            }
            Size::Small => {
                entries.retain(|entry| ["increment", "extra", COUNTER, PROFILE].contains(&entry.id));
                entries.push(Entry::tool("toggle_extras", "Adds the extras, or removes them.", Hint::Writes));
                Self { entries, page_size: usize::MAX, counter_limit: 2 }
            }
        }
    }

    pub fn edit(&mut self, id: &str, edit: impl Fn(&mut Entry)) {
        self.entries.iter_mut().filter(|entry| entry.id == id).for_each(edit);
    }

    /// The entry that is listed under this name or URI, whether or not it exists at the moment.
    pub fn find(&self, kind: ListKind, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.kind == kind && entry.key() == key)
    }
}

/// When an entry exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Presence {
    Always,
    Never,
    /// Between `add_extras` and `remove_extras`.
    WithExtras,
    /// In the revisions that have tasks.
    WithTasks,
    ForFirstCaller,
    /// With the faults and variations that have cards.
    WithCards,
    /// On a connection that has called a tool.
    AfterCall,
    /// On a connection on which some request has declared roots.
    AfterRoots,
}

/// What a tool's annotations say of its effects.
#[derive(Clone, Copy, PartialEq)]
enum Hint {
    ReadOnly,
    Idempotent,
    Writes,
}

/// One tool, resource, template or prompt.
#[derive(Debug)]
pub(super) struct Entry {
    pub kind: ListKind,
    /// The name or URI by which handlers and faults know the entry. A fault may list it under another.
    pub id: &'static str,
    pub presence: Presence,
    pub definition: Value,
    input_schema: OnceLock<Schema>,
}

impl Entry {
    fn new(kind: ListKind, id: &'static str, description: &str) -> Self {
        // A resource is named for the part of its URI that follows the scheme.
        let name = id.rsplit("://").next().and_then(|rest| rest.split('/').next());
        let mut definition = json!({"name": name, "description": description});
        definition[kind.key()] = id.into();
        Self { kind, id, presence: Presence::Always, definition, input_schema: OnceLock::new() }
    }

    /// A tool without arguments.
    fn tool(name: &'static str, description: &str, hint: Hint) -> Self {
        let annotations = json!({
            "readOnlyHint": hint == Hint::ReadOnly,
            "idempotentHint": hint != Hint::Writes,
            "openWorldHint": false,
        });
        Self::new(ListKind::Tools, name, description).with("annotations", annotations).with_input(json!({}), &[])
    }

    fn with_input(self, properties: Value, required: &[&str]) -> Self {
        self.with("inputSchema", object_schema(properties, required))
    }

    fn with(mut self, member: &str, value: Value) -> Self {
        self.definition[member] = value;
        self
    }

    fn present(self, presence: Presence) -> Self {
        Self { presence, ..self }
    }

    /// The name or URI under which the entry is listed.
    pub fn key(&self) -> &str {
        wire::text(&self.definition[self.kind.key()])
    }

    pub fn input_schema(&self) -> &Schema {
        self.input_schema.get_or_init(|| Schema::new(self.definition["inputSchema"].clone(), Revision::NEWEST))
    }
}

pub(super) fn object_schema(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}
