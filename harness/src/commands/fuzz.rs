//! `mcproof fuzz`: generated sequences in each revision that is wanted, with each failure shrunk to a scenario.

mod clock;

use super::{Watch, begin_report, block_on, end_run_early, finish_report, next_interpreter};
use crate::{
    config::Config,
    files,
    generate::{Generator, View},
    run::{Author, Budget, Dialect, Dialects, Findings, Halt, MAIN, Runner, Unshrunk, conclude, run_experiments},
};
use clock::Clock;
use mcproof_model::{Level, ListKind, Transport};
use mcproof_reports::{Fuzz, Report};
use mcproof_scenarios::Scenario;
use std::{rc::Rc, time::Duration};
use tokio::time::Instant;

/// Tries at shrinking one finding.
const TRIES: u32 = 200;
/// A run that is bounded by steps alone may spend this long on one finding.
const SHRINKING: Duration = Duration::from_secs(20);
/// The steps of the first connection, and the most of any, on stdio and on HTTP. Each lasts twice as long as all
/// before it: early ones try more ways of opening, and later ones keep restarts a small part of the run.
const FIRST_CONNECTION: u64 = 400;
const LONGEST_CONNECTION: [u64; 2] = [400_000, 20_000];
/// How long a sequence waits for its slow calls before it cancels them.
const STRAGGLERS: Duration = Duration::from_millis(40);

#[derive(Clone, Debug)]
pub struct Plan {
    pub seed: u64,
    pub time: Option<Duration>,
    pub steps: Option<u64>,
    pub jobs: usize,
}

/// One server's share of the run.
#[derive(Clone, Copy)]
struct Share {
    seed: u64,
    time: Option<Duration>,
    steps: u64,
}

pub async fn fuzz(config: Config, plan: &Plan, watch: &Watch) -> Result<Report, String> {
    if plan.jobs > 1 && config.url.as_ref().is_some_and(|url| !url.contains("{port}") || !config.is_launched()) {
        return Err("--jobs needs a server of its own for each job: give a command, and {port} in --url".into());
    }
    if plan.jobs > 1 && !config.reset.is_empty() && !config.reset.iter().any(|word| word.contains("{tmp}")) {
        return Err("with --jobs, one job's --reset would wipe another's data: keep the data in {tmp}".into());
    }
    config.scope.left_out(&[])?;
    let (shard, config, began) = (config.scope.shard.unwrap_or_default(), Rc::new(config), Instant::now());
    let mut report =
        Report { fuzz: Some(Fuzz { seed: plan.seed, ..Fuzz::default() }), ..begin_report("fuzz", &config) };
    let saved = saved_reproducers(&config, &mut report.notes);
    // The time is shared out, so all revisions have to be known first.
    let (mut dialects, mut spoken) = (Dialects::new(config.clone(), config.revisions), Vec::new());
    watch.say("connecting".into());
    while let Some(mut runner) = next_interpreter(&mut dialects, watch).await? {
        runner.client.shut_down().await;
        dialects.learn_from(&runner);
        spoken.push((runner.dialect(), runner.client.server_name().map(str::to_owned)));
    }
    for (dialect, name) in &spoken {
        let time = plan.time.map(|time| time / spoken.len() as u32);
        let steps =
            plan.steps.map_or(u64::MAX, |steps| steps.div_ceil((spoken.len() * plan.jobs * shard.count) as u64));
        let seed = plan.seed.wrapping_add((shard.index as u64) << 48);
        let share = |job: usize| Share { seed: seed.wrapping_add((job as u64) << 32), time, steps };
        let jobs = (1..plan.jobs).map(|job| {
            let (config, watch, dialect, share) = ((*config).clone(), watch.clone(), *dialect, share(job));
            let name = name.clone();
            tokio::task::spawn_blocking(move || block_on(campaign(Rc::new(config), dialect, name, share, &watch, &[])))
        });
        let jobs: Vec<_> = jobs.collect();
        report.absorb(campaign(config.clone(), *dialect, name.clone(), share(0), watch, &saved).await);
        for job in jobs {
            report.absorb(job.await.map_err(|error| format!("a job failed: {error}"))??);
        }
    }
    if report.fuzz.as_ref().is_some_and(|fuzz| fuzz.steps == 0) {
        report.ended_early = true;
        report.notes.push("The run ended before its first step. If the server is slow to answer, raise --time.".into());
    }
    dialects.conclude(&mut report);
    Ok(finish_report(report, &config, watch, began))
}

