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

use crate::{config::Config, secrets::Secrets};
use mcproof_model::Level;
use mcproof_reports::{FORMAT, Job, Report};
use std::{
    future::Future,
    time::{Instant, SystemTime},
};

/// Runs a command to its end on a runtime of its own. When it returns, every process that it started is gone.
pub fn block_on<T>(command: impl Future<Output = T>) -> Result<T, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| format!("could not start: {error}"))?;
    let tasks = tokio::task::LocalSet::new();
    let output = tasks.block_on(&runtime, command);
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
    let (options, target) = (config.secrets.mask(&config.options), config.secrets.mask(&config.target()));
    let mut report = blank(command, options, target, &config.fail_on);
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
    report.notes.sort();
    report.notes.dedup();
    mask(&mut report, &config.secrets);
    report
}

/// Masks the secrets in whatever text the report holds, so that no format can leak one.
fn mask(report: &mut Report, secrets: &Secrets) {
    let mask = |text: &mut String| *text = secrets.mask(text);
    for finding in &mut report.findings {
        let exchange = finding
            .exchange
            .iter_mut()
            .flat_map(|exchange| exchange.head.iter_mut().chain([&mut exchange.text]).chain(&mut exchange.place));
        exchange
            .chain(&mut finding.subjects)
            .chain(&mut finding.stderr)
            .chain(&mut finding.repeat)
            .chain([&mut finding.message, &mut finding.cause])
            .for_each(mask);
    }
    for run in &mut report.runs {
        run.tools = run.tools.iter().map(|(name, calls)| (secrets.mask(name), *calls)).collect();
        run.read = run.read.iter().map(|name| secrets.mask(name)).collect();
        for costs in run.context.iter_mut().flat_map(|context| [&mut context.tools, &mut context.results]) {
            *costs = costs.iter().map(|(name, tokens)| (secrets.mask(name), *tokens)).collect();
        }
        run.reasons
            .values_mut()
            .chain(&mut run.server)
            .chain(&mut run.reads_left_out)
            .chain(&mut run.tools_left_out)
            .chain(&mut run.templates)
            .for_each(mask);
    }
    for mismatch in report.scenarios.iter_mut().filter_map(|scenario| scenario.mismatch.as_mut()) {
        [&mut mismatch.expected, &mut mismatch.found].into_iter().for_each(mask);
    }
    let scenarios =
        report.scenarios.iter_mut().flat_map(|scenario| scenario.log.iter_mut().chain(&mut scenario.detail));
    scenarios.chain(&mut report.notes).for_each(mask);
}
