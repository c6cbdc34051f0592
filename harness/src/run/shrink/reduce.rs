//! The passes that make a reproducer smaller. Each keeps a change only if the failure still shows.

use super::{
    replayer::{BudgetSpent, Replayer},
    simpler::{remove_capabilities, simpler_steps},
};
use crate::run::{
    history::is_opening,
    reproduce::{LATE_CRASH, Piece, assemble, without_orphans},
};
use mcproof_scenarios::Verb;
use std::collections::BTreeSet;

/// So few steps are dropped one by one as quickly as by kind.
const FEW_STEPS: usize = 10;

/// Reduces the pieces as far as the budget allows, and says whether that was as far as they go.
pub async fn reduce(replayer: &mut Replayer, pieces: &mut Vec<Piece>) -> bool {
    all_passes(replayer, pieces).await.is_ok()
}

async fn all_passes(replayer: &mut Replayer, pieces: &mut Vec<Piece>) -> Result<(), BudgetSpent> {
    drop_bystanders(replayer, pieces).await?;
    drop_capabilities(replayer, pieces).await?;
    drop_kinds(replayer, pieces).await?;
    drop_steps(replayer, pieces).await?;
    *pieces = without_orphans(pieces);
    simplify_steps(replayer, pieces).await
}

/// A crash may come a while after its cause, and is then blamed on whatever came next. With a pause in the place of the
/// last step, it is blamed on the one before.
async fn drop_bystanders(replayer: &mut Replayer, pieces: &mut Vec<Piece>) -> Result<(), BudgetSpent> {
    while replayer.seeks_stack()
        && let Some(last) = pieces.iter().rposition(|piece| piece.step.verb() != Verb::Wait)
        && pieces[..last].iter().any(|piece| !is_opening(&piece.step))
    {
        let mut fewer = pieces[..last].to_vec();
        fewer.push(pieces[last].wait_after(LATE_CRASH));
        if !replayer.shows(&fewer).await? {
            break;
        }
        *pieces = fewer;
    }
    Ok(())
}

async fn drop_capabilities(replayer: &mut Replayer, pieces: &mut Vec<Piece>) -> Result<(), BudgetSpent> {
    let mut plain = pieces.clone();
    plain.iter_mut().for_each(|piece| remove_capabilities(&mut piece.step));

    if assemble(&plain) != assemble(pieces) && replayer.shows(&plain).await? {
        *pieces = plain;
    }
    Ok(())
}

/// Steps are of one kind if they have the same verb and, for calls, the same tool.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    verb: &'static str,
    tool: Option<String>,
}

impl Kind {
    fn of(piece: &Piece) -> Self {
        Self { verb: piece.step.verb().word(), tool: piece.step.operation.tool().map(str::to_owned) }
    }
}

/// A long history is made of few kinds of step, most of which have nothing to do with the failure. This drops many
/// kinds at once, and halves the set where that loses the failure.
async fn drop_kinds(replayer: &mut Replayer, pieces: &mut Vec<Piece>) -> Result<(), BudgetSpent> {
    let droppable = pieces.iter().filter(|piece| !piece.is_cited && !is_opening(&piece.step));
    let all: BTreeSet<_> = droppable.clone().map(Kind::of).collect();

    // What waits or is left in flight makes every other try slow, so it goes first.
    let is_slow = |piece: &&Piece| match piece.step.verb() {
        Verb::Wait => true,
        Verb::Call => piece.step.options.name.is_some(),
        _ => false,
    };
    let slow: BTreeSet<_> = droppable.filter(is_slow).map(Kind::of).collect();
    let mut stack: Vec<Vec<Kind>> = vec![all.difference(&slow).cloned().collect(), slow.into_iter().collect()];

    while pieces.len() > FEW_STEPS
        && let Some(mut kinds) = stack.pop()
    {
        let mut fewer = pieces.clone();
        fewer.retain(|piece| piece.is_cited || piece.is_fixed || !kinds.contains(&Kind::of(piece)));

        // The cited steps alone are the first candidate, which has been tried.
        let has_uncited = fewer.iter().any(|piece| !piece.is_cited && piece.step.verb() != Verb::Connect);
        if fewer.len() < pieces.len() && has_uncited && replayer.shows(&fewer).await? {
            *pieces = fewer;
        } else if kinds.len() > 1 {
            stack.push(kinds.split_off(kinds.len() / 2));
            stack.push(kinds);
        }
    }
    Ok(())
}

/// Drops runs of steps: first halves, then quarters, and in the end single steps.
async fn drop_steps(replayer: &mut Replayer, pieces: &mut Vec<Piece>) -> Result<(), BudgetSpent> {
    let mut run_length = pieces.len().div_ceil(2);
    while count_steps(pieces) > 1 {
        let mut start = 0;
        while start < pieces.len() {
            let is_kept =
                |(index, piece): &(usize, &Piece)| piece.is_fixed || !(start..start + run_length).contains(index);
            let fewer: Vec<_> = pieces.iter().enumerate().filter(is_kept).map(|(_, piece)| piece.clone()).collect();
            let fewer = without_orphans(&fewer);

            if !fewer.is_empty() && count_steps(&fewer) < count_steps(pieces) && replayer.shows(&fewer).await? {
                *pieces = fewer;
            } else {
                start += run_length;
            }
        }

        if run_length == 1 {
            break;
        }
        run_length = run_length.min(pieces.len()).div_ceil(2);
    }
    Ok(())
}

/// The length of the scenario that the pieces make, in which a block counts for the steps inside it.
fn count_steps(pieces: &[Piece]) -> usize {
    assemble(pieces).iter().map(|step| step.steps().len().max(1)).sum()
}

async fn simplify_steps(replayer: &mut Replayer, pieces: &mut Vec<Piece>) -> Result<(), BudgetSpent> {
    for index in 0..pieces.len() {
        let mut failed = 0;
        while !pieces[index].is_fixed
            && let Some(step) = simpler_steps(&pieces[index].step).into_iter().nth(failed)
        {
            let mut simpler = pieces.clone();
            simpler[index].step = step;

            if replayer.shows(&simpler).await? {
                *pieces = simpler;
            } else {
                failed += 1;
            }
        }
    }
    Ok(())
}
