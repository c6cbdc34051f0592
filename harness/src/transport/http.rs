//! Sends one HTTP request. Redirects, rate limits and expired tokens are dealt with here, and the model does not see them.

use super::{
    DialError, Dialer, Inbound, Outbox,
    body::{Delivery, ResponseReader},
    dial::Sender,
};
use crate::sign_in::SignIn;
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response, header};
use http_body_util::Full;
use hyper::body::Incoming;
use mcproof_model::{ConnectionId, Credentials, End, EventKind, StreamId, mirror};
use std::{
    cell::RefCell,
    fmt,
    rc::Rc,
    sync::Arc,
    time::{Duration, SystemTime},
};
use tokio::time::{Instant, sleep};
use url::{Position, Url};

const MAX_REDIRECTS: usize = 5;
/// How often a request is sent again after the server has asked for a pause.
const MAX_PAUSES: u32 = 6;
/// The least pause after a server's first refusal. It doubles with each further one.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// A server that asks for a longer pause is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// A connection that has been idle for longer is not used again. Servers close idle connections after a few seconds,
/// and a request could cross that.
const KEEP_ALIVE: Duration = Duration::from_secs(1);
/// The report of a failed connection is held back this long. If it failed because the server died, then the exit
/// says more and should come first.
const WAIT_FOR_EXIT_REPORT: Duration = Duration::from_millis(200);
/// The pause before the second and last attempt to connect.
const REDIAL_PAUSE: Duration = Duration::from_millis(200);

pub struct Request {
    pub verb: http::Method,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Whether it may be sent again when a kept-alive connection turns out to be dead.
    pub is_repeatable: bool,
    /// Whether the names of its headers are capitalized. That is fixed for a TCP connection, so it gets its own.
    pub is_capitalized: bool,
}

/// A request whose response is to be told as events.
pub struct Exchange {
    pub connection: ConnectionId,
    pub stream: StreamId,
    /// `None` for the MCP endpoint.
    pub url: Option<Url>,
    pub request: Request,
    /// Gives the token of this kind at the moment of sending, if the request is to have one that is not in its headers.
    pub sign_in: Option<(Arc<SignIn>, Credentials)>,
}

pub enum Failure {
    Unreachable(DialError),
    /// The connection failed after it was made, or the response was not well-formed.
    Broken(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unreachable(error) => error.fmt(formatter),
            Self::Broken(why) => formatter.write_str(why),
        }
    }
}

/// The TCP connections of one MCP connection.
pub struct Pool {
    pub dialer: Rc<Dialer>,
    /// Each with the time since when it is idle. The latest is used first, so that requests in turn share one.
    idle: RefCell<Vec<(Sender, Instant)>>,
    /// Where the MCP endpoint has redirected to.
    moved_to: RefCell<Option<Url>>,
}

impl Pool {
    pub fn new(dialer: Rc<Dialer>) -> Rc<Self> {
        Rc::new(Self { dialer, idle: RefCell::default(), moved_to: RefCell::default() })
    }

    /// Sends the request, and tells the outbox everything that comes of it.
    pub async fn perform(self: Rc<Self>, exchange: Exchange, outbox: Outbox) {
        let Err(failure) = self.try_perform(&exchange, &outbox).await else { return };

        sleep(WAIT_FOR_EXIT_REPORT).await;
        let news = match failure {
            Failure::Unreachable(error) => Inbound::Unreachable(exchange.connection, error),
            Failure::Broken(why) => {
                Inbound::Events(exchange.connection, vec![EventKind::StreamEnded(exchange.stream, End::Broken(why))])
            }
        };
        outbox.send(news).await.ok();
    }

    async fn try_perform(&self, exchange: &Exchange, outbox: &Outbox) -> Result<(), Failure> {
        let (sender, response) = self.send_until_accepted(exchange, outbox).await?;
        let status = response.status().as_u16();

        let mut reader = ResponseReader::new(exchange.connection, exchange.stream, outbox, &self.dialer.bulky_slots);
        let end = match reader.read(response).await.map_err(Failure::Broken)? {
            Delivery::Whole => End::Complete,
            Delivery::TooLarge => End::Dropped,
        };

        // The connection is idle before the end is told, so that the next request finds it.
        if end == End::Complete && !exchange.request.is_capitalized {
            self.keep_alive(sender, status);
        }
        reader.finish(end).await;
        Ok(())
    }

    /// Sends a request once, and follows no redirect. The next request has to wait until this one's response is over.
    pub async fn forward(&self, request: &Request, url: &Url) -> Result<Response<Incoming>, Failure> {
        let (sender, response, _) = self.send(request, None, url).await?;
        self.keep_alive(sender, response.status().as_u16());
        Ok(response)
    }

    fn keep_alive(&self, sender: Sender, status: u16) {
        // A server that refuses a request may close the connection without saying so.
        if status < 400 {
            self.idle.borrow_mut().push((sender, Instant::now()));
        }
    }

