//! Runs one test case, and words its failure.

use super::turns;
use crate::{
    Error,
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
    pub user_scenarios: Vec<(String, Scenario)>,
    pub is_parallel: bool,
}

#[derive(Clone)]
pub enum Case {
    BuiltIn(&'static BuiltIn),
    /// One of the user's scenarios, by its path.
    File(String),
    Fuzz {
        steps: u64,
        seed: u64,
    },
    /// All the scenarios as one run, from which the reports and the trace are made.
    Whole,
}

struct Tested {
    report: Report,
    /// Why the case had nothing to test, if that was so in every revision.
    why_ignored: Option<String>,
}

impl From<Report> for Tested {
    fn from(report: Report) -> Self {
        Self { report, why_ignored: None }
    }
}

impl Case {
    pub fn run(&self, setup: &Setup) -> Result<Completion, Error> {
        if self.is_whole() {
            setup.outputs.withdraw_reports();
        }

        let may_overlap = setup.is_parallel && !setup.target.reporting.update_baseline;
        turns::take(&setup.target.out, may_overlap, |watch| self.judge(setup, watch))
    }

    fn is_whole(&self) -> bool {
        matches!(self, Self::Whole)
    }

    fn judge(&self, setup: &Setup, watch: &Watch) -> Result<Completion, Error> {
        let reporting = &setup.target.reporting;
        let config = if self.is_whole() { setup.target.traced_config()? } else { setup.target.config()? };
        let config = Config { service: setup.service.clone(), ..config };
        let baseline = reporting.read_baseline()?;

        let Tested { mut report, why_ignored } = match commands::block_on(self.test(config.clone(), setup, watch))? {
            Ok(tested) => tested,
            Err(why) => {
                if self.is_whole() {
                    reporting.write(&commands::untested("check", &config, &why))?;
                }
                return Err(why.masked(&config.secrets).inert());
            }
        };

        // The reports are written even if the baseline could not be updated.
        let compared = reporting.compare(&mut report, baseline);
        if self.is_whole() {
            reporting.write(&report)?;
            if let Some(trace) = &config.trace {
                trace.check_whole()?;
            }
        }
        compared?;

        if report.fails() || report.is_unfinished() {
            return Err(Error::CaseFailed(describe_failure(report)));
        }
        Ok(why_ignored.map_or(Completion::Completed, |why| Completion::ignored_with(inert_lines(&why))))
    }

    async fn test(&self, config: Config, setup: &Setup, watch: &Watch) -> Result<Tested, Error> {
        let check = async |config, is_picked: &dyn Fn(&str) -> bool| {
            commands::check_with(config, watch, is_picked, &setup.user_scenarios).await
        };

        match self {
            Self::BuiltIn(built_in) => {
                let earlier = built_in.builds_on();
                let (mut report, idle) =
                    check(config, &|path| path == built_in.path || earlier.contains(&path)).await?;

                let reasons = idle.into_iter().filter(|(path, _)| *path == built_in.path).map(|(_, why)| why);
                let why_ignored = idle_in_every_run(reasons.collect(), &report);
                attribute_to_scenario(&mut report, built_in.path);
                Ok(Tested { report, why_ignored })
            }
            Self::File(file) => {
                let (report, _) = check(config, &|path| path == file).await?;
                Ok(Tested { why_ignored: skipped_in_every_run(&report), report })
            }
            &Self::Fuzz { steps, seed } => {
                let plan =
                    FuzzPlan { seed, time: None, steps: Some(steps), jobs: 1, properties: Vec::new(), is_guided: true };
                Ok(commands::fuzz(config, &plan, watch).await?.into())
            }
            Self::Whole => {
                let (report, _) = check(config, &|_| true).await?;
                Ok(report.into())
            }
        }
    }
}

/// Joins the reasons for which a built-in scenario had nothing to do, if there is one for each run.
fn idle_in_every_run(mut reasons: Vec<String>, report: &Report) -> Option<String> {
    if reasons.len() != report.runs.len() {
        return None;
    }
    reasons.dedup();
    Some(reasons.join("; "))
}

/// The reason for which a user's scenario was skipped, if it never ran.
fn skipped_in_every_run(report: &Report) -> Option<String> {
    if report.scenarios.iter().any(|scenario| scenario.outcome != Outcome::Skipped) {
        return None;
    }
    report.scenarios.last()?.detail.clone()
}

/// On a fresh server, a built-in scenario can show a fault that it does not show amid the suite. So it is reported as a
/// user's file would be, and only its own case can find its baseline entries stale.
fn attribute_to_scenario(report: &mut Report, path: &str) {
    for finding in &mut report.findings {
        finding.scenario = Some(path.into());
    }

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
}

fn describe_failure(mut report: Report) -> String {
    report.scenarios.retain(|scenario| scenario.fails());
    let mut text = terminal::failures(&report);

    let mut mismatches: Vec<_> = report.scenarios.iter().filter_map(|scenario| scenario.mismatch.as_ref()).collect();
    mismatches.dedup();
    for Mismatch { expected, found } in mismatches {
        let diff = StrComparison::new(&inert_lines(expected), &inert_lines(found)).to_string();
        text += &format!("\n{}", diff.replacen("left", "expected", 1).replacen("right", "found", 1));
    }

    // The test runner prints the text to stdout, so the colours stay only if stdout can show them.
    let mut shown = anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&std::io::stdout()));
    shown.write_all(text.as_bytes()).ok();
    String::from_utf8_lossy(&shown.into_inner()).into()
}
