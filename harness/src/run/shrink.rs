//! Makes a reproducer short: drops steps, then simplifies values, keeping the same failure on a fresh server.

use super::{
    Author, Dialect, Runner,
    assemble::assemble,
    reproduce::{Lead, Piece},
};
use crate::run::untyped::Step;
use crate::{config::Config, monitor::Caught};
use mcproof_model::{Finding, Level, waits::SLOW_REQUEST};
use mcproof_reports::Confirmation;
use mcproof_scenarios::{Key, Scenario, Verb};
use serde_json::Value;
use std::{collections::BTreeSet, rc::Rc};
use tokio::time::Instant;

/// How often a candidate that did not show a race at once is run in one go, and tried in the end.
const REPEATS: u64 = 100;
const RACE_TRIES: u32 = 3;
/// So few steps are dropped one by one as quickly as by kind.
const FEW: usize = 10;

/// Every try starts a server, which costs as much as a thousand requests.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub tries: u32,
    pub deadline: Instant,
}

pub struct Shrunk {
    pub steps: Vec<Step>,
    /// The finding as the shortest scenario showed it.
    pub caught: Option<Caught>,
    pub confirmed: Option<Confirmation>,
}

pub struct Shrinker<'a> {
    pub config: &'a Rc<Config>,
    pub dialect: Dialect,
    pub author: Author,
    pub finding: &'a Finding,
    pub is_judged_at_close: bool,
    pub budget: Budget,
    pub requests: u64,
    pub caught: Option<Caught>,
    /// How many times the steps are repeated, for a race.
    pub repeats: u64,
    /// Waits only move the model's clock.
    pub is_hurried: bool,
    /// The failure has shown during the steps, so that a try need not wait for what the server may still owe.
    pub is_prompt: bool,
}

