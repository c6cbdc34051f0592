//! Each built-in scenario as a case of its own, against the simulated reference server in both eras.

use crate::{
    run::{LEGACY, MODERN, failing_findings, revisions},
    simulated,
};
use libtest_mimic::Trial;
use mcproof_model::Transport;
use mcproof_reports::Report;
use mcproof_scenarios::suite;
use pretty_assertions::assert_eq;

pub fn cases() -> Vec<Trial> {
    let mut cases = Vec::new();
    // Forged tokens need a real port, so `sign_in` tests them.
    for path in suite::all().map(|built_in| built_in.path).filter(|path| *path != "http/forged-tokens") {
        cases.push(crate::case(format!("suite::http::{path}"), move || play(path, Transport::Http)));

        // On stdio, connections are compared only once their lists have been seen to differ.
        if !path.starts_with("http/") && !["basic/connections", "app/sudden-ends"].contains(&path) {
            cases.push(crate::case(format!("suite::stdio::{path}"), move || play(path, Transport::Stdio)));
        }
    }
    cases
}

/// What a scenario needs in order to have something to do.
#[derive(Default)]
struct Needs {
    earlier_scenarios: &'static [&'static str],
    revision: Option<&'static str>,
    fixtures: bool,
    /// The scenario is about a server that has it.
    fault: Option<&'static str>,
    variation: Option<&'static str>,
}

fn needs(path: &str) -> Needs {
    match path {
        // An offer is untried only after a negotiation, in a run that began with an older revision.
        "basic/offered-version" => {
            Needs { earlier_scenarios: &["basic/negotiation"], revision: Some("2025-06-18"), ..Needs::default() }
        }
        "server/roots" => Needs { earlier_scenarios: &["server/untried-tools"], ..Needs::default() },
        "fixture/results" | "fixture/round-trips" => Needs { fixtures: true, ..Needs::default() },
        "tasks/undeclared" => Needs { fault: Some("tasks/capability-declared"), ..Needs::default() },
        "extensions/skills" | "extensions/apps" => Needs { variation: Some("extensions"), ..Needs::default() },
        _ => Needs::default(),
    }
}

fn play(path: &str, transport: Transport) {
    let needs = needs(path);
    let report = check(&[needs.earlier_scenarios, &[path]].concat(), &needs, transport);
    assert_eq!(Vec::from_iter(failing_findings(&report).iter().map(|(rule, _)| *rule)), needs.fault.as_slice());
    assert_eq!(report.notes, [""; 0]);
    assert_eq!(revisions(&report), needs.revision.map_or(vec![LEGACY, MODERN], |revision| vec![revision]));

    let without = check(needs.earlier_scenarios, &needs, transport);
    assert!(report.requests > without.requests, "it sent nothing beyond the handshake");
}

fn check(paths: &[&str], needs: &Needs, transport: Transport) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let mut client = vec!["check", "--call", "all", "--out", folder.path().to_str().unwrap()];
    let mut server = vec!["--", "mcproof", "serve"];

    let url = simulated::url("/mcp");
    if transport == Transport::Http {
        client.extend(["--url", &url]);
        client.extend(["--header", "Authorization: Bearer first-token"]);
        client.extend(["--other-header", "Authorization: Bearer other-token"]);
        server.extend(["--http", simulated::PORT, "--token", "first-token", "--token", "other-token"]);
    }
    if let Some(revision) = needs.revision {
        client.extend(["--revision", revision]);
    }
    if let Some(fault) = needs.fault {
        server.extend(["--fault", fault]);
    }
    if let Some(variation) = needs.variation {
        server.extend(["--oddity", variation]);
    }
    if needs.fixtures {
        client.extend(["--suite", "fixture"]);
        server.extend(["--suite", "fixture"]);
    }
    simulated::check_scenarios(&[client, server].concat(), paths).unwrap()
}
