//! What applying an event did. A transition carries whatever the state no longer shows, so that no rule needs a copy.

use super::{
    CacheState, Change, Delivery, EndedRequest, EndedStream, ListState, Loss, Match, Notification, Page, Phase,
    RequestState, ServerRequest, StrayPage, StreamState, Subject, SubscriptionState, Task,
};
use crate::{Frame, ListKind, Mark, Method, Notice, Oddity, StreamId, TaskStatus, Trigger, wire::RequestId};
use compact_str::CompactString;
use http::HeaderMap;
use serde_json::Value;
use std::{net::IpAddr, time::Duration};

#[derive(Debug)]
pub struct Transition<'e> {
    /// The client's message that this is a reaction to. A finding names it as its trigger.
    pub provocation: Provocation,
    pub kind: TransitionKind<'e>,
}

#[derive(Debug)]
pub enum TransitionKind<'e> {
    // A machine has taken a row of its table.
    Handshake(Change<Phase>),
    Request(Change<RequestState>),
    List(ListKind, Change<ListState>),
    Subscription(Change<SubscriptionState>),
    Cache(Change<CacheState>),
    Task(Change<TaskStatus>),
    Stream(StreamId, Change<StreamState>),

    // The client has sent something.
    /// A request, or anything else that the server may answer, is now in flight.
    RequestSent {
        id: RequestId,
        params: &'e Value,
    },
    /// The requests of this frame were a batch.
    BatchSent,
    NotificationSent {
        method: Method,
        oddity: Option<Oddity>,
    },
    /// The client has answered a request of the server's. The result of an error is null.
    ResponseSent {
        id: RequestId,
        result: &'e Value,
    },

    // The server has sent something. These go from the transport inwards.
    /// The status and headers of an HTTP response.
    Head {
        stream: StreamId,
        status: u16,
        headers: &'e HeaderMap,
    },
    SessionIssued(&'e [u8]),
    /// A body or a server-sent event.
    Delivered(Delivery<'e>),
    /// A line on stdout.
    Line {
        frame: &'e Frame,
        is_message: bool,
    },
    /// A line, body or event that is meant as messages, whether or not it can be parsed.
    FrameReceived(&'e Frame),
    /// Such a frame has been parsed, and its messages follow.
    FrameParsed {
        frame: &'e Frame,
        /// What was waiting for a response. Only looked up if the frame is an array.
        odd_batches: OddBatches,
    },
    ResponseMatched {
        message: &'e Value,
        how: Match,
    },
    /// Any one message.
    MessageReceived(&'e Value),
    ServerRequest(ServerRequest<'e>),
    Notification(Box<Notification<'e>>),

    // What has come of it.
    RequestEnded(EndedRequest<'e>),
    /// Later requests have been answered, so no response to this kind of notification is still to come.
    NotificationOutlived(Trigger),
    Page(Box<Page<'e>>),
    StrayPage(StrayPage<'e>),
    /// A notification has said that this has changed.
    ChangeAnnounced(Subject),
    TaskCreated {
        id: &'e str,
        state: &'e Value,
        /// A task that had the same id.
        earlier: Option<Box<Task>>,
    },
    StreamEnded(Box<EndedStream<'e>>),

    // The server's process.
    Listening(IpAddr),
    Logged(u64),
    Closing,
    ExitedAfterClosing,
    Lingered,
    Orphaned,
    Noticed(&'e Notice),
    Lost(Loss<'e>),
}

/// The client's odd batches that are in flight, to which a server might answer with an array.
#[derive(Clone, Copy, Debug, Default)]
pub struct OddBatches {
    pub empty: Option<Mark>,
    /// There is one in a revision without batches.
    pub has_unsupported: bool,
    /// One has a member that is not a message.
    pub has_junk_member: bool,
}

/// A message of the client's, as the cause of what the server does next.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Provocation {
    pub trigger: Trigger,
    pub mark: Option<Mark>,
    /// The tool, prompt or resource that it is about.
    pub subject: CompactString,
}

impl Provocation {
    /// A message that is about nothing in particular.
    pub(crate) fn of(trigger: Trigger, mark: Mark) -> Self {
        Self { trigger, mark: Some(mark), subject: CompactString::default() }
    }
}

/// When something happened. Only a request of a higher order was surely sent after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Moment {
    /// How many messages the server's process had been sent by then.
    pub order: u32,
    pub at: Duration,
    pub mark: Mark,
}
