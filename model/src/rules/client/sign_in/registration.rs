//! How a client comes by its id, and shows that it is its own.

use super::{Document, Told, origin, remember};
use crate::{Endpoint, Visit, finding::breach, mirror, rule::prelude::*, rules::Judge, wire};

pub static RULES: &[&Rule] = &[
    &PREFERS_METADATA_DOCUMENT,
    &NAMES_APPLICATION_TYPE,
    &IS_REGISTERED,
    &BINDS_CREDENTIALS,
    &REDIRECT_REGISTERED,
    &AUTHENTICATES,
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    registrations: Vec<Registration>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Registration {
    /// The origin of the authorization server.
    origin: String,
    response: Document,
}

pub(super) fn on_visit(judge: &mut Judge, memory: &mut Memory, told: &Told, visit: &Visit) {
    if visit.endpoint == Endpoint::Registration && visit.succeeded() {
        on_registration(judge, told, visit);
        let registration = Registration { origin: origin(visit).into(), response: Document::of(judge, visit) };
        return remember(&mut memory.registrations, registration);
    }
    if !matches!(visit.endpoint, Endpoint::Authorization | Endpoint::Token) {
        return;
    }

    let id = visit.basic.as_deref().or(visit.param("client_id")).unwrap_or_default();
    let registration = memory.registrations.iter().find(|known| known.response.text("client_id") == Some(id));
    if !check_client_id(judge, memory, registration, visit) {
        return;
    }

    if visit.endpoint == Endpoint::Token {
        check_authentication(judge, registration, told, visit);
    } else {
        check_redirect(judge, registration, visit);
        if id.starts_with("https://") && takes_metadata_documents(told) {
            judge.pass(&PREFERS_METADATA_DOCUMENT);
        }
    }
}

pub static PREFERS_METADATA_DOCUMENT: Rule = Rule {
    id: "auth/client-prefers-metadata-document",
    side: Side::Client,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/client-registration#client-id-metadata-documents",
        legacy: "basic/authorization#client-id-metadata-documents",
    },
    need: Need::Trace("the authorization server takes a URL as a client id"),
    summary: "Where `client_id_metadata_document_supported` is true, the client's id is the URL of its metadata, and \
              it does not register.",
    fix: "Publish the client's metadata at an HTTPS URL, and use that as `client_id`.",
};

pub static NAMES_APPLICATION_TYPE: Rule = Rule {
    id: "auth/client-names-application-type",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization/client-registration#application-type-and-redirect-uri-constraints"),
    need: Need::Trace("the client registers"),
    summary: "A registration has an `application_type`. An OpenID provider otherwise assumes `web`, and refuses a \
              redirect to localhost.",
    fix: "Send `native` for a program on the user's machine, and `web` for a site.",
};

fn takes_metadata_documents(told: &Told) -> bool {
    told.server_metadata.json["client_id_metadata_document_supported"] == true
}

fn on_registration(judge: &mut Judge, told: &Told, visit: &Visit) {
    judge.check(&NAMES_APPLICATION_TYPE, matches!(visit.param("application_type"), Some("native" | "web")), || {
        breach("The client registered with no `application_type` of `native` or `web`.").at("/application_type")
    });

    if takes_metadata_documents(told) {
        let found = breach("The client registered, although the authorization server takes a URL as a client id.");
        judge.fail(&PREFERS_METADATA_DOCUMENT, found.citing(told.server_metadata.mark));
    }
}

pub static IS_REGISTERED: Rule = Rule {
    id: "auth/client-is-registered",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/index#client-registration",
        legacy: "basic/authorization#dynamic-client-registration",
    },
    need: Need::Trace("`mcproof client` has the client sign in"),
    summary: "The client's id is one that it has registered, one that it was given, or the URL of its metadata.",
    fix: "Use the `client_id` of the registration's response, or the credentials that the user has configured.",
};

