//! Requests that a careless server takes to be cancelled, as it does 7 when the client cancels "07".

use crate::{
    judge::{Judge, Response},
    state::{Control, NearMiss},
    waits::{IN_FLIGHT, SLOW_REQUEST},
    wire::RequestId,
};

/// After an identical call has ended, a request gets this many times as long again as that call took.
const PATIENCE: u32 = 2;

pub(super) fn on_cancellation(judge: &mut Judge, named: &RequestId) {
    for (id, request) in &mut judge.connection.pending {
        if id != named && id.resembles(named) && request.is_awaited() {
            request.near_miss = Some(NearMiss { named: named.clone(), cancellation: judge.mark, control: None });
        }
    }
}

/// An identical call that was sent later, and took its time, shows when such a request would have been answered.
pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let took = judge.now.saturating_sub(response.request.at);
    if took < SLOW_REQUEST || response.request.cancelled.is_some() || response.success().is_none() {
        return;
    }

    let control =
        Control { marks: [response.request.mark, judge.mark], deadline: judge.now + took * PATIENCE + IN_FLIGHT };
    let twins = judge
        .connection
        .pending
        .values_mut()
        .filter(|request| request.order < response.request.order && request.is_twin_of(response.request));
    for near_miss in twins.filter_map(|request| request.near_miss.as_mut()) {
        near_miss.control.get_or_insert(control);
    }
}
