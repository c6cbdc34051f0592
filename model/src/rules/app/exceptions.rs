//! A valid request does not end in an exception that nobody meant.

use super::runtime_errors::{self, Sign, split_class, unwrapped};
use crate::{
    ABSENT, Exception, Mark, Method, Raiser, canary,
    finding::breach,
    limits,
    protocol::{PendingRequest, Response},
    rule::prelude::*,
    rules::Judge,
    schema::Fit,
    things::leaves,
    wire,
};
use serde_json::Value;
use std::collections::VecDeque;

/// The characters of a failure that are searched, and those that a finding quotes.
const MAX_SEARCHED: usize = 600;
const MAX_QUOTED: usize = 200;

/// A tool that runs its caller's code passes that code's errors on.
const EVALUATORS: &[&str] = &["expression", "evaluat", "execute", "script", "sql", "formula", "command", "repl "];

pub static NO_EXCEPTION: Rule = Rule {
    id: "app/no-exception",
    side: Side::Server,
    levels: &[(Level::App, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#error-handling"),
    need: Need::Call,
    summary: "A request that fits its schema does not end in an unexpected exception. The model sees only a \
              runtime's words, and cannot correct its call.",
    fix: "Mend the code that throws. If the request is at fault, refuse it in your own words, or rule it out in the \
          schema.",
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProcessMemory {
    /// The latest exceptions, oldest first. With requests in flight together, one may be for a later response.
    exceptions: VecDeque<Noticed>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Noticed {
    exception: Exception,
    mark: Mark,
}

pub(super) fn on_exception(judge: &mut Judge, exception: &Exception) {
    let exceptions = &mut judge.memory.process.exceptions.exceptions;
    if exceptions.len() == limits::EXCEPTIONS {
        exceptions.pop_front();
    }
    exceptions.push_back(Noticed { exception: exception.clone(), mark: judge.mark });
}

pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if !is_valid_use(request) || may_have_lacked_input(judge, request) {
        return;
    }

    let Some(complaint) = failure_in(response) else {
        if request.method == Method::CallTool && response.complete().is_some() {
            judge.pass(&NO_EXCEPTION);
        }
        return;
    };
    let complaint = wire::clip(complaint, MAX_SEARCHED);
    let text = unwrapped(&complaint);

    match exception_behind(judge, request, text) {
        Some(noticed) => check_exception(judge, response, text, &noticed),
        None if text.is_empty() && !complaint.is_empty() => {
            let why = format!("{} failed, and the server does not say why: {complaint:?}.", request.describe());
            if request.method == Method::CallTool {
                judge.doubt(&NO_EXCEPTION, why);
            }
        }
        None => {
            if let Some(sign) = runtime_errors::sign(text) {
                report(judge, response, sign, text, None);
            }
        }
    }
}

/// An exception is this request's if the failure has its words, or if those were withheld and no other request ran.
fn exception_behind(judge: &Judge, request: &PendingRequest, text: &str) -> Option<Noticed> {
    let exceptions = judge.memory.process.exceptions.exceptions.iter().rev();
    let mut recent = exceptions.filter(|noticed| noticed.mark.0 > request.mark.0);
    if text.is_empty() {
        return recent.find(|noticed| noticed.exception.escaped && is_alone(judge, request)).cloned();
    }

    let is_quoted = |noticed: &&Noticed| {
        let message = split_class(&noticed.exception.text).1;
        !message.is_empty() && text.contains(message)
    };

    // An author may catch an accident and raise it again in other words. The accident's line is the one to mend.
    recent.filter(is_quoted).min_by_key(|noticed| noticed.exception.raiser == Some(Raiser::Author)).cloned()
}

/// `text` is what the client was told.
fn check_exception(judge: &mut Judge, response: &Response, text: &str, noticed: &Noticed) {
    let exception = &noticed.exception;

    // With words of the author's around it, an exception may have become a fair refusal. Then only the text counts.
    let is_passed_on = text.is_empty() || split_class(text).1 == split_class(&exception.text).1;
    let text = if is_passed_on { &exception.text } else { text };

    let mut sign = runtime_errors::sign(text);
    if sign.is_none() && is_passed_on && exception.raiser == Some(Raiser::Runtime) {
        sign = runtime_errors::sign_of_class(text);
    }
    let Some(sign) = sign else { return };

    let has_own_words = exception.code.as_ref().is_some_and(|code| code.text.contains(sign.words()));
    let is_on_purpose = exception.raiser == Some(Raiser::Author) && has_own_words;
    if !is_on_purpose {
        report(judge, response, sign, text, Some(noticed));
    }
}

fn is_valid_use(request: &PendingRequest) -> bool {
    let is_valid = match request.method {
        Method::CallTool => request.fit == Fit::Valid,
        Method::ReadResource | Method::GetPrompt => {
            !request.name.contains(ABSENT) && !request.name.contains(canary::NAME)
        }
        _ => false,
    };
    is_valid && request.oddity.is_none() && !request.is_retry && request.given.is_none()
}

/// Whether the tool asks for input that this call may not have got. The rules for that input judge such a failure.
fn may_have_lacked_input(judge: &Judge, request: &PendingRequest) -> bool {
    let could_answer = request.client.has(Capability::Elicitation) && is_alone(judge, request);
    !could_answer && judge.memory.server.asking.has_tool(&request.name)
}

fn is_alone(judge: &Judge, request: &PendingRequest) -> bool {
    request.stamp.is_alone && request.stamp.counts == judge.process.activity.counts
}

/// The words of a failure. Many tools catch every exception, and return its text as if they had succeeded.
fn failure_in<'a>(response: &Response<'a>) -> Option<&'a str> {
    response.complaint().or_else(|| error_in_success(response.result()?))
}

/// The text of a result that says in words that it is an error.
pub fn error_in_success(result: &Value) -> Option<&str> {
    result["content"][0]["text"].as_str().filter(|text| text.starts_with("Error"))
}

fn report(judge: &mut Judge, response: &Response, sign: Sign, text: &str, noticed: Option<&Noticed>) {
    let request = response.request;
    let tool = if request.method == Method::CallTool { judge.tool(&request.name) } else { None };
    let takes = |words: &[&str]| tool.is_some_and(|tool| tool.mentions_anywhere(words));

    // The same mistake is seldom in two tools, but a store that cannot be parsed breaks them all.
    let owner = if request.method == Method::ReadResource { "" } else { &request.name };
    let words = sign.words();
    let (cause, level) = match sign {
        _ if takes(EVALUATORS) => return,
        Sign::Uncaught { unless, .. } if takes(unless) => return,
        Sign::Uncaught { .. } => (words.to_owned(), Level::App),
        Sign::Mistake(_) => (format!("{owner}: {words}"), Level::App),
        Sign::Conversion(_) => (format!("{owner}: {words}"), Level::Advice),
    };
    if was_sent(judge, request, words) {
        return;
    }

    let code = noticed.and_then(|noticed| noticed.exception.code.clone());
    let place = code.as_ref().map(|code| format!(" at {}", code.place())).unwrap_or_default();
    let is_bare_key = words == "KeyError" && !text.contains(words);
    let class = if is_bare_key { "KeyError: " } else { "" };
    let message =
        format!("{} ended in an exception{place}: {class}{}", request.describe(), wire::clip(text, MAX_QUOTED));

    let at = if response.error().is_some() { "/error/message" } else { "/result/content/0/text" };
    let found = breach(message).at(at).facet(cause).at_most(level).in_code(code);
    judge.fail(&NO_EXCEPTION, found.citing(noticed.map(|noticed| noticed.mark)));
}

/// Whether the client has sent these words itself, so that the server may only be repeating them.
fn was_sent(judge: &Judge, request: &PendingRequest, words: &str) -> bool {
    let mut earlier = judge.story().into_iter().flat_map(|story| story.all());
    let has_words = |arguments| leaves(arguments).iter().any(|(_, leaf)| wire::text(leaf).contains(words));

    request.name.contains(words) || earlier.any(|exchange| has_words(&exchange.arguments))
}
