//! Authorization beyond the token: that there is some, its scheme, its scopes, and where 2025-03-26 looks for it.

use super::{authorization, sessions};
use crate::{
    HttpTarget, Mark, Oddity,
    finding::{Breach, breach},
    mirror,
    protocol::Stream,
    rule::prelude::*,
    rules::Judge,
    well_known::{AUTHORIZE, SERVER_METADATA},
    wire,
};
use http::{HeaderMap, header::WWW_AUTHENTICATE};
use serde_json::Value;

pub static RULES: &[&Rule] = &[
    &HTTP_AUTHENTICATED,
    &SSE_AUTHENTICATED,
    &FOLLOWS_SPEC,
    &MALFORMED_400,
    &INSUFFICIENT_403,
    &SCOPE_CHALLENGE,
    &NO_TRAILING_SLASH,
    &SERVER_METADATA_SERVED,
    &DEFAULT_ENDPOINTS,
];

pub static MALFORMED_400: Rule = Rule {
    id: "auth/malformed-400",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#error-handling"),
    need: Need::Token,
    summary: "A malformed `Authorization` header gets status 400, or 401 as an invalid token does.",
    fix: "Check the header's form before taking the token out of it.",
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    /// The refusal of a request for authorization server metadata.
    lacks_metadata: Option<Mark>,
}

pub static HTTP_AUTHENTICATED: Rule = Rule {
    id: "http/authenticated",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#security-%26-endpoint",
        legacy: "basic/transports#security-warning",
    },
    need: Need::Token,
    summary: "A server that its users hold tokens for serves no request without one.",
    fix: "Put the check in front of the whole endpoint.",
};

pub static SSE_AUTHENTICATED: Rule = Rule {
    id: "sse/authenticated",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: &[Transport::Sse],
    clause: Clause::At("basic/transports#security-warning"),
    need: Need::Token,
    summary: "A server that its users hold tokens for serves no request without one.",
    fix: "Put the check in front of both the stream and the endpoint for messages.",
};

pub(super) fn authentication_rule(judge: &Judge) -> &'static Rule {
    if judge.transport() == Transport::Sse { &SSE_AUTHENTICATED } else { &HTTP_AUTHENTICATED }
}

fn answered(what: &str, status: u16) -> Breach {
    breach(format!("The server answered {what} with HTTP {status}.")).at("status")
}

fn is_for(stream: &Stream, well_known: &str) -> bool {
    matches!(&stream.target, HttpTarget::WellKnownMetadata { path, .. } if path == well_known)
}

pub(crate) fn on_head(judge: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    // Only a valid token has a scope.
    let has_valid_token = !stream.oddity.is_some_and(Oddity::is_about_credentials);

    if is_for(stream, SERVER_METADATA) {
        on_metadata_status(judge, status);
    } else if is_for(stream, AUTHORIZE) {
        on_default_endpoint(judge, status);
    } else if stream.oddity == Some(Oddity::NoCredentials) && authorization::has_token(judge) {
        on_stranger(judge, stream, status, headers);
    } else if has_valid_token && status >= 400 {
        check_scope(judge, status, headers);
    }
}

pub static SERVER_METADATA_SERVED: Rule = Rule {
    id: "auth/server-metadata-served",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#server-metadata-discovery"),
    need: Need::Token,
    summary: "In 2025-03-26, the authorization server's metadata is at the root of the MCP server's own origin.",
    fix: "Serve `/.well-known/oauth-authorization-server`, with both endpoints in it.",
};

fn on_metadata_status(judge: &mut Judge, status: u16) {
    match status {
        200 => {}
        300..400 => judge.doubt(&SERVER_METADATA_SERVED, authorization::REDIRECTED),
        _ => {
            judge.memory.server.sign_in.lacks_metadata = Some(judge.mark);
            judge.fail(&SERVER_METADATA_SERVED, answered("a request for authorization server metadata", status));
        }
    }
}

pub static DEFAULT_ENDPOINTS: Rule = Rule {
    id: "auth/default-endpoints",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#fallbacks-for-servers-without-metadata-discovery"),
    need: Need::ServerThat("asks for a token, and has no authorization server metadata"),
    summary: "In 2025-03-26, a server without that metadata signs users in at `/authorize`.",
    fix: "Serve the metadata, or else `/authorize`, `/token` and `/register`.",
};

fn on_default_endpoint(judge: &mut Judge, status: u16) {
    let Some(no_metadata) = judge.memory.server.sign_in.lacks_metadata else { return };
    if matches!(status, 401 | 403) {
        return judge.doubt(&DEFAULT_ENDPOINTS, "`/authorize` was refused, as any path may be that has no token.");
    }

    // A server with fixed tokens has nowhere to sign in, and is only advised to follow this scheme.
    judge.check(&DEFAULT_ENDPOINTS, status != 404, || {
        answered("`/authorize`", status).citing([no_metadata]).at_most(Level::Should)
    });
}

