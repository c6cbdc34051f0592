//! Finding a version and an era that the server speaks.

use super::{
    conduct::{Conduct, Shared},
    request::Request,
};
use crate::{
    Mark, Method,
    finding::breach,
    protocol::Response,
    rule::prelude::*,
    rules::Judge,
    wire::{self, brief},
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[&RETRIES_SUPPORTED, &ERA_REMEMBERED];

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
    check_retry(judge, &mut conduct.versioning, request);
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

pub(super) fn on_closing(judge: &mut Judge, shared: &Shared) {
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

fn check_retry(judge: &mut Judge, memory: &mut Memory, request: &Request) {
    let Some(refusal) = memory.refusal.take_if(|refusal| refusal.method == request.method) else { return };

    let version = &request.meta[wire::PROTOCOL_VERSION];
    judge.check(&RETRIES_SUPPORTED, refusal.supported.contains(version), || {
        let text = format!("The client retried with {}, which the server does not list.", brief(version));
        let place = format!("/params/_meta{}", wire::pointer_step(wire::PROTOCOL_VERSION));
        breach(text).at(place).citing([refusal.mark])
    });
}

pub(super) fn on_response(judge: &Judge, conduct: &mut Conduct, response: &Response) {
    let Some(error) = response.error() else { return };
    if response.code() != Some(wire::UNSUPPORTED_VERSION) {
        return;
    }

    let method = response.request.method;
    let supported = error["data"]["supported"].as_array().cloned();
    conduct.versioning.refusal = supported.map(|supported| Refusal { method, supported, mark: judge.mark });
}
