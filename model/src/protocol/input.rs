//! What a server asks its client for, and how the client answers.
//!
//! In a session the question is a request from the server. On a stateless connection it is part of an
//! `input_required` result, and the answer comes in a retry.

use super::{PendingRequest, Response, step::Step};
use crate::{ABSENT, Caller, Digest, Mark, Method, Oddity, wire};
use compact_str::CompactString;
use serde_json::Value;
use std::collections::BTreeMap;

const MAX_ROUNDS: usize = 256;
const MAX_QUESTIONS: usize = 32;

/// A request for sampling, elicitation or roots, in either era.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Question {
    method: Method,
    /// The schema of a form.
    form: Option<Digest>,
}

/// How the client answered the questions that one of its requests raised, the most ordinary first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Given {
    Proper,
    /// It declined, cancelled, failed, or had no roots.
    Refusal(Method),
    /// It gave values of the wrong type.
    Invalid(Method),
}

impl Question {
    pub fn read(step: &mut Step, method: Method, params: &Value) -> Self {
        let revision = step.revision();
        let form = params.get("requestedSchema").map(|schema| step.schemas.keep(schema, revision).0);
        Self { method, form }
    }

    /// How an answer stands to this question. The result of an error is null.
    pub fn weigh(self, step: &Step, result: &Value) -> Given {
        let is_refusal = match self.method {
            Method::Elicit => result["action"] != "accept",
            Method::ListRoots => wire::items(&result["roots"]).is_empty(),
            _ => result.is_null(),
        };
        if is_refusal {
            return Given::Refusal(self.method);
        }

        let content = &result["content"];
        let is_invalid = match self.form.and_then(|form| step.schemas.get(form)) {
            Some(form) => matches!(form.check(content), Some(Err(_))),
            None => content["type"] == "text" && !content["text"].is_string(),
        };
        if is_invalid { Given::Invalid(self.method) } else { Given::Proper }
    }
}

/// The latest `input_required` of each tool, prompt and resource that has given one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Rounds(BTreeMap<(Method, CompactString), Round>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Round {
    questions: Vec<(CompactString, Question)>,
    /// The latest `requestState` that each caller was given.
    states: BTreeMap<Caller, IssuedState>,
    later_rounds: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct IssuedState {
    digest: Digest,
    request: Mark,
}

impl Rounds {
    fn of(&self, request: &PendingRequest) -> Option<&Round> {
        self.0.get(&(request.method, request.name.clone()))
    }

    /// How many times running the request's subject has answered a retry with a new state. `None` after an odd retry,
    /// when nobody knows which round it is in.
    pub fn later_rounds(&self, request: &PendingRequest) -> Option<u8> {
        self.of(request)?.later_rounds
    }
}

impl Round {
    /// The request for which this caller was given this state.
    fn issue_of(&self, state: Digest, caller: Caller) -> Option<Mark> {
        let issued = self.states.get(&caller)?;
        (issued.digest == state).then_some(issued.request)
    }
}

/// Whether a stateless request with these params answers an `input_required`.
pub(super) fn is_retry(params: &Value) -> bool {
    params.get("inputResponses").is_some() || params.get("requestState").is_some()
}

/// Takes in an `input_required` result.
pub(super) fn on_response(step: &mut Step, response: &Response) {
    let request = response.request;
    let Some(result) = response.result() else { return };
    if !step.is_modern() || !response.is_interim() || !request.method.takes_input() || !request.has_known_result() {
        return;
    }

    let mut questions = Vec::new();
    for (key, asked) in wire::members(&result["inputRequests"]) {
        let method = Method::of(wire::text(&asked["method"]));
        if method.is_question() && questions.len() < MAX_QUESTIONS {
            questions.push((key.into(), Question::read(step, method, &asked["params"])));
        }
    }

    let (rounds, key) = (&mut step.server.rounds.0, (request.method, request.name.clone()));
    if rounds.len() >= MAX_ROUNDS && !rounds.contains_key(&key) {
        return;
    }
    let round = rounds.entry(key).or_default();
    round.questions = questions;

    let caller = step.connection.link.caller;
    let earlier = round.states.remove(&caller).map(|issued| issued.digest);
    let state = result["requestState"].as_str().map(Digest::of);
    if let Some(digest) = state {
        round.states.insert(caller, IssuedState { digest, request: request.mark });
    }

    let is_next_round = request.is_retry && state.is_some() && state != earlier;
    round.later_rounds = match request.oddity {
        Some(_) => None,
        None if is_next_round => round.later_rounds.map(|rounds| rounds.saturating_add(1)),
        None => Some(0),
    };
}

/// Reads what a retry answers, and finds the way, if any, in which it departs from what was asked.
pub(super) fn classify_retry(step: &Step, retry: &mut PendingRequest, params: &Value) -> Option<Oddity> {
    let rounds = &step.server.rounds;
    let round = rounds.of(retry)?;
    let responses = &params["inputResponses"];
    retry.has_extra_input = wire::members(responses).any(|(key, _)| key.contains(ABSENT));

    let answers = round.questions.iter().filter_map(|(key, question)| Some((question, responses.get(key.as_str())?)));
    let given = answers.map(|(question, result)| question.weigh(step, result)).max();

    // With others in flight, the latest questions and states may be theirs.
    let is_alone = !step.connection.requests.has_call_in_flight();
    if is_alone || matches!(given, Some(Given::Refusal(_))) {
        retry.given = given.map(|given| (given, step.mark));
    }

    let state = params["requestState"].as_str();
    if state.is_some_and(|state| state.contains(ABSENT)) {
        return Some(Oddity::AlteredState);
    }
    if !is_alone {
        return None;
    }

    let caller = step.connection.link.caller;
    let Some(state) = state.map(Digest::of).filter(|state| round.issue_of(*state, caller).is_none()) else {
        let lacks_input = given.is_none() && !round.questions.is_empty();
        return lacks_input.then_some(Oddity::MissingInput);
    };

    // The state is not the one that this caller was given for this subject.
    let other_caller = if caller == Caller::First { Caller::Other } else { Caller::First };
    let (oddity, lender) = match round.issue_of(state, other_caller) {
        Some(lender) => (Oddity::ForeignState, lender),
        None => (Oddity::BorrowedState, rounds.0.values().find_map(|other| other.issue_of(state, caller))?),
    };

    retry.given = retry.given.map(|(given, _)| (given, lender));
    Some(oddity)
}
