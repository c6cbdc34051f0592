//! Subscriptions: `resources/subscribe` in the legacy era, `subscriptions/listen` in the modern one.

use crate::{
    Capability, Filter, Mark, Method,
    finding::breach,
    judge::{Judge, Notification, Response, says_absent},
    rule::prelude::*,
    state::{PendingRequest, Subscription, Watch, are_related},
    waits::{IN_FLIGHT, NOTIFICATION_DELAY},
    wire::{self, RequestId},
};
use serde_json::Value;
use std::time::Duration;

/// Ended subscriptions that are remembered, so that a late notification is known for what it is.
const MAX_ENDED: usize = 256;

pub static RULES: &[&Rule] = &[
    &SUBSCRIBE_HONOURED,
    &ONLY_WHEN_SUBSCRIBED,
    &ACK_FIRST,
    &ACK_IS_SUBSET,
    &ACK_OMITS_UNSUPPORTED,
    &TAGGED,
    &ONLY_REQUESTED,
    &ONLY_ON_SUBSCRIPTION,
    &ONLY_WATCHED,
    &NO_REQUEST_SCOPED,
    &CONCURRENT,
    &GRACEFUL_CLOSE,
    &CLOSE_RESULT_TAGGED,
];

pub(crate) fn on_request(judge: &mut Judge, id: &RequestId, request: &PendingRequest, params: &Value) {
    let connection = &mut *judge.connection;
    match request.method {
        Method::Listen => {
            if connection.subscriptions.len() > MAX_ENDED {
                connection
                    .subscriptions
                    .retain(|_, old| old.ended.is_none_or(|(at, ..)| judge.now < at + NOTIFICATION_DELAY));
                connection.has_forgotten_subscriptions = true;
            }
            let requested = Filter::read(&params["notifications"]);
            let subscription = Subscription {
                mark: judge.mark,
                requested,
                granted: None,
                granted_after: 0,
                delivered: Default::default(),
                missed: None,
                ended: None,
            };
            connection.subscriptions.insert(id.clone(), subscription);
        }
        // Until it is answered, either is as likely to be in force as not.
        Method::SubscribeResource | Method::UnsubscribeResource => {
            connection.watched.insert(request.name.clone(), Watch::Requested);
        }
        _ => {}
    }
}

pub(crate) fn end(judge: &mut Judge, id: &RequestId) {
    if let Some(subscription) = judge.connection.subscriptions.get_mut(id) {
        subscription.ended.get_or_insert((judge.now, judge.process.sent, judge.mark));
        subscription.missed = None;
    }
}

pub static SUBSCRIBE_HONOURED: Rule = Rule {
    id: "resources/subscribe-honoured",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#subscriptions"),
    need: Need::Offer(Capability::Subscribe),
    summary: "A server that advertises `subscribe` accepts `resources/subscribe` and `resources/unsubscribe`.",
    fix: "Handle both, or drop the flag.",
};

pub static CONCURRENT: Rule = Rule {
    id: "listen/concurrent-subscriptions",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#multiple-concurrent-subscriptions"),
    need: Need::Sight("accepts `subscriptions/listen`"),
    summary: "Several subscriptions can be open at once, and each gets its notifications.",
    fix: "Keep listeners in a map by request id, not in one variable.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if response.answers(Method::SubscribeResource) || response.answers(Method::UnsubscribeResource) {
        // A server may refuse a particular URI, but not the method.
        if response.result().is_some() || response.code() == Some(wire::METHOD_NOT_FOUND) {
            judge.expect_result(&SUBSCRIBE_HONOURED, response);
        }
        let is_certain = response.result().is_some()
            && request.stamp.writes() == judge.process.activity.writes()
            && !request.stamp.is_beside_write;
        if is_certain {
            let watch = if request.method == Method::SubscribeResource {
                Watch::Since(judge.process.sent)
            } else {
                Watch::Ended(judge.now, judge.process.sent, request.mark)
            };
            judge.connection.watched.insert(request.name.clone(), watch);
        }
    } else if request.method == Method::Listen {
        on_listen_response(judge, response);
    } else if request.method.is_vital_sign() {
        let is_due = |(_, since, _): &mut (Method, _, _)| *since + NOTIFICATION_DELAY <= request.at;
        let missed = judge
            .connection
            .subscriptions
            .values_mut()
            .find_map(|open| Some((open.missed.take_if(is_due)?, open.mark)));
        if let Some(((method, _, proof), mark)) = missed {
            judge.fail(
                &CONCURRENT,
                breach(format!("Two subscriptions asked for `{}`, and only one got it.", method.name()))
                    .citing([mark, proof]),
            );
        }
    }
}

