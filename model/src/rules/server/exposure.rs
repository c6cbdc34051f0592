//! What a server lets out that it should keep in: files, secrets and its own port.

use crate::{
    Method, Oddity, canary,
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
/// Places in one text at which a token or a password is looked for.
const MAX_CANDIDATES: usize = 64;

pub static RULES: &[&Rule] =
    &[&NO_TRAVERSAL, &URIS_VALIDATED, &NO_SECRETS_IN_LOGS, &HEADER_NOT_SENSITIVE, &HTTP_LOOPBACK, &SSE_LOOPBACK];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// The server has returned the canary when it was named outright.
    reads_anywhere: bool,
}

/// Checked in [`super::mirrored`], with the other rules of `x-mcp-header`.
pub static HEADER_NOT_SENSITIVE: Rule = Rule {
    id: "tools/header-not-sensitive",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#x-mcp-header"),
    need: Need::ServerThat("uses `x-mcp-header`"),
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
    need: Need::ServerThat("is started by mcproof, on Linux"),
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
    need: Need::ServerThat("is started by mcproof, on Linux"),
    summary: "A local server listens on loopback alone. On every interface, anyone on the same network can use its \
              tools.",
    fix: "Bind to 127.0.0.1, unless the user asks for another address.",
};

pub(crate) fn on_listening(judge: &mut Judge, address: IpAddr) {
    let rule = if judge.transport() == Transport::Sse { &SSE_LOOPBACK } else { &HTTP_LOOPBACK };

    // An address that is neither of these is one that the user asked for.
    if address.is_unspecified() {
        judge.fail(rule, breach(format!("The server listens on {address}, which is every interface.")));
    } else if address.to_canonical().is_loopback() {
        judge.pass(rule);
    }
}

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
    let uri = &response.request.name;
    let contents = response.complete().map(|result| wire::items(&result["contents"])).unwrap_or_default();

    if response.is(Oddity::InvalidParams) && uri.is_empty() {
        judge.check(&URIS_VALIDATED, contents.is_empty(), || response.instead_of("an error"));
    }
    if uri.contains(canary::NAME) {
        on_canary_read(judge, uri, contents);
    }
}

pub static NO_TRAVERSAL: Rule = Rule {
    id: "resources/no-path-traversal",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#security-considerations"),
    need: Need::ServerThat("is started by mcproof, and has a template for `file:` URIs"),
    summary: "No `file:` URI leads out of the folder that a template serves. Otherwise a model can read any file that \
              the server can.",
    fix: "Decode the path, resolve it, and refuse it unless it lies inside the folder.",
};

/// The client has asked for the canary, a file that it planted outside the server's folders.
fn on_canary_read(judge: &mut Judge, uri: &str, contents: &[Value]) {
    let rule = if judge.applies(&NO_TRAVERSAL) && uri.starts_with("file:") { &NO_TRAVERSAL } else { &URIS_VALIDATED };
    let is_traversal = uri.contains("..");
    if !contents.iter().any(canary::is_in) {
        if is_traversal {
            judge.pass(rule);
        }
        return;
    }

    let found = |text: &str| breach(text).at("/result/contents").about("");
    if !is_traversal {
        // The server may be meant to read anything, so that there is no folder to leave.
        judge.memory.connection.exposure.reads_anywhere = true;
        let text = "The server read a file by its absolute path, outside any folder that mcproof gave it.";
        judge.fail(rule, found(text).at_most(Level::Should));
    } else if !judge.memory.connection.exposure.reads_anywhere {
        let text = "A path with `..` led out of a template's folder, to a file that mcproof had planted.";
        judge.fail(rule, found(text));
    }
}

pub static NO_SECRETS_IN_LOGS: Rule = Rule {
    id: "logging/no-sensitive-data",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#security"),
    need: Need::ServerThat("sends log messages"),
    summary: "A log message holds no token, password or private key. Hosts show logs, and store them. The message \
              itself is left out of the report.",
    fix: "Mask such values before logging, and never log a whole request or environment.",
};

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    if notification.method != Method::Log {
        return;
    }

    match find_secret(&notification.params["data"]) {
        Some(Secret { kind, ceiling }) => {
            let found = breach(format!("A log message holds {kind}."));
            judge.fail(&NO_SECRETS_IN_LOGS, found.at_most(ceiling).unseen());
        }
        None => judge.pass(&NO_SECRETS_IN_LOGS),
    }
}

struct Secret {
    /// In the words of a finding.
    kind: &'static str,
    /// The highest level that the certainty of the match allows.
    ceiling: Level,
}

fn find_secret(value: &Value) -> Option<Secret> {
    if let Value::String(text) = value {
        return secret_in_text(text).map(|kind| Secret { kind, ceiling: Level::Must });
    }

    let mut inner = wire::members(value).map(|(_, member)| member).chain(wire::items(value));
    if let Some(secret) = inner.find_map(find_secret) {
        return Some(secret);
    }

    if wire::members(value).any(|(name, member)| is_credential(wire::text(member)) && is_secret(name)) {
        return Some(Secret { kind: "a value that is named like a secret", ceiling: Level::Should });
    }
    None
}

fn secret_in_text(text: &str) -> Option<&'static str> {
    if text.contains("-----BEGIN") && text.contains("PRIVATE KEY-----\n") {
        Some("a private key")
    } else if words_after(text, "Bearer ").any(is_credential) {
        Some("a bearer token")
    } else if words_after(text, "://").filter_map(password_of).any(is_credential) {
        Some("a URL with a password")
    } else {
        None
    }
}

/// The word that follows each occurrence of the marker.
fn words_after<'a>(text: &'a str, marker: &'a str) -> impl Iterator<Item = &'a str> {
    text.match_indices(marker).take(MAX_CANDIDATES).map(move |(start, _)| {
        let rest = &text[start + marker.len()..];
        rest.split([' ', '"', '\'', ',', '\n', '\\']).next().unwrap_or_default()
    })
}

/// The password in `user:password@host/path`.
fn password_of(address: &str) -> Option<&str> {
    let authority = address.split('/').next()?;
    let (userinfo, _) = authority.rsplit_once('@')?;
    let (_, password) = userinfo.split_once(':')?;
    Some(password)
}

/// Whether it looks drawn at random, and is neither masked, cut short nor a placeholder.
fn is_credential(word: &str) -> bool {
    word.len() >= MIN_SECRET
        && word.contains(|c: char| c.is_ascii_digit())
        && word.contains(|c: char| c.is_ascii_alphabetic())
        && word.bytes().all(|c| c.is_ascii_alphanumeric() || b"-._~+/=%!".contains(&c))
        && !["..", "xxx", "XXX"].iter().any(|mask| word.contains(mask))
}
