//! A scenario's own expectations, and the values that it saves.

use super::{Author, Halt, Runner};
use crate::run::untyped::Step;
use mcproof_model::{ConnectionId, wire};
use mcproof_reports::Mismatch;
use mcproof_scenarios::Key;
use serde_json::{Value, json};
use std::borrow::Cow;

/// How much of each side of a mismatch is kept.
const MAX_SHOWN: usize = 8000;

impl Runner {
    /// Holds a response to the step's `expect` or `expect-error`, and saves what the step asks for.
    pub(super) fn expect(&mut self, step: &Step, id: ConnectionId, response: &Value) -> Result<(), Halt> {
        let failed = |message: String| Halt::Failed(step.line, message);
        let came = match response.get("error") {
            _ if response.is_null() => "no response came".into(),
            Some(error) => format!("the server answered with the error {}", wire::clip(&error.to_string(), 300)),
            None => format!("the server answered with the result {}", wire::clip(&response["result"].to_string(), 300)),
        };
        if let Some(expected) = step.get(Key::ExpectError) {
            let expected = Some(self.resolve(expected, id))
                .filter(|expected| *expected != true && !expected.is_null())
                .unwrap_or(json!({}));
            let expected = if expected.is_number() { json!({"code": expected}) } else { expected };
            let error = response.get("error").ok_or_else(|| failed(format!("expected an error, but {came}")))?;
            self.hold(step, &expected, error, "error")?;
            return self.save(step, error);
        }
        match response.get("result") {
            Some(result) => self.expect_value(step, id, result, "result"),
            // In a reproducer, a value that is not there is no reason to stop.
            None if step.get(Key::Expect).is_none()
                && (step.get(Key::Save).is_none() || self.author == Author::Mcproof) =>
            {
                Ok(())
            }
            None => Err(failed(format!("expected a result, but {came}"))),
        }
    }

    pub(super) fn expect_value(
        &mut self,
        step: &Step,
        id: ConnectionId,
        value: &Value,
        name: &str,
    ) -> Result<(), Halt> {
        if let Some(expected) = step.get(Key::Expect) {
            self.hold(step, &self.resolve(expected, id), value, name)?;
        }
        self.save(step, value)
    }

    fn hold(&mut self, step: &Step, expected: &Value, found: &Value, name: &str) -> Result<(), Halt> {
        compare(expected, found, name).map_err(|message| {
            let shown = |value: &Value| wire::clip(&format!("{value:#}"), MAX_SHOWN).to_string();
            self.mismatch =
                Some(Mismatch { expected: shown(expected), found: shown(&relevant(expected, found, name)) });
            Halt::Failed(step.line, message)
        })
    }

    fn save(&mut self, step: &Step, value: &Value) -> Result<(), Halt> {
        for (name, pointer) in wire::members(step.get(Key::Save).unwrap_or(&Value::Null)) {
            let missing = || {
                Halt::Failed(
                    step.line,
                    format!("there is nothing at {} in {}", wire::text(pointer), wire::clip(&value.to_string(), 300)),
                )
            };
            self.variables.insert(name.clone(), follow(value, wire::text(pointer)).ok_or_else(missing)?);
        }
        Ok(())
    }

    pub(super) async fn await_notice(&mut self, step: &Step, id: ConnectionId) -> Result<(), Halt> {
        let expected = step.get(Key::Expect).map(|expected| self.resolve(expected, id));
        let fits = |notice: &Value| {
            notice["method"] == step.name()
                && expected.as_ref().is_none_or(|expected| compare(expected, &notice["params"], "").is_ok())
        };
        let timeout = self.client.config().timeout;
        self.client.until(timeout, |client| client.notifications(id).any(fits) || client.is_lost(id)).await;
        match self.client.take_notification(id, fits) {
            Some(notice) => self.save(step, &notice["params"]),
            None if self.client.has_failed(id) => Err(Halt::Lost(step.line)),
            None => {
                let like = if expected.is_some() { " like the one expected" } else { "" };
                Err(Halt::Failed(
                    step.line,
                    format!("no `{}`{like} came in {}", step.name(), humantime::format_duration(timeout)),
                ))
            }
        }
    }
}

/// Follows a JSON pointer, also into text that holds JSON, which is how many tools return data.
fn follow(value: &Value, pointer: &str) -> Option<Value> {
    let through_text =
        |(end, _)| follow(&serde_json::from_str(value.pointer(&pointer[..end])?.as_str()?).ok()?, &pointer[end..]);
    value.pointer(pointer).cloned().or_else(|| pointer.match_indices('/').skip(1).find_map(through_text))
}

