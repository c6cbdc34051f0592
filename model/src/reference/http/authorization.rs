//! Who may come in: the Origin check, bearer tokens, and the metadata that says where to get a token.

use super::{
    Arrival,
    denial::{Denial, deny},
    header_value,
    outbox::Outbox,
};
use crate::{
    Caller, Method, Oddity,
    mirror::{self, is_loopback},
    reference::{
        setup::Setup,
        switch::Switch,
        tweak::{Exchange, On, Tweak},
    },
    well_known::{SERVER_METADATA, WELL_KNOWN},
};
use bytes::Bytes;
use http::{HeaderMap, Request, StatusCode, header};
use serde_json::{Value, json};

/// The scope that every token has.
const BASIC_SCOPE: &str = "reference";
/// The prompt that needs a scope of the same name, which only the first caller has.
const GUARDED_PROMPT: &str = "greet";
const ISSUER: &str = "https://auth.invalid";

/// The bearer tokens that the server accepts. With none, it asks for none.
#[derive(Clone, Debug)]
pub(super) struct Tokens(Vec<String>);

impl Tokens {
    pub fn new(tokens: Vec<String>) -> Self {
        Self(tokens)
    }

    pub fn are_demanded(&self) -> bool {
        !self.0.is_empty()
    }

    /// Who has sent the request.
    pub fn authenticate(&self, setup: &Setup, request: &Request<Bytes>) -> Result<Caller, Denial> {
        if !self.are_demanded() {
            return Ok(Caller::First);
        }
        if !request.headers().contains_key(header::AUTHORIZATION) {
            if skips_check(setup, Oddity::NoCredentials, request) {
                return Ok(Caller::First);
            }
            deny(setup, Oddity::NoCredentials, StatusCode::UNAUTHORIZED)?;
        }

        let credentials = mirror::header(request.headers(), header::AUTHORIZATION);
        let (scheme, token) = credentials.split_once(' ').unwrap_or_default();
        if token.contains(' ') {
            deny(setup, Oddity::MalformedCredentials, StatusCode::BAD_REQUEST)?;
        }

        let index = self.0.iter().position(|known| scheme.eq_ignore_ascii_case("bearer") && known == token);
        if index.is_none() {
            deny(setup, Oddity::InvalidCredentials, StatusCode::UNAUTHORIZED)?;
        }
        Ok(if index.is_some_and(|index| index > 0) { Caller::Other } else { Caller::First })
    }
}

pub(super) fn check_origin(setup: &Setup, request: &Request<Bytes>) -> Result<(), Denial> {
    let headers = request.headers();
    let origin = mirror::header(headers, header::ORIGIN);
    let is_local = !headers.contains_key(header::ORIGIN) || is_loopback(origin);
    let is_trusted = setup.has(Switch::TrustsOwnHost) && origin == own_origin(headers);

    if is_local || is_trusted || skips_check(setup, Oddity::ForeignOrigin, request) {
        return Ok(());
    }
    deny(setup, Oddity::ForeignOrigin, StatusCode::FORBIDDEN)
}

/// Whether a fault leaves out the check for this oddity, for requests with this one's HTTP method.
fn skips_check(setup: &Setup, oddity: Oddity, request: &Request<Bytes>) -> bool {
    setup.tweaks.iter().any(|tweak| match tweak {
        Tweak::Switch(Switch::Unguarded(skipped, http_method)) => *skipped == oddity && request.method() == http_method,
        _ => false,
    })
}

/// The server's origin, as the request's `Host` header gives it.
fn own_origin(headers: &HeaderMap) -> String {
    format!("http://{}", mirror::header(headers, header::HOST))
}

/// The value of `WWW-Authenticate` for a request with no valid token.
pub(super) fn challenge(headers: &HeaderMap) -> String {
    challenge_for(headers, BASIC_SCOPE)
}

fn challenge_for(headers: &HeaderMap, scope: &str) -> String {
    format!(r#"Bearer resource_metadata="{}{WELL_KNOWN}/mcp", scope="{scope}""#, own_origin(headers))
}

pub(super) fn lacks_scope(caller: Caller, body: &Value) -> bool {
    caller == Caller::Other && body["method"] == Method::GetPrompt.name() && body["params"]["name"] == GUARDED_PROMPT
}

pub(super) fn refuse_for_scope(outbox: &mut Outbox, arrival: &Arrival) {
    let challenge = challenge_for(arrival.request.headers(), GUARDED_PROMPT) + r#", error="insufficient_scope""#;
    let headers = HeaderMap::from_iter([(header::WWW_AUTHENTICATE, header_value(&challenge))]);
    let status = outbox.status(On::HttpOnly(Exchange::InsufficientScope), StatusCode::FORBIDDEN);
    outbox.whole(arrival.stream, status, headers, Bytes::new());
}

pub(super) fn is_metadata_path(path: &str) -> bool {
    path.starts_with(WELL_KNOWN) || path == SERVER_METADATA
}

/// Serves the protected resource metadata, or the authorization server metadata of 2025-03-26.
pub(super) fn serve_metadata(setup: &Setup, outbox: &mut Outbox, arrival: &Arrival) {
    let origin = own_origin(arrival.request.headers());
    let mut metadata = if arrival.request.uri().path() == SERVER_METADATA {
        json!({
            "issuer": origin,
            "authorization_endpoint": format!("{ISSUER}/authorize"),
            "token_endpoint": format!("{ISSUER}/token"),
            "response_types_supported": ["code"],
        })
    } else {
        json!({
            "resource": format!("{origin}/mcp"),
            "authorization_servers": [ISSUER],
            "scopes_supported": [BASIC_SCOPE],
        })
    };

    for tweak in &setup.tweaks {
        if let Tweak::Metadata(patch) = tweak {
            patch.apply(&mut metadata, &Value::Null);
        }
    }
    let status = outbox.status(On::HttpOnly(Exchange::Metadata), StatusCode::OK);
    outbox.json(arrival.stream, status, HeaderMap::new(), &metadata);
}
