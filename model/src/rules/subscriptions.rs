//! Subscriptions: `resources/subscribe` in the legacy era, `subscriptions/listen` in the modern one.

use super::{changes::GRACE, logging::IN_FLIGHT};
use crate::{
    Capability, Filter, Mark, Method,
    finding::breach,
    judge::{Judge, Notice, Reply, says_absent},
    rule::rules,
    state::{Ask, Subscription, Watch, are_related},
    wire::{self, RequestId},
};
use serde_json::Value;
use std::time::Duration;

/// Ended subscriptions that are remembered, so that a late notification is known for what it is.
const MAX_ENDED: usize = 256;

/// How long a client waits, so that no notification can still be on its way from a subscription that has ended.
pub const LAPSE: Duration = IN_FLIGHT.saturating_add(Duration::from_millis(50));

rules! {
    SUBSCRIBE_HONOURED "resources/subscribe-honoured" [Should(R1, R4)] "server/resources#subscriptions" Offer(Subscribe),
        "A server that advertises `subscribe` accepts `resources/subscribe` and `resources/unsubscribe`.", "Handle both, or drop the flag.";
    ONLY_WHEN_SUBSCRIBED "resources/updated-only-when-subscribed" [Should(R1, R4)] "server/resources#subscriptions" Tool("changes a resource"),
        "`resources/updated` goes only to a session that is subscribed to that resource.", "Keep the subscribed URIs for each session, and forget one on unsubscribe.";
    ACK_FIRST "listen/ack-first" [Must(R5, R5)] "basic/patterns/subscriptions#acknowledgment" Sight("accepts `subscriptions/listen`"),
        "A subscription opens with its acknowledgement, for which the client waits.", "Send `notifications/subscriptions/acknowledged` before attaching the listener.";
    ACK_IS_SUBSET "listen/ack-is-subset" [Should(R5, R5)] "basic/patterns/subscriptions#acknowledgment" Sight("accepts `subscriptions/listen`"),
        "The acknowledged filter adds nothing to the requested one.", "Acknowledge what was asked for and you support.";
    ACK_OMITS_UNSUPPORTED "listen/ack-omits-unsupported" [Should(R5, R5)] "basic/patterns/subscriptions#acknowledgment" Gap,
        "The acknowledgement leaves out what the server does not advertise, so that the client does not wait for it.", "Intersect the filter with your capabilities.";
    TAGGED "listen/notifications-tagged" [Must(R5, R5)] "basic/patterns/subscriptions#receiving-notifications" Sight("accepts `subscriptions/listen`"),
        "Each notification on a subscription carries the id of its listen request, exactly as it came.", "Set `io.modelcontextprotocol/subscriptionId` in `_meta`.";
    ONLY_REQUESTED "listen/only-requested-types" [Must(R5, R5)] "basic/patterns/subscriptions#opening-a-stream" Tool("changes a list or resource"),
        "A subscription delivers only the kinds of notification that its filter asks for.", "Apply each subscription's own filter.";
    ONLY_ON_SUBSCRIPTION "listen/changes-only-on-subscription" [Should(R5, R5)] "basic/patterns/subscriptions#opening-a-stream" Tool("changes a list or resource"),
        "Change notifications go only to subscriptions that are open.", "Send them to listeners alone, and drop a listener when it is cancelled.";
    ONLY_WATCHED "listen/updated-only-for-watched" [Should(R5, R5)] "server/resources#subscriptions" Tool("changes a resource"),
        "`resources/updated` concerns a URI in the subscription's filter, or something beneath one.", "Match the URI against `resourceSubscriptions`.";
    NO_REQUEST_SCOPED "listen/no-request-scoped-notifications" [Should(R5, R5)] "basic/transports/streamable-http#receiving-messages" Tool("reports progress"),
        "Progress travels with its own request, not on a subscription.", "Send it through the request's own context.";
    CONCURRENT "listen/concurrent-subscriptions" [Should(R5, R5)] "basic/patterns/subscriptions#multiple-concurrent-subscriptions" Sight("accepts `subscriptions/listen`"),
        "Several subscriptions can be open at once, and each gets its notifications.", "Keep listeners in a map by request id, not in one variable.";
    GRACEFUL_CLOSE "listen/graceful-close-result" [Should(R5, R5)] "basic/patterns/subscriptions#graceful-closure" Sight("ends a subscription itself"),
        "A server that ends a subscription answers its request, so that the client can tell this from a lost connection.", "Send a complete result before closing the stream.";
    CLOSE_RESULT_TAGGED "listen/close-result-tagged" [Must(R5, R5)] "basic/patterns/subscriptions#graceful-closure" Sight("ends a subscription itself"),
        "The result that ends a subscription carries its id in `_meta`.", "Set `io.modelcontextprotocol/subscriptionId` to the request's id.";
}

