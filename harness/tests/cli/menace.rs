//! A server that is hostile in one named way, and otherwise a plain one of the legacy era with one tool.

use crate::run::LEGACY;
use mcproof_model::{limits, wire};
use serde_json::{Value, json};
use std::{
    io::{self, BufRead, Read, Write},
    net::TcpListener,
    process::{Command, ExitCode, Stdio},
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::Duration,
};

pub const ROLE: &str = "--be-hostile";
/// Each process notes its id here.
pub const IDS: &str = "ids";

pub fn serve(way: &str, port: Option<&String>) -> ExitCode {
    note(std::process::id());
    match way {
        "leaves-daemons" => start(&["setsid", "sleep", "600"]),
        "leaves-children" => start(&["sh", "-c", "trap '' TERM; sleep 600 & echo $! >> ids; wait"]),
        "floods-stderr" => {
            _ = io::stderr().write_all(&vec![b'\n'; 2 * limits::STDERR as usize]);
            thread::spawn(|| flood(io::stderr(), "noise\n"));
        }
        "never-reads" => thread::sleep(Duration::MAX),
        _ => {}
    }
    match port {
        Some(port) => listen(way, port),
        None => converse(way),
    }
    if way == "outlives-its-input" {
        thread::sleep(Duration::MAX);
    }
    ExitCode::SUCCESS
}

fn note(id: u32) {
    let mut ids = std::fs::File::options().create(true).append(true).open(IDS).unwrap();
    ids.write_all(format!("{id}\n").as_bytes()).unwrap();
}

#[expect(clippy::zombie_processes, reason = "it is left behind on purpose")]
fn start(words: &[&str]) {
    let child = Command::new(words[0]).args(&words[1..]).stdin(Stdio::null()).spawn().unwrap();
    note(child.id());
}

fn flood(mut output: impl Write, text: &str) {
    let block = text.repeat(4096 / text.len() + 1);
    while output.write_all(block.as_bytes()).is_ok() {}
}

fn converse(way: &str) {
    let unasked = |method| wire::notification(method, json!({"level": "info", "data": 1})).to_string() + "\n";
    for line in io::stdin().lock().split(b'\n') {
        let Ok(message) = serde_json::from_slice::<Value>(&line.unwrap()) else { continue };
        match (way, wire::text(&message["method"])) {
            ("floods-stdout", "tools/list") => flood(io::stdout(), "noise\n"),
            ("floods-braces", "tools/list") => flood(io::stdout(), "{\"a\":[{}\n,{}\n"),
            ("endless-line", "tools/list") => flood(io::stdout(), "x"),
            ("floods-requests", "tools/list") => {
                flood(io::stdout(), &format!("{}\n", wire::request(1.into(), "ping", Value::Null)))
            }
            ("stops-reading", "tools/list") => thread::sleep(Duration::MAX),
            ("drips", "tools/list") => drip(io::stdout()),
            ("floods-notifications", "tools/list") => {
                _ = io::stdout().write_all(unasked("notifications/message").repeat(30_000).as_bytes())
            }
            _ => {}
        }
        if let Some(response) = respond(way, &message)
            && io::stdout().write_all(&[response, b"\n".into()].concat()).is_err()
        {
            return;
        }
    }
}

fn drip(mut output: impl Write) {
    while output.write_all(b" ").and_then(|()| output.flush()).is_ok() {
        thread::sleep(Duration::from_millis(50));
    }
}

fn listen(way: &str, port: &str) {
    let listener = TcpListener::bind(format!("127.0.0.1:{port}")).unwrap();
    thread::scope(|scope| listener.incoming().flatten().for_each(|stream| _ = scope.spawn(|| exchange(way, stream))));
}

fn exchange(way: &str, mut stream: std::net::TcpStream) -> Option<()> {
    let mut reader = io::BufReader::new(stream.try_clone().ok()?);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let message: Value = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
    let mut begin =
        |status, kind| write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: {kind}\r\n\r\n").ok();
    let is_target = message["method"] == "resources/read";
    match (way, respond(way, &message)) {
        (_, None) => begin(if message.is_null() { "405 No" } else { "202 Accepted" }, "text/plain")?,
        ("endless-bodies", _) if is_target => begin("200 OK", "application/json").map(|()| flood(stream, "x"))?,
        ("drips", _) if is_target => begin("200 OK", "application/json").map(|()| drip(stream))?,
        (_, Some(response)) => begin("200 OK", "application/json").and_then(|()| stream.write_all(&response).ok())?,
    }
    Some(())
}

