//! Holds the fixtures to their promises. A rule passes only once every fixture that it covers has kept its own.

use super::changes::GRACE;
use crate::{
    Digest, ListKind, LogLevel, Method, Rule, Subject,
    finding::{Breach, breach},
    fixture::{FIXTURES, Fixture, Promise},
    judge::{Judge, Notice, Reply},
    rule::rules,
    state::{Ask, Given, Owed},
    wire,
};
use serde_json::Value;

rules! {
    TOOL_RESULTS "fixture/tool-results" [Invariant(R1, R5)] "server/tools#tool-result" Fixtures,
        "The fixture tools return text, an image, audio, an embedded resource, a mixture and a failure, as each is named for.",
        "See that the SDK passes each kind of content, and `isError`, through unchanged.";
    PROMPT_MESSAGES "fixture/prompt-messages" [Invariant(R1, R5)] "server/prompts#getting-a-prompt" Fixtures,
        "The fixture prompts return text, an image and an embedded resource, and use their arguments.", "See that the SDK hands the arguments to the prompt, and its messages to the client.";
    RESOURCE_CONTENTS "fixture/resource-contents" [Invariant(R1, R5)] "server/resources#reading-resources" Fixtures,
        "The fixture resources are read as text and as a blob, with a `mimeType`, and the template gets its variable.", "See that the SDK matches templates, and encodes binary contents as `blob`.";
    NOTIFICATIONS_SENT "fixture/notifications-sent" [Invariant(R1, R5)] "basic/patterns/progress#progress-flow" Fixtures,
        "The three progress notifications and the three log messages of the fixture tools reach a client that asked for them.", "Answer with an event stream, and send the notifications on it.";
    CHANGES_ANNOUNCED "fixture/changes-announced" [Should(R5, R5)] "basic/patterns/subscriptions#receiving-notifications" Fixtures,
        "The fixture tools that change a list announce it to a subscription.", "Send the notification to every open subscription that asks for it.";
    INPUT_REQUESTED "fixture/input-requested" [Invariant(R1, R5)] "basic/patterns/mrtr#basic-workflow|client/sampling#creating-messages" Fixtures,
        "The fixtures that need sampling, elicitation or roots ask for them, with the forms and states that each is named for, and succeed with the answers.",
        "See that the SDK carries the request, the state and the answer unchanged.";
}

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

fn rule_for_sending(notification: Method) -> &'static Rule {
    if matches!(notification, Method::Log | Method::Progress) { &NOTIFICATIONS_SENT } else { &CHANGES_ANNOUNCED }
}

/// The listed fixture that the request is for, if it gives the arguments that the promises are made for.
fn fixture(j: &Judge, ask: &Ask) -> Option<&'static Fixture> {
    j.server.kept_promises.as_ref()?;
    FIXTURES.iter().find(|fixture| {
        let takes_these = fixture.kind == ListKind::Templates
            || fixture.arguments.is_empty()
            || Digest::of_json(&fixture.arguments()) == ask.arguments;
        fixture.method() == ask.method
            && fixture.span.has(j.revision())
            && j.connection.catalog.item(fixture.kind, fixture.name).is_some()
            && fixture.subject() == ask.name
            && takes_these
    })
}

pub(super) fn promises(j: &Judge, ask: &Ask, promise: Promise) -> bool {
    fixture(j, ask).is_some_and(|fixture| fixture.promises.contains(&promise))
}

fn keep(j: &mut Judge, name: &'static str, rule: &'static Rule) {
    let (revision, Some(kept)) = (j.revision(), &mut j.server.kept_promises) else { return };
    kept.insert(name);
    let is_covered = |fixture: &&Fixture| {
        fixture.span.has(revision) && fixture.promises.iter().any(|promise| rule_for(fixture, *promise) == Some(rule))
    };
    if FIXTURES.iter().filter(is_covered).all(|fixture| kept.contains(fixture.name)) {
        j.pass(rule);
    }
}

fn broken(name: &str, complaint: impl std::fmt::Display) -> Breach {
    breach(format!("The fixture {name:?} {complaint}.")).about(name).facet(name)
}

pub(crate) fn on_request(j: &mut Judge, ask: &Ask) {
    let Some(fixture) = fixture(j, ask).filter(|_| ask.oddity.is_none()) else { return };
    let is_free = j.connection.inputs.owed.is_none_or(|owed| owed.answered.is_none());
    if let [Promise::Sends(method, count)] = *fixture.promises
        && is_free
        && (method != Method::Progress || ask.token.is_some())
    {
        let owed = Owed { fixture: fixture.name, method, count, call: (ask.order, ask.mark), answered: None };
        j.connection.inputs.owed = Some(owed).filter(|owed| is_wanted(j, owed));
    }
}

