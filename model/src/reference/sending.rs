//! Sends messages. All of them pass through [`Turn::send`], where the tweaks in force are applied.

use super::{
    Health, Output,
    handlers::changes,
    output::Delivery,
    request::{Request, ServerRequest},
    timers::Job,
    turn::Turn,
    tweak::{self, Act, FLOOD_MESSAGES, Occasion, Tweak},
};
use crate::{
    Method, Oddity, Revision,
    wire::{self, RequestId},
};
use http::StatusCode;
use serde_json::{Value, json};
use std::time::Duration;

/// How long a client may cache a result.
const CACHE_TTL_MS: u64 = 5000;

/// A message while the tweaks work on it.
struct Draft {
    output: Output,
    /// Further messages that go out right after it.
    followers: Vec<Output>,
    delay: Option<Duration>,
}

impl Turn<'_> {
    pub fn answer(&mut self, request: &Request, result: Value) {
        self.answer_odd(request, None, result);
    }

    /// Answers with a result. The oddity says what is wrong with the request, so that a tweak can pick the response.
    pub fn answer_odd(&mut self, request: &Request, oddity: Option<Oddity>, result: Value) {
        self.send(request, Occasion::Response(oddity), result_response(request, result));
    }

    /// Answers an ordinary request with an error.
    pub fn fail(&mut self, request: &Request, code: i64, reason: &str) {
        self.send(request, Occasion::Response(None), error_response(&request.id, request.revision, code, reason));
    }

    /// Answers an odd request with an error.
    pub fn refuse(&mut self, request: &Request, oddity: Oddity, code: i64, reason: &str) {
        let response = error_response(&request.id, request.revision, code, reason);
        self.send(request, Occasion::Response(Some(oddity)), response);
    }

    pub fn refuse_with_data(
        &mut self,
        request: &Request,
        oddity: Option<Oddity>,
        code: i64,
        reason: &str,
        data: Value,
    ) {
        let mut response = error_response(&request.id, request.revision, code, reason);
        response["error"]["data"] = data;
        self.send(request, Occasion::Response(oddity), response);
    }

    /// Sends a notification that belongs to the request.
    pub fn notify(&mut self, request: &Request, method: Method, params: Value) {
        self.send(request, Occasion::Sent(method), wire::notification(method.name(), params));
    }

    /// Sends a request of the server's own that belongs to the client's request, and returns its id.
    pub fn ask_client(&mut self, request: &Request, own: &ServerRequest) -> i64 {
        let client = self.client_mut(request.connection);
        client.requests_sent += 1;
        let id = client.requests_sent;

        let message = wire::request(id.into(), own.method.name(), own.params.clone());
        self.send(request, Occasion::Sent(own.method), message);
        id
    }

    /// Applies the tweaks that pick the message, and sends it unless it is then null.
    pub fn send(&mut self, request: &Request, occasion: Occasion, message: Value) {
        // All are picked before any is applied, so that one tweak cannot hide the message from the next.
        let picked: Vec<_> =
            self.setup.tweaks.iter().filter(|tweak| tweak.picks(occasion, request, &message)).collect();

        let output = Output {
            connection: request.connection,
            request: RequestId::of(&request.id),
            message,
            is_response: !matches!(occasion, Occasion::Sent(_)),
            status: None,
            delivery: Delivery::Proper,
        };
        let mut draft = Draft { output, followers: Vec::new(), delay: None };
        for tweak in picked {
            match tweak {
                Tweak::Patch(_, patch) => patch.apply(&mut draft.output.message, &request.params),
                Tweak::Status(_, status) => draft.output.status = Some(tweak::status_code(*status)),
                Tweak::Act(_, act) => self.apply(act, request, &mut draft),
                _ => {}
            }
        }
        if draft.output.status.is_none() {
            draft.output.status = error_status(occasion, request, &draft.output.message);
        }

        for output in std::iter::once(draft.output).chain(draft.followers) {
            if output.message.is_null() {
                continue;
            }
            match draft.delay {
                Some(delay) => self.schedule(delay, Job::Send(output)),
                None => self.send_as_is(output),
            }
        }
    }

    pub fn send_as_is(&mut self, output: Output) {
        if self.state.health == Health::Serving {
            self.outputs.push(output);
        }
    }

    fn apply(&mut self, act: &Act, request: &Request, draft: &mut Draft) {
        let output = &mut draft.output;
        match act {
            Act::Drop => output.message = Value::Null,
            Act::SucceedWith(result) => output.message = result_response(request, tweak::parse(result)),
            Act::SendBefore(json) => {
                self.send_as_is(Output { message: tweak::parse(json), is_response: false, ..output.clone() });
            }
            Act::Repeat => draft.followers.push(output.clone()),
            Act::Flood => draft.followers.extend(std::iter::repeat_n(output.clone(), FLOOD_MESSAGES as usize)),
            Act::SendCopyAfter(patch) => {
                let mut copy = output.clone();
                patch.apply(&mut copy.message, &request.params);
                draft.followers.push(copy);
            }
            Act::DelayMs(millis) => draft.delay = Some(Duration::from_millis(*millis)),
            Act::JitterMs(millis) => draft.delay = Some(Duration::from_millis(self.next_random() % (millis + 1))),
            Act::CoalesceMs(millis) => {
                if self.state.timers.jobs().any(|job| matches!(job, Job::Send(waiting) if waiting == output)) {
                    output.message = Value::Null;
                }
                draft.delay = Some(Duration::from_millis(*millis));
            }
            Act::Deliver(delivery) => output.delivery = *delivery,
            Act::Cause(write) => changes::write(self, write),
            Act::AnnounceEverything => changes::announce_everything(self),
            Act::Crash => self.state.health = Health::Crashed,
            Act::Hang => self.state.health = Health::Hung,
        }
    }
}

