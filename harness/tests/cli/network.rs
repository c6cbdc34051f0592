//! Reaching a deployed server, and treating it as someone's production.

use crate::{
    http_mock::{HttpMock, REMOTE, Reply, Request, response},
    run::{Finished, LEGACY, MODERN, Run, mcproof, revisions},
};
use pretty_assertions::assert_eq;
use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

cases![
    a_check_with_calls_deletes_every_session,
    a_check_of_all_revisions_deletes_every_session,
    https_with_a_private_authority,
    https_failures_name_their_cause,
    http_goes_through_the_proxy,
    https_is_tunnelled_through_the_proxy,
    a_proxy_that_refuses,
    loopback_bypasses_the_proxy,
    a_redirect_within_the_origin_is_followed,
    a_redirect_to_another_origin_is_not,
    nor_is_any_other_pointer_to_another_origin,
    retry_after_is_honoured_and_not_reported,
    a_server_that_only_throttles_is_not_blamed,
    a_limit_that_begins_mid_run_is_not_blamed,
    the_rate_is_kept,
    concurrency_is_bounded,
    a_distant_server_gets_the_same_verdicts,
    a_distant_server_that_dies_of_a_probe_fails,
    the_rate_keeps_a_distant_server_from_overlapping_scenarios,
    a_fuzzer_deletes_every_session,
];

/// The credentials `user:open-sesame`.
const BASIC: &str = "Basic dXNlcjpvcGVuLXNlc2FtZQ==";

fn replay(steps: &str, options: &str) -> Run {
    mcproof(&format!("replay a.yaml --revision {LEGACY} {options}")).file("a.yaml", format!("steps: {steps}"))
}

fn proxy_url(proxy: &HttpMock) -> String {
    format!("http://user:open-sesame@127.0.0.1:{}", proxy.port)
}

#[track_caller]
fn assert_clean(done: Finished) {
    let report = done.exits(0).report();
    assert_eq!(revisions(&report), [LEGACY, MODERN]);
    assert_eq!(report.notes, [""; 0]);
    assert!(report.requests > 100);
}

fn redirect(location: &str) -> Reply {
    Reply::Raw(response(307, &format!("location: {location}\r\n"), ""))
}

fn https_with_a_private_authority() {
    let (mock, pem) = HttpMock::secure();
    assert_clean(
        mcproof("check --ca-cert ca.pem").file("ca.pem", pem).at(&format!("https://localhost:{}/mcp", mock.port)),
    );
}

fn https_failures_name_their_cause() {
    let (mock, pem) = HttpMock::secure();
    let url = format!("https://localhost:{}/mcp", mock.port);
    let trusting = |pem: &str| mcproof("check --ca-cert ca.pem").file("ca.pem", pem);
    mcproof("check").at(&url).gives_up(&["TLS failed", "pass --ca-cert"]);
    trusting(&pem).at(&url.replace("localhost", "127.0.0.1")).gives_up(&["TLS failed", "not valid for name"]);
    trusting("not a certificate").at(&url).gives_up(&["--ca-cert ca.pem", "no certificate"]);
    assert_eq!(mock.log().requests.len(), 0);

    let plain = crate::http_mock::ReferenceServer::start(&[]);
    mcproof("check").at(&plain.url("/mcp").replace("http", "https")).gives_up(&["TLS failed"]);
}

fn http_goes_through_the_proxy() {
    let (proxy, url) = (HttpMock::start(|_| Reply::Forward), format!("http://{REMOTE}/mcp"));
    assert_clean(mcproof("check").env("http_proxy", &proxy_url(&proxy)).at(&url));

    for request in proxy.log().requests {
        assert_eq!((&request.target, request.header("proxy-authorization")), (&url, Some(BASIC)));
    }
}

fn https_is_tunnelled_through_the_proxy() {
    let (mock, pem) = HttpMock::secure();
    let port = mock.port;
    let proxy = HttpMock::start(move |_| Reply::Tunnel(port));
    let run = replay("[ping]", "--ca-cert ca.pem").file("ca.pem", pem).env("HTTPS_PROXY", &proxy_url(&proxy));

    run.at(&format!("https://{REMOTE}/mcp")).exits(0);

    for request in proxy.log().requests {
        assert_eq!((request.verb.as_str(), &request.target), ("CONNECT", &format!("{REMOTE}:443")));
        assert_eq!(request.header("proxy-authorization"), Some(BASIC));
    }

    assert!(mock.log().requests.iter().any(|request| request.is("ping")));
    assert!(mock.log().requests.iter().all(|request| request.header("proxy-authorization").is_none()));
}

