//! The server's side of authorization: refusing a request without a valid token, and saying where to get one.

use super::{refusals::Refusal, resource_metadata, sessions, sign_in, streams::wrong_answer};
use crate::{
    Access, Credentials, HttpTarget, Mark, Oddity,
    finding::{Breach, breach},
    mirror,
    protocol::Stream,
    rule::prelude::*,
    rules::Judge,
    wire,
};
use http::{HeaderMap, header::WWW_AUTHENTICATE};
use serde_json::Value;

/// A client follows a redirect, but mcproof never leaves the origin that it was given.
pub(super) const REDIRECTED: &str = "The metadata is behind a redirect that mcproof does not follow.";

const UNPROTECTED: &str = "The server answers without a valid token, so it may not be protected.";

pub static RULES: &[&Rule] = &[
    &MISSING_401,
    &INVALID_401,
    &TOKEN_VALIDATED,
    &AUDIENCE_CHECKED,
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

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    /// The first request that was refused for having no token, or else the latest for having a false one.
    refused: Option<(Oddity, Mark)>,
    /// The latest 401 for a missing token.
    challenge: Option<Challenge>,
    /// The latest challenge or metadata which shows that the server uses OAuth, and not a scheme of its own.
    oauth: Option<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Challenge {
    mark: Mark,
    names_metadata: bool,
}

impl ServerMemory {
    pub fn has_refused(&self) -> bool {
        self.refused.is_some()
    }
}

pub(super) fn has_token(judge: &Judge) -> bool {
    judge.connection.link.access == Access::Bearer
}

/// Whether the server is known to use OAuth, and the client has a token for it.
pub(super) fn binds(judge: &Judge) -> bool {
    has_token(judge) && judge.memory.server.authorization.oauth.is_some()
}

fn names_metadata(headers: &HeaderMap) -> bool {
    mirror::challenge_parameter(headers, "resource_metadata").is_some()
}

/// Notes whether the headers of a response show that the server uses OAuth.
pub(crate) fn note_challenge(judge: &mut Judge, headers: &HeaderMap) {
    if names_metadata(headers) {
        judge.memory.server.authorization.oauth = Some(judge.mark);
    }
}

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
    match (&stream.target, status) {
        (HttpTarget::NamedMetadata(_) | HttpTarget::WellKnownMetadata { last: true, .. }, 201..300) => {
            on_metadata_absent(judge, &stream.target, status, judge.mark);
        }
        (HttpTarget::NamedMetadata(_), 300..400) => judge.doubt(&METADATA_SERVED, REDIRECTED),
        (HttpTarget::WellKnownMetadata { last: true, .. }, 300..400) => judge.doubt(discovery_rule(judge), REDIRECTED),
        _ => {}
    }

    let Some(oddity) = stream.oddity else { return };
    if !oddity.is_about_credentials() || !has_token(judge) {
        return;
    }

    if stream.quirks.credentials.is_forged() {
        on_forged_token(judge, stream, status);
    } else if stream.is_served() {
        on_stranger_served(judge, stream, oddity, status);
    } else if status == 401 && oddity == Oddity::NoCredentials {
        on_challenge(judge, headers);
    } else if status == 401 && oddity == Oddity::InvalidCredentials {
        on_later_challenge(judge, headers, "an invalid one");
    }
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

pub static AUDIENCE_CHECKED: Rule = Rule {
    id: "auth/audience-checked",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization#token-handling"),
    need: Need::MockIssuer,
    summary: "A token that was issued for another resource is refused. Any other server of the same issuer could \
              otherwise use its users' tokens here.",
    fix: "Have the verifier compare `aud` with the `resource` in your metadata.",
};

fn on_forged_token(judge: &mut Judge, stream: &Stream, status: u16) {
    let (rule, what) = match stream.quirks.credentials {
        Credentials::OtherAudience => (&AUDIENCE_CHECKED, "a token for another audience"),
        Credentials::Expired => (&TOKEN_VALIDATED, "an expired token"),
        _ => (&TOKEN_VALIDATED, "an unsigned token"),
    };

    if matches!(status, 401 | 403) {
        return judge.pass(rule);
    }
    // A server that serves a made-up token has one fault, and not four.
    let takes_any =
        judge.ledger.findings().iter().any(|found| found.rule == &TOKEN_VALIDATED && found.facet.is_empty());
    if let Some(proof) = precedent(judge, stream).filter(|_| stream.is_served() && !takes_any) {
        let found = wrong_answer(&format!("a request with {what}"), status, "401");
        judge.fail(rule, found.citing(proof).facet(what));
    }
}

/// The events which show that the server should not have served this request either.
///
/// With no token, a server may serve a part of what it has, though no session that takes a token to open. With a
/// false one it may serve nothing. Only a scheme of its own may let the id of a session stand for the token.
pub(super) fn precedent(judge: &Judge, stream: &Stream) -> Option<Vec<Mark>> {
    let memory = &judge.memory.server.authorization;
    let (refused, refusal) = memory.refused?;
    if !judge.applies(&TOKEN_VALIDATED) {
        return None;
    }

    let has_false_token = stream.oddity == Some(Oddity::InvalidCredentials);
    let is_in_session = stream.session.is_some() || matches!(stream.target, HttpTarget::Messages(_));

    if is_in_session && (has_false_token || refused == Oddity::NoCredentials) {
        Some(vec![refusal, memory.oauth?])
    } else if has_false_token {
        Some(vec![refusal])
    } else {
        None
    }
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
    if let Some(proof) = precedent(judge, stream) {
        let found = wrong_answer(oddity.describe(), status, "401, although it refuses others");
        judge.fail(&TOKEN_VALIDATED, found.citing(proof).citing(sessions::opening(judge, stream)));
    } else if oddity == Oddity::NoCredentials {
        judge.doubt(&MISSING_401, UNPROTECTED);
    } else if oddity == Oddity::InvalidCredentials {
        judge.doubt(&INVALID_401, UNPROTECTED);
    }
}

/// A request was refused for its credentials. `wrong` is the breach, unless the rule allows the status.
pub(super) fn on_refusal(judge: &mut Judge, refusal: &Refusal, rule: &'static Rule, wrong: Option<Breach>) {
    if !has_token(judge) {
        return;
    }

    // A server may open sessions for anyone, and ask for a token only for some of what is done in them.
    let is_precedent = match refusal.oddity {
        Oddity::NoCredentials => refusal.session.is_none(),
        oddity => oddity == Oddity::InvalidCredentials,
    };
    let memory = &mut judge.memory.server.authorization;
    if is_precedent && !matches!(memory.refused, Some((Oddity::NoCredentials, _))) {
        memory.refused = Some((refusal.oddity, refusal.head));
    }

    match refusal.oddity {
        Oddity::NoCredentials => judge.pass(sign_in::authentication_rule(judge)),
        Oddity::InvalidCredentials => judge.pass(&TOKEN_VALIDATED),
        _ => {}
    }

    // The statuses are those of OAuth, which a server is only advised to use.
    match (wrong, judge.memory.server.authorization.oauth) {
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
pub(super) fn on_metadata_absent(judge: &mut Judge, target: &HttpTarget, status: u16, head: Mark) {
    match target {
        HttpTarget::NamedMetadata(_) => {
            let found = wrong_answer("a request for the metadata that its challenge names", status, "200");
            judge.fail(&METADATA_SERVED, found.citing([head]));
        }
        HttpTarget::WellKnownMetadata { last: true, .. } => on_no_metadata(judge),
        _ => {}
    }
}

/// A server may have a scheme of its own, such as fixed tokens, and is then only advised to follow this one.
fn on_no_metadata(judge: &mut Judge) {
    let challenge = judge.memory.server.authorization.challenge.map(|challenge| challenge.mark);
    let found = breach("The server asks for a token, but publishes no resource metadata that says where to get one.");
    judge.fail(discovery_rule(judge), found.citing(challenge).at_most(Level::Should));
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
    on_later_challenge(judge, headers, "a later request");

    let names_metadata = names_metadata(headers);
    judge.memory.server.authorization.challenge = Some(Challenge { mark: judge.mark, names_metadata });

    let place = WWW_AUTHENTICATE.as_str();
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
    let Some(Challenge { mark, names_metadata: true }) = judge.memory.server.authorization.challenge else { return };

    judge.check(&CHALLENGE_NAMES_METADATA, names_metadata(headers), || {
        let text = format!("The 401 for a missing token names the resource metadata, but that for {what} does not.");
        breach(text).at(WWW_AUTHENTICATE.as_str()).citing([mark])
    });
}

pub(super) fn on_metadata(judge: &mut Judge, stream: &Stream, metadata: &Value) {
    if metadata["resource"].is_string() || metadata["token_endpoint"].is_string() {
        judge.memory.server.authorization.oauth = Some(judge.mark);
    }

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

    if let Some(Challenge { mark, names_metadata: false }) = judge.memory.server.authorization.challenge {
        let found = breach("The server has resource metadata, but its 401 does not name it.");
        judge.fail(&CHALLENGE_NAMES_METADATA, found.citing([mark]));
    }

    resource_metadata::on_issuers(judge, metadata);

    let lists_offline = wire::items(&metadata["scopes_supported"]).iter().any(|scope| scope == "offline_access");
    judge.check(&NO_OFFLINE_ACCESS, !lists_offline, || {
        breach("The resource metadata lists `offline_access`.").at("/scopes_supported")
    });
}
