//! A scenario's own expectations, and the values that it saves.

use super::{
    Author, Halt, Interpreter, Variables,
    matching::{compare, quote, relevant},
};
use mcproof_model::{ConnectionId, things::id_as_text, wire};
use mcproof_reports::Mismatch;
use mcproof_scenarios::{Place, Step};
use serde_json::{Value, json};

/// How much of each side of a mismatch is kept.
const MAX_SHOWN: usize = 8000;

/// Holds a response to the step's `expect` or `expect-error`, and saves what the step asks for. A response that never
/// came is null.
pub fn check_response(
    interpreter: &mut Interpreter,
    step: &Step,
    id: ConnectionId,
    response: &Value,
) -> Result<(), Halt> {
    let options = &step.options;
    let lacks = |what: &str| Halt::failed(step, format!("expected {what}, but {}", describe(response)));

    if let Some(expected) = interpreter.resolver(id).option(&options.expect_error) {
        let error = response.get("error").ok_or_else(|| lacks("an error"))?;
        check(step, &error_pattern(expected), error, "error")?;
        return save(&mut interpreter.variables, step, error);
    }

    let Some(result) = response.get("result") else {
        // In a reproducer that mcproof is trying out, a value that cannot be saved is no reason to stop.
        let has_to_save = options.save.is_some() && interpreter.author == Author::User;
        return if options.expect.is_some() || has_to_save { Err(lacks("a result")) } else { Ok(()) };
    };
    if let Some(expected) = interpreter.resolver(id).option(&options.expect) {
        check(step, &expected, result, "result")?;
    }
    save(&mut interpreter.variables, step, result)
}

/// Waits for a notification with this method whose params match the step's `expect`.
pub async fn await_notification(
    interpreter: &mut Interpreter,
    step: &Step,
    method: &str,
    id: ConnectionId,
) -> Result<(), Halt> {
    let expected = interpreter.resolver(id).option(&step.options.expect);
    let is_awaited = |notification: &Value| {
        let params = &notification["params"];
        notification["method"] == method && expected.as_ref().is_none_or(|wanted| compare(wanted, params, "").is_ok())
    };

    let client = &mut interpreter.client;
    let timeout = client.config().timeout;
    client.until(timeout, |client| client.notifications(id).any(is_awaited) || client.is_lost(id)).await;

    if let Some(notification) = client.take_notification(id, is_awaited) {
        return save(&mut interpreter.variables, step, &notification["params"]);
    }
    if client.has_failed(id) {
        return Err(Halt::Lost { line: step.line });
    }

    let like = if expected.is_some() { " like the one expected" } else { "" };
    Err(Halt::failed(step, format!("no `{method}`{like} came in {}", humantime::format_duration(timeout))))
}

fn describe(response: &Value) -> String {
    if response.is_null() {
        return "no response came".into();
    }
    match response.get("error") {
        Some(error) => format!("the server answered with the error {}", quote(error)),
        None => format!("the server answered with the result {}", quote(&response["result"])),
    }
}

/// `expect-error` takes a code, a map to match, or `true` for any error.
fn error_pattern(expected: Value) -> Value {
    match expected {
        Value::Null | Value::Bool(true) => json!({}),
        Value::Number(code) => json!({"code": code}),
        pattern => pattern,
    }
}

fn check(step: &Step, expected: &Value, found: &Value, path: &str) -> Result<(), Halt> {
    let Err(message) = compare(expected, found, path) else { return Ok(()) };

    let shown = |value: &Value| wire::clip(&format!("{value:#}"), MAX_SHOWN).to_string();
    let mismatch = Mismatch { expected: shown(expected), found: shown(&relevant(expected, found, path)) };
    Err(Halt::Failed { line: step.line, message, mismatch: Some(mismatch) })
}

fn save(variables: &mut Variables, step: &Step, value: &Value) -> Result<(), Halt> {
    let Some(places) = &step.options.save else { return Ok(()) };

    for (name, spelling) in wire::members(places) {
        let Some(found) = Place::read(spelling).and_then(|place| place.find(value)) else {
            return Err(Halt::failed(
                step,
                format!("there is nothing at {} in {}", id_as_text(spelling), quote(value)),
            ));
        };
        variables.save(name, found);
    }
    Ok(())
}
