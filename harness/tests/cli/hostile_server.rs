//! A server that is hostile in one named way. Otherwise it is a plain server of the legacy era, with one tool.

use crate::run::LEGACY;
use clap::ValueEnum;
use mcproof_model::{limits, wire};
use serde_json::{Value, json};
use std::{
    io::{self, BufRead, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Command, ExitCode, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

pub const ROLE: &str = "--be-hostile";
/// The file to which the id of each process is added.
pub const PROCESS_IDS: &str = "ids";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Behaviour {
    // As a process.
    FloodsStderr,
    LeavesChildren,
    LeavesDaemons,
    NeverReads,
    OutlivesItsInput,

    // Before a response, or in its place: to `tools/list` on stdio, and to `resources/read` on HTTP.
    Drips,
    EndlessBodies,
    EndlessLine,
    FloodsBraces,
    FloodsNotifications,
    FloodsRequests,
    FloodsStdout,
    StopsReading,

    // With its resources.
    IgnoresReads,
    PagesForEver,

    // In its tool's schemas.
    CircularSchema,
    ExplodingSchema,
    HugePattern,
    LongSchema,
    RecursiveSchema,
    SlowPattern,

    // In its tool's result.
    BrokenUtf8,
    DeepNesting,
    DuplicateKeys,
    HugeNumbers,
    HugeText,
    ManyObjects,
}

use Behaviour::*;

impl Behaviour {
    pub fn name(self) -> String {
        self.to_possible_value().unwrap().get_name().into()
    }
}

pub fn serve(behaviour: &str, port: Option<&String>) -> ExitCode {
    let behaviour = Behaviour::from_str(behaviour, false).unwrap();
    record_process(std::process::id());

    match behaviour {
        LeavesDaemons => leave_running(&["setsid", "sleep", "600"]),
        LeavesChildren => leave_running(&["sh", "-c", "trap '' TERM; sleep 600 & echo $! >> ids; wait"]),
        FloodsStderr => {
            io::stderr().write_all(&vec![b'\n'; 2 * limits::STDERR as usize]).ok();
            thread::spawn(|| flood(io::stderr(), "noise\n"));
        }
        NeverReads => thread::sleep(Duration::MAX),
        _ => {}
    }

    match port {
        Some(port) => serve_on_http(behaviour, port),
        None => serve_on_stdio(behaviour),
    }

    if behaviour == OutlivesItsInput {
        thread::sleep(Duration::MAX);
    }
    ExitCode::SUCCESS
}

fn record_process(id: u32) {
    let mut ids = std::fs::File::options().create(true).append(true).open(PROCESS_IDS).unwrap();
    ids.write_all(format!("{id}\n").as_bytes()).unwrap();
}

#[expect(clippy::zombie_processes, reason = "it is left behind on purpose")]
fn leave_running(words: &[&str]) {
    let child = Command::new(words[0]).args(&words[1..]).stdin(Stdio::null()).spawn().unwrap();
    record_process(child.id());
}

/// Repeats the text for as long as it is read.
fn flood(mut output: impl Write, text: &str) {
    const BLOCK: usize = 64 << 10;

    let block = text.repeat(BLOCK / text.len() + 1);
    while output.write_all(block.as_bytes()).is_ok() {}
}

/// Sends a space now and then, for as long as it is read.
fn drip(mut output: impl Write) {
    while output.write_all(b" ").and_then(|()| output.flush()).is_ok() {
        thread::sleep(Duration::from_millis(50));
    }
}

fn serve_on_stdio(behaviour: Behaviour) {
    for line in io::stdin().lock().split(b'\n') {
        let Ok(message) = serde_json::from_slice::<Value>(&line.unwrap()) else { continue };
        if message["method"] == "tools/list" {
            misbehave_on_stdout(behaviour);
        }

        if let Some(response) = respond(behaviour, &message)
            && io::stdout().write_all(&[response, b"\n".into()].concat()).is_err()
        {
            return;
        }
    }
}

fn misbehave_on_stdout(behaviour: Behaviour) {
    static HAS_NOTIFIED: AtomicBool = AtomicBool::new(false);

    match behaviour {
        FloodsStdout => flood(io::stdout(), "noise\n"),
        FloodsBraces => flood(io::stdout(), "{\"a\":[{}\n,{}\n"),
        EndlessLine => flood(io::stdout(), "x"),
        FloodsRequests => flood(io::stdout(), &format!("{}\n", wire::request(1.into(), "ping", Value::Null))),
        // The burst is slow to read, so each process sends only one.
        FloodsNotifications if !HAS_NOTIFIED.swap(true, Ordering::Relaxed) => {
            let notification = wire::notification("notifications/message", json!({"level": "info", "data": 1}));
            io::stdout().write_all(format!("{notification}\n").repeat(30_000).as_bytes()).ok();
        }
        StopsReading => thread::sleep(Duration::MAX),
        Drips => drip(io::stdout()),
        _ => {}
    }
}

fn serve_on_http(behaviour: Behaviour, port: &str) {
    let listener = TcpListener::bind(format!("127.0.0.1:{port}")).unwrap();
    for connection in listener.incoming().flatten() {
        thread::spawn(move || answer_one_request(behaviour, connection));
    }
}

fn answer_one_request(behaviour: Behaviour, mut connection: TcpStream) -> io::Result<()> {
    let mut reader = io::BufReader::new(connection.try_clone()?);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let message: Value = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();

    let mut write_head = |status, content_type| {
        write!(connection, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: {content_type}\r\n\r\n")
    };
    let Some(response) = respond(behaviour, &message) else {
        return write_head(if message.is_null() { "405 No" } else { "202 Accepted" }, "text/plain");
    };
    write_head("200 OK", "application/json")?;

    let is_read = message["method"] == "resources/read";
    match behaviour {
        EndlessBodies if is_read => flood(connection, "x"),
        Drips if is_read => drip(connection),
        _ => connection.write_all(&response)?,
    }
    Ok(())
}

/// The response as bytes, since some responses are not JSON that a library would write.
fn respond(behaviour: Behaviour, message: &Value) -> Option<Vec<u8>> {
    let (id, method, params) = (message.get("id")?, message["method"].as_str()?, &message["params"]);

    let result = match method {
        "initialize" => json!({
            "protocolVersion": LEGACY,
            "capabilities": {"tools": {}, "resources": {}, "logging": {}},
            "serverInfo": {"name": behaviour.name(), "version": "1"},
        }),
        "ping" | "logging/setLevel" => json!({}),
        "resources/list" => list_resources(behaviour, wire::text(&params["cursor"])),
        "resources/read" if behaviour == IgnoresReads => return None,
        "resources/read" => json!({"contents": [{"uri": params["uri"], "text": "a"}]}),
        "tools/list" => {
            json!({"tools": [{"name": "a", "inputSchema": schema(behaviour), "outputSchema": schema(behaviour)}]})
        }
        "tools/call" if params["name"] == "a" => {
            let start = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":[],"structuredContent":{{"a":"#);
            return Some([start.as_bytes(), &tool_output(behaviour), b"}}}"].concat());
        }
        _ => return Some(wire::error(id.clone(), wire::METHOD_NOT_FOUND, "No.").to_string().into()),
    };
    Some(wire::result(id.clone(), result).to_string().into())
}

fn list_resources(behaviour: Behaviour, cursor: &str) -> Value {
    let resource = |number: u64| json!({"name": "a", "uri": format!("a://{number}")});
    if behaviour == PagesForEver {
        let page = cursor.parse().unwrap_or(0);
        return json!({"resources": [resource(page)], "nextCursor": (page + 1).to_string()});
    }

    // The resources are read at once, and six endless bodies would not fit under the cap on memory if all were kept.
    let count = if behaviour == EndlessBodies { 6 } else { 2 };
    json!({"resources": Vec::from_iter((0..count).map(resource))})
}

/// The member `a` of the tool's structured content.
fn tool_output(behaviour: Behaviour) -> Vec<u8> {
    static WAS_CALLED: AtomicBool = AtomicBool::new(false);

    match behaviour {
        // A huge result is slow to read, so each process sends only one.
        HugeText | ManyObjects if WAS_CALLED.swap(true, Ordering::Relaxed) => b"1".into(),
        HugeText => format!("\"{}\"", "x".repeat(33 << 20)).into(),
        ManyObjects => format!("[{}0]", r#"{"a":0},"#.repeat(1 << 20)).into(),
        DeepNesting => ["[", "]"].map(|bracket| bracket.repeat(100_000)).concat().into(),
        HugeNumbers => format!("[1e999,{}]", "9".repeat(5000)).into(),
        DuplicateKeys => br#"1,"a":"b""#.into(),
        BrokenUtf8 => b"\"\xff\xc3\"".into(),
        SlowPattern => format!("\"{}!\"", "a".repeat(60)).into(),
        _ => (0..60).fold(json!(0.5), |inner, _| json!({"a": inner})).to_string().into(),
    }
}

fn schema(behaviour: Behaviour) -> Value {
    let inner = json!({"type": "object", "properties": {"a": reference(0)}});
    let definitions = match behaviour {
        CircularSchema => chain(1, |_| json!({"allOf": [reference(0), {"type": "integer"}]})),
        RecursiveSchema => chain(1, |_| json!({"anyOf": [inner, inner, {"type": "string"}]})),
        ExplodingSchema => chain(50, |next| json!({"anyOf": [next, next], "allOf": [next, next]})),
        LongSchema => chain(2000, |next| json!({"allOf": [next]})),
        SlowPattern => chain(1, |_| json!({"type": "string", "pattern": r"^(a+|(?=a)a)+\1$"})),
        HugePattern => chain(1, |_| json!({"type": "string", "pattern": r"((\p{L}{900}){900}){900}"})),
        _ => return json!({"type": "object"}),
    };
    json!({"type": "object", "properties": {"a": reference(0)}, "required": ["a"], "$defs": definitions})
}

fn reference(number: usize) -> Value {
    json!({"$ref": format!("#/$defs/{number}")})
}

/// Numbered definitions. `define` makes each from a reference to the next, and one more, an integer, ends the chain.
fn chain(length: usize, define: impl Fn(Value) -> Value) -> Value {
    let mut definitions: Value =
        (0..length).map(|number| (number.to_string(), define(reference(number + 1)))).collect();
    definitions[length.to_string()] = json!({"type": "integer"});
    definitions
}
