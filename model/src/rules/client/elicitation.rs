//! Asking the user on a server's behalf.

use super::answers::Answer;
use crate::{Capability, Digest, rule::prelude::*, rules::Judge, wire};
use serde_json::{Value, json};

pub static RULES: &[&Rule] = &[&DECLARED, &SUPPORTS_A_MODE, &REFUSES_MODE, &MATCHES_SCHEMA, &APPLIES_DEFAULTS];

/// What the rules need of an `elicitation/create` request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Question {
    is_url: bool,
    /// The digest under which [`crate::schema::Schemas`] keeps the `requestedSchema`.
    form: Option<Digest>,
    /// The fields that have a default.
    with_defaults: Vec<String>,
}

impl Question {
    pub fn new(judge: &mut Judge, params: &Value) -> Self {
        let revision = judge.revision();
        let form = params.get("requestedSchema").map(|source| judge.schemas.keep(source, revision).0);

        let fields = wire::members(&params["requestedSchema"]["properties"]);
        let with_defaults = fields.filter(|(_, field)| field.get("default").is_some()).map(|(name, _)| name.clone());
        Self { is_url: params["mode"] == "url", form, with_defaults: with_defaults.collect() }
    }
}

pub static DECLARED: Rule = Rule {
    id: "elicitation/capability-declared",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#capabilities"),
    need: Need::Trace("the client answers an elicitation"),
    summary: "A client that offers elicitation declares `elicitation`. Servers that follow the rules never ask \
              otherwise.",
    fix: "Add `elicitation: {}` to the capabilities.",
};

pub static SUPPORTS_A_MODE: Rule = Rule {
    id: "elicitation/client-supports-a-mode",
    side: Side::Client,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#capabilities"),
    need: Need::Trace("the client answers an elicitation"),
    summary: "A client that declares `elicitation` serves a mode of it. An empty object declares forms.",
    fix: "Register a handler, or drop the capability.",
};

pub static REFUSES_MODE: Rule = Rule {
    id: "elicitation/client-refuses-undeclared-mode",
    side: Side::Client,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#error-handling"),
    need: Need::Trace("the server elicits in a mode that the client did not declare"),
    summary: "A request in a mode that the client did not declare draws error -32602.",
    fix: "Compare `mode` with the declared ones before showing anything.",
};

pub(super) fn on_answer(judge: &mut Judge, question: &Question, answer: &Answer) {
    if !answer.check_declared(judge, &DECLARED, Capability::Elicitation) {
        return;
    }
    if !answer.declared.can_elicit(question.is_url) {
        return answer.expect_code(judge, &REFUSES_MODE, "an elicitation in an undeclared mode", wire::INVALID_PARAMS);
    }

    match answer.outcome {
        Ok(result) => {
            judge.pass(&SUPPORTS_A_MODE);
            if result["action"] == "accept"
                && let Some(form) = question.form
            {
                check_content(judge, form, answer, result);
                check_defaults(judge, question, answer, result);
            }
        }
        Err(wire::METHOD_NOT_FOUND) => {
            let found = answer.breach("The client declares elicitation, but does not have the method.", "/code");
            judge.fail(&SUPPORTS_A_MODE, found);
        }
        Err(_) => {}
    }
}

pub static MATCHES_SCHEMA: Rule = Rule {
    id: "elicitation/client-content-matches-schema",
    side: Side::Client,
    levels: &[(Level::Should, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "client/elicitation#form-mode-security",
        legacy: "client/elicitation#security-considerations",
    },
    need: Need::Trace("the user accepts a form"),
    summary: "The content of an accepted form satisfies `requestedSchema`.",
    fix: "Validate the form before sending it, and send numbers and booleans as such.",
};

fn check_content(judge: &mut Judge, form: Digest, answer: &Answer, result: &Value) {
    let Some(schema) = judge.schemas.get(form) else {
        return judge.doubt(&MATCHES_SCHEMA, "The server sent too many schemas for a `requestedSchema` to be kept.");
    };

    match schema.check(result.get("content").unwrap_or(&json!({}))) {
        Some(Ok(())) => judge.pass(&MATCHES_SCHEMA),
        Some(Err(mismatch)) => {
            let text = format!("An accepted form breaks its schema: {}.", mismatch.message);
            judge.fail(&MATCHES_SCHEMA, answer.breach(text, &format!("/content{}", mismatch.pointer)));
        }
        None => judge.doubt(&MATCHES_SCHEMA, "A `requestedSchema` could not be compiled."),
    }
}

pub static APPLIES_DEFAULTS: Rule = Rule {
    id: "elicitation/client-applies-defaults",
    side: Side::Client,
    levels: &[(Level::Advice, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#requested-schema"),
    need: Need::Trace("the user accepts a form that has defaults"),
    summary: "A field that the user leaves alone has its default. The specification asks this only of a client that \
              supports defaults.",
    fix: "Fill the form with each field's `default` before you show it.",
};

fn check_defaults(judge: &mut Judge, question: &Question, answer: &Answer, result: &Value) {
    for field in &question.with_defaults {
        judge.check(&APPLIES_DEFAULTS, result["content"].get(field).is_some(), || {
            let text = format!("An accepted form lacks {field:?}, which has a default.");
            answer.breach(text, &format!("/content{}", wire::pointer_step(field)))
        });
    }
}
