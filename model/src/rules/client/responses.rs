//! The client's answers to what the server asks.

use super::{
    conduct::{Conduct, Due},
    elicitation, messages, roots, sampling,
};
use crate::{
    Capabilities, Capability, Digest, Mark, Method, Rule,
    finding::{Breach, breach},
    rule::prelude::*,
    rules::Judge,
    shapes,
    wire::{self, RequestId, brief},
};
use serde_json::Value;
use std::{collections::VecDeque, time::Duration};

const MAX_QUESTIONS: usize = 256;
/// How long a client may take over a request that needs no person.
const PATIENCE: Duration = Duration::from_secs(30);

pub static RULES: &[&Rule] =
    &[&NO_RESPONSES, &ANSWERED, &ID_MATCHES, &ONE_RESPONSE, &RESULT_XOR_ERROR, &ERROR_SHAPE, &PING_EMPTY];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// The server's requests, each with where it was answered.
    questions: VecDeque<(RequestId, Question, Option<Mark>)>,
    has_forgotten: bool,
}

/// What the server asked, in a request or in an `input_required` result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Question {
    method: Method,
    mark: Mark,
    /// It is answered with a task, and not with what it asks for.
    is_task: bool,
    sampling: sampling::Question,
    elicitation: elicitation::Question,
}

impl Question {
    pub fn new(judge: &mut Judge, name: &str, params: &Value) -> Self {
        Self {
            method: Method::of(name),
            mark: judge.mark,
            is_task: params.get("task").is_some(),
            sampling: sampling::Question::new(params),
            elicitation: elicitation::Question::new(judge, params),
        }
    }
}

/// The client's answer to a question.
pub(super) struct Answer<'a> {
    /// A result, or the code of an error.
    pub outcome: Result<&'a Value, i64>,
    /// The pointer to the result or error in its message.
    pub place: &'a str,
    pub declared: Capabilities,
    pub asked: Mark,
}

impl Answer<'_> {
    pub fn wrong(&self, message: impl Into<String>, below: &str) -> Breach {
        breach(message).at(self.place.to_owned() + below).citing([self.asked])
    }

    /// Fails the rule if the client served a feature that it has not declared, and says whether it has.
    pub fn is_declared(&self, judge: &mut Judge, rule: &'static Rule, capability: Capability) -> bool {
        let (is_declared, feature) = (self.declared.has(capability), capability.path());
        if self.outcome.is_ok() {
            judge.check(rule, is_declared, || {
                self.wrong(format!("The client offers {feature} without declaring it."), "")
            });
        }
        is_declared
    }

    pub fn expect_code(&self, judge: &mut Judge, rule: &'static Rule, what: &str, code: i64) {
        judge.check(rule, self.outcome == Err(code), || {
            let found = self.outcome.map_or_else(|code| format!("error {code}"), |_| "a result".into());
            self.wrong(format!("The client answered {what} with {found}, not error {code}."), "")
        });
    }
}

pub static ANSWERED: Rule = Rule {
    id: "jsonrpc/request-answered",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Trace("the server sends a request"),
    summary: "Every request from the server gets a response. Only those that need no person are held to a time.",
    fix: "Answer what you do not support with error -32601.",
};

pub(super) fn on_question(judge: &mut Judge, conduct: &mut Conduct, id: RequestId, name: &str, params: &Value) {
    let (question, memory) = (Question::new(judge, name, params), &mut conduct.responses);
    if matches!(question.method, Method::Ping | Method::Other) {
        let found = breach(format!("The client went on without answering `{}`.", wire::clip(name, 60)));
        conduct.debts.owe(judge, &ANSWERED, Digest::of(&id), Due::After(PATIENCE), found);
    }
    if memory.questions.len() >= MAX_QUESTIONS {
        memory.questions.pop_front();
        memory.has_forgotten = true;
    }
    memory.questions.push_back((id, question, None));
}

pub(super) fn on_notification(conduct: &mut Conduct, method: Method, params: &Value) {
    if let Some(id) = RequestId::of(&params["requestId"]).filter(|_| method == Method::Cancelled) {
        conduct.debts.settle(&ANSWERED, Digest::of(&id));
    }
}

pub static NO_RESPONSES: Rule = Rule {
    id: "direction/no-client-responses",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/transports/index#messages"),
    need: Need::Trace("the server asks for input"),
    summary: "The client sends no JSON-RPC response, since a stateless server sends no request.",
    fix: "Put the answers in `inputResponses`, on a retry of the request.",
};

pub static RESULT_XOR_ERROR: Rule = Rule {
    id: "jsonrpc/result-xor-error",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Trace("the server sends a request"),
    summary: "A response has `result` or `error`, not both and not neither.",
    fix: "Leave the unused member out; null still counts as present.",
};

