//! A record of every cacheable result and what became of it, against which the model's cache is judged.
//!
//! It shares no logic with that cache. It forgets nothing, and it knows which resource is personal whatever the
//! server's `cacheScope` says.

use super::step::{COUNTER, PROFILE};
use crate::{CacheKey, Caller, Digest, Method, wire};
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

/// The results that are followed: the list of tools, and the two resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    Tools,
    Counter,
    Profile,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Tools, Self::Counter, Self::Profile];

    pub fn uri(self) -> Option<&'static str> {
        [None, Some(COUNTER), Some(PROFILE)][self as usize]
    }

    /// The request that fetches it, and the notification that invalidates it.
    fn methods(self) -> [Method; 2] {
        match self {
            Self::Tools => [Method::ListTools, Method::ToolsChanged],
            _ => [Method::ReadResource, Method::ResourceUpdated],
        }
    }

    pub fn key(self) -> &'static CacheKey {
        static KEYS: LazyLock<[CacheKey; 3]> = LazyLock::new(|| {
            Topic::ALL.map(|topic| {
                CacheKey::of(topic.methods()[0], &json!({"uri": topic.uri()})).expect("lists and reads are cacheable")
            })
        });
        &KEYS[self as usize]
    }

    fn of(message: &Value) -> Option<Self> {
        let (method, params) = (Method::of(message["method"].as_str()?), &message["params"]);
        let fits = |topic: &Self| topic.methods().contains(&method) && topic.uri() == params["uri"].as_str();
        Self::ALL.into_iter().find(fits).filter(|_| params.get("cursor").is_none())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Record {
    topic: Topic,
    result: Digest,
    /// The one caller who may see it.
    owner: Option<Caller>,
    /// In milliseconds. Zero once a notification has come since it was asked for.
    good_until: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ghost {
    /// Requests in flight by connection and id, and whether a notification has overtaken each.
    asked: BTreeMap<(usize, i64), (Topic, bool)>,
    records: BTreeSet<Record>,
}

/// Why a result must not be served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    /// It is another caller's.
    Private,
    /// It has been invalidated, or has expired.
    Stale,
}

impl Ghost {
    pub fn sent(&mut self, on: usize, message: &Value) {
        self.asked.extend(message["id"].as_i64().zip(Topic::of(message)).map(|(id, topic)| ((on, id), (topic, false))));
    }

    pub fn received(&mut self, on: usize, caller: Caller, message: &Value, now: u32) {
        if let Some(changed) = Topic::of(message) {
            self.asked.values_mut().for_each(|(topic, is_overtaken)| *is_overtaken |= *topic == changed);
            let voided: Vec<_> = self.records.extract_if(.., |record| record.topic == changed).collect();
            self.records.extend(voided.into_iter().map(|record| Record { good_until: 0, ..record }));
        } else if let Some((topic, is_overtaken)) = message["id"].as_i64().and_then(|id| self.asked.remove(&(on, id))) {
            let result = &message["result"];
            let ttl = wire::integer(&result["ttlMs"]).and_then(|ttl| u32::try_from(ttl).ok()).unwrap_or(0);
            self.records.insert(Record {
                topic,
                result: Digest::of(result),
                owner: (topic == Topic::Profile || result["cacheScope"] != "public").then_some(caller),
                good_until: if is_overtaken { 0 } else { now.saturating_add(ttl) },
            });
        }
    }

    pub fn objection(&self, caller: Caller, topic: Topic, result: Digest, now: u32) -> Option<Objection> {
        let mut fresh = self
            .records
            .iter()
            .filter(|record| (record.topic, record.result) == (topic, result) && now < record.good_until)
            .peekable();
        if fresh.peek().is_none() {
            return Some(Objection::Stale);
        }
        fresh.all(|record| record.owner.is_some_and(|owner| owner != caller)).then_some(Objection::Private)
    }
}
