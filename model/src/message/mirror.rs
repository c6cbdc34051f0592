//! The HTTP headers of the protocol, and those that mirror parts of a stateless request's body.

use crate::{Method, Oddity, wire};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use std::borrow::Cow;

pub const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
pub const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");
pub const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
pub const PARAM_PREFIX: &str = "mcp-param-";
pub const ANNOTATION: &str = "x-mcp-header";

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

/// A tool argument that travels in a header too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    pub header: HeaderName,
    /// A JSON pointer into the arguments.
    pub pointer: String,
}

/// The parameters that an input schema marks, as far as a chain of `properties` reaches them.
pub fn params(schema: &Value) -> Vec<Param> {
    let mut found = Vec::new();
    for (key, property) in wire::members(&schema["properties"]) {
        let step = wire::pointer_step(key);
        if let Some(name) = property[ANNOTATION].as_str()
            && let Ok(header) = format!("{PARAM_PREFIX}{name}").parse()
        {
            found.push(Param { header, pointer: step.clone() });
        }
        for inner in params(property) {
            found.push(Param { pointer: format!("{step}{}", inner.pointer), ..inner });
        }
    }
    found
}

/// The text that each mirrored header has to stand for.
pub fn expected(message: &Value, marked: &[Param]) -> Vec<(HeaderName, String)> {
    let method_name = wire::text(&message["method"]);
    let params = &message["params"];
    let mut headers = vec![(METHOD, method_name.to_owned())];

    if let Some(name) = mirrored_name_key(Method::of(method_name)).and_then(|key| params[key].as_str()) {
        headers.push((NAME, name.to_owned()));
    }

    for param in marked {
        let text = match params["arguments"].pointer(&param.pointer) {
            Some(Value::String(text)) => text.clone(),
            Some(value @ (Value::Bool(_) | Value::Number(_))) => value.to_string(),
            _ => continue,
        };
        headers.push((param.header.clone(), text));
    }
    headers
}

/// The member of a method's params that `Mcp-Name` mirrors.
fn mirrored_name_key(method: Method) -> Option<&'static str> {
    if method.names_task() {
        Some("taskId")
    } else if method.takes_input() {
        method.name_key()
    } else {
        None
    }
}

/// What is odd about a request that lacks this mirrored header, and about one in which it differs from the body.
pub(crate) fn oddities(name: &HeaderName) -> (Oddity, Oddity) {
    if name == METHOD {
        (Oddity::MissingMethodHeader, Oddity::WrongMethodHeader)
    } else if name == NAME {
        (Oddity::MissingNameHeader, Oddity::WrongNameHeader)
    } else {
        (Oddity::MissingParamHeader, Oddity::WrongParamHeader)
    }
}

/// The header value for a text: plain where that is safe, otherwise in base64.
pub fn encode(text: &str) -> HeaderValue {
    let is_plain = is_visible(text.as_bytes()) && text.trim() == text && unwrap(text).is_none();
    let text = if is_plain { text } else { &wrap(text) };
    HeaderValue::from_str(text).expect("visible ASCII is a valid header value")
}

/// The text in base64, between the markers that say so.
pub fn wrap(text: &str) -> String {
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}

/// The base64 inside a wrapped value.
pub fn unwrap(value: &str) -> Option<&str> {
    value.strip_prefix("=?base64?")?.strip_suffix("?=")
}

/// The text that a header value stands for, unless the value is invalid.
pub fn decode(value: &HeaderValue) -> Option<String> {
    let value = value.to_str().ok()?;
    match unwrap(value) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}

/// Whether a header's text stands for the body's. Integers are compared as numbers.
pub fn agrees(header: &str, body: &str) -> bool {
    header == body || header.strip_suffix(".0").is_some_and(|whole| whole == body && body.parse::<i64>().is_ok())
}

fn is_visible(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| (0x20..0x7f).contains(byte))
}

