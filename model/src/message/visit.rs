//! What a client asks over HTTP beside its messages, as it does to sign in.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One HTTP request with its response.
///
/// It holds no secret. In place of each token, code, verifier and client secret stands its SHA-256 in base64url. So
/// equal secrets are still equal, and a PKCE verifier that is right reads the same as its challenge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Visit {
    /// The URL of the MCP server that the client was given.
    pub server: String,
    pub endpoint: Endpoint,
    pub verb: String,
    /// Without its query.
    pub url: String,
    /// The members of the query, the form or the JSON body.
    pub params: Value,
    /// The token in the `Authorization` header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bearer: Option<String>,
    /// The client id in an `Authorization` header of the scheme Basic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basic: Option<String>,
    pub status: u16,
    /// The JSON body, the query of a redirect, or the parameters of a challenge.
    pub response: Value,
}

/// What a URL is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Endpoint {
    /// The MCP endpoint of a protected server.
    Mcp,
    ResourceMetadata,
    ServerMetadata,
    Registration,
    Authorization,
    Token,
    /// The target of a `$ref`.
    Schema,
    Other,
}

impl Visit {
    pub fn succeeded(&self) -> bool {
        self.status < 400
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        self.params[name].as_str()
    }
}
