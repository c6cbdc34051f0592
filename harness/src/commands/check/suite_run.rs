//! Runs built-in scenarios in one revision, on one model.

use super::Idle;
use crate::{
    commands::{Watch, end_run_early},
    run::{Budget, Findings, Halt, Interpreter, MAIN, conclude, run_experiments, trace_origins},
};
use mcproof_model::Level;
use mcproof_reports::Report;
use mcproof_scenarios::{
    Scenario, Verb,
    suite::{self, BuiltIn},
};
use std::time::Duration;
use tokio::time::Instant;

/// What one run may spend on making its reproducers short, and the tries for one of them.
const SHRINKING_PER_RUN: Duration = Duration::from_secs(25);
const TRIES_PER_UNCERTAIN_FINDING: u32 = 14;

pub struct SuiteRun {
    pub interpreter: Interpreter,
    findings: Findings,
    pub idle: Vec<Idle>,
    /// Why the server could not be reached, if that cut a stage short.
    pub unreachable: Option<String>,
}

impl SuiteRun {
    pub fn new(mut interpreter: Interpreter) -> Self {
        interpreter.inventory.note_reads();
        Self { interpreter, findings: Findings::default(), idle: Vec::new(), unreachable: None }
    }

    /// Runs until it is done or the user interrupts, and stops the server.
    pub async fn perform(interpreter: Interpreter, watch: &Watch, is_picked: impl Fn(&BuiltIn) -> bool) -> Self {
        let mut run = Self::new(interpreter);

        let work = async {
            for (number, stage) in suite::STAGES.iter().enumerate() {
                run.play(stage.iter().filter(|built_in| is_picked(built_in)), watch).await;
                if number == 0 {
                    run.change_roots_early(&is_picked).await;
                }
                run.interpreter.close_all().await;
            }
            run.finish(watch).await;
        };
        watch.guard(work).await;

        run.interpreter.client.shut_down().await;
        run
    }

    /// Runs scenarios one after the other. A distant server gets those that are free of order all at once.
    pub async fn play(&mut self, scenarios: impl IntoIterator<Item = &'static BuiltIn>, watch: &Watch) {
        let is_distant = self.interpreter.client.facts().is_distant;
        let scenarios: Vec<_> = scenarios.into_iter().collect();
        let overlaps = |built_in: &BuiltIn| is_distant && built_in.is_order_free();

        for chunk in scenarios.chunk_by(|first, second| overlaps(first) && overlaps(second)) {
            let outcome = if overlaps(chunk[0]) {
                self.play_at_once(chunk, watch).await
            } else {
                self.play_one(chunk[0], watch).await
            };
            if let Err(why) = outcome {
                self.unreachable = Some(why);
                return;
            }
        }
    }

    async fn play_one(&mut self, built_in: &BuiltIn, watch: &Watch) -> Result<(), String> {
        let first_step = self.interpreter.history().next_position();
        let first_finding = self.interpreter.caught().len();

        let outcome = self.interpreter.run(&self.announce(built_in, watch)).await;
        let result = self.note_outcome(built_in, outcome, first_step);
        trace_origins(&mut self.interpreter, first_finding).await;
        result
    }

    async fn play_at_once(&mut self, scenarios: &[&BuiltIn], watch: &Watch) -> Result<(), String> {
        let idle_before = self.idle.len();
        let group = self.interpreter.begin_group();
        let mut result = Ok(());
        for built_in in scenarios {
            let first_step = self.interpreter.history().next_position();
            let outcome = self.interpreter.run_until(&self.announce(built_in, watch), &|_| false).await;

            result = self.note_outcome(built_in, outcome, first_step);
            if result.is_err() {
                break;
            }
        }
        self.interpreter.end_group(group).await;

        // One check for life stands for those that would have followed each odd request.
        let has_worked = self.idle.len() - idle_before < scenarios.len();
        if result.is_ok() && has_worked {
            self.interpreter.check_for_life().await;
        }
        self.interpreter.end_scenario().await;

        // No step may follow that would find the client locked out.
        match self.interpreter.client.lockout() {
            Some(reason) => Err(reason.into()),
            None => result,
        }
    }

    /// If the server has asked for roots during the first stage, `server/roots` needs no connection and no wait of its
    /// own. It finds nothing left to do when its turn comes.
    pub async fn change_roots_early(&mut self, is_picked: impl Fn(&BuiltIn) -> bool) {
        let Some(roots) = suite::all().find(|built_in| built_in.path == "server/roots" && is_picked(built_in)) else {
            return;
        };
        let interpreter = &mut self.interpreter;
        if interpreter.usable_connection(MAIN).is_none() {
            return;
        }

        // With no steps, the scenario only tests its requirements.
        let Scenario { requires, steps, .. } = roots.scenario();
        if interpreter.run_until(&Scenario { requires, ..Scenario::default() }, &|_| false).await.is_err() {
            return;
        }

        // If a step fails, so will the scenario in its turn.
        let after_wait = steps.iter().position(|step| step.verb() == Verb::Wait).map_or(0, |wait| wait + 1);
        let _ = interpreter.steps(&steps[after_wait..]).await;
    }

    fn announce(&self, built_in: &BuiltIn, watch: &Watch) -> Scenario {
        let scenario = built_in.scenario();
        watch.say(format!("{}: {}", self.interpreter.client.revision(), scenario.name));
        scenario
    }

    /// The error says why the server could not be reached.
    fn note_outcome(&mut self, built_in: &BuiltIn, outcome: Result<(), Halt>, first_step: usize) -> Result<(), String> {
        if let Err(Halt::Skipped(requirement)) = &outcome {
            self.idle.push((built_in.path, format!("it requires `{requirement}`")));
        } else if !self.interpreter.history().has_work_since(first_step) {
            self.idle.push((built_in.path, "the server has nothing for it to use".into()));
        }

        if let Err(Halt::Unreachable(why)) = outcome { Err(why) } else { Ok(()) }
    }

    /// Decides what the scenarios have left open. Nothing else may be using the server's data meanwhile.
    pub async fn finish(&mut self, watch: &Watch) {
        let revision = self.interpreter.client.revision();

        // An experiment that cannot be finished leaves its rule undecided, and the run goes on.
        watch.say(format!("{revision}: control experiments"));
        let _ = run_experiments(&mut self.interpreter).await;
        self.interpreter.close_all().await;

        watch.say(format!("{revision}: shortening reproducers"));
        self.shrink_uncertain_findings().await;
    }

    /// Adds the run to the report.
    pub async fn conclude(self, report: &mut Report) {
        if let Some(why) = &self.unreachable {
            end_run_early(report, self.interpreter.client.revision(), why);
        }
        conclude(self.interpreter, self.findings, report).await;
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
