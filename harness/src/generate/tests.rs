//! Sequences repeat, shrink, and keep to what the model enables.

use super::{Generator, Sequence, View, choice::Choice, recipes::RECIPES, seeded_source, view::Lookups};
use crate::run::{Inventory, Offer};
use mcproof_model::{
    Access, Caller, ConnectionId, Event, EventKind, Frame, Link, ListKind, Mark, Method, Model, ProcessId, Revision,
    Transport, protocol::action::Action, wire,
};
use mcproof_scenarios::{Step, Verb};
use pretty_assertions::assert_eq;
use proptest::test_runner::{Config, TestCaseError, TestError, TestRunner};
use serde_json::{Value, json};
use std::{collections::HashSet, rc::Rc, time::Duration};

const CONNECTION: ConnectionId = ConnectionId(0);
const REVISION: Revision = Revision::NEWEST;

/// A run in which a stateless server has been discovered, and has two resources.
struct Run {
    model: Model,
    inventory: Inventory,
}

impl Run {
    fn new(capabilities: Value) -> Self {
        let link = Link {
            transport: Transport::Stdio,
            process: ProcessId(0),
            caller: Caller::First,
            revision: REVISION,
            access: Access::Local,
            scratch: None,
        };
        let params = json!({"_meta": wire::request_meta(REVISION, json!({}))});
        let result = json!({"resultType": "complete", "supportedVersions": [REVISION], "capabilities": capabilities});

        let mut model = Model::default();
        for kind in [
            EventKind::Opened(link),
            EventKind::Sent(Frame::of(wire::request(1.into(), Method::Discover.name(), params)), None),
            EventKind::Received(Frame::of(wire::result(1.into(), result)), None),
        ] {
            model.step(&Event { mark: Mark(0), at: Duration::ZERO, connection: CONNECTION, kind });
        }

        let mut inventory = Inventory::default();
        inventory.resources = vec![json!("a://1"), json!("a://2")];
        Self { model, inventory }
    }

    fn with_resources_and_logging() -> Self {
        Self::new(json!({"resources": {}, "logging": {}}))
    }

    fn view(&self) -> View<'_> {
        View {
            model: &self.model,
            connection: CONNECTION,
            enabled: self.model.state().enabled(CONNECTION),
            revision: REVISION,
            transport: Transport::Stdio,
            inventory: &self.inventory,
            lookups: self,
        }
    }

    /// The first sequence of a seed. It has every recipe in its mix, since none has been used yet.
    fn sequence(&self, seed: u64) -> Sequence {
        Generator::new(seed, Vec::new()).sequence(&self.view())
    }

    /// Decodes with a new generator, whose own seed has nothing to do with the sequence.
    fn steps(&self, sequence: &Sequence) -> Vec<Step> {
        Generator::new(u64::MAX, Vec::new()).decode(&sequence.choices, &sequence.mix, &self.view())
    }

    fn verbs(&self, sequence: &Sequence) -> Vec<Verb> {
        self.steps(sequence).iter().map(Step::verb).collect()
    }
}

impl Lookups for Run {
    fn second_page(&self, _: ListKind) -> Option<&str> {
        None
    }

    fn task_tools(&self) -> Vec<&Rc<Offer>> {
        Vec::new()
    }
}

#[test]
fn a_seed_gives_the_same_choices_and_those_give_the_same_steps() {
    let run = Run::with_resources_and_logging();

    for seed in 0..20 {
        let mut generator = Generator::new(seed, Vec::new());
        let sequence = generator.sequence(&run.view());
        let steps = generator.decode(&sequence.choices, &sequence.mix, &run.view());

        assert_eq!(run.sequence(seed), sequence);
        assert_eq!(run.steps(&sequence), steps);
        assert_ne!(run.steps(&run.sequence(seed + 1)), steps);
    }
}

#[test]
fn a_mutated_choice_changes_only_its_own_step() {
    let run = Run::with_resources_and_logging();
    let plain = Choice([0; _]);
    let mut sequence = Sequence { choices: vec![plain; 3], ..run.sequence(0) };
    assert_eq!(run.steps(&sequence), [Step::ping(), Step::ping(), Step::ping()]);

    sequence.choices[1].0[0] = u8::MAX;
    assert_eq!(run.verbs(&sequence), [Verb::Ping, Verb::Raw, Verb::Ping]);
}

#[test]
fn proptest_shrinks_a_list_to_the_choices_that_matter() {
    let run = Run::with_resources_and_logging();
    let mix = run.sequence(0).mix;
    let sequence_of = |choices| Sequence { mix: mix.clone(), choices };

    // It stands for a bug that shows at a read after a change of the log level, in a list that starts out long.
    let longest_failure = std::cell::Cell::new(0);
    let config = Config { failure_persistence: None, max_shrink_iters: u32::MAX - 1, ..Config::default() };
    let outcome = TestRunner::new_with_rng(config, seeded_source(1).new_rng()).run(&Choice::list(100), |choices| {
        let length = choices.len();
        let verbs = run.verbs(&sequence_of(choices));
        if verbs.iter().skip_while(|verb| **verb != Verb::SetLevel).any(|verb| *verb == Verb::Read) {
            longest_failure.set(length.max(longest_failure.get()));
            return Err(TestCaseError::fail("the bug shows"));
        }
        Ok(())
    });

    let Err(TestError::Fail(_, shrunk)) = outcome else { panic!("no list shows the bug: {outcome:?}") };
    assert!(longest_failure.get() > 10, "there was little to shrink");
    assert_eq!(shrunk.len(), 2);
    assert_eq!(run.steps(&sequence_of(shrunk)), [Step::set_level("debug"), Step::read("a://1")]);
}

#[test]
fn only_enabled_actions_are_taken() {
    let taken = |run: Run| -> HashSet<Verb> { (0..20).flat_map(|seed| run.verbs(&run.sequence(seed))).collect() };
    let with_features = taken(Run::with_resources_and_logging());
    let without = taken(Run::new(json!({})));

    for verb in [Verb::Read, Verb::List, Verb::SetLevel] {
        assert!(with_features.contains(&verb) && !without.contains(&verb), "{verb:?}");
    }
}

/// It fails when the model gains an action, until the fuzzer has a way to take it.
#[test]
fn every_action_has_a_recipe_or_is_part_of_one() {
    let has_recipe = |action: &Action| RECIPES.iter().any(|recipe| recipe.actions.contains(action));
    let without_recipe: Vec<_> = Action::all().filter(|action| !has_recipe(action)).collect();

    let in_the_opening = [Action::Initialize, Action::FinishHandshake];
    let in_a_list = ListKind::ALL.map(Action::NextPage);
    let in_the_life_of_a_task = [Action::GetTask, Action::CancelTask, Action::ListTasks];
    let in_a_race = [Action::Cancel];
    assert_eq!(without_recipe, [&in_the_opening[..], &in_a_list, &in_the_life_of_a_task, &in_a_race].concat());
}
