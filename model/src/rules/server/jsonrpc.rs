//! The JSON-RPC envelope, and the standard error codes.

use super::{correlation, fields, lifecycle};
use crate::{
    ABSENT, Call, Message, Method, Oddity, Outcome,
    finding::breach,
    protocol::{PendingRequest, Response, ServerRequest},
    rule::prelude::*,
    rules::Judge,
    shapes,
    wire::{self, brief},
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[
    &MESSAGE_VALID,
    &VERSION_FIELD,
    &RPC_PREFIX,
    &PARAMS_STRUCTURED,
    &REQUEST_ID_TYPE,
    &REQUEST_ID_UNIQUE,
    &correlation::REQUEST_ANSWERED,
    &correlation::ONE_RESPONSE,
    &correlation::ID_MATCHES,
    &RESULT_XOR_ERROR,
    &ERROR_SHAPE,
    &correlation::UNREADABLE_ID_NULL,
    &correlation::UNREADABLE_ID_OMITTED,
    &NOTIFICATION_NO_ID,
    &NOTIFICATION_NOT_ANSWERED,
    &UNKNOWN_METHOD_IS_ERROR,
    &UNKNOWN_METHOD_CODE,
    &PARSE_ERROR_CODE,
    &INVALID_REQUEST_CODE,
    &INVALID_PARAMS_CODE,
    &RESERVED_CODES,
];

pub static NOTIFICATION_NOT_ANSWERED: Rule = Rule {
    id: "jsonrpc/notification-not-answered",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#notifications"),
    need: Need::Suite,
    summary: "Nothing answers a notification, not even an unknown one.",
    fix: "Send a response only when the message has an `id`.",
};

pub static VERSION_FIELD: Rule = Rule {
    id: "jsonrpc/version-field",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Suite,
    summary: "Every message has `jsonrpc` set to \"2.0\".",
    fix: "Add it to every response and notification.",
};

pub(crate) fn on_message(judge: &mut Judge, message: &Value) {
    judge.check(&VERSION_FIELD, message["jsonrpc"] == "2.0", || {
        breach("A message lacks `\"jsonrpc\": \"2.0\"`.").at("/jsonrpc")
    });

    match Message::decode(message) {
        Message::Request { call, .. } | Message::Notification(call) => on_call(judge, call, message),
        Message::Response { .. } | Message::Malformed { .. } => on_response_envelope(judge, message),
    }
}

pub static RESULT_XOR_ERROR: Rule = Rule {
    id: "jsonrpc/result-xor-error",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Suite,
    summary: "A response has `result` or `error`, not both and not neither.",
    fix: "Leave the unused member out; null still counts as present.",
};

fn on_response_envelope(judge: &mut Judge, message: &Value) {
    let (result, error) = (message.get("result"), message.get("error"));
    judge.check(&RESULT_XOR_ERROR, result.is_some() != error.is_some(), || {
        let which = if result.is_some() { "both `result` and `error`" } else { "neither `result` nor `error`" };
        breach(format!("A response has {which}.")).at("/error")
    });

    if let (None, Some(error)) = (result, error) {
        on_error(judge, error);
    }
}

pub static ERROR_SHAPE: Rule = Rule {
    id: "jsonrpc/error-code-and-message",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Suite,
    summary: "An error has an integer `code` and a string `message`.",
    fix: "Build errors in one place, from a code and a message.",
};

pub static RESERVED_CODES: Rule = Rule {
    id: "jsonrpc/reserved-codes-unused",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Suite,
    summary: "JSON-RPC reserves the codes from -32768 to -32100. Only its five standard ones are used.",
    fix: "Pick the application's own codes above -32000.",
};

fn on_error(judge: &mut Judge, error: &Value) {
    let code = wire::integer(&error["code"]);
    judge.check(&ERROR_SHAPE, code.is_some() && error["message"].is_string(), || {
        breach(format!("The error {} lacks an integer `code` or a string `message`.", brief(error))).at("/error")
    });

    if let Some(code) = code {
        judge.check(&RESERVED_CODES, !is_reserved(code), || {
            breach(format!("The code {code} is reserved.")).at("/error/code")
        });
    }
}

/// Whether JSON-RPC keeps the code for itself without having given it a meaning.
pub(super) fn is_reserved(code: i64) -> bool {
    let has_meaning = code == wire::PARSE_ERROR || (wire::INTERNAL_ERROR..=wire::INVALID_REQUEST).contains(&code);
    (-32768..-32099).contains(&code) && !has_meaning
}

pub static MESSAGE_VALID: Rule = Rule {
    id: "schema/message-valid",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#schema"),
    need: Need::Suite,
    summary: "Each message has the fields that its method calls for, with the right types. Typed clients throw away \
              the whole message otherwise.",
    fix: "Correct the marked field. Leave an optional field out instead of sending null.",
};

pub static RPC_PREFIX: Rule = Rule {
    id: "jsonrpc/rpc-prefix-reserved",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::ServerThat("sends a notification"),
    summary: "No method that the server sends begins with `rpc.`, which JSON-RPC keeps for itself.",
    fix: "Give the method a prefix of your own.",
};

pub static PARAMS_STRUCTURED: Rule = Rule {
    id: "jsonrpc/params-structured",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#requests"),
    need: Need::ServerThat("sends a notification"),
    summary: "`params` is an object, or is left out.",
    fix: "Omit `params` instead of sending null or an array.",
};

pub static NOTIFICATION_NO_ID: Rule = Rule {
    id: "jsonrpc/notification-has-no-id",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#notifications"),
    need: Need::ServerThat("sends a notification"),
    summary: "A notification has no `id`. With one, it is a request that the client has to answer.",
    fix: "Leave `id` out, even a null one.",
};

/// Judges a request or a notification from the server.
fn on_call(judge: &mut Judge, call: Call, message: &Value) {
    let method = call.method;
    let has_id = message.get("id").is_some();
    if method.is_notification() {
        judge.check(&NOTIFICATION_NO_ID, !has_id, || breach(format!("`{}` has an id.", method.name())).at("/id"));
    }

    judge.check(&RPC_PREFIX, !call.name.starts_with("rpc."), || {
        breach(format!("The server sent the method {}.", brief(&message["method"]))).at("/method")
    });

    let empty = Value::Object(Default::default());
    let params = message.get("params").unwrap_or(&empty);
    judge.check(&PARAMS_STRUCTURED, params.is_object(), || {
        breach(format!("`params` is {}, not an object.", brief(params))).at("/params")
    });

    if !message["method"].is_string() {
        return judge.fail(&MESSAGE_VALID, breach("`method` is not a string.").at("/method"));
    }

    // That a stateless server sends a request at all is the fault, whichever it is.
    let is_request = has_id && !method.is_notification();
    if !(is_request && judge.is_modern()) {
        on_method(judge, method, params);
    }
}

fn on_method(judge: &mut Judge, method: Method, params: &Value) {
    if !method.span().has(judge.revision()) {
        // A client that opens a stateless subscription inside a session has asked for what comes on it.
        let is_listening = judge.connection.requests.in_flight().any(|request| request.method == Method::Listen);
        let is_asked_for = is_listening && matches!(method, Method::Acknowledged | Method::TaskChanged);
        if !is_asked_for {
            lifecycle::on_other_revision(judge, format!("The server sent `{}`", method.name()), "/method");
        }
    } else if method.is_from_client_only() {
        let found = breach(format!("The server sent `{}`, which only clients send.", method.name()));
        judge.fail(&MESSAGE_VALID, found.at("/method"));
    } else if params.is_object() {
        fields::check(judge, shapes::params(method), params, "/params", method);
    }
}

pub static REQUEST_ID_TYPE: Rule = Rule {
    id: "jsonrpc/request-id-type",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#requests"),
    need: Need::ServerThat("sends a request to its client"),
    summary: "The id of a server's request is a string or an integer.",
    fix: "Number requests with a counter.",
};

pub static REQUEST_ID_UNIQUE: Rule = Rule {
    id: "jsonrpc/request-id-never-reused",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#requests"),
    need: Need::ServerThat("sends two requests to its client"),
    summary: "The server uses each request id once in a session, so that answers cannot be confused.",
    fix: "Keep one counter for the whole session.",
};

pub(crate) fn on_server_request(judge: &mut Judge, request: &ServerRequest) {
    let Some(id) = &request.id else {
        let found = breach(format!("The server sent a request with the id {}.", brief(&request.message["id"])));
        return judge.fail(&REQUEST_ID_TYPE, found.at("/id"));
    };
    judge.pass(&REQUEST_ID_TYPE);

    if !request.is_first {
        judge.check(&REQUEST_ID_UNIQUE, request.earlier.is_none(), || {
            breach(format!("The server used the request id {id} twice.")).at("/id").citing(request.earlier)
        });
    }
}

pub static PARSE_ERROR_CODE: Rule = Rule {
    id: "jsonrpc/parse-error-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra { modern: "basic/index#error-codes", legacy: "basic/index#responses" },
    need: Need::Suite,
    summary: "Text that is not JSON draws error -32700. Silence leaves the sender waiting with no clue.",
    fix: "Answer -32700 with a null id, and read on.",
};

pub static INVALID_REQUEST_CODE: Rule = Rule {
    id: "jsonrpc/invalid-request-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra { modern: "basic/index#error-codes", legacy: "basic/index#responses" },
    need: Need::Suite,
    summary: "JSON that is not a JSON-RPC message draws error -32600.",
    fix: "Answer -32600, with the id if there is a valid one.",
};

pub static INVALID_PARAMS_CODE: Rule = Rule {
    id: "jsonrpc/invalid-params-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra { modern: "basic/index#error-codes", legacy: "basic/index#responses" },
    need: Need::Suite,
    summary: "A known method with malformed params draws error -32602, which tells the client that the mistake is its \
              own.",
    fix: "Validate params before the handler runs, and map a failure to -32602.",
};

/// The error code that a malformed request has to draw, with the rule that says so.
fn expected_error(request: &PendingRequest) -> Option<(&'static Rule, i64)> {
    match request.oddity? {
        Oddity::InvalidJson => Some((&PARSE_ERROR_CODE, wire::PARSE_ERROR)),
        Oddity::InvalidEnvelope => Some((&INVALID_REQUEST_CODE, wire::INVALID_REQUEST)),
        Oddity::InvalidParams => Some((&INVALID_PARAMS_CODE, wire::INVALID_PARAMS)),
        _ => None,
    }
}

pub static UNKNOWN_METHOD_IS_ERROR: Rule = Rule {
    id: "jsonrpc/unknown-method-is-error",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Suite,
    summary: "A request for a method that does not exist gets an error. Newer clients send such requests to find out \
              what a server can do.",
    fix: "Make error -32601 the default branch of the dispatcher.",
};

pub static UNKNOWN_METHOD_CODE: Rule = Rule {
    id: "jsonrpc/unknown-method-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra { modern: "basic/index#error-codes", legacy: "basic/index#responses" },
    need: Need::Suite,
    summary: "The code for a method that does not exist is -32601, by which clients know to fall back.",
    fix: "Look the method up before validating its params.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if let Some((rule, code)) = expected_error(response.request)
        && !is_other_code_excused(response)
    {
        judge.expect_code(rule, response, code);
    }

    let is_made_up = response.is(Oddity::UnknownMethod) && response.request.name.contains(ABSENT);
    if is_made_up && !matches!(response.outcome, Outcome::Refused) {
        let is_error = response.result().is_none();
        if judge.check(&UNKNOWN_METHOD_IS_ERROR, is_error, || response.instead_of("an error")) {
            judge.expect_code(&UNKNOWN_METHOD_CODE, response, wire::METHOD_NOT_FOUND);
        }
    }
}

fn is_other_code_excused(response: &Response) -> bool {
    let request = response.request;

    // Two rules of their own cover these.
    if request.method == Method::Complete || request.method == Method::CallTool && response.result().is_some() {
        return true;
    }

    match response.code() {
        // A stateless HTTP request cannot mirror malformed params in its headers.
        Some(wire::HEADER_MISMATCH) => true,
        // With no params at all, it may as well be called an invalid request.
        Some(wire::INVALID_REQUEST) => request.lacks_params,
        _ => false,
    }
}

pub(crate) fn on_silence(judge: &mut Judge, request: &PendingRequest) {
    if let Some((rule, code)) = expected_error(request)
        && request.cancelled.is_none()
        && judge.process.has_overtaken(request.order)
    {
        judge.fail(rule, breach(format!("The server said nothing to {}, not error {code}.", request.describe())));
    }
}
