//! Keeping a result for as long as its `ttlMs` says, and no longer.
//!
//! A cache hit sends nothing, so only two things show: a result that is fetched, and a list that is relied on.

use super::{conduct::Conduct, list_change::ListChange, request::Request};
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

/// How far the client's idea of an expiry may be from the recorder's. Its clock starts later, and its message arrives
/// later than its decision.
const EXPIRY_TOLERANCE: Duration = Duration::from_millis(200);

/// This many fetches of one list, with nothing else requested between them, show that the client polls.
const POLLS: usize = 5;

pub static RULES: &[&Rule] =
    &[&FRESH_WITHIN_TTL, &REFETCH_WHEN_STALE, &PAGE_REFETCHED, &NOT_POLL_INTERVAL, &POLLING_HAS_JITTER, &INVALIDATES];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    entries: BTreeMap<CacheKey, Entry>,
    counts: Counts,
    prompts: ListChange,
}

/// Running totals. Comparing them at two fetches tells what happened in between.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Counts {
    /// Reasons for the client to think that data has changed.
    doubts: u64,
    /// Requests that show the client to be at work.
    uses: u64,
}

/// A result that the client may have in its cache.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Entry {
    received: Duration,
    ttl: Duration,
    mark: Mark,
    /// The digest of the client capabilities under which it was fetched.
    context: Digest,
    /// The counts at its latest request.
    counts: Counts,
    /// It has been requested again since it was received, so the client has done its part.
    is_requested: bool,
    /// It took the place of one that had expired.
    is_renewed: bool,
    /// The waits before the latest fetches of an idle client.
    waits: Vec<Duration>,
}

impl Entry {
    /// A result with no lifetime may be relied on for as long as the client sees fit.
    fn has_expired(&self, now: Duration) -> bool {
        !self.ttl.is_zero() && self.received + self.ttl + EXPIRY_TOLERANCE < now
    }
}

impl Memory {
    /// A page of the list of tools, unless the client has requested it again.
    fn held_page(&self, cursor: Option<Digest>) -> Option<&Entry> {
        self.entries.get(&page_key(Method::ListTools, cursor)).filter(|entry| !entry.is_requested)
    }
}

fn page_key(method: Method, cursor: Option<Digest>) -> CacheKey {
    CacheKey { method, uri: Default::default(), cursor }
}

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    // Discovery doubles as a check for life, so it is neither work nor a needless fetch.
    if request.method == Method::Discover {
        return;
    }

    let memory = &mut conduct.caching;
    if request.method.list().is_none() {
        memory.counts.uses += 1;
    }
    if matches!(request.method, Method::CallTool | Method::Listen | Method::Other) {
        memory.counts.doubts += 1;
    }

    if let Some(key) = CacheKey::of(request.method, request.params) {
        on_fetch(judge, memory, key, request);
    }
    check_prompts(judge, conduct, request.method);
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

fn check_prompts(judge: &mut Judge, conduct: &mut Conduct, method: Method) {
    let memory = &mut conduct.caching;

    if method == Method::ListPrompts {
        memory.prompts.relist();
        conduct.debts.settle(&INVALIDATES, Digest::default());
    } else if method == Method::GetPrompt && memory.entries.contains_key(&page_key(Method::ListPrompts, None)) {
        let stale = || breach("The client got a prompt without listing again after a change.");
        memory.prompts.check_use(judge, &mut conduct.debts, &INVALIDATES, stale);
    }
}

