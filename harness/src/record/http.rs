//! The HTTP proxy: each of the client's connections has one of its own to the server.

use super::{Args, GRACE, exit_code};
use crate::{
    signals::{SIGTERM, Signals},
    trace::{Tap, Tee, Tracer},
    transport::{Dialer, Group, Listener, Pool, describe},
};
use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use mcproof_model::{EventKind, Frame, mirror, rules::server::headers::is_loopback};
use std::{convert::Infallible, io::Write, net::Ipv4Addr, process::ExitCode, rc::Rc, sync::Arc, time::Duration};
use tokio::{task::spawn_local, time::Instant};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Headers that are about one hop, and not for the other end.
const OF_ONE_HOP: [&str; 8] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

struct Proxy {
    dialer: Rc<Dialer>,
    tracer: Arc<Tracer>,
    is_local: bool,
}

pub async fn record(
    args: &Args,
    url: &str,
    command: &[String],
    tracer: Arc<Tracer>,
    mut signals: Signals,
) -> Result<ExitCode, String> {
    let dialer = Rc::new(Dialer::to(url, args.ca_cert.as_deref(), CONNECT_TIMEOUT)?);
    let mut listener = Listener::bind(args.listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into())).await?;
    // Some servers exit at the end of their input.
    let (input, _held) = std::io::pipe().map_err(|error| format!("could not make a pipe: {error}"))?;
    let start = |(program, words): (&String, &[String])| {
        Group::start(program, None, |process| _ = process.args(words).stdin(input))
    };
    let mut server = command.split_first().map(start).transpose()?;
    let proxy = Rc::new(Proxy { dialer, tracer: tracer.clone(), is_local: listener.address.ip().is_loopback() });
    let serve = async {
        let deadline = Instant::now() + CONNECT_TIMEOUT;
        while let Some(Err(why)) = if command.is_empty() { None } else { Some(proxy.dialer.dial().await) } {
            if deadline < Instant::now() {
                return format!("the server was started, but mcproof {why}");
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        // In one write, since the server shares the stream.
        let line = format!("Recording at http://{}{}\n", listener.address, proxy.dialer.url.path());
        _ = std::io::stderr().write_all(line.as_bytes());
        loop {
            let (connection, socket) = listener.accept().await;
            let (proxy, pool) = (proxy.clone(), Pool::new(proxy.dialer.clone()));
            let service = service_fn(move |request| proxy.clone().respond(request, socket, pool.clone()));
            spawn_local(http1::Builder::new().auto_date_header(false).serve_connection(connection, service));
        }
    };
    let outcome = tokio::select! {
        why = serve => Err(why),
        _ = signals.next(None) => Ok(ExitCode::SUCCESS),
        Some(status) = async { Some(server.as_mut()?.wait().await) } => {
            let (code, how) = (exit_code(&status), describe(status));
            _ = writeln!(std::io::stderr(), "mcproof: the server {how}");
            tracer.observe(0, &EventKind::Exited(how));
            Ok(code)
        }
    };
    tracer.end();
    if let Some(server) = &mut server {
        _ = server.stop(SIGTERM, GRACE).await;
    }
    outcome
}

impl Proxy {
    async fn respond(
        self: Rc<Self>,
        request: Request<Incoming>,
        socket: u32,
        pool: Rc<Pool>,
    ) -> Result<Response<Either<Full<Bytes>, Tee<Incoming>>>, Infallible> {
        let refuse = |status, why: &str| {
            let mut response = Response::new(Either::Left(format!("mcproof record: {why}\n").into()));
            *response.status_mut() = status;
            response.headers_mut().insert(header::CONTENT_TYPE, mirror::encode("text/plain; charset=utf-8"));
            Ok(response)
        };
        let (mut head, body) = request.into_parts();
        // The server never sees this `Host`, so its own guard against DNS rebinding cannot work.
        if self.is_local && !is_loopback(&format!("http://{}", mirror::header(&head.headers, header::HOST))) {
            return refuse(StatusCode::FORBIDDEN, "the Host header does not name this machine");
        }
        let Ok(body) = Limited::new(body, Frame::LIMIT).collect().await.map(|body| body.to_bytes()) else {
            return refuse(
                StatusCode::PAYLOAD_TOO_LARGE,
                &format!("the body is longer than {} MiB", Frame::LIMIT >> 20),
            );
        };
        let (endpoint, mut url) = (&self.dialer.url, self.dialer.url.clone());
        let mut tap = Tap::request(&self.tracer, socket, &head, &body, endpoint.path());
        url.set_path(head.uri.path());
        url.set_query(head.uri.query().or(endpoint.query().filter(|_| url.path() == endpoint.path())));
        strip(&mut head.headers);
        // What is compressed could not be recorded.
        for name in [header::HOST, header::ACCEPT_ENCODING] {
            head.headers.remove(name);
        }
        match pool.forward(head.method, &url, head.headers, body).await {
            Ok(mut response) => {
                strip(response.headers_mut());
                Ok(Tee::response(response, tap).map(Either::Right))
            }
            Err(why) => {
                tap.iter_mut().for_each(|tap| tap.fail(why.clone()));
                refuse(StatusCode::BAD_GATEWAY, &why)
            }
        }
    }
}

fn strip(headers: &mut HeaderMap) {
    for name in OF_ONE_HOP {
        headers.remove(name);
    }
}