pub static ERROR_SHAPE: Rule = Rule {
    id: "jsonrpc/error-code-and-message",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Trace("the client refuses a request"),
    summary: "An error has an integer `code` and a string `message`.",
    fix: "Build errors in one place, from a code and a message.",
};

pub(super) fn on_response(judge: &mut Judge, conduct: &mut Conduct, id: Option<RequestId>, message: &Value) {
    if judge.is_modern() {
        return judge.fail(&NO_RESPONSES, breach("The client sent a JSON-RPC response."));
    }
    let (result, error) = (message.get("result"), message.get("error"));
    let code = error.and_then(|error| wire::integer(&error["code"]));
    let is_sound = judge.check(&RESULT_XOR_ERROR, result.is_some() != error.is_some(), || {
        breach("A response from the client does not have exactly one of `result` and `error`.").at("/error")
    }) && error.is_none_or(|error| {
        judge.check(&ERROR_SHAPE, code.is_some() && error["message"].is_string(), || {
            breach(format!("The error {} lacks an integer `code` or a string `message`.", brief(error))).at("/error")
        })
    });
    // An error without an id is how JSON-RPC answers what it could not read.
    let question = if id.is_none() && error.is_some() { None } else { correlate(judge, conduct, id, message) };
    if let Some(question) = question.filter(|_| is_sound) {
        let (declared, place) =
            (judge.connection.handshake.declared_by_client(), if result.is_some() { "/result" } else { "/error" });
        on_answer(judge, conduct, &question, result.ok_or(code.unwrap_or_default()), place, declared);
    }
}

pub static ID_MATCHES: Rule = Rule {
    id: "jsonrpc/response-id-matches",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Trace("the server sends a request"),
    summary: "A response has exactly the id of the server's request. \"7\" and 7 differ.",
    fix: "Keep the id as the JSON value that it came as.",
};

pub static ONE_RESPONSE: Rule = Rule {
    id: "jsonrpc/one-response-per-request",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Trace("the server sends a request"),
    summary: "A request from the server is answered once.",
    fix: "Let one place send the response.",
};

fn correlate(judge: &mut Judge, conduct: &mut Conduct, id: Option<RequestId>, message: &Value) -> Option<Question> {
    let Memory { questions, has_forgotten } = &mut conduct.responses;
    // A server that uses an id twice is owed two answers.
    let named = questions.iter_mut().filter(|(asked, ..)| Some(asked) == id.as_ref());
    let Some((id, question, answered)) = named.min_by_key(|(.., answered)| answered.is_some()) else {
        if !*has_forgotten {
            let text =
                format!("The client sent a response with the id {}, which no request had.", brief(&message["id"]));
            judge.fail(&ID_MATCHES, breach(text).at("/id").citing(questions.back().map(|(_, latest, _)| latest.mark)));
        }
        questions.iter().for_each(|(asked, ..)| _ = conduct.debts.settle(&ANSWERED, Digest::of(asked)));
        return None;
    };
    judge.provocation.trigger = question.method.into();
    conduct.debts.settle(&ANSWERED, Digest::of(&*id));
    judge.pass(&ANSWERED);
    judge.pass(&ID_MATCHES);
    // A POST that was refused may be sent again.
    let first = answered.replace(judge.mark).filter(|_| !conduct.streams.was_refused);
    judge
        .check(&ONE_RESPONSE, first.is_none(), || {
            breach(format!("The client answered the request {id} twice.")).at("/id").citing(first)
        })
        .then(|| question.clone())
}

pub static PING_EMPTY: Rule = Rule {
    id: "ping/answered-empty",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/ping#behavior-requirements"),
    need: Need::Trace("the server sends `ping`"),
    summary: "`ping` is answered with an empty result. Servers drop a client that fails it.",
    fix: "Answer `ping` with `{}`.",
};

pub(super) fn on_answer(
    judge: &mut Judge,
    conduct: &mut Conduct,
    question: &Question,
    outcome: Result<&Value, i64>,
    place: &str,
    declared: Capabilities,
) {
    let (method, answer) = (question.method, &Answer { outcome, place, declared, asked: question.mark });
    if question.is_task || method == Method::CreateMessage && sampling::hides_failure(judge, answer) {
        return;
    }
    if outcome.is_ok_and(|result| !messages::has_shape(judge, shapes::answer(method), result, place, method)) {
        return;
    }
    match method {
        Method::Ping => {
            let is_empty = outcome.is_ok_and(|result| wire::members(result).all(|(key, _)| key == "_meta"));
            judge.check(&PING_EMPTY, is_empty, || {
                answer.wrong("The client did not answer `ping` with an empty result.", "")
            });
        }
        Method::ListRoots => roots::on_answer(judge, conduct, answer),
        Method::CreateMessage => sampling::on_answer(judge, &question.sampling, answer),
        Method::Elicit => elicitation::on_answer(judge, &question.elicitation, answer),
        _ => {}
    }
}
