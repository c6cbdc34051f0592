//! Steps that need real time to pass. Each is rarer than the last, so that together they take a small part of any run.

use super::{
    Mix,
    actions::{Action, Memory},
    pick,
};
use crate::run::Runner;
use arbitrary::Unstructured;
use mcproof_model::{Capability, Filter, waits::AFTER_UNSUBSCRIBING};
use mcproof_scenarios::Step;
use serde_json::json;
use std::time::Duration;

const SLOW_RACE: Duration = Duration::from_millis(400);
/// The resources that a lapse watches, and the tools that it calls.
const SAMPLE: usize = 12;

/// The serials from which each may be done again.
#[derive(Default)]
pub struct Pace {
    next_race: u64,
    next_lapse: u64,
}

impl Memory {
    /// What the action becomes when it is time for its patient form.
    pub(super) fn patient_step(
        &mut self,
        action: Action,
        bytes: &mut Unstructured,
        mix: &Mix,
        runner: &Runner,
    ) -> Option<Vec<Step>> {
        match action {
            _ if mix.is_concurrent => None,
            Action::Race if self.serial >= self.pace.next_race => self.slow_race(bytes, runner),
            Action::Subscribe if self.serial > self.pace.next_lapse => self.lapse(bytes, runner),
            _ => None,
        }
    }

    /// Two slow calls, different if they can be, of which one is cancelled and the other runs to its end.
    fn slow_race(&mut self, bytes: &mut Unstructured, runner: &Runner) -> Option<Vec<Step>> {
        let inventory = &runner.inventory;
        let slow: Vec<_> = inventory.tools.iter().filter(|tool| inventory.is_slow(&tool.name)).collect();
        let tool = pick(bytes, &slow)?;
        let first = tool.arguments().ordinary(&inventory.pool)?;
        let drawn = (0..4).filter_map(|_| tool.arguments().valid(bytes, &inventory.pool));
        let second = drawn.chain(tool.arguments().boundaries(&inventory.pool)).find(|other| *other != first);
        let names = [self.name("request"), self.name("request")];
        self.pace.next_race = self.serial * 3;
        let call =
            |(arguments, name): (_, &String)| Step::call(tool.subject()).with_arguments(arguments).named(&**name);
        let arguments = [first.clone(), second.unwrap_or(first)];
        let mut steps: Vec<_> = arguments.into_iter().zip(&names).map(call).collect();
        steps.extend([Step::cancel(&**pick(bytes, &names)?), Step::wait(SLOW_RACE)]);
        Some(steps)
    }

    /// Watches each resource in turn and drops it, waits until all that is long over, then changes what can be changed.
    fn lapse(&mut self, bytes: &mut Unstructured, runner: &Runner) -> Option<Vec<Step>> {
        let inventory = &runner.inventory;
        runner.offers.filter(|offers| offers.has(Capability::Subscribe) || offers.has(Capability::ToolsListChanged))?;
        let writers = inventory.tools.iter().filter(|tool| !tool.is_read_only && !inventory.is_slow(&tool.name));
        let calls = writers
            .take(SAMPLE)
            .filter_map(|tool| Some(Step::call(tool.subject()).with_arguments(inventory.likely_arguments(tool)?)));
        let calls = Some(calls.collect::<Vec<_>>()).filter(|calls| !calls.is_empty())?;
        let mut uris: Vec<_> = inventory.sample_resources(SAMPLE).collect();
        let first = bytes.choose_index(uris.len()).unwrap_or_default();
        uris.rotate_left(first);
        let mut steps = self.closing();
        // The first comes round again, so that each has one after it.
        for uri in uris.iter().chain(uris.first()) {
            steps.push(self.subscribe(json!({Filter::URIS: [uri]})));
            steps.extend(self.closing());
        }
        self.pace.next_lapse = self.serial * 3;
        Some([steps, vec![Step::wait(AFTER_UNSUBSCRIBING)], calls].concat())
    }
}
