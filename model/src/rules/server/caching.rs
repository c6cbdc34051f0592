//! Caching hints, and the cache that a client which follows them would hold.

use crate::{
    CacheKey, Digest, Subject,
    finding::breach,
    judge::{Judge, Response},
    rule::prelude::*,
    rules::effects::sightings::Interval,
    state::{Entry, Paging},
    wire,
};
use serde_json::Value;
use std::time::Duration;

/// A user would notice data that is this much out of date.
const LONG_TTL: Duration = Duration::from_secs(30);

pub static RULES: &[&Rule] =
    &[&HINTS_PRESENT, &TTL_NON_NEGATIVE, &NO_HINTS_ON_INTERIM, &SCOPE_SAME_ON_PAGES, &TTL_FITS];

pub static HINTS_PRESENT: Rule = Rule {
    id: "cache/hints-present",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#cacheable-results"),
    need: Need::Suite,
    summary: "Discovery, the four lists and `resources/read` return an integer `ttlMs` and a `cacheScope` of `public` \
              or `private`.",
    fix: "Add both. `\"ttlMs\": 0, \"cacheScope\": \"private\"` is always safe.",
};

pub(crate) fn ttl(result: &Value) -> Duration {
    Duration::from_millis(wire::integer(&result["ttlMs"]).map_or(0, |ttl| ttl.clamp(0, wire::SAFE_INTEGER) as u64))
}

pub(crate) fn is_public(result: &Value) -> bool {
    result["cacheScope"] == "public"
}

pub static TTL_NON_NEGATIVE: Rule = Rule {
    id: "cache/ttl-non-negative",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#time-to-live-ttl-field"),
    need: Need::Suite,
    summary: "`ttlMs` is zero or more.",
    fix: "Use 0 for what must not be cached.",
};

pub static NO_HINTS_ON_INTERIM: Rule = Rule {
    id: "cache/no-hints-on-input-required",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#cacheable-results"),
    need: Need::Tool("asks for input"),
    summary: "An `input_required` result has no caching hints, since it must never be served again.",
    fix: "Add the hints only to complete results.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if !judge.modern() {
        return;
    }
    if let Some(result) = response.result().filter(|result| result["resultType"] == "input_required") {
        let hint = ["ttlMs", "cacheScope"].into_iter().find(|hint| result.get(hint).is_some());
        judge.check(&NO_HINTS_ON_INTERIM, hint.is_none(), || {
            breach("An `input_required` result has caching hints.").at(format!("/result/{}", hint.unwrap_or_default()))
        });
    }
    if !request.method.is_cacheable() || request.oddity.is_some() {
        return;
    }
    let Some(result) = response.complete() else {
        // A refused cursor means that the pages held are of another list.
        let kind = request.method.list().filter(|_| request.cursor.is_some() && response.error().is_some());
        return kind.into_iter().for_each(|kind| judge.process.cache.invalidate(&Subject::List(kind)));
    };
    if let Some(ttl) = wire::integer(&result["ttlMs"]) {
        judge.check(&TTL_NON_NEGATIVE, ttl >= 0, || {
            breach(format!("`{}` has a `ttlMs` of {ttl}.", request.method.name())).at("/result/ttlMs")
        });
    }
    if !request.is_retry
        && judge.connection.is_usual(request)
        && request.stamp.generation == judge.process.cache.generation
    {
        let key = CacheKey { method: request.method, uri: request.name.clone(), cursor: request.cursor };
        let entry = Some(ttl(result))
            .filter(|ttl| !ttl.is_zero())
            .map(|ttl| Entry { result: Digest::of(result), expires: judge.now + ttl });
        judge.process.cache.store(key, judge.connection.link.caller, is_public(result), entry);
    }
}

pub static SCOPE_SAME_ON_PAGES: Rule = Rule {
    id: "cache/scope-same-on-all-pages",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#interaction-with-pagination"),
    need: Need::Sight("pages a list"),
    summary: "All pages of one listing have the same `cacheScope`.",
    fix: "Decide the scope for the list, not for the items on a page.",
};

pub(crate) fn on_page(judge: &mut Judge, paging: &mut Paging, result: &Value) {
    let scope = result["cacheScope"].is_string().then(|| is_public(result));
    if let Some((first, this)) = paging.is_public.zip(scope) {
        judge.check(&SCOPE_SAME_ON_PAGES, first == this, || {
            breach("Two pages of one list differ in `cacheScope`.")
                .at("/result/cacheScope")
                .citing(paging.listing.marks)
        });
    }
    paging.is_public = paging.is_public.or(scope);
}

pub static TTL_FITS: Rule = Rule {
    id: "design/ttl-fits-change-rate",
    side: Side::Server,
    levels: &[(Level::Advice, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#interaction-with-notifications"),
    need: Need::Tool("changes a list or resource"),
    summary: "Data that changes with no notification has a short `ttlMs`. A long one is legal, but clients then show \
              old data until it runs out.",
    fix: "Lower `ttlMs`, or advertise and send change notifications.",
};

pub(crate) fn on_interval(judge: &mut Judge, interval: &Interval) {
    let Interval { subject, before, after, .. } = *interval;
    let Some((method, _)) = subject.notification().filter(|_| interval.has_changed && judge.modern()) else { return };
    let could_announce = method.capability().is_some_and(|capability| judge.connection.advertises(capability));
    let is_served_stale = before.ttl >= LONG_TTL && after.at < before.at + before.ttl && !could_announce;
    judge.check(&TTL_FITS, !is_served_stale, || {
        let text = format!(
            "With no notification, {subject} changed while clients may cache it for {} s.",
            before.ttl.as_secs()
        );
        breach(text).at("/result/ttlMs").citing(interval.marks()).about(subject.key())
    });
}
