//! The commands that test a server or a client. Each fills in a report, or says why it could not.

mod check;
mod client;
mod fuzz;
mod preview;
mod replay;
mod watch;

pub use check::{check, check_with};
pub(crate) use client::{Plan as ClientPlan, client};
pub use fuzz::{Plan as FuzzPlan, fuzz};
pub use preview::preview;
pub use replay::replay;
pub use watch::Watch;

use crate::{
    Error,
    config::Config,
    hints, launcher,
    run::{Dialects, Interpreter},
};
use mcproof_model::{Level, Revision};
use mcproof_reports::{FORMAT, Job, Report};
use mcproof_scenarios::Scenario;
use std::{future::Future, time::SystemTime};
use tokio::{runtime, task::LocalSet, time::Instant};

/// A scenario of the user's, after the path of its file.
type ScenarioFile = (String, Scenario);

/// Runs a command to its end on a runtime of its own. When it returns, every process that it started is gone.
pub fn block_on<T>(command: impl Future<Output = T>) -> Result<T, Error> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| Error::System { action: "start", cause })?;

    let tasks = LocalSet::new();
    let output = tasks.block_on(&runtime, command);
    tasks.block_on(&runtime, launcher::dropped_processes());

    // What the remaining tasks hold may need the runtime as it is dropped.
    let entered = runtime.enter();
    drop(tasks);
    drop(entered);
    runtime.shutdown_background();
    Ok(output)
}

/// The report of a command that is about to begin.
pub fn blank(command: &str, options: String, target: String, fail_on: &[Level]) -> Report {
    let date = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    Report {
        format: FORMAT,
        version: env!("CARGO_PKG_VERSION").into(),
        command: command.into(),
        target,
        jobs: vec![Job { command: command.into(), options, date, ..Job::default() }],
        fail_on: fail_on.into(),
        ..Report::default()
    }
}

/// The report of a command that could not test the server.
pub fn untested(command: &str, config: &Config, why: &Error) -> Report {
    let mut report = begin_report(command, config);
    end_early(&mut report, config.secrets.mask(&why.to_string()));
    config.scope.confine(&mut report);
    report
}

fn begin_report(command: &str, config: &Config) -> Report {
    let mut report = blank(command, config.options.clone(), config.target.clone(), &config.fail_on);
    report.jobs[0].call = config.permit.values().map(String::from).collect();
    report.max_context_tokens = config.max_context_tokens;
    report
}

fn finish_report(mut report: Report, config: &Config, watch: &Watch, began: Instant) -> Report {
    report.seconds = began.elapsed().as_secs_f64();
    report.interrupted = watch.is_interrupted();
    report.runs.sort_by_key(|run| run.revision);

    config.scope.confine(&mut report);
    for job in report.jobs.iter_mut().filter(|job| job.revisions.is_empty()) {
        job.note_runs(&report.runs);
    }
    hints::tailor(&mut report, config);
    report.attribute();
    if let Some(hooks) = &config.hooks {
        hooks.report(config, &mut report);
    }

    report.notes.sort();
    report.notes.dedup();
    config.secrets.mask_report(&mut report);
    report
}

fn end_early(report: &mut Report, note: String) {
    report.ended_early = true;
    report.notes.push(note);
}

fn end_run_early(report: &mut Report, revision: Revision, why: &str) {
    end_early(report, format!("The run in {revision} ended early: {why}"));
}

/// A connected interpreter for the next revision. There is none after the last, or once the user has interrupted.
async fn next_interpreter(dialects: &mut Dialects, watch: &Watch) -> Result<Option<Interpreter>, Error> {
    watch.guard(dialects.next()).await.unwrap_or(Ok(None))
}
