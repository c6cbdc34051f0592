//! Sends the calls of an exercise, for as long as its time and its calls last.

use super::{
    Halt, Interpreter, Lesson,
    references::{Shelf, Thing},
};
use crate::run::{MAIN, Offer};
use mcproof_model::{things::Answer, waits::IN_FLIGHT};
use mcproof_scenarios::Step;
use serde_json::Value;
use std::{collections::BTreeMap, rc::Rc, time::Duration};

/// An exercise ends after the run's time-out or this time, whichever is longer, or after this many calls.
const LEAST_TIME: Duration = Duration::from_secs(20);
const MAX_CALLS: u64 = 3000;
/// The pauses before a look is made again, for as long as the model waits for a view to catch up.
const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(500)];

pub enum Stop {
    /// The calls or the time are used up.
    Enough,
    Halted(Halt),
}

/// Takes the end of a share of the time for no failure, so that the next part gets its own.
pub fn go_on(outcome: Result<(), Stop>) -> Result<(), Stop> {
    if matches!(outcome, Err(Stop::Enough)) { Ok(()) } else { outcome }
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

pub struct Bench<'a> {
    pub interpreter: &'a mut Interpreter,
    /// The allowed tools that do not take long.
    pub tools: Vec<Rc<Offer>>,
    /// With a seed, an exercise takes a random part of its work. Without, it takes all in the most ordinary way.
    pub random: Option<fastrand::Rng>,
    /// The things that calls need beside the one that they are about, by the names of their makers.
    pub(super) supplies: BTreeMap<String, Thing>,
    /// How many of those are being made, each for the one before.
    pub(super) depth: usize,
    calls_left: u64,
    /// When the part at hand has to end, and when the whole exercise has to.
    deadline: Duration,
    end: Duration,
}

/// A call that is ready to be made.
#[derive(Clone)]
pub struct Call {
    pub offer: Rc<Offer>,
    pub arguments: Value,
}

impl Call {
    pub fn step(&self) -> Step {
        Step::call(self.offer.subject()).with_arguments(self.arguments.clone())
    }
}

impl<'a> Bench<'a> {
    pub fn new(interpreter: &'a mut Interpreter, seed: Option<u64>, limit: Option<u64>) -> Self {
        let (client, inventory) = (&interpreter.client, &interpreter.inventory);
        let is_usable = |offer: &&Rc<Offer>| {
            // A call that has only ever failed may have been slow behind others, which `send` finds out.
            let has_been_slow = inventory.latency(&offer.name).is_some() && !inventory.is_quick(&offer.name);
            let is_slow = has_been_slow && inventory.is_surely_slow(&offer.name)
                || interpreter.lessons.get(&offer.name).is_some_and(Lesson::is_slow);
            !is_slow && !client.model().asks_for_input(&offer.name)
        };

        let end = client.now() + client.config().timeout.max(LEAST_TIME);
        Self {
            tools: inventory.tools.iter().filter(is_usable).cloned().collect(),
            random: seed.map(fastrand::Rng::with_seed),
            supplies: BTreeMap::new(),
            depth: 0,
            calls_left: limit.unwrap_or(MAX_CALLS),
            deadline: end,
            end,
            interpreter,
        }
    }

    pub fn shelf(&self) -> Shelf<'_> {
        Shelf { tools: &self.tools, lessons: &self.interpreter.lessons }
    }

    pub fn lesson(&mut self, offer: &Offer) -> &mut Lesson {
        self.interpreter.lessons.entry(offer.name.clone()).or_default()
    }

    /// A number below the limit. It is 0 in an exercise without a seed.
    pub fn choose(&mut self, limit: usize) -> usize {
        self.random.as_mut().map_or(0, |random| random.usize(..limit.max(1)))
    }

    /// Gives the work that follows an equal share of the time that is left, where so many parts of it remain.
    pub fn share_time(&mut self, parts: usize) {
        let now = self.interpreter.client.now();
        self.deadline = now + self.end.saturating_sub(now) / parts.max(1) as u32;
    }

    pub async fn step(&mut self, step: Step) -> Result<(), Stop> {
        if self.calls_left == 0 || self.interpreter.client.now() > self.deadline {
            return Err(Stop::Enough);
        }
        self.calls_left -= 1;
        Ok(Box::pin(self.interpreter.step(step)).await?)
    }

    /// Sends the steps, all in flight together, and returns the answers of those that were sent.
    pub async fn ask_together(&mut self, steps: Vec<Step>) -> Result<Vec<Answer>, Stop> {
        let group = if steps.len() > 1 { Some(self.interpreter.begin_group()) } else { None };
        self.interpreter.asked = Some(Vec::new());

        let mut outcome = Ok(());
        for step in steps {
            if outcome.is_ok() {
                outcome = self.step(step).await;
            }
        }

        let asked = self.interpreter.asked.take().unwrap_or_default();
        if let Some(group) = group {
            self.interpreter.end_group(group).await;
        }
        let responses: Vec<_> =
            asked.into_iter().map(|operation| self.interpreter.client.take_reply(operation)).collect();
        outcome.map(|()| responses.iter().filter(|response| !response.is_null()).map(Answer::of).collect())
    }

    pub async fn ask(&mut self, step: Step) -> Result<Option<Answer>, Stop> {
        Ok(self.ask_together(vec![step]).await?.pop())
    }

    pub async fn send(&mut self, call: &Call) -> Result<Option<Answer>, Stop> {
        let began = self.interpreter.client.now();
        let answer = self.ask(call.step()).await?;
        if self.interpreter.client.now() - began >= IN_FLIGHT {
            self.lesson(&call.offer).slow_calls += 1;
            if self.lesson(&call.offer).is_slow() {
                self.tools.retain(|offer| offer.name != call.offer.name);
            }
        }

        if let Some(answer) = &answer {
            let lesson = self.lesson(&call.offer);
            let kept = if answer.is_served() { &mut lesson.accepted } else { &mut lesson.refused };
            *kept = Some(call.arguments.clone());
        }
        Ok(answer)
    }

    /// Sends again what the model has a question about, until it has none or the server has had its time.
    pub async fn look_again(&mut self) -> Result<(), Stop> {
        for round in 0..=PAUSES.len() {
            let Interpreter { client, history, connections, .. } = &*self.interpreter;
            let due: Vec<_> = connections.id_of(MAIN).into_iter().flat_map(|id| client.model().looks_due(id)).collect();
            let Some(last) = due.iter().map(|(_, at)| *at).max() else { break };

            let records = due.iter().filter_map(|(request, _)| history.get(client.monitor().position_of(*request)?));
            let steps: Vec<_> = records.map(|record| record.step.clone().on(&*record.connection)).collect();
            let pause = PAUSES.get(round).copied().unwrap_or(last.saturating_sub(client.now()) + PAUSES[0]);

            // The time that a question takes is not the exercise's.
            self.deadline += pause;
            self.end += pause;
            self.calls_left += 1 + steps.len() as u64;
            self.step(Step::wait(Duration::from_millis(pause.as_millis() as u64))).await?;
            for step in steps {
                self.step(step).await?;
            }
        }
        Ok(())
    }
}
