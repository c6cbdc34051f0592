//! Retrying a request that was answered with `input_required`.

use super::{
    conduct::{Conduct, Request, signature},
    responses::{self, Question},
};
use crate::{
    Capabilities, Digest, Mark,
    finding::breach,
    protocol::Response,
    rule::prelude::*,
    rules::Judge,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::collections::VecDeque;

const MAX_ROUNDS: usize = 256;

pub static RULES: &[&Rule] = &[&SUPPLIES_INPUTS, &ECHOES_STATE, &INVENTS_NO_STATE, &NEW_ID, &ONLY_ON_RETRY];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory(VecDeque<Round>);

/// An `input_required` result. It stays after its retry, which may be repeated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Round {
    id: RequestId,
    signature: Digest,
    state: Option<Digest>,
    questions: Vec<(String, Question)>,
    mark: Mark,
}

pub(super) fn on_reply(judge: &mut Judge, conduct: &mut Conduct, response: &Response) {
    let Some(result) = response.result().filter(|result| result["resultType"] == "input_required") else { return };
    let mut question = |asked: &Value| Question::new(judge, wire::text(&asked["method"]), &asked["params"]);
    let rounds = &mut conduct.round_trips.0;
    rounds.drain(..rounds.len().saturating_sub(MAX_ROUNDS));
    rounds.push_back(Round {
        id: response.id.clone(),
        signature: signature(response.request),
        state: result.get("requestState").filter(|state| !state.is_null()).map(Digest::of),
        questions: wire::members(&result["inputRequests"]).map(|(key, asked)| (key.clone(), question(asked))).collect(),
        mark: judge.mark,
    });
}

pub static ONLY_ON_RETRY: Rule = Rule {
    id: "mrtr/state-only-on-retry",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#client-requirements-basic-workflow"),
    need: Need::Trace("the client sends another request after `input_required`"),
    summary: "`inputResponses` and `requestState` go only on the retry of the request that drew them.",
    fix: "Keep them with that request, not on the client.",
};

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    let (rounds, answers) = (&conduct.round_trips.0, &request.params["inputResponses"]);
    let state = request.params.get("requestState").filter(|state| !state.is_null()).map(Digest::of);
    // A task is given its input by a request of its own.
    if state.is_none() && (answers.is_null() || request.method.names_task()) {
        return rounds.front().into_iter().for_each(|_| judge.pass(&ONLY_ON_RETRY));
    }
    let missing =
        |round: &Round| round.questions.iter().map(|(key, _)| key).find(|key| answers.get(key).is_none()).cloned();
    let signature = request.signature();
    // Identical requests may be in several rounds at once, so the one that fits best is meant.
    let own = rounds.iter().filter(|round| round.signature == signature);
    let own = own.max_by_key(|round| (round.state == state, missing(round).is_none()));
    let foreign = rounds.iter().rfind(|round| match state {
        Some(_) => round.state == state,
        None => own.is_none() && round.questions.iter().any(|(key, _)| answers.get(key).is_some()),
    });
    let round = match (own, foreign) {
        (Some(own), foreign) if own.state == state || foreign.is_none() => own.clone(),
        (_, None) if request.method.takes_input() => {
            return judge.doubt(&ONLY_ON_RETRY, "A request carried input for a round that is not in the trace.");
        }
        (_, foreign) => {
            let found = breach(format!("`{}` carries the input or state of another request.", request.method.name()));
            let place = if state.is_some() { "/params/requestState" } else { "/params/inputResponses" };
            return judge.fail(&ONLY_ON_RETRY, found.at(place).citing(foreign.map(|round| round.mark)));
        }
    };
    on_retry(judge, conduct, request, &round, state, missing(&round));
}

pub static SUPPLIES_INPUTS: Rule = Rule {
    id: "mrtr/client-supplies-inputs",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#client-requirements-basic-workflow"),
    need: Need::Trace("the client retries with input"),
    summary: "A retry has an answer for each of the `inputRequests`.",
    fix: "Gather them all, under the same keys, before retrying.",
};

pub static ECHOES_STATE: Rule = Rule {
    id: "mrtr/client-echoes-state",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#client-requirements-basic-workflow"),
    need: Need::Trace("the server gives a `requestState`"),
    summary: "A retry returns `requestState` exactly as it came. It is all that the server has kept.",
    fix: "Copy the string without reading it.",
};

pub static INVENTS_NO_STATE: Rule = Rule {
    id: "mrtr/client-invents-no-state",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#client-requirements-basic-workflow"),
    need: Need::Trace("the server asks for input and gives no `requestState`"),
    summary: "A retry has no `requestState` if the server gave none.",
    fix: "Take it from the latest result each time, and leave it out where that has none.",
};

pub static NEW_ID: Rule = Rule {
    id: "mrtr/retry-has-new-id",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#client-requirements-basic-workflow"),
    need: Need::Trace("the client retries with input"),
    summary: "A retry is a request of its own, with another id.",
    fix: "Take a new id for each round.",
};

fn on_retry(
    judge: &mut Judge,
    conduct: &mut Conduct,
    request: &Request,
    round: &Round,
    state: Option<Digest>,
    missing: Option<String>,
) {
    let wrong = |text: &str, place: &str| breach(format!("A retry {text}.")).at(place).citing([round.mark]);
    judge.pass(&responses::NO_RESPONSES);
    judge.check(&NEW_ID, request.id != round.id, || wrong("has the id of the request before it", "/id"));
    let (rule, complaint) = match round.state {
        Some(_) => (&ECHOES_STATE, "does not return the `requestState` that the server gave"),
        None => (&INVENTS_NO_STATE, "has a `requestState`, although the server gave none"),
    };
    judge.check(rule, state == round.state, || wrong(complaint, "/params/requestState"));
    if !round.questions.is_empty() {
        judge.check(&SUPPLIES_INPUTS, missing.is_none(), || {
            wrong(&format!("has no answer for {:?}", missing.unwrap_or_default()), "/params/inputResponses")
        });
    }
    let declared = Capabilities::read(&request.meta[wire::CLIENT_CAPABILITIES]);
    for (key, question) in &round.questions {
        if let Some(answer) = request.params["inputResponses"].get(key) {
            let place = format!("/params/inputResponses{}", wire::pointer_step(key));
            responses::on_answer(judge, conduct, question, Ok(answer), &place, declared);
        }
    }
}
