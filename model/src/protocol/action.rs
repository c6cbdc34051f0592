//! What a client can do next.
//!
//! [`State::enabled`] says which [`Action`]s the protocol allows on a connection, and which deliberate violations are
//! possible there. The explorer and the fuzzer both choose from its answer, so the fuzzer takes the same kinds of step
//! that the exploration has checked.
//!
//! The answer depends on protocol state alone. It knows no clock, so it leaves to the client how long to keep a result
//! and how often to poll.

use crate::{Capability, Connection, ConnectionId, ListKind, Method, Phase, Revision, State, TaskSupport};

/// One thing that a client does. Whoever takes it supplies the values: which tool, with which arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Action {
    /// Sends `initialize`.
    Initialize,
    /// Sends `notifications/initialized`.
    FinishHandshake,
    /// Sends `server/discover`.
    Discover,
    Ping,
    /// Asks for the first page of a list.
    List(ListKind),
    /// Follows the `nextCursor` of a list.
    NextPage(ListKind),
    CallTool,
    /// Calls a tool, and asks the server to run it as a task.
    CallAsTask,
    GetTask,
    CancelTask,
    ListTasks,
    /// Reads a listed resource, or a URI made from a template.
    ReadResource,
    GetPrompt,
    Complete,
    /// Sends `logging/setLevel`. A stateless client names the level in its requests instead.
    SetLogLevel,
    /// Sends `resources/subscribe` or `subscriptions/listen`.
    Subscribe,
    /// Sends `resources/unsubscribe`, or cancels a `subscriptions/listen`.
    Unsubscribe,
    /// Cancels a request that is in flight.
    Cancel,
    /// Sends `notifications/roots/list_changed`.
    ChangeRoots,
    /// Breaks the rules on purpose, to see whether the server copes.
    Violate(Violation),
}

/// A way in which a client can break the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Violation {
    /// Sends a request before `initialize`.
    RequestBeforeInitialize,
    /// Calls a tool although the list has changed, or has never been fetched to its end.
    CallWithoutListing,
    /// Gets a prompt although the list has changed, or has never been fetched to its end.
    GetPromptWithoutListing,
    /// Calls a tool that the list does not have, such as one that has left it.
    CallUnlistedTool,
    /// Calls a tool with arguments that break its `inputSchema`.
    CallWithInvalidArguments,
    /// Announces that its roots have changed, without having declared `roots.listChanged`.
    ChangeRootsUndeclared,
    /// Sends a well-formed request for a method, a name or a cursor that does not exist.
    RequestAbsent,
    /// Sends broken bytes, a broken envelope, or wrong params or headers.
    SendMalformed,
}

impl Action {
    /// Every action, the violations last.
    pub fn all() -> impl Iterator<Item = Self> {
        use {Action::*, Violation::*};

        let opening = [Initialize, FinishHandshake, Discover, Ping];
        let lists = ListKind::ALL.into_iter().flat_map(|kind| [List(kind), NextPage(kind)]);
        let tools = [CallTool, CallAsTask, GetTask, CancelTask, ListTasks];
        let others = [ReadResource, GetPrompt, Complete, SetLogLevel, Subscribe, Unsubscribe, Cancel, ChangeRoots];
        let violations = [
            RequestBeforeInitialize,
            CallWithoutListing,
            GetPromptWithoutListing,
            CallUnlistedTool,
            CallWithInvalidArguments,
            ChangeRootsUndeclared,
            RequestAbsent,
            SendMalformed,
        ];

        opening.into_iter().chain(lists).chain(tools).chain(others).chain(violations.map(Violate))
    }

    pub fn is_violation(self) -> bool {
        matches!(self, Self::Violate(_))
    }
}

/// The actions that a connection allows at present. Each is worked out when it is asked for.
#[derive(Clone, Copy, Debug)]
pub struct Enabled<'a> {
    /// `None` once nothing more can be sent.
    connection: Option<&'a Connection>,
    server_has_answered: bool,
}

impl State {
    /// What a client can do next on the connection. A connection that is closing or lost allows nothing.
    pub fn enabled(&self, id: ConnectionId) -> Enabled<'_> {
        let connection = self.connection(id).filter(|connection| !connection.is_closing() && !self.is_lost(id));
        Enabled { connection, server_has_answered: self.has_answered(id) }
    }
}

