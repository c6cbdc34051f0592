//! Masks the secrets in an event before it is stored, and keeps what the rules need to judge it.

use super::{
    secret_members::{MASKED_NUMBER, SecretMembers, mask_for},
    unparsed,
};
use crate::secrets::{MASK, Secrets, is_secret_name};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use mcproof_model::{CodeLine, End, EventKind, Exception, Frame, HttpRequest, HttpTarget, Link, Notice, Via, mirror};
use mcproof_scenarios::variables;
use serde_json::Value;
use std::hash::{BuildHasher, RandomState};

/// These members hold text for people, in which a secret is masked even if it is a common word.
const PROSE_MEMBERS: &[&str] = &["text", "message", "data", "description", "instructions", "statusMessage", "reason"];
/// Only these headers and `mcp-*` keep their values. Any other may be a credential of some private scheme.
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
/// How many secrets from the traffic are remembered. Tokens get renewed, so the oldest are forgotten.
const MAX_LEARNED: usize = 32;
const MIN_LEARNED_LENGTH: usize = 8;
/// The end of a session id is left as it is, so that different ids stay different.
const SESSION_TAIL: usize = 4;

#[derive(Debug)]
pub struct Masker {
    /// The secrets that the user has given, in options or in the environment.
    given: Secrets,
    members: SecretMembers,
    /// Secrets that were seen in the traffic, and are masked wherever else they appear.
    learned: Vec<String>,
    /// The given and the learned secrets together.
    secrets: Secrets,
    /// Makes the stand-ins for session ids impossible to reverse.
    salt: RandomState,
}

/// Whether masking may have changed this text.
pub fn is_masked(text: &str) -> bool {
    text.contains(MASK) || variables::names(text).any(|name| name.starts_with(variables::ENVIRONMENT))
}

/// Whether masking may have changed this value, not counting the values inside it.
pub fn is_masked_value(value: &Value) -> bool {
    value.as_str().is_some_and(is_masked) || *value == MASKED_NUMBER
}

impl Masker {
    /// `extra_names` are the names of members to mask, in addition to the usual ones.
    pub fn new(given: Secrets, extra_names: &[String]) -> Self {
        let members = SecretMembers::new(extra_names);
        Self { secrets: given.clone(), given, members, learned: Vec::new(), salt: RandomState::new() }
    }

    pub fn text(&self, text: &str) -> String {
        self.secrets.mask_data(text)
    }

    pub fn event(&mut self, event: &EventKind) -> EventKind {
        match event {
            EventKind::Sent(frame, request) => self.sent(frame, request.as_deref()),
            EventKind::Received(frame, via) => self.received(frame, via.as_ref()),
            EventKind::Head(stream, status, headers) => {
                EventKind::Head(*stream, *status, self.headers(headers, &[]).into())
            }
            EventKind::StreamEnded(stream, End::Broken(how)) => {
                EventKind::StreamEnded(*stream, End::Broken(self.text(how)))
            }
            EventKind::Exited(how) => EventKind::Exited(self.text(how)),
            EventKind::Opened(link) => {
                let scratch = link.scratch.as_deref().map(|path| self.text(path));
                EventKind::Opened(Link { scratch, ..link.clone() })
            }
            EventKind::Noticed(notice) => EventKind::Noticed(self.notice(notice)),
            other => other.clone(),
        }
    }

    fn notice(&self, notice: &Notice) -> Notice {
        let mask = |text: &String| self.secrets.mask(text);
        match notice {
            Notice::Exception(exception) => {
                let masked = |code: &CodeLine| CodeLine { file: mask(&code.file), text: mask(&code.text), ..*code };
                let code = exception.code.as_ref().map(masked);
                Notice::Exception(Exception { text: mask(&exception.text), code, ..*exception })
            }
            Notice::Property { name, failure } => {
                Notice::Property { name: mask(name), failure: failure.as_ref().map(mask) }
            }
            other => other.clone(),
        }
    }

    fn sent(&mut self, frame: &Frame, request: Option<&HttpRequest>) -> EventKind {
        if let Some(request) = request {
            self.learn_headers(&request.headers);
        }

        let mut hidden = Vec::new();
        let frame = self.frame(frame, &mut hidden);
        EventKind::Sent(frame, request.map(|request| self.http_request(request, &hidden).into()))
    }