impl Shrinker<'_> {
    fn steps(&self, pieces: &[Piece]) -> Vec<Step> {
        let mut steps = assemble(pieces);
        if self.is_hurried {
            steps.iter_mut().for_each(hurry);
        }
        let setup = steps.iter().take_while(|step| matches!(step.verb, Verb::Connect | Verb::Initialize)).count();
        if self.repeats > 1 && setup < steps.len() {
            let mut body = steps.split_off(setup);
            // An id can be used only once.
            body.iter_mut().for_each(forget_ids);
            steps.push(Step::new(Verb::Repeat, self.repeats).around(body));
        }
        steps
    }

    /// Whether a fresh server shows the same failure. `None` once the budget is spent.
    async fn shows(&mut self, pieces: &[Piece]) -> Option<bool> {
        self.budget.tries = self.budget.tries.checked_sub(1).filter(|_| Instant::now() < self.budget.deadline)?;
        let mut runner = Runner::new(self.config.clone(), self.dialect, self.author);
        let scenario = Scenario { steps: super::untyped::typed(self.steps(pieces)), ..Scenario::default() };
        let is_same = |caught: &Caught| caught.finding.has_same_cause(self.finding);
        let deadline = self.budget.deadline;
        let replay = async {
            _ = runner.run_until(&scenario, &is_same).await;
            self.is_prompt |= runner.client.monitor().caught().iter().any(is_same);
            if !self.is_prompt {
                runner.end_scenario(true).await;
            }
            if !runner.client.monitor().caught().iter().any(is_same) && self.finding.level == Level::Invariant {
                _ = runner.investigate().await;
            }
            // Silence, and what is written at exit, are judged only when the connection closes.
            if !runner.client.monitor().caught().iter().any(is_same) && self.is_judged_at_close {
                runner.close_all().await;
            }
        };
        let is_complete = tokio::time::timeout_at(deadline.into(), replay).await.is_ok();
        runner.client.shut_down().await;
        self.requests += runner.client.monitor().requests();
        let found = runner.client.monitor().caught().iter().find(|caught| is_same(caught)).cloned();
        let is_shown = found.is_some();
        self.caught = found.or(self.caught.take());
        (is_shown || is_complete).then_some(is_shown)
    }

    pub async fn shrink(&mut self, lead: &Lead) -> Shrunk {
        let mut confirmed = None;
        let mut pieces = self.find(lead, &mut confirmed).await;
        if let Some(pieces) = &mut pieces {
            if self.reduce_in_a_hurry(pieces).await != Some(true) {
                self.reduce(pieces).await;
            }
            if self.repeats > 1 || pieces.iter().any(|piece| piece.step.verb == Verb::Repeat) {
                let mut tally = Confirmation { shown: 1, tries: 1 };
                while tally.tries < RACE_TRIES
                    && let Some(is_shown) = self.shows(pieces).await
                {
                    tally = Confirmation { shown: tally.shown + u32::from(is_shown), tries: tally.tries + 1 };
                }
                confirmed = Some(tally);
            }
        }
        // What no fresh server has shown is saved with all its history, which is likeliest to show it again.
        let unproven = &lead.candidates[if lead.is_uncertain { lead.candidates.len() - 1 } else { 0 }];
        Shrunk { steps: self.steps(pieces.as_ref().unwrap_or(unproven)), caught: self.caught.take(), confirmed }
    }

    /// The first candidate that shows the failure, if need be by being repeated.
    async fn find(&mut self, lead: &Lead, confirmed: &mut Option<Confirmation>) -> Option<Vec<Piece>> {
        let once = lead.candidates.iter().map(|pieces| (pieces, 1));
        let repeated =
            lead.candidates.iter().filter(|pieces| pieces.len() < 60).take(2).map(|pieces| (pieces, REPEATS));
        for (tries, (pieces, repeats)) in (1..).zip(once.chain(repeated)) {
            self.repeats = if pieces.iter().any(|piece| piece.step.verb == Verb::Repeat) { 1 } else { repeats };
            let Some(is_shown) = self.shows(pieces).await else { break };
            *confirmed =
                Some(if is_shown { Confirmation { shown: 1, tries: 1 } } else { Confirmation { shown: 0, tries } });
            if is_shown {
                return Some(pieces.clone());
            }
        }
        self.repeats = 1;
        None
    }

    async fn reduce(&mut self, pieces: &mut Vec<Piece>) {
        self.open_plainly(pieces).await;
        self.drop_kinds(pieces).await;
        self.drop_steps(pieces).await;
        self.simplify(pieces).await;
    }

    /// Where it is the model that needs time to pass and not the server, tries need not wait. What they come to
    /// counts only if it shows the failure with its waits put back.
    async fn reduce_in_a_hurry(&mut self, pieces: &mut Vec<Piece>) -> Option<bool> {
        let waits = pieces.iter().filter(|piece| is_long_wait(&piece.step)).map(|piece| piece.step.duration());
        let reserve = waits.max()? * 2;
        let (mut fewer, earned, budget) = (pieces.clone(), self.caught.clone(), self.budget);
        self.budget = Budget { tries: budget.tries.checked_sub(1)?, deadline: budget.deadline.checked_sub(reserve)? };
        self.is_hurried = true;
        let can_hurry = self.shows(pieces).await == Some(true);
        if can_hurry {
            self.reduce(&mut fewer).await;
        }
        (self.is_hurried, self.caught) = (false, earned);
        self.budget = Budget { tries: self.budget.tries + 1, ..budget };
        let is_shown = can_hurry && self.shows(&fewer).await?;
        if is_shown {
            *pieces = fewer;
        }
        Some(is_shown)
    }

    async fn open_plainly(&mut self, pieces: &mut Vec<Piece>) -> Option<()> {
        let mut plain = pieces.clone();
        plain.iter_mut().for_each(|piece| piece.step.remove(Key::Capabilities));
        if assemble(&plain) != assemble(pieces) && self.shows(&plain).await? {
            *pieces = plain;
        }
        Some(())
    }

    /// A long history is made of few kinds of step, most of which have nothing to do with the failure.
    async fn drop_kinds(&mut self, pieces: &mut Vec<Piece>) -> Option<()> {
        let kind = |piece: &Piece| {
            (
                piece.step.verb.word(),
                if piece.step.verb == Verb::Call { piece.step.name().to_owned() } else { String::new() },
            )
        };
        let kinds: BTreeSet<_> = pieces
            .iter()
            .filter(|piece| !piece.is_cited && !matches!(piece.step.verb, Verb::Connect | Verb::Initialize))
            .map(kind)
            .collect();
        // What is left in flight is slow, and so makes every other try slow.
        let is_slow = |piece: &&Piece| {
            !piece.is_cited
                && (piece.step.verb == Verb::Wait || piece.step.verb == Verb::Call && piece.step.get(Key::As).is_some())
        };
        let slow: BTreeSet<_> = pieces.iter().filter(is_slow).map(kind).collect();
        let mut pending = vec![kinds.difference(&slow).cloned().collect::<Vec<_>>(), slow.into_iter().collect()];
        while let Some(mut kinds) = pending.pop().filter(|_| pieces.len() > FEW) {
            let fewer: Vec<_> =
                pieces.iter().filter(|piece| piece.is_cited || !kinds.contains(&kind(piece))).cloned().collect();
            // Without any of them, it is the first candidate again.
            let is_new = fewer.len() < pieces.len()
                && fewer.iter().any(|piece| !piece.is_cited && piece.step.verb != Verb::Connect);
            if is_new && self.shows(&fewer).await? {
                *pieces = fewer;
            } else if kinds.len() > 1 {
                pending.push(kinds.split_off(kinds.len() / 2));
                pending.push(kinds);
            }
        }
        Some(())
    }

    async fn drop_steps(&mut self, pieces: &mut Vec<Piece>) -> Option<()> {
        let length = |pieces: &[Piece]| assemble(pieces).iter().map(|step| step.steps.len().max(1)).sum::<usize>();
        let mut size = pieces.len().div_ceil(2);
        while length(pieces) > 1 {
            let mut start = 0;
            while start < pieces.len() {
                let mut fewer = pieces.clone();
                fewer.drain(start..pieces.len().min(start + size));
                if !fewer.is_empty() && length(&fewer) < length(pieces) && self.shows(&fewer).await? {
                    *pieces = fewer;
                } else {
                    start += size;
                }
            }
            if size == 1 {
                break;
            }
            size = size.min(pieces.len()).div_ceil(2);
        }
        Some(())
    }

    async fn simplify(&mut self, pieces: &mut Vec<Piece>) -> Option<()> {
        for index in 0..pieces.len() {
            let mut tried = 0;
            while let Some(step) = simpler(&pieces[index].step).into_iter().nth(tried) {
                let mut candidate = pieces.clone();
                candidate[index].step = step;
                if self.shows(&candidate).await? {
                    *pieces = candidate;
                } else {
                    tried += 1;
                }
            }
        }
        Some(())
    }
}

