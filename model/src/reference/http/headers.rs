//! Checks the protocol's own headers: the version, and those that mirror the body of a stateless request.

use super::denial::{Denial, deny};
use crate::{
    ListKind, Method, Oddity, Revision, mirror,
    reference::{setup::Setup, switch::Switch},
    wire,
};
use http::{HeaderMap, HeaderName, StatusCode};
use serde_json::Value;

fn is_request(body: &Value) -> bool {
    body.get("id").is_some() && body["method"].is_string()
}

fn bad_request(setup: &Setup, oddity: Oddity) -> Result<(), Denial> {
    deny(setup, oddity, StatusCode::BAD_REQUEST)
}

/// Whether a POST is to be served without a session.
pub(super) fn is_stateless(setup: &Setup, headers: &HeaderMap, body: &Value) -> bool {
    let looks_legacy = if headers.contains_key(mirror::VERSION) {
        Revision::of(mirror::header(headers, mirror::VERSION)).is_some_and(|version| !version.is_modern())
    } else {
        // Only requests have to name their version, and clients of 2025-03-26 name none.
        is_request(body)
    };
    setup.is_stateless(body, looks_legacy || headers.contains_key(mirror::SESSION))
}

/// Checks the version header of a request in a session, which has settled on `revision` if it is initialized.
pub(super) fn check_in_session(setup: &Setup, headers: &HeaderMap, revision: Option<Revision>) -> Result<(), Denial> {
    if headers.contains_key(mirror::VERSION) {
        let version = Revision::of(mirror::header(headers, mirror::VERSION));
        if !version.is_some_and(|version| setup.speaks(version)) {
            bad_request(setup, Oddity::WrongVersionHeader)?;
        }
    } else if setup.has(Switch::DemandsVersionHeader) && revision >= Some(Revision::V2025_06_18) {
        bad_request(setup, Oddity::MissingVersionHeader)?;
    }
    Ok(())
}

/// Checks that the headers of a stateless request agree with its body.
pub(super) fn check_stateless(setup: &Setup, headers: &HeaderMap, body: &Value) -> Result<(), Denial> {
    let method = Method::of(wire::text(&body["method"]));
    // A legacy client's `initialize` is let through, to get the error that names the supported versions.
    if !is_request(body) || method == Method::Initialize {
        return Ok(());
    }

    if headers.contains_key(mirror::LAST_EVENT_ID) && setup.has(Switch::RefusesLastEventId) {
        bad_request(setup, Oddity::UnknownSession)?;
    }

    if let Some(declared) = body["params"]["_meta"][wire::PROTOCOL_VERSION].as_str() {
        match headers.get(mirror::VERSION) {
            None => bad_request(setup, Oddity::MissingVersionHeader)?,
            Some(version) if version != declared => bad_request(setup, Oddity::WrongVersionHeader)?,
            Some(_) => {}
        }
    }

    let mirrored_params = match setup.world.find(ListKind::Tools, wire::text(&body["params"]["name"])) {
        Some(tool) if method == Method::CallTool => mirror::params(&tool.definition["inputSchema"]),
        _ => Vec::new(),
    };
    let lacks_one = mirrored_params.iter().any(|param| !headers.contains_key(&param.header));
    if lacks_one && setup.has(Switch::DemandsEveryParam) {
        bad_request(setup, Oddity::MissingParamHeader)?;
    }

    for (name, expected) in mirror::expected(body, &mirrored_params) {
        if let Some(oddity) = oddity_of_mirrored(setup, headers, &name, &expected) {
            bad_request(setup, oddity)?;
        }
    }
    Ok(())
}

/// What the server finds wrong with a header that should stand for the text `expected`.
fn oddity_of_mirrored(setup: &Setup, headers: &HeaderMap, name: &HeaderName, expected: &str) -> Option<Oddity> {
    let (missing, wrong) = mirror::oddities(name);
    let Some(value) = headers.get(name) else { return Some(missing) };
    if setup.has(Switch::ReadsRawHeaders) && value.as_bytes() == expected.as_bytes() {
        return None;
    }

    let Some(decoded) = mirror::decode(value) else {
        let is_skipped = wrong == Oddity::WrongParamHeader && setup.has(Switch::SkipsGarbledParams);
        return if is_skipped { None } else { Some(Oddity::InvalidHeader) };
    };
    let is_taken_literally = name == mirror::METHOD || setup.has(Switch::DoesNotDecodeHeaders);
    let sent = if is_taken_literally { mirror::header(headers, name) } else { &decoded };

    let agrees =
        if setup.has(Switch::ComparesIntegersAsText) { sent == expected } else { mirror::agrees(sent, expected) };
    if agrees { None } else { Some(wrong) }
}
