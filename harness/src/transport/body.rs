//! Reads an HTTP response, and tells it as events: its head, each of its messages, and its end.

use super::{Inbound, Outbox, meter::Meter, parse_events};
use bytes::Bytes;
use futures_util::StreamExt;
use http::Response;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use mcproof_model::{ConnectionId, End, EventKind, Frame, StreamId, Via, mirror};
use std::time::Duration;
use tokio::{sync::Semaphore, time::timeout};

/// A message that is longer than this is taken to have no end.
const ENDLESS_BYTES: usize = 8 * Frame::LIMIT;
/// A message that is too large, and of which nothing more comes for this long, is not endless.
const ENDLESS_STALL: Duration = Duration::from_secs(1);

/// How far a response could be read.
pub enum Delivery {
    Whole,
    /// One of its messages was longer than [`Frame::LIMIT`], and nothing after that one was read.
    TooLarge,
}

pub struct ResponseReader<'a> {
    connection: ConnectionId,
    stream: StreamId,
    outbox: &'a Outbox,
    meter: Meter<'a>,
    /// Events that have not been told yet. A plain response is told all at once, which is quicker.
    untold: Vec<EventKind>,
}

impl<'a> ResponseReader<'a> {
    pub fn new(connection: ConnectionId, stream: StreamId, outbox: &'a Outbox, bulky_slots: &'a Semaphore) -> Self {
        Self { connection, stream, outbox, meter: Meter::new(bulky_slots), untold: Vec::new() }
    }

    /// Reads the response. After a success, the caller has to call [`Self::finish`].
    pub async fn read(&mut self, response: Response<Incoming>) -> Result<Delivery, String> {
        let (head, mut body) = response.into_parts();
        let is_event_stream = mirror::has_media_type(&head.headers, mirror::EVENT_STREAM);
        self.untold.push(EventKind::Head(self.stream, head.status.as_u16(), head.headers.into()));

        // The boxes keep the state of each request small.
        let outcome = if is_event_stream {
            self.flush().await;
            Box::pin(self.read_events(&mut body)).await
        } else {
            self.read_message(&mut body).await
        };

        let why = if self.meter.is_exceeded() {
            if !Box::pin(is_endless(&mut body)).await {
                self.push_body(Frame::too_large(b""));
                return Ok(Delivery::TooLarge);
            }
            format!("it had not ended after {} MiB", ENDLESS_BYTES >> 20)
        } else {
            let Err(why) = outcome else { return Ok(Delivery::Whole) };
            why
        };

        self.flush().await;
        Err(why)
    }

    /// Tells the end of the response, with everything before it that is still untold.
    pub async fn finish(mut self, end: End) {
        self.untold.push(EventKind::StreamEnded(self.stream, end));
        self.flush().await;
    }

    async fn read_message(&mut self, body: &mut Incoming) -> Result<(), String> {
        let mut chunks = Vec::new();
        while let Some(part) = body.frame().await {
            let chunk = part.map(|part| part.into_data().unwrap_or_default());
            chunks.push(self.meter.count(chunk).await.map_err(|error| error.to_string())?);
        }

        let bytes = if chunks.len() == 1 { chunks.remove(0) } else { chunks.concat().into() };
        self.push_body(Frame::read(bytes));
        Ok(())
    }

    async fn read_events(&self, body: &mut Incoming) -> Result<(), String> {
        // The parser holds an event until it ends, so one that never does has to be cut off from outside.
        let chunks = body.into_data_stream().then(|chunk| self.meter.count(chunk));
        let mut events = std::pin::pin!(parse_events(self.stream, chunks));

        while let Some(event) = events.next().await {
            self.tell(vec![event.map_err(|error| error.to_string())?]).await;
            self.meter.reset();
        }
        Ok(())
    }

    fn push_body(&mut self, frame: Frame) {
        self.untold.push(EventKind::Received(frame, Some(Via::body(self.stream))));
    }

    async fn flush(&mut self) {
        let events = std::mem::take(&mut self.untold);
        self.tell(events).await;
    }

    async fn tell(&self, events: Vec<EventKind>) {
        self.outbox.send(Inbound::Events(self.connection, events)).await.ok();
    }
}

/// Tells a message that is too large from one that never ends, by reading on and keeping nothing.
async fn is_endless(body: &mut Incoming) -> bool {
    let mut bytes = Frame::LIMIT;
    while bytes <= ENDLESS_BYTES
        && let Ok(Some(Ok(part))) = timeout(ENDLESS_STALL, body.frame()).await
    {
        bytes += part.data_ref().map_or(0, Bytes::len);
    }
    bytes > ENDLESS_BYTES
}
