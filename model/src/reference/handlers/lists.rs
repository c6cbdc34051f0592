//! The four lists: which entries exist for a given request, and their pages.

use crate::{
    Caller, ListKind, Oddity, Revision,
    reference::{
        request::Request,
        switch::Switch,
        turn::Turn,
        world::{Entry, Presence},
    },
    wire,
};
use serde_json::Value;

/// The most characters of an unknown name or URI that an error repeats.
const QUOTED_KEY_LENGTH: usize = 200;

fn is_listed(turn: &Turn, request: &Request, entry: &Entry) -> bool {
    let client = turn.client(request.connection);
    match entry.presence {
        Presence::Always => true,
        Presence::Never => false,
        Presence::WithCards => turn.has(Switch::HasCards),
        Presence::WithExtras => turn.state.data.has_extras,
        Presence::WithTasks => request.revision >= Revision::V2025_11_25,
        Presence::ForFirstCaller => client.caller == Caller::First,
        Presence::AfterCall | Presence::AfterRoots => {
            turn.state.tweak_memory.unlocked.contains(&(client.socket, entry.presence))
        }
    }
}

/// The entries that the sender of the request is shown.
pub fn listed<'a>(turn: &Turn<'a>, request: &Request, kind: ListKind) -> Vec<&'a Entry> {
    turn.setup.world.entries.iter().filter(|entry| entry.kind == kind && is_listed(turn, request, entry)).collect()
}

/// The entry with this name or URI, if the sender of the request may use it.
pub fn find<'a>(turn: &Turn<'a>, request: &Request, kind: ListKind, key: &str) -> Option<&'a Entry> {
    // What a connection has done changes only what it is shown, not what it may use.
    let is_only_hidden = |entry: &Entry| matches!(entry.presence, Presence::AfterCall | Presence::AfterRoots);
    turn.setup.world.find(kind, key).filter(|entry| is_only_hidden(entry) || is_listed(turn, request, entry))
}

/// A name or URI that was not found, cut to fit in an error.
pub fn quote(key: &str) -> String {
    wire::clip(key, QUOTED_KEY_LENGTH)
}

/// From now on, lists the entries with this presence to the request's socket.
pub fn unlock(turn: &mut Turn, request: &Request, presence: Presence) {
    // Without such an entry, the state must not change.
    if turn.setup.world.entries.iter().any(|entry| entry.presence == presence) {
        let socket = turn.client(request.connection).socket;
        turn.state.tweak_memory.unlocked.insert((socket, presence));
    }
}

pub fn refuse_cursor(turn: &mut Turn, request: &Request) {
    turn.refuse(request, Oddity::InvalidCursor, wire::INVALID_PARAMS, "Invalid cursor.");
}

pub fn list(turn: &mut Turn, request: &Request, kind: ListKind) {
    let entries = listed(turn, request, kind);
    let mut pages: Vec<_> = entries.chunks(turn.setup.world.page_size).collect();
    if turn.has(Switch::EmptyPage) && !pages.is_empty() {
        pages.insert(1, &[]);
    }

    let Some(mut page) = requested_page(turn, request, pages.len()) else {
        refuse_cursor(turn, request);
        return;
    };
    if kind == ListKind::Prompts && turn.has(Switch::CursorOnServer) {
        if page > 0 {
            page = turn.state.tweak_memory.last_page + 1;
        }
        turn.state.tweak_memory.last_page = page;
    }

    let on_page = pages.get(page).copied().unwrap_or_default();
    let mut items: Vec<_> = on_page.iter().map(|entry| entry.definition.clone()).collect();
    if kind == ListKind::Tools && page == 0 && turn.has(Switch::ReordersTools) {
        turn.state.tweak_memory.tool_listings += 1;
        let places = turn.state.tweak_memory.tool_listings as usize % items.len();
        items.rotate_left(places);
    }

    let mut result = wire::object([(kind.member(), Value::Array(items))]);
    if page + 1 < pages.len() {
        result["nextCursor"] = cursor_of(turn, page + 1).into();
    }
    turn.answer(request, result);
}

/// The index of the page that the request asks for, unless its cursor is invalid.
fn requested_page(turn: &Turn, request: &Request, page_count: usize) -> Option<usize> {
    let Some(cursor) = request.params["cursor"].as_str() else { return Some(0) };
    // One page past the end is valid, since the list may have shrunk after its cursor went out.
    (1..=page_count).find(|page| cursor_of(turn, *page) == cursor)
}

fn cursor_of(turn: &Turn, page: usize) -> String {
    if turn.has(Switch::CursorsDifferByProcess) {
        format!("page-{page}-{:x}", turn.setup.random(page))
    } else if page == 1 && turn.has(Switch::EmptyCursor) {
        String::new()
    } else {
        format!("page-{page}")
    }
}