pub static ACK_FIRST: Rule = Rule {
    id: "listen/ack-first",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#acknowledgment"),
    need: Need::Sight("accepts `subscriptions/listen`"),
    summary: "A subscription opens with its acknowledgement, for which the client waits.",
    fix: "Send `notifications/subscriptions/acknowledged` before attaching the listener.",
};

pub static GRACEFUL_CLOSE: Rule = Rule {
    id: "listen/graceful-close-result",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#graceful-closure"),
    need: Need::Sight("ends a subscription itself"),
    summary: "A server that ends a subscription answers its request, so that the client can tell this from a lost \
              connection.",
    fix: "Send a complete result before closing the stream.",
};

pub static CLOSE_RESULT_TAGGED: Rule = Rule {
    id: "listen/close-result-tagged",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#graceful-closure"),
    need: Need::Sight("ends a subscription itself"),
    summary: "The result that ends a subscription carries its id in `_meta`.",
    fix: "Set `io.modelcontextprotocol/subscriptionId` to the request's id.",
};

fn on_listen_response(judge: &mut Judge, response: &Response) {
    let was_acknowledged = judge.connection.is_acknowledged(response.id);
    end(judge, response.id);
    if !response.request.is_listen() {
        return;
    }
    if let Some(result) = response.complete() {
        judge.check(&ACK_FIRST, was_acknowledged, || {
            breach("A subscription was closed without ever being acknowledged.").at("/result")
        });
        judge.pass(&GRACEFUL_CLOSE);
        if let Some(tag) = RequestId::of(&result["_meta"][wire::SUBSCRIPTION_ID]) {
            judge.check(&CLOSE_RESULT_TAGGED, tag == *response.id, || {
                breach(format!("The result that ends subscription {} is tagged {tag}.", response.id))
                    .at(tag_place("result"))
            });
        }
    } else if let [other] = live(judge)[..]
        && !was_acknowledged
        // It may have named a resource that does not exist.
        && !response.complaint().is_some_and(says_absent)
    {
        judge.fail(
            &CONCURRENT,
            response.instead_of("an acknowledgement, while one other subscription was open").citing([other]),
        );
    }
}

fn live(judge: &Judge) -> Vec<Mark> {
    judge
        .connection
        .subscriptions
        .values()
        .filter(|open| open.granted.is_some() && open.ended.is_none())
        .map(|open| open.mark)
        .collect()
}

fn tag_place(parent: &str) -> String {
    format!("/{parent}/_meta{}", wire::pointer_step(wire::SUBSCRIPTION_ID))
}

pub(crate) fn on_timeout(judge: &mut Judge, id: &RequestId) {
    if !judge.connection.is_acknowledged(id) {
        judge.fail(&ACK_FIRST, breach("`subscriptions/listen` was neither acknowledged nor refused."));
    }
    end(judge, id);
}

