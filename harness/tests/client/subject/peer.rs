//! The subject's requests, from sending to their response.

use super::{
    breaks,
    link::{self, Headers, Incoming, Response},
    oauth::Account,
    slips,
};
use mcproof_model::{Revision, mirror, wire};
use serde_json::{Value, json};
use std::{
    io::Write,
    net::TcpStream,
    process::{Child, Command, Stdio},
    sync::mpsc::{Receiver, Sender, channel},
    thread::sleep,
    time::Duration,
};

const TIMEOUT: Duration = Duration::from_millis(2000);

#[derive(PartialEq)]
pub enum Failure {
    Error(Value),
    Status(u16),
    TimedOut,
    /// A stateless request has lost its stream.
    Lost,
}

pub struct Peer {
    pub revision: Revision,
    url: String,
    process: Option<Child>,
    pub session: Option<String>,
    pub is_negotiated: bool,
    /// Where HTTP+SSE takes messages.
    post_url: Option<String>,
    account: Account,
    pub next_id: u64,
    /// The input schema of the tool that is being called.
    pub schema: Value,
    /// The methods of the notifications that have come.
    pub heard: Vec<String>,
    queue: (Sender<Incoming>, Receiver<Incoming>),
    /// The connection of the latest request.
    stream: Option<TcpStream>,
}

impl Peer {
    pub fn new(address: &str, revision: Revision) -> Self {
        let queue = channel();
        let mut process = None;
        if !address.starts_with("http") {
            let child =
                process.insert(Command::new(address).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
            link::forward_lines(child.stdout.take().unwrap(), queue.0.clone());
        }

        let (session, is_negotiated, post_url, account, next_id, schema, heard, stream) = Default::default();
        Self {
            revision,
            url: address.into(),
            process,
            session,
            is_negotiated,
            post_url,
            account,
            next_id,
            schema,
            heard,
            queue,
            stream,
        }
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        let message = self.compose(method, params);
        let outcome = self.send(&message).and_then(|()| self.await_response(&message["id"]));

        if outcome == Err(Failure::TimedOut) {
            self.give_up(&message["id"]);
        }
        outcome
    }

    pub fn compose(&mut self, method: &str, mut params: Value) -> Value {
        if self.revision.is_modern() {
            params["_meta"][wire::PROTOCOL_VERSION] = self.revision.date().into();
            params["_meta"][wire::CLIENT_CAPABILITIES] = slips::capabilities();
            params["_meta"][wire::CLIENT_INFO] = json!({"name": "subject", "version": "1"});
        }

        self.next_id += u64::from(!breaks("jsonrpc/request-id-never-reused"));
        wire::request(self.next_id.into(), method, params)
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&wire::notification(method, params)).ok();
    }

    fn give_up(&mut self, id: &Value) {
        if breaks("timeout/cancels-request") {
            return std::mem::forget(self.stream.take());
        }

        let stream = self.stream.take();
        if (self.process.is_some() || !self.revision.is_modern()) && !breaks("http/client-cancels-explicitly") {
            self.notify("notifications/cancelled", json!({"requestId": id}));
        }
        stream.iter().for_each(link::hang_up);
    }

    pub fn send(&mut self, original: &Value) -> Result<(), Failure> {
        let mut message = original.clone();
        slips::spoil_message(&mut message);
        self.send_bytes(original, message.to_string().as_bytes())
    }

    pub fn send_bytes(&mut self, message: &Value, bytes: &[u8]) -> Result<(), Failure> {
        if let Some(process) = &mut self.process {
            process.stdin.as_mut().unwrap().write_all(&[bytes, b"\n"].concat()).ok();
            return Ok(());
        }

        let verb = if breaks("http/one-post-per-message") { "PUT" } else { "POST" };
        let response = self.exchange(verb, self.mirrored(message), bytes)?;
        self.session = response.headers.get("mcp-session-id").cloned().or(self.session.take());

        if breaks("robustness/no-crash") {
            assert!(!response.is_stream(), "it reads only JSON");
        }
        match response.status {
            202 => {}
            200 | 400 => response.forward(message["id"].clone(), self.queue.0.clone()),
            status => return Err(Failure::Status(status)),
        }
        Ok(())
    }

    fn mirrored(&self, message: &Value) -> Headers {
        let encode = |text: String| match breaks("headers/unsafe-values-encoded") {
            true => text.replace('\n', " "),
            false => mirror::encode(&text).to_str().unwrap().into(),
        };

        let mirrored = mirror::expected(message, &mirror::params(&self.schema));
        mirrored
            .into_iter()
            .filter(|_| self.revision.is_modern())
            .map(|(name, text)| (name.to_string(), encode(text)))
            .collect()
    }

