//! What the server asks of the client, and the content of the client's answer.
//!
//! In a session the two are a request and its response. A stateless server puts its questions in an `input_required`
//! result, and the answers come with the retry. The same rules judge both.

use super::{conduct::Conduct, elicitation, messages, roots, sampling};
use crate::{
    Capabilities, Capability, Mark, Method,
    finding::{Breach, breach},
    rule::prelude::*,
    rules::Judge,
    shapes, wire,
};
use serde_json::Value;

/// What the server asked, in a request or in an `input_required` result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Question {
    pub method: Method,
    pub mark: Mark,
    /// It is answered with a task, and not with what it asks for.
    is_task: bool,
    sampling: sampling::Question,
    elicitation: elicitation::Question,
}

impl Question {
    pub fn new(judge: &mut Judge, method: Method, params: &Value) -> Self {
        Self {
            method,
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
    /// The capabilities that the client has declared.
    pub declared: Capabilities,
    pub question: Mark,
}

impl Answer<'_> {
    /// A breach at `pointer`, which starts from the result or error.
    pub fn breach(&self, message: impl Into<String>, pointer: &str) -> Breach {
        breach(message).at(format!("{}{pointer}", self.place)).citing([self.question])
    }

    /// Fails the rule if the client served a feature without declaring it. Says whether the feature is declared.
    pub fn check_declared(&self, judge: &mut Judge, rule: &'static Rule, capability: Capability) -> bool {
        let is_declared = self.declared.has(capability);
        if self.outcome.is_ok() {
            judge.check(rule, is_declared, || {
                self.breach(format!("The client offers {} without declaring it.", capability.path()), "")
            });
        }
        is_declared
    }

    /// Checks that the question, which `what` describes, drew one particular error code.
    pub fn expect_code(&self, judge: &mut Judge, rule: &'static Rule, what: &str, code: i64) {
        judge.check(rule, self.outcome == Err(code), || {
            let found = match self.outcome {
                Ok(_) => "a result".to_owned(),
                Err(other) => format!("error {other}"),
            };
            self.breach(format!("The client answered {what} with {found}, not error {code}."), "")
        });
    }
}

pub(super) fn on_answer(judge: &mut Judge, conduct: &mut Conduct, question: &Question, answer: &Answer) {
    let method = question.method;
    if question.is_task {
        return;
    }
    if method == Method::CreateMessage && sampling::hides_failure(judge, answer) {
        return;
    }
    if let Ok(result) = answer.outcome
        && !messages::check_shape(judge, shapes::answer(method), result, answer.place, method)
    {
        return;
    }

    match method {
        Method::Ping => check_ping(judge, answer),
        Method::ListRoots => roots::on_answer(judge, conduct, answer),
        Method::CreateMessage => sampling::on_answer(judge, &question.sampling, answer),
        Method::Elicit => elicitation::on_answer(judge, &question.elicitation, answer),
        _ => {}
    }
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

fn check_ping(judge: &mut Judge, answer: &Answer) {
    let is_empty = answer.outcome.is_ok_and(|result| wire::members(result).all(|(key, _)| key == "_meta"));
    judge.check(&PING_EMPTY, is_empty, || answer.breach("The client did not answer `ping` with an empty result.", ""));
}
