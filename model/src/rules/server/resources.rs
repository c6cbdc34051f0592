//! Resources and their templates.

use super::{
    fields,
    listing::{self, Contradiction},
};
use crate::{
    ABSENT, ListKind, Method, Oddity,
    complaints::says_absent,
    finding::breach,
    protocol::{Response, Subject},
    rule::prelude::*,
    rules::Judge,
    shapes::Path,
    template, wire,
};
use serde_json::Value;

/// The beginnings of media types whose data is not text.
const BINARY_TYPES: [&str; 6] =
    ["image/", "audio/", "video/", "application/pdf", "application/zip", "application/octet-stream"];

/// Shorter text may be valid base64 by chance.
const MIN_ENCODED_LENGTH: usize = 64;

pub static RULES: &[&Rule] = &[
    &DECLARED,
    &LIST_ANSWERED,
    &URI_UNIQUE,
    &URI_SYNTAX,
    &TEMPLATE_SYNTAX,
    &BINARY_ENCODED,
    &TEXT_IS_TEXT,
    &LISTED_IS_READABLE,
    &NOT_FOUND_32002,
    &NOT_FOUND_32602,
    &NOT_FOUND_NEVER_EMPTY,
];

pub static DECLARED: Rule = Rule {
    id: "resources/capability-declared",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#capabilities"),
    need: Need::Offer(Capability::Resources),
    summary: "A server that has resources advertises `resources`. Hosts never list them otherwise.",
    fix: "Add `resources: {}` to the capabilities.",
};

pub static LIST_ANSWERED: Rule = Rule {
    id: "resources/list-answered",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY), (Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#capabilities"),
    need: Need::Offer(Capability::Resources),
    summary: "A server that advertises `resources` answers `resources/list`.",
    fix: "Return a list, even an empty one, or drop the capability.",
};

pub static URI_UNIQUE: Rule = Rule {
    id: "resources/uri-unique",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#resource"),
    need: Need::ServerThat("has two resources"),
    summary: "No two listed resources share a URI.",
    fix: "Give each its own URI.",
};

