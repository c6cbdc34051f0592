//! An issuer on loopback that a server under test is told to trust. It publishes its key, and has no endpoint that
//! gives out tokens. mcproof signs them itself, good ones and bad ones.

use super::{Token, discovery::Resource, fetch::Web};
use crate::{Error, commands::block_on, transport::Listener};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use http_body_util::Full;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use mcproof_model::{Credentials, mirror, well_known};
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair},
};
use serde_json::{Value, json};
use std::{
    net::Ipv4Addr,
    rc::Rc,
    sync::mpsc,
    thread,
    time::{Duration, SystemTime},
};
use tokio::{sync::oneshot, task::spawn_local};
use url::Url;

const KEYS_PATH: &str = "/jwks.json";
const LIFETIME: Duration = Duration::from_secs(3600);
const OTHER_AUDIENCE: &str = "https://other.example.invalid/mcp";

pub struct MockIssuer {
    url: String,
    key: EcdsaKeyPair,
    /// It is new in each run, so that a server which has kept an earlier key fetches this one.
    key_id: String,
    /// With none, those that the server names.
    scopes: Vec<String>,
    /// The port is served until this is dropped.
    _stop: oneshot::Sender<()>,
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

fn no_randomness<T>(_: T) -> Error {
    Error::Internal("the system gave no random numbers for a key".into())
}

impl MockIssuer {
    pub fn start(port: u16, scopes: Vec<String>) -> Result<Self, Error> {
        let (algorithm, random) = (&ECDSA_P256_SHA256_FIXED_SIGNING, &SystemRandom::new());
        let key = EcdsaKeyPair::generate_pkcs8(algorithm, random).map_err(no_randomness)?;
        let key = EcdsaKeyPair::from_pkcs8(algorithm, key.as_ref(), random).map_err(no_randomness)?;

        // A public key is the byte 4, and then the two coordinates.
        let (x, y) = key.public_key().as_ref()[1..].split_at(32);
        let key_id = encode(&x[..9]);
        let public = json!({"kty": "EC", "crv": "P-256", "alg": "ES256", "use": "sig", "kid": key_id, "x": encode(x), "y": encode(y)});

        let url = format!("http://127.0.0.1:{port}");
        let metadata = json!({"issuer": url, "jwks_uri": format!("{url}{KEYS_PATH}"), "response_types_supported": []});
        let stop = publish(port, [metadata, json!({"keys": [public]})])?;
        Ok(Self { url, key, key_id, scopes, _stop: stop })
    }

    /// A JWT as in RFC 9068. A forged one differs from a good one in one respect.
    pub(super) async fn issue(&self, web: &Web, server: &Url, credentials: Credentials) -> Result<Token, Error> {
        let resource = Resource::of(web, server).await?;
        let scopes = if self.scopes.is_empty() { &resource.scopes } else { &self.scopes };

        let mut issued = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        if credentials == Credentials::Expired {
            issued -= 2 * LIFETIME;
        }
        let claims = json!({
            "iss": self.url,
            "aud": if credentials == Credentials::OtherAudience { OTHER_AUDIENCE } else { &resource.id },
            "sub": "mcproof",
            "client_id": "mcproof",
            "scope": scopes.join(" "),
            "iat": issued.as_secs(),
            "exp": (issued + LIFETIME).as_secs(),
            "jti": format!("{:032x}", fastrand::u128(..)),
        });

        let is_signed = credentials != Credentials::Unsigned;
        let head = json!({"alg": if is_signed { "ES256" } else { "none" }, "typ": "at+jwt", "kid": self.key_id});
        let signed = format!("{}.{}", encode(head.to_string()), encode(claims.to_string()));
        let signature = self.key.sign(&SystemRandom::new(), signed.as_bytes()).map_err(no_randomness)?;

        let signature = if is_signed { encode(signature) } else { String::new() };
        Ok(Token::new(&format!("{signed}.{signature}"), Some(LIFETIME)))
    }
}

/// Serves the metadata and the keys on a thread of their own, since a server may ask for them as it starts.
fn publish(port: u16, documents: [Value; 2]) -> Result<oneshot::Sender<()>, Error> {
    let (stop, stopped) = oneshot::channel();
    let (report, bound) = mpsc::channel();

    thread::spawn(move || {
        block_on(async {
            match Listener::bind((Ipv4Addr::LOCALHOST, port).into()).await {
                Ok(listener) => drop(spawn_local(serve(listener, documents.into()))),
                Err(why) => return drop(report.send(why)),
            }
            drop(report);
            stopped.await.ok();
        })
    });
    bound.recv().map_or(Ok(stop), Err)
}

async fn serve(mut listener: Listener, documents: Rc<[Value; 2]>) {
    loop {
        let (connection, _) = listener.accept().await;
        let documents = documents.clone();

        let service = service_fn(move |request: Request<Incoming>| {
            let (status, document) = match request.uri().path() {
                well_known::SERVER_METADATA | well_known::OPENID_METADATA => (StatusCode::OK, &documents[0]),
                KEYS_PATH => (StatusCode::OK, &documents[1]),
                _ => (StatusCode::NOT_FOUND, &Value::Null),
            };
            let response = Response::builder().status(status).header(header::CONTENT_TYPE, mirror::JSON);
            std::future::ready(response.body(Full::new(Bytes::from(document.to_string()))))
        });
        spawn_local(http1::Builder::new().serve_connection(connection, service));
    }
}