fn on_fetch(judge: &mut Judge, memory: &mut Memory, key: CacheKey, request: &Request) {
    if memory.entries.len() >= MAX_ENTRIES {
        memory.entries.clear();
    }
    let is_first_page = key.cursor.is_none();
    let entry = memory.entries.entry(key).or_default();

    let has_reason = entry.counts.doubts != memory.counts.doubts;
    let is_idle = entry.counts == memory.counts;
    let was_requested = entry.is_requested;
    entry.counts = memory.counts;
    entry.is_requested = true;
    if was_requested || entry.ttl.is_zero() {
        return;
    }

    let wait = judge.now.saturating_sub(entry.received);
    entry.is_renewed = wait >= entry.ttl;

    // Later pages are fetched with the first, for a list that holds together.
    if !is_first_page {
        return;
    }
    check_refetch(judge, entry, request, wait, has_reason);
    if request.method.list().is_some() {
        check_polling(judge, entry, request.method, wait, is_idle);
    }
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

fn check_refetch(judge: &mut Judge, entry: &Entry, request: &Request, wait: Duration, has_reason: bool) {
    if entry.is_renewed {
        return judge.pass(&FRESH_WITHIN_TTL);
    }

    let is_early = wait + EXPIRY_TOLERANCE < entry.ttl;
    let is_same_context = entry.context == Digest::of(&request.meta[wire::CLIENT_CAPABILITIES]);
    if is_early && is_same_context && !has_reason {
        let text = format!(
            "The client sent `{}` again after {} ms, although the result was good for {} ms.",
            request.method.name(),
            wait.as_millis(),
            entry.ttl.as_millis()
        );
        judge.fail(&FRESH_WITHIN_TTL, breach(text).citing([entry.mark]).facet(request.method.name()));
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

fn check_polling(judge: &mut Judge, entry: &mut Entry, method: Method, wait: Duration, is_idle: bool) {
    if wait > entry.ttl * 2 + EXPIRY_TOLERANCE {
        judge.pass(&NOT_POLL_INTERVAL);
    }
    if !is_idle || wait < EXPIRY_TOLERANCE {
        entry.waits.clear();
        return;
    }

    if entry.waits.len() == POLLS {
        entry.waits.remove(0);
    }
    entry.waits.push(wait);
    if entry.waits.len() < POLLS {
        return;
    }

    let shortest = entry.waits.iter().copied().fold(wait, Duration::min);
    let longest = entry.waits.iter().copied().fold(wait, Duration::max);
    let polled = |how: &str| {
        breach(format!("An idle client sent `{}` {POLLS} times, {how}.", method.name())).citing([entry.mark])
    };

    let has_jitter = longest - shortest > shortest / 50;
    judge.check(&POLLING_HAS_JITTER, has_jitter, || polled(&format!("every {} ms", wait.as_millis())));

    let follows_ttl = entry.waits.iter().all(|wait| wait.abs_diff(entry.ttl) <= entry.ttl / 8);
    if follows_ttl {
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

/// The client calls a tool that it saw on the page with this cursor.
pub(super) fn on_tool_call(judge: &mut Judge, memory: &Memory, cursor: Option<Digest>) {
    let Some(page) = memory.held_page(cursor) else { return };
    if page.ttl.is_zero() {
        return;
    }

    let is_whole_list = cursor.is_none() || memory.held_page(None).is_some_and(|first| first.has_expired(judge.now));
    let rule = if is_whole_list { &REFETCH_WHEN_STALE } else { &PAGE_REFETCHED };

    if page.has_expired(judge.now) {
        let late = (judge.now - page.received - page.ttl).as_millis();
        let text = format!("The client called a tool from a list that had expired {late} ms before.");
        return judge.fail(rule, breach(text).citing([page.mark]));
    }
    if page.is_renewed {
        judge.pass(rule);
    }

    // One fetch has served more than this one use.
    if memory.counts.uses > page.counts.uses + 1 {
        judge.pass(&FRESH_WITHIN_TTL);
    }
}

pub(super) fn on_response(judge: &Judge, conduct: &mut Conduct, response: &Response) {
    let memory = &mut conduct.caching;
    let request = response.request;

    memory.prompts.on_response();
    if response.error().is_some() || request.method == Method::CallTool {
        memory.counts.doubts += 1;
    }

    let Some(result) = response.complete() else { return };
    if !request.method.is_cacheable() || request.is_retry {
        return;
    }

    let key = CacheKey { method: request.method, uri: request.name.clone(), cursor: request.cursor };
    if let Some(entry) = memory.entries.get_mut(&key) {
        entry.received = judge.now;
        entry.ttl = ttl(result);
        entry.mark = judge.mark;
        entry.context = request.context;
        entry.is_requested = false;
    }
}

pub(super) fn on_notification(judge: &Judge, conduct: &mut Conduct, method: Method) {
    if !matches!(method, Method::Progress | Method::Log) {
        conduct.caching.counts.doubts += 1;
    }
    if method == Method::PromptsChanged {
        conduct.caching.prompts.announce(judge);
    }
}
