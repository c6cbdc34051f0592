//! The transitions: how each event changes the state, and which checks it is put to.

mod classify;
mod client;
mod http;
mod near_misses;
mod notifications;
mod server;

pub(crate) use client::sent;
pub(crate) use http::head;
pub(crate) use server::received;

use crate::{
    End, Method, StreamId, Transport,
    judge::{Judge, Outcome, Response},
    rules::{
        self,
        effects::sightings,
        server::{robustness, sessions, streams},
    },
    state::PendingRequest,
    wire::RequestId,
};
use std::time::Duration;

/// How long a message that may go unanswered is kept in flight, if the connection lasts that long.
const SILENCE: Duration = Duration::from_secs(2);

/// Cancelled requests that are kept in flight.
const MAX_CANCELLED: usize = 64;

/// With more in flight than this, they are looked through even if the client never checks for life.
const CROWD: usize = 1024;

/// Takes a request out of flight, with the response that it got, if any.
fn end(judge: &mut Judge, id: &RequestId, response: Option<usize>) -> Option<Box<PendingRequest>> {
    let request = judge.connection.pending.remove(id)?;
    judge.provocation = request.provocation();
    judge.correlation.ended.push((id.clone(), response));
    judge.connection.finish(id.clone(), &request, response.map(|_| judge.mark), judge.now);
    sightings::on_end(judge, &request);
    Some(request)
}

fn answer(judge: &mut Judge, id: &RequestId, response: Option<usize>, outcome: Outcome, status: Option<u16>) {
    let Some(request) = end(judge, id, response) else { return };
    judge.process.note_answer(request.order, judge.now);
    notifications::retire(judge);
    let reply = Response { id, request: &request, outcome, status };
    near_misses::on_response(judge, &reply);
    rules::on_response(judge, &reply);
    if request.method.is_vital_sign() || judge.connection.pending.len() > CROWD {
        let now = judge.now;
        let is_crowded = judge.connection.pending_requests().filter(|(_, request)| request.cancelled.is_some()).count()
            > MAX_CANCELLED;
        retire(judge, |request| {
            request.may_go_unanswered() && request.at + SILENCE < now || is_crowded && request.cancelled.is_some()
        });
        retire(judge, |request| request.is_overdue(now));
    }
}

/// Judges the silence of the requests that are picked, and stops expecting their responses.
fn retire(judge: &mut Judge, is_picked: impl Fn(&PendingRequest) -> bool) {
    let ids: Vec<_> = judge
        .connection
        .pending_requests()
        .filter(|(_, request)| is_picked(request))
        .map(|(id, _)| id.clone())
        .collect();
    for id in ids {
        if let Some(request) = end(judge, &id, None) {
            rules::on_silence(judge, &request);
        }
    }
}

pub(crate) fn gave_up(judge: &mut Judge, id: &RequestId) {
    let Some(request) = judge.connection.pending_request(id).cloned() else { return };
    judge.provocation = request.provocation();
    if robustness::on_timeout(judge, &request) {
        rules::on_timeout(judge, id, &request);
    }
    end(judge, id, None);
}

pub(crate) fn stream_ended(judge: &mut Judge, id: StreamId, how: &End) {
    let Some(stream) = judge.connection.streams.open.remove(&id) else { return };
    judge.provocation = stream.provocation.clone();
    let waiting: Vec<_> =
        stream.requests.iter().filter(|id| judge.connection.pending.contains_key(id)).cloned().collect();
    let awaited = waiting.iter().filter_map(|id| judge.connection.pending_request(id)).any(PendingRequest::is_awaited);
    if *how != End::Dropped && robustness::on_http_failure(judge, &stream, awaited) {
        return waiting.iter().for_each(|id| _ = end(judge, id, None));
    }
    let may_resume = streams::on_end(judge, &stream, how, awaited);
    for id in &waiting {
        if *how == End::Dropped && judge.modern() {
            client::cancel(judge, id);
        } else if sessions::is_expiry(&stream) && !judge.modern() {
            end(judge, id, None);
        } else if stream.is_refused() {
            answer(judge, id, None, Outcome::Refused, stream.status);
        } else if *how != End::Dropped && !may_resume && judge.transport() == Transport::Http {
            let Some(request) = end(judge, id, None) else { continue };
            if request.method == Method::Listen {
                rules::server::subscriptions::on_dropped(judge, id, &request);
            }
            rules::on_silence(judge, &request);
        }
    }
}

pub(crate) fn closed(judge: &mut Judge) {
    retire(judge, |_| true);
    sightings::on_company(judge);
}
