//! `server/discover`, and the version and capabilities that each stateless request carries.

use crate::{
    Capabilities, Method, Oddity, Revision,
    finding::breach,
    judge::{Judge, Response},
    rule::prelude::*,
    wire,
};

pub static RULES: &[&Rule] = &[
    &DISCOVER,
    &VERSIONS_TRUTHFUL,
    &UNSUPPORTED_ERROR,
    &MISSING_META,
    &INITIALIZE_NAMES_VERSIONS,
    &UNADVERTISED_METHOD,
];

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

pub static INITIALIZE_NAMES_VERSIONS: Rule = Rule {
    id: "version/initialize-error-names-versions",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/versioning#backward-compatibility-with-initialization-based-versions"),
    need: Need::Sight("refuses `initialize`"),
    summary: "A server that refuses `initialize` names its versions in the error, which is all that an older client \
              can show its user.",
    fix: "Put the supported versions in the error's message or data.",
};

pub static UNADVERTISED_METHOD: Rule = Rule {
    id: "capability/unadvertised-method-not-found",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#methodnotfounderror"),
    need: Need::Gap,
    summary: "A method of a feature that the server does not advertise draws error -32601.",
    fix: "Register handlers only for what you advertise.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if !judge.modern() {
        return;
    }
    match response.request.oddity {
        None if response.request.method == Method::Discover => on_discovery(judge, response),
        Some(Oddity::UnsupportedVersion) => on_unsupported_version(judge, response),
        // With no version in the body, a server of both eras may rightly take it for a legacy request.
        Some(Oddity::MissingMeta)
            if response.request.lacks_version
                && judge.server.speaks_legacy != Some(false)
                && response.code() != Some(wire::INVALID_PARAMS) => {}
        Some(Oddity::MissingMeta)
            if response.request.lacks_version && response.code() == Some(wire::HEADER_MISMATCH) => {}
        Some(Oddity::MissingMeta) => judge.expect_code(&MISSING_META, response, wire::INVALID_PARAMS),
        Some(Oddity::Unadvertised) if response.request.method != Method::Complete => {
            judge.expect_code(&UNADVERTISED_METHOD, response, wire::METHOD_NOT_FOUND);
        }
        Some(Oddity::OtherEra)
            if response.request.method == Method::Initialize && judge.server.speaks_legacy == Some(false) =>
        {
            if let Some(error) = response.error() {
                judge.check(&INITIALIZE_NAMES_VERSIONS, error.to_string().contains(judge.revision().date()), || {
                    breach("The error for `initialize` names no version that the server supports.").at("/error")
                });
            }
        }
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
    let Some(result) = response.complete() else { return };
    if judge.connection.is_usual(response.request) {
        judge.connection.offers = Some(Capabilities::read(&result["capabilities"]));
    }
    let Some(versions) = result["supportedVersions"].as_array() else { return };
    judge.server.versions = versions.iter().take(64).map(|version| wire::text(version).into()).collect();
    let lists_legacy =
        judge.server.versions.iter().filter_map(|version| Revision::of(version)).any(|known| !known.is_modern());
    let complaint = if !judge.server.versions.iter().any(|version| version == judge.revision().date()) {
        Some(format!("leaves out {}, in which it was just answered", judge.revision()))
    } else {
        (lists_legacy && judge.server.speaks_legacy == Some(false))
            .then(|| "lists a legacy version, but `initialize` is refused".into())
    };
    judge.check(&VERSIONS_TRUTHFUL, complaint.is_none(), || {
        breach(format!("`supportedVersions` {}.", complaint.unwrap_or_default())).at("/result/supportedVersions")
    });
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
    let Some(error) = response.error().filter(|_| response.code() == Some(wire::UNSUPPORTED_VERSION)) else {
        return judge.fail(&UNSUPPORTED_ERROR, response.instead_of("error -32022"));
    };
    let is_complete = !wire::items(&error["data"]["supported"]).is_empty()
        && error["data"]["requested"] == response.request.name.as_str();
    judge.check(&UNSUPPORTED_ERROR, is_complete, || {
        breach("Error -32022 does not give the `supported` and `requested` versions.").at("/error/data")
    });
}
