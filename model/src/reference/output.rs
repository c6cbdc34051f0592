//! Outgoing messages. All of them pass through one place, where the tweaks in force are applied.

use super::{
    Health,
    server::{Call, Job, Turn},
    tweak::{Act, FLOOD, On, Tweak, parse},
};
use crate::{
    ConnectionId, ListKind, Method, Oddity, Revision,
    wire::{self, RequestId},
};
use serde_json::{Value, json};
use std::time::Duration;

const TTL_MS: u64 = 5000;

/// A message for a client.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    pub connection: ConnectionId,
    /// The client's request that it answers, or travels with.
    pub request: Option<RequestId>,
    pub message: Value,
    pub(super) is_answer: bool,
    /// The HTTP status that it calls for, where that is not a plain success.
    pub(super) status: Option<u16>,
    pub(super) manner: Manner,
}

/// How a transport is to deliver a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Manner {
    #[default]
    Proper,
    Indented,
    Latin1,
    AsPlainText,
    /// As an event, where plain JSON is usual.
    Streamed,
    /// In an event that is not named `message`.
    Misnamed,
    OnGet,
    AlsoOnGet,
    /// On the stream of another request, if there is one.
    Astray,
    /// Only to a client that resumes the stream.
    Postponed,
    /// On a stream that then stays open.
    LeftOpen,
}

impl Output {
    /// The message as it goes on the wire, without a final newline.
    pub fn bytes(&self) -> Vec<u8> {
        match (&self.message, self.manner) {
            (Value::String(text), _) => text.clone().into_bytes(),
            (message, Manner::Indented) => format!("{message:#}").into_bytes(),
            (message, Manner::Latin1) => message.to_string().chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect(),
            (message, _) => serde_json::to_vec(message).expect("a Value always serializes"),
        }
    }
}

/// Why a message goes out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    Answer(Option<Oddity>),
    Batch,
    Sent(Method),
    Heard,
}

impl On {
    fn matches(self, occasion: Occasion, call: &Call, message: &Value) -> bool {
        let is_ordinary = occasion == Occasion::Answer(None);
        let is_greeting = is_ordinary && matches!(call.method, Method::Initialize | Method::Discover);
        match self {
            Self::Greeting => is_greeting,
            Self::Answer => matches!(occasion, Occasion::Answer(_)) && !is_greeting,
            Self::Reply(method) => is_ordinary && call.method == method,
            Self::About(key) => is_ordinary && call.method.takes_input() && call.subject() == key,
            Self::Odd(oddity) => occasion == Occasion::Answer(Some(oddity)),
            Self::OddFor(oddity, method) => occasion == Occasion::Answer(Some(oddity)) && call.method == method,
            Self::Rejection(tool) => {
                occasion == Occasion::Answer(Some(Oddity::InvalidArguments)) && call.subject() == tool
            }
            Self::NewTask(tool) => {
                call.subject() == tool && crate::task::created(&message["result"], call.revision).is_some()
            }
            Self::Interim => message["result"]["resultType"] == "input_required",
            Self::Batch => occasion == Occasion::Batch,
            Self::Sent(method) => occasion == Occasion::Sent(method),
            Self::Change => {
                let lists = ListKind::ALL.map(ListKind::notification).into_iter();
                lists.chain([Method::ResourceUpdated]).any(|method| occasion == Occasion::Sent(method))
            }
            Self::Heard(method) => occasion == Occasion::Heard && call.method == method,
            Self::Bare(_) => false,
        }
    }
}

pub(super) fn server_info() -> Value {
    json!({"name": "mcproof-reference", "version": env!("CARGO_PKG_VERSION")})
}

/// The response that bears a result, with what a stateless result has to have.
fn success(call: &Call, mut result: Value) -> Value {
    if call.revision.is_modern() {
        result["_meta"][wire::SERVER_INFO] = server_info();
        if result.get("resultType").is_none() {
            result["resultType"] = "complete".into();
            if call.method.is_cacheable() {
                let is_private = matches!(call.method, Method::ListResources) || result["cacheScope"] == "private";
                result["cacheScope"] = if is_private { "private" } else { "public" }.into();
                result["ttlMs"] = TTL_MS.into();
            }
        }
    } else if let Some(members) = result.as_object_mut() {
        members.remove("cacheScope");
    }
    wire::result(call.id.clone(), result)
}

/// An error response. Where the id could not be read, it is null or absent as the revision has it.
pub(super) fn failure(id: &Value, revision: Revision, code: i64, complaint: &str) -> Value {
    let mut message = wire::error(id.clone(), code, complaint);
    if id.is_null() && revision >= Revision::V2025_11_25 {
        super::tweak::remove(&mut message, "/id");
    }
    message
}