    /// Sends the request until it gets a response that is neither a redirect within the origin nor a call to pause.
    async fn send_until_accepted(
        &self,
        exchange: &Exchange,
        outbox: &Outbox,
    ) -> Result<(Sender, Response<Incoming>), Failure> {
        let (slot, _holder) = self.dialer.take_slot(outbox).await;
        let mut other_url = exchange.url.clone().or_else(|| self.moved_to.borrow().clone());
        let mut redirects = 0;
        let mut pauses = 0;
        let mut has_renewed = false;

        loop {
            self.dialer.take_turn(outbox).await;
            let url = other_url.as_ref().unwrap_or(&self.dialer.url);
            let token = self.token_for(exchange, None).await;
            let (sender, response, latency) = self.send(&exchange.request, token.as_ref(), url).await?;

            // A request that is refused for its token has not been served, so it can be sent again with a new one.
            let is_own_token = matches!(exchange.sign_in, Some((_, Credentials::Own)));
            if is_own_token
                && !has_renewed
                && response.status() == 401
                && self.token_for(exchange, token.as_ref()).await != token
            {
                has_renewed = true;
            } else if pauses < MAX_PAUSES
                && let Some(pause) = requested_pause(&response, pauses)
                && pause <= LONGEST_PAUSE
            {
                pauses += 1;
                self.dialer.pause(pause);
            } else if redirects < MAX_REDIRECTS
                && matches!(response.status().as_u16(), 301 | 302 | 307 | 308)
                && let Some(location) = self.dialer.resolve(url, mirror::header(response.headers(), header::LOCATION))
            {
                redirects += 1;
                if exchange.url.is_none() {
                    self.moved_to.replace(Some(location.clone()));
                }
                other_url = Some(location);
            } else {
                slot.release(if pauses == 0 { Some(latency) } else { None });
                return Ok((sender, response));
            }
        }
    }

    async fn token_for(&self, exchange: &Exchange, refused: Option<&HeaderValue>) -> Option<HeaderValue> {
        let (sign_in, credentials) = exchange.sign_in.as_ref()?;
        Box::pin(sign_in.header(&self.dialer.url, *credentials, refused)).await
    }

    /// Sends the request on an idle connection, or on a new one if there is none or it turns out to be dead. The
    /// latency that it gives leaves out the connecting.
    async fn send(
        &self,
        request: &Request,
        token: Option<&HeaderValue>,
        url: &Url,
    ) -> Result<(Sender, Response<Incoming>, Duration), Failure> {
        let mut idle = if request.is_capitalized { None } else { self.take_idle() };

        loop {
            let is_reused = idle.is_some();
            let mut sender = match idle.take() {
                Some(sender) => sender,
                // The box keeps the state of each request small.
                None => Box::pin(self.dial(request.is_capitalized)).await?,
            };

            let is_ready = sender.ready().await.is_ok();
            let sent = Instant::now();
            let error = match sender.try_send_request(self.build(request, token, url)?).await {
                Ok(response) => return Ok((sender, response, sent.elapsed())),
                Err(error) => error,
            };

            let was_never_sent = !is_ready || error.message().is_some();
            let may_retry = is_reused && (request.is_repeatable || was_never_sent);
            if !may_retry {
                return Err(Failure::Broken(error.into_error().to_string()));
            }
        }
    }

    fn take_idle(&self) -> Option<Sender> {
        let (sender, since) = self.idle.borrow_mut().pop().or_else(|| self.dialer.take_spare())?;
        if since.elapsed() < KEEP_ALIVE { Some(sender) } else { None }
    }

    async fn dial(&self, is_capitalized: bool) -> Result<Sender, Failure> {
        if let Ok(sender) = self.dialer.dial_with(is_capitalized).await {
            return Ok(sender);
        }

        // One failure may be the network's.
        sleep(REDIAL_PAUSE).await;
        self.dialer.dial_with(is_capitalized).await.map_err(Failure::Unreachable)
    }

    fn build(
        &self,
        request: &Request,
        token: Option<&HeaderValue>,
        url: &Url,
    ) -> Result<http::Request<Full<Bytes>>, Failure> {
        let proxy = self.dialer.forwarding_proxy();
        let start = if proxy.is_some() { Position::BeforeScheme } else { Position::BeforePath };
        let builder = http::Request::builder().method(&request.verb).uri(&url[start..Position::AfterQuery]);
        let built = builder.body(Full::new(request.body.clone()));
        let mut built = built.map_err(|error| Failure::Broken(error.to_string()))?;

        let headers = built.headers_mut();
        headers.clone_from(&request.headers);
        headers.extend(token.map(|token| (header::AUTHORIZATION, token.clone())));
        headers.entry(header::HOST).or_insert(mirror::encode(&url[Position::BeforeHost..Position::AfterPort]));
        if let Some(credentials) = proxy.and_then(|proxy| proxy.authorization()) {
            headers.insert(header::PROXY_AUTHORIZATION, credentials.clone());
        }
        Ok(built)
    }
}

/// The pause that a response calls for: what `Retry-After` says, but at least one that doubles each time.
fn requested_pause(response: &Response<Incoming>, earlier_pauses: u32) -> Option<Duration> {
    let (status, headers) = (response.status().as_u16(), response.headers());
    let asks_for_pause = status == 429 || (status == 503 && headers.contains_key(header::RETRY_AFTER));
    if !asks_for_pause {
        return None;
    }

    let retry_after = mirror::header(headers, header::RETRY_AFTER);
    let requested = if let Ok(seconds) = retry_after.parse() {
        Duration::from_secs(seconds)
    } else if let Ok(date) = httpdate::parse_http_date(retry_after) {
        date.duration_since(SystemTime::now()).unwrap_or_default()
    } else {
        Duration::ZERO
    };
    Some(requested.max(FIRST_PAUSE * 2_u32.pow(earlier_pauses)))
}
