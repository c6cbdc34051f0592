//! The caching hints of a result: `ttlMs` and `cacheScope`.

use crate::{
    finding::breach,
    protocol::{self, Page, Response},
    rule::prelude::*,
    rules::{Judge, effects::sightings::Interval},
    wire,
};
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
    let Some(result) = response.result() else { return };

    if response.is_interim() {
        let hint = ["ttlMs", "cacheScope"].into_iter().find(|hint| result.get(hint).is_some());
        judge.check(&NO_HINTS_ON_INTERIM, hint.is_none(), || {
            breach("An `input_required` result has caching hints.").at(format!("/result/{}", hint.unwrap_or_default()))
        });
    }

    let is_cached = request.method.is_cacheable() && request.oddity.is_none() && response.complete().is_some();
    if is_cached && let Some(ttl) = wire::integer(&result["ttlMs"]) {
        judge.check(&TTL_NON_NEGATIVE, ttl >= 0, || {
            breach(format!("`{}` has a `ttlMs` of {ttl}.", request.method.name())).at("/result/ttlMs")
        });
    }
}

pub static SCOPE_SAME_ON_PAGES: Rule = Rule {
    id: "cache/scope-same-on-all-pages",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#interaction-with-pagination"),
    need: Need::ServerThat("pages a list"),
    summary: "All pages of one listing have the same `cacheScope`.",
    fix: "Decide the scope for the list, not for the items on a page.",
};

pub(super) fn on_page(judge: &mut Judge, page: &Page) {
    if let Some(were_public) = page.were_public
        && page.result["cacheScope"].is_string()
    {
        judge.check(&SCOPE_SAME_ON_PAGES, were_public == protocol::is_public(page.result), || {
            breach("Two pages of one list differ in `cacheScope`.").at("/result/cacheScope").citing(page.listing.marks)
        });
    }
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
    let Some((notification, _)) = subject.notification() else { return };
    if !interval.has_changed {
        return;
    }

    let could_announce = notification.capability().is_some_and(|capability| judge.connection.advertises(capability));
    let is_served_stale = before.ttl >= LONG_TTL && after.at < before.at + before.ttl && !could_announce;

    judge.check(&TTL_FITS, !is_served_stale, || {
        let seconds = before.ttl.as_secs();
        let text = format!("With no notification, {subject} changed while clients may cache it for {seconds} s.");
        breach(text).at("/result/ttlMs").citing(interval.marks()).about(subject.key())
    });
}
