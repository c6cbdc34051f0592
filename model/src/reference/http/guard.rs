//! Who may come in: the Origin check, bearer tokens, and the metadata that says where to get one.

use super::{Admission, Arrival, Denial, HttpServer, value};
use crate::{
    Caller, Method, Oddity, mirror,
    reference::tweak::{Exchange, On, Switch, Tweak},
    rules::server::{headers::is_loopback, resource_metadata::WELL_KNOWN, sign_in::SERVER_METADATA},
};
use bytes::Bytes;
use http::{HeaderMap, Request, header};
use serde_json::{Value, json};

const SCOPE: &str = "reference";
const GREET: &str = "greet";
const ISSUER: &str = "https://auth.invalid";

fn origin(headers: &HeaderMap) -> String {
    format!("http://{}", mirror::header(headers, header::HOST))
}

pub(super) fn challenge(headers: &HeaderMap) -> String {
    format!(r#"Bearer resource_metadata="{}{WELL_KNOWN}/mcp", scope="{SCOPE}""#, origin(headers))
}

impl HttpServer {
    /// Turns the request away unless the condition holds, or a fault overlooks that it does not.
    pub(super) fn check(&self, holds: bool, oddity: Oddity, status: u16) -> Admission {
        let overlooks = |tweak: &&Tweak| matches!(tweak, Tweak::Overlook(overlooked) if *overlooked == oddity);
        if holds || self.server.setup.tweaks.iter().any(overlooks) { Ok(()) } else { Err(Denial { oddity, status }) }
    }

    /// Whether a fault leaves this check out for the requests with this verb.
    fn skips(&self, check: Oddity, verb: &http::Method) -> bool {
        self.server.setup.tweaks.iter().any(|tweak| match tweak {
            Tweak::Switch(Switch::Unguarded(skipped, on)) => *skipped == check && verb == on,
            _ => false,
        })
    }

    pub(super) fn admit(&self, request: &Request<Bytes>) -> Admission<Caller> {
        let headers = request.headers();
        let skips = |check| self.skips(check, request.method());

        let sender = mirror::header(headers, header::ORIGIN);
        let is_local = !headers.contains_key(header::ORIGIN) || is_loopback(sender);
        let is_trusted = self.has(Switch::TrustsOwnHost) && sender == origin(headers);
        self.check(is_local || is_trusted || skips(Oddity::ForeignOrigin), Oddity::ForeignOrigin, 403)?;

        if self.tokens.is_empty() || skips(Oddity::NoCredentials) && !headers.contains_key(header::AUTHORIZATION) {
            return Ok(Caller::First);
        }
        self.check(headers.contains_key(header::AUTHORIZATION), Oddity::NoCredentials, 401)?;
        let (scheme, token) = mirror::header(headers, header::AUTHORIZATION).split_once(' ').unwrap_or_default();
        self.check(!token.contains(' '), Oddity::MalformedCredentials, 400)?;
        let place = self.tokens.iter().position(|known| scheme.eq_ignore_ascii_case("bearer") && known == token);
        self.check(place.is_some(), Oddity::InvalidCredentials, 401)?;
        Ok(if place.is_some_and(|place| place > 0) { Caller::Other } else { Caller::First })
    }

    /// The prompt `greet` needs a scope that only the first caller has. Says whether the request was refused for that.
    pub(super) fn lacks_scope(&mut self, arrival: &Arrival, caller: Caller, body: &Value) -> bool {
        let lacks =
            caller == Caller::Other && body["method"] == Method::GetPrompt.name() && body["params"]["name"] == GREET;
        if lacks {
            let challenge =
                challenge(arrival.request.headers()).replace(SCOPE, GREET) + r#", error="insufficient_scope""#;
            let headers = HeaderMap::from_iter([(header::WWW_AUTHENTICATE, value(&challenge))]);
            self.reply(arrival.stream, self.status(On::Bare(Exchange::Scope), 403), headers, Default::default());
        }
        lacks
    }

    pub(super) fn serve_metadata(&mut self, arrival: &Arrival) {
        let mut metadata = match arrival.request.uri().path() {
            SERVER_METADATA => json!({
                "issuer": origin(arrival.request.headers()),
                "authorization_endpoint": format!("{ISSUER}/authorize"),
                "token_endpoint": format!("{ISSUER}/token"),
                "response_types_supported": ["code"],
            }),
            _ => json!({
                "resource": format!("{}/mcp", origin(arrival.request.headers())),
                "authorization_servers": [ISSUER],
                "scopes_supported": [SCOPE],
            }),
        };
        for tweak in &self.server.setup.tweaks {
            if let Tweak::Metadata(patch) = tweak {
                patch.apply(&mut metadata, &Value::Null);
            }
        }
        self.reply_json(arrival.stream, self.status(On::Bare(Exchange::Metadata), 200), HeaderMap::new(), &metadata);
    }
}
