//! Requests that a careless server takes to be cancelled, as it does request 7 when the client cancels "07".

use super::Response;
use crate::{
    Mark,
    protocol::step::Step,
    waits::{IN_FLIGHT, SLOW_REQUEST},
    wire::RequestId,
};
use std::time::Duration;

/// After an identical call has ended, a request gets this many times as long again as that call took.
const PATIENCE: u32 = 2;

/// A cancellation that came while a request ran, and named an id that only resembles the request's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NearMiss {
    pub named: RequestId,
    pub cancellation: Mark,
    pub control: Option<Control>,
}

/// An identical request that was sent later and has been answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Control {
    /// That request and its response.
    pub marks: [Mark; 2],
    /// By when the first one is answered too, if it is still running.
    pub deadline: Duration,
}

pub(super) fn on_cancellation(step: &mut Step, named: &RequestId) {
    for (id, request) in &mut step.connection.requests.pending {
        if id != named && id.resembles(named) && request.is_awaited() {
            request.near_miss = Some(NearMiss { named: named.clone(), cancellation: step.mark, control: None });
        }
    }
}

/// An identical call that was sent later, and took its time, shows when such a request would have been answered.
pub(super) fn on_response(step: &mut Step, response: &Response) {
    let later = response.request;
    let took = step.now.saturating_sub(later.at);
    if took < SLOW_REQUEST || later.cancelled.is_some() || response.success().is_none() {
        return;
    }

    let control = Control { marks: [later.mark, step.mark], deadline: step.now + took * PATIENCE + IN_FLIGHT };
    for request in step.connection.requests.pending.values_mut() {
        if request.order < later.order
            && request.is_twin_of(later)
            && let Some(near_miss) = &mut request.near_miss
        {
            near_miss.control.get_or_insert(control);
        }
    }
}
