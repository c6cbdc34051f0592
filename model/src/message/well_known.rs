//! The paths at which a client looks for what it needs to sign in.

/// Where protected resource metadata is served. The resource's own path may follow it.
pub const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// Where a client of 2025-03-26 looks for the authorization server's metadata.
pub const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";

/// Where a client of 2025-03-26 signs in if there is no such metadata.
pub const AUTHORIZE: &str = "/authorize";

/// Where an OpenID provider serves its metadata.
pub const OPENID_METADATA: &str = "/.well-known/openid-configuration";

/// The scheme and authority of a URL, and its path without a slash at the end.
pub fn split(url: &str) -> (&str, &str) {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let authority = url.find("://").map_or(0, |scheme| scheme + "://".len());

    let (origin, path) = url.split_at(url[authority..].find('/').map_or(url.len(), |slash| authority + slash));
    (origin, path.trim_end_matches('/'))
}

/// Whether a resource identifier is that of the server at this URL, or of a whole that the server is a part of.
pub fn covers(resource: &str, server: &str) -> bool {
    let ((origin, path), (server_origin, server_path)) = (split(resource), split(server));
    let is_below = server_path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    origin.eq_ignore_ascii_case(server_origin) && is_below
}

/// Where the metadata of the server at this URL may be, in the order in which a client looks.
pub fn resource_metadata_urls(server: &str) -> Vec<String> {
    let (origin, path) = split(server);

    let mut urls = vec![format!("{origin}{WELL_KNOWN}{path}"), format!("{origin}{WELL_KNOWN}")];
    urls.dedup();
    urls
}

/// Where the metadata of an authorization server may be, in the order in which a client looks.
pub fn server_metadata_urls(issuer: &str) -> Vec<String> {
    let (origin, path) = split(issuer);

    let mut urls = vec![
        format!("{origin}{SERVER_METADATA}{path}"),
        format!("{origin}{OPENID_METADATA}{path}"),
        format!("{origin}{path}{OPENID_METADATA}"),
    ];
    urls.dedup();
    urls
}
