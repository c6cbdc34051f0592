//! What a client does about a request that it no longer waits for.

use super::conduct::Conduct;
use crate::{Digest, Method, PendingRequest, finding::breach, rule::prelude::*, rules::Judge, wire::RequestId};
use std::time::Duration;

/// A client that leaves a request sooner than this has not timed out.
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(200);

pub static RULES: &[&Rule] = &[&CANCELS];

pub static CANCELS: Rule = Rule {
    id: "timeout/cancels-request",
    side: Side::Client,
    levels: &[(Level::Should, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra { modern: "basic/patterns/cancellation#timeouts", legacy: "basic/lifecycle#timeouts" },
    need: Need::Trace("the client times out on a request"),
    summary: "A request that times out is cancelled. Otherwise the server goes on with work that nobody waits for.",
    fix: "Send `notifications/cancelled` where the time-out is raised.",
};

fn has_waited(judge: &Judge, request: &PendingRequest) -> bool {
    let has_no_end = matches!(request.method, Method::Listen | Method::TaskResult);
    !has_no_end && request.method != Method::Initialize && request.at + SHORTEST_TIMEOUT <= judge.now
}

pub(super) fn on_cancel(judge: &mut Judge, id: &RequestId) {
    if judge.connection.pending_request(id).is_some_and(|request| has_waited(judge, request)) {
        judge.pass(&CANCELS);
    }
}

/// A client that has done its job without a response has given up on it.
pub(super) fn on_end_of_job(judge: &mut Judge, conduct: &Conduct) {
    // There, closing the stream is the cancellation, and a client that exits closes all.
    if judge.is_modern() && judge.transport() == Transport::Http {
        return;
    }

    for (id, request) in judge.connection.pending_requests() {
        // A request whose stream has ended is another rule's.
        let is_judged = conduct.debts.has(Digest::of(id));
        if request.cancelled.is_none() && has_waited(judge, request) && !is_judged {
            let text = format!("The client stopped waiting for the request {id}, and never cancelled it.");
            judge.fail(&CANCELS, breach(text).citing([request.mark]).triggered_by(request.trigger()));
        }
    }
}