pub static BINDS_CREDENTIALS: Rule = Rule {
    id: "auth/client-binds-credentials",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization/client-registration#authorization-server-binding"),
    need: Need::Trace("the server changes its authorization server"),
    summary: "Credentials go only to the authorization server that issued them. With another, the client registers \
              anew.",
    fix: "Keep registrations and tokens by `issuer`.",
};

/// Says whether the authorization server knows the client.
fn check_client_id(judge: &mut Judge, memory: &Memory, registration: Option<&Registration>, visit: &Visit) -> bool {
    if let Some(registration) = registration
        && memory.registrations.iter().any(|any| any.origin != origin(visit))
    {
        let is_own = judge.check(&BINDS_CREDENTIALS, registration.origin == origin(visit), || {
            let found = breach("The client used the credentials of one authorization server at another.");
            found.at("/client_id").citing(registration.response.mark)
        });
        if !is_own {
            return false;
        }
    }

    judge.check(&IS_REGISTERED, visit.response["error"] != "invalid_client", || {
        breach("The client signed in with credentials that the authorization server never gave.").at("/client_id")
    })
}

pub static REDIRECT_REGISTERED: Rule = Rule {
    id: "auth/client-redirect-is-registered",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/security-considerations#open-redirection",
        legacy: "basic/authorization#open-redirection",
    },
    need: Need::Trace("the client registers and signs in"),
    summary: "The redirect URI is one that the client has registered, and is on localhost or has HTTPS.",
    fix: "Put the same URI in `redirect_uris` and in `redirect_uri`.",
};

fn check_redirect(judge: &mut Judge, registration: Option<&Registration>, visit: &Visit) {
    let (Some(registration), Some(uri)) = (registration, visit.param("redirect_uri")) else { return };
    let wrong = |complaint: &str| {
        let text = format!("The redirect URI {} {complaint}.", wire::clip(uri, 80));
        breach(text).at("/redirect_uri").citing(registration.response.mark)
    };

    // On loopback, the port may differ from one time to the next.
    let path = |uri| crate::well_known::split(uri).1;
    let fits =
        |known| known == uri || mirror::is_loopback(known) && mirror::is_loopback(uri) && path(known) == path(uri);
    let is_registered = wire::items(&registration.response.json["redirect_uris"]).iter().map(wire::text).any(fits);

    if judge.check(&REDIRECT_REGISTERED, is_registered, || wrong("is not registered"))
        && uri.starts_with("http://")
        && !mirror::is_loopback(uri)
    {
        judge.fail(&REDIRECT_REGISTERED, wrong("has neither HTTPS nor localhost"));
    }
}

pub static AUTHENTICATES: Rule = Rule {
    id: "auth/client-authenticates-as-agreed",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/index#standards-compliance",
        legacy: "basic/authorization#standards-compliance",
    },
    need: Need::Trace("the client asks for a token"),
    summary: "At the token endpoint the client authenticates in the way that it is registered for, or else in one \
              that the metadata lists (OAuth 2.1, section 3.2.1).",
    fix: "Follow `token_endpoint_auth_method` in the registration's response.",
};

fn check_authentication(judge: &mut Judge, registration: Option<&Registration>, told: &Told, visit: &Visit) {
    let used = match (&visit.basic, visit.param("client_secret"), visit.param("client_assertion")) {
        (Some(_), ..) => "client_secret_basic",
        (_, Some(_), _) => "client_secret_post",
        (.., Some(_)) => "private_key_jwt",
        _ => "none",
    };

    let agreement = registration.map_or(&told.server_metadata, |registration| &registration.response);
    let is_agreed = agreement.text("token_endpoint_auth_method") == Some(used)
        || agreement.lists("token_endpoint_auth_methods_supported", used);
    if agreement.mark.is_some() {
        judge.check(&AUTHENTICATES, is_agreed, || {
            let text = format!("The client authenticated by `{used}`, which the authorization server does not take.");
            breach(text).citing(agreement.mark)
        });
    }
}