pub(crate) fn on_request(j: &mut Judge, id: &RequestId, ask: &Ask, params: &Value) {
    let connection = &mut *j.connection;
    match ask.method {
        Method::Listen => {
            if connection.subscriptions.len() > MAX_ENDED {
                connection.subscriptions.retain(|_, old| old.ended.is_none_or(|(at, ..)| j.now < at + GRACE));
                connection.has_forgotten_subscriptions = true;
            }
            let requested = Filter::read(&params["notifications"]);
            let subscription = Subscription {
                mark: j.mark,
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
            connection.watched.insert(ask.name.clone(), Watch::Requested);
        }
        _ => {}
    }
}

pub(crate) fn end(j: &mut Judge, id: &RequestId) {
    if let Some(subscription) = j.connection.subscriptions.get_mut(id) {
        subscription.ended.get_or_insert((j.now, j.process.sent, j.mark));
        subscription.missed = None;
    }
}

pub(crate) fn on_reply(j: &mut Judge, reply: &Reply) {
    let ask = reply.ask;
    if reply.answers(Method::SubscribeResource) || reply.answers(Method::UnsubscribeResource) {
        // A server may refuse a particular URI, but not the method.
        if reply.result().is_some() || reply.code() == Some(wire::METHOD_NOT_FOUND) {
            j.expect_result(&SUBSCRIBE_HONOURED, reply);
        }
        let is_certain =
            reply.result().is_some() && ask.stamp.writes() == j.process.activity.writes() && !ask.stamp.is_beside_write;
        if is_certain {
            let watch = if ask.method == Method::SubscribeResource {
                Watch::Since(j.process.sent)
            } else {
                Watch::Ended(j.now, j.process.sent, ask.mark)
            };
            j.connection.watched.insert(ask.name.clone(), watch);
        }
    } else if ask.method == Method::Listen {
        on_listen_reply(j, reply);
    } else if ask.method.is_vital_sign() {
        let is_due = |(_, since, _): &mut (Method, _, _)| *since + GRACE <= ask.at;
        let missed =
            j.connection.subscriptions.values_mut().find_map(|open| Some((open.missed.take_if(is_due)?, open.mark)));
        if let Some(((method, _, proof), mark)) = missed {
            j.fail(
                &CONCURRENT,
                breach(format!("Two subscriptions asked for `{}`, and only one got it.", method.name()))
                    .citing([mark, proof]),
            );
        }
    }
}

fn on_listen_reply(j: &mut Judge, reply: &Reply) {
    let was_acknowledged = j.connection.is_acknowledged(reply.id);
    end(j, reply.id);
    if !reply.ask.is_listen() {
        return;
    }
    if let Some(result) = reply.complete() {
        j.check(&ACK_FIRST, was_acknowledged, || {
            breach("A subscription was closed without ever being acknowledged.").at("/result")
        });
        j.pass(&GRACEFUL_CLOSE);
        if let Some(tag) = RequestId::of(&result["_meta"][wire::SUBSCRIPTION_ID]) {
            j.check(&CLOSE_RESULT_TAGGED, tag == *reply.id, || {
                breach(format!("The result that ends subscription {} is tagged {tag}.", reply.id))
                    .at(tag_place("result"))
            });
        }
    } else if let [other] = live(j)[..]
        && !was_acknowledged
        // It may have named a resource that does not exist.
        && !reply.complaint().is_some_and(says_absent)
    {
        j.fail(
            &CONCURRENT,
            reply.instead_of("an acknowledgement, while one other subscription was open").citing([other]),
        );
    }
}

fn live(j: &Judge) -> Vec<Mark> {
    j.connection
        .subscriptions
        .values()
        .filter(|open| open.granted.is_some() && open.ended.is_none())
        .map(|open| open.mark)
        .collect()
}

fn tag_place(parent: &str) -> String {
    format!("/{parent}/_meta{}", wire::pointer_step(wire::SUBSCRIPTION_ID))
}

pub(crate) fn on_timeout(j: &mut Judge, id: &RequestId) {
    if !j.connection.is_acknowledged(id) {
        j.fail(&ACK_FIRST, breach("`subscriptions/listen` was neither acknowledged nor refused."));
    }
    end(j, id);
}

/// The server has closed a subscription's HTTP stream with no response.
pub(crate) fn on_dropped(j: &mut Judge, id: &RequestId, ask: &Ask) {
    if ask.is_listen() && j.connection.subscriptions.get(id).is_some_and(|open| open.ended.is_none()) {
        j.fail(&GRACEFUL_CLOSE, breach("The server closed a subscription's stream without answering its request."));
    }
    end(j, id);
}

pub(crate) fn on_notice(j: &mut Judge, notice: &Notice) {
    let uri = wire::text(&notice.params["uri"]);
    if !j.modern() {
        return on_legacy_update(j, notice, uri);
    }
    let tag = RequestId::of(&notice.params["_meta"][wire::SUBSCRIPTION_ID]);
    let carrier = notice.carrier.clone().filter(|id| j.connection.subscriptions.contains_key(id));
    match notice.method {
        Method::Progress if tag.is_some() || carrier.is_some() => {
            j.fail(&NO_REQUEST_SCOPED, breach("Progress was sent on a subscription."));
        }
        Method::Progress if !live(j).is_empty() => j.pass(&NO_REQUEST_SCOPED),
        Method::Acknowledged
        | Method::ToolsChanged
        | Method::ResourcesChanged
        | Method::PromptsChanged
        | Method::TaskChanged
        | Method::ResourceUpdated => {
            if let Some(id) = subscription_of(j, notice, tag, carrier) {
                if notice.method == Method::Acknowledged {
                    on_acknowledged(j, &id, notice)
                } else {
                    on_change(j, &id, notice.method, uri)
                }
            }
        }
        _ => {}
    }
}

/// Finds the subscription that a notification is on, and judges its tag on the way.
fn subscription_of(
    j: &mut Judge,
    notice: &Notice,
    tag: Option<RequestId>,
    carrier: Option<RequestId>,
) -> Option<RequestId> {
    let subscriptions = &j.connection.subscriptions;
    let name = notice.method.name();
    if let Some(tag) = tag
        .clone()
        .filter(|tag| subscriptions.contains_key(tag) && carrier.as_ref().is_none_or(|carrier| carrier == tag))
    {
        j.pass(&TAGGED);
        return Some(tag);
    }
    if carrier.is_none() && tag.is_some() && j.connection.has_forgotten_subscriptions {
        return None;
    }
    let is_meant = |open: &Subscription| match notice.method {
        Method::Acknowledged => open.granted.is_none(),
        method => open.requested.methods().any(|wanted| wanted == method),
    };
    let guess =
        subscriptions.iter().find(|(_, open)| open.ended.is_none() && notice.carrier.is_none() && is_meant(open));
    let meant = carrier.or(guess.map(|(id, _)| id.clone()));
    let mark = meant.as_ref().map(|id| subscriptions[id].mark);
    match (&tag, &meant) {
        (None, None) => j.fail(
            &ONLY_ON_SUBSCRIPTION,
            breach(format!("The server sent `{name}` outside any subscription.")).at("/method"),
        ),
        _ => {
            let found = tag
                .map_or("no subscription id".into(), |tag| format!("the subscription id {tag}, which is not its own"));
            j.fail(&TAGGED, breach(format!("`{name}` has {found}.")).at(tag_place("params")).citing(mark));
        }
    }
    meant
}

fn on_acknowledged(j: &mut Judge, id: &RequestId, notice: &Notice) {
    let granted = Filter::read(&notice.params["notifications"]);
    let is_beside_another = !j.connection.is_acknowledged(id) && !live(j).is_empty();
    let Some(subscription) = j.connection.subscriptions.get_mut(id) else { return };
    let (requested, mark) = (subscription.requested.clone(), subscription.mark);
    if subscription.granted.is_none() {
        (subscription.granted, subscription.granted_after) = (Some((granted.clone(), j.now)), j.process.sent);
    }
    j.pass(&ACK_FIRST);
    if is_beside_another {
        j.pass(&CONCURRENT);
    }
    let place = "/params/notifications";
    let is_subset = granted.lists.is_subset(&requested.lists)
        && granted.tasks.is_subset(&requested.tasks)
        && granted.uris.iter().all(|uri| requested.uris.iter().any(|asked| are_related(asked, uri)));
    j.check(&ACK_IS_SUBSET, is_subset, || {
        breach("The acknowledgement holds more than was asked for.").at(place).citing([mark])
    });
    for method in requested.methods() {
        if method.capability().is_some_and(|capability| j.offers(capability) == Some(false)) {
            j.check(&ACK_OMITS_UNSUPPORTED, granted.methods().all(|granted| granted != method), || {
                breach(format!("The server acknowledged `{}`, which it does not advertise.", method.name()))
                    .at(place)
                    .citing([mark])
            });
        }
    }
}

fn on_change(j: &mut Judge, id: &RequestId, method: Method, uri: &str) {
    let Some(subscription) = j.connection.subscriptions.get_mut(id) else { return };
    subscription.delivered.insert(method);
    subscription.missed.take_if(|(missed, ..)| *missed == method);
    let Subscription { mark, requested, granted, ended, .. } = subscription.clone();
    let found =
        |complaint: &str| breach(format!("Subscription {id} got `{}`{complaint}.", method.name())).citing([mark]);
    j.check(&ACK_FIRST, granted.is_some(), || found(" before its acknowledgement"));
    let is_wanted = requested.methods().any(|wanted| wanted == method);
    if j.check(&ONLY_REQUESTED, is_wanted, || found(", which it did not ask for").at("/method"))
        && method == Method::ResourceUpdated
    {
        j.check(&ONLY_WATCHED, requested.uris.iter().any(|watched| are_related(watched, uri)), || {
            found(" for a URI that it does not watch").at("/params/uri")
        });
    }
    let late = ended.filter(|ended| is_long_over(j, *ended));
    j.check(&ONLY_ON_SUBSCRIPTION, late.is_none(), || {
        found(" long after it had ended").citing(late.map(|(.., mark)| mark))
    });
    let changed_at = j.process.activity.last_call_at;
    for other in j
        .connection
        .subscriptions
        .values_mut()
        .filter(|other| other.ended.is_none() && !other.delivered.contains(&method))
    {
        // A subscription opened after the change is owed nothing for it.
        if other.granted.as_ref().is_some_and(|(filter, since)| {
            filter.names(method, uri) && *since < changed_at && j.now < changed_at + IN_FLIGHT
        }) {
            other.missed.get_or_insert((method, j.now, j.mark));
        }
    }
}

/// Notifications in flight may outlive a subscription, but not by this long, nor by two later round trips.
fn is_long_over(j: &Judge, (at, order, _): (Duration, u32, Mark)) -> bool {
    // Round trips on other connections prove nothing, since this one may be lagging.
    let mut later = j.connection.finished.values().filter(|ask| ask.order > order && ask.answer.is_some());
    j.now > at + IN_FLIGHT && later.nth(1).is_some()
}

fn on_legacy_update(j: &mut Judge, notice: &Notice, uri: &str) {
    // Without the capability, the fault is another rule's.
    if notice.method != Method::ResourceUpdated || !j.connection.advertises(Capability::Subscribe) {
        return;
    }
    let watches: Vec<_> =
        j.connection.watched.iter().filter(|(watched, _)| are_related(watched, uri)).map(|(_, watch)| *watch).collect();
    let ended: Vec<_> = watches
        .iter()
        .filter_map(|watch| match *watch {
            Watch::Ended(at, order, mark) if is_long_over(j, (at, order, mark)) => Some(mark),
            _ => None,
        })
        .collect();
    j.check(&ONLY_WHEN_SUBSCRIBED, ended.len() < watches.len(), || {
        breach(format!("The server announced an update of {uri:?} to a session that is not subscribed to it."))
            .at("/params/uri")
            .citing(ended)
            .about(uri)
    });
}
