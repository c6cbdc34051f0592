//! Asks the client for input: roots, sampling and elicitation.
//!
//! [`plans`] says what each tool or prompt asks. In a session the server sends requests of its own ([`sessions`]), and
//! in the stateless era it answers `input_required` ([`round_trips`]). This module has what the two share.

pub mod client_tasks;
pub mod plans;
mod round_trips;
pub mod sessions;

use crate::{
    Capability, Method, Revision,
    reference::{
        content,
        request::{Request, ServerRequest},
        switch::Switch,
        turn::Turn,
    },
    schema::Schema,
    wire,
};
use plans::Plan;
use serde_json::{Value, json};

/// Why a tool or prompt has no input that it can use.
#[derive(Clone, Copy)]
enum Failure {
    MissingCapability,
    NothingGiven,
    InvalidAnswer,
    /// A faulty server has read an answer that is not there.
    NullDereference,
    /// A faulty server waits for the retry of another request.
    AnotherPending,
}

impl Failure {
    fn message(self) -> &'static str {
        match self {
            Self::MissingCapability => "The client lacks a capability that this needs.",
            Self::NothingGiven => "The client gave nothing.",
            Self::InvalidAnswer => "The client's answer is invalid.",
            Self::NullDereference => "Cannot read properties of undefined",
            Self::AnotherPending => "Another request for input is still pending.",
        }
    }
}

/// Serves a request for a tool or prompt that needs input.
pub fn ask(turn: &mut Turn, request: Request, plan: &Plan) {
    let undeclared = plan.requests().find(|asked| !is_declared(&request, asked) && !is_assumed(turn, &request, asked));
    match undeclared {
        Some(asked) => report_missing_capability(turn, &request, asked),
        None if request.revision.is_modern() => round_trips::serve(turn, &request, plan),
        None => sessions::ask(turn, request, plan.first_request()),
    }
}

/// Whether the client has declared the capability for what the server would ask.
fn is_declared(request: &Request, asked: &ServerRequest) -> bool {
    if asked.method != Method::Elicit {
        return asked.method.capability().is_none_or(|capability| request.capabilities.has(capability));
    }
    let is_url = asked.is_url_elicitation();
    let first_revision = if is_url { Revision::V2025_11_25 } else { Revision::V2025_06_18 };
    request.capabilities.can_elicit(is_url) && request.revision >= first_revision
}

/// Whether a faulty server asks even without the capability.
fn is_assumed(turn: &Turn, request: &Request, asked: &ServerRequest) -> bool {
    match asked.method {
        Method::ListRoots => turn.has(Switch::AssumesCapabilities),
        Method::Elicit if !asked.is_url_elicitation() => {
            turn.has(Switch::AssumesForms) && request.capabilities.has(Capability::Elicitation)
        }
        _ => false,
    }
}

fn report_missing_capability(turn: &mut Turn, request: &Request, asked: &ServerRequest) {
    let failure = Failure::MissingCapability;
    if !request.revision.is_modern() {
        finish(turn, request, Err(failure));
        return;
    }

    let capability = asked.method.capability().map_or("", Capability::path);
    let modes = if asked.is_url_elicitation() { json!({"url": {}}) } else { json!({}) };
    let data = json!({"requiredCapabilities": {capability: modes}});
    turn.refuse_with_data(request, None, wire::MISSING_CAPABILITY, failure.message(), data);
}

/// Puts the client's result into words. `result` is null where the client answered with an error.
fn read_answer(turn: &Turn, asked: &ServerRequest, result: &Value) -> Result<String, Failure> {
    if !is_given(asked, result) {
        return Err(if turn.has(Switch::TrustsRefusals) { Failure::NullDereference } else { Failure::NothingGiven });
    }
    if !is_valid(asked, result) && !turn.has(Switch::TrustsAnswers) {
        return Err(Failure::InvalidAnswer);
    }

    Ok(match asked.method {
        Method::ListRoots => format!("Roots: {}", wire::items(&result["roots"]).len()),
        Method::Elicit => format!("The user said: {}", result["content"]),
        _ => format!("The model said: {}", result["content"]["text"]),
    })
}

fn is_given(asked: &ServerRequest, result: &Value) -> bool {
    match asked.method {
        Method::ListRoots => !wire::items(&result["roots"]).is_empty(),
        Method::Elicit => result["action"] == "accept",
        _ => !result.is_null(),
    }
}

fn is_valid(asked: &ServerRequest, result: &Value) -> bool {
    match asked.method {
        Method::ListRoots => true,
        Method::Elicit => asked.params.get("requestedSchema").is_none_or(|form| {
            matches!(Schema::new(form.clone(), Revision::NEWEST).check(&result["content"]), Some(Ok(())))
        }),
        _ => result["content"]["text"].is_string(),
    }
}

/// Answers the request with what the client said, or with why that is of no use.
fn finish(turn: &mut Turn, request: &Request, outcome: Result<String, Failure>) {
    let has_failed = outcome.is_err();
    let words = outcome.unwrap_or_else(|failure| failure.message().into());
    let result = match request.method {
        Method::GetPrompt => content::prompt_result(content::text(words)),
        _ if has_failed => content::tool_error(words),
        _ => content::tool_text(words),
    };
    turn.answer(request, result);
}
