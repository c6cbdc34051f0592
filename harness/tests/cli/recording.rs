//! `record` alters nothing, stores no secret, and loses nothing when it is killed.

use crate::{
    http_mock::{HttpMock, ReferenceServer, Reply, response},
    run::{BINARY, Finished, LEGACY, MODERN, Running, assert_contains, mcproof},
};
use mcproof_model::{Side, Verdict};
use pretty_assertions::assert_eq;
use serde_json::json;
use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

cases![
    every_byte_and_the_exit_status_pass_through,
    secrets_reach_the_server_and_not_the_trace,
    what_a_parser_refuses_or_drops_is_masked_too,
    a_secret_member_is_masked_whatever_its_type_and_keeps_it,
    a_killed_recorder_leaves_a_trace_that_is_added_to,
    sigterm_reaches_the_server_and_is_blamed_on_the_client,
    another_file_is_not_spoilt,
    a_check_finds_the_same_through_the_proxy,
    each_era_and_transport_is_sorted_into_its_own_run,
    http_is_passed_on_and_its_secrets_are_not_stored,
    a_foreign_host_is_refused_and_a_dead_server_is_explained,
];

const TRACE: &str = "trace.jsonl";

pub fn audit(trace: impl AsRef<[u8]>) -> Finished {
    mcproof("audit trace.jsonl").file(TRACE, trace).finish()
}

