//! What the server has listed, and listings that are under way.

use crate::{Digest, ListKind, Mark, Method, Rule, TaskSupport, judge::Provocation, mirror::Param, state::Stamp};
use compact_str::CompactString;
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Catalog {
    /// The items of each list, by their keys.
    pub(crate) items: [Arc<BTreeMap<CompactString, Item>>; 4],
    /// For each list that has been fetched whole, the number of notifications heard by then.
    pub(crate) listed: [Option<u32>; 4],
    pub(crate) last: [Option<Listing>; 4],
    pub(crate) paging: [Option<Box<Paging>>; 4],
    /// Tools that were listed once and no longer are.
    pub(crate) departed: BTreeSet<CompactString>,
    pub(crate) accusations: Vec<Accusation>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Item {
    /// The digest of all that a change notification is owed for.
    pub definition: Digest,
    pub input_schema: Option<Digest>,
    pub output_schema: Option<Digest>,
    pub is_read_only: bool,
    pub is_idempotent: bool,
    pub task_support: TaskSupport,
    pub headers: Vec<Param>,
    /// A prompt's required arguments.
    pub required: Vec<CompactString>,
}

/// What is kept of a whole listing, to compare the next one with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Listing {
    /// The digest of the set of keys.
    pub keys: Digest,
    pub order: Digest,
    /// The digest of all that a change notification is owed for.
    pub content: Digest,
    /// A key that stood on two pages.
    pub repeated: Option<CompactString>,
    /// The cursor of the second page, and the digest of that page.
    pub second_page: Option<(Digest, Digest)>,
    /// That cursor was used again: whether it led to the same page.
    pub revisit: Option<(bool, [Mark; 2])>,
    pub writes: u32,
    pub notifications: u32,
    pub marks: [Mark; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Paging {
    pub listing: Listing,
    pub items: BTreeMap<CompactString, Item>,
    pub cursors: BTreeSet<Digest>,
    pub key_bytes: usize,
    pub next: Option<Digest>,
    pub is_public: Option<bool>,
    /// When the first page was asked for.
    pub began: Duration,
    /// The order of the last message sent before the latest page arrived.
    pub sent_by_then: u32,
    pub stamp: Stamp,
    pub context: Digest,
}

/// A failure that stands only if the next listing shows that the list had not changed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Accusation {
    pub rule: &'static Rule,
    pub kind: ListKind,
    pub provocation: Provocation,
    pub was_listed: bool,
    pub message: String,
    pub answer: Mark,
    pub sent_by_then: u32,
    pub writes: u32,
    pub notifications: u32,
}

impl Catalog {
    pub fn item(&self, kind: ListKind, key: &str) -> Option<&Item> {
        self.items[kind as usize].get(key)
    }

    pub fn keys(&self, kind: ListKind) -> impl Iterator<Item = &str> {
        self.items[kind as usize].keys().map(CompactString::as_str)
    }

    /// The arguments that have to travel in headers too, if the message is a call of a listed tool.
    pub fn marked_params(&self, message: &Value) -> &[Param] {
        let name = message["params"]["name"].as_str().filter(|_| message["method"] == Method::CallTool.name());
        name.and_then(|name| self.item(ListKind::Tools, name)).map_or(&[], |tool| &tool.headers)
    }

    pub fn departed_tools(&self) -> impl Iterator<Item = &str> {
        self.departed.iter().map(CompactString::as_str)
    }

    /// Whether a listing has pages left that are worth fetching.
    pub fn is_paging(&self, kind: ListKind) -> bool {
        self.paging[kind as usize].is_some()
    }
}
