//! Local HTTP servers: the reference server, and a scripted one that can stand before it, with TLS or as a proxy.

use crate::run::BINARY;
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use std::{
    collections::HashMap,
    io::{self, BufRead},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    thread::JoinHandle,
    time::{Duration, Instant},
};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::oneshot,
};
use tokio_rustls::TlsAcceptor;

/// A name that never resolves, so that only a proxy can reach it.
pub const REMOTE: &str = "server.invalid";

/// `mcproof serve --http`, running until it is dropped.
pub struct ReferenceServer {
    child: Child,
    pub port: u16,
}

impl ReferenceServer {
    pub fn start(options: &[&str]) -> Self {
        let mut command = Command::new(BINARY);
        let mut child = command.args(["serve", "--http", "0"]).args(options).stderr(Stdio::piped()).spawn().unwrap();
        let line = io::BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let url: url::Url = line.trim_start_matches("Listening on ").parse().unwrap();
        Self { child, port: url.port().unwrap() }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }
}

impl Drop for ReferenceServer {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub verb: String,
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
    pub at: Instant,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// Whether the body is a JSON-RPC message with this method.
    pub fn is(&self, method: &str) -> bool {
        serde_json::from_slice::<serde_json::Value>(&self.body).is_ok_and(|message| message["method"] == method)
    }
}

pub enum Reply {
    /// Passes the request to `/mcp` of the reference server.
    Forward,
    /// The same, after a pause.
    Delay(Duration),
    /// Sends this and hangs up.
    Raw(String),
    /// Sends this, and then letters for as long as they are read.
    Endless(String),
    /// Answers a CONNECT, and joins the client to this local port.
    Tunnel(u16),
}

/// A response whose body ends with the connection. Each header ends in CRLF.
pub fn response(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\n{headers}\r\n{body}")
}

#[derive(Clone, Default)]
pub struct Log {
    pub requests: Vec<Request>,
    /// The ids that the reference server gave out.
    pub sessions: Vec<String>,
    /// The most requests that were being delayed at one time.
    pub most_delayed: usize,
    delayed: usize,
}

struct Responder {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    reference: ReferenceServer,
    log: Mutex<Log>,
}

/// A server on loopback that logs each request and answers as its script says.
pub struct HttpMock {
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    responder: Arc<Responder>,
    pub port: u16,
}

impl HttpMock {
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(Box::new(script), None)
    }

    /// The reference server behind TLS, for `localhost` and [`REMOTE`], and its certificate in PEM form.
    pub fn secure() -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["localhost".into(), REMOTE.into()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        #[allow(deprecated, reason = "ring is the only provider in this build")]
        let config =
            ServerConfig::builder().with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key.into());
        (Self::listen(Box::new(|_| Reply::Forward), Some(Arc::new(config.unwrap()).into())), made.cert.pem())
    }

    fn listen(script: Box<dyn Fn(&Request) -> Reply + Send + Sync>, tls: Option<TlsAcceptor>) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        let responder = Arc::new(Responder { script, reference: ReferenceServer::start(&[]), log: Mutex::default() });
        let served = responder.clone();
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (responder, tls) = (served.clone(), tls.clone());
                tokio::spawn(async move {
                    client.set_nodelay(true)?;
                    match tls {
                        Some(tls) => responder.answer(tls.accept(client).await?).await,
                        None => responder.answer(client).await,
                    }
                });
            }
        });
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || {
            runtime.block_on(stopped).ok();
        });
        Self { running: Some((stop, thread)), responder, port }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn log(&self) -> Log {
        self.responder.log.lock().unwrap().clone()
    }
}

/// Waits for the thread, whose tasks keep the reference server alive.
impl Drop for HttpMock {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

impl Responder {
    /// One request for each connection.
    async fn answer(&self, client: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let (head, headers) = read_head(&mut client).await?;
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        client.read_exact(&mut body).await?;
        let [verb, target] = [0, 1].map(|index| head.split(' ').nth(index).unwrap_or_default().to_owned());
        let request = Request { verb, target, headers, body, at: Instant::now() };
        self.log.lock().unwrap().requests.push(request.clone());
        let mut server = match (self.script)(&request) {
            Reply::Raw(text) => return client.write_all(text.as_bytes()).await,
            Reply::Endless(text) => {
                return tokio::io::copy(&mut text.as_bytes().chain(tokio::io::repeat(b'a')), &mut client)
                    .await
                    .map(drop);
            }
            Reply::Tunnel(port) => {
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                connect(port).await?
            }
            Reply::Forward => self.forward(&request, &mut client).await?,
            Reply::Delay(time) => {
                self.count_delayed(1);
                tokio::time::sleep(time).await;
                self.count_delayed(-1);
                self.forward(&request, &mut client).await?
            }
        };
        tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
    }

    fn count_delayed(&self, change: isize) {
        let mut log = self.log.lock().unwrap();
        log.delayed = log.delayed.saturating_add_signed(change);
        log.most_delayed = log.most_delayed.max(log.delayed);
    }

    /// Relays the response's head, and returns the connection on which its body follows.
    async fn forward(
        &self,
        request: &Request,
        client: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<BufReader<TcpStream>> {
        let mut server = connect(self.reference.port).await?;
        let headers = request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
        let headers = headers.collect::<String>().replace(REMOTE, "localhost");
        let head = format!("{} /mcp HTTP/1.1\r\nconnection: close\r\n{headers}\r\n", request.verb);
        server.write_all(&[head.as_bytes(), &request.body].concat()).await?;
        let (head, mut headers) = read_head(&mut server).await?;
        self.log.lock().unwrap().sessions.extend(headers.remove("mcp-session-id"));
        client.write_all(head.as_bytes()).await?;
        Ok(server)
    }
}

async fn connect(port: u16) -> io::Result<BufReader<TcpStream>> {
    let stream = TcpStream::connect(("127.0.0.1", port)).await?;
    stream.set_nodelay(true)?;
    Ok(BufReader::new(stream))
}

/// The head as it came, and its headers.
async fn read_head(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<(String, HashMap<String, String>)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }

    let headers = head.lines().skip(1).filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    Ok((head, headers))
}
