//! The parts of one step.

use http::{HeaderMap, HeaderName, HeaderValue};
use mcproof_model::{Frame, wire};
use serde_json::{Value, json};

/// The changes that are not headers.
const KEYWORDS: &[&str] = &["as", "auth", "event", "id", "named", "retry", "status", "verb", "via", "well-known"];

pub struct Step<'a> {
    pub verb: &'a str,
    pub rest: &'a str,
    pub changes: Vec<&'a str>,
}

impl<'a> Step<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut parts = text.split(" | ").map(str::trim);
        let (verb, rest) = word(parts.next().unwrap_or_default());
        Self { verb, rest, changes: parts.filter(|change| !change.is_empty()).collect() }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.changes.contains(&flag)
    }

    fn pairs(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.changes.iter().filter_map(|change| change.split_once('='))
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.pairs().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn headers(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.pairs().filter(|(name, _)| !name.starts_with('/') && !KEYWORDS.contains(name))
    }

    pub fn message(&self) -> Value {
        let (id, rest) = word(self.rest);
        let (method, body) = word(rest);
        let body = if body.is_empty() { Value::Null } else { parse(body) };
        match (method, body.as_i64()) {
            ("=", _) => wire::result(parse(id), body),
            ("!", Some(code)) => wire::error(parse(id), code, "No"),
            ("!", None) => json!({"jsonrpc": "2.0", "id": parse(id), "error": body}),
            _ if id == "-" => wire::notification(method, body),
            _ => wire::request(parse(id), method, body),
        }
    }

    /// The message as an expectation, in which an error's bare code leaves its words open.
    pub fn pattern(&self) -> Value {
        let mut message = self.message();
        if let ("!", code) = word(word(self.rest).1)
            && let Ok(code) = code.parse::<i64>()
        {
            message["error"] = json!({"code": code});
        }
        message
    }

    /// The message with the step's changes.
    pub fn frame(&self, mut message: Value) -> Frame {
        for (pointer, value) in self.pairs().filter(|(name, _)| name.starts_with('/')) {
            let mut keys: Vec<_> =
                pointer.split('/').skip(1).map(|key| key.replace("io~", "io.modelcontextprotocol/")).collect();
            let last = keys.pop().unwrap();
            let parent = keys.iter().fold(&mut message, |parent, key| match key.parse::<usize>() {
                Ok(index) => &mut parent[index],
                Err(_) => &mut parent[key],
            });
            match value {
                "" => _ = parent.as_object_mut().and_then(|members| members.remove(&last)).expect(pointer),
                value => parent[last] = parse(value),
            }
        }
        Frame::of(if self.has("batched") { json!([message]) } else { message })
    }

    pub fn raw(&self) -> Frame {
        let frame = Frame::read(self.rest.chars().map(|character| character as u8).collect());
        let frame = if self.has("too-large") { Frame::too_large(&frame.bytes) } else { frame };
        Frame { is_misframed: self.has("misframed"), ..frame }
    }
}

pub fn word(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(first, rest)| (first, rest.trim_start()))
}

pub fn parse(text: &str) -> Value {
    let text = text.replace("io~", "io.modelcontextprotocol/");
    serde_json::from_str(&text).unwrap_or_else(|error| {
        panic!("`{text}` is not JSON ({error}); a string needs quotes, and a step ends with `;`")
    })
}

/// A later field replaces an earlier one, and an empty one removes it. `%3B` is the `;` that would end a step.
pub fn header_map<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, text) in fields {
        let name: HeaderName = name.parse().unwrap();
        match text {
            "" => headers.remove(name),
            text => headers.insert(name, HeaderValue::from_bytes(text.replace("%3B", ";").as_bytes()).unwrap()),
        };
    }
    headers
}
