//! What a subscription delivers, and what it must not. [`super::subscriptions::RULES`] lists these rules.

use super::subscriptions;
use crate::{
    Method,
    finding::breach,
    protocol::{Connection, Moment, Notification, PendingRequest, Subscription, are_related},
    rule::prelude::*,
    rules::Judge,
    waits::{IN_FLIGHT, NOTIFICATION_DELAY},
    wire::{self, RequestId},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

/// What each `subscriptions/listen` request has been sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    received: BTreeMap<RequestId, Received>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Received {
    kinds: BTreeSet<Method>,
    /// A notification that another subscription got, and that this one is owed too.
    missed: Option<(Method, Moment)>,
}

impl Memory {
    /// From when each missed notification can be judged.
    pub fn due(&self, connection: &Connection) -> impl Iterator<Item = Duration> {
        let missed = connection.subscriptions.live().filter_map(|(id, _)| self.received.get(id)?.missed);
        missed.map(|(_, elsewhere)| elsewhere.at + NOTIFICATION_DELAY)
    }
}

/// A new subscription may have the id of an old one, and may have made the state forget others.
pub(crate) fn on_request(judge: &mut Judge, id: &RequestId, request: &PendingRequest) {
    if request.method == Method::Listen {
        let subscriptions = &judge.connection.subscriptions;
        judge.memory.connection.deliveries.received.retain(|known, _| known != id && subscriptions.contains(known));
    }
}

pub static ONLY_ON_SUBSCRIPTION: Rule = Rule {
    id: "listen/changes-only-on-subscription",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#opening-a-stream"),
    need: Need::Tool("changes a list or resource"),
    summary: "Change notifications go only to subscriptions that are open.",
    fix: "Send them to listeners alone, and drop a listener when it is cancelled.",
};

pub static ONLY_REQUESTED: Rule = Rule {
    id: "listen/only-requested-types",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#opening-a-stream"),
    need: Need::Tool("changes a list or resource"),
    summary: "A subscription delivers only the kinds of notification that its filter asks for.",
    fix: "Apply each subscription's own filter.",
};

pub static ONLY_WATCHED: Rule = Rule {
    id: "listen/updated-only-for-watched",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#subscriptions"),
    need: Need::Tool("changes a resource"),
    summary: "`resources/updated` concerns a URI in the subscription's filter, or something beneath one.",
    fix: "Match the URI against `resourceSubscriptions`.",
};

/// A change notification has come on this subscription.
pub(super) fn on_delivery(judge: &mut Judge, id: &RequestId, subscription: &Subscription, notification: &Notification) {
    let (method, uri) = (notification.method, wire::text(&notification.params["uri"]));
    let found = |complaint: &str| {
        breach(format!("Subscription {id} got `{}`{complaint}.", method.name())).citing([subscription.mark])
    };

    let is_acknowledged = subscription.acknowledgement.is_some();
    judge.check(&subscriptions::ACK_FIRST, is_acknowledged, || found(" before its acknowledgement"));

    let is_requested = subscription.requested.admits(method);
    judge.check(&ONLY_REQUESTED, is_requested, || found(", which it did not ask for").at("/method"));

    if is_requested && method == Method::ResourceUpdated {
        let is_watched = subscription.requested.uris.iter().any(|watched| are_related(watched, uri));
        judge.check(&ONLY_WATCHED, is_watched, || found(" for a URI that it does not watch").at("/params/uri"));
    }

    match subscription.ended {
        Some(ended) if is_long_over(judge, ended) => {
            judge.fail(&ONLY_ON_SUBSCRIPTION, found(" long after it had ended").citing([ended.mark]));
        }
        _ => judge.pass(&ONLY_ON_SUBSCRIPTION),
    }

    note_delivery(judge, id, method, uri);
}

/// Notifications in flight may outlive a subscription, but not by this long, nor by two later round trips.
fn is_long_over(judge: &Judge, ended: Moment) -> bool {
    // Round trips on other connections prove nothing, since this one may be lagging.
    let finished = judge.connection.requests.all_finished();
    let mut round_trips = finished.filter(|request| request.order > ended.order && request.answer.is_some());

    judge.now > ended.at + IN_FLIGHT && round_trips.nth(1).is_some()
}

