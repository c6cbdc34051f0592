//! Finding a version and an era that the server speaks.

use super::{
    conduct::{Conduct, Shared},
    request::Request,
};
use crate::{
    Mark, Method, Revision,
    finding::breach,
    protocol::Response,
    rule::prelude::*,
    rules::Judge,
    wire::{self, brief},
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[&RETRIES_SUPPORTED, &INSPECTS_400, &ERA_REMEMBERED, &DISCONNECTS];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    refusal: Option<Refusal>,
}

/// An error -32022.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Refusal {
    /// The method of the request that drew it.
    method: Method,
    /// The versions that it lists.
    supported: Vec<Value>,
    mark: Mark,
}

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, shared: &mut Shared, request: &Request) {
    check_era(judge, conduct, shared, request);
    check_retry(judge, &mut conduct.versioning, shared, request);
    check_mismatch(judge, shared, request.method);

    // The rule is of the stateless era, and so is judged on the connection that was refused.
    if request.method == Method::Initialize && shared.stateless_refusal.is_some() {
        shared.fallback = Some(judge.mark);
    }
}

pub static DISCONNECTS: Rule = Rule {
    id: "version/client-disconnects-on-mismatch",
    side: Side::Client,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/lifecycle#version-negotiation"),
    need: Need::Trace("`mcproof client` answers with a version that does not exist"),
    summary: "A client that cannot speak the version which the server answers with disconnects.",
    fix: "Compare `protocolVersion` in the result of `initialize` with the versions that you support.",
};

/// The version that the server has answered with, if no client can speak it. A recorded one may know a later revision.
fn impossible_version<'a>(judge: &Judge<'a>, shared: &Shared) -> Option<&'a str> {
    let version = judge.connection.handshake.agreement()?.version;
    (shared.is_played && Revision::of(version).is_none()).then_some(version)
}

pub(super) fn check_mismatch(judge: &mut Judge, shared: &Shared, method: Method) {
    if let Some(version) = impossible_version(judge, shared).filter(|_| method != Method::Initialize) {
        let found = breach(format!("The client went on with the version {version:?}, which does not exist."));
        judge.fail(&DISCONNECTS, found.citing(judge.connection.handshake.latest_message()).about(""));
    }
}

pub static INSPECTS_400: Rule = Rule {
    id: "http/client-inspects-400",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#backward-compatibility"),
    need: Need::Trace("the server answers with error -32022, and has no revision with sessions"),
    summary: "Error -32022 comes from a stateless server, so the client does not fall back to `initialize`.",
    fix: "Read the body of a 400. Fall back only if it is not one of the stateless era's errors.",
};

fn check_fallback(judge: &mut Judge, conduct: &Conduct, shared: &Shared) {
    let Some(refusal) = shared.stateless_refusal.filter(|_| shared.is_played && conduct.requests > 0) else { return };

    judge.check(&INSPECTS_400, shared.fallback.is_none(), || {
        let found = breach("The client fell back to `initialize`, although the server had said that it is stateless.");
        found.citing([refusal]).citing(shared.fallback).unseen()
    });
}

pub static ERA_REMEMBERED: Rule = Rule {
    id: "version/era-remembered",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Stdio],
    clause: Clause::At("basic/versioning#backward-compatibility-with-initialization-based-versions"),
    need: Need::Trace("the client falls back to `initialize`"),
    summary: "A client that has fallen back to `initialize` does not probe the same process again.",
    fix: "Keep the era for as long as the process lives.",
};

fn check_era(judge: &mut Judge, conduct: &Conduct, shared: &mut Shared, request: &Request) {
    let Some(session) = &mut shared.session else { return };
    if !judge.is_modern() {
        session.is_used = true;
    }

    if request.method == Method::Discover && judge.connection.offers().is_none() && conduct.requests > 0 {
        let found = breach("The client probed again, after it had fallen back to `initialize`.");
        judge.fail(&ERA_REMEMBERED, found.at("/method").citing([session.accepted]));
    }
}

pub(super) fn on_closing(judge: &mut Judge, conduct: &Conduct, shared: &Shared) {
    check_fallback(judge, conduct, shared);
    if impossible_version(judge, shared).is_some() {
        judge.pass(&DISCONNECTS);
    }
    if shared.session.as_ref().is_some_and(|session| session.is_used) {
        judge.pass(&ERA_REMEMBERED);
    }
}

pub static RETRIES_SUPPORTED: Rule = Rule {
    id: "version/client-retries-supported",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/versioning#protocol-version-negotiation"),
    need: Need::Trace("the server answers with error -32022"),
    summary: "After error -32022 the client retries with a version that the error lists, or gives up.",
    fix: "Pick from `data.supported`.",
};

fn check_retry(judge: &mut Judge, memory: &mut Memory, shared: &Shared, request: &Request) {
    // A request with another method may have crossed the refusal, unless that was of the probe which opens a job.
    let is_informed = |refusal: &mut Refusal| {
        refusal.method == request.method || (shared.is_played && refusal.method == Method::Discover)
    };
    let Some(refusal) = memory.refusal.take_if(is_informed) else { return };

    let version = &request.meta[wire::PROTOCOL_VERSION];
    judge.check(&RETRIES_SUPPORTED, refusal.supported.contains(version), || {
        let text = format!("The client retried with {}, which the server does not list.", brief(version));
        let place = format!("/params/_meta{}", wire::pointer_step(wire::PROTOCOL_VERSION));
        breach(text).at(place).citing([refusal.mark])
    });
}

pub(super) fn on_response(judge: &Judge, conduct: &mut Conduct, shared: &mut Shared, response: &Response) {
    let Some(error) = response.error() else { return };
    if response.code() != Some(wire::UNSUPPORTED_VERSION) {
        return;
    }

    let has_sessions = |version| Revision::of(wire::text(version)).is_some_and(|revision| !revision.is_modern());
    if !wire::items(&error["data"]["supported"]).iter().any(has_sessions) {
        shared.stateless_refusal = Some(judge.mark);
    }

    let method = response.request.method;
    let supported = error["data"]["supported"].as_array().cloned();
    conduct.versioning.refusal = supported.map(|supported| Refusal { method, supported, mark: judge.mark });
}
