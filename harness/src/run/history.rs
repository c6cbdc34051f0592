//! The steps that have been run, from which a reproducer can be cut. It is bounded, so that a long run stays flat.

use mcproof_model::ProcessId;
use mcproof_scenarios::{Step, Verb};
use std::{collections::VecDeque, rc::Rc};

const MAX_RECENT_STEPS: usize = 2000;
const MAX_LASTING_STEPS: usize = 100;

/// A step that has been run, with what was picked for it filled in.
#[derive(Clone, Debug)]
pub struct Record {
    /// The number of steps that were recorded before it.
    pub position: usize,
    pub step: Step,
    pub connection: Rc<str>,
    pub process: ProcessId,
    /// The number of its scenario within the run.
    pub scenario: u32,
    /// Steps of one group were in flight together.
    pub group: Option<u32>,
}

#[derive(Default)]
pub struct History {
    recent: VecDeque<Record>,
    /// Older steps whose effect on their connection lasts.
    lasting: VecDeque<Record>,
    /// During an interlude, the steps before it. Its own steps are the recent ones, and do not push these out.
    before_interlude: VecDeque<Record>,
    is_interlude: bool,
    next_position: usize,
    scenario: u32,
}

/// Whether the step is a part of opening a connection.
pub fn is_opening(step: &Step) -> bool {
    matches!(step.verb(), Verb::Connect | Verb::Initialize)
}

impl History {
    pub fn begin_scenario(&mut self) {
        self.scenario += 1;
    }

    pub fn begin_interlude(&mut self) {
        self.before_interlude = std::mem::take(&mut self.recent);
        self.is_interlude = true;
    }

    /// Forgets the steps of the interlude.
    pub fn end_interlude(&mut self) {
        self.recent = std::mem::take(&mut self.before_interlude);
        self.is_interlude = false;
    }

    pub fn next_position(&self) -> usize {
        self.next_position
    }

    /// Whether the next step pushes out the oldest.
    pub fn is_full(&self) -> bool {
        self.recent.len() >= MAX_RECENT_STEPS
    }

    pub fn push(&mut self, step: Step, connection: Rc<str>, process: ProcessId, group: Option<u32>) {
        if self.is_full()
            && let Some(oldest) = self.recent.pop_front()
            && !self.is_interlude
        {
            self.keep_if_lasting(oldest);
        }

        let (position, scenario) = (self.next_position, self.scenario);
        self.recent.push_back(Record { position, step, connection, process, scenario, group });
        self.next_position += 1;
    }

    fn keep_if_lasting(&mut self, record: Record) {
        let verb = record.step.verb();
        if verb == Verb::Connect {
            self.lasting.retain(|earlier| earlier.connection != record.connection);
        }
        if !is_opening(&record.step) && !matches!(verb, Verb::Subscribe | Verb::Unsubscribe) {
            return;
        }

        if self.lasting.len() >= MAX_LASTING_STEPS {
            let oldest_subscription = self.lasting.iter().position(|earlier| !is_opening(&earlier.step));
            self.lasting.remove(oldest_subscription.unwrap_or_default());
        }
        self.lasting.push_back(record);
    }

    /// The step at this position, if it is still among the recent ones.
    pub fn get(&self, position: usize) -> Option<&Record> {
        [&self.recent, &self.before_interlude].into_iter().find_map(|steps| steps.get(index_of(position, steps)?))
    }

    pub fn get_mut(&mut self, position: usize) -> Option<&mut Record> {
        self.recent.get_mut(index_of(position, &self.recent)?)
    }

    /// All that is kept up to and including this position, the oldest first.
    pub fn until(&self, last: usize) -> impl Iterator<Item = &Record> + Clone {
        let kept = self.lasting.iter().chain(&self.before_interlude).chain(&self.recent);
        kept.take_while(move |record| record.position <= last)
    }

    /// Whether any step from this position on has done more than connect.
    pub fn has_work_since(&self, first: usize) -> bool {
        let only_connects = |position| self.get(position).is_some_and(|record| record.step.verb() == Verb::Connect);
        !(first..self.next_position).all(only_connects)
    }
}

fn index_of(position: usize, steps: &VecDeque<Record>) -> Option<usize> {
    steps.binary_search_by_key(&position, |record| record.position).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    #[test]
    fn how_a_connection_was_opened_outlasts_any_number_of_steps() {
        let opening = [Step::connect("main"), Step::subscribe(Value::Null), Step::connect("main")];
        let flood = [Step::subscribe(Value::Null), Step::ping(), Step::unsubscribe("a")].into_iter().cycle();
        let mut history = History::default();
        for step in opening.into_iter().chain(flood.take(3 * MAX_RECENT_STEPS)) {
            history.push(step, "main".into(), ProcessId(0), None);
        }

        let kept: Vec<_> = history.until(usize::MAX).map(|record| (record.position, record.step.verb())).collect();
        assert_eq!(kept[0], (2, Verb::Connect));
        assert_eq!(kept.len(), MAX_LASTING_STEPS + MAX_RECENT_STEPS);
        assert!(kept.is_sorted_by_key(|(position, _)| *position));
    }

    #[test]
    fn an_interlude_pushes_out_nothing_and_leaves_nothing() {
        let mut history = History::default();
        let ping = |history: &mut History| history.push(Step::ping(), "main".into(), ProcessId(0), None);

        ping(&mut history);
        history.begin_interlude();
        (0..2 * MAX_RECENT_STEPS).for_each(|_| ping(&mut history));
        assert!(history.get(0).is_some() && history.get(1).is_none() && history.get(2 * MAX_RECENT_STEPS).is_some());

        history.end_interlude();
        ping(&mut history);
        let kept: Vec<_> = history.until(usize::MAX).map(|record| record.position).collect();
        assert_eq!(kept, [0, 2 * MAX_RECENT_STEPS + 1]);
        assert!(history.get(2 * MAX_RECENT_STEPS + 1).is_some());
    }
}
