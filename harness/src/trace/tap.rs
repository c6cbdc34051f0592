//! Copies an HTTP exchange into a trace as it passes.

use super::Tracer;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{Method, Response, header, request::Parts};
use hyper::body::{Body, SizeHint};
use mcproof_model::{Credentials, End, EventKind, Frame, HttpRequest, HttpTarget, StreamId, Via, mirror};
use std::{
    convert::Infallible,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    task::{Context, Poll, Waker, ready},
};

/// Records one HTTP request and its response. If it is dropped before the response ends, the client has hung up.
pub struct Tap {
    tracer: Arc<Tracer>,
    /// The number of the TCP connection.
    socket: u32,
    stream: StreamId,
    has_ended: bool,
    /// The size so far of the body or the event that is being received.
    unfinished_bytes: usize,
    reader: BodyReader,
}

type Events = Pin<Box<dyn Stream<Item = Result<EventKind, sse_stream::Error>> + Send>>;

enum BodyReader {
    /// The body is one message.
    Whole(Vec<u8>),
    /// The body is a stream of server-sent events. Their parser pulls its input, so chunks are queued for it.
    EventStream { chunks: mpsc::Sender<Bytes>, events: Events },
}

impl BodyReader {
    fn event_stream(stream: StreamId) -> Self {
        let (chunks, queue) = mpsc::channel();
        let queued = stream::poll_fn(move |_| match queue.try_recv() {
            Ok(chunk) => Poll::Ready(Some(Ok::<Bytes, Infallible>(chunk))),
            Err(_) => Poll::Pending,
        });
        Self::EventStream { chunks, events: Box::pin(crate::transport::parse_events(stream, queued)) }
    }

    fn push(&mut self, chunk: &Bytes) {
        match self {
            Self::Whole(body) => body.extend_from_slice(chunk),
            Self::EventStream { chunks, .. } => {
                chunks.send(chunk.clone()).ok();
            }
        }
    }

    /// The next event that the chunks so far have completed.
    fn next_event(&mut self) -> Option<Result<EventKind, sse_stream::Error>> {
        let Self::EventStream { events, .. } = self else { return None };

        match events.poll_next_unpin(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(event) => event,
            Poll::Pending => None,
        }
    }
}

impl Tap {
    /// Records a request. Returns `None` if it is not part of MCP: a request for OAuth, say, is nothing but secrets.
    pub fn request(tracer: &Arc<Tracer>, socket: u32, head: &Parts, body: &Bytes, endpoint: &str) -> Option<Self> {
        static NEXT_STREAM: AtomicU64 = AtomicU64::new(1);

        if !is_mcp(head, body, endpoint) {
            return None;
        }

        let stream = StreamId(NEXT_STREAM.fetch_add(1, Ordering::Relaxed));
        let query = head.uri.query().unwrap_or_default();
        let has_token_in_query = query.split('&').any(|pair| pair.starts_with("access_token="));
        let request = HttpRequest {
            stream,
            verb: head.method.clone(),
            target: HttpTarget::Messages(head.uri.path_and_query().map(ToString::to_string).unwrap_or_default()),
            headers: head.headers.clone(),
            credentials: if has_token_in_query { Credentials::InQuery } else { Credentials::Own },
            is_capitalized: false,
        };
        tracer.observe(socket, &EventKind::Sent(Frame::read(body.clone()), Some(request.into())));

        Some(Self {
            tracer: tracer.clone(),
            socket,
            stream,
            has_ended: false,
            unfinished_bytes: 0,
            reader: BodyReader::Whole(Vec::new()),
        })
    }

    /// Records that the response has broken off.
    pub fn fail(&mut self, why: String) {
        self.end(End::Broken(why));
    }

    fn record(&self, event: EventKind) {
        if !self.has_ended {
            self.tracer.observe(self.socket, &event);
        }
    }

    fn on_head<B: Body>(&mut self, response: &Response<B>) {
        self.record(EventKind::Head(self.stream, response.status().as_u16(), response.headers().clone().into()));

        if mirror::has_media_type(response.headers(), mirror::EVENT_STREAM) {
            self.reader = BodyReader::event_stream(self.stream);
        }
        if response.body().is_end_stream() {
            self.end(End::Complete);
        }
    }

    fn on_chunk(&mut self, chunk: &Bytes) {
        if self.has_ended {
            return;
        }

        self.unfinished_bytes += chunk.len();
        if self.unfinished_bytes > Frame::LIMIT {
            self.fail(format!("a message is longer than {} MiB", Frame::LIMIT >> 20));
            return;
        }

        self.reader.push(chunk);
        while let Some(event) = self.reader.next_event() {
            self.unfinished_bytes = 0;
            match event {
                Ok(event) => self.record(event),
                Err(error) => {
                    self.fail(error.to_string());
                    return;
                }
            }
        }
    }

    fn end(&mut self, how: End) {
        if let (End::Complete, BodyReader::Whole(body)) = (&how, &mut self.reader) {
            let frame = Frame::read(std::mem::take(body).into());
            self.record(EventKind::Received(frame, Some(Via::body(self.stream))));
        }

        self.record(EventKind::StreamEnded(self.stream, how));
        self.has_ended = true;
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.end(End::Dropped);
    }
}

fn is_mcp(head: &Parts, body: &Bytes, endpoint: &str) -> bool {
    let has_mcp_method = [Method::POST, Method::GET, Method::DELETE].contains(&head.method);
    let is_at_endpoint = head.uri.path().trim_end_matches('/') == endpoint.trim_end_matches('/');
    let wants_events = mirror::header(&head.headers, header::ACCEPT).contains(mirror::EVENT_STREAM);
    if has_mcp_method && (is_at_endpoint || wants_events) {
        return true;
    }

    memchr::memmem::find(body, b"\"jsonrpc\"").is_some()
}

/// The body of a response. It passes through unchanged, and a [`Tap`] sees each chunk on the way.
pub struct Tee<B> {
    body: B,
    tap: Option<Tap>,
}

impl<B: Body> Tee<B> {
    pub fn response(response: Response<B>, mut tap: Option<Tap>) -> Response<Self> {
        if let Some(tap) = &mut tap {
            tap.on_head(&response);
        }
        response.map(|body| Self { body, tap })
    }
}

impl<B: Body<Data = Bytes, Error: std::fmt::Display> + Unpin> Body for Tee<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<hyper::body::Frame<Bytes>, B::Error>>> {
        let Self { body, tap } = self.get_mut();
        let frame = ready!(Pin::new(&mut *body).poll_frame(context));

        if let Some(tap) = tap {
            match &frame {
                Some(Ok(frame)) => {
                    if let Some(chunk) = frame.data_ref() {
                        tap.on_chunk(chunk);
                    }
                }
                Some(Err(error)) => tap.fail(error.to_string()),
                None => {}
            }
            if frame.is_none() || body.is_end_stream() {
                tap.end(End::Complete);
            }
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
