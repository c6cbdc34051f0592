//! Cuts a message down to what a reader needs in order to see a wrong field, and masks the secrets in it.

use crate::secrets::{MASK, Secrets, is_secret_member};
use mcproof_model::{Frame, wire};
use serde_json::{Map, Value};

/// The longest text that is shown.
pub const MAX_TEXT: usize = 120;
/// Secrets are masked before a text is cut, so that no half of one is shown. This much of the text is searched.
const MAX_SEARCHED: usize = 8192;
const MAX_MEMBERS: usize = 8;
const MAX_ITEMS: usize = 4;
const ELLIPSIS: &str = "…";

/// The text of a frame. If `focus` is a JSON pointer, then everything on the way to it is kept.
pub fn abridge_frame(frame: &Frame, focus: &str, secrets: &Secrets) -> String {
    // The journal keeps only the bytes of a frame.
    match Frame::read(frame.bytes.clone()).json {
        Ok(value) => {
            let pointer = if focus.starts_with('/') { focus } else { "" };
            abridge(&value, pointer, secrets).to_string()
        }
        Err(_) => {
            let beginning = String::from_utf8_lossy(&frame.bytes[..frame.bytes.len().min(MAX_SEARCHED)]);
            wire::clip(&secrets.mask(&beginning), 2 * MAX_TEXT)
        }
    }
}

fn abridge(value: &Value, pointer: &str, secrets: &Secrets) -> Value {
    match value {
        Value::Array(items) => abridge_array(items, pointer, secrets),
        Value::Object(members) => abridge_object(members, pointer, secrets),
        Value::String(text) => wire::clip(&secrets.mask(&wire::clip(text, MAX_SEARCHED)), MAX_TEXT).into(),
        Value::Number(number) => {
            let digits = number.to_string();
            let masked = secrets.mask(&digits);
            if masked == digits { value.clone() } else { masked.into() }
        }
        Value::Bool(_) | Value::Null => value.clone(),
    }
}

/// Items keep their indices, so that the pointer still leads to the right one.
fn abridge_array(items: &[Value], pointer: &str, secrets: &Secrets) -> Value {
    let focused = (0..items.len()).find_map(|index| Some((index, follow(pointer, &format!("/{index}"))?)));

    let mut shown = Vec::new();
    match focused {
        Some((index, rest)) => {
            shown.resize(index, ELLIPSIS.into());
            shown.push(abridge(&items[index], rest, secrets));
        }
        None => shown.extend(items.iter().take(MAX_ITEMS).map(|item| abridge(item, "", secrets))),
    }

    if shown.len() < items.len() {
        shown.push(ELLIPSIS.into());
    }
    shown.into()
}

fn abridge_object(members: &Map<String, Value>, pointer: &str, secrets: &Secrets) -> Value {
    let mut shown = Map::new();
    for (index, (name, member)) in members.iter().enumerate() {
        let rest = follow(pointer, &wire::pointer_step(name));
        if index >= MAX_MEMBERS && rest.is_none() {
            continue;
        }

        let is_secret = (member.is_string() || member.is_number()) && is_secret_member(name);
        let member = if is_secret { MASK.into() } else { abridge(member, rest.unwrap_or_default(), secrets) };
        shown.insert(secrets.mask_data(name), member);
    }
    shown.into()
}

/// The rest of a pointer that begins with this step, such as `/b` for `/a/b` and `/a`.
fn follow<'a>(pointer: &'a str, step: &str) -> Option<&'a str> {
    pointer.strip_prefix(step).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}