    fn received(&mut self, frame: &Frame, via: Option<&Via>) -> EventKind {
        // In HTTP+SSE, the event `endpoint` holds an address and not a message.
        if via.is_some_and(|via| via.name.as_deref() == Some("endpoint")) {
            let address = self.address(&String::from_utf8_lossy(&frame.bytes));
            return EventKind::Received(Frame::read(address.into()), via.cloned());
        }

        let via = via.map(|via| Via { id: via.id.as_deref().map(|id| self.text(id)), ..via.clone() });
        EventKind::Received(self.frame(frame, &mut Vec::new()), via)
    }

    fn learn(&mut self, secret: &str) {
        if secret.len() < MIN_LEARNED_LENGTH || self.learned.iter().any(|known| known == secret) {
            return;
        }

        if self.learned.len() >= MAX_LEARNED {
            self.learned.drain(..MAX_LEARNED / 2);
            self.secrets = self.given.clone();
            for kept in &self.learned {
                self.secrets.add(kept, None);
            }
        }

        self.secrets.add(secret, None);
        self.learned.push(secret.into());
    }

    fn learn_headers(&mut self, headers: &HeaderMap) {
        for (name, value) in headers.iter().filter(|(name, _)| !is_plain(name) && is_secret_name(name.as_str())) {
            let value = value.to_str().unwrap_or_default();
            if name == header::AUTHORIZATION {
                let (_, credentials) = split_scheme(value);
                self.learn(credentials);
            } else {
                self.learn(value);
            }
        }
    }

    /// Masks a frame, and adds the values of its secret members to `hidden`.
    fn frame(&mut self, frame: &Frame, hidden: &mut Vec<String>) -> Frame {
        let Ok(json) = &frame.json else {
            return Frame { bytes: self.unparsed(&frame.bytes, hidden), ..frame.clone() };
        };

        let mut masked = json.clone();
        self.members.hide(&mut masked, &self.given, hidden);
        for secret in hidden.iter() {
            self.learn(secret);
        }
        self.hide_known(&mut masked, "");

        let bytes = if masked != *json {
            masked.to_string().into()
        } else if frame.has_lost_members() {
            // A key occurs twice, so the bytes have a value that the parsed JSON lacks.
            self.unparsed(&frame.bytes, hidden)
        } else {
            frame.bytes.clone()
        };
        Frame { bytes, json: Ok(masked), is_misframed: frame.is_misframed }
    }

    /// Masks bytes without parsing them, so that the rules can still see what is wrong with them.
    fn unparsed(&mut self, bytes: &[u8], hidden: &mut Vec<String>) -> Bytes {
        let mut members_masked = Vec::new();
        let mut copied = 0;
        for range in unparsed::string_values(bytes, |name| self.members.is_secret(name)) {
            members_masked.extend_from_slice(&bytes[copied..range.start]);
            members_masked.extend_from_slice(MASK.as_bytes());
            copied = range.end;
            hidden.push(String::from_utf8_lossy(&bytes[range]).into());
        }
        members_masked.extend_from_slice(&bytes[copied..]);

        for secret in hidden.iter() {
            self.learn(secret);
        }

        let is_log_line = !bytes.trim_ascii_start().starts_with(b"{");
        let mut masked = Vec::new();
        for chunk in members_masked.utf8_chunks() {
            let text = if is_log_line { self.secrets.mask(chunk.valid()) } else { self.text(chunk.valid()) };
            masked.extend_from_slice(text.as_bytes());
            masked.extend_from_slice(chunk.invalid());
        }
        masked.into()
    }

