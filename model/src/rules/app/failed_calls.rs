//! Counts the calls that fail, so that a report can say why a tool never succeeded. No rule is broken by that.

use crate::{Method, protocol::Response, rules::Judge, schema::Fit};

pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if !response.answers(Method::CallTool) || request.fit > Fit::Unknown {
        return;
    }
    let Some(complaint) = response.complaint() else { return };

    let exchange = judge.story().and_then(|story| story.ended_by(request, judge.mark));
    judge.ledger.failed_calls.note(&request.name, complaint, exchange.map(|exchange| &exchange.arguments));
}
