//! The URLs in protected resource metadata, as RFC 9728 has them.

use super::authorization::{METADATA_NAMES_SERVER, METADATA_SERVED};
use crate::{
    HttpTarget, Level, finding::breach, mirror::is_loopback, protocol::Stream, rules::Judge, well_known::WELL_KNOWN,
    wire,
};
use http::Uri;
use serde_json::Value;

/// Characters of the `resource` that a finding quotes.
const MAX_QUOTED_RESOURCE: usize = 80;

/// An absolute HTTP URL with no fragment, as both a resource and an issuer have to be.
fn web_url(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    let is_web = matches!(url.scheme_str(), Some("http" | "https"));
    let has_host = url.host().is_some_and(|host| !host.is_empty());
    if is_web && has_host && !text.contains('#') { Some(url) } else { None }
}

pub(crate) fn on_issuers(judge: &mut Judge, metadata: &Value) {
    let issuers = wire::items(&metadata["authorization_servers"]);
    let has_server = issuers.iter().any(|issuer| web_url(wire::text(issuer)).is_some());

    judge.check(&METADATA_NAMES_SERVER, has_server, || {
        breach("The resource metadata names no authorization server by its URL.").at("/authorization_servers")
    });
}

/// A client must not use metadata that describes another resource than the one that it asked about.
pub(crate) fn on_resource(judge: &mut Judge, stream: &Stream, resource: &str) {
    let found = |complaint: &str| {
        let quoted = wire::clip(resource, MAX_QUOTED_RESOURCE);
        breach(format!("The `resource` in the metadata is {quoted:?}, {complaint}.")).at("/resource")
    };
    let Some(url) = web_url(resource) else {
        judge.fail(&METADATA_SERVED, found("which is not an absolute URL without a fragment"));
        return;
    };

    let asked = stream.host.as_ref().and_then(|host| web_url(&format!("http://{host}")));
    let is_this_host = asked.as_ref().is_none_or(|asked| is_same_host(asked, &url));
    let is_this_path = described_path(&stream.target).is_none_or(|path| is_within(path, url.path()));

    judge.check(&METADATA_SERVED, is_this_host && is_this_path, || {
        let found = found("which is not the address of this server");
        // A copy on this machine may rightly describe the address under which it is deployed.
        let is_copy = asked.is_some_and(|asked| is_loopback(&asked.to_string()));
        if is_copy { found.at_most(Level::Should) } else { found }
    });
}

/// A `Host` header has no scheme, so the default ports of both schemes count as one.
fn is_same_host(one: &Uri, other: &Uri) -> bool {
    let port = |url: &Uri| url.port_u16().filter(|port| !matches!(port, 80 | 443));
    let is_same_name = one.host().unwrap_or_default().eq_ignore_ascii_case(other.host().unwrap_or_default());
    let are_loopback = is_loopback(&one.to_string()) && is_loopback(&other.to_string());

    (is_same_name || are_loopback) && port(one) == port(other)
}

/// The resource's path, where the address of the metadata has it.
fn described_path(target: &HttpTarget) -> Option<&str> {
    let (HttpTarget::NamedMetadata(address) | HttpTarget::WellKnownMetadata { path: address, .. }) = target else {
        return None;
    };
    let (_, rest) = address.split_once(WELL_KNOWN)?;
    let path = rest.split('?').next()?;
    if path.starts_with('/') && path != "/" { Some(path) } else { None }
}

/// Clients accept a resource whose path is the endpoint's, or leads to it.
fn is_within(path: &str, resource_path: &str) -> bool {
    let rest = path.strip_prefix(resource_path.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
