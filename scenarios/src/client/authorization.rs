//! How the server is protected, and how its authorization server behaves.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// In the three maps, a member replaces the usual one, and null removes it. `${issuer}` stands for the issuer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Authorization {
    pub resource_metadata_at: ResourcePlace,
    pub server_metadata_at: ServerPlace,
    /// The path of the issuer, such as `/tenant`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub issuer_path: String,
    /// The scope in the challenge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,

    #[serde(skip_serializing_if = "Map::is_empty")]
    pub resource_metadata: Map<String, Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub server_metadata: Map<String, Value>,
    /// The query of the redirect that answers an authorization request.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub redirect: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResourcePlace {
    /// At the well-known URL with the server's path, which the challenge names.
    #[default]
    Named,
    /// At a URL that only the challenge tells.
    Custom,
    /// At the well-known URL with the server's path. The challenge names none.
    Path,
    /// At the well-known URL without a path. The challenge names none.
    Root,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ServerPlace {
    #[default]
    Oauth,
    /// `openid-configuration`, before the issuer's path.
    Openid,
    /// `openid-configuration`, after the issuer's path.
    OpenidAppended,
}
