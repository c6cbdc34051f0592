//! Whether a response keeps what its fixture promises. [`super::fixtures`] gives the verdicts.

use super::fixtures;
use crate::{
    Method,
    fixture::{Fixture, Promise},
    protocol::{Given, PendingRequest, Response},
    rules::Judge,
    wire,
};
use serde_json::Value;

pub(super) enum Standing {
    /// There is nothing to say yet.
    Open,
    Kept,
    /// Says how, as the end of a sentence about the fixture.
    Broken(String),
}

/// For a fixture that promises something of its result.
pub(super) fn of_result(response: &Response, fixture: &Fixture) -> Standing {
    let broken = fixture.promises.iter().find_map(|promise| flaw_in_result(response, fixture, *promise));
    broken.map_or(Standing::Kept, Standing::Broken)
}

fn flaw_in_result(response: &Response, fixture: &Fixture, promise: Promise) -> Option<String> {
    let unexpected = || Some(format!("was answered with {}", response.describe()));

    if promise == Promise::Fails {
        let is_tool_error = response.result().is_some() && response.complaint().is_some_and(|words| !words.is_empty());
        return if is_tool_error { None } else { unexpected() };
    }
    let Some(result) = response.success() else { return unexpected() };

    // The content of a prompt, a tool or a resource.
    let of_messages = wire::items(&result["messages"]).iter().map(|message| &message["content"]);
    let blocks: Vec<_> =
        of_messages.chain(wire::items(&result["content"])).chain(wire::items(&result["contents"])).collect();

    if let Promise::Holds(kind) = promise {
        let is_there = blocks.iter().any(|block| is_typed_block(block, kind));
        return if is_there { None } else { Some(format!("returned no `{kind}` with its type")) };
    }

    let is_repeated = |value: &str| blocks.iter().any(|block| wire::text(&block["text"]).contains(value));
    let (_, lacking) = fixture.arguments.iter().find(|(_, value)| !is_repeated(value))?;
    Some(format!("returned no {lacking:?}, which it was given"))
}

/// Whether the block is of this kind, and has a media type unless it is plain text.
fn is_typed_block(block: &Value, kind: &str) -> bool {
    let is_of_kind = block["type"] == kind || block["uri"].is_string() && block[kind].is_string();
    let is_plain_text = kind == "text" && block["type"] == kind;
    let has_media_type = block.get("resource").unwrap_or(block)["mimeType"].is_string();

    is_of_kind && (is_plain_text || has_media_type)
}

/// For a fixture that promises to ask for input.
pub(super) fn of_asking(judge: &Judge, response: &Response, fixture: &Fixture) -> Standing {
    let request = response.request;
    let questions = || {
        fixture.promises.iter().filter_map(|promise| match promise {
            Promise::Asks(method) => Some(*method),
            _ => None,
        })
    };

    if !questions().all(|method| is_declared(request, method)) {
        return Standing::Open;
    }
    if let Some(method) = questions().find(|method| !has_asked(judge, response, *method)) {
        return Standing::Broken(format!("did not ask for `{}`, and gave {}", method.name(), response.describe()));
    }

    let has_state = response.result().is_some_and(|result| result["requestState"].is_string());
    if response.is_interim() && fixture.promises.contains(&Promise::HasState) && !has_state {
        return Standing::Broken("asked with no `requestState`".into());
    }

    match request.given {
        Some((Given::Proper, _)) => after_answers(judge, response, fixture.promises.contains(&Promise::AsksAgain)),
        _ => Standing::Open,
    }
}

fn is_declared(request: &PendingRequest, question: Method) -> bool {
    match question {
        Method::Elicit => request.client.can_elicit(false),
        _ => question.capability().is_some_and(|needed| request.client.has(needed)),
    }
}

fn has_asked(judge: &Judge, response: &Response, question: Method) -> bool {
    if !judge.is_modern() {
        return fixtures::has_asked_since(judge, question, response.request);
    }

    let result = response.result().unwrap_or(&Value::Null);
    let mut asked = wire::members(&result["inputRequests"]);
    response.request.is_retry || asked.any(|(_, asked)| asked["method"] == question.name())
}

/// The client has answered every question properly. `asks_again`: the fixture promises a second round.
fn after_answers(judge: &Judge, response: &Response, asks_again: bool) -> Standing {
    let later_rounds = judge.server.rounds.later_rounds(response.request);

    if response.success().is_some() {
        if asks_again && later_rounds == Some(0) {
            return Standing::Broken("finished without a second round".into());
        }
        return Standing::Kept;
    }

    if !response.is_interim() {
        Standing::Broken(format!("had its answers, and gave {}", response.describe()))
    } else if asks_again && later_rounds.is_none_or(|rounds| rounds == 1) {
        Standing::Open
    } else {
        Standing::Broken("asked again for what it had been given".into())
    }
}

/// A kind of field in a form: its name, and how to recognise one.
type FieldKind = (&'static str, fn(&Value) -> bool);

const FIELDS_WITH_DEFAULTS: &[FieldKind] = &[
    ("text with a default", |field| field["default"].is_string() && field.get("enum").is_none()),
    ("integer with a default", |field| field["type"] == "integer" && field["default"].is_number()),
    ("number with a default", |field| field["type"] == "number" && field["default"].is_number()),
    ("choice with a default", |field| wire::items(&field["enum"]).contains(&field["default"])),
    ("boolean with a default", |field| field["default"].is_boolean()),
];

const CHOICES: &[FieldKind] = &[
    ("plain choice", |field| field["enum"].is_array() && field.get("enumNames").is_none()),
    ("titled choice", |field| field["oneOf"].is_array()),
    ("choice with `enumNames`", |field| field["enumNames"].is_array()),
    ("plain multiple choice", |field| field["items"]["enum"].is_array()),
    ("titled multiple choice", |field| field["items"]["anyOf"].is_array()),
];

/// The first kind of field that the promise names and the form lacks.
pub(super) fn missing_field(promise: Promise, form: &Value) -> Option<&'static str> {
    let kinds = match promise {
        Promise::OffersDefaults => FIELDS_WITH_DEFAULTS,
        Promise::OffersChoices => CHOICES,
        _ => return None,
    };

    let fields = || wire::members(&form["properties"]).map(|(_, field)| field);
    kinds.iter().find(|(_, is_one)| !fields().any(is_one)).map(|(name, _)| *name)
}
