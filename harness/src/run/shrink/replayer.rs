//! Tries a reproducer on a fresh server, and says whether it shows the same failure.

use crate::{
    config::Config,
    monitor::Caught,
    run::{
        Author, Dialect, Interpreter,
        history::is_opening,
        reproduce::{Piece, assemble},
        run_experiments,
    },
};
use mcproof_model::{Finding, Level, waits::SLOW_REQUEST};
use mcproof_scenarios::{Operation, Scenario, Step, Time};
use std::{rc::Rc, time::Duration};
use tokio::time::{Instant, timeout_at};

/// What may be spent on one finding. Every try starts a server, which costs as much as a thousand requests.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub tries: u32,
    pub deadline: Instant,
}

#[derive(Debug, PartialEq, Eq)]
pub struct BudgetSpent;

pub struct Replayer {
    config: Rc<Config>,
    dialect: Dialect,
    author: Author,
    finding: Finding,
    /// The finding was made as a connection closed, like those about silence and about what is written at exit.
    is_judged_at_close: bool,
    /// The failure has shown during the steps, so that a try need not wait for what the server may still owe.
    shows_during_steps: bool,
    requests: u64,

    pub(super) budget: Budget,
    /// How many times the steps are repeated in one try, for a race.
    pub(super) repeats: u64,
    /// Long waits only move the model's clock.
    pub(super) skips_waits: bool,
    /// The finding, as the latest try that had it showed it.
    pub(super) latest_sighting: Option<Caught>,
}

impl Replayer {
    /// For a finding that this interpreter has caught.
    pub fn new(interpreter: &Interpreter, caught: &Caught, budget: Budget) -> Self {
        Self {
            config: interpreter.client.config().clone(),
            dialect: interpreter.dialect(),
            author: interpreter.author,
            finding: caught.finding.clone(),
            is_judged_at_close: caught.was_closing,
            shows_during_steps: false,
            requests: 0,
            budget,
            repeats: 1,
            skips_waits: false,
            latest_sighting: None,
        }
    }

    /// The requests of all tries so far.
    pub fn requests(&self) -> u64 {
        self.requests
    }

    /// The steps that a try of these pieces runs.
    pub(super) fn steps(&self, pieces: &[Piece]) -> Vec<Step> {
        let mut steps = assemble(pieces);
        if self.skips_waits {
            steps.iter_mut().for_each(skip_long_waits);
        }

        let opening = steps.iter().take_while(|step| is_opening(step)).count();
        if self.repeats > 1 && opening < steps.len() {
            let mut body = steps.split_off(opening);
            // An id can be used only once.
            body.iter_mut().for_each(forget_ids);
            steps.push(Operation::Repeat { times: self.repeats.into(), steps: body }.into());
        }
        steps
    }

    /// Whether a fresh server shows the same failure.
    pub(super) async fn shows(&mut self, pieces: &[Piece]) -> Result<bool, BudgetSpent> {
        if self.budget.tries == 0 || Instant::now() >= self.budget.deadline {
            return Err(BudgetSpent);
        }
        self.budget.tries -= 1;

        let mut interpreter = Interpreter::new(self.config.clone(), self.dialect, self.author);
        let scenario = Scenario { steps: self.steps(pieces), ..Scenario::default() };
        let is_complete = timeout_at(self.budget.deadline, self.replay(&mut interpreter, &scenario)).await.is_ok();
        interpreter.client.shut_down().await;
        self.requests += interpreter.client.monitor().requests();

        match self.sighting(&interpreter) {
            Some(sighting) => {
                self.latest_sighting = Some(sighting.clone());
                Ok(true)
            }
            None if is_complete => Ok(false),
            None => Err(BudgetSpent),
        }
    }

    /// Goes on only for as long as the failure has not shown. How the steps end is of no interest: a crash may be the
    /// very failure that is sought.
    async fn replay(&mut self, interpreter: &mut Interpreter, scenario: &Scenario) {
        let _ = interpreter.run_until(scenario, &|caught| caught.finding.has_same_cause(&self.finding)).await;
        self.shows_during_steps |= self.sighting(interpreter).is_some();
        if !self.shows_during_steps {
            interpreter.end_scenario().await;
        }

        if self.finding.level == Level::Invariant && self.sighting(interpreter).is_none() {
            let _ = run_experiments(interpreter).await;
        }
        if self.is_judged_at_close && self.sighting(interpreter).is_none() {
            interpreter.close_all().await;
        }
    }

    fn sighting<'a>(&self, interpreter: &'a Interpreter) -> Option<&'a Caught> {
        interpreter.caught().iter().find(|caught| caught.finding.has_same_cause(&self.finding))
    }
}

/// The length of the step, if it is a wait that is worth skipping.
pub fn long_wait(step: &Step) -> Option<Duration> {
    let Operation::Wait { time } = &step.operation else { return None };
    time.known().map(Time::length).filter(|length| *length >= SLOW_REQUEST)
}

fn skip_long_waits(step: &mut Step) {
    if let Some(length) = long_wait(step) {
        step.operation = Operation::Advance { time: Time::from(length).into() };
    }
    step.steps_mut().iter_mut().for_each(skip_long_waits);
}

fn forget_ids(step: &mut Step) {
    step.options.id = None;
    step.steps_mut().iter_mut().for_each(forget_ids);
}
