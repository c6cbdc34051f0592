//! How a subscription opens and closes: `resources/subscribe` in a session, `subscriptions/listen` without one.
//!
//! The rules about what it delivers are in [`super::deliveries`].

use super::deliveries;
use crate::{
    Method,
    complaints::says_absent,
    finding::breach,
    protocol::{
        Change, Filter, Notification, Response, Subscription, SubscriptionInput, SubscriptionMatch, SubscriptionState,
        are_related,
    },
    rule::prelude::*,
    rules::Judge,
    wire::{self, RequestId},
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[
    &SUBSCRIBE_HONOURED,
    &deliveries::ONLY_WHEN_SUBSCRIBED,
    &ACK_FIRST,
    &ACK_IS_SUBSET,
    &ACK_OMITS_UNSUPPORTED,
    &TAGGED,
    &deliveries::ONLY_REQUESTED,
    &deliveries::ONLY_ON_SUBSCRIPTION,
    &deliveries::ONLY_WATCHED,
    &deliveries::NO_REQUEST_SCOPED,
    &CONCURRENT,
    &GRACEFUL_CLOSE,
    &CLOSE_RESULT_TAGGED,
];

/// Whether the notification came on the HTTP stream of a `subscriptions/listen` request.
pub(super) fn is_on_subscription(judge: &Judge, notification: &Notification) -> bool {
    notification.carrier.as_ref().is_some_and(|id| judge.connection.subscriptions.contains(id))
}

fn tag_place(parent: &str) -> String {
    format!("/{parent}/_meta{}", wire::pointer_step(wire::SUBSCRIPTION_ID))
}

pub static GRACEFUL_CLOSE: Rule = Rule {
    id: "listen/graceful-close-result",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#graceful-closure"),
    need: Need::ServerThat("ends a subscription itself"),
    summary: "A server that ends a subscription answers its request, so that the client can tell this from a lost \
              connection.",
    fix: "Send a complete result before closing the stream.",
};

pub(crate) fn on_change(judge: &mut Judge, change: Change<SubscriptionState>) {
    if change.input == SubscriptionInput::ServerHangsUp {
        judge.fail(&GRACEFUL_CLOSE, breach("The server closed a subscription's stream without answering its request."));
    }
}

pub static ACK_FIRST: Rule = Rule {
    id: "listen/ack-first",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#acknowledgment"),
    need: Need::ServerThat("accepts `subscriptions/listen`"),
    summary: "A subscription opens with its acknowledgement, for which the client waits.",
    fix: "Send `notifications/subscriptions/acknowledged` before attaching the listener.",
};

pub(crate) fn on_timeout(judge: &mut Judge, id: &RequestId) {
    if !judge.connection.is_acknowledged(id) {
        judge.fail(&ACK_FIRST, breach("`subscriptions/listen` was neither acknowledged nor refused."));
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

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if response.answers(Method::SubscribeResource) || response.answers(Method::UnsubscribeResource) {
        // A server may refuse a particular URI, but not the method.
        if response.result().is_some() || response.code() == Some(wire::METHOD_NOT_FOUND) {
            judge.expect_result(&SUBSCRIBE_HONOURED, response);
        }
    } else if response.answers(Method::Listen) {
        match response.complete() {
            Some(result) => on_closed(judge, response.id, result),
            None => on_refused(judge, response),
        }
    } else if response.request.method.is_vital_sign() {
        deliveries::on_check_for_life(judge, response.request);
    }
}

pub static CLOSE_RESULT_TAGGED: Rule = Rule {
    id: "listen/close-result-tagged",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#graceful-closure"),
    need: Need::ServerThat("ends a subscription itself"),
    summary: "The result that ends a subscription carries its id in `_meta`.",
    fix: "Set `io.modelcontextprotocol/subscriptionId` to the request's id.",
};

fn on_closed(judge: &mut Judge, id: &RequestId, result: &Value) {
    judge.check(&ACK_FIRST, judge.connection.is_acknowledged(id), || {
        breach("A subscription was closed without ever being acknowledged.").at("/result")
    });
    judge.pass(&GRACEFUL_CLOSE);

    if let Some(tag) = RequestId::of(&result["_meta"][wire::SUBSCRIPTION_ID]) {
        judge.check(&CLOSE_RESULT_TAGGED, tag == *id, || {
            breach(format!("The result that ends subscription {id} is tagged {tag}.")).at(tag_place("result"))
        });
    }
}

pub static CONCURRENT: Rule = Rule {
    id: "listen/concurrent-subscriptions",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#multiple-concurrent-subscriptions"),
    need: Need::ServerThat("accepts `subscriptions/listen`"),
    summary: "Several subscriptions can be open at once, and each gets its notifications.",
    fix: "Keep listeners in a map by request id, not in one variable.",
};

fn on_refused(judge: &mut Judge, response: &Response) {
    // It may have named a resource that does not exist.
    if judge.connection.is_acknowledged(response.id) || response.complaint().is_some_and(says_absent) {
        return;
    }

    // A server may have a limit, but not one of a single subscription.
    let others: Vec<_> = judge.connection.subscriptions.live().collect();
    if let [(_, other)] = others[..] {
        let found = response.instead_of("an acknowledgement, while one other subscription was open");
        judge.fail(&CONCURRENT, found.citing([other.mark]));
    }
}

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    let Some(found) = &notification.subscription else {
        return deliveries::on_other_notification(judge, notification);
    };

    let subscription = found.id.as_ref().and_then(|id| judge.connection.subscriptions.get(id));
    check_tag(judge, notification.method, found, subscription);
    let (Some(id), Some(subscription)) = (&found.id, subscription) else { return };

    if notification.method == Method::Acknowledged {
        let is_beside_another = judge.connection.subscriptions.live().any(|(other, _)| other != id);
        if is_beside_another && !found.was_acknowledged {
            judge.pass(&CONCURRENT);
        }
        on_acknowledgement(judge, subscription, &Filter::read(&notification.params["notifications"]));
    } else {
        deliveries::on_delivery(judge, id, subscription, notification);
    }
}

pub static TAGGED: Rule = Rule {
    id: "listen/notifications-tagged",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#receiving-notifications"),
    need: Need::ServerThat("accepts `subscriptions/listen`"),
    summary: "Each notification on a subscription carries the id of its listen request, exactly as it came.",
    fix: "Set `io.modelcontextprotocol/subscriptionId` in `_meta`.",
};

fn check_tag(judge: &mut Judge, method: Method, found: &SubscriptionMatch, subscription: Option<&Subscription>) {
    if found.is_tagged {
        return judge.pass(&TAGGED);
    }

    let name = method.name();
    let tag = match &found.tag {
        Some(tag) => format!("the subscription id {tag}, which is not its own"),
        None if subscription.is_some() => "no subscription id".into(),
        None => {
            let found = breach(format!("The server sent `{name}` outside any subscription."));
            return judge.fail(&deliveries::ONLY_ON_SUBSCRIPTION, found.at("/method"));
        }
    };

    let request = subscription.map(|subscription| subscription.mark);
    judge.fail(&TAGGED, breach(format!("`{name}` has {tag}.")).at(tag_place("params")).citing(request));
}

pub static ACK_IS_SUBSET: Rule = Rule {
    id: "listen/ack-is-subset",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#acknowledgment"),
    need: Need::ServerThat("accepts `subscriptions/listen`"),
    summary: "The acknowledged filter adds nothing to the requested one.",
    fix: "Acknowledge what was asked for and you support.",
};

pub static ACK_OMITS_UNSUPPORTED: Rule = Rule {
    id: "listen/ack-omits-unsupported",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#acknowledgment"),
    need: Need::MissingCapability,
    summary: "The acknowledgement leaves out what the server does not advertise, so that the client does not wait for \
              it.",
    fix: "Intersect the filter with your capabilities.",
};

fn on_acknowledgement(judge: &mut Judge, subscription: &Subscription, acknowledged: &Filter) {
    let requested = &subscription.requested;
    let found = |text: String| breach(text).at("/params/notifications").citing([subscription.mark]);
    judge.pass(&ACK_FIRST);

    let is_subset = acknowledged.lists.is_subset(&requested.lists)
        && acknowledged.tasks.is_subset(&requested.tasks)
        && acknowledged.uris.iter().all(|uri| requested.uris.iter().any(|asked| are_related(asked, uri)));
    judge.check(&ACK_IS_SUBSET, is_subset, || found("The acknowledgement holds more than was asked for.".into()));

    for method in requested.methods() {
        if method.capability().is_some_and(|capability| judge.offers(capability) == Some(false)) {
            judge.check(&ACK_OMITS_UNSUPPORTED, !acknowledged.admits(method), || {
                found(format!("The server acknowledged `{}`, which it does not advertise.", method.name()))
            });
        }
    }
}
