//! The JSON-RPC envelope: ids, responses, and the standard error codes.

use super::{fields, lifecycle};
use crate::{
    ABSENT, Method, Oddity, Rule,
    finding::breach,
    judge::{Judge, Outcome, Response},
    rule::prelude::*,
    shapes,
    state::PendingRequest,
    wire::{self, RequestId, brief},
};
use serde_json::Value;

/// Server requests that are remembered, to notice an id used twice.
const MAX_SERVED: usize = 1024;

pub static RULES: &[&Rule] = &[
    &MESSAGE_VALID,
    &VERSION_FIELD,
    &RPC_PREFIX,
    &PARAMS_STRUCTURED,
    &REQUEST_ID_TYPE,
    &REQUEST_ID_UNIQUE,
    &REQUEST_ANSWERED,
    &ONE_RESPONSE,
    &ID_MATCHES,
    &RESULT_XOR_ERROR,
    &ERROR_SHAPE,
    &UNREADABLE_ID_NULL,
    &UNREADABLE_ID_OMITTED,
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

/// The code with which JSON-RPC refuses this kind of message.
pub(crate) fn code_for(oddity: Oddity) -> Option<i64> {
    match oddity {
        Oddity::InvalidJson | Oddity::InvalidUtf8 => Some(wire::PARSE_ERROR),
        Oddity::InvalidEnvelope | Oddity::EmptyBatch | Oddity::UnsupportedBatch => Some(wire::INVALID_REQUEST),
        _ => None,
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

pub(crate) fn expectation(request: &PendingRequest) -> Option<(&'static Rule, i64)> {
    match request.oddity? {
        Oddity::InvalidJson => Some((&PARSE_ERROR_CODE, wire::PARSE_ERROR)),
        Oddity::InvalidEnvelope => Some((&INVALID_REQUEST_CODE, wire::INVALID_REQUEST)),
        Oddity::InvalidParams => Some((&INVALID_PARAMS_CODE, wire::INVALID_PARAMS)),
        _ => None,
    }
}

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

pub(crate) fn on_envelope(judge: &mut Judge, message: &Value) {
    judge.check(&VERSION_FIELD, message["jsonrpc"] == "2.0", || {
        breach("A message lacks `\"jsonrpc\": \"2.0\"`.").at("/jsonrpc")
    });
    if message.get("method").is_some() {
        return;
    }
    let (result, error) = (message.get("result"), message.get("error"));
    let holds = judge.check(&RESULT_XOR_ERROR, result.is_some() != error.is_some(), || {
        let which = if result.is_some() { "both `result` and `error`" } else { "neither `result` nor `error`" };
        breach(format!("A response has {which}.")).at("/error")
    });
    let Some(error) = error.filter(|_| holds) else { return };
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
pub(crate) fn is_reserved(code: i64) -> bool {
    (-32768..-32099).contains(&code) && code != wire::PARSE_ERROR && !(-32603..=-32600).contains(&code)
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
    need: Need::Sight("sends a notification"),
    summary: "No method that the server sends begins with `rpc.`, which JSON-RPC keeps for itself.",
    fix: "Give the method a prefix of your own.",
};

pub static PARAMS_STRUCTURED: Rule = Rule {
    id: "jsonrpc/params-structured",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#requests"),
    need: Need::Sight("sends a notification"),
    summary: "`params` is an object, or is left out.",
    fix: "Omit `params` instead of sending null or an array.",
};

pub static NOTIFICATION_NO_ID: Rule = Rule {
    id: "jsonrpc/notification-has-no-id",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#notifications"),
    need: Need::Sight("sends a notification"),
    summary: "A notification has no `id`. With one, it is a request that the client has to answer.",
    fix: "Leave `id` out, even a null one.",
};

/// Judges a request or notification from the server by its method.
pub(crate) fn on_params(judge: &mut Judge, method: Method, message: &Value) {
    if method.is_notification() {
        let has_none = message.get("id").is_none();
        judge.check(&NOTIFICATION_NO_ID, has_none, || breach(format!("`{}` has an id.", method.name())).at("/id"));
    }
    judge.check(&RPC_PREFIX, !wire::text(&message["method"]).starts_with("rpc."), || {
        breach(format!("The server sent the method {}.", brief(&message["method"]))).at("/method")
    });
    let empty = Value::Object(Default::default());
    let params = message.get("params").unwrap_or(&empty);
    let is_object = judge.check(&PARAMS_STRUCTURED, params.is_object(), || {
        breach(format!("`params` is {}, not an object.", brief(params))).at("/params")
    });
    if !message["method"].is_string() {
        judge.fail(&MESSAGE_VALID, breach("`method` is not a string.").at("/method"));
    } else if judge.modern() && message.get("id").is_some() && !method.is_notification() {
        // That a stateless server sends a request at all is the fault, whichever it is.
    } else if method.is_from_client_only() && method.span().has(judge.revision()) {
        judge.fail(
            &MESSAGE_VALID,
            breach(format!("The server sent `{}`, which only clients send.", method.name())).at("/method"),
        );
    } else if !method.span().has(judge.revision()) {
        // A client that opens a stateless subscription inside a session has asked for what comes on it.
        let is_asked_for = matches!(method, Method::Acknowledged | Method::TaskChanged)
            && judge.connection.pending_requests().any(|(_, request)| request.method == Method::Listen);
        if !is_asked_for {
            lifecycle::on_other_revision(judge, format!("The server sent `{}`", method.name()), "/method");
        }
    } else if is_object {
        fields::judge(judge, shapes::params(method), params, "/params", method);
    }
}

pub static REQUEST_ID_TYPE: Rule = Rule {
    id: "jsonrpc/request-id-type",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#requests"),
    need: Need::Sight("sends a request to its client"),
    summary: "The id of a server's request is a string or an integer.",
    fix: "Number requests with a counter.",
};

pub static REQUEST_ID_UNIQUE: Rule = Rule {
    id: "jsonrpc/request-id-never-reused",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#requests"),
    need: Need::Sight("sends two requests to its client"),
    summary: "The server uses each request id once in a session, so that answers cannot be confused.",
    fix: "Keep one counter for the whole session.",
};

pub(crate) fn on_server_request(judge: &mut Judge, id: &Value) {
    let Some(id) = RequestId::of(id) else {
        return judge
            .fail(&REQUEST_ID_TYPE, breach(format!("The server sent a request with the id {}.", brief(id))).at("/id"));
    };
    judge.pass(&REQUEST_ID_TYPE);
    let served = &mut judge.connection.served;
    if served.len() >= MAX_SERVED {
        served.pop_first();
    }
    let is_first = served.is_empty();
    let earlier = served.insert(id.clone(), (true, judge.mark)).map(|(_, mark)| mark);
    if !is_first {
        judge.check(&REQUEST_ID_UNIQUE, earlier.is_none(), || {
            breach(format!("The server used the request id {id} twice.")).at("/id").citing(earlier)
        });
    }
}

pub static ONE_RESPONSE: Rule = Rule {
    id: "jsonrpc/one-response-per-request",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Suite,
    summary: "A request is answered once.",
    fix: "Let one place send the response, and have cancellation and error paths check whether it has.",
};

pub static ID_MATCHES: Rule = Rule {
    id: "jsonrpc/response-id-matches",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Suite,
    summary: "A response has exactly the id of its request. \"7\" and 7 differ, and a client that sent one waits for \
              ever if given the other.",
    fix: "Keep the id as the JSON value that it came as, and key requests in flight by value and type.",
};

/// A response has the id of a request in flight, but may have come in the HTTP response to another.
pub(crate) fn on_matched(judge: &mut Judge, id: &RequestId, carrier: Option<&RequestId>) {
    judge.pass(&ONE_RESPONSE);
    let marks = [Some(id), carrier]
        .map(|id| id.and_then(|id| judge.connection.pending_request(id)).map(|request| request.mark));
    if !judge.check(&ID_MATCHES, carrier.is_none(), || {
        let carrier = carrier.map(RequestId::to_string).unwrap_or_default();
        breach(format!("The POST of request {carrier} got the response to request {id}."))
            .at("/id")
            .citing(marks.into_iter().flatten())
    }) {
        // Both have gone astray, and neither is at fault for what follows.
        for id in [Some(id), carrier].into_iter().flatten() {
            judge.connection.pending.entry(id.clone()).and_modify(|request| request.oddity = Some(Oddity::Several));
        }
    }
}

pub(crate) fn on_wrong_id(judge: &mut Judge, message: &Value, meant: Option<&RequestId>) {
    let found = message.get("id").map_or("no id".into(), |id| format!("the id {}", brief(id)));
    let text = match meant.and_then(|id| Some((id, judge.connection.pending_request(id)?))) {
        Some((id, request)) => {
            judge.provocation = request.provocation();
            format!("The request with the id {id} was answered with {found}.")
        }
        None => format!("A response has {found}, and no request is waiting for it."),
    };
    judge.fail(&ID_MATCHES, breach(text).at("/id"));
}

/// Says whether the id is that of a request that has ended.
pub(crate) fn on_late(judge: &mut Judge, id: &RequestId) -> bool {
    let Some(finished) = judge.connection.finished.get_mut(id) else { return judge.connection.may_have_forgotten(id) };
    if let Some(first) = finished.answer.replace(judge.mark) {
        judge.provocation = finished.provocation.clone();
        judge.fail(
            &ONE_RESPONSE,
            breach(format!("The request with the id {id} was answered twice.")).at("/id").citing([first]),
        );
    }
    true
}

pub static UNREADABLE_ID_NULL: Rule = Rule {
    id: "jsonrpc/unreadable-id-is-null",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2024_11_05, V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Sight("answers a message whose id cannot be read"),
    summary: "An error for a message whose id cannot be read has no made-up id, which could be that of another \
              request.",
    fix: "Send `id: null`.",
};

pub static UNREADABLE_ID_OMITTED: Rule = Rule {
    id: "jsonrpc/unreadable-id-omitted",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#error-responses"),
    need: Need::Sight("answers a message whose id cannot be read"),
    summary: "An error for a message whose id cannot be read has no made-up id, which could be that of another \
              request.",
    fix: "Leave `id` out.",
};

pub(crate) fn on_unreadable_id(judge: &mut Judge, message: &Value, probe: &RequestId) {
    let has_no_id = |request: &&PendingRequest| {
        !request.has_id && matches!(request.oddity, Some(Oddity::InvalidJson | Oddity::InvalidEnvelope))
    };
    let Some(request) = judge.connection.pending_request(probe).filter(has_no_id) else { return };

    // To repeat an id of the wrong type, or that of a stray response, is not to make one up.
    let id = &message["id"];
    let has_stray = judge.connection.pending_requests().any(|(_, other)| other.oddity == Some(Oddity::StrayResponse));
    if !id.is_null() && (RequestId::of(id).is_none() || has_stray) {
        return;
    }

    let probe = request.describe();
    judge.provocation = request.provocation();
    for rule in [&UNREADABLE_ID_NULL, &UNREADABLE_ID_OMITTED] {
        judge
            .check(rule, id.is_null(), || breach(format!("The error for {probe} has the id {}.", brief(id))).at("/id"));
    }
}

pub static REQUEST_ANSWERED: Rule = Rule {
    id: "jsonrpc/request-answered",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Suite,
    summary: "Every request gets a response, unless it is cancelled. The ids 0 and \"\" are as good as any.",
    fix: "Test whether `id` is present, not whether it is truthy, and answer failures with an error. If the work is \
          just slow, raise --timeout.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    match response.outcome {
        Outcome::Refused if super::refusals::is_owed_a_response(response.request) => {
            if !response.is_turned_away() {
                judge.fail(&REQUEST_ANSWERED, response.instead_of("a JSON-RPC response"));
            }
        }
        Outcome::Refused => {}
        _ => judge.pass(&REQUEST_ANSWERED),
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

pub(crate) fn on_odd_response(judge: &mut Judge, response: &Response) {
    match expectation(response.request) {
        // Two rules of their own cover these.
        Some(_) if matches!(response.request.method, Method::Complete) => {}
        Some(_) if response.request.method == Method::CallTool && response.result().is_some() => {}
        // A stateless HTTP request cannot mirror malformed params in its headers.
        Some(_) if response.code() == Some(wire::HEADER_MISMATCH) => {}
        // With no params at all, it may as well be called an invalid request.
        Some(_) if response.request.lacks_params && response.code() == Some(wire::INVALID_REQUEST) => {}
        Some((rule, code)) => judge.expect_code(rule, response, code),
        None => {}
    }
    if response.is(Oddity::UnknownMethod)
        && response.request.name.contains(ABSENT)
        && !matches!(response.outcome, Outcome::Refused)
        && judge.check(&UNKNOWN_METHOD_IS_ERROR, response.result().is_none(), || response.instead_of("an error"))
    {
        judge.expect_code(&UNKNOWN_METHOD_CODE, response, wire::METHOD_NOT_FOUND);
    }
}

pub(crate) fn on_silence(judge: &mut Judge, request: &PendingRequest) {
    if let Some((rule, code)) =
        expectation(request).filter(|_| request.cancelled.is_none() && judge.process.has_overtaken(request.order))
    {
        judge.fail(rule, breach(format!("The server said nothing to {}, not error {code}.", request.describe())));
    }
}

pub(crate) fn on_timeout(judge: &mut Judge, id: &RequestId, request: &PendingRequest) {
    let silence =
        format!("{} (id {id}) got no response in {:.1} s", request.describe(), (judge.now - request.at).as_secs_f32());
    // A tool may take as long as it likes, and so may a resource or prompt that is fetched from elsewhere.
    let is_work = request.method == Method::CallTool && request.oddity != Some(Oddity::UnknownTool)
        || (request.method.takes_input() || request.method == Method::TaskResult) && request.oddity.is_none();
    if is_work || !judge.process.has_overtaken(request.order) {
        return judge.doubt(&REQUEST_ANSWERED, format!("{silence}. It may just be slow: raise --timeout."));
    }
    // An id that a test for truth takes for none is the likelier cause, unless the method is known to be one.
    let is_falsy = *id == RequestId::Number(0) || *id == RequestId::Text("".into());
    let blames_method =
        request.oddity == Some(Oddity::UnknownMethod) && (!is_falsy || judge.has_failed(&UNKNOWN_METHOD_IS_ERROR));
    let rule = if blames_method { &UNKNOWN_METHOD_IS_ERROR } else { &REQUEST_ANSWERED };
    judge.fail(rule, breach(format!("The server answers other requests, but {silence}.")));
}
