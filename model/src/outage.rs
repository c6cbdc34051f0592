//! Whole features that fail inside the server. That breaks no rule, but a run that met only such failures has tested
//! nothing of the feature, and must not pass.

use crate::{
    ListKind, Method, canary,
    judge::{Judge, Outcome, Response, mentions, says_absent, without_name},
    rules::server::failures::admits_failure,
    schema::Fit,
    wire,
};
use std::collections::BTreeMap;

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

/// How the ordinary requests for each method have fared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outages(BTreeMap<&'static str, Health>);

#[derive(Clone, Debug)]
enum Health {
    /// At least one was served or refused on purpose.
    Works,
    /// Every one has failed inside the server. Holds the first failure, in words.
    Fails(String),
}

impl Outages {
    fn note(&mut self, method: &'static str, health: Health) {
        if matches!(health, Health::Works) {
            self.0.insert(method, health);
        } else {
            self.0.entry(method).or_insert(health);
        }
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|(method, health)| self.note(method, health.clone()));
    }

    /// A sentence for each method that has never worked.
    pub fn sentences(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|(method, health)| match health {
            Health::Works => None,
            Health::Fails(first) => {
                Some(format!("Every `{method}` failed inside the server, so it could not be tested. {first}"))
            }
        })
    }
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    let is_feature = match request.method {
        Method::CallTool => request.fit <= Fit::Unknown,
        Method::ReadResource | Method::GetPrompt => {
            !request.name.contains(crate::ABSENT) && !request.name.contains(canary::NAME)
        }
        method => method.list().is_some_and(|kind| judge.offers(kind.capability()) == Some(true)),
    };
    let is_ordinary = request.oddity.is_none() && !request.is_batched && request.cursor.is_none() && !request.is_retry;
    // These are about who asks and how, and the feature has not been reached.
    let is_kept_out = response.is_turned_away() && !has_failing_status(response)
        || matches!(response.code(), Some(wire::MISSING_CAPABILITY | wire::HEADER_MISMATCH));
    if !is_feature || !is_ordinary || request.cancelled.is_some() || is_kept_out {
        return;
    }

    let is_guess = request.method == Method::ReadResource
        && judge.connection.catalog.item(ListKind::Resources, &request.name).is_none();
    let outages = &mut judge.ledger.outages;
    if has_failed_inside(response, is_guess) {
        let first = format!("The server answered {} with {}.", request.describe(), response.describe());
        outages.note(request.method.name(), Health::Fails(first));
    } else if response.complaint().is_none() && response.result().is_some() || request.method == Method::CallTool {
        // A tool that refuses its arguments is at work. A refused read may be of something that was never there.
        outages.note(request.method.name(), Health::Works);
    }
}

fn has_failing_status(response: &Response) -> bool {
    response.status.is_some_and(|status| status >= 500)
}

/// `is_guess`: the request names a URI that the server has not listed, such as one made from a template.
fn has_failed_inside(response: &Response, is_guess: bool) -> bool {
    let complaint = response.complaint().unwrap_or_default();
    // A complaint that quotes one of mcproof's made-up values is about that value.
    let is_about_arguments = complaint.contains("mcproof");
    let shows_failure = || {
        admits_failure(complaint)
            || WITHHELD.contains(&without_name(complaint, &response.request.name).as_str())
            || !is_about_arguments && mentions(complaint, RUNTIME_ERRORS.split('|').chain(LOST_BACKENDS.split('|')))
    };

    match response.outcome {
        Outcome::Refused => has_failing_status(response),
        Outcome::Result(_) => response.complaint().is_some() && shows_failure(),
        // A list takes no arguments, so there is nothing in it to refuse.
        Outcome::Error(_) if response.request.method.list().is_some() => {
            response.code() != Some(wire::METHOD_NOT_FOUND)
        }
        // A handler turns a bad guess down by throwing, and its SDK then picks the code.
        Outcome::Error(_) if is_guess => shows_failure(),
        Outcome::Error(_) => {
            // Some SDKs give an exception the code 0, or the first of those that JSON-RPC leaves to the server.
            let has_internal_code = matches!(response.code(), Some(wire::INTERNAL_ERROR | 0 | -32000));
            shows_failure()
                || has_internal_code
                    && !is_about_arguments
                    && !says_absent(complaint)
                    && !mentions(complaint, REFUSALS.split('|'))
        }
    }
}
