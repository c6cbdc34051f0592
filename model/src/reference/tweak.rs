//! The vocabulary in which faults and variations are written.

use super::{output::Delivery, request::Request, state::Write, switch::Switch, world::Presence};
use crate::{Capability, ListKind, Method, Oddity, limits::BURST, task, wire};
use http::StatusCode;
use serde_json::Value;

/// The size of a flood. Each second adds to what a server may send, so this leaves room for a client that reads slowly.
pub(super) const FLOOD_MESSAGES: u32 = 2 * BURST;

/// One departure from the default server.
#[derive(Debug)]
pub(super) enum Tweak {
    /// Edits outgoing messages.
    Patch(On, Patch),
    /// Changes what happens when a message goes out.
    Act(On, Act),
    /// Sends outgoing messages under this HTTP status.
    Status(On, u16),
    /// Edits the definition of the tool, resource, template or prompt with this name or URI.
    Redefine(&'static str, Patch),
    /// Changes when the entry with this name or URI exists.
    Show(&'static str, Presence),
    /// Makes this name or URI differ from one process to the next.
    RenameInEachProcess(&'static str),
    /// Neither advertises nor serves a feature. By itself this is legal.
    Withhold(Capability),
    /// Serves an HTTP request that is odd in this way.
    Overlook(Oddity),
    /// Edits this header of any HTTP response that has it. An empty value removes it.
    Header(&'static str, fn(&str) -> String),
    /// Edits the protected resource metadata.
    Metadata(Patch),
    Switch(Switch),
}

/// Which outgoing messages a tweak is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum On {
    /// The result of `initialize` or `server/discover`.
    Handshake,
    /// Any other response.
    AnyResponse,
    /// The response to an ordinary request with this method.
    ResponseTo(Method),
    /// The response to an ordinary request for this tool, resource or prompt.
    ResponseAbout(&'static str),
    /// The response to a message that is odd in this way.
    ResponseToOdd(Oddity),
    /// The same, for one method alone.
    ResponseToOddUse(Oddity, Method),
    /// This tool's refusal of its arguments.
    ArgumentsRefusedBy(&'static str),
    /// The result that announces a task of this tool.
    NewTask(&'static str),
    /// An `input_required` result.
    InputRequired,
    /// The responses to a batch, as an array; null where there are none.
    BatchResponse,
    /// A notification or request from the server.
    Sent(Method),
    /// A notification that a list or a resource has changed.
    ChangeNotification,
    /// The reaction to a client's notification, which is null unless a patch makes it something.
    ReactionTo(Method),
    /// An HTTP response that holds no JSON-RPC message. Only its status can be changed.
    HttpOnly(Exchange),
}

/// The HTTP exchanges in which the server sends no JSON-RPC message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exchange {
    PostedNotification,
    PostedResponse,
    Get,
    Metadata,
    InsufficientScope,
}

/// An edit of a JSON value.
#[derive(Debug)]
pub(super) enum Patch {
    /// Puts this JSON at this pointer.
    Set(&'static str, &'static str),
    Remove(&'static str),
    /// Makes a response an error with this code.
    ErrorCode(i64),
    /// Any other edit, given the params of the client's message. A message that is made null is not sent.
    Edit(fn(&mut Value, &Value)),
}

/// What happens when a message goes out.
#[derive(Debug)]
pub(super) enum Act {
    Drop,
    /// Answers with this result instead.
    SucceedWith(&'static str),
    /// Sends this JSON first. A string goes out as bare text.
    SendBefore(&'static str),
    Repeat,
    /// Sends the message more often than any burst may.
    Flood,
    /// Sends an edited copy afterwards.
    SendCopyAfter(Patch),
    /// Sends the message so much later. With 0, it follows the response.
    DelayMs(u64),
    /// Delays the message by a random time up to this.
    JitterMs(u64),
    /// Delays the message, and drops it if an equal one is already waiting.
    CoalesceMs(u64),
    Deliver(Delivery),
    /// Changes the data too.
    Cause(Write),
    /// Announces a change of every list and resource, and changes nothing.
    AnnounceEverything,
    Crash,
    Hang,
}

/// Why a message goes out. An [`On`] picks messages by it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// It answers a request, which may have been odd.
    Response(Option<Oddity>),
    BatchResponse,
    /// It is a notification or request of the server's.
    Sent(Method),
    /// It follows a client's notification.
    Reaction,
}

impl Occasion {
    pub fn oddity(self) -> Option<Oddity> {
        match self {
            Self::Response(oddity) => oddity,
            _ => None,
        }
    }
}

impl Tweak {
    /// Whether the tweak is about this outgoing message.
    pub fn picks(&self, occasion: Occasion, request: &Request, message: &Value) -> bool {
        match self {
            Self::Patch(on, _) | Self::Act(on, _) | Self::Status(on, _) => on.picks(occasion, request, message),
            _ => false,
        }
    }
}

impl On {
    fn picks(self, occasion: Occasion, request: &Request, message: &Value) -> bool {
        let is_ordinary = occasion == Occasion::Response(None);
        let is_handshake = is_ordinary && matches!(request.method, Method::Initialize | Method::Discover);
        let is_odd = |oddity| occasion.oddity() == Some(oddity);
        let result = &message["result"];

        match self {
            Self::Handshake => is_handshake,
            Self::AnyResponse => matches!(occasion, Occasion::Response(_)) && !is_handshake,
            Self::ResponseTo(method) => is_ordinary && request.method == method,
            Self::ResponseAbout(subject) => is_ordinary && request.method.takes_input() && request.subject() == subject,
            Self::ResponseToOdd(oddity) => is_odd(oddity),
            Self::ResponseToOddUse(oddity, method) => is_odd(oddity) && request.method == method,
            Self::ArgumentsRefusedBy(tool) => is_odd(Oddity::InvalidArguments) && request.subject() == tool,
            Self::NewTask(tool) => request.subject() == tool && task::created(result, request.revision).is_some(),
            Self::InputRequired => result["resultType"] == "input_required",
            Self::BatchResponse => occasion == Occasion::BatchResponse,
            Self::Sent(method) => occasion == Occasion::Sent(method),
            Self::ChangeNotification => matches!(occasion, Occasion::Sent(method) if announces_change(method)),
            Self::ReactionTo(method) => occasion == Occasion::Reaction && request.method == method,
            Self::HttpOnly(_) => false,
        }
    }
}

fn announces_change(method: Method) -> bool {
    method == Method::ResourceUpdated || ListKind::ALL.iter().any(|kind| kind.notification() == method)
}

impl Patch {
    pub fn apply(&self, message: &mut Value, params: &Value) {
        match self {
            Self::Set(pointer, json) => set(message, pointer, parse(json)),
            Self::Remove(pointer) => remove(message, pointer),
            Self::ErrorCode(code) if message.get("error").is_some() => message["error"]["code"] = (*code).into(),
            Self::ErrorCode(code) => *message = wire::error(message["id"].take(), *code, "The request failed."),
            Self::Edit(edit) => edit(message, params),
        }
    }
}

pub(super) fn parse(json: &str) -> Value {
    serde_json::from_str(json).expect("a tweak holds valid JSON")
}

pub(super) fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).expect("a tweak's status has three digits")
}

fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// Creates any objects that are missing on the way. Where another patch has taken the way away, nothing happens.
fn set(root: &mut Value, pointer: &str, value: Value) {
    let place = pointer.split('/').skip(1).try_fold(root, |parent, step| match parent {
        Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        Value::Object(_) | Value::Null => Some(&mut parent[unescape(step)]),
        _ => None,
    });
    if let Some(place) = place {
        *place = value;
    }
}

pub(super) fn remove(root: &mut Value, pointer: &str) {
    if let Some((parent, step)) = pointer.rsplit_once('/')
        && let Some(Value::Object(members)) = root.pointer_mut(parent)
    {
        members.remove(&unescape(step));
    }
}
