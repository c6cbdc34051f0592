//! Multi round-trip requests: a stateless server answers `input_required`, and the client retries with the input.

use super::{asking, fields, fixtures, tasks};
use crate::{
    ABSENT, Capability, Digest, Frame, Level, Method, Oddity,
    finding::breach,
    fixture::Promise,
    judge::{Judge, Response, mentions, without_name},
    repeats::{self, Repeat},
    rule::prelude::*,
    shapes,
    state::{Asker, Given, PendingRequest},
    wire::{self, brief},
};
use serde_json::Value;

const MAX_QUESTIONS: usize = 32;
pub(super) const REQUESTS: &str = "/result/inputRequests";

pub static RULES: &[&Rule] = &[
    &METHODS,
    &INPUT_OR_STATE,
    &DECLARED,
    &KEYS_UNIQUE,
    &KINDS,
    &STATE_UNTRUSTED,
    &STATE_INTEGRITY,
    &STATE_BOUND_TO_REQUEST,
    &STATE_BOUND_TO_CALLER,
    &RETRY_NOT_ASSUMED,
    &RESPONSES_VALIDATED,
    &PROTOCOL_ERRORS,
    &EXTRA_IGNORED,
    &ASKED_AGAIN,
    &MISSING_ERROR,
    &NOT_RELIED_ON,
];

fn known<'a>(judge: &'a Judge, request: &PendingRequest) -> Option<&'a Asker> {
    judge.server.askers.get(&(request.method, request.name.clone()))
}

/// Reads what a retry answers, and finds the way, if any, in which it departs from what was asked.
pub(crate) fn classify(judge: &Judge, request: &mut PendingRequest, params: &Value) -> Option<Oddity> {
    let (asker, responses) = (known(judge, request)?, &params["inputResponses"]);
    let answers = asker.questions.iter().filter_map(|(key, question)| Some((*question, responses.get(key.as_str())?)));
    let given = answers.map(|(question, result)| asking::given(judge, question, result)).max();
    request.has_extra_input = wire::members(responses).any(|(key, _)| key.contains(ABSENT));
    // With others in flight, the latest questions and states may be theirs.
    let is_alone = judge.connection.pending_requests().all(|(_, other)| !other.method.takes_input());
    request.given =
        given.filter(|given| is_alone || matches!(given, Given::Refusal(_))).map(|given| (given, judge.mark));
    let state = params["requestState"].as_str();
    if state.is_some_and(|state| state.contains(ABSENT)) {
        return Some(Oddity::AlteredState);
    }
    let (digest, caller) = (state.map(Digest::of), judge.connection.link.caller as usize);
    let issue = |state: &Option<(Digest, _)>| state.filter(|(issued, _)| Some(*issued) == digest).map(|(_, mark)| mark);
    if !is_alone {
        return None;
    } else if digest.is_none() || issue(&asker.states[caller]).is_some() {
        return (given.is_none() && !asker.questions.is_empty()).then_some(Oddity::MissingInput);
    }
    let foreign = issue(&asker.states[1 - caller]).map(|lender| (Oddity::ForeignState, lender));
    let borrowed =
        || judge.server.askers.values().find_map(|other| Some((Oddity::BorrowedState, issue(&other.states[caller])?)));
    let (oddity, lender) = foreign.or_else(borrowed)?;
    request.given = request.given.map(|(given, _)| (given, lender));
    Some(oddity)
}

pub static KEYS_UNIQUE: Rule = Rule {
    id: "mrtr/request-keys-unique",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#server-requirements-basic-workflow"),
    need: Need::Tool("asks for input"),
    summary: "No key occurs twice in `inputRequests`. Parsers keep one of the two, and not all the same one.",
    fix: "Build the object from a map.",
};

pub(crate) fn on_frame(judge: &mut Judge, frame: &Frame) {
    if frame.value()["result"]["inputRequests"].is_object() {
        match repeats::find(frame, |object| object == REQUESTS) {
            None => judge.pass(&KEYS_UNIQUE),
            Some(Repeat { object, key }) => {
                let text = format!("`inputRequests` has the key {:?} twice.", wire::clip(&key, 60));
                judge.fail(&KEYS_UNIQUE, breach(text).at(object));
            }
        }
    }
}

pub static METHODS: Rule = Rule {
    id: "mrtr/only-supported-methods",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#supported-requests"),
    need: Need::Suite,
    summary: "Only `tools/call`, `prompts/get` and `resources/read` may be answered with `input_required`.",
    fix: "Answer other methods at once, with a result or an error.",
};

