//! Asks for input in the stateless era: the server answers `input_required`, and the client retries with the answers.

use super::{
    Failure, finish,
    plans::{Plan, Round},
    read_answer,
};
use crate::{
    Caller, Oddity,
    reference::{request::Request, switch::Switch, turn::Turn},
    wire,
};
use serde_json::{Value, json};

/// Serves the first request and each retry.
pub fn serve(turn: &mut Turn, request: &Request, plan: &Plan) {
    let responses = &request.params["inputResponses"];
    let state = request.params["requestState"].as_str();
    let is_retry = !responses.is_null() || state.is_some();

    let awaited_retry = std::mem::take(&mut turn.state.tweak_memory.awaits_retry);
    if awaited_retry && !is_retry {
        finish(turn, request, Err(Failure::AnotherPending));
        return;
    }

    let Some(round_index) = round_of(turn, request, plan, state) else {
        turn.refuse(request, Oddity::AlteredState, wire::INVALID_PARAMS, "That state is not valid here.");
        return;
    };
    let round = &plan.rounds[round_index];

    let lacks_response = round.iter().any(|(key, _)| responses.get(key).is_none());
    if lacks_response || (plan.has_state && state.is_none()) {
        let oddity = if is_retry { Some(Oddity::MissingInput) } else { None };
        require_input(turn, request, plan, round_index, oddity);
        return;
    }
    if turn.has(Switch::RefusesExtraInput) && wire::members(responses).count() > round.len() {
        turn.refuse(request, Oddity::InvalidParams, wire::INVALID_PARAMS, "That was not asked for.");
        return;
    }

    match read_answers(turn, round, responses) {
        Ok(_) if round_index + 1 < plan.rounds.len() => require_input(turn, request, plan, round_index + 1, None),
        Ok(words) if turn.has(Switch::TrustsState) => finish(turn, request, Ok(words + state.unwrap_or_default())),
        outcome => finish(turn, request, outcome),
    }
}

fn read_answers(turn: &Turn, round: &Round, responses: &Value) -> Result<String, Failure> {
    let mut answers = Vec::new();
    for (key, asked) in round {
        answers.push(read_answer(turn, asked, &responses[key])?);
    }
    Ok(answers.join("\n"))
}

fn require_input(turn: &mut Turn, request: &Request, plan: &Plan, round_index: usize, oddity: Option<Oddity>) {
    let round = &plan.rounds[round_index];
    let input_requests: Value = round.iter().map(|(key, asked)| (*key, asked.to_input_request())).collect();
    let mut result = json!({"resultType": "input_required", "inputRequests": input_requests});
    if plan.has_state {
        let caller = turn.client(request.connection).caller;
        result["requestState"] = signed_state(turn, round_index, request.subject(), caller).into();
    }

    turn.state.tweak_memory.awaits_retry = turn.has(Switch::AwaitsRetry);
    turn.answer_odd(request, oddity, result);
}

/// A `requestState`: the round and the subject that it is for, with a signature that also covers the caller.
fn signed_state(turn: &Turn, round_index: usize, subject: &str, caller: Caller) -> String {
    let signature = turn.setup.random((round_index, subject, caller));
    format!("{round_index}.{signature:x}.{subject}")
}

/// The index of the round that the request answers. `None` if its state has to be refused.
fn round_of(turn: &Turn, request: &Request, plan: &Plan, state: Option<&str>) -> Option<usize> {
    let Some(state) = state else { return Some(0) };

    let subject = match state.rsplit('.').next() {
        Some(claimed) if turn.has(Switch::StateFitsAnyRequest) => claimed,
        _ => request.subject(),
    };
    let own_caller = [turn.client(request.connection).caller];
    let callers: &[Caller] =
        if turn.has(Switch::StateFitsAnyCaller) { &[Caller::First, Caller::Other] } else { &own_caller };

    for round_index in 0..plan.rounds.len() {
        if callers.iter().any(|caller| signed_state(turn, round_index, subject, *caller) == state) {
            return Some(round_index);
        }
    }

    let is_harmless = !plan.has_state;
    if is_harmless || turn.has(Switch::TrustsState) { Some(0) } else { None }
}
