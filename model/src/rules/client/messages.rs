//! The encoding, envelope, id and params of what the client sends.

use super::{
    cancellation,
    conduct::Conduct,
    meta::{self, CLIENT_INFO, META_NAME, META_PREFIX, TOKEN_UNIQUE},
    request::Request,
};
use crate::{
    Digest, Frame, Mark, Method, Unreadable,
    finding::breach,
    rule::prelude::*,
    rules::Judge,
    shapes::{self, Flaw, Shape},
    wire::{self, RequestId, brief},
};
use serde_json::{Value, json};

pub static RULES: &[&Rule] = &[
    &MESSAGE_VALID,
    &VERSION_FIELD,
    &PARAMS_STRUCTURED,
    &ID_TYPE,
    &ID_NEVER_REUSED,
    &ID_UNIQUE_IN_FLIGHT,
    &NOTIFICATION_NO_ID,
    &NO_BATCHES,
    &UTF8,
    &FIELDS_PRESENT,
    &CLIENT_INFO,
    &META_PREFIX,
    &META_NAME,
    &TOKEN_UNIQUE,
];

pub static NO_BATCHES: Rule = Rule {
    id: "batch/not-sent",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Stdio, Transport::Sse],
    clause: Clause::At("basic/index#messages"),
    need: Need::Trace("the client sends a message"),
    summary: "Messages are not put in arrays. Only 2025-03-26 has batches.",
    fix: "Send each message by itself.",
};

