//! Takes in a frame that the server has sent.

use super::{
    OddBatches, ProgressMatch, Purpose, SubscriptionMatch, TransitionKind, catalog, requests, server_requests,
    step::Step, streams, subscriptions, tasks,
};
use crate::{
    Call, Frame, Message, Method, Oddity, Outcome, StreamId, Transport, Unreadable, Via,
    wire::{self, RequestId},
};
use serde_json::Value;

/// A notification from the server, with what it belongs to.
#[derive(Debug)]
pub struct Notification<'e> {
    pub method: Method,
    pub params: &'e Value,
    /// The HTTP response that it came in.
    pub stream: Option<StreamId>,
    /// The request which that response is to.
    pub carrier: Option<RequestId>,
    pub(crate) progress: Option<ProgressMatch>,
    pub(crate) subscription: Option<SubscriptionMatch>,
}

/// The HTTP response that a frame came in, where that says which requests it is for.
#[derive(Default)]
struct Carrier {
    requests: Vec<RequestId>,
    status: Option<u16>,
    is_refusal: bool,
    /// It says that the session has expired.
    is_expiry: bool,
    /// It resumes an earlier stream.
    is_replay: bool,
}

pub(super) fn on_frame<'e>(step: &mut Step<'_, 'e>, frame: &'e Frame, via: Option<&'e Via>) {
    if step.transport() != Transport::Http {
        find_provocation(step, frame);
    }

    let is_message = match via {
        Some(via) => streams::on_frame(step, via, frame),
        None => on_line(step, frame),
    };
    if !is_message {
        return;
    }
    step.emit(TransitionKind::FrameReceived(frame));

    let stream = via.map(|via| via.stream);
    let carrier = carrier_of(step, stream);
    let Ok(json) = &frame.json else { return on_unreadable(step, frame, carrier.as_ref()) };
    let carrier = carrier.unwrap_or_default();

    // What a failure of the whole server or session means is decided when its HTTP response ends.
    let fails_check_for_life = step.provocation.trigger.is_vital_sign() && carrier.status == Some(500);
    if carrier.is_expiry || fails_check_for_life {
        return;
    }

    let odd_batches = if json.is_array() { odd_batches(step) } else { OddBatches::default() };
    step.emit(TransitionKind::FrameParsed { frame, odd_batches });

    for message in wire::messages(json) {
        // What came before this member of a batch is judged without it.
        if json.is_array() {
            step.show_transitions();
        }
        on_message(step, message, stream, &carrier);
    }
}

/// Where all messages share one channel, a frame reacts to the request that it answers, or else to the oldest one.
fn find_provocation(step: &mut Step, frame: &Frame) {
    let requests = &step.connection.requests;
    let answered = answered_id(frame).and_then(|id| requests.pending(&id));

    if let Some(request) = answered.or_else(|| requests.oldest_at_work()) {
        step.provocation = request.provocation();
    }
}

/// The id of the request that a frame answers. The id of a server's own request says nothing of the client's.
fn answered_id(frame: &Frame) -> Option<RequestId> {
    if frame.json == Err(Unreadable::NotUtf8) {
        return answered_id(&frame.lenient());
    }

    match Message::decode(wire::messages(frame.value()).first()?) {
        Message::Response { id, .. } | Message::Malformed { id } => id,
        Message::Request { .. } | Message::Notification(_) => None,
    }
}

/// Says whether a line on stdout is meant as a message.
fn on_line<'e>(step: &mut Step<'_, 'e>, frame: &'e Frame) -> bool {
    let looks_like_message = |json: &Value| {
        json.get("jsonrpc").is_some()
            || RequestId::of(&json["id"]).is_some_and(|id| step.connection.requests.is_pending(&id))
            || wire::text(&json["method"]).starts_with("notifications/")
    };

    let is_message = match &frame.json {
        Ok(json) => wire::messages(json).iter().all(looks_like_message),
        Err(Unreadable::NotUtf8) => frame.bytes.starts_with(b"{"),
        Err(Unreadable::Exotic(..) | Unreadable::TooLarge) => true,
        Err(Unreadable::Blank | Unreadable::NotJson) => false,
    };

    step.emit(TransitionKind::Line { frame, is_message });
    is_message
}

