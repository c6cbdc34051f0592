//! Which server a token is asked for, and where it goes.

use super::{Told, origin, remember};
use crate::{Endpoint, Mark, Visit, finding::breach, rule::prelude::*, rules::Judge, well_known, wire};

pub static RULES: &[&Rule] = &[&SENDS_RESOURCE, &SENDS_OWN_TOKEN, &KEEPS_TOKENS];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    issued: Vec<Tokens>,
}

/// A response of the token endpoint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Tokens {
    access: String,
    refresh: String,
    /// The origin of the authorization server.
    origin: String,
    mark: Mark,
}

pub(super) fn on_visit(judge: &mut Judge, memory: &mut Memory, told: &Told, visit: &Visit) {
    match visit.endpoint {
        Endpoint::Mcp => return check_bearer(judge, memory, visit),
        Endpoint::Authorization | Endpoint::Token => check_resource(judge, told, visit),
        _ => {}
    }
    check_destination(judge, memory, visit);

    if visit.endpoint == Endpoint::Token && visit.succeeded() {
        let [access, refresh] = ["access_token", "refresh_token"].map(|name| wire::text(&visit.response[name]).into());
        remember(&mut memory.issued, Tokens { access, refresh, origin: origin(visit).into(), mark: judge.mark });
    }
}

pub static SENDS_RESOURCE: Rule = Rule {
    id: "auth/client-sends-resource",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/index#resource-parameter-implementation",
        legacy: "basic/authorization#resource-parameter-implementation",
    },
    need: Need::Trace("`mcproof client` has the client sign in"),
    summary: "Every authorization request and token request has a `resource` that is the server's URI, so that the \
              token is of no use elsewhere.",
    fix: "Send the `resource` of the resource metadata in both, and when you refresh.",
};

fn check_resource(judge: &mut Judge, told: &Told, visit: &Visit) {
    let request = if visit.endpoint == Endpoint::Token { "A token request" } else { "An authorization request" };
    let wrong = |complaint: &str| breach(format!("{request} {complaint}.")).at("/resource");

    let Some(resource) = visit.param("resource") else {
        return judge.fail(&SENDS_RESOURCE, wrong("has no `resource`"));
    };

    // If the metadata is about another server, the fault is to have used it.
    let is_right = well_known::covers(resource, &told.server) && !resource.contains('#');
    if is_right || told.resource_metadata.text("resource") != Some(resource) {
        judge.check(&SENDS_RESOURCE, is_right, || wrong("has a `resource` that is not the server's URI"));
    }
}

pub static SENDS_OWN_TOKEN: Rule = Rule {
    id: "auth/client-sends-issued-token",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/index#token-handling",
        legacy: "basic/authorization#token-handling",
    },
    need: Need::Trace("`mcproof client` has the client sign in"),
    summary: "The server gets no token but an access token from its own authorization server.",
    fix: "Keep tokens by server, and send `access_token` exactly as it came.",
};

fn check_bearer(judge: &mut Judge, memory: &Memory, visit: &Visit) {
    let Some(bearer) = &visit.bearer else { return };

    judge.check(&SENDS_OWN_TOKEN, memory.issued.iter().any(|tokens| tokens.access == *bearer), || {
        let found =
            breach("The client sent the server a token that is not an access token of its authorization server.");
        found.at("authorization").citing(memory.issued.last().map(|tokens| tokens.mark))
    });
}

pub static KEEPS_TOKENS: Rule = Rule {
    id: "auth/client-keeps-tokens",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/security-considerations#token-theft",
        legacy: "basic/authorization#token-theft",
    },
    need: Need::Trace("a client that has a token is sent to another origin"),
    summary: "A token goes only to the server that it is for, and to the authorization server that issued it.",
    fix: "Add `Authorization` only to requests for the server's origin, after a redirect too. Drop the tokens \
          when the issuer changes.",
};

fn check_destination(judge: &mut Judge, memory: &Memory, visit: &Visit) {
    if origin(visit) == well_known::split(&visit.server).0 {
        return;
    }

    let sent = [visit.bearer.as_deref(), visit.param("refresh_token"), visit.param("access_token")];
    for tokens in memory.issued.iter().filter(|tokens| tokens.origin != origin(visit)) {
        let is_sent = sent.into_iter().flatten().any(|token| token == tokens.access || token == tokens.refresh);
        judge.check(&KEEPS_TOKENS, !is_sent, || {
            let found = breach("The client sent a token to an origin that is neither its server nor its issuer.");
            found.citing([tokens.mark])
        });
    }
}
