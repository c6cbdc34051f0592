//! Cancelling a request.

use super::{
    conduct::{CROSSING, Conduct},
    streams,
};
use crate::{Method, Rule, finding::breach, rule::prelude::*, rules::Judge, wire::RequestId};
use serde_json::Value;

/// How other JSON-RPC protocols cancel.
const FOREIGN: [&str; 3] = ["$/cancelRequest", "notifications/canceled", "cancelled"];

pub static RULES: &[&Rule] = &[&OWN_LIVE, &CLIENT_LIVE, &NEVER_INITIALIZE, &ID_PRESENT, &BY_NOTIFICATION];

pub static ID_PRESENT: Rule = Rule {
    id: "cancel/request-id-present",
    side: Side::Client,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#cancellednotificationparams"),
    need: Need::Trace("the client cancels a request"),
    summary: "A cancellation has a `requestId`.",
    fix: "Put the request's id in `params.requestId`.",
};

pub static BY_NOTIFICATION: Rule = Rule {
    id: "cancel/stdio-by-notification",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Stdio],
    clause: Clause::At("basic/patterns/cancellation#transport-specific-cancellation"),
    need: Need::Trace("the client cancels a request"),
    summary: "On stdio a request is cancelled by `notifications/cancelled` with its `requestId`. The server notices \
              nothing else.",
    fix: "Send that notification.",
};

const FORMS: [&Rule; 2] = [&ID_PRESENT, &BY_NOTIFICATION];

/// Whether a rule of this page reports the missing `requestId`.
pub(super) fn lacks_id(judge: &Judge, method: Method, params: &Value) -> bool {
    method == Method::Cancelled && params.get("requestId").is_none() && FORMS.iter().any(|rule| judge.applies(rule))
}

pub static OWN_LIVE: Rule = Rule {
    id: "cancel/names-own-live-request",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/cancellation#behavior-requirements"),
    need: Need::Trace("the client cancels a request"),
    summary: "A cancellation names a request that the client sent and that is still unanswered.",
    fix: "Keep the id's JSON type, and drop the abort handler once the response has come.",
};

pub static CLIENT_LIVE: Rule = Rule {
    id: "cancel/names-client-live-request",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/cancellation#behavior-requirements"),
    need: Need::Trace("the client cancels a request by notification"),
    summary: "A cancellation names a request that the client sent and that is still unanswered.",
    fix: "Keep the id's JSON type, and drop the abort handler once the response has come.",
};

pub static NEVER_INITIALIZE: Rule = Rule {
    id: "cancel/never-initialize",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/cancellation#behavior-requirements"),
    need: Need::Trace("the client cancels a request"),
    summary: "`initialize` is never cancelled.",
    fix: "When it times out, close the connection instead.",
};

pub(super) fn on_notification(judge: &mut Judge, conduct: &mut Conduct, name: &str, params: &Value) {
    if FOREIGN.contains(&name) {
        judge.fail(&BY_NOTIFICATION, breach(format!("The client tried to cancel with `{name}`.")).at("/method"));
    }
    if Method::of(name) != Method::Cancelled {
        return;
    }
    for rule in FORMS {
        judge.check(rule, params.get("requestId").is_some(), || {
            breach("A cancellation names no request.").at("/params/requestId")
        });
    }
    let Some(id) = RequestId::of(&params["requestId"]) else { return };
    streams::on_cancel(judge, conduct, &id);
    let rule = if judge.is_modern() { &CLIENT_LIVE } else { &OWN_LIVE };
    let wrong = |what: &str| breach(format!("The client cancelled {what}.")).at("/params/requestId");
    if let Some((method, asked)) = judge.connection.pending_request(&id).map(|request| (request.method, request.mark)) {
        judge.pass(rule);
        judge.check(&NEVER_INITIALIZE, method != Method::Initialize, || wrong("`initialize`").citing([asked]));
    } else if let Some(finished) = judge.connection.requests.finished(&id) {
        if let Some(answer) = finished.answer.filter(|_| !finished.was_cancelled && finished.at + CROSSING < judge.now)
        {
            judge.fail(
                rule,
                wrong(&format!("the request {id}, well after its response")).citing([answer]).facet("late"),
            );
        }
    } else if !judge.connection.requests.may_have_forgotten(&id) {
        judge.fail(rule, wrong(&format!("the request {id}, which it never sent")));
    }
}