/// The reproducers of earlier runs. They are a head start, so one that cannot be read does not stop the run.
fn saved_reproducers(config: &Config, notes: &mut Vec<String>) -> Vec<(String, Scenario)> {
    let paths = files::scenarios_in(&config.out.join("reproducers")).unwrap_or_else(|why| {
        notes.push(format!("No saved reproducer was replayed: {why}."));
        Vec::new()
    });
    let mut saved = Vec::new();
    for path in paths {
        let name = path.display().to_string();
        match files::scenario(&path) {
            Ok(scenario) => saved.push((name, scenario)),
            Err(_) => notes.push(format!("{name} is not a scenario, and was not replayed. `mcproof replay` says why.")),
        }
    }
    saved
}

/// Fuzzes one server in one revision.
async fn campaign(
    config: Rc<Config>,
    dialect: Dialect,
    name: Option<String>,
    share: Share,
    watch: &Watch,
    saved: &[(String, Scenario)],
) -> Report {
    fastrand::seed(share.seed);
    let clock = Clock::start(share.time, dialect.facts.startup.unwrap_or_default() * 2);
    let mut campaign = Campaign {
        generator: Generator::new(share.seed, config.examples.clone()),
        runner: Runner::new(config, dialect, Author::Mcproof),
        findings: Findings::default(),
        tally: Fuzz::default(),
        share,
        clock: &clock,
        waited: Duration::ZERO,
    };
    campaign.runner.client.set_server_name(name);
    let mut report = Report::default();
    let run = async {
        let outcome = clock.limit(campaign.run(watch, saved)).await;
        campaign.runner.await_stalled().await;
        outcome
    };
    if let Some(Some(Err(Halt::Unreachable(why)))) = watch.guard(run).await {
        end_run_early(&mut report, dialect.revision, &why);
    }
    let Campaign { runner, findings, mut tally, .. } = campaign;
    for ((trigger, reaction), count) in &runner.reactions {
        *tally.transitions.entry(trigger.name().into()).or_default().entry(reaction.name().into()).or_default() +=
            count;
    }
    report.fuzz = Some(tally);
    conclude(runner, findings, &mut report).await;
    report
}

struct Campaign<'a> {
    runner: Runner,
    generator: Generator,
    findings: Findings,
    tally: Fuzz,
    share: Share,
    clock: &'a Clock,
    waited: Duration,
}