/// On HTTP+SSE one stream carries everything, so only the refusal of a POST is about particular requests.
fn carrier_of(step: &Step, stream: Option<StreamId>) -> Option<Carrier> {
    let stream = step.connection.streams.get(stream?)?;
    if step.transport() != Transport::Http && !stream.is_refused() {
        return None;
    }

    Some(Carrier {
        requests: stream.requests.clone(),
        status: stream.status,
        is_refusal: stream.is_refused(),
        is_expiry: stream.is_session_expiry() && !step.is_modern(),
        is_replay: matches!(stream.purpose, Purpose::Resume(_)),
    })
}

/// Excuses the request that a frame may have answered, if the frame cannot be parsed.
fn on_unreadable(step: &mut Step, frame: &Frame, carrier: Option<&Carrier>) {
    let answered = match &frame.json {
        Err(Unreadable::Exotic(id, false)) => id.clone(),
        Err(Unreadable::NotUtf8) => answered_id(frame),
        // A message that is too large to read may have been any response.
        Err(Unreadable::TooLarge) => match carrier {
            Some(carrier) => carrier.requests.first().cloned(),
            None => oldest_awaited(step),
        },
        _ => None,
    };

    if let Some(id) = answered {
        requests::excuse(step, &id);
    }
}

fn oldest_awaited(step: &Step) -> Option<RequestId> {
    let awaited = step.connection.pending_requests().filter(|(_, request)| request.is_awaited());
    awaited.min_by_key(|(_, request)| request.order).map(|(id, _)| id.clone())
}

fn odd_batches(step: &Step) -> OddBatches {
    let in_flight = || step.connection.requests.in_flight();

    OddBatches {
        empty: in_flight().find(|request| request.oddity == Some(Oddity::EmptyBatch)).map(|request| request.mark),
        has_unsupported: in_flight().any(|request| request.oddity == Some(Oddity::UnsupportedBatch)),
        has_junk_member: in_flight().any(|request| request.is_batched && !request.has_id),
    }
}

fn on_message<'e>(step: &mut Step<'_, 'e>, message: &'e Value, stream: Option<StreamId>, carrier: &Carrier) {
    match Message::decode(message).by_its_method() {
        Message::Request { id, call } => {
            step.emit(TransitionKind::MessageReceived(message));
            server_requests::on_request(step, id, call, message, carrier.requests.first());
        }
        Message::Notification(call) => {
            step.emit(TransitionKind::MessageReceived(message));
            if !carrier.is_replay {
                on_notification(step, call, stream, carrier.requests.first());
            }
        }
        Message::Response { id, outcome } => on_response(step, id, outcome, message, carrier),
        // It has no method, so it is a response that lacks its result.
        Message::Malformed { id } => on_response(step, id, Outcome::Result(&Value::Null), message, carrier),
    }
}

/// Hands a notification to each part of the state that it can change.
fn on_notification<'e>(step: &mut Step<'_, 'e>, call: Call<'e>, stream: Option<StreamId>, carrier: Option<&RequestId>) {
    let place = step.transitions().len();

    let progress = requests::on_progress(step, call, stream);
    let subscription = subscriptions::on_notification(step, call, carrier);
    catalog::on_notification(step, call);
    tasks::on_notification(step, call);

    let Call { method, params, .. } = call;
    let notification = Notification { method, params, stream, carrier: carrier.cloned(), progress, subscription };
    step.emit_at(place, TransitionKind::Notification(Box::new(notification)));
}

fn on_response<'e>(
    step: &mut Step<'_, 'e>,
    id: Option<RequestId>,
    outcome: Outcome<'e>,
    message: &'e Value,
    carrier: &Carrier,
) {
    let is_pending = |id: &RequestId| step.connection.requests.is_pending(id);

    let answered = if carrier.is_refusal {
        // The body of a refusal answers its own request, whatever id it has.
        let named = id.filter(|id| is_pending(id) && carrier.requests.contains(id));
        named.or_else(|| carrier.requests.iter().find(|id| is_pending(id)).cloned())
    } else if carrier.is_replay && !id.as_ref().is_some_and(is_pending) {
        None
    } else {
        requests::find_request(step, id, message, &carrier.requests)
    };

    if let Some(request) = answered.as_ref().and_then(|id| step.connection.pending_request(id)) {
        step.provocation = request.provocation();
    }
    step.emit(TransitionKind::MessageReceived(message));

    if let Some(id) = answered {
        requests::answer(step, &id, outcome, Some(message), carrier.status);
    }
}
