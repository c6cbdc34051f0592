//! Transitions on what the client sends.

use super::classify::{self, Envelope};
use crate::{
    Frame, HttpRequest, Method, Oddity, Phase, Trigger, Unreadable,
    judge::{Judge, Provocation},
    rules::{
        self,
        effects::sightings,
        server::{asking, headers, roots, subscriptions},
    },
    state::{Danger, PendingRequest, Purpose, Quirks},
    wire::RequestId,
};
use compact_str::format_compact;
use serde_json::Value;

/// What the messages of one frame have in common.
struct Carriage<'a> {
    http: Option<&'a HttpRequest>,
    oddity: Option<Oddity>,
    quirks: Quirks,
    is_batched: bool,
}

pub(crate) fn sent(judge: &mut Judge, frame: &Frame, http: Option<&HttpRequest>) {
    let (oddity, quirks) = http.map_or((None, Quirks::default()), |http| headers::classify(judge, http, frame.value()));
    let mut carriage = Carriage { http, oddity, quirks, is_batched: false };
    let purpose = match &frame.json {
        Err(Unreadable::Blank) if http.is_some_and(|http| http.verb != http::Method::POST) => {
            let trigger = oddity.map_or(Trigger::HttpRequest, Trigger::Odd);
            provoke(
                judge,
                Provocation { trigger, mark: Some(judge.mark), ..Provocation::default() },
                Some(Danger::Race),
                false,
            );
            None
        }
        Err(Unreadable::NotUtf8) => {
            Some(junk(judge, Oddity::InvalidUtf8, RequestId::of(&frame.lenient().value()["id"]), &carriage))
        }
        Err(Unreadable::Exotic(id, _)) => Some(junk(judge, Oddity::BeyondLimits, id.clone(), &carriage)),
        Err(Unreadable::TooLarge | Unreadable::Blank) => Some(junk(judge, Oddity::BeyondLimits, None, &carriage)),
        Err(Unreadable::NotJson) => Some(junk(judge, Oddity::InvalidJson, None, &carriage)),
        Ok(Value::Array(members)) if members.is_empty() => Some(junk(judge, Oddity::EmptyBatch, None, &carriage)),
        Ok(Value::Array(members)) => {
            carriage.is_batched = true;
            carriage.oddity = oddity.or((!judge.revision().has_batches()).then_some(Oddity::UnsupportedBatch));
            let purposes: Vec<_> = members.iter().map(|member| message(judge, member, &carriage)).collect();
            Some(if purposes.contains(&Purpose::Requests) {
                judge.connection.batch_answered = false;
                Purpose::Requests
            } else if carriage.oddity == Some(Oddity::UnsupportedBatch) && !purposes.contains(&Purpose::Junk) {
                // Where there are no batches the array itself may be refused, whatever it holds.
                junk(judge, Oddity::UnsupportedBatch, None, &Carriage { oddity: None, ..carriage })
            } else {
                purposes[0]
            })
        }
        Ok(single) => {
            carriage.oddity = oddity.or((frame.bytes.len() > classify::LARGE).then_some(Oddity::BeyondLimits));
            Some(message(judge, single, &carriage))
        }
    };
    if let Some(http) = http {
        rules::server::streams::on_request(judge, http, purpose, carriage.oddity, quirks);
    }
}

fn message(judge: &mut Judge, message: &Value, carriage: &Carriage) -> Purpose {
    match classify::envelope(message) {
        Envelope::Invalid => junk(judge, Oddity::InvalidEnvelope, RequestId::of(&message["id"]), carriage),
        Envelope::Request(id, name) => {
            let mut request = classify::request(judge, &id, name, &message["params"]);
            request.oddity = match (carriage.oddity, request.oddity) {
                // One of two versions that differ has to be the wrong one.
                (Some(Oddity::WrongVersionHeader), Some(Oddity::UnsupportedVersion)) => carriage.oddity,
                (Some(_), Some(inner)) if inner.is_malformed() => Some(Oddity::Several),
                (outer, inner) => outer.or(inner),
            };
            begin(judge, Some(id), request, &message["params"], carriage);
            Purpose::Requests
        }
        Envelope::Notification(name) => {
            notification(judge, Method::of(name), &message["params"], carriage);
            Purpose::Notification
        }
        Envelope::Response(id) => {
            if let Some(id) = &id {
                asking::on_client_response(judge, id, message);
                rules::server::tasks::requestor::on_client_response(judge, id, &message["result"]);
            }
            match id.and_then(|id| judge.connection.served.get_mut(&id)) {
                Some((is_open @ true, _)) => *is_open = false,
                _ => return junk(judge, Oddity::StrayResponse, None, carriage),
            }
            judge.provocation =
                Provocation { trigger: Trigger::Response, mark: Some(judge.mark), ..Provocation::default() };
            Purpose::Response
        }
    }
}

