//! The MCP endpoint of a played server: Streamable HTTP with its sessions and streams, or HTTP+SSE.

use super::{
    server::{Channel, Output, Server, is_request},
    site::MCP_PATH,
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderValue, Response, StatusCode, header, request::Parts};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use mcproof_model::{Frame, Method, Transport, mirror, wire};
use mcproof_scenarios::client::{Refusal, Scenario};
use serde_json::Value;
use std::{
    cell::RefCell,
    convert::Infallible,
    rc::Rc,
    sync::{Arc, Mutex},
};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

/// Where the messages of HTTP+SSE go.
const MESSAGES_PATH: &str = "/messages";

pub type ResponseBody = UnsyncBoxBody<Bytes, Infallible>;
type Outputs = UnboundedReceiver<Output>;
/// What is left of the streams that the server has closed, for a client that comes back.
type Closed = Arc<Mutex<Vec<Outputs>>>;

pub struct Endpoint {
    server: Rc<Server>,
    always_streams: bool,
    is_old_transport: bool,
    /// A server whose version no client has opens none.
    has_sessions: bool,
    ended_sessions: RefCell<Vec<HeaderValue>>,
    closed: Closed,
    /// The one stream of HTTP+SSE.
    old_stream: RefCell<Option<Channel>>,
}

pub fn whole(status: StatusCode, message: Option<&Value>) -> Response<ResponseBody> {
    let body = message.map(Value::to_string).unwrap_or_default();
    let mut response = Response::new(Full::from(body).boxed_unsync());
    *response.status_mut() = status;

    if message.is_some() {
        response.headers_mut().insert(header::CONTENT_TYPE, mirror::encode(mirror::JSON));
    }
    response
}

/// It begins with a comment, so that a client which waits for the first bytes has them.
fn event_stream(events: impl Stream<Item = String> + Send + 'static) -> Response<ResponseBody> {
    let chunks = stream::iter([": open\n\n".to_owned()]).chain(events);
    let frames = chunks.map(|chunk| Ok(hyper::body::Frame::data(Bytes::from(chunk))));

    let mut response = Response::new(StreamBody::new(frames).boxed_unsync());
    response.headers_mut().insert(header::CONTENT_TYPE, mirror::encode(mirror::EVENT_STREAM));
    response
}

