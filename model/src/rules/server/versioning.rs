//! `server/discover`, and the version and capabilities that each stateless request carries.

use crate::{Method, Oddity, Revision, finding::breach, protocol::Response, rule::prelude::*, rules::Judge, wire};

pub static RULES: &[&Rule] = &[
    &DISCOVER,
    &VERSIONS_TRUTHFUL,
    &UNSUPPORTED_ERROR,
    &MISSING_META,
    &INITIALIZE_NAMES_VERSIONS,
    &UNADVERTISED_METHOD,
];

pub static UNADVERTISED_METHOD: Rule = Rule {
    id: "capability/unadvertised-method-not-found",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#methodnotfounderror"),
    need: Need::MissingCapability,
    summary: "A method of a feature that the server does not advertise draws error -32601.",
    fix: "Register handlers only for what you advertise.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if !judge.is_modern() {
        return;
    }

    match (response.request.oddity, response.request.method) {
        (None, Method::Discover) => on_discovery(judge, response),
        (Some(Oddity::UnsupportedVersion), _) => on_unsupported_version(judge, response),
        (Some(Oddity::MissingMeta), _) => on_missing_meta(judge, response),
        (Some(Oddity::OtherEra), Method::Initialize) => on_initialize(judge, response),
        // Completion has a rule of its own for this.
        (Some(Oddity::Unadvertised), Method::Complete) => {}
        (Some(Oddity::Unadvertised), _) => judge.expect_code(&UNADVERTISED_METHOD, response, wire::METHOD_NOT_FOUND),
        _ => {}
    }
}

pub static DISCOVER: Rule = Rule {
    id: "discover/implemented",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/discover"),
    need: Need::Suite,
    summary: "`server/discover` works. On stdio it is how a client tells a stateless server from an older one.",
    fix: "Answer it with `supportedVersions` and `capabilities`.",
};

pub static VERSIONS_TRUTHFUL: Rule = Rule {
    id: "discover/versions-truthful",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/discover#discoverresult"),
    need: Need::Suite,
    summary: "`supportedVersions` agrees with what the server accepts, since clients choose from it.",
    fix: "List exactly the versions that you serve.",
};

fn on_discovery(judge: &mut Judge, response: &Response) {
    judge.expect_result(&DISCOVER, response);
    if !response.complete().is_some_and(|result| result["supportedVersions"].is_array()) {
        return;
    }

    let (revision, server) = (judge.revision(), judge.server);
    let listed = || server.versions.iter().filter_map(|version| Revision::of(version));
    let found = |complaint: &str| breach(format!("`supportedVersions` {complaint}.")).at("/result/supportedVersions");

    if listed().all(|listed| listed != revision) {
        judge.fail(&VERSIONS_TRUTHFUL, found(&format!("leaves out {revision}, in which it was just answered")));
    } else if listed().any(|listed| !listed.is_modern()) && server.speaks_legacy == Some(false) {
        judge.fail(&VERSIONS_TRUTHFUL, found("lists a legacy version, but `initialize` is refused"));
    } else {
        judge.pass(&VERSIONS_TRUTHFUL);
    }
}

pub static UNSUPPORTED_ERROR: Rule = Rule {
    id: "version/unsupported-error",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/versioning#protocol-version-negotiation"),
    need: Need::Suite,
    summary: "Every request in a version that the server does not implement draws error -32022, whose data lists the \
              versions that it does.",
    fix: "Check the version on each request, not only the first, and give `supported` and `requested` in the error's \
          data.",
};

fn on_unsupported_version(judge: &mut Judge, response: &Response) {
    let (Some(error), Some(wire::UNSUPPORTED_VERSION)) = (response.error(), response.code()) else {
        return judge.fail(&UNSUPPORTED_ERROR, response.instead_of("error -32022"));
    };

    let data = &error["data"];
    let is_complete =
        !wire::items(&data["supported"]).is_empty() && data["requested"] == response.request.name.as_str();
    judge.check(&UNSUPPORTED_ERROR, is_complete, || {
        breach("Error -32022 does not give the `supported` and `requested` versions.").at("/error/data")
    });
}

pub static MISSING_META: Rule = Rule {
    id: "meta/missing-field-rejected",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Suite,
    summary: "A request whose `_meta` lacks the protocol version or the client capabilities draws error -32602.",
    fix: "Check both on each request, and never fill them in from an earlier one.",
};

fn on_missing_meta(judge: &mut Judge, response: &Response) {
    // With no version in the body, the version header has nothing to agree with. And a server of both eras may
    // rightly take the request for a legacy one.
    if response.request.lacks_version && response.code() != Some(wire::INVALID_PARAMS) {
        let may_be_legacy = judge.server.speaks_legacy != Some(false);
        if may_be_legacy || response.code() == Some(wire::HEADER_MISMATCH) {
            return;
        }
    }

    judge.expect_code(&MISSING_META, response, wire::INVALID_PARAMS);
}

pub static INITIALIZE_NAMES_VERSIONS: Rule = Rule {
    id: "version/initialize-error-names-versions",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/versioning#backward-compatibility-with-initialization-based-versions"),
    need: Need::ServerThat("refuses `initialize`"),
    summary: "A server that refuses `initialize` names its versions in the error, which is all that an older client \
              can show its user.",
    fix: "Put the supported versions in the error's message or data.",
};

fn on_initialize(judge: &mut Judge, response: &Response) {
    if let Some(error) = response.error()
        && judge.server.speaks_legacy == Some(false)
    {
        judge.check(&INITIALIZE_NAMES_VERSIONS, error.to_string().contains(judge.revision().date()), || {
            breach("The error for `initialize` names no version that the server supports.").at("/error")
        });
    }
}
