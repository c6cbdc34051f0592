//! Lets coverage guide the fuzzer: a trail of calls that reaches new code is kept, and others are bred from it.
//!
//! Where such a trail has come to a comparison whose branches have not all run, the constants of that comparison are
//! tried in each of its arguments. A branch that opens in this way makes a new trail, so nested conditions fall one by
//! one.

mod corpus;
mod mutation;
mod trail;

use super::{
    Halt, Interpreter,
    bench::{Bench, Stop},
};
use crate::{
    inside::{Hooks, SiteId},
    launcher::Process,
    run::MAIN,
};
use corpus::Corpus;
use serde_json::Value;
use std::{
    collections::{BTreeSet, VecDeque},
    path::Path,
    sync::Arc,
};
use trail::Trail;

/// The guide's work is counted in steps and not in time, so that a seed repeats. A turn takes at least this many.
const STEPS_PER_TURN: f64 = 200.0;
/// What it costs to ask a hook for its coverage.
const STEPS_PER_ASKING: f64 = 60.0;

/// While it has comparisons to try, the guide takes this many steps for each of the fuzzer's own.
const EAGER_SHARE: f64 = 3.0;
/// After that it takes one for each, and half as many whenever each trail that it keeps has had so many offspring that
/// reached nothing new.
const OFFSPRING_PER_HALVING: usize = 4;
const MAX_HALVINGS: usize = 6;

/// A comparison decides on the sites that follow it: this many, and more for each of its constants.
const SITES_DECIDED: usize = 2;

pub struct Guide {
    hooks: Arc<Hooks>,
    random: fastrand::Rng,
    corpus: Corpus,
    /// The trails that have reached new sites.
    kept: Vec<Trail>,
    reached: BTreeSet<SiteId>,
    /// The sites with a branch that has never run, each after the index of the trail that reached it first.
    frontier: Vec<(usize, SiteId)>,
    /// The first trails, and those of other runs.
    waiting: VecDeque<Trail>,
    /// Each gets one attempt in its turn.
    comparisons: VecDeque<Comparison>,
    /// The tools that have had their first trails.
    tools_met: BTreeSet<String>,
    /// The steps that it may take.
    credit: f64,
    trails_in_vain: usize,
}

struct Comparison {
    site: SiteId,
    constants: usize,
    attempts: VecDeque<Trail>,
}

impl Guide {
    pub fn new(hooks: Arc<Hooks>, out: &Path, seed: u64) -> Self {
        Self {
            hooks,
            random: fastrand::Rng::with_seed(seed),
            corpus: Corpus::below(out),
            kept: Vec::new(),
            reached: BTreeSet::new(),
            frontier: Vec::new(),
            waiting: VecDeque::new(),
            comparisons: VecDeque::new(),
            tools_met: BTreeSet::new(),
            credit: STEPS_PER_TURN,
            trails_in_vain: 0,
        }
    }

    pub fn into_notes(self) -> BTreeSet<String> {
        self.corpus.notes
    }

    /// Tells it how many steps the fuzzer has taken of its own.
    pub fn earn(&mut self, steps: u64) {
        let has_leads = !self.waiting.is_empty() || !self.comparisons.is_empty();
        let halvings = (self.trails_in_vain / (OFFSPRING_PER_HALVING * self.kept.len().max(1))).min(MAX_HALVINGS);
        let share = if has_leads { EAGER_SHARE } else { 0.5_f64.powi(halvings as i32) };
        self.credit += steps as f64 * share;
    }

