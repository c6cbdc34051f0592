//! Gives each finding about a client its reproducer: the scenario in which it showed, and the trace of that.

use super::{GENERATED, Plan, judge};
use crate::{
    Error, files,
    play::{Outcome, Performance, simpler},
};
use mcproof_model::{ClientEnding, Digest};
use mcproof_reports::{Finding, Report};
use mcproof_scenarios::client::{Scenario, write};
use std::{fs, path::Path};

/// How often the client is started to shorten one generated scenario.
const MAX_SHRINKING_STARTS: usize = 30;

pub async fn add(plan: &Plan, mut finding: Finding, outcomes: &[Outcome], report: &mut Report) -> Result<(), Error> {
    let Some(mut outcome) = outcomes.iter().find(|outcome| line_in(&finding, outcome).is_some()) else {
        report.findings.push(Finding { line: None, ..finding });
        return Ok(());
    };

    let mut shrunk = None;
    if outcome.performance.path.starts_with(GENERATED) {
        shrunk = shrink(plan, &outcome.performance, &finding).await?;
    }
    if let Some((shorter, found)) = &shrunk {
        (outcome, finding) = (shorter, Finding { job: finding.job, ..found.clone() });
    }

    if finding.rule.starts_with("robustness/") && outcome.ending != ClientEnding::Succeeded {
        finding.stderr = Some(outcome.stderr.clone()).filter(|stderr| !stderr.is_empty());
    }
    if let Err(why) = save(plan, &mut finding, outcome) {
        finding.line = None;
        report.notes.push(format!("A reproducer was not saved: {why}."));
    }
    report.findings.push(finding);
    Ok(())
}

/// The number of the line at which the finding shows, if that is in this outcome's trace.
fn line_in<'a>(finding: &'a Finding, outcome: &Outcome) -> Option<&'a str> {
    let (trace, number) = finding.line.as_ref()?.rsplit_once(':')?;
    (Path::new(trace) == outcome.trace).then_some(number)
}

/// The simplest performance that still shows the finding, if there is a simpler one.
async fn shrink(plan: &Plan, original: &Performance, finding: &Finding) -> Result<Option<(Outcome, Finding)>, Error> {
    let mut best = None;
    let mut candidates = simpler(&original.scenario).into_iter();

    for _ in 0..MAX_SHRINKING_STARTS {
        let Some(scenario) = candidates.next() else { break };
        let outcome = Performance { scenario, ..original.clone() }.run(&plan.stage).await?;

        let is_same = |found: &Finding| found.rule == finding.rule && found.cause == finding.cause;
        if let Some(found) = judge(std::slice::from_ref(&outcome))?.findings.into_iter().find(is_same) {
            candidates = simpler(&outcome.performance.scenario).into_iter();
            best = Some((outcome, found));
        }
    }
    Ok(best)
}

/// The same cause gets the same name in every run.
fn save(plan: &Plan, finding: &mut Finding, outcome: &Outcome) -> Result<(), Error> {
    let Performance { scenario, revision, started_as, .. } = &outcome.performance;
    let cause = Digest::of((&finding.cause, finding.level, plan.stage.is_stdio)).0 & 0xff_ffff;
    let name = format!("{}-{}-{cause:06x}.yaml", finding.rule.replace('/', "-"), finding.revision);
    let path = plan.out.join("client").join(name);

    let pinned = Scenario {
        since: Some(*revision),
        until: Some(*revision),
        started_as: Some(started_as.clone()),
        covers: Vec::new(),
        ..scenario.clone()
    };
    let link = finding.declaration().map(|rule| rule.link(finding.revision)).unwrap_or_default();
    files::write(&path, &write(&pinned, &format!("{}\n{link}", finding.rule)))?;

    let trace = path.with_extension("jsonl");
    fs::copy(&outcome.trace, &trace).map_err(|cause| Error::file("write", &trace, cause))?;
    finding.line = line_in(finding, outcome).map(|number| format!("{}:{number}", trace.display()));

    let reproducer = path.to_string_lossy().into_owned();
    finding.repeat = Some(plan.invocation.repeat_command("client", &reproducer)?);
    finding.reproducer = Some(reproducer);
    Ok(())
}
