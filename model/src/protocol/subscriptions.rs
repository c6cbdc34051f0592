//! Subscriptions: `resources/subscribe` in a session, and `subscriptions/listen` on a stateless connection.
//!
//! Both go through the same states. The first is a [`Watch`], and is acknowledged in [`on_response`]. The second is a
//! [`Subscription`], and is acknowledged in [`acknowledge`].

use super::{Filter, Machine, Moment, PendingRequest, Response, TransitionKind, step::Step};
use crate::{
    Call, Mark, Method,
    waits::NOTIFICATION_DELAY,
    wire::{self, RequestId},
};
use compact_str::CompactString;
use serde_json::Value;
use std::collections::BTreeMap;

/// Subscriptions that are remembered after they have ended, so that a late notification is known for what it is.
const MAX_ENDED: usize = 256;

/// URIs that a session is remembered to have subscribed to.
const MAX_WATCHED: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubscriptionState {
    /// A request about it is in flight, so it is as likely to be in force as not.
    Requested,
    Acknowledged,
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubscriptionInput {
    /// `notifications/subscriptions/acknowledged`, or the result of `resources/subscribe`.
    ServerAcknowledges,
    /// The client cancels the request, hangs up on it, gives up on it, or has unsubscribed.
    ClientEnds,
    /// The server answers the request, or cancels it.
    ServerEnds,
    /// The server closes the HTTP stream with no response.
    ServerHangsUp,
    /// In a session: another `resources/subscribe` or `resources/unsubscribe` for the URI.
    ClientAsksAgain,
}

impl Machine for SubscriptionState {
    type Input = SubscriptionInput;

    const NAME: &str = "Subscription";
    const TABLE: &[(Self, Self::Input, Self)] = {
        use {SubscriptionInput::*, SubscriptionState::*};
        &[
            (Requested, ServerAcknowledges, Acknowledged),
            (Requested, ClientEnds, Ended),
            (Requested, ServerEnds, Ended),
            (Requested, ServerHangsUp, Ended),
            (Acknowledged, ClientEnds, Ended),
            (Acknowledged, ServerEnds, Ended),
            (Acknowledged, ServerHangsUp, Ended),
            (Acknowledged, ClientAsksAgain, Requested),
            (Ended, ClientAsksAgain, Requested),
        ]
    };
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Subscriptions {
    listens: BTreeMap<RequestId, Subscription>,
    watches: BTreeMap<CompactString, Watch>,
    /// Some have been dropped, so a notification that fits none may still be right.
    has_forgotten: bool,
}

/// One `subscriptions/listen` request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subscription {
    state: SubscriptionState,
    pub mark: Mark,
    pub requested: Filter,
    /// The first one. It may have crossed a cancellation, and then came after the end.
    pub acknowledgement: Option<Acknowledgement>,
    pub ended: Option<Moment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Acknowledgement {
    pub filter: Filter,
    pub moment: Moment,
}

/// One URI that a session has subscribed to or unsubscribed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Watch {
    state: SubscriptionState,
    /// When the server confirmed that state, with the mark of the request.
    confirmed: Option<Moment>,
}

/// Which subscription a stateless notification is on.
#[derive(Clone, Debug)]
pub(crate) struct SubscriptionMatch {
    /// `None` if it can be on none.
    pub id: Option<RequestId>,
    /// The subscription id in its `_meta`.
    pub tag: Option<RequestId>,
    /// Whether that id is the subscription's own.
    pub is_tagged: bool,
    /// Whether the subscription had been acknowledged before this notification.
    pub was_acknowledged: bool,
}

impl Watch {
    pub fn ended(&self) -> Option<Moment> {
        if self.state == SubscriptionState::Ended { self.confirmed } else { None }
    }
}

impl Subscriptions {
    pub fn get(&self, id: &RequestId) -> Option<&Subscription> {
        self.listens.get(id)
    }

    pub fn contains(&self, id: &RequestId) -> bool {
        self.listens.contains_key(id)
    }

    /// Those that are acknowledged and have not ended.
    pub fn live(&self) -> impl Iterator<Item = (&RequestId, &Subscription)> {
        self.listens.iter().filter(|(_, subscription)| subscription.state == SubscriptionState::Acknowledged)
    }

    pub fn watches(&self) -> impl Iterator<Item = (&CompactString, &Watch)> {
        self.watches.iter()
    }

    pub fn has_forgotten(&self) -> bool {
        self.has_forgotten
    }

    /// How many are remembered, in either era.
    pub(super) fn count(&self) -> usize {
        self.listens.len() + self.watches.len()
    }

    /// Every URI that is or was subscribed to, in either era.
    pub(super) fn uris(&self) -> impl Iterator<Item = &CompactString> {
        let listened_to = self.listens.values().flat_map(|subscription| &subscription.requested.uris);
        self.watches.keys().chain(listened_to)
    }

    /// The [`Moment::order`] of the earliest acknowledgement among the live subscriptions to this notification.
    pub(super) fn acknowledged_since(&self, method: Method, uri: &str) -> Option<u32> {
        let acknowledgements = self.live().filter_map(|(_, subscription)| subscription.acknowledgement.as_ref());
        acknowledgements.filter(|one| one.filter.names(method, uri)).map(|one| one.moment.order).min()
    }

    /// The same for `resources/subscribe`.
    pub(super) fn watched_since(&self, uri: &str) -> Option<u32> {
        let watch = self.watches.get(uri).filter(|watch| watch.state == SubscriptionState::Acknowledged)?;
        Some(watch.confirmed?.order)
    }
}

/// Whether an update of one URI can concern the other: it may name a sub-resource, or drop a query or a slash.
pub(crate) fn are_related(one: &str, other: &str) -> bool {
    let stem = |uri: &str| uri.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/').to_lowercase();
    let (one, other) = (stem(one), stem(other));

    is_beneath(&one, &other) || is_beneath(&other, &one)
}

fn is_beneath(part: &str, whole: &str) -> bool {
    let Some(rest) = part.strip_prefix(whole) else { return false };

    // `note://12` is no part of `note://1`.
    let splits_word = whole.ends_with(char::is_alphanumeric) && rest.starts_with(char::is_alphanumeric);
    !splits_word
}

pub(super) fn on_request(step: &mut Step, id: &RequestId, request: &PendingRequest, params: &Value) {
    match request.method {
        Method::Listen => listen(step, id, Filter::read(&params["notifications"])),
        Method::SubscribeResource | Method::UnsubscribeResource => watch(step, &request.name),
        _ => {}
    }
}

fn listen(step: &mut Step, id: &RequestId, requested: Filter) {
    let subscriptions = &mut step.connection.subscriptions;
    if subscriptions.listens.len() > MAX_ENDED {
        subscriptions.listens.retain(|_, old| old.ended.is_none_or(|ended| step.now < ended.at + NOTIFICATION_DELAY));
        subscriptions.has_forgotten = true;
    }

    let state = SubscriptionState::Requested;
    let subscription = Subscription { state, mark: step.mark, requested, acknowledgement: None, ended: None };
    subscriptions.listens.insert(id.clone(), subscription);
}

fn watch(step: &mut Step, uri: &CompactString) {
    let subscriptions = &mut step.connection.subscriptions;
    if subscriptions.watches.len() >= MAX_WATCHED && !subscriptions.watches.contains_key(uri) {
        subscriptions.watches.pop_first();
        subscriptions.has_forgotten = true;
    }

    let unconfirmed = Watch { state: SubscriptionState::Requested, confirmed: None };
    let watch = subscriptions.watches.entry(uri.clone()).or_insert(unconfirmed);
    watch.confirmed = None;

    let change = watch.state.advance(SubscriptionInput::ClientAsksAgain);
    step.emit_change(change, TransitionKind::Subscription);
}

/// Takes in the response to `resources/subscribe` or `resources/unsubscribe`.
pub(super) fn on_response(step: &mut Step, response: &Response) {
    let input = if response.answers(Method::SubscribeResource) {
        SubscriptionInput::ServerAcknowledges
    } else if response.answers(Method::UnsubscribeResource) {
        SubscriptionInput::ClientEnds
    } else {
        return;
    };

    // `activity.rs` counts both requests as writes. One that overlaps another write may not be the last to take
    // effect, so the state stays `Requested`.
    let request = response.request;
    if response.result().is_none() || step.process.activity.is_written_since(&request.stamp) {
        return;
    }

    let confirmed = Moment { mark: request.mark, ..step.moment() };
    let Some(watch) = step.connection.subscriptions.watches.get_mut(&request.name) else { return };
    let Some(change) = watch.state.advance(input) else { return };

    watch.confirmed = Some(confirmed);
    step.emit(TransitionKind::Subscription(change));
}

/// Ends the `subscriptions/listen` request with this id, if there is one that has not ended.
pub(super) fn end(step: &mut Step, id: &RequestId, input: SubscriptionInput) {
    let moment = step.moment();
    let Some(subscription) = step.connection.subscriptions.listens.get_mut(id) else { return };
    let Some(change) = subscription.state.advance(input) else { return };

    subscription.ended = Some(moment);
    step.emit(TransitionKind::Subscription(change));
}

/// Takes in a stateless notification. `carrier` is the request on whose HTTP stream it came.
pub(super) fn on_notification(
    step: &mut Step,
    notification: Call,
    carrier: Option<&RequestId>,
) -> Option<SubscriptionMatch> {
    use Method::{
        Acknowledged, Cancelled, PromptsChanged, ResourceUpdated, ResourcesChanged, TaskChanged, ToolsChanged,
    };

    if !step.is_modern() {
        return None;
    }

    match notification.method {
        Cancelled => {
            end(step, &RequestId::of(&notification.params["requestId"])?, SubscriptionInput::ServerEnds);
            None
        }
        Acknowledged => {
            let found = find(&step.connection.subscriptions, notification, carrier)?;
            if let Some(id) = &found.id {
                acknowledge(step, id, Filter::read(&notification.params["notifications"]));
            }
            Some(found)
        }
        ToolsChanged | ResourcesChanged | PromptsChanged | ResourceUpdated | TaskChanged => {
            find(&step.connection.subscriptions, notification, carrier)
        }
        _ => None,
    }
}

fn acknowledge(step: &mut Step, id: &RequestId, filter: Filter) {
    let moment = step.moment();
    let Some(subscription) = step.connection.subscriptions.listens.get_mut(id) else { return };
    subscription.acknowledgement.get_or_insert(Acknowledgement { filter, moment });

    let change = subscription.state.advance(SubscriptionInput::ServerAcknowledges);
    step.emit_change(change, TransitionKind::Subscription);
}

/// Finds the subscription that a notification is on: by its tag, or else by its stream, or else by what it is.
/// `None` if it may be on one that has been forgotten.
fn find(subscriptions: &Subscriptions, notification: Call, carrier: Option<&RequestId>) -> Option<SubscriptionMatch> {
    let tag = RequestId::of(&notification.params["_meta"][wire::SUBSCRIPTION_ID]);
    let listen = carrier.filter(|carrier| subscriptions.contains(carrier));
    let is_tagged = tag.as_ref().is_some_and(|tag| subscriptions.contains(tag) && listen.is_none_or(|own| own == tag));

    let id = if is_tagged {
        tag.clone()
    } else if listen.is_none() && tag.is_some() && subscriptions.has_forgotten {
        return None;
    } else if carrier.is_some() {
        listen.cloned()
    } else {
        guess(subscriptions, notification.method).cloned()
    };

    let subscription = id.as_ref().and_then(|id| subscriptions.get(id));
    let was_acknowledged = subscription.is_some_and(|subscription| subscription.acknowledgement.is_some());
    Some(SubscriptionMatch { id, tag, is_tagged, was_acknowledged })
}

/// The first subscription that is waiting for this kind of notification.
fn guess(subscriptions: &Subscriptions, method: Method) -> Option<&RequestId> {
    let is_waiting = |subscription: &Subscription| match subscription.state {
        SubscriptionState::Ended => false,
        state if method == Method::Acknowledged => state == SubscriptionState::Requested,
        _ => subscription.requested.admits(method),
    };

    let (id, _) = subscriptions.listens.iter().find(|(_, subscription)| is_waiting(subscription))?;
    Some(id)
}
