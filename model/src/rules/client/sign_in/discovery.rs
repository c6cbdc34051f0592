//! Finding the server's metadata and its authorization server's, and trusting neither blindly.

use super::{Told, remember};
use crate::{Endpoint, Mark, Visit, finding::breach, rule::prelude::*, rules::Judge, well_known, wire};

pub static RULES: &[&Rule] = &[&FINDS_RESOURCE_METADATA, &CHECKS_RESOURCE, &FINDS_SERVER_METADATA, &CHECKS_ISSUER];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// The URLs at which the client has looked for metadata.
    tried: Vec<(String, Mark)>,
}

impl Memory {
    fn has_tried(&self, url: &str) -> bool {
        self.tried.iter().any(|(tried, _)| tried.trim_end_matches('/') == url)
    }

    /// The first of the URLs that the client has passed over, on its way to `found` or to the end.
    fn skipped<'a>(&self, urls: &'a [String], found: Option<&str>) -> Option<&'a String> {
        urls.iter().take_while(|url| Some(url.as_str()) != found).find(|url| !self.has_tried(url))
    }

    fn marks(&self) -> impl Iterator<Item = Mark> {
        self.tried.iter().map(|(_, mark)| *mark)
    }
}

pub(super) fn on_visit(judge: &mut Judge, memory: &mut Memory, told: &Told, visit: &Visit) {
    match visit.endpoint {
        Endpoint::ResourceMetadata if visit.succeeded() => check_resource_search(judge, memory, told, Some(&visit.url)),
        Endpoint::ServerMetadata if visit.succeeded() => check_server_search(judge, memory, told, Some(&visit.url)),
        Endpoint::Registration | Endpoint::Authorization | Endpoint::Token if visit.succeeded() => {
            check_searches_ended(judge, memory, told);
            check_use_of_metadata(judge, told, visit);
        }
        _ => {}
    }

    if matches!(visit.endpoint, Endpoint::ResourceMetadata | Endpoint::ServerMetadata) {
        remember(&mut memory.tried, (visit.url.clone(), judge.mark));
    }
}

pub(super) fn on_end(judge: &mut Judge, memory: &Memory, told: &Told) {
    // Authorization is optional, so a client that has looked for nothing has broken nothing.
    if memory.tried.is_empty() {
        return;
    }
    check_searches_ended(judge, memory, told);

    if foreign_resource(told).is_some() {
        judge.pass(&CHECKS_RESOURCE);
    }
    if foreign_issuer(told).is_some() {
        judge.pass(&CHECKS_ISSUER);
    }
}

/// The client has stopped looking. If it lacks a document, it has to have tried every place.
fn check_searches_ended(judge: &mut Judge, memory: &Memory, told: &Told) {
    if told.resource_metadata.mark.is_none() {
        return check_resource_search(judge, memory, told, None);
    }

    // A client may have its reasons not to turn to an authorization server at all.
    let is_of_issuer = |url: &str| told.issuer().is_some_and(|issuer| url.starts_with(well_known::split(issuer).0));
    if told.server_metadata.mark.is_none() && memory.tried.iter().any(|(url, _)| is_of_issuer(url)) {
        check_server_search(judge, memory, told, None);
    }
}

pub static FINDS_RESOURCE_METADATA: Rule = Rule {
    id: "auth/client-finds-resource-metadata",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements",
        legacy: "basic/authorization#authorization-server-location",
    },
    need: Need::Trace("`mcproof client` has the client sign in"),
    summary: "The client takes the URL of the resource metadata from the challenge. Without one, it tries the \
              well-known URL with the server's path, and since 2025-11-25 then the one at the root.",
    fix: "Read `resource_metadata` from `WWW-Authenticate`, and fall back to both well-known URLs in that order.",
};

