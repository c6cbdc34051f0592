//! The steps that have been run, from which a reproducer can be cut. Bounded, so that a long run stays flat.

use crate::run::untyped::Step;
use mcproof_model::ProcessId;
use mcproof_scenarios::Verb;
use std::{collections::VecDeque, rc::Rc};

const MAX_RECENT: usize = 2000;
const MAX_LASTING: usize = 100;

/// A step that has been run, with what was picked for it filled in.
#[derive(Clone, Debug)]
pub struct Record {
    pub step: Step,
    pub connection: Rc<str>,
    pub process: ProcessId,
    pub scenario: u32,
    /// Steps of one group were in flight together.
    pub group: Option<u32>,
}

#[derive(Default)]
pub struct History {
    recent: VecDeque<Record>,
    /// The position of the first of the recent ones.
    first: usize,
    /// Older steps whose effect on their connection lasts, with their positions.
    lasting: VecDeque<(usize, Record)>,
}

impl History {
    /// The position of the next step.
    pub fn end(&self) -> usize {
        self.first + self.recent.len()
    }

    /// Whether the next step pushes out the oldest.
    pub fn is_full(&self) -> bool {
        self.recent.len() >= MAX_RECENT
    }

    pub fn push(&mut self, record: Record) {
        if self.is_full()
            && let Some(oldest) = self.recent.pop_front()
        {
            self.retire(oldest);
        }
        self.recent.push_back(record);
    }

    fn retire(&mut self, record: Record) {
        let opens = |record: &Record| matches!(record.step.verb, Verb::Connect | Verb::Initialize);
        if record.step.verb == Verb::Connect {
            self.lasting.retain(|(_, earlier)| earlier.connection != record.connection);
        }
        if opens(&record) || matches!(record.step.verb, Verb::Subscribe | Verb::Unsubscribe) {
            if self.lasting.len() >= MAX_LASTING {
                self.lasting.remove(self.lasting.iter().position(|(_, earlier)| !opens(earlier)).unwrap_or_default());
            }
            self.lasting.push_back((self.first, record));
        }
        self.first += 1;
    }

    pub fn get(&self, position: usize) -> Option<&Record> {
        self.recent.get(position.checked_sub(self.first)?)
    }

    pub fn get_mut(&mut self, position: usize) -> Option<&mut Record> {
        self.recent.get_mut(position.checked_sub(self.first)?)
    }

    /// All that is kept up to and including this position, the oldest first.
    pub fn until(&self, end: usize) -> impl Iterator<Item = (usize, &Record)> + Clone {
        let lasting = self.lasting.iter().map(|(position, record)| (*position, record));
        lasting.chain((self.first..).zip(&self.recent)).take_while(move |(position, _)| *position <= end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn how_a_connection_was_opened_outlasts_any_number_of_steps() {
        let mut history = History::default();
        let verbs = [Verb::Connect, Verb::Subscribe, Verb::Connect].into_iter();
        let flood = [Verb::Subscribe, Verb::Ping, Verb::Unsubscribe].into_iter().cycle().take(3 * MAX_RECENT);
        for verb in verbs.chain(flood) {
            let step = Step::bare(verb);
            history.push(Record { step, connection: "main".into(), process: ProcessId(0), scenario: 0, group: None });
        }
        let kept: Vec<_> = history.until(usize::MAX).map(|(position, record)| (position, record.step.verb)).collect();
        assert_eq!(kept[0], (2, Verb::Connect));
        assert_eq!(kept.len(), MAX_LASTING + MAX_RECENT);
        assert!(kept.is_sorted_by_key(|(position, _)| *position));
    }
}
