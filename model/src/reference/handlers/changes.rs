//! Changes the server's data, and notifies the clients that have asked to hear of it.

use super::subscriptions;
use crate::{
    ConnectionId, Filter, ListKind, Method,
    reference::{
        request::Request,
        state::{Client, Write},
        switch::Switch,
        timers::Job,
        turn::Turn,
        world::{COUNTER, EXTRA, NOTE, Presence},
    },
};
use serde_json::{Value, json};
use std::{mem::discriminant, time::Duration};

/// How long after its announcement a change takes effect, under [`Switch::CommitsLate`].
const LATE_COMMIT_DELAY: Duration = Duration::from_millis(150);

/// How often the counter goes up, under [`Switch::WritesInBackground`].
const BACKGROUND_WRITE_PERIOD: Duration = Duration::from_millis(130);

/// The kinds of write after which the count is null, under [`Switch::CountBreaksAfterSequence`].
const BREAKING_SEQUENCE: [Write; 3] = [Write::EMPTY_NOTE, Write::Extras(true), Write::EMPTY_NOTE];

/// A change, as a notification tells of it.
#[derive(Clone, Copy)]
enum Change<'a> {
    /// Holds the method of the notification.
    List(Method),
    /// Holds the URI.
    Resource(&'a str),
}

impl Change<'_> {
    fn method(self) -> Method {
        match self {
            Self::List(method) => method,
            Self::Resource(_) => Method::ResourceUpdated,
        }
    }
}

pub fn write(turn: &mut Turn, write: &Write) {
    if turn.has(Switch::CountBreaksAfterSequence) {
        let latest = &mut turn.state.tweak_memory.latest_writes;
        latest.push(discriminant(write));
        if latest.len() > BREAKING_SEQUENCE.len() {
            latest.remove(0);
        }
    }

    let changes = changes_made_by(turn, write);
    if turn.has(Switch::CommitsLate) {
        turn.schedule(LATE_COMMIT_DELAY, Job::Commit(write.clone()));
    } else {
        commit(turn, write);
    }
    for change in changes {
        announce(turn, change);
    }
}

pub fn follows_breaking_sequence(turn: &Turn) -> bool {
    turn.state.tweak_memory.latest_writes == BREAKING_SEQUENCE.each_ref().map(discriminant)
}

pub fn write_in_background(turn: &mut Turn) {
    write(turn, &Write::Increment);
    turn.schedule(BACKGROUND_WRITE_PERIOD, Job::WriteInBackground);
}

/// Changes the data, and tells nobody.
pub fn commit(turn: &mut Turn, write: &Write) {
    let data = &mut turn.state.data;
    match write {
        Write::Increment => data.count = (data.count + 1) % turn.setup.world.counter_limit,
        Write::Note(note) => data.note = Some(note.clone()),
        Write::Extras(has_extras) => data.has_extras = *has_extras,
    }
}

fn changes_made_by(turn: &Turn, write: &Write) -> Vec<Change<'static>> {
    let data = &turn.state.data;
    match write {
        Write::Increment => vec![Change::Resource(COUNTER)],
        Write::Note(note) if data.note.as_ref() != Some(note) => vec![Change::Resource(NOTE)],
        Write::Extras(has_extras) if data.has_extras != *has_extras => {
            let extras = turn.setup.world.entries.iter().filter(|entry| entry.presence == Presence::WithExtras);
            let lists = extras.map(|entry| Change::List(entry.kind.notification()));
            lists.chain([Change::Resource(EXTRA)]).collect()
        }
        _ => Vec::new(),
    }
}

pub fn announce_everything(turn: &mut Turn) {
    for (_, method) in Filter::LISTS {
        announce(turn, Change::List(method));
    }
    for entry in &turn.setup.world.entries {
        if entry.kind == ListKind::Resources {
            announce(turn, Change::Resource(entry.key()));
        }
    }
}

fn announce(turn: &mut Turn, change: Change) {
    if !turn.setup.offers(change.method()) {
        return;
    }

    for (connection, subscription_id) in audience_of(turn, change) {
        let mut params = match change {
            Change::List(_) => Value::Null,
            Change::Resource(uri) => json!({"uri": uri}),
        };
        if !subscription_id.is_null() {
            params["_meta"] = subscriptions::meta_of(&subscription_id);
        }
        let request = Request { id: subscription_id, ..turn.stand_in(connection) };
        turn.notify(&request, change.method(), params);
    }
}

/// The connections that are told of a change, each with the id of a subscription or else with null.
fn audience_of(turn: &Turn, change: Change) -> Vec<(ConnectionId, Value)> {
    let most_subscriptions = if turn.has(Switch::NotifiesOneSubscription) { 1 } else { usize::MAX };

    let mut audience = Vec::new();
    for (connection, client) in &turn.state.clients {
        let subscriptions = client.subscriptions.iter().filter(|(_, filter)| passes_filter(turn, change, filter));
        for (id, _) in subscriptions.take(most_subscriptions) {
            audience.push((*connection, id.to_value()));
        }
        if is_told_without_listening(turn, change, client) {
            audience.push((*connection, Value::Null));
        }
    }
    audience
}

fn passes_filter(turn: &Turn, change: Change, filter: &Filter) -> bool {
    match change {
        Change::Resource(uri) => filter.uris.contains(uri),
        Change::List(method) => {
            filter.lists.contains(&method)
                || turn.has(Switch::IgnoresListFilter)
                || (method == Method::ToolsChanged && turn.has(Switch::AnnouncesToolsToAll))
        }
    }
}

/// A session hears of every list, and of the resources that it has subscribed to.
fn is_told_without_listening(turn: &Turn, change: Change, client: &Client) -> bool {
    if client.session.is_none() {
        return client.subscriptions.is_empty() && turn.has(Switch::NotifiesUnasked);
    }
    match change {
        Change::List(_) => true,
        Change::Resource(uri) => client.subscribed_uris.contains(uri),
    }
}
