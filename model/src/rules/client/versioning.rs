//! Finding a version and an era that the server speaks.

use super::conduct::{Conduct, Request, Shared};
use crate::{
    Method,
    finding::breach,
    protocol::Response,
    rule::prelude::*,
    rules::Judge,
    wire::{self, brief},
};

pub static RULES: &[&Rule] = &[&RETRIES_SUPPORTED, &ERA_REMEMBERED];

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

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, shared: &mut Shared, request: &Request) {
    if let Some((session, is_used)) = &mut shared.session {
        *is_used |= !judge.is_modern();
        if request.method == Method::Discover && judge.connection.offers().is_none() && conduct.requests > 0 {
            let found = breach("The client probed again, after it had fallen back to `initialize`.");
            judge.fail(&ERA_REMEMBERED, found.at("/method").citing([*session]));
        }
    }
    if let Some((_, supported, refusal)) = conduct.refused_version.take_if(|(method, ..)| *method == request.method) {
        let version = &request.meta[wire::PROTOCOL_VERSION];
        judge.check(&RETRIES_SUPPORTED, supported.contains(version), || {
            breach(format!("The client retried with {}, which the server does not list.", brief(version)))
                .at(format!("/params/_meta{}", wire::pointer_step(wire::PROTOCOL_VERSION)))
                .citing([refusal])
        });
    }
}

pub(super) fn on_reply(judge: &Judge, conduct: &mut Conduct, response: &Response) {
    if let Some(error) = response.error().filter(|_| response.code() == Some(wire::UNSUPPORTED_VERSION)) {
        let supported = error["data"]["supported"].as_array();
        conduct.refused_version = supported.map(|supported| (response.request.method, supported.clone(), judge.mark));
    }
}

pub(super) fn on_closing(judge: &mut Judge, shared: &Shared) {
    if shared.session.is_some_and(|(_, is_used)| is_used) {
        judge.pass(&ERA_REMEMBERED);
    }
}
