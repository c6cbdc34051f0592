//! What protects a played server: its challenges, its metadata, and the authorization servers that it trusts.

use super::{
    issuer::Issuer,
    site::Origins,
    web::{Reply, WebRequest, patched},
};
use http::StatusCode;
use mcproof_model::{Endpoint, well_known};
use mcproof_scenarios::client::{Authorization, Refusal, ResourcePlace, Scenario};
use serde_json::{Map, Value, json};

pub struct Guard {
    origins: Origins,
    settings: Authorization,
    /// The second is where a client is sent only when the issuer changes.
    issuers: [Issuer; 2],
    current: usize,
}

/// What a client has looked for at a path where there is nothing.
pub fn sought_at(path: &str) -> Endpoint {
    if path.contains(well_known::WELL_KNOWN) {
        Endpoint::ResourceMetadata
    } else if path.contains(well_known::SERVER_METADATA) || path.contains(well_known::OPENID_METADATA) {
        Endpoint::ServerMetadata
    } else {
        Endpoint::Other
    }
}

impl Guard {
    pub fn new(scenario: &Scenario, origins: &Origins) -> Option<Self> {
        let settings = scenario.authorization.clone()?;
        let mut issuers = [&origins.issuer, &origins.elsewhere].map(|origin| Issuer::new(origin, &settings));

        let given = |name| scenario.context.get(name).and_then(Value::as_str);
        if let Some(id) = given("client_id") {
            issuers[0].preregister(id, given("client_secret").unwrap_or_default());
        }
        Some(Self { origins: origins.clone(), settings, issuers, current: 0 })
    }

    /// Answers a request that is not for the MCP endpoint.
    pub fn reply(&mut self, request: &WebRequest) -> Reply {
        let url = request.url();
        if url == self.metadata_url() {
            return Reply::new(Endpoint::ResourceMetadata, StatusCode::OK, self.metadata());
        }

        let has_url = |issuer: &&mut Issuer| well_known::split(&issuer.url).0 == well_known::split(&url).0;
        match self.issuers.iter_mut().find(has_url) {
            Some(issuer) => issuer.reply(request),
            None => Reply::not_found(sought_at(&request.path)),
        }
    }

    /// Lets a request to the MCP endpoint pass with status 200, or challenges it. A token in the query will do, since
    /// a rule reports that.
    pub fn admit(&self, request: &WebRequest) -> Reply {
        let token = request.bearer.as_deref().unwrap_or(request.param("access_token"));
        if self.issuers[self.current].access_tokens.iter().any(|valid| valid == token) {
            return Reply::new(Endpoint::Mcp, StatusCode::OK, Value::Null);
        }

        let error = if token.is_empty() { None } else { Some("invalid_token") };
        self.challenge(StatusCode::UNAUTHORIZED, error, self.settings.scope.as_deref())
    }

    pub fn refuse(&mut self, request: &WebRequest, refusal: &Refusal) -> Reply {
        match refusal {
            Refusal::Scope(scope) => {
                return self.challenge(StatusCode::FORBIDDEN, Some("insufficient_scope"), Some(scope));
            }
            Refusal::Moved => {
                let reply = Reply::new(Endpoint::Mcp, StatusCode::TEMPORARY_REDIRECT, Value::Null);
                return Reply { location: Some(format!("{}/moved", self.origins.elsewhere)), ..reply };
            }
            Refusal::Expired => self.issuers[self.current].access_tokens.clear(),
            Refusal::NewIssuer => self.current = 1,
        }
        self.admit(request)
    }

    fn challenge(&self, status: StatusCode, error: Option<&str>, scope: Option<&str>) -> Reply {
        let is_named = matches!(self.settings.resource_metadata_at, ResourcePlace::Named | ResourcePlace::Custom);
        let metadata = is_named.then(|| self.metadata_url());

        let parameters = json!({"realm": "mcproof", "error": error, "scope": scope, "resource_metadata": metadata});
        Reply::new(Endpoint::Mcp, status, patched(parameters, &Map::new()))
    }

    fn metadata_url(&self) -> String {
        let mut urls = well_known::resource_metadata_urls(&self.origins.endpoint());
        match self.settings.resource_metadata_at {
            ResourcePlace::Named | ResourcePlace::Path => urls.swap_remove(0),
            ResourcePlace::Root => urls.swap_remove(1),
            ResourcePlace::Custom => format!("{}/about/resource.json", self.origins.server),
        }
    }

    /// By RFC 9728, the metadata at the root is about the whole origin.
    fn metadata(&self) -> Value {
        let is_at_root = self.settings.resource_metadata_at == ResourcePlace::Root;
        let resource = if is_at_root { self.origins.server.clone() } else { self.origins.endpoint() };

        let metadata = json!({"resource": resource, "authorization_servers": [self.issuers[self.current].url]});
        patched(metadata, &self.settings.resource_metadata)
    }
}
