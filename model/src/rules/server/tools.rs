//! Tools: their definitions, their calls, and the promise that the list says what can be called.

use super::{dialects, listing, mirrored};
use crate::{
    Digest, Level, ListKind, Method, Oddity, Revision,
    finding::breach,
    judge::{Judge, Response, mentions, says_absent, without_name},
    mirror,
    rule::prelude::*,
    schema::Fit,
    state::{Item, PendingRequest, TaskSupport},
    wire::{self, text},
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[
    &DECLARED,
    &LIST_ANSWERED,
    &NAME_UNIQUE,
    &NAME_LENGTH,
    &NAME_CHARACTERS,
    &ORDER_STABLE,
    &INPUT_SCHEMA_VALID,
    &OUTPUT_SCHEMA_VALID,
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
    need: Need::Sight("has two tools"),
    summary: "No two tools share a name, since a call names nothing else.",
    fix: "Rename one of them.",
};

pub static ORDER_STABLE: Rule = Rule {
    id: "tools/list-order-stable",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#capabilities"),
    need: Need::Sight("has two tools"),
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

pub static NAME_LENGTH: Rule = Rule {
    id: "tools/name-length",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool-names"),
    need: Need::Offer(Capability::Tools),
    summary: "A tool's name has 1 to 128 characters.",
    fix: "Shorten the name, and put the rest in `title`.",
};

pub static NAME_CHARACTERS: Rule = Rule {
    id: "tools/name-characters",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool-names"),
    need: Need::Offer(Capability::Tools),
    summary: "A tool's name holds only ASCII letters, digits, `_`, `-` and `.`. Model APIs refuse other names.",
    fix: "Rename it, and put the readable name in `title`.",
};

pub static INPUT_SCHEMA_VALID: Rule = Rule {
    id: "tools/input-schema-valid",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2024_11_05, V2025_06_18)), (Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "`inputSchema` is valid JSON Schema, in 2020-12 unless `$schema` names another dialect. Hosts refuse the \
              tool, or the whole server, otherwise.",
    fix: "Correct the marked keyword, or declare the dialect that it is written in.",
};

pub static OUTPUT_SCHEMA_VALID: Rule = Rule {
    id: "jsonschema/valid-in-dialect",
    side: Side::Server,
    levels: &[(Level::Advice, Span::only(V2025_06_18)), (Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#schema-validation"),
    need: Need::Sight("has a tool with an outputSchema"),
    summary: "`outputSchema` is valid JSON Schema in its dialect.",
    fix: "Correct the marked keyword, or declare the dialect that it is written in.",
};

pub(crate) fn on_listed(judge: &mut Judge, name: &str, tool: &Value, place: &dyn Fn() -> String) -> Item {
    let named = |complaint: &str| {
        breach(format!("The tool name {:?} {complaint}.", wire::clip(name, 60))).at(place() + "/name").about(name)
    };
    judge.check(&NAME_LENGTH, (1..=128).contains(&name.chars().count()), || named("is empty or too long"));
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    judge.check(&NAME_CHARACTERS, is_plain, || named("holds special characters"));
    let [input_schema, output_schema] = [("inputSchema", &INPUT_SCHEMA_VALID), ("outputSchema", &OUTPUT_SCHEMA_VALID)]
        .map(|(key, rule)| {
            let source = tool.get(key).filter(|source| source.is_object() && judge.applies(rule))?;
            let (digest, schema) = judge.schemas.keep(source, judge.revision());
            dialects::on_listed(judge, name, &schema, || format!("{}/{key}/$schema", place()));
            match schema.defect() {
                // The shape of the message asks for `"type": "object"` here, and has reported that.
                Some(defect) if key == "inputSchema" && defect.pointer == "/type" => judge.doubt(
                    rule,
                    format!("The {key} of {name:?} has a wrong `type`, which `schema/message-valid` reports."),
                ),
                Some(defect) => judge.fail(
                    rule,
                    breach(format!("The {key} of {name:?} is not valid JSON Schema: {}.", defect.message))
                        .at(format!("{}/{key}{}", place(), defect.pointer))
                        .about(name),
                ),
                None if let Some(excess) = schema.excess() => {
                    let text = format!("The {key} of {name:?} {excess}.");
                    judge.doubt(rule, text.clone());
                    super::limits::exceed(judge, "schema", breach(text).at(format!("{}/{key}", place())).about(name));
                }
                None if schema.has_known_dialect() => judge.pass(rule),
                None => judge.doubt(rule, format!("The {key} of {name:?} is in a dialect that is not known.")),
            }
            if schema.is_multiplying() {
                let text = format!("The references in the {key} of {name:?} multiply when they are written out.");
                super::limits::exceed(judge, "references", breach(text).at(format!("{}/{key}", place())).about(name));
            }
            Some(digest)
        });
    let mut headers = Vec::new();
    if judge.modern() {
        mirrored::on_listed(judge, name, &tool["inputSchema"], place);
        headers = mirror::params(&tool["inputSchema"]);
    }
    let hint = |key| tool["annotations"][key] == true;
    Item {
        input_schema,
        output_schema,
        is_read_only: hint("readOnlyHint"),
        is_idempotent: hint("idempotentHint"),
        task_support: TaskSupport::of(tool),
        headers,
        ..Item::default()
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

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if request.method != Method::CallTool {
        return;
    }
    // Two refusals are the same if they differ only by the tool's name.
    let refusal = response
        .complaint()
        .map(|complaint| (complaint, Digest::of((response.code(), without_name(complaint, &request.name)))));
    let success = response.success();
    match request.oddity {
        Some(Oddity::UnknownTool) => {
            judge.server.unknown_tool =
                refusal.filter(|(complaint, _)| says_absent(complaint)).map(|(_, digest)| digest);
            judge.expect_code(&UNKNOWN_IS_ERROR, response, wire::INVALID_PARAMS);
        }
        Some(Oddity::InvalidParams) => {
            judge.check(&MALFORMED_CALL, response.result().is_none(), || response.instead_of("a JSON-RPC error"));
        }
        Some(Oddity::UnlistedTool)
            if judge.connection.catalog.departed.contains(&request.name) && judge.connection.is_usual(request) =>
        {
            match success {
                Some(result) if !sounds_like_failure(result) => {
                    let message =
                        format!("{:?} has left the list of tools, but a call of it still succeeded.", request.name);
                    listing::accuse(judge, response.request, &LISTED_BEFORE_CALLED, ListKind::Tools, false, message);
                }
                _ => judge.pass(&LISTED_BEFORE_CALLED),
            }
        }
        // A tool that says the same to valid arguments has not shown that it looks at them.
        Some(Oddity::InvalidArguments)
            if refusal.is_some_and(|(words, _)| judge.advisor.calls.always_draw(&request.name, words)) => {}
        Some(Oddity::InvalidArguments) if request.fit == Fit::Dialectal => {
            dialects::on_call(judge, response, success.is_some_and(|result| !sounds_like_failure(result)))
        }
        Some(Oddity::InvalidArguments) if request.fit == Fit::Invalid => on_invalid_arguments(judge, response, success),
        None if refusal.is_some_and(|(_, digest)| Some(digest) == judge.server.unknown_tool)
            && judge.connection.is_usual(request) =>
        {
            let message = format!(
                "{:?} is listed, but is refused just as a tool that does not exist: {}.",
                request.name,
                response.describe()
            );
            listing::accuse(judge, response.request, &LISTED_BEFORE_CALLED, ListKind::Tools, true, message);
        }
        None if response.result().is_some() => {
            judge.pass(&LISTED_BEFORE_CALLED);
            if refusal.is_some() {
                judge.pass(&ERRORS_IN_RESULT);
            }
        }
        None if response.code() == Some(wire::INTERNAL_ERROR) => {
            let why = format!(
                "A valid call of {:?} drew error -32603. That is right only if the server failed, and not the tool.",
                request.name
            );
            judge.doubt(&ERRORS_IN_RESULT, why);
        }
        _ => {}
    }
    if let Some(result) = success.filter(|_| {
        matches!(request.oddity, None | Some(Oddity::InvalidArguments)) && judge.revision() >= Revision::V2025_06_18
    }) {
        on_output(judge, request, result, "/result");
    }
}

/// Whether a result that lacks `isError` is nonetheless a report of failure.
pub(crate) fn sounds_like_failure(result: &Value) -> bool {
    let opening: String = text(&result["content"][0]["text"]).chars().take(120).flat_map(char::to_lowercase).collect();
    let words = "error|invalid|required|missing|failed|must be|disabled|not available|not allowed|exception|cannot|\
        please provide|\"success\":false|\"ok\":false|错误|失败|缺少|无效|必填|必须|不能|エラー|오류|fehler|erreur|ошибк";
    mentions(&opening.replace("\": ", "\":"), words.split('|')) || says_absent(&opening)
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

fn on_invalid_arguments(judge: &mut Judge, response: &Response, success: Option<&Value>) {
    let name = &response.request.name;
    match success {
        Some(result) if sounds_like_failure(result) => {
            judge.fail(
                &ERRORS_IN_RESULT,
                breach(format!("{name:?} refused invalid arguments in words, but without `isError`."))
                    .at("/result/content/0/text"),
            );
        }
        Some(result) => {
            let found = breach(format!("{name:?} succeeded with arguments that break its inputSchema.")).at("/result");
            // In another language it may be a refusal in words that are not known here.
            let is_foreign =
                text(&result["content"][0]["text"]).chars().take(120).any(|c| c.is_alphabetic() && !c.is_ascii());
            judge.fail(&INPUTS_VALIDATED, if is_foreign { found.at_most(Level::Should) } else { found });
        }
        None if response.complaint().is_some() => {
            judge.pass(&INPUTS_VALIDATED);
            // The prose asks for `isError` and schema.ts for -32602, so either will do.
            let is_accepted = response.result().is_some()
                || response.code() == Some(wire::INVALID_PARAMS)
                || response.code() == Some(wire::METHOD_NOT_FOUND);
            judge.check(&INVALID_ARGUMENTS_IN_RESULT, is_accepted, || response.instead_of("a result with `isError`"));
        }
        None => {}
    }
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

pub(crate) fn on_output(judge: &mut Judge, request: &PendingRequest, result: &Value, root: &str) {
    let (name, structured) = (&request.name, result.get("structuredContent"));
    if structured.is_some() {
        // SDKs wrap a plain value in an object and give the value alone as text, which serves the purpose.
        let has_text = wire::items(&result["content"]).iter().any(|block| block["type"] == "text");
        let is_nothing = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        let is_empty = match &result["structuredContent"] {
            Value::Object(members) => members.values().all(is_nothing),
            other => is_nothing(other),
        };
        if has_text || !is_empty {
            judge.check(&STRUCTURED_AS_TEXT, has_text, || {
                breach(format!("{name:?} returned structured content with no text block."))
                    .at(format!("{root}/content"))
            });
        }
    }
    let is_current = judge.connection.knows(ListKind::Tools) && judge.connection.is_usual(request);
    let current = judge.connection.catalog.item(ListKind::Tools, name).and_then(|tool| tool.output_schema);
    let Some(schema) = request
        .output_schema
        .filter(|digest| is_current && current == Some(*digest))
        .and_then(|digest| judge.schemas.get(digest))
    else {
        return;
    };
    let place = || format!("{root}/structuredContent");
    let found = match structured.map(|structured| schema.check(structured)) {
        Some(Some(Ok(()))) => return judge.pass(&MATCHES_OUTPUT_SCHEMA),
        Some(None) => {
            let text = format!("The outputSchema of {name:?} could not be compiled, or took too long.");
            if schema.has_known_dialect() && schema.has_patterns() {
                super::limits::exceed(judge, "pattern", breach(text.clone()).at(place()));
            }
            return judge.doubt(&MATCHES_OUTPUT_SCHEMA, text);
        }
        Some(Some(Err(mismatch))) => {
            breach(format!("The output of {name:?} breaks its outputSchema: {}.", mismatch.message))
                .at(place() + &mismatch.pointer)
        }
        None => breach(format!("{name:?} has an outputSchema, but returned no `structuredContent`.")).at(place()),
    };
    judge.fail(&MATCHES_OUTPUT_SCHEMA, found.facet(name));
}