/// Whether the client has been asking for these notifications since before the call.
fn is_wanted(j: &Judge, owed: &Owed) -> bool {
    let since = match ListKind::ALL.into_iter().find(|kind| kind.notification() == owed.method) {
        Some(kind) => j.connection.listening_since(&Subject::List(kind)).map(|(_, order)| order),
        None if owed.method == Method::Progress => Some(0),
        None => j.connection.log_floor.filter(|(floor, ..)| Some(*floor) <= LogLevel::of("info")).map(|(_, at, _)| at),
    };
    since.is_some_and(|order| order < owed.call.0)
}

pub(crate) fn on_notice(j: &mut Judge, notice: &Notice) {
    let Some(owed) = j.connection.inputs.owed.as_mut().filter(|owed| owed.method == notice.method) else { return };
    owed.count -= 1;
    if let Some(owed) = j.connection.inputs.owed.take_if(|owed| owed.count == 0) {
        keep(j, owed.fixture, rule_for_sending(owed.method));
    }
}

pub(crate) fn on_reply(j: &mut Judge, reply: &Reply) {
    let (ask, owed) = (reply.ask, &mut j.connection.inputs.owed);
    if let Some(owed) = owed.as_mut().filter(|owed| owed.call.0 == ask.order) {
        owed.answered = Some(j.now);
    } else if let Some(owed) = owed.take_if(|owed| owed.answered.is_some_and(|at| at + GRACE <= ask.at))
        && is_wanted(j, &owed)
    {
        let complaint = format!("sent {} `{}` too few", owed.count, owed.method.name());
        j.fail(rule_for_sending(owed.method), broken(owed.fixture, complaint).citing([owed.call.1]));
    }
    let Some(fixture) = fixture(j, ask).filter(|_| ask.oddity.is_none()) else { return };
    let Some(rule) = fixture.promises.first().and_then(|promise| rule_for(fixture, *promise)) else { return };
    let outcome = match fixture.promises[0] {
        Promise::Sends(..) => None,
        Promise::Asks(_) => judge_asking(j, reply, fixture),
        _ => Some(fixture.promises.iter().try_for_each(|promise| judge_result(reply, fixture, *promise))),
    };
    match outcome {
        Some(Ok(())) => keep(j, fixture.name, rule),
        Some(Err(complaint)) => j.fail(rule, broken(fixture.name, complaint).at("/result")),
        None => {}
    }
}

fn judge_result(reply: &Reply, fixture: &Fixture, promise: Promise) -> Result<(), String> {
    let unexpected = || format!("was answered with {}", reply.describe());
    if promise == Promise::Fails {
        return reply
            .result()
            .and(reply.complaint())
            .filter(|words| !words.is_empty())
            .map(drop)
            .ok_or_else(unexpected);
    }
    let result = reply.success().ok_or_else(unexpected)?;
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
fn judge_asking(j: &Judge, reply: &Reply, fixture: &Fixture) -> Option<Result<(), String>> {
    let ask = reply.ask;
    let methods = || {
        fixture
            .promises
            .iter()
            .filter_map(|promise| if let Promise::Asks(method) = promise { Some(*method) } else { None })
    };
    let is_declared = |method: Method| match method {
        Method::Elicit => ask.client.can_elicit(false),
        _ => method.capability().is_some_and(|needed| ask.client.has(needed)),
    };
    if !methods().all(is_declared) {
        return None;
    }
    let result = reply.result().unwrap_or(&Value::Null);
    let has_asked = |method: Method| match j.modern() {
        true => ask.is_retry || wire::members(&result["inputRequests"]).any(|(_, one)| one["method"] == method.name()),
        false => j.connection.inputs.latest.get(&method).is_some_and(|order| *order >= ask.order),
    };
    if let Some(method) = methods().find(|method| !has_asked(*method)) {
        return Some(Err(format!("did not ask for `{}`, and gave {}", method.name(), reply.describe())));
    }
    if reply.is_interim() && fixture.promises.contains(&Promise::HasState) && !result["requestState"].is_string() {
        return Some(Err("asked with no `requestState`".into()));
    }
    ask.given.filter(|(given, _)| *given == Given::Proper)?;
    let rounds = j.server.askers.get(&(ask.method, ask.name.clone())).and_then(|asker| asker.later_rounds);
    let asks_again = fixture.promises.contains(&Promise::AsksAgain);
    match reply.success() {
        Some(_) if asks_again && rounds == Some(0) => Some(Err("finished without a second round".into())),
        Some(_) => Some(Ok(())),
        None if reply.is_interim() && asks_again && rounds.is_none_or(|rounds| rounds == 1) => None,
        None if reply.is_interim() => Some(Err("asked again for what it had been given".into())),
        None => Some(Err(format!("had its answers, and gave {}", reply.describe()))),
    }
}

pub(super) fn on_form(j: &mut Judge, call: &Ask, schema: &Value, place: &str) {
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
        if promises(j, call, promise)
            && let Some((what, _)) = traits.iter().find(is_lacking)
        {
            let found = broken(&call.name, format!("sent a form with no {what}"));
            j.fail(&INPUT_REQUESTED, found.at(format!("{place}/requestedSchema/properties")));
        }
    }
}
