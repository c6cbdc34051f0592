//! The server's side of authorization: refusing a request without a valid token, and saying where to get one.

use super::{resource_metadata, sessions, sign_in};
use crate::{
    Access, HttpTarget, Level, Mark, Oddity, Rule,
    finding::{Breach, breach},
    judge::Judge,
    mirror,
    rule::prelude::*,
    state::{Refusal, Stream},
    wire,
};
use http::HeaderMap;
use serde_json::Value;

pub static RULES: &[&Rule] = &[
    &MISSING_401,
    &INVALID_401,
    &TOKEN_VALIDATED,
    &CHALLENGE_NAMES_METADATA,
    &METADATA_DISCOVERABLE,
    &METADATA_SERVED,
    &METADATA_NAMES_SERVER,
    &CHALLENGE_HAS_SCOPE,
    &NO_OFFLINE_ACCESS,
];

pub static METADATA_NAMES_SERVER: Rule = Rule {
    id: "auth/resource-metadata-names-server",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/authorization-server-discovery#authorization-server-location",
        legacy: "basic/authorization#authorization-server-location",
    },
    need: Need::Token,
    summary: "The resource metadata names at least one authorization server by its URL.",
    fix: "List its issuer in `authorization_servers`.",
};

/// A client follows a redirect, but mcproof never leaves the origin that it was given.
pub(super) const REDIRECTED: &str = "The metadata is behind a redirect that mcproof does not follow.";

pub static METADATA_SERVED: Rule = Rule {
    id: "auth/resource-metadata-served",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/authorization-server-discovery#authorization-server-location",
        legacy: "basic/authorization#authorization-server-location",
    },
    need: Need::Token,
    summary: "The resource metadata is a JSON object whose `resource` is the URL of this server, and needs no token.",
    fix: "Serve it as RFC 9728 describes, outside the protected routes.",
};

pub(crate) fn on_head(judge: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    match (&stream.target, stream.oddity, status) {
        (HttpTarget::NamedMetadata(_) | HttpTarget::WellKnownMetadata { last: true, .. }, _, 201..300) => {
            on_metadata_absent(judge, &stream.target, status, judge.mark)
        }
        (HttpTarget::NamedMetadata(_), _, 300..400) => judge.doubt(&METADATA_SERVED, REDIRECTED),
        (HttpTarget::WellKnownMetadata { last: true, .. }, _, 300..400) => {
            judge.doubt(discovery_rule(judge), REDIRECTED)
        }
        (_, Some(oddity), _) if is_about_credentials(oddity) && has_token(judge) => match (status, oddity) {
            _ if stream.is_served() => on_stranger_served(judge, stream, oddity, status),
            (401, Oddity::NoCredentials) => on_challenge(judge, headers),
            (401, Oddity::InvalidCredentials) => on_later_challenge(judge, headers, "an invalid one"),
            _ => {}
        },
        _ => {}
    }
}

fn wrong(what: &str, status: u16, expected: &str) -> Breach {
    breach(format!("The server answered {what} with HTTP {status}, not {expected}.")).at("status")
}

pub(crate) fn has_token(judge: &Judge) -> bool {
    judge.connection.link.access == Access::Bearer
}

/// Whether the server is known to use OAuth, and the client has a token for it.
pub(crate) fn binds(judge: &Judge) -> bool {
    has_token(judge) && judge.server.auth.oauth.is_some()
}

pub(crate) fn is_about_credentials(oddity: Oddity) -> bool {
    matches!(oddity, Oddity::NoCredentials | Oddity::InvalidCredentials | Oddity::MalformedCredentials)
}

pub static TOKEN_VALIDATED: Rule = Rule {
    id: "auth/token-validated",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("basic/authorization#token-handling"),
    need: Need::Token,
    summary: "The token is verified on every request: inside a session, and on GET and DELETE too.",
    fix: "Verify it in middleware in front of the whole endpoint.",
};

