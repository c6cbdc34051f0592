//! The envelope, params and `_meta` of what the client sends.

use super::{
    cancellation,
    conduct::{Conduct, Request},
};
use crate::{
    Digest, Frame, Method, Unreadable,
    finding::breach,
    rule::prelude::*,
    rules::{
        Judge,
        server::fields::{is_name, is_prefix},
    },
    shapes::{self, Flaw, Shape},
    wire::{self, RequestId, brief},
};
use serde_json::Value;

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

/// Whether the frame is meant as messages; `None` where that cannot be told, or another rule has said why not.
pub(super) fn on_frame(judge: &mut Judge, frame: &Frame) -> Option<bool> {
    let is_message =
        |value: &Value| ["method", "result", "error", "jsonrpc"].iter().any(|key| value.get(key).is_some());
    match &frame.json {
        Ok(value) => {
            if !frame.bytes.is_ascii() {
                judge.pass(&UTF8);
            }
            let messages = wire::messages(value);
            let is_meant = !messages.is_empty() && messages.iter().all(is_message);
            if is_meant {
                judge.check(&NO_BATCHES, !value.is_array(), || breach("The client sent a batch."));
            }
            Some(is_meant)
        }
        Err(Unreadable::NotUtf8) => {
            judge.fail(&UTF8, breach("The client sent bytes that are not UTF-8."));
            None
        }
        Err(Unreadable::Blank | Unreadable::NotJson) => Some(false),
        Err(Unreadable::Exotic(..) | Unreadable::TooLarge) => None,
    }
}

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

