//! The candidates for a finding about the server's own code. They are cut by the things that each step is about.

use super::{Piece, candidates::Cutter};
use crate::run::history::Record;
use mcproof_model::{
    Level,
    rules::app::{destruction::HINT_HONEST, leaks::NO_LEAK, property::PROPERTY},
    waits::CATCHING_UP,
};
use mcproof_scenarios::Verb;

/// How many of the latest writes are tried before all are.
const RECENT_WRITES: usize = 40;

/// The cited steps with those that made their things, then the other writes about those things, then the recent
/// writes, then all writes, and then everything.
pub fn candidates(cutter: &Cutter) -> Vec<Vec<Piece>> {
    let Cutter { caught, history, inventory, scene, .. } = cutter;
    let (rule, first) = (caught.finding.rule, scene.cited().next().map_or(0, |cited| cited.position));
    if rule == &PROPERTY {
        return around_property(cutter);
    }
    if rule == &NO_LEAK {
        let mut pieces = cutter.needed_and(|record| record.position >= first);
        pieces.iter_mut().for_each(|piece| piece.is_fixed = true);
        return vec![pieces];
    }

    // The trials of a hint have pauses for their controls.
    let has_controls = caught.finding.level == Level::Invariant && rule != &HINT_HONEST;
    let is_pause = |record: &Record| has_controls && record.step.verb() == Verb::Wait && record.position > first;
    let writes = |record: &Record| {
        let offer = record.step.operation.tool().and_then(|name| inventory.allowed.get(name));
        offer.is_some_and(|offer| !offer.tool.reads()) && scene.may_have_influenced(record)
    };
    let with_writes = |is_wanted: &dyn Fn(&Record) -> bool| {
        cutter.needed_and(|record| is_pause(record) || writes(record) && is_wanted(record))
    };

    let cited = with_writes(&|_| false);
    let tokens: Vec<_> = cited.iter().flat_map(Piece::tokens).collect();
    let is_about_them = |record: &Record| {
        let piece = Piece::new(record, inventory);
        cited.iter().any(|source| piece.takes_id_from(source))
            || piece.tokens().iter().any(|token| tokens.contains(token))
    };

    let all_writes: Vec<_> = history.until(caught.position).filter(|record| writes(record)).collect();
    let recent = all_writes.get(all_writes.len().saturating_sub(RECENT_WRITES)).map_or(0, |record| record.position);

    let mut candidates = vec![
        cited.clone(),
        with_writes(&is_about_them),
        with_writes(&|record| record.position >= recent),
        with_writes(&|_| true),
        cutter.whole_history(),
    ];
    candidates.dedup_by_key(|pieces| pieces.len());

    let times = caught.exchange.first().zip(caught.exchange.last());
    if !has_controls && times.is_some_and(|(first, last)| last.at - first.at >= CATCHING_UP.as_secs_f64() * 1000.0) {
        candidates.iter_mut().for_each(wait_before_last_look);
    }
    candidates
}

/// The model has given the server time to catch up, and will again.
fn wait_before_last_look(pieces: &mut Vec<Piece>) {
    if let Some(last) = pieces.iter().rposition(|piece| piece.is_cited) {
        pieces.insert(last, pieces[last].wait_after(CATCHING_UP));
    }
}

/// The steps of the property as they were written, alone and then after the history.
fn around_property(cutter: &Cutter) -> Vec<Vec<Piece>> {
    let last = cutter.history.get(cutter.caught.position);
    let is_own = |record: &Record| last.is_some_and(|last| last.scenario == record.scenario);
    let is_earlier = |record: &Record| last.is_some_and(|last| last.process == record.process);

    let mut candidates = vec![cutter.needed_and(is_own), cutter.needed_and(is_earlier)];
    for piece in candidates.iter_mut().flatten() {
        if let Some(record) = cutter.history.get(piece.position).filter(|record| is_own(record)) {
            piece.step = record.step.clone();
            piece.is_fixed = true;
        }
    }
    candidates
}
