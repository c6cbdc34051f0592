//! Multi round-trip requests: a stateless server answers `input_required`, and the client retries with the input.
//!
//! The rules about the retry are in [`super::retries`].

use super::{
    asking::{self, Question},
    fields, fixtures, retries,
};
use crate::{
    Frame, Method, Oddity,
    complaints::{mentions, sounds_unhandled, without_name},
    finding::breach,
    fixture::Promise,
    protocol::{PendingRequest, Response},
    repeats::{self, Repeat},
    rule::prelude::*,
    rules::Judge,
    shapes,
    wire::{self, brief},
};
use serde_json::Value;

pub(super) const REQUESTS: &str = "/result/inputRequests";

pub static RULES: &[&Rule] = &[
    &METHODS,
    &INPUT_OR_STATE,
    &DECLARED,
    &KEYS_UNIQUE,
    &KINDS,
    &retries::STATE_UNTRUSTED,
    &retries::STATE_INTEGRITY,
    &retries::STATE_BOUND_TO_REQUEST,
    &retries::STATE_BOUND_TO_CALLER,
    &retries::RETRY_NOT_ASSUMED,
    &retries::RESPONSES_VALIDATED,
    &retries::PROTOCOL_ERRORS,
    &retries::EXTRA_IGNORED,
    &retries::ASKED_AGAIN,
    &MISSING_ERROR,
    &NOT_RELIED_ON,
];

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
    if !frame.value()["result"]["inputRequests"].is_object() {
        return;
    }

    match repeats::find(frame, |object| object == REQUESTS) {
        None => judge.pass(&KEYS_UNIQUE),
        Some(Repeat { object, key }) => {
            let text = format!("`inputRequests` has the key {:?} twice.", wire::clip(&key, 60));
            judge.fail(&KEYS_UNIQUE, breach(text).at(object));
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

pub(super) fn on_input_required(judge: &mut Judge, request: &PendingRequest, result: &Value) {
    if !request.method.takes_input() {
        let text = format!("`{}` was answered with `input_required`.", request.method.name());
        return judge.fail(&METHODS, breach(text).at("/result/resultType"));
    }

    judge.check(&INPUT_OR_STATE, result.get("inputRequests").or(result.get("requestState")).is_some(), || {
        breach("An `input_required` result has neither `inputRequests` nor `requestState`.").at("/result")
    });

    let mut are_all_known = true;
    for (key, asked) in wire::members(&result["inputRequests"]) {
        are_all_known &= on_input_request(judge, request, key, asked);
    }
    if are_all_known {
        fields::check(judge, shapes::input_required(), result, "/result", request.method);
    }

    if judge.memory.server.asking.note_asker(request).is_some() {
        retries::on_input_required(judge, request);
    }
}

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

/// Judges one member of `inputRequests`, and says whether it is a known kind of input.
fn on_input_request(judge: &mut Judge, call: &PendingRequest, key: &str, asked: &Value) -> bool {
    let method = Method::of(wire::text(&asked["method"]));
    let place = format!("{REQUESTS}{}", wire::pointer_step(key));
    let found = |complaint: &str| {
        breach(format!("The server asked for {}, {complaint}.", brief(&asked["method"]))).at(format!("{place}/method"))
    };

    if !judge.check(&KINDS, method.is_question(), || found("which is no kind of input")) {
        return false;
    }

    let is_declared = method.capability().is_none_or(|capability| call.client.has(capability));
    judge.check(&DECLARED, is_declared, || found("which the request did not declare"));

    let (params, place) = (&asked["params"], &format!("{place}/params"));
    asking::on_question(judge, Question { method, params, place, client: call.client, call: Some(call) });
    true
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if !judge.is_modern() || !request.method.takes_input() || request.cancelled.is_some() {
        return;
    }

    // State that is not the caller's own may be refused as access is.
    let has_false_state =
        matches!(request.oddity, Some(Oddity::AlteredState | Oddity::BorrowedState | Oddity::ForeignState));
    if response.is_turned_away() && !has_false_state {
        return;
    }

    if request.oddity.is_none() && !request.is_retry {
        check_capabilities(judge, response);
    }
    retries::on_response(judge, response);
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

/// Judges the response to a request that does not declare what its subject is known to ask for.
fn check_capabilities(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if response.code() == Some(wire::MISSING_CAPABILITY) {
        judge.pass(&MISSING_ERROR);
        return judge.pass(&NOT_RELIED_ON);
    }

    let asker = judge.memory.server.asking.asker(request);
    let needs = asker.map(|asker| asker.needs).unwrap_or_default();
    let kinds = [Capability::Roots, Capability::Sampling, Capability::Elicitation];
    let seen_to_need = kinds.into_iter().find(|kind| needs.has(*kind) && !request.client.has(*kind));

    // A fixture is known to need sampling before it has ever asked.
    let is_promised =
        fixtures::makes_promise(judge, request, Promise::NeedsSampling) && !request.client.has(Capability::Sampling);
    let Some(lacking) = seen_to_need.or(is_promised.then_some(Capability::Sampling)) else { return };

    let proof = if is_promised { None } else { asker.map(|asker| asker.asked) };
    let found = || {
        let (lacking, what) = (lacking.path(), request.describe());
        let text = format!("Without `{lacking}`, {what} got {}, not error -32021.", response.describe());
        breach(text).at(response.place()).citing(proof)
    };

    let Some(complaint) = response.complaint() else {
        if response.success().is_some() {
            judge.check(&NOT_RELIED_ON, !is_promised, found);
        }
        return;
    };

    // With other arguments than those that made it ask, the request may have failed for reasons of their own.
    let would_ask = is_promised || asker.is_some_and(|asker| asker.arguments == request.arguments);
    let words = without_name(complaint, &request.name);

    if would_ask && sounds_unhandled(&words) {
        judge.fail(&NOT_RELIED_ON, found());
    } else if is_promised || mentions(&words, ["capabilit"]) || would_ask && mentions(&words, [lacking.path()]) {
        judge.fail(&MISSING_ERROR, found());
    }
}
