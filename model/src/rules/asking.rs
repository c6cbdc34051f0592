//! What the two eras share when a server asks its client for something: the question, the answer, and what the
//! server then makes of it. In a session the question is a request; without one, it is part of a result.

use super::{elicitation, fixtures, roots, sampling, tasks, tools::sounds_like_failure};
use crate::{
    ABSENT, Capabilities, Method,
    finding::breach,
    judge::{Judge, Reply},
    state::{Ask, Asker, Given, Question},
    wire::{self, RequestId},
};
use serde_json::Value;

const MAX_ASKERS: usize = 256;
const MAX_OPEN: usize = 256;

/// Puts a question to the rules of its kind. `place` points at its params, and `call` is the request that raised it.
pub(super) fn on_question(
    j: &mut Judge,
    method: Method,
    params: &Value,
    place: &str,
    client: Capabilities,
    call: Option<&Ask>,
) -> Question {
    match method {
        Method::CreateMessage => sampling::on_request(j, params, place, client),
        Method::Elicit => elicitation::on_request(j, params, place, client),
        _ => {}
    }
    if let Some(call) = call {
        fixtures::on_form(j, call, &params["requestedSchema"], place);
        if let Some((asker, capability)) = asker(j, call).zip(method.capability()) {
            (asker.needs, asker.asked, asker.arguments) = (asker.needs.with(capability), call.mark, call.arguments);
        }
    }
    let form = params.get("requestedSchema").map(|schema| j.schemas.keep(schema, j.revision()).0);
    Question { method, form }
}

/// What is known of how the request's subject asks, begun if need be.
pub(super) fn asker<'a>(j: &'a mut Judge, ask: &Ask) -> Option<&'a mut Asker> {
    let (askers, key) = (&mut j.server.askers, (ask.method, ask.name.clone()));
    (askers.len() < MAX_ASKERS || askers.contains_key(&key)).then(|| askers.entry(key).or_default())
}

pub(crate) fn on_server_request(
    j: &mut Judge,
    id: &Value,
    method: Method,
    params: &Value,
    carrier: Option<&RequestId>,
) {
    let Some(id) = RequestId::of(id).filter(|_| method.is_question() && !j.modern()) else { return };
    let call = carrier.or(j.connection.sole_call()).cloned();
    let ask = call.as_ref().and_then(|call| j.connection.ask(call)).filter(|ask| ask.method.takes_input()).cloned();
    let question = on_question(j, method, params, "/params", j.connection.client, ask.as_ref());
    if method == Method::ListRoots {
        roots::on_asked(j);
    }
    let inputs = &mut j.connection.inputs;
    inputs.latest.insert(method, j.process.sent);
    if inputs.open.len() < MAX_OPEN {
        inputs.open.insert(id, (question, call));
    }
}

pub(crate) fn on_response(j: &mut Judge, id: &RequestId, response: &Value) {
    let Some((question, Some(call))) = j.connection.inputs.open.remove(id) else { return };
    let given = given(j, question, &response["result"]);
    if let Some(ask) = j.connection.pending.get_mut(&call).filter(|ask| ask.given.is_none_or(|(old, _)| old < given)) {
        ask.given = Some((given, j.mark));
    }
}

/// How an answer stands to its question. A failure has a null result.
pub(super) fn given(j: &Judge, Question { method, form }: Question, result: &Value) -> Given {
    let is_refusal = match method {
        Method::Elicit => result["action"] != "accept",
        Method::ListRoots => wire::items(&result["roots"]).is_empty(),
        _ => result.is_null(),
    };
    let is_invalid = match form.and_then(|form| j.schemas.get(form)) {
        Some(form) => matches!(form.check(&result["content"]), Some(Err(_))),
        None => result["content"]["type"] == "text" && !result["content"]["text"].is_string(),
    };
    match (is_refusal, is_invalid) {
        (true, _) => Given::Refusal(method),
        (_, true) => Given::Invalid(method),
        _ => Given::Proper,
    }
}

pub(crate) fn on_reply(j: &mut Judge, reply: &Reply) {
    let Some((given, mark)) = reply.ask.given.filter(|_| reply.ask.oddity.is_none()) else { return };
    let (name, answered) = (reply.ask.describe(), reply.describe());
    match given {
        Given::Refusal(method @ (Method::Elicit | Method::ListRoots)) => {
            let rule = if method == Method::Elicit { &elicitation::REFUSAL_HANDLED } else { &roots::SURVIVES_MISSING };
            let text = format!("When `{}` gave it nothing, the server answered {name} with {answered}.", method.name());
            if reply.complaint().is_some_and(sounds_unhandled) {
                j.fail(rule, breach(text).citing([mark]));
            } else if reply.code() == Some(wire::INTERNAL_ERROR) || reply.status.is_some_and(|status| status >= 500) {
                j.doubt(rule, text);
            } else {
                j.pass(rule);
            }
        }
        Given::Invalid(method) => {
            let rule =
                if method == Method::Elicit { &elicitation::CONTENT_VALIDATED } else { &sampling::CONTENT_VALIDATED };
            // A success shows nothing unless the value is in it, since the server may have fallen back on a default.
            if is_swayed(reply) {
                let text = format!("{name} succeeded with a value of the wrong type from `{}`.", method.name());
                j.fail(rule, breach(text).at("/result").citing([mark]));
            } else if reply.success().is_none() && tasks::creation::announced(j, reply).is_none() {
                j.pass(rule);
            }
        }
        _ => {}
    }
}

/// Whether the request succeeded, and its result repeats something that the client made up.
pub(super) fn is_swayed(reply: &Reply) -> bool {
    reply.success().is_some_and(|result| !sounds_like_failure(result) && result.to_string().contains(ABSENT))
}

/// Whether a complaint is what a runtime says when code uses a value that is not there.
pub(super) fn sounds_unhandled(complaint: &str) -> bool {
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
