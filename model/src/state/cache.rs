//! The cache of a client, or of a gateway that several callers share, that follows the rules of 2026-07-28.

use super::Subject;
use crate::{Caller, Digest, Method};
use compact_str::CompactString;
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

const MAX_ENTRIES: usize = 4096;

/// A method with the parameters that affect its result. Each page has a key of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CacheKey {
    pub(crate) method: Method,
    pub(crate) uri: CompactString,
    pub(crate) cursor: Option<Digest>,
}

impl CacheKey {
    /// `None` for a request whose result is never cached.
    pub fn of(method: Method, params: &Value) -> Option<Self> {
        let is_retry = params.get("inputResponses").or(params.get("requestState")).is_some();
        (method.is_cacheable() && !is_retry).then(|| Self {
            method,
            uri: method.name_key().and_then(|key| params[key].as_str()).unwrap_or_default().into(),
            cursor: params["cursor"].as_str().map(Digest::of),
        })
    }

    fn shows(&self, subject: &Subject) -> bool {
        match subject {
            Subject::List(kind) => self.method == kind.method(),
            Subject::Resource(uri) => self.method == Method::ReadResource && self.uri == uri,
            Subject::Output(..) => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub result: Digest,
    pub expires: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Cache {
    /// A public entry has no caller.
    entries: BTreeMap<(CacheKey, Option<Caller>), Entry>,
    /// Counts invalidations. A result that was in flight during one may be older than it, and is not stored.
    pub generation: u32,
}

impl Cache {
    pub fn fresh(&self, key: &CacheKey, caller: Caller, now: Duration) -> Option<&Entry> {
        let mut entries = [Some(caller), None].into_iter().filter_map(|owner| self.entries.get(&(key.clone(), owner)));
        entries.find(|entry| now < entry.expires)
    }

    /// Replaces whatever the caller would have been served.
    pub fn store(&mut self, key: CacheKey, caller: Caller, is_public: bool, entry: Option<Entry>) {
        if self.entries.len() >= MAX_ENTRIES {
            self.entries.clear();
        }
        for owner in [Some(caller), None] {
            self.entries.remove(&(key.clone(), owner));
        }
        self.entries.extend(entry.map(|entry| ((key, (!is_public).then_some(caller)), entry)));
    }

    pub fn invalidate(&mut self, subject: &Subject) {
        self.entries.retain(|(key, _), _| !key.shows(subject));
        self.generation += 1;
    }
}