/// Notes that this subscription has had the notification, and that the others which asked for it have not.
fn note_delivery(judge: &mut Judge, id: &RequestId, method: Method, uri: &str) {
    let now = judge.moment();
    let received = &mut judge.memory.connection.deliveries.received;

    let own = received.entry(id.clone()).or_default();
    own.kinds.insert(method);
    own.missed.take_if(|(missed, _)| *missed == method);

    // The change is taken to be the latest call's doing. A subscription opened after it is owed nothing for it.
    let changed_at = judge.process.activity.last_call_at;
    if now.at >= changed_at + IN_FLIGHT {
        return;
    }

    for (id, other) in judge.connection.subscriptions.live() {
        let Some(acknowledgement) = &other.acknowledgement else { continue };
        if acknowledgement.filter.names(method, uri) && acknowledgement.moment.at < changed_at {
            let other = received.entry(id.clone()).or_default();
            if !other.kinds.contains(&method) {
                other.missed.get_or_insert((method, now));
            }
        }
    }
}

/// The response to a request that was sent late enough shows that a missed notification is not on its way.
pub(super) fn on_check_for_life(judge: &mut Judge, request: &PendingRequest) {
    for (id, subscription) in judge.connection.subscriptions.live() {
        let Some(received) = judge.memory.connection.deliveries.received.get_mut(id) else { continue };

        if let Some((method, elsewhere)) =
            received.missed.take_if(|(_, seen)| seen.at + NOTIFICATION_DELAY <= request.at)
        {
            let found = breach(format!("Two subscriptions asked for `{}`, and only one got it.", method.name()));
            return judge.fail(&subscriptions::CONCURRENT, found.citing([subscription.mark, elsewhere.mark]));
        }
    }
}

/// The notification is not of a kind that belongs on a `subscriptions/listen` stream.
pub(super) fn on_other_notification(judge: &mut Judge, notification: &Notification) {
    match notification.method {
        Method::Progress if judge.is_modern() => on_progress(judge, notification),
        Method::ResourceUpdated if !judge.is_modern() => on_update(judge, wire::text(&notification.params["uri"])),
        _ => {}
    }
}

pub static NO_REQUEST_SCOPED: Rule = Rule {
    id: "listen/no-request-scoped-notifications",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/transports/streamable-http#receiving-messages"),
    need: Need::Tool("reports progress"),
    summary: "Progress travels with its own request, not on a subscription.",
    fix: "Send it through the request's own context.",
};

fn on_progress(judge: &mut Judge, notification: &Notification) {
    let is_tagged = RequestId::of(&notification.params["_meta"][wire::SUBSCRIPTION_ID]).is_some();

    if is_tagged || subscriptions::is_on_subscription(judge, notification) {
        judge.fail(&NO_REQUEST_SCOPED, breach("Progress was sent on a subscription."));
    } else if judge.connection.subscriptions.live().next().is_some() {
        judge.pass(&NO_REQUEST_SCOPED);
    }
}

pub static ONLY_WHEN_SUBSCRIBED: Rule = Rule {
    id: "resources/updated-only-when-subscribed",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#subscriptions"),
    need: Need::Tool("changes a resource"),
    summary: "`resources/updated` goes only to a session that is subscribed to that resource.",
    fix: "Keep the subscribed URIs for each session, and forget one on unsubscribe.",
};

/// A session has been told that a resource was updated.
fn on_update(judge: &mut Judge, uri: &str) {
    // Without the capability, the fault is another rule's.
    if !judge.connection.advertises(Capability::Subscribe) {
        return;
    }

    let subscriptions = &judge.connection.subscriptions;
    let mut unsubscriptions = Vec::new();
    for (_, watch) in subscriptions.watches().filter(|(watched, _)| are_related(watched, uri)) {
        match watch.ended() {
            Some(ended) if is_long_over(judge, ended) => unsubscriptions.push(ended.mark),
            _ => return judge.pass(&ONLY_WHEN_SUBSCRIBED),
        }
    }

    if !subscriptions.has_forgotten() {
        let text = format!("The server announced an update of {uri:?} to a session that is not subscribed to it.");
        judge.fail(&ONLY_WHEN_SUBSCRIBED, breach(text).at("/params/uri").citing(unsubscriptions).about(uri));
    }
}
