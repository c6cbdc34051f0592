//! `mcproof login`: signs a user in through their browser, and stores the tokens for later runs.

use super::{
    Store, Web,
    discovery::{AuthorizationServer, Resource},
    grants::Registration,
};
use crate::{Error, transport::Listener};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use mcproof_model::wire;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope, basic::BasicClient};
use serde_json::{Value, json};
use std::{collections::HashMap, convert::Infallible, net::Ipv4Addr, time::Duration};
use tokio::{sync::mpsc, task::spawn_local, time::timeout};
use url::{Url, form_urlencoded};

const TIME_TO_SIGN_IN: Duration = Duration::from_secs(300);

type Query = HashMap<String, String>;

pub struct Login {
    pub server: Url,
    /// The id and the secret of a client that the user has registered.
    pub client: Option<(String, Option<String>)>,
    pub issuer: Option<String>,
    /// With none, those that the server names.
    pub scopes: Vec<String>,
    /// The port to which the browser is sent back. With 0, a free one.
    pub port: u16,
}

impl Login {
    /// `show` is given the URL that the user has to open.
    pub async fn run(&self, web: &Web, store: &Store, show: impl FnOnce(&Url)) -> Result<(), Error> {
        let resource = Resource::of(web, &self.server).await?;
        let issuer = resource.authorization_server(web, self.issuer.as_deref()).await?;
        if !issuer.lists("code_challenge_methods_supported", "S256") {
            return Err(Error::SignIn(format!(
                "{} does not list PKCE, without which a code can be stolen",
                issuer.issuer
            )));
        }

        let listener = Listener::bind((Ipv4Addr::LOCALHOST, self.port).into()).await?;
        let redirect = RedirectUrl::new(format!("http://{}/callback", listener.address)).expect("this is a URL");
        let registration = match &self.client {
            Some((id, secret)) => Registration::new(id, secret.as_deref(), &issuer, &resource)?,
            None => register(web, &issuer, &resource, &redirect).await?,
        };

        let client = BasicClient::new(ClientId::new(registration.id.clone()))
            .set_auth_uri(AuthUrl::from_url(issuer.endpoint("authorization_endpoint")?))
            .set_redirect_uri(redirect.clone());
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let request = client.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge);
        let (url, state) =
            request.add_scopes(self.scopes(&resource, &issuer)).add_extra_param("resource", &resource.id).url();
        show(&url);

        let response = timeout(TIME_TO_SIGN_IN, await_redirect(listener, state.secret())).await;
        let response = response.map_err(|_| Error::SignIn("the browser did not come back in five minutes".into()))?;
        let grant = registration.redeem(web, code_in(response, &issuer)?, verifier, &redirect).await?;
        store.save(registration, grant)
    }

    fn scopes(&self, resource: &Resource, issuer: &AuthorizationServer) -> Vec<Scope> {
        const OFFLINE_ACCESS: &str = "offline_access";

        let mut scopes = if self.scopes.is_empty() { resource.scopes.clone() } else { self.scopes.clone() };
        if issuer.lists("scopes_supported", OFFLINE_ACCESS) && scopes.iter().all(|scope| scope != OFFLINE_ACCESS) {
            scopes.push(OFFLINE_ACCESS.into());
        }
        scopes.into_iter().map(Scope::new).collect()
    }
}

async fn register(
    web: &Web,
    issuer: &AuthorizationServer,
    resource: &Resource,
    redirect: &RedirectUrl,
) -> Result<Registration, Error> {
    let by_hand =
        |why: &dyn std::fmt::Display| Error::SignIn(format!("{why}; register a client, and give its --client-id"));
    let endpoint = issuer.endpoint("registration_endpoint").map_err(|why| by_hand(&why))?;

    let client = json!({
        "client_name": "mcproof",
        "application_type": "native",
        "redirect_uris": [redirect.as_str()],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    let response = web.json(endpoint.as_str(), Some(&client)).await?;
    let given: Value = serde_json::from_slice(response.body()).unwrap_or_default();

    let Some(id) = given["client_id"].as_str().filter(|_| response.status().is_success()) else {
        let error = wire::clip(wire::text(&given["error"]), 60);
        return Err(by_hand(&format!(
            "the registration was answered with HTTP {} {error}",
            response.status().as_u16()
        )));
    };

    let method = wire::text(&given["token_endpoint_auth_method"]);
    let secret = given["client_secret"].as_str().filter(|_| method != "none");
    let mut registration = Registration::new(id, secret, issuer, resource)?;
    if !method.is_empty() {
        registration.has_secret_in_body = method == "client_secret_post";
    }
    Ok(registration)
}

/// The query of the first request that has the right `state`. A browser sends others too.
async fn await_redirect(mut listener: Listener, state: &str) -> Query {
    let (sender, mut queries) = mpsc::unbounded_channel();

    loop {
        let connection = tokio::select! {
            (connection, _) = listener.accept() => connection,
            Some(query) = queries.recv() => return query,
        };

        let (sender, state) = (sender.clone(), state.to_owned());
        let service = service_fn(move |request: Request<Incoming>| {
            let query: Query =
                form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()).into_owned().collect();
            let is_expected = query.get("state") == Some(&state) && sender.send(query).is_ok();

            let text = if is_expected {
                "You can go back to the terminal.\n"
            } else {
                "This is not the sign-in that mcproof began.\n"
            };
            async move { Ok::<_, Infallible>(Response::new(Full::new(Bytes::from(text)))) }
        });
        spawn_local(http1::Builder::new().serve_connection(connection, service));
    }
}

/// Nothing in a response is trusted, not even an error, unless it is the issuer's.
fn code_in(mut response: Query, issuer: &AuthorizationServer) -> Result<String, Error> {
    let is_promised = issuer.metadata["authorization_response_iss_parameter_supported"] == true;
    if response.get("iss").map_or(is_promised, |named| *named != issuer.issuer) {
        return Err(Error::SignIn(format!("the response in the browser does not name the issuer {}", issuer.issuer)));
    }

    response.remove("code").ok_or_else(|| {
        let error = response.get("error").map_or("no code", String::as_str);
        Error::SignIn(format!("the authorization server answered {}", wire::clip(error, 60)))
    })
}
