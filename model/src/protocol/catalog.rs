//! The catalog: the server's four lists, and whether the client's copy of each is still good.

use super::{Machine, Subject, TransitionKind, cache, paging::Paging, step::Step, subscriptions::are_related};
use crate::{Call, Digest, ListKind, Mark, Method, TaskSupport, mirror::Param, wire};
use compact_str::CompactString;
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

const MAX_DEPARTED: usize = 256;

/// Where the client stands with one list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ListState {
    #[default]
    Unlisted,
    /// It has some pages, and nothing to rely on until the last one comes.
    Paging,
    Current,
    /// What it has may be out of date or incomplete.
    Stale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListInput {
    PageWithCursor,
    LastPage,
    /// A change was announced after the first page had been asked for.
    LastPageAfterChange,
    /// A later page is refused, or the pages never end.
    PagingFails,
    ListChanged,
}

impl Machine for ListState {
    type Input = ListInput;

    const NAME: &str = "List";
    const TABLE: &[(Self, Self::Input, Self)] = {
        use {ListInput::*, ListState::*};
        &[
            (Unlisted, PageWithCursor, Paging),
            (Unlisted, LastPage, Current),
            (Unlisted, LastPageAfterChange, Stale),
            (Paging, LastPage, Current),
            (Paging, LastPageAfterChange, Stale),
            (Paging, PagingFails, Stale),
            (Current, ListChanged, Stale),
            (Current, LastPageAfterChange, Stale),
            (Stale, PageWithCursor, Paging),
            (Stale, LastPage, Current),
        ]
    };
}

/// The items of a list, by their names or URIs.
pub type Items = BTreeMap<CompactString, Item>;

/// What is kept of a tool, resource, template or prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Item {
    /// The digest of all that a change notification is owed for.
    pub definition: Digest,
    pub input_schema: Option<Digest>,
    pub output_schema: Option<Digest>,
    pub is_read_only: bool,
    pub is_idempotent: bool,
    pub task_support: TaskSupport,
    /// A tool's arguments that are mirrored in headers.
    pub headers: Vec<Param>,
    /// A prompt's required arguments.
    pub required: Vec<CompactString>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Catalog {
    lists: [List; 4],
    /// Tools that were listed once and no longer are.
    departed: BTreeSet<CompactString>,
    announced: BTreeMap<Subject, Announcements>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct List {
    state: ListState,
    /// The latest listing that reached its last page.
    items: Option<Arc<Items>>,
    /// The listing that is under way.
    paging: Option<Box<Paging>>,
}

/// The change notifications that have come for one subject.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Announcements {
    count: u32,
    latest: Mark,
}

impl Catalog {
    pub fn state(&self, kind: ListKind) -> ListState {
        self.lists[kind as usize].state
    }

    pub fn is_current(&self, kind: ListKind) -> bool {
        self.state(kind) == ListState::Current
    }

    /// `None` until the list has been fetched whole.
    pub fn items(&self, kind: ListKind) -> Option<&Items> {
        self.lists[kind as usize].items.as_deref()
    }

    pub fn item(&self, kind: ListKind, key: &str) -> Option<&Item> {
        self.items(kind)?.get(key)
    }

    pub fn keys(&self, kind: ListKind) -> impl Iterator<Item = &str> {
        self.items(kind).into_iter().flat_map(Items::keys).map(CompactString::as_str)
    }

    /// The arguments that have to travel in headers too, if the message is a call of a listed tool.
    pub fn marked_params(&self, message: &Value) -> &[Param] {
        if message["method"] != Method::CallTool.name() {
            return &[];
        }

        let tool = message["params"]["name"].as_str().and_then(|name| self.item(ListKind::Tools, name));
        tool.map_or(&[], |tool| &tool.headers)
    }

    pub fn departed_tools(&self) -> impl Iterator<Item = &str> {
        self.departed.iter().map(CompactString::as_str)
    }

    pub(crate) fn has_departed(&self, tool: &str) -> bool {
        self.departed.contains(tool)
    }

    /// Whether a listing has pages left that are worth fetching.
    pub fn is_paging(&self, kind: ListKind) -> bool {
        self.lists[kind as usize].paging.is_some()
    }

    /// How many change notifications about the subject have come.
    pub(crate) fn announcements(&self, subject: &Subject) -> u32 {
        self.announced.get(subject).map_or(0, |announcements| announcements.count)
    }

    pub(crate) fn latest_announcement(&self, subject: &Subject) -> Option<Mark> {
        Some(self.announced.get(subject)?.latest)
    }

    /// How many different things have been announced as changed.
    pub(super) fn announced_subjects(&self) -> usize {
        self.announced.len()
    }

    pub(super) fn paging(&mut self, kind: ListKind) -> &mut Option<Box<Paging>> {
        &mut self.lists[kind as usize].paging
    }

    fn note_departures(&mut self, tools: &Items) {
        if let Some(before) = &self.lists[ListKind::Tools as usize].items {
            let room = MAX_DEPARTED.saturating_sub(self.departed.len());
            self.departed.extend(before.keys().take(room).filter(|name| !tools.contains_key(*name)).cloned());
        }
        self.departed.retain(|name| !tools.contains_key(name));
    }
}

pub(super) fn advance(step: &mut Step, kind: ListKind, input: ListInput) {
    let change = step.connection.catalog.lists[kind as usize].state.advance(input);
    step.emit_change(change, |change| TransitionKind::List(kind, change));
}

/// Makes a whole listing the client's copy. `announcements` is how many had come when its first page was asked for.
pub(super) fn adopt(step: &mut Step, kind: ListKind, items: Arc<Items>, announcements: u32) {
    let catalog = &mut step.connection.catalog;
    if kind == ListKind::Tools {
        catalog.note_departures(&items);
    }
    catalog.lists[kind as usize].items = Some(items);

    let has_changed = announcements != catalog.announcements(&Subject::List(kind));
    advance(step, kind, if has_changed { ListInput::LastPageAfterChange } else { ListInput::LastPage });
}

/// Takes in a notification that a list or a resource has changed.
pub(super) fn on_notification(step: &mut Step, notification: Call) {
    for kind in ListKind::ALL {
        if kind.notification() == notification.method {
            advance(step, kind, ListInput::ListChanged);
            announce(step, Subject::List(kind));
        }
    }

    if notification.method == Method::ResourceUpdated {
        let uri = wire::text(&notification.params["uri"]);
        cache::invalidate(step, &Subject::Resource(uri.into()));

        let watched = step.connection.subscriptions.uris().filter(|watched| are_related(watched, uri));
        for uri in watched.cloned().collect::<BTreeSet<_>>() {
            announce(step, Subject::Resource(uri));
        }
    }
}

fn announce(step: &mut Step, subject: Subject) {
    cache::invalidate(step, &subject);

    let announcements = step.connection.catalog.announced.entry(subject.clone()).or_default();
    announcements.count += 1;
    announcements.latest = step.mark;

    step.emit(TransitionKind::ChangeAnnounced(subject));
}
