//! The four lists: what exists for a given request, and its pages.

use super::{
    server::{Call, Turn},
    tweak::Switch,
    world::{Entry, Presence},
};
use crate::{Caller, ListKind, Oddity, Revision, wire};
use serde_json::Value;

impl<'a> Turn<'a> {
    fn exists(&self, call: &Call, entry: &Entry) -> bool {
        let peer = &self.state.peers[&call.connection];
        match entry.presence {
            Presence::Always => true,
            Presence::Never => false,
            Presence::Extra => self.state.data.has_extras,
            Presence::WithTasks => call.revision >= Revision::V2025_11_25,
            Presence::Owner => peer.caller == Caller::First,
            Presence::AfterCall | Presence::AfterRoots => {
                self.state.residue.earned.contains(&(peer.socket, entry.presence))
            }
        }
    }

    pub fn entries(&self, call: &Call, kind: ListKind) -> Vec<&'a Entry> {
        self.setup.world.entries.iter().filter(|entry| entry.kind == kind && self.exists(call, entry)).collect()
    }

    pub fn entry(&self, call: &Call, kind: ListKind, key: &str) -> Option<&'a Entry> {
        // What a connection has done changes only what it is shown.
        let is_only_hidden = |entry: &Entry| matches!(entry.presence, Presence::AfterCall | Presence::AfterRoots);
        self.setup.world.find(kind, key).filter(|entry| is_only_hidden(entry) || self.exists(call, entry))
    }

    /// Notes what the call's connection has done, if some entry depends on that.
    pub fn earn(&mut self, call: &Call, presence: Presence) {
        if self.setup.world.entries.iter().any(|entry| entry.presence == presence) {
            let socket = self.peer(call.connection).socket;
            self.state.residue.earned.insert((socket, presence));
        }
    }

    fn cursor(&self, page: usize) -> String {
        if self.has(Switch::SaltsCursors) {
            return format!("page-{page}-{:x}", self.setup.draw(page));
        }
        if page == 1 && self.has(Switch::EmptyCursor) { String::new() } else { format!("page-{page}") }
    }

    pub fn list(&mut self, call: &Call, kind: ListKind) {
        let entries = self.entries(call, kind);
        let mut pages: Vec<_> = entries.chunks(self.setup.world.page_size).collect();
        if self.has(Switch::EmptyPage) && !pages.is_empty() {
            pages.insert(1, &[]);
        }
        // One page past the end is valid, since the list may have shrunk after its cursor went out.
        let page = match call.params["cursor"].as_str() {
            None => Some(0),
            Some(cursor) => (1..=pages.len()).find(|page| self.cursor(*page) == cursor),
        };
        let Some(mut page) = page else {
            return self.refuse(call, Oddity::InvalidCursor, wire::INVALID_PARAMS, "Invalid cursor.");
        };
        if kind == ListKind::Prompts && self.has(Switch::CursorOnServer) {
            page = if page == 0 { 0 } else { self.state.residue.position + 1 };
            self.state.residue.position = page;
        }
        let items = pages.get(page).copied().unwrap_or_default();
        let mut items: Vec<_> = items.iter().map(|entry| entry.definition.clone()).collect();
        if kind == ListKind::Tools && page == 0 && self.has(Switch::ReordersTools) {
            self.state.residue.listings += 1;
            let places = self.state.residue.listings as usize % items.len();
            items.rotate_left(places);
        }
        let mut result = wire::object([(kind.member(), Value::Array(items))]);
        if page + 1 < pages.len() {
            result["nextCursor"] = self.cursor(page + 1).into();
        }
        self.answer(call, result);
    }
}
