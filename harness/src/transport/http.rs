//! One HTTP request and its response, as events. Redirects and rate limits are dealt with here, unseen.

use super::{Dialer, Inbound, Outbox, dial::Sender, meter::Meter, parse_events};
use bytes::Bytes;
use futures_util::StreamExt;
use http::{HeaderMap, Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use mcproof_model::{ConnectionId, End, EventKind, Frame, StreamId, Via, mirror};
use std::{
    cell::RefCell,
    rc::Rc,
    time::{Duration, SystemTime},
};
use tokio::time::{Instant, sleep, timeout};
use url::{Position, Url};

const ENDLESS: usize = 8 * Frame::LIMIT;
const MAX_REDIRECTS: usize = 5;
const MAX_THROTTLES: u32 = 6;
/// A server that asks for a longer pause is not waited for.
const MAX_PAUSE: Duration = Duration::from_secs(120);
/// Servers close idle connections after a few seconds, and a request could cross that.
const MAX_IDLE: Duration = Duration::from_secs(1);
/// When a connection fails because its server died, the exit is the better news and should come first.
const EXIT_NOTICE: Duration = Duration::from_millis(200);

/// The TCP connections of one logical connection. The latest is used first, so requests in turn share one.
pub struct Pool {
    pub dialer: Rc<Dialer>,
    idle: RefCell<Vec<(Sender, Instant)>>,
    /// Where the endpoint has redirected to.
    moved: RefCell<Option<Url>>,
}

pub struct Exchange {
    pub connection: ConnectionId,
    pub stream: StreamId,
    pub verb: http::Method,
    /// `None` for the endpoint.
    pub url: Option<Url>,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Whether it may be sent again when a kept-alive connection turns out to be dead.
    pub is_repeatable: bool,
    /// Whether the names of its headers are capitalized. That is fixed for a TCP connection, so it gets its own.
    pub is_capitalized: bool,
}

enum Failure {
    Unreachable(String),
    Broken(String),
}

impl Pool {
    pub fn new(dialer: Rc<Dialer>) -> Rc<Self> {
        Rc::new(Self { dialer, idle: RefCell::default(), moved: RefCell::default() })
    }

    pub async fn perform(self: Rc<Self>, exchange: Exchange, outbox: Outbox) {
        let (connection, stream) = (exchange.connection, exchange.stream);
        let tell = async |events| _ = outbox.send(Inbound::Events(connection, events)).await;
        let outcome = match self.negotiate(&exchange, &outbox).await {
            Ok((sender, response)) => self.read(&exchange, sender, response, &tell).await.map_err(Failure::Broken),
            Err(failure) => Err(failure),
        };
        if let Err(failure) = outcome {
            sleep(EXIT_NOTICE).await;
            match failure {
                Failure::Broken(why) => tell(vec![EventKind::StreamEnded(stream, End::Broken(why))]).await,
                Failure::Unreachable(why) => _ = outbox.send(Inbound::Unreachable(connection, why)).await,
            }
        }
    }

    /// Sends a request once, and follows nothing. The next one has to wait until this one's response is over.
    pub async fn forward(
        &self,
        verb: http::Method,
        url: &Url,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Incoming>, String> {
        let (connection, stream) = (ConnectionId(0), StreamId(0));
        let exchange = Exchange {
            connection,
            stream,
            verb,
            url: None,
            headers,
            body,
            is_repeatable: false,
            is_capitalized: false,
        };
        let sent = self.send(&exchange, url).await;
        let (sender, response) = sent.map_err(|(Failure::Unreachable(why) | Failure::Broken(why))| why)?;
        if response.status().as_u16() < 400 {
            self.idle.borrow_mut().push((sender, Instant::now()));
        }
        Ok(response)
    }

    /// Sends the request until it gets a response that is neither a redirect within the origin nor a pause.
    async fn negotiate(&self, exchange: &Exchange, outbox: &Outbox) -> Result<(Sender, Response<Incoming>), Failure> {
        let _slot = self.dialer.slots.acquire().await;
        let mut url = exchange.url.clone().or_else(|| self.moved.borrow().clone());
        let (mut redirects, mut throttles) = (0, 0);
        loop {
            self.dialer.take_turn(outbox).await;
            let asked = url.as_ref().unwrap_or(&self.dialer.url);
            let (sender, response) = self.send(exchange, asked).await?;
            let (status, headers) = (response.status().as_u16(), response.headers());
            let pause = (status == 429 || status == 503 && headers.contains_key(header::RETRY_AFTER))
                .then(|| pause(headers, throttles));
            if let Some(pause) = pause.filter(|pause| *pause <= MAX_PAUSE && throttles < MAX_THROTTLES) {
                throttles += 1;
                self.dialer.pause(pause);
            } else if matches!(status, 301 | 302 | 307 | 308)
                && redirects < MAX_REDIRECTS
                && let Some(location) = self.dialer.resolve(asked, mirror::header(headers, header::LOCATION))
            {
                redirects += 1;
                if exchange.url.is_none() {
                    self.moved.replace(Some(location.clone()));
                }
                url = Some(location);
            } else {
                return Ok((sender, response));
            }
        }
    }

    async fn send(&self, exchange: &Exchange, url: &Url) -> Result<(Sender, Response<Incoming>), Failure> {
        let mut may_reuse = !exchange.is_capitalized;
        loop {
            let idle = if may_reuse { self.idle.borrow_mut().pop() } else { None };
            let idle = idle.filter(|(_, since)| since.elapsed() < MAX_IDLE);
            let (mut sender, is_reused) = match idle {
                Some((sender, _)) => (sender, true),
                // Boxed, like the reading of events, to keep the state of each request small.
                None => (Box::pin(self.dial(exchange.is_capitalized)).await?, false),
            };
            let is_ready = sender.ready().await.is_ok();
            match sender.try_send_request(self.request(exchange, url)?).await {
                Ok(response) => return Ok((sender, response)),
                Err(error) if is_reused && (exchange.is_repeatable || !is_ready || error.message().is_some()) => {
                    may_reuse = false
                }
                Err(error) => return Err(Failure::Broken(error.into_error().to_string())),
            }
        }
    }

    async fn dial(&self, is_capitalized: bool) -> Result<Sender, Failure> {
        if let Ok(sender) = self.dialer.dial_with(is_capitalized).await {
            return Ok(sender);
        }
        // One failure may be the network's.
        sleep(EXIT_NOTICE).await;
        self.dialer.dial_with(is_capitalized).await.map_err(Failure::Unreachable)
    }

    fn request(&self, exchange: &Exchange, url: &Url) -> Result<Request<Full<Bytes>>, Failure> {
        let forwarding = self.dialer.forwarding();
        let target = &url
            [if forwarding.is_some() { Position::BeforeScheme } else { Position::BeforePath }..Position::AfterQuery];
        let request = Request::builder().method(&exchange.verb).uri(target).body(Full::new(exchange.body.clone()));
        let mut request = request.map_err(|error| Failure::Broken(error.to_string()))?;
        let headers = request.headers_mut();
        headers.clone_from(&exchange.headers);
        headers.entry(header::HOST).or_insert(mirror::encode(&url[Position::BeforeHost..Position::AfterPort]));
        headers.extend(forwarding.flatten().map(|credentials| (header::PROXY_AUTHORIZATION, credentials.clone())));
        Ok(request)
    }

    async fn read(
        &self,
        exchange: &Exchange,
        sender: Sender,
        response: Response<Incoming>,
        tell: &impl AsyncFn(Vec<EventKind>),
    ) -> Result<(), String> {
        let stream = exchange.stream;
        let (head, mut body) = response.into_parts();
        let status = head.status.as_u16();
        let is_event_stream = mirror::has_media_type(&head.headers, mirror::EVENT_STREAM);
        let mut events = vec![EventKind::Head(stream, status, head.headers.into())];
        let meter = Meter::new(&self.dialer.bulk);
        let outcome = if is_event_stream {
            tell(std::mem::take(&mut events)).await;
            Box::pin(read_events(stream, &mut body, &meter, tell)).await
        } else {
            let body = read_body(&mut body, &meter).await;
            body.map(|body| events.push(EventKind::Received(Frame::read(body), Some(Via::body(stream)))))
        };
        if meter.is_exceeded() && Box::pin(is_endless(&mut body)).await {
            tell(events).await;
            return Err(format!("it had not ended after {} MiB", ENDLESS >> 20));
        } else if meter.is_exceeded() {
            events.extend([
                EventKind::Received(Frame::too_large(b""), Some(Via::body(stream))),
                EventKind::StreamEnded(stream, End::Dropped),
            ]);
            tell(events).await;
            return Ok(());
        } else if outcome.is_err() {
            tell(events).await;
            return outcome;
        }
        // A server that refuses a request may close the connection without saying so.
        if status < 400 && !exchange.is_capitalized {
            self.idle.borrow_mut().push((sender, Instant::now()));
        }
        events.push(EventKind::StreamEnded(stream, End::Complete));
        tell(events).await;
        Ok(())
    }
}

/// Tells a message that is too large from one that never ends, by reading on and keeping nothing.
async fn is_endless(body: &mut Incoming) -> bool {
    let mut bytes = Frame::LIMIT;
    while bytes <= ENDLESS
        && let Ok(Some(Ok(frame))) = timeout(MAX_IDLE, body.frame()).await
    {
        bytes += frame.data_ref().map_or(0, Bytes::len);
    }
    bytes > ENDLESS
}

async fn read_body(body: &mut Incoming, meter: &Meter<'_>) -> Result<Bytes, String> {
    let mut chunks = Vec::new();
    while let Some(frame) = body.frame().await {
        chunks.push(
            meter
                .count(frame.map(|frame| frame.into_data().unwrap_or_default()))
                .await
                .map_err(|error| error.to_string())?,
        );
    }
    Ok(if chunks.len() == 1 { chunks.remove(0) } else { chunks.concat().into() })
}

async fn read_events(
    stream: StreamId,
    body: &mut Incoming,
    meter: &Meter<'_>,
    tell: &impl AsyncFn(Vec<EventKind>),
) -> Result<(), String> {
    // The parser holds an event until it ends, so one that never does has to be cut off from outside.
    let chunks = body.into_data_stream().then(|chunk| meter.count(chunk));
    let mut events = std::pin::pin!(parse_events(stream, chunks));
    while let Some(event) = events.next().await {
        let event = event.map_err(|error| error.to_string())?;
        tell(vec![event]).await;
        meter.reset();
    }
    Ok(())
}

/// What `Retry-After` asks for, or else a pause that doubles.
fn pause(headers: &HeaderMap, earlier: u32) -> Duration {
    let asked = mirror::header(headers, header::RETRY_AFTER);
    let until_date =
        || httpdate::parse_http_date(asked).ok().map(|date| date.duration_since(SystemTime::now()).unwrap_or_default());
    asked
        .parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(until_date)
        .unwrap_or_default()
        .max(Duration::from_millis(100 << earlier))
}
