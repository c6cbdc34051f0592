//! `server/discover`, and the version and capabilities that each stateless request carries.

use crate::{
    Capabilities, Method, Oddity, Revision,
    finding::breach,
    judge::{Judge, Reply},
    rule::rules,
    wire,
};

rules! {
    DISCOVER "discover/implemented" [Must(R5, R5)] "server/discover" Suite,
        "`server/discover` works. On stdio it is how a client tells a stateless server from an older one.",
        "Answer it with `supportedVersions` and `capabilities`.";
    VERSIONS_TRUTHFUL "discover/versions-truthful" [Should(R5, R5)] "server/discover#discoverresult" Suite,
        "`supportedVersions` agrees with what the server accepts, since clients choose from it.", "List exactly the versions that you serve.";
    UNSUPPORTED_ERROR "version/unsupported-error" [Must(R5, R5)] "basic/versioning#protocol-version-negotiation" Suite,
        "Every request in a version that the server does not implement draws error -32022, whose data lists the versions that it does.",
        "Check the version on each request, not only the first, and give `supported` and `requested` in the error's data.";
    MISSING_META "meta/missing-field-rejected" [Must(R5, R5)] "basic/index#meta" Suite,
        "A request whose `_meta` lacks the protocol version or the client capabilities draws error -32602.",
        "Check both on each request, and never fill them in from an earlier one.";
    INITIALIZE_NAMES_VERSIONS "version/initialize-error-names-versions" [Should(R5, R5)] "basic/versioning#backward-compatibility-with-initialization-based-versions" Sight("refuses `initialize`"),
        "A server that refuses `initialize` names its versions in the error, which is all that an older client can show its user.",
        "Put the supported versions in the error's message or data.";
    UNADVERTISED_METHOD "capability/unadvertised-method-not-found" [Should(R5, R5)] "schema#methodnotfounderror" Gap,
        "A method of a feature that the server does not advertise draws error -32601.", "Register handlers only for what you advertise.";
}

pub(crate) fn on_reply(j: &mut Judge, reply: &Reply) {
    if !j.modern() {
        return;
    }
    match reply.ask.oddity {
        None if reply.ask.method == Method::Discover => on_discovery(j, reply),
        Some(Oddity::UnsupportedVersion) => on_unsupported_version(j, reply),
        // With no version in the body, a server of both eras may rightly take it for a legacy request.
        Some(Oddity::MissingMeta)
            if reply.ask.lacks_version
                && j.server.speaks_legacy != Some(false)
                && reply.code() != Some(wire::INVALID_PARAMS) => {}
        Some(Oddity::MissingMeta) if reply.ask.lacks_version && reply.code() == Some(wire::HEADER_MISMATCH) => {}
        Some(Oddity::MissingMeta) => j.expect_code(&MISSING_META, reply, wire::INVALID_PARAMS),
        Some(Oddity::Unadvertised) if reply.ask.method != Method::Complete => {
            j.expect_code(&UNADVERTISED_METHOD, reply, wire::METHOD_NOT_FOUND);
        }
        Some(Oddity::OtherEra) if reply.ask.method == Method::Initialize && j.server.speaks_legacy == Some(false) => {
            if let Some(error) = reply.error() {
                j.check(&INITIALIZE_NAMES_VERSIONS, error.to_string().contains(j.revision().date()), || {
                    breach("The error for `initialize` names no version that the server supports.").at("/error")
                });
            }
        }
        _ => {}
    }
}

fn on_discovery(j: &mut Judge, reply: &Reply) {
    j.expect_result(&DISCOVER, reply);
    let Some(result) = reply.complete() else { return };
    if j.connection.is_usual(reply.ask) {
        j.connection.offers = Some(Capabilities::read(&result["capabilities"]));
    }
    let Some(versions) = result["supportedVersions"].as_array() else { return };
    j.server.versions = versions.iter().take(64).map(|version| wire::text(version).into()).collect();
    let lists_legacy =
        j.server.versions.iter().filter_map(|version| Revision::of(version)).any(|known| !known.is_modern());
    let complaint = if !j.server.versions.iter().any(|version| version == j.revision().date()) {
        Some(format!("leaves out {}, in which it was just answered", j.revision()))
    } else {
        (lists_legacy && j.server.speaks_legacy == Some(false))
            .then(|| "lists a legacy version, but `initialize` is refused".into())
    };
    j.check(&VERSIONS_TRUTHFUL, complaint.is_none(), || {
        breach(format!("`supportedVersions` {}.", complaint.unwrap_or_default())).at("/result/supportedVersions")
    });
}

fn on_unsupported_version(j: &mut Judge, reply: &Reply) {
    let Some(error) = reply.error().filter(|_| reply.code() == Some(wire::UNSUPPORTED_VERSION)) else {
        return j.fail(&UNSUPPORTED_ERROR, reply.instead_of("error -32022"));
    };
    let is_complete =
        !wire::items(&error["data"]["supported"]).is_empty() && error["data"]["requested"] == reply.ask.name.as_str();
    j.check(&UNSUPPORTED_ERROR, is_complete, || {
        breach("Error -32022 does not give the `supported` and `requested` versions.").at("/error/data")
    });
}
