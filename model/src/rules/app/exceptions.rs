//! A valid request does not end in an exception that nobody meant.

use super::runtime_errors::{self, Sign, split_class, unwrapped};
use crate::{
    ABSENT, Mark, Method, canary,
    finding::breach,
    protocol::{PendingRequest, Response},
    rule::prelude::*,
    rules::Judge,
    schema::Fit,
    things::leaves,
    wire,
};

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
    /// What the server has logged just before the response that comes next.
    traceback: Option<Traceback>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Traceback {
    exception: String,
    place: Option<String>,
    mark: Mark,
}

pub(super) fn on_traceback(judge: &mut Judge, exception: &str, place: Option<&str>) {
    let traceback = Traceback { exception: exception.into(), place: place.map(Into::into), mark: judge.mark };
    judge.memory.process.exceptions.traceback = Some(traceback);
}

pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    let traceback = judge.memory.process.exceptions.traceback.take();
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

    // A traceback is this request's if it has the same words, or if they were withheld and no other request ran.
    let is_tied = |traceback: &Traceback| {
        if text.is_empty() {
            is_alone(judge, request)
        } else {
            split_class(&traceback.exception).1 == split_class(text).1
        }
    };
    match traceback.filter(is_tied) {
        Some(traceback) => check_text(judge, response, &traceback.exception, Some(&traceback)),
        None if text.is_empty() && !complaint.is_empty() => {
            let why = format!("{} failed, and the server does not say why: {complaint:?}.", request.describe());
            if request.method == Method::CallTool {
                judge.doubt(&NO_EXCEPTION, why);
            }
        }
        None => check_text(judge, response, text, None),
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
    let as_success = || response.result()?["content"][0]["text"].as_str().filter(|text| text.starts_with("Error"));
    response.complaint().or_else(as_success)
}

fn check_text(judge: &mut Judge, response: &Response, text: &str, traceback: Option<&Traceback>) {
    let request = response.request;
    let Some(sign) = runtime_errors::sign(text) else { return };
    let tool = if request.method == Method::CallTool { judge.tool(&request.name) } else { None };
    let takes = |words: &[&str]| tool.is_some_and(|tool| tool.mentions_anywhere(words));

    // The same mistake is seldom in two tools, but a store that cannot be parsed breaks them all.
    let owner = if request.method == Method::ReadResource { "" } else { &request.name };
    let (words, cause, level) = match sign {
        _ if takes(EVALUATORS) => return,
        Sign::Uncaught { unless, .. } if takes(unless) => return,
        Sign::Uncaught { words, .. } => (words, words.to_owned(), Level::App),
        Sign::Mistake(words) => (words, format!("{owner}: {words}"), Level::App),
        Sign::Conversion(words) => (words, format!("{owner}: {words}"), Level::Advice),
    };
    if was_sent(judge, request, words) {
        return;
    }

    let place = traceback.and_then(|traceback| traceback.place.as_ref());
    let place = place.map(|place| format!(" at {place}")).unwrap_or_default();
    let is_bare_key = words == "KeyError" && !text.contains(words);
    let class = if is_bare_key { "KeyError: " } else { "" };
    let message =
        format!("{} ended in an exception{place}: {class}{}", request.describe(), wire::clip(text, MAX_QUOTED));

    let at = if response.error().is_some() { "/error/message" } else { "/result/content/0/text" };
    let found = breach(message).at(at).facet(cause).at_most(level);
    judge.fail(&NO_EXCEPTION, found.citing(traceback.map(|traceback| traceback.mark)));
}

/// Whether the client has sent these words itself, so that the server may only be repeating them.
fn was_sent(judge: &Judge, request: &PendingRequest, words: &str) -> bool {
    let mut earlier = judge.story().into_iter().flat_map(|story| story.all());
    let has_words = |arguments| leaves(arguments).iter().any(|(_, leaf)| wire::text(leaf).contains(words));

    request.name.contains(words) || earlier.any(|exchange| has_words(&exchange.arguments))
}