/// What was found, less what the expectation allows, so that a diff of the two shows only what is wrong.
fn relevant(expected: &Value, found: &Value, path: &str) -> Value {
    match (expected, found) {
        _ if compare(expected, found, path).is_ok() => expected.clone(),
        (Value::Object(members), Value::Object(_)) => {
            let inner = |(key, member): (&String, &Value)| {
                let own = member_of(found, path, key, member)?;
                Some((key.clone(), relevant(member, &own, &format!("{path}.{key}"))))
            };
            members.iter().filter_map(inner).collect()
        }
        (Value::Array(wanted), Value::Array(items)) if wanted.len() == items.len() => {
            wanted.iter().zip(items).map(|(wanted, item)| relevant(wanted, item, path)).collect()
        }
        _ => found.clone(),
    }
}

/// What an expectation is held against. One that is absent matches `null`, and otherwise has its default, if any.
fn member_of<'a>(object: &'a Value, path: &str, key: &str, expected: &Value) -> Option<Cow<'a, Value>> {
    match object.get(key) {
        Some(member) => Some(Cow::Borrowed(member)),
        None if expected.is_null() => Some(Cow::Owned(Value::Null)),
        None => default_of(object, path, key).map(Cow::Owned),
    }
}

/// What the specification says that a member of the object at this path means when it is absent.
fn default_of(object: &Value, path: &str, key: &str) -> Option<Value> {
    let names: Vec<_> = path.split('.').filter(|name| name.parse::<usize>().is_err()).collect();
    match (&names[..], key) {
        // The second is the result of a tool within that of a task.
        (["result"] | ["result", "result"], "isError") if object.get("content").is_some() => Some(json!(false)),
        (["result"], "resultType") => Some(json!("complete")),
        (["result", "tools"], "annotations" | "execution") => Some(json!({})),
        (["result", "tools", "annotations"], "readOnlyHint" | "idempotentHint") => Some(json!(false)),
        (["result", "tools", "annotations"], "destructiveHint" | "openWorldHint") => Some(json!(true)),
        (["result", "tools", "execution"], "taskSupport") => Some(json!("forbidden")),
        _ => None,
    }
}

/// An object may have more members than expected, and an array more items, as long as the order is kept.
fn compare(expected: &Value, found: &Value, path: &str) -> Result<(), String> {
    match (expected, found) {
        (Value::Object(members), Value::Object(_)) => {
            members.iter().try_for_each(|(key, member)| match member_of(found, path, key, member) {
                Some(inner) => compare(member, &inner, &format!("{path}.{key}")),
                None => Err(format!("expected {path}.{key} to be {}, but it is missing", wire::brief(member))),
            })
        }
        (Value::Array(wanted), Value::Array(items)) if wanted.len() == items.len() => wanted
            .iter()
            .zip(items)
            .enumerate()
            .try_for_each(|(index, (wanted, item))| compare(wanted, item, &format!("{path}.{index}"))),
        (Value::Array(wanted), Value::Array(items)) if !wanted.is_empty() => {
            let mut rest = items.iter();
            let lacking = wanted.iter().find(|wanted| !rest.any(|item| compare(wanted, item, path).is_ok()));
            lacking.map_or(Ok(()), |lacking| {
                Err(format!(
                    "expected {path} to hold {}, but it is {}",
                    wire::brief(lacking),
                    wire::clip(&found.to_string(), 300)
                ))
            })
        }
        _ if expected == found || expected.is_number() && expected.as_f64() == found.as_f64() => Ok(()),
        _ => Err(format!(
            "expected {path} to be {}, but it is {}",
            wire::clip(&expected.to_string(), 300),
            wire::clip(&found.to_string(), 300)
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absent_member_means_what_the_specification_says() {
        let call = json!({"content": [], "structuredContent": {}});
        let list = json!({"tools": [{"name": "a"}, {"name": "b"}]});
        for (expected, found, holds) in [
            (json!({"isError": false, "resultType": "complete"}), &call, true),
            (json!({"isError": null}), &call, true),
            (json!({"isError": true}), &call, false),
            (json!({"isError": false}), &json!({"resultType": "input_required"}), false),
            (json!({"structuredContent": {"isError": false}}), &call, false),
            (json!({"tools": [{"name": "b", "annotations": {"destructiveHint": true}}]}), &list, true),
            (json!({"tools": [{"name": "b", "annotations": {"readOnlyHint": true}}]}), &list, false),
        ] {
            assert_eq!(compare(&expected, found, "result").is_ok(), holds, "{expected}");
        }
    }
}
