//! Tool calls, and the promise that the list says what can be called.
//!
//! The rules about a tool's definition are in [`super::tool_definitions`].

use super::{
    dialects, limits,
    listing::{self, Contradiction},
    tool_definitions,
};
use crate::{
    Digest, ListKind, Method, Oddity,
    complaints::{opening_of, says_absent, sounds_like_failure, without_name},
    finding::breach,
    protocol::{PendingRequest, Response},
    rule::prelude::*,
    rules::Judge,
    schema::{Fit, Schema},
    wire,
};
use serde_json::Value;
use std::sync::Arc;

pub static RULES: &[&Rule] = &[
    &DECLARED,
    &LIST_ANSWERED,
    &NAME_UNIQUE,
    &tool_definitions::NAME_LENGTH,
    &tool_definitions::NAME_CHARACTERS,
    &ORDER_STABLE,
    &tool_definitions::INPUT_SCHEMA_VALID,
    &tool_definitions::OUTPUT_SCHEMA_VALID,
    &MATCHES_OUTPUT_SCHEMA,
    &STRUCTURED_AS_TEXT,
    &EMBEDDED_IMPLIES_RESOURCES,
    &UNKNOWN_IS_ERROR,
    &MALFORMED_CALL,
    &INPUTS_VALIDATED,
    &INVALID_ARGUMENTS_IN_RESULT,
    &ERRORS_IN_RESULT,
    &LISTED_BEFORE_CALLED,
];

pub static DECLARED: Rule = Rule {
    id: "tools/capability-declared",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#capabilities"),
    need: Need::Offer(Capability::Tools),
    summary: "A server that has tools advertises `tools`. Hosts never list them otherwise.",
    fix: "Add `tools: {}` to the capabilities.",
};

pub static LIST_ANSWERED: Rule = Rule {
    id: "tools/list-answered",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY), (Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#capabilities"),
    need: Need::Offer(Capability::Tools),
    summary: "A server that advertises `tools` answers `tools/list`.",
    fix: "Return a list, even an empty one, or drop the capability.",
};

pub static NAME_UNIQUE: Rule = Rule {
    id: "tools/name-unique",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::ServerThat("has two tools"),
    summary: "No two tools share a name, since a call names nothing else.",
    fix: "Rename one of them.",
};

pub static ORDER_STABLE: Rule = Rule {
    id: "tools/list-order-stable",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#capabilities"),
    need: Need::ServerThat("has two tools"),
    summary: "The same tools are always listed in the same order, which keeps prompt caches warm.",
    fix: "Sort the list, or keep it in order of registration.",
};

pub static EMBEDDED_IMPLIES_RESOURCES: Rule = Rule {
    id: "tools/embedded-implies-resources",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#embedded-resources"),
    need: Need::Tool("embeds a resource"),
    summary: "A server whose tools embed resources also offers resources.",
    fix: "Advertise `resources`, or return plain content.",
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    /// How the server says that a tool does not exist.
    unknown_tool: Option<Digest>,
}

/// The digest of a refusal. Two are the same if they differ only by the tool's name.
fn refusal_of(response: &Response) -> Option<Digest> {
    Some(Digest::of((response.code(), without_name(response.complaint()?, &response.request.name))))
}

pub static MALFORMED_CALL: Rule = Rule {
    id: "tools/malformed-call-protocol-error",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#error-handling"),
    need: Need::Offer(Capability::Tools),
    summary: "A `tools/call` that is malformed as a request draws a JSON-RPC error, not a result.",
    fix: "Validate `name` and `arguments` before dispatching.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let call = response.request;
    if call.method != Method::CallTool {
        return;
    }

    match call.oddity {
        None => on_valid_call(judge, response),
        Some(Oddity::UnknownTool) => on_unknown_tool(judge, response),
        Some(Oddity::UnlistedTool) => on_unlisted_tool(judge, response),
        Some(Oddity::InvalidArguments) => on_invalid_arguments(judge, response),
        Some(Oddity::InvalidParams) => {
            judge.check(&MALFORMED_CALL, response.result().is_none(), || response.instead_of("a JSON-RPC error"));
        }
        Some(_) => {}
    }

    if let Some(result) = response.success()
        && matches!(call.oddity, None | Some(Oddity::InvalidArguments))
        && judge.revision() >= V2025_06_18
    {
        on_output(judge, call, result, "/result");
    } else if let Some(result) = response.complete() {
        on_error_result(judge, call, result);
    }
}

pub static ERRORS_IN_RESULT: Rule = Rule {
    id: "tools/execution-errors-in-result",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#error-handling"),
    need: Need::Tool("fails"),
    summary: "A tool that fails says so with `isError: true`. Without it, hosts take the failure for a success.",
    fix: "Set `isError` on every failure.",
};