/// The events which show that the server should not have served this request either.
///
/// With no token, a server may serve a part of what it has, though no session that takes a token to open. With a
/// false one it may serve nothing. Only a scheme of its own may let the id of a session stand for the token.
pub(crate) fn precedent(judge: &Judge, stream: &Stream) -> Option<Vec<Mark>> {
    let (refused, refusal) = judge.server.auth.refused.filter(|_| judge.applies(&TOKEN_VALIDATED))?;
    let is_false = stream.oddity == Some(Oddity::InvalidCredentials);
    let is_in_session = stream.session.is_some() || matches!(stream.target, HttpTarget::Messages(_));

    if !is_in_session {
        return is_false.then(|| vec![refusal]);
    }
    let oauth = judge.server.auth.oauth?;
    (is_false || refused == Oddity::NoCredentials).then(|| vec![refusal, oauth])
}

pub static MISSING_401: Rule = Rule {
    id: "auth/missing-token-401",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("basic/authorization#error-handling"),
    need: Need::Token,
    summary: "A protected server answers a request with no token with status 401, which is what makes a client sign \
              in.",
    fix: "Answer 401, not 403 or 400.",
};

pub static INVALID_401: Rule = Rule {
    id: "auth/invalid-token-401",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("basic/authorization#token-handling"),
    need: Need::Token,
    summary: "An invalid token gets status 401, which is what makes a client refresh it.",
    fix: "Catch the failure to verify, and answer 401.",
};

fn on_stranger_served(judge: &mut Judge, stream: &Stream, oddity: Oddity, status: u16) {
    const UNPROTECTED: &str = "The server answers without a valid token, so it may not be protected.";

    if let Some(proof) = precedent(judge, stream) {
        let found = wrong(oddity.describe(), status, "401, although it refuses others");
        judge.fail(&TOKEN_VALIDATED, found.citing(proof).citing(sessions::opening(judge, stream)));
    } else if oddity == Oddity::NoCredentials {
        judge.doubt(&MISSING_401, UNPROTECTED);
    } else if oddity == Oddity::InvalidCredentials {
        judge.doubt(&INVALID_401, UNPROTECTED);
    }
}

/// A request was refused for its credentials, with a status that is `wrong` or that the rule allows.
pub(crate) fn on_refusal(judge: &mut Judge, refusal: &Refusal, rule: &'static Rule, wrong: Option<Breach>) {
    if !has_token(judge) {
        return;
    }
    let needs_token = judge.server.auth.refused.is_some_and(|(refused, _)| refused == Oddity::NoCredentials);
    // A server may open sessions for anyone, and ask for a token only for some of what is done in them.
    let is_precedent = match refusal.oddity {
        Oddity::NoCredentials => refusal.session.is_none(),
        oddity => oddity == Oddity::InvalidCredentials,
    };
    if is_precedent && !needs_token {
        judge.server.auth.refused = Some((refusal.oddity, refusal.head));
    }

    match refusal.oddity {
        Oddity::NoCredentials => judge.pass(sign_in::authentication_rule(judge)),
        Oddity::InvalidCredentials => judge.pass(&TOKEN_VALIDATED),
        _ => {}
    }

    // The statuses are those of OAuth, which a server is only advised to use.
    match (wrong, judge.server.auth.oauth) {
        (None, _) => judge.pass(rule),
        (Some(wrong), Some(oauth)) => judge.fail(rule, wrong.citing([oauth])),
        (Some(wrong), None) => judge.doubt(rule, format!("{} It may have a scheme of its own.", wrong.message)),
    }
}

pub static METADATA_DISCOVERABLE: Rule = Rule {
    id: "auth/metadata-discoverable",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements",
        legacy: "basic/authorization#protected-resource-metadata-discovery-requirements",
    },
    need: Need::Token,
    summary: "A client can find the resource metadata, through the challenge or at a well-known path. Without it, \
              users cannot sign in from a host.",
    fix: "Serve `/.well-known/oauth-protected-resource`, and name it in the challenge.",
};

fn discovery_rule(judge: &Judge) -> &'static Rule {
    if judge.applies(&METADATA_DISCOVERABLE) { &METADATA_DISCOVERABLE } else { &METADATA_SERVED }
}

/// A request for the metadata got another status than 200, and no redirect.
pub(crate) fn on_metadata_absent(judge: &mut Judge, target: &HttpTarget, status: u16, head: Mark) {
    match target {
        HttpTarget::NamedMetadata(_) => {
            let found = wrong("a request for the metadata that its challenge names", status, "200");
            judge.fail(&METADATA_SERVED, found.citing([head]));
        }
        HttpTarget::WellKnownMetadata { last: true, .. } => on_no_metadata(judge),
        _ => {}
    }
}

