//! Takes in a frame that the client has sent.

use super::{
    PendingRequest, Provocation, Purpose, Quirks, TransitionKind, activity, classify, handshake,
    liveness::{self, Danger},
    logging, requests, server_requests,
    step::Step,
    streams, subscriptions, tasks,
};
use crate::{Call, Frame, HttpRequest, Message, Method, Oddity, StreamId, Trigger, Unreadable, wire::RequestId};
use serde_json::Value;

/// Frameworks refuse bodies from about this size, and may.
const LARGE: usize = 64 << 10;

/// How the messages of one frame were sent.
#[derive(Clone, Copy, Default)]
struct Framing {
    stream: Option<StreamId>,
    /// What is odd about the frame or its headers, whatever its messages say.
    oddity: Option<Oddity>,
    quirks: Quirks,
    is_batched: bool,
}

pub(super) fn on_frame<'e>(step: &mut Step<'_, 'e>, frame: &'e Frame, http: Option<&HttpRequest>) {
    let Some(http) = http else {
        on_body(step, frame, &mut Framing::default());
        return;
    };

    let (oddity, quirks) = classify::headers(step, http, frame.value());
    let mut framing = Framing { stream: Some(http.stream), oddity, quirks, is_batched: false };

    let purpose = if http.verb != http::Method::POST && frame.json == Err(Unreadable::Blank) {
        let trigger = oddity.map_or(Trigger::HttpRequest, Trigger::Odd);
        provoke(step, Provocation::of(trigger, step.mark), Some(Danger::Race));
        streams::purpose_without_body(step, http)
    } else {
        on_body(step, frame, &mut framing)
    };

    streams::open(step, http, purpose, framing.oddity, quirks);
}

fn on_body<'e>(step: &mut Step<'_, 'e>, frame: &'e Frame, framing: &mut Framing) -> Purpose {
    let (oddity, id) = match &frame.json {
        Ok(Value::Array(members)) if members.is_empty() => (Oddity::EmptyBatch, None),
        Ok(Value::Array(members)) => return on_batch(step, members, framing),
        Ok(message) => {
            if frame.bytes.len() > LARGE {
                framing.oddity.get_or_insert(Oddity::BeyondLimits);
            }
            return on_message(step, message, *framing);
        }
        Err(Unreadable::NotUtf8) => (Oddity::InvalidUtf8, RequestId::of(&frame.lenient().value()["id"])),
        Err(Unreadable::Exotic(id, _)) => (Oddity::BeyondLimits, id.clone()),
        Err(Unreadable::TooLarge | Unreadable::Blank) => (Oddity::BeyondLimits, None),
        Err(Unreadable::NotJson) => (Oddity::InvalidJson, None),
    };

    on_junk(step, oddity, id, *framing)
}

fn on_batch<'e>(step: &mut Step<'_, 'e>, members: &'e [Value], framing: &mut Framing) -> Purpose {
    framing.is_batched = true;
    if !step.revision().has_batches() {
        framing.oddity.get_or_insert(Oddity::UnsupportedBatch);
    }

    let mut purposes = Vec::new();
    for member in members {
        purposes.push(on_message(step, member, *framing));
        step.show_transitions();
    }

    if purposes.contains(&Purpose::Requests) {
        step.emit(TransitionKind::BatchSent);
        return Purpose::Requests;
    }

    // Where there are no batches the array itself may be refused, whatever it holds.
    if framing.oddity == Some(Oddity::UnsupportedBatch) && !purposes.contains(&Purpose::Junk) {
        return on_junk(step, Oddity::UnsupportedBatch, None, Framing { oddity: None, ..*framing });
    }
    purposes[0]
}

fn on_message<'e>(step: &mut Step<'_, 'e>, json: &'e Value, framing: Framing) -> Purpose {
    match Message::decode_strictly(json) {
        Message::Request { id: Some(id), call } => on_request(step, id, call, framing),
        Message::Notification(call) => on_notification(step, call, framing),
        Message::Response { id, .. } => on_response(step, id, &json["result"], framing),
        Message::Request { id, .. } | Message::Malformed { id } => on_junk(step, Oddity::InvalidEnvelope, id, framing),
    }
}

