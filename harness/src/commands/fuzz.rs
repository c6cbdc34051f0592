//! `mcproof fuzz`: generated sequences in each revision that is wanted, with each failure shrunk to a scenario.
//!
//! This module shares the work out. A [`campaign`] fuzzes one server in one revision.

mod campaign;
mod clock;
mod interlude;
mod lease;

use super::{Watch, begin_report, block_on, end_early, finish_report, next_interpreter};
use crate::{Error, config::Config, files, run::Dialects};
use campaign::Assignment;
use mcproof_reports::{Fuzz, Report};
use mcproof_scenarios::Scenario;
use std::{rc::Rc, time::Duration};
use tokio::{task::spawn_blocking, time::Instant};

/// Each shard and each job adds its number to the seed at this bit, so that no two draw the same sequences.
const SHARD_SEED_BIT: u32 = 48;
const JOB_SEED_BIT: u32 = 32;

/// How long a sequence waits for its slow calls before it cancels them.
const STRAGGLER_PATIENCE: Duration = Duration::from_millis(40);

#[derive(Clone, Debug)]
pub struct Plan {
    pub seed: u64,
    pub time: Option<Duration>,
    pub steps: Option<u64>,
    pub jobs: usize,
    pub properties: Vec<Scenario>,
    /// Coverage guides the fuzzer, where a hook reports it.
    pub is_guided: bool,
}

pub async fn fuzz(config: Config, plan: &Plan, watch: &Watch) -> Result<Report, Error> {
    if plan.jobs > 1 {
        check_that_jobs_are_independent(&config)?;
    }
    // There is no scenario to leave out, but this checks the patterns.
    config.scope.left_out(&[])?;

    let began = Instant::now();
    let config = Rc::new(config);
    let mut report = begin_report("fuzz", &config);
    report.fuzz = Some(Fuzz { seed: plan.seed, ..Fuzz::default() });
    let saved = saved_reproducers(&config, &mut report.notes);

    // The time is shared out, so all revisions have to be known first.
    let mut dialects = Dialects::new(config.clone(), config.revisions);
    let mut spoken = Vec::new();
    watch.say("connecting".into());
    while let Some(mut interpreter) = next_interpreter(&mut dialects, watch).await? {
        interpreter.client.shut_down().await;
        dialects.learn_from(&interpreter);
        spoken.push((interpreter.dialect(), interpreter.client.server_name().map(str::to_owned)));
    }

    let shard = config.scope.shard.unwrap_or_default();
    let revisions = spoken.len();
    for (dialect, server_name) in spoken {
        let first_job = Assignment {
            dialect,
            server_name,
            properties: plan.properties.clone(),
            is_guided: plan.is_guided,
            seed: plan.seed.wrapping_add((shard.index as u64) << SHARD_SEED_BIT),
            time: plan.time.map(|time| time / revisions as u32),
            steps: plan.steps.map_or(u64::MAX, |steps| steps.div_ceil((revisions * plan.jobs * shard.count) as u64)),
        };
        run_jobs(&config, first_job, plan.jobs, watch, &saved, &mut report).await?;
    }

    if report.fuzz.as_ref().is_some_and(|fuzz| fuzz.steps == 0) {
        let note = "The run ended before its first step. If the server is slow to answer, raise --time.";
        end_early(&mut report, note.into());
    }
    dialects.conclude(&mut report);
    Ok(finish_report(report, &config, watch, began))
}

fn check_that_jobs_are_independent(config: &Config) -> Result<(), Error> {
    if config.url.as_ref().is_some_and(|url| !url.contains("{port}") || !config.is_launched()) {
        return Err(Error::Usage(
            "--jobs needs a server of its own for each job: give a command, and {port} in --url".into(),
        ));
    }
    if !config.reset.is_empty() && !config.reset.iter().any(|word| word.contains("{tmp}")) {
        return Err(Error::Usage(
            "with --jobs, one job's --reset would wipe another's data: keep the data in {tmp}".into(),
        ));
    }
    Ok(())
}

/// Runs the first job here, and each of the others on a thread of its own. Only the first replays saved reproducers.
async fn run_jobs(
    config: &Rc<Config>,
    first_job: Assignment,
    jobs: usize,
    watch: &Watch,
    saved: &[Scenario],
    report: &mut Report,
) -> Result<(), Error> {
    let mut threads = Vec::new();
    for job in 1..jobs as u64 {
        let assignment = Assignment { seed: first_job.seed.wrapping_add(job << JOB_SEED_BIT), ..first_job.clone() };
        let config = Config::clone(config);
        let watch = watch.clone();
        threads.push(spawn_blocking(move || block_on(campaign::run(Rc::new(config), assignment, &watch, &[]))));
    }

    report.absorb(campaign::run(config.clone(), first_job, watch, saved).await);
    for thread in threads {
        report.absorb(thread.await.map_err(|error| Error::Internal(format!("a job failed: {error}")))??);
    }
    Ok(())
}

/// The reproducers of earlier runs. They are a head start, so one that cannot be read does not stop the run.
fn saved_reproducers(config: &Config, notes: &mut Vec<String>) -> Vec<Scenario> {
    let paths = files::scenarios_in(&config.out.join("reproducers")).unwrap_or_else(|why| {
        notes.push(format!("No saved reproducer was replayed: {why}."));
        Vec::new()
    });

    let mut saved = Vec::new();
    for path in paths {
        match files::scenario(&path) {
            Ok(scenario) => saved.push(scenario),
            Err(_) => {
                let name = path.display();
                notes.push(format!("{name} is not a scenario, and was not replayed. `mcproof replay` says why."));
            }
        }
    }
    saved
}
