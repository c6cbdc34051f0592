//! Signing in to a protected server, and testing how it refuses.

use crate::{
    http_mock::{HttpMock, ReferenceServer},
    protected::{CLIENT_SECRET, Settings, TOKEN_PREFIX, get, trusting, with_own_issuer},
    run::{Finished, LEGACY, assert_contains, failing_findings, mcproof},
};
use mcproof_model::Verdict;
use pretty_assertions::assert_eq;
use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::Path,
    time::Duration,
};

cases![
    a_token_that_expires_is_renewed_and_is_never_a_finding,
    wrong_credentials_are_explained,
    a_login_is_private_and_is_renewed_in_later_runs,
    a_login_trusts_no_response_of_another_issuer,
    a_token_command_is_run_and_its_token_is_masked,
    no_authorization_server_is_contacted_unasked,
    a_stranger_judges_the_challenge_and_the_metadata,
    each_flaw_of_a_token_is_tried,
    two_ways_to_sign_in_are_refused,
];

fn short_lived(is_honest: bool) -> HttpMock {
    with_own_issuer(Settings { lifetime: Duration::from_secs(2), is_honest, iss: None })
}

fn url(server: &HttpMock) -> String {
    format!("http://127.0.0.1:{}/mcp", server.port)
}

fn count_requests(server: &HttpMock, start: &str) -> usize {
    server.log().requests.iter().filter(|request| request.target.starts_with(start)).count()
}

fn a_token_that_expires_is_renewed_and_is_never_a_finding() {
    for is_honest in [true, false] {
        let server = short_lived(is_honest);
        let run = mcproof("fuzz --time 6s --client-id job --client-secret ${SECRET} --trace trace.jsonl --verbose");
        let done = run.env("SECRET", CLIENT_SECRET).at(&url(&server)).exits(0);

        assert!((2..12).contains(&count_requests(&server, "/token")), "{}", count_requests(&server, "/token"));
        for text in [&done.stdout, &done.stderr, &done.json(), &done.read("trace.jsonl")] {
            assert!(!text.contains(TOKEN_PREFIX) && !text.contains(CLIENT_SECRET));
        }
    }
}

fn wrong_credentials_are_explained() {
    let server = short_lived(true);
    let done = mcproof("check --client-id job --client-secret wrong-s3cr3t-9").at(&url(&server));

    let done = done.gives_up(&["could not sign in", "invalid_grant"]);
    assert!(!done.json().contains("wrong-s3cr3t-9"));
    assert_eq!(count_requests(&server, "/token"), 1);
}

/// Plays the browser.
fn log_in(server: &HttpMock, state: &Path) -> Finished {
    let run = mcproof("login --no-browser --url").args(&[&url(server)]).env("XDG_STATE_HOME", state.to_str().unwrap());
    let mut running = run.start();

    let line = BufReader::new(running.child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let (head, _) = get(line.rsplit(' ').next().unwrap());
    let location = head.lines().find_map(|line| line.strip_prefix("location: ")).unwrap();

    assert_contains(&get(&location.replace("state=", "state=other")).1, "not the sign-in that mcproof began");
    get(location);
    running.finish()
}

fn a_login_is_private_and_is_renewed_in_later_runs() {
    let (server, state) = (short_lived(true), tempfile::tempdir().unwrap());
    let run = |words| mcproof(words).env("XDG_STATE_HOME", state.path().to_str().unwrap());
    log_in(&server, state.path()).exits(0);

    let stored = fs::read_dir(state.path().join("mcproof/logins")).unwrap().next().unwrap().unwrap();
    assert_eq!(stored.metadata().unwrap().permissions().mode() & 0o077, 0);

    // The second run needs the refresh token that the first has stored.
    for _ in 0..2 {
        run("fuzz --time 3s").at(&url(&server)).exits(0);
    }
    assert!(count_requests(&server, "/token") >= 3);

    let other = short_lived(true);
    run("fuzz --steps 1").at(&url(&other)).gives_up(&["mcproof login"]);
    assert!(other.log().requests.iter().all(|request| request.header("authorization").is_none()));

    run("login --forget").at(&url(&server)).exits(0);
    run("fuzz --steps 1").at(&url(&server)).gives_up(&["mcproof login"]);
}

fn a_login_trusts_no_response_of_another_issuer() {
    let server =
        with_own_issuer(Settings { lifetime: Duration::MAX, is_honest: false, iss: Some("https://other.invalid") });
    log_in(&server, tempfile::tempdir().unwrap().path()).gives_up(&["does not name the issuer"]);
    assert_eq!(count_requests(&server, "/token"), 0);
}

fn a_token_command_is_run_and_its_token_is_masked() {
    let token = "k8Zq2Lw9Xv4Tn7Rb";
    let server = ReferenceServer::start(&["--token", token]);
    let run = || mcproof("check --only scenario:server/lists").args(&["--token-command", "cat token"]);

    let done = run().file("token", format!("{token}\n")).at(&server.url("/mcp")).exits(0);
    assert!(!done.json().contains(token));
    run().at(&server.url("/mcp")).gives_up(&["--token-command failed"]);
    run()
        .file("token", "Your token is 1")
        .at(&server.url("/mcp"))
        .gives_up(&["has to print a token, and nothing else"]);
}

fn no_authorization_server_is_contacted_unasked() {
    let issuer = short_lived(true);
    let server = trusting(format!("http://127.0.0.1:{}", issuer.port), "");

    mcproof("check").at(&url(&server)).exits(2);
    assert_eq!(issuer.log().requests.len(), 0);
}

fn a_stranger_judges_the_challenge_and_the_metadata() {
    let check = |options: &[&str]| {
        let server = ReferenceServer::start(&[&["--token", "a-token"], options].concat());
        mcproof("check").at(&server.url("/mcp"))
    };

    let correct = check(&[]).exits(2);
    assert_contains(&correct.stdout, "Only the challenge and the metadata were tested");
    assert_eq!(correct.report().runs[0].verdicts["auth/resource-metadata-served"], Verdict::Pass);

    let report = check(&["--fault", "auth/resource-metadata-names-server"]).exits(1).report();
    assert_eq!(failing_findings(&report)[0].0, "auth/resource-metadata-names-server");
}

fn each_flaw_of_a_token_is_tried() {
    let expectations = [
        ("", None),
        ("aud", Some(("auth/audience-checked", "a token for another audience"))),
        ("exp", Some(("auth/token-validated", "an expired token"))),
        ("alg", Some(("auth/token-validated", "an unsigned token"))),
    ];

    for (overlooked, expected) in expectations {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = trusting(format!("http://127.0.0.1:{port}"), overlooked);
        let options = format!("check --revision {LEGACY} --only scenario:http/forged-tokens --mock-issuer {port}");
        let report = mcproof(&options).at(&url(&server)).exits(expected.is_some().into()).report();

        let found: Vec<_> = report.findings.iter().map(|found| (found.rule.as_str(), found.cause.as_str())).collect();
        assert_eq!(found, Vec::from_iter(expected));
        assert_eq!(report.runs[0].verdicts["auth/audience-checked"] == Verdict::Pass, overlooked != "aud");
    }
}

fn two_ways_to_sign_in_are_refused() {
    let run = mcproof("check --token-command true").args(&["--header", "Authorization: Bearer a"]);
    run.at("http://127.0.0.1:1/mcp").gives_up(&["--token-command and an Authorization header are two ways"]);
    mcproof("check --client-id a").at("http://127.0.0.1:1/mcp").gives_up(&["needs --client-secret", "mcproof login"]);
}
