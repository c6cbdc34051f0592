//! Makes HTTP connections: TCP, a proxy if the environment names one, and TLS. Also paces requests.

use super::{
    Inbound, Outbox, SimulatedPort,
    ports::listening_address,
    proxy::{Proxy, Socket},
};
use crate::config::Config;
use bytes::Bytes;
use http::{HeaderValue, Uri};
use http_body_util::Full;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use std::{
    cell::Cell,
    io,
    net::IpAddr,
    path::Path,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    sync::Semaphore,
    task::spawn_local,
    time::{Instant, sleep_until, timeout},
};
use tokio_rustls::{TlsConnector, client::TlsStream};
use url::{Host, Url};

pub type Sender = SendRequest<Full<Bytes>>;

/// Requests that wait for their response's head at one time. A server elsewhere may be someone's production.
const CONCURRENCY: [usize; 2] = [4, 32];

pub struct Dialer {
    pub url: Url,
    pub(super) slots: Semaphore,
    /// Leave to read a large message.
    pub(super) bulk: Semaphore,
    proxy: Option<Proxy>,
    tls: Option<Tls>,
    /// Takes every connection in place of the network.
    simulated_port: Option<SimulatedPort>,
    timeout: Duration,
    spacing: Duration,
    next_turn: Cell<Instant>,
}

