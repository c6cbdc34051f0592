//! Keeping a result for as long as its `ttlMs` says, and no longer.
//!
//! A cache hit sends nothing, so only two things show: a result that is fetched, and a list that is relied on.

use super::{
    conduct::{Conduct, Request},
    tools::Change,
};
use crate::{
    CacheKey, Digest, Mark, Method,
    finding::breach,
    protocol::{Response, ttl},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use std::{collections::BTreeMap, time::Duration};

const MAX_ENTRIES: usize = 4096;
/// The client's clock starts later than the recorder's, and its message arrives later than its decision.
const SLACK: Duration = Duration::from_millis(200);
/// Fetches of one list, with nothing else asked between them, that make a rhythm.
const POLLS: usize = 5;

pub static RULES: &[&Rule] =
    &[&FRESH_WITHIN_TTL, &REFETCH_WHEN_STALE, &PAGE_REFETCHED, &NOT_POLL_INTERVAL, &POLLING_HAS_JITTER, &INVALIDATES];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    entries: BTreeMap<CacheKey, Entry>,
    /// Counts the reasons to think that data has changed.
    doubts: u64,
    /// Counts the requests that show the client to be at work.
    uses: u64,
    prompts: Change,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Entry {
    received: Duration,
    ttl: Duration,
    mark: Mark,
    /// The digest of the client capabilities under which it was fetched.
    context: Digest,
    /// The counts at its latest request.
    doubts: u64,
    uses: u64,
    /// It has been asked for again since it was received, so the client has done its part.
    is_asked: bool,
    /// It took the place of one that had expired.
    is_renewed: bool,
    /// The waits before the latest fetches of an idle client.
    waits: Vec<Duration>,
}

impl Entry {
    /// A result with no lifetime may be relied on for as long as the client sees fit.
    fn has_expired(&self, judge: &Judge) -> bool {
        !self.ttl.is_zero() && self.received + self.ttl + SLACK < judge.now
    }
}

pub static INVALIDATES: Rule = Rule {
    id: "cache/notification-invalidates",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#interaction-with-notifications"),
    need: Need::Trace("the client gets a prompt after the list has changed"),
    summary: "A change notification makes a list stale, whatever its `ttlMs`. For tools, that is \
              `invariant/relist-after-change`.",
    fix: "Drop the list in the handler of the notification.",
};

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    let memory = &mut conduct.caching;
    memory.uses += u64::from(request.method.list().is_none() && request.method != Method::Discover);
    memory.doubts += u64::from(matches!(request.method, Method::CallTool | Method::Listen | Method::Other));
    if request.method == Method::ListPrompts {
        memory.prompts.relist();
        conduct.debts.settle(&INVALIDATES, Digest::default());
    }
    // Discovery doubles as a check for life.
    if let Some(key) = CacheKey::of(request.method, request.params).filter(|_| request.method != Method::Discover) {
        on_fetch(judge, memory, key, request);
    }
    if request.method == Method::GetPrompt && memory.entries.contains_key(&key_of(Method::ListPrompts, None)) {
        let stale = || breach("The client got a prompt without listing again after a change.");
        memory.prompts.rely(judge, conduct, &INVALIDATES, stale);
    }
}

fn key_of(method: Method, cursor: Option<Digest>) -> CacheKey {
    CacheKey { method, uri: Default::default(), cursor }
}

pub static FRESH_WITHIN_TTL: Rule = Rule {
    id: "cache/fresh-within-ttl",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#time-to-live-ttl-field"),
    need: Need::Trace("the client needs a result with a `ttlMs` twice"),
    summary: "A result is not fetched again within its `ttlMs`, unless a notification, a tool call or an error gives \
              reason to.",
    fix: "Keep results by method and params until they expire.",
};

fn on_fetch(judge: &mut Judge, memory: &mut Memory, key: CacheKey, request: &Request) {
    if memory.entries.len() >= MAX_ENTRIES {
        memory.entries.clear();
    }
    let (is_list, is_first_page) = (key.method.list().is_some(), key.cursor.is_none());
    let entry = memory.entries.entry(key).or_default();
    let has_reason = std::mem::replace(&mut entry.doubts, memory.doubts) != memory.doubts;
    let is_idle = std::mem::replace(&mut entry.uses, memory.uses) == memory.uses && !has_reason;
    if std::mem::replace(&mut entry.is_asked, true) || entry.ttl.is_zero() {
        return;
    }
    let wait = judge.now.saturating_sub(entry.received);
    entry.is_renewed = wait >= entry.ttl;
    // Later pages are fetched with the first, for a list that holds together.
    if !is_first_page {
        return;
    }
    if entry.is_renewed {
        judge.pass(&FRESH_WITHIN_TTL);
    } else if wait + SLACK < entry.ttl
        && !has_reason
        && entry.context == Digest::of(&request.meta[wire::CLIENT_CAPABILITIES])
    {
        let text = format!(
            "The client sent `{}` again after {} ms, although the result was good for {} ms.",
            request.method.name(),
            wait.as_millis(),
            entry.ttl.as_millis()
        );
        judge.fail(&FRESH_WITHIN_TTL, breach(text).citing([entry.mark]).facet(request.method.name()));
    }
    if is_list {
        on_poll(judge, entry, wait, is_idle, request.method);
    }
}