pub static UTF8: Rule = Rule {
    id: "transport/utf8",
    side: Side::Client,
    levels: &[(Level::Advice, Span::only(V2024_11_05)), (Level::Must, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra { modern: "basic/transports/index#messages", legacy: "basic/transports" },
    need: Need::Trace("the client sends text outside ASCII"),
    summary: "Messages are encoded as UTF-8.",
    fix: "Set the encoding to UTF-8 instead of taking the system's.",
};

/// Says whether the frame is meant as messages. It is `None` where that cannot be told, or a rule has said why not.
pub(super) fn on_frame(judge: &mut Judge, frame: &Frame) -> Option<bool> {
    let json = match &frame.json {
        Ok(json) => json,
        Err(Unreadable::NotUtf8) => {
            judge.fail(&UTF8, breach("The client sent bytes that are not UTF-8."));
            return None;
        }
        Err(Unreadable::Blank | Unreadable::NotJson) => return Some(false),
        Err(Unreadable::Exotic(..) | Unreadable::TooLarge) => return None,
    };
    if !frame.bytes.is_ascii() {
        judge.pass(&UTF8);
    }

    let messages = wire::messages(json);
    let is_message = !messages.is_empty() && messages.iter().all(resembles_message);
    if is_message {
        judge.check(&NO_BATCHES, !json.is_array(), || breach("The client sent a batch."));
    }
    Some(is_message)
}

fn resembles_message(json: &Value) -> bool {
    ["method", "result", "error", "jsonrpc"].iter().any(|key| json.get(key).is_some())
}

pub static VERSION_FIELD: Rule = Rule {
    id: "jsonrpc/version-field",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Trace("the client sends a message"),
    summary: "Every message has `jsonrpc` set to \"2.0\".",
    fix: "Add it to every request, notification and response.",
};

pub static ID_TYPE: Rule = Rule {
    id: "jsonrpc/request-id-type",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#requests"),
    need: Need::Trace("the client sends a request"),
    summary: "The id of a request is a string or an integer, and never null.",
    fix: "Number requests with a counter.",
};

pub static NOTIFICATION_NO_ID: Rule = Rule {
    id: "jsonrpc/notification-has-no-id",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#notifications"),
    need: Need::Trace("the client sends a notification"),
    summary: "A notification has no `id`. With one, it is a request for a method that does not exist.",
    fix: "Leave `id` out, even a null one.",
};

/// `method` is `None` for a response.
pub(super) fn on_envelope(judge: &mut Judge, message: &Value, method: Option<Method>) {
    judge.check(&VERSION_FIELD, message["jsonrpc"] == "2.0", || {
        breach("A message from the client lacks `\"jsonrpc\": \"2.0\"`.").at("/jsonrpc")
    });
    let Some(method) = method else { return };

    let id = message.get("id");
    if method.is_notification() {
        judge.check(&NOTIFICATION_NO_ID, id.is_none(), || breach(format!("`{}` has an id.", method.name())).at("/id"));
    } else if let Some(id) = id {
        judge.check(&ID_TYPE, id.is_string() || wire::integer(id).is_some(), || {
            breach(format!("The client sent a request with the id {}.", brief(id))).at("/id")
        });
    } else if method.is_for_server() {
        return judge.fail(&ID_TYPE, breach(format!("`{}` is a request, but has no id.", method.name())).at("/id"));
    }

    check_params(judge, message, method);
}

pub static PARAMS_STRUCTURED: Rule = Rule {
    id: "jsonrpc/params-structured",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#requests"),
    need: Need::Trace("the client sends a message"),
    summary: "`params` is an object, or is left out.",
    fix: "Omit `params` instead of sending null or an array.",
};

pub static MESSAGE_VALID: Rule = Rule {
    id: "schema/message-valid",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#schema"),
    need: Need::Trace("the client sends a message"),
    summary: "Each message has the fields that its method calls for, with the right types.",
    fix: "Correct the marked field. Leave an optional field out instead of sending null.",
};

fn check_params(judge: &mut Judge, message: &Value, method: Method) {
    let empty = json!({});
    let params = message.get("params").unwrap_or(&empty);
    judge.check(&PARAMS_STRUCTURED, params.is_object(), || {
        breach(format!("`params` is {}, not an object.", brief(params))).at("/params")
    });

    if !message["method"].is_string() {
        return judge.fail(&MESSAGE_VALID, breach("`method` is not a string.").at("/method"));
    }

    let is_in_revision = method.span().has(judge.revision());
    if params.is_object() && is_in_revision && !cancellation::reports_missing_id(judge, method, params) {
        check_shape(judge, shapes::params(method), params, "/params", method);
    }
}

pub static FIELDS_PRESENT: Rule = Rule {
    id: "meta/request-fields-present",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Trace("the client sends a request"),
    summary: "Every request has the protocol version and the client's capabilities in `_meta`. A stateless server \
              knows them from nowhere else.",
    fix: "Add both in the one place that builds requests.",
};

/// Judges params, or an answer to the server, and says whether they are in order. `root` points at `value`.
pub(super) fn check_shape(judge: &mut Judge, shape: &Shape, value: &Value, root: &str, method: Method) -> bool {
    judge.pass(&MESSAGE_VALID);

    let problems = shapes::problems(shape, value, judge.revision());
    for problem in &problems {
        let text = format!("For `{}`, {}.", method.name(), problem.describe());
        let found = breach(text).at(format!("{root}{}", problem.pointer));

        if problem.flaw == Flaw::Missing && is_meta_or_its_member(&problem.pointer) {
            judge.fail(&FIELDS_PRESENT, found);
        } else {
            // One mistake in every item of an array is one finding.
            judge.fail(&MESSAGE_VALID, found.facet(problem.pointer.replace(char::is_numeric, "")));
        }
    }
    problems.is_empty()
}

fn is_meta_or_its_member(pointer: &str) -> bool {
    pointer.strip_prefix("/_meta").is_some_and(|rest| rest.matches('/').count() < 2)
}

pub(super) fn on_request(judge: &mut Judge, conduct: &Conduct, request: &Request) {
    check_id_is_new(judge, conduct, &request.id);
    if request.meta.is_object() {
        meta::on_request(judge, request);
    }
}

pub static ID_NEVER_REUSED: Rule = Rule {
    id: "jsonrpc/request-id-never-reused",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#requests"),
    need: Need::Trace("the client sends two requests"),
    summary: "The client uses each request id once in a session.",
    fix: "Keep one counter for the whole session.",
};

pub static ID_UNIQUE_IN_FLIGHT: Rule = Rule {
    id: "jsonrpc/request-id-unique-in-flight",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#requests"),
    need: Need::Trace("the client has two requests in flight"),
    summary: "A request does not share its id with one that is still unanswered, or nobody can say which a response \
              is for.",
    fix: "Take every id from one counter.",
};

fn check_id_is_new(judge: &mut Judge, conduct: &Conduct, id: &RequestId) {
    let (rule, could_clash) = if judge.is_modern() {
        (&ID_UNIQUE_IN_FLIGHT, judge.connection.requests.count() > 0)
    } else {
        (&ID_NEVER_REUSED, conduct.requests > 0)
    };
    if !could_clash {
        return;
    }

    let earlier = holder_of(judge, id);
    judge.check(rule, earlier.is_none() || conduct.turned_away.has(Digest::of(id)), || {
        breach(format!("The client used the request id {id} twice.")).at("/id").citing(earlier).about("")
    });
}

/// The earlier request that keeps this id from being used again.
fn holder_of(judge: &Judge, id: &RequestId) -> Option<Mark> {
    let requests = &judge.connection.requests;

    match requests.pending(id) {
        Some(request) if judge.is_modern() && request.cancelled.is_some() => None,
        Some(request) => Some(request.mark),
        None if judge.is_modern() => None,
        None => requests.finished(id)?.provocation.mark,
    }
}
