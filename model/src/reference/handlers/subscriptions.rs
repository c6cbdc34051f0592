//! Opens and ends subscriptions: `resources/subscribe` in a session, and `subscriptions/listen` without one.

use super::{resources, tasks};
use crate::{
    Capability, ConnectionId, Filter, Method, Oddity, Revision,
    reference::{request::Request, switch::Switch, turn::Turn},
    wire::{self, RequestId},
};
use serde_json::{Value, json};

/// The `_meta` by which a message says which subscription it belongs to.
pub fn meta_of(subscription_id: &Value) -> Value {
    wire::object([(wire::SUBSCRIPTION_ID, subscription_id.clone())])
}

pub fn subscribe(turn: &mut Turn, request: &Request) {
    if resources::find_or_refuse(turn, request).is_none() {
        return;
    }

    let revived = turn.state.tweak_memory.last_unsubscribed.take();
    let uris = &mut turn.client_mut(request.connection).subscribed_uris;
    uris.extend(revived);
    uris.insert(request.subject().into());
    turn.answer(request, json!({}));
}

pub fn unsubscribe(turn: &mut Turn, request: &Request) {
    if !turn.has(Switch::IgnoresUnsubscribe) {
        let ended = turn.client_mut(request.connection).subscribed_uris.take(request.subject());
        if turn.has(Switch::RevivesSubscription) {
            turn.state.tweak_memory.last_unsubscribed = ended;
        }
    }
    turn.answer(request, json!({}));
}

pub fn listen(turn: &mut Turn, request: &Request) {
    let Some(id) = RequestId::of(&request.id) else { return };
    let open = &turn.client(request.connection).subscriptions;
    if open.contains_key(&id) || (!open.is_empty() && turn.has(Switch::RefusesSecondSubscription)) {
        turn.refuse(request, Oddity::ReusedId, wire::INVALID_REQUEST, "That subscription is already open.");
        return;
    }

    let requested = Filter::read(&request.params["notifications"]);
    let may_follow_tasks = request.capabilities.has(Capability::TasksExtension) || turn.has(Switch::ListensForAnyone);
    if !requested.tasks.is_empty() && !may_follow_tasks {
        tasks::demand_extension(turn, request, Some(Oddity::UndeclaredTasks));
        return;
    }

    let granted = grant(turn, request, requested);
    let acknowledgement = json!({"notifications": granted.to_value(), "_meta": meta_of(&request.id)});
    turn.notify(request, Method::Acknowledged, acknowledgement);
    turn.client_mut(request.connection).subscriptions.insert(id, granted);

    if turn.has(Switch::ClosesSubscriptions) {
        close_all(turn, request.connection);
    }
}

/// The part of a filter that the server will honour.
fn grant(turn: &Turn, request: &Request, mut filter: Filter) -> Filter {
    filter.tasks.retain(|id| turn.state.tasks.get(id.as_str()).is_some_and(|task| tasks::is_own(turn, request, task)));
    filter.lists.retain(|method| turn.setup.offers(*method));
    if !turn.setup.offers(Method::ResourceUpdated) {
        filter.uris.clear();
    }

    if turn.has(Switch::GrantsInPart) {
        filter.lists.pop_last();
        filter.uris.pop_first();
    }
    filter
}

/// Ends each `subscriptions/listen` of the connection with its result.
pub fn close_all(turn: &mut Turn, connection: ConnectionId) {
    for id in std::mem::take(&mut turn.client_mut(connection).subscriptions).into_keys() {
        let request = Request {
            id: id.to_value(),
            method: Method::Listen,
            revision: Revision::V2026_07_28,
            ..turn.stand_in(connection)
        };
        turn.answer(&request, json!({"_meta": meta_of(&request.id)}));
    }
}
