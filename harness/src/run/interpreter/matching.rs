//! Matches a value against what a step expects of it.

use mcproof_model::{things::id_as_text, wire};
use mcproof_scenarios::Matcher;
use regex::Regex;
use serde_json::{Value, json};
use std::{borrow::Cow, cmp::Ordering};

/// How much of a value a message quotes.
const MAX_QUOTED: usize = 300;

pub fn quote(value: &Value) -> String {
    wire::clip(&value.to_string(), MAX_QUOTED).to_string()
}

/// Says how what was found at this path differs from what was expected.
///
/// An object may have more members than expected, and an array more items, as long as their order is kept.
pub fn compare(expected: &Value, found: &Value, path: &str) -> Result<(), String> {
    if let Some(matchers) = matchers_in(expected, found) {
        return matchers.into_iter().try_for_each(|(matcher, operand)| apply(matcher, operand, found, path));
    }

    match (expected, found) {
        (Value::Object(members), Value::Object(_)) => {
            for (key, member) in members {
                let Some(inner) = member_of(found, path, key, member) else {
                    return Err(format!("expected {path}.{key} to be {}, but it is missing", wire::brief(member)));
                };
                compare(member, &inner, &format!("{path}.{key}"))?;
            }
            Ok(())
        }
        (Value::Array(wanted), Value::Array(items)) if wanted.len() == items.len() => {
            for (index, (wanted, item)) in wanted.iter().zip(items).enumerate() {
                compare(wanted, item, &format!("{path}.{index}"))?;
            }
            Ok(())
        }
        (Value::Array(wanted), Value::Array(items)) if !wanted.is_empty() => {
            let mut rest = items.iter();
            for wanted in wanted {
                if !rest.any(|item| compare(wanted, item, path).is_ok()) {
                    return Err(format!("expected {path} to hold {}, but it is {}", wire::brief(wanted), quote(found)));
                }
            }
            Ok(())
        }
        _ if expected == found => Ok(()),
        // 1 and 1.0 are the same number.
        _ if expected.is_number() && expected.as_f64() == found.as_f64() => Ok(()),
        _ => Err(format!("expected {path} to be {}, but it is {}", quote(expected), quote(found))),
    }
}

/// The matchers that an expectation consists of. Where the server's own data has such keys, they are only keys.
fn matchers_in<'a>(expected: &'a Value, found: &Value) -> Option<Vec<(Matcher, &'a Value)>> {
    let members = expected.as_object().filter(|members| !members.is_empty())?;
    let as_matcher =
        |(key, operand): (&String, &'a Value)| Some((Matcher::of(key).filter(|_| found.get(key).is_none())?, operand));
    members.iter().map(as_matcher).collect()
}

fn apply(matcher: Matcher, operand: &Value, found: &Value, path: &str) -> Result<(), String> {
    // Texts are put in order too, which suits dates.
    let order = match (found, operand) {
        (Value::String(found), Value::String(operand)) => Some(found.cmp(operand)),
        _ => found.as_f64().zip(operand.as_f64()).and_then(|(found, operand)| found.partial_cmp(&operand)),
    };

    let holds = match matcher {
        Matcher::Contains => match found {
            Value::String(text) => text.contains(&id_as_text(operand)),
            _ => wire::items(found).iter().any(|item| compare(operand, item, path).is_ok()),
        },
        Matcher::Matches => {
            let pattern = Regex::new(wire::text(operand)).map_err(|why| why.to_string())?;
            found.as_str().is_some_and(|text| pattern.is_match(text))
        }
        Matcher::Not => compare(operand, found, path).is_err(),
        Matcher::Above => order.is_some_and(Ordering::is_gt),
        Matcher::Below => order.is_some_and(Ordering::is_lt),
        Matcher::AtLeast => order.is_some_and(Ordering::is_ge),
        Matcher::AtMost => order.is_some_and(Ordering::is_le),
    };

    if holds {
        return Ok(());
    }
    Err(format!("expected {path} {} {}, but it is {}", matcher.phrase(), quote(operand), quote(found)))
}

/// What was found, less what the expectation allows, so that a diff of the two shows only what is wrong.
pub fn relevant(expected: &Value, found: &Value, path: &str) -> Value {
    if compare(expected, found, path).is_ok() {
        return expected.clone();
    }

    match (expected, found) {
        (Value::Object(members), Value::Object(_)) if matchers_in(expected, found).is_none() => {
            let relevant_member = |(key, member): (&String, &Value)| {
                let inner = member_of(found, path, key, member)?;
                Some((key.clone(), relevant(member, &inner, &format!("{path}.{key}"))))
            };
            members.iter().filter_map(relevant_member).collect()
        }
        (Value::Array(wanted), Value::Array(items)) if wanted.len() == items.len() => {
            wanted.iter().zip(items).map(|(wanted, item)| relevant(wanted, item, path)).collect()
        }
        _ => found.clone(),
    }
}

/// The member that an expectation is compared with. An absent one matches `null`, and otherwise has its default.
fn member_of<'a>(object: &'a Value, path: &str, key: &str, expected: &Value) -> Option<Cow<'a, Value>> {
    match object.get(key) {
        Some(member) => Some(Cow::Borrowed(member)),
        None if expected.is_null() => Some(Cow::Owned(Value::Null)),
        None => {
            let is_matched = matchers_in(expected, &Value::Null).is_some();
            default_of(object, path, key).or(is_matched.then_some(Value::Null)).map(Cow::Owned)
        }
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
