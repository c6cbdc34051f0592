//! How the subject signs in.

use super::{
    breaks,
    link::{Headers, Response, send},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use mcproof_model::{well_known, wire};
use oauth2::PkceCodeChallenge;
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap};
use url::{Url, form_urlencoded};

const REDIRECT: &str = "http://localhost:3000/callback";

#[derive(Default)]
pub struct Account {
    pub token: Option<String>,
    scopes: BTreeSet<String>,
    /// By issuer.
    registrations: HashMap<String, Value>,
}

fn fetch(verb: &str, url: &str, headers: &Headers, body: &str) -> Response {
    Response::read(&send(verb, url, headers, body.as_bytes())).unwrap()
}

fn first_found(urls: &[String]) -> Option<Value> {
    urls.iter().map(|url| fetch("GET", url, &Headers::new(), "")).find(|found| found.status == 200).map(Response::json)
}

fn form(params: &Value) -> String {
    let pairs = wire::members(params).filter_map(|(name, value)| Some((name, value.as_str()?)));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// The value, unless the fault is to leave it out.
fn unless(fault: &str, value: impl Into<Value>) -> Value {
    if breaks(fault) { Value::Null } else { value.into() }
}

impl Account {
    /// `None` if it has to stop.
    pub fn sign_in(&mut self, server: &str, challenge: &str) -> Option<()> {
        let parameter = |name: &str| Some(challenge.split_once(&format!("{name}=\""))?.1.split('"').next()?.to_owned());

        let mut places =
            parameter("resource_metadata").map_or_else(|| well_known::resource_metadata_urls(server), |url| vec![url]);
        if breaks("auth/client-finds-resource-metadata") {
            places = well_known::resource_metadata_urls(server).split_off(1);
        }
        let resource = first_found(&places)?;
        if !well_known::covers(wire::text(&resource["resource"]), server) && !breaks("auth/client-checks-resource") {
            return None;
        }

        let issuer = wire::text(&resource["authorization_servers"][0]);
        let mut places = well_known::server_metadata_urls(issuer);
        if breaks("auth/client-finds-server-metadata") {
            places.truncate(1);
        }
        let metadata = first_found(&places)?;

        let is_foreign = metadata["issuer"] != issuer && !breaks("auth/client-checks-issuer");
        let lacks_pkce =
            metadata["code_challenge_methods_supported"].is_null() && !breaks("auth/client-verifies-pkce-support");
        if is_foreign || lacks_pkce {
            return None;
        }

        let supported = wire::items(&resource["scopes_supported"]).iter().map(|scope| wire::text(scope).to_owned());
        self.choose_scopes(parameter("scope"), supported.collect());
        let client = self.registration(issuer, &metadata);
        self.authorize(&metadata, &client, &resource["resource"])
    }

    fn choose_scopes(&mut self, challenged: Option<String>, supported: Vec<String>) {
        if breaks("auth/client-keeps-scopes") {
            self.scopes.clear();
        }
        match challenged.filter(|_| !breaks("auth/client-selects-scope")) {
            Some(scopes) => self.scopes.extend(scopes.split(' ').map(String::from)),
            None => self.scopes.extend(supported),
        }
        if breaks("auth/client-offline-access-as-offered") {
            self.scopes.insert("offline_access".into());
        }
    }

    fn registration(&mut self, issuer: &str, metadata: &Value) -> Value {
        let mut given = super::context();
        if given["client_id"].is_string() {
            given["token_endpoint_auth_method"] = metadata["token_endpoint_auth_methods_supported"][0].clone();
            return given;
        }
        if breaks("auth/client-is-registered") {
            return json!({"client_id": "made-up"});
        }
        if metadata["client_id_metadata_document_supported"] == true && !breaks("auth/client-prefers-metadata-document")
        {
            return json!({"client_id": "https://client.invalid/metadata.json"});
        }

        let key = if breaks("auth/client-binds-credentials") { "" } else { issuer };
        let register = || {
            let uri = if breaks("auth/client-redirect-is-registered") { "https://other.invalid/" } else { REDIRECT };
            let client = json!({"redirect_uris": [uri], "application_type": unless("auth/client-names-application-type", "native")});
            fetch("POST", wire::text(&metadata["registration_endpoint"]), &Headers::new(), &client.to_string()).json()
        };
        self.registrations.entry(key.into()).or_insert_with(register).clone()
    }

    fn authorize(&mut self, metadata: &Value, client: &Value, resource: &Value) -> Option<()> {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let scope = Vec::from_iter(self.scopes.clone()).join(" ");
        let request = json!({
            "response_type": "code",
            "client_id": client["client_id"],
            "redirect_uri": REDIRECT,
            "code_challenge": unless("auth/client-uses-pkce", challenge.as_str()),
            "code_challenge_method": if breaks("auth/client-uses-pkce:plain") { "plain" } else { "S256" },
            "state": "own",
            "scope": Some(scope).filter(|scope| !scope.is_empty()),
            "resource": unless("auth/client-sends-resource", resource.clone()),
        });

        let url = format!("{}?{}", wire::text(&metadata["authorization_endpoint"]), form(&request));
        let location = Url::parse(fetch("GET", &url, &Headers::new(), "").headers.get("location")?).ok()?;
        let response: Headers = location.query_pairs().into_owned().collect();
        if !is_trusted(&response, metadata) {
            return None;
        }

        let mut request = json!({
            "grant_type": "authorization_code",
            "code": response["code"],
            "code_verifier": if breaks("auth/client-uses-pkce:verifier") { "other" } else { verifier.secret() },
            "client_id": client["client_id"],
            "resource": unless("auth/client-sends-resource:token", resource.clone()),
        });
        let mut headers = Headers::new();
        if client["token_endpoint_auth_method"] == "client_secret_basic"
            && !breaks("auth/client-authenticates-as-agreed")
        {
            let pair = format!("{}:{}", wire::text(&client["client_id"]), wire::text(&client["client_secret"]));
            headers.insert("authorization".into(), format!("Basic {}", BASE64_STANDARD.encode(pair)));
        } else {
            request["client_secret"] = client["client_secret"].clone();
        }

        let tokens = fetch("POST", wire::text(&metadata["token_endpoint"]), &headers, &form(&request)).json();
        let kind = if breaks("auth/client-sends-issued-token") { "refresh_token" } else { "access_token" };
        self.token = Some(tokens[kind].as_str()?.into());
        Some(())
    }
}

fn is_trusted(response: &Headers, metadata: &Value) -> bool {
    let is_of_issuer = match response.get("iss") {
        Some(issuer) if breaks("auth/client-validates-iss:normalized") => {
            metadata["issuer"] == issuer.trim_end_matches('/')
        }
        Some(issuer) => metadata["issuer"] == *issuer,
        None => metadata["authorization_response_iss_parameter_supported"] != true,
    };
    (is_of_issuer || breaks("auth/client-validates-iss"))
        && (response["state"] == "own" || breaks("auth/client-verifies-state"))
}
