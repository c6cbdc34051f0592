//! The character of one sequence. Each leaves out most recipes, so that the rest meet each other often.

use super::{
    choice::Decide,
    recipes::{Presence, RECIPES, Recipe},
};
use arbitrary::Unstructured;
use mcproof_model::Ledger;

/// The most choices in a sequence. On average it has half as many.
const MAX_SEQUENTIAL_LENGTH: usize = 36;
const MAX_CONCURRENT_LENGTH: usize = 2400;
const FIRST_CONCURRENT_LENGTH: usize = 60;
/// A run begins with this many sequential sequences, which shrink well and show which tools are slow.
const FIRST_CONCURRENT_SEQUENCE: u64 = 6;

/// A recipe is favoured until it has been used this often.
const ENOUGH_USES: u64 = 10;
/// One sequence in this many favours the recipes whose rules have met no traffic.
const RULE_SEEKING_PERIOD: u64 = 8;
/// By how much a favoured recipe's weight is multiplied in a sequential sequence.
const FAVOUR: u32 = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Mix {
    /// Whether many requests are kept in flight. Otherwise each waits for the response to the one before.
    pub is_concurrent: bool,
    pub max_length: usize,
    /// Narrows the choice of tools to a few, so that they build on each other. Each number stands for one tool.
    pub focus: Option<[u16; 4]>,
    /// Over HTTP, whether some requests go to a second connection.
    pub uses_second_connection: bool,
    /// Whether only tools that claim to be read-only are called.
    pub only_reads: bool,
    /// By recipe. Zero for one that is left out.
    weights: [u32; RECIPES.len()],
}

impl Mix {
    /// The mix for the sequence with this number in the run. `uses` says how often each recipe has been used.
    pub(super) fn new(bytes: &mut Unstructured, number: u64, uses: &[u64], ledger: &Ledger) -> Self {
        let is_concurrent = number >= FIRST_CONCURRENT_SEQUENCE && number.is_multiple_of(2);
        let seeks_rules = number % RULE_SEEKING_PERIOD == 1;

        let weights = std::array::from_fn(|index| {
            let recipe = &RECIPES[index];
            let has_idle_rule = recipe.rule.is_some_and(|rule| !ledger.was_exercised(rule));
            let is_favoured = uses[index] < ENOUGH_USES || seeks_rules && has_idle_rule;

            if !is_favoured && !is_included(recipe, bytes) {
                0
            } else if is_concurrent {
                recipe.weights.concurrent
            } else if is_favoured {
                recipe.weights.sequential * FAVOUR
            } else {
                recipe.weights.sequential
            }
        });

        // Concurrent sequences grow, so that a slow server is not buried by the first.
        let max_length = if is_concurrent {
            MAX_CONCURRENT_LENGTH.min(FIRST_CONCURRENT_LENGTH + number.pow(2) as usize * 3 / 4)
        } else {
            MAX_SEQUENTIAL_LENGTH
        };

        let focus = if bytes.one_in(2) { bytes.arbitrary().ok() } else { None };
        let uses_second_connection = focus.is_some() && bytes.one_in(4);
        Self { is_concurrent, max_length, focus, uses_second_connection, only_reads: false, weights }
    }

    /// The mix for passing the time: every recipe that needs no response, on the main connection.
    pub(super) fn for_interlude(max_length: usize, only_reads: bool) -> Self {
        let weights = RECIPES.map(|recipe| recipe.weights.concurrent);
        let max_length = max_length.min(MAX_CONCURRENT_LENGTH);
        Self { is_concurrent: true, max_length, focus: None, uses_second_connection: false, only_reads, weights }
    }

    /// The odds among those of its recipes that are available.
    pub(super) fn odds(&self, is_available: impl Fn(&Recipe) -> bool) -> Odds {
        let mut total = 0;
        let running_totals = std::array::from_fn(|index| {
            if self.weights[index] > 0 && is_available(&RECIPES[index]) {
                total += self.weights[index];
            }
            total
        });
        Odds { running_totals, total }
    }
}

fn is_included(recipe: &Recipe, bytes: &mut Unstructured) -> bool {
    match recipe.weights.presence {
        Presence::Every => true,
        Presence::Most => !bytes.one_in(13),
        Presence::Some => bytes.below(5) < 2,
    }
}

pub struct Odds {
    /// By recipe, the sum of its weight and all before it.
    running_totals: [u32; RECIPES.len()],
    total: u32,
}

impl Odds {
    /// The index of a recipe, or `None` if none is available.
    pub fn choose(&self, bytes: &mut Unstructured) -> Option<usize> {
        if self.total == 0 {
            return None;
        }

        // The bytes are scaled and not taken modulo the total, so that smaller bytes never choose a later recipe.
        let fraction = u16::from_be_bytes(bytes.arbitrary().unwrap_or_default());
        let point = (u32::from(fraction) * self.total) >> u16::BITS;
        Some(self.running_totals.partition_point(|total| *total <= point))
    }
}
