//! A mock authorization server. It asks nobody for consent, and refuses only credentials that it never gave.

use super::web::{Reply, WebRequest, patched};
use http::StatusCode;
use mcproof_model::{Endpoint, well_known, wire};
use mcproof_scenarios::client::{Authorization, ServerPlace};
use serde_json::{Value, json};
use std::collections::HashMap;

pub struct Issuer {
    /// Its identifier.
    pub url: String,
    settings: Authorization,
    /// The secret of each client id. It is empty for a public client.
    clients: HashMap<String, String>,
    /// The scope of each code and each refresh token.
    grants: HashMap<String, String>,
    pub access_tokens: Vec<String>,
}

fn random(prefix: &str) -> String {
    format!("{prefix}-{:032x}", fastrand::u128(..))
}

fn refusal(endpoint: Endpoint, error: &str) -> Reply {
    Reply::new(endpoint, StatusCode::BAD_REQUEST, json!({"error": error}))
}

impl Issuer {
    pub fn new(origin: &str, settings: &Authorization) -> Self {
        Self {
            url: format!("{origin}{}", settings.issuer_path),
            settings: settings.clone(),
            clients: HashMap::new(),
            grants: HashMap::new(),
            access_tokens: Vec::new(),
        }
    }

    pub fn preregister(&mut self, id: &str, secret: &str) {
        self.clients.insert(id.into(), secret.into());
    }

    pub fn reply(&mut self, request: &WebRequest) -> Reply {
        let (url, metadata) = (request.url(), self.metadata());

        if url == self.metadata_url() {
            Reply::new(Endpoint::ServerMetadata, StatusCode::OK, metadata)
        } else if metadata["registration_endpoint"] == url {
            self.register(request, &metadata)
        } else if metadata["authorization_endpoint"] == url {
            self.authorize(request, &metadata)
        } else if metadata["token_endpoint"] == url {
            self.issue(request, &metadata)
        } else {
            Reply::not_found(super::guard::sought_at(&request.path))
        }
    }

    fn metadata_url(&self) -> String {
        let mut urls = well_known::server_metadata_urls(&self.url);
        let index = match self.settings.server_metadata_at {
            ServerPlace::Oauth => 0,
            ServerPlace::Openid => 1,
            ServerPlace::OpenidAppended => urls.len() - 1,
        };
        urls.swap_remove(index)
    }

    /// The endpoints are not where a client would guess them.
    fn metadata(&self) -> Value {
        let mut metadata = json!({
            "issuer": self.url,
            "authorization_endpoint": format!("{}/oauth/authorize", self.url),
            "token_endpoint": format!("{}/oauth/token", self.url),
            "registration_endpoint": format!("{}/oauth/register", self.url),
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
            "authorization_response_iss_parameter_supported": true,
        });

        if self.settings.server_metadata_at != ServerPlace::Oauth {
            metadata["jwks_uri"] = format!("{}/jwks", self.url).into();
            metadata["subject_types_supported"] = json!(["public"]);
            metadata["id_token_signing_alg_values_supported"] = json!(["RS256"]);
        }
        patched(metadata, &self.settings.server_metadata)
    }

    fn register(&mut self, request: &WebRequest, metadata: &Value) -> Reply {
        let method = &metadata["token_endpoint_auth_methods_supported"][0];
        let id = random("client");
        let secret = if method == "none" { String::new() } else { random("secret") };

        let mut registration = request.params.clone();
        registration["client_id"] = id.as_str().into();
        registration["token_endpoint_auth_method"] = method.clone();
        if !secret.is_empty() {
            registration["client_secret"] = secret.as_str().into();
            registration["client_secret_expires_at"] = 0.into();
        }

        self.clients.insert(id, secret);
        Reply::new(Endpoint::Registration, StatusCode::CREATED, registration)
    }

    /// The URL of a client's metadata is never fetched.
    fn knows(&self, id: &str, metadata: &Value) -> bool {
        let is_document = id.starts_with("https://") && metadata["client_id_metadata_document_supported"] == true;
        is_document || self.clients.contains_key(id)
    }

    fn authorize(&mut self, request: &WebRequest, metadata: &Value) -> Reply {
        if !self.knows(request.param("client_id"), metadata) {
            return refusal(Endpoint::Authorization, "invalid_client");
        }
        if url::Url::parse(request.param("redirect_uri")).is_err() {
            return refusal(Endpoint::Authorization, "invalid_request");
        }

        let code = random("code");
        self.grants.insert(code.clone(), request.param("scope").into());

        let query = json!({"code": code, "state": request.params["state"], "iss": self.url});
        let reply = Reply::new(Endpoint::Authorization, StatusCode::FOUND, patched(query, &self.settings.redirect));
        Reply { location: Some(request.param("redirect_uri").into()), ..reply }
    }

    fn issue(&mut self, request: &WebRequest, metadata: &Value) -> Reply {
        let (id, secret) = match &request.basic {
            Some((id, secret)) => (id.as_str(), secret.as_str()),
            None => (request.param("client_id"), request.param("client_secret")),
        };
        let is_wrong_secret = !secret.is_empty() && self.clients.get(id).is_some_and(|own| own != secret);
        if !self.knows(id, metadata) || is_wrong_secret {
            return refusal(Endpoint::Token, "invalid_client");
        }

        let scope = match request.param("grant_type") {
            "authorization_code" => self.grants.remove(request.param("code")),
            "refresh_token" => self.grants.remove(request.param("refresh_token")),
            "client_credentials" => Some(wire::text(&request.params["scope"]).into()),
            _ => return refusal(Endpoint::Token, "unsupported_grant_type"),
        };
        let Some(scope) = scope else { return refusal(Endpoint::Token, "invalid_grant") };

        let (access, refresh) = (random("access"), random("refresh"));
        let mut tokens =
            json!({"access_token": access, "token_type": "Bearer", "expires_in": 3600, "refresh_token": refresh});
        if !scope.is_empty() {
            tokens["scope"] = scope.as_str().into();
        }

        self.access_tokens.push(access);
        self.grants.insert(refresh, scope);
        Reply::new(Endpoint::Token, StatusCode::OK, tokens)
    }
}
