//! `mcproof check`: the built-in suite, in each revision that is wanted.

mod lanes;
mod stranger;
mod suite_run;

use super::{ScenarioFile, Watch, begin_report, end_early, finish_report, next_interpreter, replay::replay_files};
use crate::{
    Error,
    config::Config,
    run::{Dialects, MAIN},
};
use futures_util::future::join_all;
use lanes::Runs;
use mcproof_reports::Report;
use mcproof_scenarios::suite::{self, BuiltIn};
use std::rc::Rc;
use tokio::time::Instant;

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
    // Runs that start nothing and change nothing cannot disturb each other, so they overlap.
    let may_overlap = !config.can_start_afresh() && config.permit.is_empty() && config.rate.is_none();
    let shard = config.scope.shard.unwrap_or_default();
    let mut dialects = Dialects::new(config.clone(), config.revisions);
    let mut overlapping = Vec::new();
    let mut finished = Vec::new();

    watch.say("connecting".into());
    while let Some(mut interpreter) = next_interpreter(&mut dialects, watch).await? {
        let run_number = overlapping.len() + finished.len();
        let is_picked = move |built_in: &BuiltIn| {
            is_run(built_in.path)
                && shard.has(built_in.path, run_number)
                && (run_number == 0 || !built_in.is_needed_once())
        };

        if let Some(id) = interpreter.usable_connection(MAIN) {
            watch.guard(interpreter.client.measure_distance(id)).await;
        }
        if may_overlap && (interpreter.client.is_local() || interpreter.client.facts().is_distant) {
            overlapping.push(Runs::perform(interpreter, watch, is_picked));
        } else {
            let runs = Runs::perform(interpreter, watch, is_picked).await;
            dialects.learn_from(runs.main());
            finished.push(runs);
        }
    }
    finished.extend(join_all(overlapping).await);

    let idle = lanes::conclude(finished, report).await;
    dialects.conclude(report);
    Ok(idle)
}

#[cfg(test)]
mod tests;
