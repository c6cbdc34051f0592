//! The server's side of authorization: refusing a request without a valid token, and saying where to get one.

use crate::{
    Access, HttpTarget, Level, Mark, Oddity, Rule,
    finding::{Breach, breach},
    judge::Judge,
    mirror,
    rule::rules,
    state::Stream,
    wire,
};
use http::HeaderMap;
use serde_json::Value;

rules! {
    MISSING_401 "auth/missing-token-401" [Must(R2, R5)] on [Http, Sse] "basic/authorization#error-handling" Token,
        "A protected server answers a request with no token with status 401, which is what makes a client sign in.", "Answer 401, not 403 or 400.";
    INVALID_401 "auth/invalid-token-401" [Must(R2, R5)] on [Http, Sse] "basic/authorization#token-handling" Token,
        "An invalid token gets status 401, which is what makes a client refresh it.", "Catch the failure to verify, and answer 401.";
    TOKEN_VALIDATED "auth/token-validated" [Must(R2, R5)] on [Http, Sse] "basic/authorization#token-handling" Token,
        "The token is verified on every request, inside a session too.", "Verify it in middleware in front of the whole endpoint.";
    CHALLENGE_NAMES_METADATA "auth/challenge-points-to-metadata" [Must(R3, R3)] on [Http] "basic/authorization#authorization-server-location" Token,
        "A 401 says in `WWW-Authenticate` where the resource metadata is.", "Add `resource_metadata=\"…\"` to the Bearer challenge.";
    METADATA_DISCOVERABLE "auth/metadata-discoverable" [Must(R4, R5)] on [Http] "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements|basic/authorization#protected-resource-metadata-discovery-requirements" Token,
        "A client can find the resource metadata, through the challenge or at a well-known path. Without it, users cannot sign in from a host.",
        "Serve `/.well-known/oauth-protected-resource`, and name it in the challenge.";
    METADATA_SERVED "auth/resource-metadata-served" [Must(R3, R5)] on [Http] "basic/authorization/authorization-server-discovery#authorization-server-location|basic/authorization#authorization-server-location" Token,
        "The resource metadata is a JSON object with a `resource`, and needs no token.", "Serve it as RFC 9728 describes, outside the protected routes.";
    METADATA_NAMES_SERVER "auth/resource-metadata-names-server" [Must(R3, R5)] on [Http] "basic/authorization/authorization-server-discovery#authorization-server-location|basic/authorization#authorization-server-location" Token,
        "The resource metadata names at least one authorization server.", "List its issuer in `authorization_servers`.";
    CHALLENGE_HAS_SCOPE "auth/challenge-has-scope" [Should(R4, R5)] on [Http] "basic/authorization#scope-selection-strategy" Token,
        "The challenge says which scope is needed, so that a client asks for no more.", "Add `scope=\"…\"` to the Bearer challenge.";
    NO_OFFLINE_ACCESS "auth/no-offline-access-scope" [Should(R5, R5)] on [Http] "basic/authorization#refresh-tokens" Token,
        "`offline_access` is not among the scopes that the server asks for. Refresh tokens are the client's business.", "Remove it from the challenge and from `scopes_supported`.";
}

/// A client follows a redirect, but mcproof never leaves the origin that it was given.
pub(super) const REDIRECTED: &str = "The metadata is behind a redirect that mcproof does not follow.";

pub(crate) fn on_head(j: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    match (&stream.target, stream.oddity, status) {
        (HttpTarget::NamedMetadata(_) | HttpTarget::WellKnownMetadata { last: true, .. }, _, 200) => {}
        (HttpTarget::NamedMetadata(_), _, 300..400) => j.doubt(&METADATA_SERVED, REDIRECTED),
        (HttpTarget::NamedMetadata(_), ..) => {
            j.fail(&METADATA_SERVED, wrong("a request for the metadata that its challenge names", status, "200"))
        }
        (HttpTarget::WellKnownMetadata { last: true, .. }, _, 300..400) => j.doubt(discovery_rule(j), REDIRECTED),
        (HttpTarget::WellKnownMetadata { last: true, .. }, ..) => on_no_metadata(j),
        (_, Some(oddity @ (Oddity::NoCredentials | Oddity::InvalidCredentials)), _)
            if j.connection.link.access == Access::Bearer =>
        {
            on_stranger(j, stream, oddity, status);
            match (status, oddity) {
                (401, Oddity::NoCredentials) => on_challenge(j, headers),
                (401, _) => on_later_challenge(j, headers),
                _ => {}
            }
        }
        _ => {}
    }
}

fn wrong(what: &str, status: u16, expected: &str) -> Breach {
    breach(format!("The server answered {what} with HTTP {status}, not {expected}.")).at("status")
}

