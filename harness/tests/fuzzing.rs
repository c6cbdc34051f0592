//! `mcproof fuzz` finds the faults that need a sequence, shrinks them, and cries no wolf.

#[allow(dead_code, reason = "each test program uses a part of it")]
mod reference;

use libtest_mimic::{Failed, Trial};
use mcproof_model::{
    Level, Revision, Transport,
    reference::{self as server, Fault},
};
use mcproof_scenarios::Step;
use reference::{Subject, expect_none, open_stage};
use std::process::ExitCode;

/// Bounded by steps and not by time, so that a loaded machine gives the same result.
const STEPS: &str = "6000";

fn main() -> ExitCode {
    let needs_fuzzing = server::faults().filter(|fault| fault.stage().fuzz);
    let mut trials: Vec<_> =
        needs_fuzzing.map(|fault| Trial::test(format!("finds {}", fault.name), move || finds(fault))).collect();
    for revision in [Revision::NEWEST_LEGACY, Revision::NEWEST] {
        for transport in [Transport::Stdio, Transport::Http] {
            let name = format!("finds nothing in a correct server: {revision} on {}", transport.name());
            trials.push(Trial::test(name, move || finds_nothing(revision, transport)));
        }
    }
    trials.push(Trial::test("jobs add up to one report", jobs_add_up));
    trials.push(Trial::test("a run with no time for a step does not pass", no_steps_no_pass));
    reference::run(trials)
}

fn count(steps: &[Step]) -> usize {
    steps.iter().map(|step| count(step.steps()).max(1)).sum()
}

fn finds(fault: &'static Fault) -> Result<(), Failed> {
    let subject = Subject::new(fault.stage(), &["--fault", fault.name])?;
    let report = subject.report(&["fuzz", "--seed", "1", "--steps", STEPS])?;
    let finding = report.findings.iter().find(|finding| finding.rule == fault.rule().id).ok_or("it was not found")?;
    let path = finding.reproducer.as_deref().ok_or("it has no reproducer")?;
    let source = std::fs::read_to_string(path)?;
    let steps = count(&mcproof_scenarios::parse(&source).map_err(|error| error.message)?.steps);
    assert!(steps <= 8, "the reproducer has {steps} steps:\n{source}");
    let replayed = subject.report(&["replay", path])?;
    assert!(replayed.findings.iter().any(|again| again.rule == finding.rule), "it does not replay:\n{source}");
    Ok(())
}

fn finds_nothing(revision: Revision, transport: Transport) -> Result<(), Failed> {
    let report =
        Subject::new(open_stage(revision, transport), &[])?.report(&["fuzz", "--seed", "2", "--steps", "3000"])?;
    assert_eq!(report.fuzz.as_ref().map(|fuzz| fuzz.steps), Some(3000));
    let tools = &report.runs[0].tools;
    assert!(tools["route"].successes > 0, "nested arguments never got through");
    assert!(tools["fail"].successes < tools["fail"].calls);
    expect_none(report.findings.iter().filter(|finding| finding.level != Level::Advice))
}

fn jobs_add_up() -> Result<(), Failed> {
    let subject = Subject::new(open_stage(Revision::NEWEST, Transport::Stdio), &["--fault", "tools/name-characters"])?;
    let report = subject.report(&["fuzz", "--seed", "3", "--steps", "600", "--jobs", "3"])?;
    assert_eq!((report.runs.len(), report.fuzz.map(|fuzz| fuzz.steps)), (1, Some(600)));
    assert_eq!(report.findings.iter().filter(|finding| finding.rule == "tools/name-characters").count(), 1);
    Ok(())
}

fn no_steps_no_pass() -> Result<(), Failed> {
    let subject = Subject::new(open_stage(Revision::NEWEST, Transport::Stdio), &[])?;
    let failure = subject.report(&["fuzz", "--time", "1ms"]).err().ok_or("it passed")?;
    assert!(failure.message().is_some_and(|message| message.starts_with("exit status: 2")), "{failure:?}");
    Ok(())
}
