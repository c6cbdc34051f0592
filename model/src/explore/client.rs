//! One connection of the exploring client. It turns actions into messages, and keeps track of its open requests.
//!
//! The model says which actions are enabled. The account of open requests is the client's own, so that a request that
//! is never answered shows even if the model has lost sight of it.

use super::step::client_info;
use crate::{
    ABSENT, Frame, Method, Revision,
    protocol::action::{Action, Violation},
    wire,
};
use serde_json::{Value, json};

/// What the client sends as a malformed message.
pub const NOT_JSON: &[u8] = b"{";
/// As a `progressToken`, it stands for a token that no other request has.
pub const UNIQUE_TOKEN: &str = "unique-token";

const MAX_IN_FLIGHT: usize = 3;
const MAX_OPEN_SUBSCRIPTIONS: usize = 2;
/// A list that never ends is followed no further.
const MAX_PAGES_FOLLOWED: u8 = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Client {
    revision: Revision,
    last_id: i64,
    /// Oldest first.
    open: Vec<OpenRequest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct OpenRequest {
    id: i64,
    method: Method,
    /// For `subscriptions/listen`, which stays open after its acknowledgement.
    is_acknowledged: bool,
    /// For a list, the number of the page that it asks for.
    page: u8,
}

/// What a response calls for at once: the end of the handshake, or the next page.
#[derive(Debug, PartialEq)]
pub struct FollowUp {
    pub action: Action,
    params: Value,
    page: u8,
}

impl Client {
    pub fn new(revision: Revision) -> Self {
        Self { revision, last_id: 0, open: Vec::new() }
    }

    /// A request that is still owed a response or an acknowledgement.
    pub fn awaited(&self) -> Option<Method> {
        self.open.iter().find(|open| !open.is_acknowledged).map(|open| open.method)
    }

    /// The message for the action, or `None` if the client is at its bounds or has nothing to cancel.
    pub fn take(&mut self, action: Action, params: Value) -> Option<Frame> {
        let is_modern = self.revision.is_modern();

        let method = match action {
            Action::Initialize => Method::Initialize,
            Action::Discover => Method::Discover,
            Action::Ping => Method::Ping,
            Action::List(kind) | Action::NextPage(kind) => kind.method(),
            Action::CallTool | Action::CallAsTask => Method::CallTool,
            Action::GetTask => Method::GetTask,
            Action::CancelTask => Method::CancelTask,
            Action::ListTasks => Method::ListTasks,
            Action::ReadResource => Method::ReadResource,
            Action::GetPrompt => Method::GetPrompt,
            Action::Complete => Method::Complete,
            Action::SetLogLevel => Method::SetLevel,
            Action::Subscribe if is_modern => Method::Listen,
            Action::Subscribe => Method::SubscribeResource,
            Action::Unsubscribe if is_modern => {
                return self.cancel(self.open.iter().position(|open| open.method == Method::Listen)?);
            }
            Action::Unsubscribe => Method::UnsubscribeResource,
            Action::Cancel => return self.cancel(params["place"].as_u64()? as usize),
            Action::FinishHandshake => return Some(notification(Method::Initialized, Value::Null)),
            Action::ChangeRoots => return Some(notification(Method::RootsChanged, Value::Null)),
            Action::Violate(violation) => return self.violate(violation, params),
        };
        self.request(method.name(), params)
    }

    fn violate(&mut self, violation: Violation, params: Value) -> Option<Frame> {
        match violation {
            Violation::RequestBeforeInitialize => self.request(Method::ListTools.name(), params),
            Violation::CallWithoutListing | Violation::CallUnlistedTool | Violation::CallWithInvalidArguments => {
                self.take(Action::CallTool, params)
            }
            Violation::GetPromptWithoutListing => self.take(Action::GetPrompt, params),
            Violation::ChangeRootsUndeclared => self.take(Action::ChangeRoots, params),
            Violation::RequestAbsent => self.request(ABSENT, params),
            Violation::SendMalformed => Some(Frame::read(NOT_JSON.into())),
        }
    }

    /// Adds the id and `_meta`. `None` if as many requests of its kind are open as the bounds allow.
    pub fn request(&mut self, name: &str, mut params: Value) -> Option<Frame> {
        let method = Method::of(name);
        if !self.has_room_for(method) {
            return None;
        }

        if self.revision.is_modern() {
            let mut meta = wire::request_meta(self.revision, json!({}));
            meta[wire::CLIENT_INFO] = client_info();
            for (key, value) in wire::members(&params["_meta"]) {
                meta[key] = value.clone();
            }
            params["_meta"] = meta;
        }

        self.last_id += 1;
        if params["_meta"]["progressToken"] == UNIQUE_TOKEN {
            params["_meta"]["progressToken"] = self.last_id.into();
        }

        self.open.push(OpenRequest { id: self.last_id, method, is_acknowledged: false, page: 1 });
        Some(Frame::of(wire::request(self.last_id.into(), name, params)))
    }

    /// Subscriptions stay open, so they have a bound of their own.
    fn has_room_for(&self, method: Method) -> bool {
        let subscriptions = self.open.iter().filter(|open| open.method == Method::Listen).count();
        if method == Method::Listen {
            subscriptions < MAX_OPEN_SUBSCRIPTIONS
        } else {
            self.open.len() - subscriptions < MAX_IN_FLIGHT
        }
    }

    fn cancel(&mut self, place: usize) -> Option<Frame> {
        if self.open.get(place)?.method == Method::Initialize {
            return None;
        }
        let cancelled = self.open.remove(place);
        Some(notification(Method::Cancelled, json!({"requestId": cancelled.id})))
    }

    /// Takes a message from the server.
    pub fn receive(&mut self, message: &Value) -> Option<FollowUp> {
        if message["method"] == Method::Acknowledged.name() {
            let subscription = &message["params"]["_meta"][wire::SUBSCRIPTION_ID];
            self.open.iter_mut().find(|open| *subscription == open.id)?.is_acknowledged = true;
        }
        if message["method"].is_string() {
            return None;
        }

        let place = self.open.iter().position(|open| message["id"] == open.id)?;
        let answered = self.open.remove(place);
        let result = message.get("result")?;

        if answered.method == Method::Initialize {
            return Some(FollowUp { action: Action::FinishHandshake, params: Value::Null, page: 0 });
        }
        if answered.page >= MAX_PAGES_FOLLOWED {
            return None;
        }
        Some(FollowUp {
            action: Action::NextPage(answered.method.list()?),
            params: json!({"cursor": result["nextCursor"].as_str()?}),
            page: answered.page + 1,
        })
    }

    pub fn follow_up(&mut self, follow_up: FollowUp) -> Option<Frame> {
        let frame = self.take(follow_up.action, follow_up.params)?;
        if let Action::NextPage(_) = follow_up.action {
            self.open.last_mut()?.page = follow_up.page;
        }
        Some(frame)
    }
}

fn notification(method: Method, params: Value) -> Frame {
    Frame::of(wire::notification(method.name(), params))
}
