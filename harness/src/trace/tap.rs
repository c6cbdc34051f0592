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

/// An exchange that is being recorded. If it is dropped before its end, the client has hung up.
pub struct Tap {
    tracer: Arc<Tracer>,
    socket: u32,
    stream: StreamId,
    is_over: bool,
    /// The bytes of the body or event that has not ended yet.
    unfinished: usize,
    reader: Reader,
}

enum Reader {
    Whole(Vec<u8>),
    /// The parser pulls, so chunks are queued for it.
    Events(mpsc::Sender<Bytes>, Pin<Box<dyn Stream<Item = Result<EventKind, sse_stream::Error>> + Send>>),
}

impl Tap {
    /// `None` for a request that is no part of MCP. Those of OAuth are nothing but secrets.
    pub fn request(tracer: &Arc<Tracer>, socket: u32, head: &Parts, body: &Bytes, endpoint: &str) -> Option<Self> {
        static STREAMS: AtomicU64 = AtomicU64::new(1);
        let is_endpoint = head.uri.path().trim_end_matches('/') == endpoint.trim_end_matches('/');
        let wants_events = mirror::header(&head.headers, header::ACCEPT).contains(mirror::EVENT_STREAM);
        let is_usual = [Method::POST, Method::GET, Method::DELETE].contains(&head.method);
        if !(is_usual && (is_endpoint || wants_events) || memchr::memmem::find(body, b"\"jsonrpc\"").is_some()) {
            return None;
        }
        let stream = StreamId(STREAMS.fetch_add(1, Ordering::Relaxed));
        let has_token =
            head.uri.query().is_some_and(|query| query.split('&').any(|pair| pair.starts_with("access_token=")));
        let request = HttpRequest {
            stream,
            verb: head.method.clone(),
            target: HttpTarget::Messages(head.uri.path_and_query().map(ToString::to_string).unwrap_or_default()),
            headers: head.headers.clone(),
            credentials: if has_token { Credentials::InQuery } else { Credentials::Own },
            is_capitalized: false,
        };
        tracer.observe(socket, &EventKind::Sent(Frame::read(body.clone()), Some(request.into())));
        Some(Self {
            tracer: tracer.clone(),
            socket,
            stream,
            is_over: false,
            unfinished: 0,
            reader: Reader::Whole(Vec::new()),
        })
    }

    pub fn fail(&mut self, why: String) {
        self.end(End::Broken(why));
    }

    fn tell(&self, kind: EventKind) {
        if !self.is_over {
            self.tracer.observe(self.socket, &kind);
        }
    }

    fn end(&mut self, how: End) {
        if let (End::Complete, Reader::Whole(body)) = (&how, &mut self.reader) {
            let frame = Frame::read(std::mem::take(body).into());
            self.tell(EventKind::Received(frame, Some(Via::body(self.stream))));
        }
        self.tell(EventKind::StreamEnded(self.stream, how));
        self.is_over = true;
    }

    fn take(&mut self, chunk: &Bytes) {
        self.unfinished += chunk.len();
        if self.unfinished > Frame::LIMIT || self.is_over {
            return self.fail(format!("a message is longer than {} MiB", Frame::LIMIT >> 20));
        }
        match &mut self.reader {
            Reader::Whole(body) => body.extend_from_slice(chunk),
            Reader::Events(chunks, _) => _ = chunks.send(chunk.clone()),
        }
        while let Reader::Events(_, events) = &mut self.reader
            && let Poll::Ready(Some(event)) = events.poll_next_unpin(&mut Context::from_waker(Waker::noop()))
        {
            self.unfinished = 0;
            match event {
                Ok(event) => self.tell(event),
                Err(error) => return self.fail(error.to_string()),
            }
        }
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.end(End::Dropped);
    }
}

/// A response's body, which goes through unchanged.
pub struct Tee<B> {
    body: B,
    tap: Option<Tap>,
}

impl<B: Body> Tee<B> {
    pub fn response(response: Response<B>, mut tap: Option<Tap>) -> Response<Self> {
        if let Some(tap) = &mut tap {
            tap.tell(EventKind::Head(tap.stream, response.status().as_u16(), response.headers().clone().into()));
            if mirror::has_media_type(response.headers(), mirror::EVENT_STREAM) {
                let (sender, queue) = mpsc::channel();
                let chunks = stream::poll_fn(move |_| {
                    queue.try_recv().map_or(Poll::Pending, |chunk| Poll::Ready(Some(Ok::<Bytes, Infallible>(chunk))))
                });
                tap.reader = Reader::Events(sender, Box::pin(crate::transport::parse_events(tap.stream, chunks)));
            }
            if response.body().is_end_stream() {
                tap.end(End::Complete);
            }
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
                Some(Ok(frame)) => frame.data_ref().into_iter().for_each(|chunk| tap.take(chunk)),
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
