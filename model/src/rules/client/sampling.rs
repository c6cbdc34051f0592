//! Sampling on a server's behalf.

use super::responses::Answer;
use crate::{
    Capability,
    rule::prelude::*,
    rules::{Judge, server::sampling::blocks},
    wire::{self, text},
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[&DECLARED, &REFUSES_TOOLS, &TOOL_CHOICE, &ERROR_CODES, &REPORTS_FAILURE];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Question {
    offers_tools: bool,
    /// Whether a tool has to be used, where the model is not left to decide.
    needs_tool: Option<bool>,
    is_unbalanced: bool,
}

impl Question {
    pub fn new(params: &Value) -> Self {
        let messages = wire::items(&params["messages"]);
        let is_unbalanced = messages.iter().enumerate().any(|(index, message)| {
            let next = messages.get(index + 1).unwrap_or(&Value::Null);
            (1..wire::messages(&message["content"]).len()).contains(&blocks(message, "tool_result").count())
                || blocks(message, "tool_use")
                    .any(|used| blocks(next, "tool_result").all(|result| result["toolUseId"] != used["id"]))
        });
        let needs_tool = match text(&params["toolChoice"]["mode"]) {
            "required" => Some(true),
            "none" => Some(false),
            _ => None,
        };
        Self { offers_tools: params.get("tools").or(params.get("toolChoice")).is_some(), needs_tool, is_unbalanced }
    }
}

pub static REPORTS_FAILURE: Rule = Rule {
    id: "sampling/client-reports-failure",
    side: Side::Client,
    levels: &[(Level::Should, Span(V2024_11_05, V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/sampling#error-handling"),
    need: Need::Trace("the client refuses to sample"),
    summary: "Sampling that is refused or fails gets an error response, not a result that says so.",
    fix: "Answer with a JSON-RPC error.",
};

/// Says whether the answer is a failure dressed as a result.
pub(super) fn hides_failure(judge: &mut Judge, answer: &Answer) -> bool {
    let Ok(result) = answer.outcome else {
        judge.pass(&REPORTS_FAILURE);
        return false;
    };
    let is_failure = judge.applies(&REPORTS_FAILURE) && (!result["error"].is_null() || result["isError"] == true);
    if is_failure {
        judge.fail(&REPORTS_FAILURE, answer.wrong("The client reported that sampling failed in a result.", ""));
    }
    is_failure
}

pub static DECLARED: Rule = Rule {
    id: "sampling/capability-declared",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/sampling#capabilities"),
    need: Need::Trace("the client samples"),
    summary: "A client that offers sampling declares `sampling`. Servers that follow the rules never ask otherwise.",
    fix: "Add `sampling: {}` to the capabilities.",
};

pub static REFUSES_TOOLS: Rule = Rule {
    id: "sampling/client-refuses-undeclared-tools",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#createmessagerequestparams"),
    need: Need::Trace("the server offers tools to a client without `sampling.tools`"),
    summary: "A client without `sampling.tools` refuses a request that has `tools` or `toolChoice`. The server would \
              take an answer for the model's choice.",
    fix: "Fail such a request, or declare `sampling.tools`.",
};

pub static TOOL_CHOICE: Rule = Rule {
    id: "sampling/tool-choice-obeyed",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/sampling#tool-choice-modes"),
    need: Need::Trace("the server requires or forbids tool use"),
    summary: "The mode `required` yields a tool use, and `none` yields none.",
    fix: "Pass `toolChoice` on to the model's API.",
};

pub static ERROR_CODES: Rule = Rule {
    id: "sampling/client-error-codes",
    side: Side::Client,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/sampling#error-handling"),
    need: Need::Trace("the server sends tool results that are missing or mixed"),
    summary: "A request in which a tool use has no result, or tool results are mixed with other content, draws error \
              -32602.",
    fix: "Check the messages before sampling.",
};

pub(super) fn on_answer(judge: &mut Judge, question: &Question, answer: &Answer) {
    if !answer.is_declared(judge, &DECLARED, Capability::Sampling) {
        return;
    }
    if question.offers_tools && !answer.declared.has(Capability::SamplingTools) {
        judge.check(&REFUSES_TOOLS, answer.outcome.is_err(), || {
            answer.wrong("The client sampled with tools on offer, although it does not declare `sampling.tools`.", "")
        });
    } else if question.is_unbalanced {
        answer.expect_code(
            judge,
            &ERROR_CODES,
            "messages whose tool results are missing or mixed",
            wire::INVALID_PARAMS,
        );
    } else if let (Some(is_needed), Ok(result)) = (question.needs_tool, answer.outcome) {
        let is_used = blocks(result, "tool_use").next().is_some();
        // A model that was cut off has not finished choosing.
        if is_used || result["stopReason"] != "maxTokens" {
            judge.check(&TOOL_CHOICE, is_used == is_needed, || {
                let (did, mode) = if is_used { ("used a tool", "none") } else { ("used no tool", "required") };
                answer.wrong(format!("The model {did}, although the mode was `{mode}`."), "/content")
            });
        }
    }
}
