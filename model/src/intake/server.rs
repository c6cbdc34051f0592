//! Transitions on what the server sends, chiefly the matching of responses to requests.

use super::{answer, end, http};
use crate::{
    Frame, Method, Oddity, Transport, Unreadable, Via,
    judge::{Judge, Notification, Outcome},
    rules::{
        self,
        server::{asking, batches, jsonrpc, limits, round_trips, sessions, stdio, streams},
    },
    state::{PendingRequest, Purpose},
    wire::{self, RequestId},
};
use serde_json::Value;
use std::time::Duration;

/// An error without an id that comes this soon after a malformed message is taken as the answer to it.
const PROMPT: Duration = Duration::from_millis(200);

/// The HTTP response that a message travelled in.
struct Carrier {
    requests: Vec<RequestId>,
    status: Option<u16>,
    is_refusal: bool,
    is_expiry: bool,
    is_replay: bool,
}

pub(crate) fn received(judge: &mut Judge, frame: &Frame, via: Option<&Via>) {
    if judge.transport() != Transport::Http {
        attribute(judge, frame);
    }
    if let Some(via) = via {
        http::body(judge, via.stream, frame.value());
    }
    let is_message = match via {
        Some(via) => streams::on_frame(judge, via, frame),
        None => stdio::on_line(judge, frame),
    };
    if !is_message {
        return;
    }
    limits::on_frame(judge, frame);
    let stream = via.and_then(|via| judge.connection.streams.open.get(&via.stream));
    let carrier =
        stream.filter(|stream| judge.transport() == Transport::Http || stream.is_refused()).map(|stream| Carrier {
            requests: stream.requests.clone(),
            status: stream.status,
            is_expiry: sessions::is_expiry(stream) && !judge.modern(),
            is_refusal: stream.is_refused(),
            is_replay: matches!(stream.purpose, Purpose::Resume(_)),
        });
    let json = match &frame.json {
        Ok(json) => json,
        Err(Unreadable::Exotic(Some(id), false)) => return drop(end(judge, id, None)),
        Err(Unreadable::TooLarge) => return excuse_oldest(judge, carrier.as_ref()),
        Err(Unreadable::NotUtf8) => return answered_id(frame).map_or((), |id| drop(end(judge, &id, None))),
        Err(_) => return,
    };
    // What a failure of the whole server or session means is decided when its response ends.
    let is_vital = judge.provocation.trigger.is_vital_sign();
    if carrier.as_ref().is_some_and(|carrier| carrier.is_expiry || is_vital && carrier.status == Some(500)) {
        return;
    }
    batches::on_frame(judge, json);
    round_trips::on_frame(judge, frame);
    for (index, message) in wire::messages(json).iter().enumerate() {
        if let Some(name) = message.get("method") {
            jsonrpc::on_envelope(judge, message);
            call(judge, wire::text(name), message, via, carrier.as_ref());
        } else {
            response(judge, index, message, carrier.as_ref());
        }
    }
}

/// The id of the request that a frame answers. The id of a server's own request says nothing of the client's.
fn answered_id(frame: &Frame) -> Option<RequestId> {
    if frame.json == Err(Unreadable::NotUtf8) {
        return answered_id(&frame.lenient());
    }
    let response = wire::messages(frame.value()).first().filter(|message| message.get("method").is_none())?;
    RequestId::of(&response["id"])
}

/// Where all messages share one channel, a frame is laid to the request that it answers, or else to the oldest.
fn attribute(judge: &mut Judge, frame: &Frame) {
    let oldest = || {
        let awaited = judge
            .connection
            .pending_requests()
            .map(|(_, request)| request)
            .filter(|request| request.is_awaited() && !request.method.is_vital_sign());
        awaited.min_by_key(|request| request.order)
    };
    if let Some(request) = answered_id(frame).and_then(|id| judge.connection.pending_request(&id)).or_else(oldest) {
        judge.provocation = request.provocation();
    }
}

/// A message too large to read may have been any response.
fn excuse_oldest(judge: &mut Judge, carrier: Option<&Carrier>) {
    let oldest = judge
        .connection
        .pending_requests()
        .filter(|(_, request)| request.is_awaited())
        .min_by_key(|(_, request)| request.order);
    if let Some(id) = carrier.map_or(oldest.map(|(id, _)| id), |carrier| carrier.requests.first()).cloned() {
        end(judge, &id, None);
    }
}

fn call(judge: &mut Judge, name: &str, message: &Value, via: Option<&Via>, carrier: Option<&Carrier>) {
    let (method, params) = (Method::of(name), &message["params"]);
    jsonrpc::on_params(judge, method, message);
    match message.get("id") {
        Some(id) if !method.is_notification() => {
            rules::on_server_request(judge, id, method, params);
            asking::on_server_request(judge, id, method, params, carrier.and_then(|carrier| carrier.requests.first()));
        }
        _ if carrier.is_some_and(|carrier| carrier.is_replay) => {}
        _ => {
            let carrier = carrier.and_then(|carrier| carrier.requests.first().cloned());
            rules::on_notification(judge, &Notification { method, params, stream: via.map(|via| via.stream), carrier });
        }
    }
}

