//! Notices features that fail inside the server at every request. That breaks no rule, but a run that met only such
//! failures has tested nothing of the feature, and must not pass.

use crate::{
    ABSENT, ListKind, Method, Outcome, canary,
    complaints::{admits_failure, mentions, says_absent, without_name},
    outage::Health,
    protocol::{PendingRequest, Response},
    rules::Judge,
    schema::Fit,
    wire,
};

/// Words with which a server blames the request, whatever code its SDK then gives the error.
const REFUSALS: &str = "invalid|required|must |expected|not allowed|denied|cancel|does not support";

/// Words of a runtime's own errors, which an SDK passes on as the text of a tool's failure.
const RUNTIME_ERRORS: &str = "typeerror|referenceerror|attributeerror|keyerror|operationalerror|nullpointerexception|\
    cannot read properties of|is not a function|is not defined|is not iterable|has no attribute|is not subscriptable|\
    is not callable|no module named|nil pointer dereference";

/// Words for a database or a service that the server cannot use.
const LOST_BACKENDS: &str = "econnrefused|connection refused|could not connect|cannot connect|failed to connect|\
    unable to connect|is down|service unavailable|no such table|unable to open database|database is locked";

/// All that an SDK says, beside the tool's name, of an exception whose text it withholds.
const WITHHELD: [&str; 2] = ["Error executing tool …", "Error calling tool '…'"];

/// Some SDKs give an exception the code 0, or the first of those that JSON-RPC leaves to the server.
const EXCEPTION_CODES: [i64; 3] = [wire::INTERNAL_ERROR, 0, -32000];

pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if !uses_feature(judge, request) || is_kept_out(response) {
        return;
    }

    let is_listed = || judge.connection.catalog.item(ListKind::Resources, &request.name).is_some();
    let is_guess = request.method == Method::ReadResource && !is_listed();
    let is_served = response.result().is_some() && response.complaint().is_none();

    if has_failed_inside(response, is_guess) {
        let first = format!("The server answered {} with {}.", request.describe(), response.describe());
        judge.ledger.outages.note(request.method.name(), Health::Fails(first));
    } else if is_served || request.method == Method::CallTool {
        // A tool that refuses its arguments is at work. A refused read may be of something that was never there.
        judge.ledger.outages.note(request.method.name(), Health::Works);
    }
}

/// Whether it is an ordinary request for a list, a tool, a resource or a prompt.
fn uses_feature(judge: &Judge, request: &PendingRequest) -> bool {
    let is_ordinary = request.oddity.is_none() && !request.is_batched && request.cursor.is_none() && !request.is_retry;
    if !is_ordinary || request.cancelled.is_some() {
        return false;
    }

    match request.method {
        Method::CallTool => request.fit <= Fit::Unknown,
        Method::ReadResource | Method::GetPrompt => {
            !request.name.contains(ABSENT) && !request.name.contains(canary::NAME)
        }
        method => method.list().is_some_and(|kind| judge.connection.advertises(kind.capability())),
    }
}

/// Whether the response is about who asks and how, so that the feature has not been reached.
fn is_kept_out(response: &Response) -> bool {
    response.is_turned_away() && !has_failing_status(response)
        || matches!(response.code(), Some(wire::MISSING_CAPABILITY | wire::HEADER_MISMATCH))
}

fn has_failing_status(response: &Response) -> bool {
    response.status.is_some_and(|status| status >= 500)
}

/// `is_guess`: the request names a URI that the server has not listed, such as one made from a template.
fn has_failed_inside(response: &Response, is_guess: bool) -> bool {
    let Some(complaint) = response.complaint() else {
        return matches!(response.outcome, Outcome::Refused) && has_failing_status(response);
    };

    // A complaint that quotes one of mcproof's made-up values is about that value.
    let is_about_arguments = complaint.contains("mcproof");
    let shows_failure = || {
        admits_failure(complaint)
            || WITHHELD.contains(&without_name(complaint, &response.request.name).as_str())
            || !is_about_arguments && mentions(complaint, RUNTIME_ERRORS.split('|').chain(LOST_BACKENDS.split('|')))
    };

    // A handler turns a bad guess down by throwing, and its SDK then picks the code. So only the words count.
    if response.result().is_some() || is_guess {
        return shows_failure();
    }

    // A list takes no arguments, so there is nothing in it to refuse.
    if response.request.method.list().is_some() {
        return response.code() != Some(wire::METHOD_NOT_FOUND);
    }

    let has_exception_code = response.code().is_some_and(|code| EXCEPTION_CODES.contains(&code));
    let blames_request = || is_about_arguments || says_absent(complaint) || mentions(complaint, REFUSALS.split('|'));
    shows_failure() || has_exception_code && !blames_request()
}
