//! Runs one test case, and words its failure.

use super::turns;
use crate::{
    cli::{Outputs, Target},
    commands::{self, FuzzPlan, Watch},
    config::Config,
    launcher::Service,
};
use libtest_mimic::Completion;
use mcproof_reports::{Mismatch, Outcome, Report, ScenarioResult, terminal, text::inert_lines};
use mcproof_scenarios::{Scenario, suite::BuiltIn};
use pretty_assertions::StrComparison;
use std::io::Write;

/// What the cases of a suite share.
pub struct Setup {
    pub target: Target,
    pub outputs: Outputs,
    pub service: Option<Service>,
    /// The user's scenarios, each with its path.
    pub own: Vec<(String, Scenario)>,
    pub is_parallel: bool,
}

#[derive(Clone)]
pub enum Case {
    BuiltIn(&'static BuiltIn),
    File(String),
    Fuzz {
        steps: u64,
        seed: u64,
    },
    /// All the scenarios as one run, from which the reports and the trace are made.
    Whole,
}

impl Case {
    pub fn run(&self, setup: &Setup) -> Result<Completion, String> {
        if matches!(self, Self::Whole) {
            setup.outputs.withdraw_reports();
        }
        let may_overlap = setup.is_parallel && !setup.target.reporting.update_baseline;
        turns::take(&setup.target.out, may_overlap, |watch| self.judge(setup, watch))
    }

    fn judge(&self, setup: &Setup, watch: &Watch) -> Result<Completion, String> {
        let reporting = &setup.target.reporting;
        let config = if matches!(self, Self::Whole) { setup.target.traced_config() } else { setup.target.config() };
        let config = Config { service: setup.service.clone(), ..config? };
        let (baseline, untested) = (reporting.read_baseline()?, config.clone());
        let outcome = commands::block_on(self.test(config, setup, watch))?;
        if let (Self::Whole, Err(why)) = (self, &outcome) {
            reporting.write(&commands::untested("check", &untested, why))?;
        }
        let (mut report, idle) = outcome.map_err(|why| inert_lines(&untested.secrets.mask(&why)))?;
        let compared = reporting.compare(&mut report, baseline);
        if matches!(self, Self::Whole) {
            reporting.write(&report)?;
            untested.trace.iter().try_for_each(|trace| trace.check_whole())?;
        }
        compared?;
        if report.fails() || report.is_unfinished() {
            return Err(failure(report));
        }
        Ok(idle.map_or(Completion::Completed, |why| Completion::ignored_with(inert_lines(&why))))
    }

    /// The report, and why the case had nothing to test, if it had not in any revision.
    async fn test(&self, config: Config, setup: &Setup, watch: &Watch) -> Result<(Report, Option<String>), String> {
        let check = async |config, is_picked: &dyn Fn(&str) -> bool| {
            commands::check_with(config, watch, is_picked, &setup.own).await
        };
        match self {
            Self::BuiltIn(built_in) => {
                let groundwork = built_in.builds_on();
                let (report, idle) = check(config, &|path| path == built_in.path || groundwork.contains(&path)).await?;
                let mut reasons: Vec<_> =
                    idle.into_iter().filter(|(path, _)| *path == built_in.path).map(|(_, why)| why).collect();
                let is_idle = reasons.len() == report.runs.len();
                reasons.dedup();
                Ok((as_scenario(report, built_in.path), is_idle.then(|| reasons.join("; "))))
            }
            Self::File(file) => {
                let (report, _) = check(config, &|path| path == file).await?;
                let is_idle = report.scenarios.iter().all(|scenario| scenario.outcome == Outcome::Skipped);
                let why = report.scenarios.last().filter(|_| is_idle).and_then(|scenario| scenario.detail.clone());
                Ok((report, why))
            }
            &Self::Fuzz { steps, seed } => {
                let plan = FuzzPlan { seed, time: None, steps: Some(steps), jobs: 1 };
                Ok((commands::fuzz(config, &plan, watch).await?, None))
            }
            Self::Whole => Ok((check(config, &|_| true).await?.0, None)),
        }
    }
}

/// On a fresh server a scenario can show what it does not amid the suite. So it is reported as a user's file would be,
/// and only its own case can find its baseline entries stale.
fn as_scenario(mut report: Report, path: &str) -> Report {
    report.findings.iter_mut().for_each(|finding| finding.scenario = Some(path.into()));
    report.scenarios.extend(report.runs.iter().map(|run| ScenarioResult {
        name: path.into(),
        file: path.into(),
        revision: run.revision,
        outcome: Outcome::Passed,
        detail: None,
        log: Vec::new(),
        mismatch: None,
        known: None,
    }));
    report
}

fn failure(mut report: Report) -> String {
    report.scenarios.retain(|scenario| scenario.fails());
    let mut text = terminal::failures(&report);
    let mut mismatches: Vec<_> = report.scenarios.iter().filter_map(|scenario| scenario.mismatch.as_ref()).collect();
    mismatches.dedup();
    for Mismatch { expected, found } in mismatches {
        let diff = StrComparison::new(&inert_lines(expected), &inert_lines(found)).to_string();
        text += &format!("\n{}", diff.replacen("left", "expected", 1).replacen("right", "found", 1));
    }
    // The test runner prints it to stdout.
    let mut shown = anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&std::io::stdout()));
    _ = shown.write_all(text.as_bytes());
    String::from_utf8_lossy(&shown.into_inner()).into()
}
