//! The cache of a client, or of a gateway that several callers share, that follows the rules of 2026-07-28.

use super::{Change, Machine, Response, Subject, TransitionKind, step::Step};
use crate::{Caller, Digest, Method, wire};
use compact_str::CompactString;
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

const MAX_ENTRIES: usize = 4096;

/// Where one key stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheState {
    Absent,
    Fresh,
    Expired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheInput {
    ResultWithTtl,
    ResultWithoutTtl,
    /// No event marks this. An entry takes the row when it is next looked at.
    TtlRunsOut,
    /// A notification of a change, or the refusal of a cursor.
    Invalidation,
}

impl Machine for CacheState {
    type Input = CacheInput;

    const NAME: &str = "Cached result";
    const TABLE: &[(Self, Self::Input, Self)] = {
        use {CacheInput::*, CacheState::*};
        &[
            (Absent, ResultWithTtl, Fresh),
            (Fresh, ResultWithTtl, Fresh),
            (Fresh, ResultWithoutTtl, Absent),
            (Fresh, Invalidation, Absent),
            (Fresh, TtlRunsOut, Expired),
            (Expired, ResultWithTtl, Fresh),
            (Expired, ResultWithoutTtl, Absent),
            (Expired, Invalidation, Absent),
        ]
    };
}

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
        if !method.is_cacheable() || super::input::is_retry(params) {
            return None;
        }

        let uri = method.name_key().map_or("", |key| wire::text(&params[key]));
        Some(Self { method, uri: uri.into(), cursor: params["cursor"].as_str().map(Digest::of) })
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
struct Entry {
    result: Digest,
    expires: Duration,
}

impl Entry {
    fn state(&self, now: Duration) -> CacheState {
        let mut state = CacheState::Fresh;
        if now >= self.expires {
            state.advance(CacheInput::TtlRunsOut);
        }
        state
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Cache {
    /// A public entry has no caller. An absent one is not in the map.
    entries: BTreeMap<(CacheKey, Option<Caller>), Entry>,
    generation: u32,
}

impl Cache {
    /// The digest of the result that the caller would be served.
    pub fn fresh(&self, key: &CacheKey, caller: Caller, now: Duration) -> Option<Digest> {
        let entries = [Some(caller), None].map(|owner| self.entries.get(&(key.clone(), owner)));
        let fresh = entries.into_iter().flatten().find(|entry| entry.state(now) == CacheState::Fresh)?;
        Some(fresh.result)
    }

    /// Counts invalidations. A result that was in flight during one may be older than it, and is not stored.
    pub fn generation(&self) -> u32 {
        self.generation
    }

    /// Removes whatever the caller would have been served, and says what state that was in.
    fn take(&mut self, key: &CacheKey, caller: Caller, now: Duration) -> CacheState {
        let [private, public] = [Some(caller), None].map(|owner| self.entries.remove(&(key.clone(), owner)));
        private.or(public).map_or(CacheState::Absent, |entry| entry.state(now))
    }
}

/// For how long a result may be cached.
pub(crate) fn ttl(result: &Value) -> Duration {
    let milliseconds = wire::integer(&result["ttlMs"]).unwrap_or(0);
    Duration::from_millis(milliseconds.clamp(0, wire::SAFE_INTEGER) as u64)
}

/// Whether a result may be served to other callers.
pub(crate) fn is_public(result: &Value) -> bool {
    result["cacheScope"] == "public"
}

pub(super) fn on_response(step: &mut Step, response: &Response) {
    let request = response.request;
    if !step.is_modern() || !request.method.is_cacheable() || request.oddity.is_some() {
        return;
    }

    // A refused cursor means that the pages held are of another list.
    if let Some(kind) = request.method.list()
        && request.cursor.is_some()
        && response.error().is_some()
    {
        invalidate(step, &Subject::List(kind));
    }

    let is_current = request.stamp.generation == step.process.cache.generation;
    if let Some(result) = response.complete()
        && is_current
        && !request.is_retry
        && step.connection.is_usual(request.context)
    {
        store(step, CacheKey { method: request.method, uri: request.name.clone(), cursor: request.cursor }, result);
    }
}

fn store(step: &mut Step, key: CacheKey, result: &Value) {
    let (cache, caller) = (&mut step.process.cache, step.connection.link.caller);
    if cache.entries.len() >= MAX_ENTRIES {
        cache.entries.clear();
    }

    let ttl = ttl(result);
    let mut state = cache.take(&key, caller, step.now);
    let change = state.advance(if ttl.is_zero() { CacheInput::ResultWithoutTtl } else { CacheInput::ResultWithTtl });

    if state == CacheState::Fresh {
        let owner = if is_public(result) { None } else { Some(caller) };
        cache.entries.insert((key, owner), Entry { result: Digest::of(result), expires: step.now + ttl });
    }
    step.emit_change(change, TransitionKind::Cache);
}

pub(super) fn invalidate(step: &mut Step, subject: &Subject) {
    let (cache, now) = (&mut step.process.cache, step.now);
    cache.generation += 1;

    let dropped = cache.entries.extract_if(.., |(key, _), _| key.shows(subject));
    let changes: Vec<Change<CacheState>> =
        dropped.filter_map(|(_, entry)| entry.state(now).advance(CacheInput::Invalidation)).collect();

    for change in changes {
        step.emit(TransitionKind::Cache(change));
    }
}
