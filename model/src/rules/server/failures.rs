//! How a server reports a failure of its own.

use crate::{
    Method, complaints::admits_failure, finding::breach, protocol::Response, rule::prelude::*, rules::Judge, wire,
};

const MAX_MESSAGE_LINES: usize = 2;

pub static RULES: &[&Rule] = &[&CONCISE, &RESOURCES, &PROMPTS, &COMPLETION, &LOGGING, &TASKS];

pub static CONCISE: Rule = Rule {
    id: "jsonrpc/error-message-concise",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#error"),
    need: Need::Suite,
    summary: "An error's `message` is one short sentence, which a host can show as it is.",
    fix: "Put a validator's report or a stack trace in `data`.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let Some(error) = response.error() else { return };
    let message = wire::text(&error["message"]);

    let lines = message.trim().lines().count();
    judge.check(&CONCISE, lines <= MAX_MESSAGE_LINES, || {
        breach(format!("The error for {} has a message of {lines} lines.", response.request.describe()))
            .at("/error/message")
    });

    if response.request.oddity.is_none() {
        check_internal_error_code(judge, response, message);
    }
}

pub static RESOURCES: Rule = Rule {
    id: "resources/internal-error-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#error-handling"),
    need: Need::ServerThat("fails inside while it serves a resource"),
    summary: "A failure inside the server, on a request about resources, draws error -32603. Other codes blame the \
              client.",
    fix: "Map exceptions that nothing else handles to -32603.",
};

pub static PROMPTS: Rule = Rule {
    id: "prompts/internal-error-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#error-handling"),
    need: Need::ServerThat("fails inside while it serves a prompt"),
    summary: "A failure inside the server, on a request about prompts, draws error -32603. Other codes blame the \
              client.",
    fix: "Map exceptions that nothing else handles to -32603.",
};

pub static COMPLETION: Rule = Rule {
    id: "completion/internal-error-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/completion#error-handling"),
    need: Need::ServerThat("fails inside while it completes"),
    summary: "A failure inside the server, on a request for completion, draws error -32603. Other codes blame the \
              client.",
    fix: "Map exceptions that nothing else handles to -32603.",
};

pub static LOGGING: Rule = Rule {
    id: "logging/internal-error-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#error-handling"),
    need: Need::ServerThat("fails inside while it sets the log level"),
    summary: "A failure inside the server, on `logging/setLevel`, draws error -32603. Other codes blame the client.",
    fix: "Map exceptions that nothing else handles to -32603.",
};

pub static TASKS: Rule = Rule {
    id: "tasks/internal-error-code",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#protocol-errors",
        legacy: "basic/utilities/tasks#protocol-errors",
    },
    need: Need::ServerThat("fails inside while it looks up a task"),
    summary: "A failure inside the server, on a request about tasks, draws error -32603. At -32602 a client gives the \
              task up for lost.",
    fix: "Map a failure of the task store to -32603.",
};

fn check_internal_error_code(judge: &mut Judge, response: &Response, message: &str) {
    use Method::*;
    let rule = match response.request.method {
        ListResources | ListTemplates | ReadResource | SubscribeResource | UnsubscribeResource => &RESOURCES,
        ListPrompts | GetPrompt => &PROMPTS,
        Complete => &COMPLETION,
        SetLevel => &LOGGING,
        // `tasks/result` is left out, since its error is that of the call.
        GetTask | UpdateTask | CancelTask | ListTasks => &TASKS,
        _ => return,
    };

    if response.code() == Some(wire::INTERNAL_ERROR) || admits_failure(message) {
        judge.expect_code(rule, response, wire::INTERNAL_ERROR);
    }
}
