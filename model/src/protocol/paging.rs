//! Puts the pages of a list together. A listing that reaches its last page becomes the catalog's.

use super::{Item, Items, ListInput, PendingRequest, Response, Stamp, TransitionKind, cache, catalog, step::Step};
use crate::{Digest, ListKind, Mark, Outcome, Revision, TaskSupport, limits, mirror, wire};
use compact_str::CompactString;
use serde_json::Value;
use std::{collections::BTreeSet, sync::Arc, time::Duration};

/// However slow they are, this many pages are followed.
const MIN_PAGES: usize = 10;

/// A listing that is under way.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Paging {
    listing: Listing,
    items: Items,
    /// Every cursor that its pages have given.
    cursors: BTreeSet<Digest>,
    key_bytes: usize,
    next: Option<Digest>,
    /// The `cacheScope` of the first page that had one.
    is_public: Option<bool>,
    /// The order of the last message sent before the latest page arrived.
    sent_by_then: u32,
    /// The client capabilities under which it is fetched.
    context: Digest,
}

/// The gist of a listing, by which two can be compared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Listing {
    /// The digest of the set of keys.
    pub keys: Digest,
    /// The digest of the keys in their order.
    pub order: Digest,
    /// The digest of all that a change notification is owed for.
    pub content: Digest,
    /// A key that stood on two pages.
    pub repeated: Option<CompactString>,
    pub second_page: Option<SecondPage>,
    /// When the first page was asked for.
    pub began: Duration,
    pub stamp: Stamp,
    /// The request for the first page, and its response.
    pub marks: [Mark; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SecondPage {
    pub cursor: Digest,
    pub keys: Digest,
}

/// A page that begins a listing, or continues the one under way.
#[derive(Debug)]
pub struct Page<'e> {
    pub(crate) kind: ListKind,
    pub(crate) result: &'e Value,
    pub(crate) request: Mark,
    pub(crate) context: Digest,
    /// Its items that have a key.
    pub(crate) entries: Vec<Entry<'e>>,
    /// The listing up to and with this page.
    pub(crate) listing: Listing,
    /// Whether the pages before it were public, if any said.
    pub(crate) were_public: Option<bool>,
    pub(crate) end: PageEnd,
}

#[derive(Debug)]
pub(crate) struct Entry<'e> {
    pub index: usize,
    pub key: &'e str,
    pub json: &'e Value,
    pub definition: Digest,
    pub input_schema: Option<Digest>,
    pub output_schema: Option<Digest>,
    /// An earlier item of this page has its key.
    pub is_repeat: bool,
}

#[derive(Debug)]
pub(crate) enum PageEnd {
    /// It names a next page.
    Cursor,
    /// It adds nothing, and gives a cursor that an earlier page gave.
    Loop,
    /// The list is beyond the limits.
    Endless {
        pages: usize,
        items: usize,
    },
    Last(Arc<Items>),
}

/// A page whose cursor is not the one that the listing under way expects, such as a cursor that is used again.
#[derive(Debug)]
pub struct StrayPage<'e> {
    pub(crate) kind: ListKind,
    pub(crate) cursor: Digest,
    pub(crate) items: &'e [Value],
    pub(crate) request: Mark,
}

/// The digest of the set of keys on a page.
pub(crate) fn keys_of_page(kind: ListKind, items: &[Value]) -> Digest {
    items.iter().fold(Digest::default(), |sum, item| sum.plus(Digest::of(&item[kind.key()])))
}

pub(super) fn on_response<'e>(step: &mut Step<'_, 'e>, response: &Response, outcome: Outcome<'e>) {
    let request = response.request;
    let Some(kind) = request.method.list() else { return };
    if request.oddity.is_some() || request.is_batched {
        return;
    }

    let is_continued = |paging: &mut Box<Paging>| {
        paging.next == request.cursor && paging.sent_by_then < request.order && paging.context == request.context
    };
    let paging = match request.cursor {
        None => Some(begin(step, request)),
        Some(_) => step.connection.catalog.paging(kind).take_if(is_continued),
    };

    let result = match outcome {
        Outcome::Result(result) if response.complete().is_some() && result[kind.member()].is_array() => result,
        _ if request.cursor.is_some() && paging.is_some() => {
            return catalog::advance(step, kind, ListInput::PagingFails);
        }
        _ => return,
    };

    if let Some(paging) = paging {
        on_page(step, kind, request, paging, result);
    } else if let Some(cursor) = request.cursor {
        let items = wire::items(&result[kind.member()]);
        step.emit(TransitionKind::StrayPage(StrayPage { kind, cursor, items, request: request.mark }));
    }
}

fn begin(step: &Step, request: &PendingRequest) -> Box<Paging> {
    let listing = Listing {
        began: request.at,
        stamp: request.stamp.clone(),
        marks: [request.mark, step.mark],
        ..Listing::default()
    };

    Box::new(Paging {
        listing,
        items: Items::new(),
        cursors: BTreeSet::new(),
        key_bytes: 0,
        next: None,
        is_public: None,
        sent_by_then: step.process.sent(),
        context: request.context,
    })
}

