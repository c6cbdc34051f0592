//! The `_meta` of the client's requests.

use super::{messages::FIELDS_PRESENT, request::Request};
use crate::{
    finding::breach,
    rule::prelude::*,
    rules::{
        Judge,
        server::fields::{self, is_name, is_prefix},
    },
    wire::{self, RequestId},
};

const STANDARD_KEYS: [&str; 3] = [wire::PROTOCOL_VERSION, wire::CLIENT_CAPABILITIES, wire::CLIENT_INFO];

pub static CLIENT_INFO: Rule = Rule {
    id: "meta/client-info-present",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Trace("the client sends a request"),
    summary: "Every request names the client in `_meta`, unless it is configured not to.",
    fix: "Add `io.modelcontextprotocol/clientInfo`.",
};

pub(super) fn on_request(judge: &mut Judge, request: &Request) {
    if request.meta.get(wire::PROTOCOL_VERSION).is_some() {
        judge.pass(&FIELDS_PRESENT);
        judge.check(&CLIENT_INFO, request.meta.get(wire::CLIENT_INFO).is_some(), || {
            breach("A request does not name the client.").at("/params/_meta").about("")
        });
    }

    for (key, _) in wire::members(request.meta) {
        if !STANDARD_KEYS.contains(&key.as_str()) {
            check_key(judge, key);
        }
    }

    if let Some(token) = RequestId::of(&request.meta["progressToken"]) {
        check_progress_token(judge, request, &token);
    }
}

pub static META_PREFIX: Rule = Rule {
    id: "meta/prefix-format",
    side: Side::Client,
    need: Need::Trace("the client sends a prefixed `_meta` key"),
    ..fields::META_PREFIX
};

pub static META_NAME: Rule = Rule {
    id: "meta/name-format",
    side: Side::Client,
    need: Need::Trace("the client sends a `_meta` key of its own"),
    ..fields::META_NAME
};

fn check_key(judge: &mut Judge, key: &str) {
    let wrong = |complaint: &str| {
        let text = format!("{key:?} {complaint} that `_meta` does not allow.");
        breach(text).at(format!("/params/_meta{}", wire::pointer_step(key)))
    };

    let mut name = key;
    if let Some((prefix, rest)) = key.split_once('/') {
        judge.check(&META_PREFIX, is_prefix(prefix), || wrong("has a prefix"));
        name = rest;
    }
    judge.check(&META_NAME, is_name(name), || wrong("is a name"));
}

pub static TOKEN_UNIQUE: Rule = Rule {
    id: "progress/token-unique",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/progress#progress-flow"),
    need: Need::Trace("two requests in flight ask for progress"),
    summary: "No two requests in flight share a progress token.",
    fix: "Use the request's id as its token.",
};

fn check_progress_token(judge: &mut Judge, request: &Request, token: &RequestId) {
    let mut others_with_tokens = judge
        .connection
        .pending_requests()
        .filter(|(id, other)| **id != request.id && other.cancelled.is_none() && other.token.is_some())
        .peekable();
    if others_with_tokens.peek().is_none() {
        return;
    }

    let clash = others_with_tokens.find(|(_, other)| other.token.as_ref() == Some(token)).map(|(_, other)| other.mark);
    judge.check(&TOKEN_UNIQUE, clash.is_none(), || {
        let text = format!("Two requests in flight have the progress token {token}.");
        breach(text).at("/params/_meta/progressToken").citing(clash)
    });
}
