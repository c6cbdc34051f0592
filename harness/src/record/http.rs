//! The HTTP proxy. Each of the client's TCP connections has one of its own to the server.

use super::{Args, EXIT_AFTER_SIGNAL, exit_code, pipe};
use crate::{
    Error,
    launcher::{Group, LaunchError, STARTUP_POLL, describe_exit},
    signals::{SIGTERM, Signals},
    trace::{Tap, Tee, Tracer},
    transport::{self, Dialer, Listener, Pool},
};
use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode, Uri, header};
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use mcproof_model::{
    EventKind, Frame,
    mirror::{self, is_loopback},
};
use std::{convert::Infallible, io::Write, net::Ipv4Addr, process::ExitCode, rc::Rc, sync::Arc, time::Duration};
use tokio::{task::spawn_local, time::Instant};
use url::Url;

/// How long it may take to connect to the server, and how long a server that mcproof starts may take to listen.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Headers that are about one hop, and not for the other end.
const HOP_BY_HOP_HEADERS: [&str; 8] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// Either the proxy's own refusal, or the server's response, which is recorded as it passes.
type ProxyResponse = Response<Either<Full<Bytes>, Tee<Incoming>>>;

pub async fn record(
    args: &Args,
    url: &str,
    command: &[String],
    tracer: Arc<Tracer>,
    mut signals: Signals,
) -> Result<ExitCode, Error> {
    let dialer = Rc::new(Dialer::unpaced(url, args.ca_cert.as_deref(), CONNECT_TIMEOUT)?);
    let listener = Listener::bind(args.listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into())).await?;

    // Some servers exit at the end of their input, so it is held open.
    let (stdin, _held_open) = pipe()?;
    let mut server = match command.split_first() {
        Some((program, arguments)) => Some(Group::start(program, None, |process| {
            process.args(arguments).stdin(stdin);
        })?),
        None => None,
    };

    let proxy = Rc::new(Proxy { dialer, tracer: tracer.clone(), is_local: listener.address.ip().is_loopback() });
    let serve = async {
        if !command.is_empty() {
            wait_until_listening(&proxy.dialer).await?;
        }
        Ok::<Infallible, LaunchError>(proxy.serve(listener).await)
    };

    let outcome = tokio::select! {
        Err(error) = serve => Err(Error::from(error)),
        _ = signals.next(None) => Ok(ExitCode::SUCCESS),
        Some(status) = async { Some(server.as_mut()?.wait().await) } => {
            let code = exit_code(&status);
            let how = describe_exit(status);
            writeln!(std::io::stderr(), "mcproof: the server {how}").ok();
            tracer.observe(0, &EventKind::Exited(how));
            Ok(code)
        }
    };

    tracer.end();
    if let Some(server) = &mut server {
        server.stop(SIGTERM, EXIT_AFTER_SIGNAL).await.ok();
    }
    outcome
}

async fn wait_until_listening(dialer: &Dialer) -> Result<(), LaunchError> {
    let deadline = Instant::now() + CONNECT_TIMEOUT;

    while let Err(failure) = dialer.dial().await {
        if deadline < Instant::now() {
            // The server shares mcproof's stderr, so the user has seen that already.
            return Err(LaunchError::NeverListened { failure, stderr: String::new() });
        }
        tokio::time::sleep(STARTUP_POLL).await;
    }
    Ok(())
}

struct Proxy {
    dialer: Rc<Dialer>,
    tracer: Arc<Tracer>,
    /// It listens only on loopback.
    is_local: bool,
}

impl Proxy {
    async fn serve(self: &Rc<Self>, mut listener: Listener) -> Infallible {
        // The line goes out in one write, since the server shares the stream.
        let line = format!("Recording at http://{}{}\n", listener.address, self.dialer.url.path());
        std::io::stderr().write_all(line.as_bytes()).ok();

        loop {
            let (connection, socket) = listener.accept().await;
            let proxy = self.clone();
            let pool = Pool::new(self.dialer.clone());

            let service = service_fn(move |request| {
                let (proxy, pool) = (proxy.clone(), pool.clone());
                async move { Ok::<_, Infallible>(proxy.respond(request, socket, &pool).await) }
            });
            spawn_local(http1::Builder::new().auto_date_header(false).serve_connection(connection, service));
        }
    }

    /// `socket` is the number of the client's TCP connection.
    async fn respond(&self, request: Request<Incoming>, socket: u32, pool: &Pool) -> ProxyResponse {
        let (head, body) = request.into_parts();

        // The server never sees this `Host`, so its own guard against DNS rebinding cannot work.
        if self.is_local && !is_loopback(&format!("http://{}", mirror::header(&head.headers, header::HOST))) {
            return refusal(StatusCode::FORBIDDEN, "the Host header does not name this machine");
        }
        let Ok(body) = Limited::new(body, Frame::LIMIT).collect().await.map(|body| body.to_bytes()) else {
            let why = format!("the body is longer than {} MiB", Frame::LIMIT >> 20);
            return refusal(StatusCode::PAYLOAD_TOO_LARGE, &why);
        };
        let tap = Tap::request(&self.tracer, socket, &head, &body, self.dialer.url.path());

        let mut headers = head.headers;
        remove_hop_by_hop(&mut headers);
        headers.remove(header::HOST);
        // A compressed response could not be recorded.
        headers.remove(header::ACCEPT_ENCODING);

        let request =
            transport::Request { verb: head.method, headers, body, is_repeatable: false, is_capitalized: false };
        match pool.forward(&request, &self.server_url(&head.uri)).await {
            Ok(mut response) => {
                remove_hop_by_hop(response.headers_mut());
                Tee::response(response, tap).map(Either::Right)
            }
            Err(failure) => {
                if let Some(mut tap) = tap {
                    tap.fail(failure.to_string());
                }
                refusal(StatusCode::BAD_GATEWAY, &failure.to_string())
            }
        }
    }

    /// The server's URL with the path and query of a request. One for the endpoint with no query gets that of `--url`.
    fn server_url(&self, requested: &Uri) -> Url {
        let endpoint = &self.dialer.url;
        let mut url = endpoint.clone();

        url.set_path(requested.path());
        if requested.query().is_some() || url.path() != endpoint.path() {
            url.set_query(requested.query());
        }
        url
    }
}

fn refusal(status: StatusCode, why: &str) -> ProxyResponse {
    let mut response = Response::new(Either::Left(format!("mcproof record: {why}\n").into()));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, mirror::encode("text/plain; charset=utf-8"));
    response
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    for name in HOP_BY_HOP_HEADERS {
        headers.remove(name);
    }
}