fn status_of(response: &Value) -> StatusCode {
    match response["error"]["code"].as_i64() {
        Some(wire::INVALID_REQUEST | wire::UNSUPPORTED_VERSION..=wire::HEADER_MISMATCH) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

impl Endpoint {
    pub fn new(scenario: &Scenario, server: Rc<Server>) -> Self {
        Self {
            server,
            always_streams: scenario.streams,
            is_old_transport: scenario.transport == Some(Transport::Sse),
            has_sessions: scenario.versions.is_empty(),
            ended_sessions: RefCell::default(),
            closed: Closed::default(),
            old_stream: RefCell::default(),
        }
    }

    pub fn has(&self, path: &str) -> bool {
        path.trim_end_matches('/') == MCP_PATH || (self.is_old_transport && path == MESSAGES_PATH)
    }

    /// An error is for the server's guard to word.
    pub async fn respond(&self, head: &Parts, body: Bytes) -> Result<Response<ResponseBody>, Refusal> {
        let session = head.headers.get(mirror::SESSION);
        if session.is_some_and(|id| self.ended_sessions.borrow().contains(id)) {
            return Ok(whole(StatusCode::NOT_FOUND, None));
        }

        if self.is_old_transport {
            Ok(self.respond_in_old_transport(head, body))
        } else if !body.is_empty() {
            self.respond_to_messages(session, &Frame::read(body).lenient()).await
        } else if head.method == http::Method::GET && session.is_some() {
            Ok(self.listen())
        } else if head.method == http::Method::DELETE && session.is_some() {
            self.ended_sessions.borrow_mut().extend(session.cloned());
            Ok(whole(StatusCode::NO_CONTENT, None))
        } else {
            Ok(whole(StatusCode::METHOD_NOT_ALLOWED, None))
        }
    }

    /// Any GET gets the rest of a closed stream. A rule reports one that does not name it.
    fn listen(&self) -> Response<ResponseBody> {
        let rest = self.closed.lock().ok().and_then(|mut closed| closed.pop());
        match rest {
            Some(outputs) => event_stream(events(None, outputs, self.closed.clone())),
            None => event_stream(stream::pending()),
        }
    }

    async fn respond_to_messages(
        &self,
        session: Option<&HeaderValue>,
        frame: &Frame,
    ) -> Result<Response<ResponseBody>, Refusal> {
        if frame.json.is_err() {
            return Ok(whole(
                StatusCode::BAD_REQUEST,
                Some(&wire::error(Value::Null, wire::PARSE_ERROR, "Parse error")),
            ));
        }

        let messages = wire::messages(frame.value());
        let (channel, mut outputs) = unbounded_channel();
        messages.iter().for_each(|message| self.server.receive(message, &channel));
        drop(channel);

        if !messages.iter().any(is_request) {
            return Ok(whole(StatusCode::ACCEPTED, None));
        }

        let mut response = match outputs.recv().await {
            Some(Output::Refuse(refusal)) => return Err(refusal),
            Some(Output::EndSession) => {
                self.ended_sessions.borrow_mut().extend(session.cloned());
                return Ok(whole(StatusCode::NOT_FOUND, None));
            }
            Some(Output::Message(only)) if messages.len() == 1 && self.is_whole_body(&only) => {
                whole(status_of(&only), Some(&only))
            }
            first => event_stream(events(first, outputs, self.closed.clone())),
        };

        let is_initialize = messages.iter().any(|message| message["method"] == Method::Initialize.name());
        if is_initialize && self.has_sessions && response.status().is_success() {
            response.headers_mut().insert(mirror::SESSION, mirror::encode(&format!("{:032x}", fastrand::u128(..))));
        }
        Ok(response)
    }

    fn is_whole_body(&self, message: &Value) -> bool {
        message.get("method").is_none() && (!self.always_streams || !status_of(message).is_success())
    }

    /// Until the stream is open, a POST is a probe for Streamable HTTP.
    fn respond_in_old_transport(&self, head: &Parts, body: Bytes) -> Response<ResponseBody> {
        if head.method == http::Method::GET {
            let (channel, outputs) = unbounded_channel();
            self.old_stream.replace(Some(channel));

            let address = format!("event: endpoint\ndata: {MESSAGES_PATH}?stream=1\n\n");
            return event_stream(stream::iter([address]).chain(events(None, outputs, self.closed.clone())));
        }

        let Some(channel) = &*self.old_stream.borrow() else { return whole(StatusCode::METHOD_NOT_ALLOWED, None) };
        wire::messages(Frame::read(body).value()).iter().for_each(|message| self.server.receive(message, channel));
        whole(StatusCode::ACCEPTED, None)
    }
}

/// The outputs as server-sent events, until the server has no more or closes the stream.
fn events(first: Option<Output>, outputs: Outputs, closed: Closed) -> impl Stream<Item = String> {
    stream::unfold((first, Some(outputs), closed), async |(first, outputs, closed)| {
        let mut outputs = outputs?;
        let output = if first.is_some() { first } else { outputs.recv().await };

        match output? {
            Output::Message(message) => {
                Some((format!("event: message\ndata: {message}\n\n"), (None, Some(outputs), closed)))
            }
            Output::CloseStream(Some(retry)) => {
                closed.lock().ok()?.push(outputs);
                let event = format!("id: {:016x}\nretry: {}\ndata:\n\n", fastrand::u64(..), retry.as_millis());
                Some((event, (None, None, closed)))
            }
            Output::CloseStream(None) | Output::EndSession | Output::Refuse(_) => None,
        }
    })
}
