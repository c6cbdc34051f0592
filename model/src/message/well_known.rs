//! The paths at which a client looks for what it needs to sign in.

/// Where protected resource metadata is served. The resource's own path may follow it.
pub const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// Where a client of 2025-03-26 looks for the authorization server's metadata.
pub const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";

/// Where a client of 2025-03-26 signs in if there is no such metadata.
pub const AUTHORIZE: &str = "/authorize";
