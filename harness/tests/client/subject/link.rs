//! The subject's transports. Whatever comes in goes to one queue.

use serde_json::Value;
use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpStream},
    sync::mpsc::Sender,
    thread,
};
use url::{Position, Url};

pub type Headers = HashMap<String, String>;

pub enum Incoming {
    Message(Value),
    /// The address for the messages of HTTP+SSE.
    Endpoint(String),
    /// The stream of the request with this id has ended, after these fields.
    Ended(Value, Headers),
}

pub struct Response {
    pub status: u16,
    pub headers: Headers,
    body: BufReader<TcpStream>,
}

/// In HTTP/1.0 a body has no chunks, and ends with its connection.
pub fn send(verb: &str, url: &str, headers: &Headers, body: &[u8]) -> TcpStream {
    let url = Url::parse(url).unwrap();
    let mut request = format!("{verb} {} HTTP/1.0\r\ncontent-length: {}\r\n", &url[Position::BeforePath..], body.len());
    for (name, value) in headers {
        request += &format!("{name}: {value}\r\n");
    }

    let mut stream = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
    stream.write_all(&[request.as_bytes(), b"\r\n", body].concat()).unwrap();
    stream
}

pub fn hang_up(stream: &TcpStream) {
    stream.shutdown(Shutdown::Both).ok();
}

impl Response {
    /// `None` if the stream's time for reading runs out.
    pub fn read(stream: &TcpStream) -> Option<Self> {
        let mut body = BufReader::new(stream.try_clone().unwrap());
        let mut lines = body.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());

        let status = lines.next()?.split(' ').nth(1)?.parse().ok()?;
        let headers =
            lines.filter_map(|line| line.split_once(": ").map(|(name, value)| (name.into(), value.into()))).collect();
        stream.set_read_timeout(None).ok();
        Some(Self { status, headers, body })
    }

    pub fn json(self) -> Value {
        serde_json::from_reader(self.body).unwrap_or_default()
    }

    pub fn is_stream(&self) -> bool {
        self.headers.get("content-type").is_some_and(|kind| kind == "text/event-stream")
    }

    /// Queues the messages of the body as they come.
    pub fn forward(self, id: Value, queue: Sender<Incoming>) {
        if !self.is_stream() {
            return drop(queue.send(Incoming::Message(self.json())));
        }

        thread::spawn(move || {
            let mut fields = Headers::new();
            for line in self.body.lines().map_while(Result::ok) {
                let event = match line.split_once(": ") {
                    Some(("data", data)) if data.starts_with('/') => Incoming::Endpoint(data.into()),
                    Some(("data", data)) => Incoming::Message(serde_json::from_str(data).unwrap()),
                    field => {
                        fields.extend(field.map(|(name, value)| (name.into(), value.into())));
                        continue;
                    }
                };
                queue.send(event).ok();
            }
            queue.send(Incoming::Ended(id, fields)).ok();
        });
    }
}

pub fn forward_lines(pipe: impl Read + Send + 'static, queue: Sender<Incoming>) {
    thread::spawn(move || {
        let lines = BufReader::new(pipe).lines().map_while(Result::ok);
        lines
            .map(|line| serde_json::from_str(&line).unwrap())
            .try_for_each(|message| queue.send(Incoming::Message(message)))
    });
}
