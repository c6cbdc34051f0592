//! The step that sends a recorded request again, and the expectation that matches a recorded response.

use crate::secrets::MASK;
use mcproof_model::{Method, wire};
use mcproof_scenarios::{Field, Listing, Operation, Step, Verb, variables};
use serde_json::{Value, json};

/// A request with one of these params is a later page or a retry.
const FOLLOW_UP_PARAMS: [&str; 3] = ["cursor", "inputResponses", "requestState"];
/// The members of a result that are about the exchange, and differ by era.
const ENVELOPE: [&str; 5] = ["_meta", "resultType", "ttlMs", "cacheScope", "nextCursor"];

/// `None` for what a replay sends by itself: handshakes, later pages, retries and the upkeep of tasks.
pub fn step_for(method_name: &str, recorded_params: &Value) -> Option<Step> {
    let method = Method::of(method_name);
    let is_follow_up = FOLLOW_UP_PARAMS.iter().any(|name| !recorded_params[name].is_null());
    if is_follow_up || method.names_task() {
        return None;
    }

    let members = wire::members(recorded_params).filter(|(name, _)| *name != "_meta");
    let mut params: Value = members.map(|(name, value)| (name.clone(), value.clone())).collect();
    escape(&mut params);

    let with_arguments = |step: Step| match params.get("arguments") {
        Some(arguments) => step.with_arguments(arguments.clone()),
        None => step,
    };
    let step = match method {
        Method::Initialize | Method::Discover | Method::Ping | Method::UnsubscribeResource => return None,
        Method::CallTool => with_arguments(Step::call(wire::text(&params["name"]))),
        Method::GetPrompt => with_arguments(Step::prompt(wire::text(&params["name"]))),
        Method::ReadResource => Step::read(wire::text(&params["uri"])),
        Method::Complete => Step::complete(params),
        Method::SetLevel => Step::set_level(wire::text(&params["level"])),
        Method::SubscribeResource => Step::subscribe(json!({"resourceSubscriptions": [params["uri"]]})),
        Method::Listen => Step::subscribe(params["notifications"].clone()),
        _ => match method.list() {
            Some(kind) => Step::list(kind),
            None => Step::request(variables::escape(method_name), Some(params)),
        },
    };

    let wants_progress = recorded_params["_meta"].get("progressToken").is_some();
    Some(if wants_progress { step.with_progress(true) } else { step })
}

/// What a step can expect, given the result that its request once had. Of a list, that is only the names or URIs.
pub fn expected_result(step: &Step, response: &Value) -> Option<Value> {
    let mut result = response["result"].as_object()?.clone();
    let is_interim = result.get("resultType").is_some_and(|kind| kind != "complete") || result.contains_key("task");
    if is_interim || matches!(step.verb(), Verb::Subscribe | Verb::SetLevel) {
        return None;
    }
    result.retain(|name, _| !ENVELOPE.contains(&name.as_str()));

    let mut expected = match step.operation {
        Operation::List { list: Field::Known(Listing::Catalog(kind)), .. } => {
            let items = wire::items(result.get(kind.member())?);
            let keys: Value = items.iter().map(|item| json!({kind.key(): item[kind.key()]})).collect();
            json!({kind.member(): keys})
        }
        _ => result.into(),
    };
    escape(&mut expected);

    // A value that was masked because of its name is not known, so it cannot be expected.
    remove_texts(&mut expected, &|text| text.contains(MASK));
    Some(expected)
}

/// Makes every text stand for itself, except for the variables that the trace has in place of secrets.
fn escape(value: &mut Value) {
    let secret_variable = format!("${{{}", variables::ENVIRONMENT);
    let escaped_variable = variables::escape(&secret_variable);

    variables::each_text(value, &mut |text| {
        *text = variables::escape(wire::text(text)).replace(&escaped_variable, &secret_variable).into();
    });
}

/// Takes the texts that are picked out of an expectation, at any depth.
pub fn remove_texts(expected: &mut Value, is_picked: &impl Fn(&str) -> bool) {
    let is_kept = |value: &mut Value| {
        remove_texts(value, is_picked);
        !value.as_str().is_some_and(is_picked)
    };

    match expected {
        Value::Array(items) => items.retain_mut(is_kept),
        Value::Object(members) => members.retain(|_, member| is_kept(member)),
        _ => {}
    }
}
