//! Holds the fixtures to their promises. A rule passes only once every fixture that it covers has kept its own.

use crate::{
    Digest, ListKind, LogLevel, Method, Rule, Subject,
    finding::{Breach, breach},
    fixture::{FIXTURES, Fixture, Promise},
    judge::{Judge, Notification, Response},
    rule::prelude::*,
    state::{Given, Owed, PendingRequest},
    waits::NOTIFICATION_DELAY,
    wire,
};
use serde_json::Value;

pub static RULES: &[&Rule] =
    &[&TOOL_RESULTS, &PROMPT_MESSAGES, &RESOURCE_CONTENTS, &NOTIFICATIONS_SENT, &CHANGES_ANNOUNCED, &INPUT_REQUESTED];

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
    Some(match (promise, fixture.kind) {
        (Promise::GuardsState | Promise::NeedsSampling, _) => return None,
        (Promise::Sends(method, _), _) => rule_for_sending(method),
        (Promise::Holds(_) | Promise::Repeats | Promise::Fails, ListKind::Tools) => &TOOL_RESULTS,
        (Promise::Holds(_) | Promise::Repeats, ListKind::Prompts) => &PROMPT_MESSAGES,
        (Promise::Holds(_) | Promise::Repeats, _) => &RESOURCE_CONTENTS,
        _ => &INPUT_REQUESTED,
    })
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
fn fixture(judge: &Judge, request: &PendingRequest) -> Option<&'static Fixture> {
    judge.server.kept_promises.as_ref()?;
    FIXTURES.iter().find(|fixture| {
        let takes_these = fixture.kind == ListKind::Templates
            || fixture.arguments.is_empty()
            || Digest::of_json(&fixture.arguments()) == request.arguments;
        fixture.method() == request.method
            && fixture.span.has(judge.revision())
            && judge.connection.catalog.item(fixture.kind, fixture.name).is_some()
            && fixture.subject() == request.name
            && takes_these
    })
}

pub(crate) fn promises(judge: &Judge, request: &PendingRequest, promise: Promise) -> bool {
    fixture(judge, request).is_some_and(|fixture| fixture.promises.contains(&promise))
}

fn keep(judge: &mut Judge, name: &'static str, rule: &'static Rule) {
    let (revision, Some(kept)) = (judge.revision(), &mut judge.server.kept_promises) else { return };
    kept.insert(name);
    let is_covered = |fixture: &&Fixture| {
        fixture.span.has(revision) && fixture.promises.iter().any(|promise| rule_for(fixture, *promise) == Some(rule))
    };
    if FIXTURES.iter().filter(is_covered).all(|fixture| kept.contains(fixture.name)) {
        judge.pass(rule);
    }
}

fn broken(name: &str, complaint: impl std::fmt::Display) -> Breach {
    breach(format!("The fixture {name:?} {complaint}.")).about(name).facet(name)
}

pub(crate) fn on_request(judge: &mut Judge, request: &PendingRequest) {
    let Some(fixture) = fixture(judge, request).filter(|_| request.oddity.is_none()) else { return };
    let is_free = judge.connection.inputs.owed.is_none_or(|owed| owed.answered.is_none());
    if let [Promise::Sends(method, count)] = *fixture.promises
        && is_free
        && (method != Method::Progress || request.token.is_some())
    {
        let owed = Owed { fixture: fixture.name, method, count, call: (request.order, request.mark), answered: None };
        judge.connection.inputs.owed = Some(owed).filter(|owed| is_wanted(judge, owed));
    }
}

/// Whether the client has been asking for these notifications since before the call.
fn is_wanted(judge: &Judge, owed: &Owed) -> bool {
    let since = match ListKind::ALL.into_iter().find(|kind| kind.notification() == owed.method) {
        Some(kind) => judge.connection.listening_since(&Subject::List(kind)).map(|(_, order)| order),
        None if owed.method == Method::Progress => Some(0),
        None => {
            judge.connection.log_floor.filter(|(floor, ..)| Some(*floor) <= LogLevel::of("info")).map(|(_, at, _)| at)
        }
    };
    since.is_some_and(|order| order < owed.call.0)
}

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    let Some(owed) = judge.connection.inputs.owed.as_mut().filter(|owed| owed.method == notification.method) else {
        return;
    };
    owed.count -= 1;
    if let Some(owed) = judge.connection.inputs.owed.take_if(|owed| owed.count == 0) {
        keep(judge, owed.fixture, rule_for_sending(owed.method));
    }
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let (request, owed) = (response.request, &mut judge.connection.inputs.owed);
    if let Some(owed) = owed.as_mut().filter(|owed| owed.call.0 == request.order) {
        owed.answered = Some(judge.now);
    } else if let Some(owed) =
        owed.take_if(|owed| owed.answered.is_some_and(|at| at + NOTIFICATION_DELAY <= request.at))
        && is_wanted(judge, &owed)
    {
        let complaint = format!("sent {} `{}` too few", owed.count, owed.method.name());
        judge.fail(rule_for_sending(owed.method), broken(owed.fixture, complaint).citing([owed.call.1]));
    }
    let Some(fixture) = fixture(judge, request).filter(|_| request.oddity.is_none()) else { return };
    let Some(rule) = fixture.promises.first().and_then(|promise| rule_for(fixture, *promise)) else { return };
    let outcome = match fixture.promises[0] {
        Promise::Sends(..) => None,
        Promise::Asks(_) => judge_asking(judge, response, fixture),
        _ => Some(fixture.promises.iter().try_for_each(|promise| judge_result(response, fixture, *promise))),
    };
    match outcome {
        Some(Ok(())) => keep(judge, fixture.name, rule),
        Some(Err(complaint)) => judge.fail(rule, broken(fixture.name, complaint).at("/result")),
        None => {}
    }
}

