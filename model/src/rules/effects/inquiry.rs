//! The evidence that is gathered about one change which no write explains. [`super::mutation`] weighs it.

use super::{
    mutation::{CONTROL, CONTROL_RATIO, SERIES, TRIALS},
    sightings::Interval,
};
use crate::{
    Digest, Mark, ProcessId,
    protocol::{Cause, Effect},
};
use std::{collections::BTreeMap, time::Duration};

/// Processes whose first looks are kept.
const MAX_SERIES: usize = 2 * TRIALS as usize;

const MAX_NUMBERS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Standing {
    Open,
    /// It changes with time alone.
    Innocent,
    /// No experiment can tell.
    Undecidable,
    Guilty,
}

/// The investigation of a change that no write explains.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inquiry {
    /// The requests between which it changed.
    pub between: [Mark; 2],
    /// The request that the trials so far point at.
    pub lead: Option<Cause>,
    /// It has changed between two looks with nothing else asked.
    pub changes_by_itself: bool,
    pub(super) standing: Standing,
    /// The kinds of request that could have caused it.
    pub(super) effects: Vec<Effect>,
    /// The trials in which the lead changed it.
    hits: u8,
    /// The process of the latest of those.
    hit_in: Option<ProcessId>,
    /// Its first value, if no tool call came before that.
    pristine: Option<Digest>,
    series: BTreeMap<ProcessId, Series>,
    pub(super) tally: Tally,
}

/// The first values that a subject showed in one fresh process.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Series {
    values: Vec<Digest>,
    /// The age of the process at the first look.
    began: Duration,
    /// Its age at the first change that no wait came before.
    changed: Option<Duration>,
}

impl Inquiry {
    pub(super) fn open(interval: &Interval, effects: Vec<Effect>) -> Self {
        Self {
            between: [interval.before.marks[0], interval.after.marks[0]],
            lead: None,
            changes_by_itself: false,
            standing: Standing::Open,
            effects,
            hits: 0,
            hit_in: None,
            pristine: interval.pristine,
            series: BTreeMap::new(),
            tally: Tally::default(),
        }
    }

    /// The subject has held still across a lone request.
    pub(super) fn note_miss(&mut self, cause: &Cause, process: ProcessId) {
        // An effect may happen only once in a process, so a miss counts only where there has been no hit.
        if self.lead.as_ref() == Some(cause) && self.hit_in != Some(process) {
            self.lead = None;
            self.hits = 0;
        }
    }

    /// The subject has changed across a lone request. `has_control`: it has held still for much longer with nothing
    /// asked. Says whether there have been enough such trials.
    pub(super) fn note_hit(&mut self, cause: &Cause, process: ProcessId, has_control: bool) -> bool {
        if self.lead.as_ref() != Some(cause) {
            self.lead = Some(cause.clone());
            self.hits = 0;
        }

        self.hit_in = Some(process);
        if has_control && !self.changes_by_itself {
            self.hits += 1;
        }
        self.hits >= TRIALS
    }

    /// The subject is looked at for the first time in a process of this age.
    pub(super) fn begin_series(&mut self, process: ProcessId, value: Digest, age: Duration) {
        if self.series.len() < MAX_SERIES {
            self.series.entry(process).or_insert(Series { values: vec![value], began: age, changed: None });
        }
    }

    /// Adds the second look of the interval to the process's series, and says whether that completes it.
    pub(super) fn extend_series(&mut self, process: ProcessId, interval: &Interval, age: Duration) -> bool {
        let Some(series) = self.series.get_mut(&process).filter(|series| series.values.len() < SERIES) else {
            return false;
        };

        series.values.push(interval.after.digest);
        if interval.has_changed && interval.gap() < CONTROL {
            series.changed.get_or_insert(age);
        }
        series.values.len() == SERIES
    }

    fn complete_series(&self) -> impl Iterator<Item = &Series> {
        self.series.values().filter(|series| series.values.len() == SERIES)
    }

    fn complete_series_agree(&self) -> bool {
        self.complete_series().zip(self.complete_series().skip(1)).all(|(one, next)| one.values == next.values)
    }

    /// Whether enough processes have shown the same values, although one began after another had already changed.
    pub(super) fn repeats_in_fresh_processes(&self) -> bool {
        let Some(earliest_change) = self.complete_series().filter_map(|series| series.changed).min() else {
            return false;
        };

        self.complete_series().count() >= usize::from(TRIALS)
            && self.complete_series_agree()
            && self.complete_series().any(|series| series.began > earliest_change)
    }

    /// Whether fresh processes have shown different values, as a clock or a random value does.
    pub(super) fn varies_between_processes(&self) -> bool {
        let first_values = || self.series.values().map(|series| series.values[0]).chain(self.pristine);
        first_values().min() != first_values().max() || !self.complete_series_agree()
    }
}

/// The numbers in a subject's text, watched for one that moves by the same step at each look.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Tally {
    numbers: Vec<Number>,
    /// The gaps between the latest looks.
    gaps: Vec<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Number {
    value: i64,
    /// By how much it moved at the latest look.
    step: i64,
    /// For how many looks running it has kept that step.
    run: u8,
}

impl Tally {
    pub fn add(&mut self, text: &str, gap: Duration) {
        let values = text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<i64>().ok());

        let numbers = values.take(MAX_NUMBERS).enumerate().map(|(index, value)| match self.numbers.get(index) {
            Some(last) if value - last.value == last.step => Number { value, run: last.run.saturating_add(1), ..*last },
            Some(last) => Number { value, step: value - last.value, run: 1 },
            None => Number { value, step: 0, run: 0 },
        });
        self.numbers = numbers.collect();

        self.gaps.drain(..self.gaps.len().saturating_sub(SERIES - 1));
        self.gaps.push(gap);
    }

    /// The most looks running for which a number has moved by one step.
    fn longest_run(&self) -> usize {
        let moving = self.numbers.iter().filter(|number| number.step != 0);
        moving.map(|number| usize::from(number.run)).max().unwrap_or(0)
    }

    /// Whether a number has kept its step for long enough that it may turn out to count the looks.
    pub fn may_count_looks(&self) -> bool {
        self.longest_run() > 2
    }

    /// Whether a number has kept its step through a whole series of looks, at both short and long gaps.
    pub fn counts_looks(&self) -> bool {
        let shortest = self.gaps.iter().min().copied().unwrap_or_default();
        let longest = self.gaps.iter().max().copied().unwrap_or_default();

        longest >= CONTROL.max(shortest * CONTROL_RATIO) && self.longest_run() >= SERIES
    }
}
