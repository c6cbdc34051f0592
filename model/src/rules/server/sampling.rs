//! Sampling: what a server may ask the client's language model.

use crate::{
    Capabilities,
    finding::{Breach, breach},
    rule::prelude::*,
    rules::Judge,
    wire::{self, brief},
};
use foldhash::{HashMap, HashSet};
use serde_json::Value;

pub static RULES: &[&Rule] = &[
    &TOOLS_NEED_CAPABILITY,
    &CONTEXT_AVOIDED,
    &CONTEXT_NEEDS_CAPABILITY,
    &RESULTS_UNMIXED,
    &USES_ANSWERED,
    &RESULT_ID_KNOWN,
    &RESULT_MATCHES_SCHEMA,
    &CONTENT_VALIDATED,
];

/// Checked in `asking.rs`, which follows what the server does with the answer of a client.
pub static CONTENT_VALIDATED: Rule = Rule {
    id: "sampling/content-validated",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/sampling#security-considerations"),
    need: Need::Tool("is read-only and asks for sampling"),
    summary: "The server checks the content that sampling returns before it uses it.",
    fix: "Validate the result against the protocol's schema.",
};

pub(crate) fn on_request(judge: &mut Judge, params: &Value, place: &str, client: Capabilities) {
    if !client.has(Capability::SamplingTools) {
        check_no_tools(judge, params, place);
    }
    check_context(judge, params, place, client);
    check_history(judge, params, place);
}

pub static TOOLS_NEED_CAPABILITY: Rule = Rule {
    id: "sampling/tools-need-capability",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/sampling#tools-in-sampling"),
    need: Need::Tool("asks for sampling"),
    summary: "`tools` and `toolChoice` go only to a client that declares `sampling.tools`.",
    fix: "Check that capability, and sample without tools when it is missing.",
};

fn check_no_tools(judge: &mut Judge, params: &Value, place: &str) {
    match ["tools", "toolChoice"].into_iter().find(|key| !params[key].is_null()) {
        Some(key) => {
            let found = breach(format!("The server sent `{key}` to a client without `sampling.tools`."));
            judge.fail(&TOOLS_NEED_CAPABILITY, found.at(format!("{place}/{key}")));
        }
        None => judge.pass(&TOOLS_NEED_CAPABILITY),
    }
}

pub static CONTEXT_AVOIDED: Rule = Rule {
    id: "sampling/include-context-avoided",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/sampling#capabilities"),
    need: Need::Tool("asks for sampling"),
    summary: "`includeContext` is left out, or is `none`. The other values are on their way out.",
    fix: "Put the context that the model needs in `messages`.",
};

pub static CONTEXT_NEEDS_CAPABILITY: Rule = Rule {
    id: "sampling/include-context-needs-capability",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/sampling#capabilities"),
    need: Need::Tool("asks for sampling"),
    summary: "`thisServer` and `allServers` go only to a client that declares `sampling.context`.",
    fix: "Leave `includeContext` out.",
};

fn check_context(judge: &mut Judge, params: &Value, place: &str, client: Capabilities) {
    let context = &params["includeContext"];
    let wants_context = *context == "thisServer" || *context == "allServers";
    let found = |rest| breach(format!("`includeContext` is {context}{rest}.")).at(format!("{place}/includeContext"));

    judge.check(&CONTEXT_AVOIDED, !wants_context, || found(""));
    if !client.has(Capability::SamplingContext) {
        judge.check(&CONTEXT_NEEDS_CAPABILITY, !wants_context, || found(", for a client without `sampling.context`"));
    }
}

/// The content blocks of one type in a message.
pub(crate) fn blocks<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    wire::messages(&message["content"]).iter().filter(move |block| block["type"] == kind)
}

pub static RESULTS_UNMIXED: Rule = Rule {
    id: "sampling/tool-results-unmixed",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/sampling#tool-result-messages"),
    need: Need::Tool("samples with tool results"),
    summary: "A message that holds tool results holds nothing else. Model APIs refuse a mixture.",
    fix: "Send the text in a message of its own, after the results.",
};

pub static RESULT_ID_KNOWN: Rule = Rule {
    id: "sampling/tool-result-id-known",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#toolresultcontent"),
    need: Need::Tool("samples with tool results"),
    summary: "A tool result's `toolUseId` is the id of an earlier tool use.",
    fix: "Keep the assistant's message in the history, and copy its ids.",
};

pub static USES_ANSWERED: Rule = Rule {
    id: "sampling/tool-uses-answered",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/sampling#tool-use-and-result-balance"),
    need: Need::Tool("samples with tool results"),
    summary: "Each tool use has its result in the very next message, which is the user's.",
    fix: "Add a result for every tool use, also for one that failed.",
};

/// Judges the tool uses and the tool results among the request's messages.
fn check_history(judge: &mut Judge, params: &Value, place: &str) {
    let messages = wire::items(&params["messages"]);
    let mut tools_by_use_id = HashMap::default();

    for (index, message) in messages.iter().enumerate() {
        let found = |text: String| breach(text).at(format!("{place}/messages/{index}/content"));

        let results: Vec<_> = blocks(message, "tool_result").collect();
        if !results.is_empty() {
            let is_unmixed = results.len() == wire::messages(&message["content"]).len();
            judge.check(&RESULTS_UNMIXED, is_unmixed, || {
                found("A message mixes tool results with other content.".into())
            });
        }

        for result in results {
            let id = &result["toolUseId"];
            match tools_by_use_id.get(id) {
                Some(&tool) => {
                    judge.pass(&RESULT_ID_KNOWN);
                    check_structured_result(judge, params, tool, result, found);
                }
                None => judge.fail(&RESULT_ID_KNOWN, found(format!("No earlier tool use has the id {}.", brief(id)))),
            }
        }

        let next = messages.get(index + 1).filter(|next| next["role"] == "user").unwrap_or(&Value::Null);
        let answered: HashSet<_> = blocks(next, "tool_result").map(|result| &result["toolUseId"]).collect();
        for tool_use in blocks(message, "tool_use") {
            let id = &tool_use["id"];
            tools_by_use_id.insert(id, &tool_use["name"]);
            judge.check(&USES_ANSWERED, answered.contains(id), || {
                found(format!("The tool use {} has no result in the next message.", brief(id)))
            });
        }
    }
}

pub static RESULT_MATCHES_SCHEMA: Rule = Rule {
    id: "sampling/tool-result-matches-schema",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#toolresultcontent"),
    need: Need::Tool("samples with structured tool results"),
    summary: "A structured tool result satisfies the `outputSchema` of its tool.",
    fix: "Validate the result, or set `isError`.",
};

fn check_structured_result(
    judge: &mut Judge,
    params: &Value,
    tool_name: &Value,
    result: &Value,
    found: impl Fn(String) -> Breach,
) {
    if result["isError"] == true {
        return;
    }
    let Some(structured) = result.get("structuredContent") else { return };
    let Some(tool) = wire::items(&params["tools"]).iter().find(|tool| tool["name"] == *tool_name) else { return };
    let Some(source) = tool.get("outputSchema") else { return };

    let (_, schema) = judge.schemas.keep(source, judge.revision());
    match schema.check(structured) {
        Some(Ok(_)) => judge.pass(&RESULT_MATCHES_SCHEMA),
        Some(Err(mismatch)) => {
            let text = format!("A tool result breaks its outputSchema: {}.", mismatch.message);
            judge.fail(&RESULT_MATCHES_SCHEMA, found(text));
        }
        None => {}
    }
}
