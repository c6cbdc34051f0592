//! Retrying a request that was answered with `input_required`.

use super::{
    answers::{self, Answer, Question},
    conduct::Conduct,
    request::{Request, Signature},
    responses,
};
use crate::{
    Capabilities, Digest, Mark, Method,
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
pub(super) struct Memory {
    rounds: VecDeque<Round>,
}

/// An `input_required` result. It is kept after its retry, which may be repeated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Round {
    /// The id of the request that drew it.
    id: RequestId,
    signature: Signature,
    state: Option<Digest>,
    /// The `inputRequests`, with their keys.
    questions: Vec<(String, Question)>,
    mark: Mark,
}

impl Round {
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.questions.iter().map(|(key, _)| key.as_str())
    }

    fn first_unanswered(&self, answers: &Value) -> Option<&str> {
        self.keys().find(|key| answers.get(key).is_none())
    }
}

/// The digest of the `requestState` in a result or in params.
fn request_state(body: &Value) -> Option<Digest> {
    body.get("requestState").filter(|state| !state.is_null()).map(Digest::of)
}

pub(super) fn on_response(judge: &mut Judge, conduct: &mut Conduct, response: &Response) {
    let Some(result) = response.result() else { return };
    if !response.is_interim() {
        return;
    }

    let mut questions = Vec::new();
    for (key, input_request) in wire::members(&result["inputRequests"]) {
        let method = Method::of(wire::text(&input_request["method"]));
        questions.push((key.clone(), Question::new(judge, method, &input_request["params"])));
    }

    let rounds = &mut conduct.round_trips.rounds;
    if rounds.len() > MAX_ROUNDS {
        rounds.pop_front();
    }
    rounds.push_back(Round {
        id: response.id.clone(),
        signature: Signature::of(response.request),
        state: request_state(result),
        questions,
        mark: judge.mark,
    });
}

/// Where the input or state that a request carries came from.
enum Origin<'a> {
    /// The request is a retry for this round.
    OwnRound(&'a Round),
    OtherRequest(&'a Round),
    Unknown,
}

fn find_origin<'a>(rounds: &'a VecDeque<Round>, request: &Request, state: Option<Digest>) -> Origin<'a> {
    let answers = &request.params["inputResponses"];
    let signature = request.signature();

    // Identical requests may be in several rounds at once, so the one that fits best is meant.
    let own = rounds
        .iter()
        .filter(|round| round.signature == signature)
        .max_by_key(|round| (round.state == state, round.first_unanswered(answers).is_none()));
    if let Some(own) = own
        && (state.is_none() || own.state == state)
    {
        return Origin::OwnRound(own);
    }

    let other = rounds.iter().rfind(|round| match state {
        Some(_) => round.state == state,
        None => round.keys().any(|key| answers.get(key).is_some()),
    });
    match (other, own) {
        (Some(other), _) => Origin::OtherRequest(other),
        (None, Some(own)) => Origin::OwnRound(own),
        (None, None) => Origin::Unknown,
    }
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
    let rounds = &conduct.round_trips.rounds;
    let state = request_state(request.params);

    // A task is given its input by a request of its own, which is no retry.
    let has_answers = !request.params["inputResponses"].is_null() && !request.method.names_task();
    if state.is_none() && !has_answers {
        if !rounds.is_empty() {
            judge.pass(&ONLY_ON_RETRY);
        }
        return;
    }

    let misplaced = || {
        let place = if state.is_some() { "/params/requestState" } else { "/params/inputResponses" };
        breach(format!("`{}` carries the input or state of another request.", request.method.name())).at(place)
    };
    match find_origin(rounds, request, state) {
        Origin::OwnRound(round) => {
            let round = round.clone();
            check_retry(judge, request, &round, state);
            check_answers(judge, conduct, request, &round);
        }
        Origin::OtherRequest(round) => judge.fail(&ONLY_ON_RETRY, misplaced().citing([round.mark])),
        Origin::Unknown if request.method.takes_input() => {
            judge.doubt(&ONLY_ON_RETRY, "A request carried input for a round that is not in the trace.");
        }
        Origin::Unknown => judge.fail(&ONLY_ON_RETRY, misplaced()),
    }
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

fn check_retry(judge: &mut Judge, request: &Request, round: &Round, state: Option<Digest>) {
    let wrong = |complaint: &str, place: &str| breach(format!("A retry {complaint}.")).at(place).citing([round.mark]);

    judge.pass(&responses::NO_RESPONSES);
    judge.check(&NEW_ID, request.id != round.id, || wrong("has the id of the request before it", "/id"));

    let (rule, complaint) = match round.state {
        Some(_) => (&ECHOES_STATE, "does not return the `requestState` that the server gave"),
        None => (&INVENTS_NO_STATE, "has a `requestState`, although the server gave none"),
    };
    judge.check(rule, state == round.state, || wrong(complaint, "/params/requestState"));

    if let Some(key) = round.first_unanswered(&request.params["inputResponses"]) {
        judge.fail(&SUPPLIES_INPUTS, wrong(&format!("has no answer for {key:?}"), "/params/inputResponses"));
    } else if !round.questions.is_empty() {
        judge.pass(&SUPPLIES_INPUTS);
    }
}

fn check_answers(judge: &mut Judge, conduct: &mut Conduct, request: &Request, round: &Round) {
    let declared = Capabilities::read(&request.meta[wire::CLIENT_CAPABILITIES]);

    for (key, question) in &round.questions {
        let Some(result) = request.params["inputResponses"].get(key) else { continue };
        let place = format!("/params/inputResponses{}", wire::pointer_step(key));
        let answer = Answer { outcome: Ok(result), place: &place, declared, question: question.mark };
        answers::on_answer(judge, conduct, question, &answer);
    }
}
