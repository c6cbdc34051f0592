//! Subscribing to resources in a session.

use super::{conduct::Conduct, recent::Recent, request::Request};
use crate::{Digest, Method, finding::breach, rule::prelude::*, rules::Judge, wire};

pub static RULES: &[&Rule] = &[&FOLLOWS_SUBSCRIBE];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// The URIs that the client has ever subscribed to.
    subscribed: Recent,
}

pub static FOLLOWS_SUBSCRIBE: Rule = Rule {
    id: "resources/unsubscribe-follows-subscribe",
    side: Side::Client,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#subscriptions"),
    need: Need::Trace("the client unsubscribes"),
    summary: "The client unsubscribes only from a URI that it subscribed to in this session.",
    fix: "Keep the subscriptions with the session, and send each URI back as it was.",
};

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    let subscribed = &mut conduct.resources.subscribed;

    if request.method == Method::SubscribeResource {
        subscribed.insert(Digest::of(request.subject));
    } else if request.method == Method::UnsubscribeResource && !subscribed.may_have_forgotten() {
        judge.check(&FOLLOWS_SUBSCRIBE, subscribed.has(Digest::of(request.subject)), || {
            let uri = wire::clip(request.subject, 80);
            breach(format!("The client unsubscribed from {uri:?}, to which it never subscribed.")).at("/params/uri")
        });
    }
}
