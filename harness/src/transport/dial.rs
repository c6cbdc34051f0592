//! Makes the connections to an HTTP server: TCP, a proxy if the environment names one, and TLS. Also paces requests.

use super::{
    Inbound, Load, Outbox, SimulatedPort,
    load::Slot,
    ports::listening_address,
    proxy::{Proxy, Socket},
    quick_ack::QuickAck,
    tls::Tls,
};
use crate::{Error, config::Config};
use bytes::Bytes;
use http::Uri;
use http_body_util::Full;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use std::{cell::Cell, fmt, net::IpAddr, path::Path, pin::pin, rc::Rc, sync::Arc, time::Duration};
use tokio::{
    net::TcpStream,
    sync::Semaphore,
    task::spawn_local,
    time::{Instant, sleep_until, timeout},
};
use url::{Host, Position, Url};

/// One HTTP connection.
pub type Sender = SendRequest<Full<Bytes>>;

/// While other runs hold all the slots, a run is told this often that the silence is not the server's.
const EXCUSE_PERIOD: Duration = Duration::from_millis(100);
/// How many bulky messages may be read at one time.
const BULKY_CONCURRENCY: usize = 2;

/// Why no connection could be made. Each holds the words for the user.
#[derive(Clone, Debug)]
pub enum DialError {
    /// Nothing answered, or a proxy refused. A later attempt may succeed.
    Network(String),
    /// Something answered, but the TLS handshake with it failed.
    Tls(String),
}

impl DialError {
    pub(super) fn network(cause: impl ToString) -> Self {
        Self::Network(cause.to_string())
    }

    fn reword(self, words: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Network(why) => Self::Network(words(why)),
            Self::Tls(why) => Self::Tls(words(why)),
        }
    }
}

impl fmt::Display for DialError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Network(why) | Self::Tls(why)) = self;
        formatter.write_str(why)
    }
}

impl std::error::Error for DialError {}

/// The way to one HTTP server, which all the connections to it share.
pub struct Dialer {
    pub url: Url,
    load: Arc<Load>,
    /// Each of this dialer's requests that has a slot holds a clone.
    slot_holders: Rc<()>,
    /// A connection that has been made and not used yet, and since when it is idle.
    spare: Cell<Option<(Sender, Instant)>>,
    /// A response holds one of these while a bulky message in it is read.
    pub(super) bulky_slots: Semaphore,
    proxy: Option<Proxy>,
    tls: Option<Tls>,
    /// Takes every connection in place of the network.
    simulated_port: Option<SimulatedPort>,
    timeout: Duration,
    /// The least time between two requests.
    spacing: Duration,
    /// No request is sent before this.
    next_turn: Cell<Instant>,
}

impl Dialer {
    pub fn new(config: &Config, url: &str) -> Result<Self, Error> {
        let spacing = config.rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(1.0 / rate));
        let simulated_port = config.simulation.as_ref().map(|simulation| simulation.port().clone());

