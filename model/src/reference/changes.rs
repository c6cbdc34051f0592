//! The data that tools change, and the subscriptions through which clients hear of it.

use super::{
    server::{Call, Job, Turn},
    tweak::Switch,
    world::{COUNTER, EXTRA, NOTE, Presence},
};
use crate::{
    Capability, ConnectionId, Filter, ListKind, Method, Oddity, Revision,
    wire::{self, RequestId},
};
use compact_str::CompactString;
use serde_json::{Value, json};
use std::time::Duration;

const LATE_COMMIT: Duration = Duration::from_millis(150);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Data {
    pub count: u32,
    pub note: Option<CompactString>,
    pub has_extras: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Write {
    Increment,
    Note(CompactString),
    Extras(bool),
}

/// A notification, with the URI that it names if it names one.
type Change<'a> = (Method, &'a str);

fn tag(id: &Value) -> Value {
    wire::object([(wire::SUBSCRIPTION_ID, id.clone())])
}

impl<'a> Turn<'a> {
    pub fn write(&mut self, write: &Write) {
        if self.has(Switch::CountBreaksAfterSequence) {
            let latest = &mut self.state.residue.latest_writes;
            latest.drain(..latest.len().saturating_sub(2));
            latest.push(std::mem::discriminant(write));
        }
        let changes = self.changes(write);
        match self.has(Switch::CommitsLate) {
            true => self.schedule(LATE_COMMIT, Job::Commit(write.clone())),
            false => self.commit(write),
        }
        changes.into_iter().for_each(|change| self.announce(change));
    }

    pub fn commit(&mut self, write: &Write) {
        let data = &mut self.state.data;
        match write {
            Write::Increment => data.count = (data.count + 1) % self.setup.world.modulus,
            Write::Note(note) => data.note = Some(note.clone()),
            Write::Extras(are_in) => data.has_extras = *are_in,
        }
    }

    fn changes(&self, write: &Write) -> Vec<Change<'a>> {
        let data = &self.state.data;
        match write {
            Write::Increment => vec![(Method::ResourceUpdated, COUNTER)],
            Write::Note(note) if data.note.as_ref() != Some(note) => vec![(Method::ResourceUpdated, NOTE)],
            Write::Extras(are_in) if data.has_extras != *are_in => {
                let extras = self.setup.world.entries.iter().filter(|entry| entry.presence == Presence::Extra);
                let lists = extras.map(|entry| (entry.kind.notification(), ""));
                lists.chain([(Method::ResourceUpdated, EXTRA)]).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn announce_everything(&mut self) {
        let lists = Filter::LISTS.map(|(_, method)| (method, ""));
        let resources = self.setup.world.entries.iter().filter(|entry| entry.kind == ListKind::Resources);
        let updates = resources.map(|entry| (Method::ResourceUpdated, entry.key()));
        lists.into_iter().chain(updates).for_each(|change| self.announce(change));
    }

    fn announce(&mut self, (method, uri): Change) {
        if !self.setup.offers(method.capability()) {
            return;
        }
        let is_list = method != Method::ResourceUpdated;
        let ignores_filter = is_list && self.has(Switch::IgnoresListFilter)
            || method == Method::ToolsChanged && self.has(Switch::AnnouncesToolsToAll);
        let mut audience = Vec::new();
        for (connection, peer) in &self.state.peers {
            let wants = |filter: &Filter| filter.names(method, uri) || ignores_filter;
            let limit = if self.has(Switch::NotifiesOneListener) { 1 } else { usize::MAX };
            let listeners = peer.listeners.iter().filter(|(_, filter)| wants(filter)).take(limit);
            audience.extend(listeners.map(|(id, _)| (*connection, id.to_value())));
            let is_told = match peer.session {
                Some(_) => is_list || peer.watched.contains(uri),
                None => peer.listeners.is_empty() && self.has(Switch::NotifiesUnasked),
            };
            audience.extend(is_told.then_some((*connection, Value::Null)));
        }
        for (connection, id) in audience {
            let mut params = if is_list { Value::Null } else { json!({"uri": uri}) };
            if !id.is_null() {
                params["_meta"] = tag(&id);
            }
            let call = Call { id, ..self.no_call(connection) };
            self.notify(&call, method, params);
        }
    }

    pub fn subscribe(&mut self, call: &Call) {
        if self.resource(call).is_some() {
            let revived = self.state.residue.unsubscribed.take();
            self.peer(call.connection).watched.extend(revived.into_iter().chain([call.subject().into()]));
            self.answer(call, json!({}));
        }
    }

    pub fn unsubscribe(&mut self, call: &Call) {
        if !self.has(Switch::IgnoresUnsubscribe) {
            let ended = self.peer(call.connection).watched.take(call.subject());
            self.state.residue.unsubscribed = ended.filter(|_| self.has(Switch::RevivesSubscription));
        }
        self.answer(call, json!({}));
    }

    pub fn listen(&mut self, call: &Call) {
        let Some(id) = RequestId::of(&call.id) else { return };
        let listeners = &self.state.peers[&call.connection].listeners;
        if listeners.contains_key(&id) || !listeners.is_empty() && self.has(Switch::RefusesSecondListener) {
            return self.refuse(call, Oddity::ReusedId, wire::INVALID_REQUEST, "That subscription is already open.");
        }
        let mut filter = Filter::read(&call.params["notifications"]);
        if !filter.tasks.is_empty()
            && !call.client.has(Capability::TasksExtension)
            && !self.has(Switch::ListensForAnyone)
        {
            return self.require_tasks(call, Some(Oddity::UndeclaredTasks));
        }
        filter.tasks.retain(|id| self.state.tasks.get(id.as_str()).is_some_and(|task| self.is_own_task(call, task)));
        filter.lists.retain(|method| self.setup.offers(method.capability()));
        filter.uris.retain(|_| self.setup.offers(Method::ResourceUpdated.capability()));
        if self.has(Switch::GrantsInPart) {
            filter.lists.pop_last();
            filter.uris.pop_first();
        }
        self.notify(call, Method::Acknowledged, json!({"notifications": filter.to_value(), "_meta": tag(&call.id)}));
        self.peer(call.connection).listeners.insert(id, filter);
        if self.has(Switch::ClosesSubscriptions) {
            self.close_listeners(call.connection);
        }
    }

    pub fn close_listeners(&mut self, connection: ConnectionId) {
        for id in std::mem::take(&mut self.peer(connection).listeners).into_keys() {
            let (id, method) = (id.to_value(), Method::Listen);
            let call = Call { id, method, revision: Revision::V2026_07_28, ..self.no_call(connection) };
            self.answer(&call, json!({"_meta": tag(&call.id)}));
        }
    }
}