fn on_request<'e>(step: &mut Step<'_, 'e>, id: RequestId, call: Call<'e>, framing: Framing) -> Purpose {
    let mut request = classify::request(step, &id, call);

    request.oddity = match (framing.oddity, request.oddity) {
        // Of two versions that differ, one has to be the wrong one.
        (Some(Oddity::WrongVersionHeader), Some(Oddity::UnsupportedVersion)) => framing.oddity,
        (Some(_), Some(own)) if own.is_malformed() => Some(Oddity::Several),
        (outer, own) => outer.or(own),
    };

    begin(step, Some(id), request, call.params, framing);
    Purpose::Requests
}

/// What is not a message is kept in flight like a request, since a server may answer it with an error.
fn on_junk(step: &mut Step, oddity: Oddity, id: Option<RequestId>, framing: Framing) -> Purpose {
    let mut request = PendingRequest::new(step, Method::Other);
    request.oddity = Some(if framing.oddity.is_some() { Oddity::Several } else { oddity });

    begin(step, id, request, &Value::Null, framing);
    Purpose::Junk
}

/// Puts a request in flight, and hands it to each part of the state that it can change.
fn begin<'e>(
    step: &mut Step<'_, 'e>,
    id: Option<RequestId>,
    mut request: Box<PendingRequest>,
    params: &'e Value,
    framing: Framing,
) {
    request.is_batched = framing.is_batched;
    request.stream = framing.stream;
    request.quirks = framing.quirks;
    let id = step.connection.requests.claim_id(id, &mut request);

    let is_dangerous = request.is_batched || request.is_malformed();
    let only_checks_for_life = request.method.is_vital_sign() && !is_dangerous;
    if only_checks_for_life && step.connection.latest.mark.is_some() {
        liveness::on_sent(step, request.provocation(), None);
    } else {
        provoke(step, request.provocation(), is_dangerous.then_some(Danger::Malformed));
    }

    request.stamp = activity::on_request(step, &request);
    handshake::on_request(step, &request, params);
    logging::on_request(step, &request);
    subscriptions::on_request(step, &id, &request, params);
    tasks::on_request(step, &request);

    step.connection.requests.insert(id.clone(), request);
    step.emit(TransitionKind::RequestSent { id, params });
}

fn on_notification(step: &mut Step, notification: Call, framing: Framing) -> Purpose {
    let method = notification.method;
    let oddity = framing.oddity.or(classify::notification(step, notification));

    let (trigger, danger) = match oddity {
        Some(oddity) => (Trigger::Odd(oddity), Some(Danger::Malformed)),
        None if framing.is_batched => (Trigger::Batch, Some(Danger::Malformed)),
        None if method == Method::Initialized => (Trigger::Method(method), None),
        None => (Trigger::Method(method), Some(Danger::Race)),
    };
    provoke(step, Provocation::of(trigger, step.mark), danger);
    requests::on_notification_sent(step);

    match method {
        Method::Initialized => handshake::on_initialized(step),
        Method::RootsChanged if oddity.is_none() => handshake::on_roots_changed(step),
        Method::Cancelled if let Some(id) = RequestId::of(&notification.params["requestId"]) => {
            requests::on_cancellation(step, &id);
        }
        _ => {}
    }

    step.emit(TransitionKind::NotificationSent { method, oddity });
    Purpose::Notification
}

fn on_response<'e>(step: &mut Step<'_, 'e>, id: Option<RequestId>, result: &'e Value, framing: Framing) -> Purpose {
    let was_awaited = id.is_some_and(|id| server_requests::on_response(step, id, result));
    if !was_awaited {
        return on_junk(step, Oddity::StrayResponse, None, framing);
    }

    step.provocation = Provocation::of(Trigger::Response, step.mark);
    Purpose::Response
}

/// Counts a message as sent, and as the cause of whatever the server does that has no other.
fn provoke(step: &mut Step, provocation: Provocation, danger: Option<Danger>) {
    step.connection.latest = provocation.clone();
    liveness::on_sent(step, provocation, danger);
}
