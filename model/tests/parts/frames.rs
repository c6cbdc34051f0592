//! Bytes in, JSON or the reason why there is none out.

use mcproof_model::{Frame, Unreadable, limits, wire::RequestId};
use serde_json::json;

fn read(text: impl Into<Vec<u8>>) -> Result<serde_json::Value, Unreadable> {
    Frame::read(text.into().into()).json
}

#[test]
fn what_cannot_be_read_says_why() {
    assert_eq!(read(" \r\t"), Err(Unreadable::Blank));
    assert_eq!(read(*b"{\"a\":\"\xff\"}"), Err(Unreadable::NotUtf8));
    assert_eq!(read("{\"a\":"), Err(Unreadable::NotJson));
    assert_eq!(Frame::read(b"{\"a\":\"\xff\"}"[..].into()).lenient().value(), &json!({"a": "\u{fffd}"}));
    assert_eq!(Frame::empty().value(), &json!(null));
}

#[test]
fn json_that_parsers_refuse_keeps_its_id() {
    assert_eq!(read(r#"{"id":7,"result":1e999}"#), Err(Unreadable::Exotic(Some(RequestId::Number(7)), false)));
    let named = Some(RequestId::Text("7".into()));
    assert_eq!(read(r#"{"id":"7","method":"m","params":"\ud800"}"#), Err(Unreadable::Exotic(named, true)));
    assert_eq!(read(r#"{"id":[],"result":1e999}"#), Err(Unreadable::Exotic(None, false)));
}

#[test]
fn only_a_value_outside_a_string_has_weight() {
    for (text, weight) in [("1", 1), ("[1,2,3]", 4), (r#"{"a":{}}"#, 19), (r#"["{[,", "\",{", "\\", 1]"#, 5)] {
        assert_eq!(limits::weight(text.as_bytes()), weight, "{text}");
    }
}

#[test]
fn a_long_message_is_read_unless_it_is_too_heavy() {
    let objects = |count| format!(r#"{{"id":1,"result":[{}0]}}"#, "{},".repeat(count));
    assert!(read(format!("{:?}", "{".repeat(limits::BULKY))).is_ok());
    assert_eq!(read(objects(limits::MESSAGE_WEIGHT / 10)), Err(Unreadable::Exotic(Some(RequestId::Number(1)), false)));
}

#[test]
fn of_a_message_that_is_too_large_only_the_beginning_is_kept() {
    let frame = Frame::too_large(&[b'x'; 5000]);
    assert_eq!((frame.bytes.len(), frame.json), (200, Err(Unreadable::TooLarge)));
}
