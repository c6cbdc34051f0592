//! What a stateless server makes of a retry after `input_required`. [`super::round_trips::RULES`] lists these rules.

use super::{asking, fixtures, tasks};
use crate::{
    ABSENT, Mark, Method, Oddity, ProcessId,
    complaints::mentions,
    finding::breach,
    fixture::Promise,
    protocol::{Given, PendingRequest, Response},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use compact_str::CompactString;
use std::collections::BTreeMap;

/// The tools, prompts and resources that have answered `input_required`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    histories: BTreeMap<(Method, CompactString), History>,
}

/// How one of them has taken retries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct History {
    /// Its latest `input_required` has not been followed by a retry.
    unanswered: Option<(ProcessId, Mark)>,
    /// An ordinary retry that it accepted. Without one, a refusal may be of any retry.
    accepted: Option<Mark>,
    /// Such a retry, and a later one with an altered state that it refused.
    guarded: Option<[Mark; 2]>,
}

pub(super) fn on_input_required(judge: &mut Judge, request: &PendingRequest) {
    let history = judge.memory.server.retries.histories.entry((request.method, request.name.clone())).or_default();
    history.unanswered = Some((judge.connection.link.process, request.mark));
}

fn is_refused(response: &Response) -> bool {
    response.complaint().is_some() || response.result().is_none()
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

pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;

    // A subject that never asks has no reason to look at a retry's members.
    let histories = &mut judge.memory.server.retries.histories;
    let Some(history) = histories.get_mut(&(request.method, request.name.clone())) else { return };
    let before = *history;

    history.unanswered = None;
    if response.is(Oddity::AlteredState) && is_refused(response) {
        history.guarded = history.accepted.map(|accepted| [accepted, request.mark]);
    } else if request.is_retry && request.oddity.is_none() && !request.has_extra_input && !is_refused(response) {
        history.accepted = Some(request.mark);
    }

    match request.oddity {
        Some(Oddity::InvalidInput) => on_invalid_input(judge, response),
        Some(Oddity::MissingInput) => on_missing_input(judge, response, before),
        Some(Oddity::AlteredState) => on_altered_state(judge, response, before),
        Some(Oddity::BorrowedState) => on_misplaced_state(judge, response, before, &STATE_BOUND_TO_REQUEST),
        Some(Oddity::ForeignState) => on_misplaced_state(judge, response, before, &STATE_BOUND_TO_CALLER),
        None if request.has_extra_input => on_extra_input(judge, response, before),
        None if !request.is_retry => on_fresh_start(judge, response, before),
        _ => {}
    }
}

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

fn on_invalid_input(judge: &mut Judge, response: &Response) {
    // A task may yet refuse it.
    if tasks::announced(judge, response).is_some() {
        return;
    }

    let is_noticed = response.success().is_none();
    judge.check(&RESPONSES_VALIDATED, is_noticed, || response.instead_of("an error"));

    if is_noticed && !response.is_interim() {
        judge.check(&PROTOCOL_ERRORS, response.result().is_none(), || response.instead_of("a JSON-RPC error"));
    }
}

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

fn on_missing_input(judge: &mut Judge, response: &Response, history: History) {
    if response.is_interim() {
        judge.pass(&ASKED_AGAIN);
    } else if is_refused(response) && history.accepted.is_some() {
        judge.fail(&ASKED_AGAIN, response.instead_of("`input_required`").citing(history.accepted));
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
fn on_altered_state(judge: &mut Judge, response: &Response, history: History) {
    let request = response.request;
    let is_accepted = response.success().is_some() && matches!(request.given, Some((Given::Proper, _)));

    if is_refused(response) && history.accepted.is_some() {
        judge.pass(&STATE_INTEGRITY);
        judge.pass(&STATE_UNTRUSTED);
    } else if is_accepted && fixtures::makes_promise(judge, request, Promise::GuardsState) {
        judge.fail(&STATE_INTEGRITY, response.instead_of("an error"));
    } else if asking::is_swayed(response) {
        let found = breach("Text that the client wrote into `requestState` came back in a successful result.");
        judge.fail(&STATE_UNTRUSTED, found.at("/result").at_most(Level::Should));
    }
}

/// The state is that of another request or caller. Only a server that guards its state has shown that this matters.
fn on_misplaced_state(judge: &mut Judge, response: &Response, history: History, rule: &'static Rule) {
    let Some(guarded) = history.guarded else { return };
    if response.is_interim() {
        return;
    }

    let lender = response.request.given.map(|(_, lender)| lender);
    judge.check(rule, is_refused(response), || response.instead_of("an error").citing(guarded).citing(lender));
}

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

fn on_extra_input(judge: &mut Judge, response: &Response, history: History) {
    let names_extra_key = response.complaint().is_some_and(|words| words.contains(ABSENT));
    let refuses_params = history.accepted.is_some() && response.code() == Some(wire::INVALID_PARAMS);

    if names_extra_key || refuses_params {
        let text = format!("For a response that it had not asked for, the server gave {}.", response.describe());
        judge.fail(&EXTRA_IGNORED, breach(text).citing(history.accepted));
    } else if !is_refused(response) {
        judge.pass(&EXTRA_IGNORED);
    }
}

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

/// The client has left a round unanswered, and begins again.
fn on_fresh_start(judge: &mut Judge, response: &Response, history: History) {
    let Some((process, unanswered)) = history.unanswered else { return };
    if process != judge.connection.link.process {
        return;
    }

    let asker = judge.memory.server.asking.asker(response.request);
    let is_same_request = asker.is_some_and(|asker| asker.arguments == response.request.arguments);
    let speaks_of_waiting =
        response.complaint().is_some_and(|words| mentions(words, ["pending", "in progress", "waiting"]));

    if is_same_request && speaks_of_waiting {
        let text = format!("With an earlier round left unanswered, the server gave {}.", response.describe());
        judge.fail(&RETRY_NOT_ASSUMED, breach(text).citing([unanswered]));
    } else if !is_refused(response) {
        judge.pass(&RETRY_NOT_ASSUMED);
    }
}