fn a_proxy_that_refuses() {
    let proxy = HttpMock::start(|_| Reply::Raw(response(407, "", "")));
    let done = mcproof("check").env("ALL_PROXY", &proxy_url(&proxy)).at(&format!("https://{REMOTE}/mcp"));
    assert!(!done.gives_up(&["407", "through the proxy 127.0.0.1"]).stderr.contains("sesame"));
}

fn loopback_bypasses_the_proxy() {
    let [proxy, mock] = [(); 2].map(|()| HttpMock::start(|_| Reply::Forward));
    replay("[ping]", "").env("HTTP_PROXY", &proxy_url(&proxy)).at(&mock.url("/mcp")).exits(0);
    assert_eq!(proxy.log().requests.len(), 0);
}

fn a_redirect_within_the_origin_is_followed() {
    let mock = HttpMock::start(|request| match request.target.as_str() {
        "/mcp" => redirect("/v2/mcp"),
        // A relative location counts from the address that gave it.
        "/v2/mcp" => redirect("mcp/"),
        "/v2/mcp/" => Reply::Forward,
        _ => Reply::Raw(response(404, "", "")),
    });

    assert_clean(mcproof("check").args(&["--header", "X-Tenant: blue"]).at(&mock.url("/mcp")));
    assert!(mock.log().requests.iter().all(|request| request.header("x-tenant") == Some("blue")));
}

fn a_redirect_to_another_origin_is_not() {
    let other = HttpMock::start(|_| Reply::Forward);
    let elsewhere = other.url("/mcp");
    let redirecting = |is_moved: fn(&Request) -> bool| {
        let elsewhere = elsewhere.clone();
        let mock =
            HttpMock::start(move |request| if is_moved(request) { redirect(&elsewhere) } else { Reply::Forward });
        mcproof("check").args(&["--header", "Authorization: Bearer a-token"]).at(&mock.url("/mcp"))
    };

    redirecting(|_| true).gives_up(&["redirects (HTTP 307)", &elsewhere]);
    redirecting(|request| request.is("tools/list"));
    assert_eq!(other.log().requests.len(), 0);
}

fn nor_is_any_other_pointer_to_another_origin() {
    let other = HttpMock::start(|_| Reply::Forward);
    let endpoint = format!("event: endpoint\ndata: {}\n\n", other.url("/messages"));
    let mock = HttpMock::start(move |request| match request.verb.as_str() {
        "GET" => Reply::Raw(response(200, "content-type: text/event-stream\r\n", &endpoint)),
        _ => Reply::Raw(response(405, "", "")),
    });

    mcproof("check").at(&mock.url("/sse")).gives_up(&["names another origin"]);

    let challenge = format!("www-authenticate: Bearer resource_metadata=\"{}\"\r\n", other.url("/metadata"));
    let mock = HttpMock::start(move |request| match request.header("authorization") {
        Some("Bearer a-token") => Reply::Forward,
        _ => Reply::Raw(response(401, &challenge, "")),
    });

    mcproof("check").args(&["--header", "Authorization: Bearer a-token"]).at(&mock.url("/mcp")).exits(0);
    assert_eq!(other.log().requests.len(), 0);
}

fn throttle(seconds: u32) -> Reply {
    Reply::Raw(response(429, &format!("retry-after: {seconds}\r\n"), "slow down"))
}

fn retry_after_is_honoured_and_not_reported() {
    let has_refused = AtomicBool::new(false);
    let mock = HttpMock::start(move |request| {
        if request.is("ping") && !has_refused.swap(true, Ordering::Relaxed) { throttle(4) } else { Reply::Forward }
    });

    // The pause is longer than a request may take.
    let report = replay("[{ping: , expect: {}}]", "--timeout 3s").at(&mock.url("/mcp")).exits(0).report();
    assert_eq!(report.findings, []);

    let pings: Vec<_> = mock.log().requests.into_iter().filter(|request| request.is("ping")).collect();
    assert_eq!(pings[0].body, pings[1].body);
    assert!(pings[1].at - pings[0].at >= Duration::from_secs(4));
}

fn a_server_that_only_throttles_is_not_blamed() {
    let mock = HttpMock::start(|_| throttle(3600));
    mcproof("check").at(&mock.url("/mcp")).gives_up(&["HTTP 429", "--rate"]);
    assert_eq!(mock.log().requests.len(), 1);
}

fn a_limit_that_begins_mid_run_is_not_blamed() {
    let is_limited = AtomicBool::new(false);
    let mock = HttpMock::start(move |request| {
        if is_limited.fetch_or(request.is("resources/read"), Ordering::Relaxed) {
            throttle(3600)
        } else {
            Reply::Forward
        }
    });
    let done = mcproof(&format!("check --revision {LEGACY}")).at(&mock.url("/mcp"));

    assert_eq!(done.report().findings, []);

    let after = mock.log().requests.into_iter().skip_while(|request| !request.is("resources/read")).count();
    assert!(after < 40, "{after} requests followed the refusal");
    crate::run::assert_contains(&done.exits(2).stdout, "429");
}