fn on_page<'e>(
    step: &mut Step<'_, 'e>,
    kind: ListKind,
    request: &PendingRequest,
    mut paging: Box<Paging>,
    result: &'e Value,
) {
    let items = wire::items(&result[kind.member()]);
    let known = paging.items.len();
    let entries = add_items(step, kind, &mut paging, items);
    let adds_nothing = paging.items.len() == known;

    if let Some(cursor) = request.cursor
        && paging.cursors.len() == 1
    {
        paging.listing.second_page.get_or_insert(SecondPage { cursor, keys: keys_of_page(kind, items) });
    }

    let were_public = paging.is_public;
    if result["cacheScope"].is_string() {
        paging.is_public.get_or_insert(cache::is_public(result));
    }

    paging.next = result["nextCursor"].as_str().map(Digest::of);
    paging.sent_by_then = step.process.sent();

    let listing = paging.listing.clone();
    let end = match paging.next {
        Some(next) => go_on(step, kind, paging, next, adds_nothing),
        None => finish(step, kind, *paging),
    };

    let (request, context) = (request.mark, request.context);
    let page = Page { kind, result, request, context, entries, listing, were_public, end };
    step.emit(TransitionKind::Page(Box::new(page)));
}

fn add_items<'e>(step: &mut Step, kind: ListKind, paging: &mut Paging, items: &'e [Value]) -> Vec<Entry<'e>> {
    let mut page = Items::new();
    let mut entries = Vec::with_capacity(items.len());
    let listing = &mut paging.listing;

    for (index, json) in items.iter().enumerate() {
        let Some(key) = json[kind.key()].as_str() else { continue };
        let item = read_item(step, kind, key, json);
        let Item { definition, input_schema, output_schema, .. } = item;

        let is_repeat = page.insert(key.into(), item).is_some();
        entries.push(Entry { index, key, json, definition, input_schema, output_schema, is_repeat });

        paging.key_bytes += key.len();
        listing.keys = listing.keys.plus(without_scratch_folder(step, key));
        listing.order = Digest::of((listing.order, key));
        listing.content = listing.content.plus(definition);
    }

    if listing.repeated.is_none() {
        listing.repeated = page.keys().find(|key| paging.items.contains_key(*key)).cloned();
    }
    paging.items.extend(page);
    entries
}

fn read_item(step: &mut Step, kind: ListKind, key: &str, json: &Value) -> Item {
    // A resource's size or date may change with its content, for which no list notification is owed.
    let definition = if kind == ListKind::Resources { Digest::of(key) } else { Digest::of(json) };
    let mut item = Item { definition, ..Item::default() };

    if kind == ListKind::Prompts {
        let required = wire::items(&json["arguments"]).iter().filter(|argument| argument["required"] == true);
        item.required = required.map(|argument| wire::text(&argument["name"]).into()).collect();
    }

    if kind == ListKind::Tools {
        item.input_schema = keep_schema(step, &json["inputSchema"]);
        if step.revision() >= Revision::V2025_06_18 {
            item.output_schema = keep_schema(step, &json["outputSchema"]);
        }
        if step.is_modern() {
            item.headers = mirror::params(&json["inputSchema"]);
        }

        item.is_read_only = json["annotations"]["readOnlyHint"] == true;
        item.is_idempotent = json["annotations"]["idempotentHint"] == true;
        item.task_support = TaskSupport::of(json);
    }
    item
}

fn keep_schema(step: &mut Step, source: &Value) -> Option<Digest> {
    if !source.is_object() {
        return None;
    }

    let (digest, _) = step.schemas.keep(source, step.connection.revision());
    Some(digest)
}

/// Each process has a scratch folder of its own, whose name must not count when two are compared.
fn without_scratch_folder(step: &Step, key: &str) -> Digest {
    match step.connection.link.scratch.as_deref() {
        Some(scratch) if key.contains(scratch) => Digest::of(key.replace(scratch, "")),
        _ => Digest::of(key),
    }
}

/// The page names a next one.
fn go_on(step: &mut Step, kind: ListKind, mut paging: Box<Paging>, next: Digest, adds_nothing: bool) -> PageEnd {
    *step.connection.catalog.paging(kind) = None;
    catalog::advance(step, kind, ListInput::PageWithCursor);

    let is_new_cursor = paging.cursors.insert(next);
    if !is_new_cursor && adds_nothing {
        catalog::advance(step, kind, ListInput::PagingFails);
        return PageEnd::Loop;
    }

    if is_endless(step, kind, &paging) {
        step.server.endless_lists[kind as usize] = true;
        catalog::advance(step, kind, ListInput::PagingFails);
        return PageEnd::Endless { pages: paging.cursors.len(), items: paging.items.len() };
    }

    *step.connection.catalog.paging(kind) = Some(paging);
    PageEnd::Cursor
}

/// A list that has once been beyond the limits is not followed again.
fn is_endless(step: &Step, kind: ListKind, paging: &Paging) -> bool {
    let is_too_slow = step.now > paging.listing.began + limits::LISTING_TIME && paging.cursors.len() > MIN_PAGES;

    step.server.endless_lists[kind as usize]
        || paging.cursors.len() >= limits::PAGES
        || paging.items.len() > limits::ITEMS
        || paging.key_bytes > limits::KEY_BYTES
        || is_too_slow
}

/// The page is the last. A list may differ under other client capabilities than the usual ones, so those do not count.
fn finish(step: &mut Step, kind: ListKind, paging: Paging) -> PageEnd {
    let items = Arc::new(paging.items);

    if step.connection.is_usual(paging.context) {
        catalog::adopt(step, kind, items.clone(), paging.listing.stamp.announcements);
    }
    PageEnd::Last(items)
}
