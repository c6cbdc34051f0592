//! Servers that turn the client away in mid-run, make it wait, or are strict about what it sends.

use crate::{
    http_mock::{HttpMock, Reply, Request, response},
    run::{LEGACY, MODERN, assert_contains, failing_findings, mcproof},
};
use mcproof_model::Level;
use pretty_assertions::assert_eq;
use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

cases![
    a_token_that_expires_at_a_probe_is_no_finding,
    a_long_retry_is_waited_out,
    a_retry_beyond_the_time_out_is_not_cut_short,
    no_content_coding_is_accepted,
    a_coding_that_was_not_asked_for_is_named,
];

const JSON: &str = "content-type: application/json\r\n";
const EVENTS: &str = "content-type: text/event-stream\r\n";
const EXPIRED: &str = r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32001, "message": "Expired"}}"#;

fn a_token_that_expires_at_a_probe_is_no_finding() {
    type IsProbe = fn(&Request) -> bool;
    let probes: [(&str, u16, IsProbe); 4] = [
        (LEGACY, 401, |request| request.header("origin").is_some()),
        (LEGACY, 403, |request| request.is("ping") && request.header("mcp-session-id").is_none()),
        (MODERN, 401, |request| request.header("origin").is_some()),
        (MODERN, 403, |request| request.header("mcp-method") == Some("Server/Discover")),
    ];

    for (revision, status, is_probe) in probes {
        let has_expired = AtomicBool::new(false);
        let mock = HttpMock::start(move |request| {
            has_expired.fetch_or(is_probe(request), Ordering::Relaxed);
            if has_expired.load(Ordering::Relaxed) {
                Reply::Raw(response(status, JSON, EXPIRED))
            } else {
                Reply::Forward
            }
        });

        let run = mcproof(&format!("check --revision {revision}")).args(&["--header", "X-Key: a-key"]);
        let done = run.at(&mock.url("/mcp")).exits(2);

        assert_contains(&done.stdout, "ended early");
        assert!(done.report().findings.iter().all(|finding| finding.level == Level::Advice), "{}", done.stdout);
    }
}

/// Closes the stream of `prompts/list` with this `retry`, and answers when the stream is resumed.
fn polling(retry: Duration) -> HttpMock {
    let opening = format!("id: resume-here\nretry: {}\ndata:\n\n", retry.as_millis());
    let answer = "data: {\"jsonrpc\": \"2.0\", \"id\": \"polled\", \"result\": {\"prompts\": []}}\n\n";
    HttpMock::start(move |request| {
        if request.is("prompts/list") {
            Reply::Raw(response(200, EVENTS, &opening))
        } else if is_resumption(request) {
            Reply::Raw(response(200, EVENTS, answer))
        } else {
            Reply::Forward
        }
    })
}

fn is_resumption(request: &Request) -> bool {
    request.header("last-event-id") == Some("resume-here")
}

fn list_prompts(mock: &HttpMock) -> Vec<Request> {
    let run = mcproof(&format!("replay a.yaml --revision {LEGACY} --timeout 10s"));
    let done = run.file("a.yaml", "steps: [{list: prompts, id: polled}, ping]").at(&mock.url("/mcp"));
    assert_eq!(failing_findings(&done.exits(0).report()), []);
    mock.log().requests
}

fn a_long_retry_is_waited_out() {
    let retry = Duration::from_secs(6);
    let requests = list_prompts(&polling(retry));

    let asked = requests.iter().find(|request| request.is("prompts/list")).unwrap();
    let resumed = requests.iter().find(|request| is_resumption(request)).unwrap();
    assert!(resumed.at - asked.at >= retry);
}

fn a_retry_beyond_the_time_out_is_not_cut_short() {
    let requests = list_prompts(&polling(Duration::from_secs(600)));

    assert!(!requests.iter().any(is_resumption));
    assert!(requests.iter().any(|request| request.is("notifications/cancelled")));
}

fn no_content_coding_is_accepted() {
    let mock = HttpMock::start(|_| Reply::Forward);
    mcproof("check --only scenario:server/lists").at(&mock.url("/mcp")).exits(0);

    assert!(mock.log().requests.iter().all(|request| request.header("accept-encoding") == Some("identity")));
}

fn a_coding_that_was_not_asked_for_is_named() {
    let mock = HttpMock::start(|_| Reply::Raw(response(200, &format!("{JSON}content-encoding: gzip\r\n"), "\x1f")));
    mcproof("check").at(&mock.url("/mcp")).gives_up(&["compresses its responses"]);
}