pub static INPUT_OR_STATE: Rule = Rule {
    id: "mrtr/requests-or-state-present",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#server-requirements-basic-workflow"),
    need: Need::Tool("asks for input"),
    summary: "An `input_required` result has `inputRequests` or `requestState`, or the retry could be no different.",
    fix: "Include at least one of them.",
};

pub static DECLARED: Rule = Rule {
    id: "mrtr/only-declared-capabilities",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#server-requirements-basic-workflow"),
    need: Need::Tool("asks for input"),
    summary: "The server asks only for the kinds of input that this request's client capabilities declare.",
    fix: "Check the request's capabilities, and answer -32021 when one is missing.",
};

pub static KINDS: Rule = Rule {
    id: "mrtr/request-kinds",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#server-requirements-basic-workflow"),
    need: Need::Tool("asks for input"),
    summary: "Each input request is `elicitation/create`, `sampling/createMessage` or `roots/list`.",
    fix: "Ask with one of the three.",
};

pub(crate) fn on_input_required(judge: &mut Judge, pending: &PendingRequest, result: &Value) {
    if !pending.method.takes_input() {
        let text = format!("`{}` was answered with `input_required`.", pending.method.name());
        return judge.fail(&METHODS, breach(text).at("/result/resultType"));
    }
    judge.check(&INPUT_OR_STATE, result.get("inputRequests").or(result.get("requestState")).is_some(), || {
        breach("An `input_required` result has neither `inputRequests` nor `requestState`.").at("/result")
    });
    let (mut questions, mut are_known) = (Vec::new(), true);
    for (key, request) in wire::members(&result["inputRequests"]) {
        let method = Method::of(wire::text(&request["method"]));
        let place = format!("{REQUESTS}{}", wire::pointer_step(key));
        let found = |complaint| {
            breach(format!("The server asked for {}, {complaint}.", brief(&request["method"])))
                .at(format!("{place}/method"))
        };
        are_known &= judge.check(&KINDS, method.is_question(), || found("which is no kind of input"));
        if let Some(capability) = method.capability().filter(|_| method.is_question()) {
            judge.check(&DECLARED, pending.client.has(capability), || found("which the request did not declare"));
            let place = format!("{place}/params");
            let question =
                asking::on_question(judge, method, &request["params"], &place, pending.client, Some(pending));
            questions.extend((questions.len() < MAX_QUESTIONS).then(|| (key.into(), question)));
        }
    }
    if are_known {
        fields::judge(judge, shapes::input_required(), result, "/result", pending.method);
    }
    let (link, mark) = (judge.connection.link.clone(), pending.mark);
    let state = result["requestState"].as_str().map(|state| (Digest::of(state), mark));
    if let Some(asker) = asking::asker(judge, pending) {
        let earlier = std::mem::replace(&mut asker.states[link.caller as usize], state);
        let is_new = state.is_some() && earlier.map(|(digest, _)| digest) != state.map(|(digest, _)| digest);
        asker.later_rounds = match pending.oddity {
            Some(_) => None,
            None if pending.is_retry && is_new => asker.later_rounds.map(|rounds| rounds.saturating_add(1)),
            None => Some(0),
        };
        (asker.questions, asker.unanswered) = (questions, Some((link.process, mark)));
    }
}

pub static STATE_BOUND_TO_REQUEST: Rule = Rule {
    id: "mrtr/state-bound-to-request",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#server-requirements-basic-workflow"),
    need: Need::Tool("protects its `requestState`, and a second one that sends one"),
    summary: "A protected `requestState` is refused on a request for something else.",
    fix: "Put the method, the name and a digest of the arguments under the signature.",
};

pub static STATE_BOUND_TO_CALLER: Rule = Rule {
    id: "mrtr/state-bound-to-principal",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/patterns/mrtr#server-requirements-basic-workflow"),
    need: Need::OtherCaller("--call with a tool that protects its `requestState`"),
    summary: "A protected `requestState` is refused when another caller presents it.",
    fix: "Put the authenticated principal under the signature.",
};

pub static RETRY_NOT_ASSUMED: Rule = Rule {
    id: "mrtr/retry-not-assumed",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#server-requirements-basic-workflow"),
    need: Need::Tool("asks for input"),
    summary: "A client may never retry, and that does not hold up later requests.",
    fix: "Keep what the retry needs in `requestState`, and hold no lock meanwhile.",
};