        let own = Self::unpaced(url, config.ca_cert.as_deref(), config.timeout)?;
        let load = if own.is_loopback() { own.load.clone() } else { config.remote_load.clone() };
        Ok(Self { load, spacing, simulated_port, ..own })
    }

    /// A dialer that holds no request back.
    pub fn unpaced(url: &str, ca_cert: Option<&Path>, timeout: Duration) -> Result<Self, Error> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| Error::Usage("--url has to be a URL that begins with http:// or https://".into()))?;
        let origin = url.origin().ascii_serialization();
        let origin: Uri = origin.parse().map_err(|error| Error::Usage(format!("--url is not usable: {error}")))?;

        let is_loopback = is_loopback(&url);
        Ok(Self {
            load: Arc::new(Load::on_this_machine()),
            slot_holders: Rc::default(),
            spare: Cell::default(),
            bulky_slots: Semaphore::new(BULKY_CONCURRENCY),
            proxy: if is_loopback { None } else { Proxy::to(&origin, || Tls::trusting(ca_cert))? },
            tls: if url.scheme() == "https" { Some(Tls::trusting(ca_cert)?) } else { None },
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

    /// Resolves a reference to a URL, if that is of the server's origin. Nothing is ever sent to any other.
    pub fn resolve(&self, base: &Url, reference: &str) -> Option<Url> {
        base.join(reference).ok().filter(|url| url.origin() == self.url.origin())
    }

    /// Waits until the load allows one more request. That holds both values until the head of its response has come.
    pub(super) async fn take_slot(&self, outbox: &Outbox) -> (Slot<'_>, Rc<()>) {
        let mut slot = pin!(self.load.slot());
        loop {
            if let Ok(slot) = timeout(EXCUSE_PERIOD, &mut slot).await {
                return (slot, self.slot_holders.clone());
            }
            if Rc::strong_count(&self.slot_holders) == 1 {
                outbox.send(Inbound::Throttled(EXCUSE_PERIOD)).await.ok();
            }
        }
    }

    /// Waits until the next request may be sent.
    pub(super) async fn take_turn(&self, outbox: &Outbox) {
        while Instant::now() < self.next_turn.get() {
            let wait = self.next_turn.get().saturating_duration_since(Instant::now());
            outbox.send(Inbound::Throttled(wait)).await.ok();
            sleep_until(self.next_turn.get()).await;
        }
        self.next_turn.set(Instant::now() + self.spacing);
    }

    /// Holds back every request, not just the one that was refused.
    pub fn pause(&self, time: Duration) {
        self.next_turn.set(self.next_turn.get().max(Instant::now() + time));
    }

    /// The proxy, if it reads each request and sends it on. Such a request names its whole URL, and bears the proxy's
    /// credentials.
    pub(super) fn forwarding_proxy(&self) -> Option<&Proxy> {
        self.proxy.as_ref().filter(|proxy| self.tls.is_none() && proxy.forwards_requests())
    }

    /// Shows that the server can be reached, and keeps the connection for the first request.
    pub async fn dial_ahead(&self) -> Result<(), DialError> {
        self.spare.set(Some((self.dial().await?, Instant::now())));
        Ok(())
    }

    pub(super) fn take_spare(&self) -> Option<(Sender, Instant)> {
        self.spare.take()
    }

    pub async fn dial(&self) -> Result<Sender, DialError> {
        self.dial_with(false).await
    }

    /// Connects, with a choice between `Mcp-Method` and `mcp-method` for the names of headers.
    pub(super) async fn dial_with(&self, is_capitalized: bool) -> Result<Sender, DialError> {
        let outcome = timeout(self.timeout, self.connect(is_capitalized)).await;
        let outcome = outcome.unwrap_or_else(|_| Err(DialError::network("timed out")));

        let authority = &self.url[Position::BeforeHost..Position::AfterPort];
        outcome.map_err(|error| error.reword(|why| format!("could not connect to {authority}: {why}")))
    }

    async fn connect(&self, is_capitalized: bool) -> Result<Sender, DialError> {
        if let Some(port) = &self.simulated_port {
            return speak_http(port.connect().map_err(DialError::Network)?, is_capitalized).await;
        }

        let address = format!("{}:{}", self.host(), self.url.port_or_known_default().unwrap_or(80));
        let Some(proxy) = &self.proxy else {
            return self.speak_on(QuickAck(connect_tcp(&address).await?), is_capitalized).await;
        };

        let socket =
            if self.forwarding_proxy().is_some() { proxy.connect().await } else { proxy.tunnel(&address).await };
        let socket = socket.map_err(|error| error.reword(|why| format!("{why} (through the proxy {proxy})")))?;
        self.speak_on(socket, is_capitalized).await
    }

    /// Begins HTTP on a socket, inside TLS if the URL asks for that.
    async fn speak_on(&self, socket: impl Socket + 'static, is_capitalized: bool) -> Result<Sender, DialError> {
        match &self.tls {
            Some(tls) => speak_http(tls.secure(self.host(), socket).await?, is_capitalized).await,
            None => speak_http(socket, is_capitalized).await,
        }
    }

    fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub(super) async fn connect_tcp(address: &str) -> Result<TcpStream, DialError> {
    let tcp = TcpStream::connect(address).await.map_err(DialError::network)?;
    tcp.set_nodelay(true).ok();
    Ok(tcp)
}

pub(super) async fn speak_http(socket: impl Socket + 'static, is_capitalized: bool) -> Result<Sender, DialError> {
    let (sender, connection) = http1::Builder::new()
        .writev(false)
        .title_case_headers(is_capitalized)
        .handshake(TokioIo::new(socket))
        .await
        .map_err(DialError::network)?;

    spawn_local(connection.with_upgrades());
    Ok(sender)
}
