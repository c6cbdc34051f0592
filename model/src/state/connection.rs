//! One stdio pipe, HTTP session, or stateless HTTP client.

use super::{
    Catalog, Delegations, Filter, Finished, Heard, Inputs, PendingRequest, Streams, Subject, Subscription, TaskListing,
    View,
};
use crate::{
    Capabilities, Capability, Digest, Link, ListKind, LogLevel, Mark, Method, Revision, Transport, Trigger,
    judge::Provocation,
    rules::server::tasks::requestor,
    waits::{CHANGE_DELAY, NOTIFICATION_DELAY},
    wire::RequestId,
};
use compact_str::CompactString;
use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

/// Finished requests that are remembered, so that a late or second response is known for what it is.
const MAX_FINISHED: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    New,
    Initializing,
    /// `initialize` is answered; `notifications/initialized` is not yet sent.
    Negotiated,
    Ready,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Connection {
    pub(crate) link: Link,
    /// The revision by which it is judged.
    pub(crate) revision: Revision,
    pub(crate) phase: Phase,
    pub(crate) offers: Option<Capabilities>,
    /// Legacy: what `initialize` declared.
    pub(crate) client: Capabilities,
    /// The client capabilities of its first request. Lists may rightly differ under others.
    pub(crate) context: Option<Digest>,
    /// The first request under other client capabilities.
    pub(crate) mixed: Option<Mark>,
    /// The latest tool call.
    pub(crate) called: Option<Mark>,
    pub(crate) pending: BTreeMap<RequestId, Box<PendingRequest>>,
    pub(crate) finished: BTreeMap<RequestId, Finished>,
    pub(crate) highest_id: Option<i64>,
    pub(crate) has_forgotten: bool,
    /// A tool call was given up on, and may still be running.
    pub(crate) has_abandoned_call: bool,
    /// The client's notifications with their orders, until later requests have overtaken them.
    pub(crate) notified: VecDeque<(Provocation, u32)>,
    /// The triggers of the notifications that the server has answered.
    pub(crate) answered_notifications: BTreeSet<Trigger>,
    /// The latest message from the client that was more than a check for life.
    pub(crate) latest: Provocation,
    /// A request that was answered well after its cancellation, with its id and that answer.
    pub(crate) ignored_cancellation: Option<(Box<PendingRequest>, RequestId, Mark)>,
    /// Whether any request of the latest batch was answered.
    pub(crate) batch_answered: bool,
    /// The server's requests, and whether each is still open.
    pub(crate) served: BTreeMap<RequestId, (bool, Mark)>,
    pub(crate) inputs: Inputs,
    /// Subscriptions that had ended have been dropped, so a tag that is not known may be right.
    pub(crate) has_forgotten_subscriptions: bool,
    pub(crate) notification_flood: Flood,
    pub(crate) request_flood: Flood,
    pub(crate) catalog: Catalog,
    pub(crate) views: BTreeMap<Subject, View>,
    pub(crate) heard: BTreeMap<Subject, Heard>,
    pub(crate) subscriptions: BTreeMap<RequestId, Subscription>,
    /// Legacy: the URIs subscribed to.
    pub(crate) watched: BTreeMap<CompactString, Watch>,
    /// Legacy: the level set, and when.
    pub(crate) log_floor: Option<(LogLevel, u32, Mark)>,
    /// The progress tokens of the server's requests, each with the latest request that bore it.
    pub(crate) served_tokens: BTreeMap<RequestId, RequestId>,
    /// Lists asked for under made-up names: the order, who asked for what, what was shown, and the exchange.
    pub(crate) disguises: Vec<(u32, Digest, Digest, [Mark; 2])>,
    /// The server has returned the canary when it was named outright.
    pub(crate) reads_anywhere: bool,
    pub(crate) delegations: Delegations,
    pub(crate) task_listing: Option<Box<TaskListing>>,
    pub(crate) streams: Streams,
    pub(crate) closing: Option<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Watch {
    Requested,
    /// Subscribed, with the order of the last message sent by then.
    Since(u32),
    /// Unsubscribed, with the order of the last message sent by then.
    Ended(Duration, u32, Mark),
}

/// The server's notifications, or its requests, against what it is allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Flood {
    /// The seconds and the client's messages that have been credited.
    pub earned: u32,
    pub excess: u32,
    pub has_burst: bool,
}

