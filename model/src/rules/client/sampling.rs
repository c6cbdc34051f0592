//! Sampling on a server's behalf.

use super::answers::Answer;
use crate::{
    Capability,
    rule::prelude::*,
    rules::{Judge, server::sampling::blocks},
    wire,
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[&DECLARED, &REFUSES_TOOLS, &TOOL_CHOICE, &ERROR_CODES, &REPORTS_FAILURE];

/// What the rules need of a `sampling/createMessage` request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Question {
    offers_tools: bool,
    tool_choice: ToolChoice,
    /// Tool results are missing from its messages, or mixed with other content.
    is_unbalanced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum ToolChoice {
    Auto,
    Required,
    None,
}

impl Question {
    pub fn new(params: &Value) -> Self {
        let tool_choice = match wire::text(&params["toolChoice"]["mode"]) {
            "required" => ToolChoice::Required,
            "none" => ToolChoice::None,
            _ => ToolChoice::Auto,
        };

        let messages = wire::items(&params["messages"]);
        let is_unbalanced = messages.iter().enumerate().any(|(index, message)| {
            let next = messages.get(index + 1).unwrap_or(&Value::Null);
            mixes_tool_results(message) || has_unanswered_tool_use(message, next)
        });

        let offers_tools = params.get("tools").is_some() || params.get("toolChoice").is_some();
        Self { offers_tools, tool_choice, is_unbalanced }
    }
}

fn mixes_tool_results(message: &Value) -> bool {
    let results = blocks(message, "tool_result").count();
    results > 0 && results < wire::messages(&message["content"]).len()
}

fn has_unanswered_tool_use(message: &Value, next: &Value) -> bool {
    let is_answered = |id: &Value| blocks(next, "tool_result").any(|result| result["toolUseId"] == *id);
    blocks(message, "tool_use").any(|tool_use| !is_answered(&tool_use["id"]))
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

/// Checks whether the answer reports a failure in a result, and says whether it does.
pub(super) fn hides_failure(judge: &mut Judge, answer: &Answer) -> bool {
    let Ok(result) = answer.outcome else {
        judge.pass(&REPORTS_FAILURE);
        return false;
    };

    let is_failure = judge.applies(&REPORTS_FAILURE) && (!result["error"].is_null() || result["isError"] == true);
    if is_failure {
        judge.fail(&REPORTS_FAILURE, answer.breach("The client reported that sampling failed in a result.", ""));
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
    if !answer.check_declared(judge, &DECLARED, Capability::Sampling) {
        return;
    }

    if question.offers_tools && !answer.declared.has(Capability::SamplingTools) {
        judge.check(&REFUSES_TOOLS, answer.outcome.is_err(), || {
            answer.breach("The client sampled with tools on offer, although it does not declare `sampling.tools`.", "")
        });
    } else if question.is_unbalanced {
        let what = "messages whose tool results are missing or mixed";
        answer.expect_code(judge, &ERROR_CODES, what, wire::INVALID_PARAMS);
    } else {
        check_tool_choice(judge, question.tool_choice, answer);
    }
}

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

fn check_tool_choice(judge: &mut Judge, choice: ToolChoice, answer: &Answer) {
    let Ok(result) = answer.outcome else { return };
    if choice == ToolChoice::Auto {
        return;
    }

    // A model that was cut off has not finished choosing.
    let uses_tool = blocks(result, "tool_use").next().is_some();
    if !uses_tool && result["stopReason"] == "maxTokens" {
        return;
    }

    judge.check(&TOOL_CHOICE, uses_tool == (choice == ToolChoice::Required), || {
        let (did, mode) = if uses_tool { ("used a tool", "none") } else { ("used no tool", "required") };
        answer.breach(format!("The model {did}, although the mode was `{mode}`."), "/content")
    });
}
