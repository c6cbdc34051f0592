//! `mcproof fuzz` finds the faults that need a sequence, shrinks them, and raises no false alarm.

use crate::{
    intended::is_intended,
    subject::{Mode, Subject, expect_none, open_stage},
};
use libtest_mimic::{Failed, Trial};
use mcproof_model::{
    Level, Revision, Transport,
    reference::{Fault, faults},
};
use mcproof_scenarios::Step;

/// The most steps that a shrunk reproducer may have.
const MAX_REPRODUCER_STEPS: usize = 8;

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for fault in faults().filter(|fault| fault.stage().fuzz) {
        trials.push(Mode::Simulated.trial(&format!("fuzz finds {}", fault.name), move |mode| finds(mode, fault)));
    }

    for revision in [Revision::NEWEST_LEGACY, Revision::NEWEST] {
        for transport in [Transport::Stdio, Transport::Http] {
            let name = format!("fuzz finds nothing in a correct server: {revision} on {}", transport.name());
            let test = move |mode| finds_nothing(mode, revision, transport);
            trials.push(Mode::Simulated.trial(&name, test));
            if revision == Revision::NEWEST {
                trials.push(Mode::Process.trial(&name, test));
            }
        }
    }

    // Jobs have threads of their own, and a limit of time needs a clock that runs.
    trials.push(Mode::Process.trial("fuzz jobs add up to one report", jobs_add_up));
    trials.push(Mode::Process.trial("fuzz with no time for a step does not pass", no_steps_no_pass));
    trials.push(Mode::Process.trial("fuzz finds what needs a wait when it fills its waits", waits_are_filled));
    trials
}

fn count(steps: &[Step]) -> usize {
    steps.iter().map(|step| count(step.steps()).max(1)).sum()
}

fn finds(mode: Mode, fault: &'static Fault) -> Result<(), Failed> {
    let subject = Subject::new(mode, fault.stage(), &["--fault", fault.name])?;
    let report = subject.report(&["fuzz", "--seed", "1", "--steps", "6000"])?;
    let finding = report.findings.iter().find(|finding| finding.rule == fault.rule().id).ok_or("it was not found")?;

    let path = finding.reproducer.as_deref().ok_or("it has no reproducer")?;
    let source = std::fs::read_to_string(path)?;
    let steps = count(&mcproof_scenarios::parse(&source).map_err(|error| error.message)?.steps);
    assert!(steps <= MAX_REPRODUCER_STEPS, "the reproducer has {steps} steps:\n{source}");

    let replayed = subject.report(&["replay", path])?;
    assert!(replayed.findings.iter().any(|again| again.rule == finding.rule), "it does not replay:\n{source}");
    Ok(())
}

fn finds_nothing(mode: Mode, revision: Revision, transport: Transport) -> Result<(), Failed> {
    let subject = Subject::new(mode, open_stage(revision, transport), &[])?;
    let report = subject.report(&["fuzz", "--seed", "2", "--steps", "3000"])?;
    assert_eq!(report.fuzz.as_ref().map(|fuzz| fuzz.steps), Some(3000));

    let tools = &report.runs[0].tools;
    assert!(tools["route"].successes > 0, "nested arguments never got through");
    assert!(tools["fail"].successes < tools["fail"].calls);
    expect_none(report.findings.iter().filter(|finding| finding.level != Level::Advice && !is_intended(finding)))
}

fn jobs_add_up(mode: Mode) -> Result<(), Failed> {
    const RULE: &str = "tools/name-characters";

    let subject = Subject::new(mode, open_stage(Revision::NEWEST, Transport::Stdio), &["--fault", RULE])?;
    let report = subject.report(&["fuzz", "--seed", "3", "--steps", "600", "--jobs", "3"])?;

    assert_eq!(report.runs.len(), 1);
    assert_eq!(report.fuzz.map(|fuzz| fuzz.steps), Some(600));
    assert_eq!(report.findings.iter().filter(|finding| finding.rule == RULE).count(), 1);
    Ok(())
}

fn no_steps_no_pass(mode: Mode) -> Result<(), Failed> {
    let subject = Subject::new(mode, open_stage(Revision::NEWEST, Transport::Stdio), &[])?;
    let failure = subject.report(&["fuzz", "--time", "1ms"]).err().ok_or("it passed")?;

    assert!(failure.message().is_some_and(|message| message.starts_with("exit status: 2")), "{failure:?}");
    Ok(())
}

/// Only a run that is bounded by time fills its waits. What it sends meanwhile hides nothing, and is no part of the
/// reproducer.
fn waits_are_filled(mode: Mode) -> Result<(), Failed> {
    const RULE: &str = "resources/updated-only-when-subscribed";
    const FAULT: &str = "resources/updated-only-when-subscribed:revived";

    let subject = Subject::new(mode, open_stage(Revision::NEWEST_LEGACY, Transport::Stdio), &["--fault", FAULT])?;
    let report = subject.report(&["fuzz", "--seed", "1", "--time", "8s"])?;
    let finding = report.findings.iter().find(|finding| finding.rule == RULE).ok_or("it was not found")?;

    let replayed = subject.report(&["replay", finding.reproducer.as_deref().ok_or("it has no reproducer")?])?;
    assert!(replayed.findings.iter().any(|again| again.rule == RULE));
    Ok(())
}
