//! Every row of every transition table is taken by some case, so the tables hold nothing that cannot happen.

use crate::play::{self, Outcome};
use mcproof_model::{
    TaskStatus,
    protocol::{
        CacheInput, CacheState, Change, ListState, Machine, Phase, RequestState, StreamState, SubscriptionState,
        TransitionKind,
    },
};
use std::collections::BTreeSet;

fn name<M: Machine>(change: Change<M>) -> String {
    format!("{}: {:?}, {:?}, {:?}", M::NAME, change.from, change.input, change.to)
}

/// The row that a transition took, if it is the move of a machine.
pub fn taken_by(transition: &TransitionKind) -> Option<String> {
    match *transition {
        TransitionKind::Handshake(change) => Some(name(change)),
        TransitionKind::Request(change) => Some(name(change)),
        TransitionKind::List(_, change) => Some(name(change)),
        TransitionKind::Subscription(change) => Some(name(change)),
        TransitionKind::Cache(change) => Some(name(change)),
        TransitionKind::Task(change) => Some(name(change)),
        TransitionKind::Stream(_, change) => Some(name(change)),
        _ => None,
    }
}

fn rows_of<M: Machine>() -> Vec<String> {
    M::TABLE.iter().map(|&(from, input, to)| name(Change { from, input, to })).collect()
}

pub fn all_are_taken(scripts: &[String]) -> Outcome {
    let tables = [
        rows_of::<Phase>(),
        rows_of::<RequestState>(),
        rows_of::<ListState>(),
        rows_of::<SubscriptionState>(),
        rows_of::<CacheState>(),
        rows_of::<TaskStatus>(),
        rows_of::<StreamState>(),
    ];
    let mut left: BTreeSet<String> = tables.into_iter().flatten().collect();

    // No event takes this row. The rows that leave `Expired` show that it was taken.
    left.remove(&name(Change { from: CacheState::Fresh, input: CacheInput::TtlRunsOut, to: CacheState::Expired }));

    for script in scripts {
        let taken = play::play(script)?;
        left.retain(|row| !taken.contains(row));
    }

    if left.is_empty() { Ok(()) } else { Err(format!("no case takes these rows: {left:#?}")) }
}
