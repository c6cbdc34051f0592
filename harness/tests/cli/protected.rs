//! Protected servers: one that is its own authorization server, and one that verifies the JWTs of another.

use crate::http_mock::{HttpMock, Reply, Request, response};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use oauth2::{PkceCodeChallenge, PkceCodeVerifier};
use ring::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    io::{Read, Write},
    net::TcpStream,
    sync::Mutex,
    time::{Duration, Instant, SystemTime},
};
use url::{Url, form_urlencoded};

pub const CLIENT_SECRET: &str = "s3cr3t-of-the-job";
/// Every token begins with this.
pub const TOKEN_PREFIX: &str = "tok7Qx9";

fn origin(request: &Request) -> String {
    format!("http://{}", request.header("host").unwrap())
}

fn document(status: u16, body: Value) -> Reply {
    Reply::Raw(response(status, "content-type: application/json\r\n", &body.to_string()))
}

/// Serves the resource metadata, and lets a request for `/mcp` pass if its token is good.
fn guard(request: &Request, issuer: &str, is_good: impl FnOnce(&str) -> bool) -> Reply {
    let origin = origin(request);
    if request.target != "/mcp" {
        return document(200, json!({"resource": format!("{origin}/mcp"), "authorization_servers": [issuer]}));
    }

    let token = request.header("authorization").and_then(|header| header.strip_prefix("Bearer "));
    if token.is_some_and(is_good) {
        return Reply::Forward;
    }
    let challenge = format!("www-authenticate: Bearer resource_metadata=\"{origin}/resource\", scope=\"notes\"\r\n");
    Reply::Raw(response(401, &challenge, ""))
}

pub struct Settings {
    /// How long a token is good for. Its response says an hour all the same, unless it is `is_honest`.
    pub lifetime: Duration,
    pub is_honest: bool,
    /// The `iss` of an authorization response, if it is not the right one.
    pub iss: Option<&'static str>,
}

#[derive(Default)]
struct Issued {
    access: HashMap<String, Instant>,
    /// It is good for one use.
    refresh: String,
    challenge: String,
}

pub fn with_own_issuer(settings: Settings) -> HttpMock {
    let issued = Mutex::new(Issued::default());

    HttpMock::start(move |request| {
        let (origin, issued) = (origin(request), &mut *issued.lock().unwrap());
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let pairs =
            [query.as_bytes(), &request.body].into_iter().flat_map(|form| form_urlencoded::parse(form).into_owned());
        let params: HashMap<_, _> = pairs.collect();

        match path {
            "/.well-known/oauth-authorization-server" => document(
                200,
                json!({
                    "issuer": origin,
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "token_endpoint": format!("{origin}/token"),
                    "registration_endpoint": format!("{origin}/register"),
                    "code_challenge_methods_supported": ["S256"],
                    "token_endpoint_auth_methods_supported": ["none", "client_secret_post"],
                }),
            ),
            "/register" => document(201, json!({"client_id": "registered"})),
            "/authorize" => {
                issued.challenge.clone_from(&params["code_challenge"]);
                let query = [("code", "a-code"), ("state", &params["state"]), ("iss", settings.iss.unwrap_or(&origin))];
                let location = Url::parse_with_params(&params["redirect_uri"], query).unwrap();
                Reply::Raw(response(302, &format!("location: {location}\r\n"), ""))
            }
            "/token" if params["resource"] == format!("{origin}/mcp") => issue(issued, &params, &settings),
            _ => guard(request, &origin, |token| {
                issued.access.get(token).is_some_and(|since| since.elapsed() < settings.lifetime)
            }),
        }
    })
}

fn issue(issued: &mut Issued, params: &HashMap<String, String>, settings: &Settings) -> Reply {
    let is_granted = match params["grant_type"].as_str() {
        "client_credentials" => params["client_secret"] == CLIENT_SECRET && params["scope"] == "notes",
        "refresh_token" => params["refresh_token"] == issued.refresh,
        _ => {
            let verifier = PkceCodeVerifier::new(params["code_verifier"].clone());
            PkceCodeChallenge::from_code_verifier_sha256(&verifier).as_str() == issued.challenge
        }
    };
    if !is_granted {
        return document(400, json!({"error": "invalid_grant"}));
    }

    let [access, refresh] = [(); 2].map(|()| format!("{TOKEN_PREFIX}{:032x}", fastrand::u128(..)));
    issued.access.insert(access.clone(), Instant::now());
    issued.refresh = refresh;

    let seconds = if settings.is_honest { settings.lifetime.as_secs() } else { 3600 };
    document(
        200,
        json!({"token_type": "Bearer", "access_token": access, "refresh_token": issued.refresh, "expires_in": seconds}),
    )
}

/// The head and the body of the response, as a browser would get them from this machine.
pub fn get(url: &str) -> (String, String) {
    let url = Url::parse(url).unwrap();
    let port = url.port().unwrap();
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    write!(stream, "GET {} HTTP/1.0\r\nhost: 127.0.0.1:{port}\r\n\r\n", &url[url::Position::BeforePath..]).unwrap();

    let mut response = String::new();
    stream.read_to_string(&mut response).ok();
    let (head, body) = response.split_once("\r\n\r\n").unwrap_or_default();
    (head.into(), body.into())
}

/// It verifies a token's `alg`, `exp` and `aud`, but for the one that is `overlooked`.
pub fn trusting(issuer: String, overlooked: &'static str) -> HttpMock {
    HttpMock::start(move |request| {
        guard(request, &issuer, |token| {
            let parts: Vec<_> = token.split('.').filter_map(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok()).collect();
            let [head, claims, signature] = &parts[..] else { return false };
            let [head, claims] = [head, claims].map(|json| serde_json::from_slice::<Value>(json).unwrap());

            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
            let is_signed =
                || public_key(&issuer).verify(token.rsplit_once('.').unwrap().0.as_bytes(), signature).is_ok();
            ((overlooked == "alg" && head["alg"] == "none") || is_signed())
                && (overlooked == "exp" || claims["exp"].as_u64() > Some(now))
                && (overlooked == "aud" || claims["aud"] == format!("{}/mcp", origin(request)))
                && claims["iss"] == issuer
                && claims["scope"] == "notes"
        })
    })
}

fn public_key(issuer: &str) -> UnparsedPublicKey<Vec<u8>> {
    let json = |url: &str| serde_json::from_str::<Value>(&get(url).1).unwrap();
    let metadata = json(&format!("{issuer}/.well-known/openid-configuration"));
    let key = &json(metadata["jwks_uri"].as_str().unwrap())["keys"][0];

    let [x, y] = ["x", "y"].map(|name| BASE64_URL_SAFE_NO_PAD.decode(key[name].as_str().unwrap()).unwrap());
    UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, [&[4], &x[..], &y[..]].concat())
}
