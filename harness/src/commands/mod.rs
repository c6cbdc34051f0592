//! The commands that test a server. Each fills in a report, or says why the server could not be tested.

mod check;
mod fuzz;
mod preview;
mod replay;
mod watch;

pub use check::{check, check_with};
pub use fuzz::{Plan as FuzzPlan, fuzz};
pub use preview::preview;
pub use replay::replay;
pub use watch::Watch;

use crate::config::Config;
use mcproof_model::Level;
use mcproof_reports::{FORMAT, Job, Report};
use std::{future::Future, time::SystemTime};
use tokio::time::Instant;

/// Runs a command to its end on a runtime of its own. When it returns, every process that it started is gone.
pub fn block_on<T>(command: impl Future<Output = T>) -> Result<T, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| format!("could not start: {error}"))?;
    let tasks = tokio::task::LocalSet::new();
    let output = tasks.block_on(&runtime, command);
    tasks.block_on(&runtime, crate::transport::dropped_processes());
    let entered = runtime.enter();
    drop((tasks, entered));
    runtime.shutdown_background();
    Ok(output)
}

/// The report of a command that is about to begin.
pub fn blank(command: &str, options: String, target: String, fail_on: &[Level]) -> Report {
    let date = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let jobs = vec![Job { command: command.into(), options, date, ..Job::default() }];
    let (command, version) = (command.into(), env!("CARGO_PKG_VERSION").into());
    Report { format: FORMAT, version, command, target, jobs, fail_on: fail_on.into(), ..Report::default() }
}

fn begin(command: &str, config: &Config) -> Report {
    let mut report = blank(command, config.options.clone(), config.target.clone(), &config.fail_on);
    report.jobs[0].call = config.permit.values().map(String::from).collect();
    Report { max_context_tokens: config.max_context_tokens, ..report }
}

/// The report of a command that could not test the server.
pub fn untested(command: &str, config: &Config, why: &str) -> Report {
    let mut report = Report { ended_early: true, notes: vec![config.secrets.mask(why)], ..begin(command, config) };
    config.scope.confine(&mut report);
    report
}

fn finish(mut report: Report, config: &Config, watch: &Watch, began: Instant) -> Report {
    (report.seconds, report.interrupted) = (began.elapsed().as_secs_f64(), watch.is_interrupted());
    report.runs.sort_by_key(|run| run.revision);
    config.scope.confine(&mut report);
    report.jobs.iter_mut().filter(|job| job.revisions.is_empty()).for_each(|job| job.note_runs(&report.runs));
    crate::hints::tailor(&mut report, config);
    report.notes.sort();
    report.notes.dedup();
    config.secrets.mask_report(&mut report);
    report
}
