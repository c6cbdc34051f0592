//! `mcproof audit` keeps saying the same about recorded conversations.
//!
//! Each file in `traces/` has a summary of its report in `reports/`. The traces named `fault-*` and `variation-*`
//! are parts of `check --trace` against the reference server. Those named `client-*` are what `record` saw of the
//! official Python and TypeScript clients.
//!
//! After adding a trace, or a change of behaviour that is meant, rewrite the summaries and read their diff:
//!
//! ```sh
//! UPDATE_FROZEN=1 cargo test -p mcproof --test frozen
//! ```
//!
//! `FROZEN_PROGRAM=/path/to/mcproof` audits with another build, such as the last release.

use libtest_mimic::{Arguments, Failed, Trial};
use mcproof_model::Verdict;
use mcproof_reports::{Finding, Report, Run};
use pretty_assertions::StrComparison;
use std::{
    collections::BTreeMap,
    env, fs,
    path::Path,
    process::{Command, ExitCode},
};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen");
/// How many characters of a message are shown. The trace has the rest.
const EXCERPT: usize = 100;

fn main() -> ExitCode {
    let traces = Path::new(FOLDER).join("traces").read_dir().unwrap();
    let mut names: Vec<_> =
        traces.map(|file| file.unwrap().path().file_stem().unwrap().display().to_string()).collect();
    names.sort();

    let trials = names.into_iter().map(|name| Trial::test(name.clone(), move || is_unchanged(&name)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn is_unchanged(name: &str) -> Result<(), Failed> {
    let summary = audit(name)?;
    let path = Path::new(FOLDER).join(format!("reports/{name}.txt"));
    if env::var_os("UPDATE_FROZEN").is_some() {
        return Ok(fs::write(path, summary)?);
    }

    let frozen = fs::read_to_string(path).unwrap_or_default();
    if summary != frozen {
        let diff = StrComparison::new(&frozen, &summary);
        return Err(format!("the report has changed; if that is meant, run with UPDATE_FROZEN=1\n{diff}").into());
    }
    Ok(())
}

/// Returns the summary of the trace's report.
fn audit(name: &str) -> Result<String, Failed> {
    let program = env::var_os("FROZEN_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_mcproof").into());
    let output = Command::new(program)
        .current_dir(FOLDER)
        .env_clear()
        .args(["audit", &format!("traces/{name}.jsonl"), "--report", "json=-"])
        .output()?;
    let report: Report = serde_json::from_slice(&output.stdout)
        .map_err(|error| format!("there is no report: {error}\n{}", String::from_utf8_lossy(&output.stderr)))?;

    let mut paragraphs = vec![format!("{}, {} requests\n", output.status, report.requests)];
    paragraphs.extend(report.findings.iter().map(describe_finding));
    paragraphs.extend(report.runs.iter().map(describe_run));
    paragraphs.extend(report.notes.iter().map(|note| format!("note: {note}\n")));
    Ok(paragraphs.join("\n"))
}

fn describe_finding(finding: &Finding) -> String {
    let Finding { rule, level, revision, trigger, subjects, message, .. } = finding;
    let mut text = format!("{rule} ({level}, {}, {revision}) on {trigger} {subjects:?}\n", finding.side.name());
    text += &format!("  {message}\n");
    if let Some(line) = &finding.line {
        text += &format!("  at {line}\n");
    }

    for event in &finding.exchange {
        let excerpt: String = event.text.replace('\n', " ").chars().take(EXCERPT).collect();
        text += &format!("  {:?} on {}: {}\n", event.direction, event.connection, excerpt.trim_end());
        text += &format!("    [{}]\n", event.state.join("; "));
    }
    text
}

/// Lists only the rules that were exercised, so that a new rule changes no summary of a trace that it is not about.
fn describe_run(run: &Run) -> String {
    let mut text = format!("the {} in {} on {}\n", run.side.name(), run.revision, run.transport.name());

    for verdict in [Verdict::Fail, Verdict::Inconclusive, Verdict::Pass] {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, _) in run.verdicts.iter().filter(|(_, given)| **given == verdict) {
            let (group, name) = id.split_once('/').expect("a rule's id begins with its group");
            groups.entry(group).or_default().push(name);
        }

        for (group, names) in groups {
            text += &format!("  {verdict:?} {group}: {}\n", names.join(" "));
        }
    }
    text
}
