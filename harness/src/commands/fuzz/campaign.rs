//! Fuzzes one server in one revision: runs generated sequences, and shrinks what they find.

use super::{STRAGGLER_PATIENCE, clock::Clock, interlude, lease::Lease};
use crate::{
    client::Client,
    commands::{Watch, end_run_early},
    config::Config,
    generate::{Generator, Sequence, View},
    monitor::Caught,
    run::{
        Author, Budget, Dialect, Findings, Guide, Halt, Interpreter, MAIN, Settling, Unshrunk, conclude,
        run_experiments, trace_origins,
    },
};
use mcproof_model::{ConnectionId, Level, ListKind, rules::app::property::PROPERTY};
use mcproof_reports::{Fuzz, Report};
use mcproof_scenarios::{Operation, Scenario, Step, Time};
use std::{rc::Rc, time::Duration};
use tokio::time::Instant;

/// The most that is spent on shrinking one finding.
const TRIES_PER_FINDING: u32 = 200;
const SHRINKING_PER_FINDING: Duration = Duration::from_secs(20);

/// Waiting for notifications that do not come may take this long, and beyond that one part in so many of the run.
const SETTLING_ALLOWANCE: Duration = Duration::from_secs(2);
const SETTLING_ONE_PART_IN: u32 = 20;

/// What is kept back for the end of the run, beside the time that the server takes to start: for closing, for control
/// experiments, and for confirming one finding.
const RESERVE_FOR_CLOSING: Duration = Duration::from_millis(250);
const RESERVE_FOR_EXPERIMENTS: Duration = Duration::from_secs(1);
const RESERVE_PER_FINDING: Duration = Duration::from_millis(250);

const STEPS_PER_CLOCK_READING: u64 = 32;
const PROGRESS_PERIOD: Duration = Duration::from_millis(100);

/// One campaign's share of the run.
#[derive(Clone)]
pub struct Assignment {
    pub dialect: Dialect,
    pub server_name: Option<String>,
    pub seed: u64,
    pub time: Option<Duration>,
    pub steps: u64,
    /// The user's properties, which are run between the sequences.
    pub properties: Vec<Scenario>,
    pub is_guided: bool,
}

pub async fn run(config: Rc<Config>, assignment: Assignment, watch: &Watch, saved: &[Scenario]) -> Report {
    let Assignment { dialect, server_name, seed, time, steps, properties, is_guided } = assignment;
    fastrand::seed(seed);
    let clock = Clock::start(time, dialect.facts.startup.unwrap_or_default() * 2);
    let hooks = config.hooks.clone().filter(|hooks| is_guided && hooks.are_loaded());
    let mut campaign = Campaign {
        guide: hooks.map(|hooks| Guide::new(hooks, &config.out, seed)),
        generator: Generator::new(seed, config.examples.clone()),
        interpreter: Interpreter::new(config, dialect, Author::Mcproof),
        findings: Findings::default(),
        tally: Fuzz::default(),
        max_steps: steps,
        properties,
        lease: None,
        interlude_steps: 0,
        time_settling: Duration::ZERO,
        clock: &clock,
        watch,
    };
    campaign.interpreter.client.set_server_name(server_name);

    let work = async {
        let outcome = clock.limit(campaign.fuzz(saved)).await;
        campaign.interpreter.await_stalled().await;
        outcome
    };
    let mut report = Report::default();
    if let Some(Err(Halt::Unreachable(why))) = watch.guard(work).await.flatten() {
        end_run_early(&mut report, dialect.revision, &why);
    }

    let Campaign { interpreter, findings, mut tally, guide, .. } = campaign;
    report.notes.extend(guide.into_iter().flat_map(Guide::into_notes));
    for ((trigger, reaction), count) in &interpreter.reactions {
        let reactions = tally.transitions.entry(trigger.name().into()).or_default();
        *reactions.entry(reaction.name().into()).or_default() += count;
    }
    report.fuzz = Some(tally);
    conclude(interpreter, findings, &mut report).await;
    report
}

