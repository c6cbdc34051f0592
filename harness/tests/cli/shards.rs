//! `--shard` and `merge`: the shares of a run add up to the whole.

use crate::{
    run::{Finished, MODERN, mcproof},
    simulated,
};
use mcproof_model::{Revision, Transport, Verdict};
use mcproof_reports::Report;
use pretty_assertions::assert_eq;
use std::{collections::BTreeMap, path::Path};

cases![merged_shards_equal_one_run_on_stdio, merged_shards_equal_one_run_on_http, fuzz_shards_take_different_steps];

const FAULTS: [&str; 3] = ["progress/increases", "jsonrpc/response-id-matches", "robustness/no-crash"];

/// What is to be the same in a merged report and in that of one run.
#[derive(Debug, PartialEq)]
struct Summary {
    verdicts: Vec<(Revision, BTreeMap<String, Verdict>)>,
    /// The reproducer and the subjects of each finding.
    findings: Vec<(Option<String>, Vec<String>)>,
    notes: Vec<String>,
}

impl Summary {
    fn of(report: &Report) -> Self {
        let mut findings: Vec<_> =
            report.findings.iter().map(|finding| (finding.reproducer.clone(), finding.subjects.clone())).collect();
        findings.sort();

        let verdicts = report.runs.iter().map(|run| (run.revision, run.verdicts.clone())).collect();
        Self { verdicts, findings, notes: report.notes.clone() }
    }
}

fn merge(shards: &[Report], baseline: Option<&str>) -> Finished {
    let mut run = mcproof("merge --report json=report.json");
    if let Some(baseline) = baseline {
        run = run.file("known.toml", baseline).args(&["--baseline", "known.toml"]);
    }

    for (index, shard) in shards.iter().enumerate() {
        let name = format!("shard-{index}.json");
        run = run.file(&name, serde_json::to_string(shard).unwrap()).args(&[&name]);
    }
    run.finish()
}

/// The runs are simulated, since two runs in real time need not win the same races.
fn check(transport: Transport, out: &Path, options: &[&str]) -> Report {
    let mut client = [&["check", "--call", "all", "--out", out.to_str().unwrap()], options].concat();
    let mut server = vec!["--", "mcproof", "serve"];
    server.extend(FAULTS.iter().flat_map(|fault| ["--fault", fault]));

    let url = simulated::url("/mcp");
    if transport == Transport::Http {
        client.extend(["--url", &url]);
        server.extend(["--http", simulated::PORT]);
    }
    simulated::run(&[client, server].concat()).unwrap()
}

fn merged_shards_equal_one_run(count: usize, transport: Transport) {
    let out = tempfile::tempdir().unwrap();
    let whole = check(transport, out.path(), &[]);
    assert!(whole.fails());

    let shard = |number| check(transport, out.path(), &["--shard", &format!("{number}/{count}")]);
    let shards: Vec<_> = (1..=count).map(shard).collect();
    for shard in &shards {
        assert!(shard.requests < whole.requests && Summary::of(shard) != Summary::of(&whole));
    }

    let merged = merge(&shards, None).exits(1).whole_report();
    assert_eq!(Summary::of(&merged), Summary::of(&whole));
    merge(&shards[1..], None).gives_up(&[&format!("shard 1/{count} is missing")]);

    let baseline = format!("format = 1\n[[known]]\nrule = 'cache/hints-present'\nrevision = {MODERN}\n");
    assert_eq!(merge(&shards, Some(&baseline)).report().stale().count(), 1);
}

fn merged_shards_equal_one_run_on_stdio() {
    merged_shards_equal_one_run(2, Transport::Stdio);
}

fn merged_shards_equal_one_run_on_http() {
    merged_shards_equal_one_run(5, Transport::Http);
}

fn fuzz_shards_take_different_steps() {
    let shards = ["1/2", "2/2"].map(|shard| {
        let run = mcproof(&format!("fuzz --seed 1 --steps 200 --revision {MODERN} --shard {shard}"));
        run.on_reference(&[]).exits(0).report()
    });
    let [first, second] = shards.each_ref().map(|report| report.fuzz.as_ref().unwrap());
    assert_ne!(first.transitions, second.transitions);

    let merged = merge(&shards, None).exits(0).report().fuzz.unwrap();
    assert_eq!((first.steps, merged.steps, merged.seed), (100, 200, 1));
}