pub static NOT_POLL_INTERVAL: Rule = Rule {
    id: "cache/ttl-not-poll-interval",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#freshness-calculation"),
    need: Need::Trace("a list expires while the client is running"),
    summary: "Expiry alone does not start a fetch. The client fetches when it next needs the data.",
    fix: "Remove the timer.",
};

pub static POLLING_HAS_JITTER: Rule = Rule {
    id: "cache/polling-has-jitter",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#freshness-calculation"),
    need: Need::Trace("the client polls a list"),
    summary: "A client that polls varies its timing, so that many of them do not strike together.",
    fix: "Add a random part to each wait, and lengthen it while nothing changes.",
};

fn on_poll(judge: &mut Judge, entry: &mut Entry, wait: Duration, is_idle: bool, method: Method) {
    if wait > entry.ttl * 2 + SLACK {
        judge.pass(&NOT_POLL_INTERVAL);
    }
    if !is_idle || wait < SLACK {
        return entry.waits.clear();
    }
    entry.waits.drain(..entry.waits.len().saturating_sub(POLLS - 1));
    entry.waits.push(wait);
    let (Some(&least), Some(&most), POLLS) = (entry.waits.iter().min(), entry.waits.iter().max(), entry.waits.len())
    else {
        return;
    };
    let polled = |how: &str| {
        breach(format!("An idle client sent `{}` {POLLS} times, {how}.", method.name())).citing([entry.mark])
    };
    judge.check(&POLLING_HAS_JITTER, most - least > least / 50, || polled(&format!("every {} ms", wait.as_millis())));
    if least.abs_diff(entry.ttl).max(most.abs_diff(entry.ttl)) <= entry.ttl / 8 {
        judge.fail(&NOT_POLL_INTERVAL, polled("each time that its `ttlMs` ran out"));
    }
}

pub static REFETCH_WHEN_STALE: Rule = Rule {
    id: "cache/refetch-when-stale",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#freshness-calculation"),
    need: Need::Trace("the client calls a tool after the list has expired"),
    summary: "A list whose `ttlMs` has run out is fetched again before it is relied on.",
    fix: "Compare the time with the expiry at each use.",
};

pub static PAGE_REFETCHED: Rule = Rule {
    id: "cache/expired-page-refetched",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#interaction-with-pagination"),
    need: Need::Trace("the client calls a tool after its page has expired"),
    summary: "Each page has its own `ttlMs`, and is fetched again when that has run out.",
    fix: "Keep an expiry for each page, or let the list expire with its earliest page.",
};

/// The client calls a tool from this page of the list.
pub(super) fn on_use(judge: &mut Judge, memory: &Memory, page: Option<Digest>) {
    let entry = |cursor| memory.entries.get(&key_of(Method::ListTools, cursor)).filter(|entry| !entry.is_asked);
    let Some(own) = entry(page).filter(|entry| !entry.ttl.is_zero()) else { return };
    let is_whole_list = page.is_none() || entry(None).is_some_and(|first| first.has_expired(judge));
    let rule = if is_whole_list { &REFETCH_WHEN_STALE } else { &PAGE_REFETCHED };
    if own.has_expired(judge) {
        let late = (judge.now - own.received - own.ttl).as_millis();
        judge.fail(
            rule,
            breach(format!("The client called a tool from a list that had expired {late} ms before."))
                .citing([own.mark]),
        );
        return;
    }
    if own.is_renewed {
        judge.pass(rule);
    }
    if memory.uses > own.uses + 1 {
        judge.pass(&FRESH_WITHIN_TTL);
    }
}

pub(super) fn on_reply(judge: &Judge, conduct: &mut Conduct, response: &Response) {
    let (memory, request) = (&mut conduct.caching, response.request);
    memory.prompts.on_reply();
    memory.doubts += u64::from(response.error().is_some() || request.method == Method::CallTool);
    let Some(result) = response.complete().filter(|_| request.method.is_cacheable() && !request.is_retry) else {
        return;
    };
    if let Some(entry) =
        memory.entries.get_mut(&CacheKey { uri: request.name.clone(), ..key_of(request.method, request.cursor) })
    {
        (entry.received, entry.ttl, entry.mark) = (judge.now, ttl(result), judge.mark);
        (entry.context, entry.is_asked) = (request.context, false);
    }
}

pub(super) fn on_notification(judge: &Judge, conduct: &mut Conduct, method: Method) {
    conduct.caching.doubts += u64::from(!matches!(method, Method::Progress | Method::Log));
    if method == Method::PromptsChanged {
        conduct.caching.prompts.announce(judge);
    }
}
