//! The character of one sequence. Each leaves out most actions, so that the rest meet each other often.

use super::actions::Action;
use crate::run::Runner;
use arbitrary::Unstructured;

/// The lengths of a sequence that waits for each response, and of one that keeps many requests in flight.
const LENGTHS: [usize; 2] = [24, 1600];

pub struct Mix {
    pub is_concurrent: bool,
    pub length: usize,
    /// Narrows the choice of tools to a few, so that they build on each other. Zero for all.
    pub focus: u64,
    /// Running totals of the weights, by action.
    totals: [u32; Action::ALL.len()],
}

impl Mix {
    pub(super) fn new(seed: u64, number: u64, taken: &[u64], runner: &Runner) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        // Short sequences come first: they shrink well, and show which tools are slow.
        let is_concurrent = number >= 6 && number.is_multiple_of(2);
        let ledger = runner.client.model().ledger();
        let mut total = 0;
        let totals = Action::ALL.map(|action| {
            let is_wanting = taken[action as usize] < 10
                || action.rule().is_some_and(|rule| !ledger.was_exercised(rule)) && number % 8 == 1;
            let is_in = random.u8(..5) < 2
                || is_wanting
                || action == Action::Call && random.u8(..8) > 0
                || action == Action::Ping;
            total += u32::from(is_in && action.is_enabled(runner))
                * action.weight(is_concurrent)
                * if is_wanting && !is_concurrent { 3 } else { 1 };
            total
        });
        // Concurrent sequences grow, so that a slow server is not buried by the first.
        let length = if is_concurrent { LENGTHS[1].min(number.pow(2) as usize / 2 + 40) } else { LENGTHS[0] };
        Self { is_concurrent, length, focus: if random.bool() { random.u64(1..) } else { 0 }, totals }
    }

    pub(super) fn choose(&self, bytes: &mut Unstructured) -> Action {
        let point = bytes.arbitrary::<u32>().unwrap_or_default() % self.totals[self.totals.len() - 1].max(1);
        Action::ALL[self.totals.partition_point(|total| *total <= point).min(self.totals.len() - 1)]
    }
}