impl Dialer {
    pub fn new(config: &Config, url: &str) -> Result<Self, String> {
        let spacing = config.rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(1.0 / rate));
        let simulated_port = config.simulation.as_ref().map(|simulation| simulation.port.clone());
        Ok(Self { spacing, simulated_port, ..Self::to(url, config.ca_cert.as_deref(), config.timeout)? })
    }

    /// One that holds no request back.
    pub fn to(url: &str, ca_cert: Option<&Path>, timeout: Duration) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("--url has to be a URL that begins with http:// or https://")?;
        let is_loopback = is_loopback(&url);
        let origin: Uri =
            url.origin().ascii_serialization().parse().map_err(|error| format!("--url is not usable: {error}"))?;
        Ok(Self {
            bulk: Semaphore::new(2),
            slots: Semaphore::new(CONCURRENCY[usize::from(is_loopback)]),
            proxy: if is_loopback { None } else { Proxy::to(&origin, || Tls::trusting(ca_cert))? },
            tls: (url.scheme() == "https").then(|| Tls::trusting(ca_cert)).transpose()?,
            simulated_port: None,
            timeout,
            spacing: Duration::ZERO,
            next_turn: Cell::new(Instant::now()),
            url,
        })
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }

    /// The address on which a server on this machine listens, where that can be told.
    pub fn listening_address(&self) -> Option<IpAddr> {
        match &self.simulated_port {
            Some(port) => port.listening_address(),
            None => listening_address(self.url.port_or_known_default()?),
        }
    }

    /// Another address of the same origin. Nothing is ever sent to any other.
    pub fn resolve(&self, base: &Url, reference: &str) -> Option<Url> {
        base.join(reference).ok().filter(|url| url.origin() == self.url.origin())
    }

    pub(super) async fn take_turn(&self, outbox: &Outbox) {
        while Instant::now() < self.next_turn.get() {
            let wait = self.next_turn.get().saturating_duration_since(Instant::now());
            _ = outbox.send(Inbound::Throttled(wait)).await;
            sleep_until(self.next_turn.get()).await;
        }
        self.next_turn.set(Instant::now() + self.spacing);
    }

    /// Holds back every request, not just the one that was refused.
    pub fn pause(&self, time: Duration) {
        self.next_turn.set(self.next_turn.get().max(Instant::now() + time));
    }

    /// A plain request through a proxy names its whole URL, and bears the proxy's credentials.
    pub(super) fn forwarding(&self) -> Option<Option<&HeaderValue>> {
        self.proxy.as_ref().filter(|proxy| self.tls.is_none() && proxy.forwards_requests()).map(Proxy::authorization)
    }

    pub async fn dial(&self) -> Result<Sender, String> {
        self.dial_with(false).await
    }

    /// The same, with a choice between `Mcp-Method` and `mcp-method` for the names of headers.
    pub async fn dial_with(&self, is_capitalized: bool) -> Result<Sender, String> {
        let authority = &self.url[url::Position::BeforeHost..url::Position::AfterPort];
        let dialled =
            timeout(self.timeout, self.connect(is_capitalized)).await.unwrap_or_else(|_| Err("timed out".into()));
        dialled.map_err(|why| format!("could not connect to {authority}: {why}"))
    }

    async fn connect(&self, is_capitalized: bool) -> Result<Sender, String> {
        if let Some(port) = &self.simulated_port {
            return speak(port.connect()?, is_capitalized).await;
        }

        let host = self.url.host_str().unwrap_or_default();
        let address = format!("{host}:{}", self.url.port_or_known_default().unwrap_or(80));
        let Some(proxy) = &self.proxy else {
            let tcp = TcpStream::connect(address).await.map_err(|error| error.to_string())?;
            _ = tcp.set_nodelay(true);
            return self.speak_on(QuickAck(tcp), is_capitalized).await;
        };

        let socket = if self.forwarding().is_some() { proxy.connect().await } else { proxy.tunnel(&address).await };
        self.speak_on(socket.map_err(|why| format!("{why} (through the proxy {proxy})"))?, is_capitalized).await
    }

    async fn speak_on(&self, socket: impl Socket + 'static, is_capitalized: bool) -> Result<Sender, String> {
        match &self.tls {
            Some(tls) => {
                speak(tls.secure(self.url.host_str().unwrap_or_default(), socket).await?, is_capitalized).await
            }
            None => speak(socket, is_capitalized).await,
        }
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub(super) async fn speak(io: impl Socket + 'static, is_capitalized: bool) -> Result<Sender, String> {
    let (sender, connection) = http1::Builder::new()
        .writev(false)
        .title_case_headers(is_capitalized)
        .handshake(TokioIo::new(io))
        .await
        .map_err(|error| error.to_string())?;
    spawn_local(connection.with_upgrades());
    Ok(sender)
}

pub(super) struct Tls {
    connector: TlsConnector,
    has_ca_cert: bool,
}

impl Tls {
    /// The system's authorities, and those in the file.
    fn trusting(ca_cert: Option<&Path>) -> Result<Self, String> {
        Ok(Self { connector: connector(ca_cert)?, has_ca_cert: ca_cert.is_some() })
    }

    pub(super) async fn secure<S: Socket>(&self, host: &str, socket: S) -> Result<TlsStream<S>, String> {
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).map_err(|error| error.to_string())?;
        self.connector.connect(name, socket).await.map_err(|error| {
            let hint = match (error.to_string().contains("UnknownIssuer"), self.has_ca_cert) {
                (true, false) => "; to trust a private authority, pass --ca-cert",
                (true, true) => "; its authority is not among those that were given",
                (false, _) => "",
            };
            format!("TLS failed: {error}{hint}")
        })
    }
}

fn connector(ca_cert: Option<&Path>) -> Result<TlsConnector, String> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if let Some(path) = ca_cert {
        let unreadable = |why: String| format!("--ca-cert {}: {why}", path.display());
        let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        if roots.add_parsable_certificates(certificates.map_err(|error| unreadable(error.to_string()))?).0 == 0 {
            return Err(unreadable("it holds no certificate in PEM form".into()));
        }
    }
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere with only a C compiler")]
    let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()).into())
}

/// Acknowledges at once. A server that writes head and body apart, without TCP_NODELAY, otherwise stalls for
/// 40 ms on every request. The kernel forgets the option, so it is set after each read that leaves a
/// response unfinished.
struct QuickAck(TcpStream);

impl AsyncRead for QuickAck {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.0).poll_read(cx, buffer);
        #[cfg(target_os = "linux")]
        if read.is_ready() && buffer.filled().ends_with(b"\r\n") && !buffer.filled().ends_with(b"\n0\r\n\r\n") {
            _ = socket2::SockRef::from(&self.0).set_tcp_quickack(true);
        }
        read
    }
}

impl AsyncWrite for QuickAck {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