pub static FOLLOWS_SPEC: Rule = Rule {
    id: "auth/http-follows-spec",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#protocol-requirements"),
    need: Need::Token,
    summary: "A protected server challenges with the `Bearer` scheme of OAuth, the only one in which hosts can sign \
              in.",
    fix: "Begin `WWW-Authenticate` with `Bearer`.",
};

/// A client that has a token has left it out.
fn on_stranger(judge: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    // Where it refuses others, the same fault is that of not validating the token.
    if stream.is_served() && authorization::precedent(judge, stream).is_none() {
        let found = answered(Oddity::NoCredentials.describe(), status);
        judge.fail(authentication_rule(judge), found.citing(sessions::opening(judge, stream)));
    }

    let mut challenges = mirror::challenges(headers).peekable();
    if status == 401 && challenges.peek().is_some() {
        judge.check(&FOLLOWS_SPEC, challenges.any(|challenge| offers_bearer(&challenge)), || {
            breach("The server's challenge is not for a bearer token.").at(WWW_AUTHENTICATE.as_str())
        });
    }
}

/// One header may list several challenges, each of which begins with its scheme.
fn offers_bearer(challenges: &str) -> bool {
    let mut first_words = challenges.split(',').filter_map(|part| part.split_whitespace().next());
    first_words.any(|word| word.eq_ignore_ascii_case("bearer"))
}

pub static INSUFFICIENT_403: Rule = Rule {
    id: "auth/insufficient-permission-403",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#error-handling"),
    need: Need::ServerThat("refuses a token for its scope"),
    summary: "A valid token with too little scope gets status 403. At 401 a client only refreshes it, and fails again.",
    fix: "Answer `insufficient_scope` with 403.",
};

pub static SCOPE_CHALLENGE: Rule = Rule {
    id: "auth/insufficient-scope-challenge",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#runtime-insufficient-scope-errors"),
    need: Need::ServerThat("refuses a token for its scope"),
    summary: "A refusal for scope says which scope is needed, and where the resource metadata is.",
    fix: "Add `scope` and `resource_metadata` beside `error=\"insufficient_scope\"`.",
};

fn check_scope(judge: &mut Judge, status: u16, headers: &HeaderMap) {
    let parameter = |name: &str| mirror::challenge_parameter(headers, name);
    if parameter("error").as_deref() != Some("insufficient_scope") {
        return;
    }
    judge.check(&INSUFFICIENT_403, status == 403, || answered("a token with too little scope", status));

    let lacking = ["scope", "resource_metadata"].into_iter().find(|name| parameter(name).is_none());
    judge.check(&SCOPE_CHALLENGE, lacking.is_none(), || {
        breach(format!("A refusal for scope has no `{}`.", lacking.unwrap_or_default())).at(WWW_AUTHENTICATE.as_str())
    });
}

pub static NO_TRAILING_SLASH: Rule = Rule {
    id: "auth/resource-uri-no-trailing-slash",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#canonical-server-uri"),
    need: Need::Token,
    summary: "The `resource` in the metadata has no slash after a bare host. Audiences are compared as text.",
    fix: "Strip the slash that URL types add.",
};

pub(super) fn on_metadata(judge: &mut Judge, stream: &Stream, metadata: &Value) {
    if is_for(stream, SERVER_METADATA) {
        return on_server_metadata(judge, metadata);
    }

    // After a path, a slash may be significant.
    if let Some((_, address)) = wire::text(&metadata["resource"]).split_once("://") {
        judge.check(&NO_TRAILING_SLASH, address.split_once('/').is_none_or(|(_, path)| !path.is_empty()), || {
            breach("The `resource` is a bare host with a slash after it.").at("/resource")
        });
    }
}

fn on_server_metadata(judge: &mut Judge, metadata: &Value) {
    // RFC 8414 asks for an authorization endpoint only where some grant sends a user to it.
    let grants = metadata["grant_types_supported"].as_array();
    let has_users = grants.is_none_or(|grants| grants.iter().any(|grant| grant == "authorization_code"));
    let needed: &[&str] = if has_users { &["authorization_endpoint", "token_endpoint"] } else { &["token_endpoint"] };

    match needed.iter().find(|key| !metadata[key].is_string()) {
        Some(key) => {
            judge.fail(&SERVER_METADATA_SERVED, breach(format!("The authorization server metadata has no `{key}`.")));
        }
        None => judge.pass(&SERVER_METADATA_SERVED),
    }
}
