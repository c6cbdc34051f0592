//! The proxy that the environment names: HTTP, HTTP within TLS, or SOCKS5.

use super::{
    DialError,
    dial::{connect_tcp, speak_http},
    tls::Tls,
};
use crate::Error;
use http::{HeaderValue, Uri, header};
use http_body_util::Full;
use hyper_util::{
    client::proxy::matcher::{Intercept, Matcher},
    rt::TokioIo,
};
use std::fmt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_socks::tcp::Socks5Stream;

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

enum Protocol {
    Http,
    Https(Tls),
    Socks5,
}

pub struct Proxy {
    protocol: Protocol,
    host: String,
    port: u16,
    /// What the environment says of it, with its credentials.
    setting: Intercept,
}

impl Proxy {
    /// The proxy for this origin, if there is one. `tls` is called only if the proxy itself needs TLS.
    pub fn to(origin: &Uri, tls: impl FnOnce() -> Result<Tls, Error>) -> Result<Option<Self>, Error> {
        let Some(setting) = Matcher::from_env().intercept(origin) else { return Ok(None) };
        let (protocol, usual_port) = match setting.uri().scheme_str().unwrap_or_default() {
            "http" => (Protocol::Http, 80),
            "https" => (Protocol::Https(tls()?), 443),
            "socks5" | "socks5h" => (Protocol::Socks5, 1080),
            other => {
                return Err(Error::Usage(format!(
                    "the environment names a {other}:// proxy; use http://, https:// or socks5://"
                )));
            }
        };

        let host = setting.uri().host().unwrap_or_default().into();
        Ok(Some(Self { protocol, host, port: setting.uri().port_u16().unwrap_or(usual_port), setting }))
    }

    /// Whether it reads the requests to an `http://` server, and does not just carry their bytes.
    pub fn forwards_requests(&self) -> bool {
        !matches!(self.protocol, Protocol::Socks5)
    }

    pub fn authorization(&self) -> Option<&HeaderValue> {
        self.setting.basic_auth()
    }

    /// A connection to the proxy itself.
    pub async fn connect(&self) -> Result<Box<dyn Socket>, DialError> {
        let tcp = connect_tcp(&self.to_string()).await?;
        match &self.protocol {
            Protocol::Https(tls) => Ok(Box::new(tls.secure(&self.host, tcp).await?)),
            Protocol::Http | Protocol::Socks5 => Ok(Box::new(tcp)),
        }
    }

    /// A connection through the proxy to `HOST:PORT`, whose name the proxy resolves.
    pub async fn tunnel(&self, address: &str) -> Result<Box<dyn Socket>, DialError> {
        let socket = self.connect().await?;
        if matches!(self.protocol, Protocol::Socks5) {
            let tunnel = match self.setting.raw_auth() {
                Some((user, password)) => {
                    Socks5Stream::connect_with_password_and_socket(socket, address, user, password).await
                }
                None => Socks5Stream::connect_with_socket(socket, address).await,
            };
            return Ok(Box::new(tunnel.map_err(DialError::network)?));
        }

        let mut request = http::Request::connect(address).header(header::HOST, address);
        if let Some(credentials) = self.authorization() {
            request = request.header(header::PROXY_AUTHORIZATION, credentials);
        }

        let request = request.body(Full::default()).map_err(DialError::network)?;
        let response = speak_http(socket, false).await?.send_request(request).await.map_err(DialError::network)?;
        let status = response.status();
        let tunnel = hyper::upgrade::on(response).await.map_err(|_| DialError::Network(format!("HTTP {status}")))?;
        Ok(Box::new(TokioIo::new(tunnel)))
    }
}

/// Its address, without its credentials.
impl fmt::Display for Proxy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}
