//! What the two eras share when a server asks its client for something: the question, the answer, and what the
//! server then makes of it. In a session the question is a request; without one, it is part of a result.

use super::{elicitation, fixtures, roots, sampling, tasks, tools::sounds_like_failure};
use crate::{
    ABSENT, Capabilities, Method,
    finding::breach,
    judge::{Judge, Response},
    state::{Asker, Given, PendingRequest, Question},
    wire::{self, RequestId},
};
use serde_json::Value;

const MAX_ASKERS: usize = 256;
const MAX_OPEN: usize = 256;

/// Puts a question to the rules of its kind. `place` points at its params, and `call` is the request that raised it.
pub(crate) fn on_question(
    judge: &mut Judge,
    method: Method,
    params: &Value,
    place: &str,
    client: Capabilities,
    call: Option<&PendingRequest>,
) -> Question {
    match method {
        Method::CreateMessage => sampling::on_request(judge, params, place, client),
        Method::Elicit => elicitation::on_request(judge, params, place, client),
        _ => {}
    }
    if let Some(call) = call {
        fixtures::on_form(judge, call, &params["requestedSchema"], place);
        if let Some((asker, capability)) = asker(judge, call).zip(method.capability()) {
            (asker.needs, asker.asked, asker.arguments) = (asker.needs.with(capability), call.mark, call.arguments);
        }
    }
    let form = params.get("requestedSchema").map(|schema| judge.schemas.keep(schema, judge.revision()).0);
    Question { method, form }
}

/// What is known of how the request's subject asks, begun if need be.
pub(crate) fn asker<'a>(judge: &'a mut Judge, request: &PendingRequest) -> Option<&'a mut Asker> {
    let (askers, key) = (&mut judge.server.askers, (request.method, request.name.clone()));
    (askers.len() < MAX_ASKERS || askers.contains_key(&key)).then(|| askers.entry(key).or_default())
}

pub(crate) fn on_server_request(
    judge: &mut Judge,
    id: &Value,
    method: Method,
    params: &Value,
    carrier: Option<&RequestId>,
) {
    let Some(id) = RequestId::of(id).filter(|_| method.is_question() && !judge.modern()) else { return };
    let call = carrier.or(judge.connection.sole_call()).cloned();
    let request = call
        .as_ref()
        .and_then(|call| judge.connection.pending_request(call))
        .filter(|request| request.method.takes_input())
        .cloned();
    let question = on_question(judge, method, params, "/params", judge.connection.client, request.as_ref());
    if method == Method::ListRoots {
        roots::on_asked(judge);
    }
    let inputs = &mut judge.connection.inputs;
    inputs.latest.insert(method, judge.process.sent);
    if inputs.open.len() < MAX_OPEN {
        inputs.open.insert(id, (question, call));
    }
}

pub(crate) fn on_client_response(judge: &mut Judge, id: &RequestId, response: &Value) {
    let Some((question, Some(call))) = judge.connection.inputs.open.remove(id) else { return };
    let given = given(judge, question, &response["result"]);
    if let Some(request) =
        judge.connection.pending.get_mut(&call).filter(|request| request.given.is_none_or(|(old, _)| old < given))
    {
        request.given = Some((given, judge.mark));
    }
}

/// How an answer stands to its question. A failure has a null result.
pub(crate) fn given(judge: &Judge, Question { method, form }: Question, result: &Value) -> Given {
    let is_refusal = match method {
        Method::Elicit => result["action"] != "accept",
        Method::ListRoots => wire::items(&result["roots"]).is_empty(),
        _ => result.is_null(),
    };
    let is_invalid = match form.and_then(|form| judge.schemas.get(form)) {
        Some(form) => matches!(form.check(&result["content"]), Some(Err(_))),
        None => result["content"]["type"] == "text" && !result["content"]["text"].is_string(),
    };
    match (is_refusal, is_invalid) {
        (true, _) => Given::Refusal(method),
        (_, true) => Given::Invalid(method),
        _ => Given::Proper,
    }
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let Some((given, mark)) = response.request.given.filter(|_| response.request.oddity.is_none()) else { return };
    let (name, answered) = (response.request.describe(), response.describe());
    match given {
        Given::Refusal(method @ (Method::Elicit | Method::ListRoots)) => {
            let rule = if method == Method::Elicit { &elicitation::REFUSAL_HANDLED } else { &roots::SURVIVES_MISSING };
            let text = format!("When `{}` gave it nothing, the server answered {name} with {answered}.", method.name());
            if response.complaint().is_some_and(sounds_unhandled) {
                judge.fail(rule, breach(text).citing([mark]));
            } else if response.code() == Some(wire::INTERNAL_ERROR)
                || response.status.is_some_and(|status| status >= 500)
            {
                judge.doubt(rule, text);
            } else {
                judge.pass(rule);
            }
        }
        Given::Invalid(method) => {
            let rule =
                if method == Method::Elicit { &elicitation::CONTENT_VALIDATED } else { &sampling::CONTENT_VALIDATED };
            // A success shows nothing unless the value is in it, since the server may have fallen back on a default.
            if is_swayed(response) {
                let text = format!("{name} succeeded with a value of the wrong type from `{}`.", method.name());
                judge.fail(rule, breach(text).at("/result").citing([mark]));
            } else if response.success().is_none() && tasks::creation::announced(judge, response).is_none() {
                judge.pass(rule);
            }
        }
        _ => {}
    }
}

/// Whether the request succeeded, and its result repeats something that the client made up.
pub(crate) fn is_swayed(response: &Response) -> bool {
    response.success().is_some_and(|result| !sounds_like_failure(result) && result.to_string().contains(ABSENT))
}

/// Whether a complaint is what a runtime says when code uses a value that is not there.
pub(crate) fn sounds_unhandled(complaint: &str) -> bool {
    const SIGNS: &[&str] = &[
        "cannot read propert",
        "cannot destructure",
        "undefined is not",
        "nonetype",
        "keyerror",
        "has no attribute",
        "index out of range",
        "nullpointer",
        "nil pointer",
        "object reference not set",
        "on a `none` value",
    ];
    crate::judge::mentions(complaint, SIGNS)
}