pub static URI_SYNTAX: Rule = Rule {
    id: "resources/uri-rfc3986",
    side: Side::Server,
    levels: &[(Level::Advice, Span(V2024_11_05, V2025_03_26)), (Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#custom-uri-schemes"),
    need: Need::Offer(Capability::Resources),
    summary: "A resource's URI follows RFC 3986. Clients that parse URIs refuse the whole list otherwise.",
    fix: "Give it a scheme, and percent-encode spaces and the like.",
};

pub static TEMPLATE_SYNTAX: Rule = Rule {
    id: "resources/template-syntax",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#resource-templates"),
    need: Need::ServerThat("has a resource template"),
    summary: "`uriTemplate` follows RFC 6570.",
    fix: "Close every brace, and name variables with letters, digits and underscores.",
};

pub static BINARY_ENCODED: Rule = Rule {
    id: "resources/binary-encoded",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#security-considerations"),
    need: Need::ServerThat("has a binary resource"),
    summary: "A resource's `blob` is base64.",
    fix: "Encode the bytes in standard base64.",
};

pub static NOT_FOUND_32602: Rule = Rule {
    id: "resources/not-found-32602",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#error-handling"),
    need: Need::Offer(Capability::Resources),
    summary: "Reading a resource that does not exist draws error -32602. The older -32002 is retired.",
    fix: "Raise -32602 for stateless requests.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if response.request.method != Method::ReadResource {
        return;
    }

    let uri = response.request.name.as_str();
    if response.request.oddity.is_none() && judge.connection.catalog.item(ListKind::Resources, uri).is_some() {
        on_listed_read(judge, response, uri);
    }

    if is_retired_not_found(judge, response) {
        judge.fail(&NOT_FOUND_32602, response.instead_of("error -32602"));
    } else if response.is(Oddity::UnknownResource) {
        on_missing_read(judge, response, uri);
    }
}

pub static LISTED_IS_READABLE: Rule = Rule {
    id: "resources/listed-is-readable",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#reading-resources"),
    need: Need::Offer(Capability::Resources),
    summary: "A resource that is listed can be read.",
    fix: "Serve every URI that you list, or stop listing it.",
};

fn on_listed_read(judge: &mut Judge, response: &Response, uri: &str) {
    if response.result().is_some() {
        return judge.pass(&LISTED_IS_READABLE);
    }

    // The error may be due to the client's answer to a question. A resource is reported only at its first read.
    let has_been_read = judge.memory.connection.sightings.has_seen(&Subject::Resource(uri.into()));
    if response.error().is_some() && response.request.given.is_none() && !has_been_read {
        let message = format!("{uri:?} is listed, but reading it drew {}.", response.describe());
        let found = Contradiction { rule: &LISTED_IS_READABLE, kind: ListKind::Resources, is_listed: true, message };
        listing::suspect(judge, response.request, found);
    }
}

/// With the code of the legacy era, a stateless server says itself that the resource does not exist.
pub(super) fn is_retired_not_found(judge: &Judge, response: &Response) -> bool {
    let is_read = response.request.method == Method::ReadResource && !response.request.is_malformed();
    judge.is_modern() && is_read && response.code() == Some(wire::RESOURCE_NOT_FOUND)
}

pub static NOT_FOUND_32002: Rule = Rule {
    id: "resources/not-found-32002",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#error-handling"),
    need: Need::Offer(Capability::Resources),
    summary: "Reading a resource that does not exist draws error -32002.",
    fix: "Raise -32002 in sessions of this revision.",
};

pub static NOT_FOUND_NEVER_EMPTY: Rule = Rule {
    id: "resources/not-found-never-empty",
    side: Side::Server,
    levels: &[(Level::Advice, Span::LEGACY), (Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#error-handling"),
    need: Need::Offer(Capability::Resources),
    summary: "A resource that does not exist is not answered with empty `contents`, which would say that it exists.",
    fix: "Raise an error instead.",
};

fn on_missing_read(judge: &mut Judge, response: &Response, uri: &str) {
    let catalog = &judge.connection.catalog;

    // A template may stand for any value, so there the server has to say itself that this one does not exist.
    let fits_template = catalog.keys(ListKind::Templates).any(|listed| template::may_expand_to(listed, uri));
    let is_called_absent = response.complaint().is_some_and(|words| says_absent(words) && words.contains(ABSENT));
    if fits_template && !is_called_absent {
        return;
    }

    // Beneath a listed resource, a server may serve more than it lists.
    let result = response.complete();
    let is_empty = result.is_some_and(|result| result["contents"].as_array().is_some_and(Vec::is_empty));
    let is_beneath_listed = catalog.keys(ListKind::Resources).any(|listed| uri.starts_with(listed));
    if is_beneath_listed && result.is_some() && !is_empty {
        return;
    }

    judge.check(&NOT_FOUND_NEVER_EMPTY, !is_empty, || {
        breach("The server answered a read of a resource that does not exist with empty `contents`.")
            .at("/result/contents")
    });

    let is_reported = is_empty && judge.is_modern();
    if !is_reported && (result.is_some() || response.error().is_some()) {
        judge.expect_code(&NOT_FOUND_32002, response, wire::RESOURCE_NOT_FOUND);
        judge.expect_code(&NOT_FOUND_32602, response, wire::INVALID_PARAMS);
    }
}

pub static TEXT_IS_TEXT: Rule = Rule {
    id: "resources/text-is-text",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#textresourcecontents"),
    need: Need::ServerThat("has a binary resource"),
    summary: "Binary data travels as `blob`, not as `text`, in which its bytes are lost.",
    fix: "Read the file as bytes, and return them in base64 as `blob`.",
};

pub(super) fn on_contents(judge: &mut Judge, contents: &Value, path: &Path) {
    let media_type = wire::text(&contents["mimeType"]);
    if !BINARY_TYPES.iter().any(|kind| media_type.starts_with(kind)) || media_type.contains("xml") {
        return;
    }

    // A type may be wrong, or a guess, so the text itself has to show it.
    let text = wire::text(&contents["text"]);
    let is_encoded =
        !media_type.starts_with("application/") && text.len() >= MIN_ENCODED_LENGTH && fields::is_base64(text);
    let is_raw = text.contains(['\0', char::REPLACEMENT_CHARACTER]);

    judge.check(&TEXT_IS_TEXT, !is_encoded && !is_raw, || {
        breach(format!("A resource of the type {media_type:?} has its bytes in `text`.")).at(path.child("text"))
    });
}
