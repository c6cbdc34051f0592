//! Tries a reproducer on a fresh server, and says whether it shows the same failure.

use crate::{
    config::Config,
    inside::Launch,
    monitor::Caught,
    run::{
        Author, Dialect, Interpreter,
        history::is_opening,
        reproduce::{Piece, assemble},
        run_experiments,
    },
};
use mcproof_model::{
    Finding, Level,
    rules::{
        app,
        effects::mutation::{IDEMPOTENT, READ_ONLY},
    },
    waits::SLOW_REQUEST,
};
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
    /// The stack of a crash, which tells its cause better than the message that came last.
    stack: Option<String>,
    /// The server of the latest try, kept for cheap tries.
    running: Option<Interpreter>,
    /// The try at hand is on that server, so it makes no experiments, which restart it.
    is_reused: bool,
    requests: u64,

    pub(super) budget: Budget,
    /// How many times the steps are repeated in one try, for a race.
    pub(super) repeats: u64,
    /// Long waits only move the model's clock, and a server that is still running is used again.
    pub(super) is_cheap: bool,
    /// How long the latest try took.
    pub(super) latest_try: Duration,
    /// The finding, as the latest try that had it showed it.
    pub(super) latest_sighting: Option<Caught>,
}

impl Replayer {
    /// For a finding that this interpreter has caught.
    pub fn new(interpreter: &Interpreter, caught: &Caught, budget: Budget) -> Self {
        Self {
            config: interpreter.client.config().clone(),
            dialect: Dialect { launch: Launch::Quick, ..interpreter.dialect() },
            author: interpreter.author,
            finding: caught.finding.clone(),
            is_judged_at_close: caught.was_closing,
            shows_during_steps: false,
            stack: caught.stack(),
            running: None,
            is_reused: false,
            requests: 0,
            budget,
            repeats: 1,
            is_cheap: false,
            latest_try: Duration::ZERO,
            latest_sighting: None,
        }
    }

    /// The requests of all tries so far.
    pub fn requests(&self) -> u64 {
        self.requests
    }

    /// How the server is started for the last try, if that differs from the others. It is for a finding that fails the
    /// run, and has the hook only where nothing else may show it.
    pub(super) fn last_launch(&self) -> Option<Launch> {
        let hooks = self.config.hooks.as_ref().filter(|hooks| hooks.are_loaded())?;
        if !self.config.fail_on.contains(&self.finding.level) {
            None
        } else if self.finding.rule == &app::exceptions::NO_EXCEPTION {
            hooks.have_forked().then_some(Launch::Watched)
        } else {
            Some(Launch::Plain)
        }
    }

    /// The time that a start by the user's own command takes.
    pub(super) fn startup(&self) -> Duration {
        self.dialect.facts.startup.unwrap_or_default()
    }

    /// Like [`Self::shows`], on a fresh server that is started in this way, and with a try of its own.
    pub(super) async fn shows_with(&mut self, launch: Launch, pieces: &[Piece]) -> Result<bool, BudgetSpent> {
        let usual = std::mem::replace(&mut self.dialect.launch, launch);
        self.budget.tries = self.budget.tries.saturating_add(1);
        let outcome = self.shows(pieces).await;

        self.dialect.launch = usual;
        outcome
    }

    /// The steps that a try of these pieces runs.
    pub(super) fn steps(&self, pieces: &[Piece]) -> Vec<Step> {
        let mut steps = assemble(pieces);
        if self.is_cheap {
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

    /// Whether the failure is a crash that is known by its stack.
    pub(super) fn seeks_stack(&self) -> bool {
        self.stack.is_some()
    }

    pub(super) fn is_spent(&self) -> bool {
        self.budget.tries == 0 || Instant::now() >= self.budget.deadline
    }

    pub(super) fn has_running_server(&self) -> bool {
        self.running.is_some()
    }

    pub(super) async fn stop_running_server(&mut self) {
        if let Some(mut interpreter) = self.running.take() {
            interpreter.client.shut_down().await;
            self.requests += interpreter.client.monitor().requests();
        }
    }

    /// Whether a server that has shown the failure can show it again. One that has crashed or jammed cannot.
    fn can_reuse_server(&self) -> bool {
        let rule = self.finding.rule;
        let is_about_things = app::RULES.contains(&rule) || [&READ_ONLY, &IDEMPOTENT].contains(&rule);
        is_about_things && rule != &app::keeps_working::KEEPS_WORKING && rule != &app::leaks::NO_LEAK
    }

    /// Whether the server shows the same failure. It is a fresh one, unless the try is cheap.
    pub(super) async fn shows(&mut self, pieces: &[Piece]) -> Result<bool, BudgetSpent> {
        let began = Instant::now();
        let is_reused = self.is_cheap && self.running.as_mut().is_some_and(Interpreter::start_over);
        self.is_reused = is_reused;
        if self.budget.tries == 0 && !is_reused || began >= self.budget.deadline {
            return Err(BudgetSpent);
        }

        if !is_reused {
            self.budget.tries -= 1;
            self.stop_running_server().await;
        }
        let mut interpreter =
            self.running.take().unwrap_or_else(|| Interpreter::new(self.config.clone(), self.dialect, self.author));

        let mut scenario = Scenario { steps: self.steps(pieces), ..Scenario::default() };
        if self.finding.rule == &app::property::PROPERTY {
            (scenario.name, scenario.for_all) = (self.finding.facet.clone(), Some(Default::default()));
        }
        let is_complete = timeout_at(self.budget.deadline, self.replay(&mut interpreter, &scenario)).await.is_ok();
        if !is_complete || !self.can_reuse_server() {
            interpreter.client.shut_down().await;
        }

        let sighting = self.sighting(&interpreter).cloned();
        if is_complete && self.can_reuse_server() {
            self.running = Some(interpreter);
        } else {
            self.requests += interpreter.client.monitor().requests();
        }
        self.latest_try = began.elapsed();

        match sighting {
            Some(sighting) => {
                self.latest_sighting = Some(sighting);
                Ok(true)
            }
            None if is_complete => Ok(false),
            None => Err(BudgetSpent),
        }
    }

    /// Goes on only for as long as the failure has not shown. How the steps end is of no interest: a crash may be the
    /// very failure that is sought.
    async fn replay(&mut self, interpreter: &mut Interpreter, scenario: &Scenario) {
        let _ = interpreter.run_until(scenario, &|caught| self.is_sought(caught)).await;
        self.shows_during_steps |= self.sighting(interpreter).is_some();
        if !self.shows_during_steps {
            interpreter.end_scenario().await;
        }

        if self.finding.level == Level::Invariant && !self.is_reused && self.sighting(interpreter).is_none() {
            let _ = run_experiments(interpreter).await;
        }
        if self.is_judged_at_close && self.sighting(interpreter).is_none() {
            interpreter.close_all().await;
        }
    }

    fn sighting<'a>(&self, interpreter: &'a Interpreter) -> Option<&'a Caught> {
        interpreter.caught().iter().find(|caught| self.is_sought(caught))
    }

    fn is_sought(&self, caught: &Caught) -> bool {
        caught.finding.has_same_cause(&self.finding) || self.stack.is_some() && caught.stack() == self.stack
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