fn respond(way: &str, message: &Value) -> Option<Vec<u8>> {
    let (id, params) = (message.get("id").filter(|_| message["method"].is_string())?, &message["params"]);
    let called = |member: &[u8]| [br#"{"content":[],"structuredContent":{"a":"#, member, b"}}"].concat();
    let result = match (wire::text(&message["method"]), way) {
        ("initialize", _) => {
            let capabilities = json!({"tools": {}, "resources": {}, "logging": {}});
            json!({"protocolVersion": LEGACY, "capabilities": capabilities, "serverInfo": {"name": way, "version": "1"}})
        }
        ("ping" | "logging/setLevel", _) => json!({}),
        ("resources/read", "ignores-reads") => return None,
        ("resources/list", "pages-for-ever") => {
            let page = wire::text(&params["cursor"]).parse().unwrap_or(0);
            json!({"resources": [{"name": "a", "uri": format!("a://{page}")}], "nextCursor": (page + 1).to_string()})
        }
        ("resources/list", _) => {
            json!({"resources": (0..if way.starts_with("endless") { 6 } else { 2 }).map(|n| json!({"name": "a", "uri": format!("a://{n}")})).collect::<Value>()})
        }
        ("resources/read", _) => json!({"contents": [{"uri": params["uri"], "text": "a"}]}),
        ("tools/list", _) => json!({"tools": [{"name": "a", "inputSchema": schema(way), "outputSchema": schema(way)}]}),
        ("tools/call", _) if params["name"] == "a" => {
            static CALLS: AtomicU32 = AtomicU32::new(0);
            let result = match way {
                "huge-text" | "many-objects" if CALLS.fetch_add(1, Ordering::Relaxed) > 0 => called(b"1"),
                "huge-text" => called(format!("\"{}\"", "x".repeat(33 << 20)).as_bytes()),
                "many-objects" => called(format!("[{}0]", r#"{"a":0},"#.repeat(1 << 20)).as_bytes()),
                "deep-nesting" => called(["[", "]"].map(|bracket| bracket.repeat(100_000)).concat().as_bytes()),
                "huge-numbers" => called(format!("[1e999,{}]", "9".repeat(5000)).as_bytes()),
                "duplicate-keys" => called(br#"1,"a":"b""#),
                "broken-utf8" => called(b"\"\xff\xc3\""),
                "slow-pattern" => called(format!("\"{}!\"", "a".repeat(60)).as_bytes()),
                _ => called((0..60).fold(json!(0.5), |inner, _| json!({"a": inner})).to_string().as_bytes()),
            };
            return Some([format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#).as_bytes(), &result, b"}"].concat());
        }
        _ => return Some(wire::error(id.clone(), wire::METHOD_NOT_FOUND, "No.").to_string().into()),
    };
    Some(wire::result(id.clone(), result).to_string().into())
}

fn schema(way: &str) -> Value {
    let to = |level: usize| json!({"$ref": format!("#/$defs/{level}")});
    let chain = |length: usize, link: &dyn Fn(usize) -> Value| -> Value {
        (0..length)
            .map(|level| (level.to_string(), link(level + 1)))
            .chain([(length.to_string(), json!({"type": "integer"}))])
            .collect()
    };
    let inner = json!({"type": "object", "properties": {"a": to(0)}});
    let definitions = match way {
        "circular-schema" => chain(1, &|_| json!({"allOf": [to(0), {"type": "integer"}]})),
        "recursive-schema" => chain(1, &|_| json!({"anyOf": [inner, inner, {"type": "string"}]})),
        "exploding-schema" => chain(50, &|next| json!({"anyOf": [to(next), to(next)], "allOf": [to(next), to(next)]})),
        "long-schema" => chain(2000, &|next| json!({"allOf": [to(next)]})),
        "slow-pattern" => chain(1, &|_| json!({"type": "string", "pattern": r"^(a+|(?=a)a)+\1$"})),
        "huge-pattern" => chain(1, &|_| json!({"type": "string", "pattern": r"((\p{L}{900}){900}){900}"})),
        _ => return json!({"type": "object"}),
    };
    json!({"type": "object", "properties": {"a": to(0)}, "required": ["a"], "$defs": definitions})
}
