//! Each built-in scenario as a case of its own, against the reference server in both eras.

use crate::run::{BINARY, gated, revisions};
use clap::Parser;
use libtest_mimic::Trial;
use mcproof::{
    cli::Target,
    commands::{self, Watch},
};
use mcproof_reports::Report;
use mcproof_scenarios::suite;
use pretty_assertions::assert_eq;

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    target: Target,
}

pub fn cases() -> Vec<Trial> {
    let mut cases = Vec::new();
    for path in suite::all().map(|built_in| built_in.path) {
        cases.push(crate::case(format!("suite::http::{path}"), move || play(path, true)));
        // On stdio, connections are compared only once their lists have been seen to differ.
        if !path.starts_with("http/") && path != "basic/connections" {
            cases.push(crate::case(format!("suite::stdio::{path}"), move || play(path, false)));
        }
    }
    cases
}

fn play(path: &str, is_http: bool) {
    // An offer is untried only after a negotiation, in a run that began with an older revision.
    let (earlier, options, expected): (&[_], &[_], &[_]) = match path {
        "basic/offered-version" => (&["basic/negotiation"], &["--revision", "2025-06-18"], &["2025-06-18"]),
        "server/roots" => (&["server/untried-tools"], &[], &[crate::run::LEGACY, crate::run::MODERN]),
        "fixture/results" | "fixture/round-trips" => {
            (&[], &["--suite", "fixture"], &[crate::run::LEGACY, crate::run::MODERN])
        }
        _ => (&[], &[], &[crate::run::LEGACY, crate::run::MODERN]),
    };
    let report = check(&[earlier, &[path]].concat(), options, is_http);
    assert_eq!(gated(&report), []);
    assert_eq!(report.notes, [""; 0]);
    assert_eq!(revisions(&report), expected);
    // A slow start adds checks for life to the count without it, so that gets more than one try.
    let mut without = (0..4).map(|_| check(earlier, options, is_http).requests);
    assert!(without.any(|requests| report.requests > requests), "it sent nothing beyond the handshake");
}

fn check(paths: &[&str], options: &[&str], is_http: bool) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let mut words = [&["check", "--call", "all", "--out", folder.path().to_str().unwrap()], options].concat();
    if is_http {
        words.extend(["--header", "Authorization: Bearer first-token"]);
        words.extend(["--other-header", "Authorization: Bearer other-token"]);
        words.extend(["--url", "http://127.0.0.1:{port}/mcp", "--", BINARY, "serve", "--http", "{port}"]);
        words.extend(["--token", "first-token", "--token", "other-token"]);
    } else {
        words.extend(["--", BINARY, "serve"]);
    }
    words.extend(options.iter().skip_while(|option| **option != "--suite"));
    let config = Options::parse_from(words).target.config().unwrap();
    let is_picked = |built_in: &suite::BuiltIn| paths.contains(&built_in.path);
    commands::block_on(commands::check(config, &Watch::default(), &is_picked)).unwrap().unwrap()
}
