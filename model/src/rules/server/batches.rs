//! JSON-RPC batches, which only 2025-03-26 has.

use crate::{
    Oddity, Outcome,
    finding::breach,
    protocol::{OddBatches, PendingRequest, Response},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[&ACCEPTED, &RESPONSE_PER_REQUEST, &NO_EMPTY_REPLY, &INVALID_GETS_ONE_ERROR, &NOT_SENT];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// Whether any request of the latest batch has been answered.
    is_answered: bool,
}

pub(crate) fn on_batch_sent(judge: &mut Judge) {
    judge.memory.connection.batches.is_answered = false;
}

pub static NO_EMPTY_REPLY: Rule = Rule {
    id: "batch/no-empty-reply",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#batching"),
    need: Need::ServerThat("answers batches with arrays"),
    summary: "A batch with nothing to answer gets no reply, and never an empty array.",
    fix: "Send nothing when there are no responses.",
};

pub static INVALID_GETS_ONE_ERROR: Rule = Rule {
    id: "batch/invalid-gets-single-error",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#batching"),
    need: Need::ServerThat("answers an empty batch"),
    summary: "An empty batch is answered with one error object, not with an array.",
    fix: "Answer `[]` with a plain error -32600.",
};

pub static NOT_SENT: Rule = Rule {
    id: "batch/not-sent",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Suite,
    summary: "The server never sends an array of messages, which clients of this revision cannot read.",
    fix: "Send each message by itself.",
};

pub(crate) fn on_frame(judge: &mut Judge, frame: &Value, waiting: OddBatches) {
    let Some(members) = frame.as_array() else { return judge.pass(&NOT_SENT) };

    // To answer a batch in kind is a courtesy to a client that broke the rule first.
    if waiting.empty.is_none() && !waiting.has_unsupported && !waiting.has_junk_member {
        judge.fail(&NOT_SENT, breach("The server sent an array of messages."));
    }

    let may_answer_junk = waiting.has_junk_member && !members.is_empty();
    if waiting.empty.is_some() && !may_answer_junk && members.iter().all(|member| member["id"].is_null()) {
        let found = breach("The server answered an empty batch with an array.");
        judge.fail(&INVALID_GETS_ONE_ERROR, found.citing(waiting.empty));
    } else {
        judge.check(&NO_EMPTY_REPLY, !members.is_empty(), || breach("The server sent an empty array."));
    }
}

pub static ACCEPTED: Rule = Rule {
    id: "batch/accepted",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#batching"),
    need: Need::Suite,
    summary: "A server that agrees to 2025-03-26 processes an array of messages. No other revision has batches.",
    fix: "Handle each member of an array, or stop agreeing to 2025-03-26.",
};

pub static RESPONSE_PER_REQUEST: Rule = Rule {
    id: "batch/response-per-request",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#batching"),
    need: Need::ServerThat("accepts batches"),
    summary: "Every request in a batch gets its response.",
    fix: "Go on to the rest of the batch after each member, even one that fails.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if response.is(Oddity::EmptyBatch) && response.error().is_some() {
        judge.pass(&INVALID_GETS_ONE_ERROR);
    }
    if !request.is_batched || request.oddity.is_some() {
        return;
    }

    let is_refusal = matches!(response.outcome, Outcome::Refused)
        || matches!(response.code(), Some(wire::INVALID_REQUEST | wire::PARSE_ERROR))
        || request.method.is_vital_sign() && response.error().is_some();
    judge.check(&ACCEPTED, !is_refusal, || breach(format!("The server refused a batch with {}.", response.describe())));

    if !is_refusal {
        judge.memory.connection.batches.is_answered = true;
        judge.pass(&RESPONSE_PER_REQUEST);
    }
}

/// A batch of notifications has drawn an error that is about the array, and not about one of its members.
pub(super) fn on_notifications_refused(judge: &mut Judge, response: &Value) {
    let code = wire::integer(&response["error"]["code"]).unwrap_or_default();
    judge.fail(&ACCEPTED, breach(format!("The server refused a batch with error {code}.")).at("/error/code"));
}

pub(crate) fn on_silence(judge: &mut Judge, request: &PendingRequest) {
    if !request.is_batched || request.oddity.is_some() || request.cancelled.is_some() {
        return;
    }

    // A client that closes its connection may not have waited.
    let is_overtaken = judge.process.has_overtaken(request.order) && !request.method.takes_input();
    let is_overdue = !judge.connection.is_closing() || is_overtaken;

    if judge.memory.connection.batches.is_answered {
        judge.fail(&RESPONSE_PER_REQUEST, breach(format!("In a batch, {} got no response.", request.describe())));
    } else if is_overdue {
        judge.fail(&ACCEPTED, breach("The server answered none of the requests in a batch."));
    }
}
