//! The client's JSON-RPC responses to the server's requests.

use super::{
    answers::{self, Answer, PING_EMPTY, Question},
    conduct::Conduct,
    debts::Due,
};
use crate::{
    Call, Digest, Mark, Method,
    finding::breach,
    rule::prelude::*,
    rules::Judge,
    wire::{self, RequestId, brief},
};
use serde_json::Value;
use std::{collections::VecDeque, time::Duration};

const MAX_SERVER_REQUESTS: usize = 256;

/// How long a client may take over a request that needs no person.
const TIME_TO_RESPOND: Duration = Duration::from_secs(30);

pub static RULES: &[&Rule] =
    &[&NO_RESPONSES, &ANSWERED, &ID_MATCHES, &ONE_RESPONSE, &RESULT_XOR_ERROR, &ERROR_SHAPE, &PING_EMPTY];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// The server's latest requests, oldest first.
    requests: VecDeque<ServerRequest>,
    has_forgotten: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct ServerRequest {
    id: RequestId,
    question: Question,
    response: Option<Mark>,
}

pub static ANSWERED: Rule = Rule {
    id: "jsonrpc/request-answered",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Trace("the server sends a request"),
    summary: "Every request from the server gets a response. Only those that need no person are held to a time.",
    fix: "Answer what you do not support with error -32601.",
};

pub(super) fn on_server_request(judge: &mut Judge, conduct: &mut Conduct, id: RequestId, call: Call) {
    let question = Question::new(judge, call.method, call.params);

    let needs_no_person = matches!(call.method, Method::Ping | Method::Other);
    if needs_no_person {
        let found = breach(format!("The client went on without answering `{}`.", wire::clip(call.name, 60)));
        conduct.debts.owe(judge, &ANSWERED, Digest::of(&id), Due::After(TIME_TO_RESPOND), found);
    }

    let memory = &mut conduct.responses;
    if memory.requests.len() >= MAX_SERVER_REQUESTS {
        memory.requests.pop_front();
        memory.has_forgotten = true;
    }
    memory.requests.push_back(ServerRequest { id, question, response: None });
}

/// A request that the server cancels is owed no response.
pub(super) fn on_notification(conduct: &mut Conduct, notification: Call) {
    if notification.method == Method::Cancelled
        && let Some(id) = RequestId::of(&notification.params["requestId"])
    {
        conduct.debts.settle(&ANSWERED, Digest::of(&id));
    }
}

pub static NO_RESPONSES: Rule = Rule {
    id: "direction/no-client-responses",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/transports/index#messages"),
    need: Need::Trace("the server asks for input"),
    summary: "The client sends no JSON-RPC response, since a stateless server sends no request.",
    fix: "Put the answers in `inputResponses`, on a retry of the request.",
};

pub(super) fn on_client_response(judge: &mut Judge, conduct: &mut Conduct, id: Option<RequestId>, message: &Value) {
    if judge.is_modern() {
        return judge.fail(&NO_RESPONSES, breach("The client sent a JSON-RPC response."));
    }
    let outcome = check_outcome(judge, message);

    // An error without an id is how JSON-RPC answers what it could not read.
    if id.is_none() && message.get("error").is_some() {
        return;
    }
    let Some(question) = match_to_request(judge, conduct, id, message) else { return };
    let Some(outcome) = outcome else { return };

    let answer = Answer {
        outcome,
        place: if outcome.is_ok() { "/result" } else { "/error" },
        declared: judge.connection.handshake.declared_by_client(),
        question: question.mark,
    };
    answers::on_answer(judge, conduct, &question, &answer);
}

pub static RESULT_XOR_ERROR: Rule = Rule {
    id: "jsonrpc/result-xor-error",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Trace("the server sends a request"),
    summary: "A response has `result` or `error`, not both and not neither.",
    fix: "Leave the unused member out; null still counts as present.",
};

pub static ERROR_SHAPE: Rule = Rule {
    id: "jsonrpc/error-code-and-message",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Trace("the client refuses a request"),
    summary: "An error has an integer `code` and a string `message`.",
    fix: "Build errors in one place, from a code and a message.",
};

/// Returns the result, or the code of the error, if the response is well formed.
fn check_outcome<'a>(judge: &mut Judge, message: &'a Value) -> Option<Result<&'a Value, i64>> {
    let result = message.get("result");
    let error = message.get("error");
    let has_exactly_one = judge.check(&RESULT_XOR_ERROR, result.is_some() != error.is_some(), || {
        breach("A response from the client does not have exactly one of `result` and `error`.").at("/error")
    });
    if !has_exactly_one {
        return None;
    }
    let Some(error) = error else { return result.map(Ok) };

    if let Some(code) = wire::integer(&error["code"])
        && error["message"].is_string()
    {
        judge.pass(&ERROR_SHAPE);
        return Some(Err(code));
    }

    let text = format!("The error {} lacks an integer `code` or a string `message`.", brief(error));
    judge.fail(&ERROR_SHAPE, breach(text).at("/error"));
    None
}

pub static ID_MATCHES: Rule = Rule {
    id: "jsonrpc/response-id-matches",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Trace("the server sends a request"),
    summary: "A response has exactly the id of the server's request. \"7\" and 7 differ.",
    fix: "Keep the id as the JSON value that it came as.",
};

pub static ONE_RESPONSE: Rule = Rule {
    id: "jsonrpc/one-response-per-request",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Trace("the server sends a request"),
    summary: "A request from the server is answered once.",
    fix: "Let one place send the response.",
};

/// Matches a response to its request. Returns what that request asked, unless it was answered before.
fn match_to_request(
    judge: &mut Judge,
    conduct: &mut Conduct,
    id: Option<RequestId>,
    message: &Value,
) -> Option<Question> {
    // A server that uses an id twice is owed two responses, so a request that has none comes first.
    let candidates = conduct.responses.requests.iter_mut().filter(|request| Some(&request.id) == id.as_ref());
    let Some(request) = candidates.min_by_key(|request| request.response.is_some()) else {
        on_unknown_id(judge, conduct, &message["id"]);
        return None;
    };

    judge.provocation.trigger = request.question.method.into();
    conduct.debts.settle(&ANSWERED, Digest::of(&request.id));
    judge.pass(&ANSWERED);
    judge.pass(&ID_MATCHES);

    // A POST that was refused may be sent again.
    if let Some(earlier) = request.response.replace(judge.mark)
        && !conduct.resumption.has_response_failed
    {
        let text = format!("The client answered the request {} twice.", request.id);
        judge.fail(&ONE_RESPONSE, breach(text).at("/id").citing([earlier]));
        return None;
    }
    judge.pass(&ONE_RESPONSE);
    Some(request.question.clone())
}

fn on_unknown_id(judge: &mut Judge, conduct: &mut Conduct, id: &Value) {
    let memory = &conduct.responses;
    if !memory.has_forgotten {
        let text = format!("The client sent a response with the id {}, which no request had.", brief(id));
        let latest = memory.requests.back().map(|request| request.question.mark);
        judge.fail(&ID_MATCHES, breach(text).at("/id").citing(latest));
    }

    // The response may have been meant for any of them.
    for request in &memory.requests {
        conduct.debts.settle(&ANSWERED, Digest::of(&request.id));
    }
}
