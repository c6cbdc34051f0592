//! Takes the secrets out of an event before it is stored, and leaves what the rules look at.

use super::{
    members::{MASKED_NUMBER, SecretMembers},
    unparsed,
};
use crate::secrets::{MASK, Secrets, is_secret_name};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use mcproof_model::{End, EventKind, Frame, HttpRequest, HttpTarget, Link, Via, mirror};
use mcproof_scenarios::variables;
use serde_json::Value;
use std::hash::{BuildHasher, RandomState};

/// These members hold text for people, in which a secret is masked even if it is a common word.
const PROSE_MEMBERS: &[&str] = &["text", "message", "data", "description", "instructions", "statusMessage", "reason"];
/// Beside `mcp-*`. The value of any other may be a credential of some private scheme.
const PLAIN_HEADERS: &[&str] = &[
    "accept",
    "allow",
    "cache-control",
    "content-encoding",
    "content-length",
    "content-type",
    "host",
    "last-event-id",
    "location",
    "origin",
    "retry-after",
    "user-agent",
    "www-authenticate",
    "x-accel-buffering",
];
/// Secrets that were seen in traffic, and are masked wherever else they show. Tokens are renewed, so old ones go.
const MAX_LEARNED: usize = 32;
const MIN_LEARNED_LENGTH: usize = 8;
/// The end of a session id is left as it is, so that ids which differ still do.
const SESSION_TAIL: usize = 4;

#[derive(Debug)]
pub struct Masker {
    given: Secrets,
    members: SecretMembers,
    learned: Vec<String>,
    /// The given and the learned.
    secrets: Secrets,
    salt: RandomState,
}

/// Whether masking may have changed this text.
pub fn is_masked(text: &str) -> bool {
    text.contains(MASK) || variables::names(text).any(|name| name.starts_with(variables::ENVIRONMENT))
}

/// Whether masking may have changed this value, leaving aside the values inside it.
pub fn is_masked_value(value: &Value) -> bool {
    value.as_str().is_some_and(is_masked) || *value == MASKED_NUMBER
}

impl Masker {
    pub fn new(given: Secrets, names: &[String]) -> Self {
        let members = SecretMembers::new(names);
        Self { secrets: given.clone(), given, members, learned: Vec::new(), salt: RandomState::new() }
    }

    pub fn text(&self, text: &str) -> String {
        self.secrets.mask_data(text)
    }

    pub fn event(&mut self, kind: &EventKind) -> EventKind {
        match kind {
            EventKind::Sent(frame, http) => {
                http.iter().for_each(|http| self.learn_headers(&http.headers));
                let (frame, hidden) = self.frame(frame);
                EventKind::Sent(frame, http.as_ref().map(|http| self.request(http, &hidden).into()))
            }
            EventKind::Head(stream, status, headers) => {
                EventKind::Head(*stream, *status, self.headers(headers, &[]).into())
            }
            EventKind::Received(frame, Some(via)) if via.name.as_deref() == Some("endpoint") => EventKind::Received(
                Frame::read(self.address(&String::from_utf8_lossy(&frame.bytes)).into()),
                Some(via.clone()),
            ),
            EventKind::Received(frame, via) => {
                let via = via.as_ref().map(|via| Via { id: via.id.as_deref().map(|id| self.text(id)), ..via.clone() });
                EventKind::Received(self.frame(frame).0, via)
            }
            EventKind::StreamEnded(stream, End::Broken(how)) => {
                EventKind::StreamEnded(*stream, End::Broken(self.text(how)))
            }
            EventKind::Exited(how) => EventKind::Exited(self.text(how)),
            EventKind::Opened(link) => {
                EventKind::Opened(Link { scratch: link.scratch.as_deref().map(|path| self.text(path)), ..link.clone() })
            }
            other => other.clone(),
        }
    }

    fn learn(&mut self, secret: &str) {
        if secret.len() < MIN_LEARNED_LENGTH || self.learned.iter().any(|known| known == secret) {
            return;
        }
        if self.learned.len() >= MAX_LEARNED {
            self.learned.drain(..MAX_LEARNED / 2);
            self.secrets = self.given.clone();
            self.learned.iter().for_each(|known| self.secrets.add(known, None));
        }
        self.secrets.add(secret, None);
        self.learned.push(secret.into());
    }

    fn learn_headers(&mut self, headers: &HeaderMap) {
        for (name, value) in headers.iter().filter(|(name, _)| !is_plain(name) && is_secret_name(name.as_str())) {
            let value = value.to_str().unwrap_or_default();
            self.learn(if name == header::AUTHORIZATION { scheme(value).1 } else { value });
        }
    }

    /// Also returns the values of the members that were masked for their names.
    fn frame(&mut self, frame: &Frame) -> (Frame, Vec<String>) {
        let mut hidden = Vec::new();
        let Ok(json) = &frame.json else {
            return (Frame { bytes: self.unparsed(&frame.bytes, &mut hidden), ..frame.clone() }, hidden);
        };
        let mut masked = json.clone();
        self.members.hide(&mut masked, &self.given, &mut hidden);
        hidden.iter().for_each(|secret| self.learn(secret));
        self.hide_known(&mut masked, "");
        let bytes = match () {
            () if masked != *json => masked.to_string().into(),
            () if frame.has_lost_members() => self.unparsed(&frame.bytes, &mut hidden),
            () => frame.bytes.clone(),
        };
        (Frame { bytes, json: Ok(masked), is_misframed: frame.is_misframed }, hidden)
    }