/// A header as text; empty where it is absent or not ASCII.
pub fn header(headers: &HeaderMap, name: impl http::header::AsHeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Whether a URL or an origin is on this machine.
pub fn is_loopback(url: &str) -> bool {
    url.parse::<http::Uri>().is_ok_and(|url| matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
}

pub fn has_media_type(headers: &HeaderMap, media_type: &str) -> bool {
    let Some(value) = headers.get(http::header::CONTENT_TYPE) else { return false };
    let essence = value.as_bytes().split(|byte| *byte == b';').next().unwrap_or_default();
    essence.trim_ascii().eq_ignore_ascii_case(media_type.as_bytes())
}

/// The `WWW-Authenticate` headers, whose quoted strings may hold any byte.
pub fn challenges(headers: &HeaderMap) -> impl Iterator<Item = Cow<'_, str>> {
    headers.get_all(http::header::WWW_AUTHENTICATE).iter().map(|value| String::from_utf8_lossy(value.as_bytes()))
}

/// One parameter of the `WWW-Authenticate` challenges.
pub fn challenge_parameter(headers: &HeaderMap, name: &str) -> Option<String> {
    challenges(headers).find_map(|challenge| parameter_of(&challenge, name).map(String::from))
}

fn parameter_of<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    for (start, _) in challenge.to_ascii_lowercase().match_indices(name) {
        let Some(rest) = challenge[start + name.len()..].trim_start().strip_prefix('=') else { continue };

        let before = &challenge[..start];
        let is_inside_quotes = before.replace("\\\"", "").matches('"').count() % 2 == 1;
        if is_inside_quotes || !before.ends_with([' ', ',']) {
            continue;
        }

        let value = rest.trim_start();
        return match value.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => value.split([',', ' ']).next(),
        };
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_text_is_wrapped_only_where_a_header_cannot_hold_it() {
        for (text, header) in [
            ("us west", "us west"),
            (" a", "=?base64?IGE=?="),
            ("é", "=?base64?w6k=?="),
            ("a\nb", "=?base64?YQpi?="),
            ("=?base64??=", "=?base64?PT9iYXNlNjQ/Pz0=?="),
        ] {
            assert_eq!(encode(text), header);
            assert_eq!(decode(&encode(text)).as_deref(), Some(text));
        }
    }

    #[test]
    fn only_an_integer_agrees_with_its_decimal_form() {
        for (header, body, is_alike) in [("42.0", "42", true), ("43.0", "42", false), ("v1.0", "v1", false)] {
            assert_eq!(agrees(header, body), is_alike, "{header}");
        }
    }

    #[test]
    fn a_request_mirrors_its_method_its_subject_and_its_marked_arguments() {
        let inner = json!({"properties": {"b/c": {ANNOTATION: "B"}}});
        let marked = params(&json!({"properties": {"a": {ANNOTATION: "A"}, "in": inner}}));
        for (method, params, headers) in [
            ("tools/list", json!({"name": "t"}), ""),
            ("resources/subscribe", json!({"uri": "a://a"}), ""),
            ("resources/read", json!({"uri": "a://a"}), "mcp-name=a://a"),
            ("tasks/get", json!({"taskId": "7"}), "mcp-name=7"),
            ("tools/call", json!({"arguments": {"a": "x", "in": {"b/c": true}}}), "mcp-param-a=x mcp-param-b=true"),
            ("tools/call", json!({"arguments": {"a": null, "in": {"b/c": 1}}}), "mcp-param-b=1"),
        ] {
            let found = expected(&wire::request(1.into(), method, params), &marked);
            let found: Vec<_> = found.iter().map(|(name, text)| format!("{name}={text}")).collect();
            assert_eq!(found.join(" "), format!("mcp-method={method} {headers}").trim_end());
        }
    }

    #[test]
    fn a_parameter_of_a_challenge_is_found_by_its_whole_name() {
        for (challenge, scope) in [
            (r#"Bearer realm="a",SCOPE = "read write""#, Some("read write")),
            ("Bearer scope=read, realm=a", Some("read")),
            (r#"Bearer realm="Café", scope="a""#, Some("a")),
            (r#"Bearer other_scope="a", scopes="b""#, None),
            (r#"Bearer error_description="needs scope=admin""#, None),
            (r#"Bearer realm="a", error_description="a \" scope=b", scope="c""#, Some("c")),
        ] {
            let headers = HeaderMap::from_iter([(
                http::header::WWW_AUTHENTICATE,
                HeaderValue::from_bytes(challenge.as_bytes()).unwrap(),
            )]);
            assert_eq!(challenge_parameter(&headers, "scope").as_deref(), scope, "{challenge}");
        }
    }
}
