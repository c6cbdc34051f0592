//! `mcproof check`: the built-in suite, in each revision that is wanted.

mod stranger;

use super::{
    ScenarioFile, Watch, begin_report, end_early, end_run_early, finish_report, next_interpreter, replay::replay_files,
};
use crate::{
    Error,
    config::Config,
    run::{Budget, Dialects, Findings, Halt, Interpreter, conclude, run_experiments, trace_origins},
};
use futures_util::future::join_all;
use mcproof_model::Level;
use mcproof_reports::Report;
use mcproof_scenarios::suite::{self, BuiltIn};
use std::{rc::Rc, time::Duration};
use tokio::time::Instant;

/// What one run may spend on making its reproducers short, and the tries for one of them.
const SHRINKING_PER_RUN: Duration = Duration::from_secs(25);
const TRIES_PER_UNCERTAIN_FINDING: u32 = 14;

/// The path of a built-in scenario that had nothing to do in one revision, and why.
pub type Idle = (&'static str, String);

/// Runs the built-in scenarios that the filter picks.
pub async fn check(config: Config, watch: &Watch, is_picked: &dyn Fn(&BuiltIn) -> bool) -> Result<Report, Error> {
    let is_picked = |path: &str| suite::all().any(|built_in| built_in.path == path && is_picked(built_in));
    let (report, _) = check_with(config, watch, &is_picked, &[]).await?;
    Ok(report)
}

/// Runs the built-in scenarios and then the user's files, as far as the filter picks their paths.
pub async fn check_with(
    config: Config,
    watch: &Watch,
    is_picked: &dyn Fn(&str) -> bool,
    files: &[ScenarioFile],
) -> Result<(Report, Vec<Idle>), Error> {
    let began = Instant::now();
    let config = Rc::new(config);
    let mut report = begin_report("check", &config);

    let left_out = paths_left_out(&config, is_picked, files)?;
    report.jobs[0].scenarios_left_out.clone_from(&left_out);
    let is_run = |path: &str| left_out.iter().all(|other| other != path);

    let is_first_shard = config.scope.shard.is_none_or(|shard| shard.index == 0);
    let files: Vec<_> = files.iter().filter(|(path, _)| is_first_shard && is_run(path)).collect();

    let mut idle = Vec::new();
    if files.is_empty() || suite::all().any(|built_in| is_run(built_in.path)) {
        match run_suite(&config, watch, &is_run, &mut report).await {
            Ok(without_work) => idle = without_work,
            Err(Error::Unauthorized(why)) => {
                stranger::check(&config, watch, why, &mut report).await?;
                return Ok((finish_report(report, &config, watch, began), idle));
            }
            Err(why) => return Err(why),
        }
        // This is noted now, since a revision that only a user's scenario asks for has not had the suite.
        report.jobs[0].note_runs(&report.runs);
    }

    let mut replayed = Report::default();
    if let Err(why) = replay_files(&config, &files, None, watch, &mut replayed).await {
        if report.runs.is_empty() {
            return Err(why);
        }
        replayed.notes.clear();
        end_early(&mut replayed, format!("The scenarios ended early: {why}"));
    }
    report.absorb(replayed);

    Ok((finish_report(report, &config, watch, began), idle))
}

/// The scenarios that `--only` and `--skip` leave out, and then those that the filter does.
fn paths_left_out(
    config: &Config,
    is_picked: &dyn Fn(&str) -> bool,
    files: &[ScenarioFile],
) -> Result<Vec<String>, Error> {
    let built_in = suite::all().map(|built_in| built_in.path);
    let paths: Vec<_> = built_in.chain(files.iter().map(|(path, _)| path.as_str())).collect();

    let out_of_scope = config.scope.left_out(&paths)?;
    let unpicked = paths.into_iter().filter(|path| !is_picked(path) && out_of_scope.iter().all(|other| other != path));
    Ok(out_of_scope.iter().cloned().chain(unpicked.map(String::from)).collect())
}

async fn run_suite(
    config: &Rc<Config>,
    watch: &Watch,
    is_run: &dyn Fn(&str) -> bool,
    report: &mut Report,
) -> Result<Vec<Idle>, Error> {
    // Runs that start nothing and change nothing cannot disturb each other, so on this machine they overlap.
    let may_overlap = !config.can_start_afresh() && config.permit.is_empty() && config.rate.is_none();
    let shard = config.scope.shard.unwrap_or_default();
    let mut dialects = Dialects::new(config.clone(), config.revisions);
    let mut overlapping = Vec::new();
    let mut finished = Vec::new();

    watch.say("connecting".into());
    while let Some(interpreter) = next_interpreter(&mut dialects, watch).await? {
        let run_number = overlapping.len() + finished.len();
        let is_picked = move |built_in: &BuiltIn| {
            is_run(built_in.path)
                && shard.has(built_in.path, run_number)
                && (run_number == 0 || !built_in.is_needed_once())
        };

        if may_overlap && interpreter.client.is_local() {
            overlapping.push(SuiteRun::perform(interpreter, watch, is_picked));
        } else {
            let run = SuiteRun::perform(interpreter, watch, is_picked).await;
            dialects.learn_from(&run.interpreter);
            finished.push(run);
        }
    }
    finished.extend(join_all(overlapping).await);

    let mut idle = Vec::new();
    for run in finished {
        idle.extend(run.idle);
        if let Some(why) = &run.unreachable {
            end_run_early(report, run.interpreter.client.revision(), why);
        }
        conclude(run.interpreter, run.findings, report).await;
    }
    dialects.conclude(report);
    Ok(idle)
}

/// The suite in one revision.
struct SuiteRun {
    interpreter: Interpreter,
    findings: Findings,
    idle: Vec<Idle>,
    /// Why the server could not be reached, if that cut a stage short.
    unreachable: Option<String>,
}

impl SuiteRun {
    /// Runs until it is done or the user interrupts, and stops the server.
    async fn perform(mut interpreter: Interpreter, watch: &Watch, is_picked: impl Fn(&BuiltIn) -> bool) -> Self {
        interpreter.inventory.note_reads();
        let revision = interpreter.client.revision();
        let mut run = Self { interpreter, findings: Findings::default(), idle: Vec::new(), unreachable: None };

        let work = async {
            for stage in suite::STAGES {
                run.run_stage(stage.iter().filter(|built_in| is_picked(built_in)), watch).await;
            }

            // An experiment that cannot be finished leaves its rule undecided, and the run goes on.
            watch.say(format!("{revision}: control experiments"));
            let _ = run_experiments(&mut run.interpreter).await;
            run.interpreter.close_all().await;

            watch.say(format!("{revision}: shortening reproducers"));
            run.shrink_uncertain_findings().await;
        };
        watch.guard(work).await;

        run.interpreter.client.shut_down().await;
        run
    }

    async fn run_stage(&mut self, stage: impl Iterator<Item = &'static BuiltIn>, watch: &Watch) {
        for built_in in stage {
            let scenario = built_in.scenario();
            watch.say(format!("{}: {}", self.interpreter.client.revision(), scenario.name));

            let first_step = self.interpreter.history().next_position();
            let first_finding = self.interpreter.caught().len();
            let outcome = self.interpreter.run(&scenario).await;
            if let Err(Halt::Skipped(requirement)) = &outcome {
                self.idle.push((built_in.path, format!("it requires `{requirement}`")));
            } else if !self.interpreter.history().has_work_since(first_step) {
                self.idle.push((built_in.path, "the server has nothing for it to use".into()));
            }
            trace_origins(&mut self.interpreter, first_finding).await;

            if let Err(Halt::Unreachable(why)) = outcome {
                self.unreachable = Some(why);
                break;
            }
        }
        self.interpreter.close_all().await;
    }

    async fn shrink_uncertain_findings(&mut self) {
        let run_deadline = Instant::now() + SHRINKING_PER_RUN;

        // A server that is not ours is made to fail again only if it can be reset, and is never crashed again.
        // Steps about its own code bring new things, so they need no reset.
        let config = self.interpreter.client.config().clone();
        let can_be_reset = config.can_start_afresh() && self.interpreter.client.is_local();
        let is_local = self.interpreter.client.is_local();
        let may_repeat = |level| match level {
            Level::Robustness => config.is_launched(),
            Level::App => is_local || config.is_launched(),
            _ => can_be_reset || config.is_launched(),
        };

        for finding in self.findings.unshrunk(&self.interpreter) {
            let half_of_the_rest = run_deadline.saturating_duration_since(Instant::now()) / 2;
            let least = if finding.needs_confirmation { self.interpreter.time_to_confirm() } else { Duration::ZERO };
            let deadline = Instant::now() + half_of_the_rest.max(least);
            let budget = Budget { tries: TRIES_PER_UNCERTAIN_FINDING, deadline };

            if finding.is_uncertain && may_repeat(finding.level) {
                self.findings.shrink(&mut self.interpreter, &finding, budget).await;
            } else if finding.was_fork {
                self.findings.confirm(&mut self.interpreter, &finding, budget).await;
            }
        }
    }
}

#[cfg(test)]
mod tests;
