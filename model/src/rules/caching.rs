//! Caching hints, and the cache that a client which follows them would hold.

use super::history::Interval;
use crate::{
    CacheKey, Digest, Subject,
    finding::breach,
    judge::{Judge, Reply},
    rule::rules,
    state::{Entry, Paging},
    wire,
};
use serde_json::Value;
use std::time::Duration;

/// A user would notice data that is this much out of date.
const LONG_TTL: Duration = Duration::from_secs(30);

rules! {
    HINTS_PRESENT "cache/hints-present" [Must(R5, R5)] "server/utilities/caching#cacheable-results" Suite,
        "Discovery, the four lists and `resources/read` return an integer `ttlMs` and a `cacheScope` of `public` or `private`.",
        "Add both. `\"ttlMs\": 0, \"cacheScope\": \"private\"` is always safe.";
    TTL_NON_NEGATIVE "cache/ttl-non-negative" [Must(R5, R5)] "server/utilities/caching#time-to-live-ttl-field" Suite,
        "`ttlMs` is zero or more.", "Use 0 for what must not be cached.";
    NO_HINTS_ON_INTERIM "cache/no-hints-on-input-required" [Should(R5, R5)] "server/utilities/caching#cacheable-results" Tool("asks for input"),
        "An `input_required` result has no caching hints, since it must never be served again.", "Add the hints only to complete results.";
    SCOPE_SAME_ON_PAGES "cache/scope-same-on-all-pages" [Must(R5, R5)] "server/utilities/caching#interaction-with-pagination" Sight("pages a list"),
        "All pages of one listing have the same `cacheScope`.", "Decide the scope for the list, not for the items on a page.";
    TTL_FITS "design/ttl-fits-change-rate" [Advice(R5, R5)] "server/utilities/caching#interaction-with-notifications" Tool("changes a list or resource"),
        "Data that changes with no notification has a short `ttlMs`. A long one is legal, but clients then show old data until it runs out.",
        "Lower `ttlMs`, or advertise and send change notifications.";
}

pub(crate) fn ttl(result: &Value) -> Duration {
    Duration::from_millis(wire::integer(&result["ttlMs"]).map_or(0, |ttl| ttl.clamp(0, wire::SAFE_INTEGER) as u64))
}

pub(crate) fn is_public(result: &Value) -> bool {
    result["cacheScope"] == "public"
}

pub(crate) fn on_reply(j: &mut Judge, reply: &Reply) {
    let ask = reply.ask;
    if !j.modern() {
        return;
    }
    if let Some(result) = reply.result().filter(|result| result["resultType"] == "input_required") {
        let hint = ["ttlMs", "cacheScope"].into_iter().find(|hint| result.get(hint).is_some());
        j.check(&NO_HINTS_ON_INTERIM, hint.is_none(), || {
            breach("An `input_required` result has caching hints.").at(format!("/result/{}", hint.unwrap_or_default()))
        });
    }
    if !ask.method.is_cacheable() || ask.oddity.is_some() {
        return;
    }
    let Some(result) = reply.complete() else {
        // A refused cursor means that the pages held are of another list.
        let kind = ask.method.list().filter(|_| ask.cursor.is_some() && reply.error().is_some());
        return kind.into_iter().for_each(|kind| j.process.cache.invalidate(&Subject::List(kind)));
    };
    if let Some(ttl) = wire::integer(&result["ttlMs"]) {
        j.check(&TTL_NON_NEGATIVE, ttl >= 0, || {
            breach(format!("`{}` has a `ttlMs` of {ttl}.", ask.method.name())).at("/result/ttlMs")
        });
    }
    if !ask.is_retry && j.connection.is_usual(ask) && ask.stamp.generation == j.process.cache.generation {
        let key = CacheKey { method: ask.method, uri: ask.name.clone(), cursor: ask.cursor };
        let entry = Some(ttl(result))
            .filter(|ttl| !ttl.is_zero())
            .map(|ttl| Entry { result: Digest::of(result), expires: j.now + ttl });
        j.process.cache.store(key, j.connection.link.caller, is_public(result), entry);
    }
}

pub(crate) fn on_page(j: &mut Judge, paging: &mut Paging, result: &Value) {
    let scope = result["cacheScope"].is_string().then(|| is_public(result));
    if let Some((first, this)) = paging.is_public.zip(scope) {
        j.check(&SCOPE_SAME_ON_PAGES, first == this, || {
            breach("Two pages of one list differ in `cacheScope`.")
                .at("/result/cacheScope")
                .citing(paging.listing.marks)
        });
    }
    paging.is_public = paging.is_public.or(scope);
}

pub(crate) fn on_interval(j: &mut Judge, interval: &Interval) {
    let Interval { subject, before, after, .. } = *interval;
    let Some((method, _)) = subject.notification().filter(|_| interval.has_changed && j.modern()) else { return };
    let could_announce = method.capability().is_some_and(|capability| j.connection.advertises(capability));
    let is_served_stale = before.ttl >= LONG_TTL && after.at < before.at + before.ttl && !could_announce;
    j.check(&TTL_FITS, !is_served_stale, || {
        let text = format!(
            "With no notification, {subject} changed while clients may cache it for {} s.",
            before.ttl.as_secs()
        );
        breach(text).at("/result/ttlMs").citing(interval.marks()).about(subject.key())
    });
}
