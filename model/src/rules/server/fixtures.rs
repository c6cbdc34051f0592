//! Holds the fixtures to their promises. A rule passes only once every fixture that it covers has kept its own.

use super::promises::{self, Standing};
use crate::{
    Digest, ListKind, LogLevel, Mark, Method,
    finding::{Breach, breach},
    fixture::{FIXTURES, Fixture, Promise},
    protocol::{Notification, PendingRequest, Response, Subject},
    rule::prelude::*,
    rules::Judge,
    waits::NOTIFICATION_DELAY,
};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    time::Duration,
};

pub static RULES: &[&Rule] =
    &[&TOOL_RESULTS, &PROMPT_MESSAGES, &RESOURCE_CONTENTS, &NOTIFICATIONS_SENT, &CHANGES_ANNOUNCED, &INPUT_REQUESTED];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    /// The fixtures that have kept their promises. `None` unless the server is known to have fixtures.
    kept: Option<BTreeSet<&'static str>>,
}

impl ServerMemory {
    pub fn assume_fixtures(&mut self) {
        self.kept.get_or_insert_default();
    }

    pub fn has_fixtures(&self) -> bool {
        self.kept.is_some()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    owed: Option<Owed>,
    /// In a session: for each kind of question, the order of the last message sent before the latest one.
    asked: BTreeMap<Method, u32>,
}

/// Notifications that a call of a fixture has yet to send.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Owed {
    fixture: &'static str,
    method: Method,
    count: u8,
    call_order: u32,
    call: Mark,
    /// When the call was answered.
    answered: Option<Duration>,
}

impl Memory {
    /// From when the lack of those notifications can be judged.
    pub fn due(&self) -> Option<Duration> {
        Some(self.owed?.answered? + NOTIFICATION_DELAY)
    }
}

pub static TOOL_RESULTS: Rule = Rule {
    id: "fixture/tool-results",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool-result"),
    need: Need::Fixtures,
    summary: "The fixture tools return text, an image, audio, an embedded resource, a mixture and a failure, as each \
              is named for.",
    fix: "See that the SDK passes each kind of content, and `isError`, through unchanged.",
};

pub static PROMPT_MESSAGES: Rule = Rule {
    id: "fixture/prompt-messages",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#getting-a-prompt"),
    need: Need::Fixtures,
    summary: "The fixture prompts return text, an image and an embedded resource, and use their arguments.",
    fix: "See that the SDK hands the arguments to the prompt, and its messages to the client.",
};

pub static RESOURCE_CONTENTS: Rule = Rule {
    id: "fixture/resource-contents",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#reading-resources"),
    need: Need::Fixtures,
    summary: "The fixture resources are read as text and as a blob, with a `mimeType`, and the template gets its \
              variable.",
    fix: "See that the SDK matches templates, and encodes binary contents as `blob`.",
};

pub static INPUT_REQUESTED: Rule = Rule {
    id: "fixture/input-requested",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra { modern: "basic/patterns/mrtr#basic-workflow", legacy: "client/sampling#creating-messages" },
    need: Need::Fixtures,
    summary: "The fixtures that need sampling, elicitation or roots ask for them, with the forms and states that each \
              is named for, and succeed with the answers.",
    fix: "See that the SDK carries the request, the state and the answer unchanged.",
};

fn rule_for(fixture: &Fixture, promise: Promise) -> Option<&'static Rule> {
    match (promise, fixture.kind) {
        (Promise::GuardsState | Promise::NeedsSampling, _) => None,
        (Promise::Sends(method, _), _) => Some(rule_for_sending(method)),
        (Promise::Holds(_) | Promise::Repeats | Promise::Fails, ListKind::Tools) => Some(&TOOL_RESULTS),
        (Promise::Holds(_) | Promise::Repeats, ListKind::Prompts) => Some(&PROMPT_MESSAGES),
        (Promise::Holds(_) | Promise::Repeats, _) => Some(&RESOURCE_CONTENTS),
        _ => Some(&INPUT_REQUESTED),
    }
}

pub static NOTIFICATIONS_SENT: Rule = Rule {
    id: "fixture/notifications-sent",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/progress#progress-flow"),
    need: Need::Fixtures,
    summary: "The three progress notifications and the three log messages of the fixture tools reach a client that \
              asked for them.",
    fix: "Answer with an event stream, and send the notifications on it.",
};

pub static CHANGES_ANNOUNCED: Rule = Rule {
    id: "fixture/changes-announced",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/subscriptions#receiving-notifications"),
    need: Need::Fixtures,
    summary: "The fixture tools that change a list announce it to a subscription.",
    fix: "Send the notification to every open subscription that asks for it.",
};

fn rule_for_sending(notification: Method) -> &'static Rule {
    if matches!(notification, Method::Log | Method::Progress) { &NOTIFICATIONS_SENT } else { &CHANGES_ANNOUNCED }
}

/// The listed fixture that the request is for, if it gives the arguments that the promises are made for.
fn fixture_of(judge: &Judge, request: &PendingRequest) -> Option<&'static Fixture> {
    if !judge.memory.server.fixtures.has_fixtures() {
        return None;
    }

    FIXTURES.iter().find(|fixture| {
        let takes_these_arguments = fixture.kind == ListKind::Templates
            || fixture.arguments.is_empty()
            || Digest::of_json(&fixture.arguments()) == request.arguments;

        fixture.method() == request.method
            && fixture.span.has(judge.revision())
            && judge.connection.catalog.item(fixture.kind, fixture.name).is_some()
            && fixture.subject() == request.name
            && takes_these_arguments
    })
}

