//! Sampling: what a server may ask the client's language model.

use crate::{
    Capabilities, Capability,
    finding::breach,
    rule::prelude::*,
    rules::Judge,
    wire::{self, brief},
};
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

pub(crate) fn on_request(judge: &mut Judge, params: &Value, place: &str, client: Capabilities) {
    let tooling = ["tools", "toolChoice"].into_iter().find(|key| !params[key].is_null());
    if !client.has(Capability::SamplingTools) {
        judge.check(&TOOLS_NEED_CAPABILITY, tooling.is_none(), || {
            let key = tooling.unwrap_or_default();
            breach(format!("The server sent `{key}` to a client without `sampling.tools`."))
                .at(format!("{place}/{key}"))
        });
    }
    let context = &params["includeContext"];
    let wants_context = *context == "thisServer" || *context == "allServers";
    let found = |rest| breach(format!("`includeContext` is {context}{rest}.")).at(format!("{place}/includeContext"));
    judge.check(&CONTEXT_AVOIDED, !wants_context, || found(""));
    if !client.has(Capability::SamplingContext) {
        judge.check(&CONTEXT_NEEDS_CAPABILITY, !wants_context, || found(", for a client without `sampling.context`"));
    }
    on_history(judge, params, place);
}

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

fn on_history(judge: &mut Judge, params: &Value, place: &str) {
    let messages = wire::items(&params["messages"]);
    let mut uses = foldhash::HashMap::default();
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
            let (id, tool) = (&result["toolUseId"], uses.get(&result["toolUseId"]).copied());
            judge.check(&RESULT_ID_KNOWN, tool.is_some(), || {
                found(format!("No earlier tool use has the id {}.", brief(id)))
            });
            let definition = wire::items(&params["tools"]).iter().find(|known| Some(&known["name"]) == tool);
            let schema = definition.and_then(|definition| definition.get("outputSchema"));
            if let Some((schema, value)) = schema.zip(result.get("structuredContent"))
                && result["isError"] != true
                && let Some(fit) = judge.schemas.keep(schema, judge.revision()).1.check(value)
            {
                judge.check(&RESULT_MATCHES_SCHEMA, fit.is_ok(), || {
                    let why = fit.err().map(|mismatch| mismatch.message).unwrap_or_default();
                    found(format!("A tool result breaks its outputSchema: {why}."))
                });
            }
        }
        let next = messages.get(index + 1).filter(|next| next["role"] == "user").unwrap_or(&Value::Null);
        let answered: foldhash::HashSet<_> = blocks(next, "tool_result").map(|result| &result["toolUseId"]).collect();
        for tool_use in blocks(message, "tool_use") {
            uses.insert(&tool_use["id"], &tool_use["name"]);
            judge.check(&USES_ANSWERED, answered.contains(&tool_use["id"]), || {
                found(format!("The tool use {} has no result in the next message.", brief(&tool_use["id"])))
            });
        }
    }
}
