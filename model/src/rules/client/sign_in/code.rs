//! What keeps an authorization code from being stolen or planted: PKCE, `state` and `iss`.

use super::{Told, remember};
use crate::{
    Endpoint, Mark, Visit,
    finding::{Breach, breach},
    rule::prelude::*,
    rules::Judge,
};

pub static RULES: &[&Rule] = &[&USES_PKCE, &VERIFIES_PKCE_SUPPORT, &VERIFIES_STATE, &VALIDATES_ISS];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    grants: Vec<Grant>,
    has_redeemed: bool,
}

/// An authorization request, and the code that it drew.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Grant {
    code: String,
    /// The challenge, if its method is S256.
    challenge: Option<String>,
    flaw: Option<Flaw>,
    mark: Mark,
}

/// Why a client has to discard an authorization response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Flaw {
    WrongState,
    MissingIssuer,
    WrongIssuer,
}

impl Flaw {
    fn of(told: &Told, visit: &Visit) -> Option<Self> {
        let metadata = &told.server_metadata;
        if visit.param("state").is_some() && visit.response["state"] != visit.params["state"] {
            return Some(Self::WrongState);
        }

        match visit.response["iss"].as_str() {
            Some(issuer) if metadata.text("issuer").is_some_and(|known| known != issuer) => Some(Self::WrongIssuer),
            None if metadata.json["authorization_response_iss_parameter_supported"] == true => {
                Some(Self::MissingIssuer)
            }
            _ => None,
        }
    }

    fn rule(self) -> &'static Rule {
        if self == Self::WrongState { &VERIFIES_STATE } else { &VALIDATES_ISS }
    }

    fn breach(self) -> Breach {
        let (facet, complaint) = match self {
            Self::WrongState => ("state", "had another `state` than its request"),
            Self::MissingIssuer => ("missing", "lacked the `iss` that the metadata promises"),
            Self::WrongIssuer => ("wrong", "had an `iss` that is not exactly the issuer"),
        };
        breach(format!("The client redeemed a code whose response {complaint}.")).facet(facet)
    }
}

pub static USES_PKCE: Rule = Rule {
    id: "auth/client-uses-pkce",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/security-considerations#authorization-code-protection",
        legacy: "basic/authorization#security-considerations",
    },
    need: Need::Trace("`mcproof client` has the client sign in"),
    summary: "An authorization request has a PKCE challenge, since 2025-11-25 of the method S256, and the token \
              request has its verifier.",
    fix: "Send `code_challenge` with `code_challenge_method=S256`, and keep the verifier for the token request.",
};

pub static VERIFIES_PKCE_SUPPORT: Rule = Rule {
    id: "auth/client-verifies-pkce-support",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/security-considerations#authorization-code-protection",
        legacy: "basic/authorization#authorization-code-protection",
    },
    need: Need::Trace("the authorization server's metadata does not list PKCE"),
    summary: "The client refuses to sign in where the metadata lacks `code_challenge_methods_supported`. Such a \
              server would ignore the challenge.",
    fix: "Stop if the member is absent, and not only if it lacks S256.",
};

pub static VERIFIES_STATE: Rule = Rule {
    id: "auth/client-verifies-state",
    side: Side::Client,
    levels: &[(Level::Should, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/security-considerations#open-redirection",
        legacy: "basic/authorization#open-redirection",
    },
    need: Need::Trace("an authorization response has a wrong `state`"),
    summary: "An authorization request has a `state`, and a response with another is discarded.",
    fix: "Send a random `state`, and compare it before you redeem the code.",
};

pub static VALIDATES_ISS: Rule = Rule {
    id: "auth/client-validates-iss",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization/index#authorization-response-validation"),
    need: Need::Trace("an authorization response has a wrong `iss`"),
    summary: "A code is redeemed only if `iss` equals the issuer as a string, or is absent and was not promised. \
              That stops one authorization server from passing for another.",
    fix: "Keep the issuer with the verifier, and compare it without normalizing either.",
};

pub(super) fn on_visit(judge: &mut Judge, memory: &mut Memory, told: &Told, visit: &Visit) {
    if visit.endpoint == Endpoint::Authorization && visit.succeeded() {
        on_authorization(judge, memory, told, visit);
    } else if visit.endpoint == Endpoint::Token
        && let Some(grant) = memory.grants.iter().find(|grant| visit.param("code") == Some(&grant.code))
    {
        memory.has_redeemed = true;
        on_redemption(judge, grant, visit);
    }
}

fn lacks_pkce(told: &Told) -> bool {
    told.server_metadata.mark.is_some() && told.server_metadata.json["code_challenge_methods_supported"].is_null()
}

fn on_authorization(judge: &mut Judge, memory: &mut Memory, told: &Told, visit: &Visit) {
    let is_s256 = visit.param("code_challenge_method") == Some("S256");

    if lacks_pkce(told) {
        let found = breach("The client signed in, although the metadata lacks `code_challenge_methods_supported`.");
        judge.fail(&VERIFIES_PKCE_SUPPORT, found.citing(told.server_metadata.mark));
    } else if visit.param("code_challenge").is_none() {
        judge.fail(&USES_PKCE, breach("An authorization request has no PKCE challenge.").at("/code_challenge"));
    } else if !is_s256 && judge.revision() >= V2025_11_25 {
        judge.fail(&USES_PKCE, breach("The method of a PKCE challenge is not S256.").at("/code_challenge_method"));
    }

    if visit.param("state").is_none() {
        judge.fail(&VERIFIES_STATE, breach("An authorization request has no `state`.").at("/state"));
    }

    if let Some(code) = visit.response["code"].as_str() {
        let challenge = visit.param("code_challenge").filter(|_| is_s256).map(String::from);
        let grant = Grant { code: code.into(), challenge, flaw: Flaw::of(told, visit), mark: judge.mark };
        remember(&mut memory.grants, grant);
    }
}

fn on_redemption(judge: &mut Judge, grant: &Grant, visit: &Visit) {
    if let Some(flaw) = grant.flaw {
        judge.fail(flaw.rule(), flaw.breach().citing([grant.mark]));
    }

    if let Some(challenge) = &grant.challenge {
        judge.check(&USES_PKCE, visit.param("code_verifier") == Some(challenge), || {
            let found = breach("A token request lacks the verifier that fits the PKCE challenge.");
            found.at("/code_verifier").citing([grant.mark]).facet("verifier")
        });
    }
}

pub(super) fn on_end(judge: &mut Judge, memory: &Memory, told: &Told) {
    if lacks_pkce(told) && memory.grants.is_empty() {
        judge.pass(&VERIFIES_PKCE_SUPPORT);
    }

    if !memory.has_redeemed {
        memory.grants.iter().filter_map(|grant| grant.flaw).for_each(|flaw| judge.pass(flaw.rule()));
    }
}