/// Whether the request is for a fixture that makes this promise.
pub(super) fn makes_promise(judge: &Judge, request: &PendingRequest, promise: Promise) -> bool {
    fixture_of(judge, request).is_some_and(|fixture| fixture.promises.contains(&promise))
}

fn on_kept(judge: &mut Judge, fixture: &'static str, rule: &'static Rule) {
    let revision = judge.revision();
    let Some(kept) = &mut judge.memory.server.fixtures.kept else { return };
    kept.insert(fixture);

    let is_covered = |fixture: &&Fixture| {
        fixture.span.has(revision) && fixture.promises.iter().any(|promise| rule_for(fixture, *promise) == Some(rule))
    };
    if FIXTURES.iter().filter(is_covered).all(|fixture| kept.contains(fixture.name)) {
        judge.pass(rule);
    }
}

fn broken(fixture: &str, complaint: impl Display) -> Breach {
    breach(format!("The fixture {fixture:?} {complaint}.")).about(fixture).facet(fixture)
}

pub(crate) fn on_request(judge: &mut Judge, request: &PendingRequest) {
    let Some(fixture) = fixture_of(judge, request) else { return };
    let [Promise::Sends(method, count)] = *fixture.promises else { return };

    let is_waiting_for_another = judge.memory.connection.fixtures.due().is_some();
    let lacks_token = method == Method::Progress && request.token.is_none();
    if request.oddity.is_some() || is_waiting_for_another || lacks_token {
        return;
    }

    let (call_order, call) = (request.order, request.mark);
    let owed = Owed { fixture: fixture.name, method, count, call_order, call, answered: None };
    judge.memory.connection.fixtures.owed = if is_wanted(judge, &owed) { Some(owed) } else { None };
}

/// Whether the client has been asking for these notifications since before the call.
fn is_wanted(judge: &Judge, owed: &Owed) -> bool {
    if owed.method == Method::Progress {
        return true;
    }

    let connection = judge.connection;
    match ListKind::ALL.into_iter().find(|kind| kind.notification() == owed.method) {
        Some(kind) => connection.listening_to(&Subject::List(kind)).is_some_and(|since| since.order < owed.call_order),
        None => connection
            .log_floor
            .is_some_and(|floor| Some(floor.level) <= LogLevel::of("info") && floor.order < owed.call_order),
    }
}

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    let memory = &mut judge.memory.connection.fixtures;
    if let Some(owed) = &mut memory.owed
        && owed.method == notification.method
    {
        owed.count -= 1;
    }

    if let Some(paid) = memory.owed.take_if(|owed| owed.count == 0) {
        on_kept(judge, paid.fixture, rule_for_sending(paid.method));
    }
}

/// In a session, the server has sent a request for input.
pub(super) fn on_asked(judge: &mut Judge, method: Method) {
    judge.memory.connection.fixtures.asked.insert(method, judge.process.sent());
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    check_owed_notifications(judge, request);

    let (Some(fixture), None) = (fixture_of(judge, request), request.oddity) else { return };
    let Some(&first) = fixture.promises.first() else { return };
    let Some(rule) = rule_for(fixture, first) else { return };

    let standing = match first {
        Promise::Sends(..) => Standing::Open,
        Promise::Asks(_) => promises::of_asking(judge, response, fixture),
        _ => promises::of_result(response, fixture),
    };
    match standing {
        Standing::Open => {}
        Standing::Kept => on_kept(judge, fixture.name, rule),
        Standing::Broken(complaint) => judge.fail(rule, broken(fixture.name, complaint).at("/result")),
    }
}

/// The response to a request that was sent late enough shows that no more notifications are on their way.
fn check_owed_notifications(judge: &mut Judge, answered: &PendingRequest) {
    let memory = &mut judge.memory.connection.fixtures;
    let is_due = memory.due().is_some_and(|due| due <= answered.at);
    let Some(owed) = &mut memory.owed else { return };

    if owed.call_order == answered.order {
        owed.answered = Some(judge.now);
    } else if is_due
        && let Some(owed) = memory.owed.take()
        && is_wanted(judge, &owed)
    {
        let complaint = format!("sent {} `{}` too few", owed.count, owed.method.name());
        judge.fail(rule_for_sending(owed.method), broken(owed.fixture, complaint).citing([owed.call]));
    }
}

/// Whether the server of a session has sent this kind of question since the request was sent.
pub(super) fn has_asked_since(judge: &Judge, method: Method, request: &PendingRequest) -> bool {
    judge.memory.connection.fixtures.asked.get(&method).is_some_and(|order| *order >= request.order)
}

/// `place` points at the params of the question.
pub(super) fn on_form(judge: &mut Judge, call: &PendingRequest, schema: &Value, place: &str) {
    let Some(fixture) = fixture_of(judge, call) else { return };

    for promise in fixture.promises {
        if let Some(field) = promises::missing_field(*promise, schema) {
            let found = broken(&call.name, format!("sent a form with no {field}"));
            judge.fail(&INPUT_REQUESTED, found.at(format!("{place}/requestedSchema/properties")));
        }
    }
}