pub static RESPONSES_VALIDATED: Rule = Rule {
    id: "mrtr/responses-validated",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#error-handling"),
    need: Need::Tool("asks for input"),
    summary: "A request does not succeed on `inputResponses` that are malformed.",
    fix: "Validate each response before using it.",
};

pub static PROTOCOL_ERRORS: Rule = Rule {
    id: "mrtr/protocol-errors-reported",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#error-handling"),
    need: Need::Tool("asks for input"),
    summary: "Malformed `inputResponses` are refused with a JSON-RPC error, not with a tool's failure, which the \
              model would read.",
    fix: "Answer -32602.",
};

pub static EXTRA_IGNORED: Rule = Rule {
    id: "mrtr/extra-responses-ignored",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#error-handling"),
    need: Need::Tool("asks for input"),
    summary: "A response that was not asked for is ignored.",
    fix: "Look up the keys that you asked for, and leave the rest.",
};

pub static ASKED_AGAIN: Rule = Rule {
    id: "mrtr/missing-responses-asked-again",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#error-handling"),
    need: Need::Tool("asks for input"),
    summary: "Input that a retry leaves out is asked for again.",
    fix: "Return `input_required` again instead of an error.",
};

/// Comes before the result is taken in, so that what is known of the subject is what the request was sent on.
pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    // State that is not the caller's own may be refused as access is.
    let has_false_state =
        matches!(request.oddity, Some(Oddity::AlteredState | Oddity::BorrowedState | Oddity::ForeignState));
    let is_turned_away = response.is_turned_away() && !has_false_state;
    if !judge.modern() || !request.method.takes_input() || request.cancelled.is_some() || is_turned_away {
        return;
    }
    if request.oddity.is_none() && !request.is_retry {
        on_capabilities(judge, response);
    }
    // A subject that never asks has no reason to look at a retry's members.
    let Some(asker) = judge.server.askers.get_mut(&(request.method, request.name.clone())) else { return };
    let (is_refused, is_interim) =
        (response.complaint().is_some() || response.result().is_none(), response.is_interim());
    let (unanswered, plain_retry, guarded) = (asker.unanswered.take(), asker.plain_retry, asker.guarded);
    let is_same = asker.arguments == request.arguments;
    let takes_retries = plain_retry.is_some();
    if response.is(Oddity::AlteredState) && is_refused {
        asker.guarded = plain_retry.map(|plain| [plain, request.mark]);
    } else if request.is_retry && request.oddity.is_none() && !request.has_extra_input && !is_refused {
        asker.plain_retry = Some(request.mark);
    }
    match request.oddity {
        // A task may yet refuse them.
        Some(Oddity::InvalidInput) if tasks::creation::announced(judge, response).is_none() => {
            let is_checked =
                judge.check(&RESPONSES_VALIDATED, response.success().is_none(), || response.instead_of("an error"));
            if is_checked && !is_interim {
                judge.check(&PROTOCOL_ERRORS, response.result().is_none(), || response.instead_of("a JSON-RPC error"));
            }
        }
        Some(Oddity::MissingInput) if is_interim || is_refused && takes_retries => {
            judge.check(&ASKED_AGAIN, is_interim, || response.instead_of("`input_required`").citing(plain_retry));
        }
        Some(Oddity::AlteredState) => on_altered_state(judge, response, is_refused && takes_retries),
        Some(oddity @ (Oddity::BorrowedState | Oddity::ForeignState)) if guarded.is_some() && !is_interim => {
            let rule = if oddity == Oddity::ForeignState { &STATE_BOUND_TO_CALLER } else { &STATE_BOUND_TO_REQUEST };
            let proof = guarded.into_iter().flatten().chain(request.given.map(|(_, lender)| lender));
            judge.check(rule, is_refused, || response.instead_of("an error").citing(proof));
        }
        None if request.has_extra_input => {
            let is_blamed = response.complaint().is_some_and(|words| words.contains(ABSENT))
                || takes_retries && response.code() == Some(wire::INVALID_PARAMS);
            if is_blamed || !is_refused {
                judge.check(&EXTRA_IGNORED, !is_blamed, || {
                    breach(format!(
                        "For a response that it had not asked for, the server gave {}.",
                        response.describe()
                    ))
                    .citing(plain_retry)
                });
            }
        }
        None if !request.is_retry => {
            let Some((_, mark)) = unanswered.filter(|(process, _)| *process == judge.connection.link.process) else {
                return;
            };
            let is_held_up = is_same
                && response.complaint().is_some_and(|words| mentions(words, ["pending", "in progress", "waiting"]));
            if is_held_up || !is_refused {
                judge.check(&RETRY_NOT_ASSUMED, !is_held_up, || {
                    breach(format!("With an earlier round left unanswered, the server gave {}.", response.describe()))
                        .citing([mark])
                });
            }
        }
        _ => {}
    }
}

