//! The requests to a token endpoint.

use super::{
    Token,
    discovery::{AuthorizationServer, Resource},
    fetch::Web,
};
use crate::Error;
use oauth2::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet, PkceCodeVerifier, RedirectUrl,
    RefreshToken, RequestTokenError, Scope, TokenResponse, TokenUrl,
    basic::{BasicClient, BasicRequestTokenError, BasicTokenResponse},
};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use url::Url;

/// mcproof as the client of one authorization server, for one resource.
#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    pub id: String,
    pub secret: Option<String>,
    pub has_secret_in_body: bool,
    token_endpoint: String,
    resource: String,
}

/// An access token, and the token that renews it.
pub struct Grant {
    pub(super) access: Token,
    pub refresh: Option<String>,
}

type Client = BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

impl Registration {
    pub fn new(id: &str, secret: Option<&str>, at: &AuthorizationServer, resource: &Resource) -> Result<Self, Error> {
        Ok(Self {
            id: id.into(),
            secret: secret.map(String::from),
            has_secret_in_body: at.wants_secret_in_body(),
            token_endpoint: at.endpoint("token_endpoint")?.into(),
            resource: resource.id.clone(),
        })
    }

    fn client(&self) -> Result<Client, Error> {
        let endpoint = TokenUrl::new(self.token_endpoint.clone()).map_err(|why| Error::SignIn(why.to_string()))?;
        let mut client = BasicClient::new(ClientId::new(self.id.clone())).set_token_uri(endpoint);

        if let Some(secret) = &self.secret {
            client = client.set_client_secret(ClientSecret::new(secret.clone()));
        }
        Ok(client.set_auth_type(if self.has_secret_in_body { AuthType::RequestBody } else { AuthType::BasicAuth }))
    }

    pub async fn redeem(
        &self,
        web: &Web,
        code: String,
        verifier: PkceCodeVerifier,
        redirect: &RedirectUrl,
    ) -> Result<Grant, Error> {
        let client = self.client()?;
        let request = client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(verifier);
        let request = request.set_redirect_uri(Cow::Borrowed(redirect)).add_extra_param("resource", &self.resource);
        grant(request.request_async(&|request| web.send(request)).await)
    }

    pub async fn refresh(&self, web: &Web, token: &str) -> Result<Grant, Error> {
        let (client, token) = (self.client()?, RefreshToken::new(token.into()));
        let request = client.exchange_refresh_token(&token).add_extra_param("resource", &self.resource);
        grant(request.request_async(&|request| web.send(request)).await)
    }
}

/// A response that cannot be read is not shown, since it may hold a token.
fn grant(outcome: Result<BasicTokenResponse, BasicRequestTokenError<Error>>) -> Result<Grant, Error> {
    match outcome {
        Ok(response) => Ok(Grant {
            access: Token::new(response.access_token().secret(), response.expires_in()),
            refresh: response.refresh_token().map(|token| token.secret().clone()),
        }),
        Err(RequestTokenError::Request(why)) => Err(why),
        Err(RequestTokenError::ServerResponse(refusal)) => {
            Err(Error::SignIn(format!("the authorization server answered {refusal}")))
        }
        Err(_) => Err(Error::SignIn("the token endpoint's response is neither a token nor an OAuth error".into())),
    }
}

/// What a job signs in with, where there is no user.
pub struct ClientCredentials {
    pub id: String,
    pub secret: String,
    pub issuer: Option<String>,
    /// With none, those that the server names.
    pub scopes: Vec<String>,
}

impl ClientCredentials {
    pub(super) async fn sign_in(&self, web: &Web, server: &Url) -> Result<Token, Error> {
        let resource = Resource::of(web, server).await?;
        let issuer = resource.authorization_server(web, self.issuer.as_deref()).await?;
        let client = Registration::new(&self.id, Some(&self.secret), &issuer, &resource)?.client()?;

        let scopes = if self.scopes.is_empty() { &resource.scopes } else { &self.scopes };
        let request = client.exchange_client_credentials().add_scopes(scopes.iter().cloned().map(Scope::new));
        let request = request.add_extra_param("resource", &resource.id);
        Ok(grant(request.request_async(&|request| web.send(request)).await)?.access)
    }
}