fn every_byte_and_the_exit_status_pass_through() {
    let input =
        [&b"{ \"jsonrpc\":\"2.0\" ,\"id\":1.0,\"method\":\"a\"}\r\n\n\xff\xfe\n{\n"[..], &[b'x'; 200_000]].concat();
    let done =
        mcproof("record --trace trace.jsonl").input(&input).on(&["sh", "-c", "tee got | wc -c; echo oops >&2; exit 7"]);
    let done = done.exits(7);

    assert!(std::fs::read(done.path("got")).unwrap() == input);
    assert_eq!((done.stdout.trim(), done.stderr.as_str()), (input.len().to_string().as_str(), "oops\n"));

    let trace = done.read(TRACE);
    assert_contains(&trace, r#""event":"send","message":{ "jsonrpc":"2.0" ,"id":1.0,"method":"a"}}"#);
    assert_contains(&trace, r#""event":"send","base64":"//4="}"#);
    assert_contains(&trace, r#""event":"exit","how":"exited with status 7"}"#);
}

fn secrets_reach_the_server_and_not_the_trace() {
    let arguments = json!({"a": "from-the-env", "b": "from-the-flag", "db_Password": "pw", "pin": "4711", "key": "kept",
        "c": r#"{"access_token":"inside-text"}"#, "d": "it was inside-text"});
    let line =
        format!("{}\nraw from-the-env\n", json!({"jsonrpc": "2.0", "id": 1, "method": "a", "params": arguments}));
    let run = mcproof("record --trace trace.jsonl --mask PIN").env("API_TOKEN", "from-the-env").input(&line);
    let done = run.on(&["sh", "-c", "cat", "--token=from-the-flag"]).exits(0);

    assert_eq!(done.stdout, line);

    let trace = done.read(TRACE);
    for secret in ["from-the", "\"pw\"", "\"4711\"", "inside-text"] {
        assert!(!trace.contains(secret), "{secret} is in:\n{trace}");
    }

    assert_contains(&trace, r#""a":"${env.API_TOKEN}""#);
    assert_contains(&trace, r#""key":"kept""#);
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&done.path(TRACE).metadata().unwrap()) & 0o077, 0);
}

fn a_secret_member_is_masked_whatever_its_type_and_keeps_it() {
    let schema = json!({"properties": {"password": {"type": "string"}}});
    let result = json!({"sessionToken": "a", "credentials": {"key": "b"}, "secret": ["c"], "password": 839201746552_u64,
        "progressToken": "kept", "inputSchema": schema});
    let line = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "result": result}));
    let trace = mcproof("record --trace trace.jsonl").input(&line).on(&["cat"]).exits(0).read(TRACE);

    let masked = json!({"sessionToken": "***", "credentials": {"key": "***"}, "secret": ["***"], "password": 999999999,
        "progressToken": "kept", "inputSchema": schema});
    assert_contains(&trace, &masked.to_string());
}

fn what_a_parser_refuses_or_drops_is_masked_too() {
    let lines = [
        r#"{"jsonrpc":"2.0","id":1,"result":{"access_token":"the-token","cut":"\ud83d"}}"#,
        r#"{"a":"the-variable","a":1,"password":"the-first","password":""}"#,
        "config: {'password': 'the-logged'}",
        r#"{"later":"it was the-token"}"#,
    ];
    let run = mcproof("record --trace trace.jsonl").env("API_TOKEN", "the-variable").input(&(lines.join("\n") + "\n"));
    let trace = run.on(&["cat"]).exits(0).read(TRACE);

    assert!(!trace.contains("the-"), "{trace}");
    assert_contains(&trace, r#"\"access_token\":\"***\",\"cut\":\"\\ud83d\""#);
    assert_contains(&trace, r#"{"a":"${env.API_TOKEN}","a":1,"password":"***","password":""}"#);
}

/// A recorder of the reference server that has had one answer.
fn in_conversation(earlier: &str) -> Running {
    let run = mcproof("record --trace trace.jsonl").file(TRACE, earlier).piped();
    let mut running = run.args(&["--", BINARY, "serve"]).start();
    let params = json!({"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});

    writeln!(running.child.stdin.as_mut().unwrap(), "{hello}").unwrap();
    BufReader::new(running.child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    running
}

fn a_killed_recorder_leaves_a_trace_that_is_added_to() {
    let mut running = in_conversation("");
    running.child.kill().unwrap();
    let killed = running.finish().read(TRACE);
    let done = audit(&killed).exits(0);

    assert_contains(&done.report().notes[0], "trace.jsonl:3");
    assert_eq!(done.report().runs[0].verdicts["lifecycle/initialize-answered"], Verdict::Pass);

    let added = in_conversation(&killed[..killed.len() - 20]).finish().read(TRACE);
    let report = audit(added).exits(2).report();
    assert_contains(&report.notes[0], "trace.jsonl:3: the line cannot be read: it is cut off");
    assert_eq!((report.requests, report.runs[0].verdicts["stdio/exit-on-eof"]), (2, Verdict::Pass));
}

fn sigterm_reaches_the_server_and_is_blamed_on_the_client() {
    let mut running = in_conversation("");
    let _input = running.child.stdin.take();
    running.signal("TERM");
    let report = audit(running.finish().exits(128 + 15).read(TRACE)).exits(0).report();
    let found: Vec<_> = report.findings.iter().map(|finding| (finding.rule.as_str(), finding.side)).collect();

    assert_eq!(found, [("stdio/shutdown-order", Side::Client)]);
}

fn another_file_is_not_spoilt() {
    for command in ["record", "check"] {
        let done = mcproof(&format!("{command} --trace server.py")).file("server.py", "print(1)\n").on(&["true"]);
        assert_eq!(done.gives_up(&["server.py", "holds something else"]).read("server.py"), "print(1)\n");
    }
}

struct Proxy {
    running: Running,
    url: url::Url,
}

impl Proxy {
    fn start(url: &str) -> Self {
        let mut running = mcproof("record --trace trace.jsonl --url").args(&[url]).start();
        let line = BufReader::new(running.child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { running, url: line.trim_start_matches("Recording at ").parse().unwrap() }
    }

    /// Sends a request with these headers and this body, and returns the whole response.
    fn post(&self, target: &str, headers: &str, body: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(self.url.authority()).unwrap(), String::new());
        let length = body.len();
        write!(
            stream,
            "POST {target} HTTP/1.1\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
        )
        .unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn trace(self) -> String {
        self.running.signal("INT");
        self.running.finish().exits(0).read(TRACE)
    }
}

fn a_check_finds_the_same_through_the_proxy() {
    let server = ReferenceServer::start(&["--fault", "http/get-stream-or-405"]);
    let proxy = Proxy::start(&server.url("/mcp"));
    let verdicts =
        |url: &str| mcproof(&format!("check --revision {LEGACY}")).at(url).exits(1).report().runs.remove(0).verdicts;
    let (direct, proxied) = (verdicts(&server.url("/mcp")), verdicts(proxy.url.as_str()));
    let report = audit(proxy.trace()).exits(1).report();

    assert_eq!(direct, proxied);

    let of_server = report.findings.iter().filter(|finding| finding.side == Side::Server);
    assert_eq!(of_server.map(|finding| finding.rule.as_str()).collect::<Vec<_>>(), ["http/get-stream-or-405"]);
}

fn each_era_and_transport_is_sorted_into_its_own_run() {
    let server = ReferenceServer::start(&[]);
    let proxy = Proxy::start(&server.url("/mcp"));
    for path in ["/mcp", "/mcp", "/sse"] {
        let run =
            mcproof("replay use.yaml").file("use.yaml", "steps:\n- call: report\n  progress: true\n- call: list_roots");
        run.at(proxy.url.join(path).unwrap().as_str()).exits(0);
    }

    let done = audit(proxy.trace()).exits(0);
    let report = done.report();
    assert_eq!(report.findings, []);

    let runs: Vec<_> =
        report.runs.iter().map(|run| (run.revision.date(), run.side.name(), run.transport.name())).collect();
    let expected =
        [(LEGACY, "server", "http"), (LEGACY, "server", "sse"), (LEGACY, "client", "http"), (LEGACY, "client", "sse")];

    assert_eq!(runs, [&expected[..], &[(MODERN, "server", "http"), (MODERN, "client", "http")]].concat());

    for run in &report.runs {
        let rule = if run.side == Side::Client { "roots/uri-is-file" } else { "progress/increases" };
        assert_eq!(run.verdicts[rule], Verdict::Pass, "{}", done.stdout);
    }
}

fn http_is_passed_on_and_its_secrets_are_not_stored() {
    let headers = "content-type: application/json\r\nmcp-session-id: the-session-1234\r\nset-cookie: a=the-cookie\r\n";
    let body = r#"{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"the-bearer-token is old"}}"#;
    let server = HttpMock::start(move |_| Reply::Raw(response(200, headers, body)));
    let proxy = Proxy::start(&server.url("/mcp?api_key=the-query-key"));
    let client_headers = "host: localhost\r\nauthorization: Bearer the-bearer-token\r\nx-private: the-private-one\r\n";
    let ping = "{\n\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}";
    let answer = proxy.post("/mcp", client_headers, ping);

    proxy.post("/token", client_headers, "code=the-oauth-code");
    let trace = proxy.trace();
    for part in ["mcp-session-id: the-session-1234", "set-cookie: a=the-cookie", body] {
        assert_contains(&answer, part);
    }

    let [request, other] = &server.log().requests[..] else { panic!("not two requests") };
    assert_eq!((request.target.as_str(), other.target.as_str()), ("/mcp?api_key=the-query-key", "/token"));
    assert_eq!((request.header("x-private"), &request.body[..]), (Some("the-private-one"), ping.as_bytes()));
    assert!(!trace.contains("the-") && !trace.contains("/token"), "{trace}");

    for part in ["authorization: Bearer ***", "-1234\"", "*** is old"] {
        assert_contains(&trace, part);
    }
}

fn a_foreign_host_is_refused_and_a_dead_server_is_explained() {
    let server = HttpMock::start(|_| Reply::Raw(String::new()));
    let proxy = Proxy::start(&server.url("/mcp"));
    let refused = proxy.post("/mcp", "host: rebound.invalid\r\n", "{}");
    let requests = server.log().requests.len();
    let failed = proxy.post("/mcp", "host: localhost\r\n", "{}");
    let address = proxy.url.host_str().map(str::to_owned);

    proxy.trace();
    assert_contains(&refused, "HTTP/1.1 403");
    assert_contains(&failed, "HTTP/1.1 502");
    assert_eq!((requests, address.as_deref()), (0, Some("127.0.0.1")));
}