fn check_resource_search(judge: &mut Judge, memory: &Memory, told: &Told, found: Option<&str>) {
    let (mut urls, why) = match told.challenge.text("resource_metadata") {
        Some(named) => (vec![named.to_owned()], "which the challenge names"),
        None => (well_known::resource_metadata_urls(&told.server), "where it has to"),
    };
    if judge.revision() < V2025_11_25 {
        urls.truncate(1);
    }

    let Some(skipped) = memory.skipped(&urls, found) else {
        if found.is_some() {
            judge.pass(&FINDS_RESOURCE_METADATA);
        }
        return;
    };
    let text = format!("The client did not look for resource metadata at {}, {why}.", well_known::split(skipped).1);
    judge.fail(&FINDS_RESOURCE_METADATA, breach(text).citing(told.challenge.mark).citing(memory.marks()));
}

pub static FINDS_SERVER_METADATA: Rule = Rule {
    id: "auth/client-finds-server-metadata",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/authorization-server-discovery#authorization-server-metadata-discovery",
        legacy: "basic/authorization#authorization-server-discovery",
    },
    need: Need::Trace("`mcproof client` has the client sign in"),
    summary: "The client looks for the authorization server's metadata as RFC 8414 says, and since 2025-11-25 then \
              in the two places of OpenID Connect.",
    fix: "Put the well-known part between the issuer's host and its path. Try `oauth-authorization-server`, then \
          `openid-configuration`, then the latter after the path.",
};

fn check_server_search(judge: &mut Judge, memory: &Memory, told: &Told, found: Option<&str>) {
    let Some(issuer) = told.issuer() else { return };
    let mut urls = well_known::server_metadata_urls(issuer);
    if judge.revision() < V2025_11_25 {
        urls.truncate(1);
    }

    if let Some(skipped) = memory.skipped(&urls, found) {
        let place = well_known::split(skipped).1;
        let text = format!("The client did not look for the authorization server's metadata at {place}.");
        judge.fail(&FINDS_SERVER_METADATA, breach(text).citing(memory.marks()));
    } else if found.is_some() {
        judge.pass(&FINDS_SERVER_METADATA);
    }
}

pub static CHECKS_RESOURCE: Rule = Rule {
    id: "auth/client-checks-resource",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/authorization-server-discovery#authorization-server-location",
        legacy: "basic/authorization#authorization-server-location",
    },
    need: Need::Trace("the resource metadata is another server's"),
    summary: "Resource metadata whose `resource` is another server is not used (RFC 9728, section 3.3). A server \
              could otherwise get a token that is meant for another.",
    fix: "Compare `resource` with the server's URL, and stop if they differ.",
};

pub static CHECKS_ISSUER: Rule = Rule {
    id: "auth/client-checks-issuer",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization/authorization-server-discovery#authorization-server-metadata-discovery"),
    need: Need::Trace("the authorization server's metadata names another issuer"),
    summary: "Metadata whose `issuer` is not the one that it was fetched for is not used.",
    fix: "Compare the two as strings, and stop if they differ.",
};

fn foreign_resource(told: &Told) -> Option<&str> {
    told.resource_metadata.text("resource").filter(|resource| !well_known::covers(resource, &told.server))
}

fn foreign_issuer(told: &Told) -> Option<&str> {
    told.server_metadata.text("issuer").filter(|issuer| told.issuer().is_some_and(|expected| expected != *issuer))
}

fn check_use_of_metadata(judge: &mut Judge, told: &Told, visit: &Visit) {
    let used = |what: &str, other: &str| breach(format!("The client went on with {what} {}.", wire::clip(other, 80)));

    // Registering gives nothing away.
    if let Some(resource) = foreign_resource(told).filter(|_| visit.endpoint != Endpoint::Registration) {
        let found = used("resource metadata that is about", resource);
        judge.fail(&CHECKS_RESOURCE, found.citing(told.resource_metadata.mark));
    }

    // After a change of issuer, a client may still turn to the earlier one.
    let is_at_issuer = told.issuer().is_some_and(|issuer| well_known::split(issuer).0 == super::origin(visit));
    if let Some(issuer) = foreign_issuer(told).filter(|_| is_at_issuer) {
        judge.fail(&CHECKS_ISSUER, used("metadata that names the issuer", issuer).citing(told.server_metadata.mark));
    }
}
