//! A slow call does not hold up everything else.

use crate::{
    Mark, Method,
    finding::breach,
    protocol::Response,
    rule::prelude::*,
    rules::Judge,
    waits::{IN_FLIGHT, LATE_RESPONSE},
};
use compact_str::CompactString;
use std::time::Duration;

pub static STAYS_RESPONSIVE: Rule = Rule {
    id: "app/stays-responsive",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#calling-tools"),
    need: Need::Tool("is slow"),
    summary: "The server answers a ping while a slow call runs. One that does not can neither be cancelled nor serve \
              another call, and a host may take it for dead.",
    fix: "Move blocking work off the event loop: await it, or run it in a thread.",
};

/// The two responses may come in either order, so whichever is first is kept for the other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProcessMemory {
    call: Option<(Wait, CompactString)>,
    ping: Option<Wait>,
}

/// A request that took long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Wait {
    began: Duration,
    ended: Duration,
    marks: [Mark; 2],
}

pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    let wait = Wait { began: request.at, ended: judge.now, marks: [request.mark, judge.mark] };
    let is_long = wait.ended.saturating_sub(wait.began) >= IN_FLIGHT;
    let activity = &judge.process.activity;

    if request.method.is_vital_sign() && !is_long {
        let is_during_slow_call = activity.at_work() == 1
            && judge.connection.requests.in_flight().any(|call| {
                call.method == Method::CallTool && call.cancelled.is_none() && call.at + LATE_RESPONSE <= request.at
            });
        if is_during_slow_call {
            judge.pass(&STAYS_RESPONSIVE);
        }
        return;
    }

    let is_lone_call =
        response.answers(Method::CallTool) && request.stamp.is_alone && request.stamp.counts == activity.counts;
    let memory = &mut judge.memory.process.responsiveness;
    if is_long && is_lone_call {
        memory.call = Some((wait, request.name.clone()));
    } else if request.method.is_vital_sign() {
        memory.ping = Some(wait);
    } else {
        return;
    }

    if let (Some((call, name)), Some(ping)) = (memory.call.clone(), memory.ping)
        && call.began <= ping.began
        && call.ended.abs_diff(ping.ended) <= LATE_RESPONSE
    {
        let seconds = (ping.ended - ping.began).as_secs_f32();
        let message =
            format!("While {name:?} ran, a check for life went unanswered for {seconds:.1} s, until the call ended.");
        let found = breach(message).about(&name).facet(&name).triggered_by(Method::CallTool.into());
        judge.fail(&STAYS_RESPONSIVE, found.citing(call.marks).citing(ping.marks));
    }
}
