//! Progress notifications.

use super::{cancellation, tasks};
use crate::{
    Method,
    finding::breach,
    protocol::{Notification, Progress, Response},
    rule::prelude::*,
    rules::Judge,
    wire::{RequestId, brief},
};
use serde_json::Value;
use std::collections::BTreeMap;

const TOKEN_PLACE: &str = "/params/progressToken";

pub static RULES: &[&Rule] = &[&INCREASES, &LIVE_TOKEN, &STOPS, &TOKEN_TYPE, &TOKEN_UNIQUE];

pub static TOKEN_TYPE: Rule = Rule {
    id: "progress/token-type",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/progress#progress-flow"),
    need: Need::Tool("reports progress"),
    summary: "A progress token is a string or an integer.",
    fix: "Send progress only when the request has a token, and give that token as it came.",
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// The progress tokens of the server's own requests, each with the latest request that had it.
    server_tokens: BTreeMap<RequestId, RequestId>,
}

pub static STOPS: Rule = Rule {
    id: "progress/stops-on-completion",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/progress#implementation-notes"),
    need: Need::Tool("reports progress"),
    summary: "No progress follows the response.",
    fix: "Await each notification, and stop any timer, before answering.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if response.request.progress.is_some() {
        judge.pass(&STOPS);
    }
}

pub static TOKEN_UNIQUE: Rule = Rule {
    id: "progress/token-unique",
    side: Side::Server,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/progress#progress-flow"),
    need: Need::ServerThat("asks its client for progress twice"),
    summary: "No two open requests of the server's share a progress token.",
    fix: "Use the request's id as its token.",
};

pub(crate) fn on_server_request(judge: &mut Judge, id: &RequestId, params: &Value) {
    let Some(token) = RequestId::of(&params["_meta"]["progressToken"]) else { return };
    let requests = &judge.connection.server_requests;
    let tokens = &mut judge.memory.connection.progress.server_tokens;

    let is_first = tokens.is_empty();
    tokens.retain(|_, request| requests.is_open(request));
    let rival = tokens.insert(token.clone(), id.clone()).filter(|rival| rival != id);

    if !is_first {
        judge.check(&TOKEN_UNIQUE, rival.is_none(), || {
            breach(format!("Two open requests of the server's have the progress token {token}."))
                .citing(rival.and_then(|rival| requests.mark_of(&rival)))
        });
    }
}

pub static LIVE_TOKEN: Rule = Rule {
    id: "progress/token-from-live-request",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/progress#behavior-requirements"),
    need: Need::Tool("reports progress"),
    summary: "Progress names exactly the token that a request supplied, and is sent only if there was one.",
    fix: "Use `_meta.progressToken` as it came, not the request id, and send nothing without it.",
};

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    if notification.method != Method::Progress {
        return;
    }
    let Some(token) = RequestId::of(&notification.params["progressToken"]) else { return };

    if let Some(request) = &notification.progress {
        judge.provocation = request.provocation.clone();
        judge.pass(&LIVE_TOKEN);
        cancellation::on_progress(judge, request);
        check_increase(judge, request.earlier, notification);
    } else if !tasks::progress::on_progress(judge, notification, &token) {
        on_stray_progress(judge, notification, &token);
    }
}

/// The token is not that of a request in flight, nor of a task.
fn on_stray_progress(judge: &mut Judge, notification: &Notification, token: &RequestId) {
    let requests = &judge.connection.requests;
    let with_token = requests.all_finished().filter(|request| request.token.as_ref() == Some(token));

    let Some(request) = with_token.max_by_key(|request| request.at) else {
        if !requests.has_lost_track() {
            let text = format!("Progress names the token {}, which no request supplied.", brief(&token.to_value()));
            judge.fail(&LIVE_TOKEN, breach(text).at(TOKEN_PLACE));
        }
        return;
    };

    // A task goes on reporting after its request is answered, and two HTTP streams have no order between them.
    let is_on_other_stream = judge.transport() == Transport::Http && request.stream != notification.stream;
    if request.answer.is_some() && !request.is_task && !is_on_other_stream {
        judge.provocation = request.provocation.clone();
        judge.fail(&STOPS, breach("Progress was reported after the response.").at(TOKEN_PLACE).citing(request.answer));
    }
}

pub static INCREASES: Rule = Rule {
    id: "progress/increases",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/progress#progress-flow"),
    need: Need::Tool("reports progress twice"),
    summary: "Each progress value is greater than the one before.",
    fix: "Send a running total, and skip a notification when it has not moved.",
};

pub(super) fn check_increase(judge: &mut Judge, earlier: Option<Progress>, notification: &Notification) {
    let (Some(earlier), Some(value)) = (earlier, notification.params["progress"].as_f64()) else { return };

    judge.check(&INCREASES, value > earlier.value(), || {
        let text = format!("Progress went from {} to {value}.", earlier.value());
        breach(text).at("/params/progress").citing([earlier.mark])
    });
}
