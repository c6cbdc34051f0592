//! Generates the fuzzer's steps.
//!
//! A [`Sequence`] is a list of choices, and each choice is a few random bytes. proptest draws the list, so it can also
//! shrink it. A choice is decoded only when its turn comes, against what the server has said by then, so that its steps
//! can follow handles and changes of the lists.
//!
//! The model says which actions are [enabled](mcproof_model::State::enabled). The generator adds how often to take each
//! (`recipes`, `mix`), what the user allows it to call (`view`), and the values.

mod calls;
mod choice;
mod memory;
mod mix;
mod opening;
mod recipes;
mod requests;
mod subscriptions;
mod tasks;
#[cfg(test)]
mod tests;
mod view;
mod violations;

pub use view::View;

use crate::run::Inventory;
use choice::Choice;
use mcproof_model::{Revision, things::Purpose};
use mcproof_scenarios::{Exercise, Field, Operation, Step};
use memory::Memory;
use mix::Mix;
use proptest::{
    strategy::{Strategy, ValueTree},
    test_runner::{RngAlgorithm, TestRng, TestRunner},
};
use recipes::{Context, RECIPES};
use serde_json::Value;

const EXERCISES: [Exercise; 2] = [Exercise::Things, Exercise::Arguments];
const SEQUENCES_PER_EXERCISE: u64 = 8;
const MAX_EXERCISE_CALLS: u64 = 600;

/// All that is random in one sequence. Against the same answers from the server, it always gives the same steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Sequence {
    pub mix: Mix,
    pub choices: Vec<Choice>,
}

pub struct Generator {
    source: TestRunner,
    memory: Memory,
    /// How often each recipe has given steps.
    uses: [u64; RECIPES.len()],
    sequences_drawn: u64,
}

impl Generator {
    /// `examples` are the arguments that the user has given, each with the name of its tool.
    pub fn new(seed: u64, examples: Vec<(String, Value)>) -> Self {
        Self {
            source: seeded_source(seed),
            memory: Memory::new(examples),
            uses: [0; RECIPES.len()],
            sequences_drawn: 0,
        }
    }

    fn draw<S: Strategy>(&mut self, strategy: S) -> S::Value {
        strategy.new_tree(&mut self.source).expect("these strategies reject nothing").current()
    }

    /// The steps that open a new connection, with other capabilities and sometimes out of order.
    pub fn opening(&mut self, revision: Revision) -> Vec<Step> {
        self.memory.begin_connection();
        let choice = self.draw(Choice::any());
        opening::steps(&mut choice.bytes(), revision)
    }

    pub fn sequence(&mut self, view: &View) -> Sequence {
        let choice = self.draw(Choice::any());
        let mix = Mix::new(&mut choice.bytes(), self.sequences_drawn, &self.uses, view.model.ledger());
        let choices = self.draw(Choice::list(mix.max_length));

        self.sequences_drawn += 1;
        self.memory.begin_sequence();
        Sequence { mix, choices }
    }

    /// The steps of a concurrent sequence that passes the time within another, and shares that one's slow calls.
    pub fn interlude(&mut self, view: &View, max_length: usize, only_reads: bool) -> Vec<Step> {
        let mix = Mix::for_interlude(max_length, only_reads);
        let choices = self.draw(Choice::list(mix.max_length));
        self.decode(&choices, &mix, view)
    }

    /// The steps that the choices stand for in the present state. A choice may give none, or several.
    pub fn decode(&mut self, choices: &[Choice], mix: &Mix, view: &View) -> Vec<Step> {
        let odds = mix.odds(|recipe| recipe.is_available(view, &self.memory));
        let mut steps = Vec::new();

        for choice in choices {
            let mut bytes = choice.bytes();
            let Some(index) = odds.choose(&mut bytes) else { break };

            let mut context = Context { bytes, mix, view, memory: &mut self.memory };
            if let Some(written) = (RECIPES[index].write)(&mut context) {
                self.uses[index] += 1;
                steps.extend(written);
            }
        }
        steps
    }

    /// A number from which other random choices can follow.
    pub fn seed(&mut self) -> u64 {
        self.draw(proptest::num::u64::ANY)
    }

    /// The `exercise` steps that follow the latest sequence. They make one call at a time, so on a server that stores
    /// nothing they become ever rarer.
    pub fn exercises(&mut self, inventory: &Inventory, limit: u64) -> Vec<Step> {
        let number = self.sequences_drawn;
        let tools = || inventory.tools.iter().map(|offer| &offer.tool);
        // A tool named `add` may be arithmetic. What is stored can be read back.
        let can_be_read = tools().any(|tool| tool.reads()) || !inventory.templates.is_empty();
        let stores = can_be_read && tools().any(|tool| tool.purpose == Purpose::Creates || tool.stores());
        let is_due = number.is_power_of_two() || stores && number.is_multiple_of(SEQUENCES_PER_EXERCISE);
        if inventory.tools.is_empty() || !is_due {
            return Vec::new();
        }

        let limit = (limit / EXERCISES.len() as u64).min(MAX_EXERCISE_CALLS).into();
        EXERCISES
            .map(|what| {
                Operation::Exercise { what: what.into(), seed: self.seed().into(), limit: Field::clone(&limit) }.into()
            })
            .into()
    }

    /// The steps that end what the sequence has left open.
    pub fn closing(&mut self) -> Vec<Step> {
        subscriptions::end_all(&mut self.memory)
    }
}

fn seeded_source(seed: u64) -> TestRunner {
    let mut key = [0; 32];
    fastrand::Rng::with_seed(seed).fill(&mut key);
    TestRunner::new_with_rng(Default::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &key))
}