pub static LISTED_BEFORE_CALLED: Rule = Rule {
    id: "invariant/listed-before-called",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#message-flow"),
    need: Need::Call,
    summary: "The list says what can be called: a tool that has left it no longer runs, and one that is on it is not \
              unknown.",
    fix: "Serve `tools/list` and `tools/call` from one registry, and apply the same filter to both.",
};

fn on_valid_call(judge: &mut Judge, response: &Response) {
    let (call, name) = (response.request, &response.request.name);
    let refusal = refusal_of(response);

    if refusal.is_some() && refusal == judge.memory.server.tools.unknown_tool && judge.connection.is_usual(call.context)
    {
        let answer = response.describe();
        let message = format!("{name:?} is listed, but is refused just as a tool that does not exist: {answer}.");
        let found = Contradiction { rule: &LISTED_BEFORE_CALLED, kind: ListKind::Tools, is_listed: true, message };
        listing::suspect(judge, call, found);
    } else if response.result().is_some() {
        judge.pass(&LISTED_BEFORE_CALLED);
        if refusal.is_some() {
            judge.pass(&ERRORS_IN_RESULT);
        }
    } else if response.code() == Some(wire::INTERNAL_ERROR) {
        let why = format!(
            "A valid call of {name:?} drew error -32603. That is right only if the server failed, and not the tool."
        );
        judge.doubt(&ERRORS_IN_RESULT, why);
    }
}

pub static UNKNOWN_IS_ERROR: Rule = Rule {
    id: "tools/unknown-is-protocol-error",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#error-handling"),
    need: Need::Offer(Capability::Tools),
    summary: "A call of a tool that does not exist draws error -32602, by which a client knows to list again.",
    fix: "Look the name up first, and raise a protocol error.",
};

fn on_unknown_tool(judge: &mut Judge, response: &Response) {
    let is_called_absent = response.complaint().is_some_and(says_absent);
    judge.memory.server.tools.unknown_tool = if is_called_absent { refusal_of(response) } else { None };

    judge.expect_code(&UNKNOWN_IS_ERROR, response, wire::INVALID_PARAMS);
}

/// Whether the call succeeded, in its words too.
fn has_succeeded(response: &Response) -> bool {
    response.success().is_some_and(|result| !sounds_like_failure(result))
}

fn on_unlisted_tool(judge: &mut Judge, response: &Response) {
    let call = response.request;
    if !judge.connection.catalog.has_departed(&call.name) || !judge.connection.is_usual(call.context) {
        return;
    }

    if has_succeeded(response) {
        let message = format!("{:?} has left the list of tools, but a call of it still succeeded.", call.name);
        let found = Contradiction { rule: &LISTED_BEFORE_CALLED, kind: ListKind::Tools, is_listed: false, message };
        listing::suspect(judge, call, found);
    } else {
        judge.pass(&LISTED_BEFORE_CALLED);
    }
}

pub static INPUTS_VALIDATED: Rule = Rule {
    id: "tools/inputs-validated",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#security-considerations"),
    need: Need::Tool("has a required or typed argument"),
    summary: "A tool refuses arguments that break its `inputSchema`. Models do send them.",
    fix: "Validate the arguments against the schema before running the tool.",
};