impl Campaign<'_> {
    /// What has to be left for closing, for controls, and for confirming the findings that do not fail the gate.
    fn reserve(&self) -> Duration {
        let startup = self.runner.client.facts().startup.unwrap_or_default();
        let controls = if self.runner.client.model().open_inquiries().next().is_some() {
            startup * 4 + Duration::from_secs(1)
        } else {
            Duration::ZERO
        };
        let confirming = (startup * 2 + Duration::from_millis(250)) * self.findings.unshrunk(&self.runner).len() as u32;
        (Duration::from_millis(250) + startup + controls + confirming)
            .min((self.clock.elapsed().saturating_add(self.clock.left())) / 4)
    }

    async fn run(&mut self, watch: &Watch, saved: &[(String, Scenario)]) -> Result<(), Halt> {
        let revision = self.runner.client.revision();
        for (_, scenario) in saved.iter().filter(|(_, scenario)| scenario.revision == Some(revision)) {
            if self.clock.elapsed() < self.clock.left() {
                watch.say(format!("{revision}: replaying saved reproducers"));
                self.runner.start_afresh().await;
                let _ = self.runner.run(scenario).await;
            }
        }
        let mut opened_at = None;
        while self.tally.steps < self.share.steps && self.clock.left() > self.reserve() {
            let requests = self.runner.client.monitor().requests();
            let longest = LONGEST_CONNECTION[usize::from(self.runner.client.transport() != Transport::Stdio)];
            let is_spent =
                opened_at.is_none_or(|at: u64| self.tally.steps - at > (at * 2).clamp(FIRST_CONNECTION, longest));
            opened_at = if is_spent { Some(self.tally.steps) } else { opened_at };
            self.sequence(is_spent).await?;
            if self.tally.sequences.is_multiple_of(4) {
                let (rate, ledger) =
                    (requests as f64 / self.clock.elapsed().as_secs_f64(), self.runner.client.model().ledger());
                watch.say(format!(
                    "{revision}: {requests} requests, {rate:.0}/s, {} rules exercised, {} findings",
                    ledger.exercised(),
                    self.runner.client.monitor().caught().len()
                ));
            }
            if self.shrink(watch, true).await {
                opened_at = None;
            }
        }
        run_experiments(&mut self.runner).await?;
        self.runner.close_all().await;
        self.shrink(watch, false).await;
        Ok(())
    }

    /// Says whether there was anything to shrink. What fails the gate or hangs on history is shrunk at once,
    /// and the rest at the end.
    async fn shrink(&mut self, watch: &Watch, is_midway: bool) -> bool {
        let (config, mut has_shrunk) = (self.runner.client.config().clone(), false);
        let is_due = |finding: &Unshrunk| {
            !is_midway
                || finding.is_uncertain && finding.level != Level::Advice
                || config.fail_on.contains(&finding.level)
        };
        while let Some(finding) = self.findings.unshrunk(&self.runner).into_iter().find(is_due) {
            watch.say(format!("shrinking {}", finding.rule));
            // The findings that are due share the time, and leave some for the run to go on.
            let due = self.findings.unshrunk(&self.runner).into_iter().filter(is_due).count() as u32;
            let time = (self.clock.left() / (2 * due + 1) * 2).min(SHRINKING);
            // A server that is not ours is not crashed again, and one elsewhere is not made to fail again at all.
            let is_loss = finding.level == Level::Robustness;
            let tries = if config.is_launched() || self.runner.client.is_local() && !is_loss { TRIES } else { 0 };
            self.findings.shrink(&mut self.runner, &finding, Budget { tries, deadline: Instant::now() + time }).await;
            has_shrunk = true;
        }
        has_shrunk
    }

    async fn sequence(&mut self, reconnects: bool) -> Result<(), Halt> {
        let reserve = self.reserve();
        let Self { runner, generator, tally, share, waited, clock, .. } = self;
        runner.begin_scenario();
        let opening = async {
            for step in if reconnects { generator.opening(runner.client.revision()) } else { Vec::new() } {
                runner.step(step).await?;
            }
            runner.connection(MAIN).await
        };
        let id = match clock.without(opening).await {
            Err(Halt::Lost { .. }) => return Ok(()),
            id => id?,
        };
        for kind in ListKind::ALL {
            runner.ensure_listed(id, kind).await;
        }
        let sequence = generator.sequence(&View::of(runner, id));
        let known = runner.client.monitor().caught().len();
        // With requests in flight, what the server has said by a given step is a matter of timing. So that a seed
        // repeats, such a sequence is decoded against the state at its start.
        let stride = if sequence.mix.is_concurrent { sequence.choices.len() } else { 1 };
        let outer = sequence.mix.is_concurrent.then(|| runner.begin_group());
        'sequence: for choices in sequence.choices.chunks(stride) {
            let steps = generator.decode(choices, &sequence.mix, &View::of(runner, id));
            for step in steps {
                // A finding ends its sequence, which keeps the reproducer short.
                let is_late = tally.steps.is_multiple_of(32) && clock.left() < reserve;
                if runner.client.monitor().caught().len() > known
                    || runner.client.is_lost(id)
                    || tally.steps >= share.steps
                    || is_late
                {
                    break 'sequence;
                }
                tally.steps += 1;
                runner.step(step).await?;
            }
        }
        runner.cancel_stragglers(STRAGGLERS).await;
        if let Some(outer) = outer {
            runner.end_group(outer).await;
        }
        // Waiting for notifications that do not come may take a small part of the run.
        let may_wait = *waited <= Duration::from_secs(2) + clock.elapsed() / 20;
        runner.allow_long_waits(1);
        let settling = Instant::now();
        if may_wait && !sequence.mix.is_concurrent {
            runner.end_scenario().await;
        } else {
            runner.end_scenario_at_once().await;
        }
        *waited += settling.elapsed();
        for step in generator.closing().into_iter().filter(|_| !runner.client.is_lost(id)).collect::<Vec<_>>() {
            runner.step(step).await?;
        }
        tally.sequences += 1;
        Ok(())
    }
}