fn is_long_wait(step: &Step) -> bool {
    step.verb == Verb::Wait && step.duration() >= SLOW_REQUEST
}

fn hurry(step: &mut Step) {
    if is_long_wait(step) {
        step.verb = Verb::Advance;
    }
    step.steps.iter_mut().for_each(hurry);
}

fn forget_ids(step: &mut Step) {
    step.remove(Key::Id);
    step.steps.iter_mut().for_each(forget_ids);
}

/// The step with one option less, or one argument simpler.
fn simpler(step: &Step) -> Vec<Step> {
    let optional = [Key::Input, Key::Progress, Key::LogLevel, Key::Id, Key::Meta, Key::Capabilities]
        .into_iter()
        .filter(|key| step.get(*key).is_some());
    let without = optional.map(|key| {
        let mut step = step.clone();
        step.remove(key);
        step
    });
    let arguments = step.get(Key::Arguments).map(smaller).unwrap_or_default();
    without.chain(arguments.into_iter().map(|arguments| step.clone().with(Key::Arguments, arguments))).collect()
}

/// Only ever less of what was there, so that what was safe stays safe.
fn smaller(value: &Value) -> Vec<Value> {
    match value {
        Value::Object(members) => {
            let replace = |key: &String, inner: Option<Value>| {
                let mut members = members.clone();
                members.remove(key);
                members.extend(inner.map(|inner| (key.clone(), inner)));
                Value::Object(members)
            };
            members
                .iter()
                .flat_map(|(key, inner)| {
                    [None].into_iter().chain(smaller(inner).into_iter().map(Some)).map(|inner| replace(key, inner))
                })
                .collect()
        }
        Value::Array(items) if items.len() > 1 => {
            vec![items[..items.len() / 2].into(), items[items.len() / 2..].into()]
        }
        Value::Array(items) => items.iter().flat_map(smaller).map(|item| vec![item].into()).collect(),
        Value::String(text) if text.len() > 12 && text.chars().all(char::is_alphanumeric) => {
            vec![crate::values::safety::MARK.into()]
        }
        _ => Vec::new(),
    }
}