/// The refusal which shows that the server should not have served this request either.
///
/// With no token, a server may serve a part of what it has, though no session that takes a token to open. With a
/// false one it may serve nothing.
pub(super) fn precedent(j: &Judge, stream: &Stream) -> Option<Mark> {
    let (refused, mark) = j.server.auth.refused?;
    let is_proof = stream.oddity == Some(Oddity::InvalidCredentials)
        || refused == Oddity::NoCredentials && stream.session.is_some();
    is_proof.then_some(mark)
}

fn on_stranger(j: &mut Judge, stream: &Stream, oddity: Oddity, status: u16) {
    let rule = if oddity == Oddity::NoCredentials { &MISSING_401 } else { &INVALID_401 };
    if status >= 300 {
        if j.server.auth.refused.is_none_or(|(refused, _)| refused != Oddity::NoCredentials) {
            j.server.auth.refused = Some((oddity, j.mark));
        }
        j.check(rule, status == 401, || wrong(oddity.describe(), status, "401"));
        if oddity == Oddity::InvalidCredentials {
            j.pass(&TOKEN_VALIDATED);
        }
    } else if let Some(proof) = precedent(j, stream) {
        j.fail(&TOKEN_VALIDATED, wrong(oddity.describe(), status, "401, although it refuses others").citing([proof]));
    } else {
        j.doubt(rule, "The server answers without a valid token, so it may not be protected.");
    }
}

fn discovery_rule(j: &Judge) -> &'static Rule {
    if j.applies(&METADATA_DISCOVERABLE) { &METADATA_DISCOVERABLE } else { &METADATA_SERVED }
}

/// A server may have a scheme of its own, such as fixed tokens, and is then only advised to follow this one.
fn on_no_metadata(j: &mut Judge) {
    let found = breach("The server asks for a token, but publishes no resource metadata that says where to get one.");
    j.fail(discovery_rule(j), found.citing(j.server.auth.challenge.map(|(mark, _)| mark)).at_most(Level::Should));
}

fn on_challenge(j: &mut Judge, headers: &HeaderMap) {
    let place = http::header::WWW_AUTHENTICATE.as_str();
    let names_metadata = mirror::challenge_parameter(headers, "resource_metadata").is_some();
    j.server.auth.challenge = Some((j.mark, names_metadata));
    let scope = mirror::challenge_parameter(headers, "scope");
    if names_metadata {
        j.pass(&CHALLENGE_NAMES_METADATA);
        j.pass(&METADATA_DISCOVERABLE);
        j.check(&CHALLENGE_HAS_SCOPE, scope.is_some(), || breach("The challenge names no scope.").at(place));
    }
    if let Some(scope) = scope {
        j.check(&NO_OFFLINE_ACCESS, scope.split(' ').all(|scope| scope != "offline_access"), || {
            breach("The challenge asks for `offline_access`.").at(place)
        });
    }
}

/// A client whose token has expired needs the metadata as much as a new one does.
fn on_later_challenge(j: &mut Judge, headers: &HeaderMap) {
    if let Some((mark, true)) = j.server.auth.challenge {
        j.check(&CHALLENGE_NAMES_METADATA, mirror::challenge_parameter(headers, "resource_metadata").is_some(), || {
            let text = "The 401 for a missing token names the resource metadata, but that for an invalid one does not.";
            breach(text).at(http::header::WWW_AUTHENTICATE.as_str()).citing([mark])
        });
    }
}

pub(crate) fn on_metadata(j: &mut Judge, stream: &Stream, metadata: &Value) {
    // A site may answer every path with its home page.
    if let HttpTarget::WellKnownMetadata { last, .. } = stream.target
        && !metadata.is_object()
    {
        if last {
            on_no_metadata(j);
        }
        return;
    }
    if !j.check(&METADATA_SERVED, metadata["resource"].is_string(), || {
        breach("The resource metadata has no `resource`.").at("/resource")
    }) {
        return;
    }
    j.pass(&METADATA_DISCOVERABLE);
    if let Some((mark, false)) = j.server.auth.challenge {
        j.fail(
            &CHALLENGE_NAMES_METADATA,
            breach("The server has resource metadata, but its 401 does not name it.").citing([mark]),
        );
    }
    let has_server = wire::items(&metadata["authorization_servers"]).iter().any(Value::is_string);
    j.check(&METADATA_NAMES_SERVER, has_server, || {
        breach("The resource metadata names no authorization server.").at("/authorization_servers")
    });
    let asks_offline = wire::items(&metadata["scopes_supported"]).iter().any(|scope| scope == "offline_access");
    j.check(&NO_OFFLINE_ACCESS, !asks_offline, || {
        breach("The resource metadata lists `offline_access`.").at("/scopes_supported")
    });
}
