//! `mcproof check`: the built-in suite, in each revision that is wanted.

use super::{Watch, begin, finish, replay::play_all};
use crate::{
    config::Config,
    run::{Budget, Dialects, Findings, Halt, Runner},
};
use mcproof_model::Level;
use mcproof_reports::Report;
use mcproof_scenarios::{
    Scenario,
    suite::{self, BuiltIn},
};
use std::{rc::Rc, time::Duration};
use tokio::time::Instant;

/// What one run may spend on making its reproducers short, and on one of them.
const SHRINKING: Duration = Duration::from_secs(25);
const TRIES: u32 = 14;

/// Runs the built-in scenarios that the filter picks.
pub async fn check(config: Config, watch: &Watch, is_picked: &dyn Fn(&BuiltIn) -> bool) -> Result<Report, String> {
    let is_picked = |path: &str| suite::all().any(|built_in| built_in.path == path && is_picked(built_in));
    Ok(check_with(config, watch, &is_picked, &[]).await?.0)
}

/// A built-in scenario that had nothing to do in one revision, and why.
pub type Idle = (&'static str, String);

/// Runs the built-in scenarios and then the user's own, as far as the filter picks their paths.
pub async fn check_with(
    config: Config,
    watch: &Watch,
    is_picked: &dyn Fn(&str) -> bool,
    own: &[(String, Scenario)],
) -> Result<(Report, Vec<Idle>), String> {
    let (config, began) = (Rc::new(config), Instant::now());
    let mut report = begin("check", &config);
    let paths = suite::all().map(|built_in| built_in.path).chain(own.iter().map(|(file, _)| file.as_str()));
    let paths = Vec::from_iter(paths);
    let mut left_out = config.scope.left_out(&paths)?;
    left_out.extend(paths.into_iter().filter(|path| !is_picked(path) && config.scope.runs(path)).map(String::from));
    report.jobs[0].scenarios_left_out.clone_from(&left_out);
    let runs = |path: &str| left_out.iter().all(|known| known != path);
    let is_first_shard = config.scope.shard.is_none_or(|shard| shard.index == 0);
    let own: Vec<_> = own.iter().filter(|(file, _)| is_first_shard && runs(file)).collect();
    let mut idle = Vec::new();
    if own.is_empty() || suite::all().any(|built_in| runs(built_in.path)) {
        idle = run_suite(&config, watch, &runs, &mut report).await?;
        // A revision that only a user's scenario asks for has not had the suite.
        report.jobs[0].note_runs(&report.runs);
    }
    let mut played = Report::default();
    match play_all(&config, &own, watch, &mut played).await {
        Err(why) if report.runs.is_empty() => return Err(why),
        Err(why) => (played.ended_early, played.notes) = (true, vec![format!("The scenarios ended early: {why}")]),
        Ok(()) => {}
    }
    report.absorb(played);
    Ok((finish(report, &config, watch, began), idle))
}

async fn run_suite(
    config: &Rc<Config>,
    watch: &Watch,
    runs: &dyn Fn(&str) -> bool,
    report: &mut Report,
) -> Result<Vec<Idle>, String> {
    // Runs that start nothing and change nothing cannot disturb each other, so on this machine they overlap.
    let may_overlap = !config.can_start_afresh() && config.permit.is_empty() && config.rate.is_none();
    let mut dialects = Dialects::new(config.clone(), config.revisions);
    let (mut waiting, mut done) = (Vec::new(), Vec::new());
    watch.say("connecting".into());
    while let Some(runner) = watch.guard(dialects.next()).await.transpose()?.flatten() {
        let (run, shard) = (waiting.len() + done.len(), config.scope.shard.unwrap_or_default());
        let is_picked = move |own: &BuiltIn| runs(own.path) && shard.has(own.path, run);
        if may_overlap && runner.client.is_local() {
            waiting.push(examine(runner, watch, is_picked));
        } else {
            let examined = examine(runner, watch, is_picked).await;
            dialects.learn_from(&examined.0);
            done.push(examined);
        }
    }
    done.extend(futures_util::future::join_all(waiting).await);
    let mut idle = Vec::new();
    for (mut runner, findings, trouble) in done {
        idle.append(&mut runner.idle);
        report.ended_early |= trouble.is_some();
        report.notes.extend(trouble.map(|why| format!("The run in {} ended early: {why}", runner.client.revision())));
        runner.conclude(findings, report).await;
    }
    dialects.conclude(report);
    Ok(idle)
}

async fn examine(
    mut runner: Runner,
    watch: &Watch,
    is_picked: impl Fn(&BuiltIn) -> bool,
) -> (Runner, Findings, Option<String>) {
    runner.inventory.read = Some(Default::default());
    let mut findings = Findings::default();
    let mut trouble = None;
    let revision = runner.client.revision();
    let work = async {
        for stage in suite::STAGES {
            for built_in in stage.iter().filter(|built_in| is_picked(built_in)) {
                let scenario = built_in.scenario();
                watch.say(format!("{revision}: {}", scenario.name));
                if let Err(Halt::Trouble(why)) = runner.run_built_in(built_in.path, &scenario).await {
                    trouble = Some(why);
                    break;
                }
            }
            runner.close_all().await;
        }
        watch.say(format!("{revision}: control experiments"));
        _ = runner.investigate().await;
        runner.close_all().await;
        watch.say(format!("{revision}: shortening reproducers"));
        let deadline = Instant::now() + SHRINKING;
        // A server that is not ours cannot be made fresh, and is not made to fail again.
        let config = runner.client.config().clone();
        let can_reset = config.can_start_afresh() && runner.client.is_local();
        let may_repeat = |level| config.is_launched() || can_reset && level != Level::Robustness;
        for index in runner.unshrunk(&findings, |finding, is_uncertain| is_uncertain && may_repeat(finding.level)) {
            let share = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
            runner.shrink(&mut findings, index, Budget { tries: TRIES, deadline: share }).await;
        }
    };
    watch.guard(work).await;
    runner.client.shut_down().await;
    (runner, findings, trouble)
}

#[cfg(test)]
mod tests;