    /// Signs in if the server asks for that.
    fn exchange(&mut self, verb: &str, own_headers: Headers, body: &[u8]) -> Result<Response, Failure> {
        let mut url = self.post_url.clone().filter(|_| verb == "POST").unwrap_or(self.url.clone());
        let attempts = if breaks("auth/client-limits-retries") { 20 } else { 3 };

        for _ in 0..attempts {
            let mut headers = self.headers(&url, &own_headers);
            slips::spoil_headers(verb, &mut headers);
            let query = self.account.token.as_ref().filter(|_| breaks("auth/no-token-in-query"));
            let query = query.map(|token| format!("?access_token={token}")).unwrap_or_default();

            let stream = link::send(verb, &format!("{url}{query}"), &headers, body);
            stream.set_read_timeout(Some(TIMEOUT)).unwrap();
            let response = Response::read(self.stream.insert(stream)).ok_or(Failure::TimedOut)?;

            match response.status {
                307 => url.clone_from(&response.headers["location"]),
                403 if breaks("auth/client-steps-up") => return Ok(response),
                401 | 403 if verb == "POST" => {
                    self.account
                        .sign_in(&self.url, &response.headers["www-authenticate"])
                        .ok_or(Failure::Status(401))?;
                }
                _ => return Ok(response),
            }
        }
        Err(Failure::Status(403))
    }

    fn headers(&self, url: &str, own: &Headers) -> Headers {
        let mut headers = own.clone();
        headers.insert("accept".into(), "application/json, text/event-stream".into());
        headers.insert("content-type".into(), "application/json".into());
        headers.extend(self.session.clone().map(|id| ("mcp-session-id".into(), id)));
        if self.is_negotiated || self.revision.is_modern() {
            headers.insert("mcp-protocol-version".into(), self.revision.date().into());
        }

        let token = self.account.token.as_ref().filter(|_| url == self.url || breaks("auth/client-keeps-tokens"));
        headers.extend(token.map(|token| ("authorization".into(), format!("Bearer {token}"))));
        headers
    }

    fn await_response(&mut self, id: &Value) -> Result<Value, Failure> {
        loop {
            match self.queue.1.recv_timeout(TIMEOUT).map_err(|_| Failure::TimedOut)? {
                Incoming::Message(message) if message["id"] == *id && message.get("method").is_none() => {
                    return message.get("result").cloned().ok_or_else(|| Failure::Error(message["error"].clone()));
                }
                Incoming::Ended(ended, fields) if ended == *id && !breaks("jsonrpc/request-id-never-reused") => {
                    self.resume(id, &fields)?
                }
                other => self.take_in(other),
            }
        }
    }

    fn resume(&mut self, id: &Value, fields: &Headers) -> Result<(), Failure> {
        let Some(event) = fields.get("id").filter(|_| !breaks("http/client-reconnects")) else {
            return Err(Failure::Lost);
        };
        if !breaks("http/client-honours-retry") {
            sleep(Duration::from_millis(fields["retry"].parse().unwrap()));
        }

        let headers = Headers::from([("last-event-id".into(), event.clone())]);
        self.exchange("GET", headers, b"")?.forward(id.clone(), self.queue.0.clone());
        Ok(())
    }

    /// Takes in all that has come.
    pub fn catch_up(&mut self) {
        while let Ok(incoming) = self.queue.1.try_recv() {
            self.take_in(incoming);
        }
    }

    fn take_in(&mut self, incoming: Incoming) {
        let Incoming::Message(message) = incoming else { return };
        let Some(method) = message["method"].as_str() else { return };
        let Some(id) = message.get("id").cloned() else { return self.heard.push(method.into()) };

        let response = match slips::answer(method, &message["params"]) {
            Ok(result) => wire::result(id, result),
            Err(code) => wire::error(id, code, "No"),
        };
        let times = if breaks("jsonrpc/one-response-per-request") {
            2
        } else {
            usize::from(!breaks("jsonrpc/request-answered"))
        };

        let stream = self.stream.take();
        (0..times).for_each(|_| drop(self.send(&response)));
        self.stream = stream;
    }

    /// Opens the stream of a session, or that of HTTP+SSE.
    pub fn listen(&mut self) {
        let Some(response) = self.process.is_none().then(|| self.exchange("GET", Headers::new(), b"")) else { return };
        let Some(response) = response.ok().filter(Response::is_stream) else { return };
        response.forward(Value::Null, self.queue.0.clone());

        if !self.is_negotiated
            && let Ok(Incoming::Endpoint(path)) = self.queue.1.recv_timeout(TIMEOUT)
            && !breaks("sse/client-posts-to-endpoint")
        {
            self.post_url = Some(self.url.replace("/mcp", &path));
        }
    }

    pub fn close(&mut self) {
        if let Some(mut process) = self.process.take() {
            if breaks("stdio/shutdown-order") {
                Command::new("sh").args(["-c", &format!("kill {}", process.id())]).status().unwrap();
                sleep(TIMEOUT / 4);
            }
            process.wait().unwrap();
        } else if self.session.is_some() && !breaks("session/client-deletes") {
            self.exchange("DELETE", Headers::new(), b"").ok();
        }
    }
}