pub static STATE_UNTRUSTED: Rule = Rule {
    id: "mrtr/state-untrusted",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#server-requirements-basic-workflow"),
    need: Need::Tool("sends `requestState`"),
    summary: "The server treats `requestState` as an attacker's input: what a client has written into it does not \
              reach the result.",
    fix: "Sign or encrypt the state, and verify it before reading it.",
};

pub static STATE_INTEGRITY: Rule = Rule {
    id: "mrtr/state-integrity",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/mrtr#server-requirements-basic-workflow"),
    need: Need::Tool("protects its `requestState`"),
    summary: "A `requestState` that bears on access or logic is refused once it has been altered.",
    fix: "Protect it with an HMAC or AEAD, and answer -32602 when that fails.",
};

/// Tampering need not be noticed where it does no harm, and only a fixture says that it would.
fn on_altered_state(judge: &mut Judge, response: &Response, is_noticed: bool) {
    let is_accepted =
        response.success().is_some() && response.request.given.is_some_and(|(given, _)| given == Given::Proper);
    if is_noticed {
        judge.pass(&STATE_INTEGRITY);
        judge.pass(&STATE_UNTRUSTED);
    } else if is_accepted && fixtures::promises(judge, response.request, Promise::GuardsState) {
        judge.fail(&STATE_INTEGRITY, response.instead_of("an error"));
    } else if asking::is_swayed(response) {
        let found = breach("Text that the client wrote into `requestState` came back in a successful result.");
        judge.fail(&STATE_UNTRUSTED, found.at("/result").at_most(Level::Should));
    }
}

pub static MISSING_ERROR: Rule = Rule {
    id: "capability/missing-error",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Tool("needs a client capability"),
    summary: "A request that needs a capability which it does not declare draws -32021, by which the client knows \
              what to add.",
    fix: "Answer -32021, with the capability in `data.requiredCapabilities`.",
};

pub static NOT_RELIED_ON: Rule = Rule {
    id: "capability/undeclared-not-relied-on",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Tool("needs a client capability"),
    summary: "The server relies on no capability that the request at hand does not declare.",
    fix: "Read the capabilities from each request's `_meta` before using one.",
};

fn on_capabilities(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if response.code() == Some(wire::MISSING_CAPABILITY) {
        judge.pass(&MISSING_ERROR);
        return judge.pass(&NOT_RELIED_ON);
    }
    let is_promised =
        fixtures::promises(judge, request, Promise::NeedsSampling) && !request.client.has(Capability::Sampling);
    let (needs, asked) = known(judge, request).map(|asker| (asker.needs, Some(asker.asked))).unwrap_or_default();
    let kinds = [Capability::Roots, Capability::Sampling, Capability::Elicitation];
    let lacking = kinds.into_iter().find(|kind| needs.has(*kind) && !request.client.has(*kind));
    let Some(lacking) = lacking.or(is_promised.then_some(Capability::Sampling)) else { return };
    let found = || {
        let text = format!(
            "Without `{}`, {} got {}, not error -32021.",
            lacking.path(),
            request.describe(),
            response.describe()
        );
        breach(text)
            .at(if response.error().is_some() { "/error/code" } else { "/result" })
            .citing(asked.filter(|_| !is_promised))
    };
    let is_same = is_promised || known(judge, request).is_some_and(|asker| asker.arguments == request.arguments);
    match response.complaint().map(|words| without_name(words, &request.name)).as_deref() {
        Some(words) if is_same && asking::sounds_unhandled(words) => judge.fail(&NOT_RELIED_ON, found()),
        Some(words)
            if is_promised || mentions(words, ["capabilit"]) || is_same && mentions(words, [lacking.path()]) =>
        {
            judge.fail(&MISSING_ERROR, found())
        }
        None if response.success().is_some() => _ = judge.check(&NOT_RELIED_ON, !is_promised, found),
        _ => {}
    }
}