impl Enabled<'_> {
    pub fn iter(self) -> impl Iterator<Item = Action> {
        Action::all().filter(move |action| self.contains(*action))
    }

    pub fn contains(self, action: Action) -> bool {
        let Some(connection) = self.connection else { return false };
        let is_modern = connection.revision().is_modern();

        match action {
            Action::Initialize => connection.phase() == Phase::New,
            Action::FinishHandshake => connection.phase() == Phase::Negotiated,
            Action::Discover => is_modern,
            Action::Ping => !is_modern && connection.phase() != Phase::New,

            Action::List(kind) => self.offers(kind.capability()),
            Action::NextPage(kind) => connection.catalog().is_paging(kind),
            Action::CallTool => self.has_current_list(ListKind::Tools),
            Action::ReadResource => self.offers(Capability::Resources),
            Action::GetPrompt => self.has_current_list(ListKind::Prompts),
            Action::Complete => self.offers(Capability::Completions),
            Action::SetLogLevel => self.offers(Capability::Logging),

            Action::CallAsTask => self.offers_tasks(Capability::TaskCalls) && self.contains(Action::CallTool),
            Action::GetTask => self.offers_tasks(Capability::Tasks),
            Action::CancelTask => self.offers_tasks(Capability::TasksCancel),
            Action::ListTasks => !is_modern && self.offers_tasks(Capability::TasksList),

            Action::Subscribe if is_modern => self.is_open(),
            Action::Subscribe => self.offers(Capability::Subscribe),
            Action::Unsubscribe if is_modern => cancellable(connection).any(|method| method == Method::Listen),
            Action::Unsubscribe => connection.subscribed_uris().next().is_some(),
            Action::Cancel => cancellable(connection).next().is_some(),
            Action::ChangeRoots => !is_modern && self.is_open() && connection.declares(Capability::RootsListChanged),

            Action::Violate(violation) => self.is_possible(violation, connection),
        }
    }

    /// Like [`contains`](Self::contains), for an action on the tool, prompt or resource with this name or URI.
    pub fn contains_for(self, action: Action, name: &str) -> bool {
        let Some(connection) = self.connection else { return false };
        if !self.contains(action) {
            return false;
        }

        // Only a session has to ask for a task. A stateless server decides by itself whether to start one.
        let is_modern = connection.revision().is_modern();
        let tool = connection.catalog().item(ListKind::Tools, name);

        match action {
            Action::CallTool => tool.is_some_and(|tool| is_modern || tool.task_support != TaskSupport::Required),
            Action::CallAsTask => tool.is_some_and(|tool| is_modern || tool.task_support != TaskSupport::Forbidden),
            Action::GetPrompt => connection.catalog().item(ListKind::Prompts, name).is_some(),
            Action::Unsubscribe => is_modern || connection.subscribed_uris().any(|uri| uri == name),
            Action::Violate(Violation::CallUnlistedTool) => tool.is_none(),
            Action::Violate(Violation::CallWithInvalidArguments) => tool.is_some(),

            // These name nothing, or may name anything.
            Action::Initialize
            | Action::FinishHandshake
            | Action::Discover
            | Action::Ping
            | Action::List(_)
            | Action::NextPage(_)
            | Action::GetTask
            | Action::CancelTask
            | Action::ListTasks
            | Action::ReadResource
            | Action::Complete
            | Action::SetLogLevel
            | Action::Subscribe
            | Action::Cancel
            | Action::ChangeRoots
            | Action::Violate(
                Violation::RequestBeforeInitialize
                | Violation::CallWithoutListing
                | Violation::GetPromptWithoutListing
                | Violation::ChangeRootsUndeclared
                | Violation::RequestAbsent
                | Violation::SendMalformed,
            ) => true,
        }
    }

    fn is_possible(self, violation: Violation, connection: &Connection) -> bool {
        match violation {
            Violation::RequestBeforeInitialize => connection.phase() == Phase::New,
            Violation::CallWithoutListing => self.offers(Capability::Tools) && !connection.knows(ListKind::Tools),
            Violation::GetPromptWithoutListing => {
                self.offers(Capability::Prompts) && !connection.knows(ListKind::Prompts)
            }
            Violation::CallUnlistedTool | Violation::CallWithInvalidArguments => self.offers(Capability::Tools),
            Violation::ChangeRootsUndeclared => {
                !connection.revision().is_modern() && self.is_open() && !self.contains(Action::ChangeRoots)
            }
            Violation::RequestAbsent => self.is_open(),
            // Anything can be written to a connection that is still there.
            Violation::SendMalformed => true,
        }
    }

    /// Whether the handshake is done. A stateless client waits for the answer to its first `server/discover` instead.
    fn is_open(self) -> bool {
        self.server_has_answered && self.connection.is_some_and(|connection| connection.phase() == Phase::Ready)
    }

    fn offers(self, capability: Capability) -> bool {
        self.is_open() && self.connection.is_some_and(|connection| connection.advertises(capability))
    }

    fn offers_tasks(self, capability: Capability) -> bool {
        let Some(revision) = self.connection.map(Connection::revision) else { return false };
        revision >= Revision::V2025_11_25 && self.offers(capability.during(revision))
    }

    fn has_current_list(self, kind: ListKind) -> bool {
        self.offers(kind.capability()) && self.connection.is_some_and(|connection| connection.knows(kind))
    }
}

/// The methods of the requests in flight that may still be cancelled. `initialize` never may.
fn cancellable(connection: &Connection) -> impl Iterator<Item = Method> {
    connection
        .pending_requests()
        .map(|(_, request)| request)
        .filter(|request| request.has_id && request.cancelled.is_none() && request.method != Method::Initialize)
        .map(|request| request.method)
}