/// A response has no method.
pub(super) fn on_envelope(judge: &mut Judge, message: &Value, method: Option<Method>) {
    judge.check(&VERSION_FIELD, message["jsonrpc"] == "2.0", || {
        breach("A message from the client lacks `\"jsonrpc\": \"2.0\"`.").at("/jsonrpc")
    });
    let Some(method) = method else { return };
    match message.get("id") {
        id if method.is_notification() => {
            judge.check(&NOTIFICATION_NO_ID, id.is_none(), || {
                breach(format!("`{}` has an id.", method.name())).at("/id")
            });
        }
        Some(id) => {
            judge.check(&ID_TYPE, id.is_string() || wire::integer(id).is_some(), || {
                breach(format!("The client sent a request with the id {}.", brief(id))).at("/id")
            });
        }
        None if method.is_for_server() => {
            return judge.fail(&ID_TYPE, breach(format!("`{}` is a request, but has no id.", method.name())).at("/id"));
        }
        None => {}
    }
    let empty = Value::Object(Default::default());
    let params = message.get("params").unwrap_or(&empty);
    let is_object = judge.check(&PARAMS_STRUCTURED, params.is_object(), || {
        breach(format!("`params` is {}, not an object.", brief(params))).at("/params")
    });
    if !message["method"].is_string() {
        judge.fail(&MESSAGE_VALID, breach("`method` is not a string.").at("/method"));
    } else if is_object && method.span().has(judge.revision()) && !cancellation::lacks_id(judge, method, params) {
        has_shape(judge, shapes::params(method), params, "/params", method);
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

/// Judges params, or an answer to the server, and says whether they are in order.
pub(super) fn has_shape(judge: &mut Judge, shape: &Shape, value: &Value, root: &str, method: Method) -> bool {
    judge.pass(&MESSAGE_VALID);
    let problems = shapes::problems(shape, value, judge.revision());
    for problem in &problems {
        let field = problem.pointer.strip_prefix("/_meta");
        let is_required_meta = problem.flaw == Flaw::Missing && field.is_some_and(|key| key.matches('/').count() < 2);
        let found = breach(format!("For `{}`, {}.", method.name(), problem.describe()));
        let found = found.at(root.to_owned() + &problem.pointer);
        if is_required_meta {
            judge.fail(&FIELDS_PRESENT, found);
        } else {
            judge.fail(&MESSAGE_VALID, found.facet(problem.pointer.replace(char::is_numeric, "")));
        }
    }
    problems.is_empty()
}

pub(super) fn on_request(judge: &mut Judge, conduct: &Conduct, request: &Request) {
    on_id(judge, conduct, &request.id);
    if request.meta.is_object() {
        on_meta(judge, request);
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

fn on_id(judge: &mut Judge, conduct: &Conduct, id: &RequestId) {
    let connection = &judge.connection;
    let in_flight = connection
        .pending_request(id)
        .filter(|request| !judge.is_modern() || request.cancelled.is_none())
        .map(|request| request.mark);
    let (rule, could_clash, earlier) = if judge.is_modern() {
        (&ID_UNIQUE_IN_FLIGHT, connection.requests.count() > 0, in_flight)
    } else {
        (
            &ID_NEVER_REUSED,
            conduct.requests > 0,
            in_flight.or_else(|| connection.requests.finished(id)?.provocation.mark),
        )
    };
    if could_clash {
        judge.check(rule, earlier.is_none() || conduct.turned_away.has(Digest::of(id)), || {
            breach(format!("The client used the request id {id} twice.")).at("/id").citing(earlier).about("")
        });
    }
}

pub static CLIENT_INFO: Rule = Rule {
    id: "meta/client-info-present",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Trace("the client sends a request"),
    summary: "Every request names the client in `_meta`, unless it is configured not to.",
    fix: "Add `io.modelcontextprotocol/clientInfo`.",
};

pub static META_PREFIX: Rule = Rule {
    id: "meta/prefix-format",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Trace("the client sends a prefixed `_meta` key"),
    summary: "The prefix of a `_meta` key is labels joined by dots. Each starts with a letter, ends with a letter or \
              digit, and may hold hyphens.",
    fix: "Use a reversed domain name, such as `com.example/`.",
};

pub static META_NAME: Rule = Rule {
    id: "meta/name-format",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Trace("the client sends a `_meta` key of its own"),
    summary: "The name in a `_meta` key starts and ends with a letter or digit, and holds only those, hyphens, \
              underscores and dots.",
    fix: "Rename the key.",
};

pub static TOKEN_UNIQUE: Rule = Rule {
    id: "progress/token-unique",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/progress#progress-flow"),
    need: Need::Trace("two requests in flight ask for progress"),
    summary: "No two requests in flight share a progress token.",
    fix: "Use the request's id as its token.",
};

fn on_meta(judge: &mut Judge, request: &Request) {
    if request.meta.get(wire::PROTOCOL_VERSION).is_some() {
        judge.pass(&FIELDS_PRESENT);
        judge.check(&CLIENT_INFO, request.meta.get(wire::CLIENT_INFO).is_some(), || {
            breach("A request does not name the client.").at("/params/_meta").about("")
        });
    }
    let is_standard = |key: &str| [wire::PROTOCOL_VERSION, wire::CLIENT_CAPABILITIES, wire::CLIENT_INFO].contains(&key);
    for (key, _) in wire::members(request.meta).filter(|(key, _)| !is_standard(key)) {
        let wrong = |complaint| {
            breach(format!("{key:?} {complaint} that `_meta` does not allow."))
                .at(format!("/params/_meta{}", wire::pointer_step(key)))
        };
        let (prefix, name) = key.split_once('/').map_or((None, key.as_str()), |(prefix, name)| (Some(prefix), name));
        if let Some(prefix) = prefix {
            judge.check(&META_PREFIX, is_prefix(prefix), || wrong("has a prefix"));
        }
        judge.check(&META_NAME, is_name(name), || wrong("is a name"));
    }
    let Some(token) = RequestId::of(&request.meta["progressToken"]) else { return };
    let live = || {
        judge.connection.pending_requests().filter(|(id, pending)| **id != request.id && pending.cancelled.is_none())
    };
    let twin = live().find(|(_, pending)| pending.token.as_ref() == Some(&token)).map(|(_, pending)| pending.mark);
    if live().any(|(_, pending)| pending.token.is_some()) {
        judge.check(&TOKEN_UNIQUE, twin.is_none(), || {
            breach(format!("Two requests in flight have the progress token {token}."))
                .at("/params/_meta/progressToken")
                .citing(twin)
        });
    }
}