impl Connection {
    pub(crate) fn new(link: Link) -> Self {
        Self {
            revision: link.revision,
            phase: if link.revision.is_modern() { Phase::Ready } else { Phase::New },
            link,
            offers: None,
            client: Capabilities::default(),
            context: None,
            mixed: None,
            called: None,
            pending: BTreeMap::new(),
            finished: BTreeMap::new(),
            highest_id: None,
            has_forgotten: false,
            has_abandoned_call: false,
            notified: VecDeque::new(),
            answered_notifications: BTreeSet::new(),
            latest: Provocation { trigger: Trigger::StartUp, ..Provocation::default() },
            ignored_cancellation: None,
            batch_answered: false,
            served: BTreeMap::new(),
            inputs: Inputs::default(),
            has_forgotten_subscriptions: false,
            notification_flood: Flood::default(),
            request_flood: Flood::default(),
            catalog: Catalog::default(),
            views: BTreeMap::new(),
            heard: BTreeMap::new(),
            subscriptions: BTreeMap::new(),
            watched: BTreeMap::new(),
            log_floor: None,
            served_tokens: BTreeMap::new(),
            disguises: Vec::new(),
            reads_anywhere: false,
            delegations: Delegations::default(),
            task_listing: None,
            streams: Streams::default(),
            closing: None,
        }
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn offers(&self) -> Option<Capabilities> {
        self.offers
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn pending_request(&self, id: &RequestId) -> Option<&PendingRequest> {
        self.pending.get(id).map(Box::as_ref)
    }

    pub fn pending_requests(&self) -> impl Iterator<Item = (&RequestId, &PendingRequest)> {
        self.pending.iter().map(|(id, request)| (id, request.as_ref()))
    }

    /// Whether the server has sent a request that is not answered yet.
    pub fn is_asking(&self) -> bool {
        self.served.values().any(|(is_open, _)| *is_open)
    }

    /// Whether the server has no work left that could keep it from exiting.
    pub fn is_idle(&self) -> bool {
        !self.is_asking()
            && !self.has_abandoned_call
            && self.pending_requests().all(|(_, request)| request.may_go_unanswered())
    }

    /// The only request that can be the reason for what the server asks, if there is just one.
    pub fn sole_call(&self) -> Option<&RequestId> {
        let mut calls = self.pending_requests().filter(|(_, request)| request.method.takes_input()).map(|(id, _)| id);
        calls.next().filter(|_| calls.next().is_none() && !self.has_abandoned_call)
    }

    /// Whether the server has sent more requests than any client can be expected to answer.
    pub(crate) fn is_flooded(&self) -> bool {
        self.request_flood.has_burst
    }

    pub fn is_closing(&self) -> bool {
        self.closing.is_some()
    }

    pub fn advertises(&self, capability: Capability) -> bool {
        self.offers.is_some_and(|offers| offers.has(capability))
    }

    /// Whether the client declared the capability in `initialize`.
    pub fn declares(&self, capability: Capability) -> bool {
        self.client.has(capability)
    }

    /// The URIs that the client has sent `resources/subscribe` for, unless it has surely unsubscribed since.
    pub fn subscribed_uris(&self) -> impl Iterator<Item = &str> {
        self.watched.iter().filter(|(_, watch)| !matches!(watch, Watch::Ended(..))).map(|(uri, _)| uri.as_str())
    }

    /// Whether the server has acknowledged this `subscriptions/listen` request.
    pub fn is_acknowledged(&self, id: &RequestId) -> bool {
        self.subscriptions.get(id).is_some_and(|subscription| subscription.granted.is_some())
    }

    /// Whether the list has been fetched whole, and no notification has made it stale since.
    pub fn knows(&self, kind: ListKind) -> bool {
        self.catalog.listed[kind as usize] == Some(self.notifications(&Subject::List(kind)))
    }

    pub(crate) fn has_seen(&self, subject: &Subject) -> bool {
        self.views.contains_key(subject)
    }

    /// What a client has to look at again before every open question is decided, and the earliest time at which
    /// that is of use. With no subject, any request that checks for life will do.
    pub(crate) fn open_questions(&self) -> impl Iterator<Item = (Option<Subject>, Duration)> {
        let views = self.views.iter().filter_map(|(subject, view)| {
            let debt = view.debt.as_ref().filter(|debt| debt.notifications == self.notifications(subject));
            let due = debt
                .map(|debt| debt.since + NOTIFICATION_DELAY)
                .or(view.unconfirmed.map(|(_, since)| since + CHANGE_DELAY))?;
            Some((Some(subject.clone()), due))
        });
        let accused =
            self.catalog.accusations.iter().map(|accusation| (Some(Subject::List(accusation.kind)), Duration::ZERO));
        let missed = self
            .subscriptions
            .values()
            .filter_map(|open| open.missed)
            .map(|(_, since, _)| (None, since + NOTIFICATION_DELAY));
        let Inputs { stale_roots, owed, .. } = &self.inputs;
        let owed = [stale_roots.map(|(since, _)| since), owed.and_then(|owed| owed.answered)].into_iter().flatten();
        let delegated = self.delegations.tasks.values().map(|task| (None, requestor::due(task)));
        views.chain(accused).chain(missed).chain(delegated).chain(owed.map(|since| (None, since + NOTIFICATION_DELAY)))
    }

    /// How many change notifications about the subject have arrived.
    pub(crate) fn notifications(&self, subject: &Subject) -> u32 {
        self.heard.get(subject).map_or(0, |heard| heard.count)
    }

    pub(crate) fn is_usual(&self, request: &PendingRequest) -> bool {
        self.context == Some(request.context)
    }

    /// Since when the server has owed a notification for every change of the subject: the time at which the channel
    /// opened, and the order of the last message sent before the subscription was granted.
    pub(crate) fn listening_since(&self, subject: &Subject) -> Option<(Duration, u32)> {
        let (method, uri) = subject.notification()?;
        if !self.advertises(method.capability()?) || self.phase != Phase::Ready {
            return None;
        }
        if self.revision.is_modern() {
            let live = self.subscriptions.values().filter(|subscription| subscription.ended.is_none());
            let granted =
                live.filter(|open| open.granted.as_ref().is_some_and(|(filter, _)| filter.names(method, uri)));
            return granted.map(|open| (Duration::ZERO, open.granted_after)).min();
        }
        let channel = if self.link.transport == Transport::Http { self.streams.get_since()? } else { Duration::ZERO };
        match self.watched.get(uri) {
            Some(Watch::Since(order)) => Some((channel, *order)),
            _ => (method != Method::ResourceUpdated).then_some((channel, 0)),
        }
    }

    /// Every URI that is or was watched, in either era.
    pub(crate) fn watched_uris(&self) -> impl Iterator<Item = &CompactString> {
        let filters = self.subscriptions.values().map(|subscription| &subscription.requested);
        self.watched.keys().chain(filters.flat_map(|filter: &Filter| &filter.uris))
    }

    /// Whether the id is one of a request so old that it has been forgotten.
    pub(crate) fn may_have_forgotten(&self, id: &RequestId) -> bool {
        self.has_forgotten && !matches!((id, self.highest_id), (RequestId::Number(id), Some(highest)) if *id > highest)
    }

    /// Whether a call that was given up on may still be running, with nothing left to know it by.
    pub(crate) fn has_lost_track(&self) -> bool {
        self.has_forgotten && self.has_abandoned_call
    }

    /// Whether the id may be that of a request which was given up on, and so is no mistake for another.
    pub(crate) fn may_answer_late(&self, id: &RequestId) -> bool {
        self.finished
            .get(id)
            .map_or(self.has_lost_track() && self.may_have_forgotten(id), |ended| ended.answer.is_none())
    }

    pub(crate) fn finish(&mut self, id: RequestId, request: &PendingRequest, answer: Option<Mark>, at: Duration) {
        if self.finished.len() >= MAX_FINISHED {
            let mut times: Vec<_> = self.finished.values().map(|finished| finished.at).collect();
            let median = *times.select_nth_unstable(MAX_FINISHED / 2).1;
            self.finished.retain(|_, finished| finished.at > median);
            self.has_forgotten = true;
        }
        self.has_abandoned_call |=
            request.method == Method::CallTool && answer.is_none() && !request.may_go_unanswered();
        let finished = Finished {
            provocation: request.provocation(),
            order: request.order,
            at,
            answer,
            token: request.token.clone(),
            log_level: request.log_level,
            stream: request.stream,
            was_cancelled: request.cancelled.is_some(),
            is_task: request.is_task,
        };
        self.finished.insert(id, finished);
    }
}
