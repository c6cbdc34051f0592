//! Finds out from a protected server what a token has to be for, and who issues one.

use super::fetch::{Web, secure};
use crate::Error;
use mcproof_model::{mirror, well_known, wire};
use serde_json::Value;
use url::Url;

/// What a server says of itself.
pub struct Resource {
    /// The value of `resource`, and so the audience of a token.
    pub id: String,
    pub scopes: Vec<String>,
    issuers: Vec<String>,
}

pub struct AuthorizationServer {
    pub issuer: String,
    pub metadata: Value,
}

fn texts(list: &Value) -> Vec<String> {
    wire::items(list).iter().map(|item| wire::text(item).into()).collect()
}

impl Resource {
    /// A server with no metadata is taken to be a resource under its own URL.
    pub async fn of(web: &Web, server: &Url) -> Result<Self, Error> {
        let probe = wire::request(0.into(), "ping", Value::Null);
        let challenge =
            web.json(server.as_str(), Some(&probe)).await.map_err(|why| Error::Unreachable(why.to_string()))?;
        let parameter = |name| mirror::challenge_parameter(challenge.headers(), name);

        let urls = match parameter("resource_metadata") {
            Some(named) => vec![named],
            None => well_known::resource_metadata_urls(server.as_str()),
        };
        let metadata = web.first_document(&urls).await?.unwrap_or_default();

        let (origin, path) = well_known::split(server.as_str());
        let id = metadata["resource"].as_str().map_or_else(|| format!("{origin}{path}"), String::from);
        if !well_known::covers(&id, server.as_str()) {
            return Err(Error::SignIn(format!("the server's metadata is about another resource, {id}")));
        }

        let scopes = match parameter("scope") {
            Some(scope) => scope.split_whitespace().map(String::from).collect(),
            None => texts(&metadata["scopes_supported"]),
        };
        Ok(Self { id, scopes, issuers: texts(&metadata["authorization_servers"]) })
    }

    /// `chosen` is the issuer that the user has named, whatever the server says.
    pub async fn authorization_server(&self, web: &Web, chosen: Option<&str>) -> Result<AuthorizationServer, Error> {
        let Some(issuer) = chosen.or(self.issuers.first().map(String::as_str)) else {
            return Err(Error::SignIn("the server names no authorization server; give one with --issuer".into()));
        };

        let Some(metadata) = web.first_document(&well_known::server_metadata_urls(issuer)).await? else {
            return Err(Error::SignIn(format!("the authorization server {issuer} publishes no metadata")));
        };

        // URL types add a slash to a bare host, and it makes no other server of it.
        let own = wire::text(&metadata["issuer"]);
        if own.trim_end_matches('/') != issuer.trim_end_matches('/') {
            return Err(Error::SignIn(format!("the metadata of {issuer} names another issuer, {own:?}")));
        }
        Ok(AuthorizationServer { issuer: own.into(), metadata })
    }
}

impl AuthorizationServer {
    pub fn endpoint(&self, name: &str) -> Result<Url, Error> {
        let missing = || Error::SignIn(format!("the authorization server {} has no `{name}`", self.issuer));
        secure(self.metadata[name].as_str().ok_or_else(missing)?)?.parse().map_err(|_| missing())
    }

    pub fn lists(&self, name: &str, item: &str) -> bool {
        wire::items(&self.metadata[name]).iter().any(|listed| listed == item)
    }

    /// Whether a client's secret has to go in the body. Basic is the default of RFC 8414.
    pub fn wants_secret_in_body(&self) -> bool {
        const METHODS: &str = "token_endpoint_auth_methods_supported";
        self.lists(METHODS, "client_secret_post") && !self.lists(METHODS, "client_secret_basic")
    }
}
