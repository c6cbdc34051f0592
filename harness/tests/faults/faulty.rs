//! `check` finds each fault under its own rule, and the finding's reproducer shows it again.

use crate::{
    intended::is_intended,
    subject::{Mode, Subject, expect_none, is_design_advice},
};
use libtest_mimic::{Failed, Trial};
use mcproof_model::{
    Level, Need, Rule, Side,
    reference::{Fault, faults},
    rules,
};
use mcproof_reports::{Finding, Report};

/// Only a real process can be measured.
const NEEDS_PROCESS: &str = "app/no-leak";

/// The faults that are also tried with real processes.
const PROCESS_SAMPLE: &[&str] = &[
    // These involve the operating system: exits, pipes, files and ports.
    NEEDS_PROCESS,
    "robustness/no-crash",
    "robustness/no-crash:invalid-utf8",
    "stdio/exit-on-eof",
    "stdio/stdout-only-mcp",
    "stdio/one-message-per-line",
    "resources/no-path-traversal",
    "http/local-binds-loopback",
    "sse/local-binds-loopback",
    // These add the other revisions and transports, a protected server and tool calls.
    "auth/server-metadata-served",
    "auth/token-validated:get",
    "batch/accepted",
    "http/stream-not-closed-early",
    "jsonrpc/unreadable-id-is-null",
    "ping/answered-empty",
    "progress/increases",
    "session/ended-404",
    "sse/message-events",
];

pub fn trials() -> Vec<Trial> {
    for name in PROCESS_SAMPLE {
        assert!(checked_faults().any(|fault| fault.name == *name), "there is no fault {name}");
    }

    let mut trials = vec![Trial::test("every rule has a fault", every_rule_has_a_fault)];
    for fault in checked_faults() {
        let name = format!("fault {}", fault.name);
        let test = move |mode| is_found_and_replayed(mode, fault);
        if fault.name != NEEDS_PROCESS {
            trials.push(Mode::Simulated.trial(&name, test));
        }
        if PROCESS_SAMPLE.contains(&fault.name) {
            trials.push(Mode::Process.trial(&name, test));
        }
    }
    trials
}

/// The faults that `check` can find. The others need the fuzzer.
fn checked_faults() -> impl Iterator<Item = &'static Fault> {
    faults().filter(|fault| !fault.stage().fuzz)
}

fn every_rule_has_a_fault() -> Result<(), Failed> {
    // Those take a file of properties, or a server that trusts an issuer. The tests of the command line have both.
    let is_tested_there = |rule: &Rule| [Need::Property, Need::MockIssuer].contains(&rule.need);
    let has_fault = |rule: &Rule| is_tested_there(rule) || checked_faults().any(|fault| fault.rule() == rule);
    let without: Vec<_> = rules::of(Side::Server).filter(|rule| !has_fault(rule)).map(|rule| rule.id).collect();
    if without.is_empty() { Ok(()) } else { Err(format!("no fault breaks {}", without.join(", ")).into()) }
}

fn is_found_and_replayed(mode: Mode, fault: &'static Fault) -> Result<(), Failed> {
    let subject = Subject::new(mode, fault.stage(), &["--fault", fault.name])?;
    let rule = fault.rule();

    let report = subject.report(&["check"])?;
    let finding = find(&report, rule, "check")?;
    expect_none(report.findings.iter().filter(|other| other.rule != rule.id && Level::GATE.contains(&other.level)))?;
    if is_design_advice(finding) {
        return Ok(());
    }

    let reproducer = finding.reproducer.as_deref().ok_or("the finding has no reproducer")?;
    find(&subject.report(&["replay", reproducer])?, rule, "replay")?;
    Ok(())
}

fn find<'a>(report: &'a Report, rule: &Rule, command: &str) -> Result<&'a Finding, Failed> {
    report.findings.iter().find(|finding| finding.rule == rule.id && !is_intended(finding)).ok_or_else(|| {
        let verdicts: Vec<_> = report.runs.iter().filter_map(|run| run.verdicts.get(rule.id)).collect();
        let found: Vec<_> = report.findings.iter().map(|finding| &finding.rule).collect();
        format!("`{command}` missed it: the verdict is {verdicts:?}, and the findings are {found:?}").into()
    })
}
