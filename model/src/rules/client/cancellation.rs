//! How a client cancels a request, and which requests it may cancel.

use super::{
    conduct::{Conduct, TIME_IN_TRANSIT},
    resumption, timeouts,
};
use crate::{Call, Method, finding::breach, rule::prelude::*, rules::Judge, wire::RequestId};
use serde_json::Value;

/// How other JSON-RPC protocols cancel.
const FOREIGN_METHODS: [&str; 3] = ["$/cancelRequest", "notifications/canceled", "cancelled"];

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

const RULES_THAT_NEED_ID: [&Rule; 2] = [&ID_PRESENT, &BY_NOTIFICATION];

pub(super) fn on_notification(judge: &mut Judge, conduct: &mut Conduct, notification: Call) {
    let Call { name, method, params } = notification;
    if FOREIGN_METHODS.contains(&name) {
        judge.fail(&BY_NOTIFICATION, breach(format!("The client tried to cancel with `{name}`.")).at("/method"));
    }
    if method != Method::Cancelled {
        return;
    }

    for rule in RULES_THAT_NEED_ID {
        judge.check(rule, params.get("requestId").is_some(), || {
            breach("A cancellation names no request.").at("/params/requestId")
        });
    }

    if let Some(id) = RequestId::of(&params["requestId"]) {
        resumption::on_cancel(judge, conduct, &id);
        timeouts::on_cancel(judge, &id);
        check_named_request(judge, &id);
    }
}

/// Whether this is a cancellation whose missing `requestId` one of these rules reports.
pub(super) fn reports_missing_id(judge: &Judge, method: Method, params: &Value) -> bool {
    let lacks_id = method == Method::Cancelled && params.get("requestId").is_none();
    lacks_id && RULES_THAT_NEED_ID.iter().any(|rule| judge.applies(rule))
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

fn check_named_request(judge: &mut Judge, id: &RequestId) {
    let requests = &judge.connection.requests;
    let rule = if judge.is_modern() { &CLIENT_LIVE } else { &OWN_LIVE };
    let cancelled = |what: &str| breach(format!("The client cancelled {what}.")).at("/params/requestId");

    if let Some(request) = requests.pending(id) {
        judge.pass(rule);
        judge.check(&NEVER_INITIALIZE, request.method != Method::Initialize, || {
            cancelled("`initialize`").citing([request.mark])
        });
    } else if let Some(finished) = requests.finished(id) {
        let is_late = !finished.was_cancelled && finished.at + TIME_IN_TRANSIT < judge.now;
        if is_late && let Some(answer) = finished.answer {
            let found = cancelled(&format!("the request {id}, well after its response"));
            judge.fail(rule, found.citing([answer]).facet("late"));
        }
    } else if !requests.may_have_forgotten(id) {
        judge.fail(rule, cancelled(&format!("the request {id}, which it never sent")));
    }
}
