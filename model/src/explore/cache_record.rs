//! A record of every cacheable result and what became of it, against which the model's cache is judged.
//!
//! It shares no logic with that cache. It forgets nothing, and it knows which resource is personal whatever the
//! server's `cacheScope` says.

use super::step::{COUNTER, Milliseconds, PROFILE};
use crate::{CacheKey, Caller, Digest, Method, wire};
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

/// The results that are followed: the first page of the tools, and two resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    Tools,
    Counter,
    Profile,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Tools, Self::Counter, Self::Profile];

    pub fn uri(self) -> Option<&'static str> {
        match self {
            Self::Tools => None,
            Self::Counter => Some(COUNTER),
            Self::Profile => Some(PROFILE),
        }
    }

    fn fetched_by(self) -> Method {
        if self == Self::Tools { Method::ListTools } else { Method::ReadResource }
    }

    fn invalidated_by(self) -> Method {
        if self == Self::Tools { Method::ToolsChanged } else { Method::ResourceUpdated }
    }

    pub fn key(self) -> &'static CacheKey {
        static KEYS: LazyLock<[CacheKey; 3]> = LazyLock::new(|| {
            Topic::ALL.map(|topic| {
                CacheKey::of(topic.fetched_by(), &json!({"uri": topic.uri()})).expect("lists and reads are cacheable")
            })
        });
        &KEYS[self as usize]
    }

    /// The topic that a request fetches, or that a notification invalidates.
    fn of(message: &Value) -> Option<Self> {
        let method = Method::of(message["method"].as_str()?);
        let params = &message["params"];
        if params.get("cursor").is_some() {
            return None;
        }

        Self::ALL.into_iter().find(|topic| {
            (method == topic.fetched_by() || method == topic.invalidated_by()) && topic.uri() == params["uri"].as_str()
        })
    }
}

/// The record for one server process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CacheRecord {
    /// By connection and request id.
    fetches: BTreeMap<(usize, i64), Fetch>,
    results: BTreeSet<Fetched>,
}

/// A request in flight.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Fetch {
    topic: Topic,
    /// A notification has come since it was sent, so its result may be out of date on arrival.
    is_overtaken: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Fetched {
    topic: Topic,
    result: Digest,
    /// The one caller who may see it, unless it is public.
    owner: Option<Caller>,
    /// Zero once it has been invalidated.
    good_until: Milliseconds,
}

/// Why a result must not be served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    /// It is another caller's.
    Private,
    /// It has been invalidated, or has expired.
    Stale,
}

impl CacheRecord {
    pub fn sent(&mut self, connection: usize, message: &Value) {
        if let (Some(id), Some(topic)) = (message["id"].as_i64(), Topic::of(message)) {
            self.fetches.insert((connection, id), Fetch { topic, is_overtaken: false });
        }
    }

    pub fn received(&mut self, connection: usize, caller: Caller, message: &Value, now: Milliseconds) {
        if let Some(changed) = Topic::of(message) {
            self.invalidate(changed);
            return;
        }
        let Some(fetch) = message["id"].as_i64().and_then(|id| self.fetches.remove(&(connection, id))) else { return };

        let result = &message["result"];
        let ttl = wire::integer(&result["ttlMs"]).and_then(|ttl| Milliseconds::try_from(ttl).ok()).unwrap_or(0);
        let is_private = fetch.topic == Topic::Profile || result["cacheScope"] != "public";

        self.results.insert(Fetched {
            topic: fetch.topic,
            result: Digest::of(result),
            owner: if is_private { Some(caller) } else { None },
            good_until: if fetch.is_overtaken { 0 } else { now.saturating_add(ttl) },
        });
    }

    fn invalidate(&mut self, topic: Topic) {
        for fetch in self.fetches.values_mut() {
            fetch.is_overtaken |= fetch.topic == topic;
        }

        let invalidated: Vec<_> = self.results.extract_if(.., |fetched| fetched.topic == topic).collect();
        self.results.extend(invalidated.into_iter().map(|fetched| Fetched { good_until: 0, ..fetched }));
    }

    /// Why the caller must not be served this result now, if there is a reason.
    pub fn objection(&self, caller: Caller, topic: Topic, result: Digest, now: Milliseconds) -> Option<Objection> {
        let mut fresh = self
            .results
            .iter()
            .filter(|fetched| fetched.topic == topic && fetched.result == result && now < fetched.good_until)
            .peekable();

        if fresh.peek().is_none() {
            Some(Objection::Stale)
        } else if fresh.all(|fetched| fetched.owner.is_some_and(|owner| owner != caller)) {
            Some(Objection::Private)
        } else {
            None
        }
    }
}