fn judge_result(response: &Response, fixture: &Fixture, promise: Promise) -> Result<(), String> {
    let unexpected = || format!("was answered with {}", response.describe());
    if promise == Promise::Fails {
        return response
            .result()
            .and(response.complaint())
            .filter(|words| !words.is_empty())
            .map(drop)
            .ok_or_else(unexpected);
    }
    let result = response.success().ok_or_else(unexpected)?;
    let blocks = wire::items(&result["messages"]).iter().map(|message| &message["content"]);
    let parts: Vec<_> = blocks.chain(wire::items(&result["content"])).chain(wire::items(&result["contents"])).collect();
    let lacking = match promise {
        Promise::Holds(kind) => {
            let is_typed = |part: &Value| kind == "text" && part["type"] == kind || has_media_type(part);
            let holds = |part: &&Value| part["type"] == kind || part["uri"].is_string() && part[kind].is_string();
            (!parts.into_iter().filter(holds).any(is_typed)).then(|| format!("`{kind}` with its type"))
        }
        _ => {
            let is_repeated = |value: &&str| parts.iter().any(|part| wire::text(&part["text"]).contains(value));
            let mut values = fixture.arguments.iter().map(|(_, value)| *value);
            values.find(|value| !is_repeated(value)).map(|value| format!("{value:?}, which it was given"))
        }
    };
    lacking.map_or(Ok(()), |lacking| Err(format!("returned no {lacking}")))
}

fn has_media_type(part: &Value) -> bool {
    part.get("resource").unwrap_or(part)["mimeType"].is_string()
}

/// `None` while there is nothing to say yet.
fn judge_asking(judge: &Judge, response: &Response, fixture: &Fixture) -> Option<Result<(), String>> {
    let request = response.request;
    let methods = || {
        fixture
            .promises
            .iter()
            .filter_map(|promise| if let Promise::Asks(method) = promise { Some(*method) } else { None })
    };
    let is_declared = |method: Method| match method {
        Method::Elicit => request.client.can_elicit(false),
        _ => method.capability().is_some_and(|needed| request.client.has(needed)),
    };
    if !methods().all(is_declared) {
        return None;
    }
    let result = response.result().unwrap_or(&Value::Null);
    let has_asked = |method: Method| match judge.modern() {
        true => {
            request.is_retry || wire::members(&result["inputRequests"]).any(|(_, one)| one["method"] == method.name())
        }
        false => judge.connection.inputs.latest.get(&method).is_some_and(|order| *order >= request.order),
    };
    if let Some(method) = methods().find(|method| !has_asked(*method)) {
        return Some(Err(format!("did not ask for `{}`, and gave {}", method.name(), response.describe())));
    }
    if response.is_interim() && fixture.promises.contains(&Promise::HasState) && !result["requestState"].is_string() {
        return Some(Err("asked with no `requestState`".into()));
    }
    request.given.filter(|(given, _)| *given == Given::Proper)?;
    let rounds = judge.server.askers.get(&(request.method, request.name.clone())).and_then(|asker| asker.later_rounds);
    let asks_again = fixture.promises.contains(&Promise::AsksAgain);
    match response.success() {
        Some(_) if asks_again && rounds == Some(0) => Some(Err("finished without a second round".into())),
        Some(_) => Some(Ok(())),
        None if response.is_interim() && asks_again && rounds.is_none_or(|rounds| rounds == 1) => None,
        None if response.is_interim() => Some(Err("asked again for what it had been given".into())),
        None => Some(Err(format!("had its answers, and gave {}", response.describe()))),
    }
}

pub(crate) fn on_form(judge: &mut Judge, call: &PendingRequest, schema: &Value, place: &str) {
    type Trait = (&'static str, fn(&Value) -> bool);
    const DEFAULTS: &[Trait] = &[
        ("text with a default", |field| field["default"].is_string() && field.get("enum").is_none()),
        ("integer with a default", |field| field["type"] == "integer" && field["default"].is_number()),
        ("number with a default", |field| field["type"] == "number" && field["default"].is_number()),
        ("choice with a default", |field| wire::items(&field["enum"]).contains(&field["default"])),
        ("boolean with a default", |field| field["default"].is_boolean()),
    ];
    const CHOICES: &[Trait] = &[
        ("plain choice", |field| field["enum"].is_array() && field.get("enumNames").is_none()),
        ("titled choice", |field| field["oneOf"].is_array()),
        ("choice with `enumNames`", |field| field["enumNames"].is_array()),
        ("plain multiple choice", |field| field["items"]["enum"].is_array()),
        ("titled multiple choice", |field| field["items"]["anyOf"].is_array()),
    ];
    for (promise, traits) in [(Promise::OffersDefaults, DEFAULTS), (Promise::OffersChoices, CHOICES)] {
        let is_lacking = |(_, holds): &&Trait| !wire::members(&schema["properties"]).any(|(_, field)| holds(field));
        if promises(judge, call, promise)
            && let Some((what, _)) = traits.iter().find(is_lacking)
        {
            let found = broken(&call.name, format!("sent a form with no {what}"));
            judge.fail(&INPUT_REQUESTED, found.at(format!("{place}/requestedSchema/properties")));
        }
    }
}
