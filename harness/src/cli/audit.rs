//! The command `mcproof audit`.

use super::reporting::Reporting;
use crate::{
    Error,
    audit::{Script, audit},
    commands,
    config::quote,
    files,
    scope::Scope,
};
use mcproof_model::{Level, Side};
use mcproof_reports::Report;
use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Traces from `record`, or from the --trace of another command
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// Judge only this side [default: both]
    #[arg(long, value_name = "client|server", value_parser = parse_side)]
    side: Option<Side>,
    /// Judge only these rules: an id, a group such as `cache`, or a glob. Repeatable
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out these rules. Repeatable
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    skip: Vec<String>,
    /// Also write the conversation as a scenario, for `replay`
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    /// The levels at which a finding fails the run
    #[arg(long, value_name = "LEVEL,...", value_delimiter = ',', default_values_t = Level::GATE)]
    fail_on: Vec<Level>,
    #[command(flatten)]
    reporting: Reporting,
}

fn parse_side(text: &str) -> Result<Side, &'static str> {
    Side::ALL.into_iter().find(|side| side.name() == text).ok_or("the sides are client and server")
}

impl Args {
    pub fn run(&self) -> Result<ExitCode, Error> {
        let baseline = self.reporting.read_baseline()?;

        // This refuses a pattern that matches nothing.
        let scope = Scope { only: self.only.clone(), skip: self.skip.clone(), shard: None };
        scope.left_out(&[])?;

        let mut report = self.blank_report();
        let mut script = self.scenario.as_ref().map(|_| Script::default());
        let sides = self.side.as_ref().map_or(&Side::ALL[..], std::slice::from_ref);
        if let Err(why) = audit(&self.traces, sides, script.as_mut(), &mut report) {
            report.ended_early = true;
            report.notes = vec![why.to_string()];
            self.reporting.write_after_error(&report);
            return Err(why);
        }

        report.findings.retain(|finding| scope.judges(&finding.rule));
        scope.confine(&mut report);
        report.attribute();
        report.jobs[0].note_runs(&report.runs);

        // The report is delivered even if the scenario cannot be saved.
        let saved = match (&self.scenario, script) {
            (Some(path), Some(script)) => save_scenario(script, path, &mut report),
            _ => Ok(()),
        };
        let status = self.reporting.deliver(&mut report, baseline)?;
        saved?;
        Ok(status)
    }

    fn blank_report(&self) -> Report {
        let paths: Vec<_> = self.traces.iter().map(|path| path.to_string_lossy()).collect();
        let target = quote(&paths);
        let options = match self.side {
            Some(side) => format!("--side {} {target}", side.name()),
            None => target.clone(),
        };
        commands::blank("audit", options, target, &self.fail_on)
    }
}

fn save_scenario(script: Script, path: &Path, report: &mut Report) -> Result<(), Error> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    files::write(path, &script.write(&name)?)?;

    report.notes.push(format!("The conversation is saved as the scenario {}.", path.display()));
    Ok(())
}
