//! The commands `merge` and `diff`, which read saved reports.

use super::{
    print,
    reporting::{Reporting, read_and_parse},
};
use crate::Error;
use clap::Args;
use mcproof_reports::{Diff, Report, json, terminal};
use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

const MAX_REPORT_BYTES: usize = 256 << 20;

#[derive(Args)]
pub struct MergeArgs {
    /// JSON reports
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Args)]
pub struct DiffArgs {
    /// The JSON report to compare with
    old: PathBuf,
    new: PathBuf,
    /// Print the changes as JSON
    #[arg(long)]
    json: bool,
}

fn read_report(path: &Path) -> Result<Report, Error> {
    read_and_parse(path, MAX_REPORT_BYTES, "a JSON report", json::parse)
}

impl MergeArgs {
    pub fn run(&self) -> Result<ExitCode, Error> {
        let baseline = self.reporting.read_baseline()?;

        let mut reports = Vec::new();
        for path in &self.reports {
            reports.push((path.display().to_string(), read_report(path)?));
        }
        let mut merged = Report::merge(reports).map_err(|error| Error::Input(error.to_string()))?;

        let shards_had_baseline = merged.baseline.is_some() && merged.jobs.iter().any(|job| job.shards.is_some());
        if shards_had_baseline && baseline.is_none() {
            merged.notes.push("No shard can tell that an entry is stale. Give --baseline to `merge` too.".into());
        }
        self.reporting.deliver(&mut merged, baseline)
    }
}

impl DiffArgs {
    pub fn run(&self) -> Result<ExitCode, Error> {
        let old = read_report(&self.old)?;
        let new = read_report(&self.new)?;

        let diff = Diff::between(&old, &new);
        print(&if self.json { json::pretty(&diff) } else { terminal::difference(&diff) })?;

        if diff.fails() {
            return Ok(ExitCode::FAILURE);
        }
        if new.is_unfinished() {
            return Err(Error::Input(format!(
                "the run in {} did not finish, so it may hide a regression",
                self.new.display()
            )));
        }
        Ok(ExitCode::SUCCESS)
    }
}
