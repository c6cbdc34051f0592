//! A scripted stdio server of the legacy era. It writes down what it receives, and acts on none of it.
//!
//! A script is a JSON object. It maps a method to its result, or to one of these words:
//!
//! - `"crash"`: exit with status 3.
//! - `"silence"`: do not answer.
//! - `"hang"`: stop reading and answering altogether.
//! - `"outage"`, `"throw"`: answer with an internal error, which does or does not name a database that is down.
//! - `"slow"`: answer after [`SLOW`].
//! - `"clock"`: answer with the whole seconds since the start.
//!
//! It may also have these members:
//!
//! - `name`: the server's name.
//! - `stderr`: a line to write there at the start.
//! - `asks`: a form to send before each call is answered.
//! - `roots`: `true` to ask for the roots at the start, or `"late"` to ask after [`LATE`], and before any call ends.
//! - `witness`: an address for [`spawn_stubborn_child`].

use crate::run::{Finished, LEGACY, Run, Running, this_program};
use mcproof_model::wire;
use serde_json::{Value, json};
use std::{
    fs::{self, File},
    io::{self, BufRead, Read, Write},
    net::TcpStream,
    os::fd::OwnedFd,
    process::{Command, ExitCode, Stdio},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

pub const ROLE: &str = "--be-mock";
const LOG: &str = "received.jsonl";
const LATE: Duration = Duration::from_millis(300);
/// How long a slow method keeps the mock from reading anything else.
const SLOW: Duration = Duration::from_secs(2);

impl Run {
    /// Starts mcproof with the mock as its server. The module's comment describes the script.
    pub fn start_on_mock(self, script: &Value) -> Running {
        self.file("script", script.to_string()).args(&["--", &this_program(), ROLE, "script"]).start()
    }

    pub fn on_mock(self, script: &Value) -> Finished {
        self.start_on_mock(script).finish()
    }
}

impl Finished {
    /// Every message that the mock got, in any of its processes.
    pub fn received(&self) -> Vec<Value> {
        self.read(LOG).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn params(&self, method: &str) -> Vec<Value> {
        let messages = self.received().into_iter().filter(|message| message["method"] == method);
        messages.map(|mut message| message["params"].take()).collect()
    }
}

pub fn serve(script: &str) -> ExitCode {
    let script: Value = serde_json::from_slice(&fs::read(script).unwrap()).unwrap();
    let mut log = File::options().create(true).append(true).open(LOG).unwrap();
    let witness = script["witness"].as_str().map(spawn_stubborn_child);
    eprintln!("{}", wire::text(&script["stderr"]));

    let mut mock = Mock { script, witness, began: Instant::now(), held_results: Vec::new(), late_request: None };
    for line in io::stdin().lock().split(b'\n') {
        let Ok(message) = serde_json::from_slice::<Value>(&line.unwrap()) else { continue };
        log.write_all(format!("{message}\n").as_bytes()).unwrap();

        if let Some(reply) = mock.reply_to(&message)
            && writeln!(io::stdout(), "{reply}").is_err()
        {
            break;
        }
    }
    ExitCode::SUCCESS
}

struct Mock {
    script: Value,
    witness: Option<TcpStream>,
    began: Instant,
    /// The results of calls whose forms have not been answered. A form's id is its position here, from 1.
    held_results: Vec<Value>,
    /// The thread that will ask for the roots.
    late_request: Option<JoinHandle<()>>,
}

impl Mock {
    fn reply_to(&mut self, message: &Value) -> Option<Value> {
        let id = message["id"].clone();
        let Some(method) = message["method"].as_str().filter(|method| !method.is_empty()) else {
            return Some(self.held_results[id.as_u64()? as usize - 1].take());
        };
        if method == "notifications/initialized" {
            return self.ask_for_roots();
        }
        if method == "tools/call"
            && let Some(thread) = self.late_request.take()
        {
            thread.join().unwrap();
        }

        match wire::text(&self.script[method]) {
            "crash" => std::process::exit(3),
            "silence" => {
                if let Some(witness) = &mut self.witness {
                    witness.write_all(b"!").ok();
                }
                None
            }
            "hang" => loop {
                thread::park();
            },
            "outage" => Some(wire::error(id, wire::INTERNAL_ERROR, "The database is down.")),
            "throw" => Some(wire::error(id, wire::INTERNAL_ERROR, "Bad id.")),
            "slow" => {
                thread::sleep(SLOW);
                Some(wire::result(id, json!({"content": []})))
            }
            "clock" => {
                let text = self.began.elapsed().as_secs().to_string();
                Some(wire::result(id, json!({"content": [{"type": "text", "text": text}]})))
            }
            _ if method == "tools/call" && self.script["asks"].is_object() => {
                self.held_results.push(wire::result(id, self.script[method].clone()));
                Some(wire::request(self.held_results.len().into(), "elicitation/create", self.script["asks"].clone()))
            }
            _ if id.is_null() => None,
            _ => Some(match self.result(method) {
                Some(result) => wire::result(id, result),
                None => wire::error(id, wire::METHOD_NOT_FOUND, "Method not found"),
            }),
        }
    }

    fn ask_for_roots(&mut self) -> Option<Value> {
        let request = wire::request("roots".into(), "roots/list", Value::Null);
        if self.script["roots"] == true {
            return Some(request);
        }

        if self.script["roots"] == "late" {
            self.late_request = Some(thread::spawn(move || {
                thread::sleep(LATE);
                writeln!(io::stdout(), "{request}").ok();
            }));
        }
        None
    }

    fn result(&self, method: &str) -> Option<Value> {
        match (self.script.get(method), method) {
            (Some(result), _) => Some(result.clone()),
            (None, "ping") => Some(json!({})),
            (None, "initialize") => Some(self.initialize_result()),
            (None, _) => None,
        }
    }

    /// Declares each capability for whose method the script has an answer.
    fn initialize_result(&self) -> Value {
        let methods = [
            ("tools", "tools/list"),
            ("resources", "resources/list"),
            ("prompts", "prompts/list"),
            ("completions", "completion/complete"),
        ];
        let offered = methods.into_iter().filter(|(_, method)| self.script.get(method).is_some());
        let capabilities: Value = offered.map(|(capability, _)| (capability, json!({}))).collect();

        let info = json!({"name": self.script["name"].as_str().unwrap_or("mock"), "version": "1"});
        json!({"protocolVersion": LEGACY, "capabilities": capabilities, "serverInfo": info})
    }
}

/// Shares a connection with a child that ignores signals. The other end gets a byte when the mock
/// leaves a request unanswered, and sees it close once both are gone.
fn spawn_stubborn_child(witness: &str) -> TcpStream {
    let stream = TcpStream::connect(witness).unwrap();
    let shared = OwnedFd::from(stream.try_clone().unwrap());
    let script = "trap '' INT TERM HUP; echo ready; sleep 120";
    let child = Command::new("sh").args(["-c", script]).stdin(shared).stdout(Stdio::piped()).spawn();
    child.unwrap().stdout.unwrap().read_exact(&mut [0; 6]).unwrap();
    stream
}
