//! Joins the reference server to HTTP connections.
//!
//! One task owns the server. Each connection has a task of its own, which sends the server its requests.

use super::{Exit, clock::Clock};
use crate::{
    Error,
    trace::{Tap, Tee, Tracer},
    transport::Listener,
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::{
    body::{Body, Incoming},
    rt::{Read, Write},
    server::conn::http1,
    service::service_fn,
};
use mcproof_model::{
    Frame, StreamId,
    reference::{Arrival, Health, HttpOutput, HttpServer},
};
use std::{
    collections::HashMap,
    convert::Infallible,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    task::{Context, Poll},
};
use tokio::{
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    task::JoinSet,
};

const ENDPOINT: &str = "/mcp";

/// What a connection's task tells the server.
enum Input {
    /// A request, and where the parts of its response go.
    Request(Box<Arrival>, UnboundedSender<HttpOutput>),
    /// The response has ended, or the client has hung up.
    StreamClosed(StreamId),
}

type ResponseBody = Either<Full<Bytes>, ResponseStream>;

pub async fn serve_on_port(server: HttpServer, port: u16, tracer: Option<Arc<Tracer>>) -> Result<Exit, Error> {
    let listener = Listener::bind((server.address(), port).into()).await?;
    eprintln!("Listening on http://{}{ENDPOINT}", listener.address);

    let connections = stream::unfold(listener, async |mut listener| {
        let (connection, _) = listener.accept().await;
        Some((connection, listener))
    });
    Ok(serve(server, connections, tracer).await)
}

/// Serves until a fault crashes the server. Dropping the future closes every connection.
pub async fn serve(
    server: HttpServer,
    connections: impl Stream<Item = impl Read + Write + Unpin + Send + 'static>,
    tracer: Option<Arc<Tracer>>,
) -> Exit {
    let (sender, inputs) = unbounded_channel();
    tokio::select! {
        () = accept(connections, sender, tracer) => Exit::Normal,
        () = run_until_crash(server, inputs) => Exit::Crashed,
    }
}

async fn run_until_crash(mut server: HttpServer, mut inputs: UnboundedReceiver<Input>) {
    let clock = Clock::start();
    let mut responses = HashMap::new();

    while server.health() != Health::Crashed {
        let outputs = tokio::select! {
            Some(input) = inputs.recv() => match input {
                Input::Request(arrival, response) => {
                    responses.insert(arrival.stream, response);
                    server.request(&arrival, clock.now())
                }
                Input::StreamClosed(stream) => {
                    responses.remove(&stream);
                    server.disconnect(stream);
                    continue;
                }
            },
            () = clock.wait_for(server.next_deadline()) => server.tick(clock.now()),
        };

        for (stream, output) in outputs {
            if let Some(response) = responses.get(&stream) {
                // If this fails, the stream has closed, and an `Input::StreamClosed` is on its way.
                response.send(output).ok();
            }
        }
    }
}

async fn accept(
    connections: impl Stream<Item = impl Read + Write + Unpin + Send + 'static>,
    inputs: UnboundedSender<Input>,
    tracer: Option<Arc<Tracer>>,
) {
    let mut connections = pin!(connections);
    let mut tasks = JoinSet::new();
    let mut socket = 0_u32;

    while let Some(connection) = connections.next().await {
        socket = socket.wrapping_add(1);
        let (inputs, tracer) = (inputs.clone(), tracer.clone());
        let service = service_fn(move |request| respond(request, socket, inputs.clone(), tracer.clone()));
        tasks.spawn(http1::Builder::new().serve_connection(connection, service));

        // The set keeps each finished task until it is joined.
        while tasks.try_join_next().is_some() {}
    }
}

async fn respond(
    request: Request<Incoming>,
    socket: u32,
    inputs: UnboundedSender<Input>,
    tracer: Option<Arc<Tracer>>,
) -> Result<Response<Tee<ResponseBody>>, Infallible> {
    static NEXT_STREAM: AtomicU64 = AtomicU64::new(0);

    let (head, body) = request.into_parts();
    let Ok(body) = Limited::new(body, Frame::LIMIT).collect().await else {
        return Ok(Tee::response(empty_response(StatusCode::PAYLOAD_TOO_LARGE), None));
    };
    let body = body.to_bytes();
    let tap = tracer.and_then(|tracer| Tap::request(&tracer, socket, &head, &body, ENDPOINT));

    let stream = StreamId(NEXT_STREAM.fetch_add(1, Ordering::Relaxed));
    let arrival = Arrival { stream, socket, request: Request::from_parts(head, body) };
    let (sender, outputs) = unbounded_channel();
    // If the server has gone, the sender is dropped with the input, and nothing is received below.
    inputs.send(Input::Request(Box::new(arrival), sender)).ok();

    let mut rest = ResponseStream { stream, outputs, inputs };
    let response = match rest.outputs.recv().await {
        Some(HttpOutput::Whole(status, headers, body)) => response(status, headers, Either::Left(body.into())),
        Some(HttpOutput::Head(headers)) => response(StatusCode::OK, headers, Either::Right(rest)),
        _ => empty_response(StatusCode::SERVICE_UNAVAILABLE),
    };
    Ok(Tee::response(response, tap))
}

fn response(status: StatusCode, headers: HeaderMap, body: ResponseBody) -> Response<ResponseBody> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}

fn empty_response(status: StatusCode) -> Response<ResponseBody> {
    response(status, HeaderMap::new(), Either::Left(Full::default()))
}

/// What the server has yet to send of one response. It is dropped when the response ends or the client hangs up.
struct ResponseStream {
    stream: StreamId,
    outputs: UnboundedReceiver<HttpOutput>,
    inputs: UnboundedSender<Input>,
}

impl Body for ResponseStream {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<hyper::body::Frame<Bytes>, Infallible>>> {
        self.outputs.poll_recv(context).map(|output| match output {
            Some(HttpOutput::Chunk(bytes)) => Some(Ok(hyper::body::Frame::data(bytes))),
            _ => None,
        })
    }
}

impl Drop for ResponseStream {
    fn drop(&mut self) {
        self.inputs.send(Input::StreamClosed(self.stream)).ok();
    }
}