fn status_of(occasion: Occasion, call: &Call, message: &Value) -> Option<u16> {
    match wire::integer(&message["error"]["code"])? {
        _ if call.id.is_null() => Some(400),
        _ if occasion == Occasion::Answer(Some(Oddity::InvalidEnvelope)) => Some(400),
        _ if !call.revision.is_modern() => None,
        wire::METHOD_NOT_FOUND => Some(404),
        wire::HEADER_MISMATCH | wire::MISSING_CAPABILITY | wire::UNSUPPORTED_VERSION => Some(400),
        _ => matches!(occasion, Occasion::Answer(Some(oddity)) if oddity.is_malformed()).then_some(400),
    }
}

impl Turn<'_> {
    pub fn answer(&mut self, call: &Call, result: Value) {
        self.answer_odd(call, None, result);
    }

    pub fn answer_odd(&mut self, call: &Call, oddity: Option<Oddity>, result: Value) {
        self.emit(call, Occasion::Answer(oddity), success(call, result));
    }

    pub fn refuse(&mut self, call: &Call, oddity: Oddity, code: i64, complaint: &str) {
        self.emit(call, Occasion::Answer(Some(oddity)), failure(&call.id, call.revision, code, complaint));
    }

    pub fn refuse_with(&mut self, call: &Call, oddity: Option<Oddity>, code: i64, complaint: &str, data: Value) {
        let mut message = failure(&call.id, call.revision, code, complaint);
        message["error"]["data"] = data;
        self.emit(call, Occasion::Answer(oddity), message);
    }

    /// Sends a notification that travels with the call.
    pub fn notify(&mut self, call: &Call, method: Method, params: Value) {
        self.emit(call, Occasion::Sent(method), wire::notification(method.name(), params));
    }

    pub fn emit(&mut self, call: &Call, occasion: Occasion, message: Value) {
        let tweaks: Vec<_> = (self.setup.tweaks.iter().copied())
            .filter(|tweak| match tweak {
                Tweak::Patch(on, _) | Tweak::Act(on, _) | Tweak::Status(on, _) => on.matches(occasion, call, &message),
                _ => false,
            })
            .collect();
        let mut output = Output {
            connection: call.connection,
            request: RequestId::of(&call.id),
            message,
            is_answer: !matches!(occasion, Occasion::Sent(_)),
            status: None,
            manner: Manner::Proper,
        };
        let (mut delay, mut sequel) = (None, Vec::new());
        for tweak in tweaks {
            match tweak {
                Tweak::Patch(_, patch) => patch.apply(&mut output.message, &call.params),
                Tweak::Status(_, status) => output.status = Some(*status),
                Tweak::Act(_, act) => delay = self.act(act, call, &mut output, &mut sequel).or(delay),
                _ => {}
            }
        }
        output.status = output.status.or(status_of(occasion, call, &output.message));
        for output in [output].into_iter().chain(sequel).filter(|output| !output.message.is_null()) {
            match delay {
                Some(millis) => self.schedule(Duration::from_millis(millis), Job::Send(output)),
                None => self.put(output),
            }
        }
    }

    /// Returns the milliseconds by which the message is to be held back.
    fn act(&mut self, act: &Act, call: &Call, output: &mut Output, sequel: &mut Vec<Output>) -> Option<u64> {
        match act {
            Act::Drop => output.message = Value::Null,
            Act::Succeed(result) => output.message = success(call, parse(result)),
            Act::Precede(json) => self.put(Output { message: parse(json), is_answer: false, ..output.clone() }),
            Act::Repeat => sequel.push(output.clone()),
            Act::Flood => sequel.extend(std::iter::repeat_n(output.clone(), FLOOD as usize)),
            Act::Follow(patch) => {
                let mut copy = output.clone();
                patch.apply(&mut copy.message, &call.params);
                sequel.push(copy);
            }
            Act::Delay(millis) => return Some(*millis),
            Act::Jitter(millis) => return Some(self.draw() % (millis + 1)),
            Act::Coalesce(millis) => {
                if self.state.timers.iter().any(|(_, job)| matches!(job, Job::Send(held) if held == output)) {
                    output.message = Value::Null;
                }
                return Some(*millis);
            }
            Act::Deliver(manner) => output.manner = *manner,
            Act::Cause(write) => self.write(write),
            Act::CryWolf => self.announce_everything(),
            Act::Crash => self.state.health = Health::Crashed,
            Act::Hang => self.state.health = Health::Hung,
        }
        None
    }

    pub fn put(&mut self, output: Output) {
        if self.state.health == Health::Serving {
            self.outputs.push(output);
        }
    }
}