fn the_rate_is_kept() {
    let (mock, began) = (HttpMock::start(|_| Reply::Forward), Instant::now());

    // Waiting for their turn takes these longer than a request may take.
    let steps = format!("[together: [{}]]", ["ping"; 20].join(", "));
    let report = replay(&steps, "--rate 5 --timeout 2s").at(&mock.url("/mcp")).exits(0).report();
    assert_eq!(report.findings, []);

    let requests = mock.log().requests;
    assert_eq!(requests.iter().filter(|request| request.is("ping")).count().min(20), 20);
    assert_eq!(requests.last().unwrap().verb, "DELETE");

    for (request, earlier) in requests.iter().zip(0..) {
        assert!(request.at - began >= Duration::from_millis(200) * earlier);
    }
}

fn concurrency_is_bounded() {
    let pause = Duration::from_millis(200);
    let proxy = HttpMock::start(move |request| if request.is("ping") { Reply::Delay(pause) } else { Reply::Forward });
    let run = replay(&format!("[together: [{}]]", ["ping"; 60].join(", ")), "");
    run.env("HTTP_PROXY", &proxy_url(&proxy)).at(&format!("http://{REMOTE}/mcp")).exits(0);
    assert!((2..=16).contains(&proxy.log().most_delayed), "{} at once", proxy.log().most_delayed);
}

const ROUND_TRIP: Duration = Duration::from_millis(30);

fn a_distant_server_gets_the_same_verdicts() {
    let outcome = |mock: &HttpMock| {
        let report = mcproof("check").at(&mock.url("/mcp")).exits(0).report();
        let rules: Vec<_> = report.findings.iter().map(|finding| (finding.rule.clone(), finding.revision)).collect();
        (report.runs.into_iter().map(|run| run.verdicts).collect::<Vec<_>>(), rules)
    };
    let (near, distant) = (HttpMock::start(|_| Reply::Forward), HttpMock::start(|_| Reply::Delay(ROUND_TRIP)));
    assert_eq!(outcome(&near), outcome(&distant));

    let log = distant.log();
    let first_deletion = log.requests.iter().position(|request| request.verb == "DELETE").unwrap();
    let sessions_at_once = log.requests[..first_deletion].iter().filter(|request| request.is("initialize")).count();
    assert!(sessions_at_once > 3, "{sessions_at_once} sessions at once");
}

fn a_distant_server_that_dies_of_a_probe_fails() {
    let is_dead = AtomicBool::new(false);
    let mock = HttpMock::start(move |request| {
        is_dead.fetch_or(request.body == b"null", Ordering::SeqCst);
        // What stands before a dead server still accepts connections.
        if is_dead.load(Ordering::SeqCst) { Reply::Raw(String::new()) } else { Reply::Delay(ROUND_TRIP) }
    });

    let report = mcproof(&format!("check --revision {MODERN}")).at(&mock.url("/mcp")).exits(1).report();
    assert_eq!(report.findings.iter().filter(|finding| finding.rule == "robustness/no-crash").count(), 1);
}

fn the_rate_keeps_a_distant_server_from_overlapping_scenarios() {
    let mock = HttpMock::start(|_| Reply::Delay(ROUND_TRIP));
    let command = format!("check --revision {LEGACY} --rate 1000 --only basic/subscriptions --only http/streams");
    mcproof(&command).at(&mock.url("/mcp")).exits(0);
    assert_eq!(mock.log().sessions.len(), 1);
}

fn a_check_with_calls_deletes_every_session() {
    assert_deletes_every_session(&format!("check --revision {LEGACY} --call all"));
}

fn a_check_of_all_revisions_deletes_every_session() {
    assert_deletes_every_session("check --revision all");
}

fn a_fuzzer_deletes_every_session() {
    assert_deletes_every_session("fuzz --seed 1 --steps 400");
}

fn assert_deletes_every_session(command: &str) {
    let mock = HttpMock::start(|_| Reply::Forward);
    mcproof(command).at(&mock.url("/mcp")).exits(0);

    let log = mock.log();
    let deletions = log.requests.iter().filter(|request| request.verb == "DELETE");
    let deleted: BTreeSet<_> = deletions.filter_map(|request| request.header("mcp-session-id")).collect();
    let left = log.sessions.iter().filter(|id| !deleted.contains(id.as_str())).count();

    assert!(!log.sessions.is_empty());
    assert_eq!(left, 0, "of {} sessions", log.sessions.len());
}
