//! HTTP servers that cannot be tested, that send broken streams, or that mcproof has to start.

use crate::{
    http_mock::{HttpMock, ReferenceServer, Reply, response},
    run::{BINARY, LEGACY, MODERN, assert_contains, count_passes, failing_findings, mcproof, revisions},
};
use mcproof_model::Transport;
use pretty_assertions::assert_eq;
use std::net::{SocketAddr, TcpStream};

cases![
    a_refused_connection,
    a_url_of_another_scheme,
    an_html_page,
    a_wrong_path,
    a_server_that_does_not_speak_http,
    missing_and_wrong_credentials,
    a_truncated_body,
    a_truncated_stream,
    an_endless_body,
    an_endless_event,
    an_event_that_is_not_json,
    a_malformed_chunk,
    the_sse_transport_is_detected,
    a_command_is_started_and_stopped,
    a_command_is_restarted_after_a_crash,
    a_command_that_never_listens,
    a_port_that_is_taken,
];

const JSON: &str = "content-type: application/json\r\n";
const EVENTS: &str = "content-type: text/event-stream\r\n";

fn a_refused_connection() {
    // Bound but not listening, so that no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
    let address = socket.local_addr().unwrap();
    let done = mcproof("check").at(&format!("http://{address}/mcp"));

    done.gives_up(&[&format!("could not connect to {address}"), "refused"]);
}

fn a_url_of_another_scheme() {
    mcproof("check").at("server.invalid:8000/mcp").gives_up(&["begins with http:// or https://"]);
}

fn an_html_page() {
    let mock = HttpMock::start(|_| Reply::Raw(response(200, "content-type: text/html\r\n", "<h1>Welcome</h1>")));
    mcproof("check").at(&mock.url("/")).gives_up(&["an HTML page (HTTP 200)", "/mcp"]);
}

fn a_wrong_path() {
    mcproof("check").at(&ReferenceServer::start(&[]).url("/api")).gives_up(&["HTTP 404", "/mcp"]);
}

fn a_server_that_does_not_speak_http() {
    let mock = HttpMock::start(|_| Reply::Raw("-ERR unknown command\r\n".into()));
    mcproof("check").at(&mock.url("/mcp")).gives_up(&["the connection failed"]);
}

fn missing_and_wrong_credentials() {
    let server = ReferenceServer::start(&["--token", "right-token"]);
    let url = server.url("/mcp");
    mcproof("fuzz").at(&url).gives_up(&["HTTP 401", "--header 'Authorization: Bearer ${TOKEN}'"]);

    let bearing = || mcproof("check").args(&["--header", "Authorization: Bearer ${TOKEN}"]);
    bearing().at(&url).gives_up(&["TOKEN, which is not set"]);
    bearing().env("TOKEN", "wrong-token").at(&url).gives_up(&["refused access (HTTP 401)"]);
    bearing().env("TOKEN", "right-token").at(&url).exits(0);
}

/// Answering `prompts/list` like this gives a finding with these words, and the run goes on.
#[track_caller]
fn assert_breaks(words: &str, reply: fn() -> Reply) {
    let mock = HttpMock::start(move |request| if request.is("prompts/list") { reply() } else { Reply::Forward });
    for revision in [LEGACY, MODERN] {
        let run = mcproof(&format!("replay a.yaml --revision {revision} --timeout 1m"));
        let done = run.file("a.yaml", "steps: [list: prompts, list: tools]").at(&mock.url("/mcp"));
        let findings = done.report().findings;
        assert!(findings.iter().any(|finding| finding.message.contains(words)), "{}", done.stdout);
        assert!(findings.iter().all(|finding| finding.trigger == "prompts/list"), "{}", done.stdout);
        assert!(
            mock.log()
                .requests
                .iter()
                .rev()
                .take_while(|sent| !sent.is("prompts/list"))
                .any(|sent| sent.is("tools/list"))
        );
    }
}

fn a_truncated_body() {
    assert_breaks("broke off", || Reply::Raw(response(200, &format!("{JSON}content-length: 99\r\n"), "{\"jsonrpc\"")));
}

fn a_truncated_stream() {
    assert_breaks("ended without its JSON-RPC response", || Reply::Raw(response(200, EVENTS, "data: {\"jsonrpc\"")));
}

fn an_endless_body() {
    assert_breaks("had not ended after 256 MiB", || Reply::Endless(response(200, JSON, "{\"jsonrpc\": \"")));
}

fn an_endless_event() {
    assert_breaks("had not ended after 256 MiB", || Reply::Endless(response(200, EVENTS, "data: ")));
}

fn an_event_that_is_not_json() {
    assert_breaks("is not JSON", || Reply::Raw(response(200, EVENTS, "data: [DONE]\n\n")));
}

fn a_malformed_chunk() {
    assert_breaks("broke off", || {
        Reply::Raw(response(200, &format!("{EVENTS}transfer-encoding: chunked\r\n"), "no size\r\n"))
    });
}

fn the_sse_transport_is_detected() {
    let report = mcproof("check --call all").on_reference_at("/sse", &[]).exits(0).report();
    assert_eq!(report.runs.iter().map(|run| run.transport).collect::<Vec<_>>(), [Transport::Sse]);
    assert!(count_passes(&report.runs[0]) >= 40);
}

fn a_command_is_started_and_stopped() {
    let script = "echo $1 >> ports; sleep 1; exec \"$0\" serve --http $1";
    let done = mcproof("check --url http://127.0.0.1:{port}/mcp").on(&["sh", "-c", script, BINARY, "{port}"]).exits(0);
    assert_eq!(revisions(&done.report()), [LEGACY, MODERN]);

    let port: u16 = done.read("ports").lines().last().unwrap().parse().unwrap();
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err(), "the server still listens");
}

fn a_command_is_restarted_after_a_crash() {
    let run = mcproof(&format!("check --revision {LEGACY} --call add"));
    let report = run.on_reference_at("/mcp", &["--fault", "robustness/no-crash:invalid-utf8"]).exits(1).report();
    assert_eq!(failing_findings(&report), [("robustness/no-crash", "invalid-utf8")]);
    assert_contains(report.findings[0].stderr.as_ref().unwrap(), "crashing, as --fault asks");

    // Tools are called after the malformed probes.
    assert!(report.runs[0].tools["add"].successes > 0);
}

fn a_command_that_never_listens() {
    let check = |options| mcproof(&format!("check --url http://127.0.0.1:{{port}}/mcp {options}"));
    let exits = ["sh", "-c", "echo 'no config' >&2; exit 4"];
    check("").on(&exits).gives_up(&["exited with status 4 before it listened", "no config"]);

    let waits = ["sh", "-c", "echo 'on stdio'; sleep 120"];
    check("--startup-timeout 2s").on(&waits).gives_up(&["was started, but mcproof could not connect", "on stdio"]);
}

fn a_port_that_is_taken() {
    let server = ReferenceServer::start(&[]);
    mcproof("check").args(&["--url", &server.url("/mcp")]).on_reference(&[]).gives_up(&["something already answers"]);
}
