//! An index or a cache may take a while to catch up with a write. Until then, a look that shows old data is only a
//! reason to look again.

use crate::{Digest, Mark, Rule, rules::Judge, things::Exchange, waits::CATCHING_UP};
use std::time::Duration;

const MAX_LOOKS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProcessMemory {
    /// For each look that is to be made again: what it asks, its request, and when it will be decisive.
    due: Vec<(Digest, Mark, Duration)>,
}

impl ProcessMemory {
    pub fn due(&self) -> impl Iterator<Item = (Mark, Duration)> {
        self.due.iter().map(|(_, request, at)| (*request, *at))
    }
}

pub(super) fn on_exchange(judge: &mut Judge, exchange: &Exchange) {
    judge.memory.process.patience.due.retain(|(view, ..)| *view != exchange.view && !exchange.has_written());
}

/// Whether the server has had its time since the write. If it has not, the look is asked for again.
pub(super) fn has_run_out(judge: &mut Judge, rule: &'static Rule, write: &Exchange, look: &Exchange) -> bool {
    let decisive_at = write.answered.at + CATCHING_UP;
    if look.sent.at >= decisive_at {
        return true;
    }

    ask_again(judge, rule, look, decisive_at);
    false
}

pub(super) fn ask_again(judge: &mut Judge, rule: &'static Rule, exchange: &Exchange, at: Duration) {
    // The wait is too long to take for a rule that has a finding already.
    if judge.ledger.findings().iter().any(|finding| finding.rule == rule) {
        return;
    }

    let due = &mut judge.memory.process.patience.due;
    if due.len() < MAX_LOOKS && due.iter().all(|(view, ..)| *view != exchange.view) {
        due.push((exchange.view, exchange.sent.mark, at));
    }
}
