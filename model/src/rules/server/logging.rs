//! Log messages: by session in the legacy era, by request in the modern one.

use crate::{
    Capability, LogLevel, Method, Oddity,
    finding::breach,
    judge::{Judge, Notification, Response},
    rule::prelude::*,
    state::PendingRequest,
    waits::IN_FLIGHT,
    wire,
};

pub static RULES: &[&Rule] = &[
    &CAPABILITY_DECLARED,
    &SET_LEVEL_ANSWERED,
    &SET_LEVEL_RESPECTED,
    &INVALID_LEVEL_CODE,
    &ONLY_WHEN_REQUESTED,
    &REQUEST_LEVEL_RESPECTED,
    &ON_OWN_STREAM,
    &BEFORE_RESPONSE,
];

pub static CAPABILITY_DECLARED: Rule = Rule {
    id: "logging/capability-declared",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#capabilities"),
    need: Need::Sight("sends log messages"),
    summary: "A server that sends log messages advertises `logging`.",
    fix: "Add `logging: {}` to the capabilities, or log to stderr.",
};

pub(crate) fn on_request(judge: &mut Judge, request: &PendingRequest) {
    if request.method == Method::SetLevel {
        judge.connection.log_floor = None;
    }
}

pub static SET_LEVEL_ANSWERED: Rule = Rule {
    id: "logging/set-level-answered",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#setting-log-level"),
    need: Need::Offer(Capability::Logging),
    summary: "A server that advertises `logging` accepts `logging/setLevel` for all eight levels. Some hosts send it \
              on connecting.",
    fix: "Handle the request, or drop the capability.",
};

pub static SET_LEVEL_RESPECTED: Rule = Rule {
    id: "logging/set-level-respected",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#message-flow"),
    need: Need::Tool("logs"),
    summary: "Once a level is set, less severe messages stop.",
    fix: "Keep the level for the session, and filter by it.",
};

pub static INVALID_LEVEL_CODE: Rule = Rule {
    id: "logging/invalid-level-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#error-handling"),
    need: Need::Offer(Capability::Logging),
    summary: "A log level that does not exist draws error -32602.",
    fix: "Validate the level, and map a failure to -32602.",
};

pub static ONLY_WHEN_REQUESTED: Rule = Rule {
    id: "logging/only-when-requested",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#per-request-log-level"),
    need: Need::Tool("logs"),
    summary: "A request without a `logLevel` in its `_meta` draws no log messages.",
    fix: "Take the level from each request, and send nothing when it has none.",
};

pub static REQUEST_LEVEL_RESPECTED: Rule = Rule {
    id: "logging/request-level-respected",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#per-request-log-level"),
    need: Need::Tool("logs"),
    summary: "Log messages are at least as severe as their request's `logLevel`.",
    fix: "Filter by the level of the request.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if response.is(Oddity::InvalidLogLevel) && judge.connection.advertises(Capability::Logging) {
        judge.expect_code(&INVALID_LEVEL_CODE, response, wire::INVALID_PARAMS);
    } else if response.answers(Method::SetLevel) {
        judge.expect_result(&SET_LEVEL_ANSWERED, response);
        // Requests in flight together have no order, so only a lone one sets a level that is certain.
        let level = LogLevel::of(&request.name)
            .filter(|_| response.result().is_some() && request.stamp.is_alone && judge.process.activity.busy == 0);
        judge.connection.log_floor = level.map(|level| (level, judge.process.sent, request.mark));
    } else if let Some(lowest) = judge.server.lowest_log.filter(|_| response.answers(Method::CallTool)) {
        // A level shows nothing unless the server has something to say below it.
        match (request.log_level, judge.connection.log_floor) {
            (None, None) => judge.pass(&ONLY_WHEN_REQUESTED),
            (Some(floor), _) if floor > lowest => judge.pass(&REQUEST_LEVEL_RESPECTED),
            (None, Some((floor, ..))) if floor > lowest => judge.pass(&SET_LEVEL_RESPECTED),
            _ => {}
        }
    }
}

pub static ON_OWN_STREAM: Rule = Rule {
    id: "logging/on-own-request-stream",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#per-request-log-level"),
    need: Need::Tool("logs"),
    summary: "A log message travels with the request that asked for it, never on a subscription.",
    fix: "Send it through the request's own context.",
};

pub static BEFORE_RESPONSE: Rule = Rule {
    id: "logging/before-response",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#per-request-log-level"),
    need: Need::Tool("logs"),
    summary: "A request's log messages come before its response.",
    fix: "Flush them before answering.",
};

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    let Some(level) =
        LogLevel::of(wire::text(&notification.params["level"])).filter(|_| notification.method == Method::Log)
    else {
        return;
    };
    judge.server.lowest_log = Some(judge.server.lowest_log.map_or(level, |lowest| lowest.min(level)));
    let too_low = |floor: LogLevel| {
        breach(format!("The level is `{}`, but the server logged at `{}`.", floor.name(), level.name()))
            .at("/params/level")
    };
    if !judge.modern() {
        // Only a message during a later request was surely sent after the level was set.
        if let Some((floor, order, mark)) = judge.connection.log_floor
            && level < floor
            && judge.connection.pending_requests().any(|(_, request)| {
                request.order > order
                    && request.method == Method::CallTool
                    && (notification.stream.is_none() || request.stream == notification.stream)
            })
        {
            judge.fail(&SET_LEVEL_RESPECTED, too_low(floor).citing([mark]));
        }
        return;
    }
    let is_on_subscription = notification.params["_meta"].get(wire::SUBSCRIPTION_ID).is_some()
        || notification.carrier.as_ref().is_some_and(|id| judge.connection.subscriptions.contains_key(id));
    if !judge.check(&ON_OWN_STREAM, !is_on_subscription, || breach("A log message was sent on a subscription.")) {
        return;
    }
    // On stdio a log message names no request, so it is wrong only if no request could have asked for it.
    let is_its = |stream| notification.stream.is_none() || stream == notification.stream;
    let requests =
        || judge.connection.pending_requests().map(|(_, request)| request).filter(|request| is_its(request.stream));
    let ended = || judge.connection.finished.values().filter(|ended| is_its(ended.stream));
    let unanswered =
        ended().filter(|ended| ended.answer.is_none() || ended.was_cancelled).filter_map(|ended| ended.log_level);
    let is_untraceable = notification.stream.is_none() && judge.connection.has_lost_track();
    if is_untraceable || requests().any(|request| request.oddity.is_some_and(Oddity::is_malformed)) {
        return;
    }
    let floor = requests().filter_map(|request| request.log_level).chain(unanswered).min();
    let answered = ended()
        .filter(|ended| ended.log_level.is_some_and(|floor| floor <= level) && judge.now < ended.at + IN_FLIGHT)
        .max_by_key(|ended| ended.at);
    match (floor, answered.map(|ended| (ended.provocation.clone(), ended.answer))) {
        (Some(floor), _) if level >= floor => judge.pass(&BEFORE_RESPONSE),
        (_, Some((provocation, answer))) => {
            judge.provocation = provocation;
            judge
                .fail(&BEFORE_RESPONSE, breach("A log message came after the response to its request.").citing(answer));
        }
        (Some(floor), None) => judge.fail(&REQUEST_LEVEL_RESPECTED, too_low(floor)),
        (None, None) => judge.fail(
            &ONLY_WHEN_REQUESTED,
            breach("The server sent a log message that no request had asked for.").at("/method"),
        ),
    }
}