    /// Masks in place, so that what is wrong with the bytes stays for the rules to see.
    fn unparsed(&mut self, bytes: &[u8], hidden: &mut Vec<String>) -> Bytes {
        let (mut masked, mut copied) = (Vec::new(), 0);
        for place in unparsed::texts(bytes, |name| self.members.has(name)) {
            masked.extend(bytes[copied..place.start].iter().chain(MASK.as_bytes()));
            copied = place.end;
            hidden.push(String::from_utf8_lossy(&bytes[place]).into());
        }
        masked.extend(&bytes[copied..]);
        hidden.iter().for_each(|secret| self.learn(secret));

        let is_log_line = !bytes.trim_ascii_start().starts_with(b"{");
        let mask = if is_log_line { Secrets::mask } else { Secrets::mask_data };
        let chunks = masked.utf8_chunks();
        chunks.flat_map(|chunk| [mask(&self.secrets, chunk.valid()).as_bytes(), chunk.invalid()].concat()).collect()
    }

    /// `name` is that of the member in which the value stands.
    fn hide_known(&self, value: &mut Value, name: &str) {
        match value {
            // A rule compares JSON in a text with the structured content beside it.
            Value::String(text) if PROSE_MEMBERS.contains(&name) && !text.starts_with(['{', '[']) => {
                *text = self.secrets.mask(text);
            }
            Value::String(text) => *text = self.text(text),
            Value::Number(number) if self.secrets.is_in_data(&number.to_string()) => *number = MASKED_NUMBER.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_known(item, name)),
            Value::Object(members) => {
                if members.keys().any(|name| self.secrets.is_in_data(name)) {
                    *members =
                        std::mem::take(members).into_iter().map(|(name, member)| (self.text(&name), member)).collect();
                }
                members.iter_mut().for_each(|(name, member)| self.hide_known(member, name));
            }
            _ => {}
        }
    }

    fn request(&self, http: &HttpRequest, hidden: &[String]) -> HttpRequest {
        let mut target = http.target.clone();
        if let HttpTarget::Messages(path)
        | HttpTarget::NamedMetadata(path)
        | HttpTarget::WellKnownMetadata { path, .. } = &mut target
        {
            *path = self.address(path);
        }
        HttpRequest { target, headers: self.headers(&http.headers, hidden), verb: http.verb.clone(), ..*http }
    }

    fn headers(&self, headers: &HeaderMap, hidden: &[String]) -> HeaderMap {
        let mut masked = HeaderMap::new();
        for (name, value) in headers {
            let text = mirror::decode(value).unwrap_or_else(|| String::from_utf8_lossy(value.as_bytes()).into());
            let stand_in = match name {
                _ if name == mirror::SESSION => self.pseudonym(&text),
                _ if name == header::AUTHORIZATION => format!("{} {MASK}", scheme(&text).0).trim().into(),
                _ if name == header::LOCATION => self.address(&text),
                _ if !is_plain(name) => MASK.into(),
                _ if hidden.contains(&text) => self.given.variable_for(&text).unwrap_or_else(|| MASK.into()),
                _ => self.text(&text),
            };
            masked.append(name, if stand_in == text { value.clone() } else { encode(name, &stand_in) });
        }
        masked
    }

    /// A URL or path. Equal values in its query stay equal, since an HTTP+SSE session is known by them.
    fn address(&self, address: &str) -> String {
        let Some((path, query)) = address.split_once('?') else { return self.text(address) };
        let pairs = query.split('&').map(|pair| match pair.split_once('=') {
            Some((name, value)) if name.to_lowercase().contains("session") => {
                format!("{name}={}", self.pseudonym(value))
            }
            Some((name, _)) if is_secret_name(name) => format!("{name}={MASK}"),
            _ => pair.into(),
        });
        self.text(&format!("{path}?{}", pairs.collect::<Vec<_>>().join("&")))
    }

    /// Stands for a session id. It keeps the length and the punctuation, and ids that begin alike still do.
    fn pseudonym(&self, id: &str) -> String {
        let (stem, tail) = id.split_at_checked(id.len().saturating_sub(SESSION_TAIL)).unwrap_or((id, ""));
        let key = self.salt.hash_one(stem);
        let letter = |index| char::from(b'a' + (self.salt.hash_one((key, index)) % 26) as u8);
        let stem = stem.char_indices().map(|(index, c)| if c.is_ascii_alphanumeric() { letter(index) } else { c });
        stem.chain(tail.chars()).collect()
    }
}

fn is_plain(name: &HeaderName) -> bool {
    name.as_str().starts_with("mcp-") || PLAIN_HEADERS.contains(&name.as_str())
}

/// The scheme of an `Authorization` header, if it has one, and the rest.
fn scheme(value: &str) -> (&str, &str) {
    value.split_once(' ').filter(|(scheme, _)| scheme.chars().all(char::is_alphabetic)).unwrap_or(("", value))
}

fn encode(name: &HeaderName, text: &str) -> HeaderValue {
    let plain = HeaderValue::from_str(text).ok().filter(|_| name == mirror::SESSION);
    plain.unwrap_or_else(|| mirror::encode(text))
}