struct Campaign<'a> {
    interpreter: Interpreter,
    generator: Generator,
    guide: Option<Guide>,
    findings: Findings,
    tally: Fuzz,
    max_steps: u64,
    properties: Vec<Scenario>,
    /// That of the main connection, if it is open.
    lease: Option<Lease>,
    /// The steps that have only passed the time in the present sequence.
    interlude_steps: u64,
    /// The time that has gone into the ends of sequences.
    time_settling: Duration,
    clock: &'a Clock,
    watch: &'a Watch,
}

impl Campaign<'_> {
    async fn fuzz(&mut self, saved: &[Scenario]) -> Result<(), Halt> {
        self.replay_saved(saved).await;

        // What fails the gate or depends on earlier steps is shrunk at once, and the rest at the end.
        let config = self.interpreter.client.config().clone();
        let is_urgent = |finding: &Unshrunk| {
            config.fail_on.contains(&finding.level) || (finding.is_uncertain && finding.level != Level::Advice)
        };

        let mut progress_shown = Instant::now();
        while self.tally.steps < self.max_steps && self.clock.left() > self.reserve() {
            let (steps_before, first_finding) = (self.tally.steps, self.interpreter.caught().len());
            self.sequence().await?;
            trace_origins(&mut self.interpreter, first_finding).await;
            self.test_own_code().await?;
            let own_steps = self.tally.steps - steps_before - std::mem::take(&mut self.interlude_steps);
            self.follow_coverage(own_steps).await?;
            if progress_shown.elapsed() >= PROGRESS_PERIOD {
                progress_shown = Instant::now();
                self.show_progress();
            }
            self.shrink(is_urgent).await;
        }

        run_experiments(&mut self.interpreter).await?;
        self.interpreter.close_all().await;
        self.shrink(|_| true).await;
        Ok(())
    }

    /// Replays the reproducers of this revision, in at most the first half of the time.
    async fn replay_saved(&mut self, saved: &[Scenario]) {
        let revision = self.interpreter.client.revision();
        for scenario in saved.iter().filter(|scenario| scenario.revision == Some(revision)) {
            if self.clock.elapsed() >= self.clock.left() {
                break;
            }
            self.watch.say(format!("{revision}: replaying saved reproducers"));
            self.interpreter.start_afresh().await;

            // Only what the model finds counts, and not how the scenario ends.
            let _ = self.interpreter.run(scenario).await;
        }
    }

    /// The time that has to be left for the end of the run. It is never more than a quarter of the whole.
    fn reserve(&self) -> Duration {
        let client = &self.interpreter.client;
        let startup = client.facts().startup.unwrap_or_default();
        let unshrunk = self.findings.unshrunk(&self.interpreter).len() as u32;

        let mut reserve = RESERVE_FOR_CLOSING + startup;
        reserve += (RESERVE_PER_FINDING + startup * 2) * unshrunk;
        if client.model().open_inquiries().next().is_some() {
            reserve += RESERVE_FOR_EXPERIMENTS + startup * 4;
        }

        let whole = self.clock.elapsed().saturating_add(self.clock.left());
        reserve.min(whole / 4)
    }

    fn show_progress(&self) {
        let client = &self.interpreter.client;
        let requests = client.monitor().requests();
        let rate = requests as f64 / self.clock.elapsed().as_secs_f64();

        let coverage = client.config().hooks.as_ref().map(|hooks| hooks.code().coverage()).unwrap_or_default();
        let lines = if coverage.is_empty() { String::new() } else { coverage.summary() + ", " };

        self.watch.say(format!(
            "{}: {requests} requests, {rate:.0}/s, {lines}{} rules exercised, {} findings",
            client.revision(),
            client.model().ledger().exercised(),
            self.interpreter.caught().len()
        ));
    }

    async fn shrink(&mut self, is_due: impl Fn(&Unshrunk) -> bool) {
        loop {
            let mut due = self.findings.unshrunk(&self.interpreter);
            due.retain(&is_due);
            let Some(finding) = due.first() else { return };
            self.watch.say(format!("shrinking {}", finding.rule));

            // The findings that are due share the time, and leave half a share for the run to go on.
            let share = self.clock.left() / (2 * due.len() as u32 + 1) * 2;
            let least = if finding.needs_confirmation { self.interpreter.time_to_confirm() } else { Duration::ZERO };
            let deadline = Instant::now() + share.min(SHRINKING_PER_FINDING).max(least.min(self.clock.left() / 10 * 9));

            // A server that is not ours is not crashed again, and one elsewhere is not made to fail again at all.
            let client = &self.interpreter.client;
            let may_repeat = client.config().is_launched() || (client.is_local() && finding.level != Level::Robustness);
            let tries = if may_repeat { TRIES_PER_FINDING } else { 0 };

            self.findings.shrink(&mut self.interpreter, finding, Budget { tries, deadline }).await;
            self.lease = None;
        }
    }

    /// Draws one sequence and runs it.
    async fn sequence(&mut self) -> Result<(), Halt> {
        let reserve = self.reserve();
        self.interpreter.begin_scenario();

        let clock = self.clock;
        let id = match clock.pause_during(self.connect()).await {
            // The crash is a finding, and the next sequence tries again.
            Err(Halt::Lost { .. }) => return Ok(()),
            connected => connected?,
        };
        for kind in ListKind::ALL {
            self.interpreter.ensure_listed(id, kind).await;
        }

        let sequence = self.generator.sequence(&View::of(&self.interpreter, id));
        let is_concurrent = sequence.mix.is_concurrent;
        let group = if is_concurrent { Some(self.interpreter.begin_group()) } else { None };
        self.take_steps(&sequence, id, reserve).await?;
        self.interpreter.cancel_stragglers(STRAGGLER_PATIENCE).await;
        if let Some(group) = group {
            self.interpreter.end_group(group).await;
        }

        self.end_sequence(id, is_concurrent).await
    }

    /// Between two sequences, runs the user's properties, and now and then an exercise.
    async fn test_own_code(&mut self) -> Result<(), Halt> {
        let first_step = self.interpreter.history().next_position();
        let steps_left = self.max_steps - self.tally.steps;
        let inventory = &self.interpreter.inventory;
        if steps_left == 0 || self.clock.left() <= self.reserve() || self.interpreter.usable_connection(MAIN).is_none()
        {
            return Ok(());
        }

        for step in self.generator.exercises(inventory, steps_left) {
            self.interpreter.begin_scenario();
            self.interpreter.step(step).await?;
        }

        let revision = self.interpreter.client.revision();
        for property in self.properties.iter().filter(|property| property.revision.is_none_or(|only| only == revision))
        {
            let has_failed =
                |caught: &Caught| caught.finding.rule == &PROPERTY && caught.finding.facet == property.name;
            if self.interpreter.caught().iter().any(has_failed) {
                continue;
            }

            // A failure is a finding, and the run goes on.
            if let Err(halt @ Halt::Unreachable(_)) =
                self.interpreter.check_property(property, self.generator.seed()).await
            {
                return Err(halt);
            }
            self.interpreter.end_scenario_at_once().await;
        }

        self.count_steps_since(first_step);
        Ok(())
    }

    /// Gives the guide its share, for so many steps that the fuzzer has taken by itself.
    async fn follow_coverage(&mut self, steps: u64) -> Result<(), Halt> {
        let (clock, reserve) = (self.clock, self.reserve());
        let Some(guide) = &mut self.guide else { return Ok(()) };
        let first_step = self.interpreter.history().next_position();

        guide.earn(steps);
        guide.take_turn(&mut self.interpreter, self.max_steps - self.tally.steps, || clock.left() <= reserve).await?;
        self.count_steps_since(first_step);
        Ok(())
    }

    fn count_steps_since(&mut self, first_step: usize) -> u64 {
        let steps = (self.interpreter.history().next_position() - first_step) as u64;
        self.tally.steps = self.max_steps.min(self.tally.steps + steps);
        steps
    }

    /// The main connection, which is opened in a new way once it has had its share of steps.
    async fn connect(&mut self) -> Result<ConnectionId, Halt> {
        if self.lease.as_ref().is_none_or(|lease| lease.is_over(self.tally.steps, self.is_repeatable())) {
            let began = Instant::now();
            let opening = self.generator.opening(self.interpreter.client.revision());
            let outcome = self.interpreter.steps(&opening).await;

            self.lease = Some(Lease::new(self.interpreter.client.transport(), self.tally.steps, began));
            outcome?;
        }
        self.interpreter.connection(MAIN).await
    }

    async fn take_steps(&mut self, sequence: &Sequence, id: ConnectionId, reserve: Duration) -> Result<(), Halt> {
        let findings_before = self.interpreter.caught().len();

        // With requests in flight, what the server has said by a given step is a matter of timing. So that a seed
        // repeats, such a sequence is decoded all at once, against the state at its start.
        let decoded_at_once = if sequence.mix.is_concurrent { sequence.choices.len() } else { 1 };
        for choices in sequence.choices.chunks(decoded_at_once) {
            for step in self.generator.decode(choices, &sequence.mix, &View::of(&self.interpreter, id)) {
                // A finding ends its sequence, which keeps the reproducer short.
                let has_found = self.interpreter.caught().len() > findings_before;
                let is_late = self.tally.steps.is_multiple_of(STEPS_PER_CLOCK_READING) && self.clock.left() < reserve;
                if has_found || is_late || self.tally.steps >= self.max_steps || self.interpreter.client.is_lost(id) {
                    return Ok(());
                }

                self.tally.steps += 1;
                self.take_step(step, id).await?;
            }
        }
        Ok(())
    }

    async fn take_step(&mut self, step: Step, id: ConnectionId) -> Result<(), Halt> {
        let Operation::Wait { time } = &step.operation else { return self.interpreter.step(step).await };
        let (time, began) = (time.known().map_or(Duration::ZERO, Time::length), self.interpreter.client.now());

        Box::pin(self.pass_time(id, began + time, |_| true)).await?;
        self.interpreter.finish_wait(time, self.interpreter.client.now() - began, id).await;
        Ok(())
    }

    /// In a run that is bounded by its steps, no choice depends on the clock, so that its seed repeats.
    fn is_repeatable(&self) -> bool {
        self.max_steps < u64::MAX
    }

    async fn pass_time(
        &mut self,
        id: ConnectionId,
        end: Duration,
        is_waiting: impl Fn(&Client) -> bool,
    ) -> Result<(), Halt> {
        if self.is_repeatable() {
            return Ok(());
        }

        let first_step = self.interpreter.history().next_position();
        let (clock, reserve) = (self.clock, self.reserve());
        let goes_on = |client: &Client| clock.left() > reserve && is_waiting(client);

        interlude::play(&mut self.interpreter, &mut self.generator, id, end, goes_on).await?;
        self.interlude_steps += self.count_steps_since(first_step);
        Ok(())
    }

    /// Follows up what the model has questions about, on each connection.
    async fn settle(&mut self, main: ConnectionId) -> Result<(), Halt> {
        self.interpreter.allow_long_waits(1);
        for id in self.interpreter.connection_ids() {
            let mut settling = Settling::begin(&mut self.interpreter, id).await;
            while let Some(question) = settling.next_question(&self.interpreter) {
                self.pass_time(main, question.due, |client| question.is_open(client)).await?;
                settling.follow_up(&mut self.interpreter, question).await;
            }
        }
        Ok(())
    }

    async fn end_sequence(&mut self, id: ConnectionId, is_concurrent: bool) -> Result<(), Halt> {
        let may_settle = self.time_settling <= SETTLING_ALLOWANCE + self.clock.elapsed() / SETTLING_ONE_PART_IN;
        let began = Instant::now();
        if may_settle && !is_concurrent {
            self.settle(id).await?;
        }
        self.interpreter.end_scenario_at_once().await;
        self.time_settling += began.elapsed();

        let closing = self.generator.closing();
        if !self.interpreter.client.is_lost(id) {
            self.interpreter.steps(&closing).await?;
        }
        self.tally.sequences += 1;
        Ok(())
    }
}