    /// Takes its turn if that is due, until a finding is made or `is_late`. `limit` is the most steps that are left.
    pub async fn take_turn(
        &mut self,
        interpreter: &mut Interpreter,
        limit: u64,
        is_late: impl Fn() -> bool,
    ) -> Result<(), Halt> {
        let Some(id) = interpreter.usable_connection(MAIN) else { return Ok(()) };
        let Some(hook) = interpreter.client.process(id).and_then(Process::hook) else { return Ok(()) };
        if self.credit < STEPS_PER_TURN || interpreter.inventory.tools.is_empty() {
            return Ok(());
        }

        // What has run so far is no trail's doing.
        let asking = if hook.must_be_asked() { STEPS_PER_ASKING } else { 0.0 };
        interpreter.client.take_hits(id).await;
        let constants = self.all_constants();
        if self.hooks.code().sites().next().is_none() {
            self.credit = 0.0;
            return Ok(());
        }

        let findings_before = interpreter.caught().len();
        let mut bench = Bench::new(interpreter, None, Some(limit));
        self.take_in_news(&bench);

        while self.credit > 0.0 && !is_late() && bench.interpreter.caught().len() == findings_before {
            let Some(trail) = self.next_trail(&bench, &constants) else { break };
            let first_step = bench.interpreter.history().next_position();

            bench.interpreter.begin_scenario();
            match trail::walk(&mut bench, &trail).await {
                Ok(()) => {}
                Err(Stop::Enough) => break,
                Err(Stop::Halted(halt)) => return Err(halt),
            }

            let steps = bench.interpreter.history().next_position() - first_step;
            self.credit -= if steps == 0 { 1.0 } else { steps as f64 + asking };
            if steps > 0 {
                let Some(id) = bench.interpreter.usable_connection(MAIN) else { break };
                let hits = bench.interpreter.client.take_hits(id).await;
                self.learn(&bench, trail, hits);
            }
        }
        Ok(())
    }

    fn all_constants(&self) -> Vec<Value> {
        let mut code = self.hooks.code();
        let sites: Vec<_> = code.sites().collect();
        sites.into_iter().flat_map(|site| code.constants(site)).collect()
    }

    /// Queues the trails that other runs have saved, and those for tools that are new.
    fn take_in_news(&mut self, bench: &Bench) {
        self.waiting.extend(self.corpus.take_new());

        let is_for_new_tool = |trail: &Trail| trail.last().is_some_and(|call| !self.tools_met.contains(&call.tool));
        self.waiting.extend(mutation::first_trails(bench).into_iter().filter(is_for_new_tool));
        self.tools_met.extend(bench.tools.iter().map(|offer| offer.name.clone()));
    }

    fn next_trail(&mut self, bench: &Bench, constants: &[Value]) -> Option<Trail> {
        if let Some(trail) = self.waiting.pop_front() {
            return Some(trail);
        }

        while let Some(mut comparison) = self.comparisons.pop_front() {
            if self.has_closed_branch(comparison.site, comparison.constants)
                && let Some(attempt) = comparison.attempts.pop_front()
            {
                self.comparisons.push_back(comparison);
                return Some(attempt);
            }
        }

        let promising = self.random.choice(&self.frontier).filter(|_| self.random.u8(..4) > 0);
        let parent = match promising {
            Some((index, _)) => &self.kept[*index],
            None => self.random.choice(&self.kept)?,
        };
        Some(mutation::mutate(bench, &mut self.random, parent.clone(), &self.kept, constants))
    }

    /// Whether one of the sites that this one decides on has never run.
    fn has_closed_branch(&self, site: SiteId, constants: usize) -> bool {
        let code = self.hooks.code();
        code.sites_after(site).take(SITES_DECIDED * (1 + constants)).any(|next| !self.reached.contains(&next))
    }

    fn learn(&mut self, bench: &Bench, trail: Trail, mut hits: Vec<SiteId>) {
        hits.retain(|site| self.reached.insert(*site));
        if hits.is_empty() {
            self.trails_in_vain += 1;
            return;
        }

        for &site in &hits {
            let constants = self.hooks.code().constants(site);
            if !constants.is_empty() && self.has_closed_branch(site, constants.len()) {
                let attempts = mutation::with_constants(bench, &trail, &constants).into();
                self.comparisons.push_front(Comparison { site, constants: constants.len(), attempts });
            }
        }

        let mut frontier = std::mem::take(&mut self.frontier);
        frontier.extend(hits.into_iter().map(|site| (self.kept.len(), site)));
        frontier.retain(|(_, site)| self.has_closed_branch(*site, 0));
        self.frontier = frontier;

        self.trails_in_vain = 0;
        self.corpus.save(&trail);
        self.kept.push(trail);
    }
}
