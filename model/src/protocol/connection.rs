//! One stdio pipe, HTTP session, or stateless HTTP client.

use super::{
    Catalog, Handshake, PendingRequest, Phase, Provocation, Requests, ServerRequests, Stream, Streams, Subject,
    Subscriptions, logging::LogFloor, requests::SentNotifications,
};
use crate::{Capabilities, Capability, Digest, Link, ListKind, Mark, Method, Revision, Transport, wire::RequestId};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Connection {
    pub(crate) link: Link,
    pub(crate) handshake: Handshake,
    pub(crate) requests: Requests,
    pub(crate) server_requests: ServerRequests,
    pub(super) notifications: SentNotifications,
    pub(crate) catalog: Catalog,
    pub(crate) subscriptions: Subscriptions,
    pub(crate) streams: Streams,
    /// The level that `logging/setLevel` has set, if that is certain.
    pub(crate) log_floor: Option<LogFloor>,
    /// The latest message from the client that was more than a check for life.
    pub(super) latest: Provocation,
    /// Where the client closed the server's stdin, or began to end its session.
    pub(crate) closing: Option<Mark>,
}

/// Since when a server has owed a notification for every change of something.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Listening {
    /// When the channel for notifications opened.
    pub opened: Duration,
    /// The order of the last message sent before the subscription was acknowledged.
    pub order: u32,
}

impl Connection {
    pub(super) fn new(link: Link) -> Self {
        Self {
            handshake: Handshake::new(link.revision),
            link,
            requests: Requests::default(),
            server_requests: ServerRequests::default(),
            notifications: SentNotifications::default(),
            catalog: Catalog::default(),
            subscriptions: Subscriptions::default(),
            streams: Streams::default(),
            log_floor: None,
            latest: Provocation::default(),
            closing: None,
        }
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// The revision by which the connection is judged.
    pub fn revision(&self) -> Revision {
        self.handshake.revision()
    }

    /// How far the handshake has come. One that the client began with an odd `initialize` does not count.
    pub fn phase(&self) -> Phase {
        self.handshake.binding_phase()
    }

    /// The server's capabilities. `None` until it has said.
    pub fn offers(&self) -> Option<Capabilities> {
        self.handshake.offers()
    }

    pub fn advertises(&self, capability: Capability) -> bool {
        self.offers().is_some_and(|offers| offers.has(capability))
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Whether the list has been fetched whole, and no notification has made it stale since.
    pub fn knows(&self, kind: ListKind) -> bool {
        self.catalog.is_current(kind)
    }

    pub fn pending_request(&self, id: &RequestId) -> Option<&PendingRequest> {
        self.requests.pending(id)
    }

    pub fn pending_requests(&self) -> impl Iterator<Item = (&RequestId, &PendingRequest)> {
        self.requests.all_pending()
    }

    /// The first request in the body of an HTTP request, while it is in flight.
    pub(crate) fn first_request_of(&self, stream: &Stream) -> Option<&PendingRequest> {
        self.pending_request(stream.requests.first()?)
    }

    /// Whether the client declared the capability in `initialize`.
    pub fn declares(&self, capability: Capability) -> bool {
        self.handshake.usable_by_server().has(capability)
    }

    /// The URIs that the client has sent `resources/subscribe` for, unless it has surely unsubscribed since.
    pub fn subscribed_uris(&self) -> impl Iterator<Item = &str> {
        self.subscriptions.watches().filter(|(_, watch)| watch.ended().is_none()).map(|(uri, _)| uri.as_str())
    }

    /// Whether the server has sent a request that is not answered yet.
    pub fn is_asking(&self) -> bool {
        self.server_requests.has_open()
    }

    /// Whether the server has no work left that could keep it from exiting.
    pub fn is_idle(&self) -> bool {
        !self.is_asking()
            && !self.requests.has_abandoned_call()
            && self.requests.in_flight().all(PendingRequest::may_go_unanswered)
    }

    /// The only request that can be the reason for what the server asks, if there is just one.
    pub fn sole_call(&self) -> Option<&RequestId> {
        let mut calls = self.pending_requests().filter(|(_, request)| request.method.takes_input());
        let (first, _) = calls.next()?;

        if calls.next().is_some() || self.requests.has_abandoned_call() {
            return None;
        }
        Some(first)
    }

    pub fn is_closing(&self) -> bool {
        self.closing.is_some()
    }

    /// Whether the server has acknowledged this `subscriptions/listen` request.
    pub fn is_acknowledged(&self, id: &RequestId) -> bool {
        self.subscriptions.get(id).is_some_and(|subscription| subscription.acknowledgement.is_some())
    }

    /// Whether these are the client capabilities of the connection's first request. Lists may differ under others.
    pub(crate) fn is_usual(&self, context: Digest) -> bool {
        self.requests.usual_context() == Some(context)
    }

    /// `None` if the server owes no notification when the subject changes.
    pub(crate) fn listening_to(&self, subject: &Subject) -> Option<Listening> {
        let (method, uri) = subject.notification()?;
        if !self.advertises(method.capability()?) || self.phase() != Phase::Ready {
            return None;
        }

        if self.revision().is_modern() {
            let order = self.subscriptions.acknowledged_since(method, uri)?;
            return Some(Listening { opened: Duration::ZERO, order });
        }

        let opened = if self.link.transport == Transport::Http { self.streams.get_since()? } else { Duration::ZERO };
        let order = if method == Method::ResourceUpdated { self.subscriptions.watched_since(uri)? } else { 0 };
        Some(Listening { opened, order })
    }
}