/// A server may have a scheme of its own, such as fixed tokens, and is then only advised to follow this one.
fn on_no_metadata(judge: &mut Judge) {
    let found = breach("The server asks for a token, but publishes no resource metadata that says where to get one.");
    judge.fail(
        discovery_rule(judge),
        found.citing(judge.server.auth.challenge.map(|(mark, _)| mark)).at_most(Level::Should),
    );
}

pub static CHALLENGE_NAMES_METADATA: Rule = Rule {
    id: "auth/challenge-points-to-metadata",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#authorization-server-location"),
    need: Need::Token,
    summary: "A 401 says in `WWW-Authenticate` where the resource metadata is.",
    fix: "Add `resource_metadata=\"…\"` to the Bearer challenge.",
};

pub static CHALLENGE_HAS_SCOPE: Rule = Rule {
    id: "auth/challenge-has-scope",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#scope-selection-strategy"),
    need: Need::Token,
    summary: "The challenge says which scope is needed, so that a client asks for no more.",
    fix: "Add `scope=\"…\"` to the Bearer challenge.",
};

pub static NO_OFFLINE_ACCESS: Rule = Rule {
    id: "auth/no-offline-access-scope",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#refresh-tokens"),
    need: Need::Token,
    summary: "`offline_access` is not among the scopes that the server asks for. Refresh tokens are the client's \
              business.",
    fix: "Remove it from the challenge and from `scopes_supported`.",
};

fn on_challenge(judge: &mut Judge, headers: &HeaderMap) {
    let place = http::header::WWW_AUTHENTICATE.as_str();
    let names_metadata = mirror::challenge_parameter(headers, "resource_metadata").is_some();
    on_later_challenge(judge, headers, "a later request");
    judge.server.auth.challenge = Some((judge.mark, names_metadata));
    let scope = mirror::challenge_parameter(headers, "scope");
    if names_metadata {
        judge.pass(&CHALLENGE_NAMES_METADATA);
        judge.pass(&METADATA_DISCOVERABLE);
        judge.check(&CHALLENGE_HAS_SCOPE, scope.is_some(), || breach("The challenge names no scope.").at(place));
    }
    if let Some(scope) = scope {
        judge.check(&NO_OFFLINE_ACCESS, scope.split(' ').all(|scope| scope != "offline_access"), || {
            breach("The challenge asks for `offline_access`.").at(place)
        });
    }
}

/// A client whose token has expired needs the metadata as much as a new one does.
fn on_later_challenge(judge: &mut Judge, headers: &HeaderMap, what: &str) {
    if let Some((mark, true)) = judge.server.auth.challenge {
        judge.check(
            &CHALLENGE_NAMES_METADATA,
            mirror::challenge_parameter(headers, "resource_metadata").is_some(),
            || {
                let text =
                    format!("The 401 for a missing token names the resource metadata, but that for {what} does not.");
                breach(text).at(http::header::WWW_AUTHENTICATE.as_str()).citing([mark])
            },
        );
    }
}

pub(crate) fn on_metadata(judge: &mut Judge, stream: &Stream, metadata: &Value) {
    // A site may answer every path with its home page.
    if let HttpTarget::WellKnownMetadata { last, .. } = stream.target
        && !metadata.is_object()
    {
        if last {
            on_no_metadata(judge);
        }
        return;
    }
    let Some(resource) = metadata["resource"].as_str() else {
        return judge.fail(&METADATA_SERVED, breach("The resource metadata has no `resource`.").at("/resource"));
    };
    resource_metadata::on_resource(judge, stream, resource);
    judge.pass(&METADATA_DISCOVERABLE);
    if let Some((mark, false)) = judge.server.auth.challenge {
        judge.fail(
            &CHALLENGE_NAMES_METADATA,
            breach("The server has resource metadata, but its 401 does not name it.").citing([mark]),
        );
    }
    resource_metadata::on_issuers(judge, metadata);
    let asks_offline = wire::items(&metadata["scopes_supported"]).iter().any(|scope| scope == "offline_access");
    judge.check(&NO_OFFLINE_ACCESS, !asks_offline, || {
        breach("The resource metadata lists `offline_access`.").at("/scopes_supported")
    });
}
