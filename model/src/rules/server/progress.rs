//! Progress notifications.

use crate::{
    Mark, Method, Revision, Transport,
    finding::breach,
    judge::{Judge, Notification, Response},
    rule::prelude::*,
    wire::{self, RequestId},
};
use serde_json::Value;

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
    need: Need::Sight("asks its client for progress twice"),
    summary: "No two open requests of the server's share a progress token.",
    fix: "Use the request's id as its token.",
};

pub(crate) fn on_server_request(judge: &mut Judge, id: &Value, params: &Value) {
    let Some((id, token)) = RequestId::of(id).zip(RequestId::of(&params["_meta"]["progressToken"])) else { return };
    let connection = &mut *judge.connection;
    let is_first = connection.served_tokens.is_empty();
    connection.served_tokens.retain(|_, request| connection.served.get(request).is_some_and(|(is_open, _)| *is_open));
    let rival = connection.served_tokens.insert(token.clone(), id.clone()).filter(|rival| *rival != id);
    let rival = rival.and_then(|rival| connection.served.get(&rival)).map(|(_, mark)| *mark);
    if !is_first {
        judge.check(&TOKEN_UNIQUE, rival.is_none(), || {
            breach(format!("Two open requests of the server's have the progress token {token}.")).citing(rival)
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
    let Some(token) =
        RequestId::of(&notification.params["progressToken"]).filter(|_| notification.method == Method::Progress)
    else {
        return;
    };
    let place = "/params/progressToken";
    if let Some((id, request)) =
        judge.connection.pending.iter().find(|(_, request)| request.token.as_ref() == Some(&token))
    {
        judge.provocation = request.provocation();
        // Two HTTP streams have no order between them.
        let is_ordered = notification.stream == request.stream || judge.connection.link.transport == Transport::Sse;
        let (id, mut latest) = (id.clone(), request.progress.filter(|_| is_ordered));
        judge.pass(&LIVE_TOKEN);
        super::cancellation::on_progress(judge, &id);
        on_value(judge, &mut latest, notification);
        judge.connection.pending.entry(id).and_modify(|request| request.progress = latest);
        return;
    }
    if super::tasks::status::on_progress(judge, notification, &token) {
        return;
    }
    match judge
        .connection
        .finished
        .values()
        .filter(|ended| ended.token.as_ref() == Some(&token))
        .max_by_key(|ended| ended.at)
    {
        // A task goes on reporting after its request is answered.
        Some(ended) if ended.is_task && judge.revision() == Revision::V2025_11_25 => {}
        Some(ended)
            if ended.answer.is_none()
                || ended.stream != notification.stream && judge.transport() == Transport::Http => {}
        Some(ended) => {
            let answer = ended.answer;
            judge.provocation = ended.provocation.clone();
            judge.fail(&STOPS, breach("Progress was reported after the response.").at(place).citing(answer));
        }
        None if judge.connection.has_lost_track() => {}
        None => judge.fail(
            &LIVE_TOKEN,
            breach(format!("Progress names the token {}, which no request supplied.", wire::brief(&token.to_value())))
                .at(place),
        ),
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

/// Holds a progress value to the latest one, whose place it takes.
pub(crate) fn on_value(judge: &mut Judge, latest: &mut Option<(u64, Mark)>, notification: &Notification) {
    let Some(value) = notification.params["progress"].as_f64() else { return };
    if let Some((bits, mark)) = latest.replace((value.to_bits(), judge.mark)) {
        let earlier = f64::from_bits(bits);
        judge.check(&INCREASES, value > earlier, || {
            breach(format!("Progress went from {earlier} to {value}.")).at("/params/progress").citing([mark])
        });
    }
}