fn response(judge: &mut Judge, index: usize, message: &Value, carrier: Option<&Carrier>) {
    let outcome = match (message.get("result"), message.get("error")) {
        (Some(result), None | Some(Value::Null)) => Outcome::Result(result),
        (_, Some(error)) => Outcome::Error(error),
        (None, None) => Outcome::Result(&Value::Null),
    };
    let id = RequestId::of(&message["id"]);
    let request = match carrier {
        // The body of a refusal answers its own request, whatever id it bears.
        Some(carrier) if carrier.is_refusal => {
            let open = || carrier.requests.iter().filter(|id| judge.connection.pending.contains_key(id));
            open().find(|open| Some(*open) == id.as_ref()).or(open().next()).cloned()
        }
        Some(carrier)
            if carrier.is_replay && id.as_ref().is_none_or(|id| judge.connection.pending_request(id).is_none()) =>
        {
            None
        }
        _ => correlate(judge, id, message, carrier),
    };
    if let Some(pending) = request.as_ref().and_then(|id| judge.connection.pending_request(id)) {
        judge.provocation = pending.provocation();
    }
    jsonrpc::on_envelope(judge, message);
    if let Some(id) = request {
        if carrier.is_some_and(|carrier| carrier.is_refusal) {
            http::error(judge, &id, message);
        }
        answer(judge, &id, Some(index), outcome, carrier.and_then(|carrier| carrier.status));
    }
}

/// Finds the request that a response is for, and judges its id on the way.
fn correlate(
    judge: &mut Judge,
    id: Option<RequestId>,
    message: &Value,
    carrier: Option<&Carrier>,
) -> Option<RequestId> {
    let own = carrier.filter(|carrier| !carrier.requests.is_empty());
    let is_here = |id: &RequestId| own.is_none_or(|carrier| carrier.requests.contains(id));
    if let Some(id) = id.as_ref().filter(|id| judge.connection.pending.contains_key(id)) {
        jsonrpc::on_matched(judge, id, own.map(|carrier| &carrier.requests[0]).filter(|_| !is_here(id)));
        return Some(id.clone());
    }
    let find = |judge: &Judge, fits: &dyn Fn(&RequestId, &PendingRequest) -> bool, newest: bool| {
        let fitting = judge.connection.pending_requests().filter(|(id, request)| is_here(id) && fits(id, request));
        let found = if newest {
            fitting.max_by_key(|(_, request)| request.order)
        } else {
            fitting.min_by_key(|(_, request)| request.order)
        };
        found.map(|(id, _)| id.clone())
    };
    let code = wire::integer(&message["error"]["code"]);
    let fits_code =
        |_: &RequestId, request: &PendingRequest| code.is_some() && request.oddity.and_then(jsonrpc::code_for) == code;
    if let Some(id) = &id {
        let is_twin = |_: &RequestId, request: &PendingRequest| {
            request.oddity == Some(Oddity::ReusedId) && request.name == id.to_string()
        };
        if let Some(twin) = find(judge, &is_twin, false) {
            return Some(twin);
        }
        let resembles =
            |asked: &RequestId, request: &PendingRequest| asked.resembles(id) && request.cancelled.is_none();
        if let Some(meant) = find(judge, &resembles, false).filter(|_| !judge.connection.may_answer_late(id)) {
            jsonrpc::on_wrong_id(judge, message, Some(&meant));
            return Some(meant);
        }
        // A server that has to give some id, commonly 0, may hit on that of an earlier request.
        let is_made_up = find(judge, &|asked, request| fits_code(asked, request) && !request.has_id, true).is_some()
            && !judge.connection.may_answer_late(id);
        if !is_made_up && jsonrpc::on_late(judge, id) {
            return None;
        }
    }
    let is_fresh = |_: &RequestId, request: &PendingRequest| {
        request.may_go_unanswered()
            && (own.is_some() || !judge.process.has_survived(request.order) || judge.now < request.at + PROMPT)
    };
    // Errors may come out of order, and a message whose id can be read is likely to get it back.
    let lacks_id =
        |id: &RequestId, request: &PendingRequest| fits_code(id, request) && (!request.has_id || request.is_batched);
    if let Some(probe) =
        find(judge, &lacks_id, true).or_else(|| find(judge, &fits_code, true)).or_else(|| find(judge, &is_fresh, true))
    {
        jsonrpc::on_unreadable_id(judge, message, &probe);
        return Some(probe);
    }
    if id.is_none() && own.is_none() && super::notifications::answered(judge, message) {
        return None;
    }
    let meant = find(judge, &|_, request| request.is_awaited(), false);
    jsonrpc::on_wrong_id(judge, message, meant.as_ref());
    // Whether it was meant for the oldest request is a guess, so that one is let off and not judged by it.
    end(judge, &meant?, None);
    None
}