fn junk(judge: &mut Judge, oddity: Oddity, id: Option<RequestId>, carriage: &Carriage) -> Purpose {
    let oddity = if carriage.oddity.is_some() { Oddity::Several } else { oddity };
    let request = PendingRequest { oddity: Some(oddity), ..classify::blank(judge, Method::Other) };
    begin(judge, id, request, &Value::Null, carriage);
    Purpose::Junk
}

fn begin(judge: &mut Judge, id: Option<RequestId>, mut request: PendingRequest, params: &Value, carriage: &Carriage) {
    request.is_batched = carriage.is_batched;
    request.stream = carriage.http.map(|http| http.stream);
    request.quirks = carriage.quirks;
    // Of two requests in flight with one id, nobody can say which a response is for.
    let twin = id.as_ref().and_then(|id| judge.connection.pending.get_mut(id));
    let id = match twin {
        Some(twin) => {
            twin.oddity = Some(Oddity::ReusedId);
            (request.oddity, request.name) = (twin.oddity, format_compact!("{}", id.as_ref().expect("it has a twin")));
            None
        }
        None => id,
    };
    request.has_id = id.is_some();
    let id = id.unwrap_or_else(|| RequestId::Text(format_compact!("\0{}", request.order)));
    if let RequestId::Number(number) = id {
        judge.connection.highest_id = judge.connection.highest_id.max(Some(number));
    }
    if request.oddity.is_none_or(|oddity| !oddity.is_malformed()) && request.method != Method::Ping {
        let usual = *judge.connection.context.get_or_insert(request.context);
        judge.connection.mixed = judge.connection.mixed.or((usual != request.context).then_some(judge.mark));
    }
    let is_malformed = request.is_batched || request.oddity.is_some_and(Oddity::is_malformed);
    let is_vital = request.method.is_vital_sign() && !is_malformed;
    provoke(judge, request.provocation(), is_malformed.then_some(Danger::Malformed), is_vital);
    request.stamp = sightings::on_begin(judge, &request);
    rules::on_request(judge, &id, &request, params);
    judge.correlation.begun.push(id.clone());
    judge.connection.pending.insert(id, Box::new(request));
}

fn notification(judge: &mut Judge, method: Method, params: &Value, carriage: &Carriage) {
    let target = RequestId::of(&params["requestId"]).filter(|_| method == Method::Cancelled);
    let oddity = match method {
        Method::Cancelled => {
            let is_known = |id| judge.connection.pending.contains_key(id) || judge.connection.finished.contains_key(id);
            (!target.as_ref().is_some_and(is_known)).then_some(Oddity::InvalidCancellation)
        }
        Method::Initialized | Method::RootsChanged | Method::Progress if !judge.modern() => None,
        Method::TaskStatusChanged if method.span().has(judge.revision()) => None,
        _ if method.is_for_server() => Some(Oddity::MissingId),
        _ => Some(Oddity::UnknownNotification),
    };
    let oddity = carriage.oddity.or(oddity);
    let trigger = oddity.map_or(if carriage.is_batched { Trigger::Batch } else { method.into() }, Trigger::Odd);
    let danger = match oddity {
        None if !carriage.is_batched => (method != Method::Initialized).then_some(Danger::Race),
        _ => Some(Danger::Malformed),
    };
    provoke(judge, Provocation { trigger, mark: Some(judge.mark), ..Provocation::default() }, danger, false);
    super::notifications::sent(judge);
    if method == Method::Initialized && judge.connection.phase >= Phase::Initializing {
        judge.connection.phase = Phase::Ready;
    }
    if method == Method::RootsChanged && oddity.is_none() {
        roots::on_changed(judge);
    }
    if let Some(id) = target {
        super::near_misses::on_cancellation(judge, &id);
        cancel(judge, &id);
    }
}

pub(super) fn cancel(judge: &mut Judge, id: &RequestId) {
    let Some(request) = judge.connection.pending.get_mut(id).filter(|request| request.cancelled.is_none()) else {
        return;
    };
    sightings::on_cancel(&mut judge.process.activity, request);
    (request.cancelled, request.cancelled_after) = (Some((judge.now, judge.mark)), judge.process.sent);
    subscriptions::end(judge, id);
}

/// Counts a message as sent, and as the one that whatever comes next is a reaction to.
fn provoke(judge: &mut Judge, provocation: Provocation, danger: Option<Danger>, is_vital: bool) {
    judge.process.sent += 1;
    if let Some(danger) = danger {
        let stands = |(_, order, graver): &(_, u32, Danger)| *graver > danger && !judge.process.has_survived(*order);
        if !judge.process.suspect.as_ref().is_some_and(stands) {
            judge.process.suspect = Some((provocation.clone(), judge.process.sent, danger));
        }
    }
    if !is_vital || judge.connection.latest.mark.is_none() {
        judge.connection.latest = provocation.clone();
    }
    judge.provocation = provocation;
}
