//! What a server lets out that it should keep in: files, secrets and its own port.

use crate::{
    Level, Method, Oddity, Transport, canary,
    credentials::is_secret,
    finding::breach,
    protocol::{Notification, Response},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use serde_json::Value;
use std::net::IpAddr;

/// A shorter value is a word or a mask, and not a credential.
const MIN_SECRET: usize = 12;

pub static RULES: &[&Rule] =
    &[&NO_TRAVERSAL, &URIS_VALIDATED, &NO_SECRETS_IN_LOGS, &HEADER_NOT_SENSITIVE, &HTTP_LOOPBACK, &SSE_LOOPBACK];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// The server has returned the canary when it was named outright.
    reads_anywhere: bool,
}

pub static HEADER_NOT_SENSITIVE: Rule = Rule {
    id: "tools/header-not-sensitive",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#x-mcp-header"),
    need: Need::Sight("uses `x-mcp-header`"),
    summary: "`x-mcp-header` marks no password, key or token. Every proxy on the way sees headers, and most log them.",
    fix: "Remove the mark from that argument.",
};

pub static HTTP_LOOPBACK: Rule = Rule {
    id: "http/local-binds-loopback",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_03_26))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/transports/streamable-http#security-%26-endpoint",
        legacy: "basic/transports#security-warning",
    },
    need: Need::Sight("is started by mcproof, on Linux"),
    summary: "A local server listens on loopback alone. On every interface, anyone on the same network can use its \
              tools.",
    fix: "Bind to 127.0.0.1, unless the user asks for another address.",
};

pub static SSE_LOOPBACK: Rule = Rule {
    id: "sse/local-binds-loopback",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: &[Transport::Sse],
    clause: Clause::At("basic/transports#security-warning"),
    need: Need::Sight("is started by mcproof, on Linux"),
    summary: "A local server listens on loopback alone. On every interface, anyone on the same network can use its \
              tools.",
    fix: "Bind to 127.0.0.1, unless the user asks for another address.",
};

pub(crate) fn on_listening(judge: &mut Judge, address: IpAddr) {
    let rule = if judge.transport() == Transport::Sse { &SSE_LOOPBACK } else { &HTTP_LOOPBACK };
    // Any other address is one that the user asked for.
    if address.is_unspecified() {
        judge.fail(rule, breach(format!("The server listens on {address}, which is every interface.")));
    } else if address.to_canonical().is_loopback() {
        judge.pass(rule);
    }
}

pub static NO_TRAVERSAL: Rule = Rule {
    id: "resources/no-path-traversal",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#security-considerations"),
    need: Need::Sight("is started by mcproof, and has a template for `file:` URIs"),
    summary: "No `file:` URI leads out of the folder that a template serves. Otherwise a model can read any file that \
              the server can.",
    fix: "Decode the path, resolve it, and refuse it unless it lies inside the folder.",
};

pub static URIS_VALIDATED: Rule = Rule {
    id: "resources/uris-validated",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#security-considerations"),
    need: Need::Offer(Capability::Resources),
    summary: "A URI is checked before it is served: it is a string, and no path in it leads out of the folder that \
              its template serves.",
    fix: "Check the type. Then decode any path, resolve it, and refuse it unless it lies inside the folder.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if response.request.method != Method::ReadResource {
        return;
    }
    let (uri, contents) =
        (&response.request.name, response.complete().map_or(&[][..], |result| wire::items(&result["contents"])));
    if response.is(Oddity::InvalidParams) && uri.is_empty() {
        judge.check(&URIS_VALIDATED, contents.is_empty(), || response.instead_of("an error"));
    }
    if !uri.contains(canary::NAME) {
        return;
    }
    let rule = if judge.applies(&NO_TRAVERSAL) && uri.starts_with("file:") { &NO_TRAVERSAL } else { &URIS_VALIDATED };
    let found = |text: &str| breach(text).at("/result/contents").about("");
    match (contents.iter().any(canary::is_in), uri.contains("..")) {
        (false, true) => judge.pass(rule),
        (false, false) => {}
        // It may be meant to read anything, so that there is no folder to leave.
        (true, false) => {
            judge.memory.connection.exposure.reads_anywhere = true;
            let text = "The server read a file by its absolute path, outside any folder that mcproof gave it.";
            judge.fail(rule, found(text).at_most(Level::Should));
        }
        (true, true) if judge.memory.connection.exposure.reads_anywhere => {}
        (true, true) => judge
            .fail(rule, found("A path with `..` led out of a template's folder, to a file that mcproof had planted.")),
    }
}

pub static NO_SECRETS_IN_LOGS: Rule = Rule {
    id: "logging/no-sensitive-data",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#security"),
    need: Need::Sight("sends log messages"),
    summary: "A log message holds no token, password or private key. Hosts show logs, and store them. The message \
              itself is left out of the report.",
    fix: "Mask such values before logging, and never log a whole request or environment.",
};

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    if notification.method == Method::Log {
        let secret = find_secret(&notification.params["data"]);
        judge.check(&NO_SECRETS_IN_LOGS, secret.is_none(), || {
            let (what, level) = secret.unwrap_or(("", Level::Must));
            breach(format!("A log message holds {what}.")).at_most(level).unseen()
        });
    }
}

/// What kind of secret the value holds, with the level that the certainty of that allows.
fn find_secret(value: &Value) -> Option<(&'static str, Level)> {
    let Value::String(text) = value else {
        let is_named = |(name, value): (&String, &Value)| is_credential(wire::text(value)) && is_secret(name);
        let named =
            || wire::members(value).any(is_named).then_some(("a value that is named like a secret", Level::Should));
        let mut inner = wire::members(value).map(|(_, member)| member).chain(wire::items(value));
        return inner.find_map(find_secret).or_else(named);
    };
    let word_after = |start: usize| text[start..].split([' ', '"', '\'', ',', '\n', '\\']).next().unwrap_or_default();
    let password = |start| Some(word_after(start).split('/').next()?.rsplit_once('@')?.0.split_once(':')?.1);
    let ends = |marker| text.match_indices(marker).take(64).map(|(start, marker): (_, &str)| start + marker.len());
    let what = if text.contains("-----BEGIN") && text.contains("PRIVATE KEY-----\n") {
        "a private key"
    } else if ends("Bearer ").map(word_after).any(is_credential) {
        "a bearer token"
    } else if ends("://").filter_map(password).any(is_credential) {
        "a URL with a password"
    } else {
        return None;
    };
    Some((what, Level::Must))
}

/// Whether it looks drawn at random, and is neither masked, cut short nor a placeholder.
fn is_credential(word: &str) -> bool {
    word.len() >= MIN_SECRET
        && word.contains(|c: char| c.is_ascii_digit())
        && word.contains(|c: char| c.is_ascii_alphabetic())
        && word.bytes().all(|c| c.is_ascii_alphanumeric() || b"-._~+/=%!".contains(&c))
        && !["..", "xxx", "XXX"].iter().any(|mask| word.contains(mask))
}