/// The server has closed a subscription's HTTP stream with no response.
pub(crate) fn on_dropped(judge: &mut Judge, id: &RequestId, request: &PendingRequest) {
    if request.is_listen() && judge.connection.subscriptions.get(id).is_some_and(|open| open.ended.is_none()) {
        judge.fail(&GRACEFUL_CLOSE, breach("The server closed a subscription's stream without answering its request."));
    }
    end(judge, id);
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

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    let uri = wire::text(&notification.params["uri"]);
    if !judge.modern() {
        return on_legacy_update(judge, notification, uri);
    }
    let tag = RequestId::of(&notification.params["_meta"][wire::SUBSCRIPTION_ID]);
    let carrier = notification.carrier.clone().filter(|id| judge.connection.subscriptions.contains_key(id));
    match notification.method {
        Method::Progress if tag.is_some() || carrier.is_some() => {
            judge.fail(&NO_REQUEST_SCOPED, breach("Progress was sent on a subscription."));
        }
        Method::Progress if !live(judge).is_empty() => judge.pass(&NO_REQUEST_SCOPED),
        Method::Acknowledged
        | Method::ToolsChanged
        | Method::ResourcesChanged
        | Method::PromptsChanged
        | Method::TaskChanged
        | Method::ResourceUpdated => {
            if let Some(id) = subscription_of(judge, notification, tag, carrier) {
                if notification.method == Method::Acknowledged {
                    on_acknowledged(judge, &id, notification)
                } else {
                    on_change(judge, &id, notification.method, uri)
                }
            }
        }
        _ => {}
    }
}

pub static TAGGED: Rule = Rule {
    id: "listen/notifications-tagged",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#receiving-notifications"),
    need: Need::Sight("accepts `subscriptions/listen`"),
    summary: "Each notification on a subscription carries the id of its listen request, exactly as it came.",
    fix: "Set `io.modelcontextprotocol/subscriptionId` in `_meta`.",
};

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

/// Finds the subscription that a notification is on, and judges its tag on the way.
fn subscription_of(
    judge: &mut Judge,
    notification: &Notification,
    tag: Option<RequestId>,
    carrier: Option<RequestId>,
) -> Option<RequestId> {
    let subscriptions = &judge.connection.subscriptions;
    let name = notification.method.name();
    if let Some(tag) = tag
        .clone()
        .filter(|tag| subscriptions.contains_key(tag) && carrier.as_ref().is_none_or(|carrier| carrier == tag))
    {
        judge.pass(&TAGGED);
        return Some(tag);
    }
    if carrier.is_none() && tag.is_some() && judge.connection.has_forgotten_subscriptions {
        return None;
    }
    let is_meant = |open: &Subscription| match notification.method {
        Method::Acknowledged => open.granted.is_none(),
        method => open.requested.methods().any(|wanted| wanted == method),
    };
    let guess =
        subscriptions.iter().find(|(_, open)| open.ended.is_none() && notification.carrier.is_none() && is_meant(open));
    let meant = carrier.or(guess.map(|(id, _)| id.clone()));
    let mark = meant.as_ref().map(|id| subscriptions[id].mark);
    match (&tag, &meant) {
        (None, None) => judge.fail(
            &ONLY_ON_SUBSCRIPTION,
            breach(format!("The server sent `{name}` outside any subscription.")).at("/method"),
        ),
        _ => {
            let found = tag
                .map_or("no subscription id".into(), |tag| format!("the subscription id {tag}, which is not its own"));
            judge.fail(&TAGGED, breach(format!("`{name}` has {found}.")).at(tag_place("params")).citing(mark));
        }
    }
    meant
}

pub static ACK_IS_SUBSET: Rule = Rule {
    id: "listen/ack-is-subset",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#acknowledgment"),
    need: Need::Sight("accepts `subscriptions/listen`"),
    summary: "The acknowledged filter adds nothing to the requested one.",
    fix: "Acknowledge what was asked for and you support.",
};

pub static ACK_OMITS_UNSUPPORTED: Rule = Rule {
    id: "listen/ack-omits-unsupported",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#acknowledgment"),
    need: Need::Gap,
    summary: "The acknowledgement leaves out what the server does not advertise, so that the client does not wait for \
              it.",
    fix: "Intersect the filter with your capabilities.",
};