pub static INVALID_ARGUMENTS_IN_RESULT: Rule = Rule {
    id: "tools/invalid-arguments-execution-error",
    side: Side::Server,
    levels: &[(Level::Advice, Span(V2024_11_05, V2025_06_18)), (Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#error-handling"),
    need: Need::Tool("has a required or typed argument"),
    summary: "Invalid arguments draw a result with `isError`, which the model sees and can correct. Error -32602 \
              passes too, since the specification names both.",
    fix: "Return the validation message as a tool error.",
};

fn on_invalid_arguments(judge: &mut Judge, response: &Response) {
    let call = response.request;

    // A tool that says the same to valid arguments has not shown that it looks at them.
    if response.complaint().is_some_and(|words| judge.advisor.calls.always_draw(&call.name, words)) {
        return;
    }
    if call.fit == Fit::Dialectal {
        return dialects::on_call(judge, response, has_succeeded(response));
    }
    if call.fit != Fit::Invalid {
        return;
    }

    if let Some(result) = response.success() {
        on_accepted_invalid_arguments(judge, &call.name, result);
    } else if response.complaint().is_some() {
        judge.pass(&INPUTS_VALIDATED);

        // The prose asks for `isError` and schema.ts for -32602, so either will do.
        let is_allowed = response.result().is_some()
            || matches!(response.code(), Some(wire::INVALID_PARAMS | wire::METHOD_NOT_FOUND));
        judge.check(&INVALID_ARGUMENTS_IN_RESULT, is_allowed, || response.instead_of("a result with `isError`"));
    }
}

fn on_accepted_invalid_arguments(judge: &mut Judge, name: &str, result: &Value) {
    if sounds_like_failure(result) {
        let found = breach(format!("{name:?} refused invalid arguments in words, but without `isError`."));
        return judge.fail(&ERRORS_IN_RESULT, found.at("/result/content/0/text"));
    }

    let mut found = breach(format!("{name:?} succeeded with arguments that break its inputSchema.")).at("/result");

    // In another language it may be a refusal in words that are not known here.
    if opening_of(result).any(|c| c.is_alphabetic() && !c.is_ascii()) {
        found = found.at_most(Level::Should);
    }
    judge.fail(&INPUTS_VALIDATED, found);
}

pub static STRUCTURED_AS_TEXT: Rule = Rule {
    id: "tools/structured-also-as-text",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#structured-content"),
    need: Need::Tool("returns structured content"),
    summary: "Structured output is also given as text, for clients that read only `content`.",
    fix: "Add a text block with the serialized JSON.",
};

/// Judges the result of a call that succeeded. `root` points at it in its message.
pub(super) fn on_output(judge: &mut Judge, call: &PendingRequest, result: &Value, root: &str) {
    let structured = result.get("structuredContent");

    if let Some(structured) = structured {
        // SDKs wrap a plain value in an object and give the value alone as text, which serves the purpose.
        let has_text = wire::items(&result["content"]).iter().any(|block| block["type"] == "text");
        if has_text || !is_empty(structured) {
            judge.check(&STRUCTURED_AS_TEXT, has_text, || {
                breach(format!("{:?} returned structured content with no text block.", call.name))
                    .at(format!("{root}/content"))
            });
        }
    }

    if let Some(schema) = output_schema(judge, call) {
        check_output(judge, &call.name, &schema, structured, &format!("{root}/structuredContent"));
    }
}

/// Whether structured content has nothing that text could show.
fn is_empty(structured: &Value) -> bool {
    let is_nothing = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);

    match structured {
        Value::Object(members) => members.values().all(is_nothing),
        other => is_nothing(other),
    }
}

/// The tool's output schema, if it has surely been the same all through the call.
fn output_schema(judge: &Judge, call: &PendingRequest) -> Option<Arc<Schema>> {
    let digest = call.output_schema?;
    let is_current = judge.connection.knows(ListKind::Tools) && judge.connection.is_usual(call.context);
    let tool = judge.connection.catalog.item(ListKind::Tools, &call.name)?;

    if is_current && tool.output_schema == Some(digest) { judge.schemas.get(digest).cloned() } else { None }
}

pub static MATCHES_OUTPUT_SCHEMA: Rule = Rule {
    id: "tools/structured-matches-output-schema",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#output-schema"),
    need: Need::Tool("has an outputSchema"),
    summary: "A tool with an `outputSchema` returns `structuredContent` that satisfies it. Clients validate, and turn \
              the call into an error.",
    fix: "Validate the output as it will be serialized, and return `isError` when it cannot be represented.",
};

/// A failure needs no structured content. But clients validate any that it has, and then lose its text.
fn on_error_result(judge: &mut Judge, call: &PendingRequest, result: &Value) {
    let Some(structured) = result.get("structuredContent").filter(|structured| !structured.is_null()) else { return };
    let Some(Err(mismatch)) = output_schema(judge, call).and_then(|schema| schema.check(structured)) else { return };

    let name = &call.name;
    let found = breach(format!(
        "An error result of {name:?} has `structuredContent` that breaks its outputSchema: {}. A result with `isError` \
         can leave it out.",
        mismatch.message
    ));
    let place = format!("/result/structuredContent{}", mismatch.pointer);
    judge.fail(&MATCHES_OUTPUT_SCHEMA, found.at(place).facet(format!("{name} on failure")));
}

fn check_output(judge: &mut Judge, name: &str, schema: &Schema, structured: Option<&Value>, place: &str) {
    let Some(structured) = structured else {
        let found = breach(format!("{name:?} has an outputSchema, but returned no `structuredContent`."));
        return judge.fail(&MATCHES_OUTPUT_SCHEMA, found.at(place).facet(name));
    };

    match schema.check(structured) {
        Some(Ok(())) => judge.pass(&MATCHES_OUTPUT_SCHEMA),
        Some(Err(mismatch)) => {
            let found = breach(format!("The output of {name:?} breaks its outputSchema: {}.", mismatch.message));
            judge.fail(&MATCHES_OUTPUT_SCHEMA, found.at(format!("{place}{}", mismatch.pointer)).facet(name));
        }
        None => {
            let text = format!("The outputSchema of {name:?} could not be compiled, or took too long.");
            if schema.has_known_dialect() && schema.has_patterns() {
                limits::exceed(judge, "pattern", breach(text.clone()).at(place));
            }
            judge.doubt(&MATCHES_OUTPUT_SCHEMA, text);
        }
    }
}
