//! Transitions on an HTTP response: what its status, its headers and its error show of the server.

use crate::{
    Method, Oddity, StreamId,
    judge::Judge,
    mirror,
    rules::server::{refusals, streams},
    state::{PendingRequest, Purpose, Refusal, Stream, VersionHeader},
    wire::{self, RequestId},
};
use http::HeaderMap;
use serde_json::Value;

pub(crate) fn head(judge: &mut Judge, id: StreamId, status: u16, headers: &HeaderMap) {
    if mirror::challenge_parameter(headers, "resource_metadata").is_some() {
        judge.server.auth.oauth = Some(judge.mark);
    }

    streams::on_head(judge, id, status, headers);

    let Some(stream) = judge.connection.streams.open.get(&id).cloned() else { return };
    if stream.is_get() && stream.is_event_stream {
        judge.connection.streams.has_had_get = true;
    }
    note_cancellation(judge, &stream);

    match stream.oddity {
        Some(oddity) if stream.is_refused() => refused(judge, &stream, oddity, status, headers),
        Some(_) => {}
        None if stream.is_refused() && !stream.is_for_endpoint() => {
            refused(judge, &stream, Oddity::NoCredentials, status, headers)
        }
        None => explain_refusals(judge, &stream, status),
    }
}

/// The request that an HTTP request bears, while it is in flight.
fn request_of<'a>(judge: &'a Judge, stream: &Stream) -> Option<&'a PendingRequest> {
    judge.connection.pending_request(stream.requests.first()?)
}

fn refused(judge: &mut Judge, stream: &Stream, oddity: Oddity, status: u16, headers: &HeaderMap) {
    let refusal = Refusal {
        oddity,
        target: stream.target.clone(),
        status,
        request: stream.provocation.clone(),
        head: judge.mark,
        caller: judge.connection.link.caller,
        session: stream.session,
        order: judge.process.sent,
    };
    if !refusals::is_judged(stream, &refusal) {
        return;
    }

    if let (Oddity::ForeignOrigin, 403, Some(origin), Some(request)) =
        (oddity, status, stream.quirks.origin, stream.provocation.mark)
    {
        judge.process.refusals.origin = Some((origin, [request, judge.mark]));
    }

    if refusals::may_have_another_cause(&refusal, headers) {
        refusals::on_unexplained(judge, &refusal);
        let unexplained = &mut judge.process.refusals.unexplained;
        unexplained.retain(|earlier| (earlier.oddity, earlier.is_of_metadata()) != (oddity, refusal.is_of_metadata()));
        unexplained.push(refusal);
    } else {
        refusals::on_refusal(judge, &refusal);
    }
}

/// An ordinary request is the control for the odd ones before it. If it is served, they were refused for their
/// oddity. If it is refused in the same way, they show nothing.
fn explain_refusals(judge: &mut Judge, stream: &Stream, status: u16) {
    let Some(order) = request_of(judge, stream).map(|request| request.order) else { return };
    let caller = judge.connection.link.caller;

    let is_decided = |refusal: &mut Refusal| {
        let is_same_session = refusal.status != 404 || refusal.session == stream.session;
        let is_control = refusal.order < order && refusal.caller == caller && is_same_session;
        is_control && (stream.is_served() || status == refusal.status)
    };
    let decided: Vec<_> = judge.process.refusals.unexplained.extract_if(.., is_decided).collect();

    if stream.is_served() {
        for refusal in decided {
            judge.provocation = refusal.request.clone();
            refusals::on_refusal(judge, &refusal);
        }
    }
}

/// Keeps, for each task, whether only a caller other than its owner has asked to cancel it.
fn note_cancellation(judge: &mut Judge, stream: &Stream) {
    let Some(request) = request_of(judge, stream).filter(|request| request.method == Method::CancelTask).cloned()
    else {
        return;
    };
    let Some(task) = judge.process.tasks.get_mut(&request.name) else { return };

    if task.caller == judge.connection.link.caller {
        task.foreign_cancel = None;
    } else if task.cancel == Some(request.order) {
        task.foreign_cancel = Some(request.mark);
    }
}

/// A body has come on a stream, which may be one that asked for metadata.
pub(super) fn body(judge: &mut Judge, id: StreamId, body: &Value) {
    let Some(stream) = judge.connection.streams.open.get(&id) else { return };
    let describes_oauth = body["resource"].is_string() || body["token_endpoint"].is_string();

    if !stream.is_for_endpoint() && stream.status == Some(200) && describes_oauth {
        judge.server.auth.oauth = Some(judge.mark);
    }
}

/// A request has drawn a JSON-RPC error under an error status.
pub(super) fn error(judge: &mut Judge, request: &RequestId, message: &Value) {
    let Some(pending) = judge.connection.pending_request(request).cloned() else { return };
    let Some(stream) = pending.stream.and_then(|id| judge.connection.streams.open.get(&id)).cloned() else { return };
    if stream.purpose != Purpose::Requests {
        return;
    }

    let is_unsupported = wire::integer(&message["error"]["code"]) == Some(wire::UNSUPPORTED_VERSION);
    if pending.oddity == Some(Oddity::WrongVersionHeader) && is_unsupported {
        let marks = Some([pending.mark, judge.mark]);
        match stream.quirks.version {
            VersionHeader::InUse => judge.process.refusals.unsupported_body = marks,
            VersionHeader::Legacy | VersionHeader::Other => judge.process.refusals.unsupported_header = marks,
        }
    }

    refusals::on_error(judge, &stream, request, &pending, message);
}