    /// Masks the given and learned secrets in a value. `name` is the name of the member that holds the value.
    fn hide_known(&self, value: &mut Value, name: &str) {
        match value {
            // JSON inside a text is masked as data, because a rule compares it with the structured content beside it.
            Value::String(text) if PROSE_MEMBERS.contains(&name) && !text.starts_with(['{', '[']) => {
                *text = self.secrets.mask(text);
            }
            Value::String(text) => *text = self.text(text),
            Value::Number(number) if self.secrets.is_in_data(&number.to_string()) => *number = MASKED_NUMBER.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_known(item, name)),
            Value::Object(members) => {
                if members.keys().any(|name| self.secrets.is_in_data(name)) {
                    let unmasked = std::mem::take(members);
                    *members = unmasked.into_iter().map(|(name, member)| (self.text(&name), member)).collect();
                }
                for (name, member) in members {
                    self.hide_known(member, name);
                }
            }
            _ => {}
        }
    }

    fn http_request(&self, request: &HttpRequest, hidden: &[String]) -> HttpRequest {
        let mut target = request.target.clone();
        if let HttpTarget::Messages(path)
        | HttpTarget::NamedMetadata(path)
        | HttpTarget::WellKnownMetadata { path, .. } = &mut target
        {
            *path = self.address(path);
        }

        let headers = self.headers(&request.headers, hidden);
        HttpRequest { target, headers, verb: request.verb.clone(), ..*request }
    }

    /// `hidden` has the values that were masked in the body. A header that mirrors one of them gets the same mask.
    fn headers(&self, headers: &HeaderMap, hidden: &[String]) -> HeaderMap {
        let mut masked = HeaderMap::new();
        for (name, value) in headers {
            let text = mirror::decode(value).unwrap_or_else(|| String::from_utf8_lossy(value.as_bytes()).into());
            let stand_in = self.header_value(name, &text, hidden);
            masked.append(name, if stand_in == text { value.clone() } else { encode(name, &stand_in) });
        }
        masked
    }

    fn header_value(&self, name: &HeaderName, text: &str, hidden: &[String]) -> String {
        if name == mirror::SESSION {
            self.session_id(text)
        } else if name == header::AUTHORIZATION {
            let (scheme, _) = split_scheme(text);
            format!("{scheme} {MASK}").trim().into()
        } else if name == header::LOCATION {
            self.address(text)
        } else if !is_plain(name) {
            MASK.into()
        } else if hidden.iter().any(|secret| secret == text) {
            mask_for(text, &self.given)
        } else {
            self.text(text)
        }
    }

    /// Masks a URL or a path. Equal session ids in its query stay equal, because they identify an HTTP+SSE session.
    fn address(&self, address: &str) -> String {
        let Some((path, query)) = address.split_once('?') else { return self.text(address) };

        let pairs = query.split('&').map(|pair| match pair.split_once('=') {
            Some((name, id)) if name.to_lowercase().contains("session") => format!("{name}={}", self.session_id(id)),
            Some((name, _)) if is_secret_name(name) => format!("{name}={MASK}"),
            _ => pair.into(),
        });
        self.text(&format!("{path}?{}", pairs.collect::<Vec<_>>().join("&")))
    }

    /// A stand-in for a session id. It has the same length and punctuation, and ids that begin alike get stand-ins that
    /// begin alike, so the rules about session ids still work.
    fn session_id(&self, id: &str) -> String {
        let (stem, tail) = id.split_at_checked(id.len().saturating_sub(SESSION_TAIL)).unwrap_or((id, ""));

        let key = self.salt.hash_one(stem);
        let letter_at = |index| char::from(b'a' + (self.salt.hash_one((key, index)) % 26) as u8);
        let stem = stem.char_indices().map(|(index, c)| if c.is_ascii_alphanumeric() { letter_at(index) } else { c });
        stem.chain(tail.chars()).collect()
    }
}

fn is_plain(name: &HeaderName) -> bool {
    name.as_str().starts_with("mcp-") || PLAIN_HEADERS.contains(&name.as_str())
}

/// Splits an `Authorization` header into its scheme, which may be empty, and its credentials.
fn split_scheme(value: &str) -> (&str, &str) {
    value.split_once(' ').filter(|(scheme, _)| scheme.chars().all(char::is_alphabetic)).unwrap_or(("", value))
}

/// A session id is written as it is where possible. Any other value is encoded as MCP's own headers are.
fn encode(name: &HeaderName, text: &str) -> HeaderValue {
    if name == mirror::SESSION
        && let Ok(plain) = HeaderValue::from_str(text)
    {
        return plain;
    }
    mirror::encode(text)
}
