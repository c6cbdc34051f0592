//! Requests and responses that are not MCP's, as those of OAuth.

use base64::{Engine, prelude::BASE64_STANDARD, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::{HeaderValue, StatusCode, header, request::Parts};
use mcproof_model::{Endpoint, Visit, mirror, wire};
use percent_encoding::percent_decode_str;
use ring::digest::{SHA256, digest};
use serde_json::{Map, Value};
use url::form_urlencoded;

/// The params and members that are kept only as digests.
const SECRETS: [&str; 8] = [
    "access_token",
    "refresh_token",
    "id_token",
    "code",
    "code_verifier",
    "client_secret",
    "client_assertion",
    "assertion",
];

pub struct WebRequest {
    verb: String,
    origin: String,
    pub path: String,
    /// The members of the query and the body.
    pub params: Value,
    pub bearer: Option<String>,
    /// The client id and the secret.
    pub basic: Option<(String, String)>,
}

impl WebRequest {
    pub fn new(origin: &str, head: &Parts, body: &Bytes) -> Self {
        let mut params = form(head.uri.query().unwrap_or_default().as_bytes());
        params.extend(serde_json::from_slice(body).unwrap_or_else(|_| form(body)));

        let (scheme, credentials) = mirror::header(&head.headers, header::AUTHORIZATION).split_once(' ').unzip();
        let in_scheme = |wanted| credentials.filter(|_| scheme.is_some_and(|name| name.eq_ignore_ascii_case(wanted)));
        Self {
            verb: head.method.to_string(),
            origin: origin.into(),
            path: head.uri.path().into(),
            params: params.into(),
            bearer: in_scheme("bearer").map(String::from),
            basic: in_scheme("basic").and_then(basic_credentials),
        }
    }

    pub fn url(&self) -> String {
        format!("{}{}", self.origin, self.path)
    }

    pub fn param(&self, name: &str) -> &str {
        wire::text(&self.params[name])
    }

    /// `server` is the URL of the MCP server.
    pub fn visit(&self, server: &str, reply: &Reply) -> Visit {
        Visit {
            server: server.into(),
            endpoint: reply.endpoint,
            verb: self.verb.clone(),
            url: self.url(),
            params: without_secrets(&self.params),
            bearer: self.bearer.as_deref().map(sha256),
            basic: self.basic.clone().map(|(id, _)| id),
            status: reply.status.as_u16(),
            response: without_secrets(&reply.content),
        }
    }
}

fn form(bytes: &[u8]) -> Map<String, Value> {
    form_urlencoded::parse(bytes).map(|(name, value)| (name.into(), value.into())).collect()
}

fn basic_credentials(encoded: &str) -> Option<(String, String)> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    pair.split_once(':').map(|(id, secret)| (decode(id), decode(secret)))
}

fn sha256(secret: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, secret.as_bytes()))
}

fn without_secrets(members: &Value) -> Value {
    let hide = |(name, value): (&String, &Value)| match value.as_str() {
        Some(secret) if SECRETS.contains(&name.as_str()) => (name.clone(), sha256(secret).into()),
        _ => (name.clone(), value.clone()),
    };
    Value::Object(wire::members(members).map(hide).collect())
}

pub struct Reply {
    /// What the request was for.
    pub endpoint: Endpoint,
    pub status: StatusCode,
    /// The body, the query of `location`, or the parameters of a challenge.
    pub content: Value,
    pub location: Option<String>,
}

impl Reply {
    pub fn new(endpoint: Endpoint, status: StatusCode, content: Value) -> Self {
        Self { endpoint, status, content, location: None }
    }

    pub fn not_found(endpoint: Endpoint) -> Self {
        Self::new(endpoint, StatusCode::NOT_FOUND, Value::Null)
    }

    pub fn into_response(self) -> http::Response<Bytes> {
        let mut response = http::Response::new(Bytes::new());
        *response.status_mut() = self.status;
        let pairs = wire::members(&self.content).map(|(name, value)| (name, wire::text(value)));

        let (name, value) = if let Some(location) = &self.location {
            let url = url::Url::parse_with_params(location, pairs).map(String::from).unwrap_or_default();
            (header::LOCATION, url.trim_end_matches('?').into())
        } else if self.endpoint == Endpoint::Mcp {
            let parameters: Vec<_> = pairs.map(|(name, value)| format!("{name}={value:?}")).collect();
            (header::WWW_AUTHENTICATE, format!("Bearer {}", parameters.join(", ")))
        } else if self.content.is_null() {
            return response;
        } else {
            *response.body_mut() = self.content.to_string().into();
            (header::CONTENT_TYPE, mirror::JSON.into())
        };

        response.headers_mut().extend(HeaderValue::try_from(value).map(|value| (name, value)));
        response
    }
}

/// A member of `changes` replaces the document's, and null removes it.
pub fn patched(mut document: Value, changes: &Map<String, Value>) -> Value {
    if let Value::Object(members) = &mut document {
        members.extend(changes.clone());
        members.retain(|_, value| !value.is_null());
    }
    document
}
