//! Which lines of the server's own code have run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

/// The author's files that the server has loaded, by their paths from the folder in which mcproof ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage(pub BTreeMap<String, Lines>);

/// The numbers of the lines that have code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lines {
    pub ran: BTreeSet<usize>,
    pub never_ran: BTreeSet<usize>,
}

impl Coverage {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For example, `120 of 131 lines`.
    pub fn summary(&self) -> String {
        let ran: usize = self.0.values().map(|lines| lines.ran.len()).sum();
        format!("{ran} of {} lines", self.0.values().map(Lines::count).sum::<usize>())
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        for (file, theirs) in other.0 {
            let ours = self.0.entry(file).or_default();
            for (line, has_run) in theirs.all() {
                ours.add(line, has_run);
            }
        }
    }
}

impl Lines {
    /// A line has run if any part of it has.
    pub fn add(&mut self, line: usize, has_run: bool) {
        if has_run {
            self.never_ran.remove(&line);
            self.ran.insert(line);
        } else if !self.ran.contains(&line) {
            self.never_ran.insert(line);
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.ran.len() + self.never_ran.len()
    }

    /// Each line, and whether it has run.
    pub(crate) fn all(&self) -> BTreeMap<usize, bool> {
        self.ran.union(&self.never_ran).map(|line| (*line, self.ran.contains(line))).collect()
    }

    /// The stretches in which no line has run.
    pub(crate) fn gaps(&self) -> Vec<RangeInclusive<usize>> {
        let mut gaps: Vec<RangeInclusive<usize>> = Vec::new();
        for &line in &self.never_ran {
            match gaps.last_mut() {
                Some(gap) if self.ran.range(*gap.end()..line).next().is_none() => *gap = *gap.start()..=line,
                _ => gaps.push(line..=line),
            }
        }
        gaps
    }
}