fn on_acknowledged(judge: &mut Judge, id: &RequestId, notification: &Notification) {
    let granted = Filter::read(&notification.params["notifications"]);
    let is_beside_another = !judge.connection.is_acknowledged(id) && !live(judge).is_empty();
    let Some(subscription) = judge.connection.subscriptions.get_mut(id) else { return };
    let (requested, mark) = (subscription.requested.clone(), subscription.mark);
    if subscription.granted.is_none() {
        (subscription.granted, subscription.granted_after) = (Some((granted.clone(), judge.now)), judge.process.sent);
    }
    judge.pass(&ACK_FIRST);
    if is_beside_another {
        judge.pass(&CONCURRENT);
    }
    let place = "/params/notifications";
    let is_subset = granted.lists.is_subset(&requested.lists)
        && granted.tasks.is_subset(&requested.tasks)
        && granted.uris.iter().all(|uri| requested.uris.iter().any(|asked| are_related(asked, uri)));
    judge.check(&ACK_IS_SUBSET, is_subset, || {
        breach("The acknowledgement holds more than was asked for.").at(place).citing([mark])
    });
    for method in requested.methods() {
        if method.capability().is_some_and(|capability| judge.offers(capability) == Some(false)) {
            judge.check(&ACK_OMITS_UNSUPPORTED, granted.methods().all(|granted| granted != method), || {
                breach(format!("The server acknowledged `{}`, which it does not advertise.", method.name()))
                    .at(place)
                    .citing([mark])
            });
        }
    }
}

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

fn on_change(judge: &mut Judge, id: &RequestId, method: Method, uri: &str) {
    let Some(subscription) = judge.connection.subscriptions.get_mut(id) else { return };
    subscription.delivered.insert(method);
    subscription.missed.take_if(|(missed, ..)| *missed == method);
    let Subscription { mark, requested, granted, ended, .. } = subscription.clone();
    let found =
        |complaint: &str| breach(format!("Subscription {id} got `{}`{complaint}.", method.name())).citing([mark]);
    judge.check(&ACK_FIRST, granted.is_some(), || found(" before its acknowledgement"));
    let is_wanted = requested.methods().any(|wanted| wanted == method);
    if judge.check(&ONLY_REQUESTED, is_wanted, || found(", which it did not ask for").at("/method"))
        && method == Method::ResourceUpdated
    {
        judge.check(&ONLY_WATCHED, requested.uris.iter().any(|watched| are_related(watched, uri)), || {
            found(" for a URI that it does not watch").at("/params/uri")
        });
    }
    let late = ended.filter(|ended| is_long_over(judge, *ended));
    judge.check(&ONLY_ON_SUBSCRIPTION, late.is_none(), || {
        found(" long after it had ended").citing(late.map(|(.., mark)| mark))
    });
    let changed_at = judge.process.activity.last_call_at;
    for other in judge
        .connection
        .subscriptions
        .values_mut()
        .filter(|other| other.ended.is_none() && !other.delivered.contains(&method))
    {
        // A subscription opened after the change is owed nothing for it.
        if other.granted.as_ref().is_some_and(|(filter, since)| {
            filter.names(method, uri) && *since < changed_at && judge.now < changed_at + IN_FLIGHT
        }) {
            other.missed.get_or_insert((method, judge.now, judge.mark));
        }
    }
}

/// Notifications in flight may outlive a subscription, but not by this long, nor by two later round trips.
fn is_long_over(judge: &Judge, (at, order, _): (Duration, u32, Mark)) -> bool {
    // Round trips on other connections prove nothing, since this one may be lagging.
    let mut later =
        judge.connection.finished.values().filter(|request| request.order > order && request.answer.is_some());
    judge.now > at + IN_FLIGHT && later.nth(1).is_some()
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

fn on_legacy_update(judge: &mut Judge, notification: &Notification, uri: &str) {
    // Without the capability, the fault is another rule's.
    if notification.method != Method::ResourceUpdated || !judge.connection.advertises(Capability::Subscribe) {
        return;
    }
    let watches: Vec<_> = judge
        .connection
        .watched
        .iter()
        .filter(|(watched, _)| are_related(watched, uri))
        .map(|(_, watch)| *watch)
        .collect();
    let ended: Vec<_> = watches
        .iter()
        .filter_map(|watch| match *watch {
            Watch::Ended(at, order, mark) if is_long_over(judge, (at, order, mark)) => Some(mark),
            _ => None,
        })
        .collect();
    judge.check(&ONLY_WHEN_SUBSCRIBED, ended.len() < watches.len(), || {
        breach(format!("The server announced an update of {uri:?} to a session that is not subscribed to it."))
            .at("/params/uri")
            .citing(ended)
            .about(uri)
    });
}