pub(super) fn server_info() -> Value {
    json!({"name": "mcproof-reference", "version": env!("CARGO_PKG_VERSION")})
}

/// The response that holds a result, with the members that the request's era wants and none that it lacks.
fn result_response(request: &Request, mut result: Value) -> Value {
    if request.revision.is_modern() {
        add_stateless_members(request.method, &mut result);
    } else {
        tweak::remove(&mut result, "/cacheScope");
    }
    wire::result(request.id.clone(), result)
}

fn add_stateless_members(method: Method, result: &mut Value) {
    result["_meta"][wire::SERVER_INFO] = server_info();
    if result.get("resultType").is_some() {
        return;
    }

    result["resultType"] = "complete".into();
    if method.is_cacheable() {
        // The list of resources differs by caller.
        let is_private = method == Method::ListResources || result["cacheScope"] == "private";
        result["cacheScope"] = if is_private { "private" } else { "public" }.into();
        result["ttlMs"] = CACHE_TTL_MS.into();
    }
}

/// Where the request's id could not be read, the response's is null or absent as the revision has it.
pub(super) fn error_response(id: &Value, revision: Revision, code: i64, reason: &str) -> Value {
    let mut response = wire::error(id.clone(), code, reason);
    if id.is_null() && revision >= Revision::V2025_11_25 {
        tweak::remove(&mut response, "/id");
    }
    response
}

/// The HTTP status for a message, if it is an error that does not go out under 200.
fn error_status(occasion: Occasion, request: &Request, message: &Value) -> Option<StatusCode> {
    let code = wire::integer(&message["error"]["code"])?;
    let oddity = occasion.oddity();
    if request.id.is_null() || oddity == Some(Oddity::InvalidEnvelope) {
        return Some(StatusCode::BAD_REQUEST);
    }
    if !request.revision.is_modern() {
        return None;
    }

    match code {
        wire::METHOD_NOT_FOUND => Some(StatusCode::NOT_FOUND),
        wire::HEADER_MISMATCH | wire::MISSING_CAPABILITY | wire::UNSUPPORTED_VERSION => Some(StatusCode::BAD_REQUEST),
        _ if oddity.is_some_and(Oddity::is_malformed) => Some(StatusCode::BAD_REQUEST),
        _ => None,
    }
}
