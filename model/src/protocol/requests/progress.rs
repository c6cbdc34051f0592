//! Matches a progress notification to the request that supplied its token.

use crate::{
    Call, Mark, Method, StreamId, Transport,
    protocol::{Moment, Provocation, step::Step},
    wire::RequestId,
};
use serde_json::Value;

/// The value of a progress notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Progress {
    /// The bits of the number, which unlike a float can be hashed.
    bits: u64,
    pub mark: Mark,
}

impl Progress {
    pub(crate) fn read(params: &Value, mark: Mark) -> Option<Self> {
        Some(Self { bits: params["progress"].as_f64()?.to_bits(), mark })
    }

    pub fn value(self) -> f64 {
        f64::from_bits(self.bits)
    }
}

/// The request in flight that a progress notification is for.
#[derive(Clone, Debug)]
pub(crate) struct ProgressMatch {
    pub provocation: Provocation,
    pub order: u32,
    pub cancelled: Option<Moment>,
    /// The value that is known to have come before this one.
    pub earlier: Option<Progress>,
}

/// `stream` is the HTTP response that the notification came in.
pub(in crate::protocol) fn on_progress(
    step: &mut Step,
    notification: Call,
    stream: Option<StreamId>,
) -> Option<ProgressMatch> {
    if notification.method != Method::Progress {
        return None;
    }

    let token = RequestId::of(&notification.params["progressToken"])?;
    let transport = step.transport();
    let request =
        step.connection.requests.pending.values_mut().find(|request| request.token.as_ref() == Some(&token))?;

    // Two HTTP streams have no order between them.
    let is_ordered = stream == request.stream || transport == Transport::Sse;
    let earlier = if is_ordered { request.progress } else { None };
    request.progress = Progress::read(notification.params, step.mark).or(earlier);

    let provocation = request.provocation();
    Some(ProgressMatch { provocation, order: request.order, cancelled: request.cancelled, earlier })
}
