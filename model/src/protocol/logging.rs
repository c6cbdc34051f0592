//! The log level of a session.

use super::{PendingRequest, Response, step::Step};
use crate::{LogLevel, Mark, Method};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LogFloor {
    pub level: LogLevel,
    /// The order of the last message sent before the server confirmed it.
    pub order: u32,
    /// The request that set it.
    pub request: Mark,
}

pub(super) fn on_request(step: &mut Step, request: &PendingRequest) {
    if request.method == Method::SetLevel {
        step.connection.log_floor = None;
    }
}

pub(super) fn on_response(step: &mut Step, response: &Response) {
    if !response.answers(Method::SetLevel) {
        return;
    }
    step.connection.log_floor = None;

    // Requests in flight together have no order, so only a lone one sets a level that is certain.
    let request = response.request;
    let was_alone = request.stamp.is_alone && step.process.activity.is_idle();
    if was_alone
        && response.result().is_some()
        && let Some(level) = LogLevel::of(&request.name)
    {
        step.connection.log_floor = Some(LogFloor { level, order: step.process.sent(), request: request.mark });
    }
}
