//! Log messages. A session sets their level with `logging/setLevel`, and a stateless request in its `_meta`.

use super::subscriptions;
use crate::{
    LogLevel, Method, Oddity, StreamId,
    finding::{Breach, breach},
    protocol::{FinishedRequest, Notification, PendingRequest, Response},
    rule::prelude::*,
    rules::Judge,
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
    need: Need::ServerThat("sends log messages"),
    summary: "A server that sends log messages advertises `logging`.",
    fix: "Add `logging: {}` to the capabilities, or log to stderr.",
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    /// The least severe level at which the server has logged.
    lowest: Option<LogLevel>,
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

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if response.is(Oddity::InvalidLogLevel) && judge.connection.advertises(Capability::Logging) {
        judge.expect_code(&INVALID_LEVEL_CODE, response, wire::INVALID_PARAMS);
    } else if response.answers(Method::SetLevel) {
        judge.expect_result(&SET_LEVEL_ANSWERED, response);
    } else if response.answers(Method::CallTool) {
        on_call_ended(judge, response.request);
    }
}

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

/// That a call kept to its level shows nothing, unless the server has something to say below it.
fn on_call_ended(judge: &mut Judge, call: &PendingRequest) {
    let Some(lowest) = judge.memory.server.logging.lowest else { return };

    match (call.log_level, judge.connection.log_floor) {
        (None, None) => judge.pass(&ONLY_WHEN_REQUESTED),
        (Some(level), _) if level > lowest => judge.pass(&REQUEST_LEVEL_RESPECTED),
        (None, Some(floor)) if floor.level > lowest => judge.pass(&SET_LEVEL_RESPECTED),
        _ => {}
    }
}

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    if notification.method != Method::Log {
        return;
    }
    let Some(level) = LogLevel::of(wire::text(&notification.params["level"])) else { return };

    let lowest = &mut judge.memory.server.logging.lowest;
    *lowest = Some(lowest.map_or(level, |lowest| lowest.min(level)));

    if judge.is_modern() {
        on_stateless_message(judge, notification, level);
    } else {
        on_session_message(judge, notification, level);
    }
}

fn below(floor: LogLevel, level: LogLevel) -> Breach {
    breach(format!("The level is `{}`, but the server logged at `{}`.", floor.name(), level.name())).at("/params/level")
}

/// Whether the message can belong to a request on this stream. On stdio it can belong to any.
fn may_be_on(message: &Notification, stream: Option<StreamId>) -> bool {
    message.stream.is_none() || message.stream == stream
}

fn on_session_message(judge: &mut Judge, message: &Notification, level: LogLevel) {
    let Some(floor) = judge.connection.log_floor else { return };

    // Only a message during a later call was surely sent after the level was set.
    let is_later_call = |request: &PendingRequest| {
        request.order > floor.order && request.method == Method::CallTool && may_be_on(message, request.stream)
    };
    if level < floor.level && judge.connection.requests.in_flight().any(is_later_call) {
        judge.fail(&SET_LEVEL_RESPECTED, below(floor.level, level).citing([floor.request]));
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

/// A log message names no request, so it is wrong only if no request could have asked for it.
fn on_stateless_message(judge: &mut Judge, message: &Notification, level: LogLevel) {
    let is_on_subscription = subscriptions::is_on_subscription(judge, message)
        || message.params["_meta"].get(wire::SUBSCRIPTION_ID).is_some();
    if !judge.check(&ON_OWN_STREAM, !is_on_subscription, || breach("A log message was sent on a subscription.")) {
        return;
    }

    let requests = &judge.connection.requests;
    let in_flight = || requests.in_flight().filter(|request| may_be_on(message, request.stream));
    let finished = || requests.all_finished().filter(|request| may_be_on(message, request.stream));

    let is_untraceable = message.stream.is_none() && requests.has_lost_track();
    if is_untraceable || in_flight().any(PendingRequest::is_malformed) {
        return;
    }

    // The work of a request that was cancelled or given up on may still be going on.
    let may_still_run = finished().filter(|request| request.answer.is_none() || request.was_cancelled);
    let levels = in_flight().map(|request| request.log_level).chain(may_still_run.map(|request| request.log_level));
    let floor = levels.flatten().min();
    if floor.is_some_and(|floor| floor <= level) {
        return judge.pass(&BEFORE_RESPONSE);
    }

    let just_asked_for_it = |request: &&FinishedRequest| {
        request.log_level.is_some_and(|floor| floor <= level) && judge.now < request.at + IN_FLIGHT
    };
    if let Some(request) = finished().filter(just_asked_for_it).max_by_key(|request| request.at) {
        judge.provocation = request.provocation.clone();
        let found = breach("A log message came after the response to its request.");
        judge.fail(&BEFORE_RESPONSE, found.citing(request.answer));
    } else if let Some(floor) = floor {
        judge.fail(&REQUEST_LEVEL_RESPECTED, below(floor, level));
    } else {
        let found = breach("The server sent a log message that no request had asked for.");
        judge.fail(&ONLY_WHEN_REQUESTED, found.at("/method"));
    }
}
