//! The built-in scenarios for a client.

use super::{Scenario, parse};

macro_rules! files {
    ($($path:literal),* $(,)?) => {
        &[$((concat!("client/", $path), include_str!(concat!("../../suite/client/", $path, ".yaml")))),*]
    };
}

/// The first shows which revision a client speaks. Those that take longest come next, and the first that has an
/// authorization server shows whether the client signs in at all.
static FILES: &[(&str, &str)] = files![
    "opening",
    "timeout",
    "expiry",
    "auth/usual",
    "pages",
    "list-change",
    "refused-cursor",
    "unsupported-version",
    "request-metadata",
    "questions",
    "form-defaults",
    "round-trips",
    "network-ref",
    "http/session-end",
    "http/resumption",
    "http/broken-stream",
    "http/old-transport",
    "http/standard-headers",
    "http/custom-headers",
    "http/invalid-marks",
    "auth/openid",
    "auth/tenant",
    "auth/metadata-document",
    "auth/given-credentials",
    "auth/step-up",
    "auth/foreign-resource",
    "auth/no-pkce",
    "auth/wrong-state",
    "auth/new-issuer",
    "auth/missing-iss",
    "auth/wrong-iss",
    "auth/similar-iss",
    "auth/foreign-issuer",
];

/// Each scenario after its path under `suite/`, without the ending.
pub fn all() -> impl Iterator<Item = (&'static str, Scenario)> {
    FILES
        .iter()
        .map(|(path, source)| (*path, parse(source).unwrap_or_else(|error| panic!("{}", error.render(path, source)))))
}
